"""Match a run's conditions with those of an earlier run, and say what they differ in."""

import json
from collections import defaultdict
from collections.abc import Iterable

from more_itertools import first

from langgap.core.errors import InputError
from langgap.core.qa.conditions import Condition
from langgap.core.qa.setups import STORED_SETUPS, differences
from langgap.core.qa.study import QaStudy
from langgap.core.runs.comparable import differing_settings
from langgap.core.store.dimensions import DIMENSIONS, VARIANTS, Dimension
from langgap.core.store.writer import Record
from langgap.core.summary import ViewRow
from langgap.core.text.languages import language_name
from langgap.core.translation.routes import ROUTES
from langgap.core.warehouse.database import Database, fetch, snapshot
from langgap.core.warehouse.engine import Snapshot

BY_NAME = {each.name: each for each in DIMENSIONS}
# What a match must share, and what it may differ in, from the weightiest down.
_FIXED = ("language", "translation", "context_language")
_FREE = [
    *(BY_NAME[name] for name in ("model", "translator")),
    *VARIANTS,
    *(each for each in DIMENSIONS if each.role == "held" or each.name == "is_single_call"),
    BY_NAME["judge"],
]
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
    where measure = 'served' and score is not null
    group by condition_id
"""
_UNMENDED = """
    select condition_id, previous_run_id
    from summary('qa_conditions')
    join runs using (run_id)
    left join qa_drift using (run_id, condition_id)
    where (parameters ->> 'fail_on_drift') = 'true'
        and (is_drop is not null or status = 'completed')
    qualify row_number() over (partition by condition_id order by runs.started_at desc) = 1
        and (is_drop or fell_on_changed is not null) and not is_baseline_named
"""
_WORDING = "the wording of --prompts"
_MOST_NAMED = 11


def match_earlier(study: QaStudy) -> dict[Condition, Record]:
    """Return what conditions are held against, where that is not simply the run before."""
    if study.options.baseline is not None:
        return _match_baseline(study, study.options.baseline)
    if not (study.options.fail_on_drift and study.run.store.run_folders()):
        return {}
    # Or running a failed job again would compare the drop with itself, and pass.
    with snapshot(study.run.store) as db:
        held = dict(db.execute(_UNMENDED).fetchall())
    return {each: {"held_run_id": held.get(study.condition_id(each))} for each in study.conditions}


def _match_baseline(study: QaStudy, run_id: str) -> dict[Condition, Record]:
    """Return each condition's match. Refuse a run that would compare nothing."""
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
    return {
        each: {"previous_condition_id": old["condition_id"]} for each, (_, old) in pairs.items()
    }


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
        also = " and --context-language" if is_crossed else ""
        return f"That run has no such language and route{also}."
    scorings = found[0]["scoring"], own["scoring"]
    if not (found := [each for each in found if each["scoring"] == own["scoring"]]):
        if not all(scorings):
            return "Only one run's questions have choices."
        return "That run had --scoring {}, which is not compared with {}.".format(*scorings)
    found = [each for each in found if bool(each["judge"]) == bool(own["judge"])]
    if not found:
        return "One run is judged, and the other scored by exact match (--judge none)."
    for dimension in _FREE:
        key = dimension.shown_as
        values = {each[key] for each in found}
        # Of a,b then and a,c now, a has its own successor, which leaves b to c.
        left = values & {own[key]} or values - {each[key] for each in rivals} or values
        if len(left) > 1:
            listed = ", ".join(sorted(map(str, left)))
            return f"That run has several candidates, which differ in {dimension.label}: {listed}."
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
    # Settings are known only once the calls are made.
    ours: dict[Condition, ViewRow] = {
        each: study.identity(each) | {"settings": []} for each in study.conditions
    }
    pairs, unmatched = {}, defaultdict(list)
    for condition, own in ours.items():
        other = find_match(own, [*ours.values()], theirs)
        items = ((item.id, study.item_hash(item)) for item in study.items(condition))
        if isinstance(other, str):
            unmatched[other].append(named(own))
        elif study.keeps_original_golds(condition) != bool(other["keeps_original_golds"]):
            reason = "Only one of the runs held a translated test to its original gold answers."
            unmatched[reason].append(named(own))
        elif scored.get(other["condition_id"], set()).isdisjoint(items):
            reason = "That run scored no question with the same id, text and passage or documents."
            unmatched[reason].append(named(own))
        else:
            pairs[condition] = own, other
    return pairs, unmatched


