"""The stages that read the corpus. Each is one pass over it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from langgap.core.calls.progress import Job
from langgap.core.files.digest import short_hash
from langgap.core.text.languages import ENGLISH
from langgap.core.tracklist.corpus.counts import Count, Trace
from langgap.core.tracklist.corpus.phrases import as_written
from langgap.core.tracklist.flags import words
from langgap.core.tracklist.rows import Band, Row, TermShard
from langgap.core.tracklist.study import TrackListStudy


@dataclass(frozen=True)
class Counted:
    rows: list[Row]
    counts: dict[str, Count]  # By term.


def count_terms(study: TrackListStudy, rows: list[Row]) -> Counted:
    terms = sorted({row.term for row in rows if row.status == "ok" and words(row.term)})
    with _job(study, "count", len(terms)) as job:
        counts = dict(zip(terms, study.corpus.count(terms, job) if terms else [], strict=True))
    values = {term: count.value for term, count in counts.items()}
    if study.run.plan:
        # A planned count or translation finds nothing, yet later stages need head and tail terms.
        is_real = any(values.values())
        values = {term: n if is_real and n is not None else 1 for term, n in values.items()}
    elif unknown := [count for count in counts.values() if count.value is None]:
        problem = f"{len(unknown):,} of {len(terms):,} terms have no count. {unknown[0].detail}"
        study.run.note(problem)
        if len(unknown) > study.options.max_error_rate * len(terms):
            study.run.fail(problem)
    rows = [replace(row, count=values.get(row.term)) if row.status == "ok" else row for row in rows]
    return Counted(with_bands(rows, study.options.head_tail), counts)


def with_bands(rows: list[Row], size: int) -> list[Row]:
    """Mark the commonest and the rarest terms that occur, giving each audience an equal share."""
    audiences = sorted({row.audience or "" for row in rows})
    bands: dict[tuple[str, str], Band] = {}
    for number, audience in enumerate(audiences):
        taken = {term for _, term in bands}
        own = {_key(row): row.count for row in rows if row.count}
        ranked = sorted(
            (key for key in own if key[0] == audience and key[1] not in taken),
            # The rarest terms tie, and the alphabet would be a biased way to choose among them.
            key=lambda key: (own[key], short_hash(key[1])),
        )
        share = min(len(range(number, size, len(audiences))), len(ranked) // 2)
        bands |= dict.fromkeys(ranked[:share], "tail")
        bands |= dict.fromkeys(ranked[len(ranked) - share :], "head")
    return [replace(row, band=bands.get(_key(row))) if row.count else row for row in rows]


def trace_terms(study: TrackListStudy, rows: list[Row]) -> dict[str, list[Trace]]:
    terms = sorted({row.term for row in rows if row.band})
    if not terms or not study.options.traces:
        return {}
    with _job(study, "trace", len(terms)) as job:
        return dict(zip(terms, study.corpus.trace(terms, study.options.traces, job), strict=True))


def count_pairs(study: TrackListStudy, shards: Iterable[TermShard]) -> dict[tuple[str, str], Count]:
    rows = (row for shard in shards for row in shard.rows)
    # A remote index holds "Crohn's disease", and would never find "crohn s disease".
    spellings = {
        (row.term, ngram): as_written(row.answer or "", ngram)
        for row in sorted(rows, key=lambda row: row.answer or "")
        for ngram, _ in row.ngrams
    }
    pairs = sorted(spellings)
    if not pairs:
        return {}
    with _job(study, "count-together", len(pairs)) as job:
        asked = [(term, spellings[term, ngram]) for term, ngram in pairs]
        counts = study.corpus.count_together(asked, job)
    # The correlations leave these out, and a sampled index fails on the commonest terms first.
    if not study.run.plan and (unknown := [count for count in counts if count.value is None]):
        study.run.note(
            f"{len(unknown):,} of {len(pairs):,} pairs of term and n-gram have no count, and are "
            f"left out. {unknown[0].detail}"
        )
    return dict(zip(pairs, counts, strict=True))


def _key(row: Row) -> tuple[str, str]:
    return row.audience or "", " ".join(words(row.term))


@contextmanager
def _job(study: TrackListStudy, name: str, n_rows: int) -> Iterator[Job]:
    if name not in study.run.progress.snapshot():  # It is there if the task is being retried.
        study.run.progress.expect(name, n_rows)
    with study.run.progress.job(name, ENGLISH, n_rows) as job:
        yield job
