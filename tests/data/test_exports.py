"""Small files with the publishers' columns and quirks, and invented rows."""

import pytest

from dllm import DllmError
from dllm.data.checks import check_dataset
from dllm.data.reading import read_responses


def tabs(*rows):
    return "".join(row.replace("|", "\t") + "\n" for row in rows)


def test_assistments_2009(files, read):
    text = """,order_id,user_id,problem_id,original,correct,ms_first_response,skill_id,skill_name,answer_text
0,20,7,p1,1,1,4000,1,Area,½
1,20,7,p1,1,1,4000,2,Ratio,½
2,20,7,p1,1,1,4000,2,Ratio,½
3,11,7,p2,1,0,-5,2_3,Ratio,
4,12,7,p3,0,1,1000,1,Area,
5,13,7,p4,1,1,1000,,,
6,30,7,p1,1,1,4000,1,Area,
"""
    result = read(files({"skill_builder_data.csv": text.encode("cp1252")}))
    assert result.rows == [("7", "p2", False), ("7", "p1", True), ("7", "p1", True)]
    assert result.topics == {"p1": ["1", "2"], "p2": ["2", "3"]}
    assert result.dataset.curriculum.concepts["name"].tolist() == ["Area", "Ratio", "3"]
    assert result.dataset.curriculum.exercises["seconds"]["p1"] == 4
    for note in ("Scaffolding rows left out: 1.", "has no skill: 1.", "one answer for each skill: 2."):
        assert note in result.text


def test_assistments_2012(files, read):
    text = """problem_log_id,skill,problem_id,user_id,start_time,original,correct,actions,skill_id
1,Area,p1,7,2012-09-28 15:11:27,1,1.0,"---
- - start",1
2,Area,p2,7,2012-09-28 15:11:20.5,1,0.75,,1
3,,p3,7,2012-09-28 15:12:00,1,0.0,,
"""
    path = files({"2012.csv": text})
    assert read(path).rows == [("7", "p2", False), ("7", "p1", True)]
    assert "count as right from 100% of the maximum (see --credit): 1." in read(path).text
    assert read(path, credit=0.5).answers == {"7": "11"}


def test_eedi(files, read):
    header = "QuestionId,UserId,AnswerId,IsCorrect,CorrectAnswer,AnswerValue\n"
    folder = files(
        {
            "data/train_data/train_task_3_4.csv": header + "1,5,10,1,2,2\n2,5,11,0,2,3\n",
            "data/test_data/test_public_answers_task_4.csv": header + "1,6,12,1,2,2\n",
            "data/metadata/question_metadata_task_3_4.csv": 'QuestionId,SubjectId\n1,"[3, 8]"\n2,"[3, 8, 9]"\n',
            "data/metadata/question_metadata_task_1_2.csv": 'QuestionId,SubjectId\n1,"[3]"\n',
            "data/metadata/subject_metadata.csv": "SubjectId,Name,ParentId,Level\n3,M,NULL,0\n8,A,3,1\n9,B,3,1\n",
            "data/metadata/answer_metadata_task_3_4.csv": "AnswerId,DateAnswered\n"
            "10.0,2020-01-02 10:00:00.000\n11.0,2020-01-01 10:00:00.000\n,2020-01-01 10:00:00.000\n",
        }
    )
    for source in (folder, folder / "data/train_data/train_task_3_4.csv"):
        result = read(source)
        assert result.rows == [("5", "2", False), ("5", "1", True)]
        assert result.topics == {"1": ["8"], "2": ["8", "9"]}
        assert result.dataset.curriculum.ancestors.shape == (2, 1)
    assert "test_data" in read(folder).text


def test_ednet(files, read):
    header = "timestamp,solving_id,question_id,user_answer,elapsed_time\n"
    logs = {
        "KT1/u1.csv": header + "2000,1,q1,b,9000\n3000,2,q2,a,9000\n4000,3,q3,a,1\n5000,4,q1,,1\n6000,5,q9,a,1\n",
        "KT1/u2.csv": header + "1000,1,q2,d,9000\n",
    }
    with pytest.raises(DllmError, match=r"right answers in contents/questions\.csv"):
        read(files(logs))
    questions = "question_id,bundle_id,correct_answer,part,tags\nq1,b1,b,1,1;2\nq2,b2,d,1,2\nq3,b3,a,1,-1\n"
    folder = files(logs | {"contents/questions.csv": questions})
    for result in (read(folder), read(folder / "KT1")):
        assert (result.answers, result.times) == ({"u1": "10", "u2": "1"}, [2, 3, 1])
        assert result.topics == {"q1": ["1", "2"], "q2": ["2"]}
        for note in ("lacks their question: 1.", "has no skill: 1.", "(see --blank): 1."):
            assert note in result.text
    assert read_responses(folder / "KT1/u2.csv").to_numpy().tolist() == [["u2", "q2", True, 1]]


