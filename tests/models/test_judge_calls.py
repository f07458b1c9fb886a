"""A judge's one call for several checks, under a plan, a budget and the Batch API."""

import pytest

from tests.models import test_batch
from tests.project import question
from tests.standin import completion, error, findings

REPLY = "You can find it in the passage. There is also a fee of 5 euros, which is due today."
FEE = "It adds «a fee of 5 euros»."
SETTINGS = 'checks.formal.rule = "Addresses the customer formally."\n' + "".join(
    f'models."openai:{name}" = {{input_price = 2, output_price = 10}}\n' for name in "mabc"
)
ROWS = [question(1), question(2)]

service = test_batch.service


@pytest.fixture(autouse=True)
def settings(direct):
    direct.write("langgap.toml", SETTINGS)


def panel(seen):
    """`a` rejects the schema, `b` ignores it, and they differ on the first reply's grounds."""
    if not seen.is_judge:
        return REPLY
    model = seen.body["model"]
    if model == "a" and "response_format" in seen.body:
        return error(400, message="Bad request.")
    is_missed = model == "b" and "1" in seen.text("Question")
    found = findings(correct=True, grounded=is_missed or FEE, formal=True)
    return f"Here it is:\n```json\n{found}\n```" if model == "b" else found


def test_a_panel_is_planned_budgeted_and_batched_and_paid_once(direct, service):
    service.script, flags = panel, ["--judge", "openai:a,openai:b,openai:c", "--batch"]
    lines = direct.qa(ROWS, *flags, "--plan").out.replace("│", " ").splitlines()
    assert [each[2] for each in map(str.split, lines) if each[:1] == ["judge"]] == ["2"] * 3

    # Enough for an answer at its limit, 2,176 tokens, but not for three checks, 2,816.
    stopped = direct.qa(ROWS, *flags, "--budget", 0.0135, status=1)
    assert "--budget" in stopped.err
    assert not any(seen.is_judge for seen in service.batched)

    direct.qa(ROWS, *flags, "--budget", 1)
    direct.qa(ROWS, *flags[:2])
    # One of a's is the rejection, which is free. c is asked only where the others differ.
    assert sorted(seen.body["model"] for seen in service.batched) == [*"aaabbcmm"]
    assert service.seen == []
    assert direct.one("select sum(cost) from costs") == pytest.approx(7 * 0.0003 / 2)
    assert direct.sql(
        "select distinct check_name, is_passed, reason = $$" + FEE + "$$ from qa_checks "
        "where check_name <> 'language' order by 1"
    ) == [("correct", True, False), ("formal", True, False), ("grounded", False, True)]


def test_a_judge_that_reasons_gets_room_whatever_the_answers_limit(direct, service):
    def script(seen):
        if seen.is_judge and seen.body["max_completion_tokens"] < 5000:
            return completion("", "length")
        return panel(seen)

    service.script = script
    direct.qa(ROWS[:1], "--judge", "openai:c", "--max-tokens", 40)
    limits = [seen.body["max_completion_tokens"] for seen in service.seen]
    assert limits == [40, 3 * 256 + 2048, 3 * 256 + 2048 + 25_000]
    assert direct.one("select is_served from qa_results") is False
