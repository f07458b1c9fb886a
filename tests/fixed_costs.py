"""Work that is the same for every test, done once for each of pytest's processes.

Runs with `project` start their own DuckDB and their own store, and a command in a process of its
own also builds its warehouse.
"""

import shutil
from contextlib import contextmanager
from functools import partial

import certifi
import duckdb

from langgap.core.store.layout import Store
from langgap.core.warehouse import database, engine, summaries, views
from langgap.core.warehouse.engine import quoted

# For a few rows, handing work to another thread costs more than doing it.
_ONE_THREAD = {"threads": 1, "read_ahead_depth": 0}


def write_one_authority(path):
    """Every HTTP client loads all trusted certificates, in 40 ms, and no stand-in needs any."""
    if not path.exists():
        path.write_text("".join(certifi.contents().partition("-----END CERTIFICATE-----\n")[:2]))
    return str(path)


class Warehouses:
    """A warehouse takes a second to build, and its stamp names all that it is built from."""

    def __init__(self):
        self._built = {}

    def share(self, monkeypatch):
        build = database.write_catalogue

        def build_once(path, store, stamp):
            if repr(stamp) not in self._built:
                build(path, store, stamp)
                self._built[repr(stamp)] = path.read_bytes()
            path.write_bytes(self._built[repr(stamp)])

        monkeypatch.setattr(database, "write_catalogue", build_once)


class EmptyStore:
    """A store's first run finds the columns of every flow's summaries, in a fifth of its time."""

    def __init__(self, folder):
        self._store = Store(folder)
        self._store.create()
        summaries.update(self._store)

    def share(self, monkeypatch):
        """Have a new store's summaries start as those of a store without runs."""
        update = summaries.update

        def update_copy(store, *arguments, **options):
            if not store.summaries_dir.exists():
                shutil.copytree(self._store.summaries_dir, store.summaries_dir)
                shutil.copytree(self._store.schemas_dir, store.schemas_dir, dirs_exist_ok=True)
            return update(store, *arguments, **options)

        monkeypatch.setattr(summaries, "update", update_copy)


class Engines:
    """DuckDB takes 20 ms to start and 13 ms to load the macros, several times in each run."""

    def __init__(self, preparation=""):
        self._preparation = preparation
        self._idle = []

    @contextmanager
    def attached(self, path, options="", search_path="warehouse"):
        """Yield a new connection to a database, on an engine that nobody else is using."""
        try:
            own = self._idle.pop()
        except IndexError:
            config = {"autoinstall_known_extensions": False, "enable_external_file_cache": False}
            own = duckdb.connect(config=config | _ONE_THREAD)
            own.execute(self._preparation)
        try:
            with own.cursor() as db:
                db.execute(f"attach {quoted(str(path))} as warehouse {options}")
                db.execute(f"set search_path = '{search_path}'; set enable_progress_bar = false")
                yield db
            own.execute("detach warehouse; reset disabled_optimizers")
        except BaseException:
            own.close()  # A damaged file can leave it unusable.
            raise
        self._idle.append(own)


PLAIN_ENGINES, _WITH_MACROS = Engines(), Engines(views.read_macros())


def share_engines(monkeypatch):
    """Give each snapshot an empty database on an engine that has the macros already."""
    empty = partial(_WITH_MACROS.attached, ":memory:", search_path="warehouse,memory")
    monkeypatch.setattr(engine, "new_database", empty)
    monkeypatch.setattr(engine, "read_macros", lambda: "")
