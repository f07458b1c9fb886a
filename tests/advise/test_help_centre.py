"""Advice on the bundled help centre."""

import pytest

from langgap.core.advise.options import SAMPLE

SEARCH = ("--retrieval", "lexical", "--passages", 1)


def test_a_real_server_is_asked_in_both_languages_and_gets_a_row_of_advice(direct, llama_cpp):
    direct.write("langgap.toml", f'endpoints.llama.base_url = "{llama_cpp}"')
    asked = {"en": "Which city has the largest shop?", "de": "Wo ist der größte Larkmoor-Shop?"}
    rows = [{"id": "1", "language": k, "question": v, "answer": "Berlin"} for k, v in asked.items()]
    flags = ("--models", "llama:smol", "--translation", "none", "--judge", "contains")
    outcome = direct.langgap(
        *("advise", SAMPLE, "--questions", direct.write("q.jsonl", rows), "--languages", "de"),
        *(*SEARCH, *flags, "--max-tokens", 8),
    )
    assert outcome.status == 0, outcome.err
    assert direct.sql("select language, verdict, model, n_pairs from serving_advice") == [
        ("de", "undecided", "llama:smol", 1)
    ]
    assert direct.column("select status from qa_results") == ["ok", "ok"]
    assert "The documents are a sample" not in outcome.out


@pytest.mark.slow
def test_a_run_on_the_sample_says_that_it_is_model_written(direct, service):
    service.script = lambda seen: (
        "Which unit is meant here?" if "Write one question" in seen.prompt else "euros"
    )
    flags = ("--models", "openai:small,openai:large", "--languages", "en", "--judge", "contains")
    flags += ("--style", "fact")
    outcome = direct.langgap("advise", *flags, *SEARCH, "--max-sample", 5, "--unanswerable", 0)
    assert outcome.status == 0, outcome.err
    assert outcome.out.count("model-written help centre") == 1
    assert direct.sql("select model, is_reference from serving_advice") == [("openai:small", True)]
    assert not any("model-written" in seen.prompt for seen in service.seen)
