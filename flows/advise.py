"""The `advise` flow."""

from collections.abc import Iterable
from functools import partial

from langgap.core.advise.inputs import AdviceInputs
from langgap.core.advise.options import AdviseOptions
from langgap.core.advise.race import Race
from langgap.core.qa.auditing import Audit
from langgap.core.qa.records import store_conditions
from langgap.core.questions.drafts import Draft
from langgap.core.questions.study import QuestionStudy
from langgap.core.report.qa.advice import advice_tables
from langgap.core.report.qa.gate import check_advice
from langgap.core.runs.run import Run
from langgap.core.runs.study import PlainCondition, Round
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
check_gate = stage("check-gate", check_advice)


@langgap_flow
def advise(run: Run, options: AdviseOptions) -> Summary:
    inputs = ingest(run, options)
    if writer := inputs.writer:
        _write(writer, writer.rounds_for(inputs.first_size))
    study = load_questions(whole(inputs))

    def write_more(size: int) -> None:
        if writer:
            _write(writer, writer.rounds_for(size))
            inputs.extend(study)

    race, audit = Race(study, options, write_more), Audit(study)
    for sampler in race.heats():
        ask(study, sampler, audit)
    if writer:  # Last, so that a plan counts these toward its most and not its least.
        _write(writer, writer.spare_rounds())
    inputs.save()
    store_conditions(study, race.sampler.asked(), {})
    race.store()
    gate = partial(check_gate, options=options) if options.is_held else None
    return finish(run, lambda: advice_tables(run.store, run.id), gate=gate)


def _write(writer: QuestionStudy, rounds: Iterable[Round[PlainCondition, Draft]]) -> None:
    stages = [write_question, write_answer, *([confirm] if writer.options.unanswerable else [])]
    for shard in run_stages(writer, rounds, stages):
        writer.add(shard)
