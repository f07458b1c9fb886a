"""One language's sheet, and what its labels do to verdicts and advice."""

import csv
from pathlib import Path

import openpyxl
import pytest

from langgap.core.errors import InputError
from langgap.core.files.rows import Row
from langgap.core.report.qa.comparisons import read_gaps, recommendations
from langgap.core.report.qa.failure_list import failure_section
from langgap.core.report.qa.failures import FailureLinks
from langgap.core.report.qa.results import read_results, read_run
from langgap.core.report.qa.setups import qa_tables
from langgap.core.runs.label_sheet import read_label
from langgap.core.store.layout import Store
from langgap.core.warehouse.database import fetch, snapshot
from tests.written_runs import TEXTS, Run

MENDED = "Sie ist aus Granit."
SOURCE = "يصل المبلغ خلال خمسة أيام."
RULES = """
[checks.no-emoji]
rule = "Uses no emoji."
[checks.formal]
rule = "Addresses the customer formally."
languages = ["de"]
"""


@pytest.mark.parametrize(
    ("language", "yes", "no", "in_doubt"),
    [
        ("ar", "نعم أجل صحيح ✓ YES", "لا كلا خطأ ✗ No.", "× ○ ربما"),
        ("ja", "はい ○ 〇 Ｏ", "いいえ × x", "✓ △"),
        ("zh-TW", "是 對 √", "否 錯 ×", "也许"),
        ("th", "ใช่ ✔️", "ไม่ใช่ ❌", "?"),
        ("he", "כן", "לא", "אולי"),
        ("de", "Ja j WAHR richtig Passt", "Nein! nö n FALSCH", "x jein ja?"),
        ("fr", "oui O VRAI", "non FAUX", "peut-être"),
        ("tr", "EVET DOĞRU e", "HAYIR YANLIŞ h", "belki"),
        ("fi", "kyllä TOSI", "ei EPÄTOSI", "ehkä"),
        ("el", "ΝΑΙ ΑΛΗΘΕΣ", "Όχι ΟΧΙ ΨΕΥΔΕΣ", "ίσως"),
        ("sq", "po", "jo", "ndoshta"),
        ("uz", "ha", "yo'q", "y"),
        ("sw", "ndiyo", "hapana", "n"),
        ("en", "correct right 1.0", "wrong incorrect 0", "jo n/a - 2"),
    ],
)
def test_yes_and_no_are_read_in_the_rows_language(language, yes, no, in_doubt):
    def read(text):
        try:
            return read_label(Row(Path("a.csv"), "row 2", {"c": text}), "c", language)
        except InputError:
            return None

    wanted = {True: yes, False: no, None: in_doubt}
    wanted = {word: label for label, words in wanted.items() for word in words.split()}
    assert {word: read(word) for word in wanted} == wanted


def exported(direct, name, *flags):
    outcome = direct.langgap("labels", "export", "--out", name, *flags)
    assert outcome.status == 0, outcome.err
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file)), outcome.out


def imported(direct, rows):
    outcome = direct.langgap("labels", "import", direct.write("filled.jsonl", rows))
    assert outcome.status == 0, outcome.err
    return outcome.out


