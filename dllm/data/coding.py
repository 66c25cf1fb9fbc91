"""Turns a long column of text into codes, which is most of the work of reading a log."""

from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import ExtensionArray

from dllm.data.spans import Cells, as_spans, as_strings
from dllm.data.threads import BLOCK_ROWS

MIXERS = np.array([0x9E37_79B9_7F4A_7C15, 0xC2B2_AE3D_27D4_EB4F, 0xD6E8_FEB8_6659_FD93], np.uint64)
"""One for each word of the longest cell that a codebook takes."""
PADDING = np.array([2**64 - 2 ** (8 * length) for length in range(9)], np.uint64)
"""By a cell's length: the byte 0xFF, which UTF-8 never has, in the rest of its word."""
VACANT = np.uint64(0xFE)
"""No cell has this word, since UTF-8 never has that byte either."""


def coded(column: pa.ChunkedArray) -> pd.Categorical:
    """A column of strings, coded already or not, with sorted categories."""
    if pa.types.is_dictionary(column.type):
        whole = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    elif len(column) > max(BLOCK_ROWS, 1000 * column.num_chunks) and not column.null_count:
        codebook = Codebook()
        for chunk in column.chunks:
            codebook.add(chunk)
        whole = codebook.finish()
    else:
        whole = column.dictionary_encode().combine_chunks()
    codes = whole.indices.fill_null(-1) if whole.null_count else whole.indices
    return recoded(codes.to_numpy(), pd.Index(whole.dictionary.to_pandas(), dtype="str"))


def recoded(codes: np.ndarray, values: pd.Index) -> pd.Categorical:
    """The cells `values[codes]`, with sorted categories. A code of -1 is a missing cell."""
    if not values.hasnans and (values[1:] > values[:-1]).all():
        return pd.Categorical.from_codes(codes, values, validate=False)
    cleaned, categories = pd.factorize(values, sort=True)
    if (cleaned == np.arange(len(values)) - 1).all():  # Only the empty cell, which sorts first, has become missing.
        lower = codes - 1
        return pd.Categorical.from_codes(np.maximum(lower, -1, out=lower), categories, validate=False)
    return pd.Categorical.from_codes(
        np.append(cleaned, -1).astype(_kind(len(categories)))[codes], categories, validate=False
    )


def spelled(cells: pd.Categorical) -> ExtensionArray:
    """As plain text. `astype` would make a Python object of every cell on the way."""
    return cells.categories.array.take(cells.codes, allow_fill=True)


def joined(left: pd.Categorical, separator: str, right: pd.Categorical) -> pd.Categorical:
    """Each row's two cells as one. Where one is missing, the other stands alone."""
    width = len(right.categories) + 1
    codes, pairs = pd.factorize((left.codes.astype(np.int64) + 1) * width + right.codes + 1)
    first, second = (
        pd.Series(pd.Categorical.from_codes(own - 1, cells.categories)).astype("str")
        for own, cells in zip(np.divmod(pairs, width), (left, right), strict=True)
    )
    return recoded(codes, pd.Index((first + separator + second).fillna(first).fillna(second)))


def _kind(count: int) -> np.dtype:
    """The smallest type that pandas would keep so many codes in."""
    return np.min_scalar_type(-count - 2)


