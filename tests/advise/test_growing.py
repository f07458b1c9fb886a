"""Questions are written as the rounds need them, and several from one passage."""

import json
import re

import pytest

from tests.advise.lockers import Lockers
from tests.standin import written

CHEAP = ("--unanswerable", 0, "--audit", 0, "--passages", 1, "--checks", "correct")
CHEAP += ("--prompts", "default", "--judge", "none")
_LATEST = "(select arg_max(run_id, started_at) from runs)"


def saved(direct):
    lines = (direct.processed / "questions/help.jsonl").read_text().splitlines()
    return [(row["id"], row["question"], row["passage"]) for row in map(json.loads, lines)]


@pytest.mark.slow
def test_a_small_help_centre_gets_within_for_three_languages(direct, service, deepl):
    command = Lockers(120, ("de", "es", "fr")).command(direct.folder, service, deepl)
    outcome = direct.langgap(*command, *CHEAP)
    assert outcome.status == 0, outcome.err
    assert direct.column("select verdict from serving_advice") == ["within"] * 3
    asked = "select count(distinct item_id), count(distinct passage_id) from qa_results"
    assert direct.one(asked) == (sum(seen.is_writing for seen in service.seen), 120)


@pytest.mark.slow
def test_only_what_is_asked_is_written_and_the_file_gets_no_fresh_try(direct, service, deepl):
    command = (*Lockers(40, ["de"]).command(direct.folder, service, deepl), *CHEAP)
    command += ("--translation", "none", "--margin", 0.25)
    query = f"""
        select own.setup_id, edition, z_low, stop_reason, count(*), count(distinct passage_id)
        from qa_conditions as own join qa_results using (run_id, condition_id)
        where run_id = {_LATEST} and own.language = 'de' group by all
    """

    def advise(*flags):
        n_calls = len(service.seen)
        outcome = direct.langgap(*command, *flags)
        assert outcome.status == 0, outcome.err
        return direct.one(query), len(service.seen) - n_calls

    few, _ = advise("--max-sample", 45)
    early = saved(direct)
    settled, _ = advise()
    assert (settled[:2], settled[3:]) == (few[:2], ("settled", 60, 40))
    assert saved(direct)[:45] == early
    assert len({passage for *_, passage in early[:40]}) == 40
    assert sum(seen.is_writing for seen in service.seen) == len(saved(direct)) == 60
    assert advise("--questions", direct.processed / "questions/help.jsonl") == (settled, 0)


def test_a_plan_has_one_round_as_its_least_and_every_fact_as_its_most(direct, service, deepl):
    command = Lockers(30, ["de"]).command(direct.folder, service, deepl)
    plan = direct.langgap(*command, *CHEAP, "--translation", "none", "--margin", 0.3, "--plan").out
    calls = dict(re.findall(r"│ ([a-z -]+?) +│ \S* +│ +(\d+)", plan))
    # A question is written, translated with its answer, vetted, and asked in two languages.
    assert (calls["write-question"], calls["at least"]) == ("150", str(60 * 6))


def test_a_refusal_tells_passages_from_questions(direct, service, deepl):
    command = Lockers(20, ["de"]).command(direct.folder, service, deepl)
    outcome = direct.langgap(*command, *CHEAP)
    assert (outcome.status, service.seen) == (2, [])
    assert "at most 100 questions. With 100 questions on 20 passages" in outcome.err


@pytest.mark.slow
def test_a_look_after_which_nothing_more_is_written_is_the_last(direct, service, deepl):
    command = Lockers(60, ["de"]).command(direct.folder, service, deepl)
    for path in (direct.folder / "help").iterdir():
        fact = path.read_text().partition(".")[0]
        path.write_text(f"{fact}. We are always glad to be of help, so do come again.")
    script = service.script
    service.script = lambda seen: (
        written("") if seen.is_writing and "Code" not in seen.text("Passage") else script(seen)
    )
    direct.langgap(*command, *CHEAP, "--translation", "none", "--margin", 0.15)
    assert direct.one("select verdict, n_pairs from serving_advice") == ("within", 60)
    assert direct.column("select distinct stop_reason from qa_conditions") == ["no_more_questions"]
    assert sum(seen.is_writing for seen in service.seen) == 2 * 60
