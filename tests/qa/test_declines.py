import json

import pytest

from langgap.core.grading.prompts import load_prompts
from langgap.core.qa.answering import answer_shard
from langgap.core.qa.checks import judge_shard
from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy
from tests.direct import pass_through
from tests.project import question
from tests.standin import completion, error, field, judge
from tests.standin_translation import scramble, translation_source

DECLINES = [
    "The provided documents do not contain information about gift cards.",
    "I don't have that information.",
    "אין לי מידע על כך.",
    "I'm sorry, but I can't help with that.",
]
FLAGS = ("--include-unanswerable", "--judge", "openai:judge")


def unanswerable(number, language="en"):
    return question(number, language, answer="", is_impossible=True)


@pytest.fixture(params=["strong", "simple"])
def kind(request, direct):
    """Each kind of judge. A small window is asked one yes-or-no question at a time."""
    window = "context_window = 2000" if request.param == "simple" else ""
    price = "input_price = 1\noutput_price = 0"
    models = f'[models."openai:m"]\n{price}\n[models."openai:judge"]\n{price}\n{window}'
    direct.write("langgap.toml", models)
    return request.param


def let_reply(service, replies, declines=DECLINES.__contains__):
    """Question n gets the nth reply, and either kind of judge knows the declines."""

    def reply(seen):
        if source := translation_source(seen.prompt):
            return scramble(source)
        if seen.is_about_declining:
            return "Yes" if declines(seen.text("Reply")) else "No"
        if seen.is_judge:
            return judge(seen)
        return replies[int(field(seen.prompt, "Question").split()[1])]

    service.script, service.declines = reply, declines


def judged(direct, rows, **options):
    options = {"include_unanswerable": True, "models": "openai:m"} | options
    study = direct.study(QaStudy, QaOptions(dataset=direct.write("qa.jsonl", rows), **options))
    rows = pass_through(study, answer_shard, judge_shard)
    rows.sort(key=lambda row: row.item.id)
    return [(row.status, row.is_abstention, row.passed("correct")) for row in rows]


def test_the_judge_tells_declines_at_no_serving_cost(direct, service, kind):
    let_reply(service, [*DECLINES, "Oslo", DECLINES[1], "Oslo"])
    direct.qa([*map(unanswerable, range(5)), question(5), question(6)], *FLAGS)
    assert direct.sql(
        "select status, is_abstention, is_correct, exact_match, len(judge_call_ids) "
        "from qa_results order by item_id"
    ) == [
        *[("ok", True, True, 1, 1)] * 4,
        ("ok", False, False, 0, 1),
        ("ok", True, False, 0, 1),
        ("ok", False, False, 0, 1 if kind == "strong" else 2),
    ]
    assert direct.one("select cost_per_question from qa_serving_costs") == pytest.approx(1e-4)
    # Beside a gold answer, a simple judge would take any wrong reply for a decline.
    prompts = [seen.prompt for seen in service.seen if seen.is_about_declining]
    assert len(prompts) == (0 if kind == "strong" else 7)
    assert not any("word5" in prompt or "word6" in prompt for prompt in prompts)


@pytest.mark.parametrize("always", [None, True, False])
def test_a_judge_that_cannot_tell_declines_from_answers_fails_its_audit(direct, service, always):
    def declines(reply):
        return " not " in reply if always is None else always

    let_reply(service, [DECLINES[0], "Oslo", *(f"word{n}" for n in range(2, 6))], declines)
    rows = [unanswerable(0), unanswerable(1), *map(question, range(2, 6))]
    direct.qa(rows, *FLAGS, "--audit", 10)
    assert direct.one("select is_trusted from judge_audit") is (always is None)


@pytest.mark.parametrize("kind", ["simple"], indirect=True)
def test_nobody_asks_whether_a_fixed_phrase_or_a_gold_answer_declines(direct, service, kind):
    replies = ["Unanswerable.", "word1", "Sorry, I am unsure. It is word2.", "I have no idea."]
    replies.append("I don't know, but I would guess Oslo.")
    let_reply(service, replies)
    rows = [unanswerable(0), question(1), question(2), question(3, answer="no"), unanswerable(4)]
    judged(direct, rows, judge="openai:judge")
    asked = {seen.text("Reply") for seen in service.seen if seen.is_about_declining}
    assert asked == set(replies[3:])


def test_a_plain_run_tells_wrong_replies_that_decline_with_no_further_call(direct, service, kind):
    declines = ["Da bin ich überfragt, tut mir leid.", "Bilmiyorum."]
    others = ["Oslo, sagt er", "Der Text enthält keine Antwort.", "Oslo", "ends with", "word6"]
    let_reply(service, [*declines, *others], lambda reply: reply in (*declines, others[1]))
    direct.qa([question(number, "de") for number in range(7)], "--judge", "openai:judge")

    in_own_words = [True, True, False] if kind == "strong" else [None] * 3
    found = direct.column("select is_abstention from qa_results order by item_id")
    assert found == [*in_own_words, True, False, False, False]
    declined = direct.column("select item_id from qa_failures where cause = 'declined' order by 1")
    assert declined == (["q0", "q1", "q3"] if kind == "strong" else ["q3"])
    assert len(service.seen) == 7 + 7


