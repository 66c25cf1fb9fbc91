"""Math2015: matrices with no header, so it is recognised by its files' names. Rows and columns count from 1."""

from pathlib import Path

import numpy as np

from dllm.data.account import Account
from dllm.data.formats.text import read_text
from dllm.data.table import Table
from dllm.errors import DllmError

TITLE = "Math2015"


def folder_of(path: Path) -> Path | None:
    folder = path.parent if path.name == "data.txt" else path
    return folder if (folder / "data.txt").is_file() and (folder / "q.txt").is_file() else None


def tables(folder: Path, account: Account) -> dict[str, Table]:
    marks, tags = (_matrix(folder / name) for name in ("data.txt", "q.txt"))
    if marks.shape[1] != len(tags):
        raise DllmError(f"In {folder}, data.txt has {marks.shape[1]} columns but q.txt has {len(tags)} rows.")
    account.layout = TITLE
    student, exercise = np.indices(marks.shape).reshape(2, -1) + 1
    questions, skills = np.nonzero(tags)
    found = {
        "responses": Table.of(
            str(folder / "data.txt"), {"student": student, "exercise": exercise, "correct": marks.ravel()}
        ),
        "q_matrix": Table.of(str(folder / "q.txt"), {"exercise": questions + 1, "concept": skills + 1}),
    }
    if (file := folder / "qnames.txt").is_file():
        rows = [line.split(maxsplit=1) for line in _lines(file)]
        names = [(row[0], row[1].rstrip(" ,.")) for row in rows if len(row) == 2 and row[0].isdigit()]
        found["concepts"] = Table.of(
            str(file), dict(zip(("concept", "name"), np.reshape(names, (-1, 2)).T, strict=True))
        )
    account.ignored += map(str, sorted(folder.iterdir()))
    return found


def _lines(file: Path) -> list[str]:
    return str(read_text(file, None, whole=True)[0], "utf-8-sig").splitlines()


def _matrix(file: Path) -> np.ndarray:
    try:
        if not any(lines := _lines(file)):
            raise ValueError("it is empty")
        matrix = np.loadtxt(lines, ndmin=2)
    except (OSError, ValueError) as error:
        raise DllmError(f"Can't read {file} as a matrix: {error}") from None
    for row, column in np.argwhere((matrix < 0) | (matrix > 1)):
        raise DllmError(f"{file}, row {row + 1}, column {column + 1}: found {matrix[row, column]:g}, expected 0 to 1.")
    return matrix
