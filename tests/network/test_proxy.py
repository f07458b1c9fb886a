"""Runs behind a proxy that inspects TLS. Only the proxy knows the services' names."""

import os
import socket
import sys

import certifi
import pytest

from langgap.core.calls.download import fetch
from langgap.core.calls.network import authorities, client_options, prepare_network
from langgap.core.calls.progress import Job
from langgap.core.errors import InputError, RunStopped
from langgap.core.models.model import Request
from langgap.core.qa.options import QaOptions
from langgap.core.translation.translator import Source
from tests.apps.standin import AppStandIn
from tests.network.proxy import PASSWORD, SPELLINGS, USER, Authority, Proxy
from tests.project import question
from tests.standin_batch import BatchStandIn
from tests.standin_window import WindowStandIn

# OpenAI's SDK gives aiohttp the login in an older way.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:openai._vendor.*")

VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
CLIENTS = ("model", "deepl", "app", "download")
JOB = Job("answer", "en", 1)


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def proxy(authority, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    # This process has opted out of telemetry, and a user's shell has not.
    for name in ("DO_NOT_TRACK", "PREFECT_SERVER_ANALYTICS_ENABLED", "CI"):
        monkeypatch.delenv(name, raising=False)
    for name in VARIABLES:
        monkeypatch.setenv(name, "")
    with Proxy(authority) as server:
        monkeypatch.setenv("HTTPS_PROXY", server.url)
        monkeypatch.setenv("HTTP_PROXY", server.url)
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
        yield server


@pytest.fixture
def services(proxy, service, deepl, folder, monkeypatch):
    """Return a function that sets up a model, DeepL and an app behind the proxy."""

    def set_up(scheme="https"):
        for name, stand_in in {"model": service, "deepl": deepl, "app": app}.items():
            proxy.map(f"{name}.corp.invalid", stand_in)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{scheme}://model.corp.invalid/v1")
        monkeypatch.setenv("DEEPL_SERVER_URL", f"{scheme}://deepl.corp.invalid")
        section = app.section().replace(app.url, f"{scheme}://app.corp.invalid")
        (folder / "langgap.toml").write_text(section)

    with AppStandIn() as app:
        yield set_up


@pytest.fixture
def use(direct, services, service):
    """Return a function that makes one call with a kind of client, and says if it succeeded."""

    def use(client, scheme="https", n_attempts=8):
        services(scheme)
        with (direct.folder / "langgap.toml").open("a") as file:
            file.write(f"max_attempts = {n_attempts}\n")
            file.writelines(
                f"[endpoints.{s}]\nmax_attempts = {n_attempts}\n" for s in ("openai", "deepl")
            )
        if client == "download":
            fetch(f"{scheme}://app.corp.invalid/a", direct.folder / "a.json", None)
            return "word1" in (direct.folder / "a.json").read_text()
        if client == "deepl":
            translator = direct.study(lambda run, _: run, QaOptions()).providers.translator("deepl")
            translator.check("en", "de")
            return translator.translate([Source("Oslo")], "en", "de", JOB)[0].text == "Bfyb"
        name = {"model": "openai:m", "app": "app:desk"}[client]
        [row] = direct.ask([question(1)], models=name, judge="none")
        return row.answer == "word1" or row.detail

    return use


def stop_of(use, *arguments, **options):
    with pytest.raises((RunStopped, InputError)) as raised:
        use(*arguments, **options)
    message = str(raised.value)
    assert not any(each in message for each in (*SPELLINGS, "\n"))
    return message


@pytest.mark.parametrize("variable", VARIABLES)
def test_any_one_variable_gives_every_client_the_authority(use, authority, monkeypatch, variable):
    monkeypatch.setenv("SSL_CERT_FILE", certifi.where())  # As many systems set it.
    place = authority.file.parent if variable == "SSL_CERT_DIR" else authority.file
    monkeypatch.setenv(variable, str(place))
    assert [use(client) for client in CLIENTS] == [True] * 4


@pytest.mark.parametrize("url", ["{login}@{address}", "socks5h://{address}"])
def test_all_proxy_alone_serves_every_client(use, proxy, monkeypatch, url):
    monkeypatch.delenv("HTTP_PROXY")
    monkeypatch.delenv("HTTPS_PROXY")
    monkeypatch.setenv("all_proxy", url.format(login=f"{USER}:{PASSWORD}", address=proxy.address))
    assert [use(client) for client in CLIENTS] == [True] * 4


def test_a_window_and_a_batch_come_through(direct, proxy, monkeypatch):
    with WindowStandIn(512, "vllm") as stating, BatchStandIn() as batching:
        monkeypatch.setenv("OPENAI_BASE_URL", proxy.map("a.corp.invalid", stating) + "/v1")
        run = direct.study(lambda run, _: run, QaOptions())
        assert run.providers.model("openai:m").backend.window == 512
        monkeypatch.setenv("OPENAI_BASE_URL", proxy.map("b.corp.invalid", batching) + "/v1")
        batching.script = lambda seen: "Oslo"
        model = direct.study(lambda run, _: run, QaOptions(batch=True)).providers.model("openai:m")
        assert model.generate([Request("Where?", 9)], JOB)[0].text == "Oslo"
        assert len(batching.batched) == 1


def n_calls(proxy, client):
    """Count the connections, less the two that ask a model's window."""
    return len(proxy.asked) - 2 * (client == "model")


@pytest.mark.parametrize("client", CLIENTS)
def test_an_unknown_authority_stops_the_run_at_once(use, proxy, monkeypatch, client):
    monkeypatch.setenv("SSL_CERT_FILE", "")
    message = stop_of(use, client)
    assert "corp.invalid" in message
    assert "is not trusted (unable to get local issuer certificate)" in message
    assert (
        f"proxy at {proxy.address} (HTTPS_PROXY) signs with its own authority, set SSL" in message
    )
    assert n_calls(proxy, client) == 1


def test_a_certificate_for_another_name_is_not_blamed_on_the_authority(proxy, service, tmp_path):
    with pytest.raises(InputError, match=r"Hostname mismatch.*Check the address"):
        fetch(proxy.map("other.invalid", service), tmp_path / "a", None)


@pytest.mark.parametrize("scheme", ["https", "http"])
@pytest.mark.parametrize("client", CLIENTS)
def test_a_407_stops_the_run_at_once(use, proxy, client, scheme):
    proxy.refusal = 407
    wanted = f"proxy at {proxy.address} ({scheme.upper()}_PROXY) wants a valid login (HTTP 407)"
    assert wanted in stop_of(use, client, scheme)
    assert n_calls(proxy, client) == 1


@pytest.mark.parametrize("client", CLIENTS)
def test_a_proxy_that_blocks_fails_or_is_down_is_named(use, proxy, monkeypatch, client):
    monkeypatch.setattr("langgap.core.calls.download._WAITS_S", ())
    proxy.refusal = 403
    assert f"{proxy.address} (HTTPS_PROXY) refuses to connect to" in stop_of(use, client)
    proxy.refusal = 503
    assert f"{proxy.address} (HTTPS_PROXY) cannot reach" in stop_of(use, client, n_attempts=1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("https_proxy", f"http://{USER}:{PASSWORD}@{address}")
        assert f"annot reach the proxy at {address} (HTTPS" in stop_of(use, client, n_attempts=1)


@pytest.mark.parametrize("client", ["model", "app"])
def test_a_proxys_error_page_does_not_give_its_login_away(use, proxy, client):
    proxy.refusal = 503
    detail = use(client, "http", n_attempts=1)
    assert "HTTP 503: [key] [key]" in detail
    assert not any(each in detail for each in SPELLINGS)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_server_on_this_machine_is_reached_directly(direct, proxy, service, monkeypatch, host):
    monkeypatch.setenv("NO_PROXY", "other.invalid")
    monkeypatch.setenv("OPENAI_BASE_URL", service.url.replace("127.0.0.1", host) + "/v1")
    assert direct.ask([question(1)], judge="none")[0].answer == "word1"
    assert proxy.asked == []


@pytest.mark.parametrize(
    ("listed", "host", "is_direct"),
    [
        ("a.invalid, *.corp.invalid", "app.corp.invalid", True),
        ("corp.invalid", "notcorp.invalid", False),
        ("192.0.2.0/24", "192.0.2.7", True),
        ("192.0.2.0/24", "198.51.100.7", False),
        ("a.invalid,*", "b.invalid", True),
        ("fd00::/8,[fd00::1]", "[::1]:11434", True),
    ],
)
def test_no_proxy_is_read_as_people_write_it(proxy, monkeypatch, listed, host, is_direct):
    import httpx

    monkeypatch.setenv("NO_PROXY", listed)
    assert (client_options(f"https://{host}/v1")["proxy"] is None) == is_direct
    httpx.Client(verify=False).close()  # As Prefect makes it, which fails on what it cannot read.


@pytest.mark.parametrize("address", ["gopher://{}@h:1", "http://{}@h:port", "http://{}"])
def test_a_proxys_bad_address_is_not_repeated(proxy, monkeypatch, address):
    monkeypatch.setenv("HTTPS_PROXY", address.format(f"{USER}:{PASSWORD}"))
    assert "HTTPS_PROXY is not a proxy's address" in stop_of(prepare_network)


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (None, "no file of certificates"),
        ("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----", "is damaged"),
    ],
)
def test_a_bad_file_of_certificates_is_named(proxy, monkeypatch, tmp_path, content, fault):
    if content:
        (tmp_path / "ca.pem").write_text(content)
    monkeypatch.setenv("CURL_CA_BUNDLE", str(tmp_path / "ca.pem"))
    with pytest.raises(InputError, match=f"CURL_CA_BUNDLE.*{fault}"):
        prepare_network()