@pytest.mark.slow
def test_a_reviewer_who_finds_an_invented_fee_overturns_fit_for_good(direct, service):
    def asked(n, language):
        row = {"question": f"{language} {n}?", "answer": "five days"}
        return row | {"id": str(n), "language": language, "context": f"{SOURCE} {n}"}

    def reply(n, language):
        text = "يستغرق ذلك خمسة أيام. " + "نخصم رسوما قدرها خمسة يورو." * (n < 42)
        text = text if language == "ar" else "Your refund comes in five days. Thank you for asking."
        return {"id": str(n), "language": language, "answer": text}

    direct.write("langgap.toml", RULES)
    service.script = lambda _: "Yes"
    keys = [(n, language) for n in range(80) for language in ("en", "ar")]
    questions = direct.write("qa.jsonl", [asked(*key) for key in keys])
    answers = direct.write("answers.jsonl", [reply(*key) for key in keys])
    flags = ("--answers", answers, "--judge", "openai:m", "--gate")
    direct.qa(questions, *flags, "--sample", "all", models=None)
    n_calls = len(service.seen)

    refused = direct.langgap("labels", "export", "--language", "Thai")
    assert (refused.status, "It has ar (Arabic), en (English)." in refused.err) == (2, True)
    rows, said = exported(direct, "ar.csv", "--language", "Arabic", "--count", 100)
    assert list(rows[0])[1:] == [
        *("locale", "question", "answer", "gold_answers", "sources"),
        *("correct", "grounded", "language", "no-emoji", "comment", "better_answer"),
    ]
    assert "no-emoji: Does it keep this rule? Uses no emoji." in said
    assert {cell for row in rows for cell in list(row.values())[-6:]} == {""}
    assert all(row["sources"] == f"{SOURCE} {row['question'][3:-1]}" for row in rows)

    for row in rows:
        row |= {"grounded": "لا" if "رسوما" in row["answer"] else "نعم", "language": "نعم"}
    rows[0] |= {"comment": "=لا رسوم", "no-emoji": "✓"}
    said = imported(direct, rows)
    assert "Verdict for Arabic: was Fit" in said
    query = "select verdict, behind_on, round(score, 3), is_corrected from qa_verdicts"
    assert direct.sql(query) == [("behind", "grounded", 0.475, True)]
    report = direct.report()
    assert "Not fit for Arabic" in report
    assert "Your labels overrule the judge" in report

    later = {"row_id": rows[0]["row_id"], "better_answer": "خمسة أيام.", "correct": "صح"}
    assert "No verdict changed." in imported(direct, [later])
    remarks = "select label, comment, better_answer from qa_labels where comment is not null"
    assert direct.sql(remarks) == [(True, "=لا رسوم", "خمسة أيام.")]
    assert direct.langgap("labels", "export", "--language", "ar").status == 0
    header, first, *_ = openpyxl.load_workbook("labels.xlsx").active.iter_rows()
    assert [cell.value for cell in first[-4:]] == ["yes", "yes", "=لا رسوم", "خمسة أيام."]
    assert (first[-2].data_type, first[3].alignment.readingOrder) == ("s", 2)
    assert "Uses no emoji." in header[-3].comment.text

    # Without --sample, a gate is another setup.
    assert "Your labels contradict" in direct.qa(questions, *flags, models=None, status=3).err
    assert direct.column(query.replace(", is_corrected", "")) == ["behind"] * 2
    assert len(service.seen) == n_calls

    # Its tables and its failures agree with that verdict, though the sheet is from another run.
    with snapshot(store := Store(direct.processed)) as opened:
        results = read_run(opened, direct.column("select run_id from runs order by started_at")[-1])
        arabic = next(each for each in results.scores if each.condition.language == "ar")
        assert arabic.served.value + arabic.invented.value == pytest.approx(1)
        assert arabic.served.value == pytest.approx(0.475)
        listed = failure_section(results, [], FailureLinks(results), 100).blocks[1].data
        assert len(listed["rows"]) == 42
    tables = qa_tables(store, arabic.condition.run_id)
    marked = [each.title[:6] for each in tables if "corrected by your labels" in str(each.rows)]
    assert marked == ["Verdic", "Users ", "Checks", "Invent"]


@pytest.mark.slow
def test_a_sheet_lists_the_terms_of_the_documents_own_language(direct, service):
    direct.write("langgap.toml", '[terms]\nWarenkorb = {fr = "panier"}\nVelora = "keep"')
    asked = {"question": "Wo liegt mein Einkauf?", "answer": "Im Warenkorb", "language": "de"}
    service.script = lambda seen: "Yes" if seen.is_judge else "Im Warenkorb"
    direct.qa([asked | {"id": "q", "context": "Bei Velora liegt Ihr Einkauf im Warenkorb."}])
    _, said = exported(direct, "de.csv", "--language", "de")
    assert "such things? Warenkorb; Velora" in " ".join(said.split())


