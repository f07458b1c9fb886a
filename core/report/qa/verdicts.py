"""Verdicts and checks of --min-accuracy in words, and what would settle an undecided one."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Annotated, Literal

from more_itertools import map_reduce

from langgap.core.grading.grader import CORRECT, GROUNDED
from langgap.core.qa.verdicts.looks import MAIN_LOOK
from langgap.core.qa.verdicts.stopping import look_from
from langgap.core.report.blocks import Block, Fold, Note
from langgap.core.report.cells import count_flags
from langgap.core.report.figures import bound, change, in_points
from langgap.core.report.qa.checks import check_doubts, check_names
from langgap.core.report.qa.conditions import Condition, languages_of, legend
from langgap.core.report.qa.results import CORRECTED, Comparison, Results, stopped_note
from langgap.core.report.qa.traffic import too_short
from langgap.core.report.rows import Estimate
from langgap.core.report.styled import Styled, either, joined, say
from langgap.core.report.terminal import rest_in
from langgap.core.summary import Cell, Flag, Link, Medium, Table, percent

Fitness = Literal["Not fit", "Not yet known", "Fit"]
_Linker = Callable[[Condition, str], Link]

WORST_FIRST: list[Fitness] = ["Not fit", "Not yet known", "Fit"]
FITNESS: dict[str | None, Fitness] = {
    "behind": "Not fit",
    "below": "Not fit",
    "undecided": "Not yet known",
    None: "Not yet known",
    "within": "Fit",
    "above": "Fit",
}
_SIZES = "(select run_id, condition_id, n_items from summary('qa_totals'))"
_GAPS = f"""(
    select *, difference as figure, n_pairs as n, -margin as bar
    from qa_run_verdicts join {_SIZES} using (run_id, condition_id)
)"""
_FLOORS = f"""(
    select *, score as figure, n_scored as n, min_accuracy as bar, true as is_of_floor
    from qa_accuracy_checks join {_SIZES} using (run_id, condition_id)
)"""
_FAULTS: dict[str | None, str] = {
    "invented": "invents answers to questions that have none",
    GROUNDED: "invents facts that its sources do not back (the check “grounded”)",
}
_MOST_WORTH_ASKING = 10_000
_NEAR = 0.02  # Further from the bar, it is a lack of passages that makes so many needed.
_MOST_LINES = 250  # Two models in all of Belebele's languages. More are cut to:
_MOST_OF_A_VERDICT = 5


@dataclass(frozen=True, kw_only=True)
class Verdict(Comparison):
    """A row of qa_run_verdicts, or of qa_accuracy_checks, which holds a score against a floor."""

    verdict: str
    reason: str
    stop_reason: str | None
    figure: Annotated[Estimate | None, "figure ci_low ci_high n"]  # The gap, or the score.
    bar: float  # What the figure must be above.
    score: float | None
    n_items: int
    n_needed: int | None
    is_of_floor: bool = False
    baseline_score: float | None = None
    chance: float | None = None
    n_unpaired: int = 0
    failed_checks: Sequence[str] = ()
    behind_on: str | None = None
    behind_by: float | None = None
    is_corrected: bool = False

    @property
    def fitness(self) -> Fitness:
        return FITNESS[self.verdict]

    @property
    def sample(self) -> str:
        return self.size(self.figure.n if self.figure else 0)

    @property
    def has_failures(self) -> bool:
        return self.score != 1 or not self.figure or self.figure.n < self.n_items

    @property
    def clearance(self) -> float:
        """How far the figure lies above its bar. One without a score lies below all others."""
        return self.figure.value - self.bar if self.figure else -math.inf

    @property
    def flags(self) -> list[Flag]:
        corrected = [CORRECTED] * self.is_corrected
        return [*corrected, *count_flags(self.n_unpaired, "unscored"), *self.caveats]

    @property
    def written(self) -> tuple[str, str]:
        """The figure and its interval. A score's has a decimal, as it may lie close to the bar."""
        if not (own := self.figure):
            return "no score", ""
        if self.is_of_floor:
            return percent(own.value), f"[{own.low * 100:.1f}–{own.high * 100:.1f}]"
        return change(own, self.condition.margin)

    @cached_property
    def meaning(self) -> str:
        """What it says, or for an undecided one what would settle it."""
        if self.verdict == "undecided":
            return remedy(self)
        return "Your labels contradict the judge. " * self.is_corrected + self._finding

    @property
    def _finding(self) -> str:
        if self.is_of_floor:
            side = "More" if self.verdict == "above" else "Fewer"
            return f"{side} than {self.bar * 100:g}% of the users are served."
        if self.reason == "check_behind":
            return f"It {self.fault}."
        side = "At most" if self.verdict == "within" else "More than"
        return f"{side} {margins([self])} behind {baseline_languages([self])}."

    @property
    def fault(self) -> str:
        """What sets it behind, or seems to, whatever the share served."""
        does = _FAULTS.get(self.behind_on, f"fails the check “{self.behind_on}”")
        more = f"{-(self.behind_by or 0) * 100:.0f} points more often"
        who = "" if self.condition.is_of_logs else f"{self.baseline.model} in "
        return f"{does}, {more} than {who}{baseline_languages([self])}"

    @property
    def worse_checks(self) -> str:
        """Name the checks that it fails more often, unless that says only that it is wrong."""
        is_said = self.reason in ("check_behind", "doubtful_check")
        if set(self.failed_checks) <= {CORRECT, self.behind_on if is_said else None}:
            return ""
        return check_names(self.failed_checks)

    @property
    def likeness(self) -> str:
        """For a fit one that may not differ at all, say how little it can."""
        if self.fitness == "Fit" and self.gap and self.gap.low <= 0 <= self.gap.high:
            return f"{bound(self.gap)}."
        return ""

    @property
    def blame(self) -> str:
        text = "It fails these checks more often than in {}: {}."
        return self.worse_checks and say(text, self.baseline.language_name, self.worse_checks)


