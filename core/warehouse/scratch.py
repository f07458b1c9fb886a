"""Run the definitions in `sql/` on rows that are not in the store yet."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb
import pyarrow as pa

from langgap.core.warehouse.database import fetch
from langgap.core.warehouse.engine import new_database
from langgap.core.warehouse.views import read_macros, read_summaries, resolved, views_in


class Scratch:
    def __init__(self, db: duckdb.DuckDBPyConnection) -> None:
        self._db = db
        self._defined: set[str] = set()

    def fetch(self, query: str, **tables: pa.Table) -> list[dict[str, Any]]:
        """Return a query's rows. Each table stands in for the stored one and view of its name."""
        for name, table in tables.items():
            self._db.register(name, table)
        self._defined |= tables.keys()
        return fetch(self._db, self._prepared(query))

    def _prepared(self, query: str) -> str:
        def summary(name: str) -> str:
            return f"({self._prepared(read_summaries()[name].query)})"

        query = resolved(query, str, summary, "")
        for view in views_in(query):
            if view.name not in self._defined:
                self._db.execute(f"create view {view.name} as {self._prepared(view.query)}")
                self._defined.add(view.name)
        return query


@contextmanager
def open_scratch() -> Iterator[Scratch]:
    """Any thread may close it, as the collector does for the sampler of a stopped run."""
    with new_database(has_long_queries=False) as db:
        db.execute(read_macros())
        yield Scratch(db)
