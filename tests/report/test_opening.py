"""What a reader sees first, of the latest run and of one that is picked."""

import pytest

from langgap.core.report.build import write_report
from langgap.core.store.layout import Store
from tests.bigbench.test_bigbench_flow import bigbench, task
from tests.project import question
from tests.report.browsing import choose, texts
from tests.report.test_decision import reader
from tests.standin import error
from tests.written_runs import Run, failed_from

HELD = {"margin": 0.1, "tokens": None}
ROWS = [question(n, language) for language in ("en", "de") for n in range(30)]
UNCHECKED = "Fit for German. Not checked for invented facts."  # `contains` reads no sources.


@pytest.fixture
def on_screens(show):
    """Open a report wide and then on a phone, where nothing may run over the edge."""

    def on_screens(store):
        page = show(store)
        for width, height in [(1280, 720), (375, 740)]:
            page.set_viewport_size({"width": width, "height": height})
            page.goto(page.url.split("#")[0])
            yield page
            fits = f"() => document.documentElement.scrollWidth === {width}"
            page.wait_for_function(fits, timeout=5000)

    return on_screens


def ask(store, german, *ending, **condition):
    with Run(store, *ending) as run:
        run.ask("en", 100, **HELD | condition)
        run.ask("de", german, **HELD | condition)
    return run


def is_on_first_screen(page, selector):
    box = page.locator(selector).filter(visible=True).first.bounding_box()
    return box["y"] + box["height"] < page.viewport_size["height"]


def test_a_new_model_heads_its_own_run_and_the_older_one_is_dated_and_apart(store, on_screens):
    ask(store, 100, model="good")
    ask(store, 52, model="new")
    ask(store, 99, model="third")
    for page in on_screens(store):
        assert texts(page, "h2") == ["Fit for German."]
        assert texts(page, ".decision > section .way, .decision > .scroll .way") == [
            "third directly"
        ]
        assert texts(page, ".older tbody th") == [
            "German 2 Jan 2025, 00:00 UTC",
            "German 1 Jan 2025, 00:00 UTC",
        ]
        choose(page, "Run", "run1")
        assert texts(page, "h2") == ["Not fit for German."]
    ask(store, 52, model="newest")
    assert texts(next(on_screens(store)), "h2") == ["Not fit for German."]


@pytest.mark.parametrize(
    ("others", "headline"),
    [
        ([{"model": "bad"}], "Not fit for German (bad). Fit for German (m)."),
        (
            [{"translation": "documents", "translator": "t"}],
            "Not fit for German (documents translated by t). Fit for German (directly).",
        ),
        (
            [{"model": "bad"}, {"model": "worse"}],
            "Not fit for German (some models or routes). Fit for German (m).",
        ),
    ],
)
def test_a_fit_option_does_not_hide_one_that_is_not(store, show, others, headline):
    with Run(store) as run:
        for model in {"m", *(each.get("model", "m") for each in others)}:
            run.ask("en", 100, model=model, **HELD)
        run.ask("de", 100, **HELD)
        for each in others:
            run.ask("de", 52, **HELD, **each)
    assert texts(show(store), "h2") == [headline]


def test_a_language_that_was_only_tried_translated_is_fit_only_so(store, show):
    with Run(store) as run:
        run.ask("en", 100, **HELD)
        run.ask("de", 100, translation="pivot", translator="t", **HELD)
    assert texts(show(store), "h2") == ["Fit for German (with translation)."]


def test_a_headline_on_mixed_results_counts_no_language_as_two(store, show):
    with Run(store) as run:
        for language in ("en", "de", "fr", "es", "it"):
            run.ask(language, 100, **HELD)
            run.ask(language, 100 if language in ("en", "it") else 52, model="bad", **HELD)
        run.ask("it", 94, model="worse", **HELD)
        run.ask("en", 100, model="worse", **HELD)
    assert texts(show(store), "h2") == [
        "Not fit for French, German and Spanish (bad). Not yet known for Italian (worse). "
        "Fit for all 4 languages (as named below)."
    ]


