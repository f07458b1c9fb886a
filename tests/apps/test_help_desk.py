"""The example service, end to end over HTTP."""

import re
import runpy
import sys
import threading
from contextlib import contextmanager
from itertools import islice

import pytest
from more_itertools import map_reduce

from langgap.core.text.segments import sentences
from tests import standin
from tests.conftest import ROOT
from tests.docs.blocks import blocks

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples" / "help_desk"


@pytest.fixture
def judge(service):
    """The stand-in, as a judge that takes a sentence with the gold answer in it."""
    service.script = standin.judge
    service.declines = lambda reply: "could not find" in reply


def configure(project, url, more=""):
    section = (EXAMPLE / "langgap.toml").read_text().replace("http://127.0.0.1:8000/ask", url)
    project.write("langgap.toml", f"{section}max_attempts = 1\n{more}")


def run(project, *flags, questions="questions.csv", status=0):
    flags = ("--judge", "openai:m", "--context-language", "en", *flags)
    return project.qa(str(EXAMPLE / questions), *flags, models="app:helpdesk", status=status)


@contextmanager
def serving(example, desk):
    with example["make_server"](desk, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/ask"
        finally:
            server.shutdown()


def test_it_answers_in_english_alone_and_stopping_it_fails_the_next_run(project, judge):
    arguments = (EXAMPLE / "service.py", EXAMPLE / "pages", "--port", 0)
    with project.spawn(*arguments, program=sys.executable) as process:
        try:
            configure(project, process.stdout.readline().split()[-1])
            run(project)
        finally:
            process.terminate()
    scores = "select language, n_scored, accuracy * 12 from qa_accuracy order by 1"
    assert project.sql(scores) == [("de", 12, 0), ("en", 12, 12)]
    assert "Cannot reach http://127.0.0.1:" in run(project, status=1).err
    assert project.column("select status from runs order by started_at") == ["completed", "stopped"]


def test_planted_faults_come_back_as_their_causes(direct, judge):
    example = runpy.run_path(str(EXAMPLE / "service.py"))

    class Faulty(example["HelpDesk"]):
        def search(self, question):
            found = super().search(question)
            if "helmet" in question:
                return []
            is_lost = "refund" in question or "hotline" in question
            return super().search("bike") if is_lost else found

        def write(self, question, found):
            if "student" in question or "tyre" in question:
                return found[0].text.split(". ")[-1]
            return example["DECLINE"] if "invoice" in question else super().write(question, found)

    desk = Faulty(example["read_passages"](EXAMPLE / "pages"))
    with serving(example, desk) as url:
        configure(direct, url)
        run(direct, "--languages", "en")
    assert dict(direct.sql("select item_id, cause from qa_failures")) == {
        **dict.fromkeys(("helmet", "refund", "hotline"), "not_retrieved"),
        **dict.fromkeys(("student", "tyre"), "misread"),
        "invoice": "declined",
    }
    counts = dict(direct.sql("select cause, n_rows from qa_failure_causes"))
    assert counts == {"not_retrieved": 3, "misread": 2, "declined": 1}
    assert direct.one("select count(*) filter (is_evidence_found) from qa_results") == 9


def test_it_streams_keeps_sessions_and_a_stream_that_breaks_counts_against_it(
    direct, judge, at_once
):
    example = runpy.run_path(str(EXAMPLE / "service.py"))
    asked = []

    class Breaking(example["HelpDesk"]):
        def stream(self, question, session):
            asked.append((question, session))
            is_first = [each for each, _ in asked].count(question) == 1
            breaks = "hotline" in question or (is_first and question == "How much is it?")
            return islice(super().stream(question, session), 8 if breaks else None)

    rows = [
        {"id": "alone", "question": "How much is that?", "answer": "nineteen euros"},
        {"id": "broken", "question": "When does the hotline open?", "answer": "seven"},
        {"id": "follow-up", "question": "How much is it?", "answer": "nineteen euros"},
    ]
    rows[2]["history"] = "user: Is there a monthly pass?\nassistant: Yes."
    with serving(example, Breaking(example["read_passages"](EXAMPLE / "pages"))) as url:
        [section] = (e.text for e in blocks(ROOT / "docs/apps.md") if "helpdesk" in e.text)
        section = section.replace("http://127.0.0.1:8000/ask", url)
        direct.write("langgap.toml", f"{section}max_attempts = 2")
        direct.qa(rows, "--judge", "openai:m", "--max-error-rate", 1, models="app:helpdesk")
    found = "select item_id, status, is_served, len(sources) > 0 from qa_results order by 1"
    assert direct.sql(found) == [
        ("alone", "ok", False, False),
        ("broken", "error", False, None),
        ("follow-up", "ok", True, True),
    ]
    sessions = map_reduce(asked, lambda each: each[1], lambda each: each[0]).values()
    assert list(sessions).count(["Is there a monthly pass?", "How much is it?"]) == 2
    assert direct.one("select count(first_piece_seconds) from calls") == 2


RULES = """
[checks.formal]
rule = "Addresses the customer formally."
languages = ["de"]

[terms]
"Velora Plus" = "keep"
"""
SIGNS = {"grounded": r"(?:\b5 يورو|\d3(?!\d))", "formal": r"(?i)\b(?:du|dich|dir|dein\w*)\b"}


def has_every_point(seen):
    """Take each sentence for a point, but for an offer of help and a fee."""
    reply, gold = seen.text("Candidate answer"), seen.text("Correct answer")
    parts = (each for line in reply.splitlines() for each in sentences(line))
    said = [each for each in parts if not re.search(rf"\?|{SIGNS['grounded']}", each)]
    is_denial = any(words in reply for words in standin.DENIALS)
    return "Yes" if len(said) >= len(gold.splitlines()) and not is_denial else "No"


def ask_faq(direct, service, *flags, blind_to=None):
    def check(seen, name):
        sign = re.search(SIGNS[name], seen.text("Candidate answer"))
        return f"It says «{sign[0]}»." if sign and name != blind_to else True

    service.script = (lambda seen: "Yes") if blind_to == "correct" else has_every_point
    service.checker = check
    example = runpy.run_path(str(EXAMPLE / "service.py"))
    passages, faq = (
        example["read_passages"](EXAMPLE / "pages"),
        example["read_faq"](EXAMPLE / "faq.csv"),
    )
    with serving(example, example["HelpDesk"](passages, faq)) as url:
        configure(direct, url, RULES)
        return run(
            direct,
            "--gate",
            "--sample",
            "all",
            "--audit",
            "3",
            *flags,
            questions="faq.csv",
            status=3,
        )


def test_each_languages_fault_comes_back_under_its_own_check(direct, service):
    ask_faq(direct, service)
    failed = "select language, check_name, n_failed_rows, n_checked from qa_check_rates"
    assert direct.sql(f"{failed} where pass_rate < 1 order by 1") == [
        ("ar", "grounded", 8, 12),
        ("de", "formal", 9, 12),
        ("es", "correct", 8, 12),
        ("ja", "terms", 5, 12),
    ]
    assert direct.column("select distinct is_judge_trusted from qa_verdicts") == [True]
    assert "within" not in direct.column("select verdict from qa_verdicts")
    assert direct.one("select count(*) from calls where stage = 'judge'") == 60
    assert direct.column("select distinct f1 from qa_accuracy") == [None]


@pytest.mark.parametrize(
    ("check", "language"), [("grounded", "ar"), ("formal", "de"), ("correct", "es")]
)
def test_a_judge_that_is_blind_to_one_check_is_untrusted_for_it(direct, service, check, language):
    ask_faq(direct, service, "--languages", f"en,{language}", blind_to=check)
    found = direct.one("select score, verdict, reason, untrusted_checks from qa_verdicts")
    assert found == (1, "undecided", "untrusted_grader", [check])
