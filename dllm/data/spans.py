"""A column's cells as places in the text that holds them, so that they can be coded without being copied out."""

from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

SLACK = np.zeros(24, np.uint8)
"""Follows the text, so that three words can be read from the start of any cell."""


class Spans(NamedTuple):
    text: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray


Cells: TypeAlias = pa.Array | Spans


def as_spans(cells: Cells) -> Spans:
    if isinstance(cells, Spans):
        return cells
    _, offsets, content = cells.buffers()
    offsets = np.frombuffer(offsets, np.int64 if cells.type == pa.large_string() else np.int32)
    offsets = offsets[cells.offset : cells.offset + len(cells) + 1].astype(np.intp)
    text = np.frombuffer(content or b"", np.uint8)[offsets[0] : offsets[-1]]
    return Spans(np.concatenate([text, SLACK]), offsets[:-1] - offsets[0], np.diff(offsets))


def as_strings(cells: Cells) -> pa.Array:
    if not isinstance(cells, Spans):
        return cells
    edges = np.empty(2 * len(cells.starts), np.int32)
    edges[::2], edges[1::2] = cells.starts, cells.starts + cells.lengths
    with_gaps = pa.StringArray.from_buffers(len(edges) - 1, pa.py_buffer(edges), pa.py_buffer(cells.text))
    return with_gaps.take(np.arange(0, len(edges), 2, dtype=np.int32))


def without_empty_lines(lines: pa.Buffer) -> tuple[pa.Buffer, np.ndarray]:
    """The other lines, and the byte among them at which each empty one stood."""
    text = np.frombuffer(lines, np.uint8)
    odd = np.append(0, np.flatnonzero((text[:-1] == ord("\n")) & (text[1:] <= ord("\r"))) + 1)
    returns = text[odd] == ord("\r")
    empty = text.take(odd + returns, mode="clip") == ord("\n")
    starts, lengths = odd[empty], 1 + returns[empty]
    others = np.delete(text, np.append(starts, starts + lengths - 1))
    return pa.py_buffer(others), starts - (lengths.cumsum() - lengths)


def split_lines(lines: pa.Buffer, separator: str, width: int, columns: list[int]) -> list[Spans] | None:
    """These columns of whole lines without quotation marks. None, unless each has `width` cells and all end alike.

    Raises ArrowInvalid if they aren't UTF-8.
    """
    text = np.concatenate([np.frombuffer(lines, np.uint8), SLACK])
    breaks = text == ord("\n")
    rows, is_end = np.count_nonzero(breaks), breaks | (text == ord(separator))
    if not breaks[len(lines) - 1] or np.count_nonzero(is_end) != rows * width:
        return None
    pa.StringArray.from_buffers(1, pa.py_buffer(np.array([0, len(lines)], np.int32)), lines).validate(full=True)
    ends = np.flatnonzero(is_end)
    last = ends[width - 1 :: width]
    if not breaks[last].all():
        return None
    returns = np.count_nonzero(text == ord("\r"))
    if returns and (returns != rows or (text[last - 1] != ord("\r")).any()):
        return None
    found = []
    for column in columns:
        starts = ends[column - 1 :: width] + 1 if column else np.append(0, last[:-1] + 1)
        stops = last - bool(returns) if column == width - 1 else ends[column::width]
        found.append(Spans(text, starts, stops - starts))
    return found
