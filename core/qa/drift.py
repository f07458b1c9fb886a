"""Compare a run with an earlier one: match their conditions, find drops, and say what differs."""

import json
from collections import defaultdict
from collections.abc import Iterable

from more_itertools import first

from langgap.core.errors import InputError
from langgap.core.qa.conditions import Condition
from langgap.core.qa.options import QaOptions
from langgap.core.qa.setups import STORED_SETUPS, differences
from langgap.core.qa.study import QaStudy
from langgap.core.runs.comparable import differing_settings
from langgap.core.runs.run import Run
from langgap.core.store.dimensions import DIMENSIONS, VARIANTS, Dimension
from langgap.core.store.writer import Record
from langgap.core.summary import ViewRow, p_text, percent
from langgap.core.text.languages import language_name
from langgap.core.translation.routes import ROUTES
from langgap.core.warehouse.database import Database, fetch, snapshot
from langgap.core.warehouse.engine import Snapshot

_BY_NAME = {each.name: each for each in DIMENSIONS}
# What a match must share, and what it may differ in, from the weightiest down.
_FIXED = ("language", "translation", "context_language")
_FREE = [
    *(_BY_NAME[name] for name in ("model", "translator")),
    *VARIANTS,
    *(each for each in DIMENSIONS if each.role == "held" or each.name == "is_single_call"),
    _BY_NAME["judge"],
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
# The conditions with a score in the runs that one is compared with.
_EARLIER = f"""
    select *,
        condition_id in (select previous_condition_id from qa_drift where run_id = $1) as is_met
    from ({STORED_SETUPS})
    semi join (from summary('qa_totals') where n_known > 0) using (run_id, condition_id)
    where run_id in (select previous_run_id from qa_predecessors where run_id = $1)
    order by started_at desc, language
"""
_DROPS = """
    select
        drift.*,
        (own.setup ->> '--documents') is not null and own.edition <> other.edition as is_edited,
        part.n_pairs as n_compared,
        part.baseline_score as rate_before,
        part.score as rate_now,
        part.n_pairs = greatest(part.n_asked, earlier.n_items) as is_whole
    from qa_drift as drift
    join summary('qa_conditions') as own using (run_id, condition_id)
    join summary('qa_comparisons') as part using (run_id, condition_id)
    join summary('qa_conditions') as other
        on other.run_id = previous_run_id and other.condition_id = drift.previous_condition_id
    join summary('qa_totals') as earlier
        on earlier.run_id = other.run_id and earlier.condition_id = other.condition_id
    where drift.run_id = ? and is_drop and purpose = 'drift'
        and part.baseline_run_id = previous_run_id
        and replace(measure, 'check:', '') = coalesce(worse_on, 'served')
    order by part.difference
"""
# The comparisons that showed no drop, but could not have.
_BLIND = """
    select drift.*
    from qa_drift as drift
    join summary('qa_conditions') as own using (run_id, condition_id)
    join summary('qa_comparisons') as part using (run_id, condition_id)
    where drift.run_id = ? and purpose = 'drift' and measure = 'served'
        and part.baseline_run_id = previous_run_id
        and (not drift.is_judge_trusted or floor_difference < least(part.difference, 0) - margin)
    order by drift.model, drift.language
"""
_CHANGED = "from qa_drift where run_id = ? and changed_checks <> [] order by model, language"
_WORDING = "the wording of --prompts"
_BESIDE_BASELINE = [_BY_NAME["judge"], _BY_NAME["scoring"], *VARIANTS]
_MOST_NAMED = 11
_NEAREST = f"""
    {STORED_SETUPS} where started_at < ?
    order by
        condition_id <> ?, dataset <> ?, language <> ?, translation <> ?, model <> ?,
        started_at desc
    limit 1
"""
_NEAREST_BASELINE = f"""
    {STORED_SETUPS}
    where dataset = ? and model = ? and language <> ? and run_id <> ?
        and is_direct(translation) and baseline_condition_id is null
    order by started_at desc
    limit 1
"""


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
            unmatched[other].append(_named(own))
        elif study.keeps_original_golds(condition) != bool(other["keeps_original_golds"]):
            reason = "Only one of the runs held a translated test to its original gold answers."
            unmatched[reason].append(_named(own))
        elif scored.get(other["condition_id"], set()).isdisjoint(items):
            reason = "That run scored no question with the same id, text and passage or documents."
            unmatched[reason].append(_named(own))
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
        alike[other["run_id"], ", ".join(_differences(own, other))].append(_named(own))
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
    found = _apart(own, other) + differing_settings(own, other)
    # One hash covers the answerer's prompts and the judge's.
    both = f"{_WORDING} (the answerer's or the judge's)" if own["judge"] else _WORDING
    return [both if each == _WORDING else each for each in found]


def check_drift(run: Run) -> None:
    """Fail a published run that has a drop, or a language that could not be checked for one."""
    options = run.options
    assert isinstance(options, QaOptions)
    with snapshot(run.store) as db:
        accept = f"To accept that, run it with --baseline {run.id}."
        changed = fetch(db, _CHANGED, run.id)
        for each in changed:
            run.note(
                f"--fail-on-drift: not compared with run {each['previous_run_id']}, since the "
                "checks, their rules or the judge's prompt have changed: "
                f"{', '.join(each['changed_checks'])}."
            )
        if drops := describe_drops(db, run.id):
            run.fail(f"--fail-on-drift: {next(iter(drops.values()))} {accept}")
        elif fell := first((each for each in changed if each["fell_on_changed"]), None):
            run.fail(
                f"--fail-on-drift: {_named(fell)} does worse on {fell['fell_on_changed']} than in "
                f"run {fell['previous_run_id']}. That is checked in other words now, so the "
                f"answerer may not be to blame. {accept}"
            )
        elif blind := first(fetch(db, _BLIND, run.id), None):
            cause = "the questions that have no score (see qa_unscored)"
            if blind["is_judge_trusted"] is False:
                cause = "a judge that failed its audit"
            run.fail(f"--fail-on-drift: {cause} could hide a drop for {_named(blind)}.")
        ours = list(read_conditions(db, [run.id]).values())
        unchecked = _missing_from(db, "qa_drift", run.id)
        earlier = fetch(db, _EARLIER, run.id)
        if options.baseline is None:  # Otherwise the user was told before the first call.
            for reason, names in _unchecked_for_drift(db, unchecked).items():
                run.note(f"--fail-on-drift: nothing was compared for {some_of(names)}. {reason}")
    compared = {own["language"] for own in ours if own not in unchecked}
    is_named = options.baseline is not None
    if lost := [own for own in unchecked if _had_score(own, earlier, compared, is_named)]:
        run.fail(
            f"--fail-on-drift: nothing was compared for {some_of(list(map(_named, lost)))}, though "
            f"run {earlier[0]['run_id']} has a score there. The two runs must ask it alike, and "
            "score some of the same questions."
        )
    asked = {own["language"] for own in ours}
    if gone := [_named(each) for each in earlier if each["language"] not in asked]:
        fault = f"--fail-on-drift: {some_of(gone)} had a score, and was not asked this time."
        if options.language_codes():
            run.note(fault)
        else:
            run.fail(f"{fault} Bring its questions back, or name the others in --languages.")


def _had_score(own: ViewRow, earlier: list[ViewRow], compared: set[str], is_named: bool) -> bool:
    """Return whether a condition that was not compared should have been. A new one need not be."""
    for other in earlier:
        # Without --baseline, an answerer beside those that were compared is a new one.
        is_open = is_named or not other["is_met"]
        if other["language"] == own["language"] and (
            own["language"] not in compared
            or (is_open and other["translation"] == own["translation"])
        ):
            return True
    return False


def describe_drops(db: Database, run_id: str) -> dict[str, str]:
    """Return a sentence for each drop by its condition's id, the largest first."""
    return {drop["condition_id"]: _describe_drop(drop) for drop in fetch(db, _DROPS, run_id)}


def _describe_drop(drop: ViewRow) -> str:
    before, now, change = drop["rate_before"], drop["rate_now"], " fell"
    if drop["worse_on"] == "invented":  # It is compared as the share that was not invented.
        before, now, change = 1 - before, 1 - now, ": answers to unanswerable questions rose"
    elif drop["worse_on"]:
        change = f": the check {drop['worse_on']} fell"
    whose = f" (with {drop['previous_model']})" if drop["previous_model"] != drop["model"] else ""
    n_compared = drop["n_compared"]
    shared = "" if drop["is_whole"] else f" on the {n_compared:,} questions that both runs scored,"
    p_value = "" if drop["worse_on"] else f" ({p_text(drop['p_adjusted'])})"
    edited = ", after an edit to the documents or questions" if drop["is_edited"] else ""
    judged = ", under another judge" if drop["judge"] != drop["previous_judge"] else ""
    if drop["changed_checks"]:
        judged += f", leaving out {', '.join(drop['changed_checks'])}"
    return (
        f"{_named(drop)}{change} from {percent(before)}{whose} to {percent(now)}{shared} since run "
        f"{drop['previous_run_id']}{p_value}{edited}{judged}."
    )


def _unchecked_for_drift(db: Database, unchecked: list[ViewRow]) -> dict[str, list[str]]:
    """Return the names of conditions that have no row in qa_drift, by the reason."""
    reasons = defaultdict(list)
    for own in unchecked:
        likeness = [own[key] for key in ("condition_id", "dataset", "language", "translation")]
        reason = "There is no earlier run."
        for other in fetch(db, _NEAREST, own["started_at"], *likeness, own["model"]):
            found = differing_settings(own, other, chosen_only=True) + _apart(own, other)
            found = found or differing_settings(own, other)
            reason = (
                f"This run differs from run {other['run_id']} in {', '.join(found)}."
                if found
                else f"It replays the replies of run {other['run_id']} or one before, or no "
                "unedited question is scored in both."
            )
        reasons[reason].append(_named(own))
    return reasons


def without_baseline(db: Database, run_id: str) -> list[str]:
    """Tell of the run's conditions whose English was run, but under another setup or judge."""
    reasons = defaultdict(list)
    for own in _missing_from(db, "(from qa_pairs where comparison = 'language')", run_id):
        keys = (own[key] for key in ("dataset", "model", "language", "run_id"))
        for other in fetch(db, _NEAREST_BASELINE, *keys):
            if found := ", ".join(_apart(own, other, _BESIDE_BASELINE)):
                baseline = f"{other['language_name']} of run {other['run_id']}"
                reasons[f"{baseline}. They differ in {found}"].append(_named(own))
    return [f"{some_of(own)} is not compared with {reason}." for reason, own in reasons.items()]


def _named(row: ViewRow) -> str:
    route = f", {ROUTES[row['translation']].by(row['translator'])}" if row["translator"] else ""
    route += "".join(f", with {row[each.shown_as]}" for each in VARIANTS if row[each.name])
    route += " (machine-translated test)" if row["test_translator"] else ""
    return f"{row['model']} in {language_name(row['language'])}{route}"


def some_of(names: list[str]) -> str:
    """Join the names of conditions, or the first of many."""
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"and {len(names) - _MOST_NAMED:,} more"]
    return "; ".join(names)


def _missing_from(db: Database, pairs: str, run_id: str) -> list[ViewRow]:
    """Return the run's conditions that have no row in `pairs`."""
    query = f"from ({STORED_SETUPS}) anti join {pairs} using (run_id, condition_id)"
    return fetch(db, f"{query} where run_id = ? order by model, language, translation", run_id)


def _apart(own: ViewRow, other: ViewRow, dimensions: Iterable[Dimension] = DIMENSIONS) -> list[str]:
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
