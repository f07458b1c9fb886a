"""Gaps between conditions, the routes that they recommend, and drift between runs."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from more_itertools import map_reduce

from langgap.core.qa.matching import describe_changes, has_other_judge, read_conditions, some_of
from langgap.core.report.blocks import Block, Finding, Findings, Note, Section
from langgap.core.report.cells import floor_flags, gap_bar, gap_cell
from langgap.core.report.figures import about, bound, counted, moment, points, priced, sample_size
from langgap.core.report.qa.conditions import doubts
from langgap.core.report.qa.results import CORRECTED, Comparison, Results, stopped_note
from langgap.core.report.rows import Estimate
from langgap.core.report.styled import Styled, either, joined, name, say
from langgap.core.store.dimensions import VARIANTS
from langgap.core.summary import Cell, Flag, Table, Truncation, p_text, percent

_KINDS = {
    "language": "between languages",
    "translation": "with and without translation",
    "model": "between models",
    **{each.shown_as: f"between values of {each.label}" for each in VARIANTS},
}
# In the order in which they are listed.
_RECOMMENDATIONS = {
    "pivot": "have the **{}** (--translation pivot).",
    "translate documents": "have the **{}** (--translation documents).",
    "answer directly": "**answer directly**.",
    "no clear difference": "**neither route is shown to be better**.",
}
_ROUTES = "(select *, gain_floor as floor_difference from qa_recommendations)"
_DRIFT = """(
    select
        drift.run_id, drift.condition_id, n_pairs, score, difference, ci_low, ci_high, p_adjusted,
        is_drop, worse_on, is_baseline_named, previous_score, changed_checks,
        greatest(own.n_items, other.n_items) as n_items,
        previous_run_id as baseline_run_id,
        previous_condition_id as baseline_condition_id,
        own.has_calls and own.replies = other.replies as is_replay
    from qa_drift as drift
    join (select run_id, condition_id, n_items, has_calls, replies from summary('qa_totals')) as own
        using (run_id, condition_id)
    join (select run_id, condition_id, n_items, replies from summary('qa_totals')) as other
        on other.run_id = previous_run_id and other.condition_id = previous_condition_id
)"""
_MOST_GAPS = 16  # Of one kind, in the terminal.
_VS = Styled("vs", style="faint")


@dataclass(frozen=True, kw_only=True)
class _Floored(Comparison):
    floor_difference: float | None  # With the unknown rows counted as not served.
    is_judge_disputed: bool = False
    is_corrected: bool = False

    @property
    def floor(self) -> float | None:
        """The difference with unknown rows counted as not served, if that is much another."""
        is_other = self.gap and floor_flags(self.gap.value, self.floor_difference or 0)
        return self.floor_difference if is_other else None

    @property
    def caveats(self) -> list[Flag]:
        flags = [] if self.floor is None else floor_flags(self.difference, self.floor)
        flags += [Flag("before your labels")] * self.is_judge_disputed
        return flags + [CORRECTED] * self.is_corrected + super().caveats


@dataclass(frozen=True, kw_only=True)
class Gap(_Floored):
    """A row of qa_gaps."""

    comparison: str
    p_adjusted: float
    is_established: bool
    has_verdict: bool
    n_needed: int | None

    @property
    def outcome(self) -> tuple[str, str]:
        """What it shows, in a word, and how sure that is."""
        if not self.gap:
            return "unscored", "No question has a score on both sides"
        if self.is_established:
            return "better" if self.gap.value > 0 else "worse", p_text(self.p_adjusted)
        floor = self.floor or 0
        said = bound(self.gap, Estimate(floor, floor, floor))
        if self.n_needed and not self.has_verdict:
            said += f"; about {about(self.n_needed)} questions would tell if there is one"
        return "not shown to differ", said

    @property
    def sides(self) -> tuple[str, str, str]:
        """The names of this side, of the other, and of what both have in common."""
        own, other = self.condition, self.baseline
        if self.comparison == "language":
            # In advice, all answerers are held against one.
            whose = "" if other.model == own.model else say("{} in ", name(other.model))
            return own.way, whose + other.language_name, own.who
        if self.comparison == "translation":
            return own.way, other.how, own.who
        return own.who, other.who, own.way

    def title(self, results: Results, between: str) -> tuple[str, str]:
        """Name the two sides, and what they have in common unless all conditions do."""
        own, other, common = self.sides
        is_telling = results.has_answerers or common != self.condition.who
        return joined([own, between, other], " "), common if is_telling else ""


@dataclass(frozen=True, kw_only=True)
class Recommendation(_Floored):
    """A row of qa_recommendations."""

    gap: Annotated[Estimate | None, "gain ci_low ci_high n_pairs"] = None
    recommendation: str
    extra_cost_per_question: float | None
    extra_tokens_per_question: float | None
    one_off_cost: float | None


@dataclass(frozen=True, kw_only=True)
class Drift(Comparison):
    """A row of qa_drift. Its baseline is the earlier run's condition."""

    score: float
    previous_score: float
    p_adjusted: float
    is_drop: bool
    worse_on: str | None
    is_baseline_named: bool
    is_replay: bool
    changed_checks: list[str]
    n_items: int  # Those of the run that asked more.


