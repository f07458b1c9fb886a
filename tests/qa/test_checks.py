"""Checks by name, the one score that they make, and a row's steps."""

from dataclasses import replace

import pytest

from langgap.core.qa import checks
from langgap.core.qa.answering import answer_shard
from langgap.core.qa.options import QaOptions
from langgap.core.qa.records import store_shard
from langgap.core.qa.study import QaStudy
from langgap.core.runs.outcome import Check
from langgap.core.text.messages import Message
from tests.direct import pass_through
from tests.standin import completion, error

FACTS = {
    "en": ("The bridge number {n} is made of granite.", "What is bridge {n} made of?", "granite"),
    "th": ("สะพานหมายเลข {n} สร้างจากหินแกรนิต", "สะพาน {n} สร้างจากอะไร", "granite"),
}
ROWS = [
    {"id": f"q{n}", "language": language, "context": context.format(n=n)}
    | {"question": asked.format(n=n), "answer": gold}
    for language, (context, asked, gold) in FACTS.items()
    for n in range(20)
]
IN_ENGLISH = "I am quite sure that the whole of this old bridge was built from granite."
FLAGS = ("--judge", "contains", "--languages", "en,th")


def answers(in_thai):
    return lambda seen: in_thai if "สะพาน" in seen.prompt else "granite"


@pytest.mark.slow
def test_right_answers_in_another_language_count_alike_in_every_view(direct, service):
    service.script = answers("granite")
    direct.qa(ROWS, *FLAGS)
    service.script = answers(IN_ENGLISH)
    failed = direct.qa(ROWS, *FLAGS, "--cache-namespace", "later", "--fail-on-drift", status=1)
    assert "fell from 100% to 0%" in failed.err
    thai = "where language = 'th'"
    assert direct.one(f"select accuracy, served_rate from qa_accuracy {thai}") == (1, 0)
    assert direct.one("select verdict, failed_checks from qa_verdicts") == ("behind", ["language"])
    for view in ("qa_verdicts", "qa_gaps", "qa_drift"):
        assert direct.one(f"select difference, n_pairs from {view} {thai}") == (-1, 20)
    rates = f"select check_name, pass_rate, difference from qa_check_rates {thai} order by 1"
    assert direct.sql(rates) == [("correct", 1, 0), ("language", 0, -1)]
    assert direct.sql("select distinct check_name, reason from qa_checks where not is_passed") == [
        ("language", f"In English, not Thai: “{IN_ENGLISH}”")
    ]
    assert direct.sql("select cause, n_rows from qa_failure_causes") == [("wrong_language", 20)]


def test_a_user_is_served_by_a_reply_that_passes_and_a_failed_call_is_unknown(direct, service):
    replies = ["granite", "oak", "", completion(None, refusal="No."), completion("", "length")]
    service.script = lambda seen: next(r for n, r in enumerate(replies) if f"{n}" in seen.prompt)
    direct.qa(ROWS[:5], "--judge", "contains", "--max-error-rate", "0.5")
    assert direct.sql("select status, is_served, is_correct from qa_results order by item_id") == [
        ("ok", True, True),
        ("ok", False, False),
        ("empty", False, None),
        ("refused", False, None),
        ("cut_off", None, None),
    ]
    assert direct.one("select served_rate, n_known, accuracy from qa_accuracy") == (0.25, 4, 0.5)


@pytest.mark.slow
def test_a_check_needs_only_its_registration(direct, service, monkeypatch):
    def check_brief(study, shard, job):
        def mark(row):
            return row.checked(Check("brief", len(row.answer) < 20, "It rambles on."))

        return shard.update(lambda rows: list(map(mark, rows)), lambda row: row.has_reply)

    monkeypatch.setattr(checks, "CHECKS", [*checks.CHECKS, check_brief])
    service.script = answers("สะพานนี้สร้างขึ้นเมื่อนานมาแล้วจากหินที่เรียกว่า granite")
    outcome = direct.qa(ROWS, *FLAGS)
    assert direct.one("select verdict, failed_checks from qa_verdicts") == ("behind", ["brief"])
    assert direct.sql("select cause, n_rows from qa_failure_causes") == [("brief", 20)]
    assert "brief" in outcome.out
    assert "It rambles on." in direct.report()


