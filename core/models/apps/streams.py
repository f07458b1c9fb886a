"""Split server-sent events and JSON lines into events, and tell whether a stream is whole.

A stream is kept as one JSON object, which has the list of its events under `EVENTS`.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from types import NoneType
from typing import Any, Literal

import httpx2

EVENTS = "langgap:events"
MOST_EVENTS = 50_000
DONE = "[DONE]"

Format = Literal["events", "lines"]
Chunk = tuple[float, bytes]  # With the seconds after which it came.

_CUT = {"event": "error", "message": "The stream ends within an event, or one is not JSON."}
_OPENS_EVENTS = re.compile(r"\s*(?:(?:event|id|retry)?:.*+\s++)*+data:.*\n")
_MAY_BE_EVENTS = re.compile(r"\A\s*((event|id|retry)?:|\Z)|^data:", re.MULTILINE)
_OPENS_LINES = re.compile(r"\s*\{.*\}[ \r]*\n\s*\{")
_FILLERS = ("ping", "heartbeat", "keepalive", "keep-alive")
NAME_FIELDS = ("event", "type", "event_type")
_KIND_FIELDS = (*NAME_FIELDS, "object", "status")
_END_FLAGS = ("finish_reason", "done", "close", "finished", "is_finished", "is_final")
_END = re.compile(
    r"((message|workflow|response|stream|run|chat)[_.-]?)?"
    r"(end|done|stop|close|final|finish(ed)?|(in)?completed?)|finalize\w*"
)
# Those of Anthropic's protocol, OpenAI's Responses API and Dify, which all close with an end.
_BEGINNINGS = {"message_start", "response.created", "workflow_started", "agent_message"}


def format_of(media_type: str, text: str) -> Format | None:
    """Return how a reply parts its events, if it is a stream. Many are mislabelled."""
    if _OPENS_EVENTS.match(text):
        return "events"
    if "event-stream" in media_type.lower():
        if re.match(r"\s*\{", text):
            return "lines"
        return "events" if _MAY_BE_EVENTS.search(text) else None
    if re.search(r"(?i)json-?l(?!d)|nd-?json|json-seq|stream\+json", media_type):
        return "lines"
    return "lines" if _OPENS_LINES.match(text) and _decoded(text) is None else None


def split(chunks: Sequence[Chunk], kind: Format) -> list[tuple[float, Any]]:
    """Return the events with their times, up to one more than `MOST_EVENTS`.

    An event that is cut short becomes an error event.
    """
    events = list(islice(_events(chunks, kind), MOST_EVENTS + 1))
    rest = b"".join(part for _, part in chunks).replace(b"\r", b"\n").rpartition(b"\n")[2]
    last = rest.decode("utf-8-sig", errors="replace").removeprefix("data:").strip("\x1e ")
    is_whole = last in ("", DONE) or last.startswith(":") or _decoded(last) is not None
    return events if is_whole else [*events, (chunks[-1][0], _CUT)]


def _frames(chunks: Sequence[Chunk], kind: Format) -> Iterator[tuple[float, str, str]]:
    """Yield each event's time, name and data."""
    seconds = 0.0

    def body() -> Iterator[bytes]:
        """Yield server-sent events. Each JSON line is made the data of one."""
        nonlocal seconds
        yield b"data:" if kind == "lines" else b""
        for chunk in chunks:
            seconds, part = chunk
            yield part.replace(b"\n", b"\n\ndata:") if kind == "lines" else part
        yield b"\n\n"  # Some servers leave it out.

    headers = {"content-type": "text/event-stream; charset=utf-8-sig"}
    request = httpx2.Request("GET", "")
    response = httpx2.Response(200, headers=headers, content=body(), request=request)
    for each in httpx2.EventSource(response, max_event_size=None):
        data = each.data.strip("\x1e\ufeff \t") if kind == "lines" else each.data
        if each.event not in _FILLERS and (data or each.event != "message"):
            yield seconds, each.event, data


def _events(chunks: Sequence[Chunk], kind: Format) -> Iterator[tuple[float, Any]]:
    frames, has_text = list(islice(_frames(chunks, kind), MOST_EVENTS + 1)), False
    counts = Counter((name, type(_decoded(data))) for _, name, data in frames if data != DONE)
    for seconds, name, data in frames:
        value = _decoded(data)
        # Among plain texts, `"Save"` and `[]` are texts too. Only objects keep their meaning.
        is_plain = kind == "events" and counts[name, NoneType] >= max(1, counts[name, str])
        if value is not None and (not is_plain or re.match(r'[\s\[]*\{\s*"', data)):
            values = [value]
        elif data != DONE and (kind == "lines" or (data.startswith('{"') and not has_text)):
            # Some servers put no empty line between two events.
            values = [e if e == DONE else _decoded(e) or _CUT for e in data.split("\n")]
        else:
            values, has_text = [data], True
        for value in values:
            if name != "message":
                value = {"event": name} | (value if type(value) is dict else {"data": value})
            yield seconds, value


def _decoded(data: str) -> Any:
    """Return an event's JSON, or None. A number or `[1]` is more likely a piece of text."""
    if re.match(r'\s*(\{|\[\s*[\]{"\[])|"', data):
        with suppress(ValueError, RecursionError):
            return json.loads(data)
    return None


def events_of(reply: Any) -> list[Any] | None:
    """Return the events of a reply that is a stream."""
    found = reply.get(EVENTS) if isinstance(reply, dict) else None
    return found if isinstance(found, list) else None


def kinds_of(event: Any, fields: Sequence[str] = _KIND_FIELDS) -> list[str]:
    """Return the words by which an event, or a whole reply, says what it is."""
    named = map(event.get, fields) if isinstance(event, dict) else ()
    return [each.lower() for each in named if isinstance(each, str)]


def end_flags(event: Any) -> list[Any]:
    """Return the values of the fields that say whether an event is the last."""
    if not isinstance(event, dict):
        return []
    choices = event.get("choices")
    nested = end_flags(choices[0]) if choices and isinstance(choices, list) else []
    return [event[name] for name in _END_FLAGS if name in event] + nested


def is_end(event: Any) -> bool:
    data = event.get("data") if isinstance(event, dict) else event
    is_flagged = any(flag and flag != "tool_calls" for flag in end_flags(event))
    return data == DONE or is_flagged or any(map(_END.fullmatch, kinds_of(event)))


def promises_end(event: Any) -> bool:
    """Return whether an event belongs to a protocol whose streams have a last event."""
    kinds = kinds_of(event)
    is_difys = "message" in kinds and "task_id" in event
    return is_difys or bool(end_flags(event)) or not _BEGINNINGS.isdisjoint(kinds)
