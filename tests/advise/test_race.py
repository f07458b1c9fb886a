import re
from xml.etree import ElementTree

import pytest

from langgap.core.datasets.load import lots
from tests.advise.world import CHEAPEST_FIRST, PRICES, World, gaps_of
from tests.apps.standin import AppStandIn
from tests.standin import error

pytestmark = pytest.mark.slow

ADVICE = "select language, verdict, model[8:], translation from serving_advice order by all"
WIDE = ("--margin", 0.15)
UNTRANSLATED = ("--translation", "none")


def advise(direct, service, world, *flags, status=0):
    outcome = direct.langgap("advise", *world.flags(direct, service), *flags)
    assert outcome.status == status, outcome.err
    return outcome


def flags_with(direct, service, world, flag, value):
    flags = [*world.flags(direct, service)]
    flags[flags.index(flag) + 1] = value
    return flags


def test_each_language_gets_the_cheapest_option_that_is_within(direct, service, deepl):
    world = World(200, gaps_of(de=[0, 3], es=[2, 5], fr=[]), noise=0)
    outcome = advise(direct, service, world, *WIDE, "--volume", 5000, "--junit", "gate.xml")
    assert direct.sql(ADVICE) == [
        ("de", "within", "small", "none"),
        ("es", "within", "small", "pivot"),
        ("fr", "behind", "large", "pivot"),
    ]
    tried = "select language, count(*) from serving_options where is_tried group by 1 order by 1"
    assert direct.sql(tried) == [("de", 2), ("es", 4), ("fr", 9)]  # With mid, asked directly.
    ranked = "select model, translation from serving_options where language = 'de' order by rank"
    assert direct.sql(ranked) == CHEAPEST_FIRST
    # The stand-in counts 100 tokens in and 10 out for each call.
    costs = "select cost_per_1000, monthly_cost, one_off_cost, currency from serving_advice"
    assert direct.one(f"{costs} where language = 'de'") == pytest.approx((0.12, 0.6, 0, "EUR"))
    assert direct.one(f"{costs} where language = 'es'")[0] > 0.12
    assert direct.column("select distinct n_verdicts from qa_conditions") == [27]
    for words in ("0.60 EUR", "French: Do not ship it yet", "passed its audit", "15 of 27 options"):
        assert words in outcome.out
    cases = ElementTree.parse(direct.folder / "gate.xml").iter("testcase")
    chosen = [case for case in cases if case.get("classname") == "langgap.verdicts"]
    assert sorted(len(case.findall("failure")) for case in chosen) == [0, 0, 1]

    failed = advise(direct, service, world, *WIDE, "--gate", status=3)
    assert "1 of 3 verdicts" in failed.err
    latest = "run_id = (select arg_max(run_id, started_at) from runs)"
    paid = f"select distinct stage, is_cached from calls where {latest}"
    assert all(is_cached == (stage != "answer") for stage, is_cached in direct.sql(paid))
    assert len(direct.sql(ADVICE)) == 3


def test_without_prices_the_order_given_decides(direct, service, deepl):
    world = World(150, gaps_of(de=[0, 3]), noise=0)
    flags = world.flags(direct, service)
    direct.write("langgap.toml", "")
    outcome = direct.langgap("advise", *flags, *WIDE)
    assert direct.sql(ADVICE) == [("de", "within", "mid", "none")]
    assert direct.one("select monthly_cost from serving_advice") is None
    assert "tried in the order given" in outcome.out


def test_all_options_are_tried_if_asked_and_a_failing_one_fails_no_run(direct, service, deepl):
    world = World(100, gaps_of(de=[1, 4]), noise=0)
    flags = world.flags(direct, service)
    service.script = lambda seen: error(400) if "Dhrfgvba 1" in seen.prompt else world.script(seen)
    outcome = direct.langgap("advise", *flags, "--margin", 0.2, "--all-options", "--sample", 80)
    assert outcome.status == 0, outcome.err
    assert direct.sql(ADVICE) == [("de", "within", "small", "documents")]
    assert direct.one("select one_off_cost from serving_advice") > 0
    assert direct.one("select count(verdict), max(is_stopped_early) from serving_options") == (9, 0)


def test_the_documents_own_language_may_be_served_by_a_cheaper_model(direct, service, deepl):
    gaps = {("en", "openai:small", "none"): 0.5, ("en", "openai:large", "none"): 0}
    outcome = advise(direct, service, World(100, gaps, noise=0), *WIDE, "--gate", status=3)
    assert "only option chosen" in outcome.err
    assert direct.sql(ADVICE) == [("en", "within", "mid", "none")]
    assert "the reference" in outcome.out
    assert {seen.body["model"] for seen in service.answer_calls} == {"mid", "small"}
    assert direct.column("select distinct n_verdicts from qa_conditions") == [2]


