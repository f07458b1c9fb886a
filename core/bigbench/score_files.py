"""Write BIG-bench's own `scores_*.json` files, and import published ones and raters' baselines."""

import json
import math
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, fields, replace
from itertools import count
from operator import itemgetter
from pathlib import Path

from more_itertools import map_reduce
from pydantic import BaseModel, TypeAdapter, ValidationError

from langgap.core.bigbench.api import ModelData, ScoreData
from langgap.core.bigbench.json_task import LITE, read_json
from langgap.core.bigbench.options import BigBenchOptions
from langgap.core.bigbench.scores import Examples, score_rows, with_aggregates
from langgap.core.datasets.table import Repeats
from langgap.core.errors import InputError
from langgap.core.files.digest import to_json
from langgap.core.files.output import replacing
from langgap.core.files.rows import Row
from langgap.core.files.tables import read_table
from langgap.core.models.model import Model
from langgap.core.runs.run import store_import
from langgap.core.settings import Settings
from langgap.core.store.layout import writing_to
from langgap.core.store.writer import Record
from langgap.core.summary import Cell, Summary, Table

_ORIGIN = "langgap"


def describe_model(model: Model) -> ModelData:
    family, _, name = model.name.partition(":")
    total, non_embedding = model.backend.count_parameters()
    details = "" if model.can_score else "Multiple choice was answered by generation."
    description = f"{model.name}, run by langgap."
    sizes = (total, non_embedding, non_embedding, None, None)
    return ModelData(family, name, *sizes, description, {"temperature": 0}, details)


class Basis(BaseModel):
    """What the scores of one shot count rest on."""

    n_examples: int | None  # Those scored. None if a program chose them all.
    n_unscored: int = 0
    drawn: str = ""  # How the examples were sampled, if they were.

    def exceeds(self, other: "Basis") -> bool:
        mine, theirs = self.n_examples, other.n_examples
        return theirs is not None and (mine is None or mine > theirs)


class Origin(BaseModel):
    """What the official format has no field for. Only scores of one setup share a file."""

    setup: str
    shots: dict[int, Basis]


def basis_of(counts: Examples | None, options: BigBenchOptions) -> Basis:
    """Return what one shot count's scores rest on. A program has no counts."""
    limit = options.max_examples
    drawn = f"Up to {limit} examples were drawn, with seed {options.seed}." if limit else ""
    if not counts:
        return Basis(n_examples=limit, drawn=drawn)
    n_examples, n_scored, _ = counts
    return Basis(n_examples=n_scored, n_unscored=n_examples - n_scored, drawn=drawn)


def write_score_file(
    folder: Path, task: str, model: ModelData, scores: list[ScoreData], origin: Origin
) -> str | None:
    """Add scores to their file, and destroy none that rest on more. Return a note for the user."""
    name = _safe(f"scores_{model.model_family}_{model.model_name}")
    path = folder / _safe(task) / "results" / f"{name}.json"
    earlier, before = _read_own(path)
    note, kept = None, {}
    if before and before.setup == origin.setup:
        new = origin.shots
        kept = {k: own for k, own in before.shots.items() if k not in new or own.exceeds(new[k])}
        if fuller := " and ".join(f"{k}-shot" for k in kept if k in new):
            note = f"{path} keeps its {fuller} scores, which rest on more examples than this run's."
    elif path.exists():
        if all(each.n_examples == 0 for each in origin.shots.values()):
            return f"{path} stays as it is, since this run scored nothing."
        names = (path.with_name(f"earlier_{number}_{path.name}") for number in count(1))
        with writing_to(folder):
            aside = shutil.copy(path, next(each for each in names if not each.exists()))
        note = f"{path} held scores of another or unknown setup. They are now in {aside}."
    origin = Origin(setup=origin.setup, shots=dict(sorted((origin.shots | kept).items())))
    scores = [
        *(each for each in earlier if each.number_of_shots in kept),
        *(each for each in scores if each.number_of_shots not in kept),
    ]
    content = {
        "model": asdict(_with_left_out(model, origin)),
        "scores": [*map(asdict, scores)],
        "task": {"task_name": task},
        _ORIGIN: origin.model_dump(),
    }
    with writing_to(folder):
        path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=4, ensure_ascii=False), encoding="utf-8")
    return note


