"""The cells that the flows' tables have alike, and the flags that qualify their figures."""

from collections.abc import Sequence
from dataclasses import replace

from langgap.core.report.figures import BETWEEN, DASH, change, interval, number, points, sample_size
from langgap.core.report.rows import Estimate
from langgap.core.report.styled import joined, strong
from langgap.core.summary import Bar, Cell, Flag, percent

_MOST_LOST = 0.05  # A score is flagged once a tokenizer loses this share of the letters.


def row_of(*values: Cell | str | int | None) -> list[Cell]:
    """Make a table's row of cells, texts and counts."""
    written = (each if isinstance(each, Cell | str) else number(each) for each in values)
    return [each if isinstance(each, Cell) else Cell(each) for each in written]


def rate_cell(rate: Estimate | None) -> Cell:
    """Write a rate with its interval, which the page also draws."""
    if rate is None:
        return Cell("no score")
    value, low, high, _ = rate
    return Cell(strong(f"{percent(value):>4}"), interval(low, high), bar=Bar(value, low, high))


def counted_rate(rate: Estimate | None) -> Cell:
    """Write a rate with its interval and its number of questions."""
    if rate is None:
        return Cell(DASH)
    remark = joined([interval(rate.low, rate.high), sample_size(rate.n)], BETWEEN)
    return Cell(strong(percent(rate.value)), remark)


def gap_cell(
    gap: Estimate, flags: Sequence[Flag], bar: Bar | None = None, margin: float | None = None
) -> Cell:
    figure, ends = change(gap, margin)
    return Cell(strong(figure), ends, flags=flags, bar=bar)


def gap_bar(gap: Estimate, reach: float, *, is_sure: bool, floor: float | None = None) -> Bar:
    """Draw a gap on an axis that runs as far as `reach` to each side of zero."""
    value, low, high, cross = (0.5 + each / reach / 2 for each in (*gap[:3], floor or 0))
    bar = Bar(value, low, high, zero=0.5, cross=None if floor is None else cross, tone="unsure")
    return replace(bar, tone="up" if gap.value > 0 else "down") if is_sure else bar


def count_flags(n: int | None, what: str, *, is_doubt: bool = False) -> list[Flag]:
    return [Flag(f"{n:,} {what}", is_doubt)] if n else []


def chop_flags(n_chopped_rows: int | None, *, is_doubt: bool = False) -> list[Flag]:
    return count_flags(n_chopped_rows, "ended at the token limit", is_doubt=is_doubt)


def floor_flags(difference: float, floor_difference: float) -> list[Flag]:
    """Flag a gap that moves by five points or more once unscored rows count as wrong."""
    is_skewed = round(abs(floor_difference - difference), 9) >= 0.05
    return [Flag(f"{points(floor_difference)} if unscored count as wrong")] if is_skewed else []


def tokenizer_flags(*unreadable_shares: float | None) -> list[Flag]:
    """Flag a score, or a gap by its worse side, if a local model cannot represent its letters."""
    lost = max(share or 0 for share in unreadable_shares)
    return [Flag(f"tokenizer loses {percent(lost)} of the letters")] if lost >= _MOST_LOST else []
