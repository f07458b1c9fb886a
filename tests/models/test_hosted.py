"""The real OpenAI SDK against a stand-in."""

import asyncio
import json
import socket
import time

import pytest
from aiohttp import web

from langgap.core.calls.caller import Call
from langgap.core.calls.reply import Reply
from langgap.core.errors import RunStopped
from langgap.core.models.model import Request, _read
from tests.conftest import KEY
from tests.project import question
from tests.standin import OpenAiStandIn, completion, error, reader

ONE = [question(1)]
MANY = [question(number) for number in range(40)]


def test_a_named_endpoint_gets_its_own_key_and_never_the_openai_one(direct, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "other-secret")
    with OpenAiStandIn() as keyless, OpenAiStandIn() as keyed:
        direct.write(
            "langgap.toml",
            f"""
            endpoints.a.base_url = "{keyless.url}/v1"
            endpoints.b = {{base_url = "{keyed.url}/v1", api_key_env = "OTHER_KEY"}}
            models."a:llama:8b".extra_body.top_k = 1
            """,
        )
        direct.ask(ONE, models="a:llama:8b,b:llama:8b")
    assert KEY not in str(keyless.seen[0].headers)
    assert keyless.seen[0].body.keys() == {
        "model",
        "messages",
        "max_tokens",
        "temperature",
        "top_k",
    }
    assert keyless.seen[0].body["model"] == "llama:8b"
    assert keyed.seen[0].headers["Authorization"] == "Bearer other-secret"


@pytest.mark.parametrize(
    ("variables", "path", "header"),
    [
        ({"AZURE_OPENAI_API_KEY": "secret"}, "/openai/v1/chat/completions", "Authorization"),
        ({"AZURE_OPENAI_AD_TOKEN": "secret"}, "/openai/v1/chat/completions", "Authorization"),
        (
            {"AZURE_OPENAI_API_KEY": "secret", "OPENAI_API_VERSION": "2024-10-21"},
            "/openai/deployments/mine/chat/completions?api-version=2024-10-21",
            "api-key",
        ),
    ],
)
def test_azure_is_reached_by_the_sdks_variables(
    direct, service, monkeypatch, variables, path, header
):
    for name, value in (variables | {"AZURE_OPENAI_ENDPOINT": service.url}).items():
        monkeypatch.setenv(name, value)
    direct.ask(MANY[:3], concurrency=1, judge="azure:other", models="azure:mine")
    paths = [path] * 3 + [path.replace("mine", "other")] * 3
    assert [seen.path for seen in service.seen] == paths
    headers = [seen.headers | {"Content-Length": None} for seen in service.seen]
    assert headers == [headers[0]] * 6
    assert headers[0][header].endswith("secret")


def test_azure_signs_in_with_entra_when_there_is_no_key(direct, service, monkeypatch):
    from azure.core.credentials import AccessToken

    class SignedIn:
        def get_token(self, scope, **_):
            age = "new" if len(service.seen) > 2 else "old"
            return AccessToken(f"{age}-token-for-{scope}", int(time.time()) + 1)

    monkeypatch.setattr("azure.identity.DefaultAzureCredential", SignedIn)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", service.url)
    direct.ask(MANY[:2], concurrency=1, models="azure:mine")
    assert [seen.headers["Authorization"] for seen in service.seen] == [
        f"Bearer {age}-token-for-https://ai.azure.com/.default"
        for age in ("old", "old", "old", "new")
    ]


def test_a_failed_sign_in_stops_the_run_with_its_remedy(direct, service, monkeypatch):
    from azure.core.exceptions import ClientAuthenticationError

    class SignedOut:
        def get_token(self, scope, **_):
            raise ClientAuthenticationError

    monkeypatch.setattr("azure.identity.DefaultAzureCredential", SignedOut)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", service.url)
    with pytest.raises(RunStopped, match="az login"):
        direct.ask(MANY[:1], models="azure:mine")
    assert not service.seen


