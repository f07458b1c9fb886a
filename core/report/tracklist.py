"""The report on TrackList: answers by the type of query and the frequency of its term."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from typing import Annotated, NamedTuple

from more_itertools import map_reduce

from langgap.core.report.blocks import Article, Block, Dot, Finding, Mark, Note, Plot, Section
from langgap.core.report.cells import rate_cell, row_of
from langgap.core.report.figures import DASH, counted, decimal, moment, number, out_of
from langgap.core.report.findings import headlines, share, side
from langgap.core.report.history import let_stand
from langgap.core.report.rows import Estimate, fetch_as
from langgap.core.report.styled import joined, name, say
from langgap.core.report.terminal import terminal_tables
from langgap.core.store.layout import Store
from langgap.core.summary import Cell, Table, ViewRow, p_text, percent
from langgap.core.warehouse.database import Database, fetch, snapshot
from langgap.core.warehouse.engine import Snapshot

_MOST_SETUPS = 6
_MOST_DOTS = 400  # For each model and query type.
_ASKED_FOR = {
    "DEF": "a definition",
    "EX": "examples",
    "DEN": "another name",
    "PARA": "a paraphrase",
    "EXP": "an explanation",
}
_BANDS = "Head terms are the commonest in the corpus, and tail terms the rarest."
_LINKS = {
    1: "{} comes **closer to the reference answer for common terms** than for rare ones.",
    -1: "{} comes **closer to the reference answer for rare terms** than for common ones.",
    0: "For {}, **no link is shown** between how common a term is and how close the answer comes "
    "to the reference.",
}

_SETUPS = """
    select
        setup_id, terms, corpus, unit, translator, encoder, layer,
        max(started_at) as latest_at,
        list(condition_id) as condition_ids,
        list(run_id) as run_ids
    from tracklist_conditions where is_latest
    group by setup_id, terms, corpus, unit, translator, encoder, layer
    order by latest_at desc
"""
_OWN = "where list_contains(?, condition_id)"
_BY_TYPE = f"list_position({list(_ASKED_FOR)}, type) nulls last"
_SCORES = f"from tracklist_scores {_OWN} order by model, audience nulls first, {_BY_TYPE}"
_COOCCURRENCE = f"""
    from tracklist_cooccurrence {_OWN} order by model, audience nulls first, band nulls first
"""
_HALLUCINATIONS = f"""
    from tracklist_hallucinations {_OWN}
    order by model, condition_id, is_model_labelled, band nulls first
"""
_ANSWERS = f"""
    select model, type, term, count, score from tracklist_results
    {_OWN} and is_latest and count > 0 and score is not null
    qualify row_number() over (partition by condition_id, type order by item_id) <= {_MOST_DOTS}
    order by {_BY_TYPE}, item_id, model
