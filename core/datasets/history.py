"""Read the column `history`: the turns of a conversation before a row's question."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from langgap.core.files.rows import Row
from langgap.core.text.messages import Message, Role

ROLES: dict[str, Role] = {
    "system": "system",
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "agent"), "assistant"),
}
_TURN = re.compile(rf"^[ \t]*({'|'.join(ROLES)}) ?[:：]", re.IGNORECASE | re.MULTILINE | re.ASCII)
_RUN_ON = re.compile(r"(?i)\sassistant:")


def read_history(row: Row) -> tuple[Message, ...]:
    """Return the turns of a list of role and content, or of lines that open with a role."""
    turns: Any = row.cells.get("history")
    if not isinstance(turns, list):
        turns = listed_turns(row.text("history"))
    with suppress(AttributeError, KeyError, TypeError):
        return tuple(_turn(row, **each) for each in turns)
    raise row.error(
        "history",
        'these are not turns. Write [{"role": "user", "content": "…"}, …], or open each turn on '
        'a line of its own with "user:" or "assistant:".',
    )


def listed_turns(text: str) -> object:
    """Return the list that a cell's text stands for, or None."""
    before, *parts = _TURN.split(text)
    if not before and not (len(parts) == 2 and _RUN_ON.search(parts[1])):
        return [{"role": a, "content": b} for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return found if isinstance(found := parse_printed(text), list) else None


def parse_printed(text: str) -> object:
    """Return the value that a text spells in JSON, or None."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    errors = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
    with suppress(*errors), warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(text)  # A data frame writes a list as Python does.
    return None


def _turn(row: Row, /, role: str, content: object, **_: object) -> Message:
    # `texts` also reads OpenAI's list of parts, and refuses a part that is no text.
    text = "\n".join(Row(row.path, row.place, {"history": content}).texts("history"))
    if not text:
        raise row.error("history", "one of its turns is empty. Fill it in, or delete it.")
    return Message(ROLES[role.strip().lower()], text)
