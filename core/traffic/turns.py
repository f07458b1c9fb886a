"""Read one row of a log: the user's last message, the reply to it, and what came before."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from langgap.core.datasets.history import ROLES, listed_turns
from langgap.core.errors import InputError
from langgap.core.files.json_files import entries_as_texts
from langgap.core.files.rows import Row
from langgap.core.traffic.mapping import from_json

# Who spoke, and what. Beside the user and the assistant there are a `call`, by its id, and
# the `tool` with its result.
Turn = tuple[str, str]

_ROLES: dict[object, str] = {
    **{name: str(role) for name, role in ROLES.items()},
    **dict.fromkeys(("model", "chatbot"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
    "developer": "system",
}
# The kinds of part, in the words of OpenAI, Anthropic and OpenTelemetry.
_CALLS = ("function_call", "tool_use", "tool_call")
_RESULTS = ("function_call_output", "tool_result", "tool_call_response")
_UNSPOKEN = ("reasoning", "thinking", "blob")
_CONTENT = ("content", "parts", "text", "refusal")
_EARLIER_CHARS = 20_000  # Of the results of tools in earlier turns.
_HAS_ROLE = re.compile(r"""["']role["']:\s*["'](?:user|assistant|model)["']""")


class Said(NamedTuple):
    """The words of one exchange."""

    history: list[Turn]
    question: str
    answer: str
    before: list[Turn]  # The history, with its calls and results.
    after: list[Turn]  # All that follows the question.

    def results(self) -> tuple[str, ...] | None:
        """Return what tools gave for the answer, and then for earlier ones, the latest first."""
        found, room = [text for role, text in self.after if role == "tool"], _EARLIER_CHARS
        for role, text in reversed(self.before):
            if role == "tool" and text and room > 0:
                found.append(text[:room])
                room -= len(text)
        return tuple(filter(None, found)) if found else None

    def earlier(self) -> Iterator["Said"]:
        """Yield the exchanges before it. Of several messages in a row, the last is the question."""
        turns = self.before
        starts = [at for at, (role, _) in enumerate(turns) if role == "user"]
        for at, end in pairwise([*starts, len(turns)]):
            before, question, after = turns[:at], turns[at][1], turns[at + 1 : end]
            if question and after:
                yield Said(_history(before), question, _reply(after), before, after)


def read_said(row: Row, needs_answers: bool) -> Said:
    """Return a row's exchange, from `messages`, or from `question` and `answer`, or from both."""
    earlier, turns = _conversation(row, "history"), _conversation(row, "messages")
    asked, answered = _spoken(row, "question", "user"), _spoken(row, "answer", "assistant")
    del answered[: _last_question(answered) + 1]  # It may hold the whole conversation.
    has_messages = bool(turns) or len(asked) > 1
    if turns and asked:
        # The messages may hold the question too, or a prompt that was built around it.
        at = _last_question(turns)
        reply = _reply(turns[at + 1 :])
        is_held = at >= 0 and (turns[at] == asked[-1] or reply in ("", _reply(answered)))
        if is_held:
            turns[at : at + 1], asked = asked[-1:], []
    turns += asked
    at = _last_question(turns)
    if at < 0 or not turns[at][1]:
        raise row.error(
            "messages" if row.cells.get("messages") else "question",
            "the user's message is missing, or has no text, as when it is only an image.",
        )
    if needs_answers and not has_messages and "answer" not in row.cells:
        raise InputError(
            f"{row.path}, {row.place}: there is no column 'answer'. Add it, or name it under "
            "[logs]. Leave it empty where the user got no reply."
        )
    question, after = turns[at][1], turns[at + 1 :] + answered
    answer = _reply(answered) or _reply(after)
    history = _history(earlier) if earlier else []
    # It may have been logged once the question was in it.
    own = [("user", question), ("assistant", answer)]
    if history[-1:] == own[:1] or history[-2:] == own:
        earlier = earlier[: _last_question(earlier)]
        history = _history(earlier)
    if at and not history:
        earlier, history = turns[:at], _history(turns[:at])
    return Said(history, question, answer, earlier, after)


def _last_question(turns: list[Turn]) -> int:
    at = len(turns) - 1
    while at >= 0 and turns[at][0] != "user":
        at -= 1
    return at