def test_the_line_to_another_setup_says_if_only_some_of_its_models_are_unfit(store, show):
    ask(store, 40, setup_id="older", model="bad")
    ask(store, 100, setup_id="older")
    ask(store, 100)
    [line] = texts(show(store), ".elsewhere a")
    assert line.endswith("not fit for German (some models or routes)")


def test_a_run_that_fails_for_a_drop_has_one_headline(store):
    ask(store, 100)
    run = ask(store, 52)
    write_report(store, store.report_path, failures={run.id: "It fell."})
    page = reader(store.report_path.read_text(encoding="utf-8"))
    assert page("//h2")[0] == "A drop in German. Not fit for German."


def test_the_judge_is_named_as_the_user_named_it(store, show):
    ask(store, 100, judge="j+exact")
    assert "The answers were judged by j." in texts(show(store), "main")[0]


def test_a_stopped_run_comes_first_and_can_be_picked_later(store, on_screens):
    ask(store, 100)
    with Run(store, "stopped", "Stopped within --budget 1."):
        pass
    for page in on_screens(store):
        assert texts(page, "h2") == [
            "The latest run stopped",
            "From earlier runs",
            "Fit for German.",
        ]
        assert texts(page, "main > .notice") == ["Stopped within --budget 1."]
        choose(page, "Run", "run0")
        assert texts(page, "h2") == ["Fit for German."]
    ask(store, 100)
    for page in on_screens(store):
        choose(page, "Run", "run1")
        assert texts(page, "h2") == ["This run stopped"]
        assert texts(page, ".brief .notice") == ["Stopped within --budget 1."]


def test_a_failed_run_has_its_own_verdicts_although_earlier_scores_stand(store, on_screens):
    ask(store, 100)
    with Run(store, "failed", "Too many rows failed.") as run:
        run.ask("en", 100, **HELD)
        run.ask("de", 100, **HELD, row=failed_from(50))
    for page in on_screens(store):
        assert texts(page, "h2") == ["This run failed. Not yet known for German."]
        assert texts(page, ".decision .notice") == ["Too many rows failed."]
        assert texts(page, ".older tbody th") == ["German 1 Jan 2025, 00:00 UTC"]


def test_a_run_that_fails_once_it_is_stored_says_so_first(store):
    run = ask(store, 100)
    write_report(store, store.report_path, failures={run.id: "Nothing was compared."})
    page = reader(store.report_path.read_text(encoding="utf-8"))
    assert page("//h2")[0] == "The latest run failed"
    assert page("//main/*[@class='notice']") == ["Nothing was compared."]


def test_a_fall_in_every_language_is_not_headed_fit(store, show):
    ask(store, 100)
    with Run(store) as run:
        run.ask("en", 70, **HELD)
        run.ask("de", 70, **HELD)
    [headline] = texts(show(store), "h2")
    assert headline == "A drop in English, German. Fit for German."


@pytest.mark.parametrize("how", ["budget", "key", "vocab"])
def test_the_report_on_disk_tells_of_a_run_that_stopped(direct, service, how):
    direct.write("langgap.toml", '[models."openai:m"]\ninput_price = 1000\noutput_price = 1000\n')
    direct.qa(ROWS, "--margin", 0.5, "--judge", "none")
    assert reader(direct.report())("//h2")[0] == UNCHECKED
    flags = ["--models", "openai:m", "--cache-namespace", "new"]
    if how == "key":
        service.script = lambda _: error(401)
    else:
        flags += ["--budget", 0.0001]
    command = ["vocab"] if how == "vocab" else ["qa", "--dataset", "qa.jsonl", "--judge", "none"]
    assert direct.langgap(*command, *flags).status != 0
    page = reader(Store(direct.processed).report_path.read_text(encoding="utf-8"))
    assert page("//h2")[:2] == ["The latest run stopped", "From earlier runs"]


