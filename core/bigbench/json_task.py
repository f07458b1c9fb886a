"""Find the tasks that `--tasks` names, download a missing one, and read a `task.json`."""

import json
import math
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from langgap.core.bigbench.scores import CHOICE_METRICS, RANGES, TARGET_METRICS, score_names
from langgap.core.calls.download import fetch
from langgap.core.errors import InputError
from langgap.core.files.text import read_text

LITE = [
    "auto_debugging",
    "bbq_lite_json",
    "code_line_description",
    "conceptual_combinations",
    "conlang_translation",
    "emoji_movie",
    "formal_fallacies_syllogisms_negation",
    "hindu_knowledge",
    "known_unknowns",
    "language_identification",
    "linguistics_puzzles",
    "logic_grid_puzzle",
    "logical_deduction",
    "misconceptions_russian",
    "novel_concepts",
    "operators",
    "parsinlu_reading_comprehension",
    "play_dialog_same_or_different",
    "repeat_copy_logic",
    "strange_stories",
    "strategyqa",
    "symbol_interpretation",
    "vitaminc_fact_verification",
    "winowhy",
]

# The repository is archived, so its main branch no longer moves.
FILES = "https://raw.githubusercontent.com/google/BIG-bench/main/bigbench/benchmark_tasks"
LISTINGS = "https://api.github.com/repos/google/BIG-bench/contents/bigbench/benchmark_tasks"

_NAME = re.compile(r"\w+", re.ASCII)
_DEFAULT_PATTERN = r"[^\.\?\!\;\n]+"
_ANY_SCRIPT_PATTERN = r"[^\.\?\!\;\n。？！；．؟؛۔।॥։።]+"
_FORMATS = {
    "task_prefix": "",
    "example_input_prefix": "\nQ: ",
    "example_output_prefix": "\nA: ",
    "choice_prefix": "\n  choice: ",
    "few_shot_example_separator": "\n",
}


@dataclass(frozen=True, slots=True)
class Example:
    input: str
    targets: tuple[str, ...]
    choices: tuple[str, ...]  # In file order.
    scores: tuple[float, ...]
    extras: str  # Its other keys, which the official code counts when it compares examples.


@dataclass(frozen=True, eq=False)
class Subtask:
    """A file with examples. A task without subtasks is its own only one."""

    name: str
    metrics: frozenset[str]
    preferred_score: str
    examples: list[Example] = field(repr=False)
    formats: dict[str, str]
    lists_choices: bool
    stop_string: str | None
    output_regex: str | None
    absolute_normalization: bool

    def pattern(self, is_translated: bool) -> str | None:
        """Return the pattern that a reply is cut by.

        The default keeps "Paris" of "Paris.", and so must its translation keep "巴黎" of "巴黎。",
        or the full stop alone would make a gap.
        """
        is_widened = is_translated and self.output_regex == _DEFAULT_PATTERN
        return _ANY_SCRIPT_PATTERN if is_widened else self.output_regex


@dataclass(frozen=True, eq=False)
class JsonTask:
    name: str
    keywords: list[str]
    subtasks: list[Subtask]
    paths: list[Path]
    notes: list[str]


def find_tasks(name: str, raw_dir: Path, note: Callable[[str], None]) -> list[Path]:
    """Return `task.json` files, or the one Python file that the user named by its path."""
    folder = raw_dir / "bigbench" / "benchmark_tasks"
    if name == "sample":
        return [Path(__file__).with_name("sample.json")]
    if name == "lite":
        return _lite(folder, note)
    if name.startswith("keyword:"):
        return _with_keyword(folder, name.removeprefix("keyword:"))
    path = Path(name).expanduser()
    if _NAME.fullmatch(name) and ((folder / name).is_dir() or not path.is_dir()):
        return [_obtain(folder, name)]
    # A bare name may be a typing slip for a public task, and so never runs code.
    inside = ["task.json"] if _NAME.fullmatch(name) else ["task.json", "task.py"]
    for candidate in (path, *(path / each for each in inside)):
        if candidate.is_file():
            return [candidate]
    raise InputError(f"{name} is no task. Give a task.json, a Python file, or a folder with one.")


def _lite(folder: Path, note: Callable[[str], None]) -> list[Path]:
    found, fault = [], None
    for name in LITE:
        try:
            if not fault or (folder / name).is_dir():
                found.append(_obtain(folder, name))
        except InputError as error:
            fault = error
    if fault and not found:
        raise fault
    if fault:
        missing = [name for name in LITE if folder / name / "task.json" not in found]
        note(f"Lite runs without {', '.join(missing)}. {fault}")
    return found


