"""The `judge-audit` flow."""

from langgap.core.audit.options import AuditOptions
from langgap.core.audit.study import AuditStudy
from langgap.core.report.audit import audit_tables
from langgap.core.runs.run import Run
from langgap.core.summary import Summary
from langgap.flows.skeleton import finish, langgap_flow
from langgap.tasks.pipeline import run_stages
from langgap.tasks.stage import ingestion, stage

ingest = ingestion(AuditStudy)
judge = stage("judge", AuditStudy.judge)


@langgap_flow
def judge_audit(run: Run, options: AuditOptions) -> Summary:
    study = ingest(run, options)
    for shard in run_stages(study, study.rounds(), [judge]):
        study.store(shard)
    return finish(run, lambda: audit_tables(run.store, run.id, study.judges))
