"""What a finished row gives the audit: a reply to plant faults in, or a reason for more tests."""

from dataclasses import replace

from more_itertools import locate, sliding_window

from langgap.core.grading.grader import ANSWERED, CORRECT, GROUNDED, Case
from langgap.core.grading.lexical import tokens
from langgap.core.grading.planting import Kind, Seed, may_deny
from langgap.core.grading.spec import CONTAINS
from langgap.core.qa.checks.grounded import NOTHING_FOUND, is_bare
from langgap.core.qa.conditions import Condition
from langgap.core.qa.rows import Row, user_question
from langgap.core.qa.study import QaStudy

_SHORTEST_COPY = 4
_MOST_ADDED = 3  # Tokens beyond the gold answer's, in what is still a short answer.


def seed_of(study: QaStudy, condition: Condition, row: Row, check: str) -> Seed | None:
    """Return what a row gives to plant in for a check, if anything."""
    if check == CORRECT and not _has_golds(condition, row):
        return None
    if check == GROUNDED and row.case and row.case.sources == NOTHING_FOUND:
        return None
    reply = row.answer if row.gold_language and row.passed(CORRECT) else None
    question = user_question(condition, row)
    seed = Seed(row.item.id, question, row.gold_answers, row.gold_language, reply)
    has_passed = row.passed(check) if study.run.plan else bool(row.passed(check))
    # Even a reply that failed has sources to quote, and a conversation to go on with.
    if row.case and (has_passed is not False or check in (GROUNDED, ANSWERED)):
        checks = row.case.scored_checks
        real = replace(row.case, repeat=0, checks=checks)
        if check in checks and (check != CORRECT or _is_whole(study, condition, row, seed)):
            return replace(seed, real=real, has_passed=has_passed)
        if check == GROUNDED and row.is_planned and _is_whole(study, condition, row, seed):
            real = replace(real, checks=(*checks, check), sources=(row.context,))
            return replace(seed, real=real, has_passed=None)
    return seed if check == CORRECT else None


def _is_whole(study: QaStudy, condition: Condition, row: Row, seed: Seed) -> bool:
    """Return whether a strong judge gets a reply that is, or may be, more than a short answer."""
    if study.prompts.has_own_judge or not study.grader(str(condition.judge)).can_check(GROUNDED):
        return False
    if seed.has_points:
        return True
    if row.is_planned:
        return study.answerers[condition.model].writes_at_length(condition)
    return not is_bare(row, condition.language)


def _has_golds(condition: Condition, row: Row) -> bool:
    """Return whether the row has a question in its user's language, and golds for its grader."""
    if row.repeat or (condition.is_lexical and row.gold_language):
        return False
    is_own = row.item.language == condition.language
    return bool(row.gold_answers) and (is_own or row.status in ("ok", "no_verdict"))


def is_doubtful(condition: Condition, row: Row, members: set[str]) -> bool:
    """Return whether a weak grader has passed a reply that may deny its gold answer."""
    if not (row.gold_answers and row.passed(CORRECT)) or row.answer in row.gold_answers:
        return False
    language = condition.model_language
    own = _own_words(row.model_answer or "", row.context, language)
    if may_deny(Case(row.question, row.gold_answers, " ".join(own)), language):
        return True
    # A rule does what its user asked of it. A model is taken to understand a sentence.
    n_gold = max(len(tokens(gold, language)) for gold in row.gold_answers)
    return members != {CONTAINS} and len(own) > n_gold + _MOST_ADDED


def _own_words(reply: str, passage: str, language: str) -> list[str]:
    """Return a reply's tokens, but for runs that it copies from the passage: those deny nothing."""
    words = tokens(reply, language)
    if len(words) < _SHORTEST_COPY:
        return words
    known = set(sliding_window(tokens(passage, language), _SHORTEST_COPY))
    starts = locate(sliding_window(words, _SHORTEST_COPY), known.__contains__)
    copied = {start + step for start in starts for step in range(_SHORTEST_COPY)}
    return [word for place, word in enumerate(words) if place not in copied]


def decline_test(condition: Condition, row: Row) -> Kind | None:
    """Return what to plant if a row's score rests on the judge's word on whether it declines."""
    said = next((step.output for step in row.steps if step.name == "judge"), None)
    if said not in (None, "declines") and row.item.is_unanswerable:
        reply = Case(row.question, (), row.model_answer or "")
        return "decline" if may_deny(reply, condition.model_language) else None
    return "no_decline" if said == "declines" else None
