"""Damaged, copied and renamed files in the store, and odd places to keep it."""

import os
import shutil
from collections import Counter

import pyarrow.parquet as pq
import pytest

from langgap.core.store import health
from langgap.core.store.layout import Store
from langgap.core.warehouse import summaries
from tests.project import question

ROWS = [question(number, right=number < 7) for number in range(10)]
COUNT = ("sql", "select count(*) as n from qa_results", "--format", "csv")


@pytest.fixture
def old(direct):
    """The folder of an earlier run."""
    direct.qa(ROWS)
    return direct.processed / "runs" / direct.one("select run_id from runs")


def damage_page(path, column):
    """Spoil the end of a column's last page, and leave the footer whole."""
    group, content = pq.read_metadata(path).row_group(0), bytearray(path.read_bytes())
    chunks = map(group.column, range(group.num_columns))
    [chunk] = [each for each in chunks if each.path_in_schema == column]
    end = (chunk.dictionary_page_offset or chunk.data_page_offset) + chunk.total_compressed_size
    content[end - 2] ^= 0xFF
    path.write_bytes(content)


def zero(path):
    path.write_bytes(bytes(path.stat().st_size))


def lines_about(outcome, text):
    return [line for line in outcome.err.splitlines() if text in line]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "damage"),
    [
        ("qa_results", lambda path: damage_page(path, "status")),
        ("calls", lambda path: path.write_bytes(path.read_bytes()[:500])),
        ("runs", zero),
    ],
)
def test_a_new_run_is_shown_and_one_line_names_a_damaged_one(direct, old, table, damage):
    path = old / f"{table}.parquet"
    whole = path.read_bytes()
    damage(path)

    outcome = direct.qa([question(number) for number in range(10)])

    [line] = lines_about(outcome, old.name)
    assert f"{table}.parquet" in line
    assert f"langgap runs remove {old.name}" in line
    assert "100%" in outcome.out
    report = direct.report()
    assert "<b>100%</b>" in report
    assert f"langgap runs remove {old.name}" in report
    assert direct.one("select count(*), avg(is_correct::int) from qa_results") == (10, 1)
    assert not direct.sql("from qa_drift")
    n_calls = direct.one("select sum(n_calls) from costs where run_id = ?", old.name)
    assert n_calls == (20 if table == "qa_results" else None)

    path.write_bytes(whole)
    outcome = direct.langgap(*COUNT)
    assert (outcome.out, outcome.err) == ("n\n20\n", "")
    assert direct.one("select previous_run_id, difference from qa_drift") == (old.name, 0)


@pytest.mark.slow
def test_a_query_that_meets_a_damaged_file_names_the_run_and_its_removal_mends_all(direct, old):
    (old / "qa_results.parquet").write_bytes(b"This is not Parquet.")
    direct.qa([question(number, right=number < 8) for number in range(10)])
    outcome = direct.langgap(*COUNT)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert f"langgap runs remove {old.name}" in outcome.err
    assert direct.langgap("runs", "remove", old.name).status == 0
    assert direct.one("select accuracy, count(*) from qa_accuracy, qa_results group by 1") == (
        0.8,
        10,
    )
    assert "damaged" not in direct.report()


@pytest.mark.slow
def test_a_changed_byte_never_passes_for_data(old):
    path = old / "qa_results.parquet"
    whole, rows, outcomes = path.read_bytes(), pq.read_table(path), Counter()
    for place in range(4, len(whole) - pq.read_metadata(path).serialized_size - 8, 11):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        outcomes["found" if not health.is_whole(path) else pq.read_table(path).equals(rows)] += 1
    assert outcomes["found"] > 50
    assert not outcomes[False]


@pytest.mark.slow
def test_damage_that_leaves_no_trace_in_the_files_times_is_found_when_it_is_met(
    direct, old, monkeypatch
):
    monkeypatch.setattr(health, "_signature", lambda path: [0])
    assert direct.langgap(*COUNT).err == ""
    zero(old / "qa_results.parquet")
    outcome = direct.qa([question(number) for number in range(10)])
    assert len(lines_about(outcome, f"langgap runs remove {old.name}")) == 1
    assert "100%" in outcome.out


@pytest.mark.slow
def test_a_copied_run_counts_once_and_is_named(direct, old):
    shutil.copytree(old, old.with_name(f"{old.name} copy"))
    shutil.copy(old / "calls.parquet", old / "calls.backup.parquet")
    assert direct.one("select count(*) from qa_results") == 10
    assert direct.one("select count(*) from calls") == 20

    [line] = lines_about(direct.qa(ROWS), "copy")
    assert f"langgap runs remove '{old.name} copy'" in line
    assert direct.column("select count(*) from qa_results group by run_id") == [10, 10]
    assert direct.column("select sum(n_calls) from costs group by run_id") == [20, 20]

    assert direct.langgap("runs", "remove", f"{old.name} copy").status == 0
    outcome = direct.langgap(*COUNT)
    assert (outcome.out, outcome.err) == ("n\n20\n", "")


@pytest.mark.slow
def test_a_renamed_run_is_left_out_until_it_has_its_name_back(direct, old):
    renamed = old.rename(old.with_name("baseline"))
    assert not direct.sql("from calls")
    for command in (COUNT, ["runs", "list"], ["report"], ["rebuild"]):
        [line] = direct.langgap(*command).err.splitlines()
        assert f"Rename it to {old.name}" in line
    renamed.rename(old)
    assert direct.langgap(*COUNT).out == "n\n10\n"


@pytest.mark.slow
def test_derived_files_that_are_zeroed_edited_or_gone_are_made_again(direct, old):
    store = Store(direct.processed)
    totals = summaries.folder_of(store) / "qa_totals.jsonl"
    for damage in (
        lambda: zero(totals),
        lambda: totals.write_bytes(totals.read_bytes().replace(b":0.7,", b":0.1,")),
        lambda: zero(next(store.schemas_dir.glob("qa_results.*"))),
        lambda: (shutil.rmtree(store.schemas_dir), zero(store.health_path)),
    ):
        damage()
        query = "select accuracy, count(*) as n from qa_accuracy, qa_results group by all"
        outcome = direct.langgap("sql", query, "--format", "csv")
        assert (outcome.out, outcome.err) == ("accuracy,n\n0.7,10\n", "")


def test_any_punctuation_may_stand_in_the_paths(project):
    odd = project.folder / "what? #1 50%25 *[a] it's $HOME;{b}"
    (odd / "tmp").mkdir(parents=True)
    places = {"LANGGAP_DATA_DIR": str(odd), "TMPDIR": str(odd / "tmp"), "PREFECT_API_URL": ""}
    command = ("qa", "--dataset", project.write("qa.jsonl", ROWS), "--models", "openai:m")
    outcome = project.execute(*command, env=places)
    assert outcome.status == 0, outcome.err
    project.processed = odd / "processed"
    assert project.one("select accuracy, count(*) from qa_accuracy, qa_results group by 1") == (
        0.7,
        10,
    )
    assert "<b> 70%</b>" in project.report()
    assert {path.name for path in project.folder.iterdir()} == {odd.name, "qa.jsonl"}


@pytest.mark.parametrize("name", ["back\\slash", os.fsdecode(b"caf\xe9")])
def test_a_path_that_duckdb_cannot_open_is_refused_before_any_call(
    direct, service, monkeypatch, name
):
    monkeypatch.setenv("LANGGAP_DATA_DIR", name)
    assert "LANGGAP_DATA_DIR" in direct.qa(ROWS, status=2).err
    assert not service.seen
