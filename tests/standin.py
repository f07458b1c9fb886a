"""A loopback server that speaks the OpenAI protocol, with scripted replies."""

import asyncio
import inspect
import json
import re
import threading
import tomllib
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

from aiohttp import web

_PLANTED = tomllib.loads(
    (Path(__file__).parents[1] / "core/grading/planting.toml").read_text("utf-8")
)
DENIALS = ["That is wrong.", *(each["denial"].partition("{}")[2] for each in _PLANTED.values())]


@dataclass
class Seen:
    """A request that reached the server."""

    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def is_judge(self):
        return "Candidate answer:" in self.prompt or "Is your answer correct?" in self.prompt

    @property
    def is_about_declining(self):
        return "\nReply: " in self.prompt

    @property
    def checks(self):
        """The checks that a strong judge is asked to decide. None for any other prompt."""
        shape = re.search(r"^Write only this JSON: (.*)$", self.prompt, re.MULTILINE)
        return shape and re.findall(r'"([\w-]+)": \{"reason"', shape[1])

    def text(self, label):
        """Return the first quoted text after a label in a judge's prompt, or None."""
        quoted = rf'^{label}: (?:("{{3,}}) (.*?) \1|"([^"]*)")'
        found = re.search(quoted, self.prompt, re.MULTILINE | re.DOTALL)
        return found and (found[2] or found[3])

    @property
    def sources(self):
        texts = (self.text(f"Source {place}") for place in count(1))
        return list(takewhile(bool, texts))

    @property
    def is_writing(self):
        """Whether it asks for a question as a customer would put it."""
        return self.prompt.startswith("You write a test")

    @property
    def is_vetting(self):
        """Whether it asks if a translated question means what its original does."""
        return self.prompt.startswith("Compare a question")


def completion(text, finish="stop", **message):
    return {
        "choices": [{"message": {"content": text, **message}, "finish_reason": finish}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10},
    }


def findings(declined=False, **checks):
    """Return a strong judge's reply. A check is True, False, or the reason why it fails."""
    found = {
        name: {"reason": said if isinstance(said, str) else "As read.", "passed": said is True}
        for name, said in checks.items()
    }
    return json.dumps({**found, "declined": declined})


def written(question, *spans):
    """Return a writer's reply in the support style, with each span as its own point."""
    return json.dumps({"question": question, "points": [{"span": s, "point": s} for s in spans]})


def error(status, code=None, message="It went wrong.", headers=None, **more):
    body = {"error": {"code": code, "message": message, **more}}
    return web.json_response(body, status=status, headers=headers)


def field(prompt, label):
    """Return the text after a label in one of the default prompts."""
    return re.search(rf"^{label}: (.*)$", prompt, re.MULTILINE)[1]


def reader(seen):
    """Answer with the passage's last word, and judge by equality with a gold answer."""
    if seen.is_about_declining:
        return "No"
    if seen.is_judge:
        golds = field(seen.prompt, "Correct answer").split(" or ")
        return "Yes" if field(seen.prompt, "Candidate answer") in golds else "No"
    return seen.prompt.rpartition("\n\nQuestion: ")[0].split()[-1].rstrip(".")


def judge(seen):
    """Pass an answer that holds each point of the gold one, unless it is the audit's denial."""
    gold, answer = (
        seen.text(f"{kind} answer") or field(seen.prompt, f"{kind} answer")
        for kind in ("Correct", "Candidate")
    )
    points = (line.removeprefix("- ").rstrip(".") for line in gold.splitlines())
    is_denial = any(words in answer for words in DENIALS)
    return "Yes" if all(point in answer for point in points) and not is_denial else "No"


