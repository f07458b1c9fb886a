"""The tables that a QA run, or an import of its labels, ends with."""

from collections.abc import Sequence

from langgap.core.qa.conditions import Condition
from langgap.core.qa.drift import describe_drops, without_baseline
from langgap.core.report.flags import for_terminal, status_flags, stopped_notes
from langgap.core.report.formats import interval
from langgap.core.report.many import MOST_ROWS, first_notes, has_many_languages, rest_in, shortened
from langgap.core.report.plots import grouped
from langgap.core.report.qa.comparisons import STATUSES, gap_tables, warnings
from langgap.core.report.qa.diagnosis import diagnosis_tables
from langgap.core.report.qa.panels import panel_tables
from langgap.core.report.qa.rows import (
    SCORINGS,
    UNLIKE_PAIRS,
    linked,
    narrow_to_run,
    score_flags,
    translated_test_flags,
)
from langgap.core.report.qa.verdicts import fetch_verdicts, verdict_lists, verdict_tables
from langgap.core.store.layout import Store
from langgap.core.summary import Cell, Table, ViewRow, percent
from langgap.core.text.languages import language_name
from langgap.core.warehouse.database import connect, fetch, snapshot
from langgap.core.warehouse.engine import Snapshot

_Way = tuple[str, str, str | None]  # A language, a route and its translator.

_KEYS = ("model", "wording", "language", "translation", "translator")
_FALLEN_FROM = """
    from qa_conditions
    where run_id in (select previous_run_id from qa_drift where run_id = ? and is_drop)
"""


def qa_tables(store: Store, run_id: str, conditions: Sequence[Condition]) -> list[Table]:
    """`conditions` gives the order of the rows and columns."""
    with snapshot(store) as db:
        known = narrow_to_run(db, run_id)
        own = "where run_id = ? order by"
        scores = linked(fetch(db, f"from qa_run_accuracy {own} language_name", run_id), known)
        unscored = fetch(db, f"from qa_unscored {own} n_rows desc", run_id)
        verdicts = fetch_verdicts(db, known, "where run_id = ?", run_id)
        drops = describe_drops(db, run_id)
        fallen_from = fetch(db, _FALLEN_FROM, run_id) if drops else []
        findings = [
            *first_notes(_audits(db, run_id), "failed audits", "judge_run_audit"),
            *first_notes(drops, "drops", "qa_drift"),
            *stopped_notes(scores + fallen_from),
        ]
        if not any(s["language"] in ("en", s["source_language"]) for s in scores):
            findings += without_baseline(db, run_id)
        unlike = []
        if any(each["run_id"] != run_id for each in known):
            unlike = fetch(db, f"{UNLIKE_PAIRS} and ? in (run_id, baseline_run_id)", run_id)
        is_long = has_many_languages(scores)
        listed = {row["condition_id"] for row in verdicts if is_long and "margin" in row}
        gaps, health = gap_tables(db, run_id, known, listed), []
        diagnosis = diagnosis_tables(db, run_id, scores) + [
            shortened(table, "judge_disagreement") if is_long else table
            for table in panel_tables(db, run_id)
        ]
        if any(score["is_single_call"] for score in scores):
            health = fetch(db, "from translation_health where run_id = ?", run_id)
    cells = {tuple(score[key] for key in _KEYS): _cell(score, unscored) for score in scores}
    models = list(dict.fromkeys((each.model, each.wording) for each in conditions))
    given = [*dict.fromkeys((c.language, c.translation, c.translator) for c in conditions)]
    ways, notes = _lowest(scores, listed) if is_long else (given, [])
    rows = [
        [_label(*way), *(cells.get((*model, *way), Cell("")) for model in models)] for way in ways
    ]
    notes += [*map(str, warnings(scores, known, linked(unlike, known))), *_examples(unscored)]
    chops = [
        f"Translating in single calls chopped {percent(found['chopped_share'])} of the text for "
        f"{language_name(found['language'])}, {found['translation']}."
        for found in health
        if found["chopped_share"]
    ]
    notes += first_notes([*dict.fromkeys(chops)], "such cases", "translation_health") + findings
    accuracy = Table(
        _title(scores), ["Language", *_headings(models, scores)], rows, list(dict.fromkeys(notes))
    )
    return [*(verdict_lists if is_long else verdict_tables)(verdicts), accuracy, *gaps, *diagnosis]


