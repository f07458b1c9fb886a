"""Only like is compared with like, and the output says what was not."""

import re
import shutil

import pytest

from tests.project import question
from tests.qa.test_drift import forgetful
from tests.standin import completion, error, reader

pytestmark = pytest.mark.slow

ENGLISH = [question(n) for n in range(30)]
ROWS = [*ENGLISH, *(question(n, "de") for n in range(30))]
PIVOT = ("--languages", "de", "--translator", "deepl", "--translation")
PRICES = """
    models."openai:m" = {input_price = 2, output_price = 10}
    models.deepl.character_price = 25
"""


def down(seen):
    return error(400)


def said(outcome):
    return " ".join(f"{outcome.out} {outcome.err}".split())


@pytest.mark.parametrize(
    ("flags", "settings", "reason"),
    [
        (["--max-tokens", "3"], "", "--max-tokens (3 against the default)"),
        ([], 'models."openai:m".extra_body = {top_p = 0.1}', "extra_body of openai:m"),
        ([], 'models."openai:j".reasoning_tokens = 0', "reasoning_tokens of openai:j (0 against"),
        ([], 'endpoints.openai.base_url = "{url}/other/v1"', "address or weights of openai:j"),
    ],
)
def test_runs_with_other_settings_are_not_paired(direct, service, flags, settings, reason):
    direct.qa(ROWS, "--judge", "openai:j", "--languages", "en")
    direct.write("langgap.toml", settings.replace("{url}", service.url))
    flags = ["--judge", "openai:j", *flags, "--languages"]
    outcome = direct.qa(ROWS, *flags, "de")
    assert not direct.sql("from qa_gaps")
    assert "is not compared with English" in said(outcome)
    assert reason in said(outcome)
    assert reason in direct.report()

    assert "not compared" not in said(direct.qa(ROWS, *flags, "en"))
    assert direct.one("select n_pairs from qa_gaps") == 30


def test_a_run_under_another_setup_says_why_it_has_no_baseline(direct):
    direct.qa(ROWS, "--languages", "en")
    outcome = direct.qa(ROWS, "--languages", "de", "--temperature", "1", "--judge", "none")
    assert "openai:m in German is not compared with English of run" in said(outcome)
    assert "They differ in --judge (none against openai:m), --temperature." in said(outcome)


def test_a_file_of_answers_moves_with_its_questions(direct):
    def score(folder, name, n_right, status):
        (direct.folder / folder).mkdir(exist_ok=True)
        answers = [
            {"id": f"q{n}", "answer": f"word{n}" if n < n_right else "no"} for n in range(30)
        ]
        files = [
            direct.write(f"{folder}/qa.jsonl", ENGLISH),
            direct.write(f"{folder}/{name}", answers),
        ]
        dataset, own = (str(direct.folder / each) for each in files)
        flags = ("--answers", own, "--judge", "none", "--fail-on-drift")
        return direct.qa(dataset, *flags, models=None, status=status).err

    score("build1", "ours.jsonl", 30, status=0)
    assert "differs from run" in score("build2", "theirs.jsonl", 0, status=0)
    earlier = direct.folder / "build1" / "ours.jsonl"
    fall = f"fell from 100% (with answers:{earlier}) to 0%"
    assert fall in score("build2", "ours.jsonl", 0, status=1)


def test_each_model_may_have_settings_of_its_own(direct):
    direct.write("langgap.toml", 'models."openai:b".extra_body = {top_p = 0.1}')
    for model in ("openai:a", "openai:b"):
        direct.qa(ENGLISH, "--judge", "openai:j", models=model)
    assert direct.one("select comparison from qa_gaps") == "model"


def test_vocabulary_runs_with_other_settings_are_not_paired(direct, service):
    service.script = lambda seen: "Yes"
    words = [{"word": f"word{n}", "is_word": n < 3} for n in range(5)]
    direct.write("t.jsonl", [word | {"language": code} for code in ("en", "de") for word in words])
    assert direct.langgap("vocab", "--tests", "t.jsonl", "--models", "openai:m").status == 0
    assert direct.sql("from vocab_gaps")
    service.script = lambda seen: error(400) if "German" in seen.prompt else "Yes"
    flags = ("--models", "openai:m", "--max-tokens", "3")
    outcome = direct.langgap("vocab", "--tests", "t.jsonl", *flags)
    assert direct.one("select count(distinct run_id), min(n_scored) from vocab_scores") == (2, 5)
    assert not direct.sql("from vocab_gaps")
    reason = "--max-tokens (the default against 3)"
    assert reason in said(outcome)
    assert reason in direct.report()


