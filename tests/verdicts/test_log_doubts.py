"""What a log lacks, and what that does to its verdicts: sources, languages, or tonight's rows."""

import pytest

from langgap.core.report.qa.results import narrow_to_setups
from langgap.core.store.layout import Store
from langgap.core.warehouse.database import fetch, snapshot
from tests.written_runs import Run

N = 400
NONE, ALL, FIFTH = range(0), range(2 * N), range(0, N, 5)


def side(*, sourceless=NONE, invented=NONE, evasive=NONE, n=N, **terms):
    def row(item):
        passed = {"answered": item not in evasive, "grounded": item not in invented}
        unchecked = ["grounded"] * (item in sourceless)
        made = [name for name in passed if name not in unchecked]
        checks = [{"name": name, "passed": passed[name], "call_ids": ["c"]} for name in made]
        return {"checks": checks, "unchecked": unchecked, "place": item}

    return {"n_right": 0, "n": n, "row": row, "tokens": 0, "unchecked_reason": "no_sources"} | terms


# The baseline, the other language, and the reason, paired or not.
SOURCES = {
    "only ours could fail": (side(sourceless=ALL), side(invented=FIFTH), "unchecked_replies"),
    "few of theirs could": (side(sourceless=range(300)), side(invented=FIFTH), "unchecked_replies"),
    "too few to matter": (side(sourceless=range(8)), side(invented=FIFTH), "below_margin"),
    "evades too": (side(sourceless=ALL), side(invented=FIFTH, evasive=range(99)), "check_behind"),
    "neither could": (side(sourceless=ALL), side(sourceless=ALL, evasive=FIFTH), "below_margin"),
    "as many lack them": (side(sourceless=FIFTH), side(sourceless=FIFTH), "unchecked_replies"),
    "as many, and ours invents": (
        side(sourceless=range(200)),
        side(sourceless=range(200), invented=FIFTH),
        "unchecked_replies",
    ),
    "only the baseline lacks them": (side(sourceless=ALL), side(), "above_margin"),
    "half of ours, all of theirs": (
        side(sourceless=ALL),
        side(sourceless=range(200)),
        "unchecked_replies",
    ),
    "nobody has them": (side(sourceless=ALL), side(sourceless=ALL), "above_margin"),
    "those without fail anyway": (
        side(evasive=range(160)),
        side(sourceless=FIFTH, evasive=FIFTH),
        "above_margin",
    ),
    "only theirs could": (side(), side(sourceless=ALL), "unchecked_replies"),
    "hidden by others' rows": (
        side(sourceless=range(N, 2 * N), n=2 * N),
        side(sourceless=FIFTH),
        "unchecked_replies",
    ),
    "excused by others' rows": (
        side(sourceless=range(N, 2 * N), n=2 * N),
        side(invented=FIFTH),
        "below_margin",
    ),
}
# Beside 900 rows with a language: those with none and the bad ones, and whether anything is fit.
UNPLACED = {(0, 0): True, (100, 0): True, (101, 0): False, (0, 101): False, (60, 60): False}
# And those of the 900 that are follow-ups which the app could not be asked.
UNPLACED |= {(0, 0, 90): True, (0, 0, 91): False}
# Last night's labels on replies that the judge passed: how many, and how many say wrong in English
# and in German. Then how many of those rows are left tonight, tonight's own labels, which agree
# with the judge, and tonight's reason.
NIGHTS = {
    (40, 0, 20, 0, 0): "contradicted_grader",
    (40, 0, 20, 12, 0): "contradicted_grader",
    (40, 20, 0, 0, 0): "contradicted_grader",
    (40, 0, 4, 0, 0): "contradicted_grader",  # Too few to condemn it, but they move the gap.
    (40, 4, 4, 0, 0): "above_margin",
    (40, 0, 1, 0, 0): "above_margin",
    (40, 0, 20, 0, 3): "contradicted_grader",
    (40, 0, 20, 0, 30): "above_margin",
}


def night(run, judge, first, labels, setup_id):
    """Judge a window of 200 rows, and label its first: so many, and so many of them wrong."""
    for language, (n_labels, n_wrong) in zip(("en", "de"), labels, strict=True):
        terms = {"model": judge, "judge": judge, "setup_id": setup_id, "min_accuracy": 0.92}
        ids = [f"q{first + item}" for item in range(200)]
        named = [{"item_id": each} for each in ids]
        key = run.ask(language, 200, 200, tokens=0, row=named.__getitem__, n_verdicts=1, **terms)
        for at, item_id in enumerate(ids[:n_labels]):
            label = {"item_id": item_id, "repeat": 0, "label": at >= n_wrong}
            run.add("labels", **key, labelled_run_id=run.id, **label)


