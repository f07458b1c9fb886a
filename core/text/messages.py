"""The turns of a conversation, and templates filled so that users' text stays text."""

import re
from dataclasses import dataclass
from typing import Literal

Role = Literal["system", "user", "assistant"]

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True, slots=True)
class Message:
    """What one party said."""

    role: Role
    content: str


def placeholders(template: str) -> set[str]:
    return set(_PLACEHOLDER.findall(template))


def fill(template: str, **values: str) -> str:
    """Replace each `{name}` in one pass, so that marks inside a value are never expanded."""
    return _PLACEHOLDER.sub(lambda match: values[match[1]], template)


def fenced(text: str) -> str:
    """Put text between runs of quotation marks longer than any run within it."""
    if '"' not in text:
        return f'"{text}"'
    fence = '"' * max(3, 1 + max(map(len, re.findall('"+', text))))
    return f"{fence} {text} {fence}"
