"""A user's app as the answerer: what it is sent, and how its replies are read."""

import sys
from urllib.parse import unquote

import pytest
from aiohttp import web

from langgap.core.errors import InputError, RunStopped
from langgap.core.qa.answering import answer_shard
from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy
from langgap.core.runs.worker_run import with_own_keys, without_keys
from langgap.core.settings import load_config
from tests.direct import pass_through
from tests.project import question

AWKWARD = 'Is "a\\b" {id} ${DESK_TOKEN} 100%?&x=1#\r\nX-More: שלום ไทย 北京/..'


def bare(number, language="en", **changes):
    return question(number, language, context=None, **changes)


def study(direct, section, rows=None, models="app:desk", **options):
    direct.write("langgap.toml", section)
    dataset = direct.write("qa.jsonl", rows or [bare(1)])
    options = QaOptions(dataset=dataset, models=models, **{"judge": "none"} | options)
    return direct.study(QaStudy, options)


def ask(direct, section, rows=None, **options):
    return pass_through(study(direct, section, rows, **options), answer_shard)


def test_a_question_stays_text_in_the_body_the_address_and_the_headers(direct, app, monkeypatch):
    monkeypatch.setenv("DESK_TOKEN", "t0k&n/{question}")
    section = app.section(
        'headers = {X-Q = "{question}", Authorization = "Bearer ${DESK_TOKEN}"}',
        'body = {input = {query = "Q: {question}", ids = ["{id}"], k = 3}, locale = "{language}"}',
        url="/ask/{question}?q={question}&key=${DESK_TOKEN}",
    )
    ask(direct, section, [bare(1, "he", question=AWKWARD)])
    [asked], text = app.seen, AWKWARD.replace("\r", "")
    assert asked.body == {"input": {"query": f"Q: {text}", "ids": ["q1"], "k": 3}, "locale": "he"}
    assert asked.query == {"q": text, "key": "t0k&n/{question}"}
    assert list(map(unquote, asked.path.split("/"))) == ["", "ask", text]
    assert unquote(asked.headers["X-Q"]) == text
    assert asked.headers["Authorization"] == "Bearer t0k&n/{question}"


def test_a_question_in_the_address_is_sent_by_get_and_cannot_leave_its_path(direct, app):
    ask(direct, app.section(url="/faq/{question}"), [bare(1, question="..")])
    [asked] = app.seen
    assert (asked.method, unquote(asked.path), asked.body) == ("GET", "/faq/..", None)


def test_no_cookie_ties_a_question_to_the_one_before(direct, app):
    app.script = lambda _: web.json_response({"text": "a"}, headers={"Set-Cookie": "chat=1"})
    ask(direct, app.section(), [bare(1), bare(2)])
    assert ["Cookie" in asked.headers for asked in app.seen] == [False, False]


@pytest.mark.parametrize(
    ("reply", "status", "answer", "is_abstention"),
    [
        ({"text": "<think>Hm.</think> 北京"}, "ok", "北京", False),
        ({"text": 1999}, "ok", "1999", False),
        ({"text": None}, "ok", "", True),
        ({"text": "unanswerable"}, "ok", "unanswerable", True),
        ({"text": " "}, "empty", None, None),
        ({"text": "x" * 5, "vector": [0.12345] * 50_000}, "ok", "xxxxx", False),
        ({"oops": "word2"}, "error", None, None),
        (400, "error", None, None),
        (403, "error", None, None),
        (404, "error", None, None),
        (413, "too_long", None, None),
        (500, "error", None, None),
    ],
)
def test_a_later_reply_gets_its_status(direct, app, reply, status, answer, is_abstention):
    second = web.Response(status=reply) if isinstance(reply, int) else reply
    app.script = lambda _: {"text": "word1"} if len(app.seen) == 1 else second
    first, row = ask(direct, app.section("max_attempts = 1"), [bare(1), bare(2)])
    assert first.answer == "word1"
    assert (row.status, row.answer, row.is_abstention) == (status, answer, is_abstention)


@pytest.mark.parametrize("text", ["1.50", "Oslo", "[1] Oslo"])
def test_plain_text_needs_no_path(direct, app, text):
    app.script = lambda _: web.Response(text=text)
    assert ask(direct, app.section(answer=None))[0].answer == text


def test_a_wrong_path_stops_after_five_replies_and_shows_its_shape(direct, app):
    app.script = lambda _: {"data": {"text": "Oslo", "chunks": [{"score": 1}]}}
    with pytest.raises(RunStopped) as caught:
        ask(direct, app.section(answer="data.answer"), [bare(n) for n in range(20)])
    assert '{"data": {"text": text, "chunks": [{"score": number}, …]}}' in str(caught.value)
    assert ("'data.answer'" in str(caught.value), len(app.seen)) == (True, 5)


