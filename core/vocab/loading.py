"""Load vocabulary tests: a user's table, or LexTALE and StuVoc from Martínez et al. (2024)."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from more_itertools import map_reduce

from langgap.core.datasets.catalogue import PublicFile
from langgap.core.datasets.items import SourceFile
from langgap.core.datasets.table import Repeats, all_or_none, row_language
from langgap.core.errors import InputError
from langgap.core.files.digest import file_sha256
from langgap.core.files.json_files import with_list
from langgap.core.files.rows import BadRows, Row, Skip, spell
from langgap.core.files.tables import read_table
from langgap.core.grading.verdict import parse_verdict
from langgap.core.text.languages import ENGLISH
from langgap.core.text.slips import word_shares
from langgap.core.vocab.items import Item, Kind, Test

LETTERS = "abcdef"

_SAMPLE = Path(__file__).with_name("sample.jsonl")
_FLAGS = {
    **dict.fromkeys(("1", "1.0", "y", "t", "word"), True),
    **dict.fromkeys(("0", "0.0", "n", "f", "nonword", "non-word", "pseudoword"), False),
}
_LETTER = re.compile(r"\(?([a-z])[.)]?")
_MAX_TEXT_CHARS = 2000
_NO_LANGUAGE = "The table has no column 'language', so its items are taken to be English."

_ORIGIN = "WordsGPT/LLM_Vocabulary_Evaluation/74f4a9a7b117c4b8d0374b8e0cd55b589ffd18cf"
_SHA256 = {
    "LexTALE_ENG_v2.xlsx": "9c73087456ecc720cad5c1a94a7f88c728c1dc4f7a22f46b3f382cab2e56d798",
    "LEXTALE_ESP-v2.xlsx": "51b8dced35ab5c92c9d155e4ab7b902c837d10c57ef11eab0479693e4f3caf09",
    "StuVoc_English_results_processed_v1.xlsx": (
        "8e6c008f741ffb65641aa356078845f4ab1c7d3e385fb6eb02273d6985c7ec00"
    ),
    "StuVoc_Spanish_results_processed_v2.xlsx": (
        "8538fca6d082b4bc1b3c65f076ede5c590877c4452e513157052595b8d080dff"
    ),
}
_PROMPT = re.compile(
    r'[^"]*"(?P<word>.+)":\n(?P<options>(?:[a-f]\..*\n)+)'
    r"This is an example sentence:(?P<example>.*)"
)


@dataclass(frozen=True, slots=True)
class _Published:
    workbook: str
    language: str
    is_selection: bool = False  # Only the items shaded grey.


PUBLISHED = {
    "lextale-en": _Published("LexTALE_ENG_v2.xlsx", "en"),
    "lextale-es": _Published("LEXTALE_ESP-v2.xlsx", "es"),
    "stuvoc-en": _Published("StuVoc_English_results_processed_v1.xlsx", "en"),
    "stuvoc-es": _Published("StuVoc_Spanish_results_processed_v2.xlsx", "es"),
    "stuvoc-es-80": _Published("StuVoc_Spanish_results_processed_v2.xlsx", "es", is_selection=True),
}


class _Ids:
    """Names items after their text: `maze`, and `maze (2)` if it is asked again."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def new(self, text: str) -> str:
        self._counts[text] += 1
        return text if self._counts[text] == 1 else self.new(f"{text} ({self._counts[text]})")


def load_tests(name: str, *, raw_dir: Path, skip: Skip = None) -> list[Test]:
    """Return the tests that a name or a path stands for: one for each language and kind."""
    if name in PUBLISHED:
        return [_load_published(name, raw_dir)]
    path = _SAMPLE if name == "sample" else Path(name)
    if not path.suffix and len(path.parts) <= 1 and not (len(name) < 200 and path.is_file()):
        raise InputError(
            f"'{name}' is neither a vocabulary test nor a file. "
            f"Use sample, {', '.join(PUBLISHED)} or the path of a table."
        )
    return _load_table(path, skip)


