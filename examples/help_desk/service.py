"""A small retrieval service: it answers with a paragraph from a folder of English text.

    python examples/help_desk/service.py examples/help_desk/pages --port 8000

POST {"question": "..."} to /ask. The reply has an `answer`, and the passages under `sources`.
With "stream": true they come as server-sent events, the answer word by word. With "session": "...",
a question that finds nothing by itself is taken to follow up the one before.

With --faq examples/help_desk/faq.csv it also answers that file's questions in four more languages.
Those replies have faults to find: German often says "du", Spanish leaves out steps, Arabic adds a
fee, and Japanese rewrites the product's name. All these files are model-written, with invented
facts.
"""

import argparse
import csv
import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import bm25s
import Stemmer

DECLINE = "I could not find that in the help pages."
CLOSING = "Can I help with anything else?"
N_PASSAGES = 3
MOST_BYTES = 100_000


@dataclass(frozen=True)
class Passage:
    file: str
    text: str


def terms(text: str) -> list[str]:
    # A stemmer may not be shared between threads.
    options = {"stopwords": "en_plus", "stemmer": Stemmer.Stemmer("english")}
    return bm25s.tokenize([text], return_ids=False, show_progress=False, **options)[0]


def read_passages(folder: Path) -> list[Passage]:
    """Return each paragraph of the folder's .txt and .md files, without the headings."""
    return [
        Passage(path.relative_to(folder).as_posix(), text)
        for path in sorted(folder.rglob("*"))
        if path.suffix in (".txt", ".md") and path.is_file()
        for block in re.split(r"\n\s*\n", path.read_text("utf-8-sig", errors="replace"))
        if terms(text := " ".join(re.sub(r"(?m)^#+ .*", "", block).split()))
    ]


def read_faq(path: Path) -> dict[str, tuple[str, str]]:
    """Return, for each translated question, the English one and the translated reply."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    english = {row["id"]: row["question"] for row in rows if row["language"] == "en"}
    return {row["question"]: (english[row["id"]], row["translated_reply"]) for row in rows}


class HelpDesk:
    def __init__(
        self, passages: list[Passage], faq: dict[str, tuple[str, str]] | None = None
    ) -> None:
        self.passages, self.faq = passages, faq or {}
        self.sessions: dict[str, str] = {}  # What each one last searched for.
        self._index = bm25s.BM25()
        self._index.index([terms(each.text) for each in passages], show_progress=False)

    def ask(self, question: str, session: str = "") -> dict[str, Any]:
        question, translated = self.faq.get(question, (question, ""))
        if not (found := self.search(question)) and session in self.sessions:
            found = self.search(question := f"{self.sessions[session]} {question}")
        if session:
            self.sessions[session] = question
        answer = translated or (self.write(question, found) if found else DECLINE)
        return {"answer": answer, "sources": list(map(asdict, found))}

    def stream(self, question: str, session: str) -> Iterator[dict[str, Any]]:
        reply = self.ask(question, session)
        yield {"sources": reply["sources"], "done": False}
        for word in re.findall(r"\s*\S+", reply["answer"]):
            yield {"answer": word, "done": False}
        yield {"done": True}

    def search(self, question: str) -> list[Passage]:
        """Return the best passages that share a term with the question."""
        if not (wanted := terms(question)):
            return []
        scores = self._index.get_scores(wanted)
        best = (-scores).argsort(kind="stable")[:N_PASSAGES]
        return [self.passages[index] for index in best if scores[index] > 0]

    def write(self, question: str, found: list[Passage]) -> str:
        return f"{found[0].text} {CLOSING}"


def make_server(desk: HelpDesk, port: int) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            if self.path != "/ask":
                self._reply(HTTPStatus.NOT_FOUND, {"error": "POST to /ask."})
            elif (asked := self._asked()) is None:
                self._reply(HTTPStatus.BAD_REQUEST, {"error": 'Send {"question": "..."}.'})
            elif asked.get("stream"):
                self._stream(desk.stream(asked["question"], asked["session"]))
            else:
                self._reply(HTTPStatus.OK, desk.ask(asked["question"], asked["session"]))

        def _asked(self) -> dict[str, Any] | None:
            try:
                size = min(MOST_BYTES, max(0, int(self.headers["Content-Length"])))
                asked = json.loads(self.rfile.read(size))
                is_valid = isinstance(asked["question"], str)
                return asked | {"session": str(asked.get("session") or "")} if is_valid else None
            except (KeyError, TypeError, ValueError):
                return None

        def _stream(self, events: Iterator[dict[str, Any]]) -> None:
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in events:
                self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

        def _reply(self, status: HTTPStatus, content: dict[str, object]) -> None:
            body = json.dumps(content).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    class Server(ThreadingHTTPServer):
        request_queue_size = 128  # With the usual 5, calls that come together wait for seconds.

    return Server(("127.0.0.1", port), Handler)


def main() -> None:
    parser = argparse.ArgumentParser(description="Answer questions from a folder of text.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--faq", type=Path, help="Questions and replies in other languages.")
    parser.add_argument("--port", type=int, default=8000)
    arguments = parser.parse_args()
    if not (passages := read_passages(arguments.folder)):
        parser.error(f"{arguments.folder} holds no text. Name a folder of .txt or .md files.")
    faq = arguments.faq and read_faq(arguments.faq)
    try:
        with make_server(HelpDesk(passages, faq), arguments.port) as server:
            print(f"Listening on http://127.0.0.1:{server.server_port}/ask", flush=True)
            server.serve_forever()
    except (OSError, OverflowError) as error:
        parser.error(f"cannot listen on port {arguments.port} ({error}). Choose another --port.")
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
