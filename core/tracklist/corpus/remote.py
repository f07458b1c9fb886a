"""Corpora behind a service, infini-gram's or WIMBD's, asked through the call cache."""

import base64
import json
import os
import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, TypeVar

import httpx2

from langgap.core.calls.caller import Service
from langgap.core.calls.endpoint import PassingFault, PendingCall, checked_address, retry_after
from langgap.core.calls.money import Price, Usage
from langgap.core.calls.network import (
    check_proxy_status,
    client_options,
    connection_fault,
    may_pass,
)
from langgap.core.calls.progress import Job
from langgap.core.calls.reply import Deliver, Reply
from langgap.core.errors import InputError, RunStopped
from langgap.core.runs.run import Run
from langgap.core.settings import CONFIG_NAME
from langgap.core.tracklist.corpus.phrases import (
    NO_WORDS,
    Corpus,
    Count,
    Trace,
    normalise,
    one_line,
)

Json = dict[str, Any]
T = TypeVar("T")

_INFINI_GRAM_URL = "https://api.infini-gram.io"
_INFINI_GRAM_INDEXES = {"pile": "v4_piletrain_llama", "dolma": "v4_dolma-v1_7_llama"}
# The service's largest, which come closest to "in one document" and sample least.
_WIDEST = {"max_diff_tokens": 1000, "max_clause_freq": 500_000}
_SNIPPET_TOKENS = 80
_OPERATOR = re.compile(r"(?<!\S)(AND|OR)(?!\S)")
_MOST_HITS = 10_000  # Elasticsearch refuses more.


@dataclass(frozen=True, slots=True)
class Question:
    text: str  # What the table of calls shows as the prompt.
    path: str
    body: Json


