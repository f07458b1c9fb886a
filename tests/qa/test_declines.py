import json

import pytest

from langgap.core.grading.prompts import load_prompts
from langgap.core.qa.answering import answer_shard
from langgap.core.qa.checks import judge_shard
from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy
from tests.direct import pass_through
from tests.project import question
from tests.standin import completion, error, field, judge, reader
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


def script(replies, verdict=None):
    """Question n gets the nth reply. Unless told what to say, the judge knows the declines."""

    def reply(seen):
        if source := translation_source(seen.prompt):
            return scramble(source)
        if seen.is_about_declining:
            is_decline = field(seen.prompt, "Reply").strip('"') in DECLINES
            return verdict() if verdict else "Yes" if is_decline else "No"
        if seen.is_judge:
            return reader(seen)
        return replies[int(field(seen.prompt, "Question").split()[1])]

    return reply


def judged(direct, rows, **options):
    options = {"include_unanswerable": True, "models": "openai:m"} | options
    study = direct.study(QaStudy, QaOptions(dataset=direct.write("qa.jsonl", rows), **options))
    rows = pass_through(study, answer_shard, judge_shard)
    rows.sort(key=lambda row: row.item.id)
    return [(row.status, row.is_abstention, row.passed("correct")) for row in rows]


def test_the_judge_tells_declines_without_a_gold_answer_and_at_no_serving_cost(direct, service):
    price = "{input_price = 1, output_price = 0}"
    direct.write("langgap.toml", f'[models]\n"openai:m" = {price}\n"openai:judge" = {price}')
    service.script = script([*DECLINES, "Oslo", DECLINES[1], "Oslo"])
    direct.qa([*map(unanswerable, range(5)), question(5), question(6)], *FLAGS)
    assert direct.sql(
        "select status, is_abstention, is_correct, exact_match, len(judge_call_ids) "
        "from qa_results order by item_id"
    ) == [
        *[("ok", True, True, 1, 1)] * 4,
        ("ok", False, False, 0, 1),
        ("ok", True, False, 0, 1),
        ("ok", False, False, 0, 2),
    ]
    prompts = direct.column(
        "select prompt from calls, qa_results "
        "where call_id = judge_call_ids[1] and stage = 'judge-declines' order by item_id"
    )
    assert all(f"Question {n} " in prompt for n, prompt in enumerate(prompts))
    assert len(prompts) == 7
    assert not any("word5" in prompt or "word6" in prompt for prompt in prompts)
    assert direct.one("select cost_per_question from qa_serving_costs") == pytest.approx(1e-4)


@pytest.mark.parametrize("always", [None, "Yes", "No"])
def test_a_judge_that_cannot_tell_declines_from_answers_fails_its_audit(direct, service, always):
    def reply(seen):
        if seen.is_about_declining:
            return always or ("Yes" if " not " in field(seen.prompt, "Reply") else "No")
        return judge(seen) if seen.is_judge else script(replies)(seen)

    replies = [DECLINES[0], "Oslo, not Bern", *(f"word{n}" for n in range(2, 6))]
    service.script = reply
    rows = [unanswerable(0), unanswerable(1), *map(question, range(2, 6))]
    direct.qa(rows, *FLAGS, "--audit", 10)
    assert direct.one("select is_trusted from judge_audit") is (always is None)


def test_what_a_phrase_or_a_gold_answer_settles_costs_no_call(direct, service):
    replies = ["Unanswerable.", "word1", "Sorry, I am unsure. It is word2.", "I have no idea."]
    replies.append("I don't know, but I would guess Oslo.")
    service.script = script(replies)
    rows = [unanswerable(0), question(1), question(2), question(3, answer="no"), unanswerable(4)]
    judged(direct, rows)
    asked = {field(seen.prompt, "Reply") for seen in service.seen if seen.is_about_declining}
    assert asked == {f'"{reply}"' for reply in replies[3:]}


def test_a_plain_run_asks_only_about_wrong_replies_in_words_of_their_own(direct, service):
    asked = {
        "Da bin ich überfragt, tut mir leid.": "Yes",
        "Bilmiyorum.": "Yes",
        "Oslo, sagt er": "No",
    }
    spared = ["Der Text enthält keine Antwort.", "Oslo", "ends with", "word6"]
    replies = [*asked, *spared]

    def reply(seen):
        if seen.is_about_declining:
            return asked[field(seen.prompt, "Reply").strip('"')]
        number = None if seen.is_judge else int(field(seen.prompt, "Question").split()[1])
        return reader(seen) if number is None else replies[number]

    service.script = reply
    direct.qa([question(number, "de") for number in range(7)])

    declined = direct.column("select item_id from qa_failures where cause = 'declined' order by 1")
    assert declined == ["q0", "q1", "q3"]
    assert direct.one("select count(*) from qa_failures where cause = 'misread'") == 3
    assert direct.one("select sum(n_calls) from costs where stage = 'judge-declines'") == 3


@pytest.mark.parametrize(
    "flags", [("--judge", "contains"), ("--include-unanswerable", "--judge", "none")]
)
def test_other_runs_make_no_such_call(direct, service, flags):
    service.script = script(DECLINES)
    direct.qa([question(1)], *flags)
    assert direct.one("select is_abstention from qa_results") is False
    assert not any(seen.is_about_declining for seen in service.seen)


@pytest.mark.parametrize(
    "verdict", [lambda: "Hmm.", lambda: completion("", "length"), lambda: error(400)]
)
def test_without_a_verdict_only_what_is_known_is_scored(direct, service, verdict):
    service.script = script([DECLINES[0], DECLINES[1], DECLINES[3]], verdict)
    assert judged(direct, [unanswerable(0), question(1), unanswerable(2)]) == [
        ("no_verdict", None, None),
        ("ok", None, False),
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
def test_on_every_route_the_models_own_words_are_read_and_not_translated(direct, service):
    service.script = script(DECLINES)
    routes = ["--translation", "none,pivot,full,partial", "--languages", "de"]
    direct.qa([unanswerable(1), unanswerable(1, "de")], *FLAGS, *routes)
    assert direct.sql("select answer, is_correct from qa_results") == [(DECLINES[1], True)] * 4


def test_a_plan_counts_the_calls_and_makes_none(direct, service):
    outcome = direct.qa([unanswerable(0), question(1)], *FLAGS, "--plan")
    [line] = [line for line in outcome.out.splitlines() if "judge-declines" in line]
    assert line.replace("│", " ").split()[2] == "2"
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
    service.script = script([*guesses, "Sorry, the text does not say."])
    found = judged(direct, [*map(unanswerable, range(3))], judge=grader)
    assert found == [*[("ok", not is_heard, not is_heard)] * 2, ("ok", True, True)]
