"""The section of the QA flow: the views' rows, sorted into setups."""

from collections.abc import Callable
from functools import partial

from langgap.core.report.decision import FITNESS
from langgap.core.report.flags import TRANSLATED, stopped_notes
from langgap.core.report.history import PastRun, spending
from langgap.core.report.page import Section
from langgap.core.report.pieces import Pieces, piece_key
from langgap.core.report.plots import grouped
from langgap.core.report.qa import comparisons as findings
from langgap.core.report.qa.charts import cost_charts, heat_maps
from langgap.core.report.qa.comparisons import with_changes
from langgap.core.report.qa.decision import decide, doubts_of, read_past
from langgap.core.report.qa.diagnosis import diagnose
from langgap.core.report.qa.failures import name_filters, read_failures
from langgap.core.report.qa.panels import panel_tables
from langgap.core.report.qa.rows import (
    METRICS,
    UNLIKE_PAIRS,
    gap_outcome,
    gap_weight,
    in_order,
    labelled,
    linked,
    other_route,
    score_flags,
    sign_texts,
)
from langgap.core.report.qa.verdicts import fetch_verdicts, reading_tables
from langgap.core.summary import Table, ViewRow
from langgap.core.warehouse.database import fetch
from langgap.core.warehouse.engine import Snapshot

_MOST_SETUPS = 6
_MOST_FAILURES, _MOST_OLDER_FAILURES = 100_000, 2_000
_READING = {
    "metrics": METRICS,
    "fitness": FITNESS,
    "doubts_of": doubts_of,
    "statuses": findings.STATUSES,
    "score_flags": score_flags,
    "gap_outcome": gap_outcome,
    "other_route": other_route,
    "sides": findings.sides,
}
# The conditions that a --baseline stands for. They may be of another setup.
_NAMED = """
    select own.setup_id, other.run_id, other.condition_id
    from summary('qa_conditions') as own
    join runs using (run_id)
    join summary('qa_conditions') as other
        on other.run_id = (parameters ->> 'baseline')
        and other.condition_id = own.previous_condition_id
"""
_SETUPS = f"""
    select setup_id, list(distinct run_id) as run_ids
    from (select setup_id, run_id, condition_id, started_at from qa_conditions
        union all by name {_NAMED})
    semi join summary('qa_totals') using (run_id, condition_id)
    group by setup_id
    order by max((started_at, run_id)) filter (started_at is not null) desc, setup_id
"""
# The conditions behind the page: the latest, and the earlier ones that they are held against
# or that labels refer to.
_SHOWN = """
    create table shown as
    from qa_conditions
    where is_latest {or_earlier}
"""
_OR_PREVIOUS = """
    or (run_id, condition_id) in (
        select (previous_run_id, previous_condition_id)
        from qa_predecessors
        semi join (from qa_conditions where is_latest) using (run_id, condition_id)
    )
"""
_OR_BASELINE = """
    or (run_id, condition_id) in (
        select (run_id, baseline_condition_id) from qa_conditions where is_latest
    )
"""
_OR_LABELLED = """
    or (run_id, condition_id) in (select (run_id, condition_id) from qa_corrected_accuracy)
"""
_OR_ADVISED = """
    or run_id in (
        select run_id from summary('serving_options')
        semi join (from qa_conditions where is_latest) using (run_id)
    )
"""
_LATEST = "semi join (from shown where is_latest) using (run_id, condition_id)"
_THEIR_RUNS = "where run_id in (select run_id from shown where is_latest)"
_THEIR_AUDITS = """
    select run_id as audit_run_id, * exclude (run_id)
    from judge_run_audit
    where run_id in (select audit_run_id from shown where is_latest)
"""


