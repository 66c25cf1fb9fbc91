"""The models in a replica's memory: the one that new tests get, and older ones that tests are still on."""

import logging
import threading
from functools import lru_cache

import numpy as np

from dllm.errors import DllmError
from dllm.model import Model
from dllm.service.catalogue import Catalogue
from dllm.service.refusals import ConflictError, StoreError
from dllm.service.shelf import Shelf
from dllm.service.source import Fetch

OLD_VERSIONS_IN_MEMORY = 4
log = logging.getLogger(__name__)


class Served:
    def __init__(self, model: Model) -> None:
        self.model, self.version, self.catalogue = model, model.card.version, Catalogue(model.curriculum)


class Versions:
    def __init__(self, shelf: Shelf, source: str, fetch: Fetch) -> None:
        self._shelf, self._source, self._fetch = shelf, source, fetch
        self._stamp: str | None = None
        self._old, self._loading = lru_cache(OLD_VERSIONS_IN_MEMORY)(self._unshelve), threading.Lock()
        self.problem: str | None = None
        """Why the source's present model isn't the one served."""
        try:
            self._take_newer(gives_tests=False)
        except DllmError as error:
            if isinstance(error, StoreError) or not (last := shelf.latest(source)):
                raise
            self.current = Served(last)
            self._note(error)

    def follow(self) -> None:
        """Moves on to the source's model, if it has a new one that works."""
        try:
            self._take_newer(gives_tests=self.current.model.predictor.bank is not None)
        except Exception as error:  # Whatever is wrong with the new model, the old one serves on.
            self._note(error)

    def get(self, version: str) -> Served:
        if (current := self.current).version == version:
            return current
        with self._loading:  # A whole class may ask for it at once.
            return self._old(version)

    def _take_newer(self, gives_tests: bool) -> None:
        if release := self._fetch(self._stamp):
            served = Served(release.model)
            _try_out(release.model, gives_tests)
            self._shelf.keep(release.model, self._source)  # Before any test begins on it.
            self.current, self._stamp = served, release.stamp
        self.problem = None

    def _note(self, error: Exception) -> None:
        if self.problem != (problem := str(error)):
            log.warning("Serving version %s, since %s can't be: %s", self.current.version, self._source, problem)
        self.problem = problem

    def _unshelve(self, version: str) -> Served:
        if model := self._shelf.get(version):
            return Served(model)
        raise ConflictError(f"This test began on model {version}, which the store no longer holds.")


def _try_out(model: Model, gives_tests: bool) -> None:
    if gives_tests or model.predictor.bank is not None:
        test = model.start_test(max_new_share=1)
        if not np.isfinite(test.predict(model.pool.ids)).all() or test.mastery()["mastery"].isna().any():
            raise DllmError(f"The model {model.card.version} is damaged: its chances aren't numbers.")
