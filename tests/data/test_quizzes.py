import pytest

from dllm import DllmError


def quizzes(header="Question", topics=False, quiz=lambda student, number: f"Quiz {number}"):
    rows = [
        f"{student},{quiz(student, number)},{question},{question % 2},{number if topics else 'same'}\n"
        for student in ("Ann", "Bob")
        for number in (1, 2)
        for question in (1, 2)
    ]
    return f"student,Quiz,{header},correct,skill\n" + "".join(rows)


def test_question_numbers_that_restart_in_each_quiz_are_never_merged_in_silence(files, read):
    apart = ["Quiz 1 / 1", "Quiz 1 / 2", "Quiz 2 / 1", "Quiz 2 / 2"]
    with pytest.raises(DllmError, match=r"same question numbers.*--columns quiz=Quiz.*--columns ignore=Quiz"):
        read(path := files({"log.csv": quizzes()}))
    assert list(read(path, columns="quiz=Quiz").topics) == apart
    assert list(read(path, columns="ignore=Quiz").topics) == ["1", "2"]
    assert list(read(files({"log.csv": quizzes(topics=True)})).topics) == apart
    assert "Quiz 2 / Bonus" in read(files({"log.csv": quizzes(topics=True) + "Bob,Quiz 2,Bonus,1,2\n"})).topics
    with_ids = read(files({"log.csv": quizzes("question_id")}))
    assert (list(with_ids.topics), "read as the same" in with_ids.text) == (["1", "2"], True)


def test_a_quiz_that_was_set_again_keeps_its_exercises(files, read):
    by_name = quizzes(quiz=lambda _, number: {1: "Pre-test", 2: "Post-test"}[number])
    by_topic = quizzes().replace("1,1,same", "1,1,other")
    assert [list(read(files({"log.csv": text})).topics) for text in (by_name, by_topic)] == [["1", "2"]] * 2


def test_a_column_of_each_students_own_sittings_is_no_quiz(files, read):
    result = read(files({"log.csv": quizzes(quiz=lambda student, number: f"{student}{number}")}))
    assert (list(result.topics), "'Quiz': not used" in result.text) == (["1", "2"], True)
