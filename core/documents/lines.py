"""Gather glyphs into lines of text, across the page or down it."""

import math
import statistics
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import regex
from more_itertools import split_when

from langgap.core.documents.direction import in_reading_order
from langgap.core.documents.sheet import UNKNOWN, UNSPACED, Glyph, Line, Rule

# Distances are in ems.
_SAME_BASELINE = 0.6
_WORD_GAP = 0.12
_TOUCHING = 0.03
_JOINED_SCRIPT_WORD_GAP = 0.16  # Arabic is kerned widely inside its words.
_UNSPACED_WORD_GAP = 0.4  # Chinese and Thai are justified between their letters.
_CELL_GAP = 0.9
_RULE_REACH = 2.5
_SLOT = 16  # In points.

_MARK = regex.compile(r"\p{Mn}+")
_RIGHT_TO_LEFT_MARK = regex.compile(r"[\u0591-\u06ff]")
_ARABIC = regex.compile(r"\p{Arabic}")
# Ligatures, shaped Arabic and look-alike radicals. NFKC on everything would turn x² into x2.
_PRESENTATION_FORM = regex.compile(r"[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fd5]")
# Punctuation for vertical writing. NFKC would go on from the full-width comma to ASCII's.
_UPRIGHT = str.maketrans(
    "︐︑︒︓︔︕︖︙︱︵︶︹︺︻︼︽︾︿﹀﹁﹂﹃﹄", "，、。：；！？…—（）〔〕【】《》〈〉「」『』"
)
_INVISIBLE = regex.compile(r"[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff\u0640]")
_LONE_UNKNOWN = regex.compile(rf"(?<!\S){UNKNOWN}(?!\S)")  # A bullet or an icon.
_LEADER = regex.compile(r"(?: ?\.){6,} ?")
_RAISED = str.maketrans("0123456789+-−()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾")
_ACCENTS = dict(
    zip("`´ˆ˜¯˘˙¨˚˝ˇ¸", "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327")  # noqa: B905
)

_DOWN = 3  # The turn of text that runs down the page.
_STACKABLE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Bopomofo}]")
_LONG_COLUMN = 10  # Letters. A table's narrow heading has fewer.
# In ems. A comma or a small kana sits off centre, towards the top right.
_OFF_CENTRE = 0.75
_MAX_GAP = 1.1
_SOLID_GAP = 0.35
_MAX_PITCH = 3


def gather_lines(glyphs: list[Glyph]) -> list[Line]:
    """Return a page's lines in the order drawn. A wide gap ends a line."""
    pieces = [
        piece
        for row in _rows(_without_overprint(glyphs))
        for piece in _split_at_gaps(
            _left_to_right(_without_hidden_spaces(_with_marks_attached(row)))
        )
    ]
    lines = []
    for piece, reading in zip(pieces, in_reading_order([_spaced(p) for p in pieces]), strict=True):
        text = _tidy(reading)
        if text.strip("\xad") and 2 * text.count(UNKNOWN) < len(text):
            inked = [glyph for glyph in piece if not glyph.text.isspace()]
            model = _typical(inked)
            is_bold = all(glyph.is_bold for glyph in inked if glyph.text.isalnum())
            left, right = inked[0].left, max(glyph.right for glyph in inked)
            lines.append(Line(text, left, right, model.baseline, model.size, is_bold, model.turn))
    return lines


def with_rules(lines: list[Line], rules: list[Rule]) -> list[Line]:
    """Note the rules that part a table's rows, as against those that underline words."""
    rules = sorted(rules)
    heights = [rule.y for rule in rules]

    def between(top: float, bottom: float) -> list[Rule]:
        return rules[bisect_left(heights, top) : bisect_left(heights, bottom)]

    underlines = {
        rule
        for line in lines
        for rule in between(line.baseline, line.baseline + 0.4 * line.size)
        if line.left - 0.3 * line.size <= rule.left and rule.right <= line.right + 0.3 * line.size
    }

    def rule_above(line: Line) -> float | None:
        near = between(line.baseline - _RULE_REACH * line.size, line.baseline - line.size / 2)
        middle = (line.left + line.right) / 2
        over = [rule for rule in near if rule.left < middle < rule.right]
        return max((rule.y for rule in over if rule not in underlines), default=None)

    return [line if line.turn else line._replace(rule_above=rule_above(line)) for line in lines]


