"""Find the answer, the sources and the cost in an app's reply, or in the events of its stream."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, pairwise
from math import inf
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from langgap.core.calls.endpoint import PassingFault
from langgap.core.calls.reply import Finish
from langgap.core.errors import InputError
from langgap.core.files.json_files import entries_as_texts
from langgap.core.files.rows import spell
from langgap.core.models.apps import streams
from langgap.core.models.apps.streams import events_of
from langgap.core.models.openai.replies import read_completion
from langgap.core.settings import AppSettings
from langgap.core.text.replies import strip_reasoning

_KINDS = {str: "text", int: "number", float: "number", bool: "true or false", type(None): "null"}
_FOUND = "langgap:found"  # Holds, by path, all that is kept of a very long reply.
_LONGEST_SHAPE = 600
_DEEPEST_SHAPE = 8
_CURSORS = "▌▍▋▊█● \n"
# Why the text ended, in the words of OpenAI, Gemini, Cohere, Ollama and Anthropic.
_REASON = (
    "choices[0].finish_reason || candidates[0].finishReason || finish_reason || finishReason"
    " || done_reason || (delta || @).stop_reason || (response || @).incomplete_details.reason"
    " || (type == 'response.incomplete' || status == 'incomplete') && 'length'"
)
_FINISHES: dict[Finish, Finish] = {"length": "length", "too_long": "length", "filtered": "filtered"}
# Objects with nothing between them, and the lines of Vercel's data stream.
_OTHER_STREAM = re.compile(r'\{".*\}\s*\{"|\w:["{\[].*\n\w:["{\[]')


class NoAnswer(Exception):
    """A reply has no text or null where its answer should be, or pieces that cannot be joined."""


class Paths:
    """The JMESPath expressions of one section. Each method takes what `parse` gives."""

    def __init__(self, settings: AppSettings, section: str) -> None:
        self.settings = settings
        self.section = section
        self._latest: tuple[object, dict[int, str]] = (None, {})  # A reply, and its pieces.
        for name in ("answer", "sources", "cost", "error", "end", "session"):
            if isinstance(path := getattr(settings, name), str):
                check_path(path, name, section)

    def holders(self, event: Any) -> list[dict[str, Any]]:
        """Return the objects on the way to the answer, and the `data` of a stream's last event."""
        path = self.settings.answer
        ways = [path[: dot.start()] for dot in re.finditer(r"\.", path)]
        found = [event, *(search(way, event) for way in ways + ["data"] * streams.is_end(event))]
        return [each for each in found if isinstance(each, dict)]

    def pieces(self, reply: Any) -> dict[int, str]:
        """Return what each event holds of the answer, by its place. A plain reply is one event."""
        latest, pieces = self._latest  # Each check of a reply asks, and a stream may be long.
        if reply is not latest:
            self._latest = reply, (pieces := self._find_pieces(reply))
        return pieces

    def _find_pieces(self, reply: Any) -> dict[int, str]:
        if (events := events_of(reply)) is None:
            found = search(self.settings.answer, reply)
            is_text = isinstance(found, str) and not _OTHER_STREAM.match(found)
            return {0: spell(found)} if is_text or isinstance(found, int | float) else {}
        pieces: dict[int, str] = {}
        for place, event in enumerate(events):
            found = search(self.settings.answer, event)
            if type(found) in (str, int, float) and found != streams.DONE:
                # As Dify's moderation does with what it has let through so far.
                if any(kind.endswith("replace") for kind in streams.kinds_of(event)):
                    pieces.clear()
                pieces[place] = spell(found)
        return pieces

    def answer(self, reply: Any) -> str | None:
        """Return the answer, or None if the app gives null for it."""
        events = events_of(reply)
        if (pieces := self.pieces(reply)) or self.finish(reply) in ("length", "filtered"):
            return self._joined({at: each for at, each in pieces.items() if each}, events or [])
        nulls = (search(self.settings.answer, without_nulls(e)) == "" for e in events or [reply])
        if (events is None or self.has_ended(reply)) and any(nulls):
            return None
        raise NoAnswer(self.missing("answer", reply))

    def _joined(self, by_place: dict[int, str], events: list[Any]) -> str:
        pieces = list(by_place.values())
        if self.settings.stream == "last" or len(pieces) < 2:
            return "".join(pieces[-1:])
        *earlier, last = pieces
        first, final = events[min(by_place)], events[max(by_place)]
        # "1" and "1" make 11, unless the second event is of another sort. A model's last token may
        # come with the reason for its end.
        is_apart = streams.kinds_of(first) != streams.kinds_of(final) or (
            self._is_end(final) and not search(_REASON, final)
        )
        said = last if set(earlier) == {last} else "".join(earlier)
        if said.strip() == last.strip() and (is_apart or len(set(earlier)) > 1):
            return last
        changes = [(old.rstrip(_CURSORS), new) for old, new in pairwise(pieces) if old != new]
        n_growing = sum(bool(old) and new.startswith(old) for old, new in changes)
        if n_growing and 2 * n_growing >= len(changes):
            raise NoAnswer(
                f'Each event repeats the text so far. Set stream = "last" under {self.section}.'
            )
        return "".join(pieces)

    def first_piece(self, reply: Any) -> int | None:
        """Return the place of the event with the answer's first sign, after any reasoning."""
        pieces = self.pieces(reply)
        if self.settings.stream == "last":
            return next((at for at, piece in pieces.items() if strip_reasoning(piece)), None)
        whole = "".join(pieces.values())
        if not (spoken := strip_reasoning(whole)):
            return None
        start = len(whole) - len(whole.lstrip()) if spoken == whole.strip() else whole.rfind(spoken)
        ends = zip(pieces, accumulate(map(len, pieces.values())), strict=True)
        return next(place for place, end in ends if end > start)

    def has_ended(self, reply: Any) -> bool:
        """Return whether a reply is a stream that has its last event."""
        return events_of(reply) is not None and any(map(self._is_end, self._tail(reply)))

    def finish(self, reply: Any) -> Finish:
        """Return how the text ended, read as a model's reason is. An unknown one is normal."""
        reasons = (search(_REASON, each) for each in self._tail(reply))
        reason = next((each for each in reasons if each and isinstance(each, str)), "")
        try:
            read = read_completion({"choices": [{"message": {}, "finish_reason": reason}]}, {})
        except PassingFault:
            return "error"
        return _FINISHES.get(read.finish, "stop") if read else "stop"

    def _tail(self, reply: Any) -> list[Any]:
        """Return the events from the last piece on. An end before it is only that of a step."""
        places = (place for place, piece in self.pieces(reply).items() if piece.strip())
        return (events_of(reply) or [reply])[max(places, default=0) :]

    def _is_end(self, event: Any) -> bool:
        path = self.settings.end
        return bool(search(path, event)) if path else streams.is_end(event)

    def sources(self, reply: Any) -> tuple[str, ...] | None:
        if not (path := self.settings.sources):
            return None
        found = list(_found(path, reply))
        if texts := [text for each in found for text in entries_as_texts(each)]:
            return tuple(dict.fromkeys(texts) if events_of(reply) else texts)
        # `chunks[].txt` gives an empty list where the chunks have `text`, as if there were none.
        is_amiss = not found or ([] in found and any(_found(path[: path.rfind("]") + 1], reply)))
        return None if is_amiss else ()

    def cost(self, reply: Any) -> float | None:
        path = self.settings.cost
        found: Any = next(_found(path, reply, -1), None) if isinstance(path, str) else path
        with suppress(TypeError, ValueError, OverflowError):
            if not isinstance(found, bool) and 0 <= float(found) < inf:
                return float(found)
        return None

    def session(self, reply: Any) -> str | None:
        """Return the name that the app has given to a conversation."""
        named = (e for e in _found(self.settings.session or "", reply) if type(e) in (str, int))
        return next(filter(None, map(str, named)), None)

    def shortened(self, reply: Any, most: int) -> str:
        """Return a reply of at most so many characters, in which the paths find the same.

        The sources are left out if they do not fit. Raise NoAnswer if the answer does not.
        """
        settings, answer = self.settings, self.answer(reply)
        kept: dict[object, object] = {settings.cost: self.cost(reply), settings.answer: answer}
        kept |= {settings.session: self.session(reply)} if settings.session else {}
        kept |= {_REASON: "length"} if self.finish(reply) == "length" else {}
        for found in ({settings.sources: self.sources(reply)} | kept, kept):
            if len(text := json.dumps({_FOUND: found}, ensure_ascii=False)) <= most:
                return text
        raise NoAnswer(
            f"The answer has {len(answer or ''):,} characters, and {most:,} can be kept. Set "
            f"answer under {self.section} to the path of the answer alone."
        )

    def missing(self, name: str, reply: Any) -> str:
        """Say that one of the paths leads nowhere, and show where it could lead."""
        path = getattr(self.settings, name)
        return f"'{path}' finds no {name} in {_describe(reply)}. Check {name} under {self.section}."


