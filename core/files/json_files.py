"""Read JSON and JSON Lines files, and lists that were written into a cell as text.

Numbers stay the text that they were written as.
"""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from langgap.core.errors import InputError
from langgap.core.files.rows import Columns, Row, is_blank, spell
from langgap.core.files.text import read_text

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")

_VALUE_START = re.compile(r"[^\s\ufeff]")
_LINE_END = re.compile(r"\n|\Z")
_MAX_BROKEN_LINES = 1000

_TEXT = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_ENTRY = rf"(?:{_TEXT}|np\.str_\((?:{_TEXT})\))"
_ENTRIES = rf"\s*(?:{_ENTRY}(?:\s*,\s*|\s+|(?=[\])}}])))+"
# Python's, NumPy's, Polars' and R's spellings. One text in round brackets is just that.
_PRINTED = re.compile(
    rf"\[{_ENTRIES}\]|array\(\[{_ENTRIES}\](?:,\s*dtype=[^)]*)?\)"
    rf"|c\({_ENTRIES}\)|(?=.\s*{_ENTRY}\s*,)(?:\({_ENTRIES}\)|\{{{_ENTRIES}\}})"
)
# Such as [Oslo, Christiania], which could as well be one answer, like the interval [0, 1].
_DOUBTFUL = re.compile(
    r"\[[^\[\]]*,[^\[\]]*\]$|\[\s*(?:['\"“„{\[].*)?\]$|\{\s*'text':"
    r"|\[\s*-?[\d.]+(?:\s+-?[\d.]+)+\s*\]$|\{[^\W\d][^{}]+,\S[^{}]*\}$",  # NumPy, PostgreSQL.
    re.DOTALL,
)


def read_json_object(path: Path) -> dict[str, Any] | None:
    """Return the object in a JSON file that holds exactly one; None for any other file."""
    if path.suffix.lower() not in JSON_SUFFIXES:
        return None
    match list(islice(_values(path), 2)):
        case [(_, dict() as value)]:
            return value
    return None


def read_json_rows(path: Path, columns: Columns) -> Iterator[Row]:
    """Yield the records of a list, of an object that wraps one list, or of JSON Lines."""
    positions: dict[tuple[str, ...], dict[str, int]] = {}

    def cells(place: str, record: Any) -> dict[str, object]:
        if isinstance(record, InputError):
            raise record
        if not isinstance(record, dict):
            raise InputError(f'{path}, {place}: this is not an object. Write {{"column": "text"}}.')
        keys, values = tuple(record), list(record.values())
        if all(map(is_blank, values)):
            return {}
        if keys not in positions:
            positions[keys] = columns.positions(keys, f"{path}, {place}")
        return {name: values[at] for name, at in positions[keys].items()}

    for place, record in _records(path, columns):
        try:
            if found := cells(place, record):
                yield Row(path, place, found)
        except InputError as error:
            yield Row(path, place, {}, str(error))


def lists_of_records(value: dict[str, Any]) -> list[list[Any]]:
    """Return the lists of objects that an object wraps, as in {"rows": [{...}]}."""
    return [
        each for each in value.values() if isinstance(each, list) and each and type(each[0]) is dict
    ]


def _records(path: Path, columns: Columns) -> Iterator[tuple[str, Any]]:
    values = _values(path)
    head = list(islice(values, 2))
    whole = head[0][1] if len(head) == 1 else None
    if isinstance(whole, dict) and not columns.is_header(whole):
        wrapped = lists_of_records(whole)
        whole = wrapped[0] if len(wrapped) == 1 else None
    if isinstance(whole, list):
        return ((f"record {number}", record) for number, record in enumerate(whole, 1))
    return ((f"line {line}", record) for line, record in chain(head, values))


