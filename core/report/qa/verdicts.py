"""One reading of verdicts and checks of accuracy, for the terminal, the page and the gate."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from markupsafe import Markup
from more_itertools import map_reduce

from langgap.core.grading.spec import CONTAINS
from langgap.core.qa.verdicts.looks import MAIN_LOOK
from langgap.core.report.findings import languages_of
from langgap.core.report.flags import Flag, count_flags, for_terminal, stopped_notes
from langgap.core.report.formats import tenths
from langgap.core.report.many import rest_in
from langgap.core.report.qa.rows import linked, series_of, sign_texts
from langgap.core.summary import Cell, Table, ViewRow, percent
from langgap.core.warehouse.database import Database, fetch

Outcome = Literal["failed", "undecided", "passed"]

_OUTCOMES: dict[str, Outcome] = {
    "behind": "failed",
    "below": "failed",
    "undecided": "undecided",
    "within": "passed",
    "above": "passed",
}
_WITH_SIZES = """
    join (select run_id, condition_id, n_items from summary('qa_totals'))
    using (run_id, condition_id)
"""
_COUNTED_AS_WRONG = (
    "Here a refusal, an empty reply or an answer in another language counts as wrong."
)


@dataclass(frozen=True)
class Reading:
    """A row of qa_run_verdicts or qa_accuracy_checks in words."""

    row: ViewRow
    meaning: str  # For an undecided one, what would settle it.
    figure: str
    interval: str
    n_questions: int

    @property
    def word(self) -> str:
        return str(self.row["verdict"])

    @property
    def outcome(self) -> Outcome:
        return _OUTCOMES[self.word]

    @property
    def is_of_accuracy(self) -> bool:
        return "min_accuracy" in self.row

    @property
    def flags(self) -> list[Flag]:
        left_out = count_flags(self.row.get("n_unpaired"), "unscored, left out")
        return [*left_out, *self.row["caveats"]]


@dataclass(frozen=True)
class ReadingTable:
    """Readings of one kind, worst first."""

    title: str
    figure: str  # The heading of the figures.
    readings: list[Reading]
    notes: list[str]


def fetch_verdicts(
    db: Database, conditions: list[ViewRow], where: str, *values: object
) -> list[ViewRow]:
    """Return some verdicts and checks of accuracy, linked to the labelled `conditions`."""
    has_checks = any(each["min_accuracy"] is not None for each in conditions)
    return [
        row
        for view in ["qa_run_verdicts", *["qa_accuracy_checks"] * has_checks]
        for row in linked(fetch(db, f"from {view} {_WITH_SIZES} {where}", *values), conditions)
    ]


def read_verdicts(rows: Sequence[ViewRow]) -> list[Reading]:
    """Word rows of `fetch_verdicts`, worst first."""
    readings = [_accuracy(row) if "min_accuracy" in row else _verdict(row) for row in rows]
    order = ["failed", "undecided", "passed"]
    return sorted(
        readings,
        key=lambda each: (
            order.index(each.outcome),
            clearance(each.row),
            subject(each.row["condition"]),
        ),
    )


def reading_tables(rows: Sequence[ViewRow]) -> list[ReadingTable]:
    readings, tables = read_verdicts(rows), []
    if gaps := [each for each in readings if not each.is_of_accuracy]:
        homes = sorted({each.row["baseline"]["language_name"] for each in gaps})
        margins = " or ".join(map(_points, sorted({each.row["margin"] for each in gaps})))
        notes = [
            f"The margin (--margin) is the gap that you accept: {margins}. A verdict needs the "
            "gap's whole interval on one side of it. The intervals are wide enough that all of a "
            "run's verdicts hold together, with 95% confidence.",
            _COUNTED_AS_WRONG,
        ]
        title = f"Verdicts: is each language served about as well as {' or '.join(homes)}?"
        tables.append(ReadingTable(title, "Gap", gaps, cautions(gaps) + notes + _stopped(gaps)))
    if checks := [each for each in readings if each.is_of_accuracy]:
        notes = ["A score is above or below once its whole interval is, with 95% confidence."]
        notes += [_COUNTED_AS_WRONG, *cautions(checks)] * (not gaps) + _stopped(checks)
        tables.append(ReadingTable("Is each score above --min-accuracy?", "Score", checks, notes))
    return tables


def verdict_tables(rows: Sequence[ViewRow]) -> list[Table]:
    """Lay the readings out for the terminal."""
    has_many = len({row["condition"]["who"] for row in rows}) > 1

    def cells(each: Reading) -> list[Cell]:
        condition = each.row["condition"]
        return [
            Cell(_plain(condition["way"]), f"({_plain(condition['who'])})" * has_many),
            Cell(each.word),
            Cell(each.figure, f"{each.interval}  n={each.n_questions:,}", for_terminal(each.flags)),
            Cell(each.meaning),
        ]

    return [
        Table(
            table.title,
            ["Language", "Verdict", table.figure, "What it means"],
            list(map(cells, table.readings)),
            table.notes,
        )
        for table in reading_tables(rows)
    ]


def cautions(readings: Sequence[Reading]) -> list[str]:
    """Say where a pass shows less than it seems to."""
    passed = [each.row for each in readings if each.outcome == "passed"]
    found = [too_low(row, row["margin"]) for row in passed if "margin" in row]
    found += [
        f"The judge {row['judge']} was not audited, and one that accepts anything would pass "
        "every language. --audit 10 tests it."
        for row in passed
        if row["judge"] not in (None, CONTAINS) and row["is_judge_trusted"] is None
    ]
    return list(dict.fromkeys(filter(None, found)))


def too_low(row: ViewRow, reach: float) -> str | None:
    """Say so if a verdict's baseline scores within reach of chance, or of nothing."""
    if row["baseline_score"] > (row["chance"] or 0) + reach:
        return None
    scores = f"{subject(row['baseline'])} scores only {percent(row['baseline_score'])}"
    if row["chance"]:
        meaning = f"and chance is {percent(row['chance'])}, so random picks would pass. Gate"
    else:
        meaning = "so no language could be behind it. Check the answers and the judge, and gate"
    return f"{scores}, {meaning} on --min-accuracy too."


