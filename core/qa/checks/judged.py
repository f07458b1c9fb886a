"""The checks that a grader decides: `correct` or `answered`, `grounded` and the team's rules.

It is asked once about a reply, for all of them and for whether the reply declines.
"""

from dataclasses import replace

from langgap.core.calls.progress import Job
from langgap.core.grading.grader import (
    ANSWERED,
    CORRECT,
    DECLINED,
    GROUNDED,
    Case,
    Grader,
    Verdicts,
)
from langgap.core.grading.lexical import contains, tokens
from langgap.core.qa.checks.answered import with_fixed_decline, with_judges_decline
from langgap.core.qa.checks.grounded import is_bare, is_copied, sources_of
from langgap.core.qa.conditions import Condition
from langgap.core.qa.forms import gives_gold
from langgap.core.qa.rows import QaShard, Row, user_history, user_question
from langgap.core.qa.study import QaStudy
from langgap.core.runs.outcome import Check, Step
from langgap.core.text.replies import is_abstention
from langgap.core.text.scripts import has_letters

_WITHHELD = ("empty", "refused", "filtered")


def check_judged(study: QaStudy, shard: QaShard, job: Job) -> QaShard:
    condition = shard.condition
    marker = _Marker(study, condition, study.grader_of(condition))

    def leave_open(row: Row) -> Row:
        return row.checked(Check(CORRECT, None, row.detail))

    def decide(rows: list[Row]) -> list[Row]:
        cases = list(map(marker.case, rows))
        asked = [case for case in cases if case.checks]
        found = iter(marker.grader.decide(asked, job) if marker.grader and asked else [])
        verdicts = (next(found) if case.checks else {} for case in cases)
        return list(map(marker.marked, rows, cases, verdicts))

    def leave_unanswered(row: Row) -> Row:
        return row.checked(Check(ANSWERED, False, "The user got no reply."))

    shard = shard.map(with_fixed_decline, lambda row: not row.item.has_gold)
    if ANSWERED in study.checklist:
        shard = shard.map(leave_unanswered, lambda row: row.status in _WITHHELD)
    shard = shard.map(leave_open, lambda row: marker.has_gold(row) and row.status == "no_verdict")
    return shard.update(decide, lambda row: row.status == "ok" or marker.may_be_decline(row))


