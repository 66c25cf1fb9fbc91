"""A text file's content, as UTF-8."""

import codecs
import gzip
import mmap
import re
from functools import partial
from itertools import pairwise
from pathlib import Path

import chardet
import numpy as np

from dllm.data.formats.cells import MAX_UNPACKED_BYTES
from dllm.data.threads import together

BLOCK_BYTES = 2**20
SAMPLED_BLOCKS = 8
SPREADSHEET_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-32", "mac-roman", "cp874", "cp932", "cp949", "gb18030", "big5hkscs"),
    *(f"cp{page}" for page in range(1250, 1258)),
)

Content = bytes | bytearray | mmap.mmap


def read_text(path: Path, encoding: str | None, whole: bool) -> tuple[Content, str | None]:
    """The file, or else its first block, and its encoding unless that is UTF-8."""
    content = _content(path, whole)
    encoding = codecs.lookup(encoding or _encoding(content)).name
    if encoding in ("utf-8", "utf-8-sig"):
        return content, None
    return str(content, encoding, "strict" if whole else "replace").encode(), encoding


def _content(path: Path, whole: bool) -> Content:
    packed = path.suffix.lower() == ".gz"
    with gzip.open(path) if packed else path.open("rb") as file:
        content = bytearray(file.read(BLOCK_BYTES))
        if not whole or len(content) < BLOCK_BYTES:
            return content
        if not packed:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        while block := file.read(16 * BLOCK_BYTES):
            content += block
            if len(content) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB. Unpack it first")
        return content


def _encoding(content: Content) -> str:
    """Only cells that aren't ASCII tell encodings apart, and a few names would be lost among a log's digits."""
    starts = (content.rfind(b"\n", 0, start) + 1 for start in range(0, len(content), BLOCK_BYTES))
    edges = [*dict.fromkeys(starts), len(content)]
    blocks = [np.frombuffer(content, np.uint8, end - start, start) for start, end in pairwise(edges)]
    highest = together(len(content) // 32, *(partial(block.max, initial=0) for block in blocks))
    sampled = b"".join([block.data for block, byte in zip(blocks, highest, strict=True) if byte > 127][:SAMPLED_BLOCKS])
    cells = [cell for cell in dict.fromkeys(re.split(rb"[,;\t\r\n]", sampled)) if not cell.isascii()]
    guesses = chardet.detect_all(b"\n".join(cells), ignore_threshold=True, include_encodings=SPREADSHEET_ENCODINGS)
    return max(guesses, key=_odds)["encoding"] or "utf-8"


def _odds(guess: chardet.DetectionDict) -> float:
    """chardet holds all code pages equally likely, so it reads Núñez as Cyrillic. Most files are in the Western one."""
    return 2 * guess["confidence"] + 0.015 if guess["encoding"] == "Windows-1252" else guess["confidence"]
