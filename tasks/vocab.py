"""The stages of the vocabulary flow."""

from collections.abc import Callable

from langgap.core.progress import Step
from langgap.core.run import Run
from langgap.core.vocab.asking import answer_shard, follow_up_shard, judge_shard
from langgap.core.vocab.options import VocabOptions
from langgap.core.vocab.rows import Shard
from langgap.core.vocab.study import Study, prepare_study
from langgap.tasks.stage import stage


@stage
def ingest(run: Run, options: VocabOptions) -> Study:
    return prepare_study(run, options)


@stage
def answer(study: Study, shard: Shard) -> Shard:
    return _counted("answer", answer_shard, study, shard)


@stage
def judge(study: Study, shard: Shard) -> Shard:
    return _counted("judge", judge_shard, study, shard)


@stage
def follow_up(study: Study, shard: Shard) -> Shard:
    return _counted("follow-up", follow_up_shard, study, shard)


def _counted(
    name: str, work: Callable[[Study, Shard, Step], Shard], study: Study, shard: Shard
) -> Shard:
    with study.run.progress.step(name, shard.condition.test.language, len(shard.rows)) as step:
        return work(study, shard, step)
