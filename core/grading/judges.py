"""A model as a grader: asked once about a whole reply, or one yes-or-no question at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from langgap.core.calls.progress import Job
from langgap.core.grading.grader import CORRECT, DECLINED, GROUNDED, Case, Grader, Verdict, Verdicts
from langgap.core.grading.lexical import contains, tokens
from langgap.core.grading.prompts import Prompts
from langgap.core.grading.rubric import prompt_for, read_findings, schema_for
from langgap.core.grading.verdict import parse_verdict
from langgap.core.models.model import Generation, Model, Request
from langgap.core.text.segments import split_text

_VERDICT_TOKENS = 64
_FINDING_TOKENS = 256  # For a reason that quotes a few sentences, in any script.
_MOST_SOURCE_TOKENS, _LEAST_SOURCE_TOKENS = 24_000, 1000
_PIECE_CHARACTERS = 1000
_ILLEGIBLE = 0.5
_UNREAD = "The judge cannot read this script"

_Reader = Callable[[str, str], bool | None]  # Of a judge's reply, given the language.


def open_judge(model: Model, prompts: Prompts, max_tokens: int | None) -> Grader:
    """Return a model as a judge. A small one, such as the embedded model, says only yes or no."""
    simple = SimpleJudge(model, prompts, max_tokens)
    return Judge(simple) if model.backend.can_write_json else simple


@dataclass(frozen=True)
class SimpleJudge(Grader):
    """Says by the templates of --prompts whether a reply declines, and if not, if it is right."""

    model: Model
    prompts: Prompts
    max_tokens: int | None

    def can_check(self, name: str) -> bool:
        return name in (CORRECT, DECLINED)

    def decide(self, cases: Sequence[Case], job: Job) -> list[Verdicts]:
        requests = [self._decline_requests(case, job.language) for case in cases]
        declines = self._ask(requests, parse_verdict, job)
        requests = [
            [] if said and said.is_yes else self._requests(case, job.language)
            for case, said in zip(cases, declines, strict=True)
        ]
        rights = self._ask(requests, self.prompts.read_verdict, job)

        def joined(case: Case, declined: Verdict | None, right: Verdict | None) -> Verdicts:
            if declined and declined.is_yes:
                right = Verdict(False, declined.call_ids, "It declines.")
            found = {
                CORRECT: right or _fallback(case, job.language),
                DECLINED: declined or Verdict(None, (), f"{_UNREAD}."),
            }
            return {name: verdict for name, verdict in found.items() if name in case.checks}

        return list(map(joined, cases, declines, rights))

    def most_calls(self, case: Case, language: str) -> int:
        return len(self._requests(case, language) + self._decline_requests(case, language))

    def unreadable_share(self, text: str) -> float | None:
        return self.model.backend.unreadable_share(text)

    def can_read(self, text: str) -> bool:
        """Say whether its tokenizer has a text's script. Without it, any two texts look alike."""
        return (self.unreadable_share(text) or 0) < _ILLEGIBLE

    @property
    def _limit(self) -> int:
        return self.max_tokens or self.model.limit(_VERDICT_TOKENS)

    def _ask(self, requests: list[list[Request]], read: _Reader, job: Job) -> list[Verdict | None]:
        """Return a verdict for each case's requests, or None for a case that has none."""
        flat = [each for own in requests for each in own]
        replies = iter(self.model.generate(flat, job) if flat else [])
        return [
            _verdict(list(islice(replies, len(own))), read, job.language) if own else None
            for own in requests
        ]

    def _requests(self, case: Case, language: str) -> list[Request]:
        texts = [" ".join(case.gold_answers), *([case.answer] if case.gold_language else [])]
        if CORRECT not in case.checks or not all(map(self.can_read, texts)):
            return []
        prompts = self.prompts.for_judge(case.question, case.gold_answers, case.answer, language)
        system = self.prompts.judge_system
        return [Request(prompt, self._limit, system, repeat=case.repeat) for prompt in prompts]

    def _decline_requests(self, case: Case, language: str) -> list[Request]:
        if DECLINED not in case.checks or not self.can_read(case.answer):
            return []
        # No gold answer, beside which any wrong reply might seem to decline. No `judge_system`,
        # which is written for a question where yes means right.
        prompt = self.prompts.for_decline(case.question, case.answer, language)
        return [Request(prompt, self._limit, repeat=case.repeat)]