def _values(path: Path) -> Iterator[tuple[int, Any]]:
    """Yield each top-level value with the line on which it starts, or a broken line's error."""
    text, decoder = read_text(path), _decoder()
    line, start, end, n_broken = 1, 0, 0, 0
    while found := _VALUE_START.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            value, n_broken = _unreadable(path, line, error), n_broken + 1
            is_lines = path.suffix.lower() != ".json" and text[start] != "["
            if not is_lines or n_broken > _MAX_BROKEN_LINES:
                raise value from None
            end = next(_LINE_END.finditer(text, start)).end()
        yield line, value


def _unreadable(path: Path, line: int, error: Exception) -> InputError:
    if isinstance(error, json.JSONDecodeError):
        return InputError(
            f"{path}, line {error.lineno}, character {error.colno}: this is not valid JSON "
            f"({error.msg.removesuffix(' at')}). Correct it, or export the file again."
        )
    if isinstance(error, RecursionError):
        return InputError(
            f"{path}, line {line}: the JSON is nested too deeply. Use a flat list of records."
        )
    return InputError(f"{path}, in the value that starts on line {line}: {error}")


def _decoder() -> json.JSONDecoder:
    return json.JSONDecoder(parse_int=str, parse_float=str, object_pairs_hook=_without_repeats)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value: dict[str, Any] = {}
    for key, each in pairs:
        if key in value:
            raise ValueError(f"the key {key!r} is repeated. Keep one.")
        value[key] = each
    return value


def with_list(row: Row, column: str) -> Row:
    """Parse a cell that must hold a list, if it holds that as text."""
    if not isinstance(row.cells.get(column), str) or not (text := row.text(column)):
        return row
    listed = _parse_list(text)
    if not isinstance(listed, list | dict):
        raise row.error(
            column,
            'this is not a JSON list. Write ["one", "another"], or ["one"] for a single entry.',
        )
    return replace(row, cells={**row.cells, column: listed})


def with_any_list(row: Row, column: str) -> Row:
    """Parse a cell that may hold one text or a list, and refuse one that could be either."""
    if not isinstance(row.cells.get(column), str):
        return row
    text = row.text(column)
    match _parse_list(text):
        case [] | [[*_], *_]:
            pass
        case {"text": _} | [{"text": _}, *_] as listed:
            return replace(row, cells={**row.cells, column: listed})
        case [*listed] if '"' in text or "'" in text:
            return replace(row, cells={**row.cells, column: listed})
    if _DOUBTFUL.match(text):
        raise row.error(
            column,
            f"{text[:60]!r} may be one text or a list. Write a list as "
            '["Oslo", "Christiania"], and one text with its brackets as ["[0, 1]"].',
        )
    return row


def as_one_text(text: str) -> str:
    """Return a cell that `with_any_list` reads as this text, even if it looks like a list."""
    is_listlike = _DOUBTFUL.match(text) or isinstance(_parse_list(text), list | dict)
    return json.dumps([text], ensure_ascii=False) if is_listlike else text


def entries_as_texts(value: object) -> tuple[str, ...]:
    """Return a text for each entry of a list, or for one value. An object gives its values."""
    entries = value if isinstance(value, list) else [value]
    return tuple(filter(None, map(_flattened, entries)))


def _flattened(value: object) -> str:
    if isinstance(value, dict | list):
        return "\n".join(entries_as_texts([*value.values()] if isinstance(value, dict) else value))
    return spell(value).strip().encode(errors="replace").decode()


def _parse_list(text: str) -> object:
    """Parse a cell as JSON, or as a list that a program printed. Return None if it is neither."""
    with suppress(ValueError, RecursionError):
        return _decoder().decode(text)
    if not _PRINTED.fullmatch(text):
        return None
    entries = re.findall(_TEXT, re.sub(r",\s*dtype=[^)]*\)$", "", text))
    try:
        with warnings.catch_warnings(action="ignore"):  # About a backslash that escapes nothing.
            return list(map(ast.literal_eval, entries))
    except (SyntaxError, ValueError):
        return None