def test_a_new_path_reads_the_cached_replies_or_stops(direct, app):
    app.script = lambda _: {"text": "long", "short": "brief"}
    ask(direct, app.section("version = '1'"))
    assert ask(direct, app.section("version = '1'", answer="short"))[0].answer == "brief"
    with pytest.raises(RunStopped, match="'shrt' finds no answer"):
        ask(direct, app.section("version = '1'", answer="shrt"))
    assert len(app.seen) == 1


@pytest.mark.parametrize(
    ("status", "text", "message"),
    [
        (401, "", "refused the request"),
        (404, "", "Check the url and method"),
        (302, "", "Check the url and method"),
        (200, "<!DOCTYPE html><p>Sign in", "sent a web page"),
    ],
)
def test_a_wrong_address_or_key_costs_few_calls(direct, app, status, text, message):
    app.script = lambda _: web.Response(status=status, text=text, headers={"Location": "/else"})
    with pytest.raises(RunStopped, match=message):
        ask(direct, app.section(answer=None), [bare(n) for n in range(9)])
    assert len(app.seen) == (1 if status == 401 else 5)


@pytest.mark.parametrize(
    ("chunks", "path", "sources"),
    [
        ([{"text": "One."}, {"text": "Two."}], "chunks[].text", ("One.", "Two.")),
        ([{"file": "a.md", "text": "One."}], "chunks", ("a.md\nOne.",)),
        ([], "chunks[].text", ()),
        ([{"text": "One."}], "chunks[].txt", None),
        ([{"text": "One."}], "hits[].text", None),
    ],
)
def test_sources_under_a_wrong_path_are_unknown_and_not_none_found(
    direct, app, chunks, path, sources
):
    app.script = lambda _: {"text": "a", "chunks": chunks}
    own = study(direct, app.section(f"sources = '{path}'"))
    [row] = pass_through(own, answer_shard)
    assert (row.sources, row.retrieved_text is None) == (sources, sources is None)
    assert any("finds no sources" in note for note in own.run._notes) is (sources is None)


def test_passing_faults_are_retried_within_the_limits(direct, app):
    faults = {1: 503, 3: 429}

    def script(_):
        status = faults.pop(len(app.seen), 200)
        return web.json_response({"text": "a"}, status=status, headers={"Retry-After": "0"})

    app.script, app.delay = script, 0.01
    rows = ask(direct, app.section("concurrency = 1"), [bare(n) for n in range(4)])
    assert ({row.status for row in rows}, len(app.seen), app.most_in_flight) == ({"ok"}, 6, 1)


def test_replies_outlive_their_run_only_under_a_version(direct, app, monkeypatch):
    def n_calls(*lines, token="first-token", **variables):
        for name, value in {"DESK_TOKEN": token, "BUILD": "a", "TENANT": "a", **variables}.items():
            monkeypatch.setenv(name, value)
        app.seen.clear()
        headers = 'headers = {Authorization = "${DESK_TOKEN}", X-Tenant = "${TENANT}"}'
        own = study(direct, app.section(headers, *lines), repeats=2)
        pass_through(own, answer_shard, answer_shard)  # The second is as a retried task.
        return len(app.seen)

    assert [n_calls(), n_calls()] == [2, 2]
    assert [n_calls("version = '1'"), n_calls("version = '1'", token="other-token")] == [2, 0]
    assert [n_calls("version = '2'"), n_calls("version = '2'", TENANT="b")] == [2, 2]
    assert [n_calls("version = '${BUILD}'", BUILD=build) for build in "aab"] == [2, 0, 2]


@pytest.mark.parametrize("cost", ["0.25", "'usd'"])
def test_a_budget_holds(direct, app, cost):
    app.script = lambda _: {"text": "a", "usd": 0.25}
    with pytest.raises(RunStopped, match="Stopped within --budget 1"):
        ask(direct, app.section(f"cost = {cost}"), [bare(n) for n in range(20)], budget=1)
    assert 3 <= len(app.seen) <= 4


def test_a_budget_needs_the_cost(direct, app):
    with pytest.raises(InputError, match="--budget needs a price for app:desk"):
        study(direct, app.section(), budget=1)
    with pytest.raises(RunStopped, match="'usd' finds no cost"):
        ask(direct, app.section("cost = 'usd'"), budget=1)


def test_only_an_app_that_takes_the_context_needs_one(direct, app):
    section = app.section('body = {q = "{question}", text = "{context}"}')
    with pytest.raises(InputError, match="Give a context or a document"):
        study(direct, section)
    ask(direct, section, [question(1)])
    assert app.seen[0].body["text"] == "This passage in en ends with word1."


def test_an_app_that_takes_the_context_gets_a_folders_best_passages(direct, app):
    (direct.folder / "help").mkdir()
    direct.write("help/boats.txt", "The ferry leaves at noon.")
    direct.write("help/trains.txt", "The train leaves at six.")
    section = app.section('body = {q = "{question}", text = "{context}"}')
    options = {"documents": "help", "retrieval": "lexical", "passages": 1}
    ask(direct, section, [bare(1, question="When is the train?")], **options)
    assert app.seen[0].body["text"].splitlines()[-1] == "The train leaves at six."