def read_gaps(results: Results, verdicts: Sequence[Comparison]) -> list[Gap]:
    """Return the gaps that no verdict has given, the weightiest first.

    One that unscored rows may hide must not be folded away among the slight ones.
    """
    said = {(each.condition.key, each.baseline.key) for each in verdicts}
    found = results.read(Gap, "qa_gaps", either_side=True)
    gaps = [each for each in found if (each.condition.key, each.baseline.key) not in said]
    return sorted(
        gaps,
        key=lambda g: (not g.is_established and g.floor is None, not g.gap, -abs(g.difference)),
    )


def read_drift(results: Results) -> list[Drift]:
    """Return the changes since earlier runs, the drops first."""
    has_earlier = any(each.named_run_id for each in results.conditions) or results.has_reruns
    drift = results.read(Drift, _DRIFT) if has_earlier else []
    return sorted(drift, key=lambda each: (not each.is_drop, each.difference))


def in_words(gap: Gap, results: Results) -> str:
    sides, common = gap.title(results, "against")
    return say("{} ({})", sides, common) if common else sides


def recommendations(results: Results) -> Findings:
    """Say for each language whether a route is worth taking."""
    is_translated = any(each.translator for each in results.peers)
    rows = results.read(Recommendation, _ROUTES, either_side=True) if is_translated else []
    order = list(_RECOMMENDATIONS)
    rows.sort(key=lambda row: (order.index(row.recommendation), -abs(row.difference)))
    cut = Truncation("qa_recommendations", "recommendations", 5) if results.is_long else None
    return Findings(list(map(_recommendation, rows)), n_unfolded=4, truncation=cut)


def _recommendation(row: Recommendation) -> Finding:
    own, text = row.condition, _RECOMMENDATIONS[row.recommendation]
    is_once = own.route.translates_documents
    headline = say("{} in {}: ", own.who, own.language_name) + say(text, own.mode)
    doing = "That" if "{}" in text else "Having the " + own.mode
    detail = say("{} changes the score by {} points {}", doing, *row.written)
    if row.floor is not None:
        detail += f", or {points(row.floor)} if unscored rows count as wrong"
    detail += f"{_extra_cost(row)}."
    if row.one_off_cost:
        detail += f" Translating {'them' if is_once else 'the parts of documents that it read'}"
        detail += f" costs {priced(row.one_off_cost, own.currency)}, once."
    if own.run_id != row.baseline.run_id:
        detail += f" The route was run on {moment(own.started_at)},"
        detail += f" and the direct answers on {moment(row.baseline.started_at)}."
    # The terminal has these flags beside the gap, just above.
    flags = [replace(flag, only="page") for flag in row.caveats if flag.only != "terminal"]
    return Finding(headline, detail, flags, kind="Advice")


def _extra_cost(row: Recommendation) -> str:
    cost, tokens = row.extra_cost_per_question, row.extra_tokens_per_question
    if cost:
        amount = priced(abs(cost) * 1000, row.condition.currency)
        return f", and costs {amount} {'less' if cost < 0 else 'more'} per 1,000 questions"
    if tokens is None:
        return ""
    amount = f"{abs(tokens):,.0f} {'fewer' if tokens < 0 else 'more'}"
    return f", and takes {amount} tokens a question{' (price unknown)' * (cost is None)}"


def gap_section(results: Results, gaps: list[Gap], routes: Findings) -> Section:
    """Return a table for each kind of comparison, which the page draws on one axis."""
    floors = [each.floor for each in gaps if each.floor is not None]
    reach = _reach(gaps, floors)
    which = "the same" if results.latest.is_paired else "different"
    lead = (
        f"Differences in the share served, on {which} questions, in points, with 95% intervals. A "
        "filled dot is established, after correcting for the number of comparisons. A hollow one "
        "is not, even if its interval misses zero."
    )
    lead += " A cross marks the difference with unscored rows counted as wrong." * bool(floors)
    blocks: list[Block] = [Note(lead, only="page")] if gaps else []
    for kind, title in _KINDS.items():
        own = [each for each in gaps if each.comparison == kind]
        table = Table(
            f"Gaps {title}, with 95% intervals",
            ["Comparison", "Gap", "Finding"],
            [_gap_cells(each, results, reach) for each in own],
            [*(_tallies(own) if results.is_long else []), stopped_note(own)],
            truncation=Truncation("qa_gaps", "widest", 10 if results.is_long else _MOST_GAPS),
            n_unfolded=12,
            style="gaps",
            axis=_axis(reach),
        )
        blocks += [table, replace(routes, only="terminal")] if kind == "translation" else [table]
    return Section("Gaps", blocks, nav="Gaps", style="gaps")


