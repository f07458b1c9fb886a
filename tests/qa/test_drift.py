import pytest
from scipy import stats

from langgap.core.files.digest import to_json
from langgap.core.store.layout import Store
from langgap.core.warehouse.database import fetch, snapshot
from tests.project import question
from tests.standin import completion, error, field, reader
from tests.written_runs import Run

ROWS = [question(number) for number in range(40)]
LATEST = "from qa_drift order by started_at desc limit 1"


def forgetful(n_wrong):
    def script(seen):
        is_wrong = not seen.is_judge and int(field(seen.prompt, "Question").split()[1]) < n_wrong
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
    direct.qa(rows, *flags, "outage")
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
