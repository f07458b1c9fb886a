"""`langgap serve` as a process, with its own Prefect server and a stand-in for OpenAI."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx

from tests.project import COMMAND, Project

PREFECT = Path(sys.executable).with_name("prefect")

# Loaded by every Python process under test.
_LOOPBACK_ONLY = """
import sys

def guard(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    if host not in (None, "127.0.0.1", "::1", "localhost"):
        with open({record!r}, "a") as record:
            print(host, file=record)
        raise OSError("Only loopback is allowed.")

sys.addaudithook(guard)
"""
QA = "document-qa/default"
BLOCK_KEY = "sk-block-0123456789abcdef"


def save_secret(api_url, name, value):
    from langgap.tasks.stage import Secret  # noqa: I001  It turns telemetry off first.
    from prefect.settings import PREFECT_API_URL, temporary_settings

    with temporary_settings({PREFECT_API_URL: api_url}):
        Secret(value=value).save(name, overwrite=True)


def until(condition, seconds=120):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "Waited in vain."
        time.sleep(0.2)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def processes_in(folder):
    """Return the ids of the other processes that work in a folder."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with suppress(OSError):
            if link.readlink() == folder and int(link.parent.name) != os.getpid():
                found.append(int(link.parent.name))
    return found


def loopback_only(folder):
    """Return an environment in which other hosts are refused, and listed in `outside`."""
    (folder / "site").mkdir()
    script = _LOOPBACK_ONLY.format(record=str(folder / "outside"))
    (folder / "site" / "sitecustomize.py").write_text(script)
    paths = filter(None, [str(folder / "site"), os.environ.get("PYTHONPATH")])
    return {"PYTHONPATH": os.pathsep.join(paths)}


class Api:
    """A Prefect server, as its UI sees it."""

    def __init__(self, url):
        self.url = url

    def call(self, path, body=None, method=None):
        method = method or ("GET" if body is None else "POST")
        for _ in range(10):
            response = httpx.request(method, f"{self.url}/{path}", json=body, timeout=60)
            if response.status_code != 503:  # Its database was busy.
                break
            time.sleep(0.2)
        return response.raise_for_status().json() if response.content else None

    def deployment(self, name):
        return self.call(f"deployments/name/{name}")

    def start(self, name, **parameters):
        path = f"deployments/{self.deployment(name)['id']}/create_flow_run"
        return self.call(path, {"parameters": parameters})["id"]

    def runs(self, name):
        chosen = {"deployment_id": {"any_": [self.deployment(name)["id"]]}}
        return self.call("flow_runs/filter", {"flow_runs": chosen, "sort": "START_TIME_DESC"})

    def end_of(self, run_id):
        def final_state():
            state = self.call(f"flow_runs/{run_id}")["state"]
            return state["type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and state

        return until(final_state)

    def parts(self, kind, run_id):
        """Return a flow run's logs, artifacts or task_runs."""
        return self.call(f"{kind}/filter", {kind: {"flow_run_id": {"any_": [run_id]}}})


class Served(Project):
    def __init__(self, folder, service):
        super().__init__(folder, capsys=None)
        self.service = service
        self.port = free_port()
        self.api = Api(f"http://127.0.0.1:{self.port}/api")
        self.process = None
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("PREFECT_", "OPENAI_", "DO_NOT_TRACK"))
        }
        self._environment = kept | loopback_only(folder)
        self._environment |= {
            "PREFECT_HOME": str(folder / "home"),
            "OPENAI_BASE_URL": f"{service.url}/v1",
        }
        (folder / "home").mkdir()
        for template in Path(os.environ["PREFECT_HOME"]).glob("langgap-empty-*.db"):
            (folder / "home" / template.name).symlink_to(template)

    @property
    def output(self):
        return (self.folder / "output").read_text(encoding="utf-8")

    def start(self):
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                [COMMAND, "serve", "--port", str(self.port)],
                cwd=self.folder,
                env=self._environment,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        until(lambda: "Ctrl-C" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output

    def ended(self):
        """Wait for a clean end."""
        process, self.process = self.process, None
        assert process.wait(60) == 0, self.output
        assert "Traceback" not in self.output
        assert processes_in(self.folder) == []
        assert not (self.folder / "outside").exists()

    def stop(self):
        self.process.terminate()
        self.ended()

    def prefect(self, *arguments):
        env = self._environment | {"PREFECT_API_URL": self.api.url, "DO_NOT_TRACK": "1"}
        done = subprocess.run([PREFECT, *arguments], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
