"""The metrics that the official runs do not reach, worked out by hand."""

import json
import math
from dataclasses import replace

import pytest

from langgap.core.bigbench.api import ScoreData
from langgap.core.bigbench.json_task import read_json_task
from langgap.core.bigbench.metrics import score_subtask
from langgap.core.bigbench.queries import Row, cut, draw
from langgap.core.bigbench.scores import NUMERIC, with_aggregates
from langgap.core.errors import InputError
from langgap.core.grading.multiple_choice import read_copy
from tests.bigbench.test_bigbench_flow import task


def load(tmp_path, content):
    (tmp_path / "task.json").write_text(json.dumps(content))
    return read_json_task(tmp_path / "task.json")


def scores(tmp_path, metrics, cases, language="en"):
    examples = [{"input": str(n)} | example for n, (example, _) in enumerate(cases)]
    preferred = metrics[0].replace("rouge", "rouge1")
    loaded = load(tmp_path, task(metrics=metrics, preferred_score=preferred, examples=examples))
    [queries] = draw(loaded, [0], None, 42)
    rows = [replace(Row.of(q), **got) for q, (_, got) in zip(queries, cases, strict=True)]
    return score_subtask(loaded.subtasks[0], 0, rows, language).score_dict


@pytest.mark.parametrize(
    ("metric", "target", "response", "expected"),
    [
        ("exact_str_match", "Oslo", " Oslo", 0),
        ("case_insensitive_str_match", ["Bergen", "Oslo"], " oslo", 1),
        (NUMERIC, "100", "109", 1),
        (NUMERIC, "100", "111", 0),
        (NUMERIC, "0", "0.05", 1),
        (NUMERIC, "-5", "1000", 1),
        (NUMERIC, "5", "five", 0),
        ("sequence_f1", "B I O O", "B O", 75),
        # Precisions 4/5, 3/4, 2/3 and 1/2.
        ("bleu", "a b c d e", "a b c d x", 100 * 0.2**0.25),
    ],
)
def test_a_text_metric(tmp_path, metric, target, response, expected):
    found = scores(tmp_path, [metric], [({"target": target}, {"response": response})])
    assert found == {metric: pytest.approx(expected)}


def test_official_rouge_is_blind_to_other_scripts_and_ours_is_not(tmp_path):
    found = scores(
        tmp_path, ["rouge"], [({"target": ["甲", "丹佛野马队"]}, {"response": "野马队"})], "zh"
    )
    assert (found["rouge1"], found["rouge1_any_script"]) == (0, pytest.approx(75))


@pytest.mark.parametrize(("is_translated", "expected"), [(False, 0), (True, 100 * 0.2**0.25)])
def test_bleu_counts_chinese_characters_only_in_a_translated_task(
    tmp_path, is_translated, expected
):
    case = ({"target": "丹佛野马队"}, {"response": "丹佛野马赢", "is_translated": is_translated})
    assert scores(tmp_path, ["bleu"], [case], "zh") == {"bleu": pytest.approx(expected)}


def test_likelihoods_per_word_are_dropped_when_an_example_has_several_targets(tmp_path):
    one = ({"target": "New York"}, {"target_log_probs": (-4.0,)})
    assert scores(tmp_path, ["log_likelihood"], [one]) == {
        "log_likelihood": -4,
        "log_likelihood_per_word": -2,
        "log_likelihood_per_char": -0.5,
    }
    two = ({"target": ["a", "b"]}, {"target_log_probs": (math.log(0.25), math.log(0.75))})
    assert scores(tmp_path, ["log_likelihood"], [one, two]) == {"log_likelihood": pytest.approx(-2)}


def test_weighted_probabilities_and_macro_f1(tmp_path):
    log_probs = {"choice_log_probs": (math.log(0.2), math.log(0.1)), "choice": 0}
    cases = [({"target_scores": {"a": int(n < 2), "b": int(n == 2)}}, log_probs) for n in range(3)]
    metrics = ["macro_f1", "weighted_probabilities", "weighted_log_probabilities"]
    assert [scores(tmp_path, metrics, cases)[name] for name in metrics] == pytest.approx(
        [0.8 / 2, 0.5 / 3, math.log(0.004) / 3]
    )


@pytest.mark.parametrize(
    ("stop", "pattern", "expected"),
    [(";", None, "\nab;"), ("\n", None, "\nab;c\nd"), (None, r"a(\w)", "b"), (None, "z", "")],
)
def test_a_reply_is_cut_as_officially(stop, pattern, expected):
    assert cut("\nab;c\nd", stop, pattern) == expected


def test_a_task_has_no_normalised_score_while_a_subtask_lacks_one():
    records = [
        ScoreData({"bleu": 50}, "bleu", 0, 0, 100, "t:a"),
        ScoreData({}, "bleurt", 0, 0, 1, "t:b"),
    ]
    assert with_aggregates("t", records)[-1].score_dict == {"bleu": 50}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("No.", 1),
        ("There is no way to tell.", None),
        ("yes or no", None),
        ("Hm.\nyes", 0),
        ("?!", 2),
        ("no\nyes", None),
        ("yes\nWait, that is wrong.\nno", None),
        ("**Answer:** no", 1),
        ("I think that the red book is leftmost.", 3),
        ("It is not true that the red book is leftmost.", None),
        ("It is not hard. The red book is leftmost.", 3),
        ("1. First, look at the clues", None),
        ("The answer is **1**.", 4),
    ],
)
def test_a_choice_in_words_is_not_found_by_chance(reply, expected):
    assert read_copy(reply, ["yes", "no", "?!", "The red book is leftmost.", "1"], "en") == expected


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"metrics": ["f2"]}, "'f2' is no metric"),
        ({"metrics": ["rouge"], "preferred_score": "rouge"}, "one of rouge1"),
        ({"metrics": ["bleu"], "preferred_score": "bleu"}, "example 1: add 'target'"),
        ({"examples": [{"input": "", "target_scores": {"a": 1, "b": 1}}]}, "example 1: no choice"),
        ({"output_regex": "(a)(b)"}, "several groups"),
        ({"keywords": "one"}, "'keywords'"),
    ],
)
def test_a_malformed_task_is_refused_by_place(tmp_path, changes, message):
    with pytest.raises(InputError, match=r"task\.json") as refusal:
        load(tmp_path, task(**changes))
    assert message in str(refusal.value)