def _load_published(name: str, raw_dir: Path) -> Test:
    """Return a published test, with notes on the items that are left out or repeated."""
    published, ids = PUBLISHED[name], _Ids()
    sha256 = _SHA256[published.workbook]
    path = PublicFile("vocabulary", _ORIGIN, published.workbook, sha256).obtain(raw_dir)
    if file_sha256(path) != sha256:
        raise InputError(
            f"{path} is not the published workbook: its checksum differs. "
            "Delete it, and it will be downloaded again."
        )
    items: list[Item] = []
    withdrawn = []
    for question, key in _questions(path):
        text, answer = spell(question.value).strip(), spell(key.value).strip()
        if prompt := _PROMPT.match(text):
            word, example = prompt["word"].strip(), prompt["example"].strip()
            options = tuple(line[2:].strip() for line in prompt["options"].splitlines())
            item = Item(ids.new(word), word, options, LETTERS.index(answer), example=example)
            if question.fill.fill_type or not published.is_selection:
                items.append(item)
        elif (is_word := _flag(answer)) is None:
            withdrawn.append(text)
        else:
            items.append(Item(ids.new(text), text, is_word=is_word))
    notes = []
    if withdrawn:
        notes.append(f"Left out, as the paper's authors left them out: {', '.join(withdrawn)}.")
    if repeated := [text for text, n in Counter(item.text for item in items).items() if n > 1]:
        notes.append(f"Asked twice, as published, with options reordered: {', '.join(repeated)}.")
    kind: Kind = "multiple_choice" if items[0].options else "yes_no"
    files = (SourceFile(path, sha256),)
    return Test(name, published.language, kind, tuple(items), files, tuple(notes))


def _questions(path: Path) -> Iterator[tuple[Any, Any]]:
    """Yield the cells of each item and its key. The totals at the foot lack one or the other."""
    import openpyxl

    rows = openpyxl.load_workbook(path, data_only=True).worksheets[0].iter_rows()
    at = next(
        at for row in rows for at, cell in enumerate(row) if cell.value in ("answer", "Solution")
    )
    for row in rows:
        if row[at - 1].value is not None and row[at].value is not None:
            yield row[at - 1], row[at]


def _load_table(path: Path, skip: Skip) -> list[Test]:
    """Return one test for each language and kind, named by what sets it apart, such as `-es`."""
    source, bad = SourceFile(path.resolve(), file_sha256(path)), BadRows(path)
    rows = read_table(
        path,
        required=[("word", "question"), ("is_word", "key")],
        optional=["id", "language", "example", "band", "zipf", "options", *LETTERS, "g"],
        bad=bad,
    )
    rows = all_or_none(rows, ("id", "language"), bad)
    keyed = bad.sift(rows, lambda row: ((row_language(row) or ENGLISH, _kind(row)), row))
    groups = {
        key: items
        for key, own in map_reduce(keyed, lambda pair: pair[0], lambda pair: pair[1]).items()
        if (items := _items(own, key[1], bad))
    }
    bad.settle(sum(map(len, groups.values())), skip)
    if not rows[0].text("language"):
        _check_english(path, [item for items in groups.values() for item in items])
    languages, kinds = {language for language, _ in groups}, {kind for _, kind in groups}
    return [
        Test(
            name=path.stem
            + (f"-{language}" if len(languages) > 1 else "")
            + (f"-{kind.replace('_', '-')}" if len(kinds) > 1 else ""),
            language=language,
            kind=kind,
            items=items,
            files=(source,),
            notes=() if rows[0].text("language") else (_NO_LANGUAGE,),
        )
        for (language, kind), items in groups.items()
    ]


def _check_english(path: Path, items: list[Item]) -> None:
    """Refuse a table that names no language, if few of its real words are English."""
    real = (item.text.lower() for item in items if item.is_word is not False)
    words = [text for text in real if not any(each.isdigit() or each.isspace() for each in text)]
    if len(words) >= 5 and sum(word in word_shares(ENGLISH) for word in words) < len(words) / 3:
        raise InputError(f"{path}: most of its words are not English. Add the column 'language'.")


def _flag(text: str) -> bool | None:
    """Read `1`, `0`, or yes, no, true or false in any language that a spreadsheet may write."""
    return _FLAGS.get(text.lower(), parse_verdict(text) if len(text.split()) == 1 else None)


def _kind(row: Row) -> Kind:
    if row.text("is_word") and row.text("key"):
        raise row.error("key", "the row has is_word too. Keep one of the two.")
    is_yes_no = row.text("is_word") or "key" not in row.cells
    return "yes_no" if is_yes_no else "multiple_choice"


