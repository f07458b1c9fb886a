"""A Prefect server on loopback, for users who have configured none.

Prefect's own temporary server outlives a killed parent, prints to its terminal, and shares one
database with any other run.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

import langgap.tasks  # noqa: F401  Turns Prefect's telemetry off before Prefect is loaded.

# isort: split
import httpx
import prefect
from prefect.settings import get_current_settings, temporary_settings

from langgap.core.errors import LanggapError, RunStopped
from langgap.core.store.layout import writing_to
from langgap.flows.server_process import ServerProcess, free_port, server_process, temporary_process

logger = logging.getLogger(__name__)


class Address(NamedTuple):
    api: str
    ui: str


def is_configured() -> bool:
    return bool(get_current_settings().api.url)


@contextmanager
def prefect_server(started: ServerProcess | None = None) -> Iterator[None]:
    """Use the configured server, or a temporary one that ends with the block."""
    if is_configured():
        with _configured():
            yield
        return
    with nullcontext(started) if started else temporary_process() as server, _using(server):
        yield


@contextmanager
def lasting_server(port: int, project: str) -> Iterator[Address]:
    """Use the configured server, or run one with a UI and a scheduler, whose database stays."""
    configured = get_current_settings()
    if configured.api.url:
        with _configured():
            yield Address(configured.api.url, configured.ui_url or configured.api.url)
        return
    # One database per project, or each would take the other's runs. It holds Secret blocks,
    # so it stays out of the data folder, which analysts read.
    folder = configured.home / f"langgap-{project}"
    with writing_to(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    url = f"http://127.0.0.1:{free_port(port)}"
    settings = {
        "PREFECT_SERVER_MEMO_STORE_PATH": str(folder / "memo.toml"),
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(configured.home / "langgap-ui"),
        # By default, any page open in a browser could read the Secret blocks.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": url,
    }
    logger.info("Starting a Prefect server, with its history and log in %s", folder)
    with server_process("lasting", folder, port, settings) as server, _using(server):
        yield Address(f"{url}/api", url)


@contextmanager
def _configured() -> Iterator[None]:
    """Check the user's server, and turn its failure at any time into a message."""
    url = httpx.URL(get_current_settings().api.url or "")
    try:
        with prefect.get_client(sync_client=True) as client:
            if error := client.api_healthcheck():
                raise error
        yield
    except LanggapError:
        raise
    except Exception as error:
        if not (fault := _fault_at(url, error)):
            raise
        raise RunStopped(
            f"The Prefect server at {url.host} {fault}. Finished calls are kept. Check it, or "
            "unset PREFECT_API_URL to run without one."
        ) from None


def _fault_at(url: httpx.URL, error: BaseException | None) -> str | None:
    """Say how a server failed, if that is what caused an error."""
    while error:
        if isinstance(error, httpx.HTTPError) and error.request.url.netloc == url.netloc:
            if isinstance(error, httpx.HTTPStatusError):
                return f"answers {error.response.status_code}"
            return "does not answer"
        error = error.__cause__ or error.__context__
    return None


@contextmanager
def _using(server: ServerProcess) -> Iterator[None]:
    needs_token = get_current_settings().server.api.csrf_protection_enabled
    # We know this server's version and settings, and asking it for them would take it 0.25 s.
    with temporary_settings(
        {
            "api.url": f"http://127.0.0.1:{server.port}/api",
            "client.server_version_check_enabled": False,
            "client.csrf_support_enabled": needs_token,
        }
    ):
        server.await_port()
        try:
            yield
        finally:
            _drain_clients()


def _drain_clients() -> None:
    """Send what is queued now: at exit the server is gone, and Prefect would keep trying."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=5)
    EventsWorker.drain_all(timeout=5)
