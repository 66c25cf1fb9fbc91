"""All that a replica needs, gathered and checked once, before Ray starts."""

import os
from dataclasses import dataclass, field
from typing import Self

from fastapi import FastAPI
from sqlalchemy import URL

from dllm.files import home
from dllm.service.app import create_app
from dllm.service.database import Database, database_url
from dllm.service.keys import ApiKey, digest
from dllm.service.settings import ServiceSettings
from dllm.service.shelf import Shelf
from dllm.service.source import Fetch, Source
from dllm.service.versions import Versions

CONNECTION_VARIABLES = ("MLFLOW_", "AWS_", "PG")


@dataclass(frozen=True, repr=False)
class Service:
    source: Source
    database: URL
    key_digest: bytes
    settings: ServiceSettings
    environment: dict[str, str] = field(default_factory=dict)
    """How to reach the source and the store. Ray would show and log these if they were a runtime environment."""

    @classmethod
    def prepare(cls, model: str, settings: ServiceSettings, key: ApiKey) -> tuple[Self, Versions]:
        """Also returns what it would serve now."""
        environment = {name: value for name, value in os.environ.items() if name.startswith(CONNECTION_VARIABLES)}
        source, url, environment["DLLM_HOME"] = Source.of(model), database_url(settings.store), str(home())
        with Database(url) as database:
            versions = Versions(Shelf(database), source.name, source.fetch)
        return cls(source, url, digest(key.secret.encode()), settings, environment), versions

    def app(self, fetch: Fetch) -> FastAPI:
        database = Database(self.database)
        return create_app(database, Versions(Shelf(database), self.source.name, fetch), self.key_digest, self.settings)
