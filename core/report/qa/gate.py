"""Hold a published run to its verdicts, and write them for a CI system."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from langgap.core.files.junit import Case, Result, write_junit
from langgap.core.qa.options import QaOptions
from langgap.core.qa.verdicts.coverage import baseline_remedy, unjudged
from langgap.core.report.qa.rows import narrow_to_run
from langgap.core.report.qa.verdicts import (
    Outcome,
    Reading,
    cautions,
    fetch_verdicts,
    read_verdicts,
    subject,
    too_low,
)
from langgap.core.runs.run import Run
from langgap.core.summary import ViewRow
from langgap.core.warehouse.database import snapshot

_MOST_NAMED = 3
_NEAR_CHANCE = 0.05
_RESULTS: dict[Outcome, Result] = {"passed": "passed", "failed": "failure", "undecided": "skipped"}
_NOTHING = "There is nothing to judge: a verdict holds one language against another."


def check_gate(run: Run, options: QaOptions) -> str | None:
    """Hold a QA run to all of its verdicts."""
    with snapshot(run.store) as db:
        known = narrow_to_run(db, run.id)
        rows = fetch_verdicts(db, known, "where run_id = ?", run.id)
    # A check of accuracy stands in for a verdict only where no --gate asks for one.
    judged = [row["condition"] for row in rows if not (options.gate and "min_accuracy" in row)]
    own = [each for each in known if each["run_id"] == run.id]
    missing = {subject(each): baseline_remedy(each) for each in unjudged(own, judged)}
    return hold(run, rows, missing, is_gate=options.is_gate, junit=options.junit)


def hold(
    run: Run,
    rows: Sequence[ViewRow],
    missing: Mapping[str, str],
    *,
    is_gate: bool,
    junit: str | None,
) -> str | None:
    """Write the JUnit file, and return why the gate fails, if it does.

    `rows` are some of `fetch_verdicts`. `missing` names what should have had one, with the remedy.
    """
    readings = read_verdicts(rows)
    cases = [*map(_case, readings)]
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
        run.note(" ".join([passed, *cautions(readings)]))
        return None
    lines = [f"The gate failed: {len(failed)} of {len(cases)} checks did not pass."]
    lines += [f"{case.name}: {case.message}" for case in failed[:_MOST_NAMED]]
    lines += [f"And {len(failed[_MOST_NAMED:])} more."] * bool(failed[_MOST_NAMED:])
    return "\n".join(lines)


def _case(reading: Reading) -> Case:
    group, figure = ("accuracy", "Score") if reading.is_of_accuracy else ("verdicts", "Gap")
    evidence = [f"{figure}: {reading.figure} {reading.interval}".strip()]
    evidence += [f"n={reading.n_questions:,}", *(flag.text for flag in reading.flags)]
    row, result, meaning = reading.row, _RESULTS[reading.outcome], reading.meaning
    # An answerer that is broken in every language has no gap. --min-accuracy says what is enough.
    is_sole_check = reading.word == "within" and row["condition"]["min_accuracy"] is None
    if is_sole_check and (fault := too_low(row, min(row["margin"], _NEAR_CHANCE))):
        result, meaning = "skipped", f"But {fault}"
    return Case(
        f"langgap.{group}",
        subject(row["condition"]) + ", accuracy" * reading.is_of_accuracy,
        result,
        f"{reading.word}. {meaning} ({'; '.join(evidence)})",
    )
