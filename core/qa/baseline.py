"""Match a run's conditions with those of the run that --baseline names, before any call."""

from collections import defaultdict
from dataclasses import asdict

from langgap.core.errors import InputError
from langgap.core.files.digest import to_json
from langgap.core.qa.changes import describe_changes
from langgap.core.qa.conditions import Condition
from langgap.core.qa.setups import STORED_SETUPS
from langgap.core.qa.study import QaStudy
from langgap.core.qa.uncompared import DIMENSIONS, named, some_of
from langgap.core.summary import ViewRow
from langgap.core.warehouse.database import fetch, snapshot
from langgap.core.warehouse.engine import Snapshot

# What a match must share, and what it may differ in, from the weightiest down.
_FIXED = ("language", "translation", "context_language")
_FREE = ("model", "translator", "prompts", "is_single_call", "test_translator", "judge")
_RECENT = """
    select run_id, any_value(dataset) as dataset, list_sort(list(distinct model)) as models
    from qa_conditions
    semi join (from runs where flow = 'document-qa') using (run_id)
    group by run_id
    order by max(started_at) desc
    limit 5
"""
_SCORED = """
    select condition_id, list([item_id, item_hash]) as items
    from qa_item_scores
    where served_score is not null
    group by condition_id
"""


def match_baseline(study: QaStudy) -> dict[Condition, str]:
    """Return the id of each condition's match. Refuse a run that would compare nothing."""
    run_id = study.options.baseline
    if run_id is None:
        return {}
    if not study.run.store.run_folders():
        raise InputError(
            f"--baseline: there is no run {run_id!r}, nor any other, in {study.run.store.root}. "
            "Bring the data folder that holds it, or run once without --baseline."
        )
    with snapshot(study.run.store) as db:
        if fault := _fault(db, run_id):
            raise _refusal(db, fault)
        pairs, unmatched = _pair(study, db, run_id)
        if not pairs:
            reasons = " ".join(unmatched)
            raise _refusal(db, f"nothing can be compared with run {run_id}. {reasons}")
    for reason, names in unmatched.items():
        study.run.note(f"--baseline: nothing is compared for {some_of(names)}. {reason}")
    for sentence in describe_changes(pairs.values()):
        study.run.note(f"--baseline: {sentence}")
    return {condition: other["condition_id"] for condition, (_, other) in pairs.items()}


def find_match(own: ViewRow, ours: list[ViewRow], theirs: list[ViewRow]) -> ViewRow | str:
    """Return the one of `theirs` that `own`, which is among `ours`, succeeds; or why none is."""
    for other in theirs:
        if other["condition_id"] == own["condition_id"]:
            return other
    rivals, found = (
        [each for each in side if all(each[key] == own[key] for key in _FIXED)]
        for side in (ours, theirs)
    )
    if not found:
        is_crossed = any(each["context_language"] for each in (own, *theirs))
        return f"That run has no such language and route{' and --context-language' * is_crossed}."
    scorings = found[0]["scoring"], own["scoring"]
    if not (found := [each for each in found if each["scoring"] == own["scoring"]]):
        if not all(scorings):
            return "Only one run's questions have choices."
        return "That run had --scoring {}, which is not compared with {}.".format(*scorings)
    found = [each for each in found if bool(each["judge"]) == bool(own["judge"])]
    if not found:
        return "One run is judged, and the other scored by exact match (--judge none)."
    for key in _FREE:
        values = {each[key] for each in found}
        # Of a,b then and a,c now, a has its own successor, which leaves b to c.
        left = values & {own[key]} or values - {each[key] for each in rivals} or values
        if len(left) > 1:
            flag, listed = DIMENSIONS.get(key, "--prompts"), ", ".join(sorted(map(str, left)))
            return f"That run has several candidates, which differ in {flag}: {listed}."
        found = [each for each in found if each[key] in left]
        rivals = [each for each in rivals if each[key] == own[key]]
    return found[0]


def _pair(
    study: QaStudy, db: Snapshot, run_id: str
) -> tuple[dict[Condition, tuple[ViewRow, ViewRow]], dict[str, list[str]]]:
    """Return the conditions that have a match, and the names of the others by the reason."""
    theirs = fetch(db, f"{STORED_SETUPS} where run_id = ?", run_id)
    with db.rows_of([run_id]):
        scored = {row["condition_id"]: set(map(tuple, row["items"])) for row in fetch(db, _SCORED)}
    ours = {condition: _as_stored(study, condition) for condition in study.conditions}
    pairs, unmatched = {}, defaultdict(list)
    for condition, own in ours.items():
        other = find_match(own, [*ours.values()], theirs)
        items = ((item.id, study.item_hash(item)) for item in study.items(condition))
        if isinstance(other, str):
            unmatched[other].append(named(own))
        elif scored.get(other["condition_id"], set()).isdisjoint(items):
            reason = "That run scored no question with the same id, text and passage or documents."
            unmatched[reason].append(named(own))
        else:
            pairs[condition] = own, other
    return pairs, unmatched


def _as_stored(study: QaStudy, condition: Condition) -> ViewRow:
    return asdict(condition) | {
        "condition_id": study.condition_id(condition),
        "setup_id": study.setup_id,
        "setup": to_json(study.setup),
        "prompts": study.wordings[condition.wording].name,
        "settings": [],  # Known only once the calls are made.
    }


def _fault(db: Snapshot, run_id: str) -> str | None:
    for run in fetch(db, "from runs where run_id = ?", run_id):
        if run["flow"] != "document-qa":
            return f"run {run_id} is one of {run['flow']}, not of `langgap qa`."
        is_stopped = run["status"] == "stopped"
        return f"run {run_id} was stopped, and has no results." if is_stopped else None
    return f"there is no run {run_id!r}."


def _refusal(db: Snapshot, fault: str) -> InputError:
    recent = "; ".join(
        f"{run['run_id']} ({', '.join(run['models'])} on {run['dataset']})"
        for run in fetch(db, _RECENT)
    )
    remedy = f"The latest runs with results are {recent}." if recent else "Run once without it."
    return InputError(f"--baseline: {fault} {remedy}")
