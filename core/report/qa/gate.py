"""The gate for CI: hold a run to its verdicts, and write them as JUnit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, replace

from more_itertools import flatten

from langgap.core.advise.options import AdviseOptions
from langgap.core.files.junit import Case, Result, write_junit
from langgap.core.qa.options import QaOptions
from langgap.core.qa.verdicts.coverage import lacking_baselines
from langgap.core.report.qa.checks import check_doubts
from langgap.core.report.qa.results import read_run
from langgap.core.report.qa.rivals import Option, passed_over, read_options, why_not
from langgap.core.report.qa.traffic import unjudged
from langgap.core.report.qa.verdicts import FITNESS, Fitness, Verdict, cautions, read_verdicts
from langgap.core.runs.run import Run
from langgap.core.text.personal import masked_message
from langgap.core.warehouse.database import snapshot
from langgap.core.warehouse.paths import LocalPaths

_MOST_NAMED = 3  # Failures.
_RESULTS: dict[Fitness, Result] = {
    "Fit": "passed",
    "Not fit": "failure",
    "Not yet known": "skipped",
}
_NOTHING = "There is nothing to judge: a verdict holds one language against another."
_ALONE = {"The reference": "It is the only option chosen. To gate on it, give --min-accuracy."}


def check_verdicts(run: Run, options: QaOptions) -> str | None:
    """Hold a QA run to all of its verdicts."""
    with snapshot(run.store) as db:
        results = read_run(db, run.id)
        verdicts, left_out = read_verdicts(results), unjudged(results, run.id)
    # A check of accuracy stands in for a verdict only where no --gate asks for one.
    judged = [each.condition for each in verdicts if not (options.gate and each.is_of_floor)]
    lacking = lacking_baselines(results.asked, judged)
    missing = {each.subject: remedy for each, remedy in lacking.items()}
    asides = [Case("langgap.traffic", "The other rows", "skipped", str(e)) for e in left_out]
    return _hold(run, options, verdicts, missing, asides, caveats=left_out)


def check_advice(run: Run, options: AdviseOptions) -> str | None:
    """Hold a run of advice to the option that it names for each language."""
    with snapshot(run.store) as db:
        tried = read_options(read_run(db, run.id))
    verdicts = [verdict for each in tried if each.is_chosen for verdict in each.verdicts]
    missing, asides = {} if verdicts else _ALONE, list(_rival_cases(passed_over(tried)))
    return _hold(run, options, verdicts, missing, asides)


def _hold(
    run: Run,
    options: QaOptions | AdviseOptions,
    verdicts: Sequence[Verdict],
    missing: Mapping[str, str],
    asides: Sequence[Case],
    caveats: Sequence[str] = (),
) -> str | None:
    """Write the JUnit file, and return why the gate fails, if it does.

    `missing` names what should have had a verdict, with the remedy. `asides` go into the file,
    and do not count toward the gate. `caveats` are said if it passes.
    """
    cases = [*map(_case, verdicts)]
    cases += [
        Case("langgap.verdicts", name, "skipped", f"no verdict. {remedy}")
        for name, remedy in sorted(missing.items())
    ]
    cases = cases or [Case("langgap.verdicts", "The run", "skipped", f"no verdict. {_NOTHING}")]
    if options.is_gate:
        cases = [replace(c, result="failure") if c.result == "skipped" else c for c in cases]
    if options.junit:
        why = masked_message(run.flow, run.failure or "")
        faults = [Case("langgap.run", "The run finished", "error", why)]
        cut = LocalPaths.of(run.store).cut
        listed = [*faults * bool(run.failure), *cases, *asides]
        write_junit(options.junit, [Case(*cut(astuple(each))) for each in listed], run.id)
    if not options.is_gate or run.failure:
        return None
    if not (failed := [case for case in cases if case.result != "passed"]):
        passed = f"The gate passed: {len(cases)} of {len(cases)} verdicts are Fit."
        unchecked = check_doubts(flatten((each.condition, each.baseline) for each in verdicts))
        run.note(" ".join([passed, *caveats, *cautions(verdicts), *unchecked]))
        return None
    lines = [f"The gate failed: {len(failed)} of {len(cases)} verdicts are not Fit."]
    for case in failed[:_MOST_NAMED]:
        verdict, _, rest = case.message.partition(". ")  # A program reads the views' word.
        lines.append(f"{case.name}: {FITNESS.get(verdict, 'Not yet known')}. {rest}")
    lines += [f"And {len(failed[_MOST_NAMED:])} more."] * bool(failed[_MOST_NAMED:])
    return "\n".join(lines)


def _case(own: Verdict) -> Case:
    condition = own.condition
    group, figure = ("accuracy", "Score") if own.is_of_floor else ("verdicts", "Gap")
    evidence = [f"{figure}: {' '.join(own.written)}".strip()]
    evidence += [own.sample, *(flag.text for flag in own.flags)]
    evidence += ["exact match"] * (condition.metric == "exact_match")
    evidence += ["stopped early"] * own.is_stopped_early
    result, meaning = _RESULTS[own.fitness], f"{own.meaning} {own.blame}".strip()
    unchecked = "".join(f" {each}" for each in check_doubts([condition, own.baseline]))
    return Case(
        f"langgap.{group}",
        condition.subject + ", accuracy" * own.is_of_floor,
        result,
        f"{own.verdict}. {meaning} ({'; '.join(dict.fromkeys(evidence))}){unchecked}",
    )


def _rival_cases(rivals: Sequence[Option]) -> Iterator[Case]:
    """Yield for JUnit what a team runs today, and each cheaper option that was not measured."""
    for own in rivals:
        if own.is_today:
            # That a model needs another route is the advice itself, and no failure.
            unfit: Result = "failure" if own.condition.model.startswith("app:") else "skipped"
            results: dict[str | None, Result] = {"Fit": "passed", "Not fit": unfit}
            result = results.get(own.line.fitness, "skipped")
            yield Case("langgap.today", own.condition.subject, result, why_not(own))
        elif own.is_unmeasured:
            said = f"{'A cheaper' if own.is_by_cost else 'Another'} option. {why_not(own)}"
            yield Case("langgap.cheaper", own.condition.subject, "skipped", said)
