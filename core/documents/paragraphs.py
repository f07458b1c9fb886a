"""Join a PDF's lines into paragraphs, without running headers, footers and breaking hyphens."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from langgap.core.documents.direction import is_right_to_left
from langgap.core.documents.layout import Block, is_prose
from langgap.core.documents.sheet import UNSPACED, Line

_ITEM = regex.compile(r"[•‣◦▪■□●○‧·→➔►▶✓*]|[-–] |\(?\d{1,2}[.)] |\(?\p{Ll}\) ")
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}:：][\p{Pe}\p{Pf}\"'״“]*$")
_OPEN_ADDRESS = regex.compile(r"(?:https?:\S*[/:_=-]|https?:|www\.)$")

_WORD = regex.compile(r"[\p{L}\p{M}]+")
_COMPOUND = regex.compile(r"\b(?=([\p{L}\p{M}]+)[-‐‑]([\p{L}\p{M}]+))")
_HEAD = regex.compile(r"(?r)([\p{L}\p{M}]*)(?<=\w)[-‐]$")
# As in "short- and long-term".
_CONJUNCTIONS = {"and", "or", "und", "oder", "bzw", "sowie", "och", "eller", "og", "tai"}

_OPENERS = {"non", "self", "well", "half", "cross"}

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


class Hyphens:
    """Tells a hyphen that breaks a line from a word's own, by the document's own spelling."""

    def __init__(self, cells: Sequence[Sequence[str]]) -> None:
        self._words: set[str] = set()
        self._compounds: set[tuple[str, str]] = set()
        breaks = []
        for lines in cells:
            for before, line in pairwise(["", *lines]):
                words = _WORD.findall(line.casefold())
                if (head := _HEAD.search(before)) and words:
                    breaks.append((head[1].casefold(), words.pop(0)))
                self._words.update(words[:-1] if line[-1] in "-‐\xad" else words)
                self._compounds.update(_COMPOUND.findall(line.casefold()))
        self._openers = {head for head, _ in self._compounds if len(head) > 3}
        n_joined = sum(head + tail in self._words for head, tail in breaks)
        self._breaks_words = n_joined >= sum(pair in self._compounds for pair in breaks)

    def mend(self, text: str, following: str) -> str | None:
        """Return what the next line must follow without a space, or None if it needs one."""
        if text.endswith("\xad"):
            return text[:-1]
        head, tail = _HEAD.search(text), _WORD.match(following)
        if not head:
            return None
        if not head[1] or not tail:
            return text
        start, end = head[1].casefold(), tail[0].casefold()
        if (start, end) in self._compounds:
            return text
        if start + end in self._words:
            return text[:-1]
        if end in _CONJUNCTIONS:
            return None
        is_compound = (
            not (head[1][-1].islower() and tail[0][0].islower())
            or len(start) == 1
            or start in _OPENERS
            or text[: head.start()].endswith("-")
            or (len(end) > 2 and end in self._words and self._opens_compounds(head[1]))
        )
        return text[:-1] if self._breaks_words and not is_compound else text

    def _opens_compounds(self, word: str) -> bool:
        # German, whose nouns have capitals, writes its compounds as one word.
        return word.casefold() in self._openers or (word.islower() and word in self._words)


def page_texts(pages: Sequence[list[Block]]) -> list[str]:
    """Return each page's text. A table's row is a paragraph, with bars between its cells."""
    hyphens = Hyphens(
        [[line.text for line in cell] for page in pages for block in page for cell in block.cells]
    )
    return [
        "\n\n".join(
            " | ".join(_join(cell, hyphens) for cell in cells) for cells in _paragraphs(page)
        )
        for page in pages
    ]


def _paragraphs(blocks: list[Block]) -> list[list[list[Line]]]:
    """Return paragraphs and rows alike as lists of cells."""
    found: list[list[list[Line]]] = []
    for before, block in zip([None, *blocks], blocks, strict=False):
        if len(block.cells) > 1:
            found.append(block.cells)
            continue
        first, *rest = _split(block.lines)
        if before and _runs_on(before, first[0]):
            first = found.pop()[0] + first
        found += [[lines] for lines in (first, *rest)]
    return found


def _runs_on(before: Block, line: Line) -> bool:
    """Return whether a sentence goes on in the next column."""
    last = before.lines[-1]
    return (
        len(before.cells) == 1
        and is_prose(before.lines)
        and _is_same_style(last, line)
        and not _SENTENCE_END.search(last.text)
        and line.text[0].isalpha()
        and (line.text[0].islower() or _is_full(last, line, before))
        and not (line.text[0].isupper() and last.text.split()[-1][0].isupper())
    )


def _split(lines: list[Line]) -> list[list[Line]]:
    block = Block([lines])
    leadings = [after.baseline - before.baseline for before, after in pairwise(lines)]
    usual = statistics.median_low(leadings or [0])
    paragraphs = [lines[:1]]
    for (before, line), leading in zip(pairwise(lines), leadings, strict=True):
        is_mid_sentence = line.text[0].islower() and not _SENTENCE_END.search(before.text)
        is_new = (
            leading > usual + 0.25 * line.size
            or not _is_same_style(before, line)
            or not _is_full(before, line, block)
        )
        if _opens_item(before, line, paragraphs[-1][0]) or (is_new and not is_mid_sentence):
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


def _opens_item(before: Line, line: Line, opening: Line) -> bool:
    # A line may also open with a dash or with "3. Mai" by chance.
    is_expected = _SENTENCE_END.search(before.text) or _ITEM.match(opening.text)
    return bool(_ITEM.match(line.text) and (is_expected or not regex.match(r"[-–(\w]", line.text)))


def _is_same_style(one: Line, other: Line) -> bool:
    return one.is_bold == other.is_bold and abs(one.size - other.size) < 0.12 * one.size


def _is_full(line: Line, after: Line, block: Block) -> bool:
    """Return whether a line was wrapped: the next word would hardly have fitted on it."""
    left, right = block.across
    room = line.left - left if is_right_to_left([line.text]) else right - line.right
    word = after.text[:3] if UNSPACED.match(after.text) else after.text.split()[0]
    needed = (after.right - after.left) * (len(word) + 1) / len(after.text)
    # Ragged text is often balanced, so a line may end early in the middle of a sentence.
    slack = line.size if _SENTENCE_END.search(line.text) else 0.25 * (right - left)
    return room < needed + slack


def _join(lines: list[Line], hyphens: Hyphens) -> str:
    text = lines[0].text
    for before, line in pairwise(lines):
        if (stem := hyphens.mend(text, line.text)) is not None:
            text = stem + line.text
        elif (_OPEN_ADDRESS.search(before.text) and line.text[0].isascii()) or (
            UNSPACED.match(text[-1]) and UNSPACED.match(line.text)
        ):
            text += line.text
        else:
            text += " " + line.text
    return text.replace("\xad", "")
