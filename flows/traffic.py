"""The `traffic` flow: QA's stages, on the rows of a log."""

from functools import partial

from langgap.core.qa.auditing import Audit
from langgap.core.qa.records import store_conditions
from langgap.core.qa.verdicts.samplers import open_sampler
from langgap.core.report.qa.setups import qa_tables
from langgap.core.runs.run import Run
from langgap.core.summary import Summary
from langgap.core.traffic.options import TrafficOptions
from langgap.core.traffic.study import TrafficStudy
from langgap.flows.document_qa import ask, check_baselines, check_gate
from langgap.flows.skeleton import finish, langgap_flow
from langgap.tasks.stage import ingestion, whole

ingest = ingestion(TrafficStudy)


@langgap_flow
def traffic(run: Run, options: TrafficOptions) -> Summary:
    study = ingest(run, options)
    if options.is_gate:
        check_baselines(whole(study))
    sampler = open_sampler(study)
    ask(study, sampler, Audit(study))
    store_conditions(study, sampler.asked(), {})
    study.store()
    gate = partial(check_gate, options=options) if options.is_held else None
    return finish(run, lambda: qa_tables(run.store, run.id), gate=gate)