"""


class _Figure(NamedTuple):
    """A score or a correlation. Too few terms give it no interval."""

    value: float
    low: float | None
    high: float | None
    p: float | None = None


@dataclass(frozen=True)
class _Correlated:
    condition_id: str
    model: str
    audience: str | None
    n_points: int
    n_terms: int
    pearson: Annotated[_Figure | None, "pearson pearson_ci_low pearson_ci_high pearson_p"]


@dataclass(frozen=True)
class Score(_Correlated):
    """A row of tracklist_scores."""

    type: str | None  # None for all types together.
    corpus: str
    unit: str
    labeller: str | None
    score: Annotated[_Figure | None, "score ci_low ci_high"]
    n_items: int
    n_scored: int
    n_echoes: int
    n_chopped: int
    n_unasked_definitions: int
    n_zero_counts: int
    spearman: Annotated[_Figure | None, "spearman spearman_ci_low spearman_ci_high spearman_p"]


@dataclass(frozen=True)
class _Cooccurrence(_Correlated):
    band: str | None
    is_inside_included: bool


@dataclass(frozen=True)
class Hallucinations:
    """A row of tracklist_hallucinations."""

    condition_id: str
    model: str
    terms: str
    judge: str | None  # None for the user's own labels.
    band: str | None  # None for both together.
    n_answers: int
    n_labelled: int
    rate: Annotated[Estimate | None, "rate ci_low ci_high"]


def tracklist_tables(store: Store, run_id: str) -> list[Table]:
    """Return what a run prints."""
    with snapshot(store) as db:
        return terminal_tables(tracklist_brief(db, run_id))


def tracklist_brief(db: Snapshot, run_id: str) -> list[Block]:
    with db.rows_of([run_id]):
        let_stand(db, run_id)
        own = db.execute("select condition_id from tracklist_conditions where run_id = ?", [run_id])
        return _blocks(db, [each for (each,) in own.fetchall()])


def hallucination_table(db: Database, condition_ids: list[str]) -> Table:
    return _hallucinations(fetch_as(db, Hallucinations, _HALLUCINATIONS, condition_ids))


def tracklist_articles(db: Snapshot) -> list[Article]:
    """Return an article for each of the latest setups."""
    setups, articles = fetch(db, _SETUPS), []
    for place, setup in enumerate(setups[:_MOST_SETUPS], 1):
        with db.rows_of(setup["run_ids"]):
            blocks = [_about(setup), *_blocks(db, setup["condition_ids"])]
            blocks += _plots(db, setup["condition_ids"], setup["unit"])
        if place == _MOST_SETUPS < len(setups):
            text = "This report leaves out the {}; the view `tracklist_scores` has all."
            blocks.append(Note(say(text, counted(len(setups) - place, "oldest setup")), "facts"))
        articles.append(Article("Answers by query type and frequency", blocks, style="tracklist"))
    return articles


def _about(setup: ViewRow) -> Note:
    terms, translator, layer = setup["terms"], setup["translator"], setup["layer"]
    origin = name(terms) + " (model-written)" * (terms == "sample")
    origin += say(", translated by {}", name(translator)) if translator else ""
    encoder = name(setup["encoder"]) + (", last layer" if layer is None else f", layer {layer}")
    text = (
        "Whether a model explains common terms better than rare ones (TrackList). Terms from {}, "
        "counted in {}. BERTScore by {}. The counts tell what a model has read only if it was "
        "trained on this corpus. Setup `{}`, last run {}."
    )
    corpus, when = name(setup["corpus"]), moment(setup["latest_at"])
    return Note(say(text, origin, corpus, encoder, setup["setup_id"], when), "facts")


def _blocks(db: Database, condition_ids: list[str]) -> list[Block]:
    """Return the findings and tables of conditions that differ only in their model."""
    scores = fetch_as(db, Score, _SCORES, condition_ids)
    rates = fetch_as(db, Hallucinations, _HALLUCINATIONS, condition_ids)
    n_grams = fetch_as(db, _Cooccurrence, _COOCCURRENCE, condition_ids)
    tables = _scores(scores), _frequency(scores), _cooccurrence(n_grams), _hallucinations(rates)
    return [headlines(tracklist_findings(scores, rates)), *tables]


def _scores(scores: list[Score]) -> Table:
    rows = []
    for own in scores:
        defines = None if own.type == "DEF" else own.n_unasked_definitions
        counts = out_of(own.n_scored, own.n_items), own.n_echoes, own.n_chopped, defines
        rows.append(row_of(*_group(own, own.type or "all"), _cell(own.score, digits=3), *counts))
    used = dict.fromkeys(each.type for each in scores if each.type)
    notes = [
        "BERTScore is how close an answer is in meaning to the reference answer, up to 1.",
        " ".join(f"{each} asks for {_ASKED_FOR[each]}." for each in used),
        "An echo only repeats the term. Defines: a definition where none was asked for.",
    ]
    if scores and scores[0].labeller:
        notes.append(f"The query types are model-labelled, by {scores[0].labeller}.")
        if len(used) == 1:
            notes.append("It gave every term the same type. A stronger --labeller may not.")
    header = ["Model", "Type", "BERTScore", "Scored", "Echoes", "Chopped", "Defines"]
    return Table("BERTScore F1 by query type, with 95% intervals", header, rows, notes)


def _frequency(scores: list[Score]) -> Table:
    rows = []
    for own in scores:
        figures = _cell(own.pearson), _cell(own.spearman), _size(own), own.n_zero_counts
        rows.append(row_of(*_group(own, own.type or "all"), *figures))
    notes = [
        "Pearson and Spearman (by ranks) are correlations: 0 is no link, and 1 a perfect one. "
        f"Frequency is {each.unit} in {each.corpus}. Terms that never occur are left out."
        for each in scores[:1]
    ]
    header = ["Model", "Type", "Pearson", "Spearman", "n", "Zero count"]
    return Table("BERTScore against log frequency, with 95% intervals", header, rows, notes)


def _cooccurrence(found: list[_Cooccurrence]) -> Table:
    key = attrgetter("condition_id", "audience", "band")
    outside = {key(each): _cell(each.pearson) for each in found if not each.is_inside_included}
    rows = []
    for own in (each for each in found if each.is_inside_included):
        figures = _cell(own.pearson), _size(own), outside.get(key(own))
        rows.append(row_of(*_group(own, own.band or "both"), *figures))
    note = (
        "An n-gram is a few words in a row from an answer. One inside the term always occurs with "
        f"it, so the last column leaves those out. {_BANDS}"
    )
    header = ["Model", "Terms", "Pearson", "n", "Outside the term"]
    return Table("An n-gram's similarity to the term against co-occurrence", header, rows, [note])


def _hallucinations(rates: list[Hallucinations]) -> Table:
    rows = []
    for own in rates:
        by = Cell(name(own.judge), "(model-labelled)") if own.judge else "you"
        figures = rate_cell(own.rate) if own.rate else None, out_of(own.n_labelled, own.n_answers)
        model = Cell(name(own.model), detail=name(own.terms))
        rows.append(row_of(model, by, own.band or "both", *figures))
    header = ["Model", "Labelled by", "Terms", "Hallucinated", "Labelled"]
    return Table("Hallucinations, with 95% intervals", header, rows, [_BANDS])


def _group(each: _Correlated, label: str) -> list[Cell]:
    return [Cell(name(each.model)), Cell(label, name(each.audience or ""))]


def _size(each: _Correlated) -> Cell:
    terms = f"({counted(each.n_terms, 'term')})" if each.n_terms != each.n_points else ""
    return Cell(number(each.n_points), terms)


def _cell(figure: _Figure | None, digits: int = 2) -> Cell:
    if figure is None:
        return Cell(DASH)
    value, low, high, p = figure
    ends = "" if low is None else f"[{decimal(low, digits)}, {decimal(high, digits)}]"
    return Cell(decimal(value, digits), joined([ends, "" if p is None else p_text(p)], " "))


def _plots(db: Database, condition_ids: list[str], unit: str) -> list[Section]:
    """Return a plot for each type of query, on axes that all share."""
    if not (answers := fetch(db, _ANSWERS, condition_ids)):
        return []
    n_decades = max(1, math.ceil(math.log10(max(row["count"] for row in answers))))
    decades = range(0, n_decades + 1, math.ceil(n_decades / 4))
    lowest = min(0.8, math.floor(min(row["score"] for row in answers) * 5) / 5)
    models = sorted({row["model"] for row in answers})
    marks = {model: Mark(n, "speck", is_hollow=n % 2 == 1) for n, model in enumerate(models)}

    def dot(row: ViewRow) -> Dot:
        x, y = math.log10(row["count"]) / n_decades, (row["score"] - lowest) / (1 - lowest)
        return Dot(x, y, marks[row["model"]], f"{row['term']}: {decimal(row['score'])}")

    plots = [
        Plot(
            f"{kind}: BERTScore",
            f"{unit.capitalize()} in the corpus, on a log scale",
            f"BERTScore against frequency for {kind}. The tables above have the correlations.",
            {decade / n_decades: number(10**decade) for decade in decades},
            {step / 4: decimal(lowest + step / 4 * (1 - lowest)) for step in range(5)},
            dots,
            legend=[(mark, name(model)) for model, mark in marks.items()],
        )
        for kind, dots in map_reduce(answers, itemgetter("type"), dot).items()
    ]
    lead = (
        f"A dot is an answer. Each chart shows up to {_MOST_DOTS} for each model, drawn at random."
    )
    return [Section("Score against frequency", [Note(lead), *plots])]


def tracklist_findings(scores: list[Score], rates: list[Hallucinations]) -> list[Finding]:
    """Say what the rows of one setup show."""
    scores = [row for row in scores if row.audience is None]
    return [
        *(_link(row) for row in scores if row.type is None),
        *_types(scores),
        *_invented([row for row in rates if row.n_labelled]),
    ]


def _link(row: Score) -> Finding:
    """Say whether common terms get better answers."""
    pearson, spearman = row.pearson, row.spearman
    if not (pearson and spearman) or pearson.low is None or spearman.low is None:
        text = "For {}, **it cannot be told** whether common terms get better answers."
        detail = "That takes more scored terms of varied frequency. The corpus has {} of them."
        return Finding(say(text, name(row.model)), detail.format(row.n_terms), kind="Unclear")
    # One outlier can carry Pearson's coefficient, so the ranks must agree.
    link = side(pearson.low, pearson.high)
    if link != side(spearman.low, spearman.high):
        link = 0
    found = ("{} (95% interval {} to {})".format(*map(decimal, way)) for way in (pearson, spearman))
    detail = "On {}, the correlation is {}, and by ranks {}. {}".format(
        counted(row.n_terms, "term"),
        *found,
        "It does not show a cause." if link else "That does not show that there is none.",
    )
    return Finding(say(_LINKS[link], name(row.model)), detail, kind="Link" if link else "Unclear")


def _types(scores: list[Score]) -> Iterator[Finding]:
    """Hold each model's best type of query against its worst."""
    for model, own in map_reduce(scores, attrgetter("model")).items():
        known = [(row.score, _ASKED_FOR[row.type]) for row in own if row.type and row.score]
        if len(known) < 2:
            continue
        (worst, worst_at), *_, (best, best_at) = sorted(known, key=lambda each: each[0].value)
        figures = f"{decimal(best.value, 3)} against {decimal(worst.value, 3)}"
        if best.low is not None and worst.high is not None and best.low > worst.high:
            text = "{} comes closer to the reference **when asked for {} than for {}**."
            detail = f"BERTScore {figures}, and their 95% intervals do not overlap."
            yield Finding(say(text, name(model), best_at, worst_at), detail, kind="Gap")
        else:
            text = "For {}, **no difference is shown** between its best and worst type of query."
            detail = (
                f"Asked for {best_at} and for {worst_at}, BERTScore is {figures}. Their 95% "
                "intervals overlap, or there are too few terms for one."
            )
            if best.high is not None and worst.low is not None:
                detail += f" No difference larger than {decimal(best.high - worst.low, 3)}."
            yield Finding(say(text, name(model)), detail, kind="Unclear")


def _invented(rates: list[Hallucinations]) -> Iterator[Finding]:
    for own in map_reduce(rates, attrgetter("condition_id", "judge")).values():
        bands, contrast = {row.band: row.rate for row in own if row.rate}, ""
        [both] = (row for row in own if row.band is None)
        if {"head", "tail"} <= bands.keys():
            contrast = "No difference between rare and common terms is shown."
            if bands["tail"].is_above(bands["head"]):
                contrast = "It is higher for rare terms than for common ones."
            elif bands["head"].is_above(bands["tail"]):
                contrast = "It is higher for common terms than for rare ones."
        by = say("model-labelled by {}", name(both.judge)) if both.judge else "you labelled"
        text = "{} makes something up in **{}** of the answers {}."
        answers = counted(both.n_labelled, "answer")
        yield Finding(
            say(text, name(both.model), percent(bands[None].value), by),
            f"{share(bands[None])} of {answers} on the commonest and rarest terms. {contrast}",
            kind="Invented",
        )
