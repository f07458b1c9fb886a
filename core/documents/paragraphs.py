"""Join a document's lines into paragraphs."""

import statistics
from collections.abc import Sequence
from itertools import pairwise

import regex

from langgap.core.documents.blocks import Block, is_prose
from langgap.core.documents.direction import is_right_to_left
from langgap.core.documents.hyphens import Hyphens
from langgap.core.documents.sheet import UNSPACED, Line

_ITEM = regex.compile(r"[•‣◦▪■□●○‧·→➔►▶✓*]|[-–] |\(?\d{1,2}[.)] |\(?\p{Ll}\) ")
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}:：][\p{Pe}\p{Pf}\"'״“]*$")
_OPEN_ADDRESS = regex.compile(r"(?:https?:\S*[/:_=-]|https?:|www\.)$")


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
