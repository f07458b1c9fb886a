"""Read the definitions in `sql/`.

A view's file opens with a comment on its grain, then a blank comment line, then `name: meaning`
for each column that is the view's own. `columns.toml` describes the shared columns, and a view of
some rows of another has that one's.

Besides views, a query may read `stored('table')`, the runs' Parquet files; `summary('name')`, the
kept rows of a file in a `summaries` folder; and `published_runs()`, the ids of the stored runs.

`dimensions('main')` stands for the columns of QA's main dimensions, `dimensions('other')` for the
rest, and any other role for those that have it. `variants()` lists the variants that are set.
"""

import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files
from pathlib import Path

from langgap.core.files.digest import fingerprint
from langgap.core.store.dimensions import DIMENSIONS, VARIANTS
from langgap.core.translation.routes import ROUTES

_STORED = re.compile(r"\bstored\('(\w+)'\)")
_SOME_ROWS_OF = re.compile(r"select \* exclude \([^)]*\)\nfrom (\w+)")
_SUMMARY = re.compile(r"\bsummary\('(\w+)'\)")


@dataclass(frozen=True)
class View:
    name: str
    description: str
    columns: dict[str, str]
    query: str


@dataclass(frozen=True)
class KeptSummary:
    """Rows that never change once computed, and are therefore kept.

    Without `keys`, each row comes from one run. With them, a row comes from the runs that its key
    names, and `query` reads the keys that have no row yet as `missing`.
    """

    name: str
    keys: str | None
    query: str


def read_macros() -> str:
    """Return macros.sql, after what SQL needs to know of the routes."""
    routes = "".join(
        f"create macro {trait}(route) as list_contains("
        f"{[route.name for route in ROUTES.values() if getattr(route, trait)]}, route);\n"
        for trait in ("is_direct", "serves_user_input")
    )
    return routes + files("langgap.sql").joinpath("macros.sql").read_text(encoding="utf-8")


@cache
def read_views() -> dict[str, View]:
    """Return every view, each after those that it reads."""
    folder = files("langgap.sql")
    shared = tomllib.loads(folder.joinpath("columns.toml").read_text(encoding="utf-8"))
    shared |= {each.name: each.meaning for each in DIMENSIONS}
    views = {name: _parse(name, text, shared) for name, text in _sql_files("*/*.sql")}
    for view in views.values():
        if whole := _SOME_ROWS_OF.match(view.query):
            view.columns.update(views[whole[1]].columns)
    sources = {name: sorted(views.keys() & _names_in(view.query)) for name, view in views.items()}
    return {name: views[name] for name in TopologicalSorter(sources).static_order()}


@cache
def read_summaries() -> dict[str, KeptSummary]:
    """Return every summary, each after those that it reads."""
    found, sources = {}, {}
    for name, text in _sql_files("*/summaries/*.sql"):
        keys, _, query = text.rpartition(";\n\n")
        found[name] = KeptSummary(name, keys or None, query)
        sources[name] = sorted(_reached(text, _SUMMARY))
    return {name: found[name] for name in TopologicalSorter(sources).static_order()}


@cache
def definitions() -> str:
    """Return a hash of the views, the summaries, the macros and the tables' columns."""
    from langgap.core.store.schemas import SCHEMAS

    columns = {table: [f"{f.name} {f.type}" for f in schema] for table, schema in SCHEMAS.items()}
    queries = [vars(each) for each in (*read_views().values(), *read_summaries().values())]
    return fingerprint(queries, read_macros(), columns)


def views_in(query: str) -> list[View]:
    """Return the views that a query names."""
    views = read_views()
    return [views[name] for name in sorted(_names_in(query)) if name in views]


def tables_behind(query: str) -> set[str]:
    """Return the Parquet tables that a query opens, itself or through views."""
    return _reached(query, _STORED)


def resolved(
    query: str, stored: Callable[[str], str], summary: Callable[[str], str], published_runs: str
) -> str:
    """Put real sources in place of the three that a definition may name."""
    sources = {"stored": stored, "summary": summary}
    return re.sub(
        r"\b(stored|summary)\('(\w+)'\)|\bpublished_runs\(\)",
        lambda found: sources[found[1]](found[2]) if found[1] else published_runs,
        query,
    )


def _reached(query: str, source: re.Pattern[str]) -> set[str]:
    return set(source.findall(query)).union(*(_behind(v.name, source) for v in views_in(query)))


@cache
def _behind(view: str, source: re.Pattern[str]) -> set[str]:
    return _reached(read_views()[view].query, source)


def _names_in(query: str) -> set[str]:
    return set(re.findall(r"\b(?:from|join) (\w+)", re.sub(r"--.*", "", query)))


def _sql_files(pattern: str) -> Iterator[tuple[str, str]]:
    for path in sorted(Path(str(files("langgap.sql"))).glob(pattern), key=lambda path: path.name):
        yield path.stem, _with_dimensions(path.read_text(encoding="utf-8"))


def _with_dimensions(text: str) -> str:
    def columns(found: re.Match[str]) -> str:
        role = found[1]
        own = [d for d in DIMENSIONS if d.role == role or (role == "other" and d.role != "main")]
        return ", ".join(dict.fromkeys(name for each in own for name in (each.name, each.shown_as)))

    every = ", ".join(f"{{'name': '{each.shown_as}', 'value': {each.name}}}" for each in VARIANTS)
    text = text.replace(
        "variants()", f"list_filter([{every}], lambda each: each.value is not null)"
    )
    return re.sub(r"\bdimensions\('(\w+)'\)", columns, text)


def _parse(name: str, text: str, shared: dict[str, str]) -> View:
    header = re.match(r"(?:--.*\n)+", text)
    assert header, f"{name}.sql must open with its grain"
    grain, _, columns = re.sub(r"(?m)^-- ?", "", header[0]).partition("\n\n")
    own = re.findall(r"(?m)^(\w+): (.*(?:\n +.*)*)", columns)
    return View(
        name,
        " ".join(grain.split()),
        shared | {column: " ".join(meaning.split()) for column, meaning in own},
        text[header.end() :],
    )
