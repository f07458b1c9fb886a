"""The list of failures: its cards, its search and its addresses, in headless Chromium."""

import pytest

from langgap.core.report.qa import setups
from langgap.core.store.layout import Store
from tests.report.browsing import choose, search, texts
from tests.standin import field, reader
from tests.standin_translation import translation_source
from tests.written_runs import TEXTS, Run, failed_from

at_both_widths = pytest.mark.parametrize("width", [1280, 375])


def status(page):
    [text] = texts(page, "[role=status]")
    return text


def listed(page):
    """Return each card's conditions and id, with the reply that its user got."""
    return texts(page, ".failures li small, .own dl > :has(dt:has-text('user got')) dd")


def test_failures_are_filtered_searched_and_paged(page):
    assert texts(page, "[role=status]") == ["1–10 of 189"]
    page.get_by_role("button", name="Next").click()
    assert texts(page, "[role=status]") == ["11–20 of 189"]
    choose(page, "Cause", "Filtered")
    assert texts(page, "[role=status]") == ["1–10 of 10"]
    assert page.get_by_role("button", name="Next").is_disabled()
    search(page, "BRÜCKE")
    assert texts(page, "[role=status]") == ["No rows match"]
    choose(page, "Cause", "")
    assert texts(page, "[role=status]") == ["1–10 of 22"]
    search(page, "橡木")
    context, question, gold, answer = TEXTS["zh"]
    assert texts(page, ".failures li:first-child [lang=zh]") == [question, context, answer, gold]


def test_a_cell_opens_its_failures_by_keyboard_and_the_address_keeps_the_view(page):
    cell = page.get_by_role("link", name="30%: see the failures of Hebrew, m, directly")
    cell.focus()
    before = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    assert texts(page, "[role=status]") == ["1–10 of 70"]
    assert texts(page, "li:first-child .cause") == ["Cause unknown"]
    [twin] = texts(page, "li:first-child .twin")
    assert twin.startswith("Served in English Question What is it made of?")
    page.keyboard.press("Tab")
    page.keyboard.type("NFL")
    choose(page, "In the baseline", "Not served")
    assert texts(page, "[role=status]") == ["1–10 of 20"]
    page.locator(".failures li:visible").last.scroll_into_view_if_needed()
    page.get_by_role("button", name="Next").press("Enter")
    assert 0 < page.locator(".failures li:visible").first.bounding_box()["y"] < 120
    page.reload()
    assert texts(page, "[role=status]") == ["11–20 of 20"]
    for status in ["1–10 of 20", "1–10 of 70", "1–10 of 70", "1–10 of 189"]:
        page.go_back()
        assert texts(page, "[role=status]") == [status]
    page.wait_for_function(f"() => scrollY === {before}")


def test_an_address_that_fits_nothing_shows_nothing(page):
    page.goto(f"{page.url}#section=failures&language=Klingon&page=x")
    assert texts(page, "[role=status]") == ["No rows match"]
    page.get_by_role("button", name="Clear filters").click()
    assert texts(page, "[role=status]") == ["1–10 of 189"]
    page.goto(page.url.split("#")[0] + "#run=x%3Brm")
    assert texts(page, "h2") == ["This report does not list that run"]
    assert texts(page, ".brief code") == ["langgap report --run ID"]


def test_a_search_ignores_marks_but_not_letters_and_gold_is_marked_only_whole(page):
    found = {"أَحْمَد": "احمد", "مسؤول": "مسوول", "שָׁלוֹם": "שלום", "Éte": "ete", "ＡＢ１": "ab1"}
    found |= {"Straße": "STRASSE", "١٩٧٥": "1975", "ｶﾞｽ": "ガス"}
    missed = {"กิน": "กน", "काम": "कम", "각": "가", "ガス": "カス"}
    finds = "pairs => pairs.map(([text, sought]) => fold(text).includes(fold(sought)))"
    for pairs, expected in [(found, True), (missed, False)]:
        assert page.evaluate(finds, [*map(list, pairs.items())]) == [expected] * len(pairs)
    marked = [
        ("7", "In 1975, 7.5 or 3,7 of [7]."),
        ("7", "于1975年[7]月"),
        ("七", "一九七五年"),
        ("art", "Part of the arts"),
        ("花岗岩", "用[花岗岩]建成"),
        ("กรุงเทพ", "อยู่ที่[กรุงเทพ]มหานคร"),
        ("קנטון", "נוסדה ב[קנטון]"),
        ("קנטון", "בקנטון, היא [קנטון]"),
        ("서울", "[서울]에 있다"),
    ]
    mark = """([gold, text]) => written(text.replace(/[[\\]]/g, ""), "", [gold])
        .innerHTML.replace(/<mark.*?>/, "[").replace("</mark>", "]")"""
    assert [(gold, page.evaluate(mark, [gold, text])) for gold, text in marked] == marked