def _items(rows: list[Row], kind: Kind, bad: BadRows) -> tuple[Item, ...]:
    ids = _Ids()
    repeated_items, repeated_ids = Repeats("Delete one of the two."), Repeats("Change one of them.")

    def read(row: Row) -> Item:
        column = _text_column(row, kind)
        text = _text(row, column)
        item_id, band = row.text("id") or ids.new(text), row.text("band") or None
        item = Item(item_id, text, band=band, zipf=_zipf(row) if row.text("zipf") else None)
        item = _with_flag(row, item) if kind == "yes_no" else _with_options(row, item)
        repeated_items.check(row, column, (text, row.text("example"), frozenset(item.options)))
        repeated_ids.check(row, "id", item.id)
        return item

    return tuple(bad.sift(rows, read))


def _text_column(row: Row, kind: Kind) -> str:
    if kind == "yes_no" or "question" not in row.cells:
        return "word"
    return "word" if row.text("word") and not row.text("question") else "question"


def _text(row: Row, column: str) -> str:
    text = row.filled(column)
    if len(text) > _MAX_TEXT_CHARS:
        raise row.error(column, f"this has more than {_MAX_TEXT_CHARS:,} characters. Shorten it.")
    return unicodedata.normalize("NFC", text)


def _with_flag(row: Row, item: Item) -> Item:
    is_word = _flag(row.filled("is_word"))
    if is_word is None:
        raise row.error(
            "is_word", f"{row.text('is_word')[:60]!r} is neither yes nor no. Write one of those."
        )
    return replace(item, is_word=is_word)


def _with_options(row: Row, item: Item) -> Item:
    row.filled("key")
    options = _listed_options(row) if row.cells.get("options") else _lettered_options(row)
    return replace(
        item, options=options, key=_key(row, options), example=row.text("example") or None
    )


def _lettered_options(row: Row) -> tuple[str, ...]:
    if row.text("g"):
        raise row.error("g", f"an item has at most {len(LETTERS)} options. Remove the others.")
    n_options = max((n for n, letter in enumerate(LETTERS, 1) if row.text(letter)), default=0)
    options: list[str] = []
    for letter in LETTERS[: max(n_options, 2)]:
        if not row.text(letter):
            raise row.error(
                letter,
                "this option is missing. Give two or more, in the columns a, b, c and so on "
                "without a gap, or as a JSON list in the column 'options'.",
            )
        options.append(_text(row, letter))
        _check_distinct(row, letter, options)
    return tuple(options)


def _listed_options(row: Row) -> tuple[str, ...]:
    if any(row.text(letter) for letter in LETTERS):
        raise row.error("options", "the columns a to f hold options too. Keep one of the two.")
    listed = with_list(row, "options").cells["options"]
    if not isinstance(listed, list):
        raise row.error("options", 'this is not a JSON list. Write ["calm", "loud", "wet"].')
    texts = replace(row, cells={"options": listed}).texts("options")
    if len(texts) != len(listed) or not 2 <= len(texts) <= len(LETTERS):
        raise row.error("options", f"give 2 to {len(LETTERS)} options, none of them empty.")
    options = [unicodedata.normalize("NFC", text) for text in texts]
    _check_distinct(row, "options", options)
    return tuple(options)


def _check_distinct(row: Row, column: str, options: list[str]) -> None:
    option, count = Counter(options).most_common(1)[0]
    if count > 1:
        raise row.error(column, f"the option {option[:60]!r} is there twice. Change one.")


def _key(row: Row, options: tuple[str, ...]) -> int:
    key, letters = _text(row, "key"), LETTERS[: len(options)]
    places = {at for at, option in enumerate(options) if option == key} or {
        at for at, option in enumerate(options) if option.casefold() == key.casefold()
    }
    if (letter := _LETTER.fullmatch(key.lower())) and letter[1] in letters:
        places.add(letters.index(letter[1]))
    if len(places) == 1:
        return places.pop()
    problem = "could mean more than one option" if places else "is not among the options"
    raise row.error(
        "key", f"{key[:60]!r} {problem}. Give the right one's letter, from (a) to ({letters[-1]})."
    )


def _zipf(row: Row) -> float:
    text = row.text("zipf")
    with suppress(ValueError):
        # Zipf values are below 10, so a comma cannot be a thousands separator.
        if 0 <= (zipf := float(text.replace(",", "."))) <= 9:
            return zipf
    raise row.error("zipf", f"{text[:60]!r} is not a number from 0 to 9. Correct or clear it.")
