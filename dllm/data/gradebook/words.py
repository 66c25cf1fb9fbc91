"""What the labels of a gradebook's rows and columns mean."""

import re
from functools import lru_cache

from dllm.data.layouts import (
    CLASS,
    CONCEPT,
    EXERCISE,
    FIRST_NAME,
    GROUP,
    LAST_NAME,
    MAXIMUM,
    NAME,
    STUDENT_ID,
    Layout,
    key,
    keys,
)

WHO = Layout(
    {},
    {
        "name": f"{NAME} your_name surname_forename last_name_first_name name_vorname nom_prénom nom_et_prénom student",
        "student": f"{STUDENT_ID} student id sis_user_id",
        "first": f"{FIRST_NAME} first",
        "last": f"{LAST_NAME} last",
        "class": CLASS,
        "group": GROUP,
        "email": "email email_address",
    },
)
NAMING = ("student", "name", "first", "last", "email")

ASIDES = {
    *keys("""# no nr num n° № row seat unnamed_0 序号 age dob date_of_birth birthday year year_group school teacher
        tutor sen send sen_status pp pupil_premium eal ell esl iep fsm lac frl ethnicity language attendance present
        absent absences target date timestamp started_on completed time_taken duration state status attempt attempts
        comment comments note notes remarks feedback phone version tier house sis_login_id integration_id minutes
        submission_id submission_time lateness view_count submission_count max_points out_of pass passed pass_fail
        bestanden effort behaviour behavior conduct attitude homework_missed missed_homework lates set stream""")
}
"""Columns about the student, some of which hold only 0 and 1."""
COUNTERS = ("number", "index", "time")
"""These are about the student too, unless they hold marks: they are also topics."""
DETAILS = r"(?i).*:|teacher|date|class|school|year"
"""A cell among the details above a table."""

ALWAYS_SUMMARY = (
    r"\b((sub|grand)?totals?|average|avg|overall|median|stdev|facility|gesamt\w*|summe|durchschnitt|mittelwert|moyenne"
    r"|promedio|totale|totaal|gemiddelde|итого|всего|среднее)\b|%|总分|總分|合计|合計|平均|합계|평균"
)
SUMMARY_WORDS = {
    *keys("""sum mean mode count min minimum lowest highest range sd std dev deviation standard percent percentage pct
        score scores mark marks points punkte grade rank position level band result correct right wrong incorrect
        difficulty attempted answered suma soma media nota rate""")
}
FILLERS = {
    *keys("""class of out per the number no n question item final current raw scaled test exam unposted students
        success total pts""")
}
MAXIMUM_WORDS = {*keys("max maximum maximal maxima possible available full")}
KEY_WORDS = {*keys("key keys ans answer answers master solution solutions")}
OPTION_WORDS = {*keys("option options choice choices response responses letter")}
VERSION_KEY = r"(?i)(answer )?key,? (version )?[a-d1-4]"
TALLY = r"(?i)(#|no\.|number) (with|who|scoring|getting|choosing)\b|chose [a-h]$|most (common|popular)\b"
LABELS_OR_NAMES = ("ao", "bloom")
"""An assessment objective and a level of Bloom's taxonomy, or else initials and a surname."""
ROW_LABELS = {
    "topic": keys(f"{CONCEPT} area content domain unit category subject subtopic outcome"),
    "maximum": keys(f"""{MAXIMUM} marks points pts value point_value worth weight total total_marks total_points
        marks_per_question höchstpunktzahl max_punktzahl maximalpunktzahl punkte puntos máximo massimo максимум"""),
    "key": keys("""answer_key correct_answer correct_answers mark_scheme lösung lösungen corrigé réponses clave
        respuestas gabarito ответы 答案 正解 정답"""),
    "question": keys(f"{EXERCISE} q qn qu questions items exercises question#"),
    "summary": keys(f"""{" ".join(LABELS_OR_NAMES)} pass pass_mark pass_score passing_score passing_mark threshold
        cutoff target target_mark target_score benchmark expected national last_year boys girls weighting time
        minutes type question_type calculator assessment_objective dok blooms bloom_level blooms_level"""),
}

