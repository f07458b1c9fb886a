"""A QA run's gaps, and the advice that follows from them, for the terminal."""

from collections import Counter
from collections.abc import Iterator

from markupsafe import Markup
from more_itertools import map_reduce

from langgap.core.qa.drift import (
    describe_changes,
    has_other_judge,
    missing_from,
    named,
    read_pairs,
    some_of,
)
from langgap.core.report.findings import Finding, html
from langgap.core.report.flags import Flag, for_terminal, stopped_notes
from langgap.core.report.formats import change_interval, counted, points
from langgap.core.report.many import MOST_ROWS, first_notes, has_many_languages, rest_in, shortened
from langgap.core.report.plots import grouped
from langgap.core.report.qa.findings import ADVICE, advise
from langgap.core.report.qa.rows import gap_outcome, gap_weight, labelled, linked, other_route
from langgap.core.store.layout import Store
from langgap.core.summary import Cell, Table, ViewRow, p_text, percent
from langgap.core.text.languages import language_name
from langgap.core.warehouse.database import Database, fetch, snapshot
from langgap.core.warehouse.engine import Snapshot

_MOST_GAPS = 16
_GAP_OR_VERDICT = (
    "A finding says whether two scores differ at all. Whether a language is good enough is its "
    "verdict, whose interval is made to a stricter standard."
)


def gap_tables(
    db: Snapshot, run_id: str, conditions: list[ViewRow], listed: set[str]
) -> list[Table]:
    """The conditions that are `listed` among many verdicts have their gap to the baseline there."""
    own = "where ? in (run_id, baseline_run_id)"
    order = "order by n_pairs > 0, is_established desc, comparison, model, difference, language"
    order += ", translation"
    gaps = linked(fetch(db, f"from qa_gaps {own} {order}", run_id), conditions)
    gaps = [g for g in gaps if g["comparison"] != "language" or g["condition_id"] not in listed]
    advice = []
    if any(gap["comparison"] == "translation" for gap in gaps):
        advice = linked(
            fetch(db, f"from qa_recommendations {own} order by all", run_id), conditions
        )
    if not gaps:
        return []
    has_models = len({gap[side] for gap in gaps for side in ("model", "baseline_model")}) > 1
    shown, notes = gaps[:_MOST_GAPS], [f"The view qa_gaps has all {len(gaps)}."]
    if has_many_languages(gaps):
        shown, notes = _widest(gaps)
    rows, notes = [_gap(gap, has_models) for gap in shown], notes * (len(shown) < len(gaps))
    notes += _advice(advice)
    notes += [_GAP_OR_VERDICT] * any(gap["comparison"] == "language" for gap in gaps)
    notes += stopped_notes(gaps)
    title = "Gaps on the same questions, in points, with 95% intervals"
    return [Table(title, ["Comparison", "Gap", "Finding"], rows, notes)]


