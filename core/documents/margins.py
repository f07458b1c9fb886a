"""Drop running headers, footers and page numbers."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence

import regex

from langgap.core.documents.sheet import Line

_NUMBER = regex.compile(r"\d{1,5}")
_LEAST_REPEATS = 3
_MAX_ROWS = 3
_CLEARANCE = 1.2  # In ems. A table's repeated heading sits closer than this to its rows.
_DRIFT = 2  # In points.
_TITLE_SIZE = 1.25  # Of the body's. Slides repeat their titles, which say what they are about.


def without_margins(pages: Sequence[list[Line]]) -> list[list[Line]]:
    """Drop the lines that stand clear of the body, and recur at one height on other pages."""
    lines = [line for page in pages for line in page]
    if not lines:
        return list(pages)
    body_size = statistics.median(line.size for line in lines for _ in line.text[::10])
    outer = [
        (number, line)
        for number, page in enumerate(pages, 1)
        for line in {*_outermost(page, from_top=True), *_outermost(page, from_top=False)}
        if line.size <= _TITLE_SIZE * body_size
    ]
    places: dict[object, list[tuple[int, float]]] = defaultdict(list)
    for number, line in outer:
        for form in _forms(line.text, number):
            places[form].append((number, line.baseline))
    least = max(2, min(_LEAST_REPEATS, len(pages) - 1))
    recurring = {
        (number, line)
        for number, line in outer
        for form in _forms(line.text, number)
        if len({page for page, y in places[form] if abs(y - line.baseline) <= _DRIFT}) >= least
    }
    kept = [
        _peel(page, {line for line in page if (number, line) in recurring})
        for number, page in enumerate(pages, 1)
    ]
    return kept if any(kept) else list(pages)


def _forms(text: str, page: int) -> Iterator[object]:
    """Yield a text as it is, and with each of its numbers taken for the page's number.

    Any other number must recur as it is, or a table's last row would pass for a footer.
    """
    yield text
    for number in _NUMBER.finditer(text):
        rest = text[: number.start()], text[number.end() :]
        yield rest, 1, int(number[0]) - page
        yield rest, 2, int(number[0]) - 2 * page  # A spread holds two printed pages.


def _outermost(page: list[Line], from_top: bool) -> list[Line]:
    """Return the first rows from an edge, as far as the last clear gap among them."""
    lines = sorted(page, key=lambda line: line.baseline, reverse=not from_top)
    n_rows = n_clear = 0
    for index, line in enumerate(lines):
        before = lines[max(index - 1, 0)]
        gap = line.top - before.baseline if from_top else before.top - line.baseline
        if gap > _CLEARANCE * before.size:
            n_clear = index
        n_rows += gap > 0
        if n_rows == _MAX_ROWS:
            return lines[:n_clear]
    return lines


def _peel(page: list[Line], recurring: set[Line]) -> list[Line]:
    """Drop recurring lines, unless the page's own text lies both above and below them."""
    own = [line for line in page if line not in recurring]
    top = min((line.baseline for line in own), default=0)
    bottom = max((line.top for line in own), default=0)
    return [
        line for line in page if line not in recurring or top < line.top < line.baseline < bottom
    ]
