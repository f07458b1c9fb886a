"""What the page opens with, and the runs that it can go back to."""

import pytest
from lxml import html

from langgap.core.report.build import write_report
from langgap.core.report.figures import change, interval
from langgap.core.report.history import PastRun, spending
from langgap.core.report.rows import Estimate
from langgap.core.store.layout import Store
from tests.advise.world import World, gaps_of
from tests.written_runs import Run, filtered_from


def reader(text):
    page = html.fromstring(text)
    return lambda path: [" ".join(" ".join(each.itertext()).split()) for each in page.xpath(path)]


def read(store):
    write_report(store, store.report_path)
    return reader(store.report_path.read_text(encoding="utf-8"))


def lines(texts):
    columns = (f"//*[@class='lines']//tr[not(@class)][td]/*[{n}]" for n in (1, 2, 3))
    return list(zip(*map(texts, columns), strict=True))


@pytest.mark.slow
def test_each_language_gets_its_best_way_and_not_a_weak_model_that_is_evenly_bad(tmp_path, warm):
    held = {"margin": 0.2, "n": 100, "tokens": None}
    with Run(Store(tmp_path)) as run:
        for language in ("en", "de", "he"):
            run.ask(language, 30, model="weak", **held)
        for language, n_right in {"en": 100, "de": 55, "he": 50, "ar": 20, "th": 83}.items():
            run.ask(language, n_right, **held)
        run.ask("he", 100, translation="pivot", translator="t", **held)
        run.ask("ar", 100, translation="full", translator="t", **held)  # No way to serve a user.
        run.ask("zh", 90, model="lone", **held)
    texts = read(run.store)
    assert lines(texts) == [
        ("Arabic", "Not fit", "m directly"),
        ("German", "Not fit", "m directly"),
        ("Thai", "Not yet known", "m directly"),
        ("Chinese", "Not yet known", "lone directly"),
        ("Hebrew", "Fit", "m question and answer translated by t"),
    ]
    notes = texts("//tr[@class='notes']")
    assert notes[1] == "Also tried: weak , directly (not yet known, 30%, gap 0)."
    assert "no baseline in English" in notes[3]


@pytest.mark.slow
def test_a_score_by_likelihood_is_not_set_against_one_by_letter(tmp_path, warm):
    held = {"margin": 0.2, "n": 100, "tokens": None}
    with Run(Store(tmp_path)) as run:
        for language in ("en", "de"):
            run.ask(language, 100, model="weighed", scoring="likelihood", **held)
            run.ask(language, 60, model="asked", scoring="generation", **held)
    assert lines(read(run.store)) == [("German", "Fit", "asked (by letter) directly")]


@pytest.mark.slow
def test_many_languages_are_grouped_and_no_gap_or_floor_is_left_out(tmp_path, warm):
    codes = ["de", "fr", "es", "it", "nl", "pl", "sv", "da", "fi", "hu", "cs", "ro", "tr", "el"]
    held = {"margin": 0.2, "min_accuracy": 0.85, "tokens": None}
    with Run(Store(tmp_path)) as run:
        run.ask("en", 100, **held)
        run.ask("he", 100, **held, test_translator="t")
        for number, code in enumerate(codes):
            run.ask(code, 50 - number, **held, test_translator="t")
    texts = read(run.store)
    assert texts("//h2")[0] == "Not fit for 14 languages. Fit for 2."
    behind, fit = texts("//*[@class='overview']/dd")
    assert (behind[:22], fit) == ("Greek −63 Turkish −62 ", "English Hebrew 0")
    assert len(lines(texts)) == 16
    assert texts("//main")[0].count("machine-translated") == 1


