"""Find a log's files, and give their rows the columns that `[logs]` maps."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.functions import Functions, signature

from langgap.core.datasets.history import parse_printed
from langgap.core.errors import InputError
from langgap.core.files.rows import Cells, Columns, Row, column_name, is_blank
from langgap.core.files.tables import read_rows
from langgap.core.files.text import expand
from langgap.core.models.apps.paths import check_path, shape_of, without_nulls
from langgap.core.settings import LogSettings

_COLUMNS = tuple(name for name in LogSettings.model_fields if name not in ("rows", "turns"))
_ASKED = ("question", "messages")
# Also as a rotation names it: app.jsonl.1, app.jsonl-20270131.gz.
_TABLE = re.compile(r"(?i)(?!~\$).*\.([ct]sv|tab|xlsx|jsonl?|ndjson|parquet)([.-][\d._-]+)?(\.gz)?")
_LITERAL, _NAME = r"'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`", r'"(?:\\.|[^"\\])*"|[A-Za-z_]\w*'
_TOKEN = re.compile(rf"{_LITERAL}|(?P<name>{_NAME})(?P<step>(?=\s*[.\[]))?")
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z_.-]{0,39}(?: [A-Za-z]+)?")
_SESSION = re.compile(r"(?:conversation|conv|session|thread|chat)_?id")
_N_PROBED = 1000
_LONGEST_SHAPE = 400


def find_logs(name: str) -> tuple[list[Path], list[Path]]:
    """Return the files that a file, a folder or a glob stands for, and those that are no tables."""
    matches = expand(name)
    named = [each for each in matches if not each.is_dir()]
    inside = [each for own in matches.values() for each in sorted(own)]
    found = list(dict.fromkeys(named + [each for each in inside if not each.is_dir()]))
    if not (logs := [each for each in found if _TABLE.fullmatch(each.name)] or named):
        raise InputError(
            f"There is no log at '{name}'. Name a file, or a folder or a glob of files that end in "
            ".csv, .tsv, .xlsx, .json, .jsonl or .parquet, with or without .gz."
        )
    return logs, sorted(set(found).difference(logs))


@lru_cache(16)  # Several expressions step into one cell.
def from_json(text: str) -> Any:
    """Return the list, object or quoted text that a text spells, or else that text."""
    is_json = text.lstrip().startswith(("[", "{", '"'))
    value = parse_printed(text) if is_json else None
    return value if isinstance(value, list | dict | str) else text


class _Functions(Functions):
    @signature({"types": []})
    def _func_from_json(self, value: object) -> object:
        return from_json(value) if isinstance(value, str) else value


class _EmptyError(Exception):
    """A path runs into a field that is there, but holds nothing."""


class _Probe(Functions):
    @signature({"types": []})
    def _func_from_json(self, value: object) -> object:
        parsed = from_json(value) if isinstance(value, str) else value
        if parsed in ("", []):
            raise _EmptyError
        return None if parsed is None else without_nulls(parsed)


_SEARCH, _PROBE = (jmespath.Options(custom_functions=each()) for each in (_Functions, _Probe))


class _Expression:
    """A path that also steps into JSON that was saved as text."""

    def __init__(self, name: str, text: str) -> None:
        check_path(text, name, "[logs]")
        self.name, self.text = name, text
        self.fields = [each["name"].strip('"') for each in _TOKEN.finditer(text) if each["name"]]
        stepping = _TOKEN.sub(lambda m: m[0] if m["step"] is None else f"from_json({m[0]})", text)
        self._compiled = jmespath.compile(stepping)

    def search(self, row: Row, record: object, options: jmespath.Options = _SEARCH) -> Any:
        try:
            return self._compiled.search(record, options)
        except (JMESPathTypeError, TypeError):  # A function or a comparison met another kind.
            return None
        except (JMESPathError, ValueError) as error:
            raise InputError(
                f"{row.path}, {row.place}: {self.name} under [logs] cannot be worked out: {error}."
            ) from None

    def is_null(self, row: Row, record: object) -> bool:
        """Say whether it finds nothing only because the record has a null on its way."""
        try:
            return bool(self.search(row, without_nulls(record), _PROBE) == "")
        except _EmptyError:
            return True
        except RecursionError:
            return False

    def missing(self, row: Row, record: object) -> str:
        if isinstance(record, dict):  # The fields that it names come first, and are opened.
            own = {name: record[name] for name in self.fields if name in record}
            record = {n: from_json(v) if isinstance(v, str) else v for n, v in own.items()} | {
                name: value
                for name, value in record.items()
                if _PLAIN_NAME.fullmatch(name)
                if name not in own
            }
        shape = shape_of(record)
        return (
            f"{row.path}, {row.place}: '{self.text}' finds no {self.name} in a record of this "
            f"shape: {shape[:_LONGEST_SHAPE]}{'…' * (len(shape) > _LONGEST_SHAPE)}. "
            f"Check {self.name} under [logs]."
        )


@dataclass(frozen=True, slots=True)
class _LogColumns(Columns):
    """A log's own columns, and under a mapping every other too, by its exact name."""

    is_mapped: bool = False
    is_asked: bool = False  # Whether the mapping finds the question.
    sessions: set[str] = field(default_factory=set)  # Columns that may name the conversation.

    def positions(self, header: Cells, where: str) -> dict[str, int]:
        names = {cell: at for at, cell in enumerate(header) if isinstance(cell, str)}
        if not self.is_asked and not self.is_header(header):
            # A file with no header has a user's words in its place.
            found = ", ".join(list(filter(_PLAIN_NAME.fullmatch, map(str.strip, names)))[:20])
            raise InputError(
                f"{where}: there is no column 'question' or 'messages' (found: "
                f"{found or 'no names'}). Name them under [logs], as docs/logs.md shows."
            )
        self.sessions.update(name for name in names if _SESSION.fullmatch(column_name(name)))
        own = Columns((), _COLUMNS).positions(header, where)
        return names | own if self.is_mapped else own


