"""Plain text that remembers which of its parts are names, code or stressed.

It is an ordinary string to the terminal and to any other code. Only the page reads its parts, and
escapes each. So a string operation can lose a style, but no text can become markup.
"""

import re
from collections.abc import Iterable
from string import Formatter
from typing import Literal, Self

Style = Literal[
    "",
    "strong",
    "name",  # A user's text.
    "code",
    "quiet",
    "faint",
    "line",  # Small, on a line of its own.
    "size",  # At the far end of a cell of a heat map.
    "pill",  # A word of fitness, in its colour.
    "sign",  # This and the next two look like those of a flag.
    "doubt",
    "tag",
]

_MARKED = re.compile(r"\*\*(?P<strong>.+?)\*\*|`(?P<code>.+?)`|(?P<plain>(?:[^*`]|\*(?!\*))+)")


class Styled(str):
    __slots__ = ("parts", "style")
    parts: tuple[str, ...]
    style: Style

    def __new__(cls, *parts: str, style: Style = "", plain: str | None = None) -> Self:
        text = super().__new__(cls, "".join(parts) if plain is None else plain)
        text.parts, text.style = parts, style
        return text

    def __add__(self, other: str) -> "Styled":
        return Styled(self, other)

    def __radd__(self, other: str) -> "Styled":
        return Styled(other, self)


def say(template: str, /, *values: object, **named: object) -> Styled:
    """Fill in a template as `str.format` does. Only the template has **stress** and `code`."""
    formatter, unused = Formatter(), iter(range(len(values)))

    def filled(text: str) -> Iterable[str]:
        for literal, key, spec, _ in formatter.parse(text):
            yield literal
            if key is not None:
                value, _ = formatter.get_field(key or str(next(unused)), values, named)
                yield value if isinstance(value, Styled) else format(value, spec or "")

    styles: dict[str | None, Style] = {"strong": "strong", "code": "code", "plain": ""}
    return joined(
        Styled(*filled(found[found.lastindex or 0]), style=styles[found.lastgroup])
        for found in _MARKED.finditer(template)
    )


def joined(parts: Iterable[str], between: str = "") -> Styled:
    """Join the parts that are not empty, as `str.join` does, keeping their styles."""
    kept = [part for part in parts if part or (isinstance(part, Styled) and any(part.parts))]
    return Styled(*[each for part in kept for each in (between, part)][1:])


def name(text: str) -> Styled:
    """Mark a user's text, so that right-to-left letters do not turn the words around it."""
    return Styled(text, style="name")


def strong(text: str) -> Styled:
    return Styled(text, style="strong")


def either(*, terminal: str = "", page: str = "") -> Styled:
    """Return text that the terminal and the page write in different ways, or only one at all."""
    return Styled(page, plain=terminal)
