import re

import pytest

from langgap.core.datasets.load import lots
from tests.project import question
from tests.standin import error, field, judge, reader
from tests.standin_batch import BatchStandIn

pytestmark = pytest.mark.slow

AUTO = ("--sample", "auto")
STOPS = "select language, stop_reason, n_items from qa_accuracy order by all"
VERDICTS = "select language, verdict, reason, n_pairs from qa_verdicts order by all"


def rows(n, **every):
    """Each language gets one question in so many wrong. English gets all right."""
    return [
        question(i, language, right=not (step and i % step == 0))
        for language, step in ({"en": 0} | every).items()
        for i in range(n)
    ]


def test_each_language_stops_at_its_verdict_and_a_rerun_asks_nothing(direct, service):
    questions = rows(1000, de=0, fr=1, es=4)
    direct.qa(questions, *AUTO)
    (de, es, fr) = verdicts = direct.sql(VERDICTS)
    assert [each[1] for each in verdicts] == ["within", "behind", "behind"]
    assert fr[3] == 60 <= es[3] < de[3] < 400
    assert direct.sql(STOPS) == [
        ("de", "settled", de[3]),
        ("en", "not_needed", de[3]),
        ("es", "settled", es[3]),
        ("fr", "settled", 60),
    ]
    assert len(service.answer_calls) == 2 * de[3] + es[3] + 60
    n_calls = len(service.seen)
    direct.qa(questions, *AUTO, "--concurrency", 3)
    direct.qa(questions, "--sample", 60)
    assert len(service.seen) == n_calls
    assert direct.sql(VERDICTS.replace("order", "where is_sequential order")) == verdicts


def test_what_the_most_cannot_settle_is_given_up_and_a_higher_one_goes_on(direct, service):
    questions, flags = rows(1000, de=0), (*AUTO, "--margin", 0.03, "--judge", "none")
    direct.qa(questions, *flags, "--max-sample", 100)
    assert direct.sql(STOPS) == [("de", "cannot_settle", 60), ("en", "not_needed", 60)]
    assert direct.one("select verdict, is_stopped_early from qa_verdicts") == ("undecided", True)
    needed = direct.one("select n_needed from qa_verdicts")
    direct.qa(questions, *flags)
    verdict, n_pairs = direct.one("select verdict, n_pairs from qa_verdicts")
    assert verdict == "within"
    assert 0.8 * needed < n_pairs < 1.3 * needed
    assert len(service.seen) == 2 * n_pairs


@pytest.mark.parametrize("sample", ["auto", "all"])
def test_languages_that_would_each_pass_a_gate_alone_pass_it_together(direct, sample):
    flawless = dict.fromkeys(["de", "fr", "es", "it", "nl", "pl", "pt", "ro", "sv", "tr", "vi"], 0)
    direct.qa(rows(80, **flawless), "--gate", "--sample", sample, "--judge", "none")
    assert direct.column("select verdict from qa_verdicts") == ["within"] * 11
    assert direct.sql("select distinct n_verdicts, n_sharing from qa_conditions") == [(11, 1)]


def test_models_that_are_held_to_a_least_accuracy_share_the_risk(direct):
    flags = "--judge", "none", "--sample", "all", "--min-accuracy", 0.85
    direct.qa(rows(40, en=10), *flags, models="openai:a,openai:b,openai:c", status=3)
    assert direct.sql("select distinct n_verdicts, n_sharing from qa_conditions") == [(3, 3)]


def test_a_file_of_answers_that_may_grow_gets_no_last_look_at_its_end(direct):
    questions = rows(400, de=0)
    drawn = lots({each["id"] for each in questions}, 0)
    first = sorted(drawn, key=drawn.get)[:70]
    direct.write("a.jsonl", [each for each in questions if each["id"] in first])
    direct.qa(questions, *AUTO, "--answers", "a.jsonl", "--seed", 0, "--judge", "none", models=None)
    assert direct.column("select verdict from qa_verdicts") == ["undecided"]
    assert direct.column("select distinct n_at_main_look from qa_conditions") == [2000]


def test_the_baseline_is_added_and_unshared_questions_are_not_asked(direct):
    questions = rows(100, de=1) + [question(n, "de") for n in range(100, 400)]
    direct.qa(questions, *AUTO, "--languages", "de", "--repeats", 2)
    assert direct.sql(VERDICTS) == [("de", "behind", "below_margin", 60)]
    assert direct.column("select n_rows from qa_accuracy") == [120, 120]


