"""A QA run's gaps, and the advice that follows from them, for the terminal."""

from collections import Counter
from collections.abc import Iterator

from markupsafe import Markup
from more_itertools import map_reduce

from langgap.core.qa.drift import (
    describe_changes,
    describe_fall,
    has_other_judge,
    missing_from,
    named,
    read_pairs,
    some_of,
)
from langgap.core.report.findings import Finding, html, languages_of, not_compared
from langgap.core.report.flags import (
    LEFT_OUT,
    OUTDATED,
    TRANSLATED,
    UNREADABLE,
    UNTRUSTED,
    Flag,
    for_terminal,
    stopped_notes,
)
from langgap.core.report.formats import (
    about,
    change_interval,
    change_span,
    counted,
    moment,
    name,
    points,
    priced,
)
from langgap.core.report.many import MOST_ROWS, first_notes, has_many_languages, rest_in, shortened
from langgap.core.report.plots import grouped
from langgap.core.report.qa.rows import (
    gap_outcome,
    gap_weight,
    labelled,
    linked,
    other_route,
    series_of,
)
from langgap.core.store.layout import Store
from langgap.core.summary import Cell, Table, ViewRow, p_text, percent
from langgap.core.text.languages import ENGLISH, base_language, language_name
from langgap.core.translation.routes import ROUTES
from langgap.core.warehouse.database import Database, fetch, snapshot
from langgap.core.warehouse.engine import Snapshot

# What each status of an unscored row means, and what to do about it.
STATUSES = {
    "empty": ("The reply was empty.", ""),
    "cut_off": ("The limit was hit before any answer.", "Raise --max-tokens."),
    "refused": ("The model refused to answer.", ""),
    "filtered": ("A content filter blocked the call.", ""),
    "too_long": ("The text did not fit.", "Use a model with a larger window."),
    "translation_failed": (
        "No usable translation came back.",
        "The view translation_health has more.",
    ),
    "no_verdict": (
        "The judge gave no verdict, or no choice could be read.",
        "Try another --judge or --prompts, or raise --max-tokens.",
    ),
    "error": ("The call failed, or the file has no answer.", "A rerun repeats a failed call."),
}
# In the order in which the page lists them.
ADVICE = {
    "pivot": "<b>pivot through {through}</b>, translated by {}.",
    "translate documents": "<b>translate the documents</b>, by {}.",
    "answer directly": "<b>answer directly</b>.",
    "no clear difference": "<b>no clear difference</b> between {doing} and answering directly.",
}
_MOST_ALIKE = 3  # Warnings of one kind. A chart on the page has the rest.


def advise(row: ViewRow) -> Finding:
    """Word a row of qa_recommendations."""
    advice, translator = ADVICE[row["recommendation"]], name(row["translator"])
    headline = html("{who} in {language_name}: ", **row["condition"])
    is_once = ROUTES[row["translation"]].translates_documents
    doing = "translating the documents" if is_once else "pivoting"
    through = language_name(row["context_language"] or ENGLISH)
    headline += html(advice, translator, through=through, doing=doing)
    detail = html(
        "{}{} changes the score by {} points ({})",
        doing.capitalize(),
        "" if "{}" in advice else " by " + translator,
        points(row["gain"]),
        change_span(row),
    )
    if row["is_skewed"]:
        detail += f", or {points(row['gain_floor'])} if unscored rows count as wrong"
    detail += f"{_extra_cost(row)}."
    if row["one_off_cost"]:
        once = priced(row["one_off_cost"], row["currency"])
        detail += f" Translating {'them' if is_once else 'the parts of documents that it read'}"
        detail += f" costs {once}, once."
    if row["run_id"] != row["baseline_run_id"]:
        pivot, direct = (moment(row[side]["started_at"]) for side in ("condition", "baseline"))
        detail += f" The {'route' if is_once else 'pivot'} was run on {pivot},"
        detail += f" and the direct answers on {direct}."
    if row["n_needed"]:
        detail += f" About {about(row['n_needed'])} questions would tell."
    return Finding(headline, detail, row["caveats"])


def warnings(
    scores: list[ViewRow], conditions: list[ViewRow], unlike: list[ViewRow]
) -> Iterator[Finding]:
    """Warn of the scores shown, and of their setup's latest `conditions` and `unlike` pairs."""
    yield from not_compared([(pair["condition"], pair["baseline"]) for pair in unlike])
    if borrowed := [score for score in scores if score["is_test_translated"]]:
        yield Finding(
            html("The test is <b>machine-translated</b> in {}.", languages_of(borrowed)),
            "Such questions are easier than users' own, most of all for a pivot through the same "
            "translator.",
            sign=TRANSLATED,
        )
    if unreadable := [score for score in scores if score["condition"]["is_unreadable"]]:
        yield Finding(
            html(
                "A local model <b>cannot represent all letters</b> of {}.", languages_of(unreadable)
            ),
            "A flagged score measures its tokenizer as much as its skill. Where a local judge "
            "cannot read an answer, it passes only if it contains a gold answer.",
            sign=UNREADABLE,
        )
    if guessed := list(filter(_may_be_chance, scores)):
        yield Finding(
            html("Scores are <b>not shown to beat chance</b> in {}.", languages_of(guessed)),
            "Random picks may score as much, and would be as good in every language.",
        )
    if chopped := [score for score in scores if score["n_chopped_rows"]]:
        answers = counted(sum(score["n_chopped_rows"] for score in chopped), "answer")
        yield Finding(
            html("<b>The token limit ended {}</b>, in {}.", answers, languages_of(chopped)),
            html(
                "They are judged as they stand, and a language that needs more tokens meets the "
                "limit first. Raise <code>--max-tokens</code>."
            ),
        )
    if models := sorted({each["model"] for each in conditions if each["is_outdated"]}):
        yield Finding(
            html(
                "Some scores of {} are from <b>before {} or its documents were edited</b>.",
                Markup(", ").join(map(name, models)),
                name(scores[0]["dataset"]),
            ),
            "No gap compares them with later ones. Run them again.",
            sign=OUTDATED,
        )
    if n_unscored := sum(score["n_unscored_rows"] for score in scores):
        counts = counted(n_unscored, "row"), sum(score["n_rows"] for score in scores)
        yield Finding(html("<b>{} of {:,} could not be scored.</b>", *counts), LEFT_OUT)


