"""The stages of BIG-bench."""

from dataclasses import replace

from langgap.core.bigbench.asking import Examiner
from langgap.core.bigbench.options import BigBenchOptions
from langgap.core.bigbench.programs import Program
from langgap.core.bigbench.suite import Attempt, Played, Shard, Suite
from langgap.core.bigbench.translating import translate_shard
from langgap.core.errors import InputError
from langgap.core.progress import Step
from langgap.core.run import Run
from langgap.tasks.stage import stage


@stage
def ingest(run: Run, options: BigBenchOptions) -> Suite:
    return Suite(run, options)


@stage
def translate(suite: Suite, shard: Shard) -> Shard:
    with suite.run.progress.step(
        "translate", _language(shard.attempt), len(shard.outcomes)
    ) as step:
        return translate_shard(suite, shard, step)


@stage
def answer(suite: Suite, shard: Shard) -> Shard:
    with suite.run.progress.step("answer", _language(shard.attempt), len(shard.outcomes)) as step:
        return replace(shard, outcomes=_examiner(suite, shard.attempt, step).answer(shard.outcomes))


@stage
def run_program(suite: Suite, shard: Played) -> Played:
    attempt, options = shard.attempt, suite.options
    assert isinstance(attempt.task, Program)
    with suite.run.progress.step("run-program", _language(attempt), 1) as step:
        examiner = _examiner(suite, attempt, step)
        try:
            scores = attempt.task.evaluate(examiner, options.max_examples, options.seed)
        except InputError as error:
            suite.run.note(f"{attempt.model}: {error}")
            suite.run.fail(f"A task could not be run. {error}")
            return shard
    return replace(shard, scores=scores)


def _language(attempt: Attempt) -> str:
    return attempt.language or attempt.source_language


def _examiner(suite: Suite, attempt: Attempt, step: Step) -> Examiner:
    return Examiner(suite.run.providers.model(attempt.model), suite.options.max_tokens, step)
