"""The stages of a judge audit against labelled answers."""

from langgap.core.audit.agreement import Shard, Trial
from langgap.core.audit.options import AuditOptions
from langgap.core.run import Run
from langgap.tasks.stage import stage


@stage
def ingest(run: Run, options: AuditOptions) -> Trial:
    return Trial(run, options)


@stage
def judge(trial: Trial, shard: Shard) -> Shard:
    with trial.run.progress.step("judge", shard.language, len(shard.rows)) as step:
        return trial.judge(shard, step)
