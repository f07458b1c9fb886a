"""A Prefect server on loopback, for users who have configured none.

Prefect's own temporary server outlives a killed parent, prints to its terminal, and shares one
database with any other run. Run as a module, this file is the server.
"""

import asyncio
import os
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

import prefect
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from langgap.core.errors import RunStopped

_START_SECONDS = 180


@contextmanager
def prefect_server() -> Iterator[None]:
    """Use the configured server, or a temporary one that ends with the block."""
    if get_current_settings().api.url:
        _check_configured()
        yield
        return
    with (
        tempfile.TemporaryDirectory(prefix="langgap-") as folder,
        _launch(Path(folder)) as url,
        temporary_settings({PREFECT_API_URL: url}),
    ):
        try:
            yield
        finally:
            _drain_clients()


def _check_configured() -> None:
    with prefect.get_client(sync_client=True) as client:
        if client.api_healthcheck():
            raise RunStopped(
                f"The Prefect server at {client.api_url.host} does not answer. Start it, or "
                "unset PREFECT_API_URL to run without one."
            )


@contextmanager
def _launch(folder: Path) -> Iterator[str]:
    port = _free_port()
    settings = {
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{folder / 'prefect.db'}",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    }
    with (folder / "log").open("wb") as log:
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(port), str(folder / "prefect.db")],
            env=os.environ | settings,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C must leave it up until the run's state is set.
        )
    with server:
        try:
            _await_port(server, port, folder / "log")
            yield f"http://127.0.0.1:{port}/api"
        finally:
            server.kill()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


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


def _serve(port: int, database: Path) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()

    import uvicorn
    from prefect.server.api.server import create_app

    _migrate(database)
    app = create_app(ephemeral=True)
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="error")


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _migrate(database: Path) -> None:
    """Make an empty database. Migrating takes seconds, so a copy is kept for next time."""
    from prefect.server.database import provide_database_interface

    template = get_current_settings().home / f"langgap-empty-{prefect.__version__}.db"
    with suppress(OSError):
        database.write_bytes(template.read_bytes())
        return
    asyncio.run(provide_database_interface().create_db())
    with suppress(OSError, sqlite3.Error), closing(sqlite3.connect(database)) as db:
        draft = template.with_suffix(f".{os.getpid()}")
        db.execute("vacuum into ?", [str(draft)])
        draft.replace(template)


if __name__ == "__main__":
    _serve(int(sys.argv[1]), Path(sys.argv[2]))