def test_a_failed_rerun_leaves_the_last_usable_scores(direct, service):
    direct.qa(ROWS)
    good = direct.one("select run_id from runs")
    service.script = down
    outcome = direct.qa(ROWS, "--cache-namespace", "outage", status=1)
    assert direct.sql("select run_id, accuracy from qa_accuracy") == [(good, 1), (good, 1)]
    assert direct.one("select n_pairs from qa_gaps") == 30
    note = f"2 conditions, so there the summaries and the report keep the scores of run {good}"
    assert note in said(outcome)
    assert note in direct.report()

    service.script = lambda seen: completion(None, refusal="No.")
    direct.qa(ROWS, "--cache-namespace", "refusing", status=1)
    assert direct.column("select accuracy from qa_accuracy") == [None, None]
    assert "keep the scores" not in direct.report()


def test_a_failed_rerun_leaves_the_scores_of_big_bench(direct, service):
    command = ("bigbench", "--models", "openai:m", "--max-examples", "4")
    service.script = lambda seen: re.findall("choice: (.*)", seen.prompt)[-1]
    assert direct.langgap(*command).status == 0
    before = direct.sql("from bigbench_tasks")
    service.script = down
    assert direct.langgap(*command, "--cache-namespace", "outage").status == 1
    assert direct.sql("from bigbench_tasks") == before != []


def test_one_small_language_that_is_down_fails_the_run_and_is_listed(direct, service):
    rows = [*ROWS, *(question(n, "he") for n in range(3))]
    service.script = lambda seen: error(400) if "in he" in seen.prompt else reader(seen)
    outcome = direct.qa(rows, status=1)
    assert "3 of 3 rows failed for openai:m he" in outcome.err
    assert "Hebrew │ Not yet known │ no score" in said(outcome)
    assert direct.sql(
        "select language, n_pairs, n_unpaired, difference, ci_low, p_adjusted, is_established "
        "from qa_gaps order by 1"
    ) == [
        # Wilson's bound for none of 30, with the risk shared by two verdicts.
        ("de", 30, 0, 0, pytest.approx(-0.1233, abs=1e-4), pytest.approx(1), False),
        ("he", 0, 3, None, None, None, False),
    ]
    assert direct.one("select max(p_value) from qa_gaps") <= 1


@pytest.mark.parametrize("n_edited", [0, 10])
def test_a_file_that_has_moved_is_still_watched_for_drift(direct, service, n_edited):
    for folder in ("build1", "build2", "build3"):
        (direct.folder / folder).mkdir()
    direct.qa(direct.write("build1/qa.jsonl", ENGLISH))
    shutil.rmtree("build1")
    edited = [row | {"answer": "new"} for row in ENGLISH[:n_edited]] + ENGLISH[n_edited:]
    service.script = forgetful(30)
    flags = ("--fail-on-drift", "--cache-namespace", "next")
    outcome = direct.qa(direct.write("build2/qa.jsonl", edited), *flags, status=1)
    assert "fell from 100% to 0%" in outcome.err

    another = [question(n) for n in range(50, 80)]
    outcome = direct.qa(direct.write("build3/qa.jsonl", another), *flags)
    assert "in its file of questions" in outcome.err
    assert direct.one("select count(*) from qa_accuracy") == 2


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--prompts", "edited.toml"], "in the wording of --prompts."),
        (["--max-tokens", "9"], "in --max-tokens (9 against the default)."),
        (["--judge", "openai:j"], "in --judge (openai:j against openai:m)."),
    ],
)
def test_a_drift_check_says_when_it_compared_nothing(direct, service, flags, reason):
    assert "There is no earlier run" in direct.qa(ENGLISH, "--fail-on-drift").err
    direct.write("edited.toml", 'answer = "Passage: {context}\\n\\nQuestion: {question}"')
    service.script = forgetful(20)
    outcome = direct.qa(ENGLISH, "--fail-on-drift", "--cache-namespace", "trial", *flags)
    assert "nothing was compared for openai:m in English" in outcome.err
    assert reason in outcome.err

    outcome = direct.qa(ENGLISH, "--fail-on-drift", "--cache-namespace", "night", status=1)
    assert "fell from 100% to 33%" in outcome.err
    assert "nothing was compared" not in outcome.err


