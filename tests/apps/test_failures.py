"""Failures behind a status of success, and faults that will hit every question."""

import pytest
from aiohttp import web

from langgap.core.errors import RunStopped
from langgap.core.models.apps.failures import reported_failure
from langgap.core.models.apps.paths import Paths
from langgap.core.models.apps.streams import EVENTS
from langgap.core.settings import AppSettings
from tests.apps.test_apps import ask, bare

pytestmark = pytest.mark.usefixtures("at_once")

MANY = [bare(n, language) for language in ("en", "de") for n in range(12)]


def failure(reply, answer="text", **settings):
    paths = Paths(AppSettings(answer=answer, **settings), "")
    return reported_failure(paths, reply, "Was heißt „[ERROR] E12“?")


@pytest.mark.parametrize(
    "reply",
    [
        {"type": "abort", "text": None, "error": "down"},
        {"text": "", "errors": [{"message": "down"}]},
        {"text": "Sorry.", "status": "FAILED", "message": "down"},
        {"text": "Sorry.", "success": False, "detail": "down"},
        {"code": 102, "message": "down"},
        {"text": "**ERROR**: down"},
        {"text": "Error: down"},
        {"text": "Error code: 503 - down"},
        {"text": "An error occurred: down"},
        {"text": "Traceback (most recent call last): down"},
        {EVENTS: [{"text": "**ERR"}, {"text": "OR**: down"}]},
        {EVENTS: [{"type": "response.failed", "message": "down"}, {"text": "a"}]},
        {"ok": False, "text": None, "message": "down"},
        {"code": 500, "msg": "down", "text": None},
        {"status": 500, "text": None, "message": "down"},
        {"status": "timeout", "text": None, "detail": "down"},
        {"text": None, "error_message": "down"},
        {"text": "Sorry, something went wrong.", "error": "down"},
        {"text": "openai.RateLimitError: down"},
        {EVENTS: [{"text": "a"}, {"error": "down"}, {"text": "Sorry."}]},
        {EVENTS: [{"text": "a"}, {"event_type": "error", "message": "down"}]},
        {EVENTS: [{"text": "a"}, {"text": "Error: down"}]},
        {EVENTS: [{"text": "a"}, {"event": "workflow_finished", "data": {"error": "down"}}]},
    ],
)
def test_a_failure_is_found_with_no_setting(reply):
    assert "down" in failure(reply)


@pytest.mark.parametrize(
    "reply",
    [
        {"text": None, "error": None, "code": 0, "message": "success"},
        {"text": "a", "errcode": 0, "errmsg": "ok", "error": {"code": None}, "status": 200},
        {EVENTS: [{"type": "step", "status": "failed"}, {"text": "a"}]},
        {"text": "Error 12 means that the dock is full."},
        {"text": "An error occurred during payment? Try another card."},
        {"text": "[ERROR] E12 heißt, dass das Dock voll ist."},
        {"text": "Log levels:\n**WARN**: some\n**ERROR**: only failures"},
        {EVENTS: [{"type": "tool", "status": "failed", "error": "x"}, {"text": "a"}]},
        {EVENTS: [{"text": "Levels: "}, {"text": "**ERROR**:"}]},
    ],
)
def test_an_answer_is_not_taken_for_a_failure(reply):
    assert failure(reply) is None


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        ("data.text", {"data": {"text": None, "error": "down"}}),
        ("result.text", {"result": {"status": "error", "text": "It timed out"}}),
        ("choices[0].message.text", {"choices": [{"message": {"text": None}, "error": "down"}]}),
        ("text", {"status": "processing", "text": "Your request is being processed."}),
        ("text", {EVENTS: [{"text": "a"}, {"finish_reason": "ERROR"}]}),
        ("text", {EVENTS: [{"text": "a"}, {"choices": [{"finish_reason": "abort"}]}]}),
        ("@", {EVENTS: ["It", " costs", "[ERROR] upstream timed out"]}),
    ],
)
def test_a_failure_is_found_around_the_answer(path, reply):
    assert reported_failure(Paths(AppSettings(answer=path), ""), reply, "")


def test_error_says_where_a_failure_shows_in_the_place_of_the_guesses():
    assert failure({"text": "a", "meta": {"fault": "down"}}, error="meta.fault") == "down"
    assert failure({EVENTS: [{"text": "a", "fault": 7}]}, error="fault") == "7"
    assert failure({"text": "Error: card declined", "fault": 0}, error="fault") is None
    assert failure({"text": "a", "error": "No rerank", "status": "pending"}, error="fault") is None
    assert failure({"text": "**ERROR**: down"}, error="fault")


def test_a_failure_after_the_text_so_far_is_found():
    reply = {EVENTS: [{"text": "Oslo is"}, {"text": "Oslo is\n**ERROR**: down"}]}
    assert failure(reply, stream="last") == "\n**ERROR**: down"


