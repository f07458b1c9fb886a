"""Put a page's blocks in reading order, by cutting the page along its white space."""

import statistics
from collections.abc import Callable
from operator import attrgetter

from langgap.core.documents.blocks import Block, gather_blocks
from langgap.core.documents.direction import is_right_to_left
from langgap.core.documents.sheet import Line

_SECTION_GAP = 2.5  # In ems. Paragraphs of two columns may end level, but not this far apart.
_NARROW_CELL = 6  # In ems.
_ACROSS, _DOWN = attrgetter("across"), attrgetter("down")


def in_order(lines: list[Line]) -> list[Block]:
    """Return a page's blocks. Text that runs in another direction comes last."""
    turns = [[line for line in lines if line.turn == turn] for turn in range(4)]
    is_reversed = is_right_to_left(line.text for line in lines)
    return [
        block
        for turn in sorted(filter(None, turns), key=len, reverse=True)
        for block in _cut(gather_blocks(turn, is_reversed), is_reversed)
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
