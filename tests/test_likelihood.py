import threading

import pytest

from langgap.core.errors import RunStopped
from langgap.core.models.backend import Continuation
from langgap.core.models.echo import read_echo
from langgap.core.models.local import LocalBackend
from langgap.core.settings import ModelSettings

PROMPTS = ["Q: The capital of Norway is\nA:", "שלום", "One, two, three, four, five, six, seven,"]
ENDINGS = [" Oslo", " a small town far up in the north", ".", ""]


def plain_forward_pass(model, tokenizer, request):
    import torch

    prompt = tokenizer(request.prompt).input_ids
    ending = tokenizer(request.text, add_special_tokens=False).input_ids
    if not ending:
        return 0
    with torch.no_grad():
        if model.config.is_encoder_decoder:
            logits = model(torch.tensor([prompt]), labels=torch.tensor([ending])).logits[0]
        else:
            logits = model(torch.tensor([prompt + ending])).logits[0, len(prompt) - 1 : -1]
    return sum(row.log_softmax(-1)[token].item() for row, token in zip(logits, ending, strict=True))


@pytest.mark.parametrize("name", ["HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-small"])
def test_batched_likelihoods_equal_a_plain_forward_pass(name):
    backend = LocalBackend(name, ModelSettings(precision="float32"), threading.Event())
    requests = [Continuation(prompt, text) for text in ENDINGS for prompt in PROMPTS]
    replies = {}
    backend.score([*requests, Continuation("long " * 9000, " end")], replies.__setitem__)

    import transformers

    kind = "AutoModelForSeq2SeqLM" if "t5" in name else "AutoModelForCausalLM"
    options = {"local_files_only": True}
    model = getattr(transformers, kind).from_pretrained(name, dtype="float32", **options)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
    expected = [plain_forward_pass(model, tokenizer, request) for request in requests]
    found = [float(replies[place].text) for place in range(len(requests))]
    assert found == pytest.approx(expected, abs=1e-3)
    assert replies[len(requests)].finish == "too_long"


def echoed(tokens, values, n_new=0, text=None):
    scored = {"tokens": tokens, "token_logprobs": values}
    choice = {"text": "".join(tokens) if text is None else text, "logprobs": scored}
    usage = {"prompt_tokens": len(tokens) - n_new, "completion_tokens": n_new}
    return {"choices": [choice], "usage": usage}


@pytest.mark.parametrize(
    ("text", "body", "expected"),
    [
        ("New York", echoed(["A", ":", " New", " York"], [None, -1, -2, -4]), "-6.0"),
        ("no", echoed(["A", ":", " no", "!"], [None, -1, -2, -4], n_new=1), "-2.0"),
        ("北", echoed(["<s>", "A: ", "", "北"], [None, -1, -2, -4], text="A: 北"), "-6.0"),
        ("no", echoed(["A: no"], [None]), ""),
        ("北", echoed(["A: ", "�", "�"], [None, -2, -4], text="A: 北"), ""),
    ],
)
def test_an_echo_is_summed_over_the_continuation_or_is_an_error(text, body, expected):
    reply = read_echo(body, Continuation("A: ", text), {})
    assert (reply.text, reply.finish) == (expected, "stop" if expected else "error")


@pytest.mark.parametrize(
    "body",
    [
        echoed(["no"], [-1], n_new=1),
        {"choices": [{"text": "A: no", "logprobs": {"content": [{"token": "no", "logprob": -1}]}}]},
    ],
)
def test_a_server_that_scores_only_its_own_tokens_stops_the_run(body):
    with pytest.raises(RunStopped, match="does not echo"):
        read_echo(body, Continuation("A: ", "no"), {"model": "m"})
