"""The `advise` flow."""

from functools import partial

from langgap.core.advise.inputs import AdviceInputs
from langgap.core.advise.options import AdviseOptions
from langgap.core.advise.race import Race
from langgap.core.qa.auditing import Audit
from langgap.core.qa.records import store_conditions
from langgap.core.questions.study import QuestionStudy
from langgap.core.report.qa import advice
from langgap.core.report.qa.advice import advice_tables
from langgap.core.runs.run import Run
from langgap.core.summary import Summary
from langgap.flows.document_qa import ask
from langgap.flows.skeleton import finish, langgap_flow
from langgap.tasks.pipeline import run_stages
from langgap.tasks.stage import ingestion, stage, whole

# The stages ahead of QA's. Writing is booked apart from answering.
ingest = ingestion(AdviceInputs)
write_question = stage("write-question", QuestionStudy.ask)
write_answer = stage("write-answer", QuestionStudy.answer)
confirm = stage("confirm", QuestionStudy.confirm)
load_questions = stage("load-questions", AdviceInputs.open_study)
check_gate = stage("check-gate", advice.check_gate)


@langgap_flow
def advise(run: Run, options: AdviseOptions) -> Summary:
    inputs = ingest(run, options)
    stages = [write_question, write_answer]
    stages += [confirm] if options.unanswerable else []
    if writer := inputs.writer:
        for shard in run_stages(writer, writer.rounds(), stages):
            writer.add(shard)
    study = load_questions(whole(inputs))
    race, audit = Race(study, options), Audit(study)
    for sampler in race.heats():
        ask(study, sampler, audit)
    if writer:  # Last, so that a plan counts these toward its most and not its least.
        list(run_stages(writer, writer.spare_rounds(), stages))
    store_conditions(study, race.sampler.asked(), {})
    race.store()
    gate = partial(check_gate, options=options) if options.is_held else None
    return finish(run, lambda: advice_tables(run.store, run.id), gate=gate)
