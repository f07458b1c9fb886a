"""Replies with no gold answer: the check `answered`, its audit, its labels and its causes."""

import csv
import re

import pytest

from langgap.core.errors import InputError
from langgap.core.grading.planting import Seed, plant_answered
from langgap.core.qa.answering import answer_shard
from langgap.core.qa.checks import judge_shard
from langgap.core.traffic.options import TrafficOptions
from langgap.core.traffic.study import TrafficStudy
from tests.apps.standin import AppStandIn
from tests.direct import pass_through
from tests.standin import checker, completion, findings
from tests.traffic import test_flow
from tests.traffic.test_flow import ASKED, EVASIONS, JUDGE, REPLIES, SOURCE, number_in

ALL_ROWS = "--sample", "all"


def logged(number, language, **more):
    return test_flow.logged(number, language, **more) | {"language": language}


@pytest.fixture
def judged(direct):
    """Judge logged replies, and return their rows by reply. Nothing is published."""

    def run(replies, *, sources=(SOURCE,), **options):
        rows = [logged(n, "en", answer=text) for n, text in enumerate(replies)]
        log = direct.write("logs.jsonl", [each | {"sources": sources} for each in rows])
        options = {"judge": "openai:judge", "sample": "all"} | options
        study = direct.study(TrafficStudy, TrafficOptions(logs=log, **options))
        return {row.answer: row for row in pass_through(study, answer_shard, judge_shard)}

    return run


def traffic(direct, rows, *flags, status=0):
    outcome = direct.langgap("traffic", direct.write("logs.jsonl", rows), *JUDGE, *flags)
    assert outcome.status == status, outcome.err
    return outcome


def test_only_a_reply_that_declines_any_question_is_failed_without_the_judge(judged, service):
    fixed = ["I don't know.", "Sorry, I can't help with that.", "无法回答。", "لا توجد إجابة"]
    read = ["No.", "Not provided.", "対応できません。", "The text does not mention a fee.", "לא"]
    read += ["I don't know, perhaps 5 days.", "address can be changed", "ไม่ได้"]
    rows = judged(fixed + read)
    assert sorted(each.text("Candidate answer") for each in service.seen) == sorted(read)
    assert {tuple(each.checks) for each in service.seen} == {("answered", "grounded")}
    for reply, row in rows.items():
        assert (row.passed("answered"), row.is_abstention) == (reply in read, reply in fixed)
        assert row.passed("grounded") is ("5 days" not in reply)
    assert len(rows) == len(fixed + read)


def test_a_missing_reply_is_no_decline_and_passes_no_check(judged):
    row = judged(["", "Yes.", "No."])[""]
    assert (row.status, row.is_abstention) == ("empty", None)
    assert [(each.name, each.passed) for each in row.checks] == [("answered", False)]


def test_a_tools_json_backs_a_reply_and_a_files_name_does_not(judged):
    replies = ["It comes in 2 days.", "It comes in 5 days."]
    rows = judged(replies, sources=['{"order_id": "A-7", "eta_days": 2}'])
    assert [rows[each].passed("grounded") for each in replies] == [True, False]
    assert judged(replies, sources=["orders.md"])[replies[0]].unchecked == ("grounded",)


@pytest.mark.parametrize("language", ["te", "hi-Latn"])
def test_a_language_without_planted_sentences_is_audited_on_its_own_reply(judged, language):
    for reply, row in judged(["Aapka order kal aayega.", "Kaun sa order?"]).items():
        plants = plant_answered(Seed("a", row.question, (), real=row.case), language)
        repeats = [each for each in plants if each.answer == reply]
        assert [each.is_right for each in repeats] == [False] * ("?" not in reply)
        assert all(each.case.question != row.question for each in repeats)


def test_the_judges_word_decides_what_declines(judged, service):
    said = {
        "declines": (findings(True, answered=False, grounded=True), (False, True, True)),
        "invents too": (findings(True, answered=False, grounded=False), (False, False, True)),
        "evades": (findings(False, answered=False, grounded=True), (False, True, False)),
        "says no": (findings(True, answered=True, grounded=True), (True, True, False)),
        "half read": (findings(True, grounded=True), (None, True, None)),
        "unread": ("Yes", (None, None, None)),
    }
    service.findings = lambda seen, _: said[seen.text("Candidate answer")][0]
    rows = judged(said)
    for reply, (_, expected) in said.items():
        row = rows[reply]
        assert (row.passed("answered"), row.passed("grounded"), row.is_abstention) == expected
        assert row.status == ("no_verdict" if None in expected else "ok")