def subject(condition: ViewRow) -> str:
    """Name a labelled condition, in the same way from run to run."""
    prompts = f" with {condition['prompts']}" if condition["wording"] else ""
    route = f" ({condition['translation']} by {condition['translator']})"
    route *= bool(condition["translator"])
    return f"{condition['model']}{prompts} in {condition['language_name']}{route}"


def _verdict(row: ViewRow) -> Reading:
    against = f"{_points(row['margin'])} worse than {row['baseline']['language_name']}"
    decided = {"within": f"At most {against}.", "behind": f"More than {against}."}
    meaning = decided.get(row["verdict"]) or remedy(row)
    if not row["n_pairs"]:
        return Reading(row, meaning, "no score", "", 0)
    gap, low, high = (tenths(row[key]) for key in ("difference", "ci_low", "ci_high"))
    return Reading(row, meaning, gap, f"[{low}, {high}]", row["n_pairs"])


def _accuracy(row: ViewRow) -> Reading:
    bar = f"{row['min_accuracy'] * 100:g}% of the answers are right"
    decided = {"above": f"More than {bar}.", "below": f"Fewer than {bar}."}
    meaning = decided.get(row["verdict"]) or remedy(row)
    if not row["n_scored"]:
        return Reading(row, meaning, "no score", "", 0)
    ends = f"[{row['ci_low'] * 100:.1f}–{row['ci_high'] * 100:.1f}]"
    return Reading(row, meaning, percent(row["score"]), ends, row["n_scored"])


