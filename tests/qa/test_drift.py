import pytest
from scipy import stats

from langgap.core.files.digest import to_json
from langgap.core.store.layout import Store
from langgap.core.warehouse.database import fetch, snapshot
from tests.project import question
from tests.standin import completion, error, field, reader
from tests.standin_translation import translation_source
from tests.written_runs import Run

ROWS = [question(number) for number in range(40)]
LATEST = "from qa_drift order by started_at desc limit 1"


def forgetful(n_wrong):
    def script(seen):
        is_asked = not seen.is_judge
        is_wrong = is_asked and int(field(seen.prompt, "Question").split()[1]) < n_wrong
        return "no idea" if is_wrong else reader(seen)

    return script


def test_a_significant_drop_fails_the_run_and_its_retry(project, service):
    project.qa(ROWS, "--fail-on-drift")
    assert not project.sql("from qa_drift")
    service.script = forgetful(10)
    for _ in range(2):
        outcome = project.qa(ROWS, "--fail-on-drift", "--cache-namespace", "next", status=1)
        assert "fell from 100% to 75%" in outcome.err
    expected = stats.ttest_1samp([-1] * 10 + [0] * 30, 0)
    assert project.one(f"select n_pairs, difference, p_value, ci_low {LATEST}") == pytest.approx(
        (40, -0.25, expected.pvalue, expected.confidence_interval().low), rel=1e-3
    )


@pytest.mark.slow
def test_a_small_drop_or_a_rise_passes(direct, service):
    for namespace, n_wrong in enumerate([10, 0, 2]):
        service.script = forgetful(n_wrong)
        direct.qa(ROWS, "--fail-on-drift", "--cache-namespace", namespace)
    assert direct.sql("select difference, is_drop from qa_drift order by started_at") == [
        (0.25, False),
        (-0.05, False),
    ]


def test_only_questions_that_both_runs_scored_are_compared(direct):
    direct.qa(ROWS[:30])
    direct.qa(ROWS[20:])
    assert direct.one(f"select n_pairs, difference {LATEST}") == (10, 0)


@pytest.mark.slow
def test_an_edited_question_is_not_drift(direct):
    direct.qa(ROWS)
    direct.qa([question(n, right=n < 10) for n in range(40)], "--fail-on-drift")
    assert direct.one(f"select n_pairs, difference {LATEST}") == (10, 0)


@pytest.mark.slow
def test_an_outage_does_not_hide_that_a_model_has_begun_to_refuse(direct, service):
    direct.qa(ROWS)
    service.script = lambda seen: error(400)
    direct.qa(ROWS, "--cache-namespace", "outage", status=1)
    service.script = lambda s: completion(None, refusal="No.") if "word1" in s.prompt else reader(s)
    outcome = direct.qa(ROWS, "--cache-namespace", "after", "--fail-on-drift", status=1)
    assert "fell from 100% to 72%" in outcome.err


@pytest.mark.slow
def test_replaying_old_replies_is_no_drop_and_no_baseline(direct, service):
    service.script = forgetful(20)
    direct.qa(ROWS)
    service.script = reader
    direct.qa(ROWS, "--cache-namespace", "better")
    direct.qa(ROWS, "--fail-on-drift")
    service.script = forgetful(20)
    outcome = direct.qa(ROWS, "--fail-on-drift", "--cache-namespace", "worse", status=1)
    assert "fell from 100% to 50%" in outcome.err


@pytest.mark.slow
def test_an_outage_in_one_language_does_not_hide_its_later_drop(direct, service):
    rows = [*ROWS, *(question(number, "de") for number in range(40))]
    flags = ("--fail-on-drift", "--max-error-rate", "1", "--cache-namespace")
    direct.qa(rows, *flags, "before")
    service.script = lambda seen: error(400) if "in de" in seen.prompt else reader(seen)
    direct.qa(rows, *flags, "outage", status=1)
    service.script = lambda seen: forgetful(20 * ("in de" in seen.prompt))(seen)
    assert "in German fell from 100% to 50%" in direct.qa(rows, *flags, "after", status=1).err


@pytest.mark.parametrize(
    ("before", "after", "is_compared"),
    [
        ({"a": [{"url": "u?key=[key]"}]}, {"a": [{"url": "u?key=[key]"}]}, True),
        ({"api_key": "[key]", "top_p": 1}, {"api_key": "[key]", "top_p": 0.5}, False),
        ({"api_key": "[key]"}, {"api_key": "[key]", "effort": "low"}, False),
        ({"id": "[key 0123abcd]"}, {"id": "[key 4567abcd]"}, False),
        ({"stop": ["a", "b"]}, {"stop": ["a", "c"]}, False),
    ],
)
def test_another_extra_body_is_no_drift(warm, tmp_path, before, after, is_compared):
    store = Store(tmp_path)
    for number, body in enumerate((before, after)):
        with Run(store) as run:
            run.ask("en", 0, n=3 + number)
            for call in run.tables["calls"]:
                call["identity"] = f"http://here m {to_json(body)}"
    with snapshot(store) as db:
        assert bool(fetch(db, "from qa_predecessors")) is is_compared


WATCH = ("--fail-on-drift", "--judge", "contains")
THAI = [question(n, "th", context=f"ข้อความนี้ลงท้ายด้วย word{n}.") for n in range(20)]