def test_one_line_leads_to_what_is_wrong_in_other_setups(store, on_screens, monkeypatch):
    monkeypatch.setattr("langgap.core.report.qa.setups._MOST_SETUPS", 3)
    ask(store, 40, setup_id="oldest", dataset="returns")
    ask(store, 100, setup_id="sound", dataset="billing")
    for n_right in (100, 70):
        with Run(store) as run:
            run.ask("th", n_right, setup_id="fallen", dataset="shipping", **HELD)
    ask(store, 100)
    for page in on_screens(store):
        assert texts(page, ".elsewhere a") == [
            "shipping (4 Jan 2025, 00:00 UTC): a drop in Thai",
            "returns (1 Jan 2025, 00:00 UTC): not fit for German",
        ]
        assert is_on_first_screen(page, ".elsewhere")
        assert is_on_first_screen(page, "h2")
        page.get_by_role("link", name="not fit for German").click()
        assert texts(page, "h2") == ["Not fit for German."]
        assert texts(page, ".facts")[0].startswith("returns")


def test_an_earlier_run_says_what_its_verdicts_rest_on(store, on_screens):
    with Run(store, currency="EUR") as run:
        for language, n_right in {"en": 100, "de": 65, "he": 62}.items():
            run.ask(language, n_right, margin=0.5, price=0.01)
        run.ask("zh", 20, margin=0.5, price=0.01)
    ask(store, 100)
    for page in on_screens(store):
        choose(page, "Run", "run0")
        [said] = texts(page, ".brief")
        assert "It cost 4.00 EUR (400 calls)." in said
        assert "Fit means at most 50 points behind the same model in English" in said
        assert "More than 50 points behind English." in texts(page, ".brief .notes")[0]
        assert "questions would settle it" in texts(page, ".brief .notes")[1]


def test_a_run_of_another_flow_shows_its_own_results(direct, service, on_screens):
    direct.qa(ROWS, "--margin", 0.5, "--judge", "none")
    service.script = lambda seen: "A" if "B" in seen.prompt else "Yes"
    vocab = ("vocab", "--max-error-rate", 1, "--models")
    direct.langgap(*vocab, "openai:old")
    service.script = lambda _: "Who knows?"
    bigbench(direct, task(), models="openai:big", status=1)
    service.script = lambda seen: "A" if "B" in seen.prompt else "No"
    direct.langgap(*vocab, "openai:new")
    _, words, big, _ = direct.column("select run_id from runs order by started_at")
    for page in on_screens(Store(direct.processed)):
        assert texts(page, "h2")[:3] == ["Vocabulary", "From earlier runs", UNCHECKED]
        choose(page, "Run", words)
        [said] = texts(page, ".brief")
        assert "openai:old calls everything a word" in said
        assert "openai:new" not in said
        choose(page, "Run", big)
        assert texts(page, "h2") == ["This run failed"]
        assert "Scores by task" in texts(page, ".brief h4")


def test_an_audit_and_a_run_that_wrote_questions_show_their_results(store, show):
    with Run(store) as run:
        for item in range(10):
            case = {"labels": "mine.csv", "language": "en", "number": item, "question": str(item)}
            run.add("judge_verdicts", judge="j", label=True, is_accepted=item < 8, **case)
    with Run(store) as run:
        for item, rejection in enumerate([None, None, "repeated"]):
            run.add("generated_questions", id=str(item), rejection=rejection)
    page = show(store)
    choose(page, "Run", "run0")
    assert "j agrees with the labels on 80%" in texts(page, ".brief")[0]
    choose(page, "Run", "run1")
    assert texts(page, ".brief tbody tr") == ["kept 2", "repeated 1"]


def test_a_verdict_an_option_and_a_cause_lead_to_their_failures(store, on_screens):
    with Run(store) as run:
        run.ask("en", 100, **HELD)
        run.ask("de", 60, **HELD)
        run.ask("he", 75, **HELD)
    for page in on_screens(store):
        for place in (
            ".lines .fitness",
            ".lines .way a",
            ".diagnosis tr:has-text('German') td:last-child a",
        ):
            page.locator(place).first.click()
            assert texts(page, "[role=status]") == ["1–10 of 40"]
            assert is_on_first_screen(page, "[role=status]")
            page.get_by_role("button", name="Clear filters").click()
