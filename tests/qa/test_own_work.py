"""A translator never marks its own work. The shop and its German are model-written."""

import re

import pytest

from tests.standin import error, field, judge
from tests.standin_translation import translation_source

DAYS = {"Monday": "Montag", "Tuesday": "Dienstag", "Thursday": "Donnerstag", "Friday": "Freitag"}
PHRASES = {
    "On which day does shop": "An welchem Tag öffnet Laden",
    "open?": "denn?",
    "Which code opens door": "Welcher Code öffnet die Tür",
    " on ": " am ",
    **DAYS,
}
ENGLISH = {german: english for english, german in PHRASES.items()}
SWAPS = [("Tuesday", "Thursday"), ("Dienstag", "Donnerstag")]
SWAPPED = {one: other for pair in SWAPS for one, other in (pair, pair[::-1])}
# Of every 18 shops, 7 open on a day that the translator swaps, which leaves 61%.
WEEK = ["Tuesday", "Monday", "Thursday", "Friday"] * 3 + ["Tuesday"] + ["Monday"] * 5
PRICES = """
models."openai:m" = {input_price = 1, output_price = 1}
models."openai:judge" = {input_price = 1, output_price = 1}
models."openai:swapper" = {input_price = 1, output_price = 1}
"""
HELPERS = ("--languages", "de", "--translator", "openai:swapper", "--sample", "all")
SERVING = (*HELPERS, "--context-language", "en", "--translation", "none,pivot")
JUDGE = ("--judge", "openai:judge")
SHARES = """
    select translation, (count(*) filter (is_served), count(*) filter (not is_served))
    from qa_results where language = 'de' group by all
"""


def reworded(text, words):
    return re.sub("|".join(map(re.escape, words)), lambda found: words[found[0]], text)


def world(seen):
    """A faulty translator, a judge that reads both languages, and a model that is always right."""
    prompt = seen.prompt
    if source := translation_source(prompt):
        return reworded(reworded(source, ENGLISH if "from German" in prompt else PHRASES), SWAPPED)
    if seen.is_judge:
        gold, answer = (field(prompt, f"{each} answer") for each in ("Correct", "Candidate"))
        return "Yes" if reworded(answer, ENGLISH) == gold else judge(seen)
    asked, passage = field(prompt, "Question"), reworded(field(prompt, "Passage"), ENGLISH)
    question = reworded(asked, ENGLISH)
    if "code" in question:
        return re.search(rf"(\d+) on {question.split()[-1][:-1]}", passage)[1]
    day = passage.rstrip(".").split()[-1]
    if listed := re.search(rf"^(\w)\. (?:{day}|{DAYS[day]})$", prompt, re.MULTILINE):
        return listed[1]
    return day if question == asked else DAYS[day]


def vetter(seen):
    pairs = re.findall(r'^"(.*)" became "(.*)"$', seen.prompt, re.MULTILINE)
    is_same = all(reworded(new, ENGLISH) == old for old, new in pairs)
    return "Same." if is_same else "**Different**: the day."


def shops(count=18, **more):
    return [
        {
            "id": str(number),
            "context": f"Shop {number} opens on {WEEK[number % 18]}.",
            "question": f"On which day does shop {number} open?",
            "answer": WEEK[number % 18],
            **more,
        }
        for number in range(count)
    ]


def doors():
    """Here the day is in the question, and the gold answer is a number."""
    codes = {day: 100 + place for place, day in enumerate(DAYS)}
    listed = ", ".join(f"{code} on {day}" for day, code in codes.items())
    return [
        {
            "id": str(number),
            "context": f"Door {number} takes {listed}.",
            "question": f"Which code opens door {number} on {day}?",
            "answer": str(codes[day]),
        }
        for number, day in enumerate(WEEK)
    ]


@pytest.fixture
def shop(direct, service):
    service.script, service.vetter = world, vetter
    return direct


def test_a_pivot_is_not_advised_for_agreeing_with_its_own_translator(shop):
    shop.write("langgap.toml", PRICES)
    questions = ("--questions", shop.write("shops.jsonl", shops(180)), "--models", "openai:m")
    routes = ("--translation", "none,pivot", "--all-options")

    outcome = shop.langgap("advise", *questions, *HELPERS, *JUDGE, *routes)

    assert outcome.status == 0, outcome.err
    assert dict(shop.sql(SHARES)) == {"none": (180, 0), "pivot": (110, 70)}
    verdicts = shop.sql("select translation, verdict from serving_options where language = 'de'")
    assert dict(verdicts) == {"none": "within", "pivot": "behind"}
    assert shop.column("select translation from serving_advice") == ["none"]
    assert shop.column("select distinct cause from qa_failures") == ["lost_in_translation"]
    assert "test_answer" not in shop.column("select kind from translations")
    assert shop.one("select count(f1) from qa_results where language = 'de'") == 0


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ((*JUDGE, "--translation", "partial"), {"partial": (11, 7)}),
        ((*JUDGE, "--translation", "partial", "--skip-exact"), {"partial": (11, 7)}),
        (
            (*JUDGE, "--translation", "none,pivot", "--context-language", "en", "--skip-exact"),
            {"none": (18, 0), "pivot": (11, 7)},
        ),
    ],
)
def test_every_route_is_held_to_the_original_gold_answers(shop, flags, expected):
    shop.qa(shops(), *HELPERS, *flags)
    assert dict(shop.sql(SHARES)) == expected


