"""Sessions, and questions that have a history."""

import json
import sys
from collections import defaultdict

import pytest
from aiohttp import web

from langgap.core.errors import InputError, RunStopped
from langgap.core.qa.answering import answer_shard
from langgap.core.qa.checks import judge_shard
from langgap.core.qa.translating import translate_answers, translate_inputs
from langgap.core.translation.routes import ROUTES
from tests.apps.test_apps import AWKWARD, ask, bare, study
from tests.direct import pass_through
from tests.project import question
from tests.standin_translation import scramble

pytestmark = pytest.mark.usefixtures("at_once")

BY_SESSION = 'body = {q = "{question}", session = "{session}"}'
BY_MESSAGES = 'body = {messages = "{messages}"}'


def turns(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": each} for n, each in enumerate(texts)]


FOLLOW_UP = bare(1, question="C?", history=turns("A?", "a", "B?", "b"))


def sessions(app):
    found = defaultdict(list)
    for asked in app.seen:
        found[asked.body["session"]].append(asked.body["q"])
    return list(found.values())


def test_each_conversation_has_a_new_session_which_the_cache_ignores(direct, app):
    rows = [bare(n, language) for language in ("en", "de") for n in range(2)]
    for lines in ([], ["version = '1'"], ["version = '1'"]):
        ask(direct, app.section(BY_SESSION, *lines), rows, repeats=2)
    assert len(sessions(app)) == len(app.seen) == 16


def test_a_single_question_keeps_its_cache_key(direct):
    section = "[apps.desk]\nfunction = 'string:capwords'\nversion = '1'"
    assert (
        ask(direct, section, cache_namespace="n")[0].answer_call_id
        == "305f873280ab7274b62814cccb6ee749"
    )


def test_messages_are_a_list_in_the_body_and_stay_text(direct, app):
    system = {"role": "system", "content": "Speak en."}
    body = """body.a = "{messages}"
    body.b = [{role = "system", content = "Speak {language}."}, "{messages}"]"""
    text = AWKWARD.replace("\r", "") + " {messages}"
    ask(direct, app.section(body, url="/?m={messages}"), [bare(1, history=turns(text, "a"))])
    [asked], messages = app.seen, turns(text, "a", "Question 1 in en?")
    assert asked.body == {"a": messages, "b": [system, *messages]}
    assert json.loads(asked.query["m"]) == messages


@pytest.mark.parametrize("body", [BY_MESSAGES, BY_SESSION])
def test_the_same_question_after_another_history_is_another_call(direct, app, body):
    app.script = lambda _: {"text": f"reply {len(app.seen)}"}
    rows = [bare(n, question="C?", history=turns(*["A?", "a"] * n)) for n in range(3)]
    found = ask(direct, app.section(body, "concurrency = 1"), rows)
    assert len({row.answer for row in found}) == 3


def test_a_function_takes_messages_but_keeps_a_default_of_that_name(direct, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    direct.write("chat_bot.py", "def chat(messages, session='db'): return session * len(messages)")
    assert ask(direct, "[apps.desk]\nfunction = 'chat_bot:chat'", [FOLLOW_UP])[0].answer == "db" * 5


def test_an_app_that_would_not_get_the_history_is_refused(direct, app):
    with pytest.raises(InputError, match=r"qa.jsonl: question 'q1' has a history.*\{messages\}"):
        study(direct, app.section(), [bare(2), FOLLOW_UP])


@pytest.mark.parametrize(
    ("status", "expected"),
    [(500, [["A?", "B?"], ["A?", "B?", "C?"]]), (429, [["A?", "B?", "B?", "C?"]])],
)
def test_earlier_questions_go_first_and_a_failure_begins_a_new_session(
    direct, app, status, expected
):
    app.script = lambda asked: web.json_response(
        {"text": asked.body["q"].lower()}, status=status if len(app.seen) == 2 else 200
    )
    assert ask(direct, app.section(BY_SESSION), [FOLLOW_UP])[0].answer == "c?"
    assert sessions(app) == expected


@pytest.mark.parametrize(
    ("failing", "status", "expected"),
    [("C?", 500, [["A?", "B?", "C?"]] * 3), ("B?", 400, [["A?", "B?"]])],
)
def test_a_conversation_that_keeps_failing_has_no_answer(direct, app, failing, status, expected):
    app.script = lambda asked: web.json_response(
        {"text": "a"}, status=status if asked.body["q"] == failing else 200
    )
    [row] = ask(direct, app.section(BY_SESSION, "max_attempts = 3"), [FOLLOW_UP])
    assert (row.status, row.is_option_fault, sessions(app)) == ("error", True, expected)


def test_an_app_that_names_its_sessions_must_say_the_name(direct, app):
    with pytest.raises(RunStopped, match="'chat' finds no session"):
        ask(direct, app.section(BY_SESSION, "session = 'chat'"), [FOLLOW_UP])
    assert sessions(app) == [["A?"]]


def test_a_budget_counts_the_earlier_questions(direct, app):
    with pytest.raises(RunStopped, match="Stopped within --budget"):
        ask(direct, app.section(BY_SESSION, "cost = 1"), [FOLLOW_UP], budget=2.5)
    assert len(app.seen) == 2


@pytest.mark.slow
def test_earlier_questions_are_planned_and_paid_but_are_not_the_follow_ups_own_cost(direct, app):
    direct.write("langgap.toml", app.section(BY_SESSION, "cost = 0.25"))
    flags = ([FOLLOW_UP], "--judge", "none")
    assert "0.7500" in direct.qa(*flags, "--plan", models="app:desk").out
    direct.qa(*flags, models="app:desk")
    assert direct.one("select cost from costs") == 0.75
    assert direct.one("select cost_per_question from qa_serving_costs") == 0.25


ENGLISH, GERMAN = ("Is the ferry late?", "Yes, by an hour."), ("Ist das Boot spat?", "Ja, sehr.")
# What the answerer reads of a German user's history, and what the judge does.
READ = {
    "none": (GERMAN, GERMAN),
    "documents": (GERMAN, GERMAN),
    "pivot": (tuple(map(scramble, GERMAN)), GERMAN),
    "full": (tuple(map(scramble, ENGLISH)),) * 2,
    "partial": (ENGLISH, ENGLISH),
}


@pytest.mark.parametrize("body", [None, BY_MESSAGES, BY_SESSION], ids=["model", "told", "session"])
@pytest.mark.parametrize("route", ROUTES)
def test_every_route_gives_the_answerer_and_the_judge_the_history(
    direct, app, service, deepl, route, body
):
    deepl.script = lambda seen: list(map(scramble, seen.texts))
    section = app.section(body.replace("= {", '= {text = "{context}", ')) if body else ""
    rows = [question(1, history=turns(*ENGLISH)), question(1, "de", history=turns(*GERMAN))]
    options = {
        "translation": ",".join({route, "pivot"}),
        "translator": "deepl",
        "languages": "de",
        "judge": "openai:j",
    }
    options |= {"context_language": "en"} if route == "documents" else {}
    own = study(direct, section, rows, models="app:desk" if body else "openai:m", **options)
    own.conditions = [e for e in own.conditions if (e.language, e.translation) == ("de", route)]
    service.script = lambda seen: "Yes" if seen.is_judge else "Some other words"
    [row] = pass_through(own, translate_inputs, answer_shard, translate_answers, judge_shard)
    read, judged = READ[route]
    if body == BY_SESSION:
        assert sessions(app) == [[read[0], row.question]]
    else:
        assert (app if body else service).seen[0].body["messages"][-3:-1] == turns(*read)
    seen = service.seen[-1]
    assert (seen.text("Earlier, the user said"), seen.text("Earlier, the assistant said")) == judged
