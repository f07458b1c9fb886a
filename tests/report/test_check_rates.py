"""Which check fails how often, the way to those replies, and what was not checked.

The replies are model-written.
"""

import re
import shlex

import pytest
from rich.console import Console

from langgap.cli.terminal import _drawn
from langgap.core.qa.causes import Evidence
from langgap.core.report.build import write_report
from langgap.core.report.qa.decision import decide, read_lines
from langgap.core.report.qa.results import read_run
from langgap.core.report.qa.setups import qa_tables
from langgap.core.report.qa.verdicts import read_verdicts
from langgap.core.store.layout import Store
from langgap.core.warehouse.database import connect, fetch, snapshot
from tests.project import question
from tests.report.browsing import choose, search, texts
from tests.report.test_decision import reader
from tests.written_runs import Run

RULE = "Addresses the customer <b>formally</b>."
GOLD = "- Open Settings\n- Choose Refund"
REPLIES = {
    "en": "Open Settings and choose Refund. It takes five days.",
    "de": "Öffne die Einstellungen, wenn du magst. Das Produkt kommt zurück, und du wartest.",
    "ar": "افتح الإعدادات واختر الاسترداد. تُفرض رسوم قدرها <b>15</b> يورو على كل طلب.",
    "ja": "𠮷田様、設定を開いてください。手数料は😀500円です。",
}
# By language: the check, how many of 20 replies fail it, and why.
FAULTS = {
    "de": [("formal", 15, "It says «du»."), ("correct", 4, "It leaves out Refund.")],
    "ar": [("grounded", 10, "No source has «رسوم قدرها <b>15</b>» or «<b>15</b> يورو».")],
    "ja": [("grounded", 2, "Nothing backs «手数料は😀500円».")],
}


def replies(language, rules=("formal",)):
    def row(item):
        judged = {"passed": True, "call_ids": ["call"]}
        found = dict.fromkeys(("correct", "grounded", *rules), judged)
        for name, n_failed, reason in FAULTS.get(language, []):
            if item < n_failed:
                found[name] = judged | {"passed": False, "reason": reason}
        own = {"answer": REPLIES.get(language, "Yes."), "gold_answers": [GOLD], "exact_match": 0}
        checks = [{"name": name, **each} for name, each in found.items()]
        own["history"] = [{"role": "user", "content": "Hello"}]
        return own | {"checks": checks, "is_abstention": False, "grounds": ["Refunds are free."]}

    return row


def query(run, sql):
    with connect(run.store) as db:
        return [tuple(row.values()) for row in fetch(db, sql)]


def printed(run, title):
    return [table for table in qa_tables(run.store, run.id) if table.title.startswith(title)]


def grid(table):
    return [table.header, *([cell.text for cell in row] for row in table.rows)]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with Run(Store(tmp_path_factory.mktemp("store"))) as run:
        for language in REPLIES:
            rules = [{"name": "formal", "text": RULE if language in ("de", "ja") else None}]
            judged = ["correct", "grounded", *["formal"] * bool(rules[0]["text"])]
            ids = run.ask(
                language, 20, 20, row=replies(language), rules=rules, judged_checks=judged
            )
            first = {"labelled_run_id": run.id, "item_id": "q00000", "repeat": 0}
            run.add("labels", **ids, **first, comment="No <i>fee</i>.", better_answer="Free.")
            run.audit(language, 0)
            for item in range(4):
                key = {"judge": "j", "language": language, "item_id": str(item), "is_right": False}
                is_blind = language == "ja"
                run.add("planted_answers", **key, check_name="grounded", is_accepted=is_blind)
    return run


@pytest.mark.slow
def test_the_terminal_has_each_checks_rate_a_reason_and_a_query_that_works(run):
    tables = {table.title.split()[0]: table for table in qa_tables(run.store, run.id)}
    assert grid(tables["Checks"]) == [
        ["Language", "correct", "grounded", "formal"],
        ["English", "0%", "0%", "n/a"],
        ["Arabic", "0%", "50%", "n/a"],
        ["German", "20%", "0%", "75%"],
        ["Japanese", "0%", "10%", "0%"],
    ]
    _, example, _, command = tables["Checks"].notes
    assert example == "The worst is formal in German. For example: It says «du»."
    assert query(run, shlex.split(command)[2]) == [(REPLIES["de"], "It says «du».")] * 15
    assert [row[1].text for row in tables["Invented"].rows] == ["0%", "50%", "0%", "10%"]
    assert grid(tables["Why"]) == [
        ["Language", "Failed", "Missed a point", "Invented a fact", "Failed formal"],
        ["Arabic", "10", "0", "10", "0"],
        ["German", "15", "4", "0", "11"],
        ["Japanese", "2", "0", "2", "0"],
    ]