def test_junyi_2015(files, read):
    log = (
        "user_id,exercise,problem_type,time_done,time_taken,correct\n1,add,0,2000000,4,true\n1,sub,0,1000000,4,false\n"
    )
    table = "name,live,prerequisites,pretty_display_name,topic,area\n"
    table += 'add,TRUE,,加法,add,maths\nsub,TRUE,"add,gone",減法,add,maths\nsub,FALSE,,舊,add,maths\n'
    result = read(files({"junyi_ProblemLog_original.csv": log, "junyi_Exercise_table.csv": table}))
    assert (result.rows, result.times) == ([("1", "sub", False), ("1", "add", True)], [1, 2])
    curriculum = result.dataset.curriculum
    assert curriculum.concepts["name"].to_dict() == {"add": "加法", "sub": "減法"}
    assert curriculum.prerequisites.toarray().tolist() == [[0, 1], [0, 0]]
    assert curriculum.ancestors.sum() == 4


def test_junyi_2020(files, read):
    log = "timestamp_TW,uuid,ucid,upid,is_correct,total_sec_taken\n1970-01-01 00:15:00 UTC,u=,c=,p=,True,3\n"
    result = read(files({"Log_Problem.csv": log, "Info_Content.csv": "ucid,content_pretty_name\nc=,分數\n"}))
    assert (result.rows, result.times) == ([("u=", "p=", True)], [900])
    assert result.dataset.curriculum.concepts["name"].tolist() == ["分數"]


def test_kdd_cup(files, read):
    header = "Row|Anon Student Id|Problem Name|Step Name|First Transaction Time|Step Duration (sec)"
    header += "|Correct First Attempt|KC(SubSkills)|Opportunity(SubSkills)|KC(Rules)"
    train = tabs(
        header,
        "1|s|P1|x+1 = 2|2005-09-09 12:24:35.0|4|0|[Rule: a; {b, c}]~~Add, then halve|1~~1|r1",
        "2|s|P2|x+1 = 2|2005-09-09 12:25:35.0|.|1|Add, then halve|2|r2",
        "3|s|P2|Done|2005-09-09 12:26:35.0||1|||r2",
    )
    folder = files({"algebra_train.txt": train, "algebra_test.txt": tabs(header, "4|s|P3|Done||||k|1|r"), "a.txt": "x"})
    result = read(folder)
    assert result.rows == [("s", "P1 / x+1 = 2", False), ("s", "P2 / x+1 = 2", True)]
    assert result.topics["P1 / x+1 = 2"] == ["Add, then halve", "[Rule: a; {b, c}]"]
    assert read(folder, columns="concept=KC(Rules)").topics["P2 / Done"] == ["r2"]


def test_datashop_transactions(files, read):
    text = tabs(
        "Anon Student Id|Time|Problem Name|Step Name|Attempt At Step|Outcome|KC (Single-KC)|KC (Geo)|KC (Geo)",
        "s|2005-09-09 12:00:00|P|a|1|HINT|one|area|circle",
        "s|2005-09-09 12:00:05|P|a|2|CORRECT|one|area|circle",
        "s|2005-09-09 12:00:09|P|b|1|CORRECT|one|area|",
        "s|2005-09-09 12:00:12|P||||||",
    )
    result = read(files({"ds76_tx.txt": text}))
    assert (result.answers, result.topics) == ({"s": "01"}, {"P / a": ["area", "circle"], "P / b": ["area"]})
    assert "later attempts at a step: 1." in result.text


def test_datashop_steps_without_every_time_keep_their_order(files, read):
    header = "Anon Student Id|Problem Name|Step Name|First Transaction Time|First Attempt|KC (Default)"
    result = read(files({"steps.txt": tabs(header, "s|P|b||hint|k", "s|P|a|2005-09-09 12:00:00|correct|k")}))
    assert result.rows == [("s", "P / b", False), ("s", "P / a", True)]


def test_math2015(files, read):
    names = "No.\tSkill Names\n1\tPlane vector,\n2\tSet."
    folder = files({"data.txt": "1\t0.25\n0\t0.5\n", "q.txt": "1\t0\n1\t1\n", "qnames.txt": names})
    for result in (read(folder), read(folder / "data.txt")):
        assert (result.answers, result.topics) == ({"1": "10", "2": "01"}, {"1": ["1"], "2": ["1", "2"]})
        assert result.dataset.curriculum.concepts["name"].tolist() == ["Plane vector", "Set"]
    with pytest.raises(DllmError, match=r"data\.txt has 2 columns but q\.txt has 1 rows"):
        read(files({"q.txt": "1\t0\n"}).parent)


def test_educdm(files, read):
    header = "user_id,item_id,score\n"
    parts = {"train.csv": header + "1,1,1.0\n", "valid.csv": header + "1,2,0.0\n", "test.csv": header + "2,1,1\n"}
    folder = files(parts | {"item.csv": 'item_id,knowledge_code\n1,"[4, 5]"\n2,[5]\n'})
    assert read(folder).answers == {"1": "10", "2": "1"}
    assert read(folder).topics == read(folder / "train.csv").topics == {"1": ["4", "5"], "2": ["5"]}
    inline = files({"alone/log.csv": 'user_id,item_id,score,knowledge_code\n1,1,1,"[4, 5]"\n'})
    assert read(inline).topics == {"1": ["4", "5"]}


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("assist2009", (15, 1137, True)),
        ("eedi", (60, 18854, False)),
        ("ednet", (4, 1217, True)),
        ("math2015", (4209, 84180, False)),
    ],
)
def test_the_publishers_samples(real_data, name, counts):
    report = check_dataset(real_data(f"raw/{name}"))[1]
    assert (report.students, report.responses, report.ordered) == counts
