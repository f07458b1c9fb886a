"""Hold a published run to its verdicts, and write them for a CI system."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from langgap.core.files.junit import Case, Result, write_junit
from langgap.core.qa.options import QaOptions
from langgap.core.qa.verdicts.coverage import lacking_baselines
from langgap.core.report.qa.results import read_run
from langgap.core.report.qa.verdicts import Fitness, Verdict, cautions, read_verdicts
from langgap.core.runs.run import Run
from langgap.core.warehouse.database import snapshot

_MOST_NAMED = 3
_NEAR_CHANCE = 0.05
_RESULTS: dict[Fitness, Result] = {
    "Fit": "passed",
    "Not fit": "failure",
    "Not yet known": "skipped",
}
_NOTHING = "There is nothing to judge: a verdict holds one language against another."


def check_gate(run: Run, options: QaOptions) -> str | None:
    """Hold a QA run to all of its verdicts."""
    with snapshot(run.store) as db:
        results = read_run(db, run.id)
        verdicts = read_verdicts(results)
    # A check of accuracy stands in for a verdict only where no --gate asks for one.
    judged = [each.condition for each in verdicts if not (options.gate and each.is_of_floor)]
    lacking = lacking_baselines(results.asked, judged)
    missing = {each.subject: remedy for each, remedy in lacking.items()}
    return hold(run, verdicts, missing, is_gate=options.is_gate, junit=options.junit)


def hold(
    run: Run,
    verdicts: Sequence[Verdict],
    missing: Mapping[str, str],
    *,
    is_gate: bool,
    junit: str | None,
) -> str | None:
    """Write the JUnit file, and return why the gate fails, if it does.

    `missing` names what should have had a verdict, with the remedy.
    """
    cases = [*map(_case, verdicts)]
    cases += [
        Case("langgap.verdicts", name, "skipped", f"no verdict. {remedy}")
        for name, remedy in sorted(missing.items())
    ]
    cases = cases or [Case("langgap.verdicts", "The run", "skipped", f"no verdict. {_NOTHING}")]
    if is_gate:
        cases = [replace(c, result="failure") if c.result == "skipped" else c for c in cases]
    if junit:
        faults = [Case("langgap.run", "The run finished", "error", run.failure or "")]
        write_junit(junit, faults * bool(run.failure) + cases, run.id)
    if not is_gate or run.failure:
        return None
    if not (failed := [case for case in cases if case.result != "passed"]):
        passed = f"The gate passed: {len(cases)} of {len(cases)} checks."
        run.note(" ".join([passed, *cautions(verdicts)]))
        return None
    lines = [f"The gate failed: {len(failed)} of {len(cases)} checks did not pass."]
    lines += [f"{case.name}: {case.message}" for case in failed[:_MOST_NAMED]]
    lines += [f"And {len(failed[_MOST_NAMED:])} more."] * bool(failed[_MOST_NAMED:])
    return "\n".join(lines)


def _case(own: Verdict) -> Case:
    condition = own.condition
    group, figure = ("accuracy", "Score") if own.is_of_floor else ("verdicts", "Gap")
    evidence = [f"{figure}: {' '.join(own.written)}".strip()]
    evidence += [f"n={own.figure.n if own.figure else 0:,}", *(flag.text for flag in own.flags)]
    evidence += ["exact match"] * (condition.metric == "exact_match")
    evidence += ["stopped early"] * own.is_stopped_early
    result, meaning = _RESULTS[own.fitness], f"{own.meaning} {own.blame}".strip()
    # An answerer that is broken in every language has no gap. --min-accuracy says what is enough.
    is_sole_check = own.verdict == "within" and condition.min_accuracy is None
    if is_sole_check and (fault := own.weak_baseline(min(condition.margin, _NEAR_CHANCE))):
        result, meaning = "skipped", f"But {fault}"
    return Case(
        f"langgap.{group}",
        condition.subject + ", accuracy" * own.is_of_floor,
        result,
        f"{own.verdict}. {meaning} ({'; '.join(dict.fromkeys(evidence))})",
    )
