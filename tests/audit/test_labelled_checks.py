"""The judge-audit flow on labels for several checks. The samples are model-written."""

import json
import re

import pytest

from langgap.core.audit.labelled import read_labelled
from langgap.core.errors import InputError
from langgap.core.grading.grader import Case
from langgap.core.grading.rubric import prompt_for
from langgap.core.text.messages import Message
from tests.standin import findings

RULE = '[checks.is-formal]\nrule = "Says Sie."\nlanguages = ["de"]\n'
LABELS = """\
language,question,gold_answer,sources,answer,correct,grounded,Is formal
de,Q1?,Oslo,Es ist Oslo.,Oslo,yes,yes,yes
de,Q2?,Oslo,Es ist Oslo.,"Oslo, 5 €",yes,no,no
de,Q3?,,"[""Eins."", ""Zwei.""]",Drei,,no,
de,Q4?,,[1] Es ist Rom. [2],Rom,,yes,
de,Q5?,,Es ist Bern.,Bern,,yes,
de,Q6?,Oslo,,Oslo,,,
th,ที่ไหน,ออสโล,,ออสโล,yes,,no
"""


def replay_gpt4(service, real_data):
    """Have the service give GPT-4's recorded replies, which are prose. Return the labels' file."""
    path, replies = real_data / "reference" / "judge-labels.jsonl", {}
    for row in map(json.loads, path.read_bytes().splitlines()):
        golds = tuple(dict.fromkeys(gold.strip() for gold in row["gold_answers"]))
        case = Case(row["question"].strip(), golds, row["answer"].strip())
        replies[prompt_for(case, ["correct"])] = row["gpt4_reply"]
    service.script = lambda seen: replies[seen.prompt]
    return path


def test_each_labelled_check_is_judged_in_one_call(direct, service):
    def script(seen):
        is_blind = seen.body["model"] == "blind"
        return findings(**dict.fromkeys(seen.checks, is_blind or "€" not in seen.prompt))

    service.script = script
    service.checker = lambda seen, check: json.loads(script(seen))[check]["passed"]
    direct.write("langgap.toml", RULE)
    direct.write("l.csv", LABELS)
    graders = ["--judges", "openai:a,contains", "--judge", "contains,openai:a,openai:blind"]
    outcome = direct.langgap("judge-audit", "--labels", "l.csv", *graders)
    assert "contains cannot check grounded, is-formal" in outcome.out + outcome.err
    assert "for grounded in l.csv" in outcome.out
    assert "Agreement with the labels for grounded" in re.sub("<[^>]*>", "", direct.report())
    asked = {s.text("Question"): s for s in service.seen if s.body["model"] == "a"}
    assert len(asked) == sum(seen.body["model"] == "a" for seen in service.seen) == 6
    assert asked["Q2?"].checks == ["correct", "grounded", "is-formal"]
    assert (asked["Q3?"].checks, asked["Q3?"].sources) == (["grounded"], ["Eins.", "Zwei."])
    assert asked["Q4?"].sources == ["[1] Es ist Rom. [2]"]
    assert asked["ที่ไหน"].checks == ["correct"]
    assert direct.sql(
        "select judge, check_name, n_judged, agreement, balanced_accuracy, n_judge_calls "
        "from judge_agreement where language = 'de' and judge not like '%,%' order by all"
    ) == [
        ("containment", "correct", 2, 1, None, 0),
        ("contains", "correct", 2, 1, None, 0),
        ("exact_match", "correct", 2, 0.5, None, 0),
        ("openai:a", "correct", 2, 0.5, None, 2),
        ("openai:a", "grounded", 5, 0.8, (3 / 3 + 1 / 2) / 2, 3),
        ("openai:a", "is-formal", 2, 1, 1, 0),
    ]
    query = "select {} n_split, n_compared, n_no_verdict from {} where language = 'de' order by all"
    assert direct.sql(query.format("check_name,", "judge_check_disagreement")) == [
        ("correct", 1, 2, 0),
        ("grounded", 1, 5, 1),
        ("is-formal", 1, 2, 1),
    ]
    assert direct.sql(query.format("", "judge_disagreement")) == [(1, 2, 0)]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--judges", "openai:a", "--checks", "polite"], "any of correct, answered, grounded"),
        (["--judges", "contains", "--checks", "grounded"], "Give --judges a strong model"),
    ],
)
def test_a_check_that_cannot_be_audited_stops_the_run(direct, service, flags, said):
    outcome = direct.langgap("judge-audit", "--labels", direct.write("l.csv", LABELS), *flags)
    assert (outcome.status, service.seen) == (2, [])
    assert said in " ".join(outcome.err.split())


TURNS = [{"role": "user", "content": "שלום"}, {"role": "assistant", "content": "你好\n再见"}]


@pytest.mark.parametrize("history", [TURNS, json.dumps(TURNS), "User: שלום\nassistant: 你好\n再见"])
def test_history_is_a_list_or_typed_turns(tmp_path, history):
    row = {"question": "Q?", "answer": "A", "context": "C", "grounded": False, "history": history}
    (path := tmp_path / "l.jsonl").write_text(json.dumps(row))
    [found] = read_labelled(path, ["correct", "grounded"])
    assert found.case.history == (Message("user", "שלום"), Message("assistant", "你好\n再见"))
    assert (found.labels, found.case.sources) == ({"grounded": False}, ("C",))


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("question,answer,sources,grounded\nQ?,A,,no", "row 2, column 'sources'"),
        ("question,answer,sources,label\nQ?,A,S,no", "'label' is for the check correct"),
        ("question,answer,sources,faithful\nQ?,A,S,no", "has no labels"),
        ("question,answer,sources,grounded,history\nQ?,A,S,no,Hi", "column 'history'"),
    ],
)
def test_a_label_without_what_it_needs_is_named(tmp_path, table, said):
    (path := tmp_path / "l.csv").write_text(table)
    with pytest.raises(InputError, match=said):
        read_labelled(path, ["correct", "grounded"])
