"""The checks that a grader decides: `correct`, `grounded` and the team's rules.

It is asked once about a reply, for all of them and for whether the reply declines.
"""

from dataclasses import replace

from langgap.core.calls.progress import Job
from langgap.core.grading.grader import CORRECT, DECLINED, GROUNDED, Case, Grader, Verdicts, Vote
from langgap.core.grading.lexical import contains, tokens
from langgap.core.qa.checks.grounded import is_bare, sources_of
from langgap.core.qa.conditions import Condition
from langgap.core.qa.forms import gives_gold
from langgap.core.qa.rows import QaShard, Row, user_question
from langgap.core.qa.study import QaStudy
from langgap.core.runs.outcome import Check, Step
from langgap.core.text.replies import is_abstention
from langgap.core.text.scripts import has_letters


def check_judged(study: QaStudy, shard: QaShard, job: Job) -> QaShard:
    condition = shard.condition
    marker = _Marker(study, condition, study.grader(condition.judge) if condition.judge else None)

    def leave_open(row: Row) -> Row:
        return row.checked(Check(CORRECT, None, row.detail))

    def decide(rows: list[Row]) -> list[Row]:
        cases = list(map(marker.case, rows))
        asked = [case for case in cases if case.checks]
        found = iter(marker.grader.decide(asked, job) if marker.grader and asked else [])
        return list(
            map(marker.marked, rows, cases, (next(found) if c.checks else {} for c in cases))
        )

    shard = shard.map(leave_open, lambda row: marker.has_key(row) and row.status == "no_verdict")
    return shard.update(decide, lambda row: row.status == "ok" or marker.may_be_decline(row))


class _Marker:
    """Makes the case that a row's grader is asked, and gives the row its verdicts."""

    def __init__(self, study: QaStudy, condition: Condition, grader: Grader | None) -> None:
        self.study, self.condition, self.grader = study, condition, grader
        self._reads_declines = self._can_check(DECLINED)
        judged = [name for name in (GROUNDED, *study.checklist.rules) if name in study.checklist]
        self._others = [] if condition.scoring else judged  # A letter states no fact.
        self._rules = study.checklist.rules_in(condition.language)

    def has_key(self, row: Row) -> bool:
        """Return whether `correct` applies."""
        return row.item.has_gold and CORRECT in self.study.checklist

    def may_be_decline(self, row: Row) -> bool:
        """Return whether to ask: not where a fixed phrase or a gold answer settles it."""
        if not (self._reads_declines and self.study.options.may_decline and self.has_key(row)):
            return False
        if row.status not in ("ok", "refused") or not row.model_answer or row.only_declines:
            return False
        return bool(row.is_abstention) or not gives_gold(row, row.model_answer)

    def case(self, row: Row) -> Case:
        is_settled = row.only_declines or (row.is_abstention and not self._reads_declines)
        is_given = row.status == "ok" and not is_settled
        checks = [CORRECT] * bool(
            self.grader and is_given and row.gold_answers and self.has_key(row)
        )
        sources = self._sources(row) if is_given else ()
        checks += [GROUNDED] * bool(sources)
        if row.status == "ok" and self._is_worded(row):
            checks += filter(self._can_check, self._rules)
        checks += [DECLINED] * self.may_be_decline(row)
        return Case(
            user_question(self.condition, row),
            row.gold_answers,
            row.answer or "",
            row.repeat,
            row.gold_language,
            tuple(checks),
            sources,
            row.item.history,
            self._rules,
        )

    def marked(self, row: Row, case: Case, verdicts: Verdicts) -> Row:
        if verdicts:
            row = replace(row.after(_step(row, verdicts)), case=case, votes=_votes(case, verdicts))
            row = self._with_decline(row, case, verdicts)
        if row.status == "refused":
            return row
        if self.has_key(row):
            row = self._with_correct(row, verdicts)
        for name in self._others:
            row = _judged(row, name, verdicts) if name in case.checks else self._unasked(row, name)
        return row

    def _can_check(self, name: str) -> bool:
        return bool(self.grader and self.grader.can_check(name))

    def _sources(self, row: Row) -> tuple[str, ...]:
        """Return what the judge is to hold a reply against, if it must."""
        if not (GROUNDED in self._others and self._can_check(GROUNDED)) or self._needs_no_grounds(
            row
        ):
            return ()
        return sources_of(self.study, self.condition, row)

    def _needs_no_grounds(self, row: Row) -> bool:
        if row.is_planned:  # A short answer may yet run long, so any call of its own is counted.
            is_long = self.study.answerers[self.condition.model].writes_at_length(self.condition)
            return self.has_key(row) and not (is_long or self.study.prompts.has_own_judge)
        is_decided = self.has_key(row) or gives_gold(row, row.answer or "")  # Or `correct` fails.
        return _is_copied(row) or (is_decided and is_bare(row, self.condition.language))

    def _is_worded(self, row: Row) -> bool:
        """Return whether a reply is its answerer's words to the user, unlike "unanswerable"."""
        if not row.only_declines:
            return True
        is_sentence = len(tokens(row.answer or "", self.condition.language)) > 1
        return is_sentence and not self.condition.translates_answer

    def _unasked(self, row: Row, name: str) -> Row:
        """Pass a check that needs no judge, or say that it could not be made."""
        if name != GROUNDED and name not in self._rules:
            # So that a language in which the rule holds has a baseline to be held against.
            is_made = self._can_check(name)
            return (
                row.checked(Check(name, True, "The rule is for other languages."))
                if is_made
                else row
            )
        if not self._can_check(name):
            return replace(row, unchecked=(*row.unchecked, name))
        if name != GROUNDED or row.is_abstention:
            return row.checked(Check(name, True, "It only declines."))
        if _is_copied(row):
            return row.checked(Check(name, True, "It is a part of its passage, word for word."))
        if not self._needs_no_grounds(row):
            return replace(row, unchecked=(*row.unchecked, name))  # It has no sources.
        # Nobody has looked for a wrong phrase in the sources.
        is_right = row.passed(CORRECT) or gives_gold(row, row.answer or "")
        return (
            row.checked(Check(name, True, "It says no more than its gold answer."))
            if is_right
            else row
        )

    def _with_decline(self, row: Row, case: Case, verdicts: Verdicts) -> Row:
        said, right = verdicts.get(DECLINED), verdicts.get(CORRECT)
        if right and right.is_yes and self._reads_declines:
            return replace(row, is_abstention=False)
        if not self.has_key(row) or (row.only_declines and row.status == "ok"):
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
        is_told = said and said.is_yes is not None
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

    @property
    def _language(self) -> str:
        return self.condition.model_language


def _is_copied(row: Row) -> bool:
    """Return whether a reply stands in what its answerer was given, with nothing translated."""
    reply = (row.answer or "").strip().removesuffix(".")
    return any(reply in (each.original or each.text) for each in row.passages)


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
    passes = [each.is_yes for name, each in verdicts.items() if name != DECLINED]
    declined, said = verdicts.get(DECLINED), None
    if declined and declined.is_yes is not None and (declined.is_yes or not passes):
        said = "declines" if declined.is_yes else "answers"
    elif False in passes or (passes and all(passes)):
        said = "right" if all(passes) else "wrong"
    return Step("judge", row.answer, said, tuple(call_ids))


def _votes(case: Case, verdicts: Verdicts) -> tuple[Vote, ...]:
    return tuple(vote for name in case.checks if name in verdicts for vote in verdicts[name].votes)