def last_run(project):
    return project.one("select arg_max(run_id, started_at) from runs")


@pytest.mark.slow
def test_a_drop_fails_every_rerun_until_it_is_mended_or_accepted(direct, service):
    direct.qa(ROWS, *WATCH)
    good = last_run(direct)
    service.script = forgetful(20)
    for _ in range(3):
        assert f"to 50% since run {good}" in direct.qa(ROWS, *WATCH, status=1).err
    direct.qa(ROWS, *WATCH, "--baseline", last_run(direct))
    direct.qa(ROWS, *WATCH)


@pytest.mark.slow
def test_right_answers_in_the_wrong_language_are_a_drop(direct, service):
    service.script = lambda seen: f"คำตอบที่ถูกต้องของคำถามนี้คือ {reader(seen)}"
    direct.qa(THAI, *WATCH)
    service.script = lambda seen: f"The answer to your question is {reader(seen)}, as it says."
    assert "in Thai fell from 100% to 0%" in direct.qa(THAI, *WATCH, status=1).err
    assert direct.one("select served_rate, accuracy from qa_accuracy") == (0, 1)


@pytest.mark.slow
def test_more_invented_answers_are_a_drop_though_as_many_are_served(direct, service):
    rows = [
        question(n, **({"answer": "", "is_impossible": True} if n < 20 else {})) for n in range(60)
    ]

    def declining(numbers):
        return lambda seen: (
            "unanswerable"
            if int(field(seen.prompt, "Question").split()[1]) in numbers
            else reader(seen)
        )

    flags = (*WATCH, "--include-unanswerable", "--sample", "all")
    service.script = declining(range(40))
    direct.qa(rows, *flags)
    service.script = reader
    assert "unanswerable questions rose from 0% to 100%" in direct.qa(rows, *flags, status=1).err
    assert direct.one(f"select difference, is_drop, worse_on {LATEST}") == (0, True, "invented")


@pytest.mark.slow
@pytest.mark.parametrize("is_named", [False, True])
def test_a_test_that_is_translated_anew_is_still_compared(direct, service, is_named):
    def model(ending, n_wrong):
        def script(seen):
            if source := translation_source(seen.prompt):
                number = source.split()[1] if source.startswith("Question") else None
                return f"質問 {number} {ending}" if number else source
            return forgetful(n_wrong * (ending in seen.prompt))(seen)

        return script

    flags = (*WATCH, "--languages", "en,ja", "--context-language", "en")
    flags += ("--test-translator", "openai:t")
    service.script = model("は何ですか？", 0)
    direct.qa(ROWS, *flags)
    flags += ("--baseline", last_run(direct)) * is_named
    service.script = model("の答えは？", 20)
    outcome = direct.qa(ROWS, *flags, "--cache-namespace", "anew", status=1)
    assert "Japanese (machine-translated test) fell from 100% to 50%" in outcome.err


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["unknown", "edited", "gone"])
def test_a_language_that_can_no_longer_be_compared_fails(direct, service, fault):
    english, thai = ROWS[:6], THAI[:3]
    direct.qa([*english, *thai], *WATCH, "--sample", "all")
    flags = (*WATCH, "--sample", "all", "--max-error-rate", 1)
    named = ("--baseline", last_run(direct))
    if fault == "unknown":
        service.script = lambda seen: error(400) if "in th?" in seen.prompt else reader(seen)
    else:
        thai = [each | {"question": "อะไร?"} for each in thai if fault == "edited"]
    for baseline in [(), named]:
        outcome = direct.qa([*english, *thai], *flags, *baseline, status=1)
        assert "openai:m in Thai" in outcome.err.split("\n")[-2]


@pytest.mark.slow
def test_a_language_or_model_that_is_new_or_left_out_on_purpose_passes(direct):
    rows, flags = [*ROWS[:3], *THAI[:3]], (*WATCH, "--sample", "all")
    direct.qa(rows, *flags, "--languages", "en")
    direct.qa(rows, *flags)
    direct.qa(rows, *flags, models="openai:m,openai:new")
    assert "in Thai had a score" in direct.qa(rows, *flags, "--languages", "en").err


def test_a_judge_that_fails_its_audit_cannot_vouch_for_no_drift(direct, service):
    direct.qa(ROWS, "--fail-on-drift")
    service.script = lambda seen: "Yes" if seen.is_judge else forgetful(20)(seen)
    outcome = direct.qa(ROWS, "--fail-on-drift", "--audit", 5, "--cache-namespace", "b", status=1)
    assert "failed its audit" in outcome.err


@pytest.mark.parametrize(("n_unknown", "status"), [(1, 0), (4, 1)])
def test_a_drop_cannot_hide_in_rows_that_lost_their_score(direct, service, n_unknown, status):
    def script(seen):
        is_lost = not seen.is_judge and int(field(seen.prompt, "Question").split()[1]) < n_unknown
        return completion("", "length") if is_lost else reader(seen)

    direct.qa(ROWS, "--fail-on-drift")
    service.script = script
    outcome = direct.qa(ROWS, "--fail-on-drift", status=status)
    assert ("could hide a drop" in outcome.err) == bool(status)
