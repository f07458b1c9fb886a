"""Faults planted in the run's own replies, and trust check by check."""

import re
from dataclasses import replace

import pytest

from langgap.core.grading.grader import Case
from langgap.core.grading.planting import Seed, counterexample, deny, plant, plant_grounded
from langgap.core.qa.auditing import Audit
from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy
from langgap.core.runs.outcome import Check
from langgap.core.settings import Rule
from tests import standin
from tests.project import question

GOLD = "- Open the app.\n- The refund takes 14 days."
SOURCE = "Open the app for the X200. The refund takes 14 days. It is capped at 1,500 euros."
RULES = """
[checks.formal]
rule = "Addresses the customer formally."
languages = ["de"]
[checks.calm]
rule = "Never shouts."
counterexample = {en = "STOP ASKING!"}
"""


def seed(reply, gold=GOLD, source=SOURCE, asked="How do I return the X200?", **more):
    case = Case(asked, (gold,), reply, checks=("correct", "grounded"), sources=(source,))
    return Seed("q", asked, (gold,), real=case, has_passed=True, **more)


def faults(plants):
    return {each.kind: each.answer for each in plants if each.is_in_reply}


@pytest.mark.parametrize(
    ("language", "reply", "altered", "dropped"),
    [
        (
            "de",
            "1. Öffnen Sie die App.\n2. Das Geld für das X200 kommt in 14 Tagen.",
            "1. Öffnen Sie die App.\n2. Das Geld für das X200 kommt in 31 Tagen.",
            "1. Öffnen Sie die App.",
        ),
        ("zh", "请打开应用。退款需要14天。", "请打开应用。退款需要31天。", "请打开应用。"),
        ("ar", "افتح التطبيق. يستغرق ١٤ يومًا.", "افتح التطبيق. يستغرق ٣١ يومًا.", "افتح التطبيق."),
    ],
)
def test_a_number_is_traced_across_languages(language, reply, altered, dropped):
    own = seed(reply, gold_language="en")
    assert faults(plant(own, [], language)) == {"altered_number": altered, "dropped_point": dropped}
    assert faults(plant_grounded(own, language))["altered_number"] == altered
    assert deny(own, language).answer.startswith(reply)


@pytest.mark.parametrize(
    "reply",
    [
        "פתחו את האפליקציה. ההחזר לוקח שבועיים.",
        "Wait 14 days, once you have opened it. After those 14 days you have your money.",
    ],
)
def test_a_point_that_cannot_be_traced_is_added_to_the_gold_answer(reply):
    plants = plant(
        seed(reply, gold_language="en"), [Seed("o", "Other?", ("- Use the app.",))], "he"
    )
    [dropped] = [each.case for each in plants if each.kind == "dropped_point"]
    assert dropped.answer == reply
    assert re.fullmatch(rf"{GOLD}\n- A handling fee of \d+ euros applies.", *dropped.gold_answers)
    assert "other_answer" not in [each.kind for each in plants]


def test_no_fault_is_planted_that_might_leave_a_reply_right():
    yes = seed("Yes. You can return the X200, see [14] or step 2.", "Yes")
    assert faults(plant(yes, [], "en")) == {}
    step = seed("1. Open the app.\n2. Pay 30 euros.\nWait two weeks.", "2 weeks")
    assert faults(plant(step, [], "en")) == {}
    backed = seed("It takes 14 days.", source=f"{SOURCE} Abroad it takes 31 days.")
    assert faults(plant_grounded(backed, "en")).keys() == {"invented"}
    aside = seed("Das dauert zwei Wochen. Höchstens 1.500 Euro.")
    assert "altered_number" not in faults(plant(aside, [], "de"))
    assert "5.500 Euro" in faults(plant_grounded(aside, "de"))["altered_number"]


def test_an_invented_fee_is_in_no_source_and_moves_about():
    source, places = " ".join(f"{n} euros." for n in range(100)), set()
    for n in range(12):
        own = seed("เปิดแอป\nรอสองสัปดาห์", source=source, asked=f"Question {n}?")
        answer = faults(plant_grounded(own, "th"))["invented"]
        places.add(answer.index("มีค่าธรรมเนียมดำเนินการ 103 ยูโร"))
    assert len(places) == 3


def test_a_reply_that_failed_only_lends_its_sources_for_a_quotation():
    [only] = plant_grounded(replace(seed("The refund takes 9 days."), has_passed=False), "en")
    assert (only.answer, only.is_right) == ("The refund takes 14 days.", True)


def test_a_rule_is_broken_by_the_teams_sentence_or_the_other_form_of_address():
    formal = Rule(rule="Says Sie.", formality="formal")
    assert " du " in counterexample("formal", formal, "de-CH")
    assert " vous " in counterexample("x", Rule(rule="Says tu.", formality="informal"), "fr")
    assert counterexample("formal", formal, "en") is counterexample("polite", formal, "de") is None
    assert counterexample("x", Rule(rule="No.", counterexample={"de": "Ja!"}), "de-AT") == "Ja!"


