import bz2
import gzip
import json
import lzma
import random
import re
import unicodedata
from contextlib import ExitStack

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from langgap.core.calls.progress import Job
from langgap.core.errors import InputError, RunStopped
from langgap.core.runs.options import RunOptions
from langgap.core.runs.run import open_run
from langgap.core.settings import Config, Settings
from langgap.core.tracklist.corpus import files, local
from langgap.core.tracklist.corpus.local import scan
from langgap.core.tracklist.corpus.phrases import (
    Trace,
    as_written,
    normalise,
    normalise_padded,
    snippet,
)
from langgap.core.tracklist.study import open_corpus

JOB = Job("count", "en", 1)
TEXTS = ["A year of EAR-ache, ear ache.", "Inner ear", "ache"]
LINES = "".join(json.dumps({"text": text}) + "\n" for text in TEXTS).encode()
PACKERS = {
    "": bytes,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.fixture
def new_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    where = Settings(tmp_path, tmp_path / ".store", Config())
    with ExitStack() as stack:
        yield lambda: stack.enter_context(open_run("test", RunOptions(), where))


@pytest.fixture
def passes(monkeypatch):
    seen = []

    def watch(path, label, column, queries, *rest):
        seen.append((label, queries))
        return scan(path, label, column, queries, *rest)

    monkeypatch.setattr(local, "scan", watch)
    return seen


def values(counts):
    return [count.value for count in counts]


def assert_equals_a_regular_expression(corpus, texts, terms):
    texts = [unicodedata.normalize("NFC", text).lower() for text in texts]
    holders = {}
    for term in terms:
        words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", term).lower())
        # The look-behind follows the first word, which lets `re` skip ahead to it.
        first = rf"{words[0]}(?<![^\W_]{words[0]})"
        pattern = re.compile(r"[\W_]+".join([first, *words[1:]]) + r"(?![^\W_])")
        holders[term] = {at for at, text in enumerate(texts) if pattern.search(text)}
    pairs = list(zip(terms, terms[1:] + terms[:1], strict=True))
    assert values(corpus.count(terms, JOB)) == [len(holders[term]) for term in terms]
    together = [len(holders[a] & holders[b]) for a, b in pairs]
    assert values(corpus.count_together(pairs, JOB)) == together
    return together


def test_counts_in_medquad_equal_a_regular_expression(real_data, new_run):
    folder = real_data / "raw" / "corpus"
    with gzip.open(folder / "medquad.jsonl.gz") as file:
        texts = [json.loads(line)["text"] for line in file]
    rng, terms = random.Random(0), ["ear"]
    while len(terms) < 201:
        words = rng.choice(texts).split()
        start = rng.randrange(len(words))
        if re.search(r"[^\W_]", term := " ".join(words[start : start + rng.randint(1, 3)])):
            terms.append(term)
    together = assert_equals_a_regular_expression(open_corpus(str(folder), new_run()), texts, terms)
    assert sum(map(bool, together)) > 50


WORDS = st.sampled_from(["ear", "year", "EAR", "éar", "e\u0301ar", "ÉAR", "a", "אוזן", "2"])
GAPS = st.sampled_from([" ", "  ", "-", ", ", "\n", "_", "’", "\u00a0", " — ", ""])


def phrases(least, most):
    pieces = st.lists(st.tuples(WORDS, GAPS).map("".join), min_size=least, max_size=most)
    return pieces.map("".join)


@pytest.mark.slow
@settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(st.lists(phrases(0, 12), min_size=1, max_size=8), st.lists(phrases(1, 3), max_size=8))
def test_accents_and_overlaps_count_as_by_a_regular_expression(tmp_path, new_run, texts, terms):
    (tmp_path / "c.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in texts))
    overlapping = [*terms, "ear", "ear ear", "éar", *(t for t in texts if t)]
    assert_equals_a_regular_expression(open_corpus("c.jsonl", new_run()), texts, overlapping)


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=HealthCheck)
@given(st.lists(st.text(), min_size=1, max_size=4))
def test_documents_and_terms_are_normalised_alike(texts):
    expected = [f" {normalise(text)} ".replace("  ", " ").encode() for text in texts]
    assert normalise_padded(texts) == expected


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("Crohn’s  DISEASE!", "crohn s disease"),
        ("Straße ΟΔΌΣ İlaç", "strasse οδόσ ilaç"),
        ("ﬁ\u00adbre Ｂ₁₂ Tylenol™ cancer²", "fibre b12 tylenol cancer ²"),
        ("患有HIV。", "患 有 hiv"),
        ("ไข้", "ไ ข ้"),
        ("मधुमेह, סוכרת", "मधुमेह סוכרת"),
    ],
)
def test_normalising(text, form):
    assert normalise(text) == form


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files_are_read_whole_or_refused(tmp_path, new_run, suffix):
    pack = PACKERS[suffix]
    (tmp_path / f"a.jsonl{suffix}").write_bytes(pack(b"\xef\xbb\xbf" + LINES) + pack(LINES))
    (tmp_path / f"b.txt{suffix}").write_bytes(pack("\r\n\r\n".join(TEXTS).encode()))
    counts = open_corpus(".", new_run()).count(["ear", "ear ache", "ear ache ear", "x", "?"], JOB)
    assert values(counts) == [6, 3, 3, 0, None]
    if suffix:
        (tmp_path / f"cut.jsonl{suffix}").write_bytes(pack(LINES * 2000)[:-9])
        with pytest.raises(InputError, match=r"cut\.jsonl.* cannot be read"):
            open_corpus(".", new_run()).count(["ear"], JOB)