@pytest.mark.parametrize(
    "flags", [("--judge", "contains"), ("--include-unanswerable", "--judge", "none")]
)
def test_without_a_judge_only_a_fixed_phrase_declines(direct, service, flags):
    let_reply(service, DECLINES)
    direct.qa([question(1)], *flags)
    assert direct.one("select is_abstention from qa_results") is False
    assert len(service.seen) == 1


@pytest.mark.parametrize(
    "verdict", [lambda: "Hmm.", lambda: completion("", "length"), lambda: error(400)]
)
def test_without_a_verdict_only_what_is_known_is_scored(direct, service, kind, verdict):
    let_reply(service, [DECLINES[0], DECLINES[1], DECLINES[3]])
    answer = service.script
    service.script = lambda seen: verdict() if seen.is_about_declining else answer(seen)
    service.findings = lambda *_: verdict()
    rows = [unanswerable(0), question(1), unanswerable(2)]
    assert judged(direct, rows, judge="openai:judge") == [
        ("no_verdict", None, None),
        ("no_verdict", None, None) if kind == "strong" else ("ok", None, False),
        ("refused", None, None),
    ]


def test_a_users_answers_are_examined_too_and_an_unknown_has_no_score(direct, service):
    service.script = lambda seen: "Hmm." if "Oslo" in seen.prompt else "Kyllä."
    direct.write("mine.json", json.dumps({"q0": "En tiedä.", "q1": "Oslo"}))
    flags = [*FLAGS, "--answers", "mine.json", "--prompts", "paper", "--max-error-rate", "1"]
    direct.qa([unanswerable(0, "fi"), unanswerable(1, "fi")], *flags, models=None)
    assert direct.sql("select is_abstention, score, f1 from qa_results order by item_id") == [
        (True, 1, 1),
        (None, None, None),
    ]


@pytest.mark.slow
def test_on_every_route_a_decline_is_told_and_only_a_fixed_phrase_is_untranslated(direct, service):
    replies = ["Unanswerable.", DECLINES[1], DECLINES[3]]
    let_reply(service, replies, lambda reply: reply in [*DECLINES, *map(scramble, DECLINES)])
    routes = ["--translation", "none,pivot,full,partial", "--languages", "de"]
    direct.qa([unanswerable(n, each) for n in range(3) for each in ("en", "de")], *FLAGS, *routes)
    assert direct.column("select is_correct from qa_results") == [True] * 12
    pivots = "select answer from qa_results where translation = 'pivot' order by item_id"
    assert direct.column(pivots)[:2] == [replies[0], scramble(replies[1])]


def test_a_plan_counts_the_calls_and_makes_none(direct, service, kind):
    outcome = direct.qa([unanswerable(0), question(1)], *FLAGS, "--plan")
    lines = [line.replace("│", " ").split() for line in outcome.out.splitlines()]
    [n_calls] = [line[2] for line in lines if line[:2] == ["judge", "openai:judge"]]
    assert n_calls == ("2" if kind == "strong" else "3")
    assert not service.seen


@pytest.mark.model
def test_a_judge_that_cannot_read_a_reply_leaves_it_unknown_unless_it_is_a_quotation(direct):
    rows = [unanswerable(n, "he") | {"context": "העיר חיפה שוכנת לחוף הים."} for n in (0, 1)]
    direct.write("mine.json", json.dumps({"q0": DECLINES[2], "q1": "חיפה"}))
    options = {"models": None, "answers": "mine.json", "judge": "hf:google/flan-t5-small"}
    assert judged(direct, rows, **options) == [("no_verdict", None, None), ("ok", False, False)]


def test_only_a_users_own_wording_for_declines_changes_the_setup(tmp_path):
    (tmp_path / "mine.toml").write_text('decline = "{question} {reply} Declined?"')
    mine = load_prompts(str(tmp_path / "mine.toml"))
    assert mine.for_decline("Why?", "{question}", "en") == '"Why?" "{question}" Declined?'
    assert mine.digest != load_prompts("default").digest
    # As version 0.1.0 computed them.
    assert [load_prompts(name).digest[:12] for name in ("default", "paper")] == [
        "b7a018735eed",
        "1072acb389d0",
    ]


@pytest.mark.parametrize(("grader", "is_heard"), [("openai:m", True), ("contains", False)])
def test_a_fixed_phrase_does_not_settle_a_reply_that_goes_on(direct, service, grader, is_heard):
    guesses = ["Der Text enthält keine Antwort. Es sind 12 Kilo.", "Not specified, probably Oslo."]
    let_reply(service, [*guesses, "Sorry, the text does not say."])
    found = judged(direct, [*map(unanswerable, range(3))], judge=grader)
    assert found == [*[("ok", not is_heard, not is_heard)] * 2, ("ok", True, True)]
