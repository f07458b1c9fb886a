"""Gather a page's lines into blocks and rows of tables, and put those in reading order.

Programs draw a paragraph line by line and a table cell by cell, so the order of drawing says
what belongs together. Which block is read first is found by cutting along the page's white space.
"""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby, pairwise, takewhile
from operator import attrgetter

import regex
from more_itertools import split_when

from langgap.core.documents.direction import is_right_to_left
from langgap.core.documents.sheet import Line

_SECTION_GAP = 2.5  # In ems. Paragraphs of two columns may end level, but not this far apart.
_NARROW_CELL = 6  # In ems.
_ACROSS, _DOWN = attrgetter("across"), attrgetter("down")

# Distances are in ems.
_MAX_LEADING = 2.1
_COLUMN_WIDTH = 12
_ICON_WIDTH = 2.2
_MAX_CELL_LINES = 12
_FIGURE = regex.compile(r"\W*(?:\d|$)")
_LIST_MARK = regex.compile(r"[^\w\s]|\(?(?:\d{1,2}|\p{L})[.)]")


@dataclass(frozen=True)
class Block:
    """A table's row, or running text as a single cell."""

    cells: list[list[Line]]

    @cached_property
    def lines(self) -> list[Line]:
        return [line for cell in self.cells for line in cell]

    @cached_property
    def across(self) -> tuple[float, float]:
        return min(line.left for line in self.lines), max(line.right for line in self.lines)

    @cached_property
    def down(self) -> tuple[float, float]:
        return min(line.top for line in self.lines), max(line.baseline for line in self.lines)


def in_order(lines: list[Line]) -> list[Block]:
    """Return a page's blocks. Text that runs in another direction comes last."""
    turns = [[line for line in lines if line.turn == turn] for turn in range(4)]
    is_reversed = is_right_to_left(line.text for line in lines)
    return [
        block
        for turn in sorted(filter(None, turns), key=len, reverse=True)
        for block in _cut(_gather_blocks(turn, is_reversed), is_reversed)
    ]


def _cut(blocks: list[Block], is_reversed: bool) -> list[Block]:
    if len(blocks) == 1:
        return blocks
    columns, gutters = _split(blocks, _ACROSS)
    parts = _sections(blocks, widest_gutter=max(gutters, default=0))
    if len(parts) == 1:
        parts = columns[::-1] if is_reversed else columns
        if len(parts) == 1:
            return sorted(blocks, key=_DOWN)
        if rows := _as_table(parts, is_reversed):
            return rows
    return [block for part in parts for block in _cut(part, is_reversed)]


def _split(
    blocks: list[Block], extent: Callable[[Block], tuple[float, float]]
) -> tuple[list[list[Block]], list[float]]:
    """Return the groups that white space parts along one axis, and the gaps between them."""
    first, *rest = sorted(blocks, key=extent)
    groups, gaps, reach = [[first]], [], extent(first)[1]
    for block in rest:
        start, end = extent(block)
        if start > reach:
            groups.append([])
            gaps.append(start - reach)
        groups[-1].append(block)
        reach = max(reach, end)
    return groups, gaps


def _sections(blocks: list[Block], widest_gutter: float) -> list[list[Block]]:
    """Cut from top to bottom, keeping together the strips that share a gutter."""
    (first, *strips), gaps = _split(blocks, _DOWN)
    size = statistics.median(line.size for block in blocks for line in block.lines)
    sections = [first]
    for strip, gap in zip(strips, gaps, strict=True):
        is_near = gap < max(_SECTION_GAP * size, widest_gutter)
        if is_near and (widest_gutter or _split(sections[-1] + strip, _ACROSS)[1]):
            sections[-1] += strip
        else:
            sections.append(strip)
    return sections


def _as_table(columns: list[list[Block]], is_reversed: bool) -> list[Block]:
    """Return the rows of a table that was drawn column by column, if this is one."""
    widths = [[max(line.ems for line in block.lines) for block in column] for column in columns]
    if all(statistics.median(column) > _NARROW_CELL for column in widths):
        return []
    strips, _ = _split([block for column in columns for block in column], _DOWN)
    is_row = [len(_split(strip, _ACROSS)[0]) == len(strip) > 1 for strip in strips]
    if sum(is_row) < max(2, 0.6 * len(strips)):
        return []
    table = []
    for strip, is_joined in zip(strips, is_row, strict=True):
        blocks = sorted(strip, key=_ACROSS, reverse=is_reversed)
        table += [Block([cell for each in blocks for cell in each.cells])] if is_joined else strip
    return table


def _gather_blocks(lines: list[Line], is_reversed: bool) -> list[Block]:
    rows: list[list[list[Line]]] = []
    for cell in _cells(_untangled(_with_list_marks(lines, is_reversed))):
        if rows and _is_next_cell(rows[-1], cell):
            rows[-1].append(cell)
        else:
            rows.append([cell])
    return [
        Block(sorted(row, key=lambda cell: Block([cell]).across, reverse=is_reversed))
        for whole in rows
        for row in _unstacked(whole)
    ]


