"""How figures are written."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime

from langgap.core.report.rows import Estimate
from langgap.core.report.styled import either, joined
from langgap.core.summary import percent

DASH = "–"  # In place of a figure that is unknown.
BETWEEN = either(terminal="  ", page=", ")  # The figures of one cell.
_MOST_LANGUAGES = 11


def interval(low: float, high: float) -> str:
    """Write a rate's interval. Brackets set it off in the terminal, and colour on the page."""
    ends = f"{percent(low)[:-1]}–{percent(high)[:-1]}"
    is_near_an_end = low >= 0.995 or high <= 0.005  # Whole figures would claim to be certain.
    brief = ends if is_near_an_end else f"{low * 100:.0f}–{high * 100:.0f}"
    return either(terminal=f"[{brief}]", page=f"{ends}%")


def sample_size(n: int) -> str:
    return either(terminal=f"n={n:,}", page=f"n = {n:,}")


def points(difference: float) -> str:
    """Write a difference between rates in percentage points, with its sign."""
    return f"{round(difference * 100):+d}".replace("+0", "0").replace("-", "−")


def tenths(difference: float) -> str:
    """As `points`, with one decimal."""
    return f"{round(difference * 100, 1) + 0:+.1f}".replace("+0.0", "0.0").replace("-", "−")


def in_points(*margins: float) -> str:
    said = " or ".join(f"{each * 100:g}" for each in sorted({*margins}))
    return f"{said} point{'s' * (said != '1')}"


def change(gap: Estimate, margin: float | None = None) -> tuple[str, str]:
    """Write a difference and its interval, the same way wherever they stand.

    They are in whole points, unless the interval reaches a margin, or would seem to be just zero.
    """
    whole = [points(gap.low), points(gap.high)]
    is_near = margin is not None and (gap.low < -margin < gap.high or points(-margin) in whole)
    write = tenths if is_near or whole == ["0", "0"] else points
    return write(gap.value), f"[{write(gap.low)}, {write(gap.high)}]"


def bound(*gaps: Estimate) -> str:
    """Say what some intervals rule out, in a figure that rounds as their ends do."""
    most = round(100 * max(abs(end) for gap in gaps for end in (gap.low, gap.high)), 6)
    said = math.ceil(most) if round(most) >= most else math.ceil(round(most * 10, 6)) / 10
    return f"No difference larger than {said:g} point{'s' * (said != 1)}"


def decimal(value: float | None, digits: int = 2) -> str:
    if value is None or not math.isfinite(value):
        return DASH
    return f"{value:z.{digits}f}".replace("-", "−")


def number(value: float | None) -> str:
    return DASH if value is None else f"{value:,.0f}"


def percent_or_dash(rate: float | None) -> str:
    return DASH if rate is None else percent(rate)


def out_of(n: int, n_all: int) -> str:
    return f"{n:,} of {n_all:,}"


def about(count: float) -> str:
    """Round a rough count to two digits."""
    return number(float(f"{count:.2g}"))


def money(amount: float | None) -> str:
    """Keep two decimals, or as many as show two digits."""
    if amount is None:
        return DASH
    decimals = max(2, 1 - math.floor(math.log10(abs(amount)))) if amount else 0
    return f"{amount:,.{decimals}f}"


def priced(amount: float, currency: str | None) -> str:
    return f"{money(amount)} {currency or ''}".strip()


def moment(time: datetime) -> str:
    return f"{time.day} {time:%b %Y, %H:%M} UTC"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def clipped(text: str, most: int) -> str:
    return f"{text[:most]} …" if len(text) > most else text


def first_few(names: Sequence[str], most: int, between: str = ", ") -> str:
    more = f"and {len(names) - most} more" if names[most:] else ""
    return joined([*names[:most], more], between)


def some_languages(names: Iterable[str]) -> str:
    """List languages once each, and of many only the first."""
    distinct = list(dict.fromkeys(names))
    if (n_more := len(distinct) - _MOST_LANGUAGES) > 1:
        return f"{', '.join(distinct[:_MOST_LANGUAGES])} and {n_more} more languages"
    return ", ".join(distinct)


def round_ticks(low: float, high: float, n_steps: int) -> list[float]:
    """Return round numbers that enclose a range, cutting it into at most about `n_steps`."""
    rough = (high - low) / n_steps or 1
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / step)
    return [step * n for n in range(first, max(math.ceil(high / step), first + 1) + 1)]
