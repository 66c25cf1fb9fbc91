"""Max, Mark and Min are labels, and people's names too. This tells which a row is, or says that the sheet doesn't."""

import numpy as np

from dllm.data.gradebook.sheet import Sheet
from dllm.data.gradebook.words import LABELS_OR_NAMES, words_of
from dllm.data.layouts import key

FIRST_NAMES = {"max", "mark", "marks", "min", "sum", "suma", "soma", "ans", *LABELS_OR_NAMES}
EXTREMES = {"max": "Max marks", "min": "Lowest"}
"""The names of students whose marks could be just what the label says, and a label that is no name for each."""


def may_be_student(sheet: Sheet, row: int) -> bool:
    words = {word for word in words_of(sheet.labels[row]) if len(word) > 1}
    return bool(sheet.named[row] and words and words <= FIRST_NAMES)


def is_student(sheet: Sheet, row: int, students: np.ndarray) -> bool:
    """For a row with a label. `students` are the rows that have none."""
    if not len(students) or not may_be_student(sheet, row):
        return False
    if sheet.kinds[row] == "key":
        return bool(students[0] < row < students[-1]) or not _is_label_by_place(sheet, row, students)
    columns = np.flatnonzero(~np.isnan(sheet.marks.points[row]) & ~sheet.margin)
    if _is_identified(sheet, row, students) or students[0] < row < students[-1] or not len(columns):
        return True
    own, others = sheet.marks.points[row, columns], sheet.marks.points[np.ix_(students, columns)]
    name, highest = key(sheet.labels[row]), np.fmax.reduce(others, initial=0)
    if name in LABELS_OR_NAMES:
        return not _is_label_by_place(sheet, row, students)
    if name == "min":
        if (own != np.fmin.reduce(others)).any():
            return True
    elif sheet.kinds[row] != "maximum":
        return bool((own <= np.fmax(highest, 1)).mean() > 0.5)
    elif (own < highest).sum() > max(1, len(own) / 5) or (own == 0).any():
        return True
    if name not in EXTREMES or _is_label_by_place(sheet, row, students):
        return False
    # Once the maxima are given, another such row could only repeat them, or give the highest marks, under the list.
    above = [other for other in range(min(row, students[0])) if sheet.kinds[other] == "maximum"]
    for maxima in sheet.marks.points[np.ix_(np.array(above, int), columns)] if name == "max" else ():
        if (maxima > 0).all() and (row < students[0] or ((own != maxima).any() and (own != highest).any())):
            return True
    if not _is_out_of_order(sheet, row, students):
        advice = f"If it is a student's, add a surname or an initial. If not, label it {EXTREMES[name]!r}"
        sheet.refuse(
            row, sheet.naming[0], f"a clearer name: these could be a student's marks or the {name}ima. {advice}"
        )
    return False


def _is_identified(sheet: Sheet, row: int, students: np.ndarray) -> bool:
    """By more than a name: an id, a class, or the next number in the list."""
    numbers = sheet.marks.points[:, sheet.asides]
    counted = (numbers[row] == numbers[students[-1]] + 1) | (numbers[row] == numbers[students[0]] - 1)
    return bool(sheet.identity[row].sum() > 1 or (counted & (numbers[row] > 0)).any())


def _is_label_by_place(sheet: Sheet, row: int, students: np.ndarray) -> bool:
    return _stands_apart(sheet, row, students) or _is_unlike_the_names(sheet, row, students)


def _stands_apart(sheet: Sheet, row: int, students: np.ndarray) -> bool:
    """Whether something parts the row from the list, or it lacks what all students have, or Max stands by Min."""
    neighbours = {key(label) for label in sheet.labels[row - 1 : row + 2]}
    about = sheet.filled[:, sorted({*sheet.who.values(), *np.flatnonzero(sheet.asides)})]
    lacking = about[students].all(axis=0) & ~about[row]
    return bool(row not in (students[0] - 1, students[-1] + 1) or lacking.any() or EXTREMES.keys() <= neighbours)


def _is_unlike_the_names(sheet: Sheet, row: int, students: np.ndarray) -> bool:
    """A first name would be out of place among full names or ids, and so would `MAX` or `Max:` among first names."""
    label, names = sheet.labels[row], sheet.labels[students]
    case = label.isupper(), label.islower()
    alike = [name.isalpha() and (name.isupper(), name.islower()) == case for name in names]
    return not label.isalpha() or sum(alike) <= len(names) / 3


def _is_out_of_order(sheet: Sheet, row: int, students: np.ndarray) -> bool:
    """Whether the row is out of place at the head of an alphabetical list. At its foot it could be a newcomer's."""
    names = [key(name) for name in sheet.labels[students] if name]
    return bool(row < students[0] and len(names) > 2 and names == sorted(names) and key(sheet.labels[row]) > names[0])
