"""The releases' commands, run again in the folder that they left, pay for nothing twice."""

import os
import re
import sqlite3
from contextlib import ExitStack, closing
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.direct import leave_out_prefect
from tests.project import Project
from tests.released import archive
from tests.released.archive import OWN_FILES
from tests.released.services import Services

pytestmark = pytest.mark.slow

NEED_TORCH = ("bigbench-on-a-local-model", "tracklist")
# These have a translated test, which the release held to translated gold answers, unchecked.
TRANSLATED = ("qa-translated", "qa-of-an-app", "advise")
# The other runs of QA have a strong judge, whose prompt the releases did not have.
GRADED_AS_THEN = ("qa-as-in-the-paper", "qa-without-a-judge", "qa-with-choices")
REGRADING = ("check-test", "judge", "audit")
RERUNS = [
    (each, name)
    for each in archive.RELEASES
    for name in archive.recording(each)["runs"]
    if name != "qa"
]
OUTCOMES = """
    select condition_id, item_id, repeat, user_question, is_served, steps, (
        select list((check_name, is_passed, call_ids) order by check_name) from qa_checks as own
        where (own.run_id, own.condition_id, own.item_id, own.repeat)
            = (results.run_id, results.condition_id, results.item_id, results.repeat)
    )
    from qa_results as results where run_id = ? order by 1, 2, 3
"""
UNGRADED = """
    select condition_id, item_id, repeat, user_question, answer,
        list_filter(steps, lambda step: not starts_with(step.name, 'judge'))
    from qa_results where run_id = ? order by 1, 2, 3
"""
BASELINES = """
    select condition_id, baseline_condition_id from qa_conditions where run_id = ? order by 1
"""
PAID = "select call_id from calls where run_id = ? and not is_cached"
each_release = pytest.mark.parametrize("release", archive.RELEASES)


@pytest.fixture(scope="module")
def released_folder(tmp_path_factory):
    """One per release, since its warehouse takes seconds to build. Each test only adds a run."""

    @cache
    def unpacked(release):
        archive.unpack(release, folder := tmp_path_factory.mktemp(release))
        return folder

    return unpacked


@pytest.fixture
def services(monkeypatch):
    with Services() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def in_released(release, released_folder, services, monkeypatch, capsys):
    monkeypatch.chdir(released_folder(release))
    return Project(released_folder(release), capsys)


@pytest.fixture
def released(in_released, warm, monkeypatch):
    """As `direct`, with no Prefect server and no report."""
    with ExitStack() as resources:
        leave_out_prefect(monkeypatch, resources)
        yield in_released


def restore_own_files(folder):
    """Other test runs share the place, so each file appears whole, and stays."""
    if OWN_FILES.resolve() != OWN_FILES:
        pytest.skip(f"{OWN_FILES} is behind a link here, and so has other ids")
    own = folder / OWN_FILES.name
    for source in filter(Path.is_file, own.rglob("*")):
        target = OWN_FILES / source.relative_to(own)
        if not (target.is_file() and target.read_bytes() == source.read_bytes()):
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = OWN_FILES / f"{os.getpid()}.draft"
            draft.write_bytes(source.read_bytes())
            draft.replace(target)


def cache_keys(project):
    with closing(sqlite3.connect(project.processed / "cache.sqlite")) as db:
        return {key for (key,) in db.execute("select key from replies")}


@pytest.mark.parametrize(("release", "name"), RERUNS)
def test_a_rerun_repeats_no_call_and_has_the_same_ids(released, services, release, name):
    assert_reruns(released, services, release, name)


@each_release
def test_so_does_a_whole_command_whose_report_holds_the_releases_runs(
    in_released, services, release, prefect_api, monkeypatch
):
    monkeypatch.setenv("PREFECT_API_URL", prefect_api)
    assert_reruns(in_released, services, release, "qa")
    report = in_released.report()
    assert archive.latest_run(in_released) in report
    assert archive.recording(release)["runs"]["qa"]["run_id"] in report