def test_each_text_has_its_own_language_and_direction(page):
    def layout(mode):
        choose(page, "Route", mode)
        read = "all => all.map(text => `${text.lang} ${getComputedStyle(text).direction}`)"
        return page.locator("li:first-child .own .text").evaluate_all(read)

    choose(page, "Language", "Hebrew")
    # The question and passage open with Latin letters, and the answer has no others.
    assert layout("directly") == ["he rtl", "he rtl", "he ltr", "he rtl"]
    assert layout("pivot t") == ["he rtl", "en ltr", "en ltr", "en ltr", "he rtl"]


def test_a_reply_that_only_a_reviewer_fails_is_listed_with_the_remarks(store, show):
    with Run(store) as run:
        key = run.ask("he", 2, n=2) | {"labelled_run_id": run.id, "item_id": "q00001", "repeat": 0}
        run.add("labels", **key, check_name="grounded", label=False)
        run.add("labels", **key, comment="אין <b>עמלה</b>")
    page = show(store)
    assert texts(page, "li .cause") == ["Failed review"]
    assert texts(page, ".own .text")[-2:] == ["grounded", "אין <b>עמלה</b>"]


def test_a_failure_lists_its_choices_and_a_search_finds_them(store, show):
    with Run(store) as run:
        run.ask("zh", 0, n=2, row=lambda n: {"choices": ["橡木", "花岗\n岩", "砖"]} if n else {})
    page = show(store)
    assert texts(page, ".own dt").count("The choices") == 1
    page.get_by_role("searchbox").fill("砖")
    assert texts(page, ".own .text")[1:4] == ["橡木", "花岗 岩", "砖"]


def test_many_failures_share_their_passages_and_a_cap_is_told(store, show, tmp_path):
    def row(item):
        return {"context": f"{item % 200} " + "text " * 100, "answer": f"answer {item}."}

    with Run(store) as run:
        run.ask("en", 0, n=100_000, tokens=None, row=row)
        run.ask("he", 0, n=30, tokens=None)
    page = show(store)
    assert (tmp_path / "report.html").stat().st_size < 9_000_000
    assert "holds 100,000 of 100,030" in texts(page, ".failures .lead")[0]
    assert page.locator(".failures li").count() == 10
    search(page, "answer 98765.")
    assert texts(page, "[role=status]") == ["1–1 of 1"]
    search(page, "NFL")
    assert texts(page, "[role=status]") == ["1–10 of 30"]


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


BRIDGE = "The old bridge over the river was built of granite in 1901, on piles of oak."
# By the step that fails: the question, its English twin, what the pivot makes of it, and the reply.
PIVOTED = {
    "question": (
        "这座桥是用什么建的？",
        "What is the bridge built of?",
        "What are the bridge piles?",
        "oak",
    ),
    "search": ("那座桥的材料是什么？", "And the parcels?", "And the parcels?", "paper"),
    "model": ("老桥由什么构成？", "Of what is the bridge?", "Of what is the bridge?", "steel"),
    "reply": (
        "桥用了哪种石头？",
        "Which stone has the bridge?",
        "Which stone has the bridge?",
        "granite",
    ),
    "none": ("桥身是什么做的？", "What makes up the bridge?", "", ""),
}


def pivot_script(seen):
    words = {"oak": "橡木", "paper": "纸张", "steel": "钢铁", "granite": "大理石"}
    if source := translation_source(seen.prompt):
        return ({asked: english for asked, _, english, _ in PIVOTED.values()} | words)[source]
    if seen.is_judge:
        return f"{reader(seen)}. I compared <b>both</b>."
    if seen.is_about_declining:
        return "No"
    replies = {english: reply for _, _, english, reply in PIVOTED.values()}
    return replies.get(field(seen.prompt, "Question"), "granite")


