"""Find the languages that could get no verdict, before a call is made or a gate passes them."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TypeVar

from langgap.core.errors import InputError
from langgap.core.qa.conditions import Condition
from langgap.core.qa.study import QaStudy
from langgap.core.qa.verdicts.looks import least_margin
from langgap.core.qa.verdicts.samplers import is_logged, standard_of
from langgap.core.store.dimensions import VARIANTS
from langgap.core.text.languages import language_name
from langgap.core.warehouse.database import fetch, snapshot

_Condition = TypeVar("_Condition", bound=Condition)


def require_verdicts(study: QaStudy) -> None:
    """Refuse a gate that has no baseline. Too few questions may still show who is behind."""
    if study.options.gate:
        _require_baselines(study)
    if said := shortfall(study):
        study.run.note(said)


def shortfall(
    study: QaStudy,
    unwritten: tuple[int, int, bool] | None = None,
    *,
    is_race: bool = False,
    could_grow: bool = True,
) -> str | None:
    """Say so if the questions are too few for a pass, even where no answer is at fault.

    `unwritten` stands for what is yet to be written: passages, questions, and whether that is all.
    Without `could_grow`, all that could be written would be too few as well.
    """
    held = standard_of(study)
    subject, baseline = ("option", "the reference") if is_race else ("language", "its baseline")
    compared = [each for each in study.conditions if study.baseline(each)]
    smallest = min(compared or study.conditions, key=partial(_size, study))
    n_passages, n_questions = unwritten[:2] if unwritten else _size(study, smallest)
    is_whole = unwritten[2] if unwritten else study.dataset.is_whole
    who, clusters, more = f"no {subject} can", "on {:,} passage", "more documents or questions"
    if is_logged(study, smallest):
        # Other languages may have rows enough.
        who, clusters = f"{language_name(smallest.language)} cannot", "in {:,} conversation"
        is_whole, more = n_questions == study.n_available(smallest), "a longer log"
    # Flawless verdicts pass together. Options that a race never tries keep their shares.
    n_tried = len({each.language for each in compared}) if is_race else held.n_verdicts
    n_sharing = held.n_verdicts - max(1, n_tried) + 1
    least = least_margin(held, n_sharing, n_questions, n_passages, is_whole=is_whole)
    is_whole |= not could_grow or (not unwritten and n_questions == study.n_available(smallest))
    if compared and least >= held.margin:
        claim = f"be within {held.margin * 100:g} points of {baseline}"
        # Two samples of their own leave more in doubt than `least`, which is for pairs.
        reach = (
            f"a gap of up to {math.ceil(least * 100)} points" if study.is_paired else "a wider gap"
        )
    elif held.min_accuracy is not None and least >= 1 - held.min_accuracy:
        claim = f"serve more than {held.min_accuracy * 100:g}% of its users"
        reach = f"as few as {math.floor(100 - least * 100)}%"
    else:
        return None
    size = f"{n_questions:,} question{'s' * (n_questions != 1)}"
    size += f" {clusters.format(n_passages)}{'s' * (n_passages != 1)}" * (n_passages < n_questions)
    flag = "a higher --max-sample" if held.is_sequential else "--sample auto"
    return (
        f"With {size}, {who} be shown to {claim}: even flawless answers would leave "
        f"room for {reach}. That takes {more if is_whole else flag}."
    )


def _size(study: QaStudy, condition: Condition) -> tuple[int, int]:
    """Return a condition's numbers of passages and of questions."""
    items = study.items(condition)
    return len({each.passage_id for each in items}), len(items)


def _require_baselines(study: QaStudy) -> None:
    """Refuse a --gate that is sure to fail for want of a baseline."""
    judged = list(study.baselines)
    others = (each for each in study.conditions if each not in study.baselines)
    if unasked := {each: baseline for each in others if (baseline := study.baseline(each))}:
        with snapshot(study.run.store) as db:
            stored = fetch(db, "from qa_conditions where setup_id = ?", study.setup_id)
        known = {row["condition_id"] for row in stored}
        # Another test translator's baseline may stand in, which the finished run will show.
        may_stand_in = any(r["test_translator"] and not r["baseline_condition_id"] for r in stored)
        judged += [e for e in unasked if may_stand_in or study.condition_id(unasked[e]) in known]
    if lacking := lacking_baselines(study.conditions, judged):
        first, remedy = next(iter(lacking.items()))
        language = language_name(first.language)
        raise InputError(f"--gate: {first.model} could get no verdict in {language}. {remedy}")
    if not judged and study.options.min_accuracy is None:
        remedy = (
            "Give both in --languages, or give --min-accuracy."
            if study.is_paired
            else "Give --min-accuracy, or a longer log with two. If it has both, name them in "
            "--languages."
        )
        raise InputError(
            f"--gate has nothing to judge: a verdict holds one language against another. {remedy}"
        )


def lacking_baselines(
    conditions: Sequence[_Condition], judged: Iterable[Condition]
) -> dict[_Condition, str]:
    """Return the conditions whose language should have had a verdict, each with the remedy."""
    covered = {_language_of(each) for each in conditions if each.is_home}
    covered.update(map(_language_of, judged))
    return {
        each: f"It has no baseline in {language_name(each.home_language)}. "
        f"Add {each.home_language} to --languages."
        for each in conditions
        if _language_of(each) not in covered
    }


def _language_of(condition: Condition) -> tuple[object, ...]:
    variants = (getattr(condition, each.name) for each in VARIANTS)
    return condition.model, condition.language, *variants
