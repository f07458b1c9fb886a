"""Documents in one of WIMBD's Elasticsearch indexes, matched by the index's own analyser."""

import base64
import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

from langgap.core.calls.progress import Job
from langgap.core.errors import InputError
from langgap.core.runs.run import Run
from langgap.core.settings import CONFIG_NAME
from langgap.core.tracklist.corpus.counts import NO_WORDS, Count, Trace, Unit
from langgap.core.tracklist.corpus.phrases import normalise, one_line
from langgap.core.tracklist.corpus.remote import Json, Question, RemoteIndex, whole_number

_MOST_HITS = 10_000  # Elasticsearch refuses more.


class Wimbd(RemoteIndex):
    """Implements `Corpus`."""

    unit: Unit = "documents"

    def __init__(self, index: str, run: Run) -> None:
        super().__init__("wimbd", index, run, _cloud_url, "WIMBD_API_KEY")
        self._subset = _subset_filters(index)
        self.edition = "en" if self._subset else ""

    def count(self, terms: Sequence[str], job: Job) -> list[Count]:
        return self._counts([self._question("_count", [term], {}) for term in terms], _count, job)

    def count_together(self, pairs: Sequence[tuple[str, str]], job: Job) -> list[Count]:
        return self._counts([self._question("_count", pair, {}) for pair in pairs], _count, job)

    def trace(self, terms: Sequence[str], limit: int, job: Job) -> list[list[Trace]]:
        # Elasticsearch cuts the snippets, so that the cache does not fill with whole documents.
        options = {
            "size": min(limit, _MOST_HITS),
            "_source": False,
            "track_total_hits": False,
            "highlight": {
                "fields": {"text": {"number_of_fragments": 1, "fragment_size": 300}},
                "pre_tags": [""],
                "post_tags": [""],
                "max_analyzed_offset": 999_999,  # Without it, one longer document fails a shard.
            },
        }
        questions = [self._question("_search", [term], options) for term in terms]
        answers = self.ask(questions, _traces, job)
        faults = [each for each in answers if isinstance(each, str)]
        if faults and not self._run.plan:
            self._run.note(f"{self.name}: {len(faults):,} terms were not traced. {faults[0]}")
        return [[] if isinstance(answer, str) else answer for answer in answers]

    def _question(self, action: str, phrases: Sequence[str], options: Json) -> Question | str:
        if not all(map(normalise, phrases)):
            return str(NO_WORDS.detail)
        texts = [one_line(phrase) for phrase in phrases]
        filters = [{"match_phrase": {"text": {"query": text, "slop": 0}}} for text in texts]
        body = {"query": {"bool": {"filter": [*filters, *self._subset]}}, **options}
        return Question(" AND ".join(texts), f"{self._index}/{action}", body)


def _subset_filters(index: str) -> list[Json]:
    """The C4 index holds further subsets beside the corpus, which is the one named `en`."""
    english: Json = {"term": {"subset": "en"}}
    if index == "c4":
        return [english]
    if any(fnmatchcase("c4", pattern) for pattern in index.split(",")):
        other_index = {"bool": {"must_not": [{"term": {"_index": "c4"}}]}}
        return [{"bool": {"should": [english, other_index]}}]
    return []


def _cloud_url() -> str:
    """Decode Elastic's cloud id: a label, a colon, and `domain$cluster$kibana` in Base64."""
    try:
        encoded = os.environ["WIMBD_CLOUD_ID"].strip().rpartition(":")[2]
        domain, cluster = base64.b64decode(f"{encoded}==").decode("ascii").split("$")[:2]
    except (KeyError, ValueError):
        raise InputError(
            "WIMBD needs an address. Set WIMBD_CLOUD_ID to the cloud_id that its authors sent "
            f"you, or base_url under [endpoints.wimbd] in {CONFIG_NAME}."
        ) from None
    return f"https://{cluster}.{domain}"


def _require_whole(answer: Json) -> None:
    """Elasticsearch answers 200 with what it has, also if shards failed or none matched."""
    shards = answer["_shards"]
    is_cut_short = answer.get("timed_out") or answer.get("terminated_early")
    if is_cut_short or shards["failed"] or not 0 < shards["total"] <= shards["successful"]:
        raise ValueError(shards)


def _count(answer: Json) -> Count:
    _require_whole(answer)
    return Count(whole_number(answer["count"]))


def _traces(answer: Json) -> list[Trace]:
    _require_whole(answer)
    return [
        Trace(str(hit["_id"]), one_line(" ".join(hit.get("highlight", {}).get("text", []))))
        for hit in answer["hits"]["hits"]
    ]
