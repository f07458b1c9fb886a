import json

import pytest
from scipy import stats

from langgap.core.qa.matching import describe_changes, find_match
from langgap.core.qa.options import QaOptions
from tests.project import question
from tests.qa.test_drift import LATEST, ROWS, forgetful, last_run
from tests.standin import error, reader


def said(outcome):
    return " ".join((outcome.out + outcome.err).split())


def conditions(*changes):
    plain = dict.fromkeys(["context_language", "translator", "is_single_call", "test_translator"])
    plain |= {"model": "a", "language": "he", "translation": "none", "prompts": "p", "judge": "j"}
    return [plain | {"scoring": None} | each | {"condition_id": object()} for each in changes]


A, B, C = ({"model": name} for name in "abc")


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ([B], [A], 0),
        ([B], [A, B], 1),
        ([C, A], [A, B], 1),
        ([C, A], [A], 0),
        ([C], [A, B], "differ in the answerer: a, b"),
        ([C | {"judge": "a"}], [A | {"judge": "a"}, B | {"judge": "b"}], "the answerer"),
        ([{"prompts": "q"}], [{}, {"prompts": "q"}], 1),
        ([{"prompts": "r"}], [{}, {"prompts": "q"}], "differ in --prompts: p, q"),
        ([B | {"translator": "y"}], [{"translator": "x"}, {"translator": "y"}], 1),
        ([{"judge": "k"}], [{"language": "th"}, {}], 1),
        ([{"judge": None}], [{}], "exact match"),
        ([{"scoring": "generation"}], [{"scoring": "likelihood"}], "--scoring likelihood"),
        (
            [{"scoring": "generation"}],
            [{"scoring": "likelihood"}, B | {"scoring": "generation"}],
            1,
        ),
        ([{}], [{"language": "th"}, {"translation": "pivot"}], "no such language and route"),
        ([{"context_language": "en"}], [{}], "no such language and route"),
    ],
)
def test_a_condition_is_matched_only_where_that_is_unambiguous(ours, theirs, expected):
    ours, theirs = conditions(*ours), conditions(*theirs)
    found = find_match(ours[0], ours, theirs)
    assert expected in found if isinstance(expected, str) else found is theirs[expected]


def stored(sample, weights):
    [row] = conditions({"run_id": "r", "wording": None, "setup_id": sample})
    setup = json.dumps({"--dataset": "sample", "--sample": sample})
    return row | {"setup": setup, "settings": [{"name": "weights of j", **weights}]}


def test_a_judges_new_weights_are_a_caveat():
    old, new = ({"value": value, "is_chosen": False} for value in "12")
    assert describe_changes([(stored(50, old), stored(50, old))]) == []
    unset, off = (stored(50, old) | {"is_single_call": each} for each in (None, False))
    assert describe_changes([(unset, off)]) == []
    differs, judge = describe_changes([(stored("auto", new), stored(50, old))])
    assert differs == "This run differs from run r in --sample, weights of j (2 against 1)."
    assert judge == "The judge has changed, so a rise or a drop may be its doing."
    *_, judge = describe_changes([(stored(50, old), stored(50, old) | {"judge": "a,b,c+exact"})])
    assert judge.endswith("The baseline had --judge a,b,c --skip-exact.")


def test_a_deployment_may_send_the_id_as_a_number():
    assert QaOptions.from_parameters({"baseline": 2026}).baseline == "2026"


@pytest.mark.slow
def test_a_regression_fails_until_a_newer_run_is_named(direct, service):
    direct.qa(ROWS)
    good = last_run(direct)
    service.script = forgetful(10)
    assert "fell (p" in said(direct.qa(ROWS, "--baseline", good, "--cache-namespace", "1"))
    flags = ("--fail-on-drift", "--cache-namespace")
    outcome = direct.qa(ROWS, "--baseline", good, *flags, "2", status=1)
    assert f"fell from 100% to 75% since run {good}" in said(outcome)
    accepted = last_run(direct)
    assert "the same cached replies" in said(direct.qa(ROWS, "--baseline", accepted, *flags, "2"))
    direct.qa(ROWS, *flags, "3")
    query = "select previous_run_id, difference, is_baseline_named from qa_drift"
    assert direct.sql(f"{query} order by started_at") == [
        (good, -0.25, True),
        (good, -0.25, True),
        (accepted, 0, True),
        (accepted, 0, False),
    ]


