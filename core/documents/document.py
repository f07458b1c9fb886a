"""What a document is read into."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise, takewhile
from operator import attrgetter
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self

from langgap.core.text.language_id import detect_language
from langgap.core.text.segments import split_text

_SAMPLED_PAGES, _SAMPLED_CHARS = 20, 5000  # By which a language is told.
_FENCE = re.compile(r"(?m)^ *(`{3,}|~{3,})[^`\n]*$")
_LONGEST_LEAD = 400  # Of the headings that a piece repeats, and of a table's head.


class Heading(NamedTuple):
    start: int  # Of its line, in the page's text.
    level: int  # 1 is the outermost.
    title: str


class Section(NamedTuple):
    """From `start` on, a text stands under these headings."""

    start: int
    headings: tuple[str, ...]


class TextLanguage:
    """The language of some pages: as stated, or else told from a sample when it is first read.

    Telling it takes longer than reading a text file, and a search needs only its folder's.
    """

    def __init__(self, pages: Sequence[str] = (), stated: str | None = None) -> None:
        pages = list(filter(None, pages))
        share = _SAMPLED_CHARS // max(1, min(_SAMPLED_PAGES, len(pages)))
        self._sample = [text[:share] for text in pages[:: max(1, len(pages) // _SAMPLED_PAGES)]]
        self.stated = stated

    @cached_property
    def code(self) -> str | None:
        return self.stated or detect_language("\n".join(self._sample))


_UNKNOWN = TextLanguage()


@dataclass(frozen=True, slots=True)
class Passage:
    """A page, or a part of one. Blank lines part its paragraphs.

    Passages are equal if they have one text in one place, so that a repeat is read only once.
    """

    page: int  # From 1, as a PDF viewer counts.
    text: str
    file: str | None = None  # Its file's path within a folder that is taken as one document.
    written_in: TextLanguage = field(default=_UNKNOWN, compare=False, repr=False)  # Its file's.
    # Those that its first line is or stands under, the outermost first.
    headings: tuple[str, ...] = field(default=(), compare=False)
    sections: tuple[Section, ...] = field(default=(), compare=False)  # Those that begin within it.
    original: str | None = field(default=None, compare=False)  # What it is a translation of.
    # What a piece needs to be read alone: its headings, and its table's head or code's fence.
    lead: str = field(default="", compare=False)

    @property
    def language(self) -> str | None:
        return self.written_in.code

    @property
    def source(self) -> str:
        """Name its file, and its page or slide. Other formats have pages only past a form feed."""
        file = self.file or ""
        unit = {".pdf": "page", ".pptx": "slide"}.get(Path(file).suffix.lower())
        return f"{file}, {unit or 'page'} {self.page}" if unit or self.page > 1 else file

    @property
    def title(self) -> str:
        """Its file's path without the suffix. Only that may say which product a page is about."""
        return self.file.removesuffix(PurePosixPath(self.file).suffix) if self.file else ""

    def titled(self, text: str | None = None) -> str:
        """Return its text, or its original's, as a model reads it: under its file's name."""
        return (f"File: {self.title}\n" if self.file else "") + (text or self.text).strip()

    def framed(self) -> Self:
        """Return it with its lead in its text, for when it is read apart from its page."""
        if not self.lead:
            return self
        sections = tuple(Section(at + len(self.lead), own) for at, own in self.sections)
        return replace(self, text=self.lead + self.text, lead="", sections=sections)

    def split(self, limit: int, size: Callable[[str], int] = len) -> list[Self]:
        """Cut it as `split_text` does, into pieces that each know their own headings and lead."""
        ends = accumulate(map(len, split_text(self.text, limit, size)), initial=0)
        pieces = [self.part(start, stop) for start, stop in pairwise(ends)]
        for n, piece in enumerate(pieces[1:], 1):
            carried = _still_open(pieces[n - 1].lead + pieces[n - 1].text, piece.text)
            pieces[n] = replace(piece, lead=_heading_line(piece.headings, piece.text) + carried)
        return pieces

    def stripped(self) -> Self:
        return self.part(len(self.text) - len(self.text.lstrip()), len(self.text.rstrip()))

    def translated(self, text: str, language: str) -> Self:
        """Return it with another text, in which the places of its headings are unknown."""
        written_in, original = TextLanguage(stated=language), self.original or self.text
        headings = self.headings[:1] if self.sections else self.headings
        return type(self)(self.page, text, self.file, written_in, headings, original=original)

    def part(self, start: int, stop: int) -> Self:
        """Return a stretch of it, which knows its own headings."""
        if (start, stop) == (0, len(self.text)):
            return self
        first, last = (
            bisect_right(self.sections, at, key=attrgetter("start")) for at in (start, stop - 1)
        )
        return replace(
            self,
            text=self.text[start:stop],
            headings=self.sections[first - 1].headings if first else self.headings,
            sections=tuple(Section(at - start, own) for at, own in self.sections[first:last]),
        )


@dataclass(frozen=True)
class Document:
    path: Path
    sha256: str
    pages: tuple[Passage, ...]  # Those with usable text: none if the file cannot be read.
    problems: tuple[str, ...]  # One line each, naming the file, the pages and the remedy.
    written_in: TextLanguage = field(default=_UNKNOWN, compare=False, repr=False)

    @property
    def language(self) -> str | None:
        """That of most of its text, if that can be told."""
        return self.written_in.code


def as_pages(
    pages: Iterable[tuple[str, Iterable[Heading]]], language: TextLanguage, *, are_slides: bool
) -> Iterator[Passage]:
    """Yield the pages that have text. A heading holds to its slide's end, or to one as high."""
    titles: dict[int, str] = {}  # By level, the outermost first.
    for number, (text, own) in enumerate(pages, 1):
        titles = {} if are_slides else titles
        starts = {0: tuple(titles.values())}
        for start, level, title in own:
            titles = {above: titles[above] for above in titles if above < level} | {level: title}
            starts[start] = tuple(titles.values())
        opening, *sections = map(Section._make, starts.items())
        if text:
            lead = _heading_line(opening.headings, text)
            yield Passage(number, text, None, language, opening.headings, (*sections,), lead=lead)


def _heading_line(headings: Sequence[str], text: str) -> str:
    """Return one line for the headings that a text stands under, but for one that opens it."""
    first_line = text.lstrip().partition("\n")[0]
    opens_with_last = headings and first_line.startswith("#") and headings[-1] in first_line
    above = headings[:-1] if opens_with_last else headings
    return f"# {' > '.join(above)[:_LONGEST_LEAD]}\n\n" if above else ""


def _still_open(before: str, after: str) -> str:
    """Return the fence of the code, or the head of the table, that a cut has parted."""
    fence = ""
    for mark in _FENCE.findall(before):
        fence = "" if fence and mark.startswith(fence) else fence or mark
    if fence:
        return f"{fence}\n"
    rows = list(takewhile(_is_row, reversed(before.strip().split("\n\n"))))
    goes_on = not before.endswith("\n\n") or _is_row(after.strip().partition("\n\n")[0])
    # A table that follows another at once shows by a row of words, with other columns.
    starts = (row for row, above in pairwise(rows) if row.count("|") != above.count("|"))
    head = next((row for row in starts if not re.search(r"\d", row)), "".join(rows[-1:]))
    return f"{head}\n\n" if head and goes_on and len(head) <= _LONGEST_LEAD else ""


def _is_row(paragraph: str) -> bool:
    return "| " in paragraph and "\n" not in paragraph and not paragraph.startswith("# ")
