"""Parquet, whose columns keep their types."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dllm.data.formats.cells import MAX_ROWS, Grid, Search, cell_text
from dllm.errors import DllmError


def read(path: Path, search: Search) -> list[Grid]:
    with pq.ParquetFile(path) as file:
        if file.metadata.num_rows > MAX_ROWS:
            raise DllmError(f"{path} has {file.metadata.num_rows:,} rows, and the limit is {MAX_ROWS:,}.")
        names = file.schema_arrow.names
        positions = list(search.roles(names))
        wanted = [names[position] for position in positions]
        if len(set(wanted)) < len(wanted):
            raise ValueError("two of its columns have one name")
        body = file.schema_arrow.empty_table() if search.header_only else file.read(wanted)
    # Without pandas' metadata a saved index is a column like any other.
    body = pa.table([body[name] for name in wanted], names=list(map(str, positions)))
    return [Grid([name.strip() for name in names], body)]


def write(frame: pd.DataFrame, path: Path) -> None:
    mixed = [name for name in frame.columns if "mixed" in pd.api.types.infer_dtype(frame[name])]
    frame = frame.assign(**{name: frame[name].map(cell_text) for name in mixed})
    pq.write_table(pa.Table.from_pandas(frame, preserve_index=False), path)
