import pytest
import torch
from transformers import GPT2Config, GPT2LMHeadModel

from langgap.core.models.local_scoring import Fork, score


def test_bfloat16_keeps_close_choices_apart():
    config = GPT2Config(vocab_size=2, n_embd=2, n_head=1, n_layer=1, bos_token_id=0, eos_token_id=0)
    model = GPT2LMHeadModel(config).to(torch.bfloat16).eval().requires_grad_(False)
    model.transformer.ln_f.weight.fill_(0)
    model.transformer.ln_f.bias.fill_(1)
    # Logits of 20 and 20 + 1/32, which bfloat16 cannot tell apart.
    model.lm_head.weight.copy_(torch.tensor([[20, 0], [20, 1 / 32]]))
    [replies] = score(model, [Fork([0], {0: [0], 1: [1]})])
    assert float(replies[1].text) - float(replies[0].text) == pytest.approx(1 / 32, abs=1e-5)
