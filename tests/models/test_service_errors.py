"""Errors as the services word them. The bodies are model-written, after public reports."""

import pytest
from aiohttp import web

from langgap.core.errors import RunStopped
from tests.standin import error

AZURE_429 = "Requests have exceeded token rate limit of your current tier. Retry after 86400 s."


def gemini(status, message, **more):
    return web.json_response(
        [{"error": {"code": status, "message": message, **more}}], status=status
    )


def said(message, status=400, code=None, **more):
    return error(status, code, message, **more)


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (lambda: gemini(400, "API key not valid. Please pass a valid API key."), "OPENAI_API_KEY"),
        (lambda: gemini(400, "No.", details=[{"reason": "API_KEY_INVALID"}]), "OPENAI_API_KEY"),
        (lambda: gemini(400, "API key expired. Please renew the API key."), "OPENAI_API_KEY"),
        (lambda: web.json_response({"error": "Incorrect API key"}, status=400), "OPENAI_API_KEY"),
        (lambda: {"error": {"code": 401, "message": "No auth credentials"}}, "OPENAI_API_KEY"),
        (lambda: said("Your credit balance is too low to access the API."), "Add credit"),
        (lambda: said("You have reached your specified API usage limits."), "Add credit"),
        (lambda: said("No.", code="billing_hard_limit_reached"), "Add credit"),
        (lambda: said("Key limit exceeded", 403), "Add credit"),
        (lambda: said("Insufficient Balance", 402), "Add credit"),
        (lambda: gemini(429, "No.", details=[{"quotaId": "RequestsPerDayPerProject"}]), "credit"),
        (lambda: said("Project has no access.", 403, "model_not_found"), "may use that model"),
        (lambda: said("Model Not Exist"), "Check the model's name"),
        (lambda: said("It is gone.", code="model_decommissioned"), "Check the model's name"),
        (lambda: said("This model is only supported in v1/responses.", 404), "Responses API"),
        (lambda: said("This is not a chat model.", 404), "Responses API"),
        (lambda: said("The requested operation is unsupported."), "Responses API"),
        (lambda: gemini(400, "User location is not supported for the API use."), "location"),
        (lambda: said("Out for today.", 429, headers={"Retry-After": "86400"}), "1440 minutes"),
    ],
)
def test_a_fault_of_the_account_or_the_model_stops_the_run(ask, service, reply, remedy):
    service.script = lambda seen: reply()
    with pytest.raises(RunStopped, match=remedy):
        ask()
    assert len(service.seen) == 1


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (lambda: gemini(400, "The count exceeds the maximum number of tokens allowed"), "too_long"),
        (lambda: said("This model's maximum prompt length is 131072."), "too_long"),
        (lambda: said("Your request exceeded model token limit: 8192"), "too_long"),
        (lambda: said("Input validation error: `inputs` tokens must be <= 4096", 422), "too_long"),
        (lambda: said("Request too large for m on tokens per min", 429), "too_long"),
        (lambda: {"error": {"code": 400, "message": "prompt is too long"}}, "too_long"),
        (lambda: said("Provider error", metadata={"raw": "context length exceeded"}), "too_long"),
        (lambda: said("Could not finish the message because max_tokens was reached."), "cut_off"),
        (lambda: said("Content Exists Risk"), "filtered"),
        (lambda: said("Input was flagged", 403, metadata={"input": "credit balance"}), "filtered"),
        (lambda: said("temperature must be between 0 and 1"), "error"),
    ],
)
def test_a_fault_of_one_request_marks_its_row(ask, service, reply, status):
    service.script = lambda seen: reply()
    assert (ask()[0].status, len(service.seen)) == (status, 1)


