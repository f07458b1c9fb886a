import pytest

from langgap.core.errors import RunStopped
from langgap.core.models.model import Continuation
from langgap.core.models.openai.replies import read_echo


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


def test_a_token_that_vllm_counts_but_does_not_list_is_not_taken_off():
    body = echoed(["A", ":", " no"], [None, -1, -2])
    body["usage"] = {"prompt_tokens": 3, "completion_tokens": 1, "total_tokens": 4}
    assert read_echo(body, Continuation("A: ", "no"), {"model": "m"}).text == "-2.0"


@pytest.mark.parametrize("value", [float("nan"), 10**400, 7, True, "low"])
def test_what_is_no_log_probability_is_not_summed(value):
    body = echoed(["A:", " no"], [None, value])
    assert read_echo(body, Continuation("A: ", "no"), {}).finish == "error"