def test_a_reported_failure_is_retried_and_paid_for(direct, app):
    app.script = lambda _: {"text": "**ERROR**: down" if len(app.seen) < 3 else "word1"}
    direct.write("langgap.toml", app.section("cost = 0.25"))
    direct.qa([bare(1)], "--judge", "none", models="app:desk")
    assert direct.one("select price, list_price, finish from calls") == (0.75, 0.25, "stop")


def test_a_cached_reply_that_is_a_failure_is_asked_again_once(direct, app):
    app.script = lambda _: {"text": "Sorry", "fault": 1} if len(app.seen) == 1 else {"text": "a"}
    assert ask(direct, app.section("version = '1'"))[0].answer == "Sorry"
    for _ in range(2):
        assert ask(direct, app.section("version = '1'", "error = 'fault'"))[0].answer == "a"
    assert len(app.seen) == 2


def test_a_202_is_no_answer(direct, app):
    app.script = lambda _: web.json_response({"text": None, "job": 7}, status=202)
    with pytest.raises(RunStopped, match=r"has not finished. HTTP 202.* waits for the answer"):
        ask(direct, app.section(), MANY)
    assert len(app.seen) == 5


def refusal(status, code, message=""):
    return lambda: web.json_response({"code": code, "message": message}, status=status)


@pytest.mark.parametrize(("n_good", "n_failed"), [(0, 5), (3, 10)])
@pytest.mark.parametrize(
    ("status", "words", "n_attempts"),
    [(400, "usage limits", 1), (429, "insufficient_quota", 1), (500, "db down", 2)],
)
def test_a_lasting_fault_stops_the_run(direct, app, status, words, n_attempts, n_good, n_failed):
    app.script = lambda _: {"text": "a"} if len(app.seen) <= n_good else refusal(status, words)()
    section = app.section("concurrency = 1", "max_attempts = 2")
    with pytest.raises(RunStopped, match=f"^app:desk .* {n_failed} questions in 'en'.*{words}"):
        ask(direct, section, [bare(n) for n in range(40)])
    assert len(app.seen) == n_good + n_failed * n_attempts


def test_a_runs_only_language_stands_for_its_baseline(direct, app):
    app.script = lambda _: refusal(404, "")()
    rows = [bare(n) | {"language": language} for language in ("en", "de") for n in range(20)]
    direct.write("langgap.toml", app.section())
    with pytest.raises(RunStopped, match="5 questions in 'de'"):
        direct.ask(rows, models="app:desk", judge="none", languages="de")
    assert len(app.seen) == 5


def test_an_answer_about_an_error_fails_its_row_at_most(direct, app):
    said = "Error: insufficient funds means that your bank declined the card."
    app.script = lambda asked: {"text": said if " 0 " in asked.body["question"] else "a"}
    rows = ask(direct, app.section(), [bare(n) for n in range(3)])
    assert [row.status for row in rows] == ["error", "ok", "ok"]


def test_failures_that_are_neighbours_in_the_file_or_alone_in_a_rerun_stop_nothing(direct, app):
    def script(asked):
        return refusal(404, "")() if int(asked.body["question"].split()[1]) < 15 else {"text": "a"}

    app.script = script
    for _ in range(2):
        rows = ask(direct, app.section("version = '1'"), [bare(n) for n in range(30)])
        assert [row.status for row in rows] == ["error"] * 15 + ["ok"] * 15


def test_a_quota_by_the_minute_is_waited_for(direct, app):
    busy = refusal(429, "", "Quota exceeded for requests per minute")
    app.script = lambda _: busy() if len(app.seen) == 1 else {"text": "a"}
    assert ask(direct, app.section())[0].answer == "a"


def test_an_app_that_answers_nothing_is_given_up_after_five_questions(direct, app):
    app.script = lambda _: refusal(400, "inputs_missing")()
    with pytest.raises(RunStopped, match=r"failed 5 questions in 'en'. HTTP 400: .*inputs_missing"):
        ask(direct, app.section(), MANY)
    assert len(app.seen) == 5


@pytest.mark.parametrize("status", [400, 404])
@pytest.mark.parametrize(
    ("fails", "n_failed"),
    [(lambda n, language: language == "de", 12), (lambda n, language: n < 7, 14)],
)
def test_an_app_that_fails_some_users_is_measured_also_on_a_rerun(
    direct, app, fails, n_failed, status
):
    def script(asked):
        is_failed = fails(int(asked.body["question"].split()[1]), asked.body["language"])
        return refusal(status, "token quota exceeded")() if is_failed else {"text": "a"}

    app.script = script
    for _ in range(2):
        rows = ask(direct, app.section("version = '1'"), MANY, languages="de,en")
        assert sum(row.is_option_fault for row in rows) == n_failed
