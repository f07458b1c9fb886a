"""The `big-bench` flow."""

from langgap.core.bigbench.options import BigBenchOptions
from langgap.core.bigbench.records import Recorder
from langgap.core.bigbench.study import BigBenchStudy, answer_shard, run_shard, translate_shard
from langgap.core.report.bigbench import bigbench_tables
from langgap.core.runs.run import Run
from langgap.core.summary import Summary
from langgap.flows.skeleton import finish, langgap_flow
from langgap.tasks.pipeline import run_stages
from langgap.tasks.stage import ingestion, stage

ingest = ingestion(BigBenchStudy)
translate = stage("translate", translate_shard)
answer = stage("answer", answer_shard)
run_program = stage("run-program", run_shard)


@langgap_flow
def big_bench(run: Run, options: BigBenchOptions) -> Summary:
    study = ingest(run, options)
    recorder = Recorder(study)
    stages = [*([translate] if options.languages else []), answer]
    for shard in run_stages(study, study.rounds(), stages):
        recorder.add(shard)
    for program in run_stages(study, study.program_rounds(), [run_program], here=True):
        if (scores := program.rows[0].scores) and not run.plan:
            recorder.add_scores(program.condition, scores, {})
    return finish(run, lambda: bigbench_tables(run.store, run.id, study.models))