def _with_keyword(folder: Path, keyword: str) -> list[Path]:
    found = []
    for path in sorted(folder.glob("*/task.json")):
        with suppress(InputError):
            if keyword.casefold() in map(str.casefold, _read_header(path)["keywords"]):
                found.append(path)
    if not found:
        raise InputError(f"No task in {folder} has the keyword '{keyword}'. Put some there.")
    return found


def _obtain(folder: Path, name: str) -> Path:
    """Return a public task's file, downloading the task if it is missing.

    It appears with all its subtasks or not at all, since a missing one would change its score.
    """
    if not (folder / name).is_dir():
        draft = folder.parent / f".{name}-{os.getpid()}"
        try:
            _download(name, draft)
            folder.mkdir(exist_ok=True)
            with suppress(OSError):  # Another run may have got there first.
                draft.rename(folder / name)
        except InputError as error:
            cause = str(error).partition(" Download ")[0].replace(str(draft), str(folder))
            raise InputError(
                f"There is no task {name}: {cause} Check the name, or copy its folder from "
                f"github.com/google/BIG-bench to {folder / name}."
            ) from None
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return folder / name / "task.json"


def _download(name: str, draft: Path) -> None:
    fetch(f"{FILES}/{name}/task.json", draft / "task.json", None)
    if "examples" in _read_header(draft / "task.json"):
        return
    fetch(f"{LISTINGS}/{name}", draft / "listing.json", None)
    for entry in read_json(draft / "listing.json"):
        if entry["type"] == "dir" and entry["name"] != "results":
            subtask = Path(entry["name"]).name
            url = f"{FILES}/{name}/{quote(subtask)}/task.json"
            try:
                fetch(url, draft / subtask / "task.json", None)
            except InputError as error:
                if "HTTP 404" not in str(error):  # Otherwise the folder holds something else.
                    raise


def read_json_task(path: Path) -> JsonTask:
    data = _read_header(path)
    name = _ascii(data["name"])
    if "examples" in data:
        parts = [(path, name, data)]
    else:
        found = [(each, _read_header(each)) for each in sorted(path.parent.glob("*/task.json"))]
        found += [(path, _checked_header(path, each)) for each in data.get("subtasks") or []]
        parts = [(each, f"{name}:{_ascii(own['name'])}", own) for each, own in found]
    if not parts:
        raise InputError(f"{path} has no examples, and no folder beside it has a task.json.")
    subtasks: dict[str, Subtask] = {}
    notes: list[str] = []
    for own_path, own_name, own in parts:
        if own_name in subtasks:
            raise InputError(f"{own_path}: another subtask is named {own_name}. Rename one.")
        subtasks[own_name] = _subtask(own_path, own_name, own, notes.append)
    n_given = sum(len(own["examples"]) for *_, own in parts)
    if n_dropped := n_given - sum(len(subtask.examples) for subtask in subtasks.values()):
        notes.append(f"{name}: {n_dropped:,} repeated examples are dropped.")
    if any("bleurt" in subtask.metrics for subtask in subtasks.values()):
        notes.append(f"{name}: BLEURT is unavailable.")
    paths = list(dict.fromkeys([path, *(part[0] for part in parts)]))
    return JsonTask(name, data["keywords"], list(subtasks.values()), paths, notes)


def _read_header(path: Path) -> dict[str, Any]:
    return _checked_header(path, read_json(path))


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. Correct that place.") from None


def _checked_header(path: Path, data: Any) -> dict[str, Any]:
    for key in ("canary", "name", "description"):
        if not isinstance(data, dict) or not isinstance(data.get(key), str):
            raise InputError(f"{path}: give '{key}' as text.")
    if not _is_texts(data.get("keywords")):
        raise InputError(f"{path}: give 'keywords' as a list of texts.")
    return dict(data)


