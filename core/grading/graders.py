"""The grader that a user names: a judge model, containment, exact match first, or a panel."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from langgap.core.calls.progress import Job
from langgap.core.grading.grader import CORRECT, DECLINED, Case, Grader, Verdict, Verdicts, Vote
from langgap.core.grading.judges import holds_gold, open_judge
from langgap.core.grading.lexical import exact_match
from langgap.core.grading.prompts import Prompts
from langgap.core.grading.spec import CONTAINS, GraderSpec
from langgap.core.models.model import Model
from langgap.core.text.languages import base_language

# These write "in", "to", "from", "and" and the like as a part of the next word.
_PREFIXES = {"am": "በ ከ ለ የ", "ar": "ب ل ك و ف", "he": "ב ל מ כ ה ו ש מה"}
_SHORTEST_PREFIXED = 3  # With a letter before it, a shorter word is too often another.


def open_grader(
    spec: GraderSpec, open_model: Callable[[str], Model], prompts: Prompts, max_tokens: int | None
) -> Grader:
    """Return the grader that a user asked for, with its models opened and so checked."""
    members: dict[str, Grader] = {
        name: Containment()
        if name == CONTAINS
        else open_judge(open_model(name), prompts, max_tokens)
        for name in spec.members
    }
    grader = Panel(members) if len(members) > 1 else members[spec.members[0]]
    return ExactFirst(grader) if spec.skips_exact else grader


def _with_prefixes(case: Case, language: str) -> Case:
    prefixed = [
        prefix + (gold[1:] if (prefix, gold[:2]) == ("ل", "ال") else gold)
        for prefix in _PREFIXES.get(base_language(language), "").split()
        for gold in case.gold_answers
        if len(gold) >= _SHORTEST_PREFIXED
    ]
    return replace(case, gold_answers=[*case.gold_answers, *prefixed])


class Containment(Grader):
    """An answer is right if it holds a gold answer."""

    def decide(self, cases: Sequence[Case], job: Job) -> list[Verdicts]:
        language = job.language
        return [
            {CORRECT: Verdict(holds_gold(_with_prefixes(case, language), language), ())}
            if CORRECT in case.checks
            else {}
            for case in cases
        ]


@dataclass(frozen=True)
class ExactFirst(Grader):
    """An exact match is right, and another grader decides the rest."""

    rest: Grader

    def can_check(self, name: str) -> bool:
        return self.rest.can_check(name)

    def decide(self, cases: Sequence[Case], job: Job) -> list[Verdicts]:
        matches = [
            CORRECT in case.checks and exact_match(case.answer, case.gold_answers, job.language)
            for case in cases
        ]
        left = [
            replace(case, checks=tuple(n for n in case.checks if n not in (CORRECT, DECLINED)))
            if is_exact
            else case
            for case, is_exact in zip(cases, matches, strict=True)
        ]
        exact = {CORRECT: Verdict(True, (), basis="exact_match")}
        found = zip(self.rest.decide(left, job), matches, strict=True)
        return [own | exact if is_exact else own for own, is_exact in found]

    def most_calls(self, case: Case, language: str) -> int:
        return self.rest.most_calls(case, language)

    def unreadable_share(self, text: str) -> float | None:
        return self.rest.unreadable_share(text)


@dataclass(frozen=True)
class Panel(Grader):
    """Several graders, of which more than half must agree.

    The majority is of all members that can make a check, not of those that voted, or one member
    would decide alone whenever the others' calls failed. A member is asked while any check is open.
    """

    members: Mapping[str, Grader]  # In the order in which they are asked.

    def can_check(self, name: str) -> bool:
        return any(member.can_check(name) for member in self.members.values())

    def decide(self, cases: Sequence[Case], job: Job) -> list[Verdicts]:
        ballots = [self._ballots(case) for case in cases]
        for name, member in self.members.items():
            asked = [
                (case, own)
                for case, own in zip(cases, ballots, strict=True)
                if any(own[c].is_open for c in case.checks if member.can_check(c))
            ]
            found = member.decide([case for case, _ in asked], job)
            for (_, own), verdicts in zip(asked, found, strict=True):
                for check, verdict in verdicts.items():
                    own[check].add(name, verdict)
        return [{c: each.verdict() for c, each in own.items() if each.votes} for own in ballots]

    def _ballots(self, case: Case) -> dict[str, "_Ballot"]:
        members = self.members.values()
        return {
            check: _Ballot(check, check in case.checks, sum(m.can_check(check) for m in members))
            for check in (*case.checks, DECLINED)
        }

    def most_calls(self, case: Case, language: str) -> int:
        return sum(member.most_calls(case, language) for member in self.members.values())

    def unreadable_share(self, text: str) -> float | None:
        shares = (member.unreadable_share(text) for member in self.members.values())
        return max((share for share in shares if share is not None), default=None)


@dataclass
class _Ballot:
    """The votes on one check of one case so far."""

    check: str
    is_asked: bool
    n_members: int  # Those who can make the check.
    votes: list[Vote] = field(default_factory=list)

    @property
    def is_open(self) -> bool:
        """Whether a majority is yet to come, and still can. A planned vote may go either way."""
        n_unknown = self.n_members - sum(not vote.is_planned for vote in self.votes)
        n_leading = max(self._count(True), self._count(False))
        return n_leading <= self.n_members / 2 < n_leading + n_unknown

    def add(self, member: str, said: Verdict) -> None:
        # A fallback is no vote, or containment could outvote the members that can read.
        detail = "It cannot read this script." if said.basis == "fallback" else said.detail
        own = said.judges_own, said.call_ids, detail, said.is_planned
        self.votes.append(Vote(self.check, member, *own, self.n_members))

    def verdict(self) -> Verdict:
        """Return the majority's. What was said unasked needs only to be unopposed."""
        call_ids = tuple(call_id for vote in self.votes for call_id in vote.call_ids)
        for side in (True, False):
            is_unopposed = not self.is_asked and self._count(side) and not self._count(not side)
            if is_unopposed or self._count(side) > self.n_members / 2:
                reasons = (vote.detail for vote in self.votes if vote.is_yes is side)
                reason = next(filter(None, reasons), None)
                return Verdict(side, call_ids, reason, votes=tuple(self.votes))
        silent = (vote.member for vote in self.votes if vote.is_yes is None)
        detail = (
            f"The panel has no majority: {self._count(True)} yes, {self._count(False)} no"
            + "".join(f", no vote from {member}" for member in silent)
            + ". The view judge_votes has the votes."
        )
        return Verdict(None, call_ids, detail, votes=tuple(self.votes))

    def _count(self, side: bool) -> int:
        return sum(vote.is_yes is side and not vote.is_planned for vote in self.votes)
