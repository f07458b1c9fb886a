"""What each way of asking leaves on a row."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

from langgap.core.models.model import Generation, Likelihood, Request
from langgap.core.runs.asking import (
    Untranslated,
    ask,
    consult,
    texts_by_kind,
    translate_rows,
    weigh_endings,
)
from langgap.core.runs.outcome import Check, Outcome, Step
from langgap.core.translation.translator import Source, Translation


@dataclass(frozen=True, slots=True)
class Row(Outcome):
    question: str
    answer: object = None


REPLIES = {
    "מה": Generation("c1", "ok", "שלום", is_chopped=True),
    "什么": Generation("c2", "cut_off", detail="All tokens were used.", is_chopped=True),
}
SPEAKER = SimpleNamespace(generate=lambda requests, job: [REPLIES[r.prompt] for r in requests])
ROWS = [Row(question) for question in REPLIES]


def request(row):
    return Request(row.question, 8)


def test_only_an_ok_reply_is_read_and_a_failed_one_gives_its_status():
    good, bad = ask(SPEAKER, ROWS, request, lambda row, r: replace(row, answer=r.text), None)
    steps = (Step("answer", "מה", "שלום", ("c1",)),)
    assert good == Row("מה", "שלום", is_chopped=True, steps=steps)
    steps = (Step("answer", "什么", None, ("c2",)),)
    assert bad == Row("什么", status="cut_off", detail="All tokens were used.", steps=steps)


def test_a_failed_judge_leaves_a_step_and_the_status_as_it_was():
    _, (row, reply) = consult(SPEAKER, "judge", ROWS, request, None)
    assert (row.status, reply.status) == ("ok", "cut_off")
    assert row.steps == (Step("judge", "什么", None, ("c2",)),)


def test_a_row_is_weighed_only_if_every_ending_was_scored():
    def score(each):
        if (each.prompt, each.text) == ("什么", " B"):
            return Likelihood("lost", "error", detail="HTTP 500")
        return Likelihood(each.text.strip(), "ok", -1.0 if each.text == " B" else -2.0)

    model = SimpleNamespace(log_likelihood=lambda requests, job: list(map(score, requests)))
    good, bad = weigh_endings(
        model,
        ROWS,
        lambda row: (row.question, [" A", " B"]),
        lambda row, found: replace(row, answer=found.likeliest()),
        None,
    )
    assert (good.answer, good.steps[0].output) == (1, "A: -2.000\nB: -1.000")
    assert (bad.answer, bad.status, bad.detail) == (None, "error", "HTTP 500")
    assert bad.call_ids == ["A", "lost"]


def test_a_shared_text_is_translated_once_and_a_failed_one_fails_its_row():
    sent, known = [], {"מה": "what", "ไทย": "Thai"}

    def translate(sources, source, target):
        sent.extend(each.text for each in sources)
        return [Translation(known.get(e.text), (e.text,), detail="Chatter.") for e in sources]

    def originals(row):
        texts = {"gold_answer": row.question, "context": "ไทย"}
        return [Untranslated(kind, Source(text), "he", "en") for kind, text in texts.items()]

    (good, own), (bad, _) = translate_rows(translate, ROWS, originals)
    assert sent == ["מה", "ไทย", "什么"]
    assert texts_by_kind(own) == {"gold_answer": ["what"], "context": ["Thai"]}
    assert [step.name for step in good.steps] == ["translate gold_answer", "translate context"]
    assert (bad.status, bad.detail) == ("translation_failed", "The gold answer: Chatter.")
    assert bad.call_ids == ["什么", "ไทย"]


def test_a_row_gives_the_columns_that_it_has():
    row = Row("מה").after(Step("answer", "מה", None, ("c1",))).checked(Check("correct", None))
    assert row.columns(["run_id", "question", "call_ids", "checks"]) == {
        "question": "מה",
        "call_ids": ["c1"],
        "checks": [{"name": "correct", "passed": None, "reason": None, "call_ids": ()}],
    }
