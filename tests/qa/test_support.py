"""--prompts support: what a model is told, the room that it gets, and the plan of such replies."""

import re
from collections import Counter

import pytest

from langgap.core.errors import InputError
from langgap.core.grading.prompts import load_prompts
from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy
from tests.apps.standin import AppStandIn
from tests.project import question
from tests.standin import reader

ROWS = [question(n, language) for n in range(3) for language in ("en", "de")]
SETTINGS = """
[checks.formal]
rule = "Addresses the customer formally."
languages = ["de"]

[terms]
"Starlight Pro" = "keep"
basket = {de = "Warenkorb"}
"""


def at_length(seen):
    return (
        "Yes" if seen.is_judge else f"Thanks for asking. It is {reader(seen)}, {hash(seen.prompt)}."
    )


def planned(outcome):
    """Return the calls, tokens in, tokens out and characters of each stage of a plan."""
    found = Counter()
    lines = outcome.out.replace(",", "").splitlines()
    for cells in [re.split(r"\s*│\s*", line)[1:-1] for line in lines if "│" in line][1:]:
        for name, place in (("calls", 2), ("in", 5), ("out", 6), ("characters", 7)):
            found[cells[0], name] += int(cells[place])
    return found


def test_a_model_is_told_the_rules_and_terms_of_its_language_whatever_is_checked(direct, service):
    direct.write("langgap.toml", SETTINGS)
    direct.ask([question(0), question(0, "de")], prompts="support", checks="language")
    english, german = sorted((seen.prompt for seen in service.seen), key=lambda p: "German" in p)
    assert "Write in German" in german
    assert german.partition("Keep to these rules:\n")[2].startswith(
        "- Addresses the customer formally.\n"
        '- Write "Starlight Pro" as it stands, never translated.\n'
        '- Write "Warenkorb" for "basket".\n\nPassage: '
    )
    assert "formally" not in english
    assert "cannot find it" in english
    assert [seen.body["max_completion_tokens"] for seen in service.seen] == [
        1024 + 2048
    ] * 2  # With room to reason.


def test_a_users_wording_can_ask_for_room_which_a_small_window_limits(direct, service):
    direct.write(
        "langgap.toml", "[models.'openai:small']\ncontext_window = 1500\nreasoning_tokens = 0"
    )
    own = direct.write("own.toml", 'answer = "{context} {question}{rules}"\nreply_tokens = 700')
    direct.ask([question(0)], models="openai:m,openai:small", prompts=own, judge="none")
    assert [seen.body["max_completion_tokens"] for seen in service.seen] == [700 + 2048, 500]
    assert {seen.prompt for seen in service.seen} == {
        "This passage in en ends with word0. Question 0 in en?"
    }
    with pytest.raises(InputError, match="'reply_tokens': write a whole number"):
        load_prompts(direct.write("bad.toml", 'reply_tokens = "many"'))


def test_a_model_that_writes_only_short_answers_is_refused(direct):
    direct.write("langgap.toml", "[models.'openai:m']\ncontext_window = 512")
    with pytest.raises(InputError, match="openai:m writes only short answers"):
        direct.ask(ROWS, prompts="default,support")


def test_a_gate_asks_unanswerable_questions_too(direct):
    rows = [*ROWS, question(9, answer="", is_impossible=True)]
    given = {"dataset": direct.write("qa.jsonl", rows), "models": "openai:m", "sample": "all"}
    study = direct.study(QaStudy, QaOptions(prompts="default,support", gate=True, **given))
    assert len(study.dataset.items["en"]) == 4


@pytest.mark.parametrize(
    ("flags", "n_planned", "n_made"),
    [
        (("--judge", "openai:j"), 18, 18),
        (("--judge", "openai:j", "--skip-exact"), 18, 18),
        (("--judge", "openai:j,openai:k,openai:l"), 54, 36),  # Two that agree are a majority.
    ],
)
def test_a_plan_has_one_judge_call_for_each_reply(direct, service, flags, n_planned, n_made):
    service.script = at_length
    given = [row | {"answer": f"It is {row['answer']}. Have a good day."} for row in ROWS]
    flags += ("--prompts", "support", "--answers", direct.write("given.jsonl", given))
    with AppStandIn() as app:
        app.script = lambda seen: {"answer": f"We do not know much, but {len(app.seen)} will do."}
        desk = f"[apps.desk]\nurl = '{app.url}/chat'\nbody.q = '{{question}}'\nanswer = 'answer'"
        direct.write("langgap.toml", SETTINGS + desk)
        plan = planned(direct.qa(ROWS, *flags, "--plan", models="openai:m,app:desk"))
        direct.qa(ROWS, *flags, models="openai:m,app:desk")
    assert plan["answer", "calls"] == len(service.answer_calls) + len(app.seen) == 12
    assert (plan["judge", "calls"], len(service.judge_calls)) == (n_planned, n_made)


def test_a_plan_prices_whole_replies_and_their_translation(direct, service, deepl):
    flags = ("--languages", "de", "--translation", "pivot", "--translator", "deepl", "--plan")
    short, whole = (
        planned(direct.qa(ROWS, *flags, "--prompts", p)) for p in ("default", "support")
    )
    # 255 letters are 36 times "English", or 287 characters with the spaces, and so 96 tokens.
    assert whole["answer", "out"] == 3 * 96
    more = whole["translate-answer", "characters"] - short["translate-answer", "characters"]
    assert more == 3 * 288
    assert whole["judge", "in"] > short["judge", "in"] + 3 * 96
    assert whole["judge", "out"] == 2 * short["judge", "out"]  # It is asked for `grounded` too.
