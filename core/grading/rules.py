"""Verdicts that need no model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from langgap.core.calls.progress import Job
from langgap.core.grading.grader import Case, DeclineVerdict, Exchange, Grader, Verdict
from langgap.core.grading.lexical import contains, exact_match
from langgap.core.text.languages import base_language

# These write "in", "to", "from", "and" and the like as a part of the next word.
_PREFIXES = {"am": "በ ከ ለ የ", "ar": "ب ل ك و ف", "he": "ב ל מ כ ה ו ש מה"}
_SHORTEST_PREFIXED = 3  # With a letter before it, a shorter word is too often another.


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