@pytest.mark.slow
def test_a_card_has_every_step_of_a_pivot_and_marks_the_one_that_failed(direct, service, show):
    service.script = pivot_script
    (direct.folder / "help").mkdir()
    direct.write("help/bridge.md", BRIDGE)
    direct.write("help/parcels.md", "Parcels are sent on every working day, wrapped in paper.")
    rows = [
        {"id": key, "language": language, "question": question, "answer": gold}
        for key, (own, twin, *_) in PIVOTED.items()
        for language, question, gold in [("en", twin, "granite"), ("zh", own, "花岗岩")]
    ]
    flags = ["--documents", "help", "--retrieval", "lexical", "--passages", 1]
    flags += ["--context-language", "en", "--translation", "pivot", "--max-error-rate", 1]
    direct.qa(rows, *flags)
    assert dict(
        direct.sql("select item_id, failed_step from qa_failures where language = 'zh'")
    ) == {
        "question": "translate_input",
        "search": "retrieve",
        "model": "answer",
        "reply": "translate_answer",
        "none": "translate_input",
    }
    page = show(Store(direct.processed))
    choose(page, "Language", "Chinese")
    for width in (1280, 375):
        page.set_viewport_size({"width": width, "height": 800})
        marks = {}
        for key, (question, *_) in PIVOTED.items():
            search(page, question)
            assert (status(page), texts(page, "mark:not(.gold)")) == ("1–1 of 1", [question])
            [marks[key]] = texts(page, ".wrong")
            assert fits(page)
        assert marks == {
            "question": "The question's translation Went wrong here What are the bridge piles?",
            "search": "Found Went wrong here parcels.md",
            "model": "The answerer's reply Went wrong here steel",
            "reply": "The reply's translation, which the user got Went wrong here 大理石",
            "none": "The question's translation Went wrong here nothing",
        }
        assert texts(page, ".cause, .own > p") == ["Translation failed", "Not served in Chinese"]
        search(page, "哪种石头")
        assert texts(page, ".own dl > div") == [
            "The user's question 桥用了哪种石头？",
            "The question's translation Which stone has the bridge?",
            "Searched for Which stone has the bridge?",
            "Found bridge.md",
            f"The text to answer from File: bridge {BRIDGE}",
            "The answerer's reply granite",
            marks["reply"],
            "Check not passed correct: The grader finds it wrong.",
            "Gold answer 花岗岩",
            "The judge No. I compared <b>both</b>. Its finding: wrong",
        ]
        assert texts(page, "mark.gold") == ["granite"]


def test_a_card_has_an_apps_sources_its_errors_and_every_check_not_passed(store, show):
    checks = [
        {"name": "correct", "passed": True},
        {"name": "brief", "passed": False, "reason": "It has <b>120</b> words."},
        {"name": "polite", "passed": False},
    ]
    rows = [
        {"checks": checks, "sources": ["faq/גשר.md", "https://example.com/a"], "context": None},
        {"checks": [checks[0], {"name": "brief", "passed": None}]},
        failed_from(0)(0) | {"is_option_fault": True, "detail": "HTTP 500"},
        failed_from(0)(0) | {"status": "no_verdict"},
    ]
    rows[2]["steps"] = [{"name": "answer"}]
    steps = [{"name": "answer", "output": "Oak"}, {"name": "translate answer", "input": "Oak"}]
    rows += [rows[2] | {"status": "translation_failed", "answer": "Oak", "steps": steps}]
    rows += [{"sources": [], "is_evidence_found": False, "context": None}]
    with Run(store) as run:
        run.ask("he", 2, n=6, row=rows.__getitem__)
    page = show(store)
    causes = ["Failed brief", "Unscored: check undecided", "Error", "Unscored: not graded"]
    assert texts(page, ".cause") == [*causes, "Translation failed", "Not retrieved"]
    assert texts(page, ".wrong")[-2:] == [
        "The reply's translation Went wrong here nothing",
        "The answerer's sources Went wrong here nothing",
    ]
    assert "What the user got nothing" in texts(page, "li:nth-child(5) .own dl > div")
    choose(page, "Cause", "Error")
    assert texts(page, ".wrong") == ["The answerer's reply Went wrong here nothing"]
    assert {"What the user got nothing", "Detail HTTP 500"} < set(texts(page, ".own dl > div"))
    choose(page, "Cause", "")
    for sought in ("120</b> words", "גשר.md"):
        search(page, sought)
        assert (texts(page, ".cause"), texts(page, "mark")) == (["Failed brief"], [sought])
    assert texts(page, ".passage") == ["The answerer's sources faq/גשר.md https://example.com/a"]
    assert texts(page, ".check") == ["brief: It has <b>120</b> words.", "polite"]
    search(page, "answer")  # A step's name is no text of the row.
    assert status(page) == "No rows match"