def _fault(db: Snapshot, run_id: str) -> str | None:
    """Return why a run cannot be the baseline, if it cannot."""
    if not (run := first(fetch(db, "from runs where run_id = ?", run_id), None)):
        return f"there is no run {run_id!r}."
    if run["flow"] != "document-qa":
        return f"run {run_id} is one of {run['flow']}, not of `langgap qa`."
    return f"run {run_id} was stopped, and has no results." if run["status"] == "stopped" else None


def _refusal(db: Snapshot, fault: str) -> InputError:
    recent = "; ".join(
        f"{run['run_id']} ({', '.join(run['models'])} on {run['dataset']})"
        for run in fetch(db, _RECENT)
    )
    remedy = f"The latest runs with results are {recent}." if recent else "Run once without it."
    return InputError(f"--baseline: {fault} {remedy}")


def read_conditions(db: Database, run_ids: list[str]) -> dict[tuple[str, str], ViewRow]:
    """Return some runs' conditions by run and id, with their setups and settings."""
    found = fetch(db, f"{STORED_SETUPS} where list_contains(?, run_id)", run_ids) if run_ids else []
    return {(each["run_id"], each["condition_id"]): each for each in found}


def describe_changes(pairs: Iterable[tuple[ViewRow, ViewRow]]) -> list[str]:
    """Return sentences on pairs of a condition and its match, all in one baseline."""
    alike = defaultdict(list)
    caveats: list[str] = []
    for own, other in pairs:
        alike[other["run_id"], ", ".join(_differences(own, other))].append(named(own))
        if has_other_judge(own, other):
            flags = other["judge"].replace("+exact", " --skip-exact")
            remedy = f" The baseline had --judge {flags}." if own["judge"] != other["judge"] else ""
            caveats.append(f"The judge has changed, so a rise or a drop may be its doing.{remedy}")
    return [
        f"{some_of(own) if len(alike) > 1 else 'This run'} differs from run {run_id} in {found}."
        for (run_id, found), own in alike.items()
        if found
    ] + list(dict.fromkeys(caveats))


def has_other_judge(own: ViewRow, other: ViewRow) -> bool:
    """Return whether the judges differ in name, or in weights, address or settings."""
    if own["judge"] != other["judge"]:
        return True
    return any(f" of {own['judge']} (" in each for each in differing_settings(own, other))


def _differences(own: ViewRow, other: ViewRow) -> list[str]:
    found = apart(own, other) + differing_settings(own, other)
    # One hash covers the answerer's prompts and the judge's.
    both = f"{_WORDING} (the answerer's or the judge's)" if own["judge"] else _WORDING
    return [both if each == _WORDING else each for each in found]


def named(row: ViewRow) -> str:
    route = f", {ROUTES[row['translation']].by(row['translator'])}" if row["translator"] else ""
    route += "".join(f", with {row[each.shown_as]}" for each in VARIANTS if row[each.name])
    route += " (machine-translated test)" if row["test_translator"] else ""
    return f"{row['model']} in {language_name(row['language'])}{route}"


def some_of(names: list[str]) -> str:
    """Join the names of conditions, or the first of many."""
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"and {len(names) - _MOST_NAMED:,} more"]
    return "; ".join(names)


def apart(own: ViewRow, other: ViewRow, dimensions: Iterable[Dimension] = DIMENSIONS) -> list[str]:
    """Name what two conditions differ in, of these dimensions and of their setups."""
    found = [
        f"{each.label} ({own[each.shown_as] or 'none'} against {other[each.shown_as] or 'none'})"
        for each in dimensions
        if each.role != "setup" and (own[each.name] or None) != (other[each.name] or None)
    ]
    if own["setup_id"] != other["setup_id"]:
        parts = differences(json.loads(own["setup"]), json.loads(other["setup"]))
        found += parts or ["its file of questions"]
    return found
