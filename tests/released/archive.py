"""A user's folder as each release left it, and the ways to read a warehouse for comparison."""

import json
import tarfile
from functools import cache
from pathlib import Path

RELEASES = ("7651853", "39fe0f7")
# The ids of a user's own file hash its absolute path, so such files have a fixed place.
OWN_FILES = Path("/tmp/langgap-release/own")

# What ties a run to earlier runs, to the cache and to labels.
_IDS = {
    "calls": "call_id, stage, model, identity",
    "qa_conditions": "setup_id, condition_id, model, language, translation, translator, judge",
    "qa_results": "condition_id, item_id, repeat, answer_call_id",
    "vocab_conditions": "family_id, setup_id, condition_id, test, language, model",
    "vocab_results": "condition_id, item_id, rotation",
    "bigbench_attempts": "attempt_id, task, model, language",
    "tracklist_conditions": "setup_id, condition_id, model",
    "tracklist_results": "condition_id, item_id, answer_id",
    "generated_questions": "item_id, question",
}


def place(release, name="project.tar.xz"):
    return Path(__file__).with_name(release) / name


def views(release):
    """Return each view's columns with their types, in the order of the recorded rows."""
    return json.loads(place(release, "views.json").read_bytes())


@cache
def recording(release):
    """Return the commands that ran, with their ids, the views' rows, and the pending batch."""
    with tarfile.open(place(release)) as archive:
        return json.load(archive.extractfile("recording.json"))


def unpack(release, folder):
    with tarfile.open(place(release)) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # From Python 3.11.4.
        archive.extractall(folder)


def latest_run(project):
    return project.one("select arg_max(run_id, started_at) from runs")


def ids_of(project, run_id):
    return {
        view: plain(project.sql(f"select {ids} from {view} where run_id = ? order by all", run_id))
        for view, ids in _IDS.items()
    }


def columns_of(project, view):
    return {name: kind for name, kind, *_ in project.sql(f"describe {view}")}


def rows_of(project, view, columns):
    names = ", ".join(f'"{name}"' for name in columns)
    return plain(project.sql(f"select {names} from {view}"))


def plain(rows):
    return json.loads(json.dumps(rows, default=str))