def read_section(
    db: Snapshot,
    pieces: Pieces,
    runs: dict[str, PastRun],
    amend: Callable[[ViewRow, list[ViewRow]], ViewRow],
) -> Section | None:
    """`amend` gets each setup and the labelled conditions, for a flow that builds on QA."""
    setups = fetch(db, _SETUPS) if db.has("qa_conditions") else []
    if not setups:
        return None
    first, imports = setups[0]["setup_id"], db.runs_with("labels")
    keys = {
        each["setup_id"]: piece_key(
            f"{each['setup_id']} {each['setup_id'] == first}", each["run_ids"] + imports
        )
        for each in setups[:_MOST_SETUPS]
    }
    changed = [setup_id for setup_id, key in keys.items() if key not in pieces]
    conditions = _conditions(db, changed) if changed else []
    views = _read_views(db, conditions) if changed else {}
    n_runs = sum(len(each["run_ids"]) for each in setups if each["setup_id"] in changed)
    past = read_past(db) if n_runs > len(changed) else []

    def read(setup_id: str) -> Section:
        own = {
            name: [row for row in rows if row["condition"]["setup_id"] == setup_id]
            for name, rows in views.items()
        }
        most = _MOST_FAILURES if setup_id == first else _MOST_OLDER_FAILURES
        name_filters([score["condition"] for score in own["scores"]])
        setup = _setup(own)
        run_id = setup["latest"]["run_id"]
        behind = [runs[key] for key in grouped(own["scores"], "run_id")]
        earlier = [row for row in past if row["setup_id"] == setup_id and row["run_id"] != run_id]
        setup |= {
            "is_first": setup_id == first,
            "failures": read_failures(db, own["scores"], own["verdicts"], most),
            "panels": _panels(db, setup["conditions"]),
            "past": sorted(grouped(earlier, "run_id").items()),
            "currency": runs[run_id].currency,
            "cost": spending([runs[run_id]]),
            "n_runs": len(behind),
            "total_cost": spending(behind),
        }
        return Section("qa_setup.html", amend(setup, conditions))

    shown = [pieces.get(key, partial(read, setup_id)) for setup_id, key in keys.items()]
    return Section("qa.html", {"setups": shown})


def _conditions(db: Snapshot, setup_ids: list[str]) -> list[ViewRow]:
    own = "list_contains($1, setup_id)"
    named = f"select (run_id, condition_id) from ({_NAMED}) where {own}"
    db.narrow("qa_conditions", f"{own} or (run_id, condition_id) in ({named})", [setup_ids])
    has_reruns = bool(fetch(db, "select 1 from qa_conditions where not is_latest limit 1"))
    or_earlier = (_OR_PREVIOUS + _OR_BASELINE) * has_reruns + _OR_LABELLED * db.has("labels")
    or_earlier += _OR_ADVISED * (has_reruns and db.has("serving_options"))
    db.execute(_SHOWN.format(or_earlier=or_earlier))
    return labelled(fetch(db, "from shown"))


def _read_views(db: Snapshot, conditions: list[ViewRow]) -> dict[str, list[ViewRow]]:
    """Read each view once, and none that the conditions show to be empty."""

    def read(query: str, is_needed: bool = True) -> list[ViewRow]:
        return sorted(linked(fetch(db, query), conditions), key=in_order) if is_needed else []

    def has(test: Callable[[ViewRow], object]) -> bool:
        return any(map(test, conditions))

    scores = read(f"from qa_accuracy {_LATEST}")
    is_translated = has(lambda each: each["translator"])
    is_audited = has(lambda each: each["is_judge_trusted"] is not None)
    audits = fetch(db, _THEIR_AUDITS) if is_audited else []
    has_runs = len({each["run_id"] for each in conditions}) > 1
    has_drift = has(lambda c: not c["is_latest"]) or (has_runs and bool(fetch(db, _NAMED)))
    return {
        "scores": scores,
        "verdicts": fetch_verdicts(db, conditions, _LATEST),
        "gaps": sorted(read(f"from qa_gaps {_LATEST} where n_pairs > 0"), key=gap_weight),
        "unlike": read(UNLIKE_PAIRS, has_runs),
        "advice": read("from qa_recommendations", is_translated),
        "serving": read(f"from qa_serving_costs {_LATEST}"),
        "unscored": read(f"from qa_unscored {_LATEST}", any(s["n_unscored_rows"] for s in scores)),
        "failure_causes": read("from qa_failure_causes"),
        "corrected": read("from qa_corrected_accuracy", db.has("labels")),
        "translations": read("from translation_health", is_translated),
        "drift": with_changes(db, read(f"from qa_drift {_LATEST}", has_drift)),
        "audits": _behind(scores, audits, ("audit_run_id", "judge", "language")),
        "costs": _behind(scores, fetch(db, f"from costs {_THEIR_RUNS} order by all"), ("run_id",)),
    }


