"""Whole runs with a user's app."""

import pytest
from aiohttp import web

from tests.apps.test_apps import bare
from tests.project import question

pytestmark = pytest.mark.slow

SECRET = 'se"cret/of+the-desk'


def right(asked):
    return {"text": f"word{asked.body['question'].split()[1]}"}


def run(direct, rows, *flags, judge="none", status=0):
    return direct.qa(rows, "--judge", judge, *flags, models="app:desk", status=status)


def test_a_secret_is_neither_stored_nor_shown_even_if_echoed(direct, app, monkeypatch):
    monkeypatch.setenv("DESK_TOKEN", SECRET)
    lines = ('headers = {X-Who = "${DESK_TOKEN}"}', "version = '1'", "sources = 'echo'")
    direct.write("langgap.toml", app.section(*lines, url="/ask?t=${DESK_TOKEN}"))

    def echo(asked):
        said = {"text": asked.query["t"], "echo": [asked.headers["X-Who"]]}
        return web.json_response(said, status=200 if len(app.seen) == 1 else 400)

    app.script = echo
    outcome = run(direct, [bare(1), bare(2)], "--max-error-rate", "1")
    assert app.seen[0].headers["X-Who"] == SECRET
    assert direct.one("select answer, sources from qa_results where status = 'ok'") == (
        "[key]",
        ["[key]"],
    )
    stored = repr([direct.sql(f"from {view}") for view in ("calls", "qa_results")])
    stored += repr(direct.sql("select parameters, notes from runs")) + direct.report()
    assert "the-desk" not in stored + outcome.out + outcome.err
    assert all(b"the-desk" not in each.read_bytes() for each in direct.processed.glob("cache*"))


def test_a_plan_calls_nothing(direct, app, service):
    direct.write("langgap.toml", app.section("cost = 0.25"))
    out = run(direct, [bare(1), bare(2)], "--plan", judge="openai:m").out
    assert (app.seen, service.seen) == ([], [])
    assert "0.5000" in next(line for line in out.splitlines() if "app:desk" in line)


def test_cost_and_latency_reach_the_views(direct, app):
    direct.write("langgap.toml", app.section("cost = 'usd'"))
    app.script = lambda asked: (
        right(asked) | {"usd": {"en": 0.25, "de": 0.5}[asked.body["language"]]}
    )
    run(direct, [bare(n, language) for language in ("en", "de") for n in range(2)])
    assert direct.one("select count(*) filter (latency_seconds > 0), sum(price) from calls") == (
        4,
        1.5,
    )
    costs = "select language, cost, cost_vs_english from costs order by 1"
    assert direct.sql(costs) == [("de", 1, 2), ("en", 0.5, 1)]
    assert direct.column("select cost_per_question from qa_serving_costs order by 1") == [0.25, 0.5]
    assert direct.column("select score from qa_results") == [1] * 4


@pytest.mark.parametrize("versions", [("", ""), ("version = '1'", "version = '2'")])
def test_an_app_that_got_worse_fails_on_drift(direct, app, versions):
    rows, app.script = [bare(n) for n in range(12)], right
    direct.write("langgap.toml", app.section(versions[0]))
    run(direct, rows, "--fail-on-drift")
    app.script = lambda _: {"text": "something"}
    direct.write("langgap.toml", app.section(versions[1]))
    assert "fell from 100" in run(direct, rows, "--fail-on-drift", status=1).err


def test_an_app_that_begins_to_fail_loses_its_earlier_verdict(direct, app):
    rows = [bare(n, language) for language in ("en", "de") for n in range(12)]
    direct.write("langgap.toml", app.section())
    app.script = right
    run(direct, rows, "--margin", 0.4)
    assert direct.column("select verdict from qa_verdicts") == ["within"]
    app.script = lambda asked: (
        web.Response(status=400) if asked.body["language"] == "de" else right(asked)
    )
    run(direct, rows, "--margin", 0.4, status=1)
    assert direct.column("select verdict from qa_verdicts") == ["behind"]


def test_the_judge_tells_a_decline(direct, app, service):
    direct.write("langgap.toml", app.section())
    replies = {"1": "word1", "2": "Our agents will gladly help you with that.", "3": "word9"}
    app.script = lambda asked: {"text": replies[asked.body["question"].split()[1]]}
    service.declines = lambda reply: "agents" in reply
    run(direct, [bare(1), bare(2), bare(3)], judge="openai:m")
    found = direct.sql("select is_abstention, is_correct from qa_results order by item_id")
    assert found == [(False, True), (True, False), (False, False)]
    # The app gives no sources, so its search may be what failed.
    assert direct.sql("select failed_step from qa_failures where cause = 'declined'") == [(None,)]


def test_behind_a_pivot_only_the_question_and_the_answer_are_translated(direct, app, deepl):
    direct.write("langgap.toml", app.section())
    flags = ("--translation", "none,pivot", "--translator", "deepl", "--single-call")
    run(direct, [question(1, "de")], *flags)
    asked = {each.body["language"]: each.body["question"] for each in app.seen}
    assert asked == {
        "de": "Question 1 in de?",
        "en": direct.one("select text from translations where kind = 'question'"),
    }
    assert direct.column("select kind from translations order by 1") == ["answer", "question"]
    assert direct.column("select context from qa_results") == [None, None]