class Mapping:
    """Reads files by the `[logs]` section, and keeps track of what it never finds."""

    def __init__(self, settings: LogSettings, needs_answers: bool) -> None:
        given = settings.model_dump(exclude_none=True, exclude={"turns"})
        self._needs_answers = needs_answers
        self._paths = {name: _Expression(name, text) for name, text in given.items()}
        self._rows = self._paths.pop("rows", None)
        asked = [self._rows, *map(self._paths.get, _ASKED)]
        fields = [column_name(name) for each in asked if each for name in each.fields]
        self.columns = _LogColumns((tuple(fields) or _ASKED,), (), bool(given), bool(fields))
        self._unfound = dict.fromkeys(given, "")  # With the message for the first place.
        if not needs_answers:
            self._unfound.pop("answer", None)
        self._n_probed = 0

    def records(self, path: Path) -> Iterable[Row]:
        return read_rows(path, self.columns, is_log=True)

    def rows_in(self, row: Row) -> Iterator[Row]:
        """Yield the rows in one of a file's records. Most often that is the record itself."""
        if row.fault or not self.columns.is_mapped:
            yield row
            return
        records: Sequence[object] = [row.cells]
        if self._rows:
            found = self._rows.search(row, row.cells) or []
            self._note(self._rows, bool(found), row, row.cells)
            if isinstance(found, list | dict):  # Anything else is a condition that holds.
                records = found if isinstance(found, list) else [found]
        for number, record in enumerate(records, 1):
            place = f"{row.place}, entry {number}" if len(records) > 1 else row.place
            yield self._mapped(Row(row.path, place, {}), record)

    def check(self) -> None:
        """Refuse an expression that has found nothing in any row."""
        if message := next(filter(None, self._unfound.values()), None):
            raise InputError(f"{message} It finds none in any other row.")

    def _mapped(self, row: Row, record: object) -> Row:
        own = record if isinstance(record, dict) else {}
        cells, fault = {name: own[name] for name in _COLUMNS if name in own}, None
        self._n_probed += 1
        for name, path in self._paths.items():
            found = cells[name] = path.search(row, record)
            if found is None and name == "answer" and not path.is_null(row, record):
                remedy = "If the user then got no reply, end it with || ''."
                fault = f"{path.missing(row, record)} {remedy}" if self._needs_answers else None
            if name in self._unfound:
                is_found = found is not None or (
                    self._n_probed < _N_PROBED and path.is_null(row, record)
                )
                # `chunks[].txt` gives an empty list where the chunks have `text`.
                self._note(path, bool(found) if name == "sources" else is_found, row, record)
        if all(is_blank(cells.get(name)) for name in _ASKED):
            asked = (self._paths[name] for name in _ASKED if name in self._paths)
            fault = next((e.missing(row, record) for e in asked if cells[e.name] is None), fault)
        return Row(row.path, row.place, cells, fault)

    def _note(self, path: _Expression, is_found: bool, row: Row, record: object) -> None:
        if is_found:
            self._unfound.pop(path.name, None)
        elif self._unfound.get(path.name) == "":
            self._unfound[path.name] = path.missing(row, record)