def test_a_pivot_keeps_the_users_question_and_its_steps_in_order(direct, service, deepl):
    service.script = lambda seen: "True" if seen.is_judge else "granite"
    german = {"language": "de", "context": "Die Brücke ist aus Granit.", "answer": "Granit"}
    german["question"] = "Woraus besteht die Brücke?"
    direct.qa([ROWS[0], ROWS[0] | german], "--translation", "pivot", "--translator", "deepl")
    asked, read, steps = direct.one(
        "select user_question, question, steps from qa_results where translation = 'pivot'"
    )
    assert asked == german["question"] != read
    assert [step["name"] for step in steps] == [
        "translate question",
        "translate context",
        "answer",
        "translate answer",
        "judge",
    ]
    ends = [(step["input"], step["output"]) for step in steps]
    assert (ends[0], ends[2]) == ((asked, read), (read, "granite"))
    assert ends[4] == (ends[3][1], "right")
    assert {id for step in steps for id in step["call_ids"]} <= {
        *direct.column("select call_id from calls")
    }


def test_an_item_with_earlier_turns_and_no_gold_answer_is_asked_and_not_marked(direct, service):
    options = QaOptions(dataset=direct.write("qa.jsonl", ROWS[20:21]), models="openai:m")
    study = direct.study(QaStudy, options)
    history = (Message("user", "สวัสดี"), Message("assistant", "สวัสดีครับ"))
    [item] = study.dataset.items["th"]
    study.dataset.items["th"] = [replace(item, history=history, answers=(), has_gold=False)]
    assert study.item_hash(replace(item, history=history)) != study.item_hash(item)
    service.script = lambda seen: IN_ENGLISH
    [row] = pass_through(study, answer_shard, checks.judge_shard)
    seen, judged = service.seen
    assert judged.checks == ["grounded"]
    assert [each["content"] for each in seen.body["messages"][-3:-1]] == ["สวัสดี", "สวัสดีครับ"]
    assert {each.name: each.passed for each in row.checks} == {"grounded": True, "language": False}
    [shard] = next(study.rounds()).shards
    [stored] = store_shard(study, replace(shard, rows=[row]))
    assert stored["gold_answers"] is None  # An empty list would say that it is unanswerable.


@pytest.mark.slow
def test_a_baseline_that_failed_and_was_run_again_gives_the_verdict(direct, service):
    service.script = lambda seen: "oak" if "สะพาน" in seen.prompt else error(400)
    direct.qa(ROWS, *FLAGS, status=1)
    assert direct.one("select verdict, n_pairs from qa_verdicts") == ("undecided", 0)
    service.script = answers("oak")
    direct.qa(ROWS, *FLAGS[:-1], "en")
    assert direct.one("select verdict, n_pairs from qa_verdicts") == ("behind", 20)
    assert direct.one("select difference, n_pairs from qa_gaps") == (-1, 20)


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
def test_a_baseline_that_is_run_apart_may_have_any_test_translator(direct, service, deepl, order):
    service.script = lambda seen: "1931"
    rows = [
        row | {"context": f"Die Brücke Nummer {n} ist seit 1931 aus Granit.", "answer": "1931"}
        for n, row in enumerate(ROWS[:20])
    ]
    flags = ("--judge", "contains", "--sample", "all", "--margin", 0.2)
    flags += ("--context-language", "de", "--languages")
    runs = [("en",), ("de", "--test-translator", "deepl")][::order]
    direct.qa(rows, *flags, *runs[0])
    direct.qa(rows, *flags, *runs[1], *["--gate"] * (order < 0))
    for view in ("qa_verdicts", "qa_gaps"):
        found = direct.one(f"select language, baseline_language, n_pairs from {view}")
        assert found == ("en", "de", 20)


def test_failures_are_counted_among_all_rows(direct, service):
    def script(seen):
        if seen.is_judge:
            return "Perhaps" if IN_ENGLISH in seen.prompt else "True"
        return "granite" if "สะพาน 1" in seen.prompt else IN_ENGLISH

    service.script = script
    outcome = direct.qa(ROWS[20:], "--max-error-rate", "0.9")
    assert direct.sql("select cause, n_rows from qa_failure_causes") == [("wrong_language", 9)]
    assert "9 of 20" in outcome.out.partition("Why answers fail")[2]
