import gc
import os
import signal
import string
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.direct import DirectProject, leave_out_prefect
from tests.fixed_costs import EmptyStore, Warehouses, share_engines, write_one_authority
from tests.postgres import PostgresServer
from tests.project import Project
from tests.standin import OpenAiStandIn
from tests.standin_translation import DeepLStandIn

ROOT = Path(__file__).parent.parent
KEY = "sk-test-0123456789abcdef"
# A test gets the marker of each fixture that it uses, also through other fixtures.
MARKERS = {
    "prefect_api": "prefect",
    "postgres_server": "postgres",
    "browser": "browser",
    "ollama": "real_server",
    "llama_cpp": "real_server",
    "real_data": "real_data",
    "tiny_encoder": "model",
}


def pytest_configure(config):
    """Keep the developer's own servers, keys and folders out of the tests."""
    for name in list(os.environ):
        is_ours = name.startswith(("PREFECT_", "OPENAI_", "AZURE_", "DEEPL_", "LANGGAP_"))
        if is_ours and not name.startswith("LANGGAP_TEST_"):
            del os.environ[name]
    os.environ["PREFECT_HOME"] = str(ROOT / ".pytest_cache" / "prefect")
    os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
    Path(os.environ["PREFECT_HOME"]).mkdir(parents=True, exist_ok=True)
    authority = write_one_authority(ROOT / ".pytest_cache" / "authority.pem")
    os.environ["PREFECT_API_SSL_CERT_FILE"] = authority
    # A shell's background job ignores Ctrl-C, and so would every process that the tests start.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported here stays to the end, so the collector need never look through it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(50_000)  # As the command does.
        gc.enable()


def pytest_itemcollected(item):
    for fixture in MARKERS.keys() & item.fixturenames:
        item.add_marker(MARKERS[fixture])
    if item.path.is_relative_to(ROOT / "tests" / "models" / "local"):
        item.add_marker("model")


@pytest.fixture(autouse=True)
def _one_authority(request):
    """Only the tests marked `model` use TLS, for their downloads."""
    with pytest.MonkeyPatch.context() as patch:
        if not request.node.get_closest_marker("model"):
            for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
                patch.setenv(name, os.environ["PREFECT_API_SSL_CERT_FILE"])
            patch.setenv("SSL_CERT_DIR", "")
        # A run rewrites these, so they are put back afterwards.
        for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
            patch.setenv(name, value := os.environ.get(name, ""))
            if not value:
                del os.environ[name]
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real public data, holding `raw/` and `reference/`."""
    folder = os.environ.get("LANGGAP_TEST_DATA")
    if not folder:
        pytest.skip("LANGGAP_TEST_DATA is not set")
    return (ROOT / folder).resolve()


@pytest.fixture(scope="session")
def prefect_api():
    from langgap.flows.server import prefect_server  # noqa: I001  It turns telemetry off first.
    from prefect.settings import get_current_settings

    with prefect_server():
        yield get_current_settings().api.url


@pytest.fixture
def service(monkeypatch):
    with OpenAiStandIn() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server


@pytest.fixture
def deepl(monkeypatch):
    with DeepLStandIn() as server:
        monkeypatch.setenv("DEEPL_SERVER_URL", server.url)
        monkeypatch.setenv("DEEPL_AUTH_KEY", server.key)
        yield server


@pytest.fixture(scope="session")
def warehouses():
    return Warehouses()


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    return EmptyStore(tmp_path_factory.mktemp("empty"))


@pytest.fixture
def warm(monkeypatch, empty_store):
    """Spare a test DuckDB's start and a new store's. See tests/fixed_costs.py."""
    empty_store.share(monkeypatch)
    share_engines(monkeypatch)


@pytest.fixture
def folder(tmp_path, monkeypatch, warehouses):
    """`tmp_path`, moved to the same place for every test, since a warehouse holds its own path."""
    warehouses.share(monkeypatch)
    place = tmp_path.rename(tmp_path.with_name("project"))
    tmp_path.symlink_to(place)
    yield place
    tmp_path.unlink()
    place.rename(tmp_path)


@pytest.fixture
def project(folder, monkeypatch, capsys, prefect_api, service):
    """An empty folder to work in, with a Prefect server and a stand-in for OpenAI."""
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PREFECT_API_URL", prefect_api)
    return Project(folder, capsys)


@pytest.fixture
def direct(folder, monkeypatch, capsys, service, warm):
    """As `project`, but with no Prefect server. See tests/direct.py."""
    monkeypatch.chdir(folder)
    with ExitStack() as resources:
        leave_out_prefect(monkeypatch, resources)
        yield DirectProject(folder, capsys, resources)


@pytest.fixture
def public_data(real_data, monkeypatch):
    monkeypatch.setenv("LANGGAP_RAW_DIR", str(real_data / "raw"))
    return real_data


@pytest.fixture(scope="session")
def postgres_server():
    url = os.environ.get("LANGGAP_TEST_POSTGRES")
    if not url:
        pytest.skip("No PostgreSQL server. For one, run: .ci/with-postgres make test")
    with PostgresServer(url) as server:
        yield server


@pytest.fixture
def postgres(postgres_server, monkeypatch):
    """The address of an empty database, which is the cache."""
    url = postgres_server.new_database()
    monkeypatch.setenv("LANGGAP_CACHE_URL", url)
    return url


@pytest.fixture(scope="session")
def ollama():
    """The base URL of a real Ollama server, whose `smol` takes 256 tokens, and `roomy` 4,096."""
    return _real_server("LANGGAP_TEST_OLLAMA", "Ollama")


@pytest.fixture(scope="session")
def llama_cpp():
    """As `ollama`, for llama.cpp's server."""
    return _real_server("LANGGAP_TEST_LLAMA_CPP", "llama.cpp")


@pytest.fixture(scope="session")
def roomy_llama_cpp(llama_cpp):
    return _real_server("LANGGAP_TEST_LLAMA_CPP_ROOMY", "llama.cpp")


def _real_server(variable, name):
    return os.environ.get(variable) or pytest.skip(
        f"No {name} server. For one, run: .ci/install-servers && .ci/with-servers make test"
    )


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A random BERT of two layers that reads letters."""
    torch = pytest.importorskip("torch", reason="needs the local extra")
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("encoder")
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters]
    BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "intermediate_size": 24, "initializer_range": 0.3}
    config = BertConfig(vocab_size=len(tokens), num_hidden_layers=2, **sizes)
    BertModel(config).save_pretrained(folder)
    return folder