@pytest.mark.parametrize(("routes", "taken"), [("pivot,documents", "pivot"), ("documents", "none")])
def test_documents_are_not_translated_for_an_app_that_has_its_own(direct, app, routes, taken):
    options = {"context_language": "fr", "translation": routes, "translator": "openai:m"}
    own = study(direct, app.section(), [bare(1, "fr"), bare(1, "de")], **options)
    [german] = [each for each in own.conditions if each.language == "de"]
    assert (german.translation, german.model_language) == (
        taken,
        "fr" if taken == "pivot" else "de",
    )


URL = 'url = "http://127.0.0.1:9/ask"\n'


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("", "either a url or a function"),
        ('url = "127.0.0.1:9"', "starts with http://"),
        ('url = "http://127.0.0.1:port/"', "starts with http://"),
        ('url = "http://{question}/"', "may not choose the host"),
        (URL + 'body = {q = "{query}"}', r"\{query\} stands for nothing"),
        (URL + 'body = {q = "fixed"}', "sends no question"),
        (URL + 'headers = {A = "${UNSET_TOKEN}"}', "needs the variable UNSET_TOKEN"),
        (URL + 'headers = {A = "é"}', "printable ASCII"),
        (URL + 'answer = "data..text"', "answer is not JMESPath"),
        (URL + "base_url = 'x'", "apps.desk.base_url: there is no such setting"),
        ('function = "no_such_module:answer"', "cannot load no_such_module:answer"),
        ('function = "operator:add"', "List its arguments under body"),
    ],
)
def test_a_faulty_section_is_refused_before_any_call(direct, section, message):
    with pytest.raises(InputError, match=message):
        study(direct, f"[apps.desk]\n{section}")


def test_an_app_needs_its_section(direct):
    with pytest.raises(InputError, match=r"needs a section \[apps.desk\]"):
        study(direct, "")


@pytest.mark.parametrize(
    "options",
    [
        {"judge": "self"},
        {"judge": "app:desk"},
        {"translation": "pivot", "translator": "self"},
        {"translation": "pivot", "translator": "app:desk"},
    ],
)
def test_an_app_never_judges_or_translates(direct, app, options):
    with pytest.raises(InputError, match="app:desk is an app, which only answers"):
        study(direct, app.section(), [bare(1), bare(1, "de")], **options)


def test_the_first_model_helps_by_default(direct, app):
    options = {"models": "app:desk,openai:m", "judge": None, "translation": "pivot"}
    own = study(direct, app.section(), [question(1, "de")], **options)
    assert {(each.judge, each.translator) for each in own.conditions} == {("openai:m", "openai:m")}


def test_an_endpoint_called_app_keeps_its_models(direct, service):
    section = f'[endpoints.app]\nbase_url = "{service.url}/v1"'
    own = study(direct, section, [question(1)], models="app:m", judge=None)
    assert (own.conditions[0].judge, own.options.may_decline) == ("app:m", False)
    assert pass_through(own, answer_shard)[0].answer == "word1"


def test_a_key_in_the_section_does_not_travel_to_a_worker(direct):
    written = f'[apps.a]\n{URL}headers = {{Authorization = "Bearer hunter2hunter2"}}\n'
    named = f'[apps.b]\n{URL}headers = {{Authorization = "Bearer ${{DESK_TOKEN}}"}}\n'
    direct.write("langgap.toml", written + named)
    config = load_config()
    sent = without_keys(config)
    assert "hunter2" not in sent.model_dump_json()
    assert with_own_keys(sent) == config
    direct.write("langgap.toml", "")
    assert with_own_keys(sent).apps == {"b": config.apps["b"]}


BOT = """
import sys
from dataclasses import dataclass

@dataclass
class Said:
    text: str
    session: object

def plain(query): return query.upper()
async def named(language, question): return f"{language} {question}"
def own(text, k): return Said(text * k, object())
def broken(question): raise KeyError("index")
def leaving(question): sys.exit(3)
"""


@pytest.mark.parametrize(
    ("function", "more", "expected"),
    [
        ("plain", "", "WER?"),
        ("named", "", "de Wer?"),
        ("own", "body = {text = '{question}', k = 2}\nanswer = 'text'", "Wer?Wer?"),
        ("broken", "", "desk_bot:broken raised KeyError: 'index'."),
        ("leaving", "", "desk_bot:leaving raised RuntimeError: SystemExit(3)."),
    ],
)
def test_a_function_in_the_working_directory_answers(direct, monkeypatch, function, more, expected):
    monkeypatch.setattr(sys, "path", [*sys.path])
    direct.write("desk_bot.py", BOT)
    section = f"[apps.desk]\nfunction = 'desk_bot:{function}'\nmax_attempts = 1\n{more}"
    [row] = ask(direct, section, [bare(1, "de", question="Wer?")])
    assert (row.answer or row.detail) == expected
