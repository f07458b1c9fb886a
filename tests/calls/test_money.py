"""Plans, budgets and pacing."""

import re
import time
from datetime import UTC, datetime
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langgap.core.calls.endpoint import Pacer
from langgap.core.runs.options import RunOptions
from tests.project import question
from tests.standin import completion, error, reader

ROWS = [question(number) for number in range(40)]
PRICES = """
    models."openai:m" = {input_price = 2, output_price = 10, reasoning_tokens = 0}
    models.deepl.character_price = 25
"""
PER_CALL = 0.0003
TRANSLATED = ("--languages", "de", "--translation", "full", "--translator", "deepl")


def planned(outcome):
    """Return the plan's calls, cached calls, calls to make and cost, by stage."""
    rows = [re.split(r"\s*│\s*", line)[1:-1] for line in outcome.out.splitlines() if "│" in line]
    return {row[0]: (*map(int, row[2:5]), row[-1]) for row in rows[1:]}


@pytest.mark.slow
@pytest.mark.parametrize("prompts", ["default", "paper"])
def test_a_plan_makes_no_call_and_counts_exactly(direct, service, prompts):
    service.script = lambda seen: "Yes" if seen.is_judge else f"reply {len(service.seen)}"
    flags = ["--repeats", "2", "--prompts", prompts]
    direct.qa(ROWS, *flags, "--sample", "10")
    plan = planned(direct.qa(ROWS, *flags, "--plan"))
    assert len(service.seen) == 40
    assert direct.one("select count(*) from runs") == 1
    assert plan["answer"] == plan["judge"] == (80, 20, 60, "no price")
    direct.qa(ROWS, *flags)
    assert len(service.seen) - 40 == plan["total"][2] == 120
    assert planned(direct.qa(ROWS, *flags, "--plan"))["total"][:3] == (160, 160, 0)


@pytest.mark.slow
def test_a_plan_prices_translation_by_the_character(direct, service, deepl):
    direct.write("langgap.toml", PRICES)
    plan = planned(direct.qa(ROWS, *TRANSLATED, "--plan"))
    assert (service.seen, deepl.seen, deepl.n_language_requests) == ([], [], 0)
    assert list(plan) == ["translate", "answer", "judge", "total"]
    direct.qa(ROWS, *TRANSLATED)
    spent = direct.one("select cost from costs where stage = 'translate'")
    assert plan["translate"] == (len(deepl.texts), 0, len(deepl.texts), f"{spent:.4f}")


def test_a_plan_for_questions_writes_no_file(project, service):
    outcome = project.langgap("questions", "--model", "openai:m", "--count", "3", "--plan")
    assert planned(outcome)["total"][2] == 3
    assert not service.seen
    assert not (project.folder / "questions.jsonl").exists()


def test_a_budget_is_never_passed_and_reruns_go_on(project, service):
    project.write("langgap.toml", PRICES)
    service.delay = 0.005
    rows = [question(number) for number in range(80)]
    flags = ("--sample", "all", "--judge", "contains", "--budget")  # All calls are alike in size.
    for _ in range(2):
        n_before = len(service.seen)
        assert "run again" in project.qa(rows, *flags, "0.01", status=1).err
        assert 0.008 < (len(service.seen) - n_before) * PER_CALL <= 0.01
    project.qa(rows, *flags, "0.01")
    assert len(service.seen) == 80
    assert project.one("select sum(cost) from costs") == pytest.approx(80 * PER_CALL)
    project.qa(rows, *flags, "0")


def test_a_budget_holds_when_every_reply_is_as_long_as_it_may_be(direct, service):
    direct.write("langgap.toml", PRICES)

    def longest(seen):
        n_in, n_out = len(seen.prompt), seen.body["max_completion_tokens"]
        return completion("Yes") | {"usage": {"prompt_tokens": n_in, "completion_tokens": n_out}}

    service.script, service.delay = longest, 0.02
    direct.qa(ROWS, "--budget", "0.02", "--concurrency", "40", status=1)
    assert 0.017 < direct.one("select sum(cost) from costs") <= 0.02


@pytest.mark.parametrize(
    ("reply", "is_counted"),
    [
        (lambda: completion("Yes") | {"usage": None}, True),
        (lambda: ConnectionResetError, True),
        (lambda: error(503), False),
    ],
)
def test_a_call_that_may_have_been_billed_counts_in_full(direct, service, reply, is_counted):
    direct.write("langgap.toml", PRICES + "endpoints.openai.max_attempts = 1")
    service.script = lambda seen: reply()
    direct.qa(ROWS, "--budget", "0.01", status=1)
    assert len(service.seen) == (5 if is_counted else 40)


