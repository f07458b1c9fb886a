"""The graders: a judge model, containment, exact match first, and a panel of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

from langgap.core.calls.progress import Job
from langgap.core.grading.grader import Case, DeclineVerdict, Exchange, Grader, Verdict, Vote
from langgap.core.grading.lexical import contains, exact_match
from langgap.core.grading.prompts import Prompts
from langgap.core.grading.spec import CONTAINS, GraderSpec
from langgap.core.grading.verdict import parse_verdict
from langgap.core.models.model import Generation, Model, Request
from langgap.core.text.languages import base_language

_VERDICT_TOKENS = 64
_ILLEGIBLE = 0.5

# These write "in", "to", "from", "and" and the like as a part of the next word.
_PREFIXES = {"am": "በ ከ ለ የ", "ar": "ب ل ك و ف", "he": "ב ל מ כ ה ו ש מה"}
_SHORTEST_PREFIXED = 3  # With a letter before it, a shorter word is too often another.

T = TypeVar("T")


def open_grader(
    spec: GraderSpec, open_model: Callable[[str], Model], prompts: Prompts, max_tokens: int | None
) -> Grader:
    """Return the grader that a user asked for, with its models opened and so checked."""
    members: dict[str, Grader] = {
        name: Containment() if name == CONTAINS else Judge(open_model(name), prompts, max_tokens)
        for name in spec.members
    }
    grader = Panel(members) if len(members) > 1 else members[spec.members[0]]
    return ExactFirst(grader) if spec.skips_exact else grader


@dataclass(frozen=True)
class Judge:
    """Implements `Grader`."""

    model: Model
    prompts: Prompts
    max_tokens: int | None
    reads_declines = True

    def decide(self, cases: Sequence[Case], job: Job) -> list[Verdict]:
        requests = [self._requests(case, job.language) for case in cases]
        return [
            self._verdict(replies, job.language) if replies else _by_containment(case, job)
            for case, replies in zip(cases, self._ask(requests, job), strict=True)
        ]

    def find_declines(self, exchanges: Sequence[Exchange], job: Job) -> list[DeclineVerdict]:
        requests = [self._decline_requests(each, job.language) for each in exchanges]
        return [
            _decline_verdict(replies[0], job.language)
            if replies
            else DeclineVerdict(None, (), "The judge cannot read this script.")
            for replies in self._ask(requests, job)
        ]

    def most_calls(self, case: Case, language: str) -> int:
        return len(self._requests(case, language))

    def unreadable_share(self, text: str) -> float | None:
        return self.model.backend.unreadable_share(text)

    @property
    def _limit(self) -> int:
        return self.max_tokens or self.model.limit(_VERDICT_TOKENS)

    def _can_read(self, text: str) -> bool:
        """Say whether its tokenizer has a text's script. Without it, any two texts look alike."""
        return (self.unreadable_share(text) or 0) < _ILLEGIBLE

    def _ask(self, requests: list[list[Request]], job: Job) -> list[list[Generation]]:
        replies = iter(self.model.generate([each for own in requests for each in own], job))
        return [list(islice(replies, len(own))) for own in requests]

    def _requests(self, case: Case, language: str) -> list[Request]:
        if not self._can_read(" ".join(case.gold_answers)):
            return []
        prompts = self.prompts.for_judge(case.question, case.gold_answers, case.answer, language)
        system = self.prompts.judge_system
        return [Request(prompt, self._limit, system, repeat=case.repeat) for prompt in prompts]

    def _decline_requests(self, exchange: Exchange, language: str) -> list[Request]:
        if not self._can_read(exchange.reply):
            return []
        # No `judge_system`: it is written for another question, where yes means right.
        prompt = self.prompts.for_decline(exchange.question, exchange.reply, language)
        return [Request(prompt, self._limit, repeat=exchange.repeat)]

    def _verdict(self, replies: list[Generation], language: str) -> Verdict:
        """Accept an answer that matches any gold answer; reject only if every reply does."""
        call_ids = tuple(reply.call_id for reply in replies)
        readings = [
            self.prompts.read_verdict(r.text, language) if r.status == "ok" else None
            for r in replies
        ]
        is_planned = any(reply.is_planned for reply in replies)
        if any(readings) or None not in readings:
            return Verdict(any(readings), call_ids, is_planned=is_planned)
        detail = _why_unread(replies[readings.index(None)])
        return Verdict(None, call_ids, detail, is_planned=is_planned)


def _decline_verdict(reply: Generation, language: str) -> DeclineVerdict:
    is_decline = parse_verdict(reply.text, language) if reply.status == "ok" else None
    detail = _why_unread(reply) if is_decline is None else None
    return DeclineVerdict(is_decline, (reply.call_id,), detail, reply.is_planned)


def _why_unread(reply: Generation) -> str:
    if reply.status == "ok":
        return f"The judge replied: {reply.text[:200]}"
    return f"The judge's call ended as {reply.status}. {reply.detail or ''}".strip()


def _by_containment(case: Case, job: Job) -> Verdict:
    detail = "The judge cannot read this script; scored by containment."
    return Verdict(holds_gold(case, job.language), (), detail, basis="fallback")


def holds_gold(case: Case, language: str) -> bool:
    return any(contains(case.answer, gold, language) for gold in case.gold_answers)


def _with_prefixes(case: Case, language: str) -> Case:
    prefixed = [
        prefix + (gold[1:] if (prefix, gold[:2]) == ("ل", "ال") else gold)
        for prefix in _PREFIXES.get(base_language(language), "").split()
        for gold in case.gold_answers
        if len(gold) >= _SHORTEST_PREFIXED
    ]
    return replace(case, gold_answers=[*case.gold_answers, *prefixed])


class Containment:
    """Implements `Grader`: an answer is right if it holds a gold answer."""

    reads_declines = False

    def decide(self, cases: Sequence[Case], job: Job) -> list[Verdict]:
        language = job.language
        return [Verdict(holds_gold(_with_prefixes(case, language), language), ()) for case in cases]

    def find_declines(self, exchanges: Sequence[Exchange], job: Job) -> list[DeclineVerdict]:
        """The fixed phrases have passed these replies, and a rule has nothing to add."""
        return [DeclineVerdict(False, ()) for _ in exchanges]

    def most_calls(self, case: Case, language: str) -> int:
        return 0

    def unreadable_share(self, text: str) -> float | None:
        return None


@dataclass(frozen=True)
class ExactFirst:
    """Implements `Grader`: an exact match is right, and another grader decides the rest."""

    rest: Grader

    @property
    def reads_declines(self) -> bool:
        return self.rest.reads_declines

    def decide(self, cases: Sequence[Case], job: Job) -> list[Verdict]:
        matches = [exact_match(case.answer, case.gold_answers, job.language) for case in cases]
        others = [case for case, is_exact in zip(cases, matches, strict=True) if not is_exact]
        verdicts = iter(self.rest.decide(others, job))
        return [
            Verdict(True, (), basis="exact_match") if is_exact else next(verdicts)
            for is_exact in matches
        ]

    def find_declines(self, exchanges: Sequence[Exchange], job: Job) -> list[DeclineVerdict]:
        return self.rest.find_declines(exchanges, job)

    def most_calls(self, case: Case, language: str) -> int:
        return self.rest.most_calls(case, language)

    def unreadable_share(self, text: str) -> float | None:
        return self.rest.unreadable_share(text)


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
