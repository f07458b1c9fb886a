"""The stages of document QA."""

from collections.abc import Callable

from langgap.core.progress import Step
from langgap.core.qa.answering import answer_shard
from langgap.core.qa.auditing import AuditShard, audit_shard
from langgap.core.qa.judging import judge_shard
from langgap.core.qa.options import QaOptions
from langgap.core.qa.retrieving import retrieve_shard
from langgap.core.qa.rows import Shard
from langgap.core.qa.study import Study, prepare_study
from langgap.core.qa.translating import translate_answers, translate_inputs
from langgap.core.run import Run
from langgap.tasks.stage import stage


@stage
def ingest(run: Run, options: QaOptions) -> Study:
    return prepare_study(run, options)


@stage
def retrieve(study: Study, shard: Shard) -> Shard:
    return _counted("retrieve", retrieve_shard, study, shard)


@stage
def translate(study: Study, shard: Shard) -> Shard:
    return _counted("translate", translate_inputs, study, shard)


@stage
def answer(study: Study, shard: Shard) -> Shard:
    return _counted("answer", answer_shard, study, shard)


@stage
def translate_answer(study: Study, shard: Shard) -> Shard:
    return _counted("translate-answer", translate_answers, study, shard)


@stage
def judge(study: Study, shard: Shard) -> Shard:
    return _counted("judge", judge_shard, study, shard)


@stage
def audit(study: Study, shard: AuditShard) -> AuditShard:
    with study.run.progress.step("audit", shard.language, len(shard.planted)) as step:
        return audit_shard(study, shard, step)


def _counted(
    name: str, work: Callable[[Study, Shard, Step], Shard], study: Study, shard: Shard
) -> Shard:
    # A pivot's English prompts must not pass for the cost of its users' language.
    language = shard.condition.model_language if name == "answer" else shard.condition.language
    with study.run.progress.step(name, language, len(shard.rows)) as step:
        return work(study, shard, step)
