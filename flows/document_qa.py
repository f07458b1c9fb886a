"""The `document-qa` flow."""

from functools import partial

from langgap.core.qa.auditing import Audit
from langgap.core.qa.drift import match_baseline
from langgap.core.qa.options import QaOptions
from langgap.core.qa.records import store_conditions, store_shard
from langgap.core.qa.study import QaStudy
from langgap.core.qa.translating import document_rounds, store_parts
from langgap.core.qa.verdicts.samplers import Sampler, open_sampler
from langgap.core.report.qa.setups import qa_tables
from langgap.core.runs.run import Run
from langgap.core.summary import Summary
from langgap.flows.skeleton import finish, langgap_flow
from langgap.tasks import qa
from langgap.tasks.pipeline import run_stages
from langgap.tasks.stage import whole


@langgap_flow
def document_qa(run: Run, options: QaOptions) -> Summary:
    study = qa.ingest(run, options)
    previous_ids = match_baseline(study)
    if options.gate:
        qa.check_baselines(whole(study))
    sampler = open_sampler(study)
    ask(study, sampler, Audit(study))
    store_conditions(study, sampler.asked(), previous_ids)
    return finish(
        run,
        lambda: qa_tables(run.store, run.id),
        checks=[qa.check_drift] if options.fail_on_drift else [],
        gate=partial(qa.check_gate, options=options) if options.is_held else None,
    )


def ask(study: QaStudy, sampler: Sampler, audit: Audit) -> None:
    """Have the sampler's conditions answered and judged, and their graders audited."""
    for parts in run_stages(study, document_rounds(study, sampler.new), [qa.translate_documents]):
        store_parts(study, parts)
    options, routes = study.options, [condition.route for condition in sampler.going]
    stages = [
        *([qa.translate_test] if any(each.test_translator for each in sampler.going) else []),
        *([qa.retrieve] if study.library.documents else []),
        *([qa.translate] if any(route.translates_input for route in routes) else []),
        qa.answer,
        *(
            [qa.judge_declines]
            if options.may_decline and any(each.judge for each in sampler.going)
            else []
        ),
        *([qa.translate_answer] if any(each.translates_answer for each in sampler.going) else []),
        qa.judge,
    ]
    for shard in run_stages(study, sampler.first_rounds(), stages):
        sampler.offer(shard.condition, store_shard(study, shard))
        audit.offer(shard)
    for audited in run_stages(study, audit.rounds(), [qa.audit]):
        audit.store(audited)
    for shard in run_stages(study, sampler.later_rounds(audit.planted), stages):
        sampler.offer(shard.condition, store_shard(study, shard))
