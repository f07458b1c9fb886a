"""A plan counts a few rows in the place of many, and must still equal what the run makes."""

import re
from collections import Counter

import pytest

from langgap.core.calls.journal import LocalJournal
from langgap.core.calls.plan import stand_ins
from langgap.core.qa import answering
from langgap.core.qa.verdicts.samplers import Sampler
from langgap.core.retrieval import Index
from tests.project import question
from tests.standin_translation import scramble

ROWS = [question(number, passage=number // 3) for number in range(12)]
# Each of these takes other calls than the rest, or shares one.
MIXED = [
    *ROWS,
    question(0, id="again", passage=0),
    *(question(number, answer="", is_impossible=True) for number in range(30, 38)),
    *(question(number, answer=["one", "two"]) for number in range(40, 48)),
]
CHOICES = [question(n, choices=["no", *["maybe"] * (n % 2), f"word{n}"]) for n in range(12)]
BARE = [{"id": n, "question": f"What opens locker {n}?", "answer": f"code {n}"} for n in range(10)]
DEEPL = ("--languages", "de", "--translator", "deepl", "--translation")
FOLDER = ("--documents", "help", "--retrieval", "lexical")
CROSSED = (*FOLDER, "--context-language", "en", *DEEPL)
CASES = {
    "mixed": (MIXED, "--include-unanswerable", "--prompts", "support", "--repeats", 2),
    "audit": ([question(number) for number in range(60)], "--audit", 4, "--sample", "all"),
    "shared passages": (ROWS, *DEEPL, "full,partial"),
    "choices": (CHOICES, "--repeats", 2),
    "routes": (BARE, *CROSSED, "none,pivot,documents"),
    "passages found": (BARE, *FOLDER, "--passages", 1, *DEEPL, "full"),
    "encoder": (BARE, "--documents", "help", "--encoder", "openai:e"),
}


def planned(outcome):
    """Return how many calls each stage has cached, and how many it is to make."""
    rows = re.findall(r"│ ([a-z-]+) +│ \S+ +│ +[\d,]+ +│ +([\d,]+) +│ +([\d,]+)", outcome.out)
    return {stage: tuple(int(n.replace(",", "")) for n in counts) for stage, *counts in rows}


@pytest.fixture
def lockers(direct, service, deepl):
    (direct.folder / "help").mkdir()
    for number in range(12):
        # Two pages take two calls to translate, and have the second in common.
        more = "\n\n" + "Leave your bags with the staff at the desk. " * 42 if number < 2 else ""
        direct.write(f"help/{number}.md", f"The code of locker {number} is at the desk.{more}")
    service.script = lambda seen: "No" if seen.is_judge else f"A. {len(service.seen)}"
    # No two translations are alike, and none is its original again.
    deepl.script = lambda seen: [f"{scramble(e)} {seen.body['target_lang']}" for e in seen.texts]
    return direct


@pytest.mark.parametrize(("case", "n_cached"), [*((case, 0) for case in CASES), ("routes", 3)])
def test_a_plan_counts_what_the_run_then_makes(lockers, monkeypatch, case, n_cached):
    calls = {}

    def record(_, new):
        calls.update({each["call_id"]: each for each in new if each["call_id"] not in calls})

    # The calls are all that matters here, and publishing would take most of the time.
    monkeypatch.setattr(LocalJournal, "record", record)
    monkeypatch.setattr("langgap.flows.skeleton.publish", lambda _: None)
    monkeypatch.setattr("langgap.flows.document_qa.qa_tables", lambda *_: [])
    monkeypatch.setattr(Sampler, "asked", lambda _: {})
    rows, *flags = CASES[case]
    if n_cached:
        lockers.qa(rows, *flags, "--sample", n_cached)
        calls.clear()
    plan = planned(lockers.qa(rows, *flags, "--plan"))
    lockers.qa(rows, *flags)
    made = Counter((each["stage"], each["is_cached"]) for each in calls.values())
    assert plan == {stage: (made[stage, True], made[stage, False]) for stage, _ in made}


def test_a_plan_neither_searches_nor_words_a_prompt_for_each_row(lockers, monkeypatch):
    rows = [{"id": n, "question": f"What opens {n}?", "answer": "a code"} for n in range(300)]
    answered, usual_reply = [], answering.usual_reply
    monkeypatch.setattr(answering, "usual_reply", lambda *e: answered.append(e) or usual_reply(*e))
    monkeypatch.delattr(Index, "rank")
    outcome = lockers.qa(
        rows, *CROSSED, "none,documents", "--prompts", "support", "--sample", "all", "--plan"
    )
    assert planned(outcome)["answer"] == (0, 3 * 300)
    assert len(answered) <= 3 * 4
    assert "/300" not in outcome.err


def test_a_plan_finds_the_audit_of_a_log_that_has_hardly_grown_cached(direct, monkeypatch):
    monkeypatch.setattr("langgap.flows.skeleton.publish", lambda _: None)
    monkeypatch.setattr("langgap.flows.traffic.qa_tables", lambda *_: [])
    rows = [
        {"language": "en", "question": f"What does order {n} cost?", "answer": f"It costs {n}."}
        for n in range(24)
    ]
    command = ("traffic", "log.jsonl", "--judge", "openai:j", "--sample", "all", "--audit", 4)
    direct.write("log.jsonl", rows[:20])
    direct.langgap(*command)
    direct.write("log.jsonl", rows)
    n_cached, n_to_make = planned(direct.langgap(*command, "--plan"))["audit"]
    assert n_cached > n_to_make


def test_stand_ins_keep_the_number_and_about_the_sum_of_sizes():
    assert list(stand_ins([9, 1, 2, 3, 4, 5, 6, 7, 20, 100], int)) == [(2, 4), (6, 3), (20, 3)]
    assert list(stand_ins([7], int)) == [(7, 1)]
