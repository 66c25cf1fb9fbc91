"""A text file's content, as UTF-8."""

import codecs
import gzip
import mmap
import re
from functools import partial
from itertools import filterfalse, pairwise
from pathlib import Path

import chardetng_py
import numpy as np
import webencodings

from dllm.data.formats.cells import MAX_UNPACKED_BYTES
from dllm.data.threads import together

BLOCK_BYTES = 2**20
SAMPLE_LINES = 1000
FEW_ACCENTS = 5
"""So few different ones fit several code pages, and the Western one is by far the commonest."""

Content = bytes | bytearray | mmap.mmap


def read_text(path: Path, encoding: str | None, whole: bool) -> tuple[Content, str | None]:
    """The file, or else its first block, and its encoding with a sample, unless that is Unicode's."""
    content = _content(path, whole)
    encoding = codecs.lookup(encoding or _encoding(content)).name
    if encoding in ("utf-8", "utf-8-sig"):
        return content, None
    text = str(content, encoding, "strict" if whole else "replace").encode()
    if encoding.startswith("utf"):
        return text, None
    cells = re.split(r"[,;|\t\r\n]", _sample(text).decode())
    return text, encoding + next((f", which gives {cell[:80]!r}" for cell in cells if not cell.isascii()), "")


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
    """As a browser finds it: by the byte-order mark, or else by the text."""
    sample = _sample(content)
    region = b"uk" if sum(byte > 127 for byte in set(sample)) <= FEW_ACCENTS else None
    guess = chardetng_py.detect(sample, allow_utf8=True, tld=region)
    return webencodings.decode(bytes(content[:4]), guess)[1].codec_info.name


def _sample(content: Content) -> bytes:
    """Some lines that aren't ASCII, from the first block that has any. The detector would be slow on them all."""
    starts = (content.rfind(b"\n", 0, start) + 1 for start in range(0, len(content), BLOCK_BYTES))
    edges = [*dict.fromkeys(starts), len(content)]
    blocks = [np.frombuffer(content, np.uint8, end - start, start) for start, end in pairwise(edges)]
    highest = together(len(content) // 32, *(partial(block.max, initial=0) for block in blocks))
    first = next((block.tobytes() for block, byte in zip(blocks, highest, strict=True) if byte > 127), b"")
    lines = list(filterfalse(bytes.isascii, first.splitlines(keepends=True)))
    return b"".join(lines[:: len(lines) // SAMPLE_LINES + 1])
