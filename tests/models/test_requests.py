"""Requests with earlier turns, or with a schema for the reply."""

import json
from dataclasses import replace

import pytest

from langgap.core.calls.caller import Caller
from langgap.core.calls.journal import LocalJournal
from langgap.core.calls.money import Price
from langgap.core.calls.progress import Job
from langgap.core.calls.reply import Reply
from langgap.core.files.digest import fingerprint
from langgap.core.models.model import Backend, Model, Request
from langgap.core.qa.options import QaOptions
from langgap.core.text.messages import Message
from tests.standin import error
from tests.standin_batch import BatchStandIn
from tests.standin_window import WindowStandIn

HISTORY = (Message("user", "איפה החבילה?"), Message("assistant", "ในคลัง"))
SCHEMA = {"type": "object", "properties": {"reason": {}, "passed": {}}}
PLAIN = Request("还要多久？", 10, system="Be brief.")
FULL = replace(PLAIN, history=HISTORY, schema=SCHEMA)
MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "איפה החבילה?"},
    {"role": "assistant", "content": "ในคลัง"},
    {"role": "user", "content": "还要多久？"},
]
SPELLED_OUT = f"还要多久？\n\nReply only with JSON that fits this schema: {json.dumps(SCHEMA)}"


@pytest.fixture
def service(monkeypatch):
    with BatchStandIn() as server:
        server.script = lambda seen: "{}"
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "a-test-key")
        yield server


def open_run(direct, **options):
    return direct.study(lambda run, _: run, QaOptions(models="openai:m", **options))


def generate(run, *requests):
    return run.providers.model("openai:m").generate(requests, Job("answer", "en", len(requests)))


def test_a_single_turn_keeps_its_key_and_any_other_request_has_its_own(direct, service):
    reordered = SCHEMA | {"properties": {"passed": {}, "reason": {}}}
    swapped = (Message("assistant", HISTORY[0].content), Message("user", HISTORY[1].content))
    others = [{"history": HISTORY}, {"history": swapped}, {"schema": SCHEMA}, {"schema": reordered}]
    requests = [PLAIN, FULL, *(replace(PLAIN, **each) for each in others)]

    ids = [each.call_id for each in generate(open_run(direct), *requests)]
    generate(open_run(direct), *requests)

    fields = {"prompt": "还要多久？", "max_tokens": 10, "system": "Be brief."}
    assert ids[0] == fingerprint(f"{service.url}/v1 m", "", fields)
    assert len(set(ids)) == len(service.seen) == 6


@pytest.mark.parametrize("batch", [False, True])
def test_turns_and_schema_reach_the_service(direct, service, batch):
    generate(open_run(direct, batch=batch), FULL)
    [seen] = service.batched if batch else service.seen
    assert seen.body["messages"] == MESSAGES
    assert seen.body["response_format"] == {
        "type": "json_schema",
        "json_schema": {"name": "reply", "strict": True, "schema": SCHEMA},
    }
    assert list(seen.body["response_format"]["json_schema"]["schema"]["properties"]) == [
        "reason",
        "passed",
    ]


@pytest.mark.parametrize("batch", [False, True])
def test_a_service_that_takes_no_schema_is_asked_for_it_in_words(direct, service, batch):
    message = "'response_format' of type 'json_schema' is not supported with this model."
    service.script = lambda seen: (
        error(400, message=message, param="response_format")
        if "response_format" in seen.body
        else "{}"
    )
    [reply] = generate(open_run(direct, batch=batch), FULL)
    _, second = service.batched if batch else service.seen
    assert (reply.text, second.prompt) == ("{}", SPELLED_OUT)


def test_a_users_own_response_format_stands(direct, service):
    body = '{response_format = {type = "json_object"}}'
    direct.write("langgap.toml", f'models."openai:m".extra_body = {body}')
    generate(open_run(direct), FULL)
    [seen] = service.seen
    assert (seen.body["response_format"], seen.prompt) == ({"type": "json_object"}, SPELLED_OUT)


def test_turns_and_schema_take_room_in_the_window(direct, service):
    direct.write("langgap.toml", 'models."openai:m".context_window = 1000')
    model = open_run(direct).providers.model("openai:m")
    # 24 bytes, then 40 more in two turns, then 62 more of schema. An exchange takes 32 tokens.
    assert [model.spare_tokens(each) for each in (PLAIN, replace(FULL, schema=None), FULL)] == [
        1000 - 10 - 8 - 32,
        1000 - 10 - 22 - 64,
        1000 - 10 - 42 - 64,
    ]


def test_a_conversation_that_the_server_cut_is_no_answer(direct, monkeypatch):
    with WindowStandIn(512, "vllm") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "a-test-key")
        long = Request("And?", 10, history=(Message("user", "word " * 600), HISTORY[1]))
        assert generate(open_run(direct), long)[0].status == "too_long"


class Echo(Backend):
    identity = "echo"

    def send(self, requests, deliver):
        for index, request in enumerate(requests):
            deliver(index, Reply(request.prompt, "stop"))


class Rows(list):
    """Takes the place of a run's writer."""

    def add(self, table, rows):
        self.extend(rows)


def test_a_back_end_needs_only_send_and_its_calls_show_the_whole_request(direct, service):
    cache, backend, rows = open_run(direct).providers.caller.cache, Echo(), Rows()
    for _ in range(2):
        journal = LocalJournal(rows)
        model = Model("echo", backend, Price(), Caller(cache, journal), "", backend.send)
        assert model.generate([FULL], Job("answer", "zh", 1))[0].text == "还要多久？"
        journal.write()

    assert [row["is_cached"] for row in rows] == [False, True]
    for row in rows:
        assert (row["system"], row["prompt"]) == ("Be brief.", "还要多久？")
        assert json.loads(row["request"]) == {"history": MESSAGES[1:3], "schema": SCHEMA}
