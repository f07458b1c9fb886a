"""Store what a tracklist run found, with its correlations, for which SQL has no exact p-value."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import product
from typing import Any

from langgap.core.files.digest import short_hash
from langgap.core.store.schemas import SCHEMAS
from langgap.core.store.writer import Record
from langgap.core.tracklist.corpus.phrases import Count, Trace, words
from langgap.core.tracklist.study import TrackListStudy
from langgap.core.tracklist.terms import FLAGS, Row, TermShard

Together = Mapping[tuple[str, str], Count]
Point = tuple[str, float, float]  # A term, x and y.

_RESULT_COLUMNS = SCHEMAS["tracklist_results"].names


def store_corpus(
    study: TrackListStudy, counts: Mapping[str, Count], traces: Mapping[str, Sequence[Trace]]
) -> None:
    add, corpus = study.run.writer.add, {"corpus": study.corpus_name, "unit": study.corpus.unit}
    add("term_counts", ({**corpus, "term": term, **_count(n)} for term, n in counts.items()))
    for term, own in traces.items():
        add("term_traces", ({"corpus": study.corpus_name, "term": term, **asdict(t)} for t in own))


def store_answers(study: TrackListStudy, shards: Sequence[TermShard], together: Together) -> None:
    for model in study.options.model_names():
        rows = [row for shard in shards if shard.condition.model == model for row in shard.rows]
        ngrams = [each for row in rows for each in _ngrams(row, together)]
        key = {"condition_id": study.condition_id(model)}
        for table, records in [
            ("tracklist_conditions", [_condition(study, model)]),
            ("tracklist_results", list(map(_result, rows))),
            ("tracklist_ngrams", ngrams),
            ("tracklist_correlations", [*_with_frequency(rows), *_with_cooccurrence(ngrams)]),
        ]:
            study.run.writer.add(table, ({**key, **record} for record in records))


def _count(count: Count) -> Record:
    return {"count": count.value, "is_approximate": count.is_approximate, "detail": count.detail}


def _condition(study: TrackListStudy, model: str) -> Record:
    return {
        "setup_id": study.setup_id,
        "terms": study.options.terms,
        "corpus": study.corpus_name,
        "unit": study.corpus.unit,
        "model": model,
        "translator": study.options.translator_name(),
        "labeller": study.labeller,
        "judge": study.options.judge_name(),
        "encoder": study.encoder.name,
        "layer": study.layer,
        "sentence_encoder": study.sentence_encoder.name,
    }


def _result(row: Row) -> Record:
    record = row.columns(_RESULT_COLUMNS)
    record |= {FLAGS[each.name]: not each.passed for each in row.checks if each.passed is not None}
    if row.answer is None:
        record["is_chopped"] = None
    if row.status == "ok":
        # Letters at both ends keep a spreadsheet from reading it as a number or a date.
        record["answer_id"] = f"x{short_hash(row.question or '', row.reference, row.answer or '')}x"
    return record


def _ngrams(row: Row, together: Together) -> Iterator[Record]:
    for rank, (ngram, similarity) in enumerate(row.ngrams, 1):
        count = together[row.term, ngram]
        is_known = row.count and count.value is not None
        yield {
            "item_id": row.item_id,
            "term": row.term,
            "audience": row.audience,
            "band": row.band,
            "rank": rank,
            "ngram": ngram,
            "similarity": similarity,
            "is_inside_term": f" {ngram} " in f" {' '.join(words(row.term))} ",
            "term_count": row.count,
            "probability": (count.value or 0) / (row.count or 1) if is_known else None,
            **_count(count),
        }


def _with_frequency(rows: list[Row]) -> Iterator[Record]:
    """Correlate the score with log frequency, by type and audience and over all of either."""
    groups: dict[tuple[str | None, ...], list[Point]] = defaultdict(list)
    for row in rows:
        if row.count and row.score is not None:
            for key in product({None, row.type}, {None, row.audience}):
                groups[key].append((row.term, math.log(row.count), row.score))
    for (kind, audience), points in groups.items():
        yield {"measure": "frequency", "type": kind, "audience": audience, **correlate(points)}


def _with_cooccurrence(ngrams: list[Record]) -> Iterator[Record]:
    """Correlate an n-gram's similarity to the term with how often the two occur together."""
    groups: dict[tuple[Any, ...], dict[tuple[str, str], Point]] = defaultdict(dict)
    for each in ngrams:
        if each["probability"] is not None:
            point = (each["term"], each["similarity"], each["probability"])
            scopes = {True, each["is_inside_term"]}
            for key in product({None, each["band"]}, {None, each["audience"]}, scopes):
                # Rows that share a term often share its n-grams too.
                groups[key][each["term"], each["ngram"]] = point
    for (band, audience, is_inside_included), points in groups.items():
        group = {"band": band, "audience": audience, "is_inside_included": is_inside_included}
        yield {"measure": "cooccurrence", **group, **correlate(list(points.values()))}


def correlate(points: Sequence[Point]) -> dict[str, float | None]:
    """Return both coefficients, each with its p-value and 95% interval, where they exist.

    Points about one term are not independent, so p and the interval count each term once.
    """
    from scipy import stats  # type: ignore[import-untyped]

    xs, ys = [x for _, x, _ in points], [y for _, _, y in points]
    n = len({term.lower() for term, _, _ in points})
    found: dict[str, float | None] = {"n_points": len(points), "n_terms": n}
    if n < 3 or any(max(values) - min(values) < 1e-6 for values in (xs, ys)):
        return found
    for name, test in [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)]:
        found[name] = r = float(test(xs, ys).statistic)
        p = 2 * float(stats.beta.sf((1 + abs(r)) / 2, n / 2 - 1, n / 2 - 1))
        # Two of the n! orders match perfectly by chance, to which the approximation gives p = 0.
        found[f"{name}_p"] = max(p, 2 * math.exp(-math.lgamma(n + 1))) if name == "spearman" else p
        if n > 3 and abs(r) < 1:
            # Fisher's transformation, with Bonett and Wright's variance for ranks.
            variance = (1 + r * r / 2 if name == "spearman" else 1) / (n - 3)
            reach = stats.norm.ppf(0.975) * math.sqrt(variance)
            found[f"{name}_ci_low"] = math.tanh(math.atanh(r) - reach)
            found[f"{name}_ci_high"] = math.tanh(math.atanh(r) + reach)
    return found
