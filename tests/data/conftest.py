import csv
import io

import pytest
import xlsxwriter

from dllm.data.checks import check_dataset
from dllm.data.settings import ReadSettings


class Read:
    """A data set and its check, in forms that are easy to compare."""

    def __init__(self, source, **how):
        self.dataset, self.report = check_dataset(source, ReadSettings.parse(how))
        self.text, self.roster = self.report.text(), self.dataset.roster
        responses, curriculum = self.dataset.responses, self.dataset.curriculum
        exercises, concepts = curriculum.exercises.index, curriculum.concepts.index
        students = self.dataset.students[responses.student]
        self.rows = list(zip(students, exercises[responses.exercise], responses.correct.tolist(), strict=True))
        self.times = responses.time.tolist()
        tags = curriculum.q_matrix.toarray() > 0
        self.topics = {exercise: concepts[row].tolist() for exercise, row in zip(exercises, tags, strict=True)}
        self.answers = dict.fromkeys(self.dataset.students, "")
        for student, _, correct in self.rows:
            self.answers[student] += str(int(correct))


@pytest.fixture
def read():
    return Read


@pytest.fixture
def files(tmp_path):
    """Writes files by their relative names, and gives the path of the only one, or else their folder."""

    def write(contents):
        for name, content in contents.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name if len(contents) == 1 else tmp_path

    return write


@pytest.fixture
def workbook():
    def write(path, **sheets):
        with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book:
            for name, text in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(csv.reader(io.StringIO(text))):
                    sheet.write_row(number, 0, row)
        return path

    return write


@pytest.fixture(params=["csv", pytest.param("xlsx", marks=pytest.mark.full)])
def saved(request, files, workbook, tmp_path):
    if request.param == "csv":
        return lambda text: files({"marks.csv": text})
    return lambda text: workbook(tmp_path / "marks.xlsx", Marks=text)
