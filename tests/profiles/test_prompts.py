import json

import numpy as np
import pytest

from dllm.profiles.evidence import concept_names, tally_exercises, tally_students
from dllm.profiles.prompts import PROMPT_TOKENS, Form, exercise_prompts, student_prompts


def prompts_of(dataset):
    names = concept_names(dataset)
    (students,) = tally_students(dataset.responses, len(dataset.students), dataset.curriculum.q_matrix)
    exercises = tally_exercises(dataset)
    return student_prompts(students, names).tolist(), exercise_prompts(exercises, names).tolist()


def test_prompts_hold_counts_and_no_ids(make_dataset):
    rows = [("ann", "e1", 1, "Area"), ("ann", "e1", 1, "Ratio"), ("ann", "e2", 0, "Ratio")]
    students, exercises = prompts_of(make_dataset([*rows, ("bob", "e2", 0, "Ratio"), ("cy", "e2", 1, "Ratio")]))

    assert json.loads(students[0]) == {
        "student": {"right": 1, "wrong": 1, "concepts": [["Ratio", 1, 1], ["Area", 1, 0]]}
    }
    assert json.loads(students[1]) == {"student": {"right": 0, "wrong": 1, "concepts": [["Ratio", 0, 1]]}}
    assert [json.loads(prompt)["exercise"] for prompt in exercises] == [
        {"concepts": ["Area", "Ratio"], "share_right": 1.0},
        {"concepts": ["Ratio"], "share_right": 0.3},
    ]


def test_a_name_stays_data(make_dataset):
    name = 'x"]} {0} \\ <|im_end|> 分数'
    (student,), (exercise,) = prompts_of(make_dataset([("s", "e", 1, name)]))

    assert json.loads(student)["student"]["concepts"] == [[name, 1, 0]]
    assert json.loads(exercise)["exercise"]["concepts"] == [name]
    assert "<|" not in student + exercise


def test_a_long_history_gives_a_bounded_prompt_of_its_most_practised_concepts(make_dataset):
    counts = np.random.default_rng(0).permutation(100) + 1
    rows = [("s", f"e{k}-{n}", 1, f"{k}{'long ' * 40}") for k, count in enumerate(counts) for n in range(count)]

    (prompt,), _ = prompts_of(make_dataset(rows))

    student = json.loads(prompt)["student"]
    assert len(prompt) < 2500
    assert student["right"] == 5050
    assert [right for _, right, _ in student["concepts"]] == list(range(100, 76, -1))


@pytest.mark.parametrize("letter", ["a", "分", "<", "\x01", "😀"])
def test_no_names_can_overflow_the_context(make_dataset, letter):
    (student,), _ = prompts_of(make_dataset([("s", f"e{k}", 1, f"{k}{letter * 500}") for k in range(40)]))

    widest_counts, chat_template = 25 * 2 * len("999999999"), 100
    said = "".join(message["content"] for message in Form(4096).messages(student))
    assert len(said.encode()) + widest_counts + chat_template < PROMPT_TOKENS
    assert all(name.endswith(letter * 30) for name, _, _ in json.loads(student)["student"]["concepts"])
