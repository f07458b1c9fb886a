"""Apps that stream: how events are read, and what counts as a broken stream."""

import json

import pytest

from langgap.core.errors import RunStopped
from langgap.core.models.apps import streams
from langgap.core.models.apps.paths import NoAnswer, Paths, parse
from langgap.core.settings import AppSettings
from tests.apps.standin import Stream, events, lines
from tests.apps.test_apps import ask, bare

pytestmark = pytest.mark.usefixtures("at_once")

ANSWER = "שלום ไทย\n北京\u2028x"
PIECES = [{"text": each} for each in ("שלום", " ", "ไทย", "\n", "北京\u2028x")]
DATA = [json.dumps(each, ensure_ascii=False) for each in PIECES]
DONE = "data: [DONE]\n\n"


def read(body, media_type, **settings):
    """Read a body that comes a byte at a time."""
    chunks = [(0.0, bytes([each])) for each in body.encode()]
    found = [each for _, each in streams.split(chunks, streams.format_of(media_type, body))]
    return Paths(AppSettings(**settings), "[apps.desk]").answer({streams.EVENTS: found})


@pytest.mark.parametrize(
    ("media_type", "body"),
    [
        ("text/event-stream", "".join(f"data: {each}\n\n" for each in DATA) + DONE),
        ("text/event-stream", "\ufeff" + "".join(f"data:{e}\r\n\r\n: hi\r\n\r\n" for e in DATA)),
        ("text/event-stream", "".join(f"event: ping\n\nid: 1\ndata: {e}\n\n" for e in DATA)),
        ("text/event-stream", "\n\n".join(f"data: {{\ndata: {each[1:]}" for each in DATA)),
        ("text/event-stream", "".join(f"data: {each}\n" for each in [*DATA, "[DONE]"])),
        ("text/event-stream", "\n".join(DATA)),
        ("text/plain", "".join(f"event: delta\ndata: {each}\n\n" for each in DATA)),
        ("application/json-lines", "\n".join(DATA)),
        ("application/x-ndjson; charset=utf-8", "\r\n\r\n".join(DATA) + "\r\n"),
        ("application/jsonl", "\ufeff" + "\n".join(DATA) + "\n"),
        ("application/json-seq", "".join(f"\x1e{each}\n" for each in DATA)),
        ("application/json", "\n".join(DATA)),
    ],
)
def test_pieces_are_joined_however_they_are_framed(media_type, body):
    assert read(body, media_type, answer="text") == ANSWER


def test_events_of_plain_text_need_no_path():
    body = "".join(f"data: {each}\n\n" for each in ("See", " ", "[1]", " 1.50", "\ndata: a"))
    assert read(f"{body}event: ping\ndata: x\n\n{DONE}", "text/event-stream") == "See [1] 1.50\na"


def test_quotes_and_brackets_are_json_only_if_the_other_events_are():
    for pieces, answer in [
        (['"Save"', " or ", "[]", " it"], '"Save" or [] it'),
        (['"Save"', '" it"', "[DONE]"], "Save it"),
    ]:
        assert read("".join(f"data: {e}\n\n" for e in pieces), "text/event-stream") == answer


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_a_stated_charset_counts_unless_the_stream_is_utf_8(direct, app, encoding):
    body = '{"text": "Grüße"}\n'.encode(encoding)
    app.script = lambda _: Stream([body], "application/x-ndjson; charset=iso-8859-1")
    assert ask(direct, app.section())[0].answer == "Grüße"


def test_raw_text_that_is_labelled_as_events_is_plain_text(direct, app):
    app.script = lambda _: Stream(["It costs", " 19 euros."])
    assert ask(direct, app.section(answer=None))[0].answer == "It costs 19 euros."


@pytest.mark.parametrize(
    ("last", "answer"),
    [
        ({"done": True}, "19"),
        ({"type": "answer"}, "19"),
        ({}, "1919"),
        ({"choices": [{"finish_reason": "stop"}]}, "1919"),
    ],
)
def test_a_single_piece_is_repeated_only_by_an_event_of_another_sort(last, answer):
    reply = {streams.EVENTS: [{"text": "19"}, {"text": "19"} | last]}
    assert Paths(AppSettings(answer="text"), "").answer(reply) == answer


@pytest.mark.parametrize(
    "pieces",
    [["19", "19 euros"], ["Searching...", "19", "19 euros"], ["It▌", "It is▌", "It is 19"]],
)
def test_pieces_that_grow_are_not_joined(pieces):
    with pytest.raises(NoAnswer, match='Set stream = "last"'):
        Paths(AppSettings(), "").answer({streams.EVENTS: pieces})


def test_a_piece_may_begin_with_the_one_before_by_chance():
    pieces = ["It", " is", " the", " theory"]
    assert Paths(AppSettings(), "").answer({streams.EVENTS: pieces}) == "It is the theory"


