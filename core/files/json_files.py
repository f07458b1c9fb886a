"""Read JSON and JSON Lines files, and lists that were written into a cell as text.

Numbers stay the text that they were written as.
"""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from langgap.core.errors import InputError
from langgap.core.files.rows import Columns, Row, is_blank, spell
from langgap.core.files.text import check_record_size, read_text

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")

_VALUE_START = re.compile(r"[^\s\ufeff]")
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
    match list(islice(_Scanner(path, [read_text(path)], _decoder()).values(), 2)):
        case [(_, dict() as value)]:
            return value
    return None


def read_json_rows(
    path: Path, columns: Columns, pieces: Iterable[str], *, has_numbers: bool = False
) -> Iterator[Row]:
    """Yield the records of a list, of an object that wraps one list, or of JSON Lines."""

    @lru_cache(1000)
    def wanted(keys: tuple[str, ...]) -> dict[str, str]:
        return {name: keys[at] for name, at in columns.positions(keys, f"{path}, {place}").items()}

    def cells(record: Any) -> dict[str, object]:
        if isinstance(record, InputError):
            raise record
        if not isinstance(record, dict):
            raise InputError(f'{path}, {place}: this is not an object. Write {{"column": "text"}}.')
        if all(map(is_blank, record.values())):
            return {}
        return {name: record[key] for name, key in wanted(tuple(record)).items()}

    for place, record in _records(_Scanner(path, pieces, _decoder(has_numbers)), columns):
        try:
            if found := cells(record):
                yield Row(path, place, found)
        except InputError as error:
            yield Row(path, place, {}, str(error))


def lists_of_records(value: dict[str, Any]) -> list[list[Any]]:
    """Return the lists of objects that an object wraps, as in {"rows": [{...}]}."""
    return [
        each for each in value.values() if isinstance(each, list) and each and type(each[0]) is dict
    ]


class _Scanner:
    """Reads JSON values from text that comes in pieces, and holds little more than one of them."""

    def __init__(self, path: Path, pieces: Iterable[str], decoder: json.JSONDecoder) -> None:
        self._path, self._pieces, self._decoder = path, iter(pieces), decoder
        self._text, self._at = "", 0
        self._line, self._counted = 1, 0  # The line of the last place that was counted up to.
        self._n_dropped = 0  # Characters of the first line held that are no longer held.

    def peek(self) -> str:
        """Go to the next character that is no space, and return it. At the end it is empty."""
        while not (found := _VALUE_START.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._extend():
                return ""
        self._at = found.start()
        return found[0]

    def values(self) -> Iterator[tuple[int, Any]]:
        """Yield each top-level value with the line on which it starts, or a broken line's error."""
        is_lines, n_broken = ".json" not in map(str.lower, self._path.suffixes[-2:]), 0
        while opening := self.peek():
            line = self._count_lines()
            try:
                value = self._value(is_lines)
                is_lines = is_lines or self._count_lines() == line
            except _BrokenValue as error:
                value, n_broken = error, n_broken + 1
                if not is_lines or opening == "[" or n_broken > _MAX_BROKEN_LINES:
                    raise
                self._at = self._text.find("\n", self._at) + 1 or len(self._text)
            yield line, value

    def entries(self) -> Iterator[Any]:
        """Yield the entries of one list, or of several in a row."""
        while self._take("["):
            is_over = self._take("]")
            while not is_over:
                self.peek()
                yield self._value(False)
                if not (self._take(",") or (is_over := self._take("]"))):
                    raise self._invalid(self._at, "Expecting ',' delimiter")
        if self.peek():
            raise self._invalid(self._at, "Extra data")

    def _take(self, mark: str) -> bool:
        is_next = self.peek() == mark
        self._at += is_next
        return is_next

    def _value(self, is_lines: bool) -> Any:
        while True:
            try:
                value, self._at = self._decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                # No token spans lines, so more text can mend only a fault in the last one.
                if self._text.find("\n", error.pos) < 0 and self._extend():
                    continue
                # A line that breaks off is noticed only in the next.
                end = self._text.find("\n", self._at, error.pos)
                at = end if is_lines and end > self._at + 1 else error.pos
                raise self._invalid(at, error.msg.removesuffix(" at")) from None
            except RecursionError:
                raise _BrokenValue(
                    f"{self._path}, line {self._count_lines()}: the JSON is nested too deeply. "
                    "Use a flat list of records."
                ) from None
            except ValueError as error:
                if self._text.find("\n", self._at) < 0 and self._extend():
                    continue
                raise _BrokenValue(
                    f"{self._path}, in the value that starts on line {self._count_lines()}: {error}"
                ) from None
            return value

    def _extend(self) -> bool:
        """Drop what has been read, and at least double the rest. Return whether there was more."""
        added, n_wanted = [], len(self._text) - self._at
        for piece in self._pieces:
            check_record_size(self._path, self._count_lines(), n_wanted)
            added.append(piece)
            if (n_wanted := n_wanted - len(piece)) < 0:
                break
        if added:
            self._n_dropped = self._column(self._at) - 1
            self._text = "".join([self._text[self._at :], *added])
            self._at = self._counted = 0
        return bool(added)

    def _count_lines(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def _column(self, at: int) -> int:
        start = self._text.rfind("\n", 0, at)
        return at - start + (self._n_dropped if start < 0 else 0)

    def _invalid(self, at: int, problem: str) -> InputError:
        line = self._count_lines() + self._text.count("\n", self._at, at)
        return _BrokenValue(
            f"{self._path}, line {line}, character {self._column(at)}: this is not valid JSON "
            f"({problem}). Correct it, or export the file again."
        )


class _BrokenValue(InputError):
    """A fault past which the next line can be read."""


def _records(scanner: _Scanner, columns: Columns) -> Iterator[tuple[str, Any]]:
    entries: Iterable[Any] = scanner.entries()
    if scanner.peek() != "[":
        values = scanner.values()
        head = list(islice(values, 2))
        whole = head[0][1] if len(head) == 1 else None
        is_wrapper = isinstance(whole, dict) and not columns.is_header(whole)
        if len(wrapped := lists_of_records(head[0][1]) if is_wrapper else []) != 1:
            return ((f"line {line}", record) for line, record in chain(head, values))
        [entries] = wrapped
    return ((f"record {number}", record) for number, record in enumerate(entries, 1))


def _decoder(has_numbers: bool = False) -> json.JSONDecoder:
    number = None if has_numbers else str
    return json.JSONDecoder(
        parse_int=number, parse_float=number, object_pairs_hook=_without_repeats
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(value := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} is repeated. Keep one.")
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
