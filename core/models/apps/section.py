"""The request that an `[apps.NAME]` section describes, with its placeholders and variables.

Questions and secrets enter the request as text.
"""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from langgap.core.calls.keys import MASK, Keys, masked, secrets_in, secrets_in_address
from langgap.core.errors import InputError
from langgap.core.files.digest import to_json
from langgap.core.settings import AppSettings

PLACEHOLDERS = ("question", "language", "context", "id", "session", "messages")

# By a placeholder's name, or by a variable's with `$` before it. All are texts but `messages`.
Values = Mapping[str, Any]
# Gets a value and the mark that it replaces.
Escape = Callable[[str, re.Match[str]], str]

_MARK = re.compile(r"(\$?)\{(\w+)\}")
_MESSAGES = "{messages}"


def marks_in(template: object) -> set[str]:
    """Return the names of a template's placeholders and variables, as `Values` has them."""
    return {dollar + name for dollar, name in _MARK.findall(to_json(template))}


def fill(template: Any, values: Values, escape: Escape | None = None) -> Any:
    """Fill each text of a JSON value in one pass, so that no mark within a value is expanded.

    In a body, `{messages}` by itself becomes a list, or entries of the list that it stands in.
    """

    def text(mark: re.Match[str]) -> str:
        value = values[mark[1] + mark[2]]
        written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return escape(written, mark) if escape else written

    if isinstance(template, dict):
        return {name: fill(each, values, escape) for name, each in template.items()}
    if isinstance(template, list):
        parts = (values["messages"] if e == _MESSAGES else [fill(e, values)] for e in template)
        return [each for part in parts for each in part]
    if template == _MESSAGES and not escape:
        return values["messages"]
    return _MARK.sub(text, template) if isinstance(template, str) else template


def request_of(settings: AppSettings) -> dict[str, Any]:
    """Return the settings that say what is sent, and where."""
    return settings.model_dump(include={"url", "function", "method", "headers", "body"})


def written_keys(settings: AppSettings) -> list[str]:
    """Return the keys that stand in the section itself."""
    found = secrets_in(request_of(settings))
    with suppress(ValueError):  # The transport refuses such an address.
        url = settings.url or ""
        found += secrets_in_address(re.sub(r"(?<=://)[^/]*\$\{[^/]*@", "", url))
    return [each for each in found if not _MARK.search(each)]


def shown_version(settings: AppSettings, variables: Values) -> str:
    """Return the version with the values of its variables, unless they may be keys."""
    shown = {
        mark: variables[mark] if _is_public(mark, settings) else f"${{{mark[1:]}}}"
        for mark in marks_in(settings.version) & variables.keys()
    }
    return _MARK.sub(lambda mark: shown.get(mark[1] + mark[2], mark[0]), settings.version or "")


def _is_public(mark: str, settings: AppSettings) -> bool:
    """Return whether a variable only names the version, there and perhaps in the address's path."""
    login_and_query = re.findall(r"(?<=://)[^/]*@|\?.*", settings.url or "")
    is_sent = mark in marks_in([login_and_query, settings.headers, settings.body])
    is_named_as_key = masked("value", mark) == MASK
    return mark in marks_in(settings.version) and not (is_sent or is_named_as_key)


def read_variables(settings: AppSettings, keys: Keys, section: str) -> dict[str, str]:
    """Check a section's marks, and return its variables. `keys` then hides the secret ones."""
    variables = {}
    for mark in sorted(marks_in([request_of(settings), settings.version]) - set(PLACEHOLDERS)):
        if not mark.startswith("$"):
            known = ", ".join(f"{{{name}}}" for name in PLACEHOLDERS)
            raise InputError(
                f"{section}: {{{mark}}} stands for nothing. Use {known} or ${{VARIABLE}}, or write "
                f"{{ {mark} }} to send it as it is."
            )
        if not (value := keys.find(mark[1:], is_secret=not _is_public(mark, settings))):
            raise InputError(
                f"{section} needs the variable {mark[1:]}. Export it, or put it in .env."
            )
        variables[mark] = value
    keys.add(written_keys(settings))
    return variables
