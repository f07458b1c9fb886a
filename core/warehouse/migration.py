"""Convert a store from format 1 to format 2.

Converted files are first written aside, while the store stays as it was. One rename of the file
`format-version` then commits, and the files are renamed into place. Each file shows by its columns
whether it is converted, so what a kill leaves undone is found like a run that is copied in later.

The rules here are history. They name no current schema or option, and never follow a change to one.
"""

import errno
import json
import logging
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock

from langgap.core.calls.keys import masked
from langgap.core.errors import InputError, RunStopped
from langgap.core.files.digest import fingerprint, to_json
from langgap.core.store.health import is_whole, survey
from langgap.core.store.layout import FORMAT_VERSION, Store, sync
from langgap.core.store.writer import open_parquet
from langgap.core.text.languages import language_name

logger = logging.getLogger(__name__)

_Row = dict[str, Any]

_TEXT, _FLAG, _COUNT = pa.string(), pa.bool_(), pa.int64()
_CALLS = {"call_ids": pa.list_(_TEXT)}
_CHECKS = pa.list_(pa.struct({"name": _TEXT, "passed": _FLAG, "reason": _TEXT, **_CALLS}))
_STEPS = pa.list_(pa.struct({"name": _TEXT, "input": _TEXT, "output": _TEXT, **_CALLS}))
_SETTINGS = pa.list_(pa.struct({"model": _TEXT, "name": _TEXT, "value": _TEXT, "is_chosen": _FLAG}))
_CONDITION_COLUMNS = {
    "setup": _TEXT,
    "judge_members": pa.list_(_TEXT),
    "may_decline": _FLAG,
    "margin": pa.float64(),
    "n_verdicts": _COUNT,
    "is_sequential": _FLAG,
    "decline_finder": _TEXT,
    "baseline_condition_id": _TEXT,
}
# What the first release lacked in the other tables: the column, its type and its value.
_ADDED: dict[str, tuple[str, pa.DataType, object]] = {
    "runs": ("model_settings", _SETTINGS, []),
    "calls": ("cached_tokens", _COUNT, None),
    "judge_verdicts": ("n_calls_saved", _COUNT, 0),
    "generated_questions": ("is_impossible", _FLAG, False),
}
_PROMPT_DIGESTS = {
    "default": "b7a018735eed2a0ea9240629ebd36b83",
    "paper": "1072acb389d09eac84be6e35aca557e9",
}
_READ_OF_A_RESULT = [
    *["condition_id", "question", "gold_answers", "model_answer", "answer", "wrong_language"],
    *["status", "detail", "is_abstention", "is_correct", "exact_match", "is_retrieved", "pages"],
    *["sources", "choice", "answer_call_id", "judge_call_ids", "translation_call_ids"],
]


def migrate(store: Store) -> None:
    """Convert the store, and every run of format 1 in it. A damaged one waits until it is sound."""
    try:
        with FileLock(store.lock_path), store.drafts("migration") as drafts:
            _migrate(store, drafts)
    except OSError as error:
        raise RunStopped(
            f"Cannot write to {store.root}: {os.strerror(error.errno or errno.EIO)}. It holds "
            "results of an earlier langgap, which must be converted once. Free some space, make "
            "the folder writable, or point LANGGAP_DATA_DIR at a copy. The results are untouched."
        ) from None


def _migrate(store: Store, drafts: Path) -> None:
    outdated, history = survey(store).outdated, _History(store)
    if outdated:
        logger.info(f"Converting the stored runs of an earlier langgap: {len(outdated):,}.")
    moves: list[tuple[Path, Path]] = []
    for folder, paths in outdated.items():
        if not os.access(folder, os.W_OK):
            raise PermissionError(errno.EACCES, folder)
        run = _OldRun(folder, history)
        for path in paths:
            moves.append((drafts / f"{len(moves)}.draft", path))
            run.convert(path, moves[-1][0])
    if store.version() != FORMAT_VERSION:
        # Without these the old views fail, where they would misread the new files.
        for derived in (store.summaries_dir, store.schemas_dir):
            with suppress(FileNotFoundError):
                shutil.rmtree(derived)
        store.write_version()
    for draft, path in moves:
        draft.replace(path)


