"""The options of a run of advice, and why those that it passes over lost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import nan

from more_itertools import map_reduce

from langgap.core.advise.race import FAR, MONTHS
from langgap.core.report.figures import DASH, counted, priced
from langgap.core.report.qa.decision import Line, worst
from langgap.core.report.qa.failures import FailureLinks, cause_of
from langgap.core.report.qa.results import Results, Row
from langgap.core.report.qa.verdicts import FITNESS, Verdict, pill, read_verdicts, remedy
from langgap.core.report.styled import either, joined, name
from langgap.core.summary import Cell, Table, percent

MORE = "Add documents, or questions of your own."
_OPTIONS = """(
    from serving_options
    left join (
        select run_id, condition_id, arg_max(cause, (n_rows, cause)) as main_cause,
            max(n_rows) / sum(n_rows) as main_cause_share
        from summary('qa_cause_totals')
        group by run_id, condition_id
    ) using (run_id, condition_id)
    join (
        select run_id, count(*) as n_options from summary('serving_options') group by run_id
    ) using (run_id)
    join (
        select run_id,
            coalesce(parameters ->> 'documents', parameters ->> 'questions') is null as is_on_sample
        from runs
    ) using (run_id)
    where is_tried
)"""
_TODAY = "“Today” marks the first of --models, and any app, asked directly."


@dataclass(frozen=True, kw_only=True)
class Option(Row):
    """A row of serving_options that was tried."""

    rank: int
    is_chosen: bool
    is_today: bool
    is_reference: bool
    verdict: str | None
    reason: str | None
    accuracy_verdict: str | None
    accuracy: float | None
    difference: float | None
    monthly_cost: float | None
    estimated_monthly_cost: float | None
    one_off_cost: float | None
    main_cause: str | None
    main_cause_share: float
    verdicts: Sequence[Verdict] = ()
    is_dearer: bool = False  # Than the chosen one.
    # The rest is the same for the whole run.
    n_options: int
    volume: int
    is_by_cost: bool
    is_on_sample: bool
    unpriced: list[str]
    documents: str | None

    @property
    def line(self) -> Line:
        words = [self.verdict, *filter(None, [self.accuracy_verdict])]
        notes = ["This is the reference itself."] if self.is_reference else []
        fitness = worst(*(FITNESS[each] for each in words))
        return Line(self.condition, self.accuracy, self.verdicts, fitness, notes)

    @property
    def is_unmeasured(self) -> bool:
        return self.accuracy is None or self.reason == "too_many_failed"

    @property
    def fault(self) -> str | None:
        """The commonest cause of its failures, if that is known."""
        return None if self.main_cause == "unknown" else self.main_cause

    @property
    def yearly_cost(self) -> float:
        """Its cost over a year, or else the estimate. An unknown one is not below or above any."""
        monthly, once, estimate = self.monthly_cost, self.one_off_cost, self.estimated_monthly_cost
        if monthly is None or once is None:
            return nan if estimate is None else MONTHS * estimate
        return MONTHS * monthly + once

    @property
    def points_behind(self) -> int:
        return abs(round(100 * (self.difference or 0)))

    def way_cell(self, links: FailureLinks | None) -> Cell:
        own = self.condition
        route = joined([own.how, "(today)" * self.is_today], " ")
        has_failures = self.accuracy != 1 or self.verdict != "within"
        link = links.to(own, own.model) if links and has_failures else None
        below, detail = either(terminal=f"\n{route}"), either(page=route)
        return Cell(name(own.model), below, detail=detail, style="bare way", link=link)

    def cost_cell(self) -> Cell:
        monthly, once, currency = self.monthly_cost, self.one_off_cost, self.condition.currency
        if monthly is None and self.estimated_monthly_cost:  # No reply has told its tokens.
            return Cell(f"about {priced(self.estimated_monthly_cost, currency)}")
        if monthly is None:
            return Cell("no price" if self.unpriced else "unknown")
        if not (monthly or once):
            return Cell("free")
        extra = f"+ {priced(once, currency)} once" if once else ""
        return Cell(priced(monthly, currency), detail=extra)


def read_options(results: Results) -> list[Option]:
    """Return the options that were tried, by their rank, each with its verdicts."""
    verdicts = map_reduce(read_verdicts(results), lambda each: each.condition.key)
    found = sorted(results.read(Option, _OPTIONS), key=lambda each: each.rank)
    return [replace(each, verdicts=verdicts.get(each.condition.key, [])) for each in found]


def passed_over(options: Sequence[Option]) -> list[Option]:
    """Return, by language, today's options and then any that may cost less than the chosen one."""
    chosen = {each.condition.language: each for each in options if each.is_chosen}

    def weighed(own: Option) -> Option:
        is_dearer = own.yearly_cost >= chosen[own.condition.language].yearly_cost
        return replace(own, is_dearer=own.is_by_cost and is_dearer)

    return sorted(
        (e for e in map(weighed, options) if not e.is_chosen and (e.is_today or not e.is_dearer)),
        key=lambda own: (chosen[own.condition.language].line.order, not own.is_today),
    )