@at_both_widths
def test_a_long_passage_opens_at_its_answer_or_its_start_and_is_whole_on_a_click(
    store, show, width
):
    contexts = ["前" * 30_000 + "花岗岩" + "后" * 9000, "头" + "𠮷" * 9000 + "\n\n尾声"]
    with Run(store) as run:
        run.ask("zh", 0, n=2, row=lambda item: {"context": contexts[item]})
    page = show(store)
    page.set_viewport_size({"width": width, "height": 800})
    excerpts = [f"… {'前' * 120}花岗岩{'后' * 237} …", f"头{'𠮷' * 180} …"]
    assert texts(page, ".passage .text") == excerpts
    page.get_by_text("Whole text").first.click()
    assert texts(page, ".passage .text") == [contexts[0], excerpts[1]]
    assert fits(page)
    search(page, "尾声")
    assert texts(page, ".passage mark") == ["尾声"]


def test_texts_beyond_the_room_for_them_are_left_out_and_that_is_said(store, show, monkeypatch):
    monkeypatch.setattr(setups, "_MOST_FAILURES", 10)  # Room for twice 2,000 characters.
    with Run(store) as run:
        run.ask("en", 0, n=9, row=lambda n: {"context": f"{n}" * 1100, "answer": f"{n}." * 300})
    page = show(store)
    assert "holds 4 of 9" in texts(page, ".failures .lead")[0]
    assert texts(page, ".passage dd > i") == ["left out, to keep the file small"] * 2


# A text, a search that finds it alone, and what is then marked.
SEARCHES = [
    ("شربت مَاءً باردا", "ماء", "مَاءً"),
    ("बहुत ज्यादा है", "ज़्यादा", "ज्यादा"),
    ("एक \u095bरूरी बात", "जरूरी", "\u095bरूरी"),
    ("वह 19 था", "१९", "19"),
    ("ปี ๒๕๖๗ นี้", "2567", "๒๕๖๗"),
    ("সাল ৮৪৮", "۸۴۸", "৮৪৮"),
    ("Die ﬁnale Straße  hier", "FINALE STRASSE HIER", "ﬁnale Straße  hier"),
    ("Tie\u0302\u0301ng Vie\u0323\u0302t", "việt", "Vie\u0323\u0302t"),
    ("ΟΔΟΣ ΕΡΜΟΥ", "οδός", "ΟΔΟΣ"),
    ("都市ｶﾞｽ代", "ガス", "ｶﾞｽ"),
    ("\u1109\u1165\u110b\u116e\u11af에", "서울", "\u1109\u1165\u110b\u116e\u11af"),
    ("می\u200cخواهم", "ميخواهم", "می\u200cخواهم"),
    ("costs (a+b)?", "(a+b)?", "(a+b)?"),
    ("שָלום", "\u05b8", "שָ"),  # A point alone folds to nothing.
]


def test_a_search_in_any_script_finds_the_right_rows_and_marks_its_hits(store, show):
    answers = [text for text, *_ in SEARCHES] + ["ما هذا"]
    with Run(store) as run:
        own = {"context": None, "item_id": "q"}
        run.ask("en", 0, n=len(answers), row=lambda n: own | {"answer": answers[n], "repeat": n})
    page, found = show(store), []
    for _, sought, _ in SEARCHES:
        search(page, sought)
        found.append((status(page), page.locator("mark").all_text_contents()))
    assert found == [("1–1 of 1", [hit]) for *_, hit in SEARCHES]
    for sought in ("\u0640", "\u200b", "\u0651", "ءء"):
        search(page, sought)
        assert status(page) == "No rows match"


