"""Exact document counts in a user's files, cached by the files' content."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, TypeVar

import polars as pl
from more_itertools import constrained_batches

from langgap.core.calls.progress import Job
from langgap.core.datasets.items import SourceFile
from langgap.core.errors import InputError, RunStopped
from langgap.core.files.digest import fingerprint
from langgap.core.runs.run import Run
from langgap.core.tracklist.corpus.files import (
    Document,
    file_format,
    find_files,
    has_documents,
    opened,
    place,
    read_documents,
)
from langgap.core.tracklist.corpus.phrases import (
    NO_WORDS,
    Corpus,
    Count,
    Trace,
    normalise,
    normalise_padded,
    one_line,
    snippet,
)

T = TypeVar("T")
Check = Callable[[], None]  # Raises if the work is no longer wanted.
Query = tuple[str, ...]  # One normalised phrase, or two that a document must both hold.

_MAX_THREADS = 4
_BATCH_CHARACTERS = 2**22
_BATCH_DOCUMENTS = 20_000
_NAMED_FAULTS = 5


class Findings(TypedDict):
    counts: list[int]  # By query.
    traces: list[list[tuple[str, str]]]  # By query: documents' ids and snippets.
    skipped: str  # A note on the broken documents. Empty without any.


class LocalCorpus(Corpus):
    """Files on disk, read once for all the phrases that the cache lacks."""

    unit = "documents"

    def __init__(self, name: str, run: Run, column: str) -> None:
        self.name = name
        self._run = run
        self._column = column
        paths, others = find_files(name)
        self._paths = [path for path in paths if has_documents(path, column)]
        if not self._paths:
            raise InputError(f"{name} holds no document. Name another corpus.")
        if others:
            run.note(f"{name}: left out {len(others):,} of another kind, such as {others[0]}.")
        if any(file_format(path) == "text" for path in self._paths):
            run.note(f"{name}: each line of a .txt file counts as one document.")
        root = Path(os.path.commonpath([path.absolute().parent for path in self._paths]))
        self._labels = {path: path.absolute().relative_to(root).as_posix() for path in self._paths}
        self._stamps = {path: _stamp(path) for path in self._paths}
        self._hashes = dict(zip(self._paths, self._each_file(_sha256), strict=True))
        run.inputs.extend(SourceFile(path, sha256) for path, sha256 in self._hashes.items())
        self.edition = fingerprint(sorted(self._hashes.values()))
        self._key = fingerprint([self._file_key(path) for path in self._paths])

    def count_together(self, groups: Sequence[Sequence[str]], job: Job) -> list[Count]:
        answers = self._answers(groups, 0, job)
        return [Count(answer["count"]) if answer else NO_WORDS for answer in answers]

    def trace(self, terms: Sequence[str], limit: int, job: Job) -> list[list[Trace]]:
        answers = self._answers([(term,) for term in terms], limit, job)
        return [[Trace(*each) for each in answer["traces"]] if answer else [] for answer in answers]

    def _answers(
        self, groups: Sequence[Sequence[str]], limit: int, job: Job
    ) -> list[dict[str, Any] | None]:
        """Answer from the cache, with one pass for the rest. None is for a wordless phrase."""
        store = self._run.cache
        queries = [tuple(dict.fromkeys(map(normalise, group))) for group in groups]
        keys = {query: fingerprint(self._key, query, limit) for query in queries if all(query)}
        answers = {query: store.recall(key) for query, key in keys.items()}
        if missing := sorted(query for query, answer in answers.items() if answer is None):
            for query, answer in zip(missing, self._pass(missing, limit, job), strict=True):
                answers[query] = store.remember(keys[query], answer.copy)
        for path in self._paths:
            if broken := store.recall(self._file_key(path)):
                self._run.note(f"{path}: {broken}")
        return [answers.get(query) for query in queries]

    def _pass(self, queries: list[Query], limit: int, job: Job) -> list[dict[str, Any]]:
        n_bytes = sum(size for size, _ in self._stamps.values())
        asked = fingerprint(queries, limit)

        def read(path: Path, check: Check) -> Findings:
            def on_batch(n_read: int) -> None:
                check()
                job.advance(n_read / n_bytes)

            findings = scan(path, self._labels[path], self._column, queries, limit, on_batch)
            if _stamp(path) != self._stamps[path]:
                raise RunStopped(f"{path} changed during the run. Run again once it is complete.")
            return findings

        def recall_or_read(path: Path, check: Check) -> Findings:
            # Kept file by file too, so that a stopped pass or a grown corpus reads only the rest.
            key = self._file_key(path)
            findings: Findings = self._run.cache.remember(key + asked, partial(read, path, check))
            self._run.cache.remember(key, lambda: findings["skipped"])
            return findings

        answers: list[dict[str, Any]] = [{"count": 0, "traces": []} for _ in queries]
        for found in self._each_file(recall_or_read):
            for answer, n, traces in zip(answers, found["counts"], found["traces"], strict=True):
                answer["count"] += n
                answer["traces"] += traces[: limit - len(answer["traces"])]
        return answers

    def _each_file(self, work: Callable[[Path, Check], T]) -> Iterator[T]:
        """Work on files in threads. Hashing, unpacking and matching release Python's lock."""
        is_over = threading.Event()

        def check() -> None:
            if is_over.is_set() or self._run.providers.halt.is_set():
                raise RunStopped("The run was stopped.")

        threads = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS))
        try:
            yield from threads.map(lambda path: work(path, check), self._paths)
        finally:
            is_over.set()
            threads.shutdown(cancel_futures=True)

    def _file_key(self, path: Path) -> str:
        return fingerprint("corpus", self._hashes[path], self._labels[path], self._column)


