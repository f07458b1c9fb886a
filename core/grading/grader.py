"""What decides the checks of a reply that take judgement, and whether it is an answer at all."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Literal

from langgap.core.calls.progress import Job
from langgap.core.grading.spec import GraderSpec
from langgap.core.store.writer import Record
from langgap.core.text.messages import Message

Subject = Literal["answer", "planted", "labelled"]

CORRECT = "correct"  # The check behind accuracy.
ANSWERED = "answered"  # Takes its place where there is no gold answer.
GROUNDED = "grounded"
DECLINED = "declined"  # Decided as a check is, but a yes is no pass.


@dataclass(frozen=True, slots=True)
class Case:
    """A reply to be judged."""

    question: str
    gold_answers: Sequence[str]
    answer: str
    repeat: int = 0
    gold_language: str | None = None  # If the gold answers are in another than the reply's.
    checks: tuple[str, ...] = (CORRECT,)  # What is to be decided.
    sources: tuple[str, ...] = ()  # What must back the reply.
    history: tuple[Message, ...] = ()
    rules: Mapping[str, str] = field(default_factory=dict, hash=False)  # By their checks' names.

    @property
    def scored_checks(self) -> tuple[str, ...]:
        """Its checks, without the question of whether it declines."""
        return tuple(name for name in self.checks if name != DECLINED)


@dataclass(frozen=True, slots=True)
class Vote:
    """What one member of a panel said."""

    check: str
    member: str
    is_yes: bool | None
    call_ids: tuple[str, ...]
    detail: str | None
    is_planned: bool
    n_members: int  # Those who can make the check.


@dataclass(frozen=True, slots=True)
class Verdict:
    """A grader's yes or no: that a reply passes a check, or that it declines."""

    is_yes: bool | None
    call_ids: tuple[str, ...]
    detail: str | None = None  # The judge's reason, why there is no verdict, or what stood in.
    # An exact match may spare the judge a case; a fallback replaces one that cannot read it.
    basis: Literal["judge", "exact_match", "fallback"] = "judge"
    is_planned: bool = False  # It rests on a call that a plan only counted.
    votes: tuple[Vote, ...] = ()

    @property
    def judges_own(self) -> bool | None:
        """The verdict, unless it is a fallback's, which says nothing of this grader."""
        return None if self.basis == "fallback" else self.is_yes


Verdicts = dict[str, Verdict]  # By check.


class Grader(ABC):
    """A judge model, a panel or a rule. `open_grader` makes one. A rule needs only `decide`."""

    def can_check(self, name: str) -> bool:
        return name == CORRECT

    @abstractmethod
    def decide(self, cases: Sequence[Case], job: Job) -> list[Verdicts]:
        """Decide those of each case's checks that it can. The cases are in the job's language.

        One that finds out at no cost whether a reply declines says so unasked.
        """

    def most_calls(self, case: Case, language: str) -> int:
        """Return how many calls it takes to ask each of its models about a case."""
        return 0

    def unreadable_share(self, text: str) -> float | None:
        """Return the share of a text's letters that it cannot read, if that can be known."""
        return None


def panel_key(spec: GraderSpec, language: str) -> Record:
    return {"judge": spec.name, "language": language}


def vote_records(votes: Sequence[Vote], subject: Subject, case: Record) -> Iterator[Record]:
    """Yield a record for each vote. `case` has the columns that say what was voted on."""
    for check, own in groupby(votes, attrgetter("check")):
        is_decline = check == DECLINED
        for turn, vote in enumerate(own, 1):
            yield {
                **case,
                "subject": "decline" if is_decline and subject == "answer" else subject,
                "check_name": None if is_decline else check,
                "member": vote.member,
                "n_members": vote.n_members,
                "turn": turn,
                "is_decline" if is_decline else "is_correct": vote.is_yes,
                "detail": vote.detail,
                "judge_call_ids": vote.call_ids,
            }