def rival_table(rivals: Sequence[Option], links: FailureLinks | None) -> Table:
    def cells(own: Option) -> list[Cell]:
        fault = Cell(DASH)
        if own.fault and own.line.fitness != "Fit":
            title = cause_of(own.fault).title
            link = links.to(own.condition, title, cause=own.fault) if links else None
            fault = Cell(title, link=link)
        named = either(terminal=f"Main fault: {fault.text}") if fault.text != DASH else ""
        why = Cell(why_not(own), detail=named, style="prose")
        language = Cell(own.condition.language_name)
        return [language, own.way_cell(links), why, fault, own.cost_cell()]

    has_today = any(each.is_today for each in rivals)
    which = "a cheaper option" if all(each.is_by_cost for each in rivals) else "another option"
    return Table(
        f"Why not {which}{', or what you run today' * has_today}?",
        ["Language", "Model and route", "Why not", "Main fault", "Cost a month"],
        list(map(cells, rivals)),
        [_TODAY] * has_today,
        columns_only={"Main fault": "page"},
        grouped_by=0,
        style="rivals",
    )


def why_not(own: Option) -> str:
    """Say what is known of an option, and why that was not enough."""
    line = own.line
    gap = line.against_baseline
    if own.is_unmeasured:
        return joined(["It could not be measured.", gap.meaning if gap else ""], " ")
    facts = f"Serves {percent(own.accuracy or 0)}"
    if gap and gap.gap:
        side = "behind" if gap.difference < 0 else "ahead"
        distance = (
            f"{counted(own.points_behind, 'point')} {side}" if own.points_behind else "no gap"
        )
        facts += f", {distance} on {counted(gap.gap.n, 'question')}"
    said = [pill(line.fitness or "Not yet known") + either(terminal="."), f"{facts}.", *line.notes]
    if gap and line.fitness == "Not yet known" and gap.clearance <= -FAR:
        del said[0]  # Much is known of it, although not enough for a verdict.
    for each in own.verdicts:
        said += [_explained(each), each.blame]
    if own.is_dearer and line.fitness == "Fit":
        said.append("It is no cheaper than the advice.")
    return joined(dict.fromkeys(said), " ")


def _explained(own: Verdict) -> str:
    """Return what a verdict has to add to its word and its gap."""
    if own.reason == "straddles_margin" and own.clearance <= -FAR:
        return "Those are too few questions to be sure."
    if own.reason == "straddles_margin" and own.stop_reason == "cannot_settle":
        return "It was dropped, as more questions would hardly show it to be fit."
    if own.verdict == "undecided":
        return remedy(own, more=MORE)
    is_plain = own.fitness == "Fit" or (own.reason == "below_margin" and not own.is_of_floor)
    return "" if is_plain else own.meaning
