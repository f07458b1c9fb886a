"""What a log lacks, and what that does to its verdicts: sources, languages, or tonight's rows."""

import pytest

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
    with snapshot(store) as db:
        return {
            name: {(e["model"], e["language"]): e["reason"] for e in fetch(db, f"from {name}")}
            for name in ("qa_verdicts", "qa_run_verdicts", "qa_accuracy_checks")
        }


@pytest.mark.parametrize("is_paired", [True, False])
@pytest.mark.parametrize("case", SOURCES)
def test_no_verdict_rests_on_one_side_alone_having_sources(views, case, is_paired):
    assert views["qa_verdicts"][f"{case} {is_paired}", "de"] == SOURCES[case][2]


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
