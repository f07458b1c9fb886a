import json
import random
from importlib.resources import files

import pytest

from langgap.core.grading.prompts import load_prompts
from langgap.core.models.local.prefixes import arrange
from langgap.core.models.local.weights import TESTED_TYPES, can_share
from langgap.core.models.model import Continuation, Request
from tests.models.local.models import (
    ask,
    byte_tokenizer,
    open_model,
    plain_score,
    torch,
    transformers,
    weigh,
)

SHAPE = {
    "vocab_size": 257,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    "initializer_range": 0.3,
    **dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"], 0),
}
# For the types that have them. The sliding window is shorter than the passages.
FEATURES = {
    "sliding_window": 40,
    "head_dim": 16,
    "rotary_dim": 8,
    "init_std": 0.3,
    **dict.fromkeys(["ffn_dim", "word_embed_proj_dim"], 32),
    **dict.fromkeys(["moe_intermediate_size", "shared_expert_intermediate_size"], 16),
    **dict.fromkeys(["num_experts", "num_local_experts", "num_experts_per_tok"], 2),
}
PECULIAR = {
    "deepseek_v3": {"head_dim": 64, "q_lora_rank": 16, "kv_lora_rank": 16},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
}


def noise(length, seed=0):
    return "".join(random.Random(f"{length} {seed}").choices("abcdefgh ", k=length))


def tiny_config(kind):
    if kind == "gemma3":
        text = tiny_config("gemma3_text").to_dict()
        return transformers.Gemma3Config(text_config=text, vision_config=SHAPE | {"image_size": 32})
    own = transformers.AutoConfig.for_model(kind).to_dict()
    features = {name: value for name, value in FEATURES.items() if name in own}
    return transformers.AutoConfig.for_model(kind, **SHAPE | features | PECULIAR.get(kind, {}))


@pytest.fixture
def read(monkeypatch):
    """The number of tokens, padding included, in each pass of the small GPT-2."""
    counts, forward = [], transformers.GPT2Model.forward

    def counting(self, input_ids, **options):
        counts.append(input_ids.numel())
        return forward(self, input_ids, **options)

    monkeypatch.setattr(transformers.GPT2Model, "forward", counting)
    return counts


def test_rows_under_one_stem_come_together_and_otherwise_the_largest_first():
    opening, short, long = [9] * 30, [1] * 70, [2] * 90
    rows = [
        [*opening, *short, 5],
        [*opening, *long, 5],
        [*opening, *[3] * 80],
        [*opening, *short, *[6] * 15],
        [*opening, *long, 6, 6],
        [],
    ]
    leaves = arrange(rows, [len(row) for row in rows])
    assert list(leaves) == [4, 1, 3, 0, 2, 5]
    assert [stem.ids for stem in leaves[3].lineage()] == [opening, short, [6] * 15]
    assert leaves[3].parent is leaves[0].parent
    assert leaves[2].parent is leaves[4].parent.parent
    assert leaves[5] is None


def test_an_opening_too_short_to_pay_for_its_pass_is_not_shared():
    leaves = arrange([[1, 2, 3, 4], [1, 2, 3, 5]], [4, 4])
    assert [leaf.parent for leaf in leaves.values()] == [None, None]


@pytest.mark.parametrize("batch_tokens", [4096, 1])
def test_a_passage_is_read_once_even_across_batches(base_folder, read, batch_tokens):
    backend = open_model(base_folder)
    backend._weights._batch_tokens = batch_tokens
    prompts = [passage * 100 + question * 5 for question in "123" for passage in "ab"]
    ask(backend, *(Request(prompt, 1) for prompt in prompts))
    assert sum(read) == 2 * 100 + 6 * 5


def test_choices_and_repeats_read_their_prompt_once(base, read):
    weigh(base, *(Continuation("a" * 100, choice * 3) for choice in "123"))
    assert sum(read) == 100 + 3 * 2
    read.clear()
    ask(base, *(Request("a" * 100, 1, temperature=1, repeat=n) for n in range(3)))
    assert sum(read) == 99 + 3


@pytest.mark.parametrize("wording", ["default", "paper"])
def test_the_bundled_prompts_put_the_passage_before_the_question(wording):
    prompt = load_prompts(wording).for_answer("PASSAGE", "QUESTION", "en", may_abstain=True)
    assert prompt.index("PASSAGE") < prompt.index("QUESTION")


def test_a_real_model_replies_alike_with_and_without_sharing(chat, monkeypatch):
    lines = (files("langgap.core.datasets") / "sample.jsonl").read_text("utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if row["language"] == "en"]
    first, second = list(dict.fromkeys(row["context"] for row in rows))[:2]
    asked = [[row for row in rows if row["context"] == each][:2] for each in (first, second)]
    word = load_prompts("default").for_answer
    requests = [
        Request(word(row["context"][:350], row["question"], "en", False), 6)
        for own in asked
        for row in own
    ]
    ids = [chat._tokenizer.encode_prompt(each) for each in requests]
    assert {len(leaf.lineage()) for leaf in arrange(ids, [1] * 4).values()} == {3}

    shared = [reply.text for reply in ask(chat, *requests)]
    monkeypatch.setattr(chat, "_can_share", False)
    assert shared == [reply.text for reply in ask(chat, *requests)]
    assert len(set(shared)) > 2


@pytest.mark.parametrize("kind", [*sorted(TESTED_TYPES), "lfm2", "mamba"])
def test_each_type_of_model_agrees_with_a_plain_forward_pass(kind, tmp_path):
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(tiny_config(kind)).eval()
    model.save_pretrained(tmp_path)
    (tokenizer := byte_tokenizer()).save_pretrained(tmp_path)
    backend = open_model(tmp_path)
    assert backend._can_share is (kind in TESTED_TYPES)

    passages = [noise(20) + noise(length) for length in (70, 90)]
    prompts = [*(passage + noise(n) for passage in passages for n in (1, 12)), noise(20) + "z", "z"]
    requests = [Continuation(prompt, noise(n)) for prompt in prompts for n in (2, 18)]
    encode = tokenizer.encode
    expected = [plain_score(model, encode(each.prompt), encode(each.text)) for each in requests]
    assert weigh(backend, *requests) == pytest.approx(expected, abs=1e-3)

    shared = ask(backend, *(Request(prompt, 3) for prompt in prompts))
    backend._can_share = False
    unshared = ask(backend, *(Request(prompt, 3) for prompt in prompts))
    assert [reply.text for reply in shared] == [reply.text for reply in unshared]


def test_positions_that_depend_on_the_whole_length_are_not_shared():
    rope = {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 10000.0}
    assert can_share(transformers.LlamaConfig())
    assert not can_share(transformers.LlamaConfig(rope_parameters=rope))