def test_requests_are_the_same_through_a_proxy(direct, service, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    direct.ask([question(1, "he", question="מה?")], judge="none")
    monkeypatch.setenv("http_proxy", service.url)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("NO_PROXY", "")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://behind-the-proxy.invalid/v1")
    direct.ask([question(1, "he", question="מה?")], judge="none")
    plain, proxied = (
        (seen.path, seen.body, {name.lower(): value for name, value in seen.headers.items()})
        for seen in service.seen
    )
    assert proxied[2]["host"] == "behind-the-proxy.invalid"
    for name in ("host", "connection", "accept-encoding"):
        plain[2][name] = proxied[2][name] = None
    assert plain == proxied
    assert plain[2]["openai-organization"] == "org-1"


@pytest.mark.parametrize("variables", [{}, {"OPENAI_API_VERSION": "2024-10-21"}])
def test_a_redirect_is_followed_but_takes_no_key_to_another_server(
    direct, service, monkeypatch, variables
):
    azure = {"AZURE_OPENAI_API_KEY": "secret", "AZURE_OPENAI_ENDPOINT": service.url}
    for name, value in (variables | azure).items():
        monkeypatch.setenv(name, value)
    with OpenAiStandIn() as other:
        moved = {"Location": f"{other.url}/chat/completions"}
        service.script = lambda _: web.Response(status=307, headers=moved)
        rows = direct.ask(MANY[:3], concurrency=1, judge="none", models="azure:mine")
    assert [row.status for row in rows] == ["ok"] * 3
    assert ["secret" in str(seen.headers) for seen in other.seen] == [False] * 3


def test_a_reasoning_model_is_adapted_to_once_and_what_was_sent_is_recorded(direct, service):
    def reasoner(seen):
        for name, code in (
            ("max_tokens", "unsupported_parameter"),
            ("temperature", "unsupported_value"),
        ):
            if name in seen.body:
                return error(400, code, f"'{name}' will not do.", param=name)
        return f"<think>Is it true? No, wait.</think>\n{reader(seen)}"

    service.script = reasoner
    direct.write("langgap.toml", f'endpoints.own.base_url = "{service.url}"')
    direct.qa(MANY, "--concurrency", "1", models="own:thinker")
    assert len(service.seen) == 80 + 2
    assert direct.one("select accuracy from qa_accuracy") == 1
    sent = json.loads(direct.one("select distinct request from calls where stage = 'answer'"))
    assert sent.keys() == {"model", "max_completion_tokens"}


def test_a_stop_string_inside_the_reasoning_does_not_cut_the_answer():
    reply = Reply("<think>one\ntwo</think>\n\nOslo\nQuestion: more?", "length")
    read = _read(Call("id", reply), Request("?", 10, stop=("\n",)))
    assert (read.status, read.text, read.is_chopped) == ("ok", "Oslo", False)


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (lambda: error(401, "invalid_api_key", f"Wrong key {KEY}"), "Check OPENAI_API_KEY"),
        (lambda: error(404, "model_not_found"), "Check the model's name"),
        (lambda: error(429, type="insufficient_quota"), "Add credit"),
        (lambda: error(429, "project_spend_limit_exceeded"), "Add credit"),
        (lambda: error(429, headers={"Retry-After": "7200"}), "120 minutes"),
    ],
)
def test_a_fault_that_cannot_pass_stops_the_run_at_once(direct, service, reply, remedy):
    service.script = lambda seen: reply()
    outcome = direct.qa(MANY, "--concurrency", "4", status=1)
    assert remedy in outcome.err.splitlines()[-1]
    assert len(service.seen) <= 4
    assert direct.one("select status from runs") == "stopped"
    assert direct.one("select count(*) from qa_results") == 0


def test_an_endpoint_that_is_down_stops_the_run(project):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        project.write("langgap.toml", f'endpoints.own = {{base_url = "{url}", max_attempts = 2}}')
        outcome = project.qa(MANY, models="own:m", status=1)
    assert f"Cannot reach {url}" in outcome.err


@pytest.mark.slow
def test_a_passing_fault_is_retried_within_bounds_and_never_cached(direct, service):
    faults = [
        lambda: web.Response(text="<html>Sign in</html>", content_type="text/html"),
        lambda: web.Response(text='{"choices": [', content_type="application/json"),
        lambda: {"error": {"message": "Overloaded"}},
        lambda: error(503),
        lambda: error(429, headers={"Retry-After": "0"}),
        lambda: ConnectionResetError,
        lambda: asyncio.sleep(60),
    ]
    direct.write("langgap.toml", "endpoints.openai = {max_attempts = 2, timeout_seconds = 1}")
    for fault in faults:  # One that was cached would spare the next run its calls.
        service.script = lambda seen, fault=fault: fault()
        service.seen.clear()
        direct.qa(ONE, status=1)
        assert len(service.seen) == 2
    assert direct.column("select status from qa_results") == ["error"] * len(faults)
    service.script = reader
    direct.qa(ONE)
    assert direct.one("select accuracy from qa_accuracy") == 1


