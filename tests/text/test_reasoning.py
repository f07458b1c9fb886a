import json

import pytest

from langgap.core.text.replies import strip_reasoning
from tests.project import question

ANALYSIS = "<|channel|>analysis<|message|>Quito?<|end|><|start|>assistant"
FINAL = "<|channel|>final<|message|>"


@pytest.mark.parametrize(
    "reply",
    [
        f"{ANALYSIS}{FINAL}Lima",
        f"<|start|>assistant{ANALYSIS}{FINAL}Lima<|return|>",
        f"Quito?<|end|><|start|>assistant{FINAL}Lima<|end|>",
        f"{ANALYSIS}<|channel|>commentary<|message|>Looking.<|end|>{FINAL}Lima",
        f"{ANALYSIS}<|channel|>final <|constrain|>text<|message|>Lima",
        f"{FINAL}Lima",
        "analysisThe user asks. Quito?assistantfinalLima",
        "<|channel>thought\nQuito?<channel|>Lima",
        "◁think▷Quito?◁/think▷Lima",
        "<|inner_prefix|>Quito?<|inner_suffix|>Lima",
        "<seed:think>Quito?</seed:think>Lima",
        "<|START_THINKING|>Quito?<|END_THINKING|><|START_RESPONSE|>Lima<|END_RESPONSE|>",
        "<|begin_of_thought|>Quito?<|end_of_thought|>\n<|begin_of_solution|>Lima<|end_of_solution|>",
        "<think>Quito?</think><|begin_of_box|>Lima<|end_of_box|>",
        "<think>Quito?</think>\n<answer>\nLima\n</answer>",
        "<scratchpad>Quito?</scratchpad>Lima",
        "<|think_start|>Quito?<|think_end|>Lima",
        "Quito?\n[BEGIN FINAL RESPONSE]\nLima\n[END FINAL RESPONSE]\n<|end|>",
        "<|im_start|>assistant\nLima<|im_end|>\n<|im_start|>user\nAnd Chile?",
        "<|start_header_id|>assistant<|end_header_id|>\n\nLima<|eot_id|>",
        "Lima<｜end▁of▁sentence｜>",
        "Lima<end_of_turn>",
        "Lima</s>",
    ],
)
def test_only_what_is_meant_for_the_user_is_kept(reply):
    assert strip_reasoning(reply) == "Lima"


@pytest.mark.parametrize(
    "reply", [ANALYSIS, "<|channel|>analysis<|message|>Lima", "analysisWe say Lima", "◁think▷Lima"]
)
def test_reasoning_that_never_ends_is_no_answer(reply):
    assert strip_reasoning(reply) == ""


@pytest.mark.parametrize(
    "reply",
    [
        "analysis of variance",
        "The final channel is [analysis].",
        "<answer>Lima</answer>",
        "<s>Quito</s>",
        "GPT-2 ends a text with <|endoftext|> and no more.",
        "a <|> b",
    ],
)
def test_other_text_stays(reply):
    assert strip_reasoning(reply) == reply


def test_channels_are_removed_from_a_reader_a_judge_and_a_file(direct, service):
    service.script = lambda seen: ANALYSIS + FINAL + ("Yes" if seen.is_judge else "word1")
    direct.write("mine.json", json.dumps({"q1": f"{ANALYSIS}{FINAL}word1", "q2": ANALYSIS}))
    direct.qa([question(1), question(2)], "--answers", "mine.json")
    assert direct.sql(
        "select status, answer, is_correct, exact_match from qa_results order by model, item_id"
    ) == [
        ("ok", "word1", True, 1),
        ("empty", None, None, None),
        ("ok", "word1", True, 1),
        ("ok", "word1", True, 0),
    ]
