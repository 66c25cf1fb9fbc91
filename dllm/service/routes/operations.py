"""Health, readiness and metrics."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy import select

from dllm.service.database import Database
from dllm.service.metrics import Metrics
from dllm.service.replies import Health
from dllm.service.versions import Versions


def routes(database: Database, versions: Versions, metrics: Metrics) -> APIRouter:
    router = APIRouter(tags=["Operations"])

    @router.get("/healthz")
    async def health() -> Health:
        """Answers once the model can. It needs no key."""
        return Health(model_version=versions.current.version)

    @router.get("/readyz")
    def readiness() -> Health:
        """Answers while the store works too. It needs no key."""
        if not database.writable:
            metrics.publish()
        with database.reading() as connection:
            connection.execute(select(1))
        return Health(model_version=versions.current.version)

    @router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    def read_metrics() -> Response:
        """The metrics of every replica, for Prometheus."""
        return Response(generate_latest(metrics), media_type=CONTENT_TYPE_LATEST)

    return router