class _History:
    """What a run's conversion needs to know of all runs, in either format."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @cached_property
    def direct_conditions(self) -> dict[tuple[object, ...], str]:
        """The ids of untranslated conditions, by `_place`."""
        direct = (each for each in self._rows("qa_conditions") if each["translation"] == "none")
        return {_place(each, each["language"]): each["condition_id"] for each in direct}

    @cached_property
    def tracklist_setups(self) -> list[str]:
        return sorted({each["setup_id"] for each in self._rows("tracklist_conditions")})

    def _rows(self, table: str) -> Iterator[_Row]:
        for path in filter(is_whole, sorted(self._store.runs_dir.glob(f"*/{table}.parquet"))):
            yield from _read(path)


class _OldRun:
    """Converts a run's files, and reads of the others only what both formats have."""

    def __init__(self, folder: Path, history: _History) -> None:
        self._folder = folder
        self._history = history

    def convert(self, path: Path, draft: Path) -> None:
        """Write a file in format 2, with checksums, one group of rows at a time."""
        rules: dict[str, Callable[[pa.Table], pa.Table]] = {
            "qa_results": self._convert_results,
            "qa_conditions": self._convert_conditions,
            "tracklist_labels": self._convert_labels,
            "calls": _masked_calls,
        }

        def converted(rows: pa.Table) -> pa.Table:
            if path.stem in _ADDED:
                name, kind, value = _ADDED[path.stem]
                rows = _with(rows, **{name: pa.array([value] * len(rows), kind)})
            return rules[path.stem](rows) if path.stem in rules else rows

        try:
            with pq.ParquetFile(path) as old:
                schema = converted(old.schema_arrow.empty_table()).schema
                with open_parquet(draft, schema) as new:
                    for group in range(old.num_row_groups):
                        new.write_table(converted(old.read_row_group(group)))
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"{path} is not as any langgap wrote it ({error!r}), so nothing was converted. "
                "Restore it from a backup, or move its folder elsewhere."
            ) from None
        sync(draft)

    def _convert_conditions(self, old: pa.Table) -> pa.Table:
        is_first_release = "setup" not in old.column_names
        rows = [
            (self._defaults(each) if is_first_release else each)
            | {
                "decline_finder": self._decline_finder(is_first_release),
                "baseline_condition_id": each.get("own_baseline_id") or self._home_id(each),
            }
            for each in old.to_pylist()
        ]
        new = {
            name: pa.array([each[name] for each in rows], kind)
            for name, kind in _CONDITION_COLUMNS.items()
        }
        return _with(old, "own_baseline_id", **new)

    def _defaults(self, condition: _Row) -> _Row:
        """Return what the first release did not store of a condition."""
        others = [(c["translation"], c["language"]) != ("none", "en") for c in self._all.values()]
        return {
            "setup": to_json(self._setup(condition)),
            "judge_members": condition["judge"] and [condition["judge"]],
            "may_decline": any(
                each["condition_id"] == condition["condition_id"] for each in self._unanswerable
            ),
            "margin": 0.05,
            "n_verdicts": max(1, sum(others)),
            "is_sequential": False,
        }

    def _setup(self, condition: _Row) -> _Row:
        """Rebuild a setup. Its languages, and the wording of a user's own prompts, are unknown."""
        given, retrieval = self._parameters, condition["retrieval"]
        read = [Path(each["path"]) for each in self._described["inputs"] or []]
        files = [str(each) for each in read if each.name == Path(condition["dataset"]).name]
        return {
            "--dataset": files[0] if files else condition["dataset"],
            "--split": condition["split"],
            "--sample": condition["sample"],
            "--seed": condition["seed"] if condition["sample"] else None,
            "the languages that the sample is drawn for": [],
            "--repeats": condition["repeats"],
            "--include-unanswerable": given.get("include_unanswerable", False),
            "--temperature": float(given.get("temperature", 0)),
            "the wording of --prompts": _PROMPT_DIGESTS.get(condition["prompts"]),
            "--retrieval and --passages": retrieval and [retrieval, given.get("passages", 10)],
        }

    def _decline_finder(self, is_first_release: bool) -> str | None:
        """Return who told declines from answers, where another might have changed a score."""
        is_judged = any(each["judge"] not in (None, "contains") for each in self._all.values())
        if not (is_judged and self._parameters.get("include_unanswerable")):
            return None
        if not is_first_release:
            return "the judge"
        is_any_answered = any(each["is_abstention"] is False for each in self._unanswerable)
        return "fixed phrases" if is_any_answered else None

    def _home_id(self, condition: _Row) -> str | None:
        """Return the id of the same condition untranslated in the home language, run or not."""
        known = self._history.direct_conditions
        home = condition.get("context_language") or condition["source_language"]
        if condition["language"] == home:
            return None
        parts = [condition["setup_id"], condition["model"], home, "none", condition["judge"], None]
        later = filter(None, map(condition.get, ["test_translator", "wording", "scoring"]))
        return known.get(_place(condition, home)) or fingerprint(*parts, *later)[:12]

    def _convert_results(self, old: pa.Table) -> pa.Table:
        questions, checks, steps = [], [], []
        for row in old.select([n for n in _READ_OF_A_RESULT if n in old.column_names]).to_pylist():
            condition = self._all.get(row["condition_id"], defaultdict(lambda: None))
            call_ids = row["judge_call_ids"] or []
            row["decline_ids"] = [each for each in call_ids if each in self._decline_calls]
            row["verdict_ids"] = [each for each in call_ids if each not in self._decline_calls]
            translated = self._translation_steps(row)
            asked = [each["input"] for each in translated if each["name"] == "translate question"]
            is_pivot = condition["translation"] == "pivot"
            questions.append(asked[0] if asked and is_pivot else row["question"])
            checks.append(list(_checks(row, condition)))
            steps.append(_steps(row, condition, translated))
        return _with(
            old,
            *["is_correct", "judge_call_ids", "translation_call_ids"],
            user_question=pa.array(questions, _TEXT),
            checks=pa.array(checks, _CHECKS),
            steps=pa.array(steps, _STEPS),
        )

    def _translation_steps(self, row: _Row) -> list[_Row]:
        """Find a row's translations by their calls, or by their text if they needed no call."""
        call_ids, found = row["translation_call_ids"] or [], []
        for key in [*call_ids, row["question"], *(row["gold_answers"] or []), row["model_answer"]]:
            for each in self._translations.get((row["condition_id"], key), {}).values():
                if each not in found and _is_of(row, each):
                    found.append(each)
        steps = [
            _step(f"translate {t['kind']}", t["source"], t["text"], t["call_ids"]) for t in found
        ]
        known = {call_id for each in found for call_id in each["call_ids"]}
        rest = [each for each in call_ids if each not in known]
        return [*steps, _step("translate", None, None, rest)] if rest else steps

    def _convert_labels(self, old: pa.Table) -> pa.Table:
        """Give a label to every setup, since it applied to them all."""
        setups: list[str | None] = [*self._history.tracklist_setups] or [None]
        copies = (_with(old, setup_id=pa.array([each] * len(old), _TEXT)) for each in setups)
        return pa.concat_tables(copies)

    @cached_property
    def _described(self) -> _Row:
        return _read(self._folder / "runs.parquet")[0]

    @cached_property
    def _parameters(self) -> _Row:
        return dict(json.loads(self._described["parameters"] or "{}"))

    @cached_property
    def _all(self) -> dict[str, _Row]:
        """The run's QA conditions, by id."""
        rows = _read(self._folder / "qa_conditions.parquet")
        return {each["condition_id"]: each for each in rows}

    @cached_property
    def _unanswerable(self) -> list[_Row]:
        """The scored rows of questions that have no answer."""
        if not self._parameters.get("include_unanswerable"):
            return []
        columns = ["condition_id", "gold_answers", "status", "is_abstention"]
        rows = _read(self._folder / "qa_results.parquet", columns)
        return [each for each in rows if each["status"] == "ok" and not each["gold_answers"]]

    @cached_property
    def _decline_calls(self) -> set[str]:
        calls = _read(self._folder / "calls.parquet", ["call_id", "stage"])
        return {each["call_id"] for each in calls if each["stage"] == "judge-declines"}

    @cached_property
    def _translations(self) -> dict[tuple[str, str], dict[object, _Row]]:
        """The rows' distinct translations, by condition and by first call, or else by text."""
        found: dict[tuple[str, str], dict[object, _Row]] = defaultdict(dict)
        for each in _read(self._folder / "translations.parquet"):
            if each["kind"] != "document":
                key = each["condition_id"], next(iter(each["call_ids"]), each["source"])
                found[key][each["kind"], each["source"]] = each
        return found


