"""Reads a long text file a block at a time, so that its cells are never all in memory as text."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dllm.data.coding import Codebook
from dllm.data.formats.body import Body
from dllm.data.layouts import MEASURES, is_coded
from dllm.data.spans import Cells, as_strings, split_lines, without_empty_lines

BLOCK_BYTES = 2**21
LINE_END = re.compile(b"\n")
BLOCKS_AHEAD = 4
MOMENTS = (pa.timestamp("us"), pa.timestamp("us", "UTC"))


def read_in_blocks(body: Body, roles: list[str]) -> pa.Table | None:
    """Its columns, coded or as numbers. None, if a column changes its kind or a quoted file has a ragged row."""
    with suppress(pa.ArrowInvalid), ExitStack() as stack:
        blocks = _parsed(body) if body.quoted else _split(body)
        first = list(map(as_strings, next(blocks)))
        rows = len(first[0]) * (len(body.text) // BLOCK_BYTES + 1)
        # The text of a `time` may have to be joined to that of a date.
        parsed = () if "time" in roles else MEASURES
        columns = [_keeper(cells, role, parsed, rows) for cells, role in zip(first, roles, strict=True)]

        # A thread for each column keeps its blocks in order, while this one parses the next few.
        threads = [stack.enter_context(ThreadPoolExecutor(1)) for _ in columns]
        waiting: deque[Future[None]] = deque()
        for block in chain([first], blocks):
            for thread, column, cells in zip(threads, columns, block, strict=True):
                waiting.append(thread.submit(column.add, cells))
            while len(waiting) > BLOCKS_AHEAD * len(columns):
                waiting.popleft().result()
        finished = [thread.submit(column.finish) for thread, column in zip(threads, columns, strict=True)]
        for added in waiting:
            added.result()
        return pa.table([column.result() for column in finished], names=list(map(str, body.columns)))
    body.gaps.clear()
    body.short_rows.clear()
    return None


def _parsed(body: Body) -> Iterator[Sequence[Cells]]:
    plain = np.frombuffer(body.text, np.uint8).max() < 128  # ASCII needn't be checked cell by cell.
    batches = pa.csv.open_csv(pa.BufferReader(body.text), *body.options(BLOCK_BYTES, check_utf8=not plain))
    return (batch.columns for batch in batches)


def _split(body: Body) -> Iterator[Sequence[Cells]]:
    """For text without quotation marks, in under half of Arrow's time. Arrow still takes any block that is unusual."""
    split = partial(split_lines, separator=body.separator, width=body.width, columns=body.columns)
    start = rows = 0
    while start < len(body.text):
        line_end = LINE_END.search(body.text, start + BLOCK_BYTES)
        lines = body.text[start : (start := line_end.end() if line_end else len(body.text))]
        spans = None
        if len(lines) < 2 * BLOCK_BYTES and not (spans := split(lines)):
            others, gaps = without_empty_lines(lines)
            if spans := split(others) if len(others) else None:
                body.gaps.extend((rows + spans[0].starts.searchsorted(gaps)).tolist())
        if spans:
            rows += len(spans[0].starts)
            yield spans
        else:
            table = body.parse(lines, rows)
            rows += len(table)
            yield from (batch.columns for batch in table.to_batches() if len(batch))


class Texts:
    def __init__(self) -> None:
        self._chunks: list[pa.Array] = []

    def add(self, cells: Cells) -> None:
        self._chunks.append(as_strings(cells))

    def finish(self) -> pa.ChunkedArray:
        return pa.chunked_array(self._chunks)


class Numbers:
    """Floats, with NaN for an empty cell. A time becomes seconds since 1970."""

    def __init__(self, kind: pa.DataType, expected_rows: int) -> None:
        self._kind, self._values, self._count = kind, np.empty(2 * expected_rows), 0

    def add(self, given: Cells) -> None:
        cells = as_strings(given)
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
