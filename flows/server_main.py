"""Be a local Prefect server. `server_process` runs this module.

A small run mostly waits for this start, so it imports nothing that the server can do without.
"""

import asyncio
import gc
import os
import shutil
import signal
import sqlite3
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

STOP_SECONDS = 5


def serve(is_temporary: bool, port: int, database: Path) -> None:
    gc.disable()  # Collecting would take a fifth of the start.
    threading.Thread(target=_end_with_parent, args=[is_temporary, database], daemon=True).start()

    import langgap.tasks  # noqa: F401  Turns Prefect's telemetry off before Prefect is loaded.

    # isort: split
    import uvicorn
    from prefect.server.api.server import create_app

    if not database.exists():
        _migrate(database)
    # Nobody reads a temporary server's history, so it needs none of the services that keep it.
    app = create_app(ephemeral=is_temporary, webserver_only=is_temporary)
    gc.freeze()
    gc.enable()
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="error", timeout_graceful_shutdown=1)


def _end_with_parent(is_temporary: bool, database: Path) -> None:
    os.read(sys.stdin.fileno(), 1)
    if is_temporary:
        for _ in range(2):  # The database may add a file while the first pass runs.
            shutil.rmtree(database.parent, ignore_errors=True)
    else:
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(STOP_SECONDS)
    os._exit(0)


def _migrate(database: Path) -> None:
    """Make an empty database. Migrating would more than double the start, so a copy is kept."""
    import prefect
    from prefect.server.database import provide_database_interface
    from prefect.settings import get_current_settings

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
    serve(sys.argv[1] == "temporary", int(sys.argv[2]), Path(sys.argv[3]))
