"""The stages that call a model: to translate, assign a type, answer and judge."""

import re
from dataclasses import replace

from langgap.core.calls.progress import Job
from langgap.core.grading.verdict import parse_verdict
from langgap.core.models.model import Generation, Request
from langgap.core.runs.study import is_ok
from langgap.core.text.languages import ENGLISH
from langgap.core.text.replies import is_refusal
from langgap.core.tracklist import prompts
from langgap.core.tracklist.flags import words
from langgap.core.tracklist.rows import Row, TermShard
from langgap.core.tracklist.study import FRENCH, TrackListStudy
from langgap.core.translation.translator import Source, Translation

_ANSWER_TOKENS = 128
_LABEL_TOKENS = 32
# A base model may go on as a forum's page would, with a heading that is no part of an answer.
_HEADING = re.compile(r"\A(A|Answer):\s*")


def translate_shard(study: TrackListStudy, shard: TermShard, job: Job) -> TermShard:
    translator = study.run.providers.translator(study.options.translator_name() or "")
    sources = [Source(text) for row in shard.rows for text in (row.term, row.reference)]
    done = translator.translate(sources, FRENCH, ENGLISH, job)
    return replace(shard, rows=list(map(_translated, shard.rows, done[::2], done[1::2])))


def label_shard(study: TrackListStudy, shard: TermShard, job: Job) -> TermShard:
    def label(rows: list[Row]) -> list[Row]:
        replies = _ask(study, study.labeller, list(map(prompts.type_prompt, rows)), job)
        return list(map(_typed, rows, replies))

    return shard.update(label)


def answer_shard(study: TrackListStudy, shard: TermShard, job: Job) -> TermShard:
    model = study.run.providers.model(shard.condition.model)
    limit = study.options.max_tokens or model.limit(_ANSWER_TOKENS)
    is_instructed = model.backend.is_instructed

    def ask(rows: list[Row]) -> list[Row]:
        texts = [prompts.answer_prompt(row, is_instructed=is_instructed) for row in rows]
        replies = model.generate(
            [Request(text, limit, stop=model.line_stop) for text in texts], job
        )
        return list(map(_answered, rows, replies))

    return shard.update(ask)


def judge_shard(study: TrackListStudy, shard: TermShard, job: Job) -> TermShard:
    def judge(rows: list[Row]) -> list[Row]:
        texts = list(map(prompts.judge_prompt, rows))
        return list(map(_judged, rows, _ask(study, study.options.judge_name(), texts, job)))

    return shard.update(judge, lambda row: is_ok(row) and row.band)


def _ask(study: TrackListStudy, name: str | None, texts: list[str], job: Job) -> list[Generation]:
    assert name
    model = study.run.providers.model(name)
    requests = [Request(text, model.limit(_LABEL_TOKENS), stop=model.line_stop) for text in texts]
    return model.generate(requests, job)


def _translated(row: Row, term: Translation, reference: Translation) -> Row:
    row = replace(row, source_term=row.term, source_reference=row.reference)
    row = replace(row, call_ids=term.call_ids + reference.call_ids)
    if not term.text or not reference.text:
        return replace(row, status="translation_failed", detail=term.detail or reference.detail)
    return replace(row, term=" ".join(term.text.split()), reference=reference.text)


def _typed(row: Row, reply: Generation) -> Row:
    row = replace(row, call_ids=(*row.call_ids, reply.call_id))
    if kind := "DEF" if reply.is_planned else prompts.read_type(reply.text):
        return replace(row, type=kind, is_type_model_labelled=True)
    detail = f"The labeller named no query type: {reply.text[:200] or reply.status}"
    return replace(row, status="error" if reply.status == "error" else "no_verdict", detail=detail)


def _answered(row: Row, reply: Generation) -> Row:
    row = replace(row, question=prompts.question(row), call_ids=(*row.call_ids, reply.call_id))
    if reply.status != "ok":
        return replace(row, status=reply.status, detail=reply.detail)
    answer = _HEADING.sub("", reply.text)
    if not words(answer):
        return replace(row, status="empty", detail=f"The reply is only {reply.text[:40]!r}.")
    row = replace(row, answer=answer, is_chopped=reply.is_chopped)
    return replace(row, status="refused") if is_refusal(reply.text) else row


def _judged(row: Row, reply: Generation) -> Row:
    row = replace(row, call_ids=(*row.call_ids, reply.call_id))
    if (verdict := parse_verdict(reply.text)) is None:
        return replace(row, detail=f"The judge gave no verdict: {reply.text[:200] or reply.status}")
    return replace(row, is_judged_hallucination=not verdict)
