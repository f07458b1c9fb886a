"""`langgap export`, on the release's store, which holds a run of every flow."""

import json
import shutil
import subprocess
import sys

import duckdb
import pyarrow.parquet as pq
import pytest

from langgap.cli.main import run
from langgap.core.store.layout import Store
from langgap.core.warehouse import portable
from langgap.core.warehouse.database import connect
from langgap.core.warehouse.views import read_views
from tests.conftest import ROOT
from tests.project import question
from tests.released import archive

pytestmark = pytest.mark.slow

FLAT = ["model", "language", "translation"]
COMMENTS = "select table_name, column_name, comment from duckdb_columns() where not internal"
READ = f"""
import duckdb, json
config = {{"autoinstall_known_extensions": False, "autoload_known_extensions": False}}
db = duckdb.connect("results.duckdb", read_only=True, config=config)
names = [name for (name,) in db.sql("select table_name from duckdb_tables()").fetchall()]
print(json.dumps([
    duckdb.__version__[0],
    {{name: len(db.sql(f"from {{name}}").fetchall()) for name in names}},
    {{name: len(db.sql(f"from 'flat/{{name}}.parquet'").fetchall()) for name in names}},
    sorted(db.sql("{COMMENTS}").fetchall()),
    sorted(db.sql("select condition_id, accuracy, ci_low from qa_accuracy").fetchall()),
]))
"""


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """Both exports in another place, and what the store showed before it was deleted."""
    home, away = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("away") / "there"
    archive.unpack("7651853", home)
    (out := home / "it's [odd] a=b").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        assert [run(["export", str(out / name)]) for name in ("results.duckdb", "flat")] == [0, 0]
    with connect(Store(home / "data" / "processed")) as db:
        counts = {
            view: db.sql(f"select count(*) from {view}").fetchall()[0][0] for view in read_views()
        }
        scores = db.sql("select condition_id, accuracy, ci_low from qa_accuracy").fetchall()
        shown = [counts, counts, sorted(db.sql(COMMENTS).fetchall()), sorted(scores)]
    out.rename(away)
    shutil.rmtree(home)
    return away, archive.plain(shown), home


@pytest.mark.parametrize(("major", "path"), [("1", ROOT / ".venv" / "duckdb-1"), ("2", "")])
def test_plain_duckdb_reads_every_view_once_the_store_is_gone(moved, major, path):
    away, shown, home = moved
    command = [sys.executable, "-c", READ]
    printed = subprocess.check_output(command, cwd=away, env={"PYTHONPATH": str(path)})
    assert json.loads(printed) == [major, *shown]
    assert sorted(path.name for path in away.iterdir()) == ["flat", "results.duckdb"]
    assert str(home).encode() not in (away / "results.duckdb").read_bytes()


def test_rows_of_a_condition_or_a_call_have_model_language_and_route(moved):
    tables = {path.stem: pq.read_table(path) for path in (moved[0] / "flat").iterdir()}
    for name, table in tables.items():
        columns = table.column_names
        if {"condition_id", "attempt_id", "call_id", "call_ids", "judge_call_ids"} & {*columns}:
            assert {*FLAT} <= {*columns}, name
        about = json.loads(table.schema.metadata[b"langgap_export"])
        assert [*about["columns"]] == columns
    assert not {*FLAT} & {*tables["runs"].column_names}

    def cells(name, *columns):
        return {tuple(row.values()) for row in tables[name].select(columns).to_pylist()}

    keys = ("run_id", "condition_id", *FLAT)
    assert cells("qa_item_scores", *keys) == cells("qa_results", *keys)
    assert cells("translations", *keys) < cells("qa_conditions", *keys)
    assert cells("vocab_item_scores", *keys) == cells("vocab_results", *keys)
    assert cells("vocab_results", "translation") == {(None,)}
    routes = {call[:2]: call[2] for call in cells("calls", "run_id", "call_id", "translation")}
    answers = cells("qa_results", "run_id", "answer_call_id", "translation")
    assert all(route in routes[run, call].split(",") for run, call, route in answers if call)
    assert any("," in route for route in routes.values() if route)


@pytest.fixture
def few(direct, monkeypatch):
    """Three views stand for all, as each takes its time."""
    chosen = "and view_name in ('runs', 'calls', 'paper_table_1') group by all"
    monkeypatch.setattr(portable, "_VIEWS", portable._VIEWS.replace("group by all", chosen))
    direct.qa([question(1)])
    return direct


def contents(folder):
    paths = [path for path in folder.rglob("*") if "data" not in path.relative_to(folder).parts]
    return {path: path.is_file() and path.read_bytes() for path in paths}


def test_an_export_of_some_runs_replaces_an_earlier_one(few):
    [first] = few.column("select run_id from runs")
    few.qa([question(2, question="A secret?")])
    for name in ("out.duckdb", "out"):
        assert "Exported 2 runs" in few.langgap("export", name).out
        said = few.langgap("export", name, "--runs", first).out
        assert "name no run: paper_table_1" in said
        assert "prompts and replies" in said
    assert {path.stem for path in (few.folder / "out").iterdir()} == {"calls", "runs"}
    with duckdb.connect("out.duckdb", read_only=True) as db:
        for calls in ("calls", "'out/calls.parquet'"):
            assert db.sql(f"select distinct run_id from {calls}").fetchall() == [(first,)]


def test_nothing_but_an_untouched_export_is_replaced(few):
    for name in ("added.duckdb", "added"):
        assert few.langgap("export", name).status == 0
    for name in ("added.duckdb", "own.duckdb"):
        with duckdb.connect(name) as db:
            db.execute("create table mine as select 1; copy mine to 'added/mine.parquet'")
    few.write("notes.db", "Notes")
    few.write("notes", "Notes")
    few.write("open.duckdb.wal", "")
    before = contents(few.folder)
    taken = ("added.duckdb", "added", "own.duckdb", "notes.db", "notes")
    refusals = dict.fromkeys(taken, "not an earlier export") | {
        "open.duckdb": "holds changes",
        "what?.duckdb": "Name another",
        "out.csv": "langgap sql --out",
        "data/processed/warehouse.duckdb": "inside the store",
        ".": "current folder",
        "nowhere/out": "no folder",
        "out --runs 7": "no run '7'",
        "out --runs ,": "--runs must be",
    }
    for arguments, message in refusals.items():
        outcome = few.langgap("export", *arguments.split())
        assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert contents(few.folder) == before


@pytest.mark.parametrize("name", ["out.duckdb", "out"])
def test_an_export_that_breaks_off_leaves_the_earlier_one(few, monkeypatch, name):
    assert few.langgap("export", name).status == 0
    before = contents(few.folder)

    def fill_the_disk(_):
        raise OSError(28, "No space left on device")

    def lose_a_run(_):
        for folder in Store(few.processed).run_folders().values():
            (folder / "runs.parquet").unlink()

    for fault, message in ((fill_the_disk, "No space left"), (lose_a_run, "Export again")):
        monkeypatch.setattr(portable, "sync", fault)
        outcome = few.langgap("export", name)
        assert (outcome.status, message in outcome.err) == (1, True), outcome.err
        assert contents(few.folder) == before
