"""Verdicts on logs. LANGGAP_TEST_FULL=1 pytest -rP, on this file, gives the figures in the docs."""

import numpy as np
import pytest
from scipy.stats import binom, norm

from langgap.core.store.layout import Store
from langgap.core.warehouse.database import fetch, snapshot
from tests.verdicts.simulation import MARGIN, Log, run, simulate_log
from tests.verdicts.test_simulated import IS_FULL, assert_seldom_wrong, in_chunks, verdicts_of
from tests.written_runs import Run, checks

full_only = pytest.mark.skipif(not IS_FULL, reason="needs LANGGAP_TEST_FULL=1")


def logged(language, change):
    return lambda item: {"item_id": f"{language}{item}", "place": item} | change(item)


def unknown(items):
    return lambda item: {"status": "error", "is_correct": None} if item in items else {}


def in_english(items):
    return lambda item: {"checks": checks(True, item not in items)}


# The served and all rows of English and then of German, and what else is so.
CASES = {
    "published": ((48, 80), (56, 70), {}),
    "equal": ((1800, 2000), (900, 1000), {}),
    "far": ((1800, 2000), (15, 30), {}),
    "flawless": ((1800, 2000), (20, 20), {}),
    "small baseline": ((29, 30), (1000, 2000), {}),
    "conversations": ((1800, 2000), (900, 1000), {"de": lambda n: {"passage_id": str(n // 50)}}),
    "our unknown": ((1800, 2000), (900, 1000), {"de": unknown(range(0, 1000, 20))}),
    "their unknown": ((1800, 2000), (900, 1000), {"en": unknown(range(1800, 1900))}),
    "their many unknown": ((1800, 2000), (300, 300), {"en": unknown(range(0, 2000, 8))}),
    "all theirs unknown": ((90, 100), (15, 30), {"en": unknown(range(100))}),
    "weak": ((400, 1000), (600, 1000), {}),
    "weak, but it will do": ((400, 1000), (600, 1000), {"terms": {"min_accuracy": 0.3}}),
    "check": ((750, 1000), (1000, 1000), {"de": in_english(range(200))}),
    "prefix": ((100, 400), (20, 100), {"terms": {"n_asked_of_baseline": 100}}),
    "untrusted": ((90, 100), (15, 30), {"terms": {"judge": "fooled"}}),
    "labels": ((900, 1000), (1000, 1000), {"terms": {"judge": "lenient"}}),
}


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    store, keys = Store(tmp_path_factory.mktemp("store")), {}
    with Run(store) as run:
        run.ask("en", 20, 20, model="logs", is_paired=False)
        run.ask("en", 20, 20, model="app")
    with Run(store) as run:
        run.ask("en", 0, 20, model="logs", is_paired=False)
        run.ask("en", 0, 20, model="app")
        for name, (*sizes, own) in CASES.items():
            terms = {"model": name, "setup_id": name, "n_verdicts": 1, "is_paired": False}
            for language, size in zip(("en", "de"), sizes, strict=True):
                row = logged(language, own.get(language, lambda _: {}))
                keys[name] = run.ask(
                    language, *size, tokens=0, row=row, **terms | own.get("terms", {})
                )
        run.audit("en", 10, "fooled")
        for item in range(100):
            label = {"item_id": f"de{item}", "repeat": 0, "label": item % 2 == 0}
            run.add("labels", **keys["labels"], labelled_run_id=run.id, **label)
    language = "qa_check_rates where language = 'de' and check_name = 'language'"
    with snapshot(store) as db:
        names = ("qa_verdicts", "qa_gaps where has_verdict", language, "qa_drift")
        return [{row["model"]: row for row in fetch(db, f"from {name}")} for name in names]


@pytest.mark.parametrize(
    ("case", "reason", "difference", "sizes"),
    [
        ("equal", "above_margin", 0, (1000, 2000, 0)),
        ("far", "below_margin", -0.4, (30, 2000, 0)),
        ("flawless", "straddles_margin", 0.1, (20, 2000, 0)),
        ("small baseline", "below_margin", 0.5 - 29 / 30, (2000, 30, 0)),
        ("conversations", "straddles_margin", 0, (1000, 2000, 0)),
        ("our unknown", "too_many_failed", 0, (950, 2000, 50)),
        ("their unknown", "straddles_margin", 0.9 - 18 / 19, (1000, 1900, 100)),
        ("their many unknown", "too_many_failed", 0.1, (300, 1750, 250)),
        ("all theirs unknown", "too_many_failed", None, (0, 0, 130)),
        ("weak", "weak_baseline", 0.2, (1000, 1000, 0)),
        ("weak, but it will do", "above_margin", 0.2, (1000, 1000, 0)),
        ("check", "check_behind", 0.05, (1000, 1000, 0)),
        ("prefix", "below_margin", -0.8, (100, 100, 0)),
        ("untrusted", "untrusted_grader", -0.4, (30, 100, 0)),
        ("labels", "below_margin", -0.4, (1000, 1000, 0)),
    ],
)
def test_a_language_is_held_against_other_questions(views, case, reason, difference, sizes):
    row = views[0][case]
    assert (row["reason"], row["is_paired"]) == (reason, False)
    assert row["difference"] == pytest.approx(difference)
    assert (row["n_pairs"], row["n_baseline"], row["n_unpaired"]) == sizes


def test_the_interval_is_newcombes_with_a_correction_for_continuity(views):
    def ends(passed, n):
        z, p = norm.isf(0.025), passed / n
        return [
            (
                2 * passed
                + z * z
                + way
                + way * z * (z * z + 2 * way - 1 / n + 4 * p * (n - passed - way)) ** 0.5
            )
            / (2 * (n + z * z))
            - p
            for way in (-1, 1)
        ]

    (our_down, our_up), (their_down, their_up) = ends(56, 70), ends(48, 80)
    expected = 0.2 - np.hypot(our_down, their_up), 0.2 + np.hypot(our_up, their_down)
    row = views[0]["published"]
    # A little wider, since the variance is only estimated.
    assert 0 < expected[0] - row["ci_low"] < 0.005
    assert 0 < row["ci_high"] - expected[1] < 0.005


def test_the_interval_takes_the_baselines_unknown_rows_both_ways(views):
    known, unknown = views[0]["equal"], views[0]["their unknown"]
    assert unknown["ci_high"] == pytest.approx(known["ci_high"])  # None of them was served.
    assert unknown["ci_low"] == pytest.approx(known["ci_low"] - 0.05, abs=0.003)


def test_gaps_and_checks_have_the_same_comparison(views):
    verdicts, gaps, language, _ = views
    assert (gaps["far"]["ci_low"], gaps["far"]["is_paired"]) == (verdicts["far"]["ci_low"], False)
    assert gaps["far"]["is_established"]
    assert gaps["flawless"]["p_value"] > 0.1  # At 90%, twenty in a row pass one time in eight.
    assert gaps["all theirs unknown"]["p_value"] is None
    assert verdicts["check"]["behind_on"] == "language"
    assert language["check"]["difference"] == pytest.approx(-0.2)
    assert verdicts["flawless"]["n_needed"] > 20


def test_logged_replies_have_no_drift(views):
    assert set(views[3]) == {"app"}


def alike(*sizes):
    """Return a log without conversations, in which each language is served nine times in ten."""
    return Log([np.arange(n) for n in sizes], [np.arange(n) % 10 > 0 for n in sizes])


def test_a_small_language_gets_a_larger_baseline_and_a_small_baseline_ends_the_rounds():
    small, few = run([alike(5000, 400), alike(40, 5000)])
    assert (small.verdicts, small.sizes) == (["within"], [1600, 400])
    assert few.verdicts == ["undecided"]
    assert few.sizes[1] < 500


def at_the_margin(rng, sizes, rate):
    return simulate_log(rng, sizes, [rate] + [rate - MARGIN] * (len(sizes) - 1))


def test_a_gap_at_the_margin_seldom_gets_a_verdict_unless_conversations_are_ignored():
    rng = np.random.default_rng(0)
    logs = [at_the_margin(rng, (500, 150), rate) for rate in (0.6, 0.85, 0.98) * 40]
    assert_seldom_wrong("auto", verdicts_of(run(logs)))
    assert_seldom_wrong("all", verdicts_of(run(logs, is_sequential=False)))
    apart = [Log([np.arange(len(own)) for own in each.scores], each.scores) for each in logs]
    n_wrong = verdicts_of(run(apart, is_sequential=False)).count(["within"])
    assert n_wrong > binom.isf(0.01, len(logs), 0.05)


@full_only
@pytest.mark.parametrize("rate", [0.6, 0.85, 0.98])
@pytest.mark.parametrize(
    ("sizes", "n_runs"),
    [
        ((3000, 30), 1000),
        ((3000, 300), 1000),
        ((100, 3000), 500),
        ((3000, 3000, 300, 100, 30), 500),
    ],
    ids=str,
)
def test_languages_of_any_size_seldom_get_a_wrong_verdict(sizes, n_runs, rate):
    rng = np.random.default_rng(sum(sizes))
    for name, is_sequential in (("auto", True), ("2,000 rows", False)):
        endings = in_chunks(
            lambda: at_the_margin(rng, sizes, rate),
            n_runs,
            lambda logs, rounds=is_sequential: run(logs, is_sequential=rounds),
        )
        assert_seldom_wrong(name, verdicts_of(endings))


@full_only
@pytest.mark.parametrize("rate", [0.6, 0.85, 0.98])
@pytest.mark.parametrize(("gap", "verdict"), [(0, "within"), (0.15, "behind")])
@pytest.mark.parametrize(("by_conversation", "long_share"), [(0.5, 0), (0.9, 0.01)])
def test_rows_that_a_verdict_takes(rate, gap, verdict, by_conversation, long_share):
    rng = np.random.default_rng(0)

    def draw():
        return simulate_log(rng, (3000, 3000), (rate, rate - gap), by_conversation, long_share)

    endings = in_chunks(draw, 100, run)
    sizes = [each.sizes[1] for each in endings if each.verdicts == [verdict]]
    print(f"{len(sizes)}% {verdict}, after a median of {np.median(sizes or 0):.0f} rows a side")
    assert all(each.verdicts in ([verdict], ["undecided"]) for each in endings)
