"""The `generate-questions` flow."""

from langgap.core.questions.options import QuestionOptions
from langgap.core.questions.study import QuestionStudy
from langgap.core.runs.run import Run
from langgap.core.summary import Summary
from langgap.flows.skeleton import finish, langgap_flow
from langgap.tasks.pipeline import run_stages
from langgap.tasks.stage import ingestion, stage

ingest = ingestion(QuestionStudy)
ask = stage("ask", QuestionStudy.ask)
answer = stage("answer", QuestionStudy.answer)
confirm = stage("confirm", QuestionStudy.confirm)


@langgap_flow
def generate_questions(run: Run, options: QuestionOptions) -> Summary:
    study = ingest(run, options)
    stages = [
        ask,
        answer,
        *([confirm] if options.unanswerable else []),
    ]
    for shard in run_stages(study, study.rounds(), stages):
        study.add(shard)
    if not run.plan:
        study.save()
    return finish(run, lambda: [study.table()])