def _without_overprint(glyphs: list[Glyph]) -> Iterator[Glyph]:
    """Skip the second copy that makes a false bold or a shadow."""
    seen: dict[tuple[str, int, int], list[Glyph]] = {}
    for glyph in glyphs:
        band, slot = round(glyph.baseline / 2), glyph.left / _SLOT
        reach = min(0.08 * glyph.size, (glyph.right - glyph.left) / 3)
        slots = {math.floor(slot - reach / _SLOT), math.floor(slot + reach / _SLOT)}
        if not any(
            abs(other.left - glyph.left) < reach and abs(other.baseline - glyph.baseline) < reach
            for near in (band - 1, band, band + 1)
            for beside in slots
            for other in seen.get((glyph.text, near, beside), ())
        ):
            seen.setdefault((glyph.text, band, math.floor(slot)), []).append(glyph)
            yield glyph


def _rows(glyphs: Iterator[Glyph]) -> list[list[Glyph]]:
    """Group the glyphs that were drawn one after another on one baseline."""
    rows: list[list[Glyph]] = []
    last = None
    for glyph in glyphs:
        is_mark = bool(_MARK.fullmatch(glyph.text))
        if last is None or not _is_level(last, glyph, 1 if is_mark else _SAME_BASELINE):
            rows.append([])
            last = glyph
        rows[-1].append(glyph)
        if not is_mark:
            last = glyph
    return rows


def _is_level(last: Glyph, glyph: Glyph, tolerance: float) -> bool:
    size = max(last.size, glyph.size)
    if abs(glyph.left - last.right) > size:
        size = min(last.size, glyph.size)
    return last.turn == glyph.turn and abs(last.baseline - glyph.baseline) <= tolerance * size


def _with_marks_attached(row: list[Glyph]) -> list[Glyph]:
    letters: list[Glyph] = []
    loose: list[Glyph] = []
    for glyph in row:
        is_mark = _MARK.fullmatch(glyph.text)
        if is_mark and _RIGHT_TO_LEFT_MARK.match(glyph.text):
            loose.append(glyph)  # Drawn before its letter or after it, so only its place tells.
        elif is_mark and letters:
            letters[-1].text += glyph.text
            letters[-1].right = max(letters[-1].right, glyph.right)
        elif letters and letters[-1].text in _ACCENTS and _is_over(letters[-1], glyph):
            glyph.text += _ACCENTS[letters.pop().text]  # TeX draws the accent first.
            letters.append(glyph)
        else:
            letters.append(glyph)
    for mark in loose if letters else ():
        x = (mark.left + mark.right) / 2 + 0.2 * mark.size  # Its ink is right of its origin.
        min(letters, key=lambda each: max(each.left - x, x - each.right)).text += mark.text
    return letters


def _is_over(accent: Glyph, letter: Glyph) -> bool:
    return letter.text.isalpha() and letter.left < (accent.left + accent.right) / 2 < letter.right


def _without_hidden_spaces(row: list[Glyph]) -> list[Glyph]:
    """Drop each space that is drawn on letters, and so parts nothing."""
    letters = sorted((g for g in row if not g.text.isspace()), key=lambda glyph: glyph.left)
    gaps = [(after.left - before.right) / after.size for before, after in pairwise(letters)]
    usual = statistics.median_low(gaps or [0])
    if usual < -_WORD_GAP:
        return row  # The font overstates its widths, so all seems to overlap.
    lefts = [letter.left for letter in letters]

    def is_hidden(space: Glyph) -> bool:
        slack = _TOUCHING * space.size
        at = bisect_left(lefts, space.left + slack) - 1
        if at < 0:
            return False
        is_covered = space.right < letters[at].right + slack
        has_no_room = at < len(gaps) and -_WORD_GAP < gaps[at] < min(usual, 0) + _TOUCHING
        return is_covered or has_no_room

    # These stand between their own neighbours, whatever else is drawn over them.
    in_step = {
        id(glyph)
        for before, glyph, after in zip(row, row[1:], row[2:], strict=False)
        if max(abs(glyph.left - before.right), abs(after.left - glyph.right))
        < (glyph.right - glyph.left) / 4
    }
    return [g for g in row if not g.text.isspace() or id(g) in in_step or not is_hidden(g)]


