import json
import re
import statistics

import pytest

from langgap.core.report.qa.failures import STATUSES
from tests.project import question
from tests.standin import completion, error, field, findings, reader

THREE = [question(1), question(2), question(3, right=False)]


def test_accuracy_is_counted_per_language(project):
    german = [question(1, "de"), question(2, "de", right=False), question(3, "de", right=False)]
    outcome = project.qa(THREE + german)
    assert project.sql(
        "select language, n_items, n_scored, accuracy, exact_match from qa_accuracy order by 1"
    ) == [("de", 3, 3, 1 / 3, 1 / 3), ("en", 3, 3, 2 / 3, 2 / 3)]
    assert "67%" in field(outcome.out.replace("│ English", "English:"), "English")
    assert "warehouse.duckdb" in outcome.out
    assert project.one("select flow, status from runs") == ("document-qa", "completed")


@pytest.mark.slow
def test_a_rerun_makes_no_call_and_is_not_new_evidence(direct, service):
    direct.qa(THREE)
    assert len(service.seen) == 6
    direct.qa(THREE)
    assert len(service.seen) == 6
    assert direct.one("select count(*) from qa_results") == 6
    assert direct.one("select run_id, n_items from qa_accuracy") == (
        direct.one("select arg_max(run_id, started_at) from runs"),
        3,
    )
    assert direct.one("select count(*) filter (is_cached), count(*) from calls") == (6, 12)


def test_a_new_namespace_asks_afresh(direct, service):
    direct.ask(THREE)
    direct.ask(THREE, cache_namespace="2024")
    assert len(service.seen) == 12


def test_another_setup_gets_a_summary_row_of_its_own(direct):
    direct.qa(THREE, "--sample", "2")
    direct.qa(THREE)
    assert direct.column("select n_items from qa_accuracy order by 1") == [2, 3]


def test_ten_repeats_make_ten_calls_and_do_not_raise_n(direct, service):
    replies = iter(["word1"] * 7 + ["wrong"] * 3)
    service.script = lambda seen: reader(seen) if seen.is_judge else next(replies)
    outcome = direct.qa([question(1)], "--repeats", "10")
    assert len(service.answer_calls) == 10
    assert direct.one("select n_items, n_scored, accuracy, accuracy_sd from qa_accuracy") == (
        1,
        1,
        0.7,
        pytest.approx(statistics.stdev([1] * 7 + [0] * 3)),
    )
    assert "sd 48.3" in outcome.out


@pytest.mark.slow
def test_a_second_model_never_gets_the_replies_of_the_first(direct, service):
    service.script = lambda seen: "No" if seen.is_judge else f"I am {seen.body['model']}"
    direct.qa(THREE, models="openai:a")
    direct.qa(THREE, models="openai:b")
    assert direct.sql("select distinct model, answer from qa_results order by 1") == [
        ("openai:a", "I am a"),
        ("openai:b", "I am b"),
    ]


def test_the_first_model_judges_all_and_equal_requests_are_sent_once(direct, service):
    service.delay = 0.1
    direct.qa(THREE, models="openai:a,openai:b")
    assert [seen.body["model"] for seen in service.judge_calls] == ["a"] * 3
    assert direct.column("select accuracy from qa_accuracy") == [2 / 3] * 2


def test_each_model_may_judge_itself(direct):
    direct.qa(THREE, "--judge", "self", models="openai:a,openai:b")
    assert direct.column("select model = judge from qa_accuracy") == [True, True]


def test_without_a_judge_there_are_lexical_scores_but_no_accuracy(direct, service):
    outcome = direct.qa(THREE, "--judge", "none")
    assert not service.judge_calls
    assert direct.one("select accuracy, exact_match, metric from qa_accuracy") == (
        None,
        2 / 3,
        "exact_match",
    )
    assert "Exact match" in outcome.out


def test_a_number_leads_to_its_prompts_and_replies(direct, service):
    direct.qa([question(1)])
    traced = direct.one("""
        select asked.prompt, asked.reply, judged.prompt, judged.reply
        from qa_results as results
        join calls as asked on asked.call_id = answer_call_id
        join calls as judged on judged.call_id = judge_call_ids[1]
    """)
    asked, judged = service.seen
    assert traced == (asked.prompt, "word1", judged.prompt, findings(correct=True))


