"""Read the view definitions in `sql/`.

A file opens with a comment on its grain, then a blank comment line, then `name: meaning`
for each column that is the view's own. `columns.toml` describes the shared columns.
"""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files


@dataclass(frozen=True)
class View:
    name: str
    description: str
    columns: dict[str, str]
    query: str


def read_macros() -> str:
    return files("langgap.sql").joinpath("macros.sql").read_text(encoding="utf-8")


@cache
def read_views() -> list[View]:
    """Return every view, each after those that it reads."""
    folder = files("langgap.sql")
    shared = tomllib.loads(folder.joinpath("columns.toml").read_text(encoding="utf-8"))
    views = {}
    for file in sorted(folder.iterdir(), key=lambda file: file.name):
        if file.name.endswith(".sql") and file.name != "macros.sql":
            name = file.name.removesuffix(".sql")
            views[name] = _parse(name, file.read_text(encoding="utf-8"), shared)
    sources = {
        name: sorted(views.keys() & set(re.findall(r"\b(?:from|join) (\w+)", view.query)))
        for name, view in views.items()
    }
    return [views[name] for name in TopologicalSorter(sources).static_order()]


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
