"""Times reading and checking a CSV log, beside pandas.read_csv on the same file.

python benchmarks/reading.py [--rows 10000000] [--repeats 3] [SHAPE]...
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dllm.data.checks import check_dataset

SHAPES = {
    "numbers": "whole-number ids and no time",
    "epoch": "whole-number ids, and seconds since 1970",
    "text": "text ids and no time",
    "accented": "names with accents and no time",
    "dated": "text ids, a concept and an ISO timestamp",
    "quoted": "text ids in quotation marks, as R writes them",
    "gaps": "text ids, and empty rows",
    "trailing": "text ids, and a comma after each row but the header",
}


def write_log(path: Path, shape: str, rows: int) -> None:
    """A hundred answers a student on 10,000 exercises, in no order."""
    rng = np.random.default_rng(0)
    student, exercise = rng.integers(rows // 100, size=rows), rng.integers(10_000, size=rows)
    seconds = 1_700_000_000 + rng.integers(30_000_000, size=rows)

    def ids(prefix: str, numbers: np.ndarray) -> pa.Array:
        prefix = "" if shape in ("numbers", "epoch") else prefix
        return pc.binary_join_element_wise(prefix, pa.array(numbers).cast("str"), "")

    names = ids("Zoë Müller " if shape == "accented" else "s", student)
    columns = {"student": names, "exercise": ids("e", exercise), "correct": (rng.random(rows) < 0.65) * 1}
    if shape == "epoch":
        columns["timestamp"] = seconds
    if shape == "dated":
        columns |= {"concept": ids("c", exercise % 200), "timestamp": seconds.astype("datetime64[s]")}
    quoting = "needed" if shape == "quoted" else "none"
    pa.csv.write_csv(pa.table(columns), path, pa.csv.WriteOptions(quoting_style=quoting, quoting_header=quoting))
    if shape == "gaps":
        path.write_bytes(path.read_bytes().replace(b"\ns0,", b"\n\ns0,") + b"\n\n")
    if shape == "trailing":
        path.write_bytes(path.read_bytes().replace(b"\n", b",\n").replace(b",\n", b"\n", 1))


def timed(read, path: Path) -> tuple[float, float]:
    """Seconds on the clock, and seconds of all cores."""
    start = time.perf_counter(), time.process_time()
    read(path)
    return time.perf_counter() - start[0], time.process_time() - start[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| log | pandas, s | dllm, s | ratio | ratio of CPU time |\n| --- | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        for shape in options.shapes:
            write_log(path := Path(folder, "log.csv"), shape, options.rows)
            runs = [[timed(read, path) for read in (pd.read_csv, check_dataset)] for _ in range(options.repeats)]
            theirs, ours = np.min(runs, axis=0)
            clock, cpu = ours / theirs
            print(f"| {SHAPES[shape]} | {theirs[0]:.2f} | {ours[0]:.2f} | {clock:.2f} | {cpu:.2f} |", flush=True)


if __name__ == "__main__":
    main()
