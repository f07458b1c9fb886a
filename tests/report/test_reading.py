"""The terminal and the page show one reading of a store."""

import re
from typing import get_args

import pytest
from lxml import html

from langgap.core.models.model import Status
from langgap.core.report.build import write_report
from langgap.core.report.cells import floor_flags
from langgap.core.report.qa.failures import STATUSES
from langgap.core.report.qa.setups import qa_tables
from langgap.core.store.layout import Store
from langgap.core.summary import percent
from langgap.core.warehouse.database import fetch, snapshot
from tests.written_runs import Run, checks, failed_from, filtered_from

MODEL = "<b>m&amp;"
INTERVAL = r"\[[−+]?[\d.]+, [−+]?[\d.]+\]"


def shown(run):
    """Return the terminal's tables, and a way to read the page."""
    write_report(run.store, run.store.report_path)
    page = html.fromstring(run.store.report_path.read_text(encoding="utf-8"))

    def texts(path):
        return [" ".join(each.text_content().split()) for each in page.xpath(path)]

    return qa_tables(run.store, run.id), texts


@pytest.mark.parametrize(
    ("difference", "floor", "figures"),
    [(0, -0.01, []), (-0.1, -0.149, []), (-0.1, -0.15, ["−15"]), (0.3, 0.35, ["+35"])],
)
def test_unscored_rows_flag_a_gap_from_five_points(difference, floor, figures):
    flags = floor_flags(difference, floor)
    assert [flag.text for flag in flags] == [f"{n} if unscored count as wrong" for n in figures]


def test_both_flag_the_same_gaps(tmp_path, warm):
    with Run(Store(tmp_path)) as run:
        run.ask("en", 100)
        run.ask("en", 100, model="n", row=failed_from(96))
        run.ask("en", 100, model="o", row=failed_from(95))
    (_, gaps, *_), texts = shown(run)
    flag = "−5 if unscored count as wrong"
    assert [(name.text, tuple(flag.text for flag in gap.flags)) for name, gap, _ in gaps.rows] == [
        ("o vs m", (flag,)),
        ("n vs m", ()),
        ("o vs n", ()),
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
        f"{MODEL} in Hebrew: have the question and answer translated by t (--translation pivot).",
        "That changes the score by +40 points [+30, +50], and costs 3.00 CHF more per "
        "1,000 questions.",
    ]
    assert gaps.notes == [" ".join(advice)]
    assert texts("//*[@class='advice']/p") == [" ".join(advice)]
    warning = [
        "10 rows of 300 could not be scored.",
        "A user who got no reply counts as not served. Where the test itself failed, a verdict "
        "allows for the row going either way.",
    ]
    assert scores.notes[-2:] == [" ".join(warning), "Filtered: Blocked."]
    assert " ".join(warning) in texts("//*[@class='warning']/p")


def test_a_check_of_any_name_shows_in_the_verdict_the_terminal_and_the_page(tmp_path, warm):
    def brief(n_passed):
        return lambda item: {
            "checks": [*checks(True), {"name": "brief", "passed": item < n_passed}]
        }

    with Run(Store(tmp_path)) as run:
        run.ask("en", 100, row=brief(100))
        run.ask("de", 100, row=brief(40))
    (verdicts, scores, rates, causes), texts = shown(run)
    blame = "It fails these checks more often than in English: brief."
    assert [cell.text for cell in verdicts.rows[0][1:3]] == ["Not fit", "−60"]
    assert verdicts.rows[0][3].text.endswith(blame)
    assert texts("//tr[@class='notes']") == [blame]
    served = scores.rows[1][1]
    assert (served.text.strip(), served.flags[0].text[:13]) == ("40%", "accuracy 100%")
    assert (
        rates.header == ["Language", "correct", "brief"] == texts("//*[@class='checks']//thead//th")
    )
    assert [cell.text for cell in rates.rows[1]] == ["German", "0%", "60%"]
    assert texts("//*[@class='checks']//tr[th='German']/td")[1].startswith(
        "60% (+60) 50–69%, n = 100"
    )
    assert (causes.header[-1], causes.rows[0][-1].text) == ("Failed brief", "60")


def test_a_language_answered_in_another_has_one_score_and_one_interval(tmp_path, warm):
    with Run(Store(tmp_path)) as run:
        run.ask("en", 100)
        run.ask("de", 100, row=lambda _: {"wrong_language": "en"})
    (verdicts, scores, rates, causes), texts = shown(run)
    gap = verdicts.rows[0][2]
    assert (gap.text, scores.rows[1][1].text.strip()) == ("−100", "0%")
    assert set(re.findall(INTERVAL, texts("//main")[0])) == set(re.findall(INTERVAL, gap.remark))
    assert [cell.text for cell in rates.rows[1]] == ["German", "0%", "100%"]
    assert causes.header[-1] == "Wrong language"


