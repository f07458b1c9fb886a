import re
from math import exp, log, sqrt
from types import SimpleNamespace

import pytest
from scipy import stats

from langgap.core.report.qa.verdicts import Verdict
from langgap.core.report.qa.wording import OF_DATASETS, OF_LOGS
from langgap.core.report.rows import Estimate
from langgap.core.store.layout import Store
from langgap.core.warehouse.database import fetch, snapshot
from tests.report.test_reading import shown
from tests.written_runs import Run

STOPPED = "Some samples stopped early"
LOGS = {"is_of_logs": True, "words": OF_LOGS}
_DIRECT_VERDICTS = "from qa_verdicts where translator is null"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Model m was asked in rounds, and model f a fixed sample with the same results."""
    held = {"n_verdicts": 1, "dataset": "xquad"}
    auto = held | {"is_sequential": True, "n_at_main_look": 2000}
    with Run(Store(tmp_path_factory.mktemp("store"))) as run:
        run.ask("en", 400, 400, **auto, stop_reason="max_sample")
        run.ask("de", 400, 400, **auto, stop_reason="max_sample")
        run.ask("zh", 380, 400, **auto, stop_reason="max_sample")
        run.ask("he", 60, 100, **auto, stop_reason="settled")
        run.ask("he", 95, 100, **auto, stop_reason="settled", translation="pivot", translator="t")
        run.ask("en", 100, 100, **held, model="f")
        run.ask("he", 60, 100, **held, model="f")
    return run


@pytest.mark.slow
def test_the_terminal_and_the_page_lead_with_the_same_verdicts_worst_first(run):
    (verdicts, *others), texts = shown(run)
    assert [(way.text, way.remark, word.text) for way, word, *_ in verdicts.rows] == [
        ("Hebrew", "(f)", "Not fit"),
        ("Hebrew", "(m)", "Not fit"),
        ("Chinese", "(m)", "Not yet known"),
        ("Hebrew (question and answer translated by t)", "(m)", "Not yet known"),
        ("German", "(m)", "Fit"),
    ]
    assert verdicts.rows[-1][2].remark.startswith("[−3, +3]")
    said = "At most 5 points behind English. No difference larger than 3 points."
    assert verdicts.rows[-1][-1].text == said
    on_page = texts("//*[@class='more verdicts']//td[@class='prose']")
    assert on_page == [row[-1].text for row in verdicts.rows]
    for table in (verdicts, *others):
        assert sum(STOPPED in note for note in table.notes) == 1, table.title
    assert texts("//main")[0].count("stopped early") == 1


@pytest.mark.slow
def test_a_gap_asked_in_rounds_has_the_mixture_interval_and_says_that_it_stopped(run):
    with snapshot(run.store) as db:
        query = "from qa_gaps where comparison = 'language' and translator is null"
        gaps = {(gap["model"], gap["language"]): gap for gap in fetch(db, query)}
        verdicts = {(v["model"], v["language"]): v for v in fetch(db, _DIRECT_VERDICTS)}
        [advice] = fetch(db, "from qa_recommendations")
        cells = fetch(db, "from paper_cells where is_stopped_early")
    error, stopped, fixed = sqrt(0.4 * 0.6 / 99), gaps["m", "he"], gaps["f", "he"]
    assert fixed["p_value"] == pytest.approx(2 * stats.t.sf(0.4 / error, 99), abs=1e-9)
    # A gap from a baseline has its verdict's interval, and one between routes has its own.
    assert [gaps[key]["ci_high"] for key in gaps] == [verdicts[key]["ci_high"] for key in gaps]
    reach = sqrt(1.25 * log(5 / 0.05**2)) * sqrt(0.35 * 0.65 / 99)
    assert advice["ci_high"] == pytest.approx(0.35 + reach)
    assert log(stopped["p_value"]) == pytest.approx(log(sqrt(5) * exp(-0.4 * (0.4 / error) ** 2)))
    assert gaps["m", "de"]["p_value"] == 1
    assert [key for key, gap in gaps.items() if gap["is_stopped_early"]] == [("m", "he")]
    assert advice["is_stopped_early"]
    assert [cell["cell"] for cell in cells] == ["60.0% (stopped early, n=100)"]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, r"About 820 questions would settle it: --sample 820,"),
        ({"run_id": "other"}, "in English too: --sample 820"),
        ({"sample": None}, "the data set has only 50. Use a larger one"),
        ({"sample": 60}, "the data set has only 50"),
        ({"is_sequential": True}, r"--max-sample 2000\."),
        ({"is_sequential": True, "n_needed": 2100}, r"--max-sample 4200\."),
        ({"is_sequential": True, "n_needed": 220, "model": "answers:a"}, "500, with answers to as"),
        ({"is_sequential": True, "n_at_main_look": 300}, "the data set has only 300"),
        ({"n_in_dataset": 700}, "the data set has at most 700"),
        ({"is_sequential": True, "n_in_dataset": 700}, "the data set has at most 700"),
        ({"is_sequential": True, "stop_reason": "no_more_questions"}, "has only 50"),
        ({"n_needed": None}, r"up to 12\.3 points worse.*too near the margin.*--sample auto"),
        ({"n_needed": 50_000, "ci_low": -0.07, "sample": None}, r"7\.0 points worse.* tell\.$"),
        ({"n_needed": None, "min_accuracy": 0.8, "ci_low": 0.7}, r"as few as 70\.0%"),
        ({"n_needed": 50_000, "difference": 0, "sample": None}, "with more passages"),
        (LOGS | {"n_in_dataset": 700}, "the log has only 700 in German. Give a longer --since"),
        (LOGS | {"n_in_dataset": 900}, r"--sample 820\.$"),
        (LOGS | {"n_in_dataset": 900, "is_paired": False}, "the log has only 800 in English"),
        (LOGS | {"reason": "no_shared_questions"}, "One side has no rows"),
        ({"reason": "untrusted_grader"}, "another --judge"),
        ({"stop_reason": "too_many_failed"}, "qa_unscored says why"),
    ],
)
def test_an_undecided_verdict_says_what_would_settle_it(changes, expected):
    row = {"reason": "straddles_margin", "n_needed": 812, "ci_low": -0.123, "difference": -0.04}
    row |= {"margin": 0.05, "n_in_dataset": None, "min_accuracy": None, "run_id": "r", "sample": 50}
    row |= {"is_of_logs": False, "words": OF_DATASETS, "is_paired": True, "language_name": "German"}
    row |= {"model": "m"}
    row |= {"is_sequential": False, "stop_reason": None, "n_at_main_look": 2000} | changes
    floor = row["min_accuracy"]
    verdict = Verdict(
        condition=SimpleNamespace(**row),
        baseline=SimpleNamespace(run_id="r", language_name="English", n_in_dataset=800),
        verdict="undecided",
        figure=Estimate(0.8 if floor else row["difference"], row["ci_low"], 1, 50),
        bar=floor or -0.05,
        is_of_floor=bool(floor),
        score=0.8,
        n_items=50,
        **{key: row[key] for key in ("reason", "stop_reason", "n_needed")},
    )
    assert re.search(expected, verdict.meaning)


@pytest.mark.slow
def test_the_page_keeps_a_verdict_whose_baseline_was_asked_again_since(tmp_path):
    with Run(Store(tmp_path)) as first:
        first.ask("en", 100)
        first.ask("de", 10)
    for _ in range(2):
        with Run(first.store) as later:
            later.ask("en", 90)
    assert shown(later)[1]("//*[@class='lines']//td//b")[0] == "Not fit"
