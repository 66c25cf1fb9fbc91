"""Keeps served models in the store, so that any replica can carry on a test, whatever has become of its model."""

import shutil
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from sqlalchemy import Select, select

from dllm.model import Model
from dllm.service.database import Database, now
from dllm.service.store import RUNNING_VERSIONS
from dllm.service.tables import exposure, models, sources

KEPT_UNUSED = 10
_LATEST_FIRST = models.c.served_at.desc()


class Shelf:
    """A model here holds no students, so erasing one never has to touch it."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, model: Model, source: str) -> None:
        """Also drops the models that are long replaced, unless a running test needs them."""
        served = {"version": model.card.version, "served_at": now()}
        shelve = self._database.insert(models).on_conflict_do_update(index_elements=["version"], set_=served)
        note = self._database.insert(sources).on_conflict_do_update(index_elements=["source"], set_=served)
        recent = select(models.c.version).order_by(_LATEST_FIRST).limit(KEPT_UNUSED)
        unused = models.c.version.not_in(recent) & models.c.version.not_in(RUNNING_VERSIONS)
        folder = _zipped(model)
        with self._database.writing() as connection:
            connection.execute(shelve, {"folder": folder, **served})
            connection.execute(note, {"source": source, **served})
            connection.execute(models.delete().where(unused))
            connection.execute(exposure.delete().where(exposure.c.model_version.not_in(select(models.c.version))))

    def sources(self) -> list[str]:
        """Every folder and URI that has been served, the latest first."""
        with self._database.reading() as connection:
            return list(connection.scalars(select(sources.c.source).order_by(sources.c.served_at.desc())))

    def get(self, version: str) -> Model | None:
        return self._load(select(models.c.folder).where(models.c.version == version))

    def latest(self, source: str | None = None) -> Model | None:
        """The model last served from this source, or from any."""
        query = select(models.c.folder).order_by(_LATEST_FIRST).limit(1)
        if source:
            query = query.where(models.c.version == sources.c.version, sources.c.source == source)
        return self._load(query)

    def _load(self, query: Select) -> Model | None:
        with self._database.reading() as connection:
            if not (zipped := connection.scalar(query)):
                return None
        with TemporaryDirectory(prefix="dllm-model-") as scratch:
            ZipFile(BytesIO(zipped)).extractall(scratch)
            return Model.load(scratch)


def _zipped(model: Model) -> bytes:
    with TemporaryDirectory(prefix="dllm-model-") as scratch:
        model.save(folder := Path(scratch, "model"), students=False)
        return Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()
