"""Planted answers, the judge-audit flow and a user's own labels."""

import csv
import json
import re

import openpyxl
import pytest

from langgap.core.grading.planting import Seed, plant
from tests.audit.test_labelled_checks import replay_gpt4
from tests.project import question
from tests.standin import field, judge, reader

ROWS = [question(n, language) for language in ("en", "he") for n in range(12)]
ROWS = [
    row | {"context": f"It is {'abcdefghijkl'[n % 12] * 4}.", "answer": "abcdefghijkl"[n % 12] * 4}
    for n, row in enumerate(ROWS)
]


def fair(seen):
    return judge(seen) if seen.is_judge else reader(seen)


def planted(gold, others, language="en"):
    pool = [Seed(str(n), f"Other {n}?", (answer,)) for n, answer in enumerate(others)]
    return [(p.kind, p.answer) for p in plant(Seed("q", "What?", (gold,)), pool, language)]


def test_wrong_answers_are_of_the_same_kind_and_surely_wrong():
    others = ["a long time", "Ida", "Ida Varnhagen", "Otto Brandt", "1850", "Oslo", "12 km"]
    assert planted("Ida Varnhagen", others) == [
        ("gold", "Ida Varnhagen"),
        ("gold_in_sentence", "The answer is Ida Varnhagen."),
        ("other_answer", "Otto Brandt"),
        ("other_answer", "Oslo"),
    ]
    assert planted("1911", others)[2:] == [("altered_number", "1888"), ("other_answer", "1850")]
    assert planted("١٢ كم", [], "ar")[2:] == [("altered_number", "٢٧ كم")]
    assert planted("北京", ["北京市", "上海"], "zh")[1:] == [
        ("gold_in_sentence", "答案是北京。"),
        ("other_answer", "上海"),
    ]


@pytest.mark.slow
def test_a_judge_that_fails_in_one_language_is_flagged_beside_its_scores(direct, service):
    service.script = lambda seen: "Yes" if seen.is_judge and "in he" in seen.prompt else fair(seen)
    outcome = direct.qa(ROWS, "--audit", "10")
    assert direct.sql(
        "select language, n_wrong, false_accept_rate, false_reject_rate, is_trusted "
        "from judge_audit order by 1"
    ) == [("en", 30, 0, 0, True), ("he", 30, 1, 0, False)]
    for view in ("qa_accuracy", "qa_results"):
        flags = f"select distinct language, is_judge_trusted from {view} order by 1"
        assert direct.sql(flags) == [("en", True), ("he", False)]
    assert direct.one("select is_judge_trusted from qa_gaps") is False
    assert outcome.out.count("untrusted judge") == 2  # The verdict and the score.
    assert direct.one("select count(*) from qa_results") == 24

    n_calls = len(service.seen)
    direct.qa(ROWS, "--audit", "10")
    assert len(service.seen) == n_calls
    assert "untrusted judge" in direct.qa(ROWS, "--audit", "0").out


@pytest.mark.slow
def test_a_smaller_rerun_does_not_clear_a_failed_audit(direct, service):
    service.script = fair
    direct.qa(ROWS, "--languages", "en", "--audit", "3")
    service.script = lambda seen: "Yes" if seen.is_judge else fair(seen)
    for size in ("12", "3"):
        out = direct.qa(ROWS, "--languages", "en", "--audit", size).out
    assert re.search(r"│ English │ correct │ failed │ 75% \S+ n=36", " ".join(out.split()))
    assert direct.column("select is_judge_trusted from qa_run_accuracy") == [False] * 3
    assert direct.one("select n_wrong, is_trusted from judge_audit") == (36, False)

    service.script = fair
    direct.qa(ROWS, "--languages", "en", "--audit", "3", "--cache-namespace", "mended")
    assert direct.one("select n_wrong, is_trusted from judge_audit") == (9, True)


def test_judges_are_not_compared_across_an_edit_of_the_labels(direct):
    for name, label in [("openai:a", False), ("openai:b", True)]:
        row = {"question": "Where?", "gold_answer": "Oslo", "answer": "Oslo", "label": label}
        direct.langgap("judge-audit", "--labels", direct.write("l.jsonl", [row]), "--judges", name)
    assert direct.column("select judge from judge_agreement where prompts is not null") == [
        "openai:b"
    ]