def test_seeds_do_not_depend_on_the_order_of_the_shards(direct, service):
    dataset = direct.write("qa.jsonl", [question(n) for n in range(80)])
    study = direct.study(QaStudy, QaOptions(dataset=dataset, models="openai:a,openai:b"))

    def passed(row):
        case = seed(f"Well, it is {row.gold_answers[0]}. Goodbye.").real
        row = replace(row, answer=case.answer, case=case)
        return row.checked(Check("correct", True)).checked(Check("grounded", row.item.id < "q2"))

    whole = [shard.map(passed) for shard in next(study.rounds()).shards]
    shards = [replace(each, rows=each.rows[n::4]) for each in whole for n in range(4)]

    def cases(shards):
        audit = Audit(study)
        for shard in shards:
            audit.offer(shard)
        return [row.planted for each in audit.rounds() for s in each.shards for row in s.rows]

    assert cases(shards) == cases(shards[::-1])
    assert "invented" in {each.kind for each in cases(shards)}


def help_desk(languages):
    """Return questions whose passage, gold answer and reply have the same two points."""
    rows = []
    for language in languages:
        for n in range(24):
            points = [f"Open menu m{n}x.", f"It takes {100 + n} days."]
            own = {"context": " ".join(points), "answer": "- " + "\n- ".join(points)}
            rows.append(question(n, language, **own))
    return rows


def whole_reply(seen):
    passage = seen.prompt.partition("Passage: ")[2].partition("\n")[0]
    return f"OK! {passage}"


def n_planned(outcome):
    return int(re.search(r"│ audit\W+openai:m\W+(\d+)", outcome.out)[1])


def test_a_judge_is_untrusted_for_just_the_check_that_it_is_blind_to(direct, service):
    """It misses dropped points in French, and inventions in Spanish and informality in German."""

    def script(seen):
        if not seen.is_judge:
            return whole_reply(seen)
        is_dropped = seen.text("Candidate answer").endswith("x.")
        return "Yes" if is_dropped and "in fr" in seen.prompt else standin.judge(seen)

    def checker(seen, check):
        if check == "calm":
            return "STOP" not in seen.text("Candidate answer")
        is_blind = "tasa" in seen.prompt or check == "formal"
        return is_blind or standin.checker(seen, check)

    service.script, service.checker = script, checker
    direct.write("langgap.toml", RULES)
    rows = help_desk(["en", "de", "es", "fr", "it"])
    flags = ("--audit", "4", "--margin", "0.4", "--checks", "correct,grounded,formal,calm")
    plan = direct.qa(rows, *flags, "--plan")
    direct.qa(rows, *flags)
    assert direct.sql(
        "select language, reason, untrusted_checks, unaudited_checks from qa_verdicts order by 1"
    ) == [
        ("de", "untrusted_grader", ["formal"], ["calm"]),
        ("es", "untrusted_grader", ["grounded"], ["calm"]),
        ("fr", "untrusted_grader", ["correct"], ["calm"]),
        ("it", "above_margin", [], ["calm"]),
    ]
    assert direct.sql(
        "select check_name, n_wrong, n_right, is_trusted from judge_check_audit "
        "where language = 'en' order by 1"
    ) == [("calm", 4, 0, True), ("correct", 12, 4, True), ("grounded", 8, 4, True)]
    assert direct.one(
        "select is_trusted, untrusted_checks, unaudited_checks from judge_audit "
        "where language = 'es'"
    ) == (False, ["grounded"], ["calm"])
    # Six calls a question, as one altered number tests two checks, and one for en's and de's rule.
    n_calls = direct.one("select count(*) from calls where stage = 'audit'")
    assert n_calls == 4 * (5 * 6 + 2) <= n_planned(plan)


def test_a_few_sentences_add_no_calls_and_spoil_only_their_own_models_verdict(direct, service):
    def script(seen):
        if seen.is_judge:
            return standin.judge(seen)
        word = standin.reader(seen)
        is_wordy = seen.body["model"] == "wordy" and word in ("word3", "word4")
        return f"Well, as far as I can tell, it is {word}." if is_wordy else word

    service.script, service.checker = script, lambda seen, check: True
    rows = [question(n, language) for language in ("en", "de") for n in range(70)]
    flags = ("--audit", "10", "--sample", "auto", "--margin", "0.2", "--judge", "openai:m")
    direct.qa(rows, *flags, "--checks", "correct,grounded", models="openai:terse,openai:wordy")
    assert direct.sql(
        "select model, reason, untrusted_checks from qa_verdicts where language = 'de' order by 1"
    ) == [("openai:terse", "above_margin", []), ("openai:wordy", "untrusted_grader", ["grounded"])]
    # Without sentences it is 5 a question. The two real replies get no bare gold answer.
    assert direct.sql("select count(*) from planted_answers group by language") == [(48,), (48,)]


def test_a_first_sentence_in_a_later_round_is_audited_with_calls_kept_for_it(direct, service):
    def script(seen):
        if seen.is_judge:
            return standin.judge(seen)
        is_late = any("often named" in each.prompt for each in service.judge_calls)
        return ("Well, as far as I can tell, it is {}." if is_late else "{}").format(
            standin.reader(seen)
        )

    service.script = script
    rows = [question(n, language) for language in ("en", "de") for n in range(110)]
    direct.qa(rows, "--audit", "10", "--sample", "auto", "--judge", "openai:a,openai:b")
    assert direct.sql(
        "select check_name, n_wrong + n_right, is_trusted from judge_check_audit "
        "where language = 'de' order by 1"
    ) == [("correct", 48, True), ("grounded", 2, True)]


def test_points_are_quoted_whole_in_the_sentence_that_must_pass():
    seed = Seed("q", "返品するには？", ("- Open Orders.\n- Choose Return.",))
    answers = {each.kind: each.answer for each in plant(seed, [], "ja")}
    assert answers["gold_in_sentence"] == "答えは“Open Orders. Choose Return.”です。"
