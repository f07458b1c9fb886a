"""Find the stored runs that can be trusted, and say what is wrong with the others.

DuckDB reads many a damaged page as other values, without an error. So PyArrow reads each file
once with its checksums, and again whenever the file has changed.
"""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import duckdb

from langgap.core.errors import InputError, RunStopped
from langgap.core.files.output import replacing
from langgap.core.store.layout import Store

_RUNS, _CALLS = "runs.parquet", "calls.parquet"
# By table, a column that shows a file to be of format 2. Other tables are the same in format 1.
_SINCE_FORMAT_2 = {
    "runs": "model_settings",
    "calls": "cached_tokens",
    "qa_conditions": "baseline_condition_id",
    "qa_results": "checks",
    "judge_verdicts": "n_calls_saved",
    "generated_questions": "is_impossible",
    "tracklist_labels": "setup_id",
}
_READING_FAULTS = (
    duckdb.Error,
    duckdb.InternalException,
    duckdb.InvalidInputException,
    duckdb.IOException,
    duckdb.SerializationException,
)

_State = Literal["sound", "outdated", "misplaced", "damaged"]
_WHOLE: tuple[_State, ...] = ("sound", "outdated")


@dataclass
class Health:
    folders: dict[str, Path] = field(default_factory=dict)  # By the run's id.
    left_out: list[str] = field(default_factory=list)  # Of damaged runs, as RUN_ID/FILE.
    faults: list[str] = field(default_factory=list)  # One line for each folder.
    # The files to convert in sound runs of format 1. Until then, those runs are not in `folders`.
    outdated: dict[Path, list[Path]] = field(default_factory=dict)


def survey(store: Store, arriving: Path | None = None, *, afresh: bool = False) -> Health:
    """Check the runs' files. Those in `arriving` were just written, and are taken on trust."""
    known, whole, health = {} if afresh else _recall(store), {}, Health()
    for folder, files in _run_files(store).items():
        found: dict[_State, list[Path]] = defaultdict(list)
        for path in files:
            name, signature = f"{folder.name}/{path.name}", _signature(path)
            state = next((each for each in _WHOLE if known.get(name) == [*signature, each]), None)
            found[state := state or _inspect(path)].append(path)
            if state in _WHOLE:
                whole[name] = [*signature, state]
        if found["misplaced"]:
            health.faults.append(_misplaced(folder))
        elif damaged := [path.name for path in found["damaged"]]:
            health.faults.append(_damaged(folder, damaged))
            # Like a stopped run, it keeps what it cost.
            kept = set() if _RUNS in damaged else {_RUNS, _CALLS}.difference(damaged)
            health.left_out += [f"{folder.name}/{p.name}" for p in files if p.name not in kept]
            if kept:
                health.folders[folder.name] = folder
        elif (described := folder / _RUNS) in found["outdated"]:
            # No file of such a run has checksums. They are all written anew, and this one last.
            others = [path for path in files if path.stem not in _SINCE_FORMAT_2]
            paths = [*others, *found["outdated"]]
            health.outdated[folder] = sorted(paths, key=lambda path: path == described)
        elif found["outdated"]:
            health.outdated[folder] = found["outdated"]
        else:
            health.folders[folder.name] = folder
    if arriving:
        health.folders[arriving.name] = arriving
        whole |= {
            f"{arriving.name}/{p.name}": [*_signature(p), "sound"] for p in arriving.iterdir()
        }
    if whole != known:
        with suppress(RunStopped, OSError), replacing(store.health_path) as draft:
            draft.write_text(json.dumps(whole), encoding="utf-8")
    return health


@contextmanager
def reading_runs(store: Store) -> Iterator[None]:
    """Name the damaged runs if DuckDB cannot read in the block. It seldom names a file itself."""
    try:
        yield
    except duckdb.Error as error:
        if type(error) in _READING_FAULTS and (health := survey(store, afresh=True)).faults:
            said = str(error).splitlines()[0]
            raise InputError(" ".join([*health.faults, f"The query failed: {said}"])) from None
        raise


def is_whole(path: Path) -> bool:
    """Return whether every page of a table's file can be read, and matches its checksum."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            n_rows = 0
            for batch in file.iter_batches(batch_size=1024):
                batch.validate(full=True)
                n_rows += len(batch)
            return bool(n_rows == file.metadata.num_rows and "run_id" in file.schema_arrow.names)
    except (OSError, ValueError, pa.ArrowException):
        return False


def _inspect(path: Path) -> _State:
    import pyarrow.parquet as pq

    with suppress(FileNotFoundError):  # Its run may be removed just now.
        if is_whole(path):
            if path.name == _RUNS and _run_id(path.parent) != path.parent.name:
                return "misplaced"
            with pq.ParquetFile(path) as file:
                columns = file.schema_arrow.names
            return "sound" if _SINCE_FORMAT_2.get(path.stem, "run_id") in columns else "outdated"
    return "damaged"


def _run_files(store: Store) -> dict[Path, list[Path]]:
    """Return each folder's tables, and its `runs` even if that is missing."""
    from langgap.core.store.schemas import SCHEMAS

    found: dict[Path, set[Path]] = defaultdict(set)
    for path in store.runs_dir.glob("*/*.parquet"):
        if path.stem in SCHEMAS:
            found[path.parent] |= {path, path.with_name(_RUNS)}
    return {folder: sorted(files) for folder, files in sorted(found.items())}


def _signature(path: Path) -> list[int]:
    try:
        found = path.stat()
    except OSError:
        return []
    return [found.st_size, found.st_mtime_ns, found.st_ctime_ns]


def _recall(store: Store) -> dict[str, list[object]]:
    """Return the signature and state of each file that was whole when it was last checked."""
    try:
        return dict(json.loads(store.health_path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _run_id(folder: Path) -> str:
    import pyarrow.parquet as pq

    with suppress(FileNotFoundError), pq.ParquetFile(folder / _RUNS) as file:
        return str(file.read(["run_id"])[0][0])
    return folder.name  # It was removed just now.


def _damaged(folder: Path, names: list[str]) -> str:
    return (
        f"Run {folder.name} is damaged, so its results are left out. Restore {', '.join(names)} "
        f"in {folder} from a backup, or run {_removal(folder)}"
    )


def _misplaced(folder: Path) -> str:
    run_id = _run_id(folder)
    if (folder.parent / run_id).is_dir():
        remedy = "is a copy of another run, and is left out. Move it elsewhere"
    else:
        remedy = f"is not named after its run, and is left out. Rename it to {run_id}"
    return f"{folder} {remedy}, or run {_removal(folder)}"


def _removal(folder: Path) -> str:
    return f"`langgap runs remove {shlex.quote(folder.name)}`."
