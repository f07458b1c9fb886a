"""A run of many languages is sorted, grouped, and says each thing once."""

import pytest

from langgap.cli.terminal import print_summary
from langgap.core.qa.matching import some_of
from langgap.core.report.qa.results import read_run
from langgap.core.report.qa.verdicts import read_verdicts, verdict_blocks
from langgap.core.report.terminal import terminal_tables
from langgap.core.store.layout import Store
from langgap.core.summary import Summary
from langgap.core.warehouse.database import snapshot
from tests.project import question
from tests.qa.test_baseline import last_run
from tests.report.test_reading import shown
from tests.written_runs import Run, failed_from, filtered_from

BEHIND = ["fr", "es", "it", "nl", "pl", "sv", "da", "fi", "hu", "cs", "ro", "tr", "el", "th"]
PIVOT = "question and answer translated by t"
FOOLED = ["sw", "am", "yo", "zu", "ha", "ig", "so"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    held = {"margin": 0.2, "tokens": None}
    with Run(Store(tmp_path_factory.mktemp("store"))) as run:
        run.ask("en", 100, **held)
        held["test_translator"] = "t"
        for language, n_right in {"he": 100, "de": 99, "zh": 80}.items():
            run.ask(language, n_right, **held)
            run.ask(language, n_right, **held, translation="pivot", translator="t")
        for number, language in enumerate(BEHIND):
            run.ask(language, 50 - number, **held)
            run.ask(language, 90, **held, translation="pivot", translator="t")
        for language in FOOLED:
            run.ask(language, 100, **held)
            run.audit(language, 20)
        for language in ("ja", "ko"):
            run.ask(language, 0, **held, row=filtered_from(0))
        for language in ("hi", "uk"):
            run.ask(language, 0, **held, row=failed_from(0))
    return run


@pytest.fixture(scope="module")
def results(run):
    return shown(run)


@pytest.mark.slow
def test_verdicts_are_grouped_with_the_widest_gap_first(run, results, capsys):
    direct, pivot, *_ = results[0]
    words = [row[1].text for row in direct.rows]
    assert words == ["Not fit"] * 16 + ["Not yet known"] * 10 + ["Fit"] * 2
    assert [(row[0].text, row[3].text) for row in direct.rows[1:4]] == [
        ("Korean *", " −100"),
        ("Thai *", "  −63"),
        ("Greek *", "  −62"),
    ]
    assert direct.notes == ["16 not fit, 10 not yet known, 2 fit."]
    assert (pivot.title.endswith("(m, question and answer translated by t)"), len(pivot.rows)) == (
        True,
        17,
    )
    print_summary(Summary(None, [direct]), run.store)
    assert capsys.readouterr().out.count("├") == 3  # Under the header, and between the groups.


@pytest.mark.slow
def test_warnings_are_said_once(results):
    tables, texts = results
    notes = " ".join(note for table in tables for note in table.notes)
    for said in (
        "More than 20 points behind",
        "failed its audit",
        "test is machine-translated",
    ):
        assert notes.count(said) == 1, said
    assert [(row[1].text, row[2].text) for row in tables[-1].rows] == [("correct", "failed")] * 7
    [blank] = [each for each in texts("//li[@class='warning']") if "no score" in each]
    assert "no score in Hindi, Ukrainian. None of its 200 rows" in blank


@pytest.mark.slow
def test_a_shortened_table_keeps_the_worst_and_counts_all(results):
    _, _, scores, gaps, causes, _ = results[0]
    names = [row[0].text for row in scores.rows]
    assert names[:6] == ["English", "Hindi", "Japanese", "Korean", "Ukrainian", "Thai"]
    assert len(names) == 11
    assert "the baselines and the lowest scores, out of 46." in scores.notes[0]
    assert [cell.text for cell in gaps.rows[0][:2]] == [f"Thai ({PIVOT}) vs directly", "+53"]
    assert gaps.notes[1] == f"m, {PIVOT} vs directly: 14 better, 3 not shown to differ."
    assert [cell.text for cell in causes.rows[0][:2]] == ["Japanese", "100"]
    assert causes.notes[0].startswith("These are the 10 worst of 34.")


@pytest.mark.slow
def test_hundreds_of_verdicts_are_cut_to_the_worst_of_each_and_all_are_counted(run):
    with snapshot(run.store) as db:
        results = read_run(db, run.id)
        direct = [each for each in read_verdicts(results) if not each.condition.translator]
    [table] = terminal_tables(verdict_blocks(results, direct * 10))
    assert [row[0].text for row in table.rows[::5]] == ["Japanese *", "Hindi *", "German *"]
    assert table.notes[0].startswith("160 not fit, 100 not yet known, 20 fit. These are the")


def test_a_list_is_cut_only_where_that_saves_something():
    names = list("abcdefghijklm")
    assert some_of(names[:12]).endswith("k; l")
    assert some_of(names).endswith("k; and 2 more")


@pytest.mark.slow
def test_a_change_since_a_baseline_is_counted_whole_and_codes_are_noted_once(direct, service):
    languages = ["en", "zh", *BEHIND, *FOOLED]
    rows = [question(1, language) for language in languages]
    direct.qa(rows, "--judge", "none", "--languages", ",".join(languages[:-2]))
    spelled = ",".join(["eng_Latn", "zho_Hans", "tha_Thai", *languages[2:]])
    done = direct.qa(
        rows, "--judge", "none", "--languages", spelled, "--baseline", last_run(direct)
    )
    assert done.err.count("the data set's questions in") == 1
    assert "These are the 10 worst of 21." in done.out
    assert "0 of 21 scores fell. Not compared: openai:m in Igbo; openai:m in Somali." in done.out
