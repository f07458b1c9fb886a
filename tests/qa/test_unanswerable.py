import json

import pytest

from tests.standin import field, reader

FACTS = {
    "bridge": "The old bridge over the river was built of granite, and it has seven wide arches.",
    "ferry": "The ferry that crosses the lake every morning of the year is called Aurora by all.",
    "tower": "The stone tower stands on the hill, and the old bridge below was opened in May 1901.",
}
BEYOND = {
    "granite": "When was the old bridge opened?",
    "Aurora": "Who is the captain of the ferry?",
    "1901": "How tall is that tower?",
}
COMMAND = ("questions", "help", "--model", "openai:m", "--style", "fact", "--retrieval", "lexical")


def writer(seen):
    if seen.is_judge:
        return reader(seen)
    word = next(each for each in BEYOND if each in seen.prompt)
    if "Write one question" in seen.prompt:
        return BEYOND[word] if "does not give" in seen.prompt else f"What is fact {len(word)} here?"
    question = field(seen.prompt, "Question")
    if "Does the passage give" not in seen.prompt:
        return word
    if "tall" in question:
        return "Perhaps."
    return "Yes" if "opened" in question and "1901" in seen.prompt else "No"


@pytest.fixture(autouse=True)
def folder(direct, service):
    service.script = writer
    (direct.folder / "help").mkdir()
    for name, text in FACTS.items():
        direct.write(f"help/{name}.md", text)


@pytest.mark.slow
@pytest.mark.parametrize("out", ["q.jsonl", "q.xlsx"])
def test_a_question_that_any_file_answers_is_dropped_and_qa_reads_the_rest(direct, service, out):
    outcome = direct.langgap(*COMMAND, "--count", 4, "--unanswerable", 0.5, "--out", out)
    assert outcome.status == 0, outcome.err
    assert dict(
        direct.sql("select question, rejection from generated_questions where is_impossible")
    ) == {
        BEYOND["granite"]: "answered_in_documents",
        BEYOND["Aurora"]: None,
        BEYOND["1901"]: "not_confirmed",
    }
    assert f"langgap qa --dataset {out} --include-unanswerable" in outcome.out
    flags = ("--documents", "help", "--retrieval", "lexical", "--judge", "none")
    plan = direct.qa(out, *flags, "--plan")
    assert "1 unanswerable ones are left out (--include-unanswerable keeps them)" in plan.err
    direct.qa(out, *flags, "--include-unanswerable")
    query = "select hallucination_rate, n_unanswerable, needless_decline_rate, n_answerable"
    assert direct.one(f"{query} from qa_accuracy") == (1, 1, 0, 2)


def test_a_question_that_its_own_passage_answers_is_dropped_before_any_search(direct, service):
    service.script = lambda seen: "Yes" if "Does the passage give" in seen.prompt else writer(seen)
    direct.langgap(*COMMAND, "--count", 1, "--unanswerable", 1)
    checks = [seen.prompt for seen in service.seen if "Does the passage give" in seen.prompt]
    assert [sum(fact in prompt for fact in FACTS.values()) for prompt in checks] == [1, 1, 1]


def test_without_the_flag_the_file_has_no_mark_and_nothing_is_checked(direct, service):
    direct.langgap(*COMMAND, "--count", 1)
    [row] = map(json.loads, (direct.folder / "questions.jsonl").read_text().splitlines())
    assert ("is_impossible" in row, len(service.seen)) == (False, 2)


def test_a_plan_counts_the_checks_and_makes_no_call(direct, service):
    outcome = direct.langgap(*COMMAND, "--count", 2, "--unanswerable", 0.5, "--plan")
    assert (outcome.status, service.seen) == (0, [])
    assert "confirm" in outcome.out


@pytest.mark.parametrize(
    ("flags", "message"),
    [((1.5,), "a share from 0 to 1"), ((0.5, "--language", "th"), "Use --retrieval hybrid")],
)
def test_a_check_that_could_find_nothing_is_refused(direct, service, flags, message):
    outcome = direct.langgap(*COMMAND, "--unanswerable", *flags)
    assert (outcome.status, service.seen) == (2, [])
    assert message in outcome.err
