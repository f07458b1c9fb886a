"""The answer stage."""

from collections.abc import Mapping
from dataclasses import replace

from langgap.core.models.backend import Request
from langgap.core.models.model import Generation, Model
from langgap.core.progress import Step
from langgap.core.qa.rows import Condition, Row, Shard
from langgap.core.qa.study import Study
from langgap.core.scoring.lexical import exact_match
from langgap.core.scoring.replies import is_abstention, is_refusal

_ANSWER_TOKENS = 128


def answer_shard(study: Study, shard: Shard, step: Step) -> Shard:
    condition = shard.condition
    if (given := condition.given_answers) is not None:
        return shard.update(lambda rows: [_look_up(study, row, given) for row in rows])
    model = study.run.providers.model(condition.model)

    def ask(rows: list[Row]) -> list[Row]:
        requests = [answer_request(study, model, condition, row) for row in rows]
        replies = model.generate(requests, step)
        return [_read(study, row, reply) for row, reply in zip(rows, replies, strict=True)]

    return shard.update(ask)


def answer_request(study: Study, model: Model, condition: Condition, row: Row) -> Request:
    options = study.options
    return Request(
        study.prompts.for_answer(
            row.context, row.question, condition.language, options.include_unanswerable
        ),
        max_tokens=options.max_tokens or model.limit(_ANSWER_TOKENS),
        system=study.prompts.answer_system,
        temperature=options.temperature,
        # A base model goes on to invent further questions and answers.
        stop=() if model.backend.is_instructed else ("\n",),
        repeat=row.repeat,
    )


def _read(study: Study, row: Row, reply: Generation) -> Row:
    row = replace(row, answer_call_id=reply.call_id)
    if reply.status != "ok":
        return replace(row, status=reply.status, detail=reply.detail)
    if is_refusal(reply.text) and not _is_gold(row, reply.text):
        return replace(row, answer=reply.text, status="refused")
    detail = "The answer ends at the token limit." if reply.is_chopped else None
    abstains = _abstains(study, row, reply.text)
    return replace(row, answer=reply.text, is_abstention=abstains, detail=detail)


def _look_up(study: Study, row: Row, given: Mapping[str, str]) -> Row:
    text = given.get(row.item.id)
    if text is None:
        return replace(row, status="error", detail="The answers file has no such id.")
    return replace(row, answer=text, is_abstention=not text.strip() or _abstains(study, row, text))


def _abstains(study: Study, row: Row, text: str) -> bool:
    return study.options.include_unanswerable and is_abstention(text) and not _is_gold(row, text)


def _is_gold(row: Row, text: str) -> bool:
    return bool(row.gold_answers) and exact_match(text, row.gold_answers, row.item.language)
