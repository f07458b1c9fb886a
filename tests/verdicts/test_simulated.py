"""LANGGAP_TEST_FULL=1 pytest -rP, on this file, gives the figures in the docs."""

import os

import numpy as np
import pytest
from scipy.stats import binom

from tests.verdicts.simulation import Trial, run, share_contradicting, simulate, winogrande

pytestmark = pytest.mark.slow

IS_FULL = bool(os.environ.get("LANGGAP_TEST_FULL"))
# The baseline's accuracy, and the shares of questions lost and won: a gap of exactly the margin.
AT_THE_MARGIN = {"50%": (0.5, 0.2, 0.15), "98%": (0.98, 0.06, 0.01)}
# A hair to either side of the margin, the one verdict is wrong or the other. So each run is read
# as if all languages were just behind, all just within, and every second one either way.
WRONG = [("within",), ("behind",), ("within", "behind")]


def in_chunks(draw, n_trials, ask):
    return [
        each
        for n in range(0, n_trials, 200)
        for each in ask([draw() for _ in range(min(200, n_trials - n))])
    ]


def assert_seldom_wrong(name, runs, readings=WRONG):
    """`runs` holds the verdicts of each run, on languages whose true gap is the margin."""
    counts = [
        sum(any(verdict == wrong[n % len(wrong)] for n, verdict in enumerate(own)) for own in runs)
        for wrong in readings
    ]
    shares = ", ".join(f"{each / len(runs):.1%}" for each in counts)
    print(f"{name}: of {len(runs)} runs, false passes, false failures and mixed: {shares}")
    assert max(counts) <= binom.isf(0.01, len(runs), 0.05)


def verdicts_of(endings, n_first=None):
    return [each.verdicts[:n_first] for each in endings]


def assert_both_ways(draw, n_trials, n_at_margin=None):
    assert_seldom_wrong("auto", verdicts_of(in_chunks(draw, n_trials, run), n_at_margin))
    fixed = in_chunks(draw, n_trials, lambda trials: run(trials, 500, is_sequential=False))
    assert_seldom_wrong("500 questions", verdicts_of(fixed, n_at_margin))


@pytest.mark.parametrize(("n_languages", "n_in_full"), [(2, 1000), (3, 1000), (12, 400)])
@pytest.mark.parametrize("accuracy", AT_THE_MARGIN)
def test_a_gap_at_the_margin_seldom_gets_a_wrong_verdict(n_languages, n_in_full, accuracy):
    if n_languages == 3 and not IS_FULL:
        pytest.skip("needs LANGGAP_TEST_FULL=1")
    rng = np.random.default_rng(n_languages)
    n_items, n_trials = (2400, n_in_full) if IS_FULL else (300, 120 // n_languages)
    assert_both_ways(
        lambda: simulate(rng, n_items, n_languages, *AT_THE_MARGIN[accuracy]), n_trials
    )


def test_the_shares_that_clear_verdicts_hand_on_take_no_more_risk():
    rng = np.random.default_rng(0)
    n_items, n_trials = (2400, 1000) if IS_FULL else (200, 50)

    def draw():
        trial = simulate(rng, n_items, 3, *AT_THE_MARGIN["50%"])
        return Trial(trial.passages, [*trial.scores, trial.scores[0], np.zeros(n_items, bool)])

    assert_both_ways(draw, n_trials, n_at_margin=2)


@pytest.mark.parametrize("n_passages", [64, 120] if IS_FULL else [64])
def test_whole_passages_that_fail_seldom_go_unseen(n_passages):
    rng = np.random.default_rng(n_passages)
    passages = np.tile(np.arange(n_passages), 5)

    def draw():
        is_kept = rng.random(n_passages) >= 0.05
        return Trial(passages, [np.ones(len(passages), bool), is_kept[passages]])

    assert_seldom_wrong("auto", verdicts_of(in_chunks(draw, 2000 if IS_FULL else 50, run)))


def test_reruns_with_a_higher_most_share_one_risk():
    rng = np.random.default_rng(0)
    sizes, n_trials = ((450, 1000, 2000, 4000), 500) if IS_FULL else ((120, 200, 300), 50)

    def rerun(trials):
        runs = zip(*(verdicts_of(run(trials, size)) for size in sizes), strict=True)
        return [[verdict for [verdict] in each] for each in runs]

    def draw():
        return simulate(rng, sizes[-1] + 1, 2, *AT_THE_MARGIN["50%"])

    # These are all one language's verdicts, and it lies on one side of the margin.
    assert_seldom_wrong(f"any of {sizes}", in_chunks(draw, n_trials, rerun), WRONG[:2])


@pytest.mark.parametrize(
    ("n_languages", "gap", "least_within", "most_asked"),
    [(2, 0, 0.95, 600), (12, 0, 0.95, 800), (2, 0.02, 0.75, 1300), (12, 0.02, 0.5, 1500)][
        : 4 if IS_FULL else 2
    ],
)
def test_a_language_inside_the_margin_is_mostly_found_within(
    n_languages, gap, least_within, most_asked
):
    rng = np.random.default_rng(n_languages)
    n_trials = (2400 if IS_FULL else 60) // n_languages

    def draw():
        return simulate(rng, 2400, n_languages, 0.8, 0.05 + gap / 2, 0.05 - gap / 2)

    endings = in_chunks(draw, n_trials, run)
    within = np.mean([verdict == "within" for each in endings for verdict in each.verdicts])
    n_asked = np.mean([each.n_asked for each in endings]) / n_languages
    print(f"{within:.1%} within, after {n_asked:.0f} questions a language, in {n_trials} runs")
    assert within >= least_within
    assert n_asked <= most_asked


def test_languages_that_each_pass_alone_pass_together():
    flawless = [np.ones(100, bool)] * 12
    for is_sequential in (True, False):
        [ending] = run([Trial(np.arange(100), flawless)], is_sequential=is_sequential)
        assert ending.verdicts == ["within"] * 11


@pytest.mark.parametrize(("model", "most_calls"), [("gpt-4o", 0.25), ("gpt-3.5", 0.75)])
def test_recorded_outcomes_are_settled_for_a_part_of_the_calls(real_data, model, most_calls):
    path = real_data / "reference" / "winogrande-outcomes.csv"
    trials, gaps = winogrande(path, model, range(200 if IS_FULL else 5))
    endings = run(trials)
    share = np.mean([each.n_asked for each in endings]) / np.size(trials[0].scores)
    n_decided = np.mean([sum(v != "undecided" for v in each.verdicts) for each in endings])
    wrong = share_contradicting(endings, gaps)
    print(f"{share:.3f} of the calls; {n_decided:.1f} verdicts; {wrong:.1%} of runs contradict")
    assert share <= most_calls
    assert wrong <= 0.05
