"""A Dask cluster on loopback whose workers may not touch the flow's folder."""

import os
import sys

_OURS = ("OPENAI_", "DEEPL_", "LANGGAP_")
_barred = []


def _refuse_barred(event, arguments):
    is_file_event = event in ("open", "os.listdir", "os.scandir", "os.mkdir", "sqlite3.connect")
    if is_file_event and str(arguments[0]).startswith(tuple(_barred)):
        raise PermissionError(f"A worker has no {arguments[0]}")


def _settle(environment, barred, home):
    for name in [name for name in os.environ if name.startswith(_OURS)]:
        del os.environ[name]
    os.environ.update(environment)
    os.chdir(home)
    if not _barred:
        sys.addaudithook(_refuse_barred)
    _barred[:] = barred


def sign_calls():
    """Have a worker's key tell its process id."""
    os.environ["OPENAI_API_KEY"] += f"-{os.getpid()}"


class Workers:
    def __init__(self, client, home):
        self.client = client
        self.home = home

    def settle(self, folder, **changes):
        """Give the workers this process's keys and addresses, and bar them from a folder."""
        self.client.wait_for_workers(2, timeout=120)
        environment = {n: v for n, v in os.environ.items() if n.startswith(_OURS)} | changes
        self.client.run(_settle, environment, [str(folder)], self.home)
