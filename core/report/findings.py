"""The findings that the flows open with, as far as they word them alike."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from langgap.core.report.blocks import Finding, Findings, Section
from langgap.core.report.cells import floor_flags
from langgap.core.report.figures import bound, change, counted, some_languages
from langgap.core.report.rows import Estimate
from langgap.core.report.styled import name, say
from langgap.core.runs.comparable import differing_settings
from langgap.core.summary import Flag, Truncation, ViewRow, percent

_MOST_SHOWN = 6  # Findings.


def not_compared(pairs: Iterable[tuple[ViewRow, ViewRow]]) -> Iterator[Finding]:
    """Say which settings differ, for pairs of whole rows of a flow's conditions."""
    reasons = defaultdict(list)
    for own, other in pairs:
        if found := differing_settings(own, other):
            reasons[own["run_id"], other["run_id"], ", ".join(found)].append((own, other))
    for (run_id, other_id, reason), alike in reasons.items():
        sides = zip(*alike, strict=True)
        ours, theirs = (some_languages(row["language_name"] for row in side) for side in sides)
        text = "{} of run {} is **not compared** with {} of run {}."
        detail = say("They differ in {}. Run one again with the other's settings.", name(reason))
        yield Finding(say(text, ours, run_id, theirs, other_id), detail, kind="Warning")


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


@dataclass(frozen=True, kw_only=True)
class SideGap(ABC):
    """A row of a side flow's view of gaps."""

    change: Annotated[Estimate, "difference ci_low ci_high"]
    floor_difference: float

    @property
    def floor_flags(self) -> list[Flag]:
        return floor_flags(self.change.value, self.floor_difference)

    @property
    def is_clear(self) -> bool:
        return side(self.change.low, self.change.high) != 0

    @property
    def interval(self) -> str:
        return f"95% interval {change(self.change)[1]}, not corrected for other comparisons."

    @abstractmethod
    def finding(self) -> Finding:
        """Say what it shows, given that it is clear."""


def among_gaps(others: Iterable[Finding], gaps: Sequence[SideGap], baseline: str) -> list[Finding]:
    """Return the gaps that their intervals show, then the other findings, then the other gaps."""
    clear = sorted((gap for gap in gaps if gap.is_clear), key=lambda gap: -abs(gap.change.value))
    found = [*(gap.finding() for gap in clear), *others]
    if rest := [gap.change for gap in gaps if not gap.is_clear]:
        text = "**{}** from {}, in {} of {}."
        headline = say(text, bound(*rest), baseline, len(rest), counted(len(gaps), "comparison"))
        found.append(Finding(headline, "There the 95% interval includes zero.", kind="Gap"))
    return found