def check_path(path: str, name: str, section: str) -> None:
    """Refuse a setting that is not JMESPath."""
    try:
        jmespath.compile(path)
    except JMESPathError:
        raise InputError(
            f"{section}: {name} is not JMESPath. Write a path such as data.text or "
            'choices[0].text, with double quotes around a name like "top-hit".'
        ) from None


def parse(text: str) -> Any:
    """Return a reply's JSON, or else its text. A bare number stays as it was written."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        if kind := streams.format_of("", text):  # A cache may hold a stream as it came.
            return {streams.EVENTS: [e for _, e in streams.split([(0, text.encode())], kind)]}
        return text
    return text if isinstance(value, int | float) else value


def unescaped(text: str) -> str:
    """Return a reply without JSON's needless escapes, behind which a secret would not be found."""
    return text if (value := parse(text)) == text else json.dumps(value, ensure_ascii=False)


def running_texts(reply: Any) -> list[str]:
    """Return, for each field of a stream's events, its texts joined. A secret may span several."""
    texts = defaultdict(list)
    for event in events_of(reply) or ():
        pending = [("", event)]
        for place, value in pending:
            if isinstance(value, str):
                texts[place].append(value)
            elif isinstance(value, dict | list):
                parts = value.items() if isinstance(value, dict) else enumerate(value)
                pending += [(f"{place}.{name}", each) for name, each in parts]
    return list(map("".join, texts.values()))