@pytest.mark.slow
def test_advice_leads_and_an_earlier_run_can_be_written_whole(direct, service, deepl):
    flags = World(70, gaps_of(de=[1], es=[0]), noise=0).flags(direct, service)
    assert direct.langgap("advise", *flags, "--margin", 0.3, "--volume", 5000).status == 0
    texts = reader(direct.report())
    advice = [
        ("German", "Fit", "openai:small documents translated by deepl"),
        ("Spanish", "Fit", "openai:small directly"),
    ]
    assert lines(texts) == advice
    assert texts("//*[@class='lines']//td[last()]")[1] == "0.60 EUR"
    run_id, cost = direct.one("select run_id, sum(cost) from costs group by run_id")
    assert texts("//main")[0].count(f"cost {cost:.2f} EUR") == 1
    tried = texts("//*[@class='more verdicts']//tr[starts-with(th, 'German ')]/td[1]")
    assert tried == ["Not fit", "Not fit", "Fit"]
    assert "passed its audit" in " ".join(texts("//*[@class='plain']"))

    direct.qa(
        [{"context": "Locker", "question": "Question 1 of set 0?", "answer": "7"}],
        models="openai:mid",
    )
    assert direct.langgap("report", "--run", run_id).status == 0
    earlier = reader((direct.processed / f"report-{run_id}.html").read_text(encoding="utf-8"))
    assert earlier("//h2")[0] == (  # The first model, asked directly, is what the team runs.
        "Not fit for Spanish and German ( openai:mid , directly). "
        "Fit for German and Spanish (as named below)."
    )
    assert reader(direct.report())("//h2")[0] == "No verdict yet"
    unknown = direct.langgap("report", "--run", "../nope")
    assert unknown.status == 2
    assert "langgap runs list" in " ".join(unknown.err.split())


@pytest.mark.slow
def test_a_panels_disagreement_is_shown(tmp_path, warm):
    with Run(Store(tmp_path)) as run:
        run.ask("en", 4, n=4, judge="a:a,b:b,c:c")
        for item in range(4):
            case = {"judge": "a:a,b:b,c:c", "language": "en", "question": str(item), "n_members": 3}
            for turn, vote in enumerate([True, item > 0]):
                run.add(
                    "judge_votes",
                    **case,
                    subject="answer",
                    member="ab"[turn],
                    turn=turn,
                    is_correct=vote,
                )
    assert read(run.store)("//*[@class='judge']//td")[1].startswith("25%")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([{}, {}], "3.00 EUR (20 calls)"),
        ([{}, {"currency": "USD"}], "1.50 EUR (10 calls) and 1.50 USD (10 calls)"),
        ([{"unpriced": ["m"]}], "at least 1.50 EUR (10 calls; no price for m)"),
        ([{"unpriced": ["m"], "priced_cost": None}], "an unknown sum (10 calls; no price for m)"),
        ([{"priced_cost": 0, "n_cached": 5}], "nothing (10 calls, and 5 from the cache)"),
        ([{"n_made": 0, "n_cached": 5}], "nothing (every call came from the cache)"),
    ],
)
def test_a_cost_that_is_unknown_is_not_nothing(changes, expected):
    run = {"currency": "EUR", "priced_cost": 1.5, "n_made": 10, "n_cached": 0, "unpriced": None}
    run |= dict.fromkeys(["run_id", "flow", "status", "detail", "started_at", "parameters"])
    assert spending([PastRun(**run | each) for each in changes]) == expected


@pytest.mark.slow
def test_an_earlier_run_keeps_the_score_that_stood_beside_its_verdict(tmp_path, warm):
    for model in ("m", "later"):
        with Run(Store(tmp_path)) as run:
            run.ask("en", 100, model=model, tokens=None)
            run.ask("de", 100, model=model, tokens=None, row=filtered_from(60))
    assert read(run.store)("//template//tr[th='German']/td")[::2] == ["Not fit", "60% against 100%"]


@pytest.mark.slow
def test_a_score_is_set_against_its_baseline_only_on_the_same_questions(tmp_path, warm):
    held = {"margin": 0.2, "min_accuracy": 0.8, "tokens": None}
    with Run(Store(tmp_path)) as run:
        run.ask("en", 100, **held)
        run.ask("de", 100, n=200, **held)
    texts = read(run.store)
    assert texts("//*[@class='lines']//tr[th='German']/td")[2] == "50%"
    assert "up to 200 questions" in texts("//*[@class='facts']")[0]


@pytest.mark.parametrize(
    ("low", "margin", "expected"),
    [(-0.046, 0.05, "[−4.6, +1.0]"), (-0.054, 0.05, "[−5.4, +1.0]"), (-0.054, 0.1, "[−5, +1]")],
)
def test_rounding_never_puts_an_interval_on_the_margin(low, margin, expected):
    assert change(Estimate(0, low, 0.01), margin)[1] == expected


def test_a_narrow_interval_is_not_shown_as_none():
    assert change(Estimate(0.001, -0.003, 0.003)) == ("+0.1", "[−0.3, +0.3]")


@pytest.mark.parametrize(
    ("low", "high", "said"),
    [(0.998, 1, "[99.8–100]"), (0, 0.002, "[0–0.2]"), (0.9, 0.996, "[90–100]")],
)
def test_a_rate_near_all_or_none_is_not_shown_as_certain(low, high, said):
    assert interval(low, high) == said