class RemoteIndex(Corpus):
    """What the services share. Opening one sends nothing."""

    def __init__(
        self, service: str, index: str, run: Run, default_url: Callable[[], str], key_env: str = ""
    ) -> None:
        if not re.fullmatch(r"\w[\w.*,-]*", index, re.ASCII):
            raise InputError(f"'{index}' is not an index's name. Write {service}:INDEX.")
        self.name = f"{service}:{index}"
        self._index = index
        self._run = run
        self._endpoint = run.providers.endpoint(service)
        self._section = f"[endpoints.{service}] in {CONFIG_NAME}"
        settings = self._endpoint.settings
        self._url = checked_address(
            settings.base_url or default_url(), f"base_url under {self._section}"
        )
        self._key_env = settings.api_key_env or key_env
        key = run.providers.keys.require(self._key_env) if self._key_env else None
        self._headers = {"Authorization": f"ApiKey {key}"} if key else {}

    def count_together(self, groups: Sequence[Sequence[str]], job: Job) -> list[Count]:
        answers = self._ask(list(map(self._counting, groups)), self._read_count, job)
        return [Count(None, detail=each) if isinstance(each, str) else each for each in answers]

    @abstractmethod
    def _counting(self, phrases: Sequence[str]) -> Question | str:
        """Return the question that counts one phrase, or two together, or why there is none."""

    @abstractmethod
    def _read_count(self, answer: Json) -> Count: ...

    def _ask(
        self, questions: Sequence[Question | str], read: Callable[[Json], T], job: Job
    ) -> list[T | str]:
        """Return each question's answer as read, or why there is none. A text is its own reason.

        `read` must raise KeyError, TypeError or ValueError on an answer that is not to be kept.
        """
        service: Service[Question] = Service(
            self.name,
            f"{self.name} {self._url}",
            self._run.namespace,
            Price(character=0),
            partial(self._send, read),
            lambda question: {"prompt": question.text, "to": question.path, "body": question.body},
            lambda question: Usage(),
        )
        asked = [each for each in questions if isinstance(each, Question)]
        calls = self._run.providers.caller.call(service, asked, job)
        found = (_answer(call.reply, read) for call in calls)
        return [each if isinstance(each, str) else next(found) for each in questions]

    def _note_failures(self, answers: Sequence[object]) -> None:
        faults = [each for each in answers if isinstance(each, str)]
        if faults and not self._run.plan:
            self._run.note(f"{self.name}: {len(faults):,} look-ups for traces failed. {faults[0]}")

    def _send(
        self, read: Callable[[Json], Any], questions: Sequence[Question], deliver: Deliver
    ) -> None:
        limits = httpx2.Limits(max_connections=self._endpoint.concurrency)
        client = httpx2.AsyncClient(
            headers=self._headers, limits=limits, timeout=None, **client_options(self._url)
        )
        try:
            pending_calls = [
                PendingCall(partial(self._attempt, client, read, each)) for each in questions
            ]
            self._endpoint.send(pending_calls, deliver)
        finally:
            self._endpoint.wait_for(client.aclose())

    async def _attempt(
        self, client: httpx2.AsyncClient, read: Callable[[Json], Any], question: Question
    ) -> Reply:
        try:
            response = await client.post(f"{self._url}/{question.path}", json=question.body)
        except httpx2.HTTPError as error:
            raise connection_fault(error, self._url, self._url) from None
        check_proxy_status(response.status_code, self._url)
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if not response.is_success or (isinstance(answer, dict) and "error" in answer):
            return Reply("", "error", sent=question.body, detail=self._refusal(response, answer))
        try:
            read(answer)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise PassingFault(f"{self.name} sent something other than a whole answer.") from None
        return Reply(json.dumps(answer), "stop", sent=question.body)

    def _refusal(self, response: httpx2.Response, answer: object) -> str:
        """Return why this question was refused. Raise if a retry may pass, or no question will."""
        status = response.status_code
        error = answer.get("error", answer) if isinstance(answer, dict) else response.text
        if isinstance(error, dict):
            error = error.get("reason", error)
        said = f"HTTP {status}: {self._run.providers.keys.quote(str(error))}".rstrip(".!") + "."
        if status in (401, 403) and self._key_env:
            raise RunStopped(f"{self.name} refused the key. {said} Check {self._key_env}.")
        if status == 403:
            raise RunStopped(
                f"{self.name} refused the request. {said} If it limits the rate, set "
                f"requests_per_minute under {self._section}, and run again."
            )
        if response.is_redirect or status in (401, 404, 405) or "Invalid index" in said:
            raise RunStopped(
                f"{self._url} does not serve {self.name}. {said} Check the index's name, "
                f"and base_url under {self._section}."
            )
        if may_pass(status):
            wait = retry_after(response.headers)
            raise PassingFault(said, is_rate_limit=status == 429, retry_after=wait, is_free=True)
        return said


def _whole_number(value: object) -> int:
    if type(value) is not int or not 0 <= value < 2**63:
        raise ValueError(value)
    return value


def _answer(reply: Reply, read: Callable[[Json], T]) -> T | str:
    if reply.finish == "stop":
        return read(json.loads(reply.text))
    return reply.detail or "Not asked under --plan."


