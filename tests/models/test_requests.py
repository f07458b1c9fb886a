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


# The first six are worded as in public reports of errors.
REJECTIONS = [
    (400, "'response_format' of type 'json_schema' is not supported with this model."),
    (400, "response_format value as json_schema is enabled only for api versions 2024-08-01"),
    (400, "This response_format type is unavailable now"),
    (400, "Invalid JSON payload received. Unknown name at 'generation_config.response_schema'"),
    (404, "No endpoints found that can handle the requested parameters."),
    (422, "invalid input error"),
    (500, "UnsupportedParamsError: it does not support parameters: ['response_format']"),
    (400, "请求无效"),
]


def reject_schemas(service, status, message):
    service.script = lambda seen: (
        error(status, message=message) if "response_format" in seen.body else "{}"
    )


@pytest.mark.parametrize(
    ("batch", "status", "message"),
    [*((False, *each) for each in REJECTIONS), *((True, *each) for each in REJECTIONS[-2:])],
)
def test_a_service_that_rejects_a_schema_is_asked_without(direct, service, batch, status, message):
    reject_schemas(service, status, message)
    run = open_run(direct, batch=batch)
    [reply], _ = generate(run, FULL), generate(run, replace(FULL, prompt="And?"))
    seen = service.batched if batch else service.seen
    assert ["response_format" in each.body for each in seen] == [True, False, False]
    assert (reply.text, seen[1].body["messages"]) == ("{}", MESSAGES)
    assert reply.call_id == fingerprint(f"{service.url}/v1 m", "", FULL.fields())
    assert (generate(open_run(direct), FULL), len(service.seen + service.batched)) == ([reply], 3)


@pytest.mark.parametrize("is_whole", [False, True])
def test_a_batch_may_reject_a_schema_without_a_status(direct, service, is_whole):
    refusal, end = {"message": REJECTIONS[0][1]}, service._end

    def reject(batch, status, share):
        [line] = map(json.loads, service.files[batch["input_file_id"]].splitlines())
        if "response_format" not in line["body"]:
            return end(batch, status, share)
        if is_whole:
            return batch.update(status="failed", errors={"data": [refusal]})
        result = {"custom_id": line["custom_id"], "response": None, "error": refusal}
        return batch.update(
            status=status, error_file_id=service._store(json.dumps(result).encode())
        )

    service._end, service.script = reject, lambda seen: "{}"
    [reply] = generate(open_run(direct, batch=True), FULL)
    assert (reply.text, len(service.batches)) == ("{}", 2)


@pytest.mark.parametrize(
    ("prompts", "message"),
    [(["Good?", "Bad?"], "It went wrong."), (["Bad?"], "max_tokens is too large.")],
)
def test_a_rejection_for_another_cause_keeps_the_schema(direct, service, prompts, message):
    service.script = lambda seen: error(400, message=message) if seen.prompt == "Bad?" else "{}"
    run = open_run(direct)
    for prompt in [*prompts, "Next?"]:
        generate(run, replace(FULL, prompt=prompt))
    assert ["response_format" in each.body for each in service.seen] == [True] * (len(prompts) + 1)


def test_a_users_own_response_format_stands(direct, service):
    body = '{response_format = {type = "json_object"}}'
    direct.write("langgap.toml", f'models."openai:m".extra_body = {body}')
    generate(open_run(direct), FULL)
    [seen] = service.seen
    assert (seen.body["response_format"], seen.prompt) == ({"type": "json_object"}, FULL.prompt)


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
