"""What became of a question's page on the route `documents`: a sign for a failure's cause."""

import re
from decimal import Decimal
from typing import Literal

from more_itertools import split_before

from langgap.core.datasets.items import Item
from langgap.core.documents.document import Document
from langgap.core.documents.folder_languages import Folder, Page, version_in
from langgap.core.grading.lexical import contains
from langgap.core.qa.forms import is_telling
from langgap.core.qa.library import paragraphs
from langgap.core.qa.rows import Row
from langgap.core.text.scripts import length

# missing: The team has other pages in the language, and a machine translated this one.
# stale: The reply repeats a number that the team's page has in place of the gold answer's.
# shorter: That page lacks a section, or much of the one that has the answer.
# current: It gives the gold answer, or has the same numbers there.
# unchecked: None of that can be told.
State = Literal["missing", "stale", "shorter", "current", "unchecked"]

_NUMBER = re.compile(r"(\d+(?:[.,' \u00a0\u202f]\d{3}\b)*)(?:[.,](\d+))?")
_LEAST_SHARE = 0.6  # Of its original's length. Whole translations have more.


def find_page(folder: Folder, item: Item) -> Page | None:
    """Return the one page whose original holds a question's passage, or else its gold answer."""
    golds = [each for each in _home_golds(item) if is_telling(each, item.question, item.language)]
    for text in filter(None, [(item.evidence or "").strip(), *golds]):
        holders = [
            page
            for page in folder.pages
            if any(text in each.text for file in folder.searched(page) for each in file.pages)
        ]
        if len(holders) == 1:
            return holders[0]
    return None


def state_of(folder: Folder, page: Page, row: Row, language: str) -> State | None:
    """Compare a page's translation with its original, as far as a wrong reply goes."""
    item, golds = row.item, _home_golds(row.item)
    if not (version := version_in(page, language)):
        return "missing" if any(version_in(each, language) for each in folder.pages) else None
    originals, translated = _sections(folder.searched(page)[0]), _sections(version)
    wanted = (item.evidence or golds[0]).strip().split("\n\n")
    places = [n for n, each in enumerate(originals) if any(part in each for part in wanted)]
    if places and len(originals) == len(translated):
        originals, translated = ([own[n] for n in places] for own in (originals, translated))
    original, translation = "\n\n".join(originals), "\n\n".join(translated)
    theirs, ours = _numbers(original), _numbers(translation)
    needed, said = set(_numbers(" ".join(golds))) & set(theirs), set(_numbers(row.answer or ""))
    if needed - said and any(ours.count(each) < theirs.count(each) for each in needed):
        if said & (set(ours) - set(theirs)):
            return "stale"
    elif needed and ours == theirs:
        return "current"
    if not needed and any(contains(translation, each, language) for each in item.answers):
        return "current"
    is_short = length(translation) < _LEAST_SHARE * length(original)
    return "shorter" if is_short or len(translated) < len(originals) else "unchecked"


def _home_golds(item: Item) -> tuple[str, ...]:
    return item.context_answers or item.answers


def _numbers(text: str) -> list[Decimal]:
    """Return the numbers in a text, whatever their digits and separators."""
    return [
        Decimal(f"{''.join(filter(str.isdecimal, whole))}.{fraction or 0}")
        for whole, fraction in _NUMBER.findall(text)
    ]


def _sections(document: Document) -> list[str]:
    split = split_before(paragraphs(document), lambda each: each.startswith("#"))
    return list(map("\n\n".join, split))
