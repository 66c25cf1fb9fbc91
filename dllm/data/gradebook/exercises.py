"""Which of a gradebook's columns are exercises, with their topics and maxima."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from dllm.data.gradebook.rows import Rows
from dllm.data.gradebook.sheet import Sheet
from dllm.data.gradebook.words import (
    AMOUNT,
    LIKELY_MAXIMA,
    MARKS_OF,
    PERCENTAGES,
    SCORED,
    STATED_MAXIMA,
    is_numbered,
    is_summary,
    maximum_in,
)
from dllm.data.layouts import key
from dllm.data.marks import stands_out
from dllm.data.q_matrices import SEPARATORS, split

HIGHEST_MARK = 100


def columns_left_out(sheet: Sheet, rows: Rows) -> dict[int, str]:
    """Why each column is no exercise, of those that don't say who the student is either."""
    reasons = _by_label(sheet, rows)
    header, points = sheet.header, sheet.marks.points[rows.students]
    columns = [column for column in range(len(header)) if column not in reasons and column not in sheet.who.values()]
    series = {column: re.split(r"\d", header[column])[0] for column in columns if is_numbered(header[column])}
    sizes = Counter(series.values())
    numbered = [column for column, prefix in series.items() if sizes[prefix] > 1]
    vouched = np.any([rows.heading(kind) != "" for kind in ("topic", "maximum", "key")], axis=0)
    highest, with_maxima = np.fmax.reduce(points, initial=0), rows.heading("maximum")[numbered] != ""
    for column in columns:
        if column in numbered and sizes[series[column]] == max(sizes.values()):
            continue
        if _is_total(points, column, [other for other in columns if other not in reasons]):
            reasons[column] = "it is the total of other columns"
        elif vouched[column] or maximum_in(header[column], STATED_MAXIMA):
            continue
        elif highest[column] > HIGHEST_MARK:
            reasons[column] = "its numbers are too large for marks"
        elif not header[column] and len(points) > 2 and (np.diff(points[:, column]) > 0).all():
            reasons[column] = "it counts the rows"
        elif column in numbered or len(numbered) <= len(columns) / 2:
            continue
        elif with_maxima.all() or column < numbered[0] or highest[column] > 2 * max(highest[numbered]):
            reasons[column] = "it is unlike the numbered exercises"
    return reasons


def _by_label(sheet: Sheet, rows: Rows) -> dict[int, str]:
    header, marks = sheet.header, sheet.marks.at(rows.students)
    marked, words = (~np.isnan(marks.points)).sum(axis=0), marks.unreadable.sum(axis=0)
    binary = ~((marks.points > 0) & (marks.points != 1)).any(axis=0) & (marked > 0)
    topic, answer, maximum = (rows.heading(kind) for kind in ("topic", "key", "maximum"))
    scored = [bool(re.search(SCORED, name)) for name in header]
    ignored, topics = set(map(key, sheet.how.ignored)), {key(name) for name in topic if name}
    plain = np.flatnonzero(~sheet.margin & (marked > 0) & ~np.array([is_summary(name) for name in header]))
    in_words = sum(is_numbered(header[column]) for column in plain) < len(plain) / 2
    marked_beside = {match[1] for name in header if (match := re.fullmatch(MARKS_OF, name))}
    reasons = {}
    for column, name in enumerate(header):
        numbered = is_numbered(name)
        # Where exercises are named in words, one may be called Mean or Percent of 50.
        among_them = in_words and (binary[column] or plain[0] < column < plain[-1]) and not re.search("(?i)tota", name)
        # Where there are no others, Score 1 and Score 2 are the exercises.
        question = re.match(r"(?i)(q\w*[ .]*)?\d", name) or (numbered and not len(plain))
        question = question and not re.search(r"(?i)totals?\W*\d*\W*$", name)
        if column in sheet.who.values():
            continue
        if name and key(name) in ignored:
            reasons[column] = "--columns says so"
        elif any(scored) and not scored[column]:
            reasons[column] = "it is no score"
        elif name in marked_beside and words[column]:
            reasons[column] = "another column has its marks"
        elif is_summary(name) and not (among_them or question or scored[column]):
            reasons[column] = "it is a total or a grade"
        elif sheet.asides[column]:
            reasons[column] = "it is about the student"
        elif key(name) in topics and not topic[column] and not binary[column]:
            reasons[column] = "it is a topic's total"
        elif not (marked[column] or words[column] or numbered or topic[column]):
            reasons[column] = "it holds no marks" if sheet.filled[rows.students, column].any() else "it is empty"
        elif words[column] > marked[column] and not (
            answer[column] or (numbered and (marked[column] or maximum[column]))
        ):
            reasons[column] = "it holds no marks"
    return reasons