class InfiniGram(RemoteIndex):
    """A `Corpus` of occurrences: case-sensitive, and at its tokenizer's boundaries."""

    unit = "occurrences"

    def __init__(self, index: str, run: Run) -> None:
        super().__init__(
            "infini-gram", _INFINI_GRAM_INDEXES.get(index, index), run, lambda: _INFINI_GRAM_URL
        )

    def trace(self, terms: Sequence[str], limit: int, job: Job) -> list[list[Trace]]:
        """Fetch the documents of `limit` occurrences. Some may lie in the same document."""
        finds = [self._question("find", [term]) for term in terms]
        found = self._ask(finds, _segments, Job(job.stage, job.language, 0))
        owners, questions = [], []
        for at, answer in enumerate(found):
            for shard, rank in [] if isinstance(answer, str) else _spread(answer, limit):
                where = {"s": shard, "rank": rank, "max_disp_len": _SNIPPET_TOKENS}
                owners.append(at)
                questions.append(self._question("get_doc_by_rank", [terms[at]], **where))
        documents = self._ask(questions, _infini_gram_trace, job)
        traces: list[dict[str, Trace]] = [{} for _ in terms]
        for at, trace in zip(owners, documents, strict=True):
            if not isinstance(trace, str):
                traces[at].setdefault(trace.document_id, trace)
        self._note_failures([*found, *documents])
        return [list(each.values()) for each in traces]

    def _counting(self, phrases: Sequence[str]) -> Question | str:
        """Ask for a count. Two phrases count where they lie within 1,000 tokens, in a document."""
        return self._question("count", phrases, **(_WIDEST if phrases[1:] else {}))

    def _read_count(self, answer: Json) -> Count:
        value, is_approximate = _whole_number(answer["count"]), bool(answer["approx"])
        if is_approximate and not value:
            return Count(None, True, "infini-gram found none in a sample, which is not a zero.")
        return Count(value, is_approximate)

    def _question(self, kind: str, phrases: Sequence[str], **options: int) -> Question | str:
        # An empty query would give the size of the corpus.
        if not all(map(normalise, phrases)):
            return str(NO_WORDS.detail)
        if any(map(_OPERATOR.search, phrases)):
            return "infini-gram reads AND and OR as operators. Write them in lower case."
        query = " AND ".join(map(one_line, phrases))
        body = {"index": self._index, "query_type": kind, "query": query, **options}
        return Question(query, "", body)


def _segments(answer: Json) -> list[range]:
    return [range(*map(_whole_number, (start, end))) for start, end in answer["segment_by_shard"]]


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


def _infini_gram_trace(answer: Json) -> Trace:
    # Each span is decoded alone, which drops the space before it.
    text = " ".join(span for span, _ in answer["spans"])
    return Trace(str(_whole_number(answer["doc_ix"])), one_line(text))


class Wimbd(RemoteIndex):
    """A `Corpus` of documents in Elasticsearch, matched by the index's own analyser."""

    unit = "documents"

    def __init__(self, index: str, run: Run) -> None:
        super().__init__("wimbd", index, run, _cloud_url, "WIMBD_API_KEY")
        self._subset = _subset_filters(index)
        self.edition = "en" if self._subset else ""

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
        answers = self._ask(questions, _wimbd_traces, job)
        self._note_failures(answers)
        return [[] if isinstance(answer, str) else answer for answer in answers]

    def _counting(self, phrases: Sequence[str]) -> Question | str:
        return self._question("_count", phrases, {})

    def _read_count(self, answer: Json) -> Count:
        _require_whole(answer)
        return Count(_whole_number(answer["count"]))

    def _question(self, action: str, phrases: Sequence[str], options: Json) -> Question | str:
        if not all(map(normalise, phrases)):
            return str(NO_WORDS.detail)
        texts = [one_line(phrase) for phrase in phrases]
        filters = [{"match_phrase": {"text": {"query": text, "slop": 0}}} for text in texts]
        body = {"query": {"bool": {"filter": [*filters, *self._subset]}}, **options}
        return Question(" AND ".join(texts), f"{self._index}/{action}", body)


def _subset_filters(index: str) -> list[Json]:
    """Return the filters that keep the C4 index to the corpus itself, its subset `en`."""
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
    """Refuse a partial answer. Elasticsearch sends 200 also if shards failed or none matched."""
    shards = answer["_shards"]
    is_cut_short = answer.get("timed_out") or answer.get("terminated_early")
    if is_cut_short or shards["failed"] or not 0 < shards["total"] <= shards["successful"]:
        raise ValueError(shards)


def _wimbd_traces(answer: Json) -> list[Trace]:
    _require_whole(answer)
    return [
        Trace(str(hit["_id"]), one_line(" ".join(hit.get("highlight", {}).get("text", []))))
        for hit in answer["hits"]["hits"]
    ]
