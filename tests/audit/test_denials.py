"""Replies that name the gold answer and deny it, and audits that have little to plant."""

from dataclasses import replace

import pytest

from langgap.core.grading.grader import CORRECT, Case
from langgap.core.grading.lexical import contains
from langgap.core.grading.planting import Seed, deny, may_deny, plant
from langgap.core.qa.answerers.from_model import ModelAnswerer
from langgap.core.qa.auditing import Audit
from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy
from langgap.core.runs.options import EMBEDDED_MODEL
from langgap.core.runs.outcome import Check
from tests.project import question
from tests.standin import field, judge, reader

ROWS = [question(n, language) for language in ("en", "de") for n in range(30)]
GATE = ("--gate", "--sample", "all", "--margin", "0.3", "--audit", "10")
AUDITS = "select language, denial_accept_rate, is_trusted from judge_audit order by 1"
DENYING = "{} wird oft genannt, aber das stimmt nicht."


def fair(seen):
    return judge(seen) if seen.is_judge else reader(seen)


def in_german(sentence):
    return lambda seen: sentence.format(reader(seen)) if "in de" in seen.prompt else reader(seen)


@pytest.mark.parametrize(
    "arguments",
    [
        ("qa", "--dataset", "qa.jsonl", "--models", "app:desk"),
        ("qa", "--dataset", "qa.jsonl", "--models", f"app:desk,{EMBEDDED_MODEL}", "--plan"),
        ("qa", "--dataset", "qa.jsonl", "--answers", "qa.jsonl"),
        (
            "advise",
            "--models",
            "app:desk",
            "--question-model",
            "openai:m",
            "--retrieval",
            "lexical",
        ),
    ],
)
def test_a_users_own_system_needs_a_named_grader(direct, service, arguments, monkeypatch):
    monkeypatch.setattr(ModelAnswerer, "__post_init__", lambda _: pytest.fail("It would download."))
    direct.write("qa.jsonl", ROWS)
    direct.write("langgap.toml", f'[apps.desk]\nurl = "{service.url}/chat/completions"')
    outcome = direct.langgap(*arguments)
    assert (outcome.status, service.seen) == (2, [])
    assert "needs a grader. Give --judge" in outcome.err


@pytest.mark.slow
def test_two_passed_denials_fail_an_audit_whatever_else_the_judge_gets_right(direct, service):
    fooled = []

    def script(seen):
        if seen.is_judge and "genannt" in seen.prompt and len(fooled) < 2:
            fooled.append(seen)
            return "Yes"
        return fair(seen)

    service.script = script
    direct.qa(ROWS, *GATE, status=3)
    assert direct.sql(AUDITS) == [("de", 0.2, False), ("en", 0, True)]
    assert direct.one("select max(false_accept_rate) from judge_audit") == pytest.approx(2 / 30)


@pytest.mark.parametrize(
    "language", ["de", "he", "th", "zh-TW", "ja", "nb", "sw", "zu", "ka", "kac"]
)
def test_a_denial_holds_the_gold_answer_in_any_language(language):
    planted = deny(Seed("q", "?", ("Oslo.",)), language)
    assert not planted.is_right
    assert contains(planted.answer, "Oslo", language)
    assert may_deny(Case("?", ["Oslo"], planted.answer), language) or language == "kac"
    assert ("? No!" in planted.answer) is (language == "kac")  # Not even its "no" is known.


@pytest.mark.parametrize(
    ("language", "reply", "is_doubtful"),
    [
        ("en", "It isn't Oslo.", True),
        ("en", "Oslo is a common mistake.", True),
        ("en", "The capital of Norway is Oslo.", False),
        ("pt", "Fica no centro de Oslo.", False),
        ("he", "זו לא Oslo.", True),
        ("zh", "不是Oslo。", True),
        ("th", "ไม่ใช่ Oslo ครับ", True),
        ("ja", "Osloではありません。", True),
        ("ja", "首都はOsloです。", False),
        ("zu", "Cha, hhayi Oslo.", True),
    ],
)
def test_a_negation_makes_a_reply_doubtful(language, reply, is_doubtful):
    assert may_deny(Case("?", ["Oslo"], reply), language) is is_doubtful


def test_a_negation_that_is_the_answer_is_no_denial():
    assert not may_deny(Case("When?", ["not before May"], "It is not before May."), "en")


@pytest.mark.slow
def test_containment_gates_sentences_but_not_denials(direct, service):
    flags = (*GATE, "--judge", "contains", "--cache-namespace", "same")
    service.script = in_german(DENYING)
    direct.qa(ROWS, *flags, status=3)
    assert direct.sql(AUDITS) == [("de", 1, False), ("en", None, True)]

    service.script = in_german("Der Text endet mit dem Wort {}.")
    direct.qa(ROWS, *flags, models="openai:mended")
    assert direct.sql(AUDITS) == [("de", None, True), ("en", None, True)]


@pytest.mark.parametrize(
    ("reply", "n_denials"),
    [
        ("with {}", 0),
        ("This passage in en ends with {}.", 0),
        ("This passage in en ends with {}, I say.", 0),
        ("This passage in en never ends with {}.", 10),
        ("Many people would tell you {}, to their shame.", 10),
    ],
)
def test_the_embedded_judge_must_refuse_denials_once_it_passes_sentences(
    direct, monkeypatch, reply, n_denials
):
    monkeypatch.setattr(QaStudy, "grader", lambda *_: None)  # Planting needs no weights.
    dataset = direct.write("qa.jsonl", ROWS[:30])
    options = QaOptions(dataset=dataset, models="openai:m", judge=EMBEDDED_MODEL)
    audit = Audit(study := direct.study(QaStudy, options))
    [shard] = next(study.rounds()).shards

    def kinds(sentence):
        def passed(row):
            text = sentence.format(row.gold_answers[0])
            return replace(row, answer=text, model_answer=text).checked(Check(CORRECT, True))

        audit.offer(shard.map(passed))
        return [row.planted.kind for each in audit.rounds() for s in each.shards for row in s.rows]

    assert len(kinds("{}")) == 40
    assert kinds(reply) == ["denial"] * n_denials  # As in a later round, or for another option.


@pytest.mark.slow
@pytest.mark.parametrize("gold", ["granite", "the premium plan {}"])
def test_gold_answers_that_are_all_alike_still_test_the_judge(direct, service, gold):
    rows = [row | {"answer": gold.format(chr(ord("b") + n % 5))} for n, row in enumerate(ROWS)]

    def script(seen):
        if not seen.is_judge:
            return "oak"
        candidate = field(seen.prompt, "Candidate answer")
        return "No" if "wrong" in candidate or "falsch" in candidate else "Yes"

    service.script = script
    direct.qa(rows, *GATE, status=3)
    assert direct.sql(AUDITS) == [("de", 0, False), ("en", 0, False)]

    service.script = fair
    direct.qa(rows, "--judge", "openai:fair", "--audit", "10")
    assert direct.column("select is_trusted from judge_audit where judge = 'openai:fair'") == [
        True,
        True,
    ]


def test_a_judge_of_translated_tests_is_audited_across_languages():
    pairs = [("Tuesday", "Dienstag"), ("Thursday", "Donnerstag"), ("granite", None)]
    seeds = [Seed(gold, f"{gold}?", (gold,), "en", reply) for gold, reply in pairs]
    planted = plant(seeds[0], seeds, "de")
    assert {(each.answer, each.is_right) for each in planted} == {
        ("Tuesday", True),
        ("Die Antwort lautet Tuesday.", True),
        ("Donnerstag", False),
        ("granite", False),
    }
    assert {each.case.gold_language for each in planted} == {"en"}
