"""Several questions from one passage. The texts are model-written."""

import json
import re
from pathlib import Path

import pytest

from langgap.core.datasets.table import checksum, parse_table
from langgap.core.documents.document import Passage
from langgap.core.models.model import Generation
from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy
from langgap.core.questions.drafts import Draft
from langgap.core.questions.passages import Source, statements
from langgap.core.questions.support import read_reply
from tests.standin import field, written

FEE, TIME = "A [collection](/van) costs 35 euros.", "Refunds take a week to arrive."
PASSAGE = f"{FEE} {TIME} Gift cards are never refunded."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "The daily fee is 12. The limit is 40 GB.",
            ["The daily fee is 12.", "The limit is 40 GB."],
        ),
        (
            "# Returns\n\nDo as follows:\n1. Open your orders\n2. Print the\nlabel\n"
            "```\nrm -rf it all\n```",
            ["1. Open your orders", "2. Print the\nlabel"],
        ),
        ("Can I pay by card? Yes. We take all cards.", ["We take all cards."]),
        ("运费是十元。退货需要七天。", ["运费是十元。", "退货需要七天。"]),
        ("המשלוח עולה עשרה שקלים. ההחזרה בחינם.", ["המשלוח עולה עשרה שקלים.", "ההחזרה בחינם."]),
        ("ค่าส่งห้าสิบบาท คืนสินค้าได้ในเจ็ดวัน", ["ค่าส่งห้าสิบบาท", "คืนสินค้าได้ในเจ็ดวัน"]),
    ],
)
def test_statements_are_sentences_and_items_that_say_something(text, expected):
    assert list(statements(text)) == expected


def reply(draft, question, *spans):
    return read_reply(draft, Generation("id", "ok", written(question, *spans)), None)


def test_a_further_question_must_rest_on_what_earlier_ones_left():
    draft = Draft(Source(Path("a.md"), Passage(1, PASSAGE)), "en")
    second = reply(draft, "What do I pay to have it fetched?", "A collection costs 35").sequel()
    assert second.rest == f"… {TIME} Gift cards are never refunded."
    paraphrase = reply(second, "Is a home pickup free of charge?", "costs 35 euros")
    assert (paraphrase.rejection, paraphrase.sequel()) == ("same_fact", None)
    assert reply(second, "How does a return go?", "35 euros. Refunds take").rejection == "same_fact"
    assert reply(second, "").sequel() is None
    last = reply(second, "When do I get my money back?", "take a week … Gift cards are never")
    assert (last.rejection, last.sequel()) == (None, None)


@pytest.mark.parametrize(
    ("answers", "extent", "expected"),
    [("ab", "2 of 9", 7), ("ab", "2 of 2", 0), ("ab", "3 of 9", None), ("aX", "2 of 9", None)],
)
def test_only_an_unedited_file_of_advice_has_questions_to_come(tmp_path, answers, extent, expected):
    lines = (
        f"Who is {own}?,{answer},model-written by m,{checksum(f'Who is {own}', own)}"
        for own, answer in zip("ab", answers, strict=True)
    )
    rows = "".join(f"{line},{extent}\n" for line in lines)
    (path := tmp_path / "q.csv").write_text(f"question,answer,origin,checksum,extent\n{rows}")
    assert parse_table(path, needs_passages=False)["n_unwritten"] == expected


def writer(seen):
    """Ask about the first fact in sight, and answer from the whole passage."""
    passage = field(seen.prompt, "Passage")
    if "Write one question" in seen.prompt:
        found = re.search(r"The (\w+ of locker \d+) is", passage)
        return f"What is the {found[1]}?" if found else "NONE"
    return re.search(rf"{field(seen.prompt, 'Question')[12:-1]} is (\d+)", passage)[1]


def test_passages_give_their_facts_in_turns_and_are_clusters_in_qa(direct, service):
    service.script = writer
    (direct.folder / "help").mkdir()
    facts = (
        "The code of locker {0} is 7{0}. The fee of locker {0} is 8. The key of locker {0} is 9."
    )
    direct.write("help/a.md", f"{facts.format(101)} That is all that you need.")
    direct.write("help/b.md", facts.format(102).replace(" is 9", " is 9 inches in length"))
    padding = "We are always glad to be of help. Thank you for reading. Do come again soon."
    direct.write("help/c.md", f"The code of locker 103 is 7103. {padding}")
    outcome = direct.langgap("questions", "help", "--model", "openai:m", "--style", "fact")
    assert outcome.status == 0, outcome.err
    rows = map(json.loads, (direct.folder / "questions.jsonl").read_text().splitlines())
    assert [row["answer"] for row in rows] == ["7101", "8", "9", "7102", "8", "9", "7103"]
    assert len(service.seen) == 2 * 7 + 2  # One call finds that a has no more, and one that c has.

    for documents in (None, "help"):
        options = {"models": "openai:m", "retrieval": "lexical", "documents": documents}
        dataset = direct.study(QaStudy, QaOptions(dataset="questions.jsonl", **options)).dataset
        clusters = {item.id: item.passage_id for item in dataset.items["en"]}
        drawn = list(map(clusters.get, dataset.drawn_ids))
        assert [len(set(each)) for each in (drawn, drawn[:3], drawn[3:5])] == [3, 3, 2]


@pytest.mark.parametrize(("is_able", "n_asked"), [(True, "3"), (False, "1")])
def test_a_small_writer_is_asked_once_about_a_passage(
    direct, service, monkeypatch, is_able, n_asked
):
    monkeypatch.setattr("langgap.core.models.model.Backend.can_write_json", is_able)
    flags = ("--model", "openai:m", "--style", "fact", "--plan")
    plan = direct.langgap("questions", direct.write("a.md", PASSAGE), *flags).out
    assert re.search(r"ask +│ openai:m │ +(\d+)", plan)[1] == n_asked
