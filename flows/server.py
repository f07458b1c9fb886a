"""A Prefect server on loopback, for users who have configured none.

Prefect's own temporary server outlives a killed parent, prints to its terminal, and shares one
database with any other run. Run as a module, this file is the server.
"""

import asyncio
import logging
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import prefect
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from langgap.core.errors import InputError, RunStopped
from langgap.core.store.faults import writing_to

logger = logging.getLogger(__name__)

_DB = "prefect.db"
_START_SECONDS = 180
_STOP_SECONDS = 5


class Address(NamedTuple):
    api: str
    ui: str


@contextmanager
def prefect_server() -> Iterator[None]:
    """Use the configured server, or a temporary one that ends with the block."""
    if get_current_settings().api.url:
        _check_configured()
        yield
        return
    with tempfile.TemporaryDirectory(prefix="langgap-") as folder:
        settings = {
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
            "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
        }
        with _launch("temporary", Path(folder), _free_port(0), settings):
            yield


@contextmanager
def lasting_server(port: int, project: str) -> Iterator[Address]:
    """Use the configured server, or run one with a UI and a scheduler, whose database stays."""
    configured = get_current_settings()
    if configured.api.url:
        _check_configured()
        yield Address(configured.api.url, configured.ui_url or configured.api.url)
        return
    # One database per project, or each would take the other's runs. It holds Secret blocks,
    # so it stays out of the data folder, which analysts read.
    folder = configured.home / f"langgap-{project}"
    with writing_to(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    url = f"http://127.0.0.1:{_free_port(port)}"
    settings = {
        "PREFECT_SERVER_MEMO_STORE_PATH": str(folder / "memo.toml"),
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(configured.home / "langgap-ui"),
        # By default, any page open in a browser could read the Secret blocks.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": url,
    }
    logger.info("Starting a Prefect server, with its history and log in %s", folder)
    with _launch("lasting", folder, port, settings):
        yield Address(f"{url}/api", url)


def _check_configured() -> None:
    with prefect.get_client(sync_client=True) as client:
        if client.api_healthcheck():
            raise RunStopped(
                f"The Prefect server at {client.api_url.host} does not answer. Start it, or "
                "unset PREFECT_API_URL to run without one."
            )


@contextmanager
def _launch(kind: str, folder: Path, port: int, settings: dict[str, str]) -> Iterator[None]:
    database = {"PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{folder / _DB}"}
    with writing_to(folder), (folder / "log").open("wb") as log:
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, kind, str(port), str(folder)],
            env=os.environ | settings | database,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C must leave it up until the run's state is set.
        )
    with server:
        try:
            _await_port(server, port, folder / "log")
            with temporary_settings({PREFECT_API_URL: f"http://127.0.0.1:{port}/api"}):
                try:
                    yield
                finally:
                    _drain_clients()
        finally:
            if kind == "lasting":
                server.terminate()
                with suppress(subprocess.TimeoutExpired):
                    server.wait(_STOP_SECONDS)
            server.kill()


def _free_port(wanted: int) -> int:
    """Return the wanted port, or any for 0."""
    try:
        with socket.create_server(("127.0.0.1", wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        raise InputError(
            f"Port {wanted} is taken or not allowed. Choose another with --port. If a Prefect "
            f"server is there, set PREFECT_API_URL=http://127.0.0.1:{wanted}/api to use it."
        ) from None


def _await_port(server: subprocess.Popen[bytes], port: int, log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
            return
        time.sleep(0.05)
    last_words = log.read_text(errors="replace").strip().rpartition("\n")[2]
    raise RunStopped(
        f"The local Prefect server did not start ({last_words or 'it timed out'}). "
        "Try again, or set PREFECT_API_URL to a running one."
    )


def _drain_clients() -> None:
    """Send what is queued now: at exit the server is gone, and Prefect would keep trying."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=5)
    EventsWorker.drain_all(timeout=5)


def _serve(is_temporary: bool, port: int, folder: Path) -> None:
    threading.Thread(target=_end_with_parent, args=[is_temporary, folder], daemon=True).start()

    import uvicorn
    from prefect.server.api.server import create_app

    if not (folder / _DB).exists():
        _migrate(folder / _DB)
    app = create_app(ephemeral=is_temporary)
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="error", timeout_graceful_shutdown=1)


def _end_with_parent(is_temporary: bool, folder: Path) -> None:
    os.read(sys.stdin.fileno(), 1)
    if is_temporary:
        for _ in range(2):  # The database may add a file while the first pass runs.
            shutil.rmtree(folder, ignore_errors=True)
    else:
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_STOP_SECONDS)
    os._exit(0)


def _migrate(database: Path) -> None:
    """Make an empty database. Migrating takes seconds, so a copy is kept for next time."""
    from prefect.server.database import provide_database_interface

    template = get_current_settings().home / f"langgap-empty-{prefect.__version__}.db"
    with suppress(OSError):
        Path(shutil.copyfile(template, database.with_suffix(".draft"))).replace(database)
        return
    asyncio.run(provide_database_interface().create_db())
    with suppress(OSError, sqlite3.Error), closing(sqlite3.connect(database)) as db:
        draft = template.with_suffix(f".{os.getpid()}")
        db.execute("vacuum into ?", [str(draft)])
        draft.replace(template)


if __name__ == "__main__":
    _serve(sys.argv[1] == "temporary", int(sys.argv[2]), Path(sys.argv[3]))
