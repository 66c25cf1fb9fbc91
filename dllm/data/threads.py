"""Runs independent passes over a long log side by side. NumPy and Arrow release the interpreter's lock."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import pyarrow as pa

BLOCK_ROWS = 2**16
MANY_ROWS = 100_000


def together(rows: int, *passes: Callable[[], Any]) -> list[Any]:
    """Each one's result. Of several errors, that of the first in the list is raised."""
    if rows < MANY_ROWS:
        return [each() for each in passes]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(lambda each: each(), passes))


def in_blocks(rows: int, work: Callable[[slice], Any]) -> list[Any]:
    """The results for slices that are short enough to stay in the processor's cache."""
    return together(rows, *(partial(work, slice(start, start + BLOCK_ROWS)) for start in range(0, rows, BLOCK_ROWS)))