@pytest.mark.parametrize(
    ("text", "last", "status", "n_calls"),
    [
        ("It", {"choices": [{"finish_reason": "length"}]}, "ok", 1),
        ("It", {"type": "response.incomplete"}, "ok", 1),
        ("<think>It", {"done": True, "done_reason": "length"}, "cut_off", 1),
        ("It", {"choices": [{"finish_reason": "content_filter"}]}, "filtered", 2),
        (None, {"candidates": [{"finishReason": "SAFETY"}]}, "filtered", 2),
    ],
)
def test_a_limit_or_a_filter_counts_as_a_models_does(direct, app, text, last, status, n_calls):
    app.script = lambda _: events({"text": text}, last)
    for _ in range(2):
        [row] = ask(direct, app.section("version = '1'"))
        assert (row.status, row.is_chopped) == (status, status == "ok")
    assert len(app.seen) == n_calls


def test_a_path_can_choose_by_an_events_name():
    body = "event: status\ndata: Searching\n\nevent: token\ndata: Oslo\n\n"
    assert read(body, "text/event-stream", answer="event == 'token' && data") == "Oslo"


def test_a_last_event_that_repeats_or_replaces_the_answer_is_not_added_to_it():
    paths = Paths(AppSettings(answer="text"), "")
    for last, answer in [({"text": "ab"}, "ab"), ({"event": "message_replace", "text": "c"}, "c")]:
        assert paths.answer({streams.EVENTS: [{"text": "a"}, {"text": "b"}, last]}) == answer


def test_events_that_repeat_the_text_so_far_need_last_and_are_never_joined(direct, app):
    app.script = lambda _: events(*({"text": each} for each in ("Os", "Oslo", "Oslo is", "")))
    assert ask(direct, app.section("stream = 'last'"))[0].answer == "Oslo is"
    with pytest.raises(RunStopped, match='Set stream = "last"'):
        ask(direct, app.section())


@pytest.mark.parametrize(
    "reply",
    [
        lines({"context": ["word1"]}, {"delta": "I do not know"}),
        lines({"context": ["word1"]}, {"delta": "I do not know"}, content_type="text/plain"),
        Stream(['{"context": ["word1"]}{"delta": "I do not know"}'], "text/plain"),
        Stream(['2:["word1"]\n0:"I do not know"\n'], "text/plain"),
    ],
)
def test_a_stream_is_never_taken_whole_for_the_answer(direct, app, reply):
    app.script = lambda _: reply
    with pytest.raises(RunStopped, match="'@' finds no answer in a stream"):
        ask(direct, app.section(answer=None), [bare(1), bare(2)])
    assert len(app.seen) == 2


def test_a_stream_that_was_cached_as_it_came_is_read_as_one():
    assert Paths(AppSettings(answer="text"), "").answer(parse("\n".join(DATA))) == ANSWER


@pytest.mark.parametrize(("path", "sources"), [("docs[].text", ("A", "B")), ("docs[].txt", None)])
def test_sources_and_cost_come_from_whichever_events_have_them(direct, app, path, sources):
    a, b = {"text": "A"}, {"text": "B"}
    app.script = lambda _: events(
        {"docs": [], "usd": 1}, {"text": "a", "docs": [a]}, {"docs": [a, b], "usd": 3}, {}
    )
    [row] = ask(direct, app.section(f"sources = '{path}'", "cost = 'usd'"))
    assert (row.answer, row.sources, row.cost) == ("a", sources, 3)


