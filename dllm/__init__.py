"""Cognitive diagnosis and adaptive tests from logs of right and wrong answers."""

import os
from typing import TYPE_CHECKING, Any

from dllm.errors import DllmError

if TYPE_CHECKING:
    from dllm.api import load, train

# By default PyTorch's idle threads spin for so long that, on a busy machine, training takes many times longer.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")

__all__ = ["DllmError", "load", "train"]


def __getattr__(name: str) -> Any:
    # PyTorch takes seconds to import, and `dllm --help` and `dllm check` don't need it.
    if name in __all__:
        from dllm import api

        return getattr(api, name)
    raise AttributeError(f"module 'dllm' has no attribute {name!r}")
