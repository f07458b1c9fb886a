import pytest

from langgap.core.models.local.inference import Fork, score
from langgap.core.models.local.prefixes import Prefixes
from langgap.core.models.model import Continuation
from tests.models.local.models import (
    CHAT,
    T5,
    open_model,
    plain_score,
    shared_model,
    torch,
    transformers,
    weigh,
)

PROMPTS = ["Q: The capital of Norway is\nA:", "שלום", "One, two, three, four, five, six, seven,"]
ENDINGS = [" Oslo", " a small town far up in the north", ".", ""]


@pytest.mark.parametrize("name", [CHAT, T5])
def test_batched_likelihoods_equal_a_plain_forward_pass(name):
    requests = [Continuation(prompt, text) for text in ENDINGS for prompt in PROMPTS]
    kind = "AutoModelForSeq2SeqLM" if name == T5 else "AutoModelForCausalLM"
    found = weigh(shared_model(name), *requests)

    model = getattr(transformers, kind).from_pretrained(
        name, dtype="float32", local_files_only=True
    )
    encode = transformers.AutoTokenizer.from_pretrained(name, local_files_only=True).encode
    expected = [
        plain_score(model, encode(each.prompt), encode(each.text, add_special_tokens=False))
        for each in requests
    ]
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_prompt_and_its_continuation_must_fit_the_window(base):
    replies = {}
    base.score([Continuation("x" * 120, "y" * n) for n in (8, 9, 2)], replies.__setitem__)
    assert [replies[n].finish for n in range(3)] == ["stop", "too_long", "stop"]


def test_more_choices_than_one_pass_holds_keep_their_own_values(base):
    requests = [Continuation("Count to ten. " * 6, str(7**n)) for n in range(40)]
    alone = [weigh(base, each)[0] for each in requests[::13]]
    assert weigh(base, *requests)[::13] == pytest.approx(alone, abs=1e-3)


def test_bfloat16_weights_give_nearly_the_values_of_float32():
    requests = [Continuation(PROMPTS[0], text) for text in (" Oslo", " Paris")]
    coarse = weigh(open_model(CHAT, precision="bfloat16"), *requests)
    assert coarse == pytest.approx(weigh(shared_model(CHAT), *requests), abs=0.3)


def test_bfloat16_keeps_close_choices_apart():
    config = transformers.GPT2Config(
        vocab_size=2, n_embd=2, n_head=1, n_layer=1, bos_token_id=0, eos_token_id=0
    )
    model = transformers.GPT2LMHeadModel(config).to(torch.bfloat16).eval().requires_grad_(False)
    model.transformer.ln_f.weight.fill_(0)
    model.transformer.ln_f.bias.fill_(1)
    # Logits of 20 and 20 + 1/32, which bfloat16 cannot tell apart.
    model.lm_head.weight.copy_(torch.tensor([[20, 0], [20, 1 / 32]]))
    [replies] = score(Prefixes(), model, [Fork([0], {0: [0], 1: [1]})])
    assert float(replies[1].text) - float(replies[0].text) == pytest.approx(1 / 32, abs=1e-5)
