"""What a user's own request fields override, cost and must not give away."""

import json
import pickle
import sqlite3
from contextlib import closing

import pytest

from langgap.core.errors import InputError, RunStopped
from langgap.core.files.digest import fingerprint, to_json
from langgap.core.settings import load_settings
from tests.project import question
from tests.standin import completion, error, reader

SECRET = "Zq81-not-for-the-record"


@pytest.fixture
def configure(direct):
    def configure(body):
        prices = "input_price = 0\noutput_price = 10"
        direct.write("langgap.toml", f'[models."openai:m"]\n{prices}\nextra_body = {body}')

    return configure


@pytest.mark.parametrize(
    ("body", "n_tokens"),
    [
        ("{n = 8}", 800),
        ("{best_of = 8}", 800),
        ("{generationConfig = {candidateCount = 8}}", 800),
        ("{max_tokens = 800}", 800),
        ("{n_predict = 800}", 800),
        ("{n = 2, google = {thinking_config = {thinking_budget = 300}}}", 800),
    ],
)
def test_a_budget_holds_from_the_first_call(configure, ask, service, body, n_tokens):
    configure(body)
    usage = {"prompt_tokens": 10, "completion_tokens": n_tokens}
    service.script = lambda seen: completion("Oslo") | {"usage": usage}
    for budget, n_calls in ((0.007, 0), (0.03, 3)):  # A call costs 0.008.
        with pytest.raises(RunStopped, match="within --budget"):
            ask(*"abcdefghij", budget=budget)
        assert len(service.seen) == n_calls


@pytest.mark.parametrize(
    "body",
    [
        '{service_tier = "priority"}',
        "{web_search_options = {}}",
        '{plugins = [{id = "web"}]}',
        '{models = ["dearer"]}',
        '{tools = [{type = "web_search"}]}',
    ],
)
def test_what_is_billed_beyond_tokens_is_refused_only_under_a_budget(configure, ask, service, body):
    configure(body)
    with pytest.raises(InputError, match="--budget cannot hold"):
        ask(budget=1)
    service.script = lambda seen: "Oslo"
    assert (ask()[0].text, len(service.seen)) == ("Oslo", 1)


@pytest.mark.parametrize(
    "body",
    [
        "{stream = true}",
        '{model = "other"}',
        "{max_tokens = -1}",
        '{temperature = "hot"}',
        "{since = 2020-01-01}",
    ],
)
def test_a_field_that_cannot_work_is_refused(configure, ask, service, body):
    configure(body)
    with pytest.raises(InputError, match="extra_body"):
        ask()
    assert not service.seen


def test_a_users_temperature_and_limit_are_the_ones_sent(configure, ask, service):
    configure("{temperature = 1, max_tokens = 900}")
    service.script = lambda seen: "Oslo"
    ask()
    [seen] = service.seen
    assert seen.body | {"messages": 0} == {
        "model": "m",
        "temperature": 1,
        "max_tokens": 900,
        "messages": 0,
    }


def test_a_field_that_the_model_rejects_stops_the_run(configure, ask, service):
    configure("{temperature = 0.5}")
    service.script = lambda seen: error(400, message="`temperature` is deprecated for this model.")
    with pytest.raises(RunStopped, match="Change extra_body"):
        ask()


def test_a_key_is_sent_but_neither_stored_nor_shown(configure, direct, service):
    configure(f'{{top_k = 1, data_sources = [{{authentication = {{key = "{SECRET}"}}}}]}}')

    def script(seen):
        if "word1." in seen.prompt:
            return error(400, message=f"Bad: {seen.body['data_sources']}")
        return completion(f"{reader(seen)} {SECRET}") | {"model": SECRET}

    service.script = script
    outcome = direct.qa([question(1), question(2)], "--judge", "none", status=1)
    assert SECRET in str(service.seen[0].body)
    assert SECRET not in outcome.out + outcome.err + direct.report()
    assert SECRET not in str(direct.sql("from qa_results, runs, calls"))
    for path in direct.processed.glob("*.sqlite*"):
        assert SECRET.encode() not in path.read_bytes()
    shown = '{"data_sources":[{"authentication":{"key":"[key]"}}],"top_k":1}'
    assert direct.one("select distinct identity from calls") == f"{service.url}/v1 m {shown}"


@pytest.mark.slow
def test_replies_cached_with_a_key_in_them_are_migrated_and_found(configure, direct, service):
    configure(f'{{api_key = "{SECRET}"}}')
    direct.qa([question(1)], "--judge", "none")
    system, prompt = direct.one("select system, prompt from calls")
    fields = {"prompt": prompt} | ({"system": system} if system else {})
    released_key = fingerprint(f"{service.url}/v1 m {to_json({'api_key': SECRET})}", "", fields)
    with closing(sqlite3.connect(direct.processed / "cache.sqlite")) as db, db:
        [(key, text)] = db.execute("select key, reply from replies")
        reply = json.loads(text.replace("[key]", SECRET))
        del reply["received_at"]
        db.execute("update replies set reply = ?", [json.dumps(reply)])
        db.execute("pragma user_version = 1")
    direct.qa([question(1)], "--judge", "none")
    assert (key, len(service.seen)) == (released_key, 1)
    assert direct.column("select request ->> 'api_key' from calls") == ["[key]"] * 2


@pytest.mark.parametrize(
    "body",
    [
        {"extra_headers": {"X-Api-Key": SECRET}},
        {"headers": {"Authorization": f"Basic {SECRET}"}},
        {"aws_secret_access_key": SECRET},
        {"accessToken": SECRET},
        {"vertex_credentials": {"private": [SECRET]}},
        {"note": f"Bearer {SECRET}"},
        {"note": f"sk-{SECRET}"},
        {"api_base": f"https://me:{SECRET}@example.org/v1"},
        {"api_base": f"https://example.org/v1?key={SECRET}&x=1"},
        {"note": "Zq81" + "a1" * 16},
    ],
)
def test_a_key_is_known_by_its_name_or_its_shape(body):
    from langgap.core.calls.keys import is_masked, masked, secrets_in

    assert "Zq81" not in json.dumps(masked(body))
    assert is_masked(masked(body))
    assert min(secrets_in(body), key=len).removeprefix("sk-").removeprefix("me:")[:4] == "Zq81"


def test_ordinary_fields_are_left_as_they_are():
    from langgap.core.calls.keys import masked

    body = {
        "reasoning_effort": "low",
        "max_tokens": 5,
        "prompt_cache_key": "a1" * 20,
        "chat_template_kwargs": {"eos_token": "</s>", "enable_thinking": False},
        "provider": {"order": ["deepinfra/turbo"]},
        "lora": "task-adapter-for-Llama-3-8B-Instruct-v2",
    }
    assert masked(body) == body


def test_a_worker_gets_no_key_and_uses_its_own(configure, direct):
    from langgap.core.models.openai.extra_body import ExtraBody
    from langgap.core.runs.worker_run import with_own_keys, without_keys

    configure(f'{{api_key = "{SECRET}"}}')
    config = load_settings().config
    sent = without_keys(config)
    assert SECRET.encode() not in pickle.dumps(sent) + repr(config).encode()
    assert with_own_keys(sent) == config
    direct.write("langgap.toml", "")
    with pytest.raises(InputError, match="its own copy"):
        ExtraBody(with_own_keys(sent).models["openai:m"].extra_body, "m", has_budget=False)
