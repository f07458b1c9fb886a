"""The three modes, through the real DeepL and OpenAI SDKs against stand-ins."""

import os

import pytest

from tests.conftest import ROOT
from tests.project import COMMAND, question
from tests.standin import completion, field, reader
from tests.standin_translation import scramble, translation_source

TRANSLATORS = pytest.mark.parametrize("translator", ["deepl", "openai:t"])
CONTEXT = {
    "en": "The old bridge over the river was built of oak and later of granite.",
    "de": "Die alte Brücke über den Fluss wurde aus Eiche gebaut und später aus Granit.",
}
ROWS = [
    question(1, "en", context=CONTEXT["en"], question="What is it made of now?", answer="granite"),
    question(1, "de", context=CONTEXT["de"], question="Woraus besteht sie nun?", answer="Granit"),
]
GRANITE = scramble("granite")
READ = "select context, question, model_answer, answer, gold_answers, is_correct from qa_results"


def bilingual(seen):
    source = translation_source(seen.prompt)
    if f'Correct answer: "granite"\nCandidate answer: "{GRANITE}"' in seen.prompt:
        return "Yes"
    return reader(seen) if source is None else scramble(source)


@pytest.fixture(autouse=True)
def translating(service, deepl):
    service.script = bilingual


def sent_to_translators(service, deepl):
    sources = (translation_source(seen.prompt) for seen in service.seen)
    return [*deepl.texts, *(source for source in sources if source is not None)]


def run_mode(direct, mode, translator, rows=ROWS, *flags, **options):
    chosen = ["--languages", "de", "--translation", mode, "--translator", translator]
    return direct.qa(rows, *chosen, *flags, **options)


@TRANSLATORS
def test_full_translates_context_question_and_gold_answers(direct, translator):
    run_mode(direct, "full", translator)
    granite = scramble("granite")
    assert direct.one(READ) == (
        scramble(CONTEXT["en"]),
        scramble("What is it made of now?"),
        granite,
        granite,
        ["granite"],
        True,
    )
    assert direct.one("select exact_match from qa_results") == 1
    assert direct.one("select gold_in_context_rate, n_references from translation_health") == (
        1,
        2,
    )


@TRANSLATORS
def test_partial_translates_only_the_answers(direct, service, deepl, translator):
    run_mode(direct, "partial", translator)
    granite = scramble("granite")
    assert direct.one(READ) == (
        CONTEXT["en"],
        "What is it made of now?",
        "granite",
        granite,
        ["granite"],
        True,
    )
    assert sent_to_translators(service, deepl) == ["granite"]


@TRANSLATORS
def test_pivot_is_judged_against_the_untouched_gold_answers(direct, service, translator):
    run_mode(direct, "pivot", translator)
    assert direct.one(READ) == (
        scramble(CONTEXT["de"]),
        scramble("Woraus besteht sie nun?"),
        scramble("Granit"),
        "Granit",
        ["Granit"],
        True,
    )
    assert "Woraus besteht" in field(service.judge_calls[0].prompt, "Question")


def test_a_gold_answer_is_translated_with_its_question_as_context(direct):
    run_mode(direct, "full", "deepl")
    hint = direct.one("select hint from translations where kind = 'gold_answer'")
    assert hint == "What is it made of now?"


def test_modes_that_cannot_exist_are_skipped_with_a_line(project):
    flags = ["--languages", "en,de,fr", "--translation", "none,full,pivot"]
    outcome = project.qa(ROWS, *flags)
    assert project.sql("select language, translation from qa_accuracy order by all") == [
        ("de", "full"),
        ("de", "none"),
        ("de", "pivot"),
        ("en", "none"),
        ("fr", "full"),
    ]
    assert "'pivot' is skipped for fr: the data set has no text" in outcome.err
    assert "German (question and answer translated by" in outcome.out


