"""What an `[apps.NAME]` section describes: the request, and where a reply holds its parts.

Questions and secrets enter the request as text.
"""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from math import inf
from typing import Any
from urllib.parse import quote

import jmespath
from jmespath.exceptions import JMESPathError

from langgap.core.calls.keys import Keys, secrets_in
from langgap.core.errors import InputError
from langgap.core.files.digest import to_json
from langgap.core.files.json_files import entries_as_texts
from langgap.core.files.rows import spell
from langgap.core.settings import AppSettings

PLACEHOLDERS = ("question", "language", "context", "id")

# By a placeholder's name, or by a variable's with `$` before it.
Values = Mapping[str, str]
# Gets a value and the mark that it replaces.
Escape = Callable[[str, re.Match[str]], str]

_MARK = re.compile(r"(\$?)\{(\w+)\}")
_KINDS = {str: "text", int: "number", float: "number", bool: "true or false", type(None): "null"}
_LONGEST_SHAPE = 600
_DEEPEST_SHAPE = 8


def marks_in(template: object) -> set[str]:
    """Return the names of a template's placeholders and variables, as `Values` has them."""
    return {dollar + name for dollar, name in _MARK.findall(to_json(template))}


def fill(template: Any, values: Values, escape: Escape = lambda value, _: value) -> Any:
    """Fill each text of a JSON value in one pass, so that no mark within a value is expanded."""
    if isinstance(template, dict):
        return {name: fill(each, values, escape) for name, each in template.items()}
    if isinstance(template, list):
        return [fill(each, values, escape) for each in template]
    if isinstance(template, str):
        return _MARK.sub(lambda mark: escape(values[mark[1] + mark[2]], mark), template)
    return template


def request_of(settings: AppSettings) -> dict[str, Any]:
    """Return the settings that say what is sent, and where."""
    return settings.model_dump(include={"url", "function", "method", "headers", "body"})


def written_keys(settings: AppSettings) -> list[str]:
    """Return the keys that stand in the section itself."""
    return [each for each in secrets_in(request_of(settings)) if not _MARK.search(each)]


def read_variables(settings: AppSettings, keys: Keys, section: str) -> dict[str, str]:
    """Check a section's marks, and return its variables. From now on, `keys` hides their values."""
    variables = {}
    for mark in sorted(marks_in([request_of(settings), settings.version]) - set(PLACEHOLDERS)):
        if not mark.startswith("$"):
            known = ", ".join(f"{{{name}}}" for name in PLACEHOLDERS)
            raise InputError(
                f"{section}: {{{mark}}} stands for nothing. Use {known} or ${{VARIABLE}}, or write "
                f"{{ {mark} }} to send it as it is."
            )
        if not (value := keys.find(mark[1:])):
            raise InputError(
                f"{section} needs the variable {mark[1:]}. Export it, or put it in .env."
            )
        variables[mark] = value
    for secret in [*variables.values(), *written_keys(settings)]:
        # An app may echo it as it came in an address, or within JSON.
        keys.add([secret, quote(secret, safe=""), json.dumps(secret)[1:-1]])
    return variables


class NoAnswer(Exception):
    """A reply has neither a text nor a null where its answer should be."""


class Paths:
    """The JMESPath expressions of one section. Each method takes what `parse` gives."""

    def __init__(self, settings: AppSettings, section: str) -> None:
        self._settings = settings
        self._section = section
        self.has_cost = settings.cost is not None
        for name in ("answer", "sources", "cost"):
            if isinstance(path := getattr(settings, name), str):
                try:
                    jmespath.compile(path)
                except JMESPathError:
                    raise InputError(
                        f"{section}: {name} is not JMESPath. Write a path such as data.text or "
                        'choices[0].text, with double quotes around a name like "top-hit".'
                    ) from None

    def answer(self, reply: Any) -> str | None:
        """Return the answer, or None if the app gives null for it."""
        path = self._settings.answer
        found = _search(path, reply)
        if isinstance(found, str | int | float):
            return spell(found)
        # JMESPath gives null both for a null and for what is not there.
        if found is None and _search(path, _without_nulls(reply)) == "":
            return None
        raise NoAnswer(self.missing("answer", reply))

    def sources(self, reply: Any) -> tuple[str, ...] | None:
        if not (path := self._settings.sources) or (found := _search(path, reply)) is None:
            return None
        # `chunks[].txt` gives an empty list where the chunks have `text`, as if there were none.
        if found == [] and _search(path[: path.rfind("]") + 1], reply):
            return None
        return entries_as_texts(found)

    def cost(self, reply: Any) -> float | None:
        path = self._settings.cost
        found: Any = _search(path, reply) if isinstance(path, str) else path
        with suppress(TypeError, ValueError, OverflowError):
            if not isinstance(found, bool) and 0 <= float(found) < inf:
                return float(found)
        return None

    def missing(self, name: str, reply: Any) -> str:
        """Say that one of the paths leads nowhere, and show where it could lead."""
        path = getattr(self._settings, name)
        return (
            f"'{path}' finds no {name} in a reply of this shape: {_describe(reply)}. "
            f"Check {name} under {self._section}."
        )


def parse(text: str) -> Any:
    """Return a reply's JSON, or else its text. A bare number stays as it was written."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return text if isinstance(value, int | float) else value


def unescaped(text: str) -> str:
    """Return a reply without JSON's needless escapes, behind which a secret would not be found."""
    return text if (value := parse(text)) == text else json.dumps(value, ensure_ascii=False)


def _describe(reply: Any) -> str:
    """Describe a reply by its fields and their kinds, without any of its values."""
    whole = "plain text" if isinstance(reply, str) else _shape(reply, 0)
    return whole if len(whole) <= _LONGEST_SHAPE else f"{whole[:_LONGEST_SHAPE]}…"


def _shape(value: Any, depth: int) -> str:
    if depth > _DEEPEST_SHAPE:
        return "…"
    if isinstance(value, dict):
        fields = (f"{json.dumps(name)}: {_shape(each, depth + 1)}" for name, each in value.items())
        return f"{{{', '.join(fields)}}}"
    if isinstance(value, list):
        return f"[{_shape(value[0], depth + 1)}, …]" if value else "[]"
    return _KINDS[type(value)]


def _search(path: str, reply: Any) -> Any:
    try:
        return jmespath.search(path, reply)
    except (JMESPathError, TypeError):  # A function or a comparison met another kind of value.
        return None


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_without_nulls, value))
    return "" if value is None else value
