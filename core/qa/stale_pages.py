"""What became of a question's page on the route `documents`: a sign for a failure's cause."""

import re
import unicodedata
from collections import Counter
from typing import Literal

from more_itertools import split_before

from langgap.core.datasets.items import Item
from langgap.core.documents.folder_languages import Folder, Page, version_in
from langgap.core.grading.lexical import contains
from langgap.core.qa.forms import is_telling
from langgap.core.qa.library import paragraphs

# missing: The team has other pages in the language, and a machine translated this one.
# stale: The team's page lacks a number or some code that the gold answer takes from the original.
# shorter: It lacks a section or a paragraph there, or the gold answer as its language words it.
# current: It gives the gold answer, or its numbers and code.
# unchecked: None of that can be told.
State = Literal["missing", "stale", "shorter", "current", "unchecked"]

_NUMBER = re.compile(r"\d+(?:[.,'\u00a0\u202f]\d+|(?<=\d) \d{3}\b)*")
_CODE = re.compile(r"(?<!`)`([^`\n]+)`")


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


def state_of(folder: Folder, page: Page, item: Item, language: str) -> State | None:
    """Compare a page's translation with its original, as far as a question goes."""
    if not (own := version_in(page, language)):
        return "missing" if any(version_in(each, language) for each in folder.pages) else None
    originals, translated = paragraphs(folder.searched(page)), paragraphs(own)
    original, translation = "\n\n".join(originals), "\n\n".join(translated)
    golds = _home_golds(item)
    theirs, ours = _numbers(original), _numbers(translation)
    numbers = _numbers(" ".join(golds)).keys() & theirs
    code = {each for each in _CODE.findall(" ".join(golds)) if each in original}
    is_shorter = _is_shorter(originals, translated, item.evidence or golds[0])
    # A number may be spelt out, so its loss counts only beside another change.
    has_lost_number = any(ours[each] < theirs[each] for each in numbers)
    if (has_lost_number and (is_shorter or ours - theirs)) or any(
        each not in translation for each in code
    ):
        return "stale"
    worded = [each for each in item.answers if each not in golds]
    if any(contains(translation, each, language) for each in [*worded, *golds]):
        return "current"
    if is_shorter or (worded and any(each in original for each in golds)):
        return "shorter"
    return "current" if (numbers or code) and not has_lost_number else "unchecked"


def _home_golds(item: Item) -> tuple[str, ...]:
    return item.context_answers or item.answers


def _numbers(text: str) -> Counter[str]:
    """Count the numbers in a text, whatever their digits and separators."""
    found = (filter(str.isdecimal, each) for each in _NUMBER.findall(text))
    return Counter("".join(str(unicodedata.digit(digit)) for digit in each) for each in found)


def _is_shorter(originals: list[str], translated: list[str], evidence: str) -> bool:
    """Return whether a translation has fewer sections, or fewer paragraphs in the evidence's."""
    theirs, ours = (
        list(split_before(own, lambda each: each.startswith("#")))
        for own in (originals, translated)
    )
    if len(ours) != len(theirs):
        return len(ours) < len(theirs)
    return any(
        len(own) < len(section) and any(each in evidence or evidence in each for each in section)
        for section, own in zip(theirs, ours, strict=True)
    )
