"""Write the questions for advice, as the race needs them and in the order in which it draws them.

A higher --max-sample then only adds questions at the end, and the saved file, passed back with
--questions, is asked in the same order. So neither wastes a call, or gets a fresh try at a verdict.
"""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from langgap.core.datasets.items import POINT
from langgap.core.datasets.load import later_id, lots
from langgap.core.datasets.table import EXTENT
from langgap.core.files.digest import fingerprint
from langgap.core.qa.verdicts.looks import MAIN_LOOK
from langgap.core.questions.drafts import Draft
from langgap.core.questions.options import QuestionOptions
from langgap.core.questions.passages import GOLDEN_RATIO, Passages
from langgap.core.questions.study import QuestionStudy, Queue
from langgap.core.runs.run import Run
from langgap.core.runs.study import PlainCondition, Round

_FACT_CHARACTERS, _SUPPORT_CHARACTERS = (60, 20), (140, 200)  # Of a question and of its answer.
_SPARE_IN_A_BATCH = 0.25  # To replace rejected questions may take a day for each stage.


class AdviceQuestions(QuestionStudy):
    def __init__(self, run: Run, options: QuestionOptions, seed: int) -> None:
        self._seed = seed
        super().__init__(run, options)
        [self._queue] = self._queues
        self.n_passages = len({each.source for each in self._queue.untried})
        # At most: a statement may hold no new fact, and a question may fail its checks.
        self.n_unwritten = sum(map(self._n_most, self._queue.untried))

    @property
    def may_write_more(self) -> bool:
        return self._queue.n_wanted <= len(self.kept) < self.options.count and self.n_unwritten > 0

    def rounds_for(self, size: int) -> Iterator[Round[PlainCondition, Draft]]:
        """Yield the rounds that bring the questions up to so many, if the documents have them."""
        self._queue.n_wanted = size = min(size, self.options.count)
        if self.options.batch:
            self._queue.n_spare = min(round(_SPARE_IN_A_BATCH * size), self.options.count - size)
        return self.rounds()

    def spare_rounds(self) -> Iterator[Round[PlainCondition, Draft]]:
        """Yield, for a plan, the drafts that would replace any that fail their checks."""
        if any(draft.is_planned for draft in self.kept):
            self._queue.n_wanted = sys.maxsize
            yield from self.rounds()

    def export(self, path: Path) -> None:
        """Write the questions kept, or before there are any, a stand-in for the first."""
        drafts = self.kept or [self._queue.untried[0]]
        extent = f"{len(drafts)} of {len(self.kept) + self.n_unwritten}"
        self._export(path, map(self._filled, drafts), **{EXTENT: extent})

    def _filled(self, draft: Draft) -> Draft:
        """Give an unwritten draft a question and an answer of the lengths that a plan expects."""
        if draft.question and not draft.is_planned:
            return draft
        n_asked, n_answered = _SUPPORT_CHARACTERS if self.is_support else _FACT_CHARACTERS
        text, opening = draft.source.passage.text, POINT if self.is_support else ""
        question = draft.question + f" {text}"[: max(0, n_asked - len(draft.question))]
        # Like golds would give the audit less to plant.
        gold = f"{opening}{fingerprint(text, draft.turn)[:20]} {text}"[:n_answered]
        return replace(draft, question=question, answer="" if draft.is_unanswerable else gold)

    def _draw(self, passages: Passages, languages: dict[Path, str]) -> list[Queue]:
        firsts = (Draft(each, languages[each.path]) for each in passages.spread(MAIN_LOOK))
        drafts = {
            self._id(each): each for first in firsts for each in self._with_unanswerable(first)
        }
        order = sorted(drafts, key=lots(drafts, self._seed).__getitem__)
        return [Queue(map(drafts.__getitem__, order), self.options.count)]

    def _sequels(self, draft: Draft) -> list[Draft]:
        sequels = [each for own in super()._sequels(draft) for each in self._with_unanswerable(own)]
        self.n_unwritten += sum(map(self._n_most, sequels)) - self._n_most(draft)
        return sequels

    def _with_unanswerable(self, draft: Draft) -> list[Draft]:
        """Return a draft, and now and then an unanswerable one on its passage."""
        has_one = self._n_unanswerable(draft, [draft.turn])
        return [draft, replace(draft, is_unanswerable=True)] if has_one else [draft]

    def _n_unanswerable(self, draft: Draft, turns: Iterable[int]) -> int:
        lot, share = int(self._first_id(draft), 16) / 16**12, self.options.unanswerable
        return sum((lot + (turn - 1) * GOLDEN_RATIO) % 1 < share / (1 - share) for turn in turns)

    def _n_most(self, draft: Draft) -> int:
        """Return the most questions that a draft and its sequels could give."""
        if draft.is_unanswerable or not self._is_able:
            return 1
        turns = range(draft.turn + 1, draft.turn + len(draft.unspent))
        return 1 + len(turns) + self._n_unanswerable(draft, turns)

    def _id(self, draft: Draft) -> str:
        if draft.earlier:
            first = self._first_id(draft)
            return later_id(first, draft.turn, is_unanswerable=draft.is_unanswerable)
        return self._first_id(draft, is_unanswerable=draft.is_unanswerable)

    def _first_id(self, draft: Draft, *, is_unanswerable: bool = False) -> str:
        parts = draft.source.path.name, draft.source.passage.text, is_unanswerable
        return fingerprint(*parts, *["support"] * self.is_support)[:12]
