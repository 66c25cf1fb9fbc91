"""Prometheus metrics. A scrape reaches one replica, so each leaves its own in the store for the others to report."""

import secrets
import time
from asyncio import CancelledError
from contextlib import suppress
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector, generate_latest
from prometheus_client.metrics_core import Metric
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import select
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dllm.service.database import Database, now
from dllm.service.refusals import StoreError
from dllm.service.tables import replicas
from dllm.service.versions import Versions

SECONDS = (0.001, 0.002, 0.004, 0.008, 0.016, 0.05, 0.1, 0.25, 1, 2.5, 10)


class Metrics:
    def __init__(self, database: Database, versions: Versions, gone_after: float) -> None:
        """A replica that has left nothing for `gone_after` seconds is no longer reported."""
        self._database, self._versions, self._gone_after = database, versions, gone_after
        self._replica, own = secrets.token_hex(4), CollectorRegistry()
        self._own = own
        self.requests = Counter("dllm_requests", "Requests answered.", ["call", "status"], registry=own)
        self.seconds = Histogram("dllm_request_seconds", "Time to answer.", ["call"], buckets=SECONDS, registry=own)
        self.in_progress = Gauge("dllm_requests_in_progress", "Requests running or waiting.", registry=own)
        self._model = Info("dllm_model", "The model that new tests get.", registry=own)
        stale = Gauge("dllm_model_stale", "1 while the source's model can't be served.", registry=own)
        stale.set_function(lambda: versions.problem is not None)
        Gauge("dllm_store_up", "0 if the last write failed.", registry=own).set_function(lambda: database.writable)
        ProcessCollector(registry=own)

    def publish(self) -> None:
        """Also shows whether the store takes writes."""
        row = {"name": self._replica, "seen_at": now(), "metrics": self._own_text()}
        gone = (replicas.c.name == self._replica) | (replicas.c.seen_at < now() - self._gone_after)
        with self._database.writing() as connection:
            connection.execute(replicas.delete().where(gone))
            connection.execute(replicas.insert(), row)

    def collect(self) -> list[Metric]:
        """Every replica's, as a Prometheus collector gives them."""
        texts: dict[str, str] = {}
        with suppress(StoreError), self._database.reading() as connection:
            texts = {row.name: row.metrics for row in connection.execute(select(replicas))}
        families: dict[str, Metric] = {}
        for replica, text in (texts | {self._replica: self._own_text()}).items():
            for own in text_string_to_metric_families(text):
                family = families.setdefault(own.name, Metric(own.name, own.documentation, own.type))
                family.samples += [s._replace(labels={**s.labels, "replica": replica}) for s in own.samples]
        return list(families.values())

    def _own_text(self) -> str:
        self._model.info({"version": self._versions.current.version})
        return generate_latest(self._own).decode()


@dataclass
class Measured:
    app: ASGIApp
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        self.metrics.in_progress.inc()
        try:
            return await self.app(scope, receive, noting)
        except CancelledError:
            status = 499  # The client hung up.
            raise
        finally:
            call = getattr(scope.get("route"), "name", "none")  # Never the path, which holds ids.
            self.metrics.in_progress.dec()
            self.metrics.requests.labels(call, status).inc()
            self.metrics.seconds.labels(call).observe(time.perf_counter() - started)