def test_an_untrusted_grader_ends_the_race_in_its_language(direct, service, deepl):
    world = World(300, gaps_of(de=[0], es=[0]), noise=0)
    flags = world.flags(direct, service)
    service.script = lambda s: "Yes" if s.is_judge and "set 2" in s.prompt else world.script(s)
    outcome = direct.langgap("advise", *flags, *WIDE)
    assert [each[:2] for each in direct.sql(ADVICE)] == [("de", "within"), ("es", "undecided")]
    assert direct.one("select count(*) from serving_options where is_tried and not is_today") == 2
    assert "failed its audit in Spanish" in outcome.out


def test_an_option_below_the_least_accuracy_is_passed_over(direct, service, deepl):
    world = World(400, gaps_of(de=[]) | {("de", *CHEAPEST_FIRST[0]): 0.2}, noise=0)
    world.results["de", *CHEAPEST_FIRST[1]][:] = True
    advise(direct, service, world, "--margin", 0.5, "--min-accuracy", 0.75)
    n_characters = sum(len(row["context"]) for row in world.questions() if row["language"] == "en")
    n_asked, once = direct.one("select n_pairs, one_off_cost from serving_advice")
    assert n_asked < 400
    assert once == pytest.approx(n_characters * 5 / 1e6)
    assert direct.sql(ADVICE) == [("de", "within", "small", "documents")]


def test_an_app_races_with_the_models_at_its_own_price(direct, service, deepl):
    world = World(100, gaps_of(de=[3]), noise=0)
    flags = [*world.flags(direct, service)]
    flags[flags.index("--models") + 1] += ",app:desk"
    with AppStandIn() as app:
        app.script = lambda asked: {"text": str(10_000 + int(asked.body["id"]))}
        section = app.section('body = {id = "{id}", q = "{question}"}', "cost = 0.0005")
        direct.write("langgap.toml", PRICES + section)
        outcome = direct.langgap(
            "advise", *flags, "--margin", 0.2, "--translation", "none,documents"
        )
    assert outcome.status == 0, outcome.err
    query = "select verdict, model, translation, monthly_cost from serving_advice"
    assert direct.one(query) == ("within", "app:desk", "none", pytest.approx(5))
    assert direct.one("select count(*) from serving_options where model = 'app:desk'") == 1


def test_a_reference_that_fails_ends_the_race_and_is_not_within(direct, service, deepl):
    world = World(60, gaps_of(de=[0]), noise=0)
    flags = flags_with(direct, service, world, "--languages", "en,de")
    service.script = lambda s: error(400) if re.search(r"\d[0-4] of set 0", s.prompt) else "7"
    assert direct.langgap("advise", *flags, *WIDE, "--judge", "none").status == 1
    assert direct.column("select reason from serving_advice") == ["too_many_failed"] * 2
    assert direct.one("select count(*) from serving_options where is_tried and not is_today") == 2


def test_the_best_option_is_asked_until_it_has_a_verdict(direct, service, deepl):
    world = World(300, gaps_of(de=[]), noise=0)
    flags = flags_with(direct, service, world, "--models", "openai:mid,openai:small")
    ranks = lots([str(number) for number in range(300)], 0)
    drawn = [int(each) for each in sorted(ranks, key=ranks.get)]
    world.results["en", "openai:mid", "none"][:] = True
    # Both leave the race undecided. `small` leads then, but gets every later question wrong.
    for model, wrong in (("small", drawn[:17] + drawn[60:]), ("mid", drawn[::10] + drawn[1::5])):
        world.results["de", f"openai:{model}", "none"][:] = True
        world.results["de", f"openai:{model}", "none"][wrong] = False
    outcome = direct.langgap("advise", *flags, "--margin", 0.2, *UNTRANSLATED)
    assert outcome.status == 0, outcome.err
    assert direct.sql(ADVICE) == [("de", "behind", "mid", "none")]


def test_an_option_that_a_lenient_grader_flatters_is_not_the_best(direct, service, deepl):
    world = World(60, gaps_of(de=[]), noise=0)
    flags = flags_with(direct, service, world, "--models", "openai:mid,openai:small")
    service.script = lambda s: (
        "Yes" if s.is_judge and s.body["model"] == "small" else world.script(s)
    )
    direct.langgap("advise", *flags, *WIDE, *UNTRANSLATED, "--judge", "self")
    assert direct.sql(ADVICE) == [("de", "behind", "mid", "none")]


def test_where_a_translation_falls_short_the_model_without_it_is_shown_too(direct, service, deepl):
    gaps = dict.fromkeys((("de", *each) for each in CHEAPEST_FIRST), 0.7)
    world = World(60, gaps | {("de", "openai:small", "pivot"): 0.3}, noise=0)
    outcome = advise(direct, service, world)
    assert direct.one("select model, translation from serving_advice") == ("openai:small", "pivot")
    assert re.search(r"German +│ openai:small +│ Not fit\. Serves .*\n.*│ directly ", outcome.out)
