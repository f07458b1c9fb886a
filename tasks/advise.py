"""The stages that advice has before those of QA. Its writing is booked apart from its answering."""

from langgap.core.advise.inputs import AdviceInputs
from langgap.core.questions.study import QuestionStudy
from langgap.core.report import advice
from langgap.tasks.stage import ingestion, stage

ingest = ingestion(AdviceInputs)
write_question = stage("write-question", QuestionStudy.ask)
write_answer = stage("write-answer", QuestionStudy.answer)
confirm = stage("confirm", QuestionStudy.confirm)
load_questions = stage("load-questions", AdviceInputs.open_study)
check_gate = stage("check-gate", advice.check_gate)