def test_the_audit_is_on_by_default_and_reaches_translated_test_sets(direct, service, deepl):
    service.script = fair
    flags = ["--languages", "de", "--translation", "full", "--translator", "deepl"]
    direct.langgap(
        "qa", "--dataset", direct.write("qa.jsonl", ROWS), "--models", "openai:m", *flags
    )
    assert direct.one("select language, n_right, is_trusted from judge_audit") == ("de", 20, True)


def test_agreement_kappa_and_the_confusion_table(project, service):
    service.script = lambda seen: field(seen.prompt, "Question").strip('"')
    counts = {
        ("yes", True): 20,
        ("yes", False): 5,
        ("no", True): 10,
        ("no", False): 15,
        ("hm", True): 1,
    }
    rows = [
        {"question": verdict, "gold_answer": "Oslo", "answer": f"Oslo {n}", "label": label}
        for (verdict, label), count in counts.items()
        for n in range(count)
    ]
    labels = project.write("labels.jsonl", rows)
    outcome = project.langgap("judge-audit", "--labels", labels, "--judges", "openai:a,openai:b")
    assert "20 / 5 / 10 / 15" in outcome.out
    assert project.sql(
        "select judge, agreement, round(kappa, 9), n_no_verdict from judge_agreement order by 1"
    ) == [
        ("containment", 31 / 51, 0, 0),
        ("exact_match", 20 / 51, 0, 0),
        ("openai:a", 0.7, 0.4, 1),
        ("openai:b", 0.7, 0.4, 1),
    ]


def test_a_label_that_is_no_verdict_is_named_before_any_call(direct, service):
    direct.write("labels.csv", "question,gold_answer,answer,label\nQ?,a,a,yes\nQ?,a,b,perhaps\n")
    outcome = direct.langgap("judge-audit", "--labels", "labels.csv", "--judges", "openai:m")
    assert (outcome.status, service.seen) == (2, [])
    assert "labels.csv, row 3, column 'label'" in outcome.err


def test_gpt4s_recorded_replies_give_the_published_agreement(direct, service, real_data):
    path = replay_gpt4(service, real_data)
    assert direct.langgap("judge-audit", "--labels", path, "--judges", "openai:gpt-4").status == 0
    agreement, kappa = direct.one(
        "select agreement, kappa from judge_agreement where judge like 'o%'"
    )
    assert agreement == pytest.approx(0.848, abs=0.005)
    assert kappa == pytest.approx(0.70, abs=0.01)


@pytest.mark.slow
def test_a_users_labels_correct_a_lenient_judge(direct, service):
    service.script = lambda seen: "Yes" if seen.is_judge else reader(seen)
    direct.qa([question(n, right=n % 2 == 0) for n in range(200)], "--sample", "all")
    assert direct.langgap("labels", "export", "--count", "80").status == 0
    book = openpyxl.load_workbook("labels.xlsx")
    header, *rows = book.active.iter_rows()
    assert "is_correct" not in [cell.value for cell in header]
    truths = [json.loads(golds.value) == [answer.value] for *_, golds, answer, _ in rows[:60]]
    for row, is_right in zip(rows, truths, strict=False):
        book.active.cell(row[0].row, len(header), "yes" if is_right else "no")
    book.save("labels.xlsx")

    for _ in range(2):
        outcome = direct.langgap("labels", "import", "labels.xlsx")
        assert "20 rows had no label" in outcome.out
    judged, n_labels, corrected, low, high = direct.one(
        "select judged_accuracy, n_labels, corrected_accuracy, ci_low, ci_high "
        "from qa_corrected_accuracy"
    )
    assert (judged, n_labels, corrected) == (1, 60, pytest.approx(sum(truths) / 60))
    assert high - low == pytest.approx(0.26, abs=0.03)
    assert "may hold labels" in direct.langgap("labels", "export").err


def test_a_sheet_with_an_unknown_row_imports_nothing(direct):
    direct.qa(ROWS)
    direct.langgap("labels", "export", "--out", "labels.csv")
    with (direct.folder / "labels.csv").open(encoding="utf-8-sig") as file:
        first = next(csv.DictReader(file))["row_id"]
    direct.write("labels.csv", f"row_id,label\n{first},yes\n{first}0,no\n")
    outcome = direct.langgap("labels", "import", "labels.csv")
    assert "row 3, column 'row_id'" in outcome.err
    assert (outcome.status, direct.sql("from qa_labels")) == (2, [])
