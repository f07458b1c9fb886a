"""Runs that make other checks than the one before, or fewer than usual."""

from types import SimpleNamespace

import pytest

from langgap.core.grading.prompts import load_prompts
from langgap.core.qa.checklist import Checklist
from langgap.core.settings import Config
from tests.project import question
from tests.standin import reader

ROWS = [question(n) for n in range(30)]
DRIFT = """
    select previous_score, score, is_drop, changed_checks, fell_on_changed
    from qa_drift where started_at = (select max(started_at) from runs)
"""


def rule(direct, text):
    direct.write("langgap.toml", f'[checks.formal]\nrule = "{text}"')


@pytest.mark.slow
def test_drift_leaves_out_a_changed_check_and_hides_no_drop(direct, service):
    service.checker = lambda seen, check: "Sie" in seen.prompt
    direct.qa(ROWS, "--fail-on-drift")

    rule(direct, "Says Sie.")
    direct.qa(ROWS, "--fail-on-drift")
    assert direct.one(DRIFT) == (1, 1, False, ["formal"], None)

    rule(direct, "Is formal.")  # Every reply fails this one.
    for _ in range(2):
        assert "may not be to blame" in direct.qa(ROWS, "--fail-on-drift", status=1).err
        assert direct.one(DRIFT) == (1, 1, False, ["formal"], "formal")

    service.script = lambda seen: reader(seen) if seen.is_judge or "1" in seen.prompt else "oak"
    err = direct.qa(ROWS, "--fail-on-drift", status=1).err
    assert "the judge's prompt have changed: formal." in err
    assert "from 100% to 40%" in err  # 12 of the numbers below 30 have a 1.
    assert direct.one(DRIFT)[2] is True


@pytest.mark.slow
def test_a_baseline_under_other_checks_gives_no_gap(direct, service):
    rows = [question(n, language) for n in range(4) for language in ("en", "de")]
    direct.qa(rows, "--languages", "en")
    rule(direct, "Is formal.")
    out = direct.qa(rows, "--languages", "de").out
    assert "the checks (correct, formal, grounded, language" in " ".join(out.split())
    assert direct.sql("from qa_gaps") == direct.sql("from qa_verdicts") == []


def test_a_counterexample_does_not_change_its_check():
    def criteria(**rule):
        config, prompts = Config(checks={"calm": rule}), load_prompts("default")
        judge = SimpleNamespace(can_check=lambda name: True)
        checklist = Checklist.of(None, config, prompts)
        return checklist.criteria(config, prompts, judge, has_sources=True)

    calm = criteria(rule="Stays calm.")
    assert criteria(rule="Stays calm.", counterexample={"en": "STOP ASKING!"}) == calm
    assert criteria(rule="Stays very calm.") != calm


def test_choices_need_the_check_correct(direct, service):
    rows = [question(0, choices=["word0", "oak"])]
    assert "--checks" in direct.qa(rows, "--checks", "language", status=2).err
    assert service.seen == []


def test_grounds_alone_need_sources(direct, service):
    given = direct.write("given.jsonl", [{"id": "q0", "answer": "oak"}])
    flags = ("--answers", given, "--judge", "openai:m", "--checks", "grounded")
    rows = [{"id": "q0", "question": "Which tree?", "answer": "ash"}]
    assert "it has no sources" in direct.qa(rows, *flags, models=None, status=2).err


@pytest.mark.slow
def test_without_correct_a_wrong_phrase_is_held_to_its_passage(direct, service):
    service.script = lambda seen: "oak" if "word0" in seen.prompt else reader(seen)
    service.checker = lambda seen, check: False
    out = direct.qa(ROWS[:4], "--checks", "grounded").out
    assert [seen.checks for seen in service.judge_calls] == [["grounded"]]
    query = "select served_rate, accuracy, accuracy_floor, n_unscored_rows from qa_accuracy"
    assert direct.one("select unchecked_checks from qa_accuracy") == ["correct"]
    assert direct.one(query) == (0.75, None, None, 0)
    assert "right was not checked" in out
    assert "could not be scored" not in out + direct.report()
