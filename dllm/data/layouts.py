"""The names that columns go by, and how a header is matched against them."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from dllm.data.settings import IGNORE, ReadSettings
from dllm.errors import DllmError, suggestion


@lru_cache(2**16)
def key(name: str) -> str:
    """A name without its case, accents, spaces and punctuation: `User_ID` and `user id` are one."""
    return re.sub(r"[^\w%#]|_", "", unicodedata.normalize("NFKD", name)).casefold()


def keys(names: str) -> list[str]:
    return [key(name) for name in names.split()]


@dataclass(frozen=True, eq=False)
class Layout:
    """For each role, the names of the columns that may fill it: separated by spaces, best first."""

    required: dict[str, str]
    optional: dict[str, str] = field(default_factory=dict)
    prefixes: dict[str, str] = field(default_factory=dict)
    """For a role that no name fills, a pattern for the start of its column's key."""

    @cached_property
    def names(self) -> dict[str, list[str]]:
        return {role: keys(names) for role, names in (self.required | self.optional).items()}

    def score(self, header: Sequence[str], how: ReadSettings) -> int:
        """How many of the required columns a row names."""
        present = set(map(key, header)) - {""}
        return sum(
            not present.isdisjoint([key(how.columns.get(role, "")), *self.names[role]]) for role in self.required
        )

    def fits(self, header: Sequence[str], how: ReadSettings) -> bool:
        return self.required.keys() <= self.find(header, how).keys()

    def find(self, header: Sequence[str], how: ReadSettings) -> dict[str, list[int]]:
        """The positions of each role's column: several, where its name is repeated."""
        free: dict[str, list[int]] = {}
        for position, name in enumerate(header):
            free.setdefault(key(name), []).append(position)
        for name in ("", *map(key, how.ignored)):
            free.pop(name, None)
        chosen = {role: key(name) for role, name in how.columns.items() if role in self.names}
        found = {role: free.pop(name) for role, name in chosen.items() if name in free}
        for role, names in self.names.items():
            started = [name for name in free if re.match(self.prefixes[role], name)] if role in self.prefixes else []
            if role not in found and (match := next((name for name in names + started if name in free), None)):
                found[role] = free.pop(match)
        return {role: _exact(found[role], header, how.columns.get(role, role)) for role in self.names if role in found}


def _exact(positions: list[int], header: Sequence[str], name: str) -> list[int]:
    """Of `correct` and `correct?`, the one that was asked for."""
    return [position for position in positions if header[position].lower() == name.lower()] or positions


def is_coded(role: str) -> bool:
    """Whether a column with this role, if it has one, is best held as codes."""
    return role not in ("", "time", *MEASURES)


def require_chosen(table: str, header: Sequence[str], how: ReadSettings) -> None:
    """Refuses a name in the setting `columns` that the header lacks."""
    for name in (*how.ignored, *(name for role, name in how.columns.items() if role != IGNORE)):
        if key(name) not in map(key, header):
            raise DllmError(f"{table} has no column {name!r}, which --columns names.{suggestion(name, header)}")


STUDENT_ID = """student_id student_number student_no student_code student# stu_id user_id pupil_id learner_id
    anon_student_id person_id candidate_id candidate_number candidate_no examinee_id participant_id
    respondent_id uid sid upn id_number admission_number admission_no roll_number roll_no matrikelnummer 学号 學號
    学籍番号 학번"""
NAME = """name student_name pupil_name learner_name full_name names student's_name pupil's_name
    name_of_student pupil learner students pupils child candidate examinee participant respondent person user
    username élève étudiant schüler schülerin alumno alumna estudiante aluno aluna studente alunno leerling
    naam navn namn nimi elev uczeń öğrenci nom nombre nome имя фио ученик студент учень 姓名 学生 學生 学生姓名
    氏名 名前 生徒 이름 성명 학생 الاسم الطالب שם όνομα"""
FIRST_NAME = "first_name forename given_name vorname prénom voornaam imię"
LAST_NAME = "last_name surname family_name nachname apellido apellidos cognome sobrenome nazwisko фамилия"
CLASS = """class class_name class_id section form classroom homeroom tutor_group reg_group period set klasse
    classe clase turma klas klasa класс 班级 班級 クラス 반"""
GROUP = "group gender sex gruppe groupe grupo группа 性别 性別"
STUDENT = f"student {STUDENT_ID} {NAME} email email_address id"
EXERCISE = """exercise exercise_id exer_id item_id question_id problem_id task_id content_id qid item question problem
    task question_number question_no question# item_number item_no item# exercise_name item_name question_name
    problem_name aufgabe exercice ejercicio pregunta questão вопрос задание 题目 题号 問題 문항"""
CONCEPT = """concept concept_id concepts skill skill_id skill_name skills topic topic_id topic_name topics
    knowledge_code knowledge_component kc kc_id standard standards objective learning_objective strand
    attribute tags tag thema thème tema compétence kompetenz тема 知识点"""
SCORE = "score mark marks points points_earned grade punkte score% mark% grade%"
"""Names of a column that may hold more than 1."""
MAXIMUM = """maximum max max_score max_mark max_marks max_points maximum_score maximum_mark maximum_marks
    maximum_points out_of marks_out_of points_possible possible possible_points possible_marks marks_available
    available_marks full_marks full_mark full_score max_punkte barème 满分 滿分 配点"""
MEASURES = ("order", "timestamp", "seconds", "milliseconds", "answer_id")
"""The roles whose cells seldom repeat."""
ABOUT_STUDENT = {"name": "name student_name full_name", "class": CLASS, "group": GROUP}

LOG = Layout(
    required={
        "student": f"{STUDENT} {FIRST_NAME}",
        "exercise": EXERCISE,
        "correct": f"""correct is_correct correctness answered_correctly was_correct is_right right richtig correcto
            {SCORE} outcome result success passed label response resp""",
    },
    optional={
        "order": "order order_id sequence_number seq",
        "timestamp": """timestamp time_stamp date_time answered_at submitted_at completed_at created_at date_answered
            submitted submit_time start_time date datum fecha""",
        "seconds": """seconds secs duration_seconds time_seconds time_s seconds_taken time_taken_seconds
            time_spent_seconds response_time_seconds""",
        "concept": CONCEPT,
        "quiz": """quiz quiz_id quiz_name test test_id test_name assessment assessment_id assessment_name exam exam_id
            exam_name assignment assignment_id assignment_name paper worksheet""",
        "maximum": MAXIMUM,
        "time": "time",
        "adaptive": "adaptive",
        "first": FIRST_NAME,
        "last": LAST_NAME,
        **ABOUT_STUDENT,
    },
)
PAIRS = Layout({"student": STUDENT, "exercise": EXERCISE})
TABLES = {
    "q_matrix": Layout({"exercise": EXERCISE, "concept": CONCEPT}),
    "concepts": Layout({"concept": f"{CONCEPT} id"}, {"name": "name concept_name skill_name", "parent": "parent"}),
    "prerequisites": Layout({"prerequisite": "prerequisite", "concept": CONCEPT}),
    "exercises": Layout(
        {"exercise": f"{EXERCISE} id"},
        {name: name for name in ("text", "options", "answer", "seconds", "active")} | {"concept": CONCEPT},
    ),
    "students": Layout({"student": STUDENT}, ABOUT_STUDENT),
}
"""The tables that may stand beside the responses."""
