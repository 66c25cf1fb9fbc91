"""Reads a long, regular text file a block at a time, so that its cells are never all in memory as text."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dllm.data.coding import Codebook
from dllm.data.layouts import MEASURES, is_coded
from dllm.data.threads import together

BLOCK_BYTES = 2**21
MOMENTS = (pa.timestamp("us"), pa.timestamp("us", "UTC"))


def read_regular(body: pa.Buffer, width: int, roles: dict[int, str], parsing: dict[str, Any]) -> pa.Table | None:
    """The columns of `roles`, coded or as numbers. None, if a row is ragged or a column changes its kind."""
    names = list(map(str, roles))
    with suppress(pa.ArrowInvalid), ThreadPoolExecutor(1) as keeper:
        batches = pa.csv.open_csv(
            pa.BufferReader(body),
            pa.csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=False, block_size=BLOCK_BYTES),
            pa.csv.ParseOptions(**parsing),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), include_columns=names),
        )
        first = batches.read_next_batch()
        rows = len(first) * (len(body) // BLOCK_BYTES + 1)
        # The text of a `time` may have to be joined to that of a date.
        parsed = () if "time" in roles.values() else MEASURES
        columns = [
            _keeper(cells, role, parsed, rows) for cells, role in zip(first.columns, roles.values(), strict=True)
        ]

        def keep(batch: pa.RecordBatch) -> None:
            for column, cells in zip(columns, batch.columns, strict=True):
                column.add(cells)

        kept = keeper.submit(lambda: None)
        for batch in chain([first], batches):
            kept.result()
            kept = keeper.submit(keep, batch)
        kept.result()
        return pa.table(together(rows, *(column.finish for column in columns)), names=names)
    return None


class Texts:
    def __init__(self) -> None:
        self._chunks: list[pa.Array] = []

    def add(self, cells: pa.Array) -> None:
        self._chunks.append(cells)

    def finish(self) -> pa.ChunkedArray:
        return pa.chunked_array(self._chunks)


class Numbers:
    """Floats, with NaN for an empty cell. A time becomes seconds since 1970."""

    def __init__(self, kind: pa.DataType, expected_rows: int) -> None:
        self._kind, self._values, self._count = kind, np.empty(2 * expected_rows), 0

    def add(self, cells: pa.Array) -> None:
        if pc.min(pc.binary_length(cells)).as_py() == 0:
            cells = pc.if_else(pc.equal(cells, ""), None, cells)
        cells = cells.cast(self._kind)
        if (end := self._count + len(cells)) > len(self._values):
            self._values = np.resize(self._values, 2 * end)
        numbers = cells.view(pa.int64()) if self._kind in MOMENTS else cells
        per_unit = 1e6 if self._kind in MOMENTS else 1
        np.divide(numbers.to_numpy(zero_copy_only=False), per_unit, out=self._values[self._count : end])
        self._count = end

    def finish(self) -> pa.Array:
        return pa.array(self._values[: self._count])


def _keeper(first: pa.Array, role: str, parsed: tuple[str, ...], rows: int) -> Codebook | Numbers | Texts:
    if is_coded(role):
        return Codebook()
    given = first.filter(pc.not_equal(first, ""))[:1000]
    for kind in (pa.float64(), *(MOMENTS if role == "timestamp" else ())) if len(given) and role in parsed else ():
        with suppress(pa.ArrowInvalid):
            return Numbers(given.cast(kind).type, rows)
    return Texts()