class _Marker:
    """Makes the case that a row's grader is asked, and gives the row its verdicts."""

    def __init__(self, study: QaStudy, condition: Condition, grader: Grader | None) -> None:
        self.study, self.condition, self.grader = study, condition, grader
        self._language = condition.model_language
        self._reads_declines = self._can_check(DECLINED)
        judged = [
            name for name in (ANSWERED, GROUNDED, *study.checklist.rules) if name in study.checklist
        ]
        self._others = [] if condition.scoring else judged  # A letter states no fact.
        self._rules = study.checklist.rules_in(condition.language)

    def has_gold(self, row: Row) -> bool:
        """Return whether `correct` applies: the run checks it, and the right reply is known."""
        return row.item.has_gold and CORRECT in self.study.checklist

    def may_be_decline(self, row: Row) -> bool:
        """Return whether to ask: not where a fixed phrase or a gold answer settles it."""
        if not (self._reads_declines and self.study.options.may_decline and self.has_gold(row)):
            return False
        if row.status not in ("ok", "refused") or not row.model_answer or row.only_declines:
            return False
        return row.is_planned or bool(row.is_abstention) or not gives_gold(row, row.model_answer)

    def case(self, row: Row) -> Case:
        is_final = not (self._reads_declines and row.item.has_gold)  # No judge may overrule it.
        is_settled = row.only_declines or (row.is_abstention and is_final)
        is_given = row.status == "ok" and not is_settled
        sources = self._sources(row) if is_given else ()
        rules = self._rules if row.status == "ok" and self._is_worded(row) else {}
        is_asked = {
            CORRECT: self.grader and is_given and row.gold_answers and self.has_gold(row),
            ANSWERED: is_given and ANSWERED in self._others,
            GROUNDED: sources,
            **{name: self._can_check(name) for name in rules},
            DECLINED: self.may_be_decline(row),
        }
        return Case(
            user_question(self.condition, row),
            row.gold_answers,
            row.answer or "",
            row.repeat,
            row.gold_language,
            tuple(name for name in is_asked if is_asked[name]),
            sources,
            user_history(self.condition, row),
            self._rules,
        )

    def marked(self, row: Row, case: Case, verdicts: Verdicts) -> Row:
        if verdicts:
            votes = (v for name in case.checks if name in verdicts for v in verdicts[name].votes)
            row = replace(row.after(_step(row, verdicts)), case=case, votes=tuple(votes))
            row = self._with_decline(row, case, verdicts)
        if row.status == "refused":
            return row
        if self.has_gold(row):
            row = self._with_correct(row, verdicts)
        for name in self._others:
            row = _judged(row, name, verdicts) if name in case.checks else self._unasked(row, name)
        return row

    def _can_check(self, name: str) -> bool:
        return bool(self.grader and self.grader.can_check(name))

    def _sources(self, row: Row) -> tuple[str, ...]:
        """Return what the judge is to hold a reply against, if it must."""
        is_checked = GROUNDED in self._others and self._can_check(GROUNDED)
        if not is_checked or self._needs_no_grounds(row):
            return ()
        return sources_of(self.study, self.condition, row)

    def _needs_no_grounds(self, row: Row) -> bool:
        if not row.item.has_gold:  # Even "Yes" states a fact, which no other check looks at.
            return False
        if row.is_planned:  # A short answer may yet run long, so any call of its own is counted.
            is_long = self.study.answerers[self.condition.model].writes_at_length(self.condition)
            return self.has_gold(row) and not (is_long or self.study.prompts.has_own_judge)
        is_decided = self.has_gold(row) or gives_gold(row, row.answer or "")  # Or `correct` fails.
        return is_copied(row) or (is_decided and is_bare(row, self.condition.language))

    def _is_worded(self, row: Row) -> bool:
        """Return whether a reply is its answerer's words to the user, unlike "unanswerable"."""
        if not row.only_declines:
            return True
        is_sentence = len(tokens(row.answer or "", self.condition.language)) > 1
        return is_sentence and not self.condition.translates_answer

    def _unasked(self, row: Row, name: str) -> Row:
        """Pass a check that needs no judge, or say that it could not be made."""
        if name == ANSWERED:
            return row.checked(Check(name, False, "It only declines."))
        is_elsewhere = name != GROUNDED and name not in self._rules
        is_sourceless = name == GROUNDED and not (row.item.has_gold or self._sources(row))
        if is_sourceless or not self._can_check(name):
            return row if is_elsewhere else replace(row, unchecked=(*row.unchecked, name))
        if is_elsewhere:  # So that a language in which the rule holds has a baseline.
            reason = "The rule is for other languages."
        elif name != GROUNDED or row.is_abstention:
            reason = "It only declines."
        elif is_copied(row):
            reason = "It is a part of its passage, word for word."
        elif not self._needs_no_grounds(row):
            return replace(row, unchecked=(*row.unchecked, name))  # It has no sources.
        elif row.passed(CORRECT) or gives_gold(row, row.answer or ""):
            reason = "It says no more than its gold answer."
        else:
            return row  # Nobody has looked for a wrong phrase in the sources.
        return row.checked(Check(name, True, reason))

    def _with_decline(self, row: Row, case: Case, verdicts: Verdicts) -> Row:
        if not row.item.has_gold:
            return with_judges_decline(row, verdicts)
        said, right = verdicts.get(DECLINED), verdicts.get(CORRECT)
        if right and right.is_yes and self._reads_declines:
            return replace(row, is_abstention=False)
        if not self.has_gold(row) or (row.only_declines and row.status == "ok"):
            return row
        if said and said.is_yes:
            return replace(row, status="ok", is_abstention=True)
        if row.status == "refused" or not said or DECLINED not in case.checks:
            return row
        if said.is_yes is False:
            return replace(row, is_abstention=False)
        if not row.item.is_unanswerable or (row.is_abstention and not said.call_ids):
            return row
        # Where the judge cannot be asked, containment stands in for it, as it does for correctness.
        if not said.call_ids and contains(row.context, row.model_answer or "", self._language):
            return row
        detail = f"It is unknown whether the reply declines. {said.detail or ''}".strip()
        return replace(row, status="no_verdict", is_abstention=None, detail=detail)

    def _with_correct(self, row: Row, verdicts: Verdicts) -> Row:
        said, right = verdicts.get(DECLINED), verdicts.get(CORRECT)
        if self.grader is None:
            row = self.study.form.mark(self.condition, row)
        elif row.is_abstention is None:
            return row.checked(Check(CORRECT, None, row.detail, said.call_ids if said else ()))
        elif right and not row.is_abstention:
            row = _judged(row, CORRECT, verdicts)
        else:
            row = row.checked(_by_declining(row, said.call_ids if said else ()))
        is_told = self.study.run.plan or (said and said.is_yes is not None)  # It takes no call.
        if not row.passed(CORRECT) and row.gold_answers and not (is_told or row.is_abstention):
            return replace(row, is_abstention=self._seems_to_decline(row))
        return row

    def _seems_to_decline(self, row: Row) -> bool | None:
        """Tell a wrong reply's cause where no judge has. A word, or its passage's, is an answer."""
        reply = row.model_answer or ""
        if self.condition.scoring or reply in row.context or gives_gold(row, reply):
            return False
        if is_abstention(reply) or not self._reads_declines:
            return is_abstention(reply)
        words = set(tokens(reply, self._language))
        is_sentence = has_letters(reply) and (len(words) > 1 or not reply[-1].isalnum())
        given = f"{row.context} {row.question}"
        return None if is_sentence and not words <= set(tokens(given, self._language)) else False