def _stopped(readings: list[Reading]) -> list[str]:
    return stopped_notes(each.row[side] for each in readings for side in ("condition", "baseline"))


def _points(margin: float) -> str:
    number = f"{margin * 100:g}"
    return f"{number} point{'s' * (number != '1')}"


def _plain(text: str) -> str:
    return Markup.escape(text).striptags()


_MOST_WORTH_ASKING = 10_000
_NEAR = 0.02  # Further from the bar, it is a lack of passages that makes so many needed.
_OBSTACLES = {
    "untrusted_grader": "The judge failed its audit. Try another --judge.",
    "too_many_failed": "Too many questions have no score. The view qa_unscored says why.",
    "no_shared_questions": "No question has an id of the baseline. Give translations its ids.",
}


def clearance(row: ViewRow) -> float:
    """Return how far a figure lies above its bar. One without a score lies below all others."""
    is_of_accuracy = "min_accuracy" in row
    figure = row["score" if is_of_accuracy else "difference"]
    bar = row["min_accuracy"] if is_of_accuracy else -row["margin"]
    return -math.inf if figure is None else float(figure - bar)


def remedy(row: ViewRow, more: str = "Use a larger one, with more passages.") -> str:
    """`row` is linked to its condition, and has the `n_items` that it was asked."""
    if obstacle := _OBSTACLES.get(row["reason"]) or _OBSTACLES.get(row["stop_reason"]):
        return obstacle
    n_needed, n_available = row["n_needed"], _n_available(row)
    if not n_needed or (n_needed > _MOST_WORTH_ASKING and abs(clearance(row)) < _NEAR):
        is_small = not (row["condition"]["is_sequential"] or n_available)
        return _too_near(row) + " More questions may move it: --sample auto." * is_small
    needed = f"About {_rounded_up(n_needed):,} questions would settle it"
    if n_available and n_needed > n_available:
        return f"{needed}, but the data set has only {n_available:,}. {more}"
    if n_available:
        return f"{needed}: --sample all."
    if n_needed > (n_most := row["condition"]["n_in_dataset"] or math.inf):
        return f"{needed}, but the data set has at most {n_most:,}. {more}"
    if row["condition"]["is_sequential"]:  # Room to spare costs nothing: it stops at its verdict.
        return f"{needed}: --max-sample {_rounded_up(2 * n_needed)}."
    is_apart = row["run_id"] != row["baseline"]["run_id"]
    both = f", in {row['baseline']['language_name']} too" * is_apart
    return f"{needed}{both}: --sample {_rounded_up(n_needed)}, if the data set has them."


def _too_near(row: ViewRow) -> str:
    """Name a bar in whole points that the interval lies strictly above."""
    bar = math.ceil(round(row["ci_low"] * 100, 6)) - 1
    if "min_accuracy" in row:
        passing = f" It would pass at --min-accuracy {bar / 100:g}." * (bar > 0)
        return f"The score is too near the least to tell.{passing}"
    if not row["margin"]:
        return "At --margin 0, only a language that is better than its baseline is within."
    # The interval of a sample that was given up early says little of a margin that would do.
    is_telling = bar > -100 and row["stop_reason"] != "cannot_settle"
    passing = f" It would pass at --margin {-bar / 100:g}." * is_telling
    return f"The gap is too near the margin to tell.{passing}"


def _n_available(row: ViewRow) -> int | None:
    """Return how many questions the data set has, if the run shows that."""
    condition, n_items = row["condition"], int(row["n_items"])
    if not condition["is_sequential"]:
        return n_items if n_items < (condition["sample"] or math.inf) else None
    if condition["stop_reason"] == "no_more_questions":
        return n_items
    n_at_main_look = condition["n_at_main_look"] or MAIN_LOOK
    return n_at_main_look if n_at_main_look < MAIN_LOOK else None


