"""The stages that ask a model: for its answer, for a reading of a reply, and for a meaning."""

from langgap.core.calls.progress import Job
from langgap.core.vocab.answerers import ask
from langgap.core.vocab.marking import judged
from langgap.core.vocab.prompts import reading_prompt
from langgap.core.vocab.rows import Row, VocabShard
from langgap.core.vocab.study import VocabStudy

_READING_TOKENS = 32


def answer_shard(study: VocabStudy, shard: VocabShard, job: Job) -> VocabShard:
    return study.answerers[shard.condition.model].answer(shard, job)


def judge_shard(study: VocabStudy, shard: VocabShard, job: Job) -> VocabShard:
    """Have the judge say which answer each unparsed reply gives. It never sees the key."""
    if (judge := shard.condition.judge) is None:
        return shard

    def read(rows: list[Row]) -> list[Row]:
        model, language = study.run.providers.model(judge), shard.condition.language
        questions = [reading_prompt(row.item, language, row.reply or "") for row in rows]
        readings = ask(study.options, model, questions, _READING_TOKENS, job)
        return [judged(*each, language) for each in zip(rows, readings, strict=True)]

    return shard.update(read, lambda row: row.status == "no_verdict" and row.reply)


def follow_up_shard(study: VocabStudy, shard: VocabShard, job: Job) -> VocabShard:
    return study.answerers[shard.condition.model].follow_up(shard, job)