def label(run, key, items, n_wrong):
    for item in items:
        own = {"item_id": f"q{item:05}", "repeat": 0, "label": item >= n_wrong}
        run.add("labels", **key, labelled_run_id=run.id, **own)


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    """In German, labels fail half of the first 100 replies by the direct route, and no others."""
    store, terms = Store(tmp_path_factory.mktemp("store")), {"tokens": 0, "min_accuracy": 0.8}
    pivot = {"translation": "pivot", "translator": "t"}
    with Run(store) as run:
        english = run.ask("en", 200, n=200, **terms)
        for language in ("de", "he"):
            for rank, route in enumerate([{"translation": "none"}, pivot], 1):
                key = run.ask(language, 200, n=200, **route, **terms)
                option = {"language": language, "model": "m", "rank": rank, "is_best": rank == 1}
                reference = {"reference_condition_id": english["condition_id"]}
                run.add("serving_options", **key, **route, **option, **reference)
                if language == "de" or rank == 1:
                    label(run, key, range(100), 50 * (rank == 1))
    for setup, n, n_mended in [("longer", 400, 0), ("mended", 200, 50), ("half", 200, 25)]:
        with Run(store) as run:
            run.ask("en", n, n=n, setup_id=setup, **terms)
            mended = {item: {"answer": MENDED} for item in range(200) if item % 100 < n_mended}
            run.ask("de", n, n=n, setup_id=setup, row=lambda i, m=mended: m.get(i, {}), **terms)
    with snapshot(store) as opened:
        yield opened


def test_labels_follow_only_the_replies_that_are_unchanged(db):
    found = fetch(db, "from qa_verdicts where language = 'de' and translation = 'none'")
    assert {row["setup_id"]: (row["verdict"], round(row["score"], 3)) for row in found} == {
        "s": ("behind", 0.5),
        "longer": ("behind", 0.5),
        "mended": ("within", 1),
        "half": ("behind", 0.75),  # 25 of 75 labels, on three quarters of the replies.
    }


def test_advice_and_routes_leave_an_option_that_labels_contradict(db):
    def rows(query):
        return db.execute(f"{query} order by language").fetchall()

    # In Hebrew nobody has labelled the pivot, which the same judge passed.
    assert rows("select translation, verdict from serving_advice") == [
        ("pivot", "within"),
        ("pivot", "undecided"),
    ]
    assert rows("select recommendation, gain from qa_recommendations") == [
        ("pivot", 0.5),
        ("no clear difference", 0.5),
    ]
    floors = "select verdict from qa_accuracy_checks where run_id = 'run0' and translation = 'none'"
    assert rows(floors) == [("below",), ("above",), ("below",)]


def test_a_gap_that_labels_dispute_is_told_from_its_corrected_figure(db):
    results = read_results(db, ["run0"])["s"]
    gap, *_ = (e for e in read_gaps(results, []) if e.comparison == "translation")
    assert (gap.difference, [each.text for each in gap.caveats]) == (0, ["before your labels"])
    advice, *_ = recommendations(results).items
    assert "+50" in advice.detail
    assert [each.text for each in advice.flags] == ["corrected by your labels"]
    others = "select is_judge_disputed from qa_gaps where setup_id = 'mended'"
    assert db.execute(others).fetchall() == [(False,)]


def test_a_sheet_has_what_the_user_had_and_takes_labels_where_the_judge_gave_none(direct):
    def row(item):
        turns = [{"role": "user", "content": "שלום"}, {"role": "assistant", "content": "היי"}]
        undecided = {"status": "no_verdict", "is_correct": None} if item < 2 else {}
        return {"history": turns, "grounds": ["א" * 40_000, "ב"], **undecided}

    with Run(Store(direct.processed)) as run:
        run.ask("he", 10, n=10, translation="pivot", translator="t", row=row)
    rows, _ = exported(direct, "he.csv", "--language", "he")
    assert (rows[0]["history"], rows[0]["question"]) == (
        "user: שלום\nassistant: היי",
        TEXTS["he"][1],
    )
    assert 30_000 < len(rows[0]["sources"]) < 32_767
    imported(direct, [each | {"correct": "לא"} for each in rows])
    query = "select n_labels, n_disagreements, corrected_accuracy from qa_corrected_accuracy"
    assert direct.one(query) == (10, 8, 0)
