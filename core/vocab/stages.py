"""The vocabulary flow's stages: take a model's or a file's replies, and read their answers."""

from dataclasses import replace
from functools import partial

from langgap.core.calls.progress import Job
from langgap.core.grading.multiple_choice import TIE, Weighed, read_letter
from langgap.core.grading.prose import rejects_all
from langgap.core.models.model import Generation, Model, Request
from langgap.core.runs.asking import ANSWER, ask, consult, weigh_endings
from langgap.core.runs.outcome import Step
from langgap.core.text.replies import is_refusal, strip_reasoning
from langgap.core.vocab.items import (
    UNCLEAR,
    Item,
    answers_to,
    continuations,
    meaning_prompt,
    question,
    reading_prompt,
)
from langgap.core.vocab.study import Row, VocabShard, VocabStudy
from langgap.core.vocab.yes_no import read_yes_no

# Some models explain at length, and only then say which option they mean.
_REPLY_TOKENS = 256
_READING_TOKENS = 32


def answer_shard(study: VocabStudy, shard: VocabShard, job: Job) -> VocabShard:
    language = shard.condition.language
    if given := study.recorded.get(shard.condition):
        rows = [_looked_up(row, given.get(row.item.id), language) for row in shard.rows]
        return replace(shard, rows=rows)
    model = study.run.providers.model(shard.condition.model)

    def request(row: Row) -> Request:
        return _request(study, model, question(row.item, language))

    if shard.condition.scoring == "likelihood":
        rows = weigh_endings(
            model, shard.rows, lambda row: continuations(row.item, language), _likeliest, job
        )
    else:
        rows = ask(model, shard.rows, request, partial(_generated, language), job)
    return replace(shard, rows=rows)


def judge_shard(study: VocabStudy, shard: VocabShard, job: Job) -> VocabShard:
    """Have a judge say which answer each unparsed reply gives. It never sees the key."""
    if shard.condition.judge is None:
        return shard
    judge, language = study.run.providers.model(shard.condition.judge), shard.condition.language

    def request(row: Row) -> Request:
        prompt = reading_prompt(row.item, language, row.reply or "")
        return _request(study, judge, prompt, _READING_TOKENS)

    def read(rows: list[Row]) -> list[Row]:
        return [_judged(*each, language) for each in consult(judge, "judge", rows, request, job)]

    return shard.update(read, lambda row: row.status == "no_verdict" and row.reply)


def follow_up_shard(study: VocabStudy, shard: VocabShard, job: Job) -> VocabShard:
    """Ask a model for the meaning of each non-word that it accepted."""
    if shard.condition in study.recorded:
        return shard
    model = study.run.providers.model(shard.condition.model)

    def is_accepted_nonword(row: Row) -> bool:
        may_be_accepted = study.run.plan is not None and row.answer is None
        return row.item.is_word is False and (row.passed("correct") is False or may_be_accepted)

    def request(row: Row) -> Request:
        return _request(study, model, meaning_prompt(row.item, shard.condition.language))

    def explain(rows: list[Row]) -> list[Row]:
        return [_explained(*each) for each in consult(model, "follow up", rows, request, job)]

    return shard.update(explain, is_accepted_nonword)


def _request(
    study: VocabStudy, model: Model, prompt: str, n_tokens: int = _REPLY_TOKENS
) -> Request:
    return Request(prompt, study.options.max_tokens or model.limit(n_tokens))


def _parse(reply: str, item: Item, language: str, is_chopped: bool = False) -> str | None:
    """Return the name of the answer that a reply gives, or None if it cannot be told."""
    if item.options:
        place = read_letter(reply, item.options, is_chopped=is_chopped)
        if place is None:
            return "none" if rejects_all(reply) else None
        return answers_to(item)[place]
    return {True: "yes", False: "no", None: None}[read_yes_no(reply, item, language)]


def _read(row: Row, reply: str, language: str) -> Row:
    row = replace(row, reply=reply)
    if is_refusal(reply):
        return replace(row, status="refused")
    answer = _parse(reply, row.item, language, row.is_chopped)
    return row.choosing(answer, "parser") if answer else replace(row, status="no_verdict")


def _generated(language: str, row: Row, reply: Generation) -> Row:
    if reply.is_planned:
        return replace(row, status="no_verdict", reply=reply.text)
    if reply.is_chopped:
        row = replace(row, detail="The reply ends at the token limit.")
    return _read(row, reply.text, language)


def _looked_up(row: Row, reply: str | None, language: str) -> Row:
    if reply is None:
        return replace(row, status="error", detail="The answers file has no such id.")
    reply = strip_reasoning(reply)
    row = row.after(Step(ANSWER, row.item.text, reply or None))
    return _read(row, reply, language) if reply else replace(row, status="empty")


def _likeliest(row: Row, found: Weighed) -> Row:
    row = replace(row, likelihoods=found.log_probs)
    place = found.likeliest([len(option) for option in row.item.options])
    if place is None:
        return replace(row, status="no_verdict", detail=TIE)
    return row.choosing(answers_to(row.item)[place], "likelihood")


def _judged(row: Row, reading: Generation, language: str) -> Row:
    if reading.status != "ok":
        return replace(row, detail=f"The judge's call ended as {reading.status}.")
    is_undecided = reading.is_planned or UNCLEAR in reading.text.casefold()
    answer = None if is_undecided else _parse(reading.text, row.item, language, reading.is_chopped)
    if answer:
        return row.choosing(answer, "judge")
    return replace(row, detail=f"The judge replied: {reading.text[:200]}")


def _explained(row: Row, reply: Generation) -> Row:
    if reply.status != "ok":
        return replace(row, detail=f"The follow-up ended as {reply.status}.")
    return replace(row, meaning=reply.text)