def read_verdicts(results: Results) -> list[Verdict]:
    """Return the verdicts of both kinds, worst first."""
    found = results.read(Verdict, _GAPS)
    if any(each.min_accuracy is not None for each in results.conditions):
        found += results.read(Verdict, _FLOORS)
    return sorted(
        found, key=lambda v: (WORST_FIRST.index(v.fitness), v.clearance, v.condition.subject)
    )


def margins(verdicts: Sequence[Verdict]) -> str:
    return in_points(*(each.condition.margin for each in verdicts))


def baseline_languages(verdicts: Sequence[Verdict]) -> str:
    return " or ".join(sorted({each.baseline.as_baseline for each in verdicts}))


def pill(fitness: Fitness) -> str:
    return Styled(fitness, style="pill")


def cautions(verdicts: Sequence[Verdict]) -> list[str]:
    """Name the judges of passes whose audit the user turned off."""
    judges = dict.fromkeys(
        each.condition.judge
        for each in verdicts
        if each.fitness == "Fit"
        and not each.condition.is_lexical
        and (
            each.condition.unaudited_checks
            or CORRECT not in (each.condition.unchecked_checks or [])
        )
        and None in (each.condition.is_judge_trusted, each.baseline.is_judge_trusted)
    )
    return [
        f"The judge {judge} was not audited, and one that accepts anything would pass every "
        "language. --audit 10 tests it."
        for judge in judges
    ]


def remedy(own: Verdict, more: str = "Use a larger one, with more passages.") -> str:
    """Say why a verdict is undecided, and what would settle it. `more` is for a small data set."""
    obstacles = own.condition.words.obstacles
    if obstacle := obstacles.get(own.reason):
        return obstacle
    if own.reason == "weak_baseline":
        return too_poor(own.baseline, own.baseline_score or 0, own.chance)
    return joined([_doubt(own), obstacles.get(own.stop_reason) or _to_settle(own, more)], " ")


def too_poor(baseline: Condition, served: float, chance: float | None) -> str:
    """Say why it means nothing to be as good as a baseline."""
    luck = f", where guessing would serve {percent(chance)}" if chance else ""
    who = f"{baseline.model} serves" if baseline.is_paired else "The logged replies serve"
    return (
        f"{who} only {percent(served)} in {baseline.language_name}{luck}, so to "
        "be as good says little. Improve that first, or say what is enough with --min-accuracy."
    )


def _doubt(own: Verdict) -> str:
    """Say how bad an undecided figure could be."""
    if own.reason == "doubtful_check":
        return f"It seems that it {own.fault}."
    if not own.figure:
        return ""
    if own.is_of_floor:
        return f"It could serve as few as {own.figure.low * 100:.1f}%."
    return f"It could be up to {-own.figure.low * 100:.1f} points worse."


