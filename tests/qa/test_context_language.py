"""Questions in one language, on passages or documents that keep another."""

import json

import pytest

from tests.project import question
from tests.standin import field, reader
from tests.standin_translation import scramble

pytestmark = pytest.mark.slow

ENGLISH = [question(n) for n in range(30)]
ROWS = [*ENGLISH, *(question(n, "de") for n in range(30))]
CROSSED = ("--context-language", "en", "--languages", "de", "--translator", "deepl")
ALL_ROUTES = (*CROSSED, "--translation", "none,pivot,documents")
PRICES = """
    models."openai:m" = {input_price = 2, output_price = 10}
    models.deepl.character_price = 25
"""
FACTS = {"bridge": "granite", "tower": "copper", "mill": "timber", "harbour": "basalt"}


def said(outcome):
    return " ".join(f"{outcome.out} {outcome.err}".split())


def test_each_route_reads_what_it_should_and_all_are_paired(direct, deepl):
    direct.qa(ROWS, *ALL_ROUTES)
    passage, asked = "This passage in en ends with word3.", "Question 3 in de?"
    assert direct.sql(
        "select language, translation, context_language, context, question, answer "
        "from qa_results where item_id = 'q3' order by all"
    ) == [
        ("de", "documents", "en", scramble(passage), asked, scramble("word3")),
        ("de", "none", "en", passage, asked, "word3"),
        ("de", "pivot", "en", passage, scramble(asked), scramble("word3")),
        ("en", "none", "en", passage, "Question 3 in en?", "word3"),
    ]
    assert direct.sql(
        "select translation, baseline_language, baseline_translation, difference from qa_gaps "
        "where n_pairs = 30 and not is_test_translated order by all"
    ) == [
        ("documents", "de", "none", -1),
        ("documents", "de", "pivot", 0),
        ("documents", "en", "none", -1),
        ("none", "en", "none", 0),
        ("pivot", "de", "none", -1),
        ("pivot", "en", "none", -1),
    ]
    assert direct.one("select recommendation from qa_recommendations") == "answer directly"


def test_translated_documents_are_recommended_and_paid_for_once(direct, service, deepl):
    direct.write("langgap.toml", PRICES)

    def script(seen):
        if seen.is_judge:
            return reader(seen)
        is_german = "in de" in field(seen.prompt, "Question")
        return scramble(reader(seen)) if is_german or "in en" in seen.prompt else "?"

    service.script = lambda seen: script(seen) if "Dhrfgvba" not in seen.prompt else "nichts"
    outcome = direct.qa(ROWS, *ALL_ROUTES)
    n_characters = sum(len(row["context"]) for row in ENGLISH)
    assert direct.one(
        "select recommendation, gain, extra_cost_per_question, one_off_cost from qa_recommendations"
    ) == ("translate documents", 1, pytest.approx(0), pytest.approx(n_characters * 25e-6))
    for shown in (said(outcome), direct.report()):
        assert "--translation documents" in shown
        assert "Translating them costs 0.027, once." in shown
    assert "(documents translated by deepl) vs question and answer translated" in said(outcome)


def test_a_crossed_run_is_no_rerun_of_a_plain_one(direct):
    direct.qa(ROWS)
    direct.qa(ROWS, "--context-language", "en")
    query = "select context_language, count(*) from qa_accuracy group by 1 order by 1"
    assert direct.sql(query) == [("en", 2), (None, 2)]
    assert direct.column("select context_language from qa_gaps order by 1") == ["en", None]


def test_the_pivot_and_the_baseline_are_the_documents_language(direct, deepl):
    flags = ("--context-language", "de", "--languages", "en", "--translator", "deepl")
    outcome = direct.qa(ROWS, *flags, "--translation", "none,pivot")
    assert direct.sql("select distinct kind, target_language from translations order by 1") == [
        ("answer", "en"),
        ("question", "de"),
    ]
    query = "select distinct baseline_language from qa_gaps where comparison = 'language'"
    assert direct.one(query) == "de"
    assert "on passages in German" in outcome.err


