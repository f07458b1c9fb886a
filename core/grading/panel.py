"""Several graders, of which more than half must agree."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from langgap.core.calls.progress import Job
from langgap.core.grading.grader import Case, DeclineVerdict, Exchange, Grader, Verdict, Vote

T = TypeVar("T")


@dataclass(frozen=True)
class Panel:
    """Implements `Grader`.

    The majority is of all members, not of those that voted, or one member would decide alone
    whenever the others' calls failed.
    """

    members: Mapping[str, Grader]  # In the order in which they are asked.

    @property
    def reads_declines(self) -> bool:
        return any(member.reads_declines for member in self.members.values())

    def decide(self, cases: Sequence[Case], job: Job) -> list[Verdict]:
        def ask(name: str, some: list[Case]) -> Iterator[Vote]:
            for each in self.members[name].decide(some, job):
                # A fallback is no vote, or containment could outvote the members that can read.
                detail = "It cannot read this script." if each.basis == "fallback" else each.detail
                yield Vote(name, each.judges_own, each.call_ids, detail, each.is_planned)

        return [
            Verdict(poll.outcome, poll.call_ids, poll.detail, votes=tuple(poll.votes))
            for poll in _hold(list(self.members), cases, ask)
        ]

    def find_declines(self, exchanges: Sequence[Exchange], job: Job) -> list[DeclineVerdict]:
        def ask(name: str, some: list[Exchange]) -> Iterator[Vote]:
            for each in self.members[name].find_declines(some, job):
                yield Vote(name, each.is_decline, each.call_ids, each.detail, each.is_planned)

        # A rule would vote against every decline that is not in fixed phrases.
        readers = [name for name, member in self.members.items() if member.reads_declines]
        return [
            DeclineVerdict(poll.outcome, poll.call_ids, poll.detail, votes=tuple(poll.votes))
            for poll in _hold(readers, exchanges, ask)
        ]

    def most_calls(self, case: Case, language: str) -> int:
        return sum(member.most_calls(case, language) for member in self.members.values())

    def unreadable_share(self, text: str) -> float | None:
        shares = (member.unreadable_share(text) for member in self.members.values())
        return max((share for share in shares if share is not None), default=None)


class _Poll:
    """The votes on one case so far."""

    def __init__(self, n_members: int) -> None:
        self.votes: list[Vote] = []
        self._n_members = n_members
        self._n_needed = n_members // 2 + 1

    @property
    def outcome(self) -> bool | None:
        return next((side for side in (True, False) if self._count(side) >= self._n_needed), None)

    @property
    def is_open(self) -> bool:
        """Whether a majority is yet to come, and still can. A planned vote may go either way."""
        n_unknown = self._n_members - sum(not vote.is_planned for vote in self.votes)
        n_leading = max(self._count(True), self._count(False))
        return n_leading < self._n_needed <= n_leading + n_unknown

    @property
    def call_ids(self) -> tuple[str, ...]:
        return tuple(call_id for vote in self.votes for call_id in vote.call_ids)

    @property
    def detail(self) -> str | None:
        if self.outcome is not None:
            return None
        silent = (vote.member for vote in self.votes if vote.is_yes is None)
        return (
            f"The panel has no majority: {self._count(True)} yes, {self._count(False)} no"
            + "".join(f", no vote from {member}" for member in silent)
            + ". The view judge_votes has the votes."
        )

    def _count(self, side: bool) -> int:
        return sum(vote.is_yes is side and not vote.is_planned for vote in self.votes)


def _hold(
    members: list[str], cases: Sequence[T], ask: Callable[[str, list[T]], Iterator[Vote]]
) -> list[_Poll]:
    """Put to each member in turn the cases that are still open."""
    polls = [_Poll(len(members)) for _ in cases]
    for member in members:
        places = [place for place, poll in enumerate(polls) if poll.is_open]
        for place, vote in zip(places, ask(member, [cases[n] for n in places]), strict=True):
            polls[place].votes.append(vote)
    return polls
