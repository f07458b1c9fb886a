"""What qualifies a score or a gap in any flow: flags beside it, and notes near it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from langgap.core.report.blocks import Finding
from langgap.core.report.figures import points, some_languages
from langgap.core.report.styled import name, say
from langgap.core.runs.comparable import differing_settings
from langgap.core.summary import Flag, ViewRow, percent

LEFT_OUT = "Unscored rows are left out of the score, not counted as wrong."
_MOST_LOST = 0.05  # A score is flagged once a tokenizer loses this share of the letters.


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
        yield Finding(
            say(text, ours, run_id, theirs, other_id),
            say("They differ in {}. Run one again with the other's settings.", name(reason)),
            kind="Warning",
            style="warning",
        )
