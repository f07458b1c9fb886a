"""Find the languages that could get no verdict, before a call is made or a gate passes them."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from langgap.core.errors import InputError
from langgap.core.qa.conditions import Condition
from langgap.core.qa.study import QaStudy
from langgap.core.store.dimensions import VARIANTS
from langgap.core.text.languages import language_name
from langgap.core.warehouse.database import fetch, snapshot

_Condition = TypeVar("_Condition", bound=Condition)


def require_verdicts(study: QaStudy) -> None:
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
        raise InputError(
            "--gate has nothing to judge: a verdict holds one language against another. "
            "Give both in --languages, or give --min-accuracy."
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