@pytest.mark.slow
def test_a_new_model_and_wording_are_held_against_the_shared_unedited_questions(direct, service):
    direct.qa(ROWS, "--sample", "all")
    good = last_run(direct)
    service.script = forgetful(15)
    rows = [*(question(n, right=n < 30) for n in range(5, 45)), question(0, "th")]
    prompts = direct.write("new.toml", 'answer = "Read: {context}\\n\\nQuestion: {question}\\n"')
    flags = ("--baseline", good, "--fail-on-drift", "--prompts", prompts)
    text = said(direct.qa(rows, *flags, models="openai:new", status=1))
    for part in (
        "fell from 100% (with openai:m) to 60%",
        "under another judge",
        "The baseline had --judge openai:m.",
        "the answerer (openai:new against openai:m)",
        "the wording of --prompts",
        "nothing is compared for openai:new in Thai",
        "n=25 of 40",
    ):
        assert part in text
    p_value = stats.ttest_1samp([-1] * 10 + [0] * 15, 0).pvalue
    assert direct.one(f"select difference, p_value {LATEST}") == pytest.approx(
        (-0.4, p_value), rel=1e-3
    )


@pytest.mark.slow
def test_a_baseline_that_cannot_serve_is_refused_before_any_call(direct, service):
    assert "nor any other" in direct.qa(ROWS, "--baseline", "nope", status=2).err
    direct.qa(ROWS[:3])
    good = last_run(direct)
    service.script = lambda seen: error(401)
    direct.qa(ROWS[3:6], status=1)
    stopped = last_run(direct)
    n_calls = len(service.seen)
    for rows, flags, fault in [
        (ROWS, ["nope", "--plan"], "there is no run 'nope'"),
        (ROWS, [""], "there is no run ''"),
        (ROWS, [stopped], "was stopped"),
        (ROWS[3:], [good], "scored no question with the same id"),
        (ROWS, [good, "--judge", "none"], "exact match"),
        ([question(0, "zh")], [good], "no such language"),
    ]:
        text = said(direct.qa(rows, "--baseline", *flags, status=2))
        assert fault in text
        assert f"with results are {good} (openai:m on qa.jsonl)." in text
    planned = direct.qa(ROWS, "--baseline", good, "--temperature", "1", "--plan")
    assert f"differs from run {good} in --temperature" in said(planned)
    assert (len(service.seen), last_run(direct)) == (n_calls, stopped)


@pytest.mark.slow
def test_a_run_of_another_flow_is_no_baseline(direct):
    label = {"question": "Q?", "gold_answer": "a", "answer": "a", "candidate": "a", "label": True}
    labels = direct.write("labels.jsonl", [label | {"language": "en"}])
    outcome = direct.langgap("judge-audit", "--labels", labels, "--judges", "openai:m")
    assert outcome.status == 0, outcome.err
    outcome = direct.qa(ROWS, "--baseline", last_run(direct), status=2)
    assert "is one of judge-audit" in said(outcome)


@pytest.mark.slow
def test_a_matched_condition_that_ends_up_uncompared_fails(direct, service):
    rows = [question(n, language) for n in range(3) for language in ("en", "he")]
    direct.qa(rows)
    service.script = lambda seen: error(400) if "in he" in seen.prompt else reader(seen)
    flags = ("--fail-on-drift", "--max-error-rate", "1", "--cache-namespace", "next")
    outcome = direct.qa(rows, "--baseline", last_run(direct), *flags, status=1)
    assert "nothing was compared for openai:m in Hebrew" in said(outcome)


@pytest.mark.slow
def test_conditions_that_stop_apart_are_compared_on_what_each_asked(direct, service):
    rows = [question(n, language) for n in range(150) for language in ("en", "de", "th")]
    direct.qa(rows, "--sample", "all", "--judge", "none")
    service.script = lambda seen: "no idea" if "in th?" in seen.prompt else reader(seen)
    flags = ("--sample", "auto", "--judge", "none", "--cache-namespace", "next", "--fail-on-drift")
    text = said(direct.qa(rows, "--baseline", last_run(direct), *flags, status=1))
    assert "in Thai fell from 100% to 0% on the 60 questions that both runs scored" in text
    assert "The test of a change does not allow for that." in text
    asked = dict(direct.sql("select language, n_pairs from qa_drift"))
    query = "select language, n_items from qa_run_accuracy where run_id = ?"
    assert asked == dict(direct.sql(query, last_run(direct)))
    assert asked["th"] < asked["de"]