def _is_of(row: _Row, translation: _Row) -> bool:
    """Return whether a translation is a row's. Texts that are alike share their calls."""
    kind, source, call_ids = translation["kind"], translation["source"], translation["call_ids"]
    if kind == "answer" and source != row["model_answer"]:
        return False
    if call_ids:
        return set(call_ids) <= set(row["translation_call_ids"])
    golds = row["gold_answers"] if kind.endswith("_answer") else []
    return kind == "answer" or source in golds or (kind == "question" and source == row["question"])


def _checks(row: _Row, condition: _Row) -> Iterator[_Row]:
    has_reply, passed = row["status"] in ("ok", "no_verdict"), row["is_correct"]
    if not (condition["judge"] or condition.get("scoring")):
        passed = None if row["exact_match"] is None else row["exact_match"] == 1
    if has_reply or passed is not None:
        yield _check("correct", passed, None if passed else row["detail"], row["verdict_ids"])
    if has_reply and not condition.get("scoring"):
        other = row["wrong_language"]
        is_right = not other or condition["translation"] in ("pivot", "partial")
        reason = other and f"The answerer wrote in {language_name(other)}."
        yield _check("language", is_right, reason, [])


def _check(name: str, passed: bool | None, reason: str | None, call_ids: list[str]) -> _Row:
    return {"name": name, "passed": passed, "reason": reason, "call_ids": call_ids}


