"""The stages of question generation."""

from langgap.core.questions.collection import Collection
from langgap.core.questions.options import QuestionOptions
from langgap.core.questions.writing import Draft, write_answers, write_questions
from langgap.core.run import Run
from langgap.tasks.stage import stage


@stage
def ingest(run: Run, options: QuestionOptions) -> Collection:
    return Collection(run, options)


@stage
def ask(collection: Collection, shard: list[Draft]) -> list[Draft]:
    with collection.run.progress.step("ask", shard[0].language, len(shard)) as step:
        return write_questions(collection.model, shard, step)


@stage
def answer(collection: Collection, shard: list[Draft]) -> list[Draft]:
    with collection.run.progress.step("answer", shard[0].language, len(shard)) as step:
        return write_answers(collection.model, shard, step)