@dataclass(frozen=True)
class Judge(Grader):
    """Decides all of a reply's checks, and whether it declines, in one call.

    Where --prompts words the judge's question, as the paper's does, `simple` asks that as written.
    """

    simple: SimpleJudge

    def can_check(self, name: str) -> bool:
        return True

    def decide(self, cases: Sequence[Case], job: Job) -> list[Verdicts]:
        parts = list(map(self._split, cases))
        found = self.simple.decide([simple for simple, _ in parts], job)
        asked = {place: own for place, (_, own) in enumerate(parts) if own.checks}
        room = _MOST_SOURCE_TOKENS
        while asked:
            fitted = {
                place: self._fitted(case, room, job.language) for place, case in asked.items()
            }
            replies = self.simple.model.generate(list(map(self._request, fitted.values())), job)
            room //= 4
            for (place, case), reply in zip(fitted.items(), replies, strict=True):
                # A service that states no window may turn out to have a small one.
                if reply.status == "too_long" and case.sources and room >= _LEAST_SOURCE_TOKENS:
                    continue
                is_cut = case.sources != asked.pop(place).sources
                found[place] = _verdicts(case, reply, job.language, is_cut) | found[place]
        return found

    def most_calls(self, case: Case, language: str) -> int:
        simple, own = self._split(case)
        return self.simple.most_calls(simple, language) + bool(own.checks)

    def unreadable_share(self, text: str) -> float | None:
        return self.simple.unreadable_share(text)

    def _split(self, case: Case) -> tuple[Case, Case]:
        """Return the case with the checks that `simple` is to decide, and with the rest."""
        is_simple = self.simple.prompts.has_own_judge or not self.simple.can_read(case.answer)
        simple = tuple(filter(self.simple.can_check, case.checks)) if is_simple else ()
        rest = tuple(name for name in case.checks if name not in simple)
        return replace(case, checks=simple), replace(case, checks=rest)

    def _request(self, case: Case) -> Request:
        checks = case.scored_checks
        # A --max-tokens that suits short answers would cut the findings off.
        needed = self.simple.model.limit(_FINDING_TOKENS * len(checks) or _VERDICT_TOKENS)
        limit = max(needed, self.simple.max_tokens or 0)
        prompt = prompt_for(case, checks)
        return Request(prompt, limit, repeat=case.repeat, schema=schema_for(checks))

    def _fitted(self, case: Case, room: int, language: str) -> Case:
        """Return the case with as much of its sources as fits: what is nearest to the reply."""
        if not case.sources:
            return case
        model = self.simple.model
        if model.backend.window:
            bare = self._request(replace(case, sources=()))
            room = min(room, model.spare_tokens(bare))

        def size(text: str) -> int:
            return model.backend.count_tokens(f'Source 10: """ {text} """\n')

        if sum(map(size, case.sources)) <= room:
            return case
        wanted = set(tokens(" ".join([case.answer, case.question, *case.gold_answers]), language))
        pieces = [each for text in case.sources for each in split_text(text, _PIECE_CHARACTERS)]
        nearest = sorted(pieces, key=lambda each: -len(wanted.intersection(tokens(each, language))))
        kept = {each for each in nearest if (room := room - size(each)) >= 0} or {nearest[0]}
        return replace(case, sources=tuple(each for each in dict.fromkeys(pieces) if each in kept))


def holds_gold(case: Case, language: str) -> bool | None:
    """Say whether a reply holds a gold answer. Words cannot tell that across languages."""
    if case.gold_language:
        return None
    return any(contains(case.answer, gold, language) for gold in case.gold_answers)


def _verdicts(case: Case, reply: Generation, language: str, is_cut: bool) -> Verdicts:
    checks = case.scored_checks
    found = read_findings(reply.text, checks, language, case.answer) if reply.status == "ok" else {}
    verdicts = {}
    for name in (*checks, DECLINED):
        is_yes, detail = found.get(name) or (None, _why_unread(reply))
        if is_cut and (name, is_yes) == (GROUNDED, False):
            detail = f"{detail or ''} The judge saw only the nearest of the sources.".strip()
        verdicts[name] = Verdict(is_yes, (reply.call_id,), detail, is_planned=reply.is_planned)
    return verdicts


def _verdict(replies: list[Generation], read: _Reader, language: str) -> Verdict:
    """Return yes if any reply says so, as for any one gold answer, and no only if all say no."""
    call_ids = tuple(reply.call_id for reply in replies)
    readings = [read(reply.text, language) if reply.status == "ok" else None for reply in replies]
    is_planned = any(reply.is_planned for reply in replies)
    if any(readings) or None not in readings:
        return Verdict(any(readings), call_ids, is_planned=is_planned)
    unread = replies[readings.index(None)]
    return Verdict(None, call_ids, _why_unread(unread), is_planned=is_planned)


def _why_unread(reply: Generation) -> str:
    if reply.status == "ok" and reply.is_chopped:
        return f"The judge ran into its token limit, which --max-tokens raises: {reply.text[:200]}"
    if reply.status == "ok":
        return f"The judge replied: {reply.text[:200]}"
    return f"The judge's call ended as {reply.status}. {reply.detail or ''}".strip()


def _fallback(case: Case, language: str) -> Verdict:
    is_yes = holds_gold(case, language) if CORRECT in case.checks else None
    outcome = ". Choose another --judge." if is_yes is None else "; scored by containment."
    return Verdict(is_yes, (), _UNREAD + outcome, basis="fallback")