HALF = {"text": "word"}
BROKEN = {
    "cut": events(HALF, ending=[0.01, None]),
    "error event": events(HALF, ending=["event: error\ndata: Overloaded\n\n", DONE]),
    "error object": events(HALF, {"error": {"message": "Overloaded"}}, ending=[DONE]),
    "error as a piece": events(HALF, {"text": "**ERROR**: timed out"}, ending=[DONE]),
    "error line": lines(HALF, {"error": "The app encountered an error."}),
    "half an event": events(HALF, ending=['data: {"text": "1']),
    "half a field": events(HALF, ending=["da"]),
    "half a line": Stream(['{"text": "word"}\n{"te'], "application/x-ndjson"),
    "never finished": events(HALF | {"choices": [{"finish_reason": None}]}),
    "never done": lines(HALF | {"done": False}),
    "only a step done": events({"type": "search", "status": "completed"}, HALF | {"done": False}),
    "only a tool called": events(HALF, {"choices": [{"finish_reason": "tool_calls"}]}),
    "no message_end": events(HALF | {"event": "message", "task_id": "t"}),
    "no event": Stream([": hi\n\n"]),
    "stalls": events(HALF, ending=[5.0]),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_stream_is_retried_never_cached_and_counts_against_the_app(direct, app, fault):
    seconds = 0.1 if fault == "stalls" else 60
    section = app.section("version = '1'", "max_attempts = 2", f"timeout_seconds = {seconds}")
    app.script = lambda _: BROKEN[fault]
    [row] = ask(direct, section)
    assert (row.status, row.answer, row.is_option_fault) == ("error", None, True)
    assert row.detail.endswith("Tried 2 times.")
    app.script = lambda _: events(HALF, {"text": "1"})
    assert ask(direct, app.section("version = '1'"))[0].answer == "word1"


def test_an_app_that_ends_its_streams_is_held_to_that(direct, app):
    app.script = lambda _: events(HALF, ending=[DONE] * (len(app.seen) == 1))
    assert [row.status for row in ask(direct, app.section(), [bare(1), bare(2)])] == ["ok", "error"]


def test_end_names_the_last_event(direct, app):
    app.script = lambda _: events(HALF | {"done": False}, *[{"usage": 1}] * (len(app.seen) > 1))
    assert (ask(direct, app.section("end = 'usage'"))[0].answer, len(app.seen)) == ("word", 2)


@pytest.mark.parametrize("after", [[60.0], [0.01, None]])
def test_what_happens_after_done_costs_no_answer(direct, app, after):
    app.script = lambda _: events(HALF, ending=[DONE, *after])
    [row] = ask(direct, app.section())
    assert (row.answer, len(app.seen)) == ("word", 1)


def test_a_stream_of_too_many_events_is_refused_and_not_retried(direct, app, monkeypatch):
    monkeypatch.setattr(streams, "MOST_EVENTS", 4)
    app.script = lambda _: events(*PIECES)
    [row] = ask(direct, app.section())
    assert (row.status, "over 4 events" in row.detail, len(app.seen)) == ("error", True, 1)


@pytest.mark.parametrize("field", ["text", "thought"])
def test_a_secret_that_comes_in_pieces_is_not_kept(direct, app, monkeypatch, field):
    monkeypatch.setenv("DESK_TOKEN", "qzxw-1234-vbnm")
    app.script = lambda _: events(HALF, {field: "qzxw-12"}, {field: "34-vbnm"})
    [row] = ask(direct, app.section("headers = {X-Key = '${DESK_TOKEN}'}", "version = '1'"))
    assert row.answer == "word" + "[key]" * (field == "text")
    assert all(b"qzxw" not in each.read_bytes() for each in direct.processed.glob("cache*"))


def test_a_secret_in_pieces_is_not_kept_of_a_reply_without_an_answer(direct, app, monkeypatch):
    monkeypatch.setenv("DESK_TOKEN", "qzxw-1234-vbnm")
    app.script = lambda _: (
        events(HALF) if app.seen[1:] else events({"a": "qzxw-12"}, {"a": "34-vbnm"})
    )
    direct.write("langgap.toml", app.section("headers = {X-Key = '${DESK_TOKEN}'}"))
    direct.qa([bare(1), bare(2)], "--judge", "none", "--max-error-rate", 1, models="app:desk")
    assert "qzxw" not in repr(direct.sql("from calls"))


@pytest.mark.parametrize(
    ("stream", "pieces"),
    [
        ("join", ["", " ", "<think>Os", "lo</think>", "\n", "Os", "lo"]),
        ("join", ["", "", "", "", " ", "Oslo ", "Oslo"]),
        ("last", ["", " ", "<think>a", "<think>ab", "<think>ab</think>", "<think>ab</think>O"]),
    ],
)
def test_the_first_piece_is_the_first_that_the_user_can_read(stream, pieces):
    assert Paths(AppSettings(stream=stream), "").first_piece({streams.EVENTS: pieces}) == 5


@pytest.mark.slow
def test_the_time_to_the_first_piece_is_stored_replayed_and_shown(direct, app, deepl):
    parts = events({"docs": []}, HALF, {"text": "1"}).parts
    app.script = lambda _: Stream([parts[0], 0.05, parts[1], 0.3, parts[2]])
    direct.write("langgap.toml", app.section("version = '1'"))
    flags = ("--judge", "none", "--translation", "pivot", "--translator", "deepl")
    for _ in range(2):
        out = direct.qa([bare(1), bare(1, "de")], *flags, models="app:desk").out
    timed = "select first_piece_seconds, latency_seconds from calls where stage = 'answer'"
    made, replayed = (direct.sql(f"{timed} and {e}is_cached order by 1") for e in ("not ", ""))
    assert made == replayed
    assert [0.05 <= first < whole for first, whole in made] == [True, True]
    waits = "select median_first_piece_seconds, median_latency_seconds from qa_serving_costs"
    translated, english = direct.sql(f"{waits} order by language")
    assert english in map(pytest.approx, made)
    assert translated[0] == translated[1]
    assert "First piece" in out
    assert "First piece" in direct.report()
