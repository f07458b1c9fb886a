"""The report, from a real store through the real views, as headless Chromium shows it."""

from io import BytesIO

import pytest
from pdfminer.high_level import extract_text

from langgap.core.errors import RunStopped
from langgap.core.report.build import write_report
from langgap.core.report.qa import setups as qa
from langgap.core.warehouse.database import connect, fetch
from tests.report.browsing import choose, search, texts
from tests.written_runs import Run, failed_from, fill

PIVOT = "question and answer translated by t"


def test_the_first_screen_has_every_language_and_the_cost(page):
    assert texts(page, "h2")[0] == (
        "A drop in German. Not fit for Chinese. Not yet known for German and Hebrew."
    )
    assert texts(page, ".lines .way") == ["m directly", "m directly", f"m {PIVOT}"]
    assert "Also tried: directly (not yet known, 30%, gap −50)." in texts(page, ".lines .notes")[1]
    assert "at least 0.92 in the currency of your prices (500 calls" in texts(page, ".cost")[0]
    box = page.locator(".lines").first.bounding_box()
    assert box["y"] + box["height"] < page.viewport_size["height"]


def test_only_a_gap_without_a_verdict_is_charted_and_its_route_advised(page):
    assert texts(page, ".gaps .value") == ["+40 [+30, +50]"]
    [advice] = texts(page, ".advice")
    assert f"have the {PIVOT} (--translation pivot)" in advice
    assert "+40 points [+30, +50], and costs 3.00 more per 1,000 questions" in advice
    assert "fell from 100% to 78%" in " ".join(texts(page, ".warning"))


def test_the_figures_are_the_views(page, full_store):
    with connect(full_store) as db:
        [score] = fetch(db, "from qa_accuracy where language = 'zh'")
        [gap] = fetch(db, "from qa_gaps where comparison = 'translation'")
    [cell] = texts(page, ".heat tr:has-text('Chinese') td")
    served = f"{score['served_ci_low'] * 100:.0f}–{score['served_ci_high']:.0%}"
    assert cell.startswith(f"55% {served} n = 100, F1 61%")
    assert f"accuracy 61%, {score['ci_low'] * 100:.0f}–{score['ci_high']:.0%}, n = 90" in cell
    line = page.locator(".gaps .gap:has-text('Hebrew') line:not(.zero)")
    ends = [float(line.get_attribute(end).rstrip("%")) for end in ("x1", "x2")]
    assert ends == pytest.approx([50 + gap[e] / 0.5 * 50 for e in ("ci_low", "ci_high")], abs=0.01)
    assert texts(page, ".unscored h4") == ["Filtered: 10 rows"]
    assert texts(page, ".judge tr:has-text('Hebrew') b") == ["75%", "0%"]
    assert texts(page, ".judge table:has-text('Corrected') b") == ["70%"]
    assert texts(page, ".agreement tbody tr:first-child td")[3:8] == ["0.80", "8", "2", "0", "10"]
    assert texts(page, ".translations .prose") == ["1 with remarks"]
    priced, unpriced = texts(page, "figcaption")
    assert priced.startswith("Cost")
    assert unpriced.startswith("Tokens")


@pytest.mark.parametrize(("language", "flag"), [("Hebrew", "†"), ("Chinese", "‡")])
def test_a_doubt_has_one_warning_and_a_sign_on_every_score_that_it_touches(page, language, flag):
    places = ".lines tbody", ".verdicts tbody tr", ".heat tbody tr", ".costs figure + * tr"
    for place in places:
        rows = page.locator(".setup").first.locator(place).all_text_contents()
        assert any(language in row for row in rows)
        assert [flag in row for row in rows] == [language in row for row in rows]
    [warning] = texts(page, f".warning:has-text('{flag}') .kind:has-text('{flag}') + p")
    assert language in warning
    assert texts(page, ".advice abbr") == ["†"]


def test_a_gap_is_flagged_for_its_baselines_judge(store, show):
    with Run(store) as run:
        run.ask("en", 90)
        run.ask("de", 20)
        run.audit("en", 20)
    assert texts(show(store), ".lines abbr") == ["†"]


def test_a_gap_that_failed_calls_hide_is_shown(store, show):
    with Run(store) as run:
        run.ask("en", 100)
        run.ask("de", 100, row=failed_from(60))
        run.ask("de", 100, translation="pivot", translator="t")
        run.ask("he", 100, row=failed_from(96))
    page = show(store)
    assert texts(page, ".advice b") == ["neither route is shown to be better"]
    assert texts(page, ".advice .flag") == ["+40 if unscored count as wrong"]
    assert "against directly: 0 points on the scored questions, but +40" in "".join(
        texts(page, ".warning")
    )
    assert [text.split()[0] for text in texts(page, ".gaps .flag")] == ["+40"]
    places = [mark.get_attribute("x") for mark in page.locator(".gaps .floor").all()]
    assert places == ["100.00%"]


def test_sections_and_earlier_runs_can_be_picked(page):
    page.get_by_role("navigation").get_by_role("link", name="Gaps").click()
    assert 0 <= page.locator(".gaps").bounding_box()["y"] < 60
    choose(page, "Run", "run1")
    assert texts(page, ".brief td")[:4] == ["Not yet known", "m directly", "100%", "–"]
    assert texts(page, ".rest code") == ["langgap report --run run1"]
    choose(page, "Run", "run0")
    assert texts(page, ".heat b") == ["20%"]
    page.locator(".heat a:visible").click()
    search(page, "الاعمدة")
    assert texts(page, "[role=status]") == ["1–8 of 8"]
    passage = page.locator(".passage .text:visible").first
    assert passage.evaluate("text => text.firstChild.data").endswith("1975 على ")
    page.get_by_role("link", name="Go to the latest results").click()
    assert len(texts(page, ".heat b")) == 5