def test_an_untrusted_grader_and_failing_calls_end_the_rounds(direct, service):
    def script(seen):
        if seen.is_judge:
            gold, answer = (field(seen.prompt, f"{a} answer") for a in ("Correct", "Candidate"))
            is_held = re.search(gold.strip('"') + r"\b", answer) and judge(seen) == "Yes"
            return "Yes" if "in de?" in seen.prompt or is_held else "No"
        return error(400) if re.search("[1-3] in fr", seen.prompt) else reader(seen)

    service.script = script
    direct.qa(rows(900, de=0, fr=0), *AUTO, "--audit", 10, "--max-error-rate", 1)
    assert direct.sql("select language, reason, stop_reason from qa_verdicts order by all") == [
        ("de", "untrusted_grader", "untrusted_grader"),
        ("fr", "too_many_failed", "too_many_failed"),
    ]
    assert direct.one("select max(n_items) from qa_accuracy") <= 120


def test_the_rounds_go_on_until_the_least_accuracy_is_shown_too(direct):
    direct.qa(rows(2000), *AUTO, "--min-accuracy", 0.9, "--judge", "none")
    verdict, n_scored = direct.one("select verdict, n_scored from qa_accuracy_checks")
    assert verdict == "above"
    assert 60 < n_scored < 200


def test_a_plan_gives_the_least_and_the_most(direct, service):
    outcome = direct.qa(rows(500, de=0), *AUTO, "--plan", "--max-sample", 300, "--judge", "none")
    lines = [line.replace("│", " ").split() for line in outcome.out.splitlines()]
    assert {line[1]: line[2] for line in lines if line[:1] == ["at"]} == {
        "most": "600",
        "least": "120",
    }
    assert not service.seen


def test_a_run_stopped_by_its_budget_repeats_no_call(direct, service):
    direct.write("langgap.toml", 'models."openai:m" = {input_price = 10, output_price = 0}')
    questions = rows(600, de=0)
    direct.qa(questions, *AUTO, "--judge", "none", "--budget", 0.2, status=1)
    assert 120 < len(service.seen) <= 200
    direct.qa(questions, *AUTO, "--judge", "none")
    assert len(service.seen) == 2 * direct.one("select n_pairs from qa_verdicts")


@pytest.mark.parametrize(
    ("questions", "flags", "message"),
    [
        (rows(5), (), "need one answerer in English and in another language"),
        ([question(1), question(2, "de")], (), "no question in de has the id of one in en"),
        (rows(5, de=0), ("--margin", 5), "0.05 for 5 points"),
        (rows(5, de=0), ("--max-sample", 0), "--max-sample must be a number above 0"),
    ],
)
def test_what_could_reach_no_verdict_is_refused(direct, service, questions, flags, message):
    assert message in direct.qa(questions, *AUTO, *flags, status=2).err
    assert not service.seen


def test_a_file_of_answers_needs_its_own_baseline(direct, service):
    questions = rows(5, de=0)
    flags = ("--answers", direct.write("own.jsonl", questions), "--languages", "de")
    assert "own.jsonl in English" in direct.qa(questions, *AUTO, *flags, status=2).err
    assert not service.seen


def test_a_fixed_sample_is_held_against_an_earlier_baseline(direct):
    questions = rows(100, de=0, fr=2)
    direct.qa(questions, "--sample", "all", "--languages", "en", "--judge", "none")
    direct.qa(questions, "--sample", "all", "--languages", "de,fr", "--judge", "none")
    assert [each[:2] for each in direct.sql(VERDICTS)] == [("de", "within"), ("fr", "behind")]
    assert direct.column("select n_verdicts from qa_conditions where language <> 'en'") == [2, 2]


def test_batches_take_few_and_large_rounds(direct, monkeypatch):
    with BatchStandIn() as service:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{service.url}/v1")
        direct.qa(rows(400, de=0, fr=1), *AUTO, "--judge", "none", "--margin", 0.1, "--batch")
    assert [(*each[:2], each[3]) for each in direct.sql(VERDICTS)] == [
        ("de", "within", 200),
        ("fr", "behind", 60),
    ]
    assert (len(service.batched), service.seen) == (460, [])


def test_a_run_that_is_cut_off_repeats_no_finished_call(direct, service):
    questions, flags = rows(400, de=0), (*AUTO, "--judge", "none", "--margin", 0.1)
    service.script = lambda seen: error(401) if len(service.seen) > 170 else reader(seen)
    assert direct.langgap(
        "qa",
        "--dataset",
        direct.write("qa.jsonl", questions),
        "--models",
        "openai:m",
        *flags,
        "--concurrency",
        1,
    ).status
    finished, service.script = service.seen[:170], reader
    service.seen.clear()
    direct.qa(questions, *flags)
    assert {seen.prompt for seen in finished}.isdisjoint(seen.prompt for seen in service.seen)
    assert len(service.seen) + 170 == 2 * direct.one("select n_pairs from qa_verdicts")


def test_a_language_with_fewer_questions_gets_its_main_look(direct):
    questions = rows(100, de=0) + [question(n) for n in range(100, 300)]
    direct.qa(questions, *AUTO, "--judge", "none", "--max-sample", 200)
    query = "select verdict, stop_reason, n_pairs from qa_verdicts"
    assert direct.one(query) == ("within", "no_more_questions", 100)
