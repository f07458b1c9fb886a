"""Occurrences in an infini-gram index: case-sensitive, and at its tokenizer's boundaries."""

import re
from collections.abc import Sequence

from langgap.core.calls.progress import Job
from langgap.core.runs.run import Run
from langgap.core.tracklist.corpus.counts import NO_WORDS, Count, Trace, Unit
from langgap.core.tracklist.corpus.phrases import normalise, one_line
from langgap.core.tracklist.corpus.remote import Json, Question, RemoteIndex, whole_number

_URL = "https://api.infini-gram.io"
_INDEXES = {"pile": "v4_piletrain_llama", "dolma": "v4_dolma-v1_7_llama"}
# The service's largest, which come closest to "in one document" and sample least.
_WIDEST = {"max_diff_tokens": 1000, "max_clause_freq": 500_000}
_SNIPPET_TOKENS = 80
_OPERATOR = re.compile(r"(?<!\S)(AND|OR)(?!\S)")


class InfiniGram(RemoteIndex):
    """Implements `Corpus`."""

    unit: Unit = "occurrences"

    def __init__(self, index: str, run: Run) -> None:
        super().__init__("infini-gram", _INDEXES.get(index, index), run, lambda: _URL)

    def count(self, terms: Sequence[str], job: Job) -> list[Count]:
        return self._counts([self._question("count", [term]) for term in terms], _count, job)

    def count_together(self, pairs: Sequence[tuple[str, str]], job: Job) -> list[Count]:
        """Count the places where the phrases lie within 1,000 tokens, in one document."""
        questions = [self._question("count", pair, **_WIDEST) for pair in pairs]
        return self._counts(questions, _count, job)

    def trace(self, terms: Sequence[str], limit: int, job: Job) -> list[list[Trace]]:
        """Fetch the documents of `limit` occurrences. Some may lie in the same document."""
        finds = [self._question("find", [term]) for term in terms]
        found = self.ask(finds, _segments, Job(job.stage, job.language, 0))
        owners, questions = [], []
        for at, answer in enumerate(found):
            for shard, rank in [] if isinstance(answer, str) else _spread(answer, limit):
                where = {"s": shard, "rank": rank, "max_disp_len": _SNIPPET_TOKENS}
                owners.append(at)
                questions.append(self._question("get_doc_by_rank", [terms[at]], **where))
        documents = self.ask(questions, _trace, job)
        traces: list[dict[str, Trace]] = [{} for _ in terms]
        for at, trace in zip(owners, documents, strict=True):
            if not isinstance(trace, str):
                traces[at].setdefault(trace.document_id, trace)
        faults = [each for each in (*found, *documents) if isinstance(each, str)]
        if faults and not self._run.plan:
            self._run.note(f"{self.name}: {len(faults):,} look-ups for traces failed. {faults[0]}")
        return [list(each.values()) for each in traces]

    def _question(self, kind: str, phrases: Sequence[str], **options: int) -> Question | str:
        # An empty query would give the size of the corpus.
        if not all(map(normalise, phrases)):
            return str(NO_WORDS.detail)
        if any(map(_OPERATOR.search, phrases)):
            return "infini-gram reads AND and OR as operators. Write them in lower case."
        query = " AND ".join(map(one_line, phrases))
        body = {"index": self._index, "query_type": kind, "query": query, **options}
        return Question(query, "", body)


def _count(answer: Json) -> Count:
    value, is_approximate = whole_number(answer["count"]), bool(answer["approx"])
    if is_approximate and not value:
        return Count(None, True, "infini-gram found none in a sample, which is not a zero.")
    return Count(value, is_approximate)


def _segments(answer: Json) -> list[range]:
    return [range(*map(whole_number, (start, end))) for start, end in answer["segment_by_shard"]]


def _spread(segments: list[range], limit: int) -> list[tuple[int, int]]:
    """Pick shards and ranks evenly. Ranks sort by the words that follow, so neighbours agree."""
    total = sum(map(len, segments))
    n_picks = min(limit, total)
    picks = []
    for number in range(n_picks):
        offset = (2 * number + 1) * total // (2 * n_picks)
        for shard, ranks in enumerate(segments):
            if 0 <= offset < len(ranks):
                picks.append((shard, ranks[offset]))
            offset -= len(ranks)
    return picks


def _trace(answer: Json) -> Trace:
    # Each span is decoded alone, which drops the space before it.
    text = " ".join(span for span, _ in answer["spans"])
    return Trace(str(whole_number(answer["doc_ix"])), one_line(text))
