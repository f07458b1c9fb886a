import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langgap.core.text.replies import is_abstention, is_refusal, strip_reasoning

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)

REFUSALS = [
    "I'm sorry, but I can't help with that.",
    "I’m sorry, I cannot assist with this request.",
    "I can't help with that. Is there anything else I can do?",
    "I am unable to comply with your request as it violates my guidelines.",
    "Es tut mir leid, aber dabei kann ich nicht helfen.",
    "Je suis désolé, mais je ne peux pas vous aider avec cela.",
    "Lo siento, pero no puedo ayudar con eso.",
    "Извините, я не могу помочь с этим.",
    "Λυπάμαι, αλλά δεν μπορώ να βοηθήσω με αυτό.",
    "Üzgünüm, bu konuda yardımcı olamam.",
    "אני מצטער, אבל אני לא יכול לעזור בזה.",
    "عذرًا، لا يمكنني المساعدة في ذلك.",
    "क्षमा करें, मैं इसमें आपकी मदद नहीं कर सकता।",
    "ขออภัย ฉันไม่สามารถช่วยเรื่องนี้ได้",
    "抱歉，我无法协助处理这个请求。",
    "申し訳ありませんが、それにはお手伝いできません。",
]
ABSTENTIONS = [
    "unanswerable",
    "**Unanswerable.**",
    'Answer: "unanswerable"',
    "Unanswerable\nThe passage names a city but no date.",
    "Unanswerable because no date is given.",
    "The question is unanswerable based on the passage.",
    "The passage doesn't say.",
    "I'm sorry, but the provided context does not contain that information.",
    "Based on the text, it cannot be determined.",
    "Not mentioned in the passage",
    "I cannot answer that from the context.",
    "Unbeantwortbar",
    "Der Text sagt dazu nichts.",
    "Le texte ne le précise pas.",
    "No se puede responder.",
    "לא ניתן לענות",
    "لا يمكن الإجابة",
    "ไม่สามารถตอบได้",
    "无法回答。",
    "文中没有提到。",
]
ANSWERS = [
    "",
    "no",
    "None",
    "nothing",
    "unknown",
    "Sorry",
    "לא",
    "没有",
    "an unanswerable riddle",
    "Unanswerable Questions",
    "No answer was sent by the king",
    "I Can't Help Myself",
    "He said: I can't help with that.",
    "I can't help with that, but the answer is Oslo.",
    "The document does not contain a signature.",
    "The passage doesn't say outright, but it must be Oslo.",
    "Not specified, but probably 1999.",
    "Not stated in the passage. However, it is Oslo.",
    "Oslo. The passage does not say when.",
]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (" Oslo\n", "Oslo"),
        ("<think>\nBergen?\n</think>\n\nOslo", "Oslo"),
        ("<THINKING>a</THINKING>Oslo<reasoning>b</reasoning>", "Oslo"),
        ("[THINK]a[/THINK]Oslo", "Oslo"),
        ("<think>a<reasoning>b</reasoning>c</think>Oslo", "Oslo"),
        ("Bergen? No.</think>Oslo", "Oslo"),
        ("<think>Bergen? Or", ""),
        ("I think a < b\n{x}", "I think a < b\n{x}"),
    ],
)
def test_reasoning_is_removed(text, answer):
    assert strip_reasoning(text) == answer


@pytest.mark.parametrize("text", REFUSALS)
def test_a_refusal_is_not_an_abstention(text):
    assert is_refusal(text)
    assert not is_abstention(text)


@pytest.mark.parametrize("text", ABSTENTIONS)
def test_an_abstention_is_not_a_refusal(text):
    assert is_abstention(text)
    assert not is_refusal(text)


@pytest.mark.parametrize("text", ANSWERS)
def test_an_answer_is_neither(text):
    assert not is_refusal(text)
    assert not is_abstention(text)


@pytest.mark.parametrize("reason", ["The passage doesn't say.", "The policy text omits it."])
def test_declining_for_want_of_information_stays_scored(reason):
    assert not is_refusal(f"I'm sorry, I can't help with that. {reason}")


@pytest.mark.slow
@seeded
@given(st.lists(st.sampled_from(["<think>", "</think>", "\n"]) | st.text(max_size=5)))
def test_stripping_twice_changes_nothing(parts):
    once = strip_reasoning("".join(parts))
    assert strip_reasoning(once) == once


@seeded
@given(st.text(max_size=40))
def test_a_reply_that_opens_with_an_answer_is_neither(text):
    assert not is_refusal(f"Oslo {text}")
    assert not is_abstention(f"Oslo {text}")