@pytest.mark.parametrize("grader", ["contains", "none"])
@pytest.mark.parametrize("flags", [SERVING, (*HELPERS, "--translation", "partial")])
def test_a_grader_of_words_scores_only_what_translation_leaves_as_it_is(shop, grader, flags):
    number = doors()[1] | {"id": "door"}
    shop.qa([*shops(), number], *flags, "--judge", grader, status=1)

    assert set(dict(shop.sql(SHARES)).values()) == {(1, 0)}
    detail = shop.one("select distinct detail from qa_results where status <> 'ok'")
    assert "takes a model as --judge" in detail


def test_the_few_gold_answers_that_are_numbers_give_a_translated_test_no_f1(shop):
    shop.qa([*shops(4), doors()[1] | {"id": "door"}], *SERVING, *JUDGE)
    scores = shop.sql("select f1, exact_match from qa_accuracy where language = 'de'")
    assert scores == [(None, None)] * 2


def test_a_rule_on_a_panel_has_no_vote_across_languages(shop):
    shop.qa(shops(4), *SERVING, "--judge", "contains,openai:judge,openai:m")
    assert dict(shop.sql(SHARES)) == {"none": (4, 0), "pivot": (2, 2)}
    query = "select count(is_correct) from judge_votes where member = 'contains' and language = ?"
    assert shop.one(f"{query} and subject = 'answer'", "de") == 0


def test_the_original_gold_answer_is_no_reply_in_the_users_language(shop, service):
    gold = "within thirty days of the day on which the parcel was delivered to you"
    service.script = lambda seen: gold if "Passage:" in seen.prompt else world(seen)
    shop.qa(shops(2, answer=gold), *HELPERS, *JUDGE, "--skip-exact", "--context-language", "en")
    assert shop.column("select cause from qa_failures") == ["wrong_language"] * 2


@pytest.mark.parametrize(
    ("rows", "flags", "n_faithful"),
    [
        (doors(), JUDGE, 11),
        (doors(), ("--judge", "none"), 11),
        (shops(choices=list(DAYS)), (), 0),
    ],
)
def test_a_pivot_gains_nothing_by_undoing_a_spoiled_question(
    shop, service, rows, flags, n_faithful
):
    shop.qa(rows, *SERVING, *flags, status=1)

    assert dict(shop.sql(SHARES)) == {"none": (n_faithful, 0), "pivot": (n_faithful, 0)}
    detail = shop.one("select distinct detail from qa_results where status <> 'ok'")
    assert "has changed in translation" in detail
    assert sum(seen.is_vetting for seen in service.seen) == 18


def test_only_a_pivot_through_the_tests_translator_needs_its_questions_checked(shop, service):
    service.vetter = lambda seen: error(400)
    shop.qa(doors()[1:2], *SERVING, *JUDGE, status=1)
    assert dict(shop.sql(SHARES)) == {"none": (1, 0), "pivot": (0, 0)}


@pytest.mark.parametrize(
    ("finding", "n_asked", "is_told"),
    [
        ('```json\n{"verdict": "different", "change": "the day"}\n```', 0, False),
        ("Answer: different. The day has changed.", 0, False),
        ("Different: same shop, another day.", 0, False),
        ("Result: same", 1, False),
        ('{"different": false}', 1, True),
        ("Yes", 1, True),
    ],
)
def test_a_finding_may_have_a_label_and_an_unread_one_is_told(
    shop, service, finding, n_asked, is_told
):
    service.vetter = lambda seen: finding
    outcome = shop.qa(doors()[1:2], *SERVING, *JUDGE, status=1 - n_asked)
    assert dict(shop.sql(SHARES))["none"] == (n_asked, 0)
    assert ("asked unchecked" in outcome.err) == is_told


def test_questions_that_no_one_is_asked_lower_no_cost_and_start_no_other_option(shop):
    shop.write("langgap.toml", PRICES)
    rows = shops(9) + [each | {"id": f"door {each['id']}"} for each in doors()[-5:]]
    questions = ("--questions", shop.write("shops.jsonl", rows), "--models", "openai:m")

    shop.langgap("advise", *questions, *HELPERS, "--judge", "contains", "--margin", 0.5)

    tried = shop.sql("select translation, monthly_cost from serving_options where is_tried")
    assert tried == [("none", pytest.approx(1.1))]


def test_a_test_that_has_lost_too_many_questions_starts_no_other_option(shop):
    questions = ("--questions", shop.write("doors.jsonl", doors()), "--models", "openai:m")
    shop.langgap("advise", *questions, *HELPERS, *JUDGE, "--margin", 0.2)
    assert shop.column("select translation from serving_options where is_tried") == ["none"]


def test_documents_that_were_paid_for_and_answered_nothing_have_no_cost_per_question(shop, service):
    def script(seen):
        return error(400) if "Shop 0" in (translation_source(seen.prompt) or "") else world(seen)

    service.script = script
    shop.write("langgap.toml", PRICES)
    (shop.folder / "help").mkdir()
    rows = shops(2)
    for row in rows:
        shop.write(f"help/{row['id']}.md", row.pop("context"))
    folder = ("--documents", "help", "--retrieval", "lexical", "--context-language", "en")

    shop.qa(rows, *HELPERS, *JUDGE, *folder, "--translation", "none,documents", status=1)

    query = "select cost_per_question from qa_serving_costs where translation = 'documents'"
    assert shop.one(query) is None


def test_the_papers_method_keeps_its_translated_gold_answers(shop, service):
    def script(seen):
        if source := translation_source(seen.prompt):
            return reworded(reworded(source, PHRASES), SWAPPED)
        return "TRUE" if seen.is_judge else "Tuesday"

    service.script = script
    shop.qa(shops(1), *HELPERS, "--translation", "partial", "--prompts", "paper", "--audit", 0)
    assert shop.one("select gold_answers, exact_match from qa_results") == (["Donnerstag"], 1)