LATER_RUNS = {
    "the same conditions, with other replies": [{"language": "en"}, {"language": "he"}],
    "more languages and models": [{"language": "ar"}, {"language": "he", "model": "new"}],
    "another judge": [{"language": "he", "judge": "k"}],
    "another wording": [{"language": "he", "wording": "hash", "prompts": "terse.toml"}],
    "another setup": [{"language": "de", "setup_id": "other"}],
}


@pytest.mark.parametrize("later", LATER_RUNS.values(), ids=LATER_RUNS)
def test_an_address_shows_the_same_rows_after_another_run(store, show, later):
    with Run(store) as run:
        run.ask("en", 25, n=30)
        run.ask("he", 5, n=30)
    page, seen = show(store), {}
    page.get_by_role("navigation").get_by_role("link", name="Failures").click()
    seen[page.url] = status(page), listed(page)
    page.get_by_role("button", name="Next").click()
    seen[page.url] = status(page), listed(page)
    page.locator(".heat").get_by_role("link", name="failures of Hebrew").click()
    choose(page, "In the baseline", "Served")
    seen[page.url] = status(page), listed(page)
    assert [shown for shown, _ in seen.values()] == ["1–10 of 30", "11–20 of 30", "1–10 of 20"]
    with Run(store) as run:
        for condition in later:
            run.ask(n_right=22, n=30, **condition)
    page.goto("about:blank")
    show(store)
    for address, (shown, cards) in seen.items():
        page.goto(address)
        assert status(page) == shown
        # A card names its answerer in more words once there is another.
        assert [each.split()[-1] for each in listed(page)] == [each.split()[-1] for each in cards]
    if later[0] == {"language": "en"}:
        page.get_by_role("link", name="Show the latest").click()
        assert status(page) == "No rows match"  # English now fails the same questions.


def test_an_address_whose_rows_are_no_longer_held_says_how_to_get_them(store, show, monkeypatch):
    monkeypatch.setattr(setups, "_MOST_FAILURES", 50)
    for n_right in (10, 80):
        with Run(store) as run:
            run.ask("he", n_right)
    page = show(store)
    page.goto(f"{page.url}#after=run0&section=failures&language=he")
    assert texts(page, ".brief .rest code") == ["langgap report --run run0"]
    assert not texts(page, ".failures li")


@at_both_widths
def test_a_verdict_and_a_cause_lead_to_their_failures(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    clicks = [
        (".lines", "Not fit: see the failures of Chinese", "1–10 of 45", "Not served in Chinese"),
        (".diagnosis", "of Chinese, m, directly, Filtered", "1–10 of 10", "Filtered"),
    ]
    for place, link, shown, word in clicks:
        page.locator(place).get_by_role("link", name=link).first.click()
        assert status(page) == shown
        assert texts(page, ".cause, .own > p").count(word) == 10
        assert 0 < page.locator(".failures li:visible").first.bounding_box()["y"] < 800
        assert fits(page)


def test_a_card_has_the_original_of_a_translated_test(store, show):
    asked = {"name": "translate test_question", "input": "Where?", "output": "מתי?"}
    gold = {"name": "translate test_answer", "input": "Canton", "output": "קנטון"}
    vetted = {"name": "check test_question", "input": "A prompt", "output": "No"}
    own = {"user_question": "מתי?", "gold_answers": ["Canton"], "steps": [asked, gold, vetted]}
    own |= failed_from(0)(0) | {"status": "translation_failed", "detail": None, "context": None}
    with Run(store) as run:
        run.ask("he", 0, n=1, test_translator="t", row=lambda _: own)
    assert texts(show(store), ".cause, .own dl > div") == [
        "Unscored: translation failed",
        "The test's question was translated from Where?",
        "A model's check that the translation asks the same Went wrong here No",
        "The user's question מתי?",
        "What the user got nothing",
        "Gold answer Canton",
    ]