def shares(run, n_unknown=0, n_bad=0, n_follow_ups=0):
    run.add("traffic_languages", language="en", n_rows=900, n_follow_ups=n_follow_ups)
    run.add("traffic_languages", left_out="unknown", n_rows=n_unknown)
    run.add("traffic_languages", left_out="bad", n_rows=n_bad)


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("store"))
    with Run(store) as run:
        for name, (english, german, _) in SOURCES.items():
            for is_paired in (True, False):
                terms = {"model": f"{name} {is_paired}", "is_paired": is_paired, "n_verdicts": 1}
                run.ask("en", **english, **terms)
                run.ask("de", **german, **terms, n_asked_of_baseline=None if is_paired else N)
    for counts in UNPLACED:
        with Run(store) as run:
            shares(run, *counts)
            for language, n_right in (("en", 99), ("de", 99), ("he", 9)):
                run.ask(language, n_right, 99, tokens=0, model=str(counts), min_accuracy=0.8)
    for edition, language in (("monday", "he"), ("tuesday", "de"), ("tuesday", "zh")):
        for model in ("logs", "data set"):
            with Run(store) as run:
                if model == "logs":
                    shares(run)
                for each in ("en", language):
                    run.ask(each, 2, 2, tokens=0, model=model, setup_id=model, edition=edition)
    with Run(store) as run:
        shares(run)
        for case in NIGHTS:
            night(run, str(case), 0, [(case[0], n_wrong) for n_wrong in case[1:3]], "last night")
    with Run(store) as run:
        shares(run)
        for case in NIGHTS:
            night(run, str(case), case[0] - case[3], [(case[4], 0)] * 2, "tonight")
        night(run, "another judge", 40, [(0, 0)] * 2, "tonight")
    with snapshot(store) as db:
        found = {
            name: {(e["model"], e["language"]): e["reason"] for e in fetch(db, f"from {name}")}
            for name in ("qa_verdicts", "qa_run_verdicts", "qa_accuracy_checks")
        }
    with snapshot(store) as db:
        narrow_to_setups(db, ["tonight"])  # As a gate does.
        tonight = "select model, reason from {} where language = 'de'"
        return found | {
            f"tonight's {name}": {e["model"]: e["reason"] for e in fetch(db, tonight.format(name))}
            for name in ("qa_verdicts", "qa_accuracy_checks")
        }


@pytest.mark.parametrize("is_paired", [True, False])
@pytest.mark.parametrize("case", SOURCES)
def test_a_verdict_survives_whatever_the_replies_without_sources_invent(views, case, is_paired):
    assert views["qa_verdicts"][f"{case} {is_paired}", "de"] == SOURCES[case][2]


@pytest.mark.parametrize("case", NIGHTS)
def test_labels_still_count_against_the_judge_once_their_rows_have_left_the_window(views, case):
    assert views["tonight's qa_verdicts"][str(case)] == NIGHTS[case]


def test_they_hold_back_a_floor_too_and_no_other_judge(views):
    floors = views["tonight's qa_accuracy_checks"]
    assert [floors[str((40, 0, n, 0, 0))] for n in (20, 4)] == ["contradicted_grader"] * 2
    assert floors[str((40, 0, 1, 0, 0))] == floors["another judge"] == "above"


@pytest.mark.parametrize("counts", UNPLACED)
def test_nothing_is_fit_if_over_a_tenth_of_the_log_has_no_language(views, counts):
    gaps, floors = (
        [views[name][str(counts), each] for each in ("de", "he")]
        for name in ("qa_verdicts", "qa_accuracy_checks")
    )
    assert gaps == ["above_margin" if UNPLACED[counts] else "unplaced_rows", "below_margin"]
    assert floors == ["above" if UNPLACED[counts] else "unplaced_rows", "below"]


@pytest.mark.parametrize(
    ("view", "model", "languages"),
    [
        ("qa_verdicts", "logs", {"de", "zh"}),
        ("qa_verdicts", "data set", {"de", "he", "zh"}),
        ("qa_run_verdicts", "logs", {"de", "he", "zh"}),
    ],
)
def test_a_verdict_on_an_earlier_log_does_not_linger(views, view, model, languages):
    assert {language for own, language in views[view] if own == model} == languages