def _to_settle(own: Verdict, more: str) -> str:
    condition, n_needed, n_available = own.condition, own.n_needed, _n_available(own)
    if not n_needed or (n_needed > _MOST_WORTH_ASKING and abs(own.clearance) < _NEAR):
        is_small = not (condition.is_sequential or n_available)
        return _too_near(own) + " More questions may move it: --sample auto." * is_small
    needed = f"About {_rounded_up(n_needed):,} questions would settle it"
    if lack := too_short(condition, own.baseline, n_needed):
        return f"{needed}, but {lack}"
    if n_available and n_needed > n_available:
        return f"{needed}, but the data set has only {n_available:,}. {more}"
    if n_available:
        return f"{needed}: --sample all."
    if n_needed > (n_most := condition.n_in_dataset or math.inf):
        return f"{needed}, but the data set has at most {n_most:,}. {more}"
    if condition.is_sequential:  # Room to spare costs nothing: it stops at its verdict.
        room = _rounded_up(2 * n_needed)
        size = look_from(min(room, MAIN_LOOK) if n_needed <= MAIN_LOOK else room)
        answers = ", with answers to as many" * condition.model.startswith("answers:")
        return f"{needed}: --max-sample {size}{answers}."
    both = f", in {own.baseline.language_name} too" * (condition.run_id != own.baseline.run_id)
    return f"{needed}{both}: --sample {_rounded_up(n_needed)}{condition.words.if_enough}."


def _too_near(own: Verdict) -> str:
    if own.is_of_floor:
        return "The score is too near the least to tell."
    if not own.condition.margin:
        return "At --margin 0, only a language that is better than its baseline is fit."
    return "The gap is too near the margin to tell."


def _n_available(own: Verdict) -> int | None:
    """Return how many questions the data set has, if the run shows that."""
    condition = own.condition
    if condition.is_of_logs:
        return own.n_items if own.n_items == condition.n_in_dataset else None
    if not condition.is_sequential:
        return own.n_items if own.n_items < (condition.sample or math.inf) else None
    if condition.stop_reason == "no_more_questions":
        return own.n_items
    n_at_main_look = condition.n_at_main_look or MAIN_LOOK
    return n_at_main_look if n_at_main_look < MAIN_LOOK else None


