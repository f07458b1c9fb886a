"""A cache and a ledger in format 1 are brought up to date, whole or not at all."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from langgap.core.calls.batches import BatchLedger
from langgap.core.calls.cache import Cache, Sqlite, copy_replies, open_database
from langgap.core.store.layout import Store

SECRET = "Zq81-not-for-the-record"
MODEL = "a1" * 16  # A deployment's name, which looks like a key.
OLD = {
    "text": f"אוסלו {SECRET}",
    "finish": "stop",
    "input_tokens": "12",
    "output_tokens": 3,
    "latency_seconds": 0.25,
    "sent": {"model": MODEL, "max_tokens": 5, "api_key": SECRET, "served_by": SECRET},
    "detail": None,
}
NEW = OLD | {"text": "sk-an-answer-1", "sent": {"model": "m", "id": "b2" * 16}, "received_at": 7}
WINDOW = {"window": 4096, "source": "server"}


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def url(request):
    return request.getfixturevalue("postgres") if request.param == "postgres" else None


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def write_old_cache(store, url, **replies):
    with closing(open_database(store, url)) as db:
        for key, reply in replies.items():
            Cache(db).put(key, "openai:m", "", reply)
        db.run("update format set version = 1" if url else "pragma user_version = 1")


def read(store, url, *keys):
    with closing(Cache(open_database(store, url))) as cache:
        return cache.get(keys)


def test_old_replies_keep_their_keys_and_lose_their_secrets(store, url):
    write_old_cache(store, url, old=OLD, new=NEW, window=WINDOW, long=OLD | {"text": "x" * 10**6})

    found = read(store, url, "old", "new", "window", "long")

    assert (found["old"]["text"], found["old"]["input_tokens"]) == ("אוסלו [key]", 12)
    assert found["old"]["sent"] == OLD["sent"] | {"api_key": "[key]", "served_by": "[key]"}
    assert (len(found["long"]["text"]), found["long"]["finish"]) == (100_000, "length")
    assert (found["new"], found["window"]) == (NEW, WINDOW)
    for path in store.root.glob("*.sqlite*"):
        assert SECRET.encode() not in path.read_bytes()


def test_a_reply_is_dated_by_the_run_that_got_it(store, url):
    for day, is_cached in ((1, False), (2, True)):
        (folder := store.runs_dir / f"day-{day}").mkdir(parents=True)
        run = {"started_at": datetime(1970, 1, 1 + day, tzinfo=UTC)}
        call = {"model": "openai:m", "reply": OLD["text"], "latency_seconds": 0.25}
        pq.write_table(pa.Table.from_pylist([run]), folder / "runs.parquet")
        calls = pa.Table.from_pylist([call | {"is_cached": is_cached}])
        pq.write_table(calls, folder / "calls.parquet")
    write_old_cache(store, url, known=OLD, unknown=OLD | {"latency_seconds": 0.5})

    found = read(store, url, "known", "unknown")

    assert found["known"]["received_at"] == 86_400_000_000
    assert found["unknown"]["received_at"] is None


def test_a_migration_that_breaks_off_changes_nothing_and_runs_again(store, url, monkeypatch):
    write_old_cache(store, url, a=OLD, b=OLD)
    texts = iter(['{"half": "done", "received_at": 1}'])  # The second reply finds none.
    with monkeypatch.context() as broken:
        broken.setattr("langgap.core.calls.migration.to_json", lambda _: next(texts))
        with pytest.raises(StopIteration):
            open_database(store, url)
    assert [each["text"] for each in read(store, url, "a", "b").values()] == ["אוסלו [key]"] * 2


@pytest.mark.postgres
def test_postgres_is_given_no_secret_from_an_old_file(store, postgres):
    write_old_cache(store, None, old=OLD)
    with closing(open_database(store, postgres)) as db:
        assert copy_replies(store, db) == 1
        assert SECRET not in str(Cache(db).get(["old"]))


def test_a_cache_that_is_up_to_date_is_not_read_through(store, monkeypatch):
    write_old_cache(store, None, old=OLD)
    Sqlite(store).close()
    monkeypatch.delattr("langgap.core.calls.cache.migrate_cache")
    Sqlite(store).close()


def test_a_pending_batch_is_found_under_its_masked_identity(store):
    ledger, sent = BatchLedger(store), {"api_key": SECRET}
    ledger.enter(f'https://a.invalid/v1 m {{"api_key":"{SECRET}"}}', "file-1", {"k": sent})
    ledger.enter("https://a.invalid/v1 plain", "file-2", {"other": {"model": "plain"}})
    ledger.confirm("file-1", "batch-1")
    with closing(sqlite3.connect(ledger.path)) as db:
        db.execute("pragma user_version = 0")

    assert ledger.keys('https://a.invalid/v1 m {"api_key":"[key]"}') == ["k"]
    assert ledger.keys("https://a.invalid/v1 plain") == ["other"]
    [submission] = ledger.find(["k"])
    assert (submission.batch_id, submission.sent) == ("batch-1", {"k": {"api_key": "[key]"}})
    assert SECRET.encode() not in ledger.path.read_bytes()