def _lowest(scores: list[ViewRow], listed: set[str]) -> tuple[list[_Way], list[str]]:
    """Return the baseline's way and then the worst, with a note if any is left out.

    Only a way whose conditions are all `listed` among the verdicts can be.
    """
    ways = grouped(sorted(scores, key=lambda score: score["score"] or 0), *_KEYS[2:])
    baselines = {score["baseline_condition_id"] for score in scores}
    homes = [way for way, own in ways.items() if any(s["condition_id"] in baselines for s in own)]
    others = [way for way in ways if way not in homes]
    rest = [
        way for way in others[MOST_ROWS:] if all(s["condition_id"] in listed for s in ways[way])
    ]
    note = f"These are the lowest of {len(ways):,}. {rest_in('qa_accuracy')}"
    return homes + [way for way in others if way not in rest], [note] * bool(rest)


def _audits(db: Snapshot, run_id: str) -> list[str]:
    query = """
        from judge_run_audit
        semi join (
            select audit_run_id as run_id, judge, language from qa_conditions where run_id = ?
        ) using (run_id, judge, language)
        where not is_trusted
        order by judge, language
    """
    return [
        f"Of planted answers in {language_name(audit['language'])}, {audit['judge']} passed "
        f"{percent(audit['false_accept_rate'] or 0)} of the wrong ones and failed "
        f"{percent(audit['false_reject_rate'] or 0)} of the right ones"
        + (f"; {audit['n_no_verdict']} got no verdict." if audit["n_no_verdict"] else ".")
        for audit in fetch(db, query, run_id)
    ]


def _title(scores: list[ViewRow]) -> str:
    if scorings := sorted({SCORINGS[each["scoring"]] for each in scores if each["scoring"]}):
        return f"Accuracy, with 95% intervals; choices picked {' or '.join(scorings)}"
    judges = {score["judge"] for score in scores}
    if judges == {None}:
        return "Exact match, with 95% intervals; no judge"
    is_alone = all(each["judge"].removesuffix("+exact") == each["model"] for each in scores)
    own = "each model itself" if is_alone else "a panel that each model sits on"
    judge = own if len(judges) > 1 else judges.pop()
    return f"Accuracy, with 95% intervals; judged by {judge}"


def _headings(models: list[tuple[str, str | None]], scores: list[ViewRow]) -> list[str]:
    prompts = {score["wording"]: score["prompts"] for score in scores}
    reworded = {model for model, wording in models if wording}
    return [
        f"{model} with {prompts[wording]}" if model in reworded else model
        for model, wording in models
    ]


def _label(language: str, translation: str, translator: str | None) -> Cell:
    name = language_name(language)
    if not translator:
        return Cell(name)
    return Cell(f"{name}, {translation}", f"by {translator}")


def _cell(score: ViewRow, unscored: list[ViewRow]) -> Cell:
    flags = for_terminal(status_flags(score, unscored), score_flags(score))
    if score["score"] is None:
        return Cell("no score", warnings=flags)
    remarks = [interval(score["ci_low"], score["ci_high"])]
    if score["accuracy_sd"] is not None:
        remarks.append(f"sd {score['accuracy_sd'] * 100:.1f}")
    beside = (
        f"chance {percent(score['chance'])}" if score["chance"] else f"F1 {percent(score['f1'])}"
    )
    remarks += [beside, f"n={score['n_scored']:,}"]
    return Cell(f"{percent(score['score']):>4}", "  ".join(remarks), flags)


def _examples(unscored: list[ViewRow]) -> list[str]:
    examples = {found["status"]: found["example"] for found in reversed(unscored)}
    return [
        f"{status}: {example} {STATUSES[status][1]}".strip()
        for status, example in examples.items()
        if example
    ]


def corrected_table(store: Store, run_ids: list[str], n_blank: int) -> Table:
    with connect(store) as db:
        query = "from qa_corrected_accuracy where list_contains(?, run_id) order by all"
        found = fetch(db, query, run_ids)
    rows = [
        [
            Cell(each["model"]),
            Cell(language_name(each["language"]), each["translation"] * bool(each["translator"])),
            Cell(percent(each["judged_accuracy"])),
            Cell(
                percent(each["corrected_accuracy"]),
                interval(each["ci_low"], each["ci_high"]),
                for_terminal(translated_test_flags(each)),
            ),
            Cell(f"{each['n_labels']:,}", f"({each['n_disagreements']:,} disagree)"),
        ]
        for each in found
    ]
    blank = (
        f"{n_blank:,} rows had no label. The intervals hold if you stopped partway, "
        "but not if you skipped the hard ones."
    )
    header = ["Model", "Language", "Judged", "Corrected", "Labels"]
    title = "Accuracy corrected by your labels, with 95% intervals"
    return Table(title, header, rows, [blank] * bool(n_blank) + stopped_notes(found))