def _widest(gaps: list[ViewRow]) -> tuple[list[ViewRow], list[str]]:
    """Return the widest gaps of each kind, and what all of that kind come to."""
    kinds = grouped(sorted((gap for gap in gaps if gap["n_pairs"]), key=gap_weight), "comparison")
    shown = [gap for own in kinds.values() for gap in own[: MOST_ROWS // len(kinds)]]
    notes = [f"These are the widest of {len(gaps):,}. {rest_in('qa_gaps')}"]
    for own in map_reduce(gaps, _contest).values():
        words = Counter(gap_outcome(gap)[0] for gap in own)
        counts = ", ".join(f"{n:,} {word}" for word, n in words.most_common())
        notes.append(f"{_contest(own[0])}: {counts}.")
    return shown, notes[:1] + first_notes(notes[1:], "such tallies", "qa_gaps")


def _contest(gap: ViewRow) -> str:
    """Name what a gap compares, but for its language."""
    own, other = gap["condition"], gap["baseline"]
    who = Markup(", ").join(filter(None, [own["who"], own["mode"]]))
    sides = {"language": other["language_name"], "translation": other_route(gap, "direct")}
    return Markup("{} vs {}").format(who, sides.get(gap["comparison"], other["who"])).striptags()


def _advice(rows: list[ViewRow]) -> list[str]:
    if not has_many_languages(rows):
        return [str(advise(row)) for row in rows]
    rows = sorted(
        rows, key=lambda row: (list(ADVICE).index(row["recommendation"]), -abs(row["gain"]))
    )
    return first_notes([str(advise(row)) for row in rows], "recommendations", "qa_recommendations")


def _gap(gap: ViewRow, has_models: bool) -> list[Cell]:
    way = language_name(gap["language"])
    if gap["translator"]:
        way += f", {gap['translation']}"
    label, remark = {
        "language": (f"{way} vs {language_name(gap['baseline_language'])}", gap["model"]),
        "translation": (f"{way} vs {other_route(gap, 'direct')}", gap["model"]),
        "model": (f"{gap['model']} vs {gap['baseline_model']}", way),
        "prompts": (f"{way}: {gap['prompts']} vs {gap['baseline_prompts']}", gap["model"]),
    }[gap["comparison"]]
    remarks = [remark] * has_models + [f"by {gap['translator']}"] * bool(gap["translator"])
    if gap["condition"]["is_reworded"] and gap["comparison"] != "prompts":
        remarks.append(f"with {gap['prompts']}")
    word, evidence = gap_outcome(gap)
    figures = (points(gap["difference"]), change_interval(gap)) if gap["n_pairs"] else ("", "")
    return [
        Cell(label, f"({', '.join(remarks)})" if remarks else ""),
        Cell(*figures, for_terminal(gap["caveats"])),
        Cell(f"{word} ({evidence})" if gap["is_established"] else f"{word}; {evidence}"),
    ]


_DRIFT = """
    select drift.*, own.n_items, own.has_calls and own.replies = other.replies as is_replay
    from qa_drift as drift
    join summary('qa_totals') as own using (run_id, condition_id)
    join summary('qa_totals') as other
        on other.run_id = previous_run_id and other.condition_id = previous_condition_id
    where drift.run_id = ?
    order by is_drop desc, difference, model, language, translation
"""


def baseline_tables(store: Store, run_id: str, baseline: str | None) -> list[Table]:
    if baseline is None:
        return []
    with snapshot(store) as db:
        known = labelled(fetch(db, "from qa_conditions where run_id in (?, ?)", run_id, baseline))
        drift = with_changes(db, linked(fetch(db, _DRIFT, run_id), known))
        unchecked = missing_from(db, "qa_drift", run_id)
    title = f"Change since run {baseline}, on the same questions, in points, with 95% intervals"
    header = ["Condition", "Score", "Change", "Finding"]
    table = Table(title, header, [*map(_row, drift)], _notes(drift))
    if not has_many_languages(drift + unchecked):
        table.rows.extend([*map(Cell, (named(each), "", "", "not compared"))] for each in unchecked)
        return [table]
    n_drops = sum(row["is_drop"] for row in drift)
    said = f"Not compared: {some_of([*map(named, unchecked)])}." * bool(unchecked)
    table.notes.insert(0, f"{n_drops:,} of {counted(len(drift), 'score')} fell. {said}".strip())
    return [shortened(table, "qa_drift")]


def with_changes(db: Database, drift: list[ViewRow]) -> list[ViewRow]:
    """Give those linked rows of qa_drift that have a named baseline their `pair`, and caveats."""
    rows = [row for row in drift if row["is_baseline_named"]]
    for row, pair in zip(rows, read_pairs(db, rows), strict=True):
        row |= {"pair": pair, "caveats": [*_caveats(*pair), *row["caveats"]]}
    return drift


def baseline_findings(drift: list[ViewRow]) -> Iterator[Finding]:
    """Tell the page's reader which run the drift is measured against, and what has changed."""
    measured = [row for row in drift if "pair" in row]
    for run_id, rows in grouped(measured, "previous_run_id").items():
        yield Finding(
            html("Drift is measured <b>against run {}</b>, named by --baseline.", run_id),
            " ".join(_notes(rows)),
        )


def _notes(drift: list[ViewRow]) -> list[str]:
    stopped = stopped_notes(row[side] for row in drift for side in ("condition", "baseline"))
    notes = describe_changes(row["pair"] for row in drift)
    return notes + [f"{note} The test of a change does not allow for that." for note in stopped]


def _caveats(own: ViewRow, other: ViewRow) -> Iterator[Flag]:
    if has_other_judge(own, other):
        yield Flag("another judge")
    if own["model"] != other["model"]:
        yield Flag(f"against {other['model']}", is_doubt=False, in_terminal=False)


def _row(row: ViewRow) -> list[Cell]:
    finding = "no clear change"
    if row["p_adjusted"] < 0.05:
        finding = f"{'fell' if row['is_drop'] else 'rose'} ({p_text(row['p_adjusted'])})"
    elif row["is_replay"]:
        finding = "the same cached replies"
    of_all = f" of {row['n_items']:,}" * (row["n_pairs"] < row["n_items"])
    scores = f"{percent(row['previous_score'])} to {percent(row['score'])}"
    return [
        Cell(named(row["condition"])),
        Cell(scores, f"n={row['n_pairs']:,}{of_all}"),
        Cell(points(row["difference"]), change_interval(row), for_terminal(row["caveats"])),
        Cell(finding),
    ]
