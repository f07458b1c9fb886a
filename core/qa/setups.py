"""A run's setup, and which stored one it continues."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from langgap.core.datasets.items import Dataset
from langgap.core.files.digest import fingerprint, to_json
from langgap.core.qa.options import QaOptions
from langgap.core.store.layout import Store
from langgap.core.warehouse.database import fetch, snapshot

# All that must be equal for conditions to be compared, by the names that a user knows.
Setup = dict[str, Any]

_FILE, _FOLDER = "--dataset", "--documents"
STORED_SETUPS = """
    select conditions.*, started_at, parameters
    from summary('qa_conditions') as conditions
    join runs using (run_id)
"""


def describe_setup(
    options: QaOptions, dataset: Dataset, prompts: str | None, retrieval: str | None
) -> Setup:
    """Return a run's setup. Stored runs are linked by a hash of its values, in this order."""
    name = options.dataset_name
    setup = {
        _FILE: str(Path(name).resolve()) if Path(name).suffix or Path(name).is_file() else name,
        "--split": dataset.split,
        "--sample": options.sampling if options.is_sequential else options.sample_size,
        "--seed": options.seed if options.most_questions else None,
        "the languages that the sample is drawn for": list(dataset.drawn_for),
        "--repeats": options.repeats,
        "--include-unanswerable": options.include_unanswerable,
        "--temperature": float(options.temperature),
        "the wording of --prompts": prompts,
        "--retrieval and --passages": retrieval and [retrieval, options.passages],
    }
    if options.folder:
        setup[_FOLDER] = options.folder.name
    if retrieval and options.encoder:
        setup["--encoder"] = options.encoder
    if dataset.context_language:
        setup["--context-language"] = dataset.context_language
    if dataset.found_language:  # A run that took the same text for English is no baseline.
        setup["the language that the file is read in"] = dataset.found_language
    return setup


def differences(own: Setup, other: Setup) -> list[str]:
    """Name the parts that differ. A file's folder is not among them."""
    own, other = (each | {_FILE: Path(each[_FILE]).name} for each in (own, other))
    return [name for name in own | other if own.get(name) != other.get(name)]


def identify(store: Store, setup: Setup, dataset: Dataset, item_hashes: Iterable[str]) -> str:
    """Return the setup's id, which is that of an earlier run if its file has only moved.

    A file of the same name is the same one if it lay in this place, or has the same content, or
    still has half of the questions drawn. A renamed folder is the same one if nothing is edited.
    """
    own_id = fingerprint(*setup.values())[:12]
    if not (Path(setup[_FILE]).is_absolute() and store.run_folders()):
        return own_id
    drawn = set(item_hashes)
    with snapshot(store) as db:
        places = "qualify row_number() over (partition by setup_id, setup order by started_at desc)"
        earlier = fetch(db, f"{STORED_SETUPS} {places} = 1 order by started_at desc")
        if any(row["setup_id"] == own_id for row in earlier):
            return own_id
        for row in earlier:
            is_unedited = row["edition"] == dataset.edition
            found = differences(setup, json.loads(row["setup"]))
            if found and not (found == [_FOLDER] and is_unedited):
                continue
            if row["setup"] == to_json(setup) or is_unedited:
                return str(row["setup_id"])
            with db.rows_of([row["run_id"]]):
                asked = db.execute("select distinct item_hash from stored('qa_results')").fetchall()
            if 2 * sum(each in drawn for (each,) in asked) >= max(1, len(asked)):
                return str(row["setup_id"])
    return own_id


def moved_answers(store: Store, setup_id: str, options: QaOptions) -> dict[object, str]:
    """Return the ids of conditions that scored this file of answers, by language and judge.

    It is the same file if it lay in the same place beside the file of questions.
    """
    if not (options.answers and Path(options.dataset).is_file() and store.run_folders()):
        return {}
    query = f"""
        select *, parameters ->> 'answers' as answers from ({STORED_SETUPS})
        where setup_id = ? and ends_with(model, ':' || answers)
        order by answers = ?, started_at
    """
    with snapshot(store) as db:
        earlier = fetch(db, query, setup_id, options.answers)
    place = os.path.relpath(options.answers, options.dataset)
    return {
        (row["language"], row["judge"]): row["condition_id"]
        for row in earlier
        if os.path.relpath(row["answers"], row["dataset"]) == place
    }
