"""Erases students wherever dllm can, and says where it can't."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import URL

from dllm.errors import DllmError
from dllm.files import absolute, is_folder
from dllm.model import Model
from dllm.profiles.cache import forget_students
from dllm.runtime.models import folders_of
from dllm.service.database import Database, is_file
from dllm.service.records import Records
from dllm.service.shelf import Shelf

OUT_OF_REACH = (
    "the data sets that models were trained on, and your platform's own records: a new run would bring them back",
    "exports, reports, downloaded links, and files written by diagnose, predict and profile",
    "other model folders, including those of dllm tune: name each with --model",
    "checkpoints of unfinished training, in checkpoints/ under DLLM_STORAGE or DLLM_HOME, and Ray's temporary files",
    "backups and snapshots of any of these, and a bucket's old versions",
    "whatever a language model's endpoint kept, if one wrote the profiles",
)
IN_POSTGRESQL = "PostgreSQL's write-ahead log and replicas, and freed space in its files until that is reused"


@dataclass
class Erasure:
    done: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    out_of_reach: list[str] = field(default_factory=lambda: list(OUT_OF_REACH))
    missed: list[str] = field(default_factory=list)
    """The ids under which neither the store nor a model held anything."""
    namesakes: set[str] = field(default_factory=set)
    """Students who stay in a model, though one of the ids is their name."""

    @contextmanager
    def trying(self) -> Iterator[None]:
        """One place that fails doesn't keep the students in the others."""
        try:
            yield
        except DllmError as error:
            self.failed.append(str(error))

    def note(self, place: str, **removed: int) -> None:
        self.done.append(f"{place}: {', '.join(f'{what} {count:,}' for what, count in removed.items())}")

    def text(self) -> str:
        sections = {"Found nothing under these ids, so check their spelling": self.missed}
        sections["Not erased, since these are their ids and you gave their name"] = sorted(map(repr, self.namesakes))
        sections |= {"Erased from each place": self.done, "Not erased, because of an error": self.failed}
        sections["Out of reach, so erase these yourself"] = self.out_of_reach
        return "\n".join("\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)


def forget(students: Sequence[str], store: URL | None, folders: Sequence[str]) -> Erasure:
    """From the store, these model folders and those that the store has served, and the profile cache."""
    erasure, places = Erasure(), [absolute(folder) for folder in folders]
    known: set[str] = set()
    if store:
        with erasure.trying(), Database(store) as database:
            places += _served_folders(Shelf(database), erasure)
            records = Records(database)
            known |= records.holds(students)
            erasure.note(f"the store {store}", **records.erase(*students)._asdict())
        if not is_file(store):
            erasure.out_of_reach.append(IN_POSTGRESQL)
    for place in dict.fromkeys(places):
        with erasure.trying():
            model = Model.load(place)
            known.update(held := model.students.intersection(list(students)))
            names = model.dataset.roster.reindex(columns=["name"])["name"]
            erasure.namesakes.update(names.index[names.isin(students)].difference(held))
            if len(held):
                model.without_students(students).save(place)
            erasure.note(f"the model {place}", students=len(held))
            if is_folder(report := f"{place}-report"):
                erasure.out_of_reach.insert(0, f"the report {report}: write it again with dllm report")
    with erasure.trying():
        erasure.note("the profile cache", entries=forget_students(students))
    erasure.missed = [repr(student) for student in students if student not in known]
    return erasure


def _served_folders(shelf: Shelf, erasure: Erasure) -> Iterator[str]:
    for source in shelf.sources():
        with erasure.trying():
            for folder in folders_of(source):
                if is_folder(folder):
                    yield absolute(folder)
                else:
                    erasure.out_of_reach.append(f"the model once at {folder}, if it was moved or is elsewhere")
