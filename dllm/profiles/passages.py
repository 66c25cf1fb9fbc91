"""Rows as mixtures of texts, so that a text that many rows share is embedded once."""

import json
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from dllm.data.dataset import Curriculum
from dllm.profiles.evidence import blocks, joined, leading

CONTENT_LENGTH = 2000


@dataclass(frozen=True, eq=False)
class Passages:
    phrases: list[str]
    """The texts to embed."""
    weights: sparse.csr_array
    """Rows by phrases, float32. A row sums to one, or is empty."""

    @classmethod
    def whole(cls, texts: list[str]) -> Self:
        """Each row is its own text."""
        codes, phrases = pd.factorize(pd.Series(texts, dtype="str").replace("", None))
        rows = np.flatnonzero(codes >= 0)
        weights = sparse.csr_array((np.ones(len(rows), np.float32), (rows, codes[rows])), (len(texts), len(phrases)))
        return cls(phrases.tolist(), weights)

    def texts(self) -> list[str]:
        """Each row in words: its weightiest phrases. Empty for a row of which nothing is said."""
        phrases, texts = pd.Series(self.phrases, dtype="str"), []
        for start, stop in blocks(self.weights.indptr):
            block = self.weights[start:stop].tocoo()
            # Positive floats are in the same order as their bits.
            named = leading(block.row, block.data.view(np.int32))
            texts += joined(phrases.take(block.col[named]), block.row[named], stop - start, " ").tolist()
        return texts

    def first_rows(self) -> np.ndarray:
        """For each phrase, the first row that has it."""
        by_phrase = self.weights.tocsc()
        return by_phrase.indices[by_phrase.indptr[:-1]]


def exercise_content(curriculum: Curriculum) -> Passages:
    """What a student is shown. It says nothing of anyone's answers, so it may be an input to the model."""
    shown = curriculum.exercises[["text", "options"]].astype("str").fillna({"text": "", "options": "[]"})
    return Passages.whole(
        [
            "\n".join([text, *map(str, json.loads(options))])[:CONTENT_LENGTH] if text.strip() else ""
            for text, options in zip(shown["text"].tolist(), shown["options"].tolist(), strict=True)
        ]
    )
