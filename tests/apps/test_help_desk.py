"""The example service, end to end over HTTP."""

import runpy
import sys
import threading

import pytest

from tests import standin
from tests.conftest import ROOT

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples" / "help_desk"


@pytest.fixture
def judge(service):
    """The stand-in, as a judge that takes a sentence with the gold answer in it."""
    service.script = standin.judge
    service.declines = lambda reply: "could not find" in reply


def configure(project, url):
    section = (EXAMPLE / "langgap.toml").read_text().replace("http://127.0.0.1:8000/ask", url)
    project.write("langgap.toml", f"{section}max_attempts = 1\n")


def run(project, *flags, status=0):
    flags = ("--judge", "openai:m", "--context-language", "en", *flags)
    return project.qa(str(EXAMPLE / "questions.csv"), *flags, models="app:helpdesk", status=status)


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
    with example["make_server"](desk, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            configure(direct, f"http://127.0.0.1:{server.server_port}/ask")
            run(direct, "--languages", "en")
        finally:
            server.shutdown()
    assert dict(direct.sql("select item_id, cause from qa_failures")) == {
        **dict.fromkeys(("helmet", "refund", "hotline"), "not_retrieved"),
        **dict.fromkeys(("student", "tyre"), "misread"),
        "invoice": "declined",
    }
    counts = dict(direct.sql("select cause, n_rows from qa_failure_causes"))
    assert counts == {"not_retrieved": 3, "misread": 2, "declined": 1}
    assert direct.one("select count(*) filter (is_evidence_found) from qa_results") == 9
