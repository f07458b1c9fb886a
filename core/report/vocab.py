"""The report on vocabulary tests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Annotated

from more_itertools import map_reduce

from langgap.core.report.blocks import Article, Block, Finding, Note
from langgap.core.report.cells import (
    chop_flags,
    count_flags,
    gap_cell,
    rate_cell,
    row_of,
    tokenizer_flags,
)
from langgap.core.report.figures import counted, decimal, out_of, some_languages
from langgap.core.report.findings import (
    SideGap,
    among_gaps,
    gap_size,
    headlines,
    not_compared,
    rate_range,
    share,
    side,
)
from langgap.core.report.qa.failures import cause_of, unscored_flags
from langgap.core.report.rows import Estimate, estimate, fetch_as
from langgap.core.report.styled import joined, name, say, strong
from langgap.core.report.terminal import aside, terminal_tables
from langgap.core.report.vocab_items import NAMES, Subject, item_tables
from langgap.core.store.layout import Store
from langgap.core.summary import Cell, Flag, Table, percent
from langgap.core.text.languages import language_name
from langgap.core.vocab.options import VocabOptions
from langgap.core.warehouse.database import fetch, snapshot
from langgap.core.warehouse.engine import Snapshot

_MEASURES = {
    "accuracy": "Accuracy",
    "word_accuracy": "Words",
    "nonword_accuracy": "Non-words",
    "lextale_score": "Averaged",
}
_HINTS = {
    "cut_off": "Raise --max-tokens.",
    "no_verdict": "No answer could be read. Try --judge, --scoring likelihood or --max-tokens.",
}
_SAYINGS = {
    "better": "{} tells real words from made-up ones **better than guessing** in {}.",
    "unclear": "{} is **not shown to beat guessing** at telling real words from made-up ones "
    "in {}.",
    "worse": "{} tells real words from made-up ones **worse than guessing** in {}.",
    "yes": "{} **calls everything a word** in {}, made-up ones too.",
    "no": "{} **calls nothing a word** in {}, not even real ones.",
    "one kind": "{} was scored on real or on made-up words alone in {}, which **cannot show "
    "whether it tells them apart**.",
    "choices": "{} picks the right option for **{share}** of the questions in {}.",
    "guesses": "{} is **not shown to beat guessing** at picking the right option in {}.",
    "none": "{} has **no score** in {}, as no reply could be scored.",
}
_KINDS = {
    "choices": "Choices",
    "guesses": "Choices",
    "none": "No score",
    "unclear": "Unclear",
    "one kind": "Unclear",
}

# The parameter of each query is a run, or null for the latest run of every condition.
_OWN = "where run_id = coalesce($1, run_id)"
_ORDER = "order by test, model, scoring, is_rotated"
_RUN_SCORES = f"from vocab_run_scores {_OWN} {_ORDER}"
_GAPS = f"from vocab_gaps where coalesce($1, run_id) in (run_id, baseline_run_id) {_ORDER}"
_UNSCORED = """
    select run_id, condition_id, status, count(*) as n_rows, min(detail) as example
    from vocab_results where answer is null group by all order by n_rows desc, status
"""
_UNLIKE = """
    with latest as (from vocab_conditions where is_latest)
    select own, english
    from latest as own
    join latest as english using (family_id, kind, model, scoring, is_rotated)
    where english.language similar to 'en(-.*)?' and own.language not similar to 'en(-.*)?'
        and coalesce($1, own.run_id) in (own.run_id, english.run_id)
    order by own.test, english.test
"""
_FOLLOWED_UP = """
    select count(meaning) as n_meanings, count(*) as n_accepted
    from vocab_results where not is_word and answer = 'yes'