def test_a_test_in_one_language_is_translated_and_flagged(direct, service, deepl):
    direct.write("langgap.toml", PRICES)
    outcome = direct.qa(ENGLISH, *CROSSED, "--audit", "2")
    assert direct.one(
        "select question, gold_answers, is_test_translated from qa_results "
        "where item_id = 'q3' and language = 'de'"
    ) == (scramble("Question 3 in en?"), ["word3"], True)
    assert direct.one("select is_test_translated, n_pairs from qa_gaps") == (True, 30)
    query = "select cost_per_question, one_off_cost from qa_serving_costs where language = 'de'"
    assert direct.one(query) == pytest.approx((0.0003, 0))
    planted = direct.column("select question from planted_answers where language = 'de'")
    assert planted
    assert all(text.startswith(scramble("Question")) for text in planted)
    assert said(outcome).count("machine-translated test") >= 2  # The score, and the gap.
    assert "The test is <b>machine-translated</b> in German" in direct.report()


def test_a_column_gives_the_language_of_each_rows_own_passage(direct):
    rows = [row | {"language": "de", "context_language": "English"} for row in ENGLISH]
    outcome = direct.qa(rows)
    assert direct.one("select language, context_language, accuracy from qa_accuracy") == (
        "de",
        "en",
        1,
    )
    assert "For a baseline, add en to --languages" in outcome.err


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        (ROWS, ["--translation", "documents"], "documents needs --context-language"),
        (ROWS, ["--test-translator", "deepl"], "--test-translator needs --context-language"),
        (ROWS, ["--context-language", "en", "--translation", "full"], "none, pivot, documents"),
        ("sample", ["--context-language", "sw"], "no passage in Swahili"),
        ([question(1, context_language="de")], ["--context-language", "en"], "has de under"),
        (
            [question(1, context_language="de"), question(2, context_language="fr")],
            [],
            "an earlier row has de",
        ),
    ],
)
def test_what_cannot_be_crossed_is_refused_before_any_call(direct, service, rows, flags, message):
    assert message in direct.qa(rows, *flags, status=2).err
    assert not service.seen


@pytest.fixture
def knowledge_base(direct):
    """Each question has the one word that finds its file, but only once a side is translated."""
    (direct.folder / "kb").mkdir()
    for thing, stuff in FACTS.items():
        direct.write(f"kb/{thing}.txt", f"People say that the old {thing} was built of {stuff}")
    rows = [
        {"id": thing, "language": "de", "question": scramble(f"What of {thing}?")}
        | {"answer": scramble(stuff)}
        for thing, stuff in FACTS.items()
    ]
    flags = ("--documents", "kb", "--retrieval", "lexical", "--passages", "1", "--judge", "none")
    return direct.write("qa.jsonl", rows), *flags, *ALL_ROUTES


def test_a_search_gets_the_question_and_the_documents_as_its_route_has_them(
    direct, service, deepl, knowledge_base
):
    direct.write("langgap.toml", PRICES)
    assert "translate-documents" in direct.qa(*knowledge_base, "--plan").out
    assert not deepl.texts
    outcome = direct.qa(*knowledge_base)
    assert direct.sql("select translation, score from qa_accuracy order by 1") == [
        ("documents", 1),
        ("none", 0),
        ("pivot", 1),
    ]
    query = "select sources from qa_results where item_id = 'mill' and translation <> 'none'"
    assert direct.column(query) == [["mill.txt"]] * 2
    assert "lexical search finds little" in outcome.err
    n_characters = sum(len(path.read_text()) for path in (direct.folder / "kb").iterdir())
    assert direct.one(
        "select one_off_cost, cost_per_question from qa_serving_costs "
        "where translation = 'documents'"
    ) == pytest.approx((n_characters * 25e-6, 0.0003))
    assert len(deepl.texts) == len(set(deepl.texts))


def test_a_page_that_was_not_translated_is_not_the_models_fault(direct, deepl, knowledge_base):
    deepl.script = lambda seen: ["" if "old bridge" in t else scramble(t) for t in seen.texts]
    query = "select status, count(*), min(score) from qa_results where translation = 'documents'"
    query += " and run_id = (select arg_max(run_id, started_at) from runs) group by 1 order by 1"
    outcome = direct.qa(*knowledge_base, status=1)
    assert "1 of 4 passages have no usable translation" in outcome.err
    assert direct.sql(query) == [("translation_failed", 4, None)]

    english = {"id": "bridge", "language": "en", "question": "Of what?", "answer": "granite"}
    with (direct.folder / "qa.jsonl").open("a") as file:
        print(json.dumps(english), file=file)
    direct.qa(*knowledge_base, "--max-error-rate", "0.5")
    assert direct.sql(query) == [("ok", 3, 1), ("translation_failed", 1, None)]
