"""Why answers fail, how many are invented and how long they take, for the terminal and the page."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from markupsafe import Markup

from langgap.core.grading.spec import CONTAINS
from langgap.core.report.findings import Finding, html
from langgap.core.report.flags import for_terminal, stopped_notes
from langgap.core.report.formats import counted, interval
from langgap.core.report.many import has_many_languages, shortened
from langgap.core.report.qa.rows import doubts, in_order
from langgap.core.summary import Cell, Table, ViewRow, percent
from langgap.core.warehouse.database import fetch
from langgap.core.warehouse.engine import Snapshot

# Each cause's heading, what it shows, and what to do. In the order of a question's way.
CAUSES = {
    "not_retrieved": (
        "Not retrieved",
        "The answer was not in the text that the search found.",
        "Mend the search.",
    ),
    "lost_in_translation": (
        "Lost in translation",
        "The answer was right until something was translated.",
        "Mend the translation.",
    ),
    "misread": (
        "Misread",
        "The model had the evidence, and answered wrongly.",
        "Mend the model or its prompt.",
    ),
    "declined": (
        "Declined",
        "The model gave no answer to a question that has one.",
        "Have its prompt decline less, or check what it was given.",
    ),
    "wrong_language": (
        "Wrong language",
        "The answer was not in the user's language.",
        "Name the language in the prompt.",
    ),
    "answered_unanswerable": (
        "Invented",
        "The model answered a question that the documents do not.",
        "Have its prompt decline more.",
    ),
    "unknown": (
        "Unknown",
        "The rows do not show which part failed.",
        "It takes a judge, the text that was retrieved, the passage with the answer and, for a "
        "translation, the same questions asked untranslated.",
    ),
}


@dataclass(frozen=True)
class Grid:
    """Figures by condition."""

    title: str
    header: list[str]
    rows: list[tuple[ViewRow, list[Cell]]]
    notes: list[Finding]
    view: str  # That which has the figures.


def diagnose(scores: list[ViewRow], causes: list[ViewRow], serving: list[ViewRow]) -> list[Grid]:
    grids = (_causes(scores, causes), _declines(scores), _latency(scores, serving))
    for grid in grids:
        stopped = stopped_notes(condition for condition, _ in grid.rows)
        grid.notes.extend(Finding(html("{}", note)) for note in stopped)
    return [grid for grid in grids if grid.rows]


def diagnosis_tables(db: Snapshot, run_id: str, scores: list[ViewRow]) -> list[Table]:
    scores = sorted(scores, key=in_order)
    conditions = [score["condition"] for score in scores]
    causes, serving = (
        fetch(db, f"from {view} where run_id = ?", run_id)
        for view in ("qa_failure_causes", "qa_serving_costs")
    )
    has_many = len({each["who"] for each in conditions}) > 1

    def label(condition: ViewRow) -> Cell:
        who = f"({condition['who'].striptags()})" if has_many else ""
        return Cell(
            Markup.escape(condition["way"]).striptags(),
            who,
            for_terminal(doubts(condition, is_repeat=True)),
        )

    def table(grid: Grid) -> Table:
        rows = [[label(condition), *cells] for condition, cells in grid.rows]
        whole = Table(grid.title, ["Language", *grid.header], rows, list(map(str, grid.notes)))
        return shortened(whole, grid.view) if has_many_languages(scores) else whole

    return list(map(table, diagnose(scores, causes, serving)))


def _worst_first(scores: list[ViewRow], harm: Callable[[ViewRow], float]) -> list[ViewRow]:
    """A few languages keep their order, which is the same in every table."""
    return sorted(scores, key=harm, reverse=True) if has_many_languages(scores) else scores


def _causes(scores: list[ViewRow], causes: list[ViewRow]) -> Grid:
    counts = {(each["condition_id"], each["cause"]): each["n_rows"] for each in causes}
    totals: Counter[str] = Counter()
    for each in causes:
        totals[each["cause"]] += each["n_rows"]
    shown = [cause for cause in CAUSES if cause in totals]
    rows = []
    for score in _worst_first(scores, lambda each: -(each["score"] or 0)):
        own = [counts.get((score["condition_id"], cause), 0) for cause in shown]
        if any(own):
            wrong = Cell(f"{sum(own):,}", f"of {score['n_rows'] - score['n_unscored_rows']:,}")
            rows.append((score["condition"], [wrong, *(Cell(f"{n:,}") for n in own)]))
    notes = [
        Finding(
            html("<b>{}</b>, {}:", CAUSES[cause][0], counted(totals[cause], "row")),
            " ".join(CAUSES[cause][1:]),
        )
        for cause in sorted(shown, key=lambda cause: (cause == "unknown", -totals[cause]))
    ]
    header = ["Wrong", *(CAUSES[each][0] for each in shown)]
    return Grid("Why answers fail", header, rows, notes, "qa_failure_causes")


def _declines(scores: list[ViewRow]) -> Grid:
    def rate(score: ViewRow, name: str, n_questions: int) -> Cell:
        if score[f"{name}_rate"] is None:
            return Cell("–")
        ends = interval(score[f"{name}_ci_low"], score[f"{name}_ci_high"])
        return Cell(percent(score[f"{name}_rate"]), f"{ends}  n={n_questions:,}")

    scores = _worst_first(
        scores,
        lambda each: max(each["hallucination_rate"] or 0, each["needless_decline_rate"] or 0),
    )
    shown = [score for score in scores if score["n_unanswerable"] or score["n_answerable"]]
    rows = [
        (
            score["condition"],
            [
                rate(score, "hallucination", score["n_unanswerable"]),
                rate(score, "needless_decline", score["n_answerable"]),
            ],
        )
        for score in shown
    ]
    notes = []
    if not any(score["n_unanswerable"] or score["scoring"] for score in shown):
        remedy = "Write some with <code>langgap questions --unanswerable</code>, and keep them"
        notes.append(
            Finding(
                html("<b>No unanswerable question was scored.</b>"),
                html(f"{remedy} with <code>--include-unanswerable</code>."),
            )
        )
    elif any(score["judge"] in (None, CONTAINS) for score in shown):
        notes.append(
            Finding(
                html("Without a judge model, <b>only fixed phrases count as declines</b>."),
                "A decline in other words passes for an invented answer.",
            )
        )
    header = ["Answered, though unanswerable", "Declined, though answerable"]
    title = "Invented answers and needless declines, with 95% intervals"
    return Grid(title, header, rows, notes, "qa_accuracy")


def _latency(scores: list[ViewRow], serving: list[ViewRow]) -> Grid:
    """Shown where there is a route, or an answerer that is no model and so counts no tokens."""
    timed = {each["condition_id"]: each for each in serving if each["n_timed"]}
    is_wanted = any(
        each["translator"] or not each["tokens_per_question"] for each in timed.values()
    )
    medians = {key: each["median_latency_seconds"] for key, each in timed.items()}
    rows = []
    for score in _worst_first(scores, lambda each: medians.get(each["condition_id"], 0)):
        if is_wanted and (own := timed.get(score["condition_id"])):
            times = (Cell(f"{own[f'{name}_latency_seconds']:,.2f}") for name in ("median", "p95"))
            rows.append((score["condition"], [*times, Cell(f"{own['n_timed']:,}")]))
    header = ["Median", "95th percentile", "Questions"]
    return Grid("Seconds to an answer", header, rows, [], "qa_serving_costs")