def test_a_budget_covers_deepl(direct, deepl):
    direct.write("langgap.toml", PRICES)
    direct.qa(ROWS, *TRANSLATED, "--budget", "0.035", status=1)
    assert 0 < sum(map(len, deepl.texts)) * 25e-6 <= 0.035


def test_a_budget_below_one_full_deepl_request_still_makes_progress(direct, deepl):
    direct.write("langgap.toml", PRICES)
    rows = [
        question(n, context="The river runs past the mill. " * 30 + f"It is word{n}.")
        for n in range(50)
    ]
    direct.qa(rows, *TRANSLATED, "--budget", "0.5", status=1)
    assert 0.4 < sum(map(len, deepl.texts)) * 25e-6 <= 0.5


def test_a_higher_token_limit_does_not_pay_for_a_refusal_again(direct, service):
    service.script = lambda seen: (
        completion(None, refusal="No.") if "word1." in seen.prompt else reader(seen)
    )
    direct.ask(ROWS[:3])
    direct.ask(ROWS[:3], max_tokens=5000)
    assert len(service.seen) == 5


def test_a_budget_without_a_price_is_refused(direct, service):
    direct.write("langgap.toml", PRICES)
    outcome = direct.qa(ROWS, "--budget", "1", "--judge", "openai:other", status=2)
    assert '[models."openai:other"]' in outcome.err
    assert not service.seen


@pytest.mark.slow
def test_costs_compare_each_language_with_english(direct, service):
    direct.write("langgap.toml", PRICES)
    usage = {"usage": {"prompt_tokens": 320, "completion_tokens": 10}}
    service.script = lambda s: completion("x") | (usage if "in th?" in s.prompt else {})
    direct.qa([question(1), question(1, "th")], "--judge", "none")
    ratios = direct.one(
        "select tokens_vs_english, cost_vs_english from costs where language = 'th'"
    )
    assert ratios == pytest.approx((330 / 110, 740 / 300))


@pytest.mark.slow
def test_requests_are_paced_across_stages_and_models(direct, service):
    direct.write("langgap.toml", "endpoints.openai.requests_per_minute = 1200")
    started = time.monotonic()
    arrivals = []
    service.script = lambda seen: arrivals.append(time.monotonic()) or reader(seen)
    direct.qa(ROWS[:10], models="openai:a,openai:b")
    assert len(arrivals) == 30
    assert all(at - started >= n * 0.05 for n, at in enumerate(arrivals))
    assert arrivals[-1] - arrivals[0] > 1


def test_tokens_are_paced_by_what_calls_may_use(direct, service):
    direct.write("langgap.toml", "endpoints.openai.tokens_per_minute = 7000")
    service.delay = 0.05
    direct.ask(ROWS[:5])
    assert service.most_in_flight == 3  # Each may use a little over 2,200.


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 900), st.floats(0, 1)), min_size=2, max_size=25))
def test_no_minute_holds_more_than_the_limits(calls):
    pacer, now, sent = Pacer(10, 2000), 0.0, []
    for allowed, share in calls:
        while wait := pacer.wait(allowed, now):
            now += max(wait, 0.5)
        pacer.correct(pacer.take(allowed, now), int(allowed * share))
        sent.append((now, int(allowed * share)))
    assert all(later - earlier >= 6 for (earlier, _), (later, _) in pairwise(sent))
    assert all(sum(n for at, n in sent if start <= at <= start + 60) <= 2000 for start, _ in sent)


def test_a_dated_namespace_follows_the_calendar():
    moment = datetime(2027, 1, 1, tzinfo=UTC)
    names = [RunOptions(cache_namespace=n).namespace(moment) for n in ("daily", "weekly", "mine")]
    assert names == ["2027-01-01", "2026-W53", "mine"]


@pytest.mark.slow
def test_a_dated_namespace_asks_afresh_but_keeps_translations(direct, service, deepl):
    direct.qa(ROWS[:2], *TRANSLATED)
    n_texts = len(deepl.texts)
    for _ in range(2):
        direct.qa(ROWS[:2], *TRANSLATED, "--cache-namespace", "weekly")
    assert (len(service.seen), len(deepl.texts)) == (8, n_texts)


def test_scoring_is_planned_and_budgeted_at_the_full_price_under_batch(direct, service):
    direct.write("langgap.toml", PRICES + "endpoints.openai.log_likelihood = true")
    words = direct.write("words.csv", "word,is_word\nriver,true\nblorp,false\n")
    command = ("vocab", "--tests", words, "--models", "openai:m", "--scoring", "likelihood")
    for flags in (["--plan"], ["--budget", "0"]):
        at_once, batched = (direct.langgap(*command, *flags, *more) for more in ([], ["--batch"]))
        assert batched.out == at_once.out
        assert batched.err.partition("langgap:")[2] == at_once.err.partition("langgap:")[2]
    assert "could cost up to" in batched.err
