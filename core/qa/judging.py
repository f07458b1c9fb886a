"""The judge stage."""

from collections.abc import Iterator
from dataclasses import replace

from langgap.core.calls.progress import Job
from langgap.core.grading.grader import Case, Verdict, panel_key, vote_records
from langgap.core.qa.conditions import Condition
from langgap.core.qa.rows import QaShard, Row
from langgap.core.qa.study import QaStudy
from langgap.core.store.writer import Record


def judge_shard(study: QaStudy, shard: QaShard, job: Job) -> QaShard:
    if shard.condition.judge is None:
        return study.form.mark(shard)
    grader = study.grader(shard.condition.judge)

    def decide(rows: list[Row]) -> list[Row]:
        cases = [_case(shard.condition, row) for row in rows if _needs_judge(row)]
        verdicts = iter(grader.decide(cases, job))
        return [
            _judged(row, next(verdicts)) if _needs_judge(row) else _by_rule(row) for row in rows
        ]

    return shard.update(decide)


def votes_of(study: QaStudy, shard: QaShard) -> Iterator[Record]:
    condition = shard.condition
    voted = [row for row in shard.rows if row.votes or row.decline_votes]
    if not (condition.judge and voted):
        return
    panel = panel_key(study.grader_spec(condition.judge), condition.language)
    for row in voted:
        key = {**panel, "item_id": row.item.id, "repeat": row.repeat}
        reply = {"question": row.question, "answer": row.model_answer}
        yield from vote_records(row.decline_votes, "decline", key | reply)
        answer = {"question": judged_question(condition, row), "answer": row.answer}
        yield from vote_records(row.votes, "answer", key | answer)


def judged_question(condition: Condition, row: Row) -> str:
    # A pivot is judged as its user sees it, against the untouched question and gold answers.
    return row.item.question if condition.route.serves_user_input else row.question


def _case(condition: Condition, row: Row) -> Case:
    return Case(judged_question(condition, row), row.gold_answers, row.answer or "", row.repeat)


def _needs_judge(row: Row) -> bool:
    return bool(row.gold_answers) and not row.is_abstention


def _by_rule(row: Row) -> Row:
    """Abstaining is right exactly when there is no answer."""
    return replace(row, is_correct=bool(row.is_abstention) and not row.gold_answers)


def _judged(row: Row, verdict: Verdict) -> Row:
    return replace(
        row,
        status="no_verdict" if verdict.is_correct is None else "ok",
        detail=verdict.detail or row.detail,
        is_correct=verdict.is_correct,
        judge_call_ids=row.judge_call_ids + verdict.call_ids,
        votes=verdict.votes,
    )
