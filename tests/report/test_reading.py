"""The terminal and the page show one reading of a store."""

from types import SimpleNamespace
from typing import get_args

import pytest
from lxml import html

from langgap.core.models.model import Status
from langgap.core.report.build import write_report
from langgap.core.report.flags import floor_flags
from langgap.core.report.qa.comparisons import STATUSES
from langgap.core.report.qa.terminal import qa_tables
from langgap.core.store.layout import Store
from langgap.core.summary import percent
from tests.written_runs import Run, filtered_from

MODEL = "<b>m&amp;"


def shown(run):
    """Return the terminal's tables, and a way to read the page."""
    conditions = [
        SimpleNamespace(**{"translator": None, "wording": None} | c)
        for c in run.tables["qa_conditions"]
    ]
    write_report(run.store, run.store.report_path)
    page = html.fromstring(run.store.report_path.read_text(encoding="utf-8"))

    def texts(path):
        return [" ".join(each.text_content().split()) for each in page.xpath(path)]

    return qa_tables(run.store, run.id, conditions), texts


@pytest.mark.parametrize(
    ("difference", "floor", "figures"),
    [(0, -0.01, []), (-0.1, -0.149, []), (-0.1, -0.15, ["−15"]), (0.3, 0.35, ["+35"])],
)
def test_unscored_rows_flag_a_gap_from_five_points(difference, floor, figures):
    flags = floor_flags({"difference": difference, "floor_difference": floor})
    assert [flag.text for flag in flags] == [f"{n} if unscored count as wrong" for n in figures]


def test_both_flag_the_same_gaps(tmp_path, warm):
    with Run(Store(tmp_path)) as run:
        run.ask("en", 100)
        run.ask("de", 100, row=filtered_from(96))
        run.ask("he", 100, row=filtered_from(95))
    (_, _, gaps, *_), texts = shown(run)
    flag = "−5 if unscored count as wrong"
    assert [(name.text, gap.warnings) for name, gap, _ in gaps.rows] == [
        ("German vs English", ()),
        ("Hebrew vs English", (flag,)),
    ]
    assert texts("//*[@class='gaps']//*[@class='flag']") == [flag]


def test_the_page_warns_of_a_search_by_words_in_another_language(tmp_path, warm):
    searched = {"retrieval": "lexical", "context_language": "en", "n": 4}
    with Run(Store(tmp_path)) as run:
        for language, route in [("en", "none"), ("he", "none"), ("de", "pivot")]:
            run.ask(
                language, 2, translation=route, row=lambda _: {"is_retrieved": True}, **searched
            )
        run.ask("zh", 2, **searched)  # An app with a search of its own.
    [warning] = shown(run)[1]("//p[b[contains(., 'by words alone')]]")
    assert warning.startswith("Questions in Hebrew were searched for by words alone")


def test_both_give_advice_and_warnings_in_the_same_words(tmp_path, warm):
    with Run(Store(tmp_path), currency="CHF") as run:
        run.ask("he", 30, price=0.002, model=MODEL)
        run.ask("he", 70, price=0.005, model=MODEL, translation="pivot", translator="t")
        run.ask("zh", 55, model=MODEL, row=filtered_from(90))
    (scores, gaps, *_), texts = shown(run)
    advice = [
        f"{MODEL} in Hebrew: pivot through English, translated by t.",
        "Pivoting changes the score by +40 points (+30 to +50), and costs 3.00 CHF more per "
        "1,000 questions.",
    ]
    assert gaps.notes == [" ".join(advice)]
    assert texts("//*[@class='advice']/p") == ["".join(advice)]
    warning = [
        "10 rows of 300 could not be scored.",
        "Unscored rows are left out of the score, not counted as wrong.",
    ]
    assert scores.notes == [" ".join(warning), "filtered: Blocked."]
    assert "".join(warning) in texts("//*[@class='warning']/p")


def test_every_status_of_an_unscored_row_is_explained():
    assert STATUSES.keys() == set(get_args(Status)) - {"ok"}


@pytest.mark.parametrize(
    ("rate", "shown"),
    [(0, "0%"), (0.004, "0.4%"), (1e-5, "0.1%"), (0.996, "99.6%"), (0.9999, "99.9%"), (1, "100%")],
)
def test_nearly_none_and_nearly_all_are_not_rounded_to_none_and_all(rate, shown):
    assert percent(rate) == shown
