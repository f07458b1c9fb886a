"""A reply is an answer only if it ended in a known normal way, and is stored only if readable."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.project import question
from tests.standin import completion, reader


@pytest.mark.parametrize(
    "reason",
    ["stop", "STOP", "eos", "eos_token", "end_turn", "stop_sequence", "COMPLETE", "", None],
)
def test_a_normal_end_is_an_answer(ask, service, reason):
    service.script = lambda seen: completion("Oslo", reason)
    assert [(each.status, each.text) for each in ask() + ask()] == [("ok", "Oslo")] * 2
    assert len(service.seen) == 1


@pytest.mark.parametrize(
    ("choice", "status", "n_attempts"),
    [
        ({"finish_reason": "insufficient_system_resource"}, "error", 2),
        ({"finish_reason": "aborted"}, "error", 2),
        ({"finish_reason": "network_error"}, "error", 2),
        ({"finish_reason": None, "error": {"code": 502}}, "error", 2),
        ({"finish_reason": "model_length"}, "too_long", 1),
        ({"finish_reason": "model_context_window_exceeded"}, "too_long", 1),
        ({"finish_reason": "content_filter: RECITATION"}, "filtered", 1),
        ({"finish_reason": "content_filter: PROHIBITED_CONTENT", "message": None}, "filtered", 1),
        ({"finish_reason": "sensitive"}, "filtered", 1),
        ({"finish_reason": "stop", "native_finish_reason": "SAFETY"}, "filtered", 1),
        ({"finish_reason": "tool_calls"}, "error", 1),
        ({"finish_reason": "never_heard_of"}, "error", 1),
        ({"finish_reason": ["stop"]}, "error", 1),
    ],
)
def test_any_other_end_is_neither_scored_nor_cached(
    direct, ask, service, choice, status, n_attempts
):
    direct.write("langgap.toml", "endpoints.openai.max_attempts = 2")
    service.script = lambda seen: {"choices": [{"message": {"content": "Os"}} | choice]}
    [reply] = ask()
    assert (reply.status, reply.text, len(service.seen)) == (status, "", n_attempts)
    assert "ended the reply with" in reply.detail
    service.script = lambda seen: "Oslo"
    assert ask()[0].text == "Oslo"


def test_a_user_can_name_a_servers_own_normal_end(direct, ask, service):
    direct.write("langgap.toml", 'endpoints.openai.normal_finish_reasons = ["fin"]')
    service.script = lambda seen: completion("Oslo", "fin")
    assert ask()[0].text == "Oslo"


@pytest.mark.slow
def test_odd_names_and_counts_are_stored_as_unknown(direct, service):
    direct.write("langgap.toml", 'models."openai:m" = {input_price = 1, output_price = 1}')
    counts = [2**64, 10**400, -5, True, 1.5, "many", [1]]

    def script(seen):
        usage = dict.fromkeys(["prompt_tokens", "completion_tokens"], counts[len(service.seen) - 1])
        return completion(reader(seen)) | {"model": "m\ud83d", "usage": usage}

    service.script = script
    for _ in range(2):
        direct.qa([question(n) for n in range(len(counts))], "--judge", "none", "--budget", "1")
    assert direct.one("select count(*), avg(exact_match::int) from qa_results") == (14, 1)
    stored = "select distinct input_tokens, output_tokens, request ->> 'served_by' from calls"
    assert direct.one(stored) == (None, None, "m?")
    assert len(service.seen) == len(counts)


@pytest.mark.slow
def test_unreadable_entries_of_an_older_cache_still_serve(direct, service):
    rows = [question(1), question(2)]
    direct.qa(rows, "--judge", "none")
    with closing(sqlite3.connect(direct.processed / "cache.sqlite")) as db, db:
        for key, text in db.execute("select key, reply from replies").fetchall():
            reply = json.loads(text) | {"input_tokens": 2**64}
            del reply["received_at"]
            reply["sent"]["served_by"] = "m\ud83d"
            reply["text"] *= 1 if reply["text"] == "word1" else 100_000
            db.execute("update replies set reply = ? where key = ?", [json.dumps(reply), key])
        db.execute("pragma user_version = 1")
    direct.qa(rows, "--judge", "none", "--max-error-rate", "0.5")
    assert len(service.seen) == 2
    latest = "select r.status from qa_results r join runs using (run_id) order by started_at desc"
    assert direct.column(f"{latest}, item_id limit 2") == ["ok", "cut_off"]


@pytest.mark.slow
def test_a_huge_reply_is_capped_marked_and_not_judged(direct, service):
    service.script = lambda s: "word1 " * 1_700_000 if "word1." in s.prompt else reader(s)
    for _ in range(2):
        direct.qa([question(1), question(2)], "--max-error-rate", "0.5")
    assert direct.one("select distinct status, detail from qa_results where item_id = 'q1'") == (
        "cut_off",
        "The reply has 10,200,000 characters. 100,000 are kept.",
    )
    assert direct.one("select max(length(reply)) from calls") == 100_000
    assert (len(service.answer_calls), len(service.judge_calls)) == (2, 1)
