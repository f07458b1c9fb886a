"""Read the answers that a user's own system gave."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from langgap.core.datasets.table import Repeats, row_language
from langgap.core.errors import InputError
from langgap.core.files.json_files import (
    entries_as_texts,
    lists_of_records,
    read_json_object,
    with_list,
)
from langgap.core.files.rows import BadRows, Row, Skip, column_name
from langgap.core.files.tables import read_table
from langgap.core.text.languages import find_language, is_same_language

T = TypeVar("T")

# A comma before three digits may group thousands, and is not read.
_NUMBER = r"(\d{1,15}(?:\.\d*)?|\.\d+|0,\d+|\d{1,15},(?!\d{3}(?!\d))\d+)(e[-+]?\d\d?)?"
# By column: how it is written, and how that is told to a user.
_AMOUNTS = {
    "cost": (rf"[$€£¥]? ?{_NUMBER}\s?[$€£¥]?", "an amount, such as 0.002"),
    "latency": (rf"{_NUMBER}\s?(?P<milli>m(?=s))?s?", "seconds, such as 1.2, or 1200 ms"),
}


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    sources: tuple[str, ...] | None = None
    cost: float | None = None
    latency_seconds: float | None = None
    problems: tuple[str, ...] = ()  # Of the cells that are taken as unknown.


Answers = dict[tuple[str, str | None], Answer]


def read_answers(path: Path, languages: Sequence[str] = (), skip: Skip = None) -> Answers:
    """Return answers by id and language (None if not given). An empty one means "no answer".

    A language is spelled as in `languages`, if it is among them.
    """
    content, bad = read_json_object(path), BadRows(path)
    if content and _is_predictions(content):
        rows = [
            Row(path, f"entry {number}", {"id": id_, "answer": answer})
            for number, (id_, answer) in enumerate(content.items(), 1)
        ]
    else:
        optional = ["language", "sources", "cost", "latency"]
        rows = read_table(path, required=["id", "answer"], optional=optional, bad=bad)
    repeats = Repeats("Keep one answer for each id and language.")

    def read(row: Row) -> tuple[tuple[str, str | None], Answer]:
        key, answer = (row.filled("id"), row_language(row)), _answer(row)
        repeats.check(row, "id", key)
        return key, answer

    answers = dict(bad.sift(rows, read))
    bad.settle(len(answers), skip)
    return _respelled(answers, languages)


def _answer(row: Row) -> Answer:
    """Read a row. No score rests on the optional cells, so a fault in one does not refuse it."""
    problems = []

    def optional(read: Callable[[Row, str], T], column: str) -> T | None:
        try:
            return read(row, column)
        except InputError as error:
            problems.append(str(error))
            return None

    sources = optional(read_sources, "sources")
    amounts = optional(_amount, "cost"), optional(_amount, "latency")
    return Answer(row.text("answer"), sources, *amounts, tuple(problems))


def read_sources(row: Row, column: str) -> tuple[str, ...] | None:
    """Return the texts of a list or of one source, or None for an empty cell."""
    if not (isinstance(row.cells.get(column), list | dict) or row.text(column)):
        return None
    with suppress(InputError):  # It is one text.
        row = with_list(row, column)
    return entries_as_texts(row.cells[column])


def _amount(row: Row, column: str) -> float | None:
    if not (text := row.text(column)):
        return None
    pattern, wanted = _AMOUNTS[column]
    if not (found := re.fullmatch(pattern, text, re.IGNORECASE)):
        raise row.error(column, f"{text[:30]!r} cannot be read. Write {wanted}.")
    value = float(found[1].replace(",", ".") + (found[2] or ""))
    return value / 1000 if found.groupdict().get("milli") else value


def _respelled(answers: Answers, languages: Sequence[str]) -> Answers:
    own = list(dict.fromkeys(language for _, language in answers if language))
    spellings: dict[str | None, str] = {}
    for language in own:
        found = find_language(language, languages)
        # Answers in en-GB stand for `en` only if the file has none that are closer.
        if found and (is_same_language(language, found) or find_language(found, own) == language):
            spellings[language] = found
    respelled = {(id_, spellings.get(old, old)): text for (id_, old), text in answers.items()}
    return respelled | {key: text for key, text in answers.items() if key in respelled}


def _is_predictions(content: dict[str, Any]) -> bool:
    """Tell SQuAD's {id: text} from a table of one row and from an object that wraps a table."""
    return "id" not in map(column_name, content) and not lists_of_records(content)