def assert_reruns(released, services, release, name):
    before = archive.recording(release)["runs"][name]
    if name in NEED_TORCH and not find_spec("torch"):
        pytest.skip("needs the local extra")
    if str(OWN_FILES) in before["command"]:
        restore_own_files(released.folder)

    style = ("--style", "fact") if name in ("advise", "questions") else ()  # As the changelog says.
    outcome = released.langgap(*before["command"].split(), *style)

    assert outcome.status == 0, outcome.err
    run_id = archive.latest_run(released)
    assert run_id != before["run_id"]
    paid, ids = set(released.column(PAID, run_id)), archive.ids_of(released, run_id)
    assert len(services.requests) == len(paid)
    before_ids = dict(before["ids"])
    old = before_ids["calls"]
    is_regraded = name not in GRADED_AS_THEN and bool(re.match("qa|advise|judge-audit", name))
    if name == "advise":  # A folder's passages are now read with their files' names.
        asked = {call[1] for call in ids["calls"] if call not in old}
        assert asked <= {*REGRADING, "answer", "confirm"}
        for each in (ids, before_ids):
            each |= {"calls": None, "qa_results": [row[:-1] for row in each["qa_results"]]}
    elif is_regraded:  # No translation or answer is asked for again, and some are not needed.
        assert all(call in old for call in ids["calls"] if call[1] not in REGRADING)
        assert paid <= {call[0] for call in ids["calls"] if call not in old}
        ids["calls"] = old
    elif name == "questions":  # Where a release got too few, passages are asked for more facts.
        further = [row for row in ids["generated_questions"] if "-fact" in row[0]]
        new = [call for call in ids["calls"] if call not in old]
        assert len(paid) == len(new) == len(further)
        for table, added in (("generated_questions", further), ("calls", new)):
            ids[table] = [row for row in ids[table] if row not in added]
    else:
        assert not paid
    assert ids == before_ids
    assert cache_keys(released) >= set(archive.recording(release)["cache_keys"])
    # The converted rows are those that a run writes today.
    outcomes = [] if name in TRANSLATED else [UNGRADED if is_regraded else OUTCOMES]
    for query in (*outcomes, BASELINES):
        assert released.sql(query, before["run_id"]) == released.sql(query, run_id)


@each_release
def test_scores_on_translated_gold_answers_are_not_compared_for_drift(direct, services, release):
    archive.unpack(release, direct.folder)
    before = archive.recording(release)["runs"]["qa-translated"]
    outcome = direct.langgap(*before["command"].split(), "--cache-namespace", "today")

    assert outcome.status == 0, outcome.err
    query = "select distinct translation from qa_drift where run_id = ? order by 1"
    assert direct.column(query, archive.latest_run(direct)) == ["none", "pivot"]

    named = direct.langgap(*before["command"].split(), "--baseline", before["run_id"])
    assert "Only one of the runs held a translated test to its original" in named.err
    assert direct.column(query, archive.latest_run(direct)) == ["none", "pivot"]


@each_release
def test_a_fresh_run_is_tested_for_drift_against_the_releases(direct, services, release):
    archive.unpack(release, direct.folder)
    before = archive.recording(release)["runs"]["qa-in-another-namespace"]
    outcome = direct.langgap(*before["command"].replace("later", "today").split())

    assert outcome.status == 0, outcome.err
    query = "select previous_run_id, changed_checks, is_drop from qa_drift where run_id = ?"
    compared = (before["run_id"], ["correct", "grounded"], False)  # The judge's prompt is new.
    assert direct.sql(query, archive.latest_run(direct)) == [compared] * 4


@pytest.mark.parametrize(
    ("release", "name"), [("7651853", "qa-of-an-own-file"), ("39fe0f7", "qa-with-choices")]
)
def test_a_file_that_has_moved_since_stays_linked_to_its_run(released, release, name):
    before = archive.recording(release)["runs"][name]
    outcome = released.langgap(*before["command"].replace(str(OWN_FILES), "own").split())

    assert outcome.status == 0, outcome.err
    ids = archive.ids_of(released, run_id := archive.latest_run(released))
    assert ids | {"calls": None} == before["ids"] | {"calls": None}
    paid = "select distinct stage from calls where run_id = ? and not is_cached"
    assert set(released.column(paid, run_id)) <= set(REGRADING)
    assert "unknown age" not in outcome.err


@each_release
def test_a_pending_batch_is_collected_and_not_submitted_again(released, services, release):
    batch = archive.recording(release)["batch"]
    services.files = {name: content.encode() for name, content in batch["files"].items()}
    services.batches = [dict(each) for each in batch["batches"]]
    command = batch["command"].split()

    planned = released.langgap(*(word for word in command if word != "--batch"), "--plan")
    assert "4 calls to openai:batched wait in a batch" in planned.err
    outcome = released.langgap(*command)

    assert outcome.status == 0, outcome.err
    assert [each for each in services.requests if not each.startswith("GET")] == []
    query = "select status from qa_results where run_id = ?"
    assert released.column(query, archive.latest_run(released)) == ["ok"] * 4


@pytest.mark.parametrize(
    ("release", "command", "sheet", "view"),
    [
        ("7651853", "labels", "labels.csv", "qa_corrected_accuracy"),
        ("39fe0f7", "labels", "labels.csv", "qa_corrected_accuracy"),
        ("39fe0f7", "tracklist-labels", "hallucinations.csv", "tracklist_hallucinations"),
    ],
)
def test_a_sheet_that_the_release_exported_imports_as_it_did(released, command, sheet, view):
    assert released.langgap("runs", "list").status == 0
    before = released.sql(f"from {view} order by all")
    assert before
    outcome = released.langgap(command, "import", sheet)
    assert outcome.status == 0, outcome.err
    assert released.sql(f"from {view} order by all") == before