def _may_be_chance(score: ViewRow) -> bool:
    return None not in (score["chance"], score["ci_low"]) and score["ci_low"] <= score["chance"]


def _is_searched_across(score: ViewRow) -> bool:
    own = score["condition"]
    is_by_words = score["n_retrieved_rows"] and own["retrieval"] == "lexical"
    languages = {base_language(own[key]) for key in ("language", "context_language") if own[key]}
    return bool(is_by_words and ROUTES[own["translation"]].is_direct and len(languages) > 1)


def page_warnings(setup: ViewRow) -> Iterator[Finding]:
    """Add what the terminal's few tables show at a glance, but a long page would bury."""
    scores, conditions = setup["scores"], setup["conditions"]
    untrusted = [each for each in conditions if each["is_judge_trusted"] is False]
    for judge in sorted({each["judge"] for each in untrusted}):
        where = languages_of([each for each in untrusted if each["judge"] == judge])
        yield Finding(
            html("The judge {} <b>failed its audit</b> in {}.", name(judge), where),
            html(
                "Its scores there, and the gaps built on them, may be its own errors, so they get "
                "no verdict. Try another <code>--judge</code>."
            ),
            sign=UNTRUSTED,
        )
    drops = sorted((r for r in setup["drift"] if r["is_drop"]), key=lambda r: r["difference"])
    for row, more in _first(drops, "Drift, below, has all {} drops."):
        text = "{who} in {way} <b>{}</b> since an earlier run."
        yield Finding(html(text, describe_fall(row), **row["condition"]), more, row["caveats"])
    yield from baseline_findings(setup["drift"])
    skewed = sorted(
        (g for g in setup["gaps"] if g["is_skewed"]), key=lambda g: g["floor_difference"]
    )
    for gap, more in _first(skewed, " The chart of gaps marks all {} such gaps."):
        yield Finding(
            html(
                "<b>Unscored rows change a gap.</b> {}: {} points on the scored questions, but "
                "<b>{}</b> if unscored rows count as wrong.",
                sides(gap, setup),
                points(gap["difference"]),
                points(gap["floor_difference"]),
            ),
            f"A user gets nothing from a refusal.{more}",
        )
    blank = [score for score in scores if score["score"] is None]
    for (who, mode), own in map_reduce(blank, lambda each: series_of(each["condition"])).items():
        where = languages_of(own) + html(" ({})", mode) * bool(mode)
        n_rows = counted(sum(each["n_rows"] for each in own), "row")
        yield Finding(
            html("{} has <b>no score</b> in {}.", who, where),
            f"None of its {n_rows} could be scored, so no gap includes it.",
        )
    if crossed := list(filter(_is_searched_across, scores)):
        text = "Questions in {} were searched for <b>by words alone</b>, in another language."
        yield Finding(
            html(text, languages_of(crossed)),
            html(
                "That finds little, so asking directly scores too low. Use "
                "<code>--retrieval hybrid</code>."
            ),
        )
    yield from warnings(scores, conditions, setup["unlike"])
    if any(each["metric"] == "exact_match" for each in conditions):
        which = "Some scores" if setup["has_judges"] else "The scores"
        yield Finding(
            html("{} are <b>exact match, with no judge</b>.", which),
            "A right answer in other words counts as wrong, which may hit some languages harder "
            "than others.",
        )
    if unaudited := [c for c in conditions if c["judge"] and c["is_judge_trusted"] is None]:
        yield Finding(
            html("The judge was <b>not audited</b> in {}.", languages_of(unaudited)),
            "Nothing here shows how often it errs there.",
        )
    for note in stopped_notes(conditions):
        yield Finding(html("{}", note))


def sides(gap: ViewRow, setup: ViewRow) -> Markup:
    text = {
        "model": "{who} against {0[who]} in {way}",
        "prompts": "{who} against {0[prompts]} in {way}",
        "language": "{way} against {0[language_name]}",
        "translation": "{way} against " + other_route(gap, "no translation"),
    }[gap["comparison"]]
    if gap["comparison"] not in ("model", "prompts") and (
        setup["has_models"] or setup["has_judges"]
    ):
        text += ", with {who}"
    return html(text, gap["baseline"], **gap["condition"])


def _extra_cost(row: ViewRow) -> str:
    cost, tokens = row["extra_cost_per_question"], row["extra_tokens_per_question"]
    if cost:
        amount = f"{priced(abs(cost) * 1000, row['currency'])} {'less' if cost < 0 else 'more'}"
        return f", and costs {amount} per 1,000 questions"
    if tokens is None:
        return ""
    amount = f"{abs(tokens):,.0f} {'fewer' if tokens < 0 else 'more'}"
    return f", and takes {amount} tokens a question{' (price unknown)' * (cost is None)}"


def _first(rows: list[ViewRow], more: str) -> Iterator[tuple[ViewRow, str]]:
    """Yield the first rows. The last comes with `more` if any are left out."""
    for number, row in enumerate(rows[:_MOST_ALIKE], 1):
        yield row, more.format(len(rows)) if number == _MOST_ALIKE < len(rows) else ""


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
