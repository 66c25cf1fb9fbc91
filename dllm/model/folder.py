"""The model folder: JSON, Parquet and safetensors, with a checksum for each file, and no pickles."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from safetensors.torch import load, save
from scipy import sparse

from dllm.data.dataset import Curriculum, Responses
from dllm.diagnosis.predictor import Tensors
from dllm.errors import DllmError
from dllm.files import Location, replacing
from dllm.files.folders import check_replaceable
from dllm.model.card import Card
from dllm.model.students import Students
from dllm.settings import Settings

FORMAT = 1
MANIFEST = "dllm.json"
WEIGHTS = "weights.safetensors"
STUDENTS = "students"
LINKS = ("q_matrix", "prerequisites", "ancestors")
REPLACEABLE = {
    *(MANIFEST, WEIGHTS),
    *(f"{name}.parquet" for name in ("exercises", "concepts", *LINKS)),
    *(f"{STUDENTS}/{name}" for name in (MANIFEST, WEIGHTS, "roster.parquet", "responses.parquet")),
}


class Contents(NamedTuple):
    card: Card
    curriculum: Curriculum
    tensors: Tensors
    students: Students

    @property
    def personal(self) -> Tensors:
        """The tensors that have a row for each student."""
        return {name: tensor for name, tensor in self.tensors.items() if name.startswith(f"{STUDENTS}.")}


def check_destination(path: Location) -> None:
    """Saving replaces a whole folder, so refuses one that holds anything but a model."""
    check_replaceable(path, "a model", MANIFEST, lambda: REPLACEABLE)


def write_folder(path: Location, contents: Contents) -> None:
    check_destination(path)
    card, curriculum, tensors, students = contents
    personal = contents.personal
    shared = {name: tensor for name, tensor in tensors.items() if name not in personal}
    tables = {"exercises": curriculum.exercises, "concepts": curriculum.concepts}
    tables |= {name: _as_table(getattr(curriculum, name)) for name in LINKS}
    with replacing(path) as draft:
        _write_part(draft, tables, shared, card.model_dump(mode="json"))
        if len(students.ids):
            tables = {"roster": students.roster.assign(profile=students.profiles)}
            tables["responses"] = pd.DataFrame(vars(students.responses), copy=False)
            _write_part(draft / STUDENTS, tables, personal, {"version": card.version})


def read_folder(path: Path) -> Contents:
    if not path.is_dir():
        raise DllmError(f"There is no model folder at {path}.")
    tables, tensors, about = _read_part(path)
    card, exercises, concepts = Card.model_validate(about), tables["exercises"], tables["concepts"]
    subjects = int(tables["ancestors"]["column"].to_numpy().max(initial=-1)) + 1
    shapes = [(len(exercises), len(concepts)), (len(concepts), len(concepts)), (len(concepts), subjects)]
    links = (_as_matrix(tables[name], shape) for name, shape in zip(LINKS, shapes, strict=True))
    curriculum = Curriculum(exercises, concepts, *links)
    if not (path / STUDENTS).exists():
        return Contents(card, curriculum, tensors, Students.nobody())
    tables, personal, about = _read_part(path / STUDENTS)
    if about["version"] != card.version:
        raise DllmError(f"The model in {path} is damaged: its {STUDENTS} folder belongs to another model.")
    responses = Responses(*(column.to_numpy(copy=True) for _, column in tables["responses"].items()))
    profiles = tables["roster"].pop("profile")
    students = Students(tables["roster"], responses, profiles.tolist() if profiles.notna().any() else None)
    return Contents(card, curriculum, tensors | personal, students)


def version_of(curriculum: Curriculum, tensors: Tensors, selection: Settings) -> str:
    texts = curriculum.exercises.to_csv() + curriculum.concepts.to_csv() + selection.model_dump_json()
    return _digest(save(tensors) + texts.encode() + curriculum.q_matrix.indices.tobytes())[:16]


def _write_part(folder: Path, tables: dict[str, pd.DataFrame], tensors: Tensors, about: dict[str, Any]) -> None:
    files = {f"{name}.parquet": table.to_parquet() for name, table in tables.items()}
    files[WEIGHTS] = save(tensors)
    digests = {name: _digest(content) for name, content in (files | {MANIFEST: json.dumps(about).encode()}).items()}
    manifest = {"format": FORMAT, "sha256": digests, "about": about}
    folder.mkdir()
    for name, content in (files | {MANIFEST: json.dumps(manifest, indent=1).encode()}).items():
        (folder / name).write_bytes(content)


def _read_part(folder: Path) -> tuple[dict[str, pd.DataFrame], Tensors, dict[str, Any]]:
    def damaged(reason: str) -> DllmError:
        return DllmError(f"{folder} is not a model folder, or is damaged: {reason}. Restore it or train again.")

    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise DllmError(f"{folder} has model format {manifest['format']}, which needs a newer dllm.")
        files = {name: (folder / Path(name).name).read_bytes() for name in manifest["sha256"]}
        files[MANIFEST] = json.dumps(manifest["about"]).encode()
        for name, content in files.items():
            if _digest(content) != manifest["sha256"][name]:
                raise damaged(f"{name} has changed since it was saved")
        tables = {Path(name).stem: pd.read_parquet(folder / name) for name in files if name.endswith(".parquet")}
        return tables, load(files[WEIGHTS]), manifest["about"]
    except OSError as error:
        raise damaged(f"can't read {Path(error.filename).name} ({error.strerror})") from None
    except (ValueError, KeyError, TypeError):
        raise damaged(f"{MANIFEST} isn't valid") from None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _as_table(matrix: sparse.csr_array) -> pd.DataFrame:
    row, column = matrix.nonzero()
    return pd.DataFrame({"row": row, "column": column})


def _as_matrix(table: pd.DataFrame, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array(([1] * len(table), (table["row"], table["column"])), shape=shape, dtype="float32")
