"""Each student's own page. It holds nothing about any other student."""

import base64
import gzip
import json
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import category

import numpy as np
import pandas as pd
from markupsafe import Markup

from dllm.analysis.standing import Standing
from dllm.data.dataset import Dataset
from dllm.reports.page import natural_order, render

MOST_CONCEPTS, CHOSEN_CONCEPTS = 40, 16
"""With more concepts than the first, a page shows a choice of those that the student has met or should practise."""
MOST_RETRIES = 3
PAGES_IN_A_PACK = 100


class Row(NamedTuple):
    """Shares are whole percentages."""

    name: Markup
    mastery: int
    low: int
    high: int
    right: int
    answers: int
    level: int
    thin: bool
    weak: bool


def percentages(shares: np.ndarray) -> np.ndarray:
    return np.rint(100 * shares).astype(np.int8)


def student_names(dataset: Dataset) -> list[str]:
    """The id stands in for a missing name."""
    names = dataset.roster.reindex(columns=["name"])["name"].astype("str").fillna("")
    return [name or own for name, own in zip(names, dataset.students, strict=True)]


def student_labels(dataset: Dataset) -> list[str]:
    """Names, with the id wherever two students share one."""
    names = student_names(dataset)
    return [
        (own if own.startswith(name) else f"{name} ({own})") if twice else name
        for name, own, twice in zip(names, dataset.students, pd.Series(names).duplicated(keep=False), strict=True)
    ]


class StudentPages:
    def __init__(self, standing: Standing):
        self.standing, dataset = standing, standing.dataset
        roster = dataset.roster.reindex(columns=["class", "marks", "maximum"])
        self.ids: list[str] = dataset.students.tolist()
        self.names, self.labels = student_names(dataset), student_labels(dataset)
        self.classes: list[str] = roster["class"].astype("str").fillna("").tolist()
        self.concepts = [Markup.escape(name) for name in dataset.curriculum.concepts["name"]]
        self._totals = roster[["marks", "maximum"]].to_numpy(float)
        self._starts = dataset.responses.starts(len(self.ids))
        self._concept_rank = np.argsort(natural_order(dataset.curriculum.concepts["name"]))
        self._exercises = dataset.curriculum.exercises.index.tolist()
        self._exercise_order = natural_order(self._exercises)
        self._by_concept = dataset.curriculum.q_matrix[self._exercise_order].tocsc()

    def marks(self, student: int) -> str:
        """A gradebook's own total, or else the count of right answers."""
        marks, maximum = self._totals[student]
        if np.isnan(marks + maximum):
            correct = self.standing.dataset.responses.correct[self._starts[student] : self._starts[student + 1]]
            marks, maximum = correct.sum(), len(correct)
        return f"{marks:g} of {maximum:g}"

    def file_name(self, student: int) -> str:
        """The number keeps two students apart, whatever their names and however the file system compares them."""
        words = "".join(sign if category(sign)[0] in "LMN" else " " for sign in self.names[student][:40]).split()
        return "-".join([str(student + 1).zfill(len(str(len(self.ids)))), *words]) + ".html"

    def page(self, student: int) -> str:
        return render("student.html", name=self.names[student], sheet=Markup(self.sheet(student)))

    def packs(self) -> Iterator[str]:
        """Everyone's sheet, compressed, for the teacher's page to open. Ten thousand files would take 100 MB."""
        for start in range(0, len(self.ids), PAGES_IN_A_PACK):
            sheets = [self.sheet(student) for student in range(len(self.ids))[start : start + PAGES_IN_A_PACK]]
            yield base64.b64encode(gzip.compress(json.dumps(sheets).encode(), 6, mtime=0)).decode()

    def sheet(self, student: int) -> str:
        standing, concepts = self.standing, self.concepts
        shown, suggested = self._shown(student), standing.suggestions[student]
        shares = (percentages(values[student, shown]) for values in standing.mastery[:3])
        facts = (standing.right, standing.answers, standing.level, standing.thin, standing.weak)
        columns = (column.tolist() for column in (*shares, *(values[student, shown] for values in facts)))
        return render(
            "sheet.html",
            name=self.names[student],
            about=[self.classes[student], self.ids[student] * (self.ids[student] != self.names[student])],
            overall=round(100 * standing.overall[student]),
            marks=self.marks(student),
            threshold=round(100 * standing.threshold),
            levels=np.bincount(standing.level[student, standing.answers[student] > 0], minlength=3).tolist(),
            concepts=len(concepts),
            weaknesses=[concepts[concept] for concept in np.flatnonzero(standing.weak[student])],
            judged=not np.isnan(standing.weakness[student]).all(),
            practice=[(concepts[concept], self._retries(student, concept)) for concept in suggested],
            any_thin=standing.thin[student, shown].any(),
            rows=list(map(Row, (concepts[concept] for concept in shown), *columns)),
        )

    def _shown(self, student: int) -> np.ndarray:
        shown = np.arange(len(self.concepts))
        if len(shown) > MOST_CONCEPTS:
            standing = self.standing
            claim = np.where(standing.weak[student], np.inf, standing.answers[student])
            claim[standing.suggestions[student]] = np.inf
            shown = np.flatnonzero(claim)
            shown = shown[np.lexsort((standing.mastery.mastery[student, shown], -claim[shown]))[:CHOSEN_CONCEPTS]]
        return shown[np.argsort(self._concept_rank[shown])]

    def _retries(self, student: int, concept: int) -> list[str]:
        """Exercises on the concept whose latest answer was wrong, unless their key is in doubt."""
        own = self.standing.dataset.responses[self._starts[student] : self._starts[student + 1]]
        latest = dict(zip(own.exercise.tolist(), own.correct.tolist(), strict=True))
        ranks = self._by_concept.indices[slice(*self._by_concept.indptr[concept : concept + 2])]
        exercises = self._exercise_order[ranks]
        missed = [each for each in exercises[self.standing.trusted[exercises]].tolist() if not latest.get(each, True)]
        return [self._exercises[exercise] for exercise in missed[:MOST_RETRIES]]