def _tallies(gaps: list[Gap]) -> list[str]:
    """Say what the gaps of many languages come to, for the first few pairs of sides."""

    def contest(gap: Gap) -> str:
        return f"{joined([gap.condition.who, gap.condition.mode], ', ')} vs {gap.sides[1]}"

    said = []
    for about_whom, own in map_reduce(gaps, contest).items():
        words = Counter(gap.outcome[0] for gap in own).most_common()
        said.append(f"{about_whom}: {', '.join(f'{n:,} {word}' for word, n in words)}.")
    if len(said) > 6:
        return [*said[:5], f"There are {len(said) - 5:,} more such tallies."]
    return said


def _gap_cells(gap: Gap, results: Results, reach: float) -> list[Cell]:
    (sides, common), (word, evidence) = gap.title(results, _VS), gap.outcome
    reading = say("**{}** ({})", word, evidence) if gap.is_established else evidence
    figure = _difference(gap, reach, gap.caveats, is_sure=gap.is_established, floor=gap.floor)
    return [Cell(sides, detail=common), figure, Cell(reading)]


def drift_section(results: Results, drift: list[Drift]) -> Section:
    """Return each score against an earlier run's. The terminal has it only under --baseline."""
    named = [each for each in drift if each.is_baseline_named]
    run_ids = {side.run_id for each in named for side in (each.condition, each.baseline)}
    stored = read_conditions(results.db, sorted(run_ids))
    pairs = {d.condition.key: (stored[d.condition.key], stored[d.baseline.key]) for d in named}
    n_drops, reach = sum(each.is_drop for each in drift), _reach(drift)
    rows = []
    for each in drift:
        label, flags = results.label(each.condition), doubts(each.condition, each.baseline)
        if (pair := pairs.get(each.condition.key)) and has_other_judge(*pair):
            flags.append(Flag("another judge"))
        if each.changed_checks:
            flags.append(Flag(f"without the changed checks: {', '.join(each.changed_checks)}"))
        if each.condition.model != each.baseline.model:
            flags.append(Flag(f"against {each.baseline.model}", is_doubt=False, only="page"))
        figure = _difference(each, reach, flags, is_sure=each.is_drop)
        rows.append([Cell(label.text, detail=label.detail), figure, _drift_reading(each)])
    notes = [f"{n_drops:,} of {counted(len(drift), 'score')} fell."]
    compared = {each.condition.key for each in drift}
    if left := [c for c in results.conditions if c.named_run_id and c.key not in compared]:
        notes[0] += f" Not compared: {some_of([f'{each.who} in {each.way}' for each in left])}."
    for run_id, own in map_reduce(pairs.values(), lambda pair: pair[1]["run_id"]).items():
        notes += [say("Drift is measured **against run {}**, named by --baseline.", run_id)]
        notes += describe_changes(own)
    if stopped := stopped_note(drift):
        notes.append(stopped + either(terminal=" The test of a change does not allow for that."))
    title = "Change since an earlier run, on the same questions, in points, with 95% intervals"
    lead = f"{title}. A run that replays cached replies cannot show a drop."
    table = Table(
        either(terminal=title, page="Drift"),
        ["Language", "Change", "Finding"],
        rows,
        [either(page=lead), *notes],
        only=None if named else "page",
        truncation=Truncation("qa_drift") if results.is_long else None,
        n_unfolded=max(n_drops, 4),
        style="gaps",
        axis=_axis(reach),
    )
    unmatched = [Note(notes[0], only="terminal")] if left and not drift else []
    return Section("", [table, *unmatched], nav="Drift", style="drift")


def _drift_reading(row: Drift) -> Cell:
    finding = "the same cached replies" if row.is_replay else bound(row.gap) if row.gap else ""
    if row.worse_on == "invented":
        finding = say("**answers more unanswerable questions**")
    elif row.worse_on:
        finding = say("**fell** in the check {}", row.worse_on)
    elif row.p_adjusted < 0.05:
        finding = say("**{}** ({})", "fell" if row.is_drop else "rose", p_text(row.p_adjusted))
    n = row.gap.n if row.gap else 0
    before = percent(row.previous_score) + either(page=f" on {moment(row.baseline.started_at)},")
    size = sample_size(n) + f" of {row.n_items:,}" * (n < row.n_items)
    return Cell(finding, detail=say("{} to {}, {}", before, percent(row.score), size))


def _reach(rows: Sequence[Comparison], floors: Sequence[float] = ()) -> float:
    """Return how far an axis must run to each side of zero, in whole tens of points."""
    ends = [end for row in rows if row.gap for end in (row.gap.low, row.gap.high)]
    return math.ceil(round(max(map(abs, [0.1, *ends, *floors])) * 10, 6)) / 10


def _axis(reach: float) -> list[str]:
    return [points(-reach), "0", points(reach)]


def _difference(
    row: Comparison, reach: float, flags: list[Flag], *, is_sure: bool, floor: float | None = None
) -> Cell:
    if not row.gap:
        return Cell("", flags=flags)
    bar = gap_bar(row.gap, reach, is_sure=is_sure, floor=floor)
    return gap_cell(row.gap, flags, bar, row.margin)