def test_the_public_authorities_stay_trusted_for_hosts_that_are_not_inspected(proxy):
    last = certifi.contents().rpartition("-----BEGIN")[2].strip()
    with open(authorities()) as file:  # noqa: PTH123
        assert last in file.read()


def test_a_whole_command_runs_behind_the_proxy(project, services, proxy, authority, monkeypatch):
    services()
    for name in ("PREFECT_API_URL", "HTTPS_PROXY", "HTTP_PROXY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("SSL_CERT_FILE", "")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(authority.file))
    monkeypatch.setenv("ALL_PROXY", f"socks://{proxy.address}")
    project.write(".env", f"https_proxy='{proxy.url}'\nHTTP_PROXY='{proxy.url}'\n")
    dataset = project.write("qa.jsonl", [question(1, answer="1234")])
    outcome = project.execute(
        *("qa", "--dataset", dataset, "--models", "openai:m,app:desk", "--judge", "none"),
        *("--languages", "de", "--context-language", "en", "--test-translator", "deepl"),
    )
    assert outcome.status == 0, outcome.err
    assert set(proxy.asked) == {f"{name}.corp.invalid" for name in ("model", "deepl", "app")}
    stored = [path.read_bytes() for path in (project.folder / "data").rglob("*") if path.is_file()]
    for content in (outcome.out.encode(), outcome.err.encode(), *stored):
        assert b"pr0xy" not in content


def test_a_flow_that_is_called_from_python_reaches_only_its_server(project, proxy, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL")
    program = (
        "from langgap.flows.document_qa import document_qa as f; f(models='openai:m', plan=True)"
    )
    outcome = project.execute("-c", program, program=sys.executable)
    assert (outcome.status, proxy.asked) == (0, []), outcome.err
