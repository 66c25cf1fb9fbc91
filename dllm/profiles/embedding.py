"""Texts as vectors, by a sentence model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from dllm.errors import DllmError
from dllm.profiles.hub import model_folder, model_identity
from dllm.profiles.jobs import Engine, Results

MAX_TOKENS = 512
STORED = np.dtype("<f4")


@dataclass(frozen=True)
class Embedding:
    """The job of turning each text into a unit vector."""

    model: str

    batch_size = 256
    gpus = 1
    inputs_per_engine = 4096

    @property
    def identity(self) -> object:
        return "embedding", model_identity(self.model), MAX_TOKENS

    @contextmanager
    def start(self) -> Iterator[Engine]:
        folder = model_folder(self.model)

        from safetensors import SafetensorError
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        try:
            model = SentenceTransformer(folder, local_files_only=True)
        except (OSError, ValueError, SafetensorError) as error:
            raise DllmError(f"Can't load the embedder {self.model!r}: {error}") from None
        model.max_seq_length = min(model.max_seq_length or MAX_TOKENS, MAX_TOKENS)

        def embed(texts: list[str]) -> Results:
            vectors = model.encode(texts, normalize_embeddings=True, show_progress_bar=False)
            return [vector.tobytes() for vector in np.asarray(vectors, STORED)]

        yield embed
