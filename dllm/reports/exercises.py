"""The page for whoever owns the exercises."""

from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from dllm.analysis.exercises import FLAT, MISFIT, WRONG_KEY, Review
from dllm.analysis.fit import FEWEST_ANSWERS
from dllm.data.dataset import Dataset
from dllm.reports.page import BLUE, GREY, ORANGE, chart, natural_order, svg
from dllm.reports.students import student_labels

MOST_LISTED, MOST_FINDINGS, MOST_UNEXPECTED = 2000, 200, 8


def exercise_values(dataset: Dataset, table: pd.DataFrame, review: Review | None) -> dict[str, Any]:
    """`table` is that of `exercise_rows`."""
    described = dataset.curriculum.exercises[["text", "answer"]].astype("str").fillna("").reset_index(drop=True)
    table = table.join(described)
    if review is None:
        table = table.assign(finding="", share_right=np.nan)
    listed = table.iloc[np.lexsort((-table["answers"], table["finding"] == ""))[:MOST_LISTED]]
    return {
        "count": len(table),
        "typical_answers": int(table["answers"].median()),
        "listed": list(listed.iloc[natural_order(listed["exercise"])].itertuples()),
        "difficulty_range": (listed["difficulty_low"].min(), listed["difficulty_high"].max()),
        "discrimination_range": (0, listed["discrimination_high"].max()),
        "scatter": _scatter(listed, "correlation" if review else "discrimination"),
        "review": review and _review_values(dataset, table, review),
    }


def _review_values(dataset: Dataset, table: pd.DataFrame, review: Review) -> dict[str, Any]:
    table = table.assign(observed=review.fit.observed.tolist(), expected=review.fit.expected.tolist())
    keys = table[table["finding"] == WRONG_KEY].sort_values("p_wrong_key", ascending=False)
    misfits = table[table["finding"].isin([FLAT, MISFIT])].sort_values("answers", ascending=False)
    names = np.array(student_labels(dataset), object)
    unexpected = review.unexpected.assign(name=names[review.unexpected["student"]])
    unexpected = unexpected.join(table["exercise"].rename("id"), on="exercise")
    guesses, slips = unexpected[unexpected["correct"]], unexpected[~unexpected["correct"]]
    groups = None
    if review.groups is not None:
        found = review.groups[review.groups["differs"]].sort_values("gap", key=abs, ascending=False)
        found = found.rename(columns={"exercise": "position"}).join(table[["exercise", "text"]], on="position")
        groups = {"compared": review.groups["exercise"].nunique(), **_first(found, MOST_FINDINGS)}
    return {
        "judged": int(table["p_wrong_key"].count()),
        "fewest_for_fit": FEWEST_ANSWERS,
        "keys": _first(keys, MOST_FINDINGS),
        "misfits": _first(misfits, MOST_FINDINGS),
        "guesses": _first(guesses, MOST_UNEXPECTED),
        "slips": _first(slips, MOST_UNEXPECTED),
        "groups": groups,
    }


def _first(table: pd.DataFrame, most: int) -> dict[str, Any]:
    return {"count": len(table), "rows": list(table.head(most).itertuples())}


def _scatter(table: pd.DataFrame, measure: str) -> Markup:
    with chart(9.5, 3.0) as figure:
        axes, flagged = figure.subplots(), table["finding"] != ""
        for rows, marker, colour, label in ((~flagged, "o", BLUE, "nothing found"), (flagged, "X", ORANGE, "to check")):
            if rows.any():
                size = 36 if rows.sum() < 200 else 8
                points = table["difficulty"][rows], table[measure][rows]
                axes.scatter(*points, size, colour, marker=marker, label=label, alpha=0.75, linewidths=0)
        axes.axhline(0, color=GREY, linewidth=1, linestyle="-")
        axes.set(xlabel="difficulty (easier to harder)", ylabel=measure)
        if flagged.any():
            figure.legend(loc="outside right upper")
        return svg(figure, f"Each exercise's {measure} against its difficulty")
