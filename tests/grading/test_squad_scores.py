import json
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langgap.core.grading.lexical import squad_em, squad_f1


@pytest.mark.parametrize(
    ("answer", "golds", "em", "f1"),
    [
        ("The Rhine.", ["Danube", "rhine"], True, 1),
        ("upper Rhine valley", ["the Rhine"], False, 0.5),
        ("314", ["3.14"], True, 1),
        ("北京。", ["北京"], False, 0),
        ("", [], True, 1),
        ("Oslo", [], False, 0),
        ("", ["Oslo"], False, 0),
        ("", [".", "Oslo"], False, 0),
    ],
)
def test_the_official_rules_hold_with_their_quirks(answer, golds, em, f1):
    assert squad_em(answer, golds) is em
    assert squad_f1(answer, golds) == f1


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("ab the.", max_size=9), st.lists(st.text("ab the.", max_size=9), max_size=3))
def test_f1_is_a_rate_no_lower_than_exact_match(answer, golds):
    assert squad_em(answer, golds) <= squad_f1(answer, golds) <= 1


@pytest.mark.parametrize(
    ("name", "em", "f1"),
    [
        ("v1.1-bert-ensemble", 86.2062, 92.1956),
        ("v1.1-match-lstm", 67.6348, 76.7556),
        ("v2.0-bert-single", 78.7417, 81.7753),
    ],
)
def test_leaderboard_predictions_get_their_official_scores(real_data, name, em, f1):
    answers = json.loads((real_data / f"reference/squad-predictions/{name}.json").read_bytes())
    articles = json.loads((real_data / f"raw/squad/dev-{name[:4]}.json").read_bytes())["data"]
    pairs = [
        (answers[question["id"]], list({gold["text"] for gold in question["answers"]}))
        for article in articles
        for paragraph in article["paragraphs"]
        for question in paragraph["qas"]
    ]
    assert round(100 * fmean(squad_em(*pair) for pair in pairs), 4) == em
    assert round(100 * fmean(squad_f1(*pair) for pair in pairs), 4) == f1