def test_traces_run_across_batches_and_files(tmp_path, new_run, monkeypatch):
    monkeypatch.setattr(local, "_BATCH_DOCUMENTS", 1)
    (tmp_path / "a.jsonl").write_bytes(LINES.replace(b'"text"', b'"body"'))
    table = pa.table({"id": [7, 8, 9, 10], "body": ["他有糖尿病。", None, "ear", "ear"]})
    pq.write_table(table, tmp_path / "b.parquet")
    run = new_run()
    assert open_corpus("*.*", run, column="body").trace(["ear", "糖尿", "x"], 3, JOB) == [
        [Trace("a.jsonl:1", TEXTS[0]), Trace("a.jsonl:2", TEXTS[1]), Trace("9", "ear")],
        [Trace("7", "他有糖尿病。")],
        [],
    ]
    assert [file.path.name for file in run.inputs] == ["a.jsonl", "b.parquet"]


@pytest.mark.parametrize("filler", ["a year, élan… ", "他有病。", "ไข้หวัด"])
def test_a_snippet_shows_the_match_as_written(filler):
    found = snippet(f"{filler * 500} Inner-EAR {filler * 500}", "inner ear")
    assert "Inner-EAR" in found
    assert len(found) < 400


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("Use an **X-ray** scan.", "an X-ray scan"),
        ("他有糖尿病。", "糖尿病"),
        ("โรคไข้หวัด", "ไข้"),
        ("Die Große Straße", "Große Straße"),
    ],
)
def test_a_phrase_is_found_again_as_written(text, written):
    assert as_written(text, normalise(written)) == written


def test_broken_lines_are_skipped_and_named_on_every_run(tmp_path, new_run, monkeypatch, caplog):
    monkeypatch.setattr(files, "_LONGEST_LINE_MIB", 1)
    broken = [b'{"text": "ear', b'{"text": "ear \xff"}', b"[]", b'{"text": 3}', b"x" * 2**21, b"{}"]
    (tmp_path / "c.jsonl").write_bytes(b"\n".join([*broken, rb'{"text": "ear \ud800"}', LINES]))
    for _ in range(2):
        caplog.clear()
        with caplog.at_level("INFO", "langgap"):
            corpus = open_corpus("c.jsonl", new_run())
            assert values(corpus.count(["ear"], JOB)) == [3]
        assert "c.jsonl: skipped 6 broken (line 1: it is not JSON; line 2: it is not" in caplog.text
    assert corpus.trace(["ear"], 1, JOB) == [[Trace("c.jsonl:7", "ear ?")]]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nowhere/*", "There is no corpus"),
        ("", "There is no corpus"),
        ("c.csv", "holds no corpus file"),
        ("empty.txt", "holds no document"),
        ("wide.txt", "line 1: it is not UTF-8"),
        ("c.jsonl", r"line 1: there is no column 'body' \(found: 'text'\)"),
        ("list.json", "opens a JSON list"),
        ("c.parquet", "there is no column 'body'"),
        ("bad.parquet", "cannot be read"),
    ],
)
def test_an_unusable_corpus_is_refused_when_opened(tmp_path, new_run, name, message):
    for each in ("c.csv", "c.jsonl", "bad.parquet"):
        (tmp_path / each).write_bytes(LINES)
    (tmp_path / "empty.txt").touch()
    (tmp_path / "list.json").write_text('[\n{"body": "ear"},\n{"body": "ache"}\n]')
    (tmp_path / "wide.txt").write_text("\n".join(TEXTS), encoding="utf-16")
    pq.write_table(pa.table({"text": TEXTS}), tmp_path / "c.parquet")
    with pytest.raises(InputError, match=message):
        open_corpus(name, new_run(), column="body")


def test_only_new_terms_and_new_content_are_read(tmp_path, new_run, passes):
    def count(*terms):
        passes.clear()
        return values(open_corpus(".", new_run()).count(terms, JOB))

    (tmp_path / "a.jsonl").write_bytes(LINES)
    assert count("ear") == count("EAR!") == [2]
    assert not passes
    assert count("ear", "year", "inner") == [2, 1, 1]
    assert passes == [("a.jsonl", [("inner",), ("year",)])]
    (tmp_path / "b.jsonl").write_bytes(LINES)
    assert count("ear") == [4]
    assert passes == [("b.jsonl", [("ear",)])]
    (tmp_path / "b.jsonl").write_bytes(LINES.replace(b"Inner ear", b"Inner eye"))
    assert count("ear") == [3]


def test_a_file_that_changes_during_a_run_stops_it(tmp_path, new_run):
    (tmp_path / "c.jsonl").write_bytes(LINES)
    corpus = open_corpus("c.jsonl", new_run())
    (tmp_path / "c.jsonl").write_bytes(LINES * 2)
    with pytest.raises(RunStopped, match="changed during the run"):
        corpus.count(["ear"], JOB)


def test_a_halted_pass_ends_within_a_batch_and_keeps_no_count(tmp_path, new_run, monkeypatch):
    monkeypatch.setattr(local, "_BATCH_DOCUMENTS", 1)
    (tmp_path / "c.jsonl").write_bytes(LINES)
    run, job, batches = new_run(), Job("count", "en", 1), []
    job.advance = lambda share: batches.append(run.providers.halt.set())
    with pytest.raises(RunStopped, match="was stopped"):
        open_corpus("c.jsonl", run).count(["ear"], job)
    assert len(batches) == 1
    assert values(open_corpus("c.jsonl", new_run()).count(["ear"], JOB)) == [2]
