"""Find the languages that could get no verdict, before a call is made or a gate passes them."""

from collections.abc import Iterable, Sequence

from langgap.core.errors import InputError
from langgap.core.qa.study import QaStudy
from langgap.core.store.dimensions import VARIANTS
from langgap.core.summary import ViewRow
from langgap.core.text.languages import language_name
from langgap.core.translation.routes import ROUTES
from langgap.core.warehouse.database import fetch, snapshot


def require_verdicts(study: QaStudy) -> None:
    """Refuse a --gate that is sure to fail for want of a baseline."""
    own = list(map(study.identity, study.conditions))
    known = {each["condition_id"] for each in own}
    if not known >= {each["baseline_condition_id"] for each in own} - {None}:
        with snapshot(study.run.store) as db:
            stored = fetch(db, "from qa_conditions where setup_id = ?", study.setup_id)
        known |= {each["condition_id"] for each in stored}
    judged = [each for each in own if each["baseline_condition_id"] in known]
    if missing := unjudged(own, judged):
        raise InputError(
            f"--gate: {missing[0]['model']} could get no verdict in "
            f"{language_name(missing[0]['language'])}. {baseline_remedy(missing[0])}"
        )
    if not judged and study.options.min_accuracy is None:
        raise InputError(
            "--gate has nothing to judge: a verdict holds one language against another. "
            "Give both in --languages, or give --min-accuracy."
        )


def unjudged(conditions: Sequence[ViewRow], judged: Iterable[ViewRow]) -> list[ViewRow]:
    """Return the conditions with no verdict, but for those in their answerer's home language."""
    homes = [
        each
        for each in conditions
        if ROUTES[each["translation"]].is_direct and not each["baseline_condition_id"]
    ]
    covered = set(map(_language_of, [*homes, *judged]))
    return [each for each in conditions if _language_of(each) not in covered]


def baseline_remedy(condition: ViewRow) -> str:
    home = condition["context_language"] or condition["source_language"]
    return f"It has no baseline in {language_name(home)}. Add {home} to --languages."


def _language_of(condition: ViewRow) -> tuple[object, ...]:
    return condition["model"], condition["language"], *(condition[each.name] for each in VARIANTS)