def test_replaying_old_replies_after_an_edit_is_no_drift(direct, service):
    service.script = forgetful(20)
    direct.qa(ENGLISH)
    service.script = reader
    direct.qa(ENGLISH, "--cache-namespace", "better")
    direct.qa([*ENGLISH[:29], question(77)], "--fail-on-drift")
    assert not direct.sql("from qa_drift where is_drop")


def test_a_run_that_only_replays_says_so(direct, service):
    assert "No call" not in direct.qa(ENGLISH).err
    service.script = down
    first = direct.one("select min(received_at) from calls")
    age = f"the oldest is under a day old, from {first:%Y-%m-%d %H:%M} UTC"
    assert f"No call was made: the replies are from the cache, and {age}" in direct.qa(ENGLISH).err
    assert "No call got through" in direct.qa([*ENGLISH, question(77)]).err


def test_advice_from_two_runs_gives_both_dates(direct, deepl):
    direct.qa(ROWS, *PIVOT, "pivot")
    outcome = direct.qa(ROWS, "--languages", "de")
    dates = direct.one("select started_at, baseline_started_at from qa_recommendations")
    assert list(dates) == direct.column("select started_at from runs order by 1")
    pivot, plain = (f"{each.day} {each:%b %Y, %H:%M} UTC" for each in dates)
    sentence = f"The route was run on {pivot}, and the direct answers on {plain}."
    assert sentence in said(outcome)
    assert sentence in direct.report()


def test_translating_a_document_is_paid_once_and_not_by_each_question(direct, deepl):
    direct.write("langgap.toml", PRICES)
    text = "Die alte Brücke über den Fluss wurde im Winter aus Granit gebaut. " * 10 + "Ende"
    direct.write("manual.txt", text)
    rows = [question(n, "de", context=None, document="manual.txt") for n in range(5)]
    outcome = direct.qa(rows, *PIVOT, "none,pivot", "--retrieval", "lexical")
    sizes = dict(
        direct.sql("select kind = 'context', sum(length(source)) from translations group by 1")
    )
    assert sizes[True] == len(text)
    assert direct.one("select one_off_cost, extra_cost_per_question from qa_recommendations") == (
        pytest.approx((sizes[True] * 25e-6, sizes[False] * 25e-6 / 5))
    )
    assert "costs 0.017, once" in said(outcome)


def test_tokens_are_compared_with_english_by_route(direct, service, deepl):
    def script(seen):
        tokens = 100 if "in en" in seen.prompt else 150 if "in de" in seen.prompt else 300
        usage = {"prompt_tokens": tokens, "completion_tokens": 0}
        return completion(reader(seen)) | {"usage": usage}

    service.script = script
    direct.qa(ROWS, "--translation", "none,pivot", "--translator", "deepl")
    assert direct.sql(
        "select translation, language, tokens_vs_english from costs where stage = 'answer' "
        "order by all"
    ) == [("none", "de", 1.5), ("none", "en", 1), ("pivot", "en", 3)]


def test_what_a_users_own_system_saw_of_a_document_is_unknown(direct):
    direct.write("manual.txt", "The old bridge was built of granite.")
    rows = [question(1, context=None, document="manual.txt", answer="granite")]
    direct.write("mine.jsonl", [{"id": "q1", "answer": "oak"}])
    direct.qa(rows, "--answers", "mine.jsonl", "--retrieval", "lexical")
    assert direct.sql("select context, pages, is_retrieved from qa_results order by model") == [
        (None, None, None),
        ("The old bridge was built of granite.", [1], False),
    ]
    assert "oak" in direct.report()
