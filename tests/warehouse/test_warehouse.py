import csv
import io
import json
import shutil
import signal
import subprocess
import sys

import duckdb
import openpyxl
import pytest
from scipy import stats

from langgap.core.store.layout import Store
from langgap.core.warehouse import database, summaries, views
from langgap.core.warehouse.database import rebuild
from langgap.core.warehouse.views import read_macros, read_views
from tests.conftest import ROOT
from tests.project import question

ROWS = [question(number, right=number < 7) for number in range(10)]

READ_EVERY_VIEW = """
import sys, duckdb
def read(db):
    scores = db.sql("select accuracy, round(ci_low, 2) from qa_accuracy").fetchall()[0]
    print(duckdb.__version__[0], *scores)
    db.close()
db = duckdb.connect(sys.argv[1], read_only=True)
db.execute("set enable_progress_bar = false")  # It would print on a busy machine.
for (view,) in db.sql("show tables").fetchall():
    db.sql(f"from {view}").fetchall()
read(db)
db = duckdb.connect()
db.execute("set enable_progress_bar = false")
db.execute("attach '%s' as other (read_only)" % sys.argv[1].replace("'", "''"))
assert db.sql("select count(*) from other.calls").fetchall() == [(20,)]
db.execute("use other")
read(db)
"""


@pytest.mark.slow
def test_plain_duckdb_opens_the_warehouse_from_another_folder(direct, monkeypatch):
    data = direct.folder / "it's [odd] a=b *"
    monkeypatch.setenv("LANGGAP_DATA_DIR", data.name)
    direct.qa(ROWS)
    warehouse = data / "processed" / "warehouse.duckdb"
    command = [sys.executable, "-c", READ_EVERY_VIEW, warehouse]
    for major, path in [("1", str(ROOT / ".venv" / "duckdb-1")), ("2", "")]:
        printed = subprocess.check_output(command, cwd="/", env={"PYTHONPATH": path}, text=True)
        assert printed.split() == [major, "0.7", "0.34"] * 2


def test_every_view_and_column_is_described(direct):
    direct.qa(ROWS)
    assert direct.one("select count(comment) from duckdb_views() where not internal") == len(
        read_views()
    )
    assert not direct.sql("from duckdb_columns() where not internal and comment is null")


@pytest.mark.slow
def test_an_open_connection_does_not_block_a_run(direct):
    direct.qa(ROWS)
    with duckdb.connect(direct.processed / "warehouse.duckdb", read_only=True) as analyst:
        direct.qa(ROWS)
        assert analyst.sql("select count(*) from runs").fetchall()[0] == (2,)


