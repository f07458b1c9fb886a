"""The cache's database on a PostgreSQL server, in the schema `langgap`."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from langgap.core.calls.migration import migrate_cache
from langgap.core.errors import InputError, LanggapError, RunStopped
from langgap.core.store.layout import CACHE_VERSION, Store

_DIALECT = {
    "{listed}": "select value from json_array_elements_text(?::json)",
    "{unless_locked}": "for update skip locked",
    "{bytes}": "octet_length",
    "?": "%s",
}
_CLIENT = {
    "connect_timeout": "10",
    "application_name": "langgap",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "4",
}
_SESSION = """
    set search_path = langgap;
    set default_transaction_isolation = 'read committed';
    -- As in SQLite, a commit survives a killed client without waiting for the disk.
    set synchronous_commit = off;
    -- A machine that vanishes loses its claims within about half a minute.
    set tcp_keepalives_idle = 10;
    set tcp_keepalives_interval = 5;
    set tcp_keepalives_count = 4;
    -- Every query has an index, though the statistics of a new table may not show its worth.
    set enable_seqscan = off;
    set jit = off;
"""
_OWN_TABLES = """
    create table if not exists format (version integer not null);
    create table if not exists copied_files (path text primary key, state text not null);
"""
_CHECK_SERVER = "Check the server, and run again."
_SETUP_LOCK = 0x6C616E67676170  # "langgap"


class Postgres:
    """Implements `Database`. The connection holds an advisory lock on its `owner` number."""

    def __init__(self, url: str, store: Store | None) -> None:
        given = _parse(url)
        self._password = str(given.get("password") or "")
        self._lock = threading.RLock()
        place = ":".join(str(given[part]) for part in ("host", "port") if part in given)
        self.name = f"postgresql://{place}/{given.get('dbname', '')}"
        self.owner = secrets.randbits(63)
        with self._faults(InputError, "Check LANGGAP_CACHE_URL, and that the server is running."):
            settings: dict[str, Any] = _CLIENT | given | {"client_encoding": "utf8"}
            self._db = psycopg.connect(autocommit=True, **settings)
        try:
            self._prepare(store)
        except BaseException:
            self._db.close()
            raise

    def run(self, query: str, *values: object) -> list[Any]:
        # A look-up's plan that is made while the cache is empty would not suit it a minute later.
        prepare = False if "{listed}" in query else None
        for phrase, words in _DIALECT.items():
            query = query.replace(phrase, words)
        with self._lock, self._faults(RunStopped, _CHECK_SERVER):
            cursor = self._db.execute(query, values or None, prepare=prepare)
            return cursor.fetchall() if cursor.rownumber is not None else []

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit the block's statements as one. Other threads wait meanwhile."""
        with self._lock, self._faults(RunStopped, _CHECK_SERVER), self._db.transaction():
            yield

    def set_up(self, script: str) -> None:
        """Run statements that create what is missing, one connection at a time."""
        remedy = "Its user must own the database, or a schema in it named langgap."
        with self._lock, self._faults(InputError, remedy), self._db.transaction():
            self._db.execute("select pg_advisory_xact_lock(%s)", [_SETUP_LOCK])
            self._db.execute(script)

    def is_alive(self, owner: int) -> bool:
        query = "select not pg_try_advisory_xact_lock_shared(?::bigint)"
        return owner == self.owner or bool(self.run(query, owner)[0][0])

    def size(self) -> int:
        query = "select pg_total_relation_size('replies') + pg_total_relation_size('parsed_files')"
        return int(self.run(query)[0][0])

    def compact(self) -> None:
        # A full vacuum would return more to the disk, but lock out every run meanwhile.
        self.run("vacuum replies, parsed_files")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _prepare(self, store: Store | None) -> None:
        self.run(_SESSION)
        [(encoding, version_table)] = self.run(
            "select current_setting('server_encoding'), to_regclass('format')"
        )
        if encoding != "UTF8":
            raise InputError(
                f"{self.name} is in {encoding}, and replies may be in any script. "
                "Name a UTF8 database in LANGGAP_CACHE_URL."
            )
        if not version_table:
            # Even with `if not exists`, this takes a right that the schema's owner may lack.
            schema = "if to_regnamespace('langgap') is null then create schema langgap; end if;"
            tables = (files(__package__) / "cache.sql").read_text("utf-8") + _OWN_TABLES
            version = f"insert into format select {CACHE_VERSION} except table format"
            self.set_up(f"do $$ begin {schema} end $$; {tables} {version}")
        if self._version() < CACHE_VERSION:
            with self.transaction():
                self.run("select pg_advisory_xact_lock(?::bigint)", _SETUP_LOCK)
                # Another connection may have come first.
                migrate_cache(self.run, self._version(), store)
                self.run("update format set version = ?", CACHE_VERSION)
        self.run("select pg_advisory_lock(?::bigint)", self.owner)

    def _version(self) -> int:
        version: int = self.run("select max(version) from format")[0][0]
        Store.check_version(version, self.name, CACHE_VERSION)
        return version

    @contextmanager
    def _faults(self, kind: type[LanggapError], remedy: str) -> Iterator[None]:
        try:
            yield
        except (psycopg.Error, UnicodeError) as error:  # The latter for a host such as a..b.
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            if len(self._password) >= 4:
                cause = cause.replace(self._password, "[password]")
            raise kind(f"The cache at {self.name} cannot be used: {cause}. {remedy}") from None


def _parse(url: str) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(url) if url.startswith(("postgresql://", "postgres://")) else None
    except (psycopg.Error, ValueError):  # Its message may quote the password.
        given = None
    # An unescaped @ or / leaves part of the password in what would be shown as the address.
    shown = "".join(str((given or {}).get(part, "")) for part in ("host", "port", "dbname"))
    if given is None or "@" in shown:
        raise InputError(
            "Set LANGGAP_CACHE_URL to postgresql://USER:PASSWORD@HOST:PORT/DATABASE. "
            "In the password, write @ as %40, / as %2F and % as %25."
        )
    return given
