import csv
import io
import json
import subprocess
import sys

import duckdb
import pytest
from scipy import stats

from langgap.core.store.views import read_macros, read_views
from tests.conftest import ROOT
from tests.project import question

ROWS = [question(number, right=number < 7) for number in range(10)]

READ_EVERY_VIEW = """
import sys, duckdb
db = duckdb.connect(sys.argv[1], read_only=True)
for (view,) in db.sql("show tables").fetchall():
    db.sql(f"from {view}").fetchall()
scores = db.sql("select accuracy, round(ci_low, 2) from qa_accuracy").fetchall()[0]
print(duckdb.__version__[0], *scores)
"""


@pytest.mark.parametrize(("major", "path"), [("1", ROOT / ".venv" / "duckdb-1"), ("2", "")])
def test_plain_duckdb_opens_the_warehouse_from_another_folder(project, monkeypatch, major, path):
    data = project.folder / "it's [odd] a=b *"
    monkeypatch.setenv("LANGGAP_DATA_DIR", data.name)
    project.qa(ROWS)
    warehouse = data / "processed" / "warehouse.duckdb"
    command = [sys.executable, "-c", READ_EVERY_VIEW, warehouse]
    printed = subprocess.check_output(command, cwd="/", env={"PYTHONPATH": str(path)}, text=True)
    assert printed.split() == [major, "0.7", "0.34"]


def test_every_view_and_column_is_described(project):
    project.qa(ROWS)
    assert project.one("select count(comment) from duckdb_views() where not internal") == len(
        read_views()
    )
    assert not project.sql("from duckdb_columns() where not internal and comment is null")


def test_an_open_connection_does_not_block_a_run(project):
    project.qa(ROWS)
    with duckdb.connect(project.processed / "warehouse.duckdb", read_only=True) as analyst:
        project.qa(ROWS)
        assert analyst.sql("select count(*) from runs").fetchall()[0] == (2,)


def test_questions_on_one_passage_widen_the_interval(project):
    project.qa([question(n, right=n < 20) for n in range(40)], "--seed", "1")
    rows = [question(n, right=n < 20, passage=n // 5) for n in range(40)]
    project.qa(project.write("clustered.jsonl", rows))
    apart, together = project.column("select ci_high - ci_low from qa_accuracy order by started_at")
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


def test_sql_prints_text_as_text_in_any_locale(project):
    project.qa(ROWS)
    query = "select 'שלום 北京' as a, '=1+1' as b, '-5' as c, ['é'] as d, '[red]x' as e, null as f"

    def printed(format):
        locale = {"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        outcome = project.execute("sql", query, "--format", format, env=locale)
        assert outcome.status == 0, outcome.err
        return outcome.out

    assert list(csv.reader(io.StringIO(printed("csv"))))[1] == [
        "שלום 北京", "'=1+1", "-5", '["é"]', "[red]x", "",
    ]  # fmt: skip
    assert "北京" in printed("json")
    assert list(json.loads(printed("json"))[0].values())[1:] == [
        "=1+1",
        "-5",
        ["é"],
        "[red]x",
        None,
    ]
    assert all(text in printed("table") for text in ("שלום 北京", "[red]x"))


def test_sql_explains_a_missing_warehouse_and_a_faulty_query(project):
    assert "Run `langgap qa` first" in project.langgap("sql", "select 1").err
    project.qa(ROWS)
    for query in ("select nothing from runs", "drop view runs"):
        outcome = project.langgap("sql", query)
        assert (outcome.status, outcome.out) == (2, "")
    assert project.one("select count(*) from runs") == 1
