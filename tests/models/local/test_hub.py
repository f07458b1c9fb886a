import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

COMMIT = "a" * 40


class Hub(BaseHTTPRequestHandler):
    """Serves the folder as `test/open` and, without its files, as `test/gated`."""

    def do_GET(self):
        file = self.server.folder / self.path.rpartition("/")[2]
        status, code, body = 200, "", b""
        if self.path.startswith(("/api/models/test/open", "/api/models/test/gated")):
            names = [path.name for path in self.server.folder.iterdir()]
            names += ["pytorch_model.bin", "tf_model.h5", "onnx/config.json", "trainer_state.json"]
            listing = {"id": "test/open", "siblings": [{"rfilename": name} for name in names]}
            body = json.dumps(listing).encode()
        elif self.path.startswith("/test/open/"):
            self.server.fetched.add(file.name)
            body = file.read_bytes()
        elif self.path.startswith("/test/gated/"):
            status, code = 403, "GatedRepo"
        else:
            status, code = 404, "RepoNotFound"
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(base_folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.fetched = base_folder, set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def run_against(hub, home, code):
    """Run code in a new process, since the hub client reads its address when it is imported."""
    opening = """
import logging, sys, threading
from langgap.core.errors import InputError
from langgap.core.models.model import Request
from langgap.core.models.local.backend import LocalBackend
from langgap.core.models.local.loading import locate
from langgap.core.settings import ModelSettings
assert not {"torch", "transformers"} & set(sys.modules)
logging.basicConfig(stream=sys.stdout, format="%(message)s")
logging.getLogger("langgap").setLevel("INFO")
def open_model(name):
    try:
        return LocalBackend(name, ModelSettings(), threading.Event())
    except InputError as error:
        print(error)
"""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    environment |= {"HF_HOME": str(home), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
    environment["no_proxy"] = "127.0.0.1"
    done = subprocess.run(
        [sys.executable, "-c", opening + code], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_unknown_and_gated_models_are_refused(hub, tmp_path):
    unknown, gated = run_against(hub, tmp_path, "open_model('test/no'); open_model('test/gated')")
    assert "neither a folder nor a model on Hugging Face" in unknown
    assert "is gated" in gated


def test_a_model_is_downloaded_quietly_once_and_then_needs_no_network(hub, base_folder, tmp_path):
    code = """
backend = open_model("test/open")
print(backend.identity.split()[0])
backend.send([Request("Hi", 2)], lambda _, reply: print(reply.finish))
"""
    identity = f"hf:test/open@{COMMIT}"
    assert run_against(hub, tmp_path, code) == [
        identity,
        "Downloading the weights of test/open from Hugging Face (first use only)",
        "length",
    ]
    assert hub.fetched == {path.name for path in base_folder.iterdir()}

    hub.shutdown()
    hub.server_close()
    # The same files load as before, so importing torch again would show nothing more.
    code = """
files = locate("test/open")
print(files.version(), files.missing_weights())
open_model("test/other")
"""
    found, absent = run_against(hub, tmp_path, code)
    assert found == f"test/open@{COMMIT} []"
    assert "is not downloaded and could not be fetched" in absent
