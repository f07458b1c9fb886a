"""Start and end the process of a local Prefect server.

This imports no Prefect, so that a command can start the server first and import side by side.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from langgap.core.errors import InputError, RunStopped
from langgap.core.store.layout import writing_to
from langgap.flows import server_main

_START_SECONDS = 180


@dataclass(frozen=True)
class ServerProcess:
    process: subprocess.Popen[bytes]
    port: int
    log: Path

    def is_listening(self) -> bool:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), timeout=1):
            return True
        return False

    def await_port(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            if self.is_listening():
                return
            time.sleep(0.02)
        last_words = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise RunStopped(
            f"The local Prefect server did not start ({last_words or 'it timed out'}). "
            "Try again, or set PREFECT_API_URL to a running one."
        )


@contextmanager
def temporary_process() -> Iterator[ServerProcess]:
    """Start a server that ends with the block, and its database with it."""
    settings = {
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",  # Its database is made up to date.
    }
    with (
        tempfile.TemporaryDirectory(prefix="langgap-") as folder,
        server_process("temporary", Path(folder), free_port(0), settings) as server,
    ):
        yield server


@contextmanager
def server_process(
    kind: Literal["temporary", "lasting"], folder: Path, port: int, settings: dict[str, str]
) -> Iterator[ServerProcess]:
    """Start a server that ends with the block, and do not wait for it."""
    database = folder / "prefect.db"
    url = f"sqlite+aiosqlite:///{quote(os.fsencode(database))}"
    # The server reads this as it imports Prefect, so `langgap.tasks` would opt out too late there.
    defaults = {"PREFECT_SERVER_ANALYTICS_ENABLED": "false"}
    settings = settings | {"PREFECT_SERVER_DATABASE_CONNECTION_URL": url}
    with writing_to(folder), (folder / "log").open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", server_main.__name__, kind, str(port), database],
            env=defaults | os.environ | settings,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C must leave it up until the run's state is set.
        )
    with process:
        try:
            yield ServerProcess(process, port, folder / "log")
        finally:
            if kind == "lasting":
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(server_main.STOP_SECONDS)
            process.kill()


def free_port(wanted: int) -> int:
    """Return the wanted port, or any for 0."""
    try:
        with socket.create_server(("127.0.0.1", wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        raise InputError(
            f"Port {wanted} is taken or not allowed. Choose another with --port. If a Prefect "
            f"server is there, set PREFECT_API_URL=http://127.0.0.1:{wanted}/api to use it."
        ) from None