def test_faults_are_read_alike_after_many_good_replies(direct, service):
    faults = {
        5: lambda: ConnectionResetError,
        7: lambda: web.Response(status=502, text="<html>Bad gateway</html>"),
        9: lambda: error(429, headers={"Retry-After": "0"}),
        11: lambda: web.Response(text="<html>Sign in</html>"),
        13: lambda: error(400, "content_filter", "Not this."),
        15: lambda: error(429, type="insufficient_quota"),
    }
    service.script = lambda seen: faults.get(len(service.seen), lambda: reader(seen))()
    assert "Add credit" in direct.qa(MANY, "--concurrency", "1", status=1).err
    assert len(service.seen) == 15
    assert direct.sql("select finish, detail, count(*) from calls group by all order by all") == [
        ("filtered", "HTTP 400: Not this.", 1),
        ("stop", None, 9),
    ]


def test_a_filtered_row_is_not_cached(direct, service):
    service.script = lambda s: error(400, "content_filter") if "word1." in s.prompt else reader(s)
    direct.ask(MANY)
    direct.ask(MANY)
    assert len(service.answer_calls) == 41


@pytest.mark.slow
def test_a_429_makes_the_whole_endpoint_wait(direct, service):
    arrivals = []

    async def limited(seen):
        arrivals.append(time.monotonic())
        if len(arrivals) == 1:
            return error(429, "rate_limit_exceeded", headers={"Retry-After": "1.5"})
        await asyncio.sleep(0.5 if len(arrivals) <= 4 else 0)
        return reader(seen)

    service.script = limited
    direct.qa(MANY, "--concurrency", "4")
    assert arrivals[4] - arrivals[0] >= 1.5
    assert direct.one("select n_scored from qa_accuracy") == 40


def test_odd_but_usable_replies_are_kept(direct, service):
    body = completion([{"type": "text", "text": "half a pair \ud83d"}], "eos") | {"usage": None}
    service.script = lambda seen: "No" if seen.is_judge else body
    direct.qa(ONE)
    assert direct.one("select answer from qa_results") == "half a pair ?"


def test_a_key_that_a_service_echoes_is_stored_nowhere(project, service):
    service.script = lambda seen: error(400, message=f"Bad: {seen.headers['Authorization']}")
    outcome = project.qa(ONE, status=1)
    assert project.one("select detail from calls") == "HTTP 400: Bad: Bearer [key]."
    assert KEY not in outcome.out + outcome.err + str(project.sql("from qa_results, runs, calls"))
    assert KEY.encode() not in (project.processed / "cache.sqlite").read_bytes()


def test_a_missing_key_is_named_and_may_come_from_a_dotenv_file(direct, service, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert "OPENAI_API_KEY is not set" in direct.qa(ONE, status=2).err
    direct.write(".env", "OPENAI_API_KEY=from-the-file")
    direct.ask(ONE)
    assert service.seen[0].headers["Authorization"] == "Bearer from-the-file"


def test_a_misspelt_setting_is_named_without_its_value(direct):
    direct.write("langgap.toml", f'[endpoints.openai]\napi_key = "{KEY}"')
    outcome = direct.qa(ONE, status=2)
    assert "langgap.toml, endpoints.openai.api_key" in outcome.err
    assert KEY not in outcome.err


@pytest.mark.slow
def test_costs_follow_the_prices_and_are_unknown_without_one(direct):
    direct.write("langgap.toml", 'models."openai:a" = {input_price = 2, output_price = 10}')
    for _ in range(2):
        direct.qa(ONE, "--judge", "openai:b", models="openai:a")
    assert direct.sql(
        "select cost, cost_without_cache from costs join runs using (run_id) "
        "order by started_at, stage"
    ) == [(0.0003, 0.0003), (None, None), (0, 0.0003), (None, None)]


def test_a_higher_limit_asks_again_only_where_a_reply_was_cut_off(direct, service):
    def script(seen):
        is_cut = "word1." in seen.prompt and seen.body["max_completion_tokens"] < 4000
        return completion(None, "length") if is_cut else reader(seen)

    service.script = script
    direct.ask(MANY)
    direct.ask(MANY, max_tokens=4000)
    assert (len(service.answer_calls), len(service.judge_calls)) == (41, 40)
    for _ in range(2):
        direct.ask(MANY, max_tokens=5, judge="none")
    assert len(service.answer_calls) == 81