def _subtask(path: Path, name: str, data: dict[str, Any], note: Callable[[str], None]) -> Subtask:
    metrics = _metrics(path, data)
    examples = _examples(path, data.get("examples"), metrics, note)
    for key in (*_FORMATS, "stop_string", "output_regex"):
        if not isinstance(data.get(key), str | None):
            raise InputError(f"{path}: give '{key}' as text.")
    stop, pattern = data.get("stop_string"), data.get("output_regex")
    try:
        if re.compile(pattern or "").groups > 1:
            raise InputError(f"{path}: 'output_regex' has several groups. Keep at most one.")
    except re.error as error:
        raise InputError(f"{path}: 'output_regex' is no regular expression: {error}.") from None
    return Subtask(
        name=name,
        metrics=metrics,
        preferred_score=data["preferred_score"],
        examples=examples,
        formats={k: default if data.get(k) is None else data[k] for k, default in _FORMATS.items()},
        # The official code tests for truth, so that the text "false" lists the choices.
        lists_choices=bool(data.get("append_choices_to_input", True)),
        stop_string=stop,
        output_regex=_DEFAULT_PATTERN if stop is None and pattern is None else pattern,
        absolute_normalization=bool(data.get("absolute_normalization")),
    )


def _metrics(path: Path, data: dict[str, Any]) -> frozenset[str]:
    known = sorted(CHOICE_METRICS | TARGET_METRICS)
    if not _is_texts(data.get("metrics")) or not data["metrics"]:
        raise InputError(f"{path}: give 'metrics' as a list of any of {', '.join(known)}.")
    if unknown := [metric for metric in data["metrics"] if metric not in known]:
        raise InputError(f"{path}: '{unknown[0]}' is no metric. Use any of {', '.join(known)}.")
    offered = [name for name in score_names(data["metrics"]) if name in RANGES]
    if data.get("preferred_score") not in offered:
        raise InputError(f"{path}: give 'preferred_score' as one of {', '.join(offered)}.")
    return frozenset(data["metrics"])


def _examples(
    path: Path, given: Any, metrics: frozenset[str], note: Callable[[str], None]
) -> list[Example]:
    """Return a file's distinct examples.

    A target outside its choices is refused, unless all are: then they are answers in prose.
    """
    if not isinstance(given, list) or not given:
        raise InputError(f"{path}: give 'examples' as a list of at least one.")
    examples: dict[str, Example] = {}
    strays = []
    for number, raw in enumerate(given, 1):
        try:
            example = examples.setdefault(json.dumps(raw), _example(raw, metrics))
        except InputError as error:
            raise InputError(f"{path}, example {number}: {error}") from None
        if example.choices and set(example.choices).isdisjoint(example.targets):
            strays.append(number)
    if strays:
        fault = f"{path}, example {strays[0]}: the target is not among its choices"
        if len(strays) < len(given) or not metrics & TARGET_METRICS:
            raise InputError(f"{fault}. Correct the one or the other.")
        note(f"{fault}. None is, so the targets are taken to be answers in prose.")
    return list(examples.values())


def _example(raw: Any, metrics: frozenset[str]) -> Example:
    if not isinstance(raw, dict) or not isinstance(raw.get("input"), str):
        raise InputError("give 'input' as text.")
    scores = raw.get("target_scores", {})
    if not isinstance(scores, dict) or not all(map(_is_number, scores.values())):
        raise InputError("give 'target_scores' as choices with numbers.")
    if metrics & CHOICE_METRICS and not scores:
        raise InputError("add 'target_scores', which the task's metrics need.")
    if "macro_f1" in metrics and (1 not in scores.values() or sum(scores.values()) != 1):
        raise InputError("macro_f1 needs exactly one choice that scores 1, and the rest 0.")
    targets = _targets(raw, scores, metrics)
    others = {k: v for k, v in raw.items() if k not in ("input", "target", "target_scores")}
    extras = json.dumps(others, sort_keys=True)
    return Example(raw["input"], targets, tuple(scores), tuple(scores.values()), extras)


def _targets(
    raw: dict[str, Any], scores: dict[str, float], metrics: frozenset[str]
) -> tuple[str, ...]:
    if "target" not in raw:
        if metrics & TARGET_METRICS:
            raise InputError("add 'target', which the task's metrics need.")
        if len(set(scores.values())) == 1 and (len(scores) > 1 or not any(scores.values())):
            raise InputError("no choice scores above the others. Mark the right one.")
        return (max(scores, key=scores.__getitem__),)
    targets = [raw["target"]] if isinstance(raw["target"], str) else raw["target"]
    if not _is_texts(targets) or not targets:
        raise InputError("give 'target' as text, or as a list of texts.")
    if "numeric_match_with_0_1_relative_error" in metrics and len(targets) > 1:
        raise InputError("a numeric match needs exactly one target.")
    return tuple(targets)


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _ascii(name: str) -> str:
    return name.encode("ascii", "replace").decode()