def _is_total(points: np.ndarray, column: int, columns: list[int]) -> bool:
    """Whether a column is the sum of those just before or after it, or a percentage of all the others."""
    points = np.nan_to_num(points[~np.isnan(points[:, column])][:200])
    own, place = points[:, column], columns.index(column)
    if len(set(own)) < 3 or (len(own) < 5 and own.max() < 10):  # A few small marks add up by chance.
        return False
    for run in (columns[:place][::-1], columns[place + 1 :]):
        if (np.isclose(points[:, run].cumsum(axis=1)[:, 1:], own[:, None]).mean(axis=0) >= 0.9).any():
            return True
    rest = points[:, [other for other in columns if other != column]].sum(axis=1)
    return len(own) >= 5 and len(set(rest)) > 3 and len(columns) > 2 and np.corrcoef(rest, own)[0, 1] > 0.999


def topics_of(rows: Rows, columns: list[int]) -> list[list[str]]:
    """Each exercise's topics. A topic in a merged cell covers the empty cells after it."""
    topics = pd.Series(rows.heading("topic")[columns], dtype="str").replace("", None)
    given = topics.dropna()
    if not (topics == topics.shift()).any() and (given.is_unique or len(given) <= len(topics) * 2 / 3):
        topics = topics.ffill()
    alone = set(given)
    return [[piece for name in split(cell, SEPARATORS) for piece in _pieces(name, alone)] for cell in topics.fillna("")]


def _pieces(name: str, alone: set[str]) -> list[str]:
    """`Ratio, rates` is one topic, unless its pieces are topics elsewhere."""
    pieces = split(name, r"[,/+&\n]")
    return pieces if alone.issuperset(pieces) else [name]


def maxima_of(sheet: Sheet, rows: Rows, columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Each exercise's maximum, and whether the sheet states it. Otherwise it is the highest mark."""
    marks = sheet.marks.at(np.ix_(rows.students, np.array(columns)))
    plain = np.where(np.isnan(marks.out_of), marks.points, np.nan)
    titles = [sheet.header[column] for column in columns]
    stated, in_percent = _in_headers(titles), np.array([bool(re.search(PERCENTAGES, title)) for title in titles])
    if (plain[:, in_percent] > 10).any():  # Or else they are marks, for a question about percentages.
        stated[in_percent] = 100
    for place, cell in enumerate(rows.heading("maximum")[columns]):
        if amount := re.fullmatch(rf"[^\d#-]*{AMOUNT}\D*", cell):  # 3, /3 or 3 marks
            stated[place] = float(amount[1].replace(",", "."))
        elif cell and sheet.marks.unreadable[rows.headings["maximum"], columns[place]]:
            sheet.refuse(rows.headings["maximum"], columns[place], "the exercise's maximum")
    known = stated > 0
    for place in np.flatnonzero(~known & (rows.heading("key")[columns] == "")).tolist():
        if stands_out(plain[:, place]):
            row = rows.students[np.nanargmax(plain[:, place])]
            sheet.refuse(row, columns[place], "a mark like the others, or else a row labelled Max that allows it")
    highest = np.fmax.reduce(np.fmax(plain, np.where(marks.out_of == 100, np.nan, marks.out_of)), initial=1)
    return np.where(known, stated, highest), known


def _in_headers(headers: list[str]) -> np.ndarray:
    """`Q1 (2)` states a maximum, unless there is a `Q1 (1)` too."""
    likely = [maximum_in(name, LIKELY_MAXIMA) for name in headers]
    stems = [found[0] for found in likely if found]
    parts = len(set(stems)) < len(stems) or any(name in stems for name in headers)
    found = [
        maximum_in(name, STATED_MAXIMA) or (guess if guess and not parts and guess[1] <= HIGHEST_MARK else None)
        for name, guess in zip(headers, likely, strict=True)
    ]
    return np.array([each[1] if each else np.nan for each in found])