def test_a_failed_translation_is_never_a_wrong_answer(direct, service):
    service.script = lambda s: (
        "" if "bridge" in (translation_source(s.prompt) or "") else bilingual(s)
    )
    run_mode(direct, "full", "openai:t", status=1)
    assert direct.one("select status, is_correct, f1 from qa_results") == (
        "translation_failed",
        None,
        None,
    )
    assert all(seen.body["model"] == "t" for seen in service.seen)
    assert direct.one("select n_texts, n_failed, n_empty from translation_health") == (3, 1, 1)


def test_the_papers_single_call_keeps_a_chopped_text_and_reports_it(direct, service):
    long_text = " ".join(f"The keeper lit lamp number {n} at dusk." for n in range(40))

    def chopping(seen):
        source = translation_source(seen.prompt) or ""
        is_long = len(source) > 1000
        return completion(scramble(source[:400]), "length") if is_long else bilingual(seen)

    service.script = chopping
    rows = [question(1, context=long_text, answer="dusk")]
    outcome = run_mode(direct, "full", "openai:t", rows, "--single-call")
    assert direct.one("select length(context) from qa_results") <= 400
    assert 0.6 < direct.one("select chopped_share from translation_health") < 0.85
    assert "single calls chopped" in outcome.out


def test_chrf_is_one_for_a_translation_equal_to_the_data_sets_own(direct, service):
    human = {ROWS[0][key]: ROWS[1][key] for key in ("context", "question", "answer")}
    service.script = lambda seen: human.get(translation_source(seen.prompt)) or reader(seen)
    run_mode(direct, "full", "openai:t")
    assert direct.one("select chrf from translation_health") == pytest.approx(1)


def test_an_answer_in_another_language_is_reported(direct, service):
    english = "The bridge is now made of granite, according to the passage."
    service.script = lambda seen: "Yes" if seen.is_judge else english
    outcome = direct.qa(ROWS)
    assert direct.column("select wrong_language from qa_results order by language") == ["en", None]
    assert "1 answered in another language" in outcome.out


@pytest.mark.parametrize(
    ("translator", "dataset", "languages", "modes"),
    [
        ("deepl", "squad", "de", ["full", "partial"]),
        ("openai:t", "heq", "en,he", ["full", "partial", "pivot"]),
    ],
)
def test_real_texts_are_translated_once_for_all_models_repeats_and_runs(
    direct, service, deepl, public_data, translator, dataset, languages, modes
):
    flags = ["--languages", languages, "--translation", ",".join(modes), "--repeats", "2"]
    for _ in range(2):
        direct.qa(dataset, *flags, "--translator", translator, models="openai:a,openai:b")
    assert direct.column("select distinct translation from qa_accuracy order by 1") == modes
    assert direct.column("select distinct n_scored from qa_accuracy") == [50]
    needed = direct.one(
        "select sum(length(source)) "
        "from (select distinct source, target_language from translations)"
    )
    sent = sum(map(len, sent_to_translators(service, deepl)))
    assert 0.9 * needed < sent <= 1.05 * needed


def test_the_papers_table_has_a_column_per_model(project, service, public_data, monkeypatch):
    def script(seen):
        if seen.is_judge:
            return "TRUE" if seen.body["model"] == "a" else "FALSE"
        return scramble(translation_source(seen.prompt) or "an answer")

    service.script = script
    monkeypatch.setenv("PATH", f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}")
    command = [
        ROOT / "examples" / "paper-tables.sh",
        "4",
        'openai:a,openai:it\'s "b"',
        "--sample",
        "2",
    ]
    outcome = project.execute(*command[1:], program=command[0])
    assert outcome.status == 0, outcome.out + outcome.err
    assert project.sql('select language, "openai:a", "openai:it\'s ""b""" from paper_table_4') == [
        ("Hebrew", "100.0% (untrusted judge)", "0.0% (untrusted judge)"),
        ("English (Full translation)", "100.0% (untrusted judge)", "0.0% (untrusted judge)"),
        ("English (Partial translation)", "100.0% (untrusted judge)", "0.0% (untrusted judge)"),
    ]