def printed(tables):
    cells = (cell for table in tables for row in table.rows for cell in row)
    notes = (note for table in tables for note in [table.title, *table.notes])
    return " ".join([*(f"{cell.text} {cell.remark}" for cell in cells), *notes])


def test_a_gap_has_one_interval_and_one_count_in_the_same_words_everywhere(tmp_path, warm):
    with Run(Store(tmp_path)) as run:
        run.ask("en", 200, n=200)
        run.ask("de", 193, n=200)
    tables, texts = shown(run)
    terminal, page = printed(tables), texts("//main")[0]
    [ends] = re.findall(INTERVAL, terminal)
    [count] = re.findall(r"[\d,]+ questions would", terminal)
    assert set(re.findall(INTERVAL, page)) == {ends}
    assert set(re.findall(r"[\d,]+ questions would", page)) == {count}
    for said in (terminal, page):
        assert "Not yet known" in said
        assert not re.search("undecided|unclear|Gaps between", said)
    with snapshot(run.store) as db:
        query = "select ci_low, ci_high, n_needed from"
        assert fetch(db, f"{query} qa_gaps") == fetch(db, f"{query} qa_verdicts")


@pytest.mark.parametrize(("n", "most"), [(200, 1.4), (400, 1)])
def test_a_gap_of_zero_is_bounded_and_asks_for_no_more_questions(tmp_path, warm, n, most):
    with Run(Store(tmp_path)) as run:
        run.ask("en", n, n=n, tokens=None)
        run.ask("de", n, n=n, tokens=None)
        run.ask("de", n, n=n, tokens=None, translation="pivot", translator="t")
        run.ask("en", n, n=n, tokens=None, model="other")
    tables, texts = shown(run)
    # Two verdicts, and the gaps between the routes and between the models.
    assert printed(tables).count("No difference larger than") == 4
    assert (
        texts("//*[@class='gaps']//*[@class='reading']")
        == [f"No difference larger than {most} point{'s' * (most > 1)}"] * 2
    )
    assert not re.search("would tell|unclear", printed(tables) + texts("//main")[0], re.I)
    with snapshot(run.store) as db:
        assert fetch(db, "select distinct n_needed from qa_gaps") == [{"n_needed": None}]


def test_no_name_from_the_views_is_shown_in_place_of_a_plain_word(tmp_path, warm):
    with Run(Store(tmp_path)) as run:
        held = {"margin": 0.2, "min_accuracy": 0.5}
        run.ask("en", 100, **held)
        run.ask("de", 10, **held, row=filtered_from(95, "Hmm.", "no_verdict"))
        run.ask("de", 100, **held, translation="pivot", translator="t")
        run.ask("he", 80, **held, row=filtered_from(98, "Hmm.", "cut_off"))
    tables, texts = shown(run)
    flags = [flag.text for table in tables for row in table.rows for c in row for flag in c.flags]
    page = " ".join(texts("//main//*[self::p or self::td or self::th or self::h4]"))
    for said in (printed(tables) + " ".join(flags), page):
        assert not re.search(r"\b(within|undecided|no_verdict|cut_off|pivot by)\b", said)
        assert all(word in said for word in ("Fit", "Not fit", "Not yet known", "5 not graded"))


def test_a_variant_is_labelled_apart_and_compared_with_the_default(tmp_path, warm):
    with Run(Store(tmp_path)) as run:
        run.ask("en", 90)
        run.ask("en", 50, wording="hash", prompts="terse.toml")
    (scores, gaps, *_), texts = shown(run)
    assert scores.header == ["Language", "m with default", "m with terse.toml"]
    assert [cell.text for cell in gaps.rows[0][:2]] == [
        "m with terse.toml vs m with default",
        "−40",
    ]
    assert texts("//*[@class='gaps']/h4") == [
        "Gaps between values of --prompts, with 95% intervals"
    ]
    assert texts("//*[@class='heat']/thead//small") == ["with default", "with terse.toml"]


def test_every_status_of_an_unscored_row_is_explained():
    assert STATUSES.keys() == set(get_args(Status)) - {"ok"}


@pytest.mark.parametrize(
    ("rate", "shown"),
    [(0, "0%"), (0.004, "0.4%"), (1e-5, "0.1%"), (0.996, "99.6%"), (0.9999, "99.9%"), (1, "100%")],
)
def test_nearly_none_and_nearly_all_are_not_rounded_to_none_and_all(rate, shown):
    assert percent(rate) == shown
