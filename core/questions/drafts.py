"""A question in the making, and what it leaves of its passage for the next one."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from langgap.core.grading.lexical import contains, exact_match, f1
from langgap.core.questions.passages import Source, statements
from langgap.core.runs.outcome import Check, Outcome
from langgap.core.text.segments import sentences

ADDRESS = re.compile(r"(?<=\])\([^\s()]+\)")  # A model may quote a link by its words alone.


class Earlier(NamedTuple):
    question: str
    answer: str


@dataclass(frozen=True, slots=True)
class Draft(Outcome):
    """Each check that it fails gives a rejection as its reason."""

    source: Source
    language: str
    is_unanswerable: bool = False
    question: str = ""
    answer: str = ""
    is_planned: bool = False
    place: int = 0  # Among those of its round.
    earlier: tuple[Earlier, ...] = ()  # The drafts before it on its passage.
    spent: frozenset[str] = frozenset()  # The statements that those rest on.
    rests_on: frozenset[str] = frozenset()

    @property
    def rejection(self) -> str | None:
        """Why it is dropped, if it is: a call or a check has failed."""
        if self.status != "ok":
            return self.status
        return next((check.reason for check in self.checks if not check.passed), None)

    @property
    def turn(self) -> int:
        return len(self.earlier) + 1

    @property
    def unspent(self) -> list[str]:
        return [each for each in statements(self.source.passage.text) if each not in self.spent]

    @property
    def rest(self) -> str:
        """Its passage, without what earlier questions rest on."""
        text = self.source.passage.text
        for statement in sorted(self.spent, key=lambda each: (-len(each), each)):
            text = text.replace(statement, "…")
        return text

    def tested(self, name: str, find_fault: Callable[["Draft"], str | None]) -> "Draft":
        """Add a check, unless the draft is dropped already or only holds a place in a plan."""
        if self.rejection or self.is_planned:
            return self
        fault = find_fault(self)
        return self.checked(Check(name, fault is None, fault))

    def resting_on(self, quotes: Iterable[str]) -> "Draft":
        """Find the statements that its answer quotes, and check that no earlier one did."""
        # Of two that fit alike, it is the one that the writer was asked about.
        every = sorted(statements(self.source.passage.text), key=self.spent.__contains__)
        said = {each: ADDRESS.sub(" ", each) for each in every}
        found = set()
        for quote in (ADDRESS.sub(" ", each) for each in quotes if not self.is_planned):
            found |= {each for each in every if contains(quote, said[each], self.language)}
            for part in sentences(quote):
                if holders := [e for e in every if contains(said[e], part, self.language)]:
                    found.add(max(holders, key=lambda e: f1(e, [self.question], self.language)))
        return replace(self, rests_on=frozenset(found)).tested("fact", _same_fact)

    def sequel(self) -> "Draft | None":
        """Return its passage's next draft, if it has used up some statements and left others.

        So a passage with nothing more to give wastes one draft at most.
        """
        unspent = self.unspent
        used = self.rests_on.intersection(unspent) or unspent[: self.is_planned]
        if self.is_unanswerable or not 0 < len(used) < len(unspent):
            return None
        earlier = (*self.earlier, Earlier(self.question, self.answer))
        return Draft(self.source, self.language, earlier=earlier, spent=self.spent.union(used))


def _same_fact(draft: Draft) -> str | None:
    is_new = draft.rests_on and draft.rests_on.isdisjoint(draft.spent)
    has_old_answer = exact_match(draft.answer, [e.answer for e in draft.earlier], draft.language)
    return "same_fact" if draft.earlier and (has_old_answer or not is_new) else None
