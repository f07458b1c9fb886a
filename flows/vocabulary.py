"""The `vocabulary` flow."""

from langgap.core.report.vocab import vocab_tables
from langgap.core.runs.run import Run
from langgap.core.summary import Summary
from langgap.core.vocab.options import VocabOptions
from langgap.core.vocab.stages import answer_shard, follow_up_shard, judge_shard
from langgap.core.vocab.study import VocabStudy, condition_id, store_conditions, store_shard
from langgap.flows.skeleton import finish, langgap_flow
from langgap.tasks.pipeline import run_stages
from langgap.tasks.stage import ingestion, stage

ingest = ingestion(VocabStudy)
answer = stage("answer", answer_shard)
judge = stage("judge", judge_shard)
follow_up = stage("follow-up", follow_up_shard)


@langgap_flow
def vocabulary(run: Run, options: VocabOptions) -> Summary:
    study = ingest(run, options)
    store_conditions(study)
    stages = [
        answer,
        *([judge] if any(each.judge for each in study.conditions) else []),
        *([follow_up] if options.follow_up else []),
    ]
    for shard in run_stages(study, study.rounds(), stages):
        store_shard(study, shard)
    ids = [condition_id(study, each) for each in study.conditions]
    return finish(run, lambda: vocab_tables(run.store, run.id, ids, options))