def _steps(row: _Row, condition: _Row, translated: list[_Row]) -> list[_Row]:
    """Add the other steps to a row's translations, and put all in the order of the stages."""
    steps = list(translated)
    if row["is_retrieved"]:
        found = row.get("sources") or [f"page {page}" for page in row["pages"] or []]
        steps.append(_step("retrieve", row["question"], "\n".join(found) or None, []))
    if row["answer_call_id"] or row["model_answer"] is not None:
        call_ids = [row["answer_call_id"]] if row["answer_call_id"] else []
        reply = row.get("choice") if row["model_answer"] is None else row["model_answer"]
        steps.append(_step("answer", row["question"], reply, call_ids))
    if row["decline_ids"]:
        said = {True: "declines", False: "answers"}.get(row["is_abstention"])
        steps.append(_step("judge declines", row["model_answer"], said, row["decline_ids"]))
    is_put = row["status"] in ("ok", "no_verdict") and not row["is_abstention"]
    if row["verdict_ids"] or (condition["judge"] and row["gold_answers"] and is_put):
        said = {True: "right", False: "wrong"}.get(row["is_correct"])
        steps.append(_step("judge", row["answer"], said, row["verdict_ids"]))

    order = [f"translate test_{kind}" for kind in ("question", "answer", "choice")]
    # With a context language, the search uses the translated question.
    order += ["inputs", "retrieve"] if condition.get("context_language") else ["retrieve", "inputs"]
    order += ["answer", "judge declines"]
    order += ["translate gold_answer"] if condition["translation"] == "partial" else []
    order += ["translate answer", "judge"]
    return sorted(steps, key=lambda s: order.index(s["name"] if s["name"] in order else "inputs"))


def _step(name: str, given: str | None, got: str | None, call_ids: list[str]) -> _Row:
    return {"name": name, "input": given, "output": got, "call_ids": call_ids}


def _masked_calls(calls: pa.Table) -> pa.Table:
    """Mask the keys in extra_body as new runs do, or the two would look unlike."""
    identities, requests = calls["identity"].to_pylist(), calls["request"].to_pylist()
    for identity in set(identities) - {None}:
        model, brace, rest = identity.partition(" {")
        with suppress(ValueError):  # A path may hold a brace too.
            if not brace or (shown := masked(body := json.loads("{" + rest))) == body:
                continue
            for place in [n for n, each in enumerate(identities) if each == identity]:
                identities[place] = f"{model} {to_json(shown)}"
                requests[place] = requests[place] and to_json(masked(json.loads(requests[place])))
    return _with(calls, identity=pa.array(identities, _TEXT), request=pa.array(requests, _TEXT))


def _place(condition: _Row, language: str) -> tuple[object, ...]:
    """Return what a condition shares with its baseline, and a language."""
    return language, *map(condition.get, ["setup_id", "model", "judge", "wording", "scoring"])


def _with(rows: pa.Table, *dropped: str, **columns: "pa.Array[Any]") -> pa.Table:
    """Return a table without some columns, and with others added or replaced."""
    kept = {name: rows[name] for name in rows.column_names if name not in dropped}
    return pa.table({**kept, **columns})


def _read(path: Path, columns: list[str] | None = None) -> list[_Row]:
    """Return a table's rows. A run has no file for a table without any."""
    with suppress(FileNotFoundError), pq.ParquetFile(path) as file:
        return list(file.read(columns).to_pylist())
    return []
