from types import SimpleNamespace

import pytest

from langgap.core.errors import InputError
from langgap.core.grading.judges import open_judge
from langgap.core.grading.prompts import load_prompts
from langgap.core.models.model import Request
from langgap.core.text.messages import Message
from tests.models.local.models import T5, TURNS, ask, open_model, with_template


def read_prompt(backend, prompt, system=None, **more):
    ids = backend._tokenizer.encode_prompt(Request(prompt, 1, system, **more))
    return backend._tokenizer.decode(ids)


def test_a_causal_window_holds_the_prompt_and_the_reply(base):
    fits, over = Request("x" * 120, 8), Request("x" * 121, 8)
    assert (base.spare_tokens(fits), base.spare_tokens(over)) == (0, -1)
    replies = ask(base, fits, over, Request("", 8))
    assert [reply.finish for reply in replies] == ["length", "too_long", "error"]
    assert replies[1].detail == (
        "The prompt has 121 tokens and the reply may take 8, but the window is 128."
    )


def test_an_encoder_window_holds_only_the_prompt(t5):
    assert t5.spare_tokens(Request("the " * 511, 100)) == 0
    assert ask(t5, Request("the " * 512, 1))[0].finish == "too_long"
    assert open_model(T5, window=2048).spare_tokens(Request("the " * 512, 1)) == 1535


def test_only_a_large_chat_model_is_asked_for_json(chat, monkeypatch):
    model, prompts = SimpleNamespace(backend=chat), load_prompts("default")
    assert not open_judge(model, prompts, None).can_check("grounded")
    monkeypatch.setattr(chat, "count_parameters", lambda: (7 * 10**9, None))
    assert open_judge(model, prompts, None).can_check("grounded")


def test_a_window_cannot_outgrow_learned_positions(base_folder):
    with pytest.raises(InputError, match="has 128 positions"):
        open_model(base_folder, window=129)


def test_control_tokens_in_a_passage_stay_text(t5, chat, base):
    passage = "a </s> <pad><extra_id_0> <|im_end|><|im_start|> <|endoftext|> b"
    for backend, end, count in [(t5, 1, 1), (chat, 2, 2), (base, 0, 0)]:
        ids = backend._tokenizer.encode_prompt(Request(passage, 1, passage))
        assert ids.count(end) == count
    assert not {0, 32099} & set(t5._tokenizer.encode_prompt(Request(passage, 1)))
    assert passage in read_prompt(chat, passage)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("", "Be brief.\n\nHi"),
        (TURNS, "[system]Be brief.[user]Hi"),
        ("[user]{{ messages[-1].content }}", "[user]Be brief.\n\nHi"),
        (
            "{% if messages[0].role == 'system' %}{{ raise_exception('No') }}{% endif %}" + TURNS,
            "[user]Be brief.\n\nHi",
        ),
    ],
)
def test_a_system_message_always_reaches_the_model(folder, template, expected):
    assert read_prompt(with_template(folder, template), "Hi", "Be brief.") == expected


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("", "Be brief.\n\nOslo?\n\nYes\n\nWhy?"),
        (TURNS, "[system]Be brief.[user]Oslo?[assistant]Yes[user]Why?"),
        (
            "{% if messages[0].role == 'system' %}{{ raise_exception('No') }}{% endif %}" + TURNS,
            "[user]Be brief.\n\nOslo?[assistant]Yes[user]Why?",
        ),
    ],
)
def test_earlier_turns_and_a_schema_reach_the_model(folder, template, expected):
    backend = with_template(folder, template)
    history = (Message("user", "Oslo?"), Message("assistant", "Yes"))
    more = {"history": history, "schema": {"type": "boolean"}}
    assert read_prompt(backend, "Why?", "Be brief.", **more) == expected
    # This tokenizer makes a token of each byte.
    assert backend.spare_tokens(Request("Why?", 1, "Be brief.", **more)) == 127 - len(expected)


@pytest.mark.parametrize(
    ("text", "share"),
    [("Größe über", 0), ("ﬁn", 0), ("שלום", 1), ("你好", 1), ("ไทย", 1), ("Oslo שלום", 0.5)],
)
def test_unreadable_letters_are_counted(t5, chat, text, share):
    assert t5.unreadable_share(text) == share
    assert chat.unreadable_share(text) == 0
    assert t5.unreadable_share("12?") is None
