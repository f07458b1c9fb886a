"""Read a table of answers that someone has labelled, with a column for each check."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from langgap.core.datasets.history import read_history
from langgap.core.datasets.table import all_or_none, row_language
from langgap.core.errors import InputError
from langgap.core.files.json_files import entries_as_texts, with_any_list, with_list
from langgap.core.files.rows import BadRows, Row, Skip, column_name
from langgap.core.files.tables import read_table
from langgap.core.grading.grader import CORRECT, GROUNDED, Case
from langgap.core.runs.label_sheet import read_label
from langgap.core.text.languages import ENGLISH

_GOLDS, _SOURCES = ("gold_answers", "gold_answer"), ("sources", "context")
_SHEET_ID = "row_id"  # Only a sheet of `langgap labels export` has it.


@dataclass(frozen=True, slots=True)
class Labelled:
    number: int
    language: str
    case: Case
    labels: dict[str, bool]  # By check.


def read_labelled(path: Path, checks: Sequence[str], skip: Skip = None) -> list[Labelled]:
    """Return the rows that have a label for any of the checks."""
    columns: dict[str, tuple[str, ...]]
    columns = {n: ("label", "human", n) if n == CORRECT else (column_name(n),) for n in checks}
    named, bad = [each for own in columns.values() for each in own], BadRows(path)
    optional = ["language", "locale", "history", _SHEET_ID, *_GOLDS, *_SOURCES, *named]
    rows = read_table(path, required=["question", "answer"], optional=optional, bad=bad)
    code = "locale" if "locale" in rows[0].cells else "language"  # A sheet has the check there.
    numbered = enumerate(all_or_none(rows, [code], bad), 1)
    found = [e for e in bad.sift(numbered, lambda each: _labelled(*each, columns)) if e.labels]
    bad.settle(len(found), skip)
    if not found:
        raise InputError(
            f"{path} has no labels. Write yes or no under {' or '.join(map(repr, named))}."
        )
    return found


def _labelled(number: int, row: Row, columns: dict[str, tuple[str, ...]]) -> Labelled:
    language = row_language(row, "locale" if "locale" in row.cells else "language") or ENGLISH
    filled = {name: next(filter(row.text, own), None) for name, own in columns.items()}
    labels = {name: read_label(row, column, language) for name, column in filled.items() if column}
    golds = _golds(row) if CORRECT in labels else ()
    sources = next(filter(None, (_sources(row, each) for each in _SOURCES)), ())
    for name, texts, (column, other) in ((CORRECT, golds, _GOLDS), (GROUNDED, sources, _SOURCES)):
        if name not in labels or texts:
            continue
        if not row.text(_SHEET_ID):
            raise row.error(
                other if other in row.cells else column,
                f"the cell is empty or missing, and the label under '{filled[name]}' is for the "
                f"check {name}, which needs it. Fill it in, or clear the label.",
            )
        del labels[name]  # No judge was asked this in the sheet's run either.
    question = row.filled("question") if labels else ""
    case = Case(question, golds, row.text("answer"), sources=sources, history=read_history(row))
    return Labelled(number, language, case, labels)


def _golds(row: Row) -> tuple[str, ...]:
    cell = row.cells.get("gold_answers")
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        row = with_list(row, "gold_answers")
    for name in _GOLDS:
        row = with_any_list(row, name)
    texts = (text for name in _GOLDS for text in row.texts(name))
    return tuple(dict.fromkeys(each for text in texts for each in text.split("\nor\n")))


def _sources(row: Row, column: str) -> tuple[str, ...]:
    """Return a list's texts, or else the cell as one, even if it opens with a bracket."""
    with suppress(InputError):
        row = with_list(row, column)
    cell = row.cells.get(column)
    return entries_as_texts(cell if isinstance(cell, list | dict) else row.text(column))
