"""Results that have been worked out before, under the digest of their input, and how a student's are erased."""

import json
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dllm.profiles.jobs import Results
from dllm.profiles.parts import (
    DIGEST,
    OWNER,
    delete_part,
    digests,
    explaining,
    list_parts,
    location,
    new_name,
    read_part,
    write_part,
)

READERS = 16


class Cache:
    """One job's results, in a part for each batch. Where runs have raced, the oldest part's result holds."""

    def __init__(self, identity: object) -> None:
        self.folder = location(digests([json.dumps(identity, sort_keys=True)])[0].hex())
        self._keys: dict[str, pa.Array] = {}

    def lacks(self, keys: np.ndarray) -> np.ndarray:
        return self._find(keys) < 0

    def read(self, keys: np.ndarray) -> Iterator[tuple[np.ndarray, list[bytes]]]:
        """Part by part, the positions among `keys` that it answers, and their results."""
        places, start = self._find(keys), 0
        order = np.argsort(places)
        places = places[order]
        for part, held in self._keys.items():
            first, last = np.searchsorted(places, [start, start + len(held)])
            if first < last:
                yield order[first:last], _column(part, "result").take(places[first:last] - start).to_pylist()
            start += len(held)

    def write(self, keys: np.ndarray, owners: np.ndarray, results: Results) -> None:
        """Keeps what succeeded."""
        schema = pa.schema({"key": DIGEST, OWNER: DIGEST, "result": pa.binary()})
        if table := pa.table([keys, owners, results], schema=schema).filter(pa.array(results).is_valid()):
            write_part(table, f"{self.folder}/{new_name()}.parquet")

    def _find(self, keys: np.ndarray) -> np.ndarray:
        """Each key's first place among the rows of all parts, or -1."""
        parts = list_parts(self.folder)
        new = [part for part in parts if part not in self._keys]
        with ThreadPoolExecutor(READERS) as threads:
            known = self._keys | dict(zip(new, threads.map(_column, new, ["key"] * len(new)), strict=True))
        self._keys = {part: known[part] for part in parts}
        held = pa.chunked_array(self._keys.values(), DIGEST)
        return pc.index_in(pa.array(keys, DIGEST), held).fill_null(-1).to_numpy()


def _column(part: str, name: str) -> pa.Array:
    with explaining(part):
        return read_part(part, [name])[name].combine_chunks()


def forget_students(ids: Iterable[str]) -> int:
    """Erases all that the cache holds for these students, under any model and from any day. Returns how many rows."""
    owners, erased = pa.array(digests(ids), DIGEST), 0
    seen: set[str] = set()
    with explaining(location()), ThreadPoolExecutor(READERS) as threads:
        # Someone else's erasure may copy these students' rows to a new part, so look until none is new.
        while parts := set(list_parts(location(), recursive=True)) - seen:
            erased += sum(threads.map(lambda part: _erase(part, owners), parts))
            seen |= parts
    return erased


def _erase(part: str, owners: pa.Array) -> int:
    with suppress(FileNotFoundError):
        try:
            theirs = [pc.is_in(column, owners) for column in read_part(part, [OWNER]).columns]
        except pa.ArrowInvalid:  # Cut short by a crash. There is no telling whose rows it holds.
            delete_part(part)
            return 0
        if count := sum(rows.to_numpy().sum() for rows in theirs):
            _replace(part, read_part(part).filter(pc.invert(theirs[0])))
            return int(count)
    return 0


def _replace(part: str, table: pa.Table) -> None:
    """The copy keeps its place by age. It is withdrawn if someone else replaced the part first."""
    folder, _, name = part.rpartition("/")
    copy = f"{folder}/{name.partition('-')[0]}-{new_name()}.parquet"
    write_part(table, copy)
    try:
        delete_part(part)
    except FileNotFoundError:
        delete_part(copy)
        raise
