"""XQuAD and a judge through Ollama and llama.cpp's server, with nothing set but their addresses."""

import json

import pytest

from langgap.core.calls.progress import Job
from langgap.core.models.model import Request
from langgap.core.qa.options import QaOptions
from langgap.core.runs.run import open_run
from langgap.core.settings import load_settings

XQUAD = ("--languages", "en,th", "--sample", 2, "--max-tokens", 8, "--max-error-rate", 1)


def test_xquad_runs_through_both_and_no_prompt_that_was_cut_is_scored(
    direct, public_data, ollama, llama_cpp, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", ollama)
    direct.write("langgap.toml", f'endpoints.llama.base_url = "{llama_cpp}"')

    outcome = direct.qa("xquad", *XQUAD, "--judge", "none", models="openai:smol,llama:smol")

    rows = direct.sql(
        "select r.language, status, is_retrieved, input_tokens + output_tokens"
        " from qa_results r left join calls on call_id = answer_call_id"
    )
    assert len(rows) == 8
    # By the estimate, no passage fits. In Thai, little more than the question fits.
    for language, status, is_retrieved, n_tokens in rows:
        if (language, status) != ("th", "too_long"):
            assert (status, is_retrieved) == ("ok", True)
            assert n_tokens <= 256
    for model in ("openai:smol", "llama:smol"):
        assert f"{model} has a window of 256 tokens" in outcome.err


@pytest.mark.parametrize("server", ["ollama", "llama_cpp"])
def test_a_prompt_beyond_the_window_is_too_long(direct, ollama, llama_cpp, monkeypatch, server):
    """The estimate has this prompt fit, but the model spells Thai out in bytes."""
    monkeypatch.setenv("OPENAI_BASE_URL", {"ollama": ollama, "llama_cpp": llama_cpp}[server])
    request = Request("ตอบ" * 65, 1)
    with open_run("document-qa", QaOptions(), load_settings()) as run:
        model = run.providers.model("openai:smol")
        assert model.spare_tokens(request) > 0
        [reply] = model.generate([request], Job("answer", "th", 1))
    assert reply.status == "too_long"
    assert "256" in reply.detail


@pytest.mark.parametrize("server", ["ollama", "llama_cpp"])
def test_a_judge_is_held_to_the_schema(direct, ollama, roomy_llama_cpp, monkeypatch, server):
    """This model is too small to judge, and writes such JSON only if its server makes it."""
    monkeypatch.setenv("OPENAI_BASE_URL", ollama if server == "ollama" else roomy_llama_cpp)
    direct.write("langgap.toml", 'checks.formal.rule = "Addresses the customer formally."')
    texts = {"question": "Where is the shop?", "gold_answer": "Oslo", "answer": "It is in Oslo."}
    row = texts | {"sources": "The shop is in Oslo.", "correct": 1, "grounded": 1, "formal": 1}
    labels = direct.write("labels.jsonl", [row])

    outcome = direct.langgap("judge-audit", "--labels", labels, "--judges", "openai:roomy")

    found = json.loads(direct.one("select reply from calls"))
    assert list(found) == ["correct", "grounded", "formal", "declined"]
    assert isinstance(found.pop("declined"), bool)
    assert all(list(each) == ["reason", "passed"] for each in found.values())
    read = direct.sql("select check_name, is_accepted from judge_verdicts")
    assert dict(read) == {name: each["passed"] for name, each in found.items()}
    assert outcome.status == 0
