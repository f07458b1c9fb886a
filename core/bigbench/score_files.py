"""BIG-bench's own `scores_*.json` files."""

import json
import re
import shutil
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from itertools import count
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from langgap.core.bigbench.api import ModelData, ScoreData
from langgap.core.bigbench.json_task import read_json
from langgap.core.bigbench.options import BigBenchOptions
from langgap.core.errors import InputError
from langgap.core.files.output import replacing
from langgap.core.models.model import Model
from langgap.core.store.layout import writing_to

_ORIGIN = "langgap"

# By name and shots: the examples, those scored, and those chopped.
Counts = Mapping[tuple[str, int], tuple[int, int, int]]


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


def basis_of(counts: tuple[int, int, int] | None, options: BigBenchOptions) -> Basis:
    """A program has no counts."""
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