def _unstacked(cells: list[list[Line]]) -> list[list[list[Line]]]:
    """Return several rows if these are whole columns, as a stack of figures gives away."""
    is_grid = len(cells) > 1 and len({len(cell) for cell in cells}) == 1 and len(cells[0]) >= 3
    if is_grid and any(all(_FIGURE.match(line.text) for line in cell[1:]) for cell in cells):
        rows = [list(lines) for lines in zip(*cells, strict=True)]
        if all(len(_rows(row)) == 1 for row in rows):
            return [[[line] for line in row] for row in rows]
    return [cells]


def is_prose(lines: list[Line]) -> bool:
    return len(lines) >= 3 and statistics.median(line.ems for line in lines) >= _COLUMN_WIDTH


def _cells(lines: list[Line]) -> list[list[Line]]:
    cells: list[list[Line]] = []
    for row in _rows(lines):
        below = list(takewhile(partial(_is_next_line, cells[-1]), row)) if cells else []
        # Several pieces under one line are a table's first row, or a line with icons in it.
        if below and all(_is_inline_gap(*pair) for pair in pairwise(below)):
            whole = Block([below])
            text = " ".join(line.text for line in below)
            cells[-1].append(
                below[0]._replace(text=text, left=whole.across[0], right=whole.across[1])
            )
            row = row[len(below) :]
        cells += [[line] for line in row]
    return cells


def _is_inline_gap(one: Line, other: Line) -> bool:
    gap = max(one.left, other.left) - min(one.right, other.right)
    has_words = all(regex.search(r"\p{L}", line.text) for line in (one, other))
    return has_words and gap < _ICON_WIDTH * one.size


def _rows(lines: list[Line]) -> list[list[Line]]:
    return list(split_when(lines, lambda a, b: abs(b.baseline - a.baseline) >= 0.3 * b.size))


def _with_list_marks(lines: list[Line], is_reversed: bool) -> list[Line]:
    """Join a bullet or an item's number to the text that it introduces."""
    joined = []
    for row in _rows(lines):
        first, *rest = sorted(row, key=lambda line: line.left, reverse=is_reversed)
        if rest and _LIST_MARK.fullmatch(first.text) and regex.search(r"\p{L}", rest[0].text):
            left, right = min(first.left, rest[0].left), max(first.right, rest[0].right)
            if (right - left) / rest[0].size - rest[0].ems < 4:
                item = rest[0]._replace(text=f"{first.text} {rest[0].text}", left=left, right=right)
                joined += [item, *rest[1:]]
                continue
        joined += [first, *rest] if is_reversed else row
    return joined


def _untangled(lines: list[Line]) -> list[Line]:
    """Part the columns of running text that was drawn straight across the page."""
    pairs = [
        (one, other)
        for row in _rows(lines)
        for one, other in pairwise(sorted(row, key=lambda line: line.left))
        if min(one.ems, other.ems) >= _COLUMN_WIDTH
    ]
    if len(pairs) < 3:
        return lines
    gutter = statistics.median_low((one.right + other.left) / 2 for one, other in pairs)
    result: list[Line] = []
    for _, group in groupby(lines, key=lambda line: line.left < gutter < line.right):
        run = list(group)
        sides = [[line for line in run if (line.left < gutter) == side] for side in (True, False)]
        if all(_is_running_text(side) for side in sides):
            run = [line for side in sides for line in _untangled(side)]
        result += run
    return result


def _is_running_text(lines: list[Line]) -> bool:
    # A table's cells mostly open with a capital or a digit, and wrapped lines mostly do not.
    n_wrapped = sum(line.text[0].isalpha() and not line.text[0].isupper() for line in lines)
    return is_prose(lines) and 5 * n_wrapped >= 2 * len(lines)


def _is_next_line(cell: list[Line], line: Line) -> bool:
    last = cell[-1]
    size = min(last.size, line.size)
    return (
        0.5 * size < line.baseline - last.baseline <= _MAX_LEADING * size
        and line.left < last.right
        and last.left < line.right
        and (line.rule_above is None or line.rule_above < last.baseline)
    )


def _is_next_cell(row: list[list[Line]], cell: list[Line]) -> bool:
    new = Block([cell])
    top, bottom = Block(row).down
    is_beside = all(
        new.across[0] >= right or new.across[1] <= left
        for left, right in (Block([each]).across for each in row)
    )
    is_level = new.down[0] < bottom and top < new.down[1]
    pair = cell, row[-1]
    is_ruled = all(each[0].rule_above and len(each) <= _MAX_CELL_LINES for each in pair)
    return is_beside and is_level and (is_ruled or not all(map(is_prose, pair)))
