"""One judge call for all of a reply's checks, and what `grounded` holds the reply against."""

from dataclasses import replace

import pytest

from langgap.core.datasets.items import Item
from langgap.core.errors import InputError
from langgap.core.qa import translating
from langgap.core.qa.answering import answer_shard
from langgap.core.qa.checks import judge_shard
from langgap.core.qa.checks.grounded import is_bare
from langgap.core.qa.options import QaOptions
from langgap.core.qa.rows import Row
from langgap.core.qa.study import QaStudy
from tests.direct import pass_through
from tests.standin import completion, error, findings
from tests.standin_translation import scramble

PASSAGE = "Refunds arrive within five days. They go to the card that paid."
ASKED = {
    "id": "q",
    "context": PASSAGE,
    "question": "When do refunds arrive?",
    "answer": "five days",
}
WITH_FEE = "Your refund comes in five days. We keep a fee of 5 euros."
TITLE = "Refunds, returns and exchanges | Help Centre | Orders and deliveries"
FORMAL = '[checks.formal]\nrule = "Addresses the customer formally."\nlanguages = ["German"]\n'


def results(row):
    return {check.name: check.passed for check in row.checks}


def answering(reply, judge=lambda seen: "Yes"):
    return lambda seen: judge(seen) if seen.is_judge else reply


def judged(direct, answers, rows=(ASKED,), **options):
    """Return the rows of a file of answers, judged by the stand-in."""
    name = direct.write("answers.jsonl", answers)
    return direct.ask(rows, models=None, answers=name, judge="openai:m", **options)


def test_one_call_decides_every_check_and_shares_its_opening_with_the_next(direct, service):
    direct.write("langgap.toml", FORMAL.replace("German", "en"))
    service.script = answering(WITH_FEE)
    service.checker = lambda seen, check: check == "formal" or "Nothing backs «a fee of 5 euros»."
    other = ASKED | {"id": "r", "context": "Refunds take five days.", "question": "How long?"}
    row, _ = direct.ask([ASKED, other], include_unanswerable=True)
    assert results(row) == {"correct": True, "grounded": False, "formal": True, "language": True}
    assert row.checks[1].reason == "Nothing backs «a fee of 5 euros»."
    assert row.steps[-1].output == "fails grounded"
    first, second = service.judge_calls
    assert len(service.seen) == 4
    schema = first.body["response_format"]["json_schema"]["schema"]["properties"]
    assert list(schema) == ["correct", "grounded", "formal", "declined"]
    assert list(schema["formal"]["properties"]) == ["reason", "passed"]
    assert first.prompt.partition("Source 1:")[0] == second.prompt.partition("Source 1:")[0]
    assert "Addresses the customer formally." in first.prompt.partition("Source 1:")[0]


def test_a_rule_for_other_languages_is_met_without_asking(direct, service):
    direct.write("langgap.toml", FORMAL)
    service.checker = lambda seen, check: False
    service.script = answering("five days")
    rows = [ASKED | {"language": language} for language in ("en", "de-CH")]
    found = {row.item.language: results(row)["formal"] for row in direct.ask(rows)}
    assert found == {"en": True, "de-CH": False}
    assert [seen.checks for seen in service.judge_calls] == [["correct"], ["correct", "formal"]]


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("yes", {"correct": None, "grounded": None}),
        (findings(correct=True), {"correct": True, "grounded": None}),
        (
            f"Sure:\n```json\n{findings(correct=True, grounded=False)}\n```",
            {"correct": True, "grounded": False},
        ),
    ],
)
def test_a_check_that_the_judge_passes_over_is_unknown(direct, service, said, expected):
    service.script = answering(WITH_FEE, lambda seen: completion(said))
    [row] = direct.ask([ASKED], checks="correct,grounded")
    assert results(row) == expected
    assert row.status == ("no_verdict" if None in expected.values() else "ok")


@pytest.mark.parametrize(
    ("reply", "gold", "language", "expected"),
    [
        ("Five days.", "five days", "en", True),
        ("in about five days", "five days", "en", True),
        ("five days plus VAT", "five days", "en", False),
        ("5 Tage plus eine Gebühr", "five days", "de", False),
        ("It costs extra.", "- Scan the code.", "en", False),
        ("6 weeks", "five days", "en", True),
        ("Refunds arrive. Five days.", "five days", "en", True),
        ("五天", "five days", "zh", True),
        ("five days for 5 euros", "five days", "en", False),
        ("Yes, for a fee.", "yes", "en", False),
        ("5日です。手数料がかかります。", "5 days", "ja", False),
        ("5 วัน ค่าธรรมเนียม 50 บาท", "5 วัน", "th", False),
        (
            "Scan it. It costs extra.",
            "- Scan the code on the bike.\n- Wait for two beeps.",
            "en",
            False,
        ),
    ],
)
def test_a_reply_is_bare_if_it_says_no_more_than_a_gold_answer(reply, gold, language, expected):
    item = Item("q", language, "p", ASKED["question"], (gold,))
    row = Row(item, 0, (), item.question, (gold,))
    assert is_bare(replace(row, answer=reply), language) is expected