def test_the_worst_cell_is_the_strongest(page):
    heat = "all => all.map(cell => parseInt(getComputedStyle(cell).getPropertyValue('--heat')))"
    assert texts(page, ".heat b") == ["70%", "30%", "70%", "55%", "78%"]  # Labels fail 2 of 20.
    assert page.locator(".heat td:visible").evaluate_all(heat) == [40, 100, 40, 60, 30]


def test_no_table_is_cut_off_on_a_phone_or_on_paper_and_folds_are_printed(page):
    cut = """() => [...document.querySelectorAll('html, .scroll')]
        .filter(box => box.scrollWidth > box.clientWidth + 1).length"""
    assert "Spent" in extract_text(BytesIO(page.pdf(format="A4")))  # The last column, in a fold.
    assert page.locator("details[open]").count() == 0
    page.set_viewport_size({"width": 375, "height": 740})
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    page.wait_for_function(f"() => !({cut})()", timeout=5000)
    assert page.locator(".stacked td[data-label='Tokens vs English']").first.is_visible()


def test_markup_stays_text_and_long_names_fit_a_phone(store, show):
    text = "</script><script>console.log(1)</script><img src=x>\"'<!--{{ 7 * 7 }}=1+1" + "w" * 80
    fill(store, text, text, text, text, dataset=text, prompts=text)
    with Run(store, "stopped", text):
        pass
    page = show(store)
    page.set_viewport_size({"width": 360, "height": 740})
    choose(page, "Language", "German")
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    assert texts(page, "li:first-child :is(.own, .passage) .text") == [text] * 4
    assert page.locator(".heat thead .name").all_text_contents() == [text]
    assert texts(page, ".notice bdi") == [text]
    page.wait_for_function("() => document.documentElement.scrollWidth === 360", timeout=5000)


def test_the_policy_blocks_what_the_page_did_not_bring(browser, full_store):
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((full_store.root / "report.html").as_uri())
        add = "Object.assign(document.createElement('script'), {text: 'window.ran = true'})"
        assert page.evaluate(f"() => {{ document.body.append({add}); return window.ran }}") is None


def test_setups_judges_and_metrics_are_kept_apart(store, show, monkeypatch):
    monkeypatch.setattr(qa, "_MOST_SETUPS", 2)
    for setup_id, n_right in [("oldest", 10), ("older", 20)]:
        with Run(store) as run:
            run.ask("en", n_right, setup_id=setup_id)
    with Run(store) as run:
        for judge, n_right in [("j", 30), ("k", 40), (None, 50)]:
            run.ask("en", n_right, judge=judge)
    page = show(store)
    assert texts(page, ".heat b:visible") == ["30%", "40%", "50%"]
    assert texts(page, "article.setup .heat thead small") == ["judged by j", "judged by k"]
    assert texts(page, "section:has-text('no judge') .heat b") == ["50%"]
    assert "exact match, with no judge" in " ".join(texts(page, ".warning"))
    shown = [
        "Before you rely on this",
        "Users served, with 95% intervals",
        "Users served, by exact match, with 95% intervals",
        "Checks failed, as a share of replies",
        "Why answers fail",
        "Score against cost",
        "Failures",
    ]
    assert texts(page, "h3:visible") == shown
    choose(page, "Run", "run1")
    assert texts(page, ".heat b") == ["20%"]
    assert texts(page, "[role=status]") == ["1–10 of 80"]
    choose(page, "Run", "run0")
    assert texts(page, ".setup code")[-1] == "langgap report --run run0"


def test_one_question_or_none_claims_nothing(store, show):
    with Run(store) as run:
        run.ask("en", 1, n=1, tokens=None)
        run.ask("de", 0, n=1, tokens=None, row=failed_from(0))
        for model in "abcde":
            run.ask("he", 0, n=1, model=model)
            run.ask("he", 1, n=1, model=model, translation="pivot", translator="t")
    page = show(store)
    assert texts(page, ".heat tr:has-text('German') td") == ["not run"] * 5 + [
        "no score 1 error (unscored)"
    ]
    assert not texts(page, ".gaps .reading b")
    assert texts(page, ".advice:visible b") == ["neither route is shown to be better"] * 4
    assert texts(page, ".findings summary") == ["1 more"]


def test_models_that_cost_nothing_are_charted_by_tokens(store, show):
    with Run(store) as run:
        run.ask("en", 5, n=10, tokens=70, price=0)
    page = show(store)
    assert texts(page, "figcaption")[0].startswith("Tokens")
    assert page.locator(".plot svg svg").get_attribute("x") == "87.50%"  # The axis ends at 80.


def test_a_run_that_lands_meanwhile_is_left_out_whole(store, show, monkeypatch):
    def ask(n_right):
        with Run(store) as run:
            run.ask("en", 90)
            run.ask("de", n_right)

    ask(40)
    read = qa.read_results
    monkeypatch.setattr(qa, "read_results", lambda *arguments: ask(10) or read(*arguments))
    page = show(store)
    assert texts(page, ".heat b") == ["90%", "40%"]
    assert texts(page, ".lines td:last-child > b") == ["−50"]
    assert texts(page, "[role=status]") == ["1–10 of 70"]


def test_an_empty_store_says_what_to_run(store, show):
    assert "langgap qa" in texts(show(store), ".empty")[0]
    assert not store.root.exists()
    store.create()
    assert "langgap qa" in texts(show(store), ".empty")[0]


def test_a_report_that_cannot_be_written_names_the_place(store, tmp_path):
    with pytest.raises(RunStopped, match=r"Cannot write .*missing"):
        write_report(store, tmp_path / "missing" / "report.html")
