import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langgap.core.text.messages import fenced, fill
from tests.project import question
from tests.standin import reader

MARKS = "{question} {{ x }} {% if %} $HOME \\1 '; drop table runs; --"


@pytest.mark.parametrize("window", [100_000, 2000], ids=["strong judge", "simple judge"])
def test_template_marks_in_users_text_arrive_unchanged(direct, service, window):
    direct.write("langgap.toml", f'[models."openai:m"]\ncontext_window = {window}')
    service.script = lambda seen: "No" if seen.is_judge else f"answer {MARKS}"
    direct.ask([question(1, context=f"context {MARKS}", question=f"question {MARKS}")])
    asked, judged = service.seen
    assert f"context {MARKS}" in asked.prompt
    assert f"question {MARKS}" in asked.prompt
    assert f'"answer {MARKS}"' in judged.prompt


@settings(derandomize=True)
@given(st.text(alphabet='"{}a \n'))
def test_no_text_can_close_its_own_fence_or_be_expanded(text):
    fence = re.match('"+', fenced(f"a{text}"))[0]
    assert fenced(text) in (f"{fence} {text} {fence}", f"{fence}{text}{fence}")
    assert fence not in text
    assert fill("{a}|{b}", a=text, b="x") == f"{text}|x"


def test_the_judge_gets_the_question_and_all_gold_answers_at_once(direct, service):
    row = question(1, answers=["other", "word1"])
    del row["answer"]
    direct.qa([row])
    [judged] = service.judge_calls
    assert all(text in judged.prompt for text in ("Question 1", "other", "word1"))
    assert direct.one("select is_correct from qa_results") is True


def test_the_papers_judge_is_asked_per_gold_answer_and_read_by_substring(direct, service):
    row = question(1, answers=["Oslo", "Bergen"])
    del row["answer"]
    replies = {"Oslo": "FALSE", "Bergen": "FALSE. The true answer is Bergen."}
    service.script = lambda seen: next((r for g, r in replies.items() if g in seen.prompt), "Rome")
    direct.qa([row], "--prompts", "paper")
    assert service.seen[0].prompt.startswith("Here is context for the question: ")
    assert len(service.judge_calls) == 2
    assert direct.one("select is_correct from qa_results") is True


def test_a_users_templates_replace_only_what_they_give(direct, service):
    direct.write(
        "mine.toml",
        'answer_system = "Be brief."\nanswer = \'{"in": "{language}"} {question} {context}\'',
    )
    service.script = lambda seen: reader(seen) if seen.is_judge else "word1"
    direct.qa([question(1, "he")], "--prompts", "mine.toml")
    system, user = service.seen[0].body["messages"]
    assert system == {"role": "system", "content": "Be brief."}
    assert user["content"].startswith('{"in": "Hebrew"} Question 1')
    assert direct.one("select accuracy from qa_accuracy") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('answer = "{question}"', "add {context}"),
        ('answer = "{question} {context} {answer}"', "{answer} is not a placeholder"),
        ('jugde = "x"', "'jugde' is not a template"),
        ("answer = ", "not valid TOML"),
    ],
)
def test_a_faulty_template_is_named(direct, service, text, message):
    outcome = direct.qa([question(1)], "--prompts", direct.write("mine.toml", text), status=2)
    assert "mine.toml" in outcome.err
    assert message in outcome.err
    assert not service.seen
