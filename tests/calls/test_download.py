import hashlib
import io
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from langgap.core.calls.download import fetch
from langgap.core.errors import InputError
from tests.datasets.test_belebele import lines
from tests.datasets.test_datasets import load

BODY = b"""{"data": [{"paragraphs": [{"context": "c", "qas": [
    {"id": "1", "question": "q", "answers": [{"text": "a"}]}]}]}]}"""
SHA256 = hashlib.sha256(BODY).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        fault = self.server.faults.pop(0) if self.server.faults else None
        self.send_response(fault if isinstance(fault, int) else 200)
        self.send_header("Content-Type", "text/html" if fault == "page" else "text/plain")
        self.send_header("Content-Length", str(len(self.server.body)))
        self.end_headers()
        self.wfile.write(BODY[:9] if fault == "cut" else self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def direct_and_quick(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr("langgap.core.calls.download._WAITS_S", (0, 0))


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.faults, server.body = [], [], BODY
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_passing_faults_are_retried(server, tmp_path):
    server.faults = [503, "cut"]
    fetch(server.url, tmp_path / "new" / "a.json", SHA256)
    assert [path.read_bytes() for path in (tmp_path / "new").iterdir()] == [BODY]


@pytest.mark.parametrize(
    ("faults", "sha256", "message", "n_requests"),
    [
        ([500] * 9, None, "HTTP 500", 3),
        ([404], None, "HTTP 404", 1),
        (["page"], None, "a web page", 1),
        ([], "0" * 64, "checksum", 1),
    ],
)
def test_a_failed_download_leaves_nothing(server, tmp_path, faults, sha256, message, n_requests):
    server.faults = list(faults)
    with pytest.raises(InputError, match=message):
        fetch(server.url, tmp_path / "a.json", sha256)
    assert (len(server.paths), list(tmp_path.iterdir())) == (n_requests, [])


@pytest.mark.parametrize("is_listening", [False, True])
def test_with_no_reply_the_message_says_what_to_put_where(tmp_path, monkeypatch, is_listening):
    monkeypatch.setattr("langgap.core.calls.download._SILENCE_S", 0.05)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if is_listening:
            silent.listen()
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/a.json"
        with pytest.raises(InputError) as raised:
            fetch(url, tmp_path / "a.json", None)
    assert f"Download {url} yourself and save it as {tmp_path / 'a.json'}" in str(raised.value)


def test_an_unwritable_folder_is_reported_before_any_request(server, tmp_path):
    (tmp_path / "raw").touch()  # Unlike a folder's permissions, this stops root too.
    with pytest.raises(InputError, match=f"cannot be written to.*Download {server.url}"):
        fetch(server.url, tmp_path / "raw" / "a.json", None)
    assert not server.paths


def test_a_public_data_set_is_downloaded_once_from_its_pinned_commit(server, tmp_path):
    for _ in range(2):
        dataset = load("heq", split="train", raw_dir=tmp_path, base_url=server.url)
    assert [(file.path, file.sha256) for file in dataset.files] == [
        (tmp_path / "heq" / "train v1.1.json", SHA256)
    ]
    assert server.paths == [
        "/NNLP-IL/Hebrew-Question-Answering-Dataset/f46d2ff1b796a95e897530f167ae0d5bed123fe1"
        "/data/data%20v1.1/train%20v1.1.json"
    ]


def test_a_public_download_is_checked(server, tmp_path):
    with pytest.raises(InputError, match=r"xquad\.en\.json could not be downloaded: its checksum"):
        load("xquad", raw_dir=tmp_path, base_url=server.url)


def packed(members):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return archive.getvalue()


def test_an_archive_is_downloaded_once_and_none_of_its_paths_is_followed(server, tmp_path):
    names = ("eng_Latn", "../../swh_Latn", "/top/amh_Ethi", "../unasked")
    server.body = packed({f"{name}.jsonl": lines(name[-8:]) for name in names})
    options = {"raw_dir": tmp_path / "raw", "base_url": server.url}
    for language in ("sw", "am"):
        assert len(load("belebele", languages=[language], **options).items[language]) == 12
    assert server.paths == ["/belebele/Belebele.zip"]
    assert {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()} == {
        f"raw/belebele/{name}"
        for name in ("Belebele.zip", "eng_Latn.jsonl", "swh_Latn.jsonl", "amh_Ethi.jsonl")
    }


def test_a_split_of_mlqa_comes_from_its_archive(server, tmp_path):
    name = "test/test-context-en-question-en.json"
    server.body = packed({f"MLQA_V1/{name}": BODY})
    load("mlqa", split="test", languages=["en"], raw_dir=tmp_path, base_url=server.url)
    assert (server.paths, (tmp_path / "mlqa" / name).read_bytes()) == (["/MLQA/MLQA_V1.zip"], BODY)


@pytest.mark.parametrize(
    ("body", "faults", "message", "kept"),
    [
        (BODY, [503] * 3, r"HTTP 503\. Download http.*Belebele\.zip yourself and save it as", []),
        (BODY, [], "damaged or incomplete", []),
        (packed({"a.jsonl": ""}), [], "holds no files named eng_Latn", ["Belebele.zip"]),
        (packed({"eng_Latn.jsonl": " " * 9000}), [], "more than the limit", ["Belebele.zip"]),
    ],
    ids=["unreachable", "damaged", "incomplete", "too large"],
)
def test_a_bad_archive_unpacks_nothing(server, tmp_path, monkeypatch, body, faults, message, kept):
    monkeypatch.setattr("langgap.core.files.text.MAX_FILE_BYTES", 5000)
    server.body, server.faults = body, faults
    with pytest.raises(InputError, match=message):
        load("belebele", raw_dir=tmp_path, base_url=server.url)
    assert [path.name for path in (tmp_path / "belebele").iterdir()] == kept