@pytest.mark.slow
def test_the_verdicts_name_the_checks_on_which_the_judge_is_in_doubt(run):
    tables = {table.title: table for table in qa_tables(run.store, run.id)}
    assert next(iter(tables.values())).notes[-3:] == [
        "The judge failed its audit on grounded (invented facts) in Japanese.",
        "The judge could not be audited on formal in German, Japanese.",
        "To audit a rule, give it a counterexample in langgap.toml.",
    ]
    assert grid(tables["The judge's audit"])[1][:4] == ["Japanese", "grounded", "failed", "100%"]


@pytest.mark.parametrize("width", [1280, 375])
def test_a_cell_leads_to_its_replies_with_the_quoted_words_marked(run, show, width):
    page = show(run.store)
    page.set_viewport_size({"width": width, "height": 800})
    cells = [
        ("Arabic, m, directly, grounded", "1–10 of 10", ["رسوم قدرها <b>15</b> يورو"]),
        ("Japanese, m, directly, grounded", "1–2 of 2", ["手数料は😀500円"]),
        ("German, m, directly, correct", "1–4 of 4", ["du", "du"]),
        ("German, m, directly, formal", "1–10 of 15", ["du", "du"]),
    ]
    for link, status, marks in cells:
        page.locator(".checks").get_by_role("link", name=link).click()
        assert texts(page, "[role=status]") == [status]
        assert texts(page, "li:first-child mark.quote") == marks
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert texts(page, "li:first-child .check") == [
        "correct: It leaves out Refund.",
        f"formal: It says «du». The rule: {RULE}",
    ]
    assert texts(page, "li:first-child .own [role=listitem]") == ["Open Settings", "Choose Refund"]
    choose(page, "Language", "")
    choose(page, "Failed check", "grounded")
    search(page, "500")
    assert texts(page, "mark.quote mark") == ["500"] * 2
    assert {
        "Earlier in the conversation user: Hello",
        "The sources that it was held against Refunds are free.",
        "A reviewer says No <i>fee</i>.",
        "A reviewer would reply Free.",
    } < set(texts(page, "li:first-child .own dl > div"))


@pytest.mark.slow
def test_many_checks_and_languages_fit_80_columns(tmp_path, warm):
    rules = ["formal", "no-promises", "signs-off-politely", "cites-a-page"]
    with Run(Store(tmp_path)) as run:
        for language in ["en", "de", "ar", "ja", "fr", "es", "pt-BR", "th", "vi", "id", "ko", "tr"]:
            row = replies(language, [*rules, "terms"])
            failed = {"checks": [{"name": n, "passed": n == "terms"} for n in [*rules, "terms"]]}
            run.ask(
                language,
                4,
                4,
                tokens=None,
                row=(lambda _, own=failed: own) if language == "tr" else row,
            )
    tables = printed(run, "Checks failed")
    names = [name for table in tables for name in table.header[1:]]
    assert names == ["correct", "grounded", *sorted(rules)]
    assert "No reply failed terms." in tables[-1].notes
    for table in tables:
        assert table.rows[0][0].text == "English"
        assert len(Console(width=80).render_lines(_drawn(table))) == 12 + 4  # No line is folded.