def _sha256(path: Path, check: Check) -> str:
    digest = hashlib.sha256()
    with opened(path) as file:
        while chunk := file.read(2**22):
            check()
            digest.update(chunk)
    return digest.hexdigest()


def _stamp(path: Path) -> tuple[int, int]:
    with opened(path) as file:
        status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns


def scan(
    path: Path,
    label: str,
    column: str,
    queries: Sequence[Query],
    limit: int,
    on_batch: Callable[[int], None],
) -> Findings:
    """Count each query's documents, and trace the first `limit`. `on_batch` gets bytes read."""
    # With the spaces around it, a phrase matches only whole words.
    phrases = pl.Enum(sorted({f" {phrase} " for query in queries for phrase in query}))
    wanted = pl.DataFrame(
        {
            "phrase": [f" {query[0]} " for query in queries],
            "other": [f" {query[1]} " if query[1:] else None for query in queries],
        },
        schema={"phrase": phrases, "other": phrases},
    ).with_row_index("query")
    counts = [0] * len(queries)
    traces: list[list[tuple[str, str]]] = [[] for _ in queries]
    faults: list[str] = []
    n_broken = n_read = 0
    with opened(path) as file:
        for batch in _batches(read_documents(path, file, column)):
            broken = [each for each in batch if each.fault]
            n_broken += len(broken)
            for each in broken[: _NAMED_FAULTS - len(faults)]:
                faults.append(f"{place(path, each.number)}: {each.fault}")
            hits = _hits([each.text for each in batch], phrases, wanted)
            for at, n_hits in hits["query"].value_counts().iter_rows():
                counts[at] += n_hits
            if limit:
                for at, row in hits.sort("row").group_by("query").head(limit).iter_rows():
                    if len(traces[at]) < limit:
                        traces[at].append(_trace(batch[row], label, queries[at][0]))
            position = n_read if file.closed else file.tell()
            on_batch(position - n_read)
            n_read = position
    named = "; ".join([*faults, "and more"] if n_broken > len(faults) else faults)
    skipped = f"skipped {n_broken:,} broken ({named})." if n_broken else ""
    return Findings(counts=counts, traces=traces, skipped=skipped)


def _batches(documents: Iterable[Document]) -> Iterator[Sequence[Document]]:
    return constrained_batches(
        documents, _BATCH_CHARACTERS, _BATCH_DOCUMENTS, lambda each: len(each.text), strict=False
    )


def _hits(texts: list[str], phrases: pl.Enum, wanted: pl.DataFrame) -> pl.DataFrame:
    """Return a `query` and a `row` for each text that answers a query."""
    padded = pl.Series("phrase", normalise_padded(texts), pl.Binary).cast(pl.String)
    found = (
        padded.str.extract_many(phrases.categories.implode(), overlapping=True)
        .list.unique()
        .to_frame()
        .with_row_index("row")
        .explode("phrase")
        .cast({"phrase": phrases})
    )
    hits = found.join(wanted, on="phrase")
    alone, paired = hits.filter(pl.col("other").is_null()), hits.drop_nulls("other")
    both = paired.join(found, left_on=["other", "row"], right_on=["phrase", "row"], how="semi")
    return pl.concat([alone, both]).select("query", "row")


def _trace(document: Document, label: str, phrase: str) -> tuple[str, str]:
    name = f"{label}:{document.number}" if document.id in (None, "") else str(document.id)
    return one_line(name), snippet(document.text, phrase)
