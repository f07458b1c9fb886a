"""A loopback server that speaks the OpenAI protocol, waits before each reply, and keeps count.

It reads HTTP by hand, since a web framework would take processor time from the tool under test.
"""

import asyncio
import json
import random
import re
import threading
import time
import zlib
from contextlib import contextmanager
from dataclasses import dataclass, field

from traffic import WORDS

from langgap.core.text.languages import language_name
from langgap.core.text.scripts import length

ONE_SLOW_IN = 200
PLANTED = re.compile(r"\[the judge says (\w+)\]")  # In a question.
CHOSEN = re.compile(r"\[the model says (\w+)\]")
CHECK = re.compile(r'"([\w-]+)": \{"reason"')  # In the JSON that a judge is asked for.
ARTICLES = ("A", "An", "The")  # At a reply's end, one would count as a word of its own.
TO_TRANSLATE = re.compile(r"(?s)Translate from [^\n]+ to ([^\n]+):\n\n(.*)")
TO_ASK_ABOUT = re.compile(r"(?s)\nPassage: (.*?)(?:\nWhole text: |$)")
WORDS_BY_NAME = {language_name(code): words.split() for code, (_, words) in WORDS.items()}
LENGTH = re.compile(rb"(?i)\r\ncontent-length: *(\d+)")


@dataclass
class Tally:
    n_calls: int = 0
    n_in_flight: int = 0
    most_in_flight: int = 0
    waiting: float = 0.0  # Seconds, over all calls.
    first_call_at: float = 0.0  # By `time.perf_counter`.
    replied_at: float = 0.0  # Last.
    prompts: set = field(default_factory=set)  # Hashed, without white space or quotation marks.


def reply_to(prompt, number):
    """Return a reply of the kind that a prompt asks for. `number` is a hash of the prompt."""
    if "Candidate answer:" in prompt:
        return judgement(prompt, number)
    if chosen := CHOSEN.search(prompt):
        return chosen[1]
    if choices := prompt.partition("copied word for word:\n")[2].splitlines():
        return choices[number % len(choices)]
    if given := TO_TRANSLATE.fullmatch(prompt):
        return translation(given[2], given[1], random.Random(number))
    if prompt.startswith("You write a test"):
        return written_question(TO_ASK_ABOUT.search(prompt)[1], random.Random(number))
    passage, _, question = prompt.partition("Passage: ")[2].rpartition("\n\nQuestion: ")
    return answer(passage, question, number) if passage else ("Yes", "No")[number % 2]


def judgement(prompt, number):
    planted = PLANTED.search(prompt)
    is_right = planted[1] == "Yes" if planted else number % 3 > 0
    findings = {
        check: {"reason": "As read.", "passed": is_right or check != "correct"}
        for check in CHECK.findall(prompt)
    }
    return json.dumps(findings | {"declined": False})


def translation(text, language, rng):
    """Return words of a language that are as long as the text, and the text's numbers."""
    words, n_left = re.findall(r"\S*\d\S*", text), length(text)
    while n_left > 0:
        words.append(rng.choice(WORDS_BY_NAME[language]))
        n_left -= length(words[-1])
    return f"{' '.join(words)}."


def written_question(passage, rng):
    words = passage.split()
    start = rng.randrange(max(1, len(words) - 8))
    span = " ".join(words[start : start + 8]).strip('"')
    question = f"What should I know about the {' and the '.join(rng.choices(words, k=4))}?"
    return json.dumps({"question": question, "points": [{"span": span, "point": span}]})


def answer(passage, question, number):
    """Mostly quote the passage. One answer in four is not in it, and has its language checked."""
    if number % 4 == 0:
        first, *rest = question.removesuffix("Answer:").split()
        return " ".join([*rest, *[first] * (first not in ARTICLES)])
    words = passage.split()
    start = number // 4 % len(words)
    return " ".join(words[start : start + 3])[:40].strip()


class Connection(asyncio.Protocol):
    def __init__(self, model):
        self.model = model
        self.received = b""
        self.waiting_in = None  # The tally that counts this connection's call in flight.

    def connection_lost(self, error):
        self.end_call()

    def end_call(self):
        if self.waiting_in:
            self.waiting_in.n_in_flight -= 1
            self.waiting_in = None

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.received += data
        head, is_whole, body = self.received.partition(b"\r\n\r\n")
        if is_whole and head.startswith(b"GET"):
            self.received = b""
            self.transport.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
        elif is_whole and len(body) >= int(LENGTH.search(head)[1]):
            self.received = b""
            self.take(json.loads(body))

    def take(self, request):
        prompt, tally = request["messages"][-1]["content"], self.model.tally
        essence = "".join(prompt.replace('"', "").split()).encode()
        tally.prompts.add(hash(essence))
        tally.first_call_at = tally.first_call_at or time.perf_counter()
        tally.n_calls += 1
        tally.n_in_flight += 1
        self.waiting_in = tally
        tally.most_in_flight = max(tally.most_in_flight, tally.n_in_flight)
        message = {"role": "assistant", "content": reply_to(prompt, zlib.crc32(essence))}
        n_tokens = len(essence) // 4
        completion = {
            "id": f"chatcmpl-{tally.n_calls}",
            "object": "chat.completion",
            "created": 0,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {
                "prompt_tokens": n_tokens,
                "completion_tokens": 5,
                "total_tokens": n_tokens + 5,
            },
        }
        is_slow = self.model.slow_latency and tally.n_calls % ONE_SLOW_IN == 0
        latency = self.model.slow_latency if is_slow else self.model.latency
        tally.waiting += latency
        self.model.loop.call_later(latency, self.send, json.dumps(completion))

    def send(self, body):
        self.model.tally.replied_at = time.perf_counter()
        self.end_call()
        head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        self.transport.write(f"{head}\r\n\r\n{body}".encode())


@dataclass
class SlowModel:
    loop: asyncio.AbstractEventLoop
    url: str = ""
    latency: float = 0.0
    slow_latency: float = 0.0
    tally: Tally = field(default_factory=Tally)


@contextmanager
def slow_model():
    loop = asyncio.new_event_loop()
    model = SlowModel(loop)
    listening = loop.create_server(lambda: Connection(model), "127.0.0.1", 0, backlog=1024)
    server = loop.run_until_complete(listening)
    model.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield model
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        server.close()
