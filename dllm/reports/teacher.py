"""The teacher's page: the class by concept, groups for reteaching, and who needs what."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from dllm.analysis.standing import PRACTISE, SECURE, UNSURE, Standing
from dllm.reports.page import natural_order
from dllm.reports.students import PAGES_IN_A_PACK, StudentPages, percentages

MOST_COLUMNS, MOST_CELLS = 24, 40_000
"""Of the table of students by concepts."""
MOST_GROUPS, MOST_CLASSES = 24, 40


def teacher_values(pages: StudentPages, with_files: Collection[int]) -> dict[str, Any]:
    """`with_files` are the students whose pages are files of their own too."""
    standing = pages.standing
    concepts, met = _concept_rows(standing), (standing.answers > 0).sum(axis=0)
    columns = np.argsort(-met, kind="stable")[: min(MOST_COLUMNS, MOST_CELLS // len(pages.ids))]
    columns = columns[natural_order(concepts["name"][columns])]
    order = natural_order(f"{group} {label}" for group, label in zip(pages.classes, pages.labels, strict=True))
    facts = (standing.level[:, columns], standing.thin[:, columns], standing.weak[:, columns])
    cells = np.stack([percentages(standing.mastery.mastery[:, columns]), *facts], axis=2).tolist()
    students = [
        {
            "position": student,
            "label": pages.labels[student],
            "class": pages.classes[student] * (not pages.labels[student].endswith(f"({pages.classes[student]})")),
            "file": pages.file_name(student) if student in with_files else None,
            "marks": pages.marks(student),
            "overall": round(100 * standing.overall[student]),
            "cells": cells[student],
            "next": next((pages.concepts[concept] for concept in standing.suggestions[student]), ""),
        }
        for student in range(len(pages.ids))
    ]
    hardest_first = concepts.sort_values(["few", "mastery"])
    sizes = standing.weak.sum(axis=0)
    groups = [
        (pages.concepts[concept], [students[student] for student in order[standing.weak[order, concept]]])
        for concept in np.argsort(-sizes, kind="stable")[: min(MOST_GROUPS, np.count_nonzero(sizes))]
    ]
    return {
        "threshold": round(100 * standing.threshold),
        "from_gradebook": "marks" in standing.dataset.roster,
        "overall": standing.overall.mean(),
        "concepts": list(hardest_first.itertuples()),
        "reteach": hardest_first.query("practise > students / 2 and not few")["name"].tolist(),
        "with_weakness": int(standing.weak.any(axis=1).sum()),
        "judged": int((~np.isnan(standing.weakness)).any(axis=1).sum()),
        "groups": groups,
        "further_groups": np.count_nonzero(sizes) - len(groups),
        "columns": [pages.concepts[concept] for concept in columns],
        "classes": _class_rows(pages, columns),
        "students": [students[student] for student in order],
        "packs": pages.packs(),
        "pack_size": PAGES_IN_A_PACK,
    }


def _concept_rows(standing: Standing) -> pd.DataFrame:
    """Over the students who have answered on each concept. `few` marks those that hardly anyone has."""
    met = standing.answers > 0
    students = met.sum(axis=0)
    levels = {"practise": PRACTISE, "unsure": UNSURE, "secure": SECURE}
    table = pd.DataFrame({name: (met & (standing.level == level)).sum(axis=0) for name, level in levels.items()})
    return table.assign(
        name=standing.dataset.curriculum.concepts["name"].to_numpy(),
        students=students,
        few=students < np.median(students) / 4,
        mastery=pd.Series((standing.mastery.mastery * met).sum(axis=0)) / students,
        right=pd.Series(standing.right.sum(axis=0)) / standing.answers.sum(axis=0),
        thin=(met & standing.thin).sum(axis=0) > students / 2,
    )


def _class_rows(pages: StudentPages, columns: np.ndarray) -> list[tuple[str, int, list[float]]]:
    """Each class's size and mean mastery, where there are several."""
    by_class = pd.DataFrame(pages.standing.mastery.mastery[:, columns]).groupby(np.array(pages.classes))
    means, sizes = by_class.mean(), by_class.size()
    rows = list(zip(means.index, sizes.tolist(), means.to_numpy().tolist(), strict=True))
    return [rows[row] for row in natural_order(means.index)] if 1 < len(rows) <= MOST_CLASSES else []
