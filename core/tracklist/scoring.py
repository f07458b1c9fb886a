"""The stages that read answers: BERTScore, the flags and the best n-grams."""

from dataclasses import replace

from langgap.core.calls.progress import Job
from langgap.core.runs.study import is_ok
from langgap.core.tracklist.flags import is_definition, is_echo, words
from langgap.core.tracklist.rows import Row, TermShard
from langgap.core.tracklist.study import TrackListStudy

_NGRAM_SIZES = range(2, 6)
_BEST_NGRAMS = 3


def score_shard(study: TrackListStudy, shard: TermShard, job: Job) -> TermShard:
    def score(rows: list[Row]) -> list[Row]:
        pairs = [(row.answer or "", row.reference) for row in rows]
        return list(map(_scored, rows, study.encoder.bert_scores(pairs, study.layer)))

    return shard if study.run.plan else shard.update(score)


def match_shard(study: TrackListStudy, shard: TermShard, job: Job) -> TermShard:
    """Keep the n-grams that are most like the term, for head and tail terms."""

    def match(rows: list[Row]) -> list[Row]:
        if study.run.plan:
            return [replace(row, ngrams=_planned(row)) for row in rows]
        candidates = [ngrams(row.answer or "") for row in rows]
        # Both sides are spelt alike, so that case and punctuation add no distance.
        terms = [" ".join(words(row.term)) for row in rows]
        pairs = [(term, each) for term, own in zip(terms, candidates, strict=True) for each in own]
        found = iter(study.sentence_encoder.similarities(pairs))
        matched = []
        for row, own in zip(rows, candidates, strict=True):
            ranked = sorted([(each, next(found)) for each in own], key=lambda pair: -pair[1])
            matched.append(replace(row, ngrams=tuple(ranked[:_BEST_NGRAMS])))
        return matched

    return shard.update(match, lambda row: is_ok(row) and row.band)


def ngrams(text: str) -> list[str]:
    """Return a text's distinct runs of two to five words."""
    found = words(text)
    runs = (found[at : at + n] for n in _NGRAM_SIZES for at in range(len(found) - n + 1))
    return list(dict.fromkeys(map(" ".join, runs)))


def _planned(row: Row) -> tuple[tuple[str, float], ...]:
    return tuple((f"{row.answer} {number}", 0.0) for number in range(_BEST_NGRAMS))


def _scored(row: Row, found: list[float] | None) -> Row:
    if found is None:
        detail = "The encoder finds no token in the answer, or none in the reference."
        return replace(row, status="no_verdict", detail=detail)
    answer = row.answer or ""
    return replace(
        row,
        score_precision=found[0],
        score_recall=found[1],
        score=found[2],
        is_echo=is_echo(row.term, answer),
        is_unasked_definition=None if row.type == "DEF" else is_definition(row.term, answer),
    )