def checker(seen, check):
    """Fail `grounded` for a number that nothing gave, and other checks for the audit's slip."""
    reply = seen.text("Candidate answer")
    if check == "grounded":
        given = " ".join([*seen.sources, seen.text("Question")])
        numbers = re.findall(r"\d+", re.sub(r"(?m)^\d+[.)] |\[\d+\]", "", reply))
        unbacked = set(map(int, numbers)) - set(map(int, re.findall(r"\d+", given)))
        return f"No source has «{min(unbacked)}»." if unbacked else True
    if check == "answered":
        dodges = (each[kind] for each in _PLANTED.values() for kind in ("evasion", "not_known"))
        return "It gives no answer." if reply in dodges else True
    wrong = "formal" if check == "informal" else "informal"
    slips = (each[wrong] for each in _PLANTED.values() if wrong in each and each[wrong] in reply)
    return next((f"«{slip}» is {wrong}." for slip in slips), True)


class Loopback:
    """Serves `self.routes()` on a thread of its own."""

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        app = web.Application(client_max_size=2**28)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()  # This thread may have Playwright's loop.
        asyncio.run_coroutine_threadsafe(self._runner.setup(), self._loop).result()
        site = web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024)
        asyncio.run_coroutine_threadsafe(site.start(), self._loop).result()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


class OpenAiStandIn(Loopback):
    """`script` gets each request, and gives a reply's text, a JSON body or a whole response.

    Where a strong judge is asked, the script's "Yes" or "No" is its finding on `correct`. The other
    checks are put to `checker`, and the reply to `declines`.
    """

    def __init__(self):
        self.script = reader
        self.vetter = lambda seen: "same"
        self.checker = checker
        self.declines = lambda reply: False
        self.delay = 0
        self.seen = []
        self.embedder = lambda text: [1, 0]
        self.embedded = []
        self.in_flight = 0
        self.most_in_flight = 0

    @property
    def answer_calls(self):
        others = (seen for seen in self.seen if not seen.is_vetting)
        return [seen for seen in others if not (seen.is_judge or seen.is_about_declining)]

    @property
    def judge_calls(self):
        return [seen for seen in self.seen if seen.is_judge]

    def routes(self):
        return [
            web.post("/{prefix:.*}chat/completions", self._complete),
            web.post("/{prefix:.*}embeddings", self._embed),
        ]

    async def _embed(self, request):
        """`embedder` gives a text's vector, or a whole response. A token is a word."""
        self.embedded.append(texts := (await request.json())["input"])
        vectors = list(map(self.embedder, texts))
        if isinstance(vectors[0], web.Response):
            return vectors[0]
        data = [{"index": n, "embedding": each} for n, each in enumerate(vectors)]
        usage = {"prompt_tokens": sum(len(text.split()) for text in texts)}
        return web.json_response({"data": data[::-1], "usage": usage})

    def findings(self, seen, is_right):
        """Return a strong judge's reply. A test may replace this, to spoil it."""
        found = {n: is_right if n == "correct" else self.checker(seen, n) for n in seen.checks}
        return findings(self.declines(seen.text("Candidate answer")), **found)

    async def _complete(self, request):
        seen = Seen(request.path_qs, dict(request.headers), await request.json())
        self.seen.append(seen)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            if self.delay:  # Even a sleep of 0 would let a later request into `seen` first.
                await asyncio.sleep(self.delay)
            if seen.checks is not None and "correct" not in seen.checks:
                reply = "Yes"
            else:
                reply = (self.vetter if seen.is_vetting else self.script)(seen)
            if inspect.isawaitable(reply):
                reply = await reply
            if seen.checks is not None and reply in ("Yes", "No"):
                reply = self.findings(seen, reply == "Yes")
        except (TypeError, IndexError, KeyError) as fault:  # A 500 would be retried for a minute.
            reply = error(400, message=f"The script did not expect this prompt: {fault!r}")
        finally:
            self.in_flight -= 1
        if reply is ConnectionResetError:
            request.transport.abort()
            return web.Response()
        if isinstance(reply, str):
            reply = completion(reply)
        return web.json_response(reply) if isinstance(reply, dict) else reply