def _behind(scores: list[ViewRow], rows: list[ViewRow], keys: tuple[str, ...]) -> list[ViewRow]:
    """Return the rows that stand behind some score, each with that score's condition."""
    owners = {tuple(score[key] for key in keys): score["condition"] for score in scores}
    owned = ((row, owners.get(tuple(row[key] for key in keys))) for row in rows)
    return [row | {"condition": owner} for row, owner in owned if owner]


def _setup(views: dict[str, list[ViewRow]]) -> ViewRow:
    conditions = [score["condition"] for score in views["scores"]]
    latest = max(conditions, key=lambda each: each["started_at"])
    judges = {each["judge"] for each in conditions}
    advice = sorted(views["advice"], key=lambda r: list(findings.ADVICE).index(r["recommendation"]))
    setup = views | {
        "latest": latest,
        "conditions": conditions,
        "decision": decide(views["scores"], views["verdicts"]),
        "subject": latest["dataset"],
        "said_once": ["stopped early", *["exact match"] * (judges == {None})],
        "signs": _signs(conditions),
        "verdict_tables": reading_tables(views["verdicts"]),
        "stopped": " ".join(stopped_notes(conditions)),
        "names": {each["language"]: each["language_name"] for each in conditions},
        "has_models": len({(each["model"], each["wording"]) for each in conditions}) > 1,
        "has_judges": len(judges) > 1,
        "audits": _distinct_audits(views["audits"]),
        "advice": list(map(findings.advise, advice)),
        "causes": grouped(sorted(views["unscored"], key=lambda row: -row["n_rows"]), "status"),
        "diagnosis": diagnose(views["scores"], views["failure_causes"], views["serving"]),
        "heat_maps": heat_maps(views["scores"]),
        "cost_charts": cost_charts(views["scores"], views["serving"]),
    }
    return setup | _READING | {"warnings": list(findings.page_warnings(setup))}


def _signs(conditions: list[ViewRow]) -> dict[str, str]:
    """Return the signs that tell scores apart. A doubt about all of them needs only its warning."""
    own = [sign_texts(each["doubts"]) for each in conditions]
    found = {sign: text for each in own for sign, text in each.items()}
    abroad = [each for each in conditions if each["language"] != each["source_language"]]
    if all(each["is_test_translated"] for each in abroad):
        found.pop(TRANSLATED, None)
    return {sign: found[sign] for sign in sorted(found) if not all(sign in each for each in own)}


def _panels(db: Snapshot, conditions: list[ViewRow]) -> list[tuple[str, Table]]:
    run_ids = sorted({each["run_id"] for each in conditions if "," in (each["judge"] or "")})
    return [(run_id, table) for run_id in run_ids for table in panel_tables(db, run_id)]


def _distinct_audits(audits: list[ViewRow]) -> list[ViewRow]:
    """Runs of one setup replay the same audit, which is shown once."""
    distinct = {
        tuple(v for key, v in audit.items() if key not in ("audit_run_id", "condition")): audit
        for audit in audits
    }
    return sorted(distinct.values(), key=lambda audit: (audit["judge"], in_order(audit)))