NUMBERED = r"(?i)(?:[^\W\d]{1,12}[ ._#-]{0,2})?\d{1,6}(?:[ ._-]?\(?(?:[a-z]|[ivx]{1,4}|\d{1,3})\)?){0,2}[.)]?"
"""Q1, 3b, Item 12, 4(a)(ii)."""
PART = r"(?i)\(?([a-h]|[ivx]{1,4})[.)]?"
"""A question's part, under its number."""
PERCENTAGES = r"(\d\w?\s+%|[(\[]%[)\]])$"
"""The end of a title such as `Quiz 1 (%)`."""
SCORED = r"(?i)\[score\]$|^points - |^points\d+$"
"""How Google's and Microsoft's forms, and ZipGrade, mark the column of an answer's score, beside the answer's own."""
MARKS_OF = r"(?i)(.+?)[ _]*(?:marks?|score|points?|pts|correct)"
"""`Q1 mark`, beside a `Q1` that holds the answers."""
AMOUNT = r"(\d+(?:[.,]\d+)?)"
UNIT = r"(?:marks?|points?|pts?|punkte|pkt|p|m|分|点)\.?"
STATED_MAXIMA = (
    rf"(?i)(.*\S)\s*[(\[](?:/|max\.?:?|out of)\s*{AMOUNT}\s*(?:{UNIT})?[)\]]",
    rf"(?i)(.*\S)\s*[(\[]{AMOUNT}\s*{UNIT}[)\]]",
    rf"(?i)(.*\S)\s+(?:max\.?:?|out of)\s*{AMOUNT}",
)
LIKELY_MAXIMA = (rf"(.*\S)\s*[(\[]{AMOUNT}[)\]]", rf"([^/]*[^/\d\s]\s+|[^\W\d][^/\s]*?\d\w?|[^/]*\d\w? )/ ?{AMOUNT}")
"""These could also be a question's part, or a fraction."""


def words_of(label: str) -> list[str]:
    return [key(word) for word in re.findall(r"[^\W\d_]+", label)]


@lru_cache(2**12)
def is_numbered(label: str) -> bool:
    """Whether a label is, or starts with, an exercise's number."""
    return bool(re.match(rf"{NUMBERED}(?:$|\s|[:(\[/_-])", label)) and not label.startswith("Unnamed")


def is_summary(label: str) -> bool:
    """`Total /20` or `Class average`, but not a whole question."""
    words = words_of(label)
    if re.search(ALWAYS_SUMMARY, label.replace("_", " ").lower()):
        return len(words) <= 5 and "?" not in label
    return not SUMMARY_WORDS.isdisjoint(words) and set(words) <= SUMMARY_WORDS | FILLERS


def row_kind(label: str) -> str:
    """topic, maximum, key, question or summary, or else `other`. A maximum may yet be a student called Max."""
    label = re.sub(r"\s\S+@\S+", "", label)  # A form's key is submitted from the teacher's address.
    name, words = key(re.sub(r"\(.*\)", "", label)), set(words_of(label))
    if kind := next((kind for kind, names in ROW_LABELS.items() if name in names), None):
        return kind
    nouns = words - {"correct", "right", "model", "expected"}
    if re.fullmatch(VERSION_KEY, label) or (nouns and nouns <= KEY_WORDS | (OPTION_WORDS if nouns != words else set())):
        return "key"
    if re.match(TALLY, label):
        return "summary"
    if len(words) > 1 and words & MAXIMUM_WORDS and words <= MAXIMUM_WORDS | SUMMARY_WORDS | FILLERS - {"n"}:
        return "maximum"
    if is_summary(label):
        return "summary"
    return "topic" if len(words) <= 3 and words & {"topic", "topics", "concept", "skill", "strand"} else "other"


def maximum_in(header: str, patterns: tuple[str, ...]) -> tuple[str, float] | None:
    """The rest of a header such as `Q1 (3 marks)`, and its maximum."""
    for pattern in patterns:
        if match := re.fullmatch(pattern, " ".join(header.split())):
            return match[1].strip(), float(match[2].replace(",", "."))
    return None