NO_ANSWERS = [
    (lambda: completion("  "), "empty"),
    (lambda: completion(None, "length"), "cut_off"),
    (lambda: completion("<think>Let me see", "length"), "cut_off"),
    (lambda: completion(None, refusal="No."), "refused"),
    (lambda: "I'm sorry, but I can't help with that.", "refused"),
    (lambda: completion(None, "content_filter"), "filtered"),
    (lambda: error(400, "content_filter"), "filtered"),
    (lambda: error(403, message="Your input was flagged."), "filtered"),
    (lambda: error(400, "context_length_exceeded"), "too_long"),
    (lambda: error(400, "strange"), "error"),
]


@pytest.mark.parametrize(("reply", "status"), NO_ANSWERS)
def test_a_row_without_an_answer_says_why_and_is_not_judged(direct, service, reply, status):
    service.script = lambda seen: reply() if "Question 2" in seen.prompt else reader(seen)
    rows = direct.ask([question(1), question(2)])
    n_calls = 3 if status == "cut_off" else 2  # It is tried with more room to reason.
    assert (len(service.answer_calls), len(service.judge_calls)) == (n_calls, 1)
    assert [(row.status, row.passed("correct")) for row in rows] == [("ok", True), (status, None)]


@pytest.mark.parametrize("has_cut_off", [True, False])
def test_a_row_without_an_answer_is_unknown_not_wrong(direct, service, has_cut_off):
    replies = {status: reply for reply, status in NO_ANSWERS if has_cut_off or status != "cut_off"}
    service.script = lambda s: replies.get(field(s.prompt, "Question"), lambda: reader(s))()
    rows = [question(n, id=status, question=status) for n, status in enumerate(replies)]
    rows += [question(10 + n) for n in range(len(replies))]
    outcome = direct.qa(rows, "--max-error-rate", "0.5")
    assert direct.sql(
        "select item_id, status, is_correct, f1 from qa_results where status <> 'ok' order by 1"
    ) == [(status, status, None, None) for status in sorted(replies)]
    scores = direct.one("select n_scored, accuracy, accuracy_floor from qa_accuracy")
    assert scores == (len(replies), 1, 0.5)
    said = " ".join(outcome.out.lower().split())
    assert all(f"1 {STATUSES[status].title.lower()}" in said for status in replies)
    assert ("--max-tokens" in outcome.out) == has_cut_off


def test_too_many_failed_rows_fail_the_run_but_keep_its_results(project, service):
    service.script = lambda s: "Hmm." if s.is_judge and "Question 1" in s.prompt else reader(s)
    outcome = project.qa(THREE, status=1)
    assert "1 of 3 rows failed" in outcome.err
    assert "1 not graded" in outcome.out
    assert project.one("select status from runs") == "failed"
    assert project.one("select is_correct, exact_match from qa_results where item_id = 'q1'") == (
        None,
        1,
    )


@pytest.mark.slow
def test_unanswerable_questions_are_left_out_or_scored_on_abstention(direct, service):
    rows = [question(1), question(2)]
    rows += [question(number, answer="", is_impossible=True) for number in (3, 4)]
    outcome = direct.qa(rows)
    assert "2 unanswerable" in outcome.err
    assert direct.one("select n_items, n_unanswerable_left_out from qa_accuracy") == (2, 2)

    service.script = lambda seen: (
        "Unanswerable." if re.search("Question: Question [23]", seen.prompt) else reader(seen)
    )
    direct.qa(rows, "--include-unanswerable", "--cache-namespace", "other")
    assert "unanswerable" in service.answer_calls[-1].prompt
    assert direct.sql(
        "select is_correct, f1, squad_em from qa_results join qa_conditions using (run_id) "
        "where n_unanswerable_left_out = 0 order by item_id"
    ) == [(True, 1, 1), (False, 0, 0), (True, 1, 1), (False, 0, 0)]


def test_a_users_own_answers_are_scored_and_missing_ones_reported(direct, service):
    direct.write("mine.json", json.dumps({"q1": "word1", "q3": "=1+1"}))
    flags = ["--answers", "mine.json", "--judge", "openai:m", "--max-error-rate", "1"]
    outcome = direct.qa(THREE, *flags, models=None)
    assert not service.answer_calls
    assert "no answer for 1 of the questions (q2)" in outcome.err
    assert direct.sql("select model, status, is_correct from qa_results order by item_id") == [
        ("answers:mine.json", "ok", True),
        ("answers:mine.json", "error", None),
        ("answers:mine.json", "ok", False),
    ]


def test_answers_without_a_language_are_not_scored_against_several(direct):
    direct.write("mine.json", json.dumps({"q1": "word1"}))
    outcome = direct.qa([question(1), question(1, "de")], "--answers", "mine.json", status=2)
    assert "'language' column" in outcome.err


