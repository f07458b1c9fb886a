"""Split server-sent events and JSON lines into events, and tell whether a stream is whole.

A stream is kept as one JSON object, which has the list of its events under `EVENTS`.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Literal

import httpx2

EVENTS = "langgap:events"
MOST_EVENTS = 50_000
DONE = "[DONE]"

Format = Literal["events", "lines"]
Chunk = tuple[float, bytes]  # With the seconds after which it came.

_CUT = {"event": "error", "message": "The stream ends within an event, or one is not JSON."}
_OPENS_EVENTS = re.compile(r"\s*(?:(?:event|id|retry)?:.*+\s++)*+data:.*\n")
_OPENS_LINES = re.compile(r"\s*\{.*\}[ \r]*\n\s*\{")
_FILLERS = ("ping", "heartbeat", "keepalive", "keep-alive")
_KIND_FIELDS = ("event", "type", "object", "status")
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
        return "lines" if re.match(r"\s*\{", text) else "events"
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


def _events(chunks: Sequence[Chunk], kind: Format) -> Iterator[tuple[float, Any]]:
    seconds, has_text = 0.0, False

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
        if each.event in _FILLERS or (not data and each.event == "message"):
            continue
        if (value := _decoded(data)) is not None:
            values = [value]
        elif data != DONE and (kind == "lines" or (data.startswith('{"') and not has_text)):
            # Some servers put no empty line between two events.
            values = [e if e == DONE else _decoded(e) or _CUT for e in data.split("\n")]
        else:
            values, has_text = [data], True
        for value in values:
            if each.event != "message":
                value = {"event": each.event} | (value if type(value) is dict else {"data": value})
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


def kinds_of(event: Any) -> list[str]:
    """Return the words by which an event, or a whole reply, says what it is."""
    named = map(event.get, _KIND_FIELDS) if isinstance(event, dict) else ()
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
    return data == DONE or any(end_flags(event)) or any(map(_END.fullmatch, kinds_of(event)))


def promises_end(event: Any) -> bool:
    """Return whether an event belongs to a protocol whose streams have a last event."""
    kinds = kinds_of(event)
    is_difys = "message" in kinds and "task_id" in event
    return is_difys or bool(end_flags(event)) or not _BEGINNINGS.isdisjoint(kinds)
