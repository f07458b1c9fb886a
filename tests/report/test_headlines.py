"""What the sections other than QA open with."""

from dataclasses import fields

import pytest

from langgap.core.report import bigbench_rows, rows, tracklist, vocab
from langgap.core.report.audit import Agreement, audit_findings
from langgap.core.report.bigbench import bigbench_findings
from langgap.core.report.figures import bound
from langgap.core.report.tracklist import tracklist_findings
from langgap.core.report.vocab import vocab_findings
from tests.bigbench.test_bigbench_flow import bigbench, service, task  # noqa: F401

WHO = {"model": "<m>", "language": "he", "scoring": "generation", "is_rotated": False}


def said(findings):
    return " ".join(map(str, findings))


def typed(kind, row):
    """Fill the fields that a finding does not read with None."""
    return rows.typed(kind, {each.name: None for each in fields(kind)} | row)


def between(low, high, prefix=""):
    return {f"{prefix}ci_low": low, f"{prefix}ci_high": high}


@pytest.mark.parametrize(
    ("words", "nonwords", "low", "high", "text"),
    [
        (0.9, 0.7, 0.51, 0.9, "<m> tells real words from made-up ones better than guessing"),
        (0.9, 0.7, 0.49, 0.9, "not shown to beat guessing"),
        (0.2, 0.2, 0.1, 0.49, "worse than guessing"),
        (1, 0, 0.4, 0.6, "calls everything a word in Hebrew"),
        (1, None, None, None, "cannot show whether it tells them apart"),
    ],
)
def test_a_word_test_beats_guessing_only_if_its_interval_does(words, nonwords, low, high, text):
    score = WHO | {"test": "t", "kind": "yes_no", "language_name": "Hebrew", "accuracy": 0.8}
    score |= {"word_accuracy": words, "nonword_accuracy": nonwords, "n_items": 12, "n_scored": 10}
    score["chance"] = 0.5
    score |= between(0.6, 0.9) | between(low, high, "lextale_")
    score |= between(0, 1, "word_") | between(0, 1, "nonword_")
    score["lextale_score"] = None if nonwords is None else (words + nonwords) / 2
    [finding] = vocab_findings([typed(vocab.Score, score)], [])
    assert text in str(finding)
    assert "on 10 items (2 left unscored)" in str(finding)


@pytest.mark.parametrize(("low", "is_shown"), [(0.26, True), (0.24, False)])
def test_a_score_on_choices_is_set_against_chance(low, is_shown):
    score = WHO | {"test": "t", "kind": "multiple_choice", "language_name": "Hebrew"}
    score |= {"accuracy": 0.3, "chance": 0.25, "n_items": 9, "n_scored": 9} | between(low, 0.4)
    [finding] = vocab_findings([typed(vocab.Score, score)], [])
    assert ("not shown to beat guessing" in str(finding)) != is_shown
    assert "chance is 25%" in str(finding)


@pytest.mark.parametrize(("high", "is_shown"), [(-0.01, True), (0.01, False)])
def test_a_gap_is_claimed_only_if_its_interval_leaves_out_zero(high, is_shown):
    gap = WHO | {"difference": -0.3, "floor_difference": -0.3} | between(-0.6, high)
    words = gap | {"test": "he", "baseline_test": "en", "score": 0.6, "baseline_score": 0.9}
    words = [words | {"measure": measure} for measure in ("lextale_score", "word_accuracy")]
    gap |= {"task": "t", "shots": 0, "n_pairs": 20, "translator": "deepl", "is_outdated": False}
    words, gap = [typed(vocab.Gap, each) for each in words], typed(bigbench_rows.Gap, gap)
    for [finding] in (vocab_findings([], words), bigbench_findings([], [gap])):
        assert ("scores 30 points lower" in str(finding)) == is_shown
        assert ("No difference larger than 60 points" in str(finding)) != is_shown


@pytest.mark.parametrize(
    ("rank_low", "text"),
    [(0.1, "for common terms than"), (-0.1, "no link is shown"), (None, "cannot be told")],
)
def test_a_link_to_frequency_needs_both_intervals(rank_low, text):
    row = {"model": "m", "audience": None, "type": None, "n_terms": 9}
    row |= {"pearson": 0.6, "spearman": 0.5} | between(0.2, 0.8, "pearson_")
    row |= {"pearson_p": 0.01, "spearman_p": 0.01}
    score = typed(tracklist.Score, row | between(rank_low, 0.8, "spearman_"))
    assert text in said(tracklist_findings([score], []))


@pytest.mark.parametrize(("low", "is_shown"), [(0.51, True), (0.49, False)])
def test_two_rates_differ_only_if_their_intervals_are_apart(low, is_shown):
    lower, higher = between(0.3, 0.5), between(low, 0.9)

    row = {"model": "m", "audience": None}
    types = [
        row | lower | {"type": "EX", "score": 0.4},
        row | higher | {"type": "DEF", "score": 0.7},
    ]
    row |= {"condition_id": "c", "is_model_labelled": True, "judge": "j", "n_labelled": 9}
    bands = {None: lower, "head": lower, "tail": higher}
    rates = [row | ends | {"band": band, "rate": 0.4} for band, ends in bands.items()]
    types = [typed(tracklist.Score, each) for each in types]
    found = said(tracklist_findings(types, [typed(tracklist.Hallucinations, r) for r in rates]))
    assert ("when asked for a definition than for examples" in found) == is_shown
    assert ("higher for rare terms" in found) == is_shown
    assert "model-labelled by j" in found

    row = {"language": "th", "prompts": None, "agreement": 0.7, "n_judged": 20, "n_no_verdict": 0}
    row["check_name"] = "correct"
    judge = row | higher | {"judge": "a,b,c", "n_judge_calls": 45, "n_calls_saved": 15}
    rules = [row | lower | {"judge": rule} for rule in ("exact_match", "containment")]
    found = said(audit_findings([typed(Agreement, each) for each in [judge, *rules]]))
    assert ("beats both rules that need no model in Thai" in found) == is_shown
    assert "a,b,c saved 15 of 60 calls" in found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "cause"),
    [
        (
            "multiple_choice_grade",
            "no example could be scored. The commonest reason is “not graded”",
        ),
        ("log_likelihood", "needs probabilities that this model does not give"),
        ("bleurt", "langgap does not compute its metric, BLEURT"),
    ],
)
def test_a_task_without_a_score_says_why(direct, service, metric, cause):  # noqa: F811
    service.script = lambda seen: "Who knows?"
    is_choice = metric == "multiple_choice_grade"
    examples = [{"input": "Say 0", "target": "0"}]
    scoring = {"metrics": [metric, "exact_str_match"], "preferred_score": metric}
    own = task() if is_choice else task(examples=examples, **scoring)
    out = bigbench(direct, own, models="openai:m", status=int(is_choice)).out
    assert cause in out
    assert cause.partition(".")[0] in direct.report()


@pytest.mark.parametrize(("end", "said"), [(0.0432, "4.4"), (0.046, "5"), (0.04, "4")])
def test_a_bound_agrees_with_the_interval_beside_it(end, said):
    assert bound(rows.Estimate(0, -end, 0.01)) == f"No difference larger than {said} points"
