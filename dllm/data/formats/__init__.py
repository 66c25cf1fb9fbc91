"""File formats. Each is a module with `read(path, search)` and `write(frame, path)`, listed in the tables here."""

from pathlib import Path

from dllm.data.formats import delimited, parquet, workbook

WRITERS = {".csv": delimited, ".tsv": delimited, ".xlsx": workbook, ".parquet": parquet}
READERS = (
    WRITERS
    | dict.fromkeys([".txt", ".csv.gz", ".tsv.gz", ".txt.gz"], delimited)
    | dict.fromkeys([".xlsm", ".xls", ".ods"], workbook)
)


def extension(path: Path) -> str:
    return "".join(path.suffixes[-2 if path.suffix.lower() == ".gz" else -1 :]).lower()


def stem(path: Path) -> str:
    return path.name[: len(path.name) - len(extension(path))]