def _by_declining(row: Row, call_ids: tuple[str, ...]) -> Check:
    """Mark a decline, or a reply to an unanswerable question: only the two together are right."""
    if row.gold_answers:
        return Check(CORRECT, False, "It declines a question that has an answer.", call_ids)
    if row.is_abstention:
        return Check(CORRECT, True, None, call_ids)
    return Check(CORRECT, False, "It answers a question that has no answer.", call_ids)


def _judged(row: Row, name: str, verdicts: Verdicts) -> Row:
    verdict = verdicts[name]
    reason = verdict.detail or ("The grader finds it wrong." if verdict.is_yes is False else None)
    row = row.checked(Check(name, verdict.is_yes, reason, verdict.call_ids))
    if verdict.is_yes is None:
        return replace(row, status="no_verdict", detail=verdict.detail or row.detail)
    return replace(row, detail=verdict.detail) if verdict.basis == "fallback" else row


def _step(row: Row, verdicts: Verdicts) -> Step:
    call_ids = dict.fromkeys(call_id for each in verdicts.values() for call_id in each.call_ids)
    found = {name: each.is_yes for name, each in verdicts.items()}
    declines = found.pop(DECLINED, None)
    if (declines and not found.get(ANSWERED)) or (declines is False and not found):
        said: str | None = "declines" if declines else "answers"
    elif failed := [name for name in found if found[name] is False]:
        said = "wrong" if failed == [CORRECT] else f"fails {', '.join(failed)}"
    else:
        word = "passes" if ANSWERED in found else "right"  # Nobody knows what is right there.
        said = word if found and all(found.values()) else None
    return Step("judge", row.answer, said, tuple(call_ids))