def _left_to_right(row: list[Glyph]) -> list[Glyph]:
    """Sort whole runs, as kerning can put a glyph a little before the one it follows."""
    runs = split_when(
        row, lambda a, b: not a.left - 0.1 * b.size <= b.left <= a.right + 0.1 * b.size
    )
    return [glyph for run in sorted(runs, key=lambda run: run[0].left) for glyph in run]


def _split_at_gaps(row: list[Glyph]) -> list[list[Glyph]]:
    inked = [index for index, glyph in enumerate(row) if not glyph.text.isspace()]
    if not inked:
        return []
    gaps = {
        after: (row[after].left - row[before].right) / max(row[before].size, row[after].size)
        for before, after in pairwise(inked)
    }
    # Justified text stretches all its spaces alike, and has words between them.
    spaces = [gap for gap in gaps.values() if gap > _WORD_GAP]
    is_wordy = 2 * sum(row[index].text.isalpha() for index in inked) > len(inked)
    usual = min(statistics.median_low(spaces), 1.2) if len(spaces) > 1 and is_wordy else 0
    starts = [index for index, gap in gaps.items() if gap > max(_CELL_GAP, 1.5 * usual)]
    return [row[start:stop] for start, stop in pairwise([inked[0], *starts, len(row)])]


def _typical(glyphs: list[Glyph]) -> Glyph:
    """Return a glyph of the commonest size, and of the larger size on a tie."""
    counts = Counter(round(glyph.size, 1) for glyph in glyphs)
    return max(glyphs, key=lambda glyph: (counts[round(glyph.size, 1)], glyph.size))


def _spaced(piece: list[Glyph]) -> list[str]:
    """Return the glyphs' texts, with the spaces that the file only leaves room for."""
    gaps = [
        (after.left - before.right) / after.size
        for before, after in pairwise(piece)
        if before.text.isalpha() and after.text.isalpha()
    ]
    tracking = min(max(statistics.median_low(gaps), 0), 0.3) if len(gaps) > 3 else 0
    texts = [piece[0].text]
    level, edge = piece[0], piece[0].right
    for before, glyph in pairwise(piece):
        gap = (glyph.left - edge) / max(before.size, glyph.size) - tracking
        if gap > _word_gap(before.text[0], glyph.text[0]):
            texts.append(" ")
        edge = max(edge, glyph.right)
        # Left plain, a footnote's mark would make 20221 of 2022.
        if glyph.size < 0.85 * level.size and glyph.baseline < level.baseline - 0.2 * level.size:
            texts.append(glyph.text.translate(_RAISED))
        else:
            texts.append(glyph.text)
            level = glyph if glyph.size > 0.85 * level.size or glyph.text.isalnum() else level
    return texts


def _word_gap(before: str, after: str) -> float:
    if UNSPACED.match(before) and UNSPACED.match(after):
        return _UNSPACED_WORD_GAP
    return _JOINED_SCRIPT_WORD_GAP if _ARABIC.match(after) else _WORD_GAP


def _tidy(text: str) -> str:
    text = _PRESENTATION_FORM.sub(lambda form: unicodedata.normalize("NFKC", form[0]), text)
    text = _LEADER.sub(" … ", text.translate(_UPRIGHT))
    text = " ".join(_LONE_UNKNOWN.sub("", _INVISIBLE.sub("", text)).split())
    text = text[:-1].replace("\xad", "") + text[-1:]
    # Fonts draw the Thai vowel am as two glyphs.
    text = regex.sub("\u0e4d([\u0e48-\u0e4b]?)[\u0e32\u0e33]", "\\1\u0e33", text)
    return unicodedata.normalize("NFC", text)


class _Box(NamedTuple):
    glyph: Glyph
    centre: float
    top: float
    bottom: float


@dataclass(frozen=True)
class _Stack:
    boxes: list[_Box]

    @cached_property
    def centre(self) -> float:
        return statistics.median(box.centre for box in self.boxes)

    @cached_property
    def n_letters(self) -> int:
        """Count the letters, unless they stand apart as the cells of a table do."""
        gaps = [
            (lower.top - upper.bottom) / lower.glyph.size
            for upper, lower in pairwise(self.boxes)
            if lower.top > upper.top
        ]
        n_letters = sum(bool(_STACKABLE.match(box.glyph.text)) for box in self.boxes)
        is_solid = len(gaps) > 1 and statistics.median_low(gaps) <= _SOLID_GAP
        return n_letters if is_solid else 0

    def is_beside(self, other: "_Stack") -> bool:
        size = self.boxes[0].glyph.size
        return (
            abs(self.centre - other.centre) <= _MAX_PITCH * size
            and self.boxes[0].top < other.boxes[-1].bottom + 2 * size
            and other.boxes[0].top < self.boxes[-1].bottom + 2 * size
        )


