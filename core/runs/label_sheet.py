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
from langgap.core.grading.verdict import own_yes_and_no, parse_verdict
from langgap.core.summary import ViewRow
from langgap.core.text.languages import ENGLISH, base_language
from langgap.core.text.spelling import fold
from langgap.core.warehouse.export import as_text, check_export_path

# With what spreadsheets write for TRUE and FALSE in other languages, and a data frame for 1 and 0.
_YES = """true yes y 1 1.0 wahr vrai verdadero verdadeiro vero waar sant sand sann tosi prawda
    pravda igaz doğru истина αληθες ja oui sí ✓ ✔ ☑ ✅ √ 👍"""
_NO = """false no n 0 0.0 falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda hamis
    yanliş yanlış ложь ψευδες nein non ✗ ✘ ✖ ❌ 👎"""
YES_OR_NO = dict.fromkeys(fold(_YES).split(), True) | dict.fromkeys(fold(_NO).split(), False)
_VERDICTS = YES_OR_NO | dict.fromkeys(fold("right ok pass passt stimmt أجل ايوه").split(), True)
_VERDICTS |= dict.fromkeys(fold("fail nö كلا غلط").split(), False)
# Elsewhere an x may tick a box, and a circle be an empty one.
_CIRCLES = dict.fromkeys("○◯〇◎⭕o", True) | dict.fromkeys("×✕x", False)
# In Japan and Korea a tick may mark a wrong answer.
_NO_TICKS = dict.fromkeys("✓✔√", None)
_MARKS: dict[str, Mapping[str, bool | None]] = {
    "ja": _CIRCLES | _NO_TICKS,
    "ko": _CIRCLES | _NO_TICKS,
    "zh": _CIRCLES,
}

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

    def __init__(self, path: Path, columns: Sequence[str], more: Sequence[str] = ()) -> None:
        """`columns` are those exported: the id, what the labeller reads, and the label.

        `more` may be filled in too, or in the label's place.
        """
        self._id_column, *self._shown, self._label_column = columns
        self._open = (self._label_column, *more)
        self._rows = read_table(path, required=[self._id_column, self._open], optional=self._shown)
        self._filled = [row for row in self._rows if any(map(row.text, self._open))]
        if not self._filled:
            first = next((c for c in self._open if c in self._rows[0].cells), self._label_column)
            raise InputError(
                f"{path}, column '{first}': no cell is filled in. Write yes or no in each."
            )
        self.ids = list(filter(None, (row.text(self._id_column) for row in self._rows)))
        self.n_rows = len(self._rows)

    def labels(self, stored: Mapping[str, ViewRow], words: dict[str, bool]) -> dict[str, bool]:
        """Return the labels by id, where only `words` will do."""
        return {
            key: _known(row, self._label_column, words.get(fold(row.text(self._label_column))))
            for key, row in self.filled(stored).items()
        }

    def filled(self, stored: Mapping[str, ViewRow]) -> dict[str, Row]:
        """Return the filled rows by id. `stored` has, by id, what the columns should show."""
        rows, repeats = {}, Repeats("Delete one of the two.")
        for row in self._filled:
            answer_id = row.filled(self._id_column)
            repeats.check(row, self._id_column, answer_id)
            if answer_id not in stored:
                raise row.error(
                    self._id_column,
                    "no stored answer has this id. Use the sheet as exported, in the folder that "
                    "holds its run. `langgap runs list` shows whether the run is still there.",
                )
            rows[answer_id] = row
        for column in self._shown:
            self._check_column(column, stored)
        return rows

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


def read_label(row: Row, column: str, language: str = ENGLISH) -> bool:
    """Read a yes or a no in any language. The row's own decides a word or a mark in doubt."""
    own = base_language(language)
    text = fold(row.filled(column), own).strip(" .!。।۔\ufe0e\ufe0f")
    words: dict[str, bool | None] = {**_VERDICTS, **_MARKS.get(own, {})}
    for sense, word in own_yes_and_no(language):
        # An initial will do, unless it is another word's too: y is yo'q, Uzbek for no.
        if regex.match(r"[\p{Latin}\p{Cyrillic}\p{Greek}]", initial := fold(word, own)[0]):
            words[initial] = sense if words.get(initial, sense) is sense else None
    is_words = not (len(text) == 1 and text in words) and regex.fullmatch(r"[\p{L}\p{M}' -]+", text)
    said = parse_verdict(text, language) if is_words else None
    return _known(row, column, words.get(text) if said is None else said)


def _known(row: Row, column: str, label: bool | None) -> bool:
    if label is None:
        raise row.error(column, f"{row.text(column)[:40]!r} is no verdict. Write yes or no.")
    return label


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
