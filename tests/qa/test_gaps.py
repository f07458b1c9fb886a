from collections import Counter

import pytest

from tests.project import question
from tests.standin import completion, error, field, reader
from tests.standin_translation import scramble, translation_source

CUT_OFF = completion("", "length")
ROWS = [question(n, language) for language in ("en", "de") for n in range(30)]
PIVOT = ("--translation", "none,pivot,full", "--translator", "deepl", "--languages", "de")
PRICES = """
    models."openai:m" = {input_price = 2, output_price = 10}
    models.deepl.character_price = 25
"""


def failing(is_hard):
    """Return a model that gets half of the hard prompts wrong."""

    def script(seen):
        if seen.is_judge:
            return reader(seen)
        is_odd = number(seen) % 2
        return "nichts" if is_odd and is_hard(seen) else reader(seen)

    return script


@pytest.mark.slow
def test_languages_and_models_are_compared_on_paired_questions(direct, service):
    service.script = failing(lambda seen: seen.body["model"] == "b" and "in de" in seen.prompt)
    outcome = direct.qa(ROWS, models="openai:a,openai:b")
    assert direct.sql(
        "select comparison, model[-1], language, baseline_model[-1], baseline_language, n_pairs, "
        "difference, is_established from qa_gaps order by all"
    ) == [
        ("language", "a", "de", "a", "en", 30, 0, False),
        ("language", "b", "de", "b", "en", 30, -0.5, True),
        ("model", "b", "de", "a", "de", 30, -0.5, True),
        ("model", "b", "en", "a", "en", 30, 0, False),
    ]
    assert outcome.out.count("−50 [") == 2  # The verdict's gap, and that between the models.


@pytest.mark.slow
def test_separate_runs_are_compared_only_under_one_setup_and_judge(direct):
    direct.qa(ROWS, "--languages", "en")
    direct.qa(ROWS, "--languages", "de", "--judge", "openai:other")
    direct.qa(ROWS, "--languages", "de", "--sample", "20")
    assert not direct.sql("from qa_gaps")
    direct.qa(ROWS, "--languages", "de")
    assert direct.one("select n_pairs, run_id <> baseline_run_id from qa_gaps") == (30, True)


def test_without_english_the_baseline_is_the_data_sets_own_language(direct):
    direct.qa([question(n, language) for language in ("he", "de") for n in range(3)])
    assert direct.one("select language, baseline_language from qa_gaps") == ("de", "he")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("hard", "recommendation", "gain"),
    [
        ("in de", "pivot", 0.5),
        (scramble("in de"), "answer directly", -0.5),
        ("?!", "no clear difference", 0),
    ],
)
def test_a_recommendation_weighs_pivoting_against_answering_directly(
    direct, service, deepl, hard, recommendation, gain
):
    direct.write("langgap.toml", PRICES)
    service.script = failing(lambda seen: hard in seen.prompt)
    outcome = direct.qa(ROWS, *PIVOT)
    n_characters = direct.one(
        "select sum(length(source)) from translations join qa_conditions using (condition_id) "
        "where translation = 'pivot'"
    )
    assert direct.one(
        "select recommendation, translator, gain, extra_cost_per_question from qa_recommendations"
    ) == (recommendation, "deepl", gain, pytest.approx(n_characters * 25e-6 / 30))
    words = {"pivot": "have the question and answer translated", "no clear difference": "neither"}
    assert f"in German: {words.get(recommendation, recommendation)}" in outcome.out


@pytest.mark.slow
def test_a_pivot_that_often_fails_is_not_recommended(direct, service):
    answerer = failing(lambda seen: "in de" in seen.prompt)

    def script(seen):
        source = translation_source(seen.prompt)
        if source is None:
            return answerer(seen)
        return (
            ""
            if source.startswith("Question") and int(source.split()[1]) >= 45
            else scramble(source)
        )

    service.script = script
    rows = [question(n, "de") for n in range(100)]
    flags = ("--sample", "all", "--translation", "none,pivot", "--max-error-rate", "1")
    direct.qa(rows, *flags)
    served = "select served_rate, n_known from qa_accuracy where translation = 'pivot'"
    assert direct.one(served) == (0.45, 100)
    assert direct.one("select recommendation, n_pairs from qa_recommendations") == (
        "no clear difference",
        100,
    )


@pytest.mark.slow
def test_runs_between_which_the_file_was_edited_are_not_compared(direct):
    direct.qa(ROWS)
    direct.qa([row | {"answer": "new"} for row in ROWS], "--languages", "de")
    assert not direct.sql("from qa_gaps")


def test_refusals_in_one_language_count_in_the_gap_as_in_the_verdict(direct, service):
    refusal = completion(None, refusal="No.")
    service.script = lambda s: refusal if "de ends with word1" in s.prompt else reader(s)
    assert "−37" in direct.qa(ROWS).out
    figures = "select n_pairs, difference, ci_low, ci_high from"
    assert direct.one(f"{figures} qa_gaps") == direct.one(f"{figures} qa_verdicts")
    assert direct.one(f"{figures} qa_gaps")[:2] == pytest.approx((30, -11 / 30))