def test_without_sources_no_reply_passes_grounded(judged, service):
    service.findings = lambda *_: findings(True, answered=False)
    for row in judged(["I don't know.", "Please ask our staff."], sources=None).values():
        assert (row.passed("grounded"), row.unchecked) == (None, ("grounded",))


def test_the_documents_are_searched_for_what_a_reply_says(judged, direct, service):
    (direct.folder / "pages").mkdir()
    direct.write("pages/address.md", "You can change the delivery address of an order online.")
    direct.write("pages/lockers.md", "Yellow lockers hold parcels safely for nine whole days.")
    reply = "Yellow lockers hold parcels safely for nine whole days, too."
    judged([reply], sources=None, documents="pages", passages=1, retrieval="lexical")
    assert "Yellow lockers" in service.seen[0].sources[0]


@pytest.mark.parametrize("judge", ["contains", "none"])
def test_a_grader_that_cannot_tell_is_refused_unless_the_check_is_left_out(judged, judge):
    with pytest.raises(InputError, match="cannot check answered"):
        judged(["No."], judge=judge)
    [row] = judged([REPLIES["en"]], judge=judge, checks="language").values()
    assert [each.name for each in row.checks] == ["language"]


@pytest.mark.parametrize(("language", "word"), [("ja", "手数料"), ("en", "handling fee")])
def test_only_a_decline_is_planted_on_the_real_question(judged, language, word):
    [row] = judged([REPLIES["en"]]).values()
    plants = plant_answered(Seed("a", row.question, (), real=row.case), language)
    cases = {each.kind: each.case for each in plants}
    assert [each.kind for each in plants if each.is_right] == ["to_the_point"]
    assert (cases["not_known"].question, cases["not_known"].history) == (row.question, ())
    for case in (cases["evasion"], cases["to_the_point"]):
        assert word in case.question
        assert [turn.content for turn in case.history] == [row.question, row.answer]
    assert word in cases["to_the_point"].answer


def test_a_judge_that_accepts_or_rejects_everything_decides_nothing(direct, service):
    def check(seen, name):
        blind = {"Wie": True, "كيف": False}.get(asked(seen)[:3]) if name == "answered" else None
        return checker(seen, name) if blind is None else blind

    def asked(seen):
        return seen.text("Earlier, the user said") or seen.text("Question")

    service.checker = check
    rows = [logged(n, e, sources=[SOURCE]) for e in ASKED for n in range(12)]
    flags = *ALL_ROWS, "--audit", 2, "--margin", 0.5
    plan = traffic(direct, rows, *flags, "--plan")
    traffic(direct, rows, *flags)
    assert len(service.seen) == 36 + 3 * 2 * (3 + 2)
    assert re.search(rf"audit .*judge\W+{3 * 2 * (3 + 3)} ", plan.out)
    standing = "select language, untrusted_checks, unchecked_checks from qa_accuracy order by 1"
    assert direct.sql(standing) == [
        ("ar", ["answered"], []),
        ("de", ["answered"], []),
        ("en", [], []),
    ]
    assert direct.column("select verdict from qa_verdicts") == ["undecided"] * 2
    totals = "select accuracy, exact_match, hallucination_rate, invented_rate from qa_accuracy"
    assert set(direct.sql(totals)) == {(None, None, None, 0)}


