import base64
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from aiohttp import web

from langgap.core.calls.progress import Job
from langgap.core.errors import InputError, RunStopped
from langgap.core.runs.options import RunOptions
from langgap.core.runs.run import open_run
from langgap.core.settings import Config, Settings
from langgap.core.tracklist.corpus.phrases import Count, Trace
from langgap.core.tracklist.corpus.remote import _cloud_url
from langgap.core.tracklist.stages import count_pairs
from langgap.core.tracklist.study import open_corpus
from tests.standin import Loopback, Seen

JOB = Job("count", "en", 1)
KEY = "wimbd-0123456789"
SHARDS = {"total": 2, "successful": 2, "failed": 0}
SEVEN = {"count": 7, "approx": False, "_shards": SHARDS}


class CorpusStandIn(Loopback):
    """`script` gets each request's body, and gives a reply's body, or its status and body."""

    def __init__(self):
        self.script = lambda body: SEVEN
        self.seen = []

    def routes(self):
        return [web.post("/{path:.*}", self._answer)]

    async def _answer(self, request):
        self.seen.append(Seen(request.path, dict(request.headers), await request.json()))
        reply = self.script(self.seen[-1].body)
        status, body = reply if isinstance(reply, tuple) else (200, reply)
        return web.json_response(body, status=status, headers={"Retry-After": "0"})


@pytest.fixture
def server():
    with CorpusStandIn() as server:
        yield server


@pytest.fixture
def remote(server, tmp_path, monkeypatch):
    monkeypatch.setenv("WIMBD_API_KEY", KEY)
    endpoint = {"base_url": server.url, "max_attempts": 2}
    config = Config.model_validate({"endpoints": {"infini-gram": endpoint, "wimbd": endpoint}})
    with ExitStack() as stack:

        def open_remote(name, **options):
            run = open_run("test", RunOptions(**options), Settings(tmp_path, tmp_path, config))
            return open_corpus(name, stack.enter_context(run))

        yield open_remote


@pytest.mark.parametrize(("name", "unit"), [("pile", "occurrences"), ("wimbd:c4", "documents")])
def test_a_count_is_asked_once_and_never_under_plan(server, remote, name, unit):
    planned = remote(name, plan=True)
    assert planned.count(["ear"], JOB)[0].value is None
    assert planned.trace(["ear"], 3, JOB) == [[]]
    assert not server.seen
    for _ in range(2):
        counts = remote(name).count(["ear", "?", "ear"], JOB)
        assert [count.value for count in counts] == [7, None, 7]
    assert len(server.seen) == 1
    assert planned.unit == unit


def test_infini_gram_marks_samples_and_sends_no_stray_operator(server, remote):
    server.script = lambda body: {"count": 40 * ("ache" in body["query"]), "approx": True}
    pairs = [("Ear", "ache"), ("ear", "oil"), ("ear", "nose OR")]
    sampled, none, operator = remote("dolma").count_together(pairs, JOB)
    assert sampled == Count(40, True)
    assert (none.value, none.is_approximate, operator.value) == (None, True, None)
    assert {(seen.body["index"], seen.body["query"]) for seen in server.seen} == {
        ("v4_dolma-v1_7_llama", "Ear AND ache"),
        ("v4_dolma-v1_7_llama", "ear AND oil"),
    }


def test_pairs_without_a_count_are_told_of(server, remote, caplog):
    server.script = lambda body: {"count": 40 * ("ache" in body["query"]), "approx": True}
    corpus = remote("dolma")
    row = SimpleNamespace(term="ear", answer="ache oil", ngrams=[("ache", 1), ("oil", 1)])
    with caplog.at_level("INFO", "langgap"):
        count_pairs(SimpleNamespace(run=corpus._run, corpus=corpus), [SimpleNamespace(rows=[row])])
    assert "1 of 2 pairs of term and n-gram have no count" in caplog.text


def test_infini_gram_traces_distinct_documents_from_all_shards(server, remote):
    def script(body):
        if body["query_type"] == "find":
            return {"cnt": 6, "segment_by_shard": [[10, 14], [5, 5], [20, 22]]}
        return {"doc_ix": body["s"], "spans": [["An", None], [body["query"], "0"]]}

    server.script = script
    assert remote("pile").trace(["ear"], 3, JOB) == [[Trace("0", "An ear"), Trace("2", "An ear")]]
    places = {(seen.body["s"], seen.body["rank"]) for seen in server.seen[1:]}
    assert places == {(0, 11), (0, 13), (2, 21)}


def test_wimbd_filters_on_both_phrases_and_traces(server, remote):
    corpus = remote("wimbd:docs")
    assert corpus.count_together([("inner ear", "ache")], JOB) == [Count(7)]
    [seen] = server.seen
    assert (seen.path, seen.headers["Authorization"]) == ("/docs/_count", f"ApiKey {KEY}")
    assert seen.body["query"]["bool"]["filter"] == [
        {"match_phrase": {"text": {"query": text, "slop": 0}}} for text in ("inner ear", "ache")
    ]
    hit = {"_id": "a1", "highlight": {"text": ["An\near"]}}
    server.script = lambda body: {"_shards": SHARDS, "hits": {"hits": [hit] * body["size"]}}
    assert corpus.trace(["ear"], 1, JOB) == [[Trace("a1", "An ear")]]