def test_short_answers_are_asked_about_correct_alone_and_still_count_as_grounded(direct, service):
    service.script = answering("five days", lambda seen: completion("yes"))
    [row] = direct.ask([ASKED])
    assert [seen.checks for seen in service.judge_calls] == [["correct"]]
    assert results(row) == {"correct": True, "grounded": True, "language": True}


@pytest.mark.parametrize(
    ("passage", "reply", "is_grounded"),
    [
        ("Refunds take 14 days.", "14 days.", True),
        ("Refunds take 14 days.", "4 days", False),
        ("Refunds take 1.5 days.", "5 days", False),
        ("Refunds take 140 days.", "Refunds take 14", False),
        ("退款需要14天。", "4天", False),
        ("退款需要14天。", "14天", True),
    ],
)
def test_a_part_of_a_number_is_no_copy_of_the_passage(direct, service, passage, reply, is_grounded):
    service.script = answering(reply)
    service.checker = lambda seen, check: False
    [row] = direct.ask([ASKED | {"context": passage}], checks="grounded")
    assert results(row) == {"grounded": is_grounded}
    assert len(service.judge_calls) == (0 if is_grounded else 1)


def test_an_exact_match_spares_only_correct(direct, service):
    direct.write("langgap.toml", FORMAL.replace("German", "en"))
    service.script = answering("five days")
    direct.ask([ASKED], skip_exact=True)
    assert [seen.checks for seen in service.judge_calls] == [["formal"]]


@pytest.mark.parametrize(
    ("sources", "shown"),
    [
        (["Refunds cost a fee."], ["Refunds cost a fee."]),
        (["https://shop.example/refunds"], ["https://shop.example/refunds", PASSAGE]),
        ([], [PASSAGE]),
        ([{"title": "Refunds", "score": 0.93}], ["Refunds\n0.93", PASSAGE]),
        ([{"title": TITLE, "section": TITLE}], [f"{TITLE}\n{TITLE}", PASSAGE]),
    ],
)
def test_sources_that_are_only_names_give_way_to_the_passage(direct, service, sources, shown):
    judged(direct, [{"id": "q", "answer": WITH_FEE, "sources": sources}])
    assert [seen.sources for seen in service.judge_calls] == [shown]


def test_with_no_text_to_go_by_grounded_is_said_to_be_unchecked(direct, service):
    asked = {name: ASKED[name] for name in ("id", "question", "answer")}
    [row] = judged(direct, [{"id": "q", "answer": WITH_FEE, "sources": ["refunds.md"]}], [asked])
    assert ("grounded" in results(row), row.unchecked) == (False, ("grounded",))


def test_nothing_backs_a_reply_whose_search_found_nothing(direct, service):
    asked = [{"id": n, "question": f"Is refund {n} free?", "answer": "five days"} for n in "abc"]
    answers = [
        {"id": "a", "answer": WITH_FEE, "sources": [WITH_FEE]},
        {"id": "b", "answer": WITH_FEE, "sources": []},
        {"id": "c", "answer": WITH_FEE},
    ]
    found = {row.item.id: results(row).get("grounded") for row in judged(direct, answers, asked)}
    assert found == {"a": True, "b": False, "c": None}


def test_a_decline_of_one_clause_is_judged_if_it_brings_a_number(direct, service):
    asked = [ASKED | {"id": n, "question": "Is there a fee after 14 days?"} for n in "ab"]
    answers = [
        {"id": "a", "answer": "The passage does not say so a fee of 30 euros applies."},
        {"id": "b", "answer": "The passage does not say what applies after 14 days."},
    ]
    rows = judged(direct, answers, asked, include_unanswerable=True)
    assert {row.item.id: results(row)["grounded"] for row in rows} == {"a": False, "b": True}
    assert len(service.judge_calls) == 1


def test_every_language_is_held_to_the_same_passages_and_to_a_page_that_it_cites(direct, service):
    (direct.folder / "pages").mkdir()
    for name, text in {"a": "Bikes are red.", "fees": "We keep 5 euros.", "z": PASSAGE}.items():
        direct.write(f"pages/{name}.md", text)
    asked = {"id": "q", "answer": "five days"}
    rows = [
        asked | {"language": "en", "question": ASKED["question"]},
        asked | {"language": "ja", "question": "返金はいつ届きますか？", "answer": "5日"},
    ]
    answers = [
        {"id": "q", "language": "en", "answer": WITH_FEE},
        {
            "id": "q",
            "language": "ja",
            "answer": "5日です。手数料は5ユーロです。",
            "sources": ["help/fees.md"],
        },
    ]
    judged(direct, answers, rows, documents="pages", retrieval="lexical", passages=1)
    assert [seen.sources for seen in service.judge_calls] == [
        [f"File: z\n{PASSAGE}"],
        ["help/fees.md", "File: fees\nWe keep 5 euros.", f"File: z\n{PASSAGE}"],
    ]


