"""Takes what the cache lacks through a runner and into the cache, in the same way wherever the engines run."""

import math
from collections.abc import Sequence
from contextlib import closing

import numpy as np
import pandas as pd

from dllm.console import progress_bars
from dllm.errors import DllmError
from dllm.profiles.cache import Cache
from dllm.profiles.jobs import Inputs, Job, Runner
from dllm.profiles.parts import digests
from dllm.profiles.settings import ProfileSettings


class Work:
    """A job's work for some rows. Of those that share an input, the first stands for all.

    `keys` has the digest of each row's input, or None where it has none. The first rows are about `students`.
    """

    def __init__(self, job: Job, keys: np.ndarray, students: pd.Index) -> None:
        self.job, self.keys, self.students = job, keys, students
        self.cache = Cache(job.identity)
        self.distinct = np.flatnonzero(pd.notna(keys) & ~pd.Series(keys, dtype=object).duplicated().to_numpy())
        self.missing = self.distinct[self.cache.lacks(keys[self.distinct])]

    def in_batches(self, rows: np.ndarray) -> list[np.ndarray]:
        return [rows[start : start + self.job.batch_size] for start in range(0, len(rows), self.job.batch_size)]

    def do(
        self, title: str, batches: list[np.ndarray], inputs: Sequence[Inputs], settings: ProfileSettings, run: Runner
    ) -> int:
        """Caches each batch of the missing rows as soon as it is finished. Returns how many of them failed."""
        if not batches:
            return 0
        engines = settings.pool_size or max(1, math.ceil(len(self.missing) / self.job.inputs_per_engine))
        failed = 0
        with progress_bars() as bars, closing(run(self.job, inputs, engines)) as finished:
            bar = bars.add_task(title, total=len(self.missing))
            for number, results in finished:
                self.cache.write(self.keys[batches[number]], self._owners(batches[number]), results)
                bars.advance(bar, len(results))
                failed += results.count(None)
                if failed > settings.max_failed * len(self.distinct):
                    raise DllmError(
                        f"{failed:,} of {len(self.distinct):,} prompts got only cut-off or invalid replies, which is "
                        f"more than profiles.max_failed ({settings.max_failed:g}) allows. Raise profiles.max_tokens, "
                        "or choose another profiles.model. The valid replies are cached."
                    )
        return failed

    def _owners(self, rows: np.ndarray) -> np.ndarray:
        owners, personal = np.full(len(rows), None), rows < len(self.students)
        owners[personal] = digests(self.students[rows[personal]])
        return owners