@pytest.mark.parametrize(
    "reply",
    [
        lambda: {"error": {"code": 429, "metadata": {"headers": {"Retry-After": "0"}}}},
        lambda: error(402, 402, metadata={"reason": "in_flight_budget_exhausted"}),
        lambda: error(402, headers={"Retry-After": "0"}),
        lambda: gemini(429, "You exceeded your current quota.", details=[{"retryDelay": "0s"}]),
    ],
)
def test_a_limit_that_passes_is_waited_out_and_costs_nothing(direct, ask, service, reply):
    direct.write("langgap.toml", 'models."openai:m" = {input_price = 0, output_price = 1000}')
    service.script = lambda seen: reply() if len(service.seen) == 1 else "Oslo"
    assert ask(budget=0.15)[0].text == "Oslo"  # One attempt may cost 0.1.


@pytest.mark.parametrize(
    "reply",
    [
        lambda: said("`temperature` is deprecated for this model."),
        lambda: said("invalid temperature: only 1 is allowed for this model"),
        lambda: said("`temperature` may only be set to 1 when thinking is enabled."),
        lambda: gemini(400, 'Unknown name "temperature": Cannot find field.'),
        lambda: web.json_response(
            {"detail": [{"type": "extra_forbidden", "loc": ["body", "temperature"]}]}, status=422
        ),
    ],
)
def test_a_temperature_that_is_not_taken_is_left_out(ask, service, reply):
    service.script = lambda seen: reply() if "temperature" in seen.body else "Oslo"
    assert [each.text for each in ask("One?", "Two?", concurrency=1)] == ["Oslo"] * 2
    assert len(service.seen) == 3


@pytest.fixture
def azure(service, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", service.url)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-test-key")
    return service


@pytest.mark.parametrize(
    ("code", "reason", "remedy"),
    [
        ("403", "Access denied due to Virtual Network/Firewall rules", "a network that it allows"),
        ("403", "Public access is disabled. Please configure private endpoint", "a network that"),
        ("AuthenticationTypeDisabled", "Key based authentication is disabled", "Unset AZURE_OPEN"),
        ("Blocked", "This resource is held for review", "AZURE_OPENAI_API_KEY, and the rights"),
    ],
)
def test_a_403_is_given_its_reason(ask, azure, code, reason, remedy):
    azure.script = lambda seen: said(f"{reason} for azure-test-key (azu***key).", 403, code)
    with pytest.raises(RunStopped, match=rf"{reason} for \[key\] \(\[key\]\).*{remedy}"):
        ask(model="azure:m")
    assert len(azure.seen) == 1


def test_a_request_beyond_azures_minute_fails_alone(ask, azure):
    never = {"headers": {"Retry-After": "86400"}}
    azure.script = lambda s: said(AZURE_429, 429, **never) if len(s.prompt) > 99 else "Oslo"
    replies = ask("a" * 100, "b", "c" * 100, "d", model="azure:m", concurrency=1)
    assert [reply.status for reply in replies] == ["too_long", "ok"] * 2
    assert "Raise the deployment's limit" in replies[0].detail


def test_the_same_answer_to_a_size_that_got_through_stops_the_run(ask, azure):
    never = {"headers": {"Retry-After": "86400"}}
    azure.script = lambda s: said(AZURE_429, 429, **never) if s.prompt == "b" else "Oslo"
    with pytest.raises(RunStopped, match="1440 minutes"):
        ask("a", "b", model="azure:m", concurrency=1)


@pytest.mark.parametrize(("provider", "n_first_minute"), [("azure", 2), ("openai", 14)])
def test_azure_gives_no_unused_tokens_back(
    direct, ask, azure, monkeypatch, provider, n_first_minute
):
    from langgap.core.calls.endpoint import Pacer

    wait = Pacer.wait

    def stop_when_full(pacer, n_tokens, now):
        if wait(pacer, n_tokens, now):
            raise RunStopped("The minute is full.")
        return 0

    monkeypatch.setattr(Pacer, "wait", stop_when_full)
    direct.write("langgap.toml", f"endpoints.{provider}.tokens_per_minute = 2500")
    azure.script = lambda seen: "Oslo"
    with pytest.raises(RunStopped, match="minute is full"):
        ask(*map(str, range(30)), model=f"{provider}:m", limit=1000, concurrency=1)
    assert len(azure.seen) == n_first_minute