def search(path: str, reply: Any) -> Any:
    if isinstance(reply, dict) and isinstance(found := reply.get(_FOUND), dict):
        return found.get(path)
    try:
        return jmespath.search(path, reply)
    except (JMESPathError, TypeError):  # A function or a comparison met another kind of value.
        return None


def _found(path: str, reply: Any, step: int = 1) -> Iterator[Any]:
    """Yield what a path finds in a reply, or in each event. A false condition is nothing."""
    found = (search(path, each) for each in (events_of(reply) or [reply])[::step])
    return (each for each in found if each is not None and each is not False)


def _describe(reply: Any) -> str:
    """Describe a reply by its fields and their kinds, without any of its values."""
    if events := events_of(reply):
        shapes = dict.fromkeys(shape_of(each) for each in events)
        whole = f"a stream with events of these shapes: {'; '.join(shapes)}"
    elif isinstance(reply, str) and _OTHER_STREAM.match(reply):
        whole = "a stream that is neither server-sent events nor JSON lines"
    else:
        shape = "plain text" if isinstance(reply, str) else shape_of(reply)
        whole = f"a reply of this shape: {shape}"
    return whole if len(whole) <= _LONGEST_SHAPE else f"{whole[:_LONGEST_SHAPE]}…"


def shape_of(value: Any, depth: int = 0) -> str:
    """Return a value's fields and their kinds."""
    if depth > _DEEPEST_SHAPE:
        return "…"
    if isinstance(value, dict):
        fields = (
            f"{json.dumps(name)}: {shape_of(each, depth + 1)}" for name, each in value.items()
        )
        return f"{{{', '.join(fields)}}}"
    if isinstance(value, list):
        return f"[{shape_of(value[0], depth + 1)}, …]" if value else "[]"
    return _KINDS.get(type(value), "value")


def without_nulls(value: Any) -> Any:
    """Put empty texts for nulls, which JMESPath does not tell from what is not there."""
    if isinstance(value, dict):
        return {name: without_nulls(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(without_nulls, value))
    return "" if value is None else value
