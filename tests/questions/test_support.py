"""Questions as customers ask them. The pages are model-written."""

import json
import re
from pathlib import Path

import pytest

from langgap.core.documents.document import Passage
from langgap.core.models.model import Generation
from langgap.core.qa.causes import Evidence
from langgap.core.questions.drafts import Draft
from langgap.core.questions.passages import Product, Source
from langgap.core.questions.support import read_reply
from langgap.core.questions.writing import question_fault
from tests.standin import written

PASSAGE = "Open [your orders](/orders) and choose **Return**. A home collection costs 35 euros."
ASKED = "How do I send my Larkmoor sofa back?"
COST = "costs 35 euros"


def read(text, language="en", **reply):
    draft = Draft(Source(Path("a.md"), Passage(1, PASSAGE)), language)
    return read_reply(draft, Generation("id", "ok", text, **reply), Product("Larkmoor", True))


def one_point(question, point):
    return json.dumps({"question": question, "points": [{"span": COST, "point": point}]})


def test_the_points_become_one_gold_answer_whatever_surrounds_the_json():
    draft = read(f"Sure!\n```json\n{written(ASKED, 'Open your orders … Return', COST)}\n```")
    assert (draft.rejection, draft.question) == (None, ASKED)
    assert draft.answer == "- Open your orders … Return\n- costs 35 euros"


def test_a_question_in_another_language_than_its_page_is_given_its_product():
    draft = read(one_point("ソファの引き取りは有料ですか？", "引き取りは35ユーロです。"), "ja")
    assert (draft.rejection, draft.question) == (None, "Larkmoor: ソファの引き取りは有料ですか？")


@pytest.mark.parametrize(
    ("reply", "rejection"),
    [
        (written(ASKED, COST, "We refund you at once"), "answer_not_in_passage"),
        (written(ASKED, "..."), "answer_not_in_passage"),
        (one_point(ASKED, "It costs 45 euros."), "answer_not_in_passage"),
        (written(ASKED, *[COST] * 6), "answer_too_long"),
        (one_point(ASKED, "Das kostet dich nicht viel, wenn wir es abholen."), "wrong_language"),
        (written(""), "nothing_to_ask"),
        (written(ASKED), "unreadable"),
        (json.dumps({"question": ASKED, "points": [COST]}), "unreadable"),
        (json.dumps({"question": ASKED, "points": 3}), "unreadable"),
        (ASKED, "unreadable"),
    ],
)
def test_a_faulty_reply_is_rejected_with_its_reason(reply, rejection):
    assert read(reply).rejection == rejection


def test_a_reply_that_ends_within_its_json_is_cut_off():
    assert read(written(ASKED, COST, COST)[:-30], is_chopped=True).rejection == "cut_off"


@pytest.mark.parametrize(
    ("question", "language", "fault"),
    [
        ("What does this page say about returns?", "en", "not_standalone"),
        ("Was kostet laut dem Text die Abholung?", "de", "not_standalone"),
        ("このページによると、返品の費用はいくらですか？", "ja", "not_standalone"),
        ("How do I change the text of the page title?", "en", None),
        ("Can Larkmoor Home Collection Be Free?", "th", "wrong_language"),
        ("What does Larkmoor Home Collection cost in Berlin?", "de", "wrong_language"),
        ("איך מחזירים ספה של Larkmoor?", "he", None),
    ],
)
def test_a_question_of_either_style_stands_alone_in_its_language(question, language, fault):
    source = Source(Path("a.md"), Passage(1, PASSAGE))
    assert question_fault(Draft(source, language, question=question)) == fault


def test_the_passage_shows_whether_a_search_found_points_that_are_no_span():
    evidence = Evidence(ASKED, ("- Go to the orders.\n- Pay for the pickup.",), PASSAGE, "en")
    assert evidence.is_in(f"Returns. {PASSAGE}", PASSAGE.__contains__) is True
    assert evidence.is_in("Our tables are made of oak.", PASSAGE.__contains__) is False


def writer(seen):
    if "Does the passage give" in seen.prompt:
        return "No"
    if seen.is_judge:
        return "Yes"
    number = re.search(r"locker (\d+)", seen.prompt)[1]
    if not seen.is_writing:
        return "Turn the red key, and then pull the handle."
    if '"points"' not in seen.prompt:
        return json.dumps({"question": f"Who built locker {number}?"})
    asked = ["How do I get into", "Can I unlock", "Why is my key stuck in", "What if I lose"]
    return written(
        f"{asked[int(number) % 4]} locker {number}?", f"locker {number}", "pull the handle"
    )


@pytest.fixture
def lockers(direct, service):
    service.script = writer
    (direct.folder / "help").mkdir()
    for number in range(100, 104):
        text = f"To open locker {number} at any hour, turn the red key twice, and then pull the"
        direct.write(
            f"help/{number}.md", f"# Storage\n\n{text} handle of your Boxwell towards you."
        )
    return direct


def test_each_question_takes_one_call_that_knows_its_product(lockers, service):
    flags = ("--model", "openai:m", "--count", 4, "--unanswerable", 0.25, "--retrieval", "lexical")
    outcome = lockers.langgap("questions", "help", *flags)
    assert "--include-unanswerable --prompts support" in " ".join(outcome.out.split())
    rows = map(json.loads, (lockers.folder / "questions.jsonl").read_text().splitlines())
    golds = [f"- locker {number}\n- pull the handle" for number in (100, 101, 102)]
    assert sorted(row["answer"] for row in rows) == ["", *golds]
    writing = [seen for seen in service.seen if seen.is_writing]
    assert (len(writing), len(service.seen)) == (4, 4 + 2)  # Two confirm the unanswerable one.
    for seen in writing:
        assert (seen.text("Document"), '"Boxwell"' in seen.prompt) == ("Storage", True)
        assert seen.body["response_format"]["type"] == "json_schema"


def test_advice_asks_for_whole_replies_also_when_the_file_comes_back(lockers, service):
    flags = ("advise", "help", "--models", "openai:a,openai:b", "--languages", "en", "--audit", 0)
    flags += ("--retrieval", "lexical", "--max-sample", 3, "--unanswerable", 0)

    def wording(*more):
        outcome = lockers.langgap(*flags, *more)
        assert outcome.status == 0, outcome.err
        query = "select prompts from qa_conditions join runs using (run_id)"
        return lockers.column(f"{query} order by runs.started_at desc")[0]

    assert wording("--out", "q.csv") == "support"
    n_calls = len(service.seen)
    assert (wording("--questions", "q.csv"), len(service.seen)) == ("support", n_calls)
    assert wording("--questions", "q.csv", "--prompts", "default") == "default"
