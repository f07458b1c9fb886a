"""LexTALE and StuVoc, read from the workbooks of Martínez et al. (2024)."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langgap.core.datasets.catalogue import PublicFile
from langgap.core.files.rows import spell
from langgap.core.vocab.items import Item, Test
from langgap.core.vocab.table import LETTERS, ExampleItem, Ids, flag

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
class Published:
    workbook: str
    language: str
    is_selection: bool = False  # Only the items shaded grey.

    @property
    def file(self) -> PublicFile:
        return PublicFile("vocabulary", _ORIGIN, self.workbook, _SHA256[self.workbook])


PUBLISHED = {
    "lextale-en": Published("LexTALE_ENG_v2.xlsx", "en"),
    "lextale-es": Published("LEXTALE_ESP-v2.xlsx", "es"),
    "stuvoc-en": Published("StuVoc_English_results_processed_v1.xlsx", "en"),
    "stuvoc-es": Published("StuVoc_Spanish_results_processed_v2.xlsx", "es"),
    "stuvoc-es-80": Published("StuVoc_Spanish_results_processed_v2.xlsx", "es", is_selection=True),
}


def parse_published(name: str, path: Path) -> Test:
    """Return a published test, with notes on the items that are left out or repeated."""
    published, ids = PUBLISHED[name], Ids()
    items: list[Item] = []
    withdrawn = []
    for question, key in _questions(path):
        text, answer = spell(question.value).strip(), spell(key.value).strip()
        if prompt := _PROMPT.match(text):
            item = _choice(prompt, answer, ids)
            if question.fill.fill_type or not published.is_selection:
                items.append(item)
        elif (is_word := flag(answer)) is None:
            withdrawn.append(text)
        else:
            items.append(Item(ids.new(text), text, is_word=is_word))
    notes = []
    if withdrawn:
        notes.append(f"Left out, as the paper's authors left them out: {', '.join(withdrawn)}.")
    if repeated := [text for text, n in Counter(item.text for item in items).items() if n > 1]:
        notes.append(f"Asked twice, as published, with options reordered: {', '.join(repeated)}.")
    return Test(
        name,
        published.language,
        "multiple_choice" if items[0].options else "yes_no",
        tuple(items),
        notes=tuple(notes),
    )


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


def _choice(prompt: re.Match[str], letter: str, ids: Ids) -> Item:
    word = prompt["word"].strip()
    return ExampleItem(
        id=ids.new(word),
        text=word,
        options=tuple(line[2:].strip() for line in prompt["options"].splitlines()),
        key=LETTERS.index(letter),
        example=prompt["example"].strip(),
    )