def test_concurrency_holds_across_stages_models_and_shards(project, service, monkeypatch):
    monkeypatch.setattr("langgap.core.runs.study._ROWS_PER_SHARD", 30)
    service.delay = 0.02
    rows = [question(number) for number in range(60)]
    project.qa(rows, "--sample", "all", "--concurrency", "5", models="openai:a,openai:b")
    assert service.most_in_flight == 5
    assert (
        project.one("select count(*) from qa_results where answer = 'word' || item_id[2:]") == 120
    )


def test_a_retried_task_replays_its_finished_calls(project, service, monkeypatch):
    from langgap.core.qa import forms as form

    faults = [OSError("a passing fault")]
    is_refusal = form.is_refusal

    def flaky(text):
        if faults:
            raise faults.pop()
        return is_refusal(text)

    monkeypatch.setattr(form, "is_refusal", flaky)
    project.qa(THREE)
    assert not faults
    assert len(service.seen) == project.one("select count(*) from calls where not is_cached") == 6


def test_the_flow_takes_lists_and_returns_a_summary(project):
    from langgap.flows.document_qa import document_qa

    summary = document_qa(languages=["he", "zh"], models=["openai:m"], sample=3, cache_namespace=7)
    assert project.sql(
        "select language, n_items from qa_accuracy where run_id = ? order by 1", summary.run_id
    ) == [("he", 3), ("zh", 3)]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--languages", "xx"], "'xx' is not a language"),
        (["--languages", "fr"], "no questions in fr"),
        (["--sample", "0"], "--sample must be"),
        (["--repeats", "many"], "--repeats"),
        (["--judge", "gpt-4"], "provider:name"),
        (["--answers", "absent.json"], "absent.json"),
        (["--prompts", "absent.toml"], "absent.toml"),
        (["--unheard-of"], "--unheard-of"),
    ],
)
def test_bad_input_is_refused_before_any_call(direct, service, flags, message):
    outcome = direct.qa(THREE, *flags, status=2)
    assert message in outcome.err
    assert outcome.err.count("\n") == 1
    assert not service.seen


def test_published_predictions_get_the_official_scores(direct, public_data):
    """tests/grading/test_squad_scores.py scores further files, without a run."""
    answers = public_data / "reference" / "squad-predictions" / "v2.0-bert-single.json"
    flags = ["--answers", answers, "--judge", "none", "--sample", "all", "--include-unanswerable"]
    direct.qa("squad-v2", *flags, models=None)
    assert direct.one(
        "select n_scored, round(100 * squad_em, 4), round(100 * squad_f1, 4) from qa_accuracy"
    ) == (11873, 78.7417, 81.7753)


@pytest.mark.model
def test_a_judge_that_cannot_read_a_script_does_not_pass_every_answer(direct):
    rows = [question(number, "he", answer="ירושלים") for number in (1, 2)]
    direct.write("mine.json", json.dumps({"q1": "העיר ירושלים", "q2": "חיפה"}))
    direct.qa(rows, "--answers", "mine.json", "--judge", "hf:google/flan-t5-small", models=None)
    assert direct.column("select is_correct from qa_results order by item_id") == [True, False]
    assert "containment" in direct.one("select distinct detail from qa_results")


@pytest.mark.model
def test_the_embedded_kind_of_model_runs_and_is_flagged_where_it_cannot_read(direct):
    flags = ["--languages", "en,he", "--sample", "6", "--max-tokens", "12", "--judge", "none"]
    outcome = direct.qa("sample", *flags, models="hf:google/flan-t5-small")
    english, hebrew = direct.sql("select f1, unreadable_share from qa_accuracy order by language")
    assert english[0] > 0.3
    assert english[1] < 0.01 < 0.9 < hebrew[1]
    assert outcome.out.count("tokenizer loses") == 1


def test_each_run_writes_the_report_and_the_command_writes_it_elsewhere(project, service):
    service.script = lambda seen: "No" if seen.is_judge else "<script>alert(1)</script>"
    assert "report.html" in project.qa(THREE).out
    assert project.langgap("report", "--out", "mine.html").status == 0
    for path in (project.processed / "report.html", project.folder / "mine.html"):
        page = path.read_text(encoding="utf-8")
        assert "alert(1)" in page
        assert "<script>alert" not in page


@pytest.mark.model
def test_a_paid_run_is_refused_if_its_test_could_not_be_translated(direct, service):
    flags = "--languages", "en,th", "--test-translator", "hf:google/flan-t5-small"
    outcome = direct.qa([question(1, "en")], *flags, "--context-language", "en", status=2)
    assert "cannot write th" in outcome.err
    assert not service.seen
