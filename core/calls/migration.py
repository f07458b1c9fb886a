"""Bring an older cache or batch ledger up to date, so that their readers know one format.

A database takes the steps that it lacks when it is opened, in the one transaction that also raises
its version. No step changes a key, so nothing is paid for twice.
"""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC
from functools import cache
from typing import Any

from langgap.core.calls.keys import masked, secrets_in, without_echoes
from langgap.core.calls.reply import Reply
from langgap.core.files.digest import to_json
from langgap.core.store.layout import CACHE_VERSION, Store

Run = Callable[..., list[Any]]  # As `Database.run`.

_UNDATED = """
    select key, model, reply from replies where key > ? and reply not like ? order by key limit 1000
"""
_NAMES = ("model", "served_by", "batch")  # These may look like keys, and are none.


def migrate_cache(run: Run, version: int, store: Store | None) -> None:
    """Take the steps after `version`. The store, if at hand, tells when replies came."""
    for step in _CACHE_STEPS[version - 1 :]:
        step(run, store)


def migrate_ledger(db: sqlite3.Connection) -> None:
    """Mask the keys that an `extra_body` put into a ledger without a version."""
    if db.execute("pragma user_version").fetchone()[0]:
        return
    db.execute("pragma secure_delete = on")
    with db:
        db.execute("begin immediate")
        for key, identity, sent in db.execute("select key, identity, sent from pending").fetchall():
            address, brace, fields = identity.partition(" {")
            if brace:
                identity = f"{address} {to_json(masked(json.loads('{' + fields)))}"
            row = [identity, json.dumps(_masked_settings(json.loads(sent))), key]
            db.execute("update pending set identity = ?, sent = ? where key = ?", row)
        db.execute(f"pragma user_version = {CACHE_VERSION}")


def _clean_and_date_replies(run: Run, store: Store | None) -> None:
    """Give each reply without `received_at` its date, and clean it as a new one is on arrival."""
    dates = cache(lambda: dict(_arrivals(store)) if store else {})
    last = ""
    while rows := run(_UNDATED, last, '%"received_at":%'):
        last = rows[-1][0]
        for key, model, text in rows:
            if "finish" not in (fields := json.loads(text)):  # A server's stated window.
                continue
            reply = Reply(**fields)
            date = dates().get(hash((model, reply.text, reply.latency_seconds)))
            if "model" in reply.sent:  # A hosted model's settings, which include its `extra_body`.
                secrets = secrets_in({k: v for k, v in reply.sent.items() if k not in _NAMES})
                reply = without_echoes(replace(reply, sent=_masked_settings(reply.sent)), secrets)
            reply = replace(reply.storable(reply.token_limit), received_at=date)
            run("update replies set reply = ? where key = ?", to_json(reply.stored()), key)


def _arrivals(store: Store) -> Iterator[tuple[int, int]]:
    """Yield a hash of each reply that a stored run got, with that run's start in microseconds."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    for folder in store.run_folders().values():
        with suppress(OSError, pa.ArrowException):  # Its replies then stay undated.
            [run] = pq.read_table(folder / "runs.parquet", columns=["started_at"]).to_pylist()
            date = round(run["started_at"].replace(tzinfo=UTC).timestamp() * 1e6)
            columns = ["model", "reply", "latency_seconds", "is_cached"]
            for call in pq.read_table(folder / "calls.parquet", columns=columns).to_pylist():
                if not call["is_cached"]:
                    yield hash((call["model"], call["reply"], call["latency_seconds"])), date


def _masked_settings(sent: dict[str, Any]) -> dict[str, Any]:
    return {name: each if name in _NAMES else masked(each, name) for name, each in sent.items()}


# The first leads from version 1 to 2. A new step goes last, and raises `CACHE_VERSION`.
_CACHE_STEPS = (_clean_and_date_replies,)