def _reply(turns: list[Turn]) -> str:
    """Return the assistant's words, without what it said only on its way to a tool."""
    texts: list[str] = []
    is_stale = False
    for role, text in turns:
        if role == "assistant":
            texts, is_stale = [text] if is_stale else [*texts, text], False
        is_stale |= role in ("call", "tool")
    return "\n\n".join(texts)


def _history(turns: list[Turn]) -> list[Turn]:
    """Return what the user and the assistant said, with one reply to each message."""
    history: list[Turn] = []
    start = 0
    for at, (role, text) in enumerate([*turns, ("user", "")]):
        if role == "user":
            history += [("assistant", _reply(turns[start:at])), (role, text)]
            start = at
    return [turn for turn in history if turn[1]]


def _conversation(row: Row, column: str) -> list[Turn]:
    if (value := row.cells.get(column)) is None:
        return []
    if not isinstance(value, list | dict):
        text = row.text(column)
        value = from_json(text) if text.startswith(("[", "{")) else listed_turns(text)
        if text.lower() in ("null", "none"):
            return []
    turns = _turns(row, column, value, "")
    if value is None or any(not role for role, _ in turns):
        raise row.error(column, 'these are not turns. Write [{"role": "user", "content": "…"}, …].')
    return turns


def _spoken(row: Row, column: str, role: str) -> list[Turn]:
    """Read a cell that holds a text, or messages, or the parts of one."""
    value = row.cells.get(column)
    if not isinstance(value, list | dict):
        text = row.text(column)
        is_messages = text.startswith(("[", "{")) and _HAS_ROLE.search(text)
        if not is_messages or isinstance(value := from_json(text), str):
            return [(role, text)] if text else []
    return _turns(row, column, value, role)


def _turns(row: Row, column: str, value: Any, role: str, depth: int = 0) -> list[Turn]:
    """Return the turns of some messages, or of one message's parts."""
    turns: list[Turn] = []
    if isinstance(value, dict):  # A request, or an agent's state.
        value = value.get("messages") or value
    is_open = False  # Whether a further text belongs to the last turn.
    for entry in value if isinstance(value, list) else [value]:
        if isinstance(entry, dict):
            kind = str(entry.get("type"))
            content = next(filter(None, map(entry.get, _CONTENT)), None)
            if (found := _unworded(row, column, entry, kind, content, depth)) is not None:
                turns, is_open = turns + found, is_open and not found
                continue
            if not depth and not entry.get("type") and entry.keys().isdisjoint(_CONTENT):
                raise row.error(column, "this object is no message. Give its path under [logs].")
            entry = content
        if text := row.as_text(column, entry):
            turns.append((role, f"{turns.pop()[1]}\n{text}" if is_open else text))
            is_open = True
    return turns or [(role, "")] * (role == "user")


def _unworded(
    row: Row, column: str, entry: dict[str, Any], kind: str, content: Any, depth: int
) -> list[Turn] | None:
    """Return the turns of an entry that is more than a part with text."""
    if kind in _CALLS:
        return [("call", str(entry.get("call_id") or entry.get("id") or ""))]
    if kind in _RESULTS:
        return _results(
            entry.get("response") or entry.get("result") or entry.get("output") or content
        )
    if kind in _UNSPOKEN or entry.get("thought"):
        return []
    # LangChain gives the role as the type.
    if depth or not (name := entry.get("role") or (kind in _ROLES and kind)):
        return None
    if not (role := _ROLES.get(str(name).strip().lower())):
        raise row.error(column, "a turn's role is none of user, assistant, system and tool.")
    if role == "tool" and not entry.get("parts"):
        return _results(content)
    turns = [] if role == "system" else _turns(row, column, content, role, depth + 1)
    if calls := entry.get("tool_calls") or entry.get("function_call"):
        first = calls[0] if isinstance(calls, list) else calls
        turns.append(("call", str(first.get("id") or "") if isinstance(first, dict) else ""))
    return turns


def _results(content: Any) -> list[Turn]:
    parts = content if isinstance(content, list) else [content]
    is_text = [isinstance(each, dict) and each.get("type") == "text" for each in parts]
    texts = [each.get("text") if own else each for each, own in zip(parts, is_text, strict=True)]
    return [("tool", text) for text in entries_as_texts(texts) or [""]]
