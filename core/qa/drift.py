"""Find drops since an earlier run, and say what could not be compared."""

from collections import defaultdict

from more_itertools import first

from langgap.core.qa.matching import BY_NAME, apart, named, read_conditions, some_of
from langgap.core.qa.options import QaOptions
from langgap.core.qa.setups import STORED_SETUPS
from langgap.core.runs.comparable import differing_settings
from langgap.core.runs.run import Run
from langgap.core.store.dimensions import VARIANTS
from langgap.core.summary import ViewRow, p_text, percent
from langgap.core.warehouse.database import Database, fetch, snapshot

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
_BESIDE_BASELINE = [BY_NAME["judge"], BY_NAME["scoring"], *VARIANTS]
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
                f"--fail-on-drift: {named(fell)} does worse on {fell['fell_on_changed']} than in "
                f"run {fell['previous_run_id']}. That is checked in other words now, so the "
                f"answerer may not be to blame. {accept}"
            )
        elif blind := first(fetch(db, _BLIND, run.id), None):
            cause = "the questions that have no score (see qa_unscored)"
            if blind["is_judge_trusted"] is False:
                cause = "a judge that failed its audit"
            run.fail(f"--fail-on-drift: {cause} could hide a drop for {named(blind)}.")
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
            f"--fail-on-drift: nothing was compared for {some_of(list(map(named, lost)))}, though "
            f"run {earlier[0]['run_id']} has a score there. The two runs must ask it alike, and "
            "score some of the same questions."
        )
    asked = {own["language"] for own in ours}
    if gone := [named(each) for each in earlier if each["language"] not in asked]:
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
        f"{named(drop)}{change} from {percent(before)}{whose} to {percent(now)}{shared} since run "
        f"{drop['previous_run_id']}{p_value}{edited}{judged}."
    )


def _unchecked_for_drift(db: Database, unchecked: list[ViewRow]) -> dict[str, list[str]]:
    """Return the names of conditions that have no row in qa_drift, by the reason."""
    reasons = defaultdict(list)
    for own in unchecked:
        likeness = [own[key] for key in ("condition_id", "dataset", "language", "translation")]
        reason = "There is no earlier run."
        for other in fetch(db, _NEAREST, own["started_at"], *likeness, own["model"]):
            found = differing_settings(own, other, chosen_only=True) + apart(own, other)
            found = found or differing_settings(own, other)
            reason = (
                f"This run differs from run {other['run_id']} in {', '.join(found)}."
                if found
                else f"It replays the replies of run {other['run_id']} or one before, or no "
                "unedited question is scored in both."
            )
        reasons[reason].append(named(own))
    return reasons


def without_baseline(db: Database, run_id: str) -> list[str]:
    """Tell of the run's conditions whose English was run, but under another setup or judge."""
    reasons = defaultdict(list)
    for own in _missing_from(db, "(from qa_pairs where comparison = 'language')", run_id):
        keys = (own[key] for key in ("dataset", "model", "language", "run_id"))
        for other in fetch(db, _NEAREST_BASELINE, *keys):
            if found := ", ".join(apart(own, other, _BESIDE_BASELINE)):
                baseline = f"{other['language_name']} of run {other['run_id']}"
                reasons[f"{baseline}. They differ in {found}"].append(named(own))
    return [f"{some_of(own)} is not compared with {reason}." for reason, own in reasons.items()]


def _missing_from(db: Database, pairs: str, run_id: str) -> list[ViewRow]:
    """Return the run's conditions that have no row in `pairs`."""
    query = f"from ({STORED_SETUPS}) anti join {pairs} using (run_id, condition_id)"
    return fetch(db, f"{query} where run_id = ? order by model, language, translation", run_id)
