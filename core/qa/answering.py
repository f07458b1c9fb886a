"""The stages that get a reply: retrieve and answer."""

from dataclasses import replace

from langgap.core.calls.progress import Job
from langgap.core.qa.answerers.answerer import usual_reply
from langgap.core.qa.documents_route import in_users_language
from langgap.core.qa.rows import QaShard, Row
from langgap.core.qa.study import QaStudy


def retrieve_shard(study: QaStudy, shard: QaShard, job: Job) -> QaShard:
    """Choose passages before translating, so that no unused page is paid for."""
    if shard.condition.searches_translated:
        return shard
    _expect_questions(study, shard, shard.condition.item_language)
    return study.answerers[shard.condition.model].retrieve(shard, study.library, job)


def answer_shard(study: QaStudy, shard: QaShard, job: Job) -> QaShard:
    # A pivot's English prompts must not pass for the cost of its users' language.
    job.language = shard.condition.model_language
    library = study.library
    if shard.condition.searches_translated:
        _expect_questions(study, shard, job.language)
    if shard.condition.route.translates_documents and library.documents:
        shard, library = in_users_language(study, shard, job)
    answerer = study.answerers[shard.condition.model]
    is_long = answerer.writes_at_length(shard.condition)

    def lengthened(row: Row) -> Row:
        """Give a planned reply its usual length, by which translators and judges charge."""
        text = f"{row.answer} {usual_reply(row.item, shard.condition.model_language)}"
        return replace(row, model_answer=text, answer=text)

    shard = answerer.answer(shard, library, job)
    return shard.map(lengthened, lambda row: row.is_planned and is_long)


def _expect_questions(study: QaStudy, shard: QaShard, language: str) -> None:
    if study.options.folder and study.answerers[shard.condition.model].reads_documents:
        questions = [row.query for row in shard.rows if row.status == "ok"]
        study.library.searcher.expect(questions, language)