@pytest.mark.slow
def test_what_no_judge_checked_is_never_a_rate_of_zero(tmp_path, warm):
    def check(name, passed, *call_ids):
        return {"name": name, "passed": passed, "call_ids": call_ids}

    def mixed(item):
        """Of 8 replies, one has a fee and one answers the unanswerable. Two are not known."""
        grounded = [check("grounded", item != 0, "call")] * (item < 6)
        own = {"gold_answers": []} if item in (1, 2) else {}
        checks = [check("correct", item != 1), *grounded]
        return own | {"checks": checks, "is_abstention": item == 2} | {"unchecked": lack(item >= 6)}

    def lack(is_so):
        return ["grounded"] * is_so

    bare = {"checks": [check("correct", True), check("grounded", True)], "is_abstention": False}
    weak = {"gold_answers": [], "is_abstention": False, "unchecked": lack(True)}
    with Run(Store(tmp_path)) as run:
        kinds = [("en", "no_sources", lambda _: bare), ("de", "no_sources", mixed)]
        kinds += [("he", "weak_judge", lambda _: weak), ("zh", "left_out", None)]
        for language, reason, row in kinds:
            run.ask(language, 0, 8, row=row, unchecked_reason=reason, may_decline=True)
    columns = "language, invented_rate, hallucination_rate, unchecked_checks, unchecked_reason"
    assert query(run, f"select {columns} from qa_accuracy order by 1") == [
        ("de", 2 / 6, 0.5, ["grounded"], "no_sources"),
        ("en", None, None, [], None),
        ("he", None, 1, ["grounded"], "weak_judge"),
        ("zh", None, None, ["grounded"], "left_out"),
    ]
    tables = {table.title.split()[0]: table for table in qa_tables(run.store, run.id)}
    grounded = {row[0]: row[2] for row in grid(tables["Checks"])[1:]}
    assert grounded == {
        "English": "no need",
        "Chinese": "not checked",
        "German": "17%",
        "Hebrew": "not checked",
    }
    assert [row[1] for row in grid(tables["Invented"])[1:]] == ["not checked", "33%", "not checked"]
    said = re.findall(r"Not checked (.*?)\. (\S+)", " ".join(tables["Verdicts:"].notes))
    assert said == [
        ("in Chinese: grounded (invented facts)", "It"),
        ("in German: grounded (invented facts), on 2 of 8 replies", "They"),
        ("in Hebrew: grounded (invented facts)", "That"),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("n_unchecked", "word"), [(40, "Not"), (1, "Not fully")])
def test_the_headline_of_a_fit_language_owns_up_to_what_was_not_checked(store, n_unchecked, word):
    held = {"margin": 0.2, "unchecked_reason": "no_sources", "tokens": None}

    def row(item):
        return {"unchecked": ["grounded"] * (item < n_unchecked)}

    with Run(store) as run:
        for language, n_right in [("en", 40), ("de", 40), ("he", 0)]:
            run.ask(language, n_right, 40, row=row, **held)
    write_report(store, store.report_path)
    headline = reader(store.report_path.read_text(encoding="utf-8"))("//h2")[0]
    assert headline == f"Not fit for Hebrew. Fit for German. {word} checked for invented facts."


def test_the_headline_owns_up_to_a_rule_that_was_not_audited(tmp_path):
    held = {"judged_checks": ["correct", "calm"], "rules": [{"name": "calm", "text": "Is calm."}]}
    with Run(store := Store(tmp_path)) as run:
        for language in ("en", "de"):
            run.ask(language, 40, 40, margin=0.2, tokens=None, **held)
            run.audit(language, 0)
    with snapshot(store) as db:
        results = read_run(db, run.id)
        headline = decide(read_lines(results, read_verdicts(results))).headline
    assert headline == "Fit for German. The judge was not audited on all your rules."


def test_the_evidence_for_several_points_is_all_of_them():
    page = "To get your money back, open Settings. Then scroll down, and choose Refund."
    evidence = Evidence("How do I?", ("- open Settings\n- choose Refund",), None, "en")
    assert evidence.is_in(page, page.__contains__) is True
    assert evidence.is_in("First of all, open Settings.", page.__contains__) is False
    assert evidence.is_in("First of all, open Settings.", lambda _: False) is None


@pytest.mark.slow
def test_a_gate_that_passes_says_what_its_grader_could_not_check(direct):
    rows = [question(n, language) for language in ("en", "de") for n in range(30)]
    flags = ("--judge", "contains", "--margin", 0.2, "--gate", "--junit", "junit.xml")
    outcome = direct.qa(rows, *flags)
    said = "Not checked: grounded (invented facts). That takes a strong --judge"
    outputs = outcome.out, outcome.err, (direct.folder / "junit.xml").read_text()
    assert [text.count(said) for text in outputs] == [1, 1, 1]
    assert direct.one("select verdict, unchecked_checks from qa_verdicts") == (
        "within",
        ["grounded"],
    )