def _read_own(path: Path) -> tuple[list[ScoreData], Origin | None]:
    try:
        return read_score_file(path)[2], Origin.model_validate(read_json(path).get(_ORIGIN))
    except (InputError, ValidationError):
        return [], None


def _with_left_out(model: ModelData, origin: Origin) -> ModelData:
    notes = [
        f"At {shots} shots, {n} of {n + (each.n_examples or 0)} examples are unscored."
        for shots, each in origin.shots.items()
        if (n := each.n_unscored)
    ]
    if len(alike := {each.drawn for each in origin.shots.values()}) == 1:
        notes += alike
    else:
        notes += [f"At {k} shots: {each.drawn}" for k, each in origin.shots.items() if each.drawn]
    return replace(model, additional_details=" ".join([model.additional_details, *notes]).strip())


def read_score_file(path: Path) -> tuple[str, ModelData, list[ScoreData]]:
    """Return the task's name, the model and its scores."""
    content = read_json(path)
    try:
        given = {field.name: None for field in fields(ModelData)[:7]} | content["model"]
        model = TypeAdapter(ModelData).validate_python({"description": ""} | given)
        scores = TypeAdapter(list[ScoreData]).validate_python(content["scores"])
        return str(content["task"]["task_name"]), model, scores
    except ValidationError as error:
        first = error.errors()[0]
        fault = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (KeyError, TypeError):
        fault = "it needs 'model', 'scores' and 'task'"
    raise InputError(f"{path} is no BIG-bench score file: {fault}. Correct or remove it.")


def _safe(name: str) -> str:
    return re.sub(r"[^\w=-]+", "_", name)


def import_scores(settings: Settings, places: Sequence[Path], raters: Path | None) -> Summary:
    """Store score files and raters' baselines as one run, or nothing if any file is faulty."""
    paths = [*{path.resolve(): path for each in places for path in _score_files(each)}.values()]
    published = _agreed(paths)
    baselines = _baselines(raters) if raters else []
    tables = {"bigbench_published": published, "bigbench_raters": baselines}
    run_id = store_import("import-big-bench", settings, [*paths, *filter(None, [raters])], tables)
    counts = {
        "score files": len(paths),
        "tasks": len({row["task"] for row in published}),
        "models": len({row["model"] for row in published}),
        "rater baselines": len(baselines),
    }
    rows = [[Cell(name), Cell(f"{count:,}")] for name, count in counts.items()]
    return Summary(run_id, [Table("Imported", ["What", "How many"], rows)])


def _score_files(place: Path) -> list[Path]:
    found = [place] if place.is_file() else sorted(place.rglob("scores_*.json"))
    if not found:
        raise InputError(f"{place} is no file, and no folder that holds scores_*.json files.")
    return found


def _agreed(paths: list[Path]) -> list[Record]:
    """Return each score once. Two that differ could only be mixed, or chosen between by chance."""
    found: dict[tuple[object, ...], tuple[Path, list[Record]]] = {}
    for path in paths:
        by_shots = map_reduce(_published(path), itemgetter("task", "model", "shots"))
        for key, rows in by_shots.items():
            other, earlier = found.setdefault(key, (path, rows))
            if sorted(map(to_json, earlier)) != sorted(map(to_json, rows)):
                raise InputError(
                    f"{other} and {path} give different scores of {key[1]} on {key[0]}. "
                    "Import one of them, or give each its own model_name."
                )
    return [row for _, rows in found.values() for row in rows]


def _published(path: Path) -> Iterator[Record]:
    task, model, records = read_score_file(path)
    about = {
        "task": task,
        "is_lite": task in LITE,
        "family": model.model_family,
        "model": f"{model.model_family} {model.model_name}",
        "total_params": model.total_params,
    }
    for row in score_rows(task, with_aggregates(task, records), {}):
        yield {**about, **row}


def _baselines(path: Path) -> list[Record]:
    repeats, records = Repeats("Keep one of the two."), list[Record]()
    for row in read_table(path, required=["task", "average"], optional=["best"]):
        repeats.check(row, "task", row.filled("task"))
        best = _number(row, "best") if row.text("best") else None
        average = _number(row, "average")
        if best is not None and best < average:
            raise row.error("best", "this is below the average. Check the order of the columns.")
        records.append({"task": row.text("task"), "average": average, "best": best})
    return records


def _number(row: Row, column: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(row.filled(column))):
            return value
    raise row.error(column, "write a normalised score, with a decimal point, such as 62.5.")
