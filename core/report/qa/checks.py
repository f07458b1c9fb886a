"""How often each check fails, and what a verdict must say of those that were not made."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Annotated

from more_itertools import constrained_batches, map_reduce

from langgap.core.grading.grader import ANSWERED, CORRECT, GROUNDED
from langgap.core.qa.checklist import LANGUAGE, TERMS
from langgap.core.report.blocks import Block, Note, Section
from langgap.core.report.cells import counted_rate
from langgap.core.report.figures import DASH, clipped, points
from langgap.core.report.qa.conditions import Condition, languages_of
from langgap.core.report.qa.failures import FailureLinks
from langgap.core.report.qa.results import CORRECTED, Results, Row
from langgap.core.report.rows import Estimate
from langgap.core.report.styled import either, joined, name, say
from langgap.core.summary import Cell, Medium, Table, percent
from langgap.core.warehouse.database import fetch

NOT_CHECKED = "not checked"
INVENTED = (
    "“Invented” is the share of replies that state something their sources do not back, or answer "
    "a question that has no answer."
)
_BUILT_IN = [CORRECT, ANSWERED, GROUNDED, LANGUAGE, TERMS]
_GLOSSES = {GROUNDED: " (invented facts)", ANSWERED: " (declines and evasions)"}
_ELSEWHERE, _UNJUDGED = "n/a", "no need"
_LEGEND = {
    _ELSEWHERE: "the rule does not apply to that language",
    _UNJUDGED: "no reply said enough of its own to be put to the judge",
}
_WHY_UNCHECKED: dict[str | None, str] = {
    "weak_judge": "That takes a strong --judge, such as openai:gpt-4o.",
    "no_sources": "They came with no sources: have the app return its own, or give --documents.",
    "left_out": "It was left out by --checks, or by the paper's prompts.",
}
_WHY_AS_LOGGED = _WHY_UNCHECKED | {
    "no_sources": "The log has no sources for them: log those, or give --documents."
}
_UNPAIRED = (
    "**The verdicts compare different questions**, so a gap may only mean that these users ask "
    "harder things. To tell, --models asks each question again beside its twin in the baseline "
    "language."
)
_ROOM = 76  # Of a terminal's 80 columns, for a table's labels and its padded figures.
_LONGEST_LABEL, _LONGEST_REASON = 20, 300
_FAILED = "from qa_checks where not is_passed and run_id = {} and condition_id = {}"
_FAILED += " and check_name = {}"


@dataclass(frozen=True, kw_only=True)
class _Rate(Row):
    """A row of qa_run_check_rates, with its figures as shares that failed."""

    check_name: str
    failed: Annotated[Estimate | None, "failed low high n_checked"]
    difference: float | None  # In passing.
    is_measured: bool


_RATES = """(
    select *, 1 - pass_rate as failed, 1 - ci_high as low, 1 - ci_low as high
    from qa_run_check_rates
)"""


def check_names(names: Iterable[str]) -> str:
    """List checks for a reader who may not know what `grounded` is."""
    return joined((name(each) + _GLOSSES.get(each, "") for each in names), ", ")


def check_doubts(conditions: Iterable[Condition]) -> Iterator[str]:
    """Say once if the questions differ, which checks were not made and why, and on which the
    judge is in doubt.
    """
    shown = list(dict.fromkeys(conditions))
    as_logged = {each.condition_id for each in shown if not each.is_paired}
    if any(each.baseline_condition_id in as_logged for each in shown):
        yield say(_UNPAIRED)

    def where(own: list[Condition]) -> str:
        models = {each.model for each in own}
        who = f" for {', '.join(sorted(models))}" * (models != {each.model for each in shown})
        is_all = {each.language for each in own} == {each.language for each in shown}
        return who + f" in {languages_of(own)}" * (not is_all)

    unchecked = (each for each in shown if each.unchecked_checks)
    for reason, own in map_reduce(unchecked, lambda each: each.unchecked_reason).items():
        names = check_names(sorted({n for each in own for n in each.unchecked_checks or []}))
        n_rows, n_all = sum(e.n_unchecked_rows or 0 for e in own), sum(e.n_rows or 0 for e in own)
        some = f", on {n_rows:,} of {n_all:,} replies" * (reason == "no_sources")
        why = (_WHY_AS_LOGGED if as_logged else _WHY_UNCHECKED).get(reason, "")
        yield say("**Not checked{}: {}**{}. {}", where(own), names, some, why)
    # Where nothing was audited, or `correct` alone is in doubt, the verdict itself says so.
    audited = [each for each in shown if each.is_judge_trusted is not None]
    for text, found in {
        "The judge **failed its audit** on {}.": [(c, c.untrusted_checks) for c in audited],
        "The judge **could not be audited** on {}.": [(c, c.unaudited_checks) for c in audited],
    }.items():
        pairs = sorted(((n, c) for c, names in found for n in names), key=itemgetter(0))
        by_check = map_reduce(pairs, itemgetter(0), itemgetter(1), where)
        if by_check.keys() - {CORRECT}:
            places = map_reduce(by_check, by_check.__getitem__, reducefunc=check_names)
            yield say(text, joined((names + place for place, names in places.items()), "; "))
    if any({*each.unaudited_checks} - {*_BUILT_IN} for each in audited):
        yield say("To audit a rule, give it a counterexample in langgap.toml.")


def check_section(results: Results, links: FailureLinks) -> Section:
    """Return for the page how often each check failed. Each figure leads to its replies."""
    names, rows, _ = _grid(results, results.conditions, links)
    return Section("", [_table(results, names, rows, "page")], nav="Checks", style="checks")


def check_tables(results: Results, shown: Container[Condition]) -> list[Block]:
    """Return the same for the terminal. If it is too wide, checks that never failed are only named,
    and the rest are split.
    """
    names, rows, rates = _grid(results, shown, None)
    failing = [each for each in rates if each.failed and each.failed.value]
    measured = {each.check_name for each in rates if each.is_measured}
    if measured <= {CORRECT, LANGUAGE} and all(each.check_name == CORRECT for each in failing):
        return []  # It would only repeat the share served.

    def width(check: str) -> int:
        words = (word for _, cells in rows for word in cells[check].text.split())
        return 3 + max(len(check), *map(len, words))

    labels = (f"{label.text} {label.detail}" for label in (results.label(c) for c, _ in rows))
    room = _ROOM - max(len("Language"), min(_LONGEST_LABEL, max(map(len, labels))))
    clean = [n for n in names if {own[n].text for _, own in rows} - {_ELSEWHERE} == {percent(0)}]
    notes = []
    if failing and clean and sum(map(width, names)) > room:
        names = [each for each in names if each not in clean]
        notes.append(f"No reply failed {', '.join(clean)}.")
    if failing:
        worst = min(failing, key=lambda e: (e.difference or 0, -(e.failed or [0])[0]))
        notes += _example(results, worst)
    parts = constrained_batches(names, room, get_len=width, strict=False)
    return [*(_table(results, list(part), rows, "terminal") for part in parts), *map(Note, notes)]


def _grid(
    results: Results, shown: Container[Condition], links: FailureLinks | None
) -> tuple[list[str], list[tuple[Condition, dict[str, Cell]]], list[_Rate]]:
    """Return the checks' names, each condition's cells with the baselines first, and the rates."""
    rates = [each for each in results.read(_Rate, _RATES) if each.condition in shown]
    by_condition = map_reduce(rates, lambda each: each.condition)
    ranked = [each.condition for each in results.worst_first() if each.condition in by_condition]
    found = {each.check_name for each in rates}
    found |= {check for each in ranked for check in each.unchecked_checks or []}
    names = [each for each in _BUILT_IN if each in found] + sorted(found - {*_BUILT_IN})
    ids, rows = {each.condition_id for each in ranked}, []
    for own in sorted(ranked, key=lambda each: bool(each.baseline_condition_id)):
        cells = dict.fromkeys(names, Cell(DASH))
        cells |= dict.fromkeys(own.unchecked_checks or [], Cell(NOT_CHECKED))
        has_baseline = own.baseline_condition_id in ids
        for each in by_condition[own]:
            if each.is_measured or each.check_name not in (own.unchecked_checks or []):
                cells[each.check_name] = _cell(results, each, links, has_baseline)
        cells |= {n: Cell(_ELSEWHERE) for n in names if not own.rule_texts.get(n, n)}
        rows.append((own, cells))
    return names, rows, rates


def _cell(results: Results, rate: _Rate, links: FailureLinks | None, has_baseline: bool) -> Cell:
    own = results.overruled.get((rate.condition.key, f"check:{rate.check_name}"))
    if own and rate.failed:
        rate = replace(rate, failed=own.failed(rate.failed), difference=None, is_measured=True)
    if not (rate.failed and rate.is_measured):
        return Cell(_UNJUDGED if rate.failed else DASH)
    if not rate.failed.value:
        return Cell(percent(0), either(page=f"of {rate.failed.n:,}"))
    cell = counted_rate(rate.failed)
    gap = f"({points(-rate.difference)})" if rate.difference else ""
    return Cell(
        cell.text,
        either(terminal="" if has_baseline else gap, page=gap),
        detail=either(page=cell.remark),
        flags=[CORRECTED] * bool(own),
        link=links.to(rate.condition, cell.text, check=rate.check_name) if links else None,
    )


def _table(
    results: Results, names: list[str], rows: list[tuple[Condition, dict[str, Cell]]], only: Medium
) -> Table:
    listed = [(own, [cells[each] for each in names]) for own, cells in rows]
    texts = {cell.text for _, cells in listed for cell in cells}
    notes = [f"“{word}”: {meaning}." for word, meaning in _LEGEND.items() if word in texts]
    if any(cell.remark for _, cells in listed for cell in cells) or only == "page":
        notes.insert(0, "Brackets give the difference from the baseline, in points.")
    notes.append(either(page="Choose a figure for its replies."))
    title, header = "Checks failed, as a share of replies", list(map(name, names))
    return results.table(title, header, listed, notes, view="qa_check_rates", only=only)


def _example(results: Results, worst: _Rate) -> Iterator[str]:
    """Give one reason why a check failed, and the command that lists all."""
    own, check = worst.condition, worst.check_name
    query = f"select arg_min(reason, (item_id, repeat)) as reason {_FAILED.format(*'???')}"
    with results.db.rows_of([own.run_id]):
        [row] = fetch(results.db, query, *own.key, check)
    reason = clipped(" ".join((results.shown(row["reason"]) or "").split()), _LONGEST_REASON)
    example = reason and f" For example: {reason}"
    yield f"The worst is {check_names([check])} in {own.way}.{example}"
    yield "The report leads from each figure to its replies. For these:"
    failed = _FAILED.format(*(f"'{each}'" for each in (*own.key, check)))
    yield f'langgap sql "select answer, reason {failed}"'
