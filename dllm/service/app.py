"""The service as a plain FastAPI app."""

import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from dllm.service import pages
from dllm.service.database import Database
from dllm.service.guard import STUDENT_PATHS, Guard, needs_key
from dllm.service.metrics import Measured, Metrics
from dllm.service.problems import refuse_problems
from dllm.service.proctor import Proctor
from dllm.service.refusals import STATUS, StoreError
from dllm.service.replies import Refusal
from dllm.service.routes import bank, classes, operations, sessions, sitting, students
from dllm.service.settings import ServiceSettings
from dllm.service.tokens import Tokens
from dllm.service.versions import Versions


def create_app(database: Database, versions: Versions, key_digest: bytes, settings: ServiceSettings) -> FastAPI:
    proctor, tokens = Proctor(database, versions, settings.max_exposure), Tokens.of(database, key_digest)
    metrics = Metrics(database, versions, gone_after=max(60, 3 * settings.watch_seconds))

    def watch(stopped: threading.Event) -> None:
        while not stopped.wait(settings.watch_seconds):
            versions.follow()
            try:
                proctor.read_withdrawn()
                metrics.publish()
            except StoreError as error:
                logging.getLogger(__name__).error("%s", error)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        threading.Thread(target=watch, args=(stopped := threading.Event(),), daemon=True).start()
        yield
        stopped.set()

    app = FastAPI(
        title="dllm",
        version=version("dllm"),
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own documentation pages load their scripts from a CDN.
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # Paths and bodies hold ids.
    )
    app.add_middleware(Guard, key_digest=key_digest, tokens=tokens, max_queued=settings.max_queued)
    app.add_middleware(Measured, metrics=metrics)
    refuse_problems(app)
    for router in (
        sessions.routes(proctor, tokens),
        sitting.routes(proctor),
        classes.routes(proctor, tokens),
        students.routes(proctor),
        bank.routes(proctor),
        operations.routes(database, versions, metrics),
    ):
        app.include_router(router, responses={status: {"model": Refusal} for status in STATUS.values()})
    app.include_router(pages.router)
    _declare_access(app.openapi())
    return app


def _declare_access(schema: dict[str, Any]) -> None:
    """The guard stands outside FastAPI's routing, so the schema has to be told of it."""
    schema["components"]["securitySchemes"] = {name: {"type": "http", "scheme": "bearer"} for name in ("key", "token")}
    for path, calls in schema["paths"].items():
        for call in calls.values():
            call["security"] = [{"key": []}] if needs_key(path) else [{"token": []}] if path in STUDENT_PATHS else []