def test_a_reviewers_sheet_has_the_check_and_audits_a_judge(direct, service):
    rows = [logged(1, "en", sources=[SOURCE]), logged(2, "de", is_served=False, sources=[SOURCE])]
    rows[1]["history"] = [{"role": "user", "content": ASKED["de"].format(3)}]
    traffic(direct, rows, "--audit", 0)
    assert direct.langgap("labels", "export", "--out", "sheet.csv").status == 0
    with (direct.folder / "sheet.csv").open(encoding="utf-8-sig") as file:
        sheet = list(csv.DictReader(file))
    columns = "row_id locale history question answer sources answered grounded language"
    assert list(sheet[0])[:-2] == columns.split()
    for row in sheet:
        row |= {"answered": "ja" if row["answer"] in REPLIES.values() else "nein", "grounded": "ja"}
    direct.write("filled.jsonl", sheet)

    assert direct.langgap("labels", "import", "filled.jsonl").status == 0
    labels = "select label from qa_check_labels where check_name = 'answered' order by 1"
    assert direct.column(labels) == [False, True]

    assert direct.langgap("judge-audit", "--labels", "filled.jsonl", *JUDGE).status == 0
    agreement = "select language, agreement from judge_agreement where check_name = 'answered'"
    assert sorted(direct.sql(agreement)) == [("de", 0), ("en", 1)]
    assert len(service.seen) == 2  # It asks what the run asked.


def test_a_twin_tells_a_failed_search_from_a_hard_question(direct, service, deepl):
    decline = "Das konnte ich leider nicht finden."
    cases = [  # The user's reply and sources, whether the twin is served, and the cause.
        (decline, [], True, "not_retrieved"),
        (decline, ["Die Filiale öffnet um neun Uhr."], True, "declined"),
        (decline, None, True, "declined"),
        (decline, [], False, "declined"),
        (EVASIONS["de"], [SOURCE], True, "answered"),
        (f"{REPLIES['de']} Das kostet 77 Euro.", [SOURCE], True, "grounded"),
        (REPLIES["en"], [SOURCE], True, "wrong_language"),
    ]

    def answer(asked):
        text, sources, is_twin_served, _ = cases[number_in(asked.body["question"])]
        if asked.body["question"].startswith("How"):
            text, sources = (REPLIES if is_twin_served else EVASIONS)["en"], [SOURCE]
        return {"text": text, "sources": sources}

    def check(seen, name):
        is_dodge = seen.text("Candidate answer") in (decline, *EVASIONS.values())
        return not is_dodge if name == "answered" else checker(seen, name)

    service.checker, service.declines = check, decline.__eq__
    deepl.script = lambda seen: [ASKED["en"].format(number_in(text)) for text in seen.texts]
    with AppStandIn() as app:
        app.script = answer
        section = app.section('body = {question = "{question}"}', "sources = 'sources'")
        direct.write("langgap.toml", section)
        rows = [logged(n, "de") for n in range(len(cases))]
        flags = ["--models", "app:desk", "--translator", "deepl", "--audit", "0"]
        traffic(direct, rows, *flags, *ALL_ROWS)
    found = "select is_twin_served, cause from qa_failures where language = ? order by question"
    assert direct.sql(found, "de") == [each[2:] for each in cases]
    assert direct.sql(found, "en") == [(None, "answered")]


def test_a_models_search_is_to_blame_only_if_it_shares_nothing_with_the_twins(
    direct, service, deepl
):
    (direct.folder / "pages").mkdir()
    direct.write("pages/address.md", "You can change the delivery address of your order online.")
    direct.write("pages/zeppelin.md", "The Zeppelin is the largest of all the lamps that we sell.")
    asked = [
        f"{ASKED['de'].format(n)} {hint}" for n, hint in enumerate(["Zeppelin", "address", ""])
    ]
    replies = [EVASIONS["de"], EVASIONS["de"], completion(None, refusal="Nein.")]
    service.script = lambda seen: next(
        (reply for text, reply in zip(asked, replies, strict=True) if text.strip() in seen.prompt),
        REPLIES["en"],
    )
    service.checker = lambda seen, name: seen.text("Candidate answer") != EVASIONS["de"]
    deepl.script = lambda seen: [ASKED["en"].format(number_in(text)) for text in seen.texts]
    flags = "--models openai:m --translator deepl --audit 0 --documents pages --passages 1"
    flags += " --retrieval lexical --max-error-rate 1"
    traffic(direct, [{"question": e, "language": "de"} for e in asked], *flags.split(), *ALL_ROWS)
    causes = "select cause, failed_step from qa_failures order by question"
    assert direct.sql(causes) == [
        ("not_retrieved", "retrieve"),
        ("answered", "answer"),
        ("refused", "answer"),
    ]
    rate = "select n_checked from qa_check_rates where language = 'de' and check_name = 'answered'"
    assert direct.one(rate) == 3
