"""A loopback server that speaks the OpenAI protocol, waits before each reply, and keeps count.

It reads HTTP by hand, since a web framework would take processor time from the tool under test.
"""

import asyncio
import json
import re
import threading
import time
import zlib
from contextlib import contextmanager
from dataclasses import dataclass, field

ONE_SLOW_IN = 200
PLANTED = re.compile(r"\[the judge says (\w+)\]")  # In a question.
CHOSEN = re.compile(r"\[the model says (\w+)\]")
CHECK = re.compile(r'"([\w-]+)": \{"reason"')  # In the JSON that a judge is asked for.
ARTICLES = ("A", "An", "The")  # At a reply's end, one would count as a word of its own.
LENGTH = re.compile(rb"(?i)\r\ncontent-length: *(\d+)")


@dataclass
class Tally:
    n_calls: int = 0
    n_in_flight: int = 0
    most_in_flight: int = 0
    waiting: float = 0.0  # Seconds, over all calls.
    replied_at: float = 0.0  # Last, by `time.perf_counter`.
    prompts: set = field(default_factory=set)  # Hashed, without white space or quotation marks.


def reply_to(prompt, number):
    """Mostly quote the passage. One answer in four is not in it, and has its language checked."""
    if "Candidate answer:" in prompt:
        planted = PLANTED.search(prompt)
        is_right = planted[1] == "Yes" if planted else number % 3 > 0
        findings = {
            check: {"reason": "As read.", "passed": is_right or check != "correct"}
            for check in CHECK.findall(prompt)
        }
        return json.dumps(findings | {"declined": False})
    if chosen := CHOSEN.search(prompt):
        return chosen[1]
    passage, _, question = prompt.partition("Passage: ")[2].rpartition("\n\nQuestion: ")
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