@pytest.mark.slow
def test_questions_on_one_passage_widen_the_interval(direct):
    direct.qa([question(n, right=n < 20) for n in range(40)], "--seed", "1")
    rows = [question(n, right=n < 20, passage=n // 5) for n in range(40)]
    direct.qa(direct.write("clustered.jsonl", rows))
    apart, together = direct.column("select ci_high - ci_low from qa_accuracy order by started_at")
    # Wilson widths for 50%, at n = 39 with t(39) and at n = 7 with t(7).
    assert (apart, together) == pytest.approx((0.3081, 0.6664), abs=1e-4)


def test_the_t_quantile_and_the_wilson_interval_equal_scipys():
    db = duckdb.connect()
    db.execute(read_macros())
    for df in [*range(1, 40), 1000]:
        assert db.sql(f"select t_975({df})::double").fetchall()[0][0] == pytest.approx(
            stats.t.ppf(0.975, df), abs=1e-3
        )
    for k in (0, 7, 20):
        ends = db.sql(f"select wilson({k} / 20, 20, -1.959964), wilson({k} / 20, 20, 1.959964)")
        expected = stats.binomtest(k, 20).proportion_ci(method="wilson")
        assert ends.fetchall()[0] == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.slow
def test_sql_prints_text_as_text_in_any_locale(direct):
    rebuild(Store(direct.processed))
    query = "select 'שלום 北京' as a, '=1+1' as b, '-5' as c, ['é'] as d, '[red]x' as e, null as f"

    def printed(format):
        locale = {"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        outcome = direct.execute("sql", query, "--format", format, env=locale)
        assert outcome.status == 0, outcome.err
        return outcome.out

    assert list(csv.reader(io.StringIO(printed("csv"))))[1] == [
        "שלום 北京", "'=1+1", "-5", '["é"]', "[red]x", "",
    ]  # fmt: skip
    as_json, as_table = printed("json"), printed("table")
    assert "北京" in as_json
    assert list(json.loads(as_json)[0].values())[1:] == ["=1+1", "-5", ["é"], "[red]x", None]
    assert all(text in as_table for text in ("שלום 北京", "[red]x"))


def test_sql_explains_a_missing_warehouse_and_a_faulty_query(direct):
    assert "Run `langgap qa` first" in direct.langgap("sql", "select 1").err
    direct.qa(ROWS)
    for query in ("select nothing from runs", "drop view runs"):
        outcome = direct.langgap("sql", query)
        assert (outcome.status, outcome.out) == (2, "")
    assert direct.one("select count(*) from runs") == 1


def identity(project):
    """What changes when the warehouse is swapped."""
    found = (project.processed / "warehouse.duckdb").stat()
    return found.st_ino, found.st_mtime_ns


@pytest.mark.slow
def test_a_run_rebuilds_only_for_a_new_model_in_the_papers_tables_or_new_views(direct, monkeypatch):
    direct.qa(ROWS)
    first = identity(direct)
    direct.qa(ROWS)
    assert identity(direct) == first
    assert set(direct.column("show tables")) == set(read_views())

    document = direct.write("manual.txt", "The manual is short, and ends with word.")
    rows = [{"document": document, "question": "Why?", "answer": "word"}]
    direct.qa(rows, "--retrieval", "lexical", models="openai:new")
    columns = "select column_name from (describe paper_table_3)"
    assert direct.column(columns) == ["dataset", "language", "openai:new"]
    newest = direct.one("select arg_max(run_id, started_at) from runs")
    assert direct.langgap("runs", "remove", newest).status == 0
    assert direct.column(columns) == ["dataset", "language"]

    monkeypatch.setattr(views, "read_macros", lambda: read_macros() + "create macro f() as 7;")
    monkeypatch.setattr(views, "definitions", views.definitions.__wrapped__)
    direct.qa(ROWS)
    assert direct.one("select f()") == 7


@pytest.mark.slow
def test_creating_the_views_opens_no_run_and_a_damaged_run_can_be_removed(direct):
    direct.qa(ROWS)
    store, run_id = Store(direct.processed), direct.one("select run_id from runs")
    stamp = database.make_stamp(store, summaries.read_index(store))
    for path in (store.runs_dir / run_id).iterdir():
        path.write_bytes(b"This is not Parquet.")
    database.write_catalogue(direct.folder / "new.duckdb", store, stamp)

    outcome = direct.langgap("rebuild")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert run_id in outcome.err
    assert direct.langgap("runs", "remove", run_id).status == 0
    assert direct.one("select count(*) from runs") == 0


@pytest.mark.slow
def test_a_copied_folder_never_shows_the_originals_runs(direct, monkeypatch):
    direct.qa(ROWS)
    copy = direct.folder / "copy"
    shutil.copytree(direct.folder / "data", copy)
    direct.qa(ROWS)
    monkeypatch.setenv("LANGGAP_DATA_DIR", str(copy))
    count = ("sql", "select count(*) as n from runs", "--format", "csv")

    with direct.read_only(copy) as execute:
        refused = execute(*count)
    assert (refused.status, refused.out, refused.err.count("\n")) == (2, "", 1)
    assert "langgap rebuild" in refused.err
    assert direct.langgap(*count).out == "n\n1\n"


@pytest.mark.slow
def test_a_missing_or_damaged_warehouse_is_rebuilt(direct):
    direct.qa(ROWS)
    path = direct.processed / "warehouse.duckdb"
    whole = path.read_bytes()
    for content in (None, b"", b"rubbish" * 9999, whole[:20000], whole[:13000] + whole[13001:]):
        path.unlink()
        if content is not None:
            path.write_bytes(content)
        outcome = direct.langgap("sql", "select accuracy from qa_accuracy", "--format", "csv")
        assert outcome.out == "accuracy\n0.7\n", outcome.err


@pytest.mark.slow
def test_a_client_that_writes_to_the_warehouse_does_not_block_a_run(direct):
    direct.qa(ROWS)
    script = (
        "import duckdb; db = duckdb.connect('data/processed/warehouse.duckdb');"
        "db.execute('create table mine as select 1'); print(flush=True); input()"
    )
    with direct.spawn("-c", script, program=sys.executable, stdin=subprocess.PIPE) as analyst:
        analyst.stdout.readline()
        direct.qa(ROWS)
        assert direct.one("select count(*) from runs") == 2


def test_sql_writes_files_in_which_text_stays_text_and_parquet_keeps_types(direct):
    Store(direct.processed).create()
    query = """
        select '=1+1' as a, '007' as a, 'שלום' as "b ""c", sum(9007199254740993) as big,
            3::tinyint as small, 1.50 as price, ['é'] as list, null::date as day
    """
    for suffix in ("csv", "xlsx", "json", "parquet"):
        outcome = direct.langgap("sql", query, "--out", f"out.{suffix}")
        assert outcome.status == 0, outcome.err

    assert (direct.folder / "out.csv").read_text(encoding="utf-8-sig").splitlines()[1] == (
        '\'=1+1,007,שלום,9007199254740993,3,1.50,"[""é""]",'
    )
    cells = openpyxl.load_workbook("out.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells[:5]] == [
        ("=1+1", "s"), ("007", "s"), ("שלום", "s"), ("9007199254740993", "s"), (3, "n"),
    ]  # fmt: skip
    [record] = json.loads((direct.folder / "out.json").read_bytes())
    assert list(record.values()) == ["=1+1", "007", "שלום", 9007199254740993, 3, 1.5, ["é"], None]
    written = duckdb.connect().sql("from 'out.parquet'")
    assert written.fetchall() == [tuple(record.values())]
    assert list(map(str, written.types[3:])) == [
        "DECIMAL(38,0)", "TINYINT", "DECIMAL(3,2)", "VARCHAR[]", "DATE",
    ]  # fmt: skip


def test_a_failed_export_leaves_the_old_file(direct):
    direct.qa(ROWS)
    late_fault = "select case when range < 9000 then range else error('late') end from range(9999)"
    [stored] = direct.processed.glob("runs/*/calls.parquet")
    for query, name in [
        (late_fault, direct.write("old.csv", "old")),
        (late_fault, direct.write("old.parquet", "old")),
        (late_fault, direct.write("old.xlsx", "old")),
        ("-- No query.", "old.csv"),
        ("select 1", direct.write("old.txt", "old")),
        ("select 1", stored),
    ]:
        before = (direct.folder / name).read_bytes()
        assert direct.langgap("sql", query, "--out", name).status == 2
        assert (direct.folder / name).read_bytes() == before
    assert not list(direct.folder.glob(".*old*"))


def test_rows_stream_and_ctrl_c_ends_a_query_without_a_traceback(direct):
    rebuild(Store(direct.processed))
    query = "from range(1e15::bigint)"
    process = direct.spawn("sql", query, "--format", "csv")
    assert process.stdout.readline() == "range\n"
    process.send_signal(signal.SIGINT)
    _, err = process.communicate(timeout=30)
    assert (process.returncode, err.count("\n")) == (1, 1), err


ENDLESS_QUERY = """
import os, pathlib, sys
from langgap.core.store.layout import Store
from langgap.core.warehouse.database import connect
try:
    with connect(Store(pathlib.Path(sys.argv[1]))) as db:
        print("ready", flush=True)
        db.execute("select count(*) from range(1e15::bigint) where hash(range) = 1").fetchall()
except KeyboardInterrupt:
    os._exit(7)
"""


@pytest.mark.slow
def test_ctrl_c_inside_a_query_arrives_as_an_interrupt(direct):
    # In a process of its own, so that a lost signal fails the test and cannot hang it.
    rebuild(Store(direct.processed))
    with direct.spawn("-c", ENDLESS_QUERY, direct.processed, program=sys.executable) as process:
        assert process.stdout.readline() == "ready\n"
        for _ in range(10):
            try:
                process.wait(2)
                break
            except subprocess.TimeoutExpired:
                process.send_signal(signal.SIGINT)
        process.kill()
    assert process.returncode == 7