class Codebook:
    """A hash table of cells as 64-bit words, probed a block at a time: five times as fast as Arrow's or pandas'.

    Once a cell is too long for it, it leaves the rest of the column to Arrow.
    """

    def __init__(self) -> None:
        self._count = 0
        self._table = np.full((1, 2), VACANT)
        """Words by slots. Until the end, a cell's slot is its code."""
        self._slots: list[np.ndarray] = []
        self._rest: list[pa.Array] = []

    def add(self, cells: Cells) -> None:
        text, starts, lengths = as_spans(cells)
        longest = int(lengths.max(initial=0))
        if self._rest or longest > 8 * len(MIXERS):
            self._rest.append(as_strings(cells))
        elif longest == 1 and lengths.all():
            self._add_letters(text.take(starts))
        else:
            for start in range(0, len(starts), BLOCK_ROWS):
                rows = slice(start, start + BLOCK_ROWS)
                self._slots.append(self._look_up(_words(text, starts[rows], lengths[rows], longest)))

    def finish(self) -> pa.DictionaryArray:
        """All the cells, with a sorted dictionary."""
        taken = np.flatnonzero(self._table[0] != VACANT)
        letters = np.ascontiguousarray(self._table[:, taken].T, "<u8").view(np.uint8)
        ends = np.append(0, (letters != 0xFF).sum(axis=1).cumsum())
        known = pa.LargeStringArray.from_buffers(len(taken), pa.py_buffer(ends), pa.py_buffer(letters[letters != 0xFF]))
        rest = pa.chunked_array(self._rest or [known[:0]]).dictionary_encode().combine_chunks()
        cells = pa.concat_arrays([known, rest.dictionary.cast(pa.large_string())])
        ranks = pc.rank(cells, tiebreaker="dense").to_numpy().astype(np.int64) - 1
        order = np.empty(ranks.max(initial=-1) + 1, np.int64)
        order[ranks] = np.arange(len(ranks))
        by_slot = np.zeros(self._table.shape[1], _kind(len(order)))
        by_slot[taken] = ranks[: len(taken)]
        codes, start = np.empty(sum(map(len, self._slots)) + len(rest), by_slot.dtype), 0
        for block in self._slots:
            by_slot.take(block, out=codes[start : (start := start + len(block))], mode="clip")
        codes[start:] = ranks[len(taken) :][rest.indices.to_numpy()]
        return pa.DictionaryArray.from_arrays(codes, cells.take(order), safe=False)

    def _add_letters(self, letters: np.ndarray) -> None:
        """Cells of one byte, such as marks."""
        text = letters.tobytes()
        own = np.array([letter for letter in range(letters.min(), int(letters.max()) + 1) if letter in text])
        slots = self._look_up([own.astype(np.uint64) | PADDING[1]])
        by_letter = np.zeros(256, slots.dtype)
        by_letter[own] = slots
        self._slots.append(by_letter.take(letters))

    def _look_up(self, words: list[np.ndarray]) -> np.ndarray:
        """Each cell's slot, which it is given if it is new."""
        self._make_room(len(words), len(words[0]))
        table, size = self._table, self._table.shape[1]
        words += [np.broadcast_to(PADDING[0], len(words[0]))] * (len(table) - len(words))
        mixed = words[0] * MIXERS[0]
        for word, mixer in zip(words[1:], MIXERS[1:], strict=False):
            mixed ^= mixed >> 32
            mixed ^= word
            mixed *= mixer
        slots = (mixed >> 65 - size.bit_length()).view(np.int64)

        def unmatched(rows: np.ndarray | slice) -> np.ndarray:
            pairs = zip(table, words, strict=True)
            return reduce(np.logical_or, (held.take(slots[rows], mode="clip") != word[rows] for held, word in pairs))

        rows = np.flatnonzero(unmatched(slice(None)))
        while len(rows):
            if len(new := rows[table[0].take(slots[rows]) == VACANT]):
                table[0, slots[new]] = new
                new = new[table[0, slots[new]] == new]  # One of the cells that want a vacant slot gets it.
                table[:, slots[new]] = [word[new] for word in words]
                self._count += len(new)
                rows = rows[unmatched(rows)]
            slots[rows] = (slots[rows] + 1) & size - 1
            rows = rows[unmatched(rows)]
        return slots.astype(_kind(size))

    def _make_room(self, width: int, cells: int) -> None:
        """Builds the table anew, if this many more cells could half fill it or they have more words."""
        old = self._table
        if 2 * (self._count + cells) <= old.shape[1] and width <= len(old):
            return
        size = 2 * 2 ** (self._count + max(self._count, cells)).bit_length()
        self._table, self._count = np.full((max(width, len(old)), size), VACANT), 0
        taken, moved = np.flatnonzero(old[0] != VACANT), np.zeros(old.shape[1], _kind(size))
        moved[taken] = self._look_up(list(old[:, taken]))
        self._slots[:] = map(moved.take, self._slots)


def _words(text: np.ndarray, starts: np.ndarray, lengths: np.ndarray, longest: int) -> list[np.ndarray]:
    """The first word of every cell, then the second, and so on."""
    size, shortest = max(-(-longest // 8) * 8, 8), lengths.min()
    from_each_byte = np.ndarray(len(text) - size + 1, f"V{size}", text, strides=1)
    words = np.ascontiguousarray(from_each_byte[starts].view("<u8").reshape(len(starts), -1).T)
    for place in range(shortest // 8, len(words)):
        words[place] |= PADDING.take(lengths - 8 * place, mode="clip")
    return list(words)
