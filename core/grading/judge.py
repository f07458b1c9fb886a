"""A model that says whether answers are right, and whether replies decline."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from langgap.core.calls.progress import Job
from langgap.core.grading.grader import Case, DeclineVerdict, Exchange, Verdict
from langgap.core.grading.prompts import Prompts
from langgap.core.grading.rules import holds_gold
from langgap.core.grading.verdict import parse_verdict
from langgap.core.models.model import Generation, Model, Request

_VERDICT_TOKENS = 64
_ILLEGIBLE = 0.5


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
        """To a tokenizer that lacks their script, any two texts look alike."""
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
