"""The checks of a reply. Its user is served if it passes all that apply."""

from collections.abc import Callable

from langgap.core.calls.progress import Job
from langgap.core.qa.checks.judged import check_judged
from langgap.core.qa.checks.language import check_language
from langgap.core.qa.checks.terms import check_terms
from langgap.core.qa.rows import QaShard
from langgap.core.qa.study import QaStudy

# Each adds its `Check` to the rows that it applies to.
CHECKS: list[Callable[[QaStudy, QaShard, Job], QaShard]] = [
    check_judged,
    check_language,
    check_terms,
]


def judge_shard(study: QaStudy, shard: QaShard, job: Job) -> QaShard:
    for check in CHECKS:
        shard = check(study, shard, job)
    return shard