"""


@dataclass(frozen=True, kw_only=True)
class Score(Subject):
    """A row of vocab_scores or vocab_run_scores."""

    run_id: str
    condition_id: str
    kind: str
    language_name: str
    n_items: int
    n_scored: int
    n_unscored_rows: int
    n_chopped_rows: int
    n_judged_rows: int
    n_refused_rows: int
    accuracy: Annotated[Estimate | None, "accuracy ci_low ci_high"]
    words: Annotated[Estimate | None, "word_accuracy word_ci_low word_ci_high"]
    nonwords: Annotated[Estimate | None, "nonword_accuracy nonword_ci_low nonword_ci_high"]
    averaged: Annotated[Estimate | None, "lextale_score lextale_ci_low lextale_ci_high"]
    accuracy_floor: float
    chance: float
    d_prime: float | None
    unscored: Sequence[tuple[str, int, str | None]] = ()  # A status, its rows, and an example.


@dataclass(frozen=True, kw_only=True)
class Gap(Subject, SideGap):
    """A row of vocab_gaps."""

    condition_id: str
    baseline_condition_id: str
    baseline_test: str
    language: str
    measure: str
    score: float
    baseline_score: float

    def finding(self) -> Finding:
        text = "{} scores {} in {} than in English."
        own = say("{} on {}", percent(self.score), name(self.test))
        other = say("{} on {}", percent(self.baseline_score), name(self.baseline_test))
        detail = "{} against {}; {} The items differ, so one test may simply be harder."
        return Finding(
            say(text, self.who, gap_size(self.change.value), language_name(self.language)),
            say(detail, own, other, self.interval),
            self.doubts + self.floor_flags,
            kind="Gap",
        )


def vocab_tables(
    store: Store, run_id: str, condition_ids: list[str], options: VocabOptions
) -> list[Table]:
    """Return what a run prints. `condition_ids` gives the order of the rows."""
    with snapshot(store) as db, db.rows_of([run_id]):
        scores = fetch_as(db, Score, _RUN_SCORES, run_id)
        scores.sort(key=lambda score: condition_ids.index(score.condition_id))
        follow_ups = [
            f"{found['n_meanings']:,} of the {found['n_accepted']:,} accepted non-words have a "
            "follow-up reply, in the report and in vocab_results.meaning."
            for found in (fetch(db, _FOLLOWED_UP) if options.follow_up else [])
        ]
        return terminal_tables(_blocks(db, scores, run_id, follow_ups))


def vocab_brief(db: Snapshot, run_id: str) -> list[Block]:
    with db.rows_of([run_id]):
        scores = fetch_as(db, Score, _RUN_SCORES, run_id)
        return _blocks(db, scores, run_id)


def vocab_articles(db: Snapshot) -> list[Article]:
    scores = fetch_as(db, Score, f"from vocab_scores {_ORDER}, judge")
    about = (
        "Which words a model knows in each language, from the latest run of each test and model. "
        "A refusal is wrong. A reply in which no answer can be read is left out of the score."
    )
    with db.rows_of({score.run_id for score in scores}):
        blocks = [Note(about, "facts"), *_blocks(db, scores), *item_tables(db)]
    return [Article("Vocabulary", blocks, style="vocabulary")]


def _blocks(
    db: Snapshot, scores: list[Score], run_id: str | None = None, follow_ups: Sequence[str] = ()
) -> list[Block]:
    gaps = fetch_as(db, Gap, f"{_GAPS}, condition_id", run_id)
    unlike = not_compared(db.execute(_UNLIKE, [run_id]).fetchall())
    if any(score.n_unscored_rows for score in scores):
        unscored = map_reduce(db.execute(_UNSCORED).fetchall(), lambda r: r[:2], lambda r: r[2:])
        scores = [replace(s, unscored=unscored.get((s.run_id, s.condition_id), ())) for s in scores]
    return [
        headlines(vocab_findings(scores, gaps)),
        *(Note(joined([each.headline, each.detail], " "), "notice") for each in unlike),
        _yes_no([each for each in scores if each.kind == "yes_no"], follow_ups),
        _choices([each for each in scores if each.kind == "multiple_choice"]),
        _gaps(gaps),
        _bands(db, scores, run_id),
        _positions(db, scores, run_id),
    ]


def _choices(scores: list[Score]) -> Table:
    rows = [
        [*each.names(), rate_cell(each.accuracy), Cell(percent(each.chance)), _count(each)]
        for each in scores
    ]
    title, header = "Multiple choice, with 95% intervals", [*NAMES, "Accuracy", "Chance", "Scored"]
    return Table(title, header, rows, _notes(scores), n_labels=2)


def _yes_no(scores: list[Score], follow_ups: Sequence[str]) -> Table:
    def cells(own: Score) -> list[Cell]:
        rates = map(rate_cell, (own.words, own.nonwords, own.averaged))
        return row_of(*own.names(), *rates, decimal(own.d_prime), _count(own))

    notes = [
        "The share of real words accepted, of made-up ones (non-words) rejected, and the mean of "
        "the two. Guessing, or always answering alike, averages 50%.",
        "d′ (d-prime) is how well a model tells real words from made-up ones, whether it leans to "
        "yes or to no: 0 is guessing, 1 is like getting 69% of both right, 2 like 84%, and 3 like "
        "93%.",
        *_notes(scores),
        *follow_ups,
    ]
    header = [*NAMES, "Words", "Non-words", "Averaged", "d′", "Scored"]
    title = "Is it a word? Share right, with 95% intervals"
    return Table(title, header, list(map(cells, scores)), notes, n_labels=2)


def _count(score: Score) -> Cell:
    """Say how many items were scored, and what became of the rows behind them."""
    flags = [flag for status, n, _ in score.unscored for flag in unscored_flags(status, n)]
    if score.n_unscored_rows:
        flags.append(Flag(f"accuracy {percent(score.accuracy_floor)} if those are wrong", False))
    flags += count_flags(score.n_refused_rows, "refused") + chop_flags(score.n_chopped_rows)
    flags += count_flags(score.n_judged_rows, "read by the judge")
    flags += [replace(flag, only="terminal") for flag in score.doubts]
    return Cell(out_of(score.n_scored, score.n_items), flags=flags)


def _notes(scores: list[Score]) -> list[str]:
    examples = {status: example for each in scores for status, _, example in each.unscored}
    notes = ["Unscored rows are left out of the score, not counted as wrong."] if examples else []
    notes += [
        joined([f"{cause_of(status).title}:", name(example or ""), _HINTS.get(status, "")], " ")
        for status, example in examples.items()
        if example or status in _HINTS
    ]
    if any(tokenizer_flags(score.unreadable_share) for score in scores):
        notes.append("Where a model cannot represent a language, the score measures its tokenizer.")
    return notes


def _bands(db: Snapshot, scores: list[Score], run_id: str | None) -> Table:
    cells = {
        (row["condition_id"], row["band"]): rate_cell(estimate(row, "accuracy ci_low ci_high"))
        for row in fetch(db, f"from vocab_bands {_OWN} order by zipf desc, band", run_id)
    }
    note = (
        "A model that says yes to everything knows every band: read this beside its score on "
        "non-words."
    )
    return _grid("Words known, by frequency band", note, scores, cells)


def _positions(db: Snapshot, scores: list[Score], run_id: str | None) -> Table:
    cells = {}
    for row in fetch(db, f"from vocab_positions {_OWN} and is_rotated order by letter", run_id):
        chosen, key = percent(row["chosen_share"]), percent(row["key_share"])
        cells[row["condition_id"], row["letter"]] = Cell(strong(chosen), f"(key {key})")
    note = "How often each letter was chosen, when every option took every place."
    return _grid("Position bias", note, scores, cells)


def _grid(title: str, note: str, scores: list[Score], cells: dict[tuple[str, str], Cell]) -> Table:
    """Lay out cells, which are given by their condition and the heading of their column."""
    columns = list(dict.fromkeys(column for _, column in cells))
    rows = [
        [*each.names(), *(cells.get((each.condition_id, column), Cell("")) for column in columns)]
        for each in scores
        if any((each.condition_id, column) in cells for column in columns)
    ]
    return Table(title, [*NAMES, *columns], rows, [note], n_labels=2)


def _gaps(gaps: list[Gap]) -> Table:
    measures = [each for each in _MEASURES if any(gap.measure == each for gap in gaps)]
    rows = []
    for own in map_reduce(gaps, attrgetter("condition_id", "baseline_condition_id")).values():
        cells = {gap.measure: gap_cell(gap.change, gap.floor_flags) for gap in own}
        against = Cell(name(own[0].baseline_test))
        rows.append([*own[0].names(), against, *(cells.get(each, Cell("")) for each in measures)])
    return Table(
        "Gaps to English, in points, with 95% intervals, unpaired",
        [*NAMES, "Against", *(_MEASURES[each] for each in measures)],
        rows,
        ["The items differ between languages, so a gap may also mean that one test is harder."],
        columns_only={"Against": "page"},
        n_labels=2,
    )


def vocab_findings(scores: list[Score], gaps: list[Gap]) -> list[Finding]:
    overall = [gap for gap in gaps if gap.measure in ("accuracy", "lextale_score")]
    return among_gaps(_levels(scores), overall, "English")


def _levels(scores: list[Score]) -> Iterator[Finding]:
    for (who, outcome), own in map_reduce(scores, lambda s: (s.who, _outcome(s))).items():
        languages = some_languages(each.language_name for each in own)
        reach = rate_range([each.accuracy.value if each.accuracy else 0 for each in own])
        headline = say(_SAYINGS[outcome], who, languages, share=reach)
        yield Finding(headline, joined(map(_figures, own), " "), kind=_KINDS.get(outcome, "Words"))


def _outcome(score: Score) -> str:
    """Return the key of what is to be said of a score."""
    if score.accuracy is None:
        return "none"
    if score.kind != "yes_no":
        return "choices" if score.accuracy.low > score.chance else "guesses"
    if not (score.words and score.nonwords and score.averaged):
        return "one kind"
    if {score.words.value, score.nonwords.value} == {0, 1}:
        return "yes" if score.words.value else "no"
    above = side(score.averaged.low, score.averaged.high, of=0.5)
    return {1: "better", 0: "unclear", -1: "worse"}[above]


def _figures(score: Score) -> str:
    if score.accuracy is None:
        return say("Test {}: see the status of its rows in vocab_results.", name(score.test))
    flags = count_flags(score.n_items - score.n_scored, "left unscored") + score.doubts
    rate, items = share(score.averaged or score.accuracy), counted(score.n_scored, "item")
    text = "Test {}: {} on {}{}; chance is {}."
    return say(text, name(score.test), rate, items, aside(flags), percent(score.chance))