def matches(query, document):
    """Evaluate the part of Elasticsearch's query language that is sent."""
    [(kind, body)] = query.items()
    if kind == "bool":
        must, should, must_not = (
            [matches(each, document) for each in body.get(part, [])]
            for part in ("filter", "should", "must_not")
        )
        return all(must) and not any(must_not) and (any(should) or bool(must) or not should)
    [(field, wanted)] = body.items()
    return document.get(field) == wanted if kind == "term" else wanted["query"] in document[field]


@pytest.mark.parametrize(
    ("index", "found"),
    [
        ("c4", ["en"]),
        ("c4,oscar", ["en", "oscar"]),
        ("c*,o*", ["en", "oscar"]),
        ("oscar", ["oscar"]),
    ],
)
def test_wimbd_counts_and_traces_only_the_english_subset_of_c4(server, remote, index, found):
    documents = [
        *({"_id": name, "_index": "c4", "subset": name} for name in ("en", "en.noblocklist")),
        {"_id": "oscar", "_index": "oscar"},
    ]

    def script(body):
        asked = [each for each in documents if "*" in index or each["_index"] in index]
        hits = [each for each in asked if matches(body["query"], each | {"text": "ear ache"})]
        return {"_shards": SHARDS, "count": len(hits), "hits": {"hits": hits}}

    server.script = script
    corpus = remote(f"wimbd:{index}")
    assert corpus.count(["ear"], JOB) == [Count(len(found))]
    assert corpus.count_together([("ear", "ache")], JOB) == [Count(len(found))]
    assert [trace.document_id for trace in corpus.trace(["ear"], 5, JOB)[0]] == found
    assert bool(corpus.edition) == (index != "oscar")  # Apart from runs that counted every subset.


@pytest.mark.parametrize(
    ("name", "reply", "n_attempts", "detail"),
    [
        ("pile", {"error": "Please limit your input!"}, 1, "limit your input"),
        ("pile", (500, {"error": "Timed out"}), 2, "HTTP 500: Timed out"),
        ("pile", (429, {"message": "Slow down"}), 2, "HTTP 429"),
        ("pile", {"count": None, "approx": False}, 2, "other than a whole answer"),
        ("pile", {"count": 2**64, "approx": False}, 2, "other than a whole answer"),
        ("pile", "<html>", 2, "other than a whole answer"),
        ("wimbd:c4", (400, {"error": {"reason": f"Bad {KEY}"}}), 1, "Bad [key]"),
        ("wimbd:c4", SEVEN | {"_shards": SHARDS | {"failed": 1}}, 2, "whole answer"),
        ("wimbd:c*", SEVEN | {"_shards": dict.fromkeys(SHARDS, 0)}, 2, "whole answer"),
    ],
)
def test_a_failure_is_unknown_and_not_cached(server, remote, name, reply, n_attempts, detail):
    server.script = lambda body: reply
    [count] = remote(name).count(["ear"], JOB)
    assert (count.value, len(server.seen)) == (None, n_attempts)
    assert detail in count.detail
    server.script = lambda body: SEVEN
    assert remote(name).count(["ear"], JOB) == [Count(7)]


@pytest.mark.parametrize(
    ("name", "reply", "message"),
    [
        ("infini-gram:x", (400, {"error": "[Flask] Invalid index: x"}), "Check the index's name"),
        ("pile", (403, {"message": "Forbidden"}), "requests_per_minute"),
        ("wimbd:x", (404, {"error": {"reason": "no such index [x]"}}), "no such index"),
        ("wimbd:c4", (401, {"error": {"reason": KEY}}), r"\[key\]. Check WIMBD_API_KEY"),
    ],
)
def test_a_wrong_index_or_key_stops_the_run(server, remote, name, reply, message):
    server.script = lambda body: reply
    with pytest.raises(RunStopped, match=message):
        remote(name).count(["ear"], JOB)


def test_a_missing_key_index_or_address_is_refused(remote, monkeypatch):
    monkeypatch.delenv("WIMBD_API_KEY")
    with pytest.raises(InputError, match="WIMBD_API_KEY is not set"):
        remote("wimbd:c4")
    with pytest.raises(InputError, match="not an index's name"):
        remote("infini-gram:")
    monkeypatch.setenv("WIMBD_CLOUD_ID", "nonsense")
    with pytest.raises(InputError, match="WIMBD needs an address"):
        _cloud_url()
    monkeypatch.setenv("WIMBD_CLOUD_ID", f"a:{base64.b64encode(b'x.invalid:443$es$kb').decode()}")
    assert _cloud_url() == "https://es.x.invalid:443"
