"""Ask a model for JSON, and find it in a reply that may have prose around it."""

import json
import re
from contextlib import suppress
from typing import Any

_OBJECT_START = re.compile(r'\{\s*"')
_MOST_OBJECTS = 50  # Each try may read the whole text.


def object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    """Return the schema of an object that has all of these properties, and no others."""
    strict = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties} | strict


def json_spans(text: str) -> list[tuple[int, int, dict[str, Any]]]:
    """Return the start, end and value of each outermost JSON object. Too many give none."""
    decoder, end = json.JSONDecoder(strict=False), 0
    found: list[tuple[int, int, dict[str, Any]]] = []
    for _ in range(_MOST_OBJECTS):
        if not (opening := _OBJECT_START.search(text, end)):
            return found
        end = opening.end()
        with suppress(ValueError, RecursionError):
            value, end = decoder.raw_decode(text, opening.start())
            found.append((opening.start(), end, {k.lower(): v for k, v in value.items()}))
    return []


def json_objects(reply: str) -> list[dict[str, Any]]:
    """Return the outermost JSON objects in a text, with their names in lower case."""
    return [each for *_, each in json_spans(reply)]


def text_in(value: object) -> str:
    """Return a JSON value if it is a string, and otherwise an empty one."""
    # JSON can spell half of a surrogate pair, which no file can store.
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""
