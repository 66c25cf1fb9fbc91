"""Reads a long, regular text file a block at a time, so that its cells are never all in memory as text."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dllm.data.coding import Codebook
from dllm.data.layouts import MEASURES
from dllm.data.threads import together

BLOCK_BYTES = 2**21
MOMENTS = (pa.timestamp("us"), pa.timestamp("us", "UTC"))


def read_regular(body: pa.Buffer, width: int, roles: dict[int, str], parsing: dict[str, Any]) -> pa.Table | None:
    """The columns of `roles`, coded or as numbers. None, if a row is ragged or a column changes its kind."""
    types = {str(position): pa.string() for position in roles}

    def batches() -> pa.csv.CSVStreamingReader:
        return pa.csv.open_csv(
            pa.BufferReader(body),
            pa.csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=False, block_size=BLOCK_BYTES),
            pa.csv.ParseOptions(**parsing),
            pa.csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[""]),
        )

    with suppress(pa.ArrowInvalid), ThreadPoolExecutor(1) as coder:
        first = batches().read_next_batch()
        if "time" not in roles.values():  # Its text may have to be joined to a date's.
            types |= {name: _kind(first[name], roles[int(name)]) for name in types if roles[int(name)] in MEASURES}
        codebooks = {name: Codebook() for name in types if roles[int(name)] not in ("", "time", *MEASURES)}
        chunks: dict[str, list[pa.Array]] = {name: [] for name in types if name not in codebooks}

        def keep(batch: pa.RecordBatch) -> None:
            for name in types:
                if name in codebooks:
                    codebooks[name].add(batch[name])
                elif pa.types.is_timestamp(types[name]):
                    chunks[name].append(pc.divide(batch[name].view(pa.int64()).cast(pa.float64(), safe=False), 1e6))
                else:
                    chunks[name].append(batch[name])

        kept = coder.submit(lambda: None)
        for batch in batches():
            kept.result()
            kept = coder.submit(keep, batch)
        kept.result()
        columns = dict(zip(codebooks, together(len(body), *(book.finish for book in codebooks.values())), strict=True))
        return pa.table({name: columns[name] if name in columns else pa.chunked_array(chunks[name]) for name in types})
    return None


def _kind(cells: pa.Array, role: str) -> pa.DataType:
    given = cells.filter(pc.not_equal(cells, ""))[:1000]
    for kind in (pa.float64(), *(MOMENTS if role == "timestamp" else ())) if len(given) else ():
        with suppress(pa.ArrowInvalid):
            return given.cast(kind).type
    return pa.string()
