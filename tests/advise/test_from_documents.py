import json
import re

import pytest

from tests.advise.world import PRICES
from tests.standin import error, judge
from tests.standin_translation import scramble

FLAGS = ("--models", "openai:small", "--translator", "deepl", "--retrieval", "lexical")
FLAGS += ("--style", "fact")
GERMAN = ("--languages", "de", "--passages", 2, "--margin", 0.3, *FLAGS)
FILLER = (
    "Customers may leave their bags in it for a whole day, and the staff at the desk will gladly "
    "help anyone who has trouble with the door or has forgotten what they left inside."
)


def helpdesk(seen):
    """Write questions on lockers, and answer them in English alone."""
    prompt = seen.prompt
    if seen.is_about_declining or "Does the passage give" in prompt:
        return "No"
    if seen.is_judge:
        return judge(seen)
    if "Write one question" in prompt:
        number = re.search(r"locker (\d+)", prompt)[1]
        return (
            f"Who built locker {number}?" if "does not give" in prompt else f"What opens {number}?"
        )
    asked = re.search(r"What opens (\d+)", prompt)
    return str(10_000 + int(asked[1])) if asked else "unanswerable"


@pytest.fixture
def help_centre(direct, service, deepl):
    (direct.folder / "help").mkdir()
    for number in range(100, 160):
        text = f"The code of locker {number} is {10_000 + number}. {FILLER}"
        direct.write(f"help/{number}.md", text)
    direct.write("langgap.toml", PRICES)
    service.script = helpdesk
    return direct


@pytest.mark.slow
def test_questions_are_written_translated_raced_and_can_be_passed_back(help_centre, service, deepl):
    first = help_centre.langgap("advise", "help", *GERMAN, "--max-sample", 30)
    assert first.status == 0, first.err
    path = help_centre.processed / "questions" / "help.jsonl"
    early = {json.loads(line)["id"] for line in path.read_text().splitlines()}
    outcome = help_centre.langgap("advise", "help", *GERMAN)
    written = [json.loads(line) for line in path.read_text().splitlines()]
    n_unanswerable = sum(row["is_impossible"] for row in written)
    assert (len(early), len(written)) == (30, 60)
    assert early < {row["id"] for row in written}
    assert 2 <= n_unanswerable <= 15
    assert len({seen.prompt for seen in service.seen}) == len(service.seen)
    assert scramble("What opens 100?") in deepl.texts
    query = "select verdict, translation, accuracy, hallucination_rate, is_test_translated"
    assert help_centre.one(f"{query} from serving_advice") == ("within", "pivot", 1, 0, True)
    for words in ("written by a model", f"--questions {path}", "translated by machine (deepl)"):
        assert words in outcome.out
    assert "write-answer" in help_centre.column("select stage from costs")

    n_calls = len(service.seen)
    again = help_centre.langgap("advise", "./help/", *GERMAN, "--questions", path)
    assert (again.status, len(service.seen)) == (0, n_calls)
    assert f"those of {path}" in again.out
    caveat = f"{len(written)} questions and their answers are unedited"
    assert (outcome.out.count(caveat), again.out.count(caveat)) == (1, 1)
    assert help_centre.report().count("as written by a model") == 1
    assert help_centre.column("select documents from serving_advice") == [
        str(help_centre.folder.resolve() / "help")
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["questions.csv", "questions.xlsx"])
def test_answers_like_formulas_or_lists_come_back_from_a_sheet(help_centre, service, name):
    golds = ["+44 20 7946 0000", "-18 degrees", "@lockers", "007", "=A1", "[200, 204]", '["a1"]']
    (help_centre.folder / "odd").mkdir()
    for number, gold in enumerate(golds):
        help_centre.write(
            f"odd/{number}.md", f"- The code of locker 10{number} is {gold}. {FILLER}"
        )
    service.script = lambda s: golds[int(r) - 10_100] if (r := helpdesk(s)).isdigit() else r
    flags = ("--sample", 7, "--unanswerable", 0, "--translation", "none", "--audit", 0)
    outcome = help_centre.langgap("advise", "odd", *GERMAN, *flags, "--out", name)
    assert outcome.status == 0, outcome.err
    query = "select unnest(gold_answers) from qa_results where language = 'en'"
    assert sorted(help_centre.column(query)) == sorted(golds)