def _rounded_up(n: int) -> int:
    step: int = 10 ** max(0, len(str(n)) - 2)
    return -(-n // step) * step


_MOST_LINES = 250  # Two models in all of Belebele's languages. More are cut to:
_MOST_OF_A_VERDICT = 5


def verdict_lists(rows: Sequence[ViewRow]) -> list[Table]:
    """Return a table for each model and route, grouped by verdict and worst first."""
    most = _MOST_OF_A_VERDICT if len(rows) > _MOST_LINES else None
    tables = []
    for whole in reading_tables(rows):
        series = map_reduce(whole.readings, lambda each: series_of(each.row["condition"]))
        for who, mode in sorted(series):
            about = Markup(", ").join(filter(None, [who, mode])).striptags()
            title = whole.title + f" ({about})" * bool(mode or len(series) > 1)
            tables.append(_table(title, whole, series[who, mode], most))
        signs = sign_texts(flag for each in whole.readings for flag in each.flags)
        legend = "  ".join(f"{sign} {text}" for sign, text in signs.items())
        tables[-1].notes.extend(filter(None, [legend, *_meanings(whole.readings), *whole.notes]))
    return tables


def _table(title: str, whole: ReadingTable, readings: list[Reading], most: int | None) -> Table:
    groups = map_reduce(readings, lambda each: each.word)
    worded = [flag for flag in readings[0].flags if _is_worded(flag)]
    shared = [flag for flag in worded if all(flag in each.flags for each in readings)]
    rows = [_cells(each, shared) for own in groups.values() for each in own[:most]]
    counts = ", ".join(f"{len(own):,} {word}" for word, own in groups.items())
    notes = [f"{counts}.", *(f"All of these: {flag.text}." for flag in shared)]
    if chances := [each.row["chance"] for each in readings if each.row.get("chance")]:
        notes.append(f"Random picks would score {percent(fmean(chances))}.")
    is_of_accuracy = readings[0].is_of_accuracy
    if len(rows) < len(readings):
        view = "qa_accuracy_checks" if is_of_accuracy else "qa_verdicts"
        notes[0] += f" These are the worst of each. {rest_in(view)}"
    header = ["Language", "Verdict", *["Score"] * (not is_of_accuracy), whole.figure, "n"]
    return Table(title, header, rows, notes, grouped_by=header.index("Verdict"))


def _cells(reading: Reading, said: list[Flag]) -> list[Cell]:
    row, signs = reading.row, "".join(sign_texts(reading.flags))
    own = tuple(flag.text for flag in reading.flags if _is_worded(flag) and flag not in said)
    score = Cell("" if row["score"] is None else f"{percent(row['score']):>4}")
    return [
        Cell(f"{row['condition']['language_name']} {signs}".strip()),
        Cell(reading.word),
        *[score] * (not reading.is_of_accuracy),
        Cell(f"{reading.figure:>5}", reading.interval, own),
        Cell(f"{reading.n_questions:,}"),
    ]


def _is_worded(flag: Flag) -> bool:
    return flag.in_terminal and not flag.sign


def _meanings(readings: list[Reading]) -> Iterator[str]:
    """Say each kind of thing once. Of remedies that differ in a figure, give the middle one."""
    kinds = map_reduce(readings, lambda each: (each.word, re.sub(r"\d[\d,.]*", "", each.meaning)))
    for (word, _), own in kinds.items():
        conditions = [each.row["condition"] for each in own]
        if own[0].outcome != "undecided":
            yield from dict.fromkeys(f"{word}: {each.meaning}" for each in own)
        elif len({each.meaning for each in own}) == 1:
            yield f"{word} in {languages_of(conditions)}: {own[0].meaning}"
        else:
            own.sort(key=lambda each: (each.row["n_needed"] or 0, clearance(each.row)))
            middle = own[len(own) // 2]
            yield (
                f"{word} in {middle.row['condition']['language_name']}, for example: "
                f"{middle.meaning} The report has the figures of all {len(own):,} such cases."
            )