def test_unknown_rows_in_one_language_show_beside_the_gap(direct, service):
    service.script = lambda s: CUT_OFF if "de ends with word1" in s.prompt else reader(s)
    assert "! 11 unscored" in direct.qa(ROWS, "--max-error-rate", "0.9").out
    query = "select n_pairs, difference, ci_low < -11 / 30 from qa_gaps"
    assert direct.one(query) == (19, 0, True)


def test_languages_without_shared_ids_are_named(direct):
    assert "Give translations the same id" in direct.qa([question(1), question(2, "de")]).err


def number(seen):
    return int(field(seen.prompt, "Question").split()[1])


@pytest.mark.slow
def test_unknown_repeats_lower_the_floor(direct, service):
    n_asked = Counter()

    def script(seen):
        n_asked[seen.prompt] += 1
        is_cut = not seen.is_judge and "in de" in seen.prompt and n_asked[seen.prompt] < 3
        return CUT_OFF if is_cut else reader(seen)

    service.script = script
    outcome = direct.qa(ROWS, "--repeats", "3", "--max-error-rate", "0.9", "--max-tokens", "99")
    assert "Not yet known" in outcome.out
    assert direct.one("select difference, floor_difference from qa_gaps") == pytest.approx(
        (0, -2 / 3)
    )


@pytest.mark.slow
def test_a_language_without_any_score_is_among_the_findings(direct, service):
    service.script = lambda seen: error(400) if "in de" in seen.prompt else reader(seen)
    direct.qa(ROWS, "--max-error-rate", "1")
    assert "<b>no score</b> in German" in direct.report()


@pytest.mark.slow
def test_answers_that_end_at_the_token_limit_are_counted_beside_the_score(direct, service):
    def script(seen):
        is_asked = not seen.is_judge
        is_cut = is_asked and "in de" in seen.prompt and number(seen) < 15
        return completion("Laut dem Text", "length") if is_cut else reader(seen)

    service.script = script
    assert "15 ended at the token limit" in direct.qa(ROWS).out
    assert direct.sql("select n_chopped_rows from qa_accuracy order by language") == [(15,), (0,)]
    assert "The token limit ended 15 answers</b>, in German" in direct.report()


@pytest.mark.slow
def test_an_edited_document_is_no_gap_between_models(direct):
    rows = [question(n, context=None, document="manual.txt", answer="granite") for n in range(9)]
    flags = ("--judge", "openai:j", "--retrieval", "lexical")
    direct.write("manual.txt", "The old bridge was built of oak.")
    direct.qa(rows, *flags, models="openai:a")
    direct.write("manual.txt", "The old bridge was built of granite.")
    assert (
        "Some scores of openai:a are from before" in direct.qa(rows, *flags, models="openai:b").out
    )
    assert not direct.sql("from qa_gaps")
    assert direct.column("select is_outdated from qa_accuracy order by model") == [True, False]
    assert "data set edited since" in direct.report()

    direct.qa(rows, *flags, models="openai:a")
    assert direct.one("select difference from qa_gaps") == 0
    assert "data set edited since" not in direct.report()


@pytest.mark.slow
def test_a_sample_drawn_for_other_languages_does_not_replace_the_baseline(direct):
    spans = {"en": range(40), "de": range(12), "fr": range(20, 32)}
    rows = [question(n, code, right=n > 5) for code, span in spans.items() for n in span]
    for languages in ("en,de", "en,fr"):
        direct.qa(rows, "--languages", languages, "--sample", "10")
    assert direct.sql("select language, n_pairs, difference from qa_gaps order by 1") == [
        ("de", 10, 0),
        ("fr", 10, 0),
    ]


@pytest.mark.slow
def test_failed_calls_do_not_make_a_language_look_cheap(direct, service):
    direct.write("langgap.toml", PRICES)
    service.script = lambda s: error(400) if "de ends with word1" in s.prompt else reader(s)
    direct.qa(ROWS, status=1)
    assert direct.sql("select n_items, cost_per_question from qa_serving_costs order by 1") == [
        (19, pytest.approx(0.0003)),
        (30, pytest.approx(0.0003)),
    ]


def test_translating_gold_answers_is_no_cost_of_serving(direct, service, deepl):
    rows = [question(n, answer=f"it is word{n}") for n in range(10)]
    flags = ("--translation", "partial", "--translator", "deepl", "--prompts", "paper")
    service.script = lambda seen: "TRUE" if seen.is_judge else "word"
    direct.qa(rows, "--languages", "de", *flags)
    assert "it is word0" in deepl.texts
    served = direct.one("select sum(length(source)) from translations where kind <> 'gold_answer'")
    found = direct.one("select translated_characters_per_question from qa_serving_costs")
    assert found == served / 10