@pytest.mark.slow
def test_no_documents_are_translated_for_a_language_without_a_test(help_centre, service, deepl):
    service.script = lambda seen: error(400) if seen.body["model"] == "mid" else helpdesk(seen)
    flags = ("--max-sample", 10, "--test-translator", "openai:mid", "--judge", "none")
    assert help_centre.langgap("advise", "help", *GERMAN, *flags).status == 1
    assert (help_centre.one("select reason from serving_advice"), deepl.seen) == (
        "too_many_failed",
        [],
    )


@pytest.mark.slow
def test_advice_tells_of_a_translated_reference_and_of_unscored_questions(help_centre, service):
    service.script = lambda s: error(400) if scramble("opens 100") in s.prompt else helpdesk(s)
    asked = (scramble(f"What opens {number}?") for number in range(100, 120))
    rows = [{"language": "de", "question": question, "answer": "10100"} for question in asked]
    flags = ("--questions", help_centre.write("de.jsonl", rows), "--translation", "none")
    outcome = help_centre.langgap("advise", "help", *GERMAN, *flags, "--judge", "none")
    assert "The questions in English were translated by machine (deepl)" in outcome.out
    assert "German: 1 of 20 questions could not be scored" in outcome.out
    assert help_centre.one("select is_test_translated from serving_advice")


@pytest.mark.slow
def test_a_plan_gives_the_least_and_the_most_and_writes_nothing(help_centre, service, deepl):
    outcome = help_centre.langgap("advise", "help", *GERMAN, "--plan")
    lines = [line.replace("│", " ").split() for line in outcome.out.splitlines()]
    calls = {line[1]: int(line[2].replace(",", "")) for line in lines if line[:1] == ["at"]}
    assert "Cost in EUR" in outcome.out
    [test] = [line for line in lines if line[:1] == ["translate-test"]]
    assert int(test[7].replace(",", "")) > 60 * 60  # Characters of questions.
    assert 2 * 60 < calls["least"] < calls["most"]
    assert (service.seen, deepl.seen, list(help_centre.processed.glob("questions/*"))) == ([],) * 3


@pytest.mark.slow
def test_a_plan_and_a_remedy_allow_for_questions_that_fail_their_checks(help_centre, service):
    fails = re.compile(r"locker 1\d[0-6].*Write one question", re.DOTALL)
    service.script = lambda seen: "Hm" if fails.search(seen.prompt) else helpdesk(seen)
    flags = ("--languages", "de", "--passages", 2, "--translation", "pivot", "--margin", 0.02)
    flags += (*FLAGS, "--max-sample", 12, "--unanswerable", 0)
    plan = help_centre.langgap("advise", "help", *flags, "--plan").out
    most = dict(re.findall(r"│ ([a-z-]+) +│ \S+ +│ +(\d+)", plan))
    outcome = help_centre.langgap("advise", "help", *flags)
    made = dict(help_centre.sql("select stage, sum(n_calls) from costs group by stage"))
    assert made["write-question"] > 12
    assert {stage: n for stage, n in made.items() if n > int(most[stage])} == {}
    n_failed = made["write-question"] - 12
    # A page has two sentences, and gives no second question where its first is unreadable.
    assert f"has at most {2 * (60 - n_failed)}. Add documents" in " ".join(outcome.out.split())


@pytest.mark.parametrize("flag", ["--max-sample", "--sample"])
def test_a_trial_too_small_for_a_pass_is_told_before_any_call(help_centre, service, caplog, flag):
    told = []
    service.script = lambda seen: told.append(caplog.text) or error(401)
    with caplog.at_level("INFO", "langgap"):
        help_centre.langgap("advise", "help", *FLAGS, "--languages", "de", flag, 40)
    assert "With 40 questions, no option can be shown to be within 5 points" in told[0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--languages", "de"), "no option can be shown to be within 5 points"),
        (("--languages", "de", "--sample", "all"), "far behind, give --sample "),
        (("--languages", "de", "--margin", 0.3, "--min-accuracy", 0.99), "more than 99% of"),
        (("--languages", "sw", "--margin", 0.3), "Swahili"),
        (("--languages", "en", "--margin", 0.3), "nothing to choose"),
        ((), "--languages must be those of your users"),
        (("--languages", "de", "--translation", "full"), "any of none, pivot, documents"),
        (("--languages", "de", "--dataset", "xquad"), "--dataset"),
    ],
)
def test_what_cannot_end_in_advice_is_refused_before_any_call(help_centre, service, flags, message):
    outcome = help_centre.langgap("advise", "help", *FLAGS, *flags)
    assert (outcome.status, service.seen) == (2, [])
    assert message in outcome.err
