"""The findings that the side flows open with on the page, and end on in the terminal."""

from collections.abc import Sequence

from langgap.core.report.blocks import Finding, Findings, Section
from langgap.core.report.figures import change_span, counted
from langgap.core.report.rows import Estimate
from langgap.core.report.styled import say
from langgap.core.summary import Truncation, percent

_MOST_SHOWN = 6


def headlines(findings: Sequence[Finding], title: str = "Findings") -> Section:
    cut = Truncation(None, "findings", _MOST_SHOWN)
    listed = Findings(findings, n_unfolded=_MOST_SHOWN, truncation=cut)
    return Section(title, [listed], style="findings")


def share(rate: Estimate) -> str:
    """Write a rate and its interval for a sentence."""
    return f"{percent(rate.value)} (95% interval {percent(rate.low)[:-1]}–{percent(rate.high)})"


def rate_range(rates: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys([percent(min(rates)), percent(max(rates))]))


def side(low: float | None, high: float | None, of: float = 0) -> int:
    """Return 1 for an interval that lies above a value, −1 for one below it, and else 0."""
    return 0 if low is None or high is None else (low > of) - (high < of)


def gap_size(difference: float) -> str:
    size = counted(round(abs(difference) * 100), "point")
    return say("**{} {}**", size, "higher" if difference > 0 else "lower")


def gap_interval(gap: Estimate) -> str:
    ends = change_span(gap.low, gap.high)
    return say("95% interval {}, not corrected for other comparisons.", ends)


def unclear_gaps(n_unclear: int, n_gaps: int, baseline: str) -> list[Finding]:
    text = "**No gap to {} is shown** in {} of {}."
    headline = say(text, baseline, n_unclear, counted(n_gaps, "comparison"))
    detail = "There the 95% interval includes zero, which does not show that the two are equal."
    return [Finding(headline, detail, kind="Unclear")] if n_unclear else []
