import pytest

from langgap.core.report.build import write_report
from langgap.core.report.qa.setups import qa_tables
from langgap.core.store.layout import Store
from langgap.core.warehouse.database import connect, fetch
from tests.written_runs import Run


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    def declining(item):
        if item < 40:
            return {"is_abstention": item >= 36}
        is_decline = None if item == 60 else item >= 45
        return {"gold_answers": [], "is_abstention": is_decline, "is_correct": is_decline}

    def translated(item):
        ids = [f"question{item}", "gold", "document", "document"]
        own = {"answer_call_id": f"answer{item}", "latency_seconds": 1}
        return own | {"translation_call_ids": ids, "document": "d"}

    stated = {"is_abstention": False, "answer_call_id": None}
    with Run(Store(tmp_path_factory.mktemp("store"))) as run:
        run.ask("en", 30, 61, row=declining, may_decline=True)
        run.ask("de", 20, 20, tokens=0, row=lambda n: stated | {"latency_seconds": n + 1})
        pivot = run.ask("he", 3, 4, tokens=0, row=translated, translation="pivot", translator="t")
        calls = {"gold": ("gold_answer", 100), "document": ("context", 100)}
        calls |= {f"question{n}": ("question", 0.5) for n in range(4)}
        for call_id, (kind, seconds) in calls.items():
            run.add("translations", **pivot, kind=kind, call_ids=[call_id])
            run.add("calls", call_id=call_id, stage="translate", latency_seconds=seconds)
        for n, seconds in enumerate([1, 2, 9, None]):
            run.add("calls", call_id=f"answer{n}", stage="answer", latency_seconds=seconds)
    return run


def read(run, query):
    with connect(run.store) as db:
        return [tuple(row.values()) for row in fetch(db, f"{query} order by language")]


@pytest.mark.slow
def test_invented_answers_and_needless_declines_each_have_their_own_questions(run):
    columns = "hallucination_rate, n_unanswerable, needless_decline_rate, n_answerable"
    unknown = (None,) * 4
    assert read(run, f"select {columns} from qa_accuracy") == [
        unknown,
        (0.25, 20, 0.1, 40),
        unknown,
    ]
    # Wilson's, with 19 effective questions and t = 2.093.
    ends = read(run, "select hallucination_ci_low, hallucination_ci_high from qa_accuracy")[1]
    assert ends == pytest.approx((0.104, 0.490), abs=0.001)


@pytest.mark.slow
def test_latency_sums_a_questions_own_calls_or_is_what_a_file_states(run):
    query = "select median_latency_seconds, p95_latency_seconds, n_timed from qa_serving_costs"
    assert read(run, query) == [(10.5, 19, 20), (None, None, 0), (2.5, 9.5, 3)]


@pytest.mark.slow
def test_the_terminal_and_the_page_show_both(run):
    tables = {table.title.split()[0]: table for table in qa_tables(run.store, run.id)}
    [[_, invented, answered, declined]] = tables["Invented"].rows
    assert invented.text == "not checked"
    assert (answered.text, answered.remark, declined.text) == ("25%", "[10–49]  n=20", "10%")
    assert [cell.text for cell in tables["Seconds"].rows[0]] == ["German", "10.50", "19.00", "20"]
    write_report(run.store, run.store.report_path)
    page = run.store.report_path.read_text(encoding="utf-8")
    assert "10–49%, n = 20" in page
    assert "<td>2.50</td>\n<td>9.50</td>" in page
