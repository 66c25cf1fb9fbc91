"""CSV and TSV. Every cell is read as text, so `007` and `NA` stay as they are."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dllm.data.formats.body import UNCLOSED, Body
from dllm.data.formats.cells import HEADER_ROWS, Grid, Search, cell_text
from dllm.data.formats.streaming import read_in_blocks
from dllm.data.formats.text import BLOCK_BYTES, Content, read_text
from dllm.errors import DllmError

# A spreadsheet would run such a cell, so it is written after an apostrophe, which reading takes off again.
FORMULA = r"'*[=+\-@\t\r]"
NEGATIVE_NUMBER = r"-\d+(\.\d+)?"
EMPTY_LINES = rb"\n([\r\n]+)\Z"
"""At the end of a file, they are no rows."""
LONG_BYTES = 2**22
SAMPLE_BYTES = 2**16


class Head(NamedTuple):
    separator: str
    rows: list[list[str]]
    """Down to the header."""
    end: int
    """The byte at which the body starts."""


def read(path: Path, search: Search) -> list[Grid]:
    content, encoding = read_text(path, search.how.encoding, whole=not search.header_only)
    head = _head(content, _separator(path), search)
    *above, header = ([re.sub(f"^'({FORMULA})", r"\1", cell).strip() for cell in row] for row in head.rows)
    roles = search.roles(header)
    names = list(map(str, sorted(roles)))
    if search.header_only or head.end == len(content):
        return [Grid(header, pa.schema(dict.fromkeys(names, pa.string())).empty_table(), above)]
    width = _usual_width(content, head, max(roles, default=0))
    last = min(width, len(header)) - 1  # An unclosed quotation mark would hide in that column.
    roles = dict(sorted((dict.fromkeys(range(last, width), "") | roles).items()))
    spare = re.search(EMPTY_LINES, content[-256:])
    end = max(len(content) - len(spare[1] if spare else b""), head.end + 1)
    text, quoted = pa.py_buffer(content)[head.end : end], content.find(b'"', head.end) >= 0
    body = Body(path, text, head.separator, quoted, len(head.rows), len(header), width, list(roles))
    is_long = len(text) > LONG_BYTES and any(roles.values()) and not search.in_parts
    streamed = read_in_blocks(body, list(roles.values())) if is_long else None
    table = body.parse(text) if streamed is None else streamed
    if "\n" in str(table.columns[-1][-1].as_py()) and not content[-64:].rstrip().endswith(b'"'):
        raise DllmError(f"{body.place(len(table) - 1)}: {UNCLOSED}.")
    body.refuse_surplus(table)
    table = pa.table([_unguarded(table[name]) for name in names], names=names)
    return [Grid(header, table, above, sorted(body.short_rows), encoding, gaps=body.gaps)]


def write(frame: pd.DataFrame, path: Path) -> None:
    separator = _separator(path)
    header = _guarded(pd.Series(frame.columns, dtype=object))
    columns = [_guarded(column) for _, column in frame.items()]
    texts = [column for column in (header, *columns) if pa.types.is_large_string(column.type)]
    needs_quotes = any(pc.any(pc.match_substring_regex(text.unique(), f'["\r\n{separator}]')).as_py() for text in texts)
    quoting = "needed" if needs_quotes else "none"
    options = pa.csv.WriteOptions(delimiter=separator, quoting_style=quoting, quoting_header=quoting, eol="\r\n")
    with path.open("wb") as file:
        pa.csv.write_csv(pa.table(columns, names=header.to_pylist()), file, options)


def _separator(path: Path) -> str:
    return "\t" if ".tsv" in path.name.lower() else ","


def _head(content: Content, usual: str, search: Search) -> Head:
    """The separator is the one under which a row names the columns, or else the one that gives rows of one length."""
    text = content[:BLOCK_BYTES].decode(errors="surrogateescape")
    if not text.strip("\ufeff \t\r\n"):
        raise ValueError("it is empty")
    if "\0" in text[:4] or text.startswith(("PK\3\4", "%PDF")):
        raise ValueError("it isn't text, or is in an encoding that --encoding must name")
    lines = list(islice(io.StringIO(text, newline=""), 10 * HEADER_ROWS))
    readable = [line.encode(errors="surrogateescape").decode("utf-8-sig", "replace") for line in lines]
    heads = []
    for separator in dict.fromkeys(usual + ",;\t|"):
        reader, rows, ends = csv.reader(readable, delimiter=separator, skipinitialspace=True), [], []
        with suppress(csv.Error):  # A cell of 128 KiB is in no header.
            for row in islice(reader, HEADER_ROWS):
                rows.append(row)
                ends.append(reader.line_num)
                if obvious := len(rows) == 1 and search.fitting(row) and len(row) > 2:
                    break
        if not rows:
            raise ValueError(f"its first row is too long, or {UNCLOSED}")
        header = search.header(rows)
        head = Head(separator, rows[: header + 1], len("".join(lines[: ends[header]]).encode(errors="surrogateescape")))
        if obvious:
            return head
        lengths = Counter(len(row) for row in rows if len(row) > 1)
        evenness = max(((count, length) for length, count in lengths.items()), default=(0, 0))
        heads.append(((max(search.score(rows[header]), 1), evenness), head))
    return max(heads, key=lambda ranked: ranked[0])[1]


def _usual_width(content: Content, head: Head, last_needed: int) -> int:
    """Some programs end every row but the header with a separator, and some only the header."""
    lines = io.StringIO(content[head.end : head.end + SAMPLE_BYTES].decode(errors="replace"), newline="")
    rows = list(islice(csv.reader(lines, delimiter=head.separator, skipinitialspace=True), HEADER_ROWS))
    width, header_width = Counter(map(len, rows)).most_common(1)[0][0], len(head.rows[-1])
    return width if width > last_needed and not any(any(row[header_width:]) for row in rows) else header_width


def _unguarded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        cells = column.chunk(0)
        dictionary = _unguarded(pa.chunked_array([cells.dictionary])).combine_chunks()
        return pa.chunked_array([pa.DictionaryArray.from_arrays(cells.indices, dictionary, safe=False)])
    if column.type not in (pa.string(), pa.large_string()) or not pc.any(pc.starts_with(column, "'")).as_py():
        return column
    return pc.replace_substring_regex(column, f"^'({FORMULA})", r"\1")


def _guarded(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "iufb":
        return pa.array(column)
    text = column if isinstance(column.dtype, pd.StringDtype) else column.astype(object).map(cell_text).astype("str")
    runs = text.str.match(FORMULA, na=False)
    if runs.any():
        text = text.mask(runs & ~text.str.fullmatch(NEGATIVE_NUMBER, na=False), "'" + text)
    return pa.array(text, pa.large_string())