def test_a_pivot_is_held_to_the_passage_as_it_was_before_translation(direct, service, deepl):
    german = "Erstattungen kommen in fünf Tagen an. Sie gehen auf die Karte."
    row = ASKED | {"language": "de", "context": german, "question": "Wann kommt das Geld?"}
    service.script = answering(WITH_FEE)
    dataset = direct.write("qa.jsonl", [row])
    options = QaOptions(dataset=dataset, models="openai:m", translation="pivot", translator="deepl")
    stages = translating.translate_inputs, answer_shard, translating.translate_answers, judge_shard
    pass_through(direct.study(QaStudy, options), *stages)
    [seen] = service.judge_calls
    assert (seen.sources, seen.text("Candidate answer")) == ([german], scramble(WITH_FEE))


def test_sources_are_cut_to_the_judges_window_and_the_nearest_stay(direct, service):
    direct.write("langgap.toml", '[models."openai:m"]\ncontext_window = 4096\n')
    sources = [*(f"Bike {n} is red. " * 40 for n in range(30)), PASSAGE]
    service.checker = lambda seen, check: "It adds «a fee»."
    [row] = judged(direct, [{"id": "q", "answer": WITH_FEE, "sources": sources}])
    [seen] = service.judge_calls
    assert seen.sources[-1] == PASSAGE
    assert len(seen.prompt) / 3 + seen.body["max_completion_tokens"] < 4096
    assert row.checks[1].reason == "It adds «a fee». The judge saw only the nearest of the sources."


def test_a_judge_that_finds_its_prompt_too_long_gets_less_of_the_sources(direct, service):
    too_long = error(400, "context_length_exceeded")
    service.script = lambda seen: too_long if len(seen.prompt) > 25_000 else "Yes"
    sources = [*(f"Bike {n} is red. " * 40 for n in range(60)), PASSAGE]
    [row] = judged(direct, [{"id": "q", "answer": WITH_FEE, "sources": sources}])
    assert [seen.sources[-1] for seen in service.judge_calls] == [PASSAGE, PASSAGE]
    assert results(row)["grounded"] is True


def test_a_small_judge_keeps_its_question_and_is_never_asked_for_grounds(direct, service):
    direct.write("langgap.toml", '[models."openai:m"]\ncontext_window = 512\n')
    [row] = judged(direct, [{"id": "q", "answer": WITH_FEE}])
    [seen] = service.judge_calls
    assert seen.prompt.endswith("Reply yes or no.")
    assert row.unchecked == ("grounded",)


def test_the_papers_judge_is_asked_its_one_question(direct, service):
    direct.write("langgap.toml", FORMAL.replace("German", "en"))
    service.script = answering(WITH_FEE, lambda seen: "TRUE")
    [row] = direct.ask([ASKED], prompts="paper")
    [seen] = service.judge_calls
    assert seen.prompt.startswith("Is your answer correct?")
    assert results(row) == {"correct": True, "language": True}


def test_a_panel_asks_on_while_any_check_is_open(direct, service):
    service.script = answering(WITH_FEE)
    service.checker = lambda seen, check: seen.body["model"] == "a" or "It adds «a fee»."
    [row] = direct.ask([ASKED], judge="contains,openai:a,openai:b,openai:c,openai:d,openai:e")
    assert [seen.body["model"] for seen in service.judge_calls] == ["a", "b", "c", "d"]
    assert (results(row)["correct"], row.checks[1].reason) == (True, "It adds «a fee».")


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ("", {"checks": "correct,formal"}, "any of correct, grounded, language. Add"),
        ("", {"checks": "grounded", "judge": "contains"}, "contains cannot check grounded"),
        (FORMAL, {"judge": "none", "min_accuracy": 0.5}, "none cannot check formal"),
        (FORMAL.replace("formal]", "declined]"), {}, "checks.declined: name a rule"),
        (FORMAL.replace("German", "Elvish"), {}, "languages.0: 'Elvish' is not a language"),
        ('[checks.formal]\nrule = " "', {}, "checks.formal.rule: "),
    ],
)
def test_a_check_that_cannot_be_made_is_refused_before_any_call(
    direct, service, settings, options, message
):
    direct.write("langgap.toml", settings)
    with pytest.raises(InputError, match=message):
        direct.ask([ASKED], **options)
    assert not service.seen
