"""The `document-qa` flow, whose stages `advise` shares."""

from functools import partial

from langgap.core.qa import documents_route, drift, translating
from langgap.core.qa.answering import answer_shard, retrieve_shard
from langgap.core.qa.auditing import Audit, audit_shard
from langgap.core.qa.checks import judge_shard
from langgap.core.qa.matching import match_earlier
from langgap.core.qa.options import QaOptions
from langgap.core.qa.records import store_conditions, store_shard
from langgap.core.qa.study import QaStudy
from langgap.core.qa.thinning import Thinning
from langgap.core.qa.verdicts.coverage import require_verdicts
from langgap.core.qa.verdicts.samplers import Sampler, open_sampler
from langgap.core.report.qa.gate import check_verdicts
from langgap.core.report.qa.setups import qa_tables
from langgap.core.runs.run import Run
from langgap.core.summary import Summary
from langgap.flows.skeleton import finish, langgap_flow
from langgap.tasks.pipeline import run_stages
from langgap.tasks.stage import ingestion, stage, whole

ingest = ingestion(QaStudy)
check_baselines = stage("check-baselines", require_verdicts)
translate_documents = stage(documents_route.STAGE, documents_route.translate_parts)
translate_test = stage("translate-test", translating.translate_test)
retrieve = stage("retrieve", retrieve_shard)
translate = stage("translate", translating.translate_inputs)
answer = stage("answer", answer_shard)
translate_answer = stage("translate-answer", translating.translate_answers)
judge = stage("judge", judge_shard)
audit_graders = stage("audit", audit_shard)
check_drift = stage("check-drift", drift.check_drift)
check_gate = stage("check-gate", check_verdicts)


@langgap_flow
def document_qa(run: Run, options: QaOptions) -> Summary:
    study = ingest(run, options)
    earlier = match_earlier(study)
    if options.is_gate:
        check_baselines(whole(study))
    sampler = open_sampler(study)
    ask(study, sampler, Audit(study))
    store_conditions(study, sampler.asked(), earlier)
    return finish(
        run,
        lambda: qa_tables(run.store, run.id),
        checks=[check_drift] if options.fail_on_drift else [],
        gate=partial(check_gate, options=options) if options.is_held else None,
    )


def ask(study: QaStudy, sampler: Sampler, audit: Audit) -> None:
    """Have the sampler's conditions answered and judged, and their graders audited."""
    documents = documents_route.document_rounds(study, sampler.new)
    for parts in run_stages(study, documents, [translate_documents]):
        documents_route.store_parts(study, parts)
    going = sampler.going
    is_needed = {
        translate_test: any(each.test_translator for each in going),
        retrieve: bool(study.library.documents),
        translate: any(each.route.translates_input for each in going),
        answer: True,
        translate_answer: any(each.translates_answer for each in going),
        judge: True,
    }
    stages = [each for each in is_needed if is_needed[each]]
    thin = Thinning(study, audit)
    for rounds in (sampler.first_rounds, partial(sampler.later_rounds, audit.planted)):
        for shard in run_stages(study, rounds(), stages, thin=thin):
            sampler.offer(shard.condition, store_shard(study, shard))
            audit.offer(shard)
        for audited in run_stages(study, audit.rounds(), [audit_graders]):
            audit.store(audited)
