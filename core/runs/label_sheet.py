"""A spreadsheet that a user fills in with yes or no."""

import string
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

import regex

from langgap.core.datasets.table import Repeats
from langgap.core.errors import InputError
from langgap.core.files.rows import BadCell, Row, spell
from langgap.core.files.tables import read_table
from langgap.core.summary import ViewRow
from langgap.core.warehouse.export import as_text, check_export_path

# With what spreadsheets write for TRUE and FALSE in other languages.
YES_OR_NO = {
    **dict.fromkeys(
        ["true", "yes", "y", "1", "wahr", "vrai", "verdadero", "ja", "oui", "sí"], True
    ),
    **dict.fromkeys(["false", "no", "n", "0", "falsch", "faux", "falso", "nein", "non"], False),
}
YES_OR_NO |= {"1.0": True, "0.0": False}  # As a data frame writes a column with gaps.
VERDICTS = YES_OR_NO | {"correct": True, "right": True, "incorrect": False, "wrong": False}

_SHORTEST_CLIP = 250  # Some programs keep 255 characters of a cell.
_WORD = regex.compile(r"\p{L}+")
_FORMULA = regex.compile(r"\s*[=+\-@]")
_PADDING_ZEROS = regex.compile(r"(?<![\d.,])0+(?=\d)|[.,]0+\b|(?<=[.,]\d+?)0+\b")


def check_new_sheet(path: Path) -> None:
    check_export_path(path)
    if path.exists():
        raise InputError(f"{path} exists, and may hold labels. Choose another --out.")


class LabelSheet:
    """A sheet that has come back, checked against what was exported."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        """`columns` are those exported: the id, what the labeller reads, and the label."""
        self._id_column, *self._shown, self._label_column = columns
        self._rows = read_table(
            path, required=[self._id_column, self._label_column], optional=self._shown
        )
        self._filled = [row for row in self._rows if row.text(self._label_column)]
        if not self._filled:
            raise InputError(
                f"{path}, column '{self._label_column}': no cell is filled in. "
                "Write yes or no in each."
            )
        self.ids = list(filter(None, (row.text(self._id_column) for row in self._rows)))
        self.n_blank = len(self._rows) - len(self._filled)

    def labels(self, stored: Mapping[str, ViewRow], words: dict[str, bool]) -> dict[str, bool]:
        """Return the labels by id. `stored` has, by id, what the sheet's columns should show."""
        labels, repeats = {}, Repeats("Delete one of the two.")
        for row in self._filled:
            answer_id = row.filled(self._id_column)
            repeats.check(row, self._id_column, answer_id)
            if answer_id not in stored:
                raise row.error(
                    self._id_column,
                    "no stored answer has this id. Use the sheet as exported, in the folder that "
                    "holds its run. `langgap runs list` shows whether the run is still there.",
                )
            labels[answer_id] = read_label(row, self._label_column, words)
        for column in self._shown:
            self._check_column(column, stored)
        return labels

    def _check_column(self, column: str, stored: Mapping[str, ViewRow]) -> None:
        exported = {answer_id: as_text(each[column]) for answer_id, each in stored.items()}
        everyones = set(map(str.strip, exported.values()))
        for row in self._rows:
            own, cell = exported.get(row.text(self._id_column)), row.cells.get(column)
            if own is None or isinstance(cell, BadCell):
                continue
            shown = as_text(cell) if isinstance(cell, list) else spell(cell).strip()
            if not is_intact(shown, own) and (
                shown in everyones or not may_be_converted(shown, own)
            ):
                raise row.error(
                    column,
                    f"the rows no longer match their ids: this shows {shown[:40]!r}, but its id "
                    f"is that of {own[:40]!r}. Undo the edit or the sorting of a single column, "
                    "or export the sheet again.",
                )


def replaced_note(run_id: str, n_changed: int) -> list[str]:
    note = (
        f"{n_changed:,} labels differ from ones imported earlier, and replace them. "
        f"To undo this import, run: langgap runs remove {run_id}"
    )
    return [note] if n_changed else []


def read_label(row: Row, column: str, words: dict[str, bool] = VERDICTS) -> bool:
    text = row.filled(column)
    if text.casefold() not in words:
        raise row.error(column, f"{text[:40]!r} is no verdict. Write yes or no.")
    return words[text.casefold()]


def is_intact(shown: str, exported: str) -> bool:
    """Return whether a cell still shows what was exported. It may be clipped, or emptied."""
    if not shown or _gist(shown) == _gist(exported):
        return True
    # The cut may fall inside a number, and so change its zeros.
    kept = _gist(shown).rstrip(string.digits)
    return len(shown) >= _SHORTEST_CLIP and _gist(exported).startswith(kept)


def may_be_converted(shown: str, exported: str) -> bool:
    """Return whether opening and saving can do this: "March 14" comes back as "14-Mar"."""
    if _FORMULA.match(exported) or (exported.casefold() in ("true", "false") and shown.isalpha()):
        return True
    if all(regex.search(r"\d", t) and len(_WORD.findall(t)) <= 2 for t in (shown, exported)):
        return True
    # A code page loses the letters that it lacks, or swaps them for others.
    if exported.isascii():
        return False
    is_lossy = sum(map(shown.count, "?\ufffd")) > exported.count("?")
    kept, rest = [letter for letter in _gist(exported) if letter.isascii()], iter(_gist(shown))
    is_latin = 2 * len(kept) > len(_gist(exported)) and len(shown) <= len(exported.encode())
    return is_lossy or (is_latin and all(letter in rest for letter in kept))


def _gist(text: str) -> str:
    """Return a text's letters and digits. Spaces, quotes and guards against formulas all vary."""
    plain = _PADDING_ZEROS.sub("", unicodedata.normalize("NFKC", text).casefold())
    return regex.sub(r"[^\p{L}\p{M}\p{N}]+", "", plain)