def _rounded_up(n: int) -> int:
    step: int = 10 ** max(0, len(str(n)) - 2)
    return -(-n // step) * step


def verdict_blocks(
    results: Results, verdicts: Sequence[Verdict], link_to: _Linker | None = None, n_said: int = 0
) -> list[Block]:
    """Return a table of each kind of verdict. The page has them behind folds.

    If the `n_said` gaps that it has just shown are all that there are, it gets only the notes.
    """
    gaps = [each for each in verdicts if not each.is_of_floor]
    floors = [each for each in verdicts if each.is_of_floor]
    most = _MOST_OF_A_VERDICT if len(verdicts) > _MOST_LINES else None

    def fold(own: list[Verdict], what: str, title: str, notes: list[str]) -> Fold:
        header = ["Language", "Verdict", "Gap" if own is gaps else "Score", "What it means"]
        rows = [_cells(results, each, link_to) for each in own]
        only: Medium | None = "page" if results.is_long else None
        table = Table(either(terminal=title), header, rows, [*notes, stopped_note(own)], only=only)
        lists = _lists(title, own, table.notes, most) if own and results.is_long else []
        summary = f"Every {what} ({len(own):,}), and how verdicts are reached"
        return Fold(summary, [table, *lists], style="verdicts")

    margin = (
        f"The margin (--margin) is the gap that you accept: {margins(gaps)}. A verdict needs the "
        "gap's whole interval on one side of it. Each end is a one-sided bound, wide enough that "
        "at most 5 runs in 100 hold a wrong verdict."
    )
    floor = "A verdict needs the score's whole interval on one side of it, with 95% confidence."
    title = f"Verdicts: is each language served about as well as {baseline_languages(gaps)}?"
    method, of_floors = [*cautions(gaps), margin], [floor, *([] if gaps else cautions(floors))]
    return [
        fold(gaps, "model and route", title, method)
        if len(gaps) > n_said or not gaps
        else Fold("How verdicts are reached", list(map(Note, method)), style="verdicts"),
        fold(floors, "check of --min-accuracy", "Is each score above --min-accuracy?", of_floors),
        *(Note(text, only="terminal") for text in check_doubts(results.conditions)),
    ]


def _cells(results: Results, own: Verdict, link_to: _Linker | None) -> list[Cell]:
    label, (figure, ends) = results.label(own.condition), own.written
    link = link_to(own.condition, own.fitness) if link_to and own.has_failures else None
    return [
        Cell(label.text, detail=label.detail),
        Cell(pill(own.fitness), link=link),
        Cell(figure, joined([ends, own.sample], "  "), flags=own.flags),
        Cell(joined([own.meaning, own.likeness, own.blame], " "), style="prose"),
    ]


def _lists(title: str, verdicts: list[Verdict], notes: list[str], most: int | None) -> list[Block]:
    """Lay many languages out for the terminal: a table for each answerer and route, a line for
    each verdict, and all words said once.
    """
    series = map_reduce(verdicts, lambda v: joined([v.condition.who, v.condition.mode], ", "))
    tables = []
    for about, own in sorted(series.items(), key=lambda each: each[0]):
        is_named = own[0].condition.mode or len(series) > 1
        tables.append(_list(f"{title} ({about})" if is_named else title, own, most))
    signs = legend(flag for each in verdicts for flag in each.flags)
    said = [signs, *_meanings(verdicts), *notes]
    return [*tables, *(Note(text, only="terminal") for text in said if text)]


def _list(title: str, verdicts: list[Verdict], most: int | None) -> Table:
    def worded(own: Verdict) -> list[Flag]:
        checks = [Flag(f"worse on {own.worse_checks}")] if own.worse_checks else []
        return [flag for flag in own.flags if not flag.sign and flag.only != "page"] + checks

    def cells(own: Verdict) -> list[Cell]:
        signs, (figure, ends) = "".join(sorted(flag.sign for flag in own.flags)), own.written
        score = Cell("" if own.score is None else f"{percent(own.score):>4}")
        return [
            Cell(f"{own.condition.language_name} {signs}".strip()),
            Cell(own.fitness),
            *([] if is_of_floor else [score]),
            Cell(f"{figure:>5}", ends, flags=[flag for flag in worded(own) if flag not in shared]),
            Cell(own.sample.removeprefix("n=")),
        ]

    is_of_floor, groups = verdicts[0].is_of_floor, map_reduce(verdicts, lambda each: each.fitness)
    shared = [flag for flag in worded(verdicts[0]) if all(flag in worded(v) for v in verdicts)]
    rows = [cells(each) for own in groups.values() for each in own[:most]]
    counts = ", ".join(f"{len(own):,} {word.lower()}" for word, own in groups.items())
    notes = [f"{counts}.", *(f"All of these: {flag.text}." for flag in shared)]
    if chances := [each.chance for each in verdicts if each.chance]:
        notes.append(f"Random picks would score {percent(fmean(chances))}.")
    if len(rows) < len(verdicts):
        view = "qa_accuracy_checks" if is_of_floor else "qa_verdicts"
        notes[0] += f" These are the worst of each. {rest_in(view)}"
    header = ["Language", "Verdict", "Score", *([] if is_of_floor else ["Gap"]), "n"]
    return Table(title, header, rows, notes, grouped_by=header.index("Verdict"), only="terminal")


def _meanings(verdicts: list[Verdict]) -> Iterator[str]:
    """Say each kind of thing once. Of remedies that differ in a figure, give the middle one."""
    kinds = map_reduce(verdicts, lambda v: (v.fitness, re.sub(r"\d[\d,.]*", "", v.meaning)))
    for (word, _), own in kinds.items():
        if word != "Not yet known":
            yield from dict.fromkeys(f"{word}: {each.meaning}" for each in own)
        elif len({each.meaning for each in own}) == 1:
            languages = languages_of(each.condition for each in own)
            yield f"{word} in {languages}: {own[0].meaning}"
        else:
            middle = sorted(own, key=lambda v: (v.n_needed or 0, v.clearance))[len(own) // 2]
            yield (
                f"{word} in {middle.condition.language_name}, for example: {middle.meaning} "
                f"The report has the figures of all {len(own):,} such cases."
            )