def with_columns_turned(glyphs: list[Glyph], page_width: float) -> list[Glyph]:
    """Turn stacked glyphs as a vertical font's are, so that their columns read as lines.

    Chinese, Japanese and Korean may run down the page with their letters upright. A vertical font
    says so, and its glyphs come turned. Most programs only stack ordinary ones.
    """
    n_letters = sum(bool(_STACKABLE.match(glyph.text)) for glyph in glyphs)
    if not n_letters:
        return glyphs
    stacks = _stacks([_box(glyph, page_width) for glyph in glyphs])
    is_page_vertical = 2 * sum(stack.n_letters for stack in stacks) > n_letters
    turned = []
    for group in _side_by_side(stacks):
        boxes = [box for stack in group for box in stack.boxes]
        longest = max(stack.n_letters for stack in group)
        is_vertical = longest >= (1 if is_page_vertical else _LONG_COLUMN)
        if is_vertical and any(box.glyph.turn == 0 for box in boxes):
            for stack in sorted(group, key=lambda stack: -round(stack.centre)):
                turned += _turned(stack, page_width)
        else:
            turned += [box.glyph for box in boxes]
    return turned


def _box(glyph: Glyph, page_width: float) -> _Box:
    if glyph.turn == _DOWN:
        return _Box(glyph, page_width - glyph.baseline, glyph.left, glyph.right)
    top = glyph.baseline - 0.88 * glyph.size
    return _Box(glyph, (glyph.left + glyph.right) / 2, top, top + glyph.size)


def _stacks(boxes: list[_Box]) -> list[_Stack]:
    """Group the glyphs that were drawn one after another down the page. Most are alone."""
    stacks: list[list[_Box]] = []
    for box in boxes:
        if not stacks or not _is_under(stacks[-1], box):
            stacks.append([])
        stacks[-1].append(box)
    return list(map(_Stack, stacks))


def _is_under(stack: list[_Box], box: _Box) -> bool:
    first, last = stack[0], stack[-1]
    size = max(box.glyph.size, last.glyph.size)
    # A short number is set across the column.
    is_across = box.glyph.text.isascii() and last.glyph.text.isascii()
    return (
        {box.glyph.turn, last.glyph.turn} <= {0, _DOWN}
        and abs(box.centre - first.centre) <= _OFF_CENTRE * size
        and (box.top > last.top or (is_across and box.top == last.top))
        and box.top - last.bottom <= _MAX_GAP * size
    )


def _side_by_side(stacks: list[_Stack]) -> list[list[_Stack]]:
    """Group the columns, of which a paragraph's last may be one letter. Lines stay apart."""
    touching = {at for at, pair in enumerate(pairwise(stacks)) if _is_one_line(*pair)}
    in_lines = touching | {at + 1 for at in touching}
    groups = [stacks[:1]]
    for at, (before, stack) in enumerate(pairwise(stacks), 1):
        if not before.is_beside(stack) or not in_lines.isdisjoint((at - 1, at)):
            groups.append([])
        groups[-1].append(stack)
    return groups


def _is_one_line(one: _Stack, other: _Stack) -> bool:
    last, first = one.boxes[-1].glyph, other.boxes[0].glyph
    return (
        not (one.n_letters or other.n_letters)
        and abs(last.baseline - first.baseline) < 0.1 * last.size
        and abs(first.left - last.right) < _SOLID_GAP * last.size
    )


def _turned(stack: _Stack, page_width: float) -> list[Glyph]:
    glyphs: list[Glyph] = []
    for glyph, _, top, bottom in stack.boxes:
        # An upright glyph fills the room since the last, wherever in it the ink lies.
        left = glyphs[-1].right if glyphs and glyph.turn != _DOWN else top
        right = max(bottom, left + 0.2 * glyph.size)
        baseline = page_width - stack.centre
        glyphs.append(replace(glyph, left=left, right=right, baseline=baseline, turn=_DOWN))
    return glyphs
