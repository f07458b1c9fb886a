"""Write the questions for advice, in the very order in which the race will draw them.

A higher --max-sample then only adds questions at the end, and the saved file, passed back with
--questions, is asked in the same order. So neither wastes a call, or gets a fresh try at a verdict.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from langgap.core.datasets.items import POINT
from langgap.core.datasets.load import lots
from langgap.core.files.digest import fingerprint
from langgap.core.files.json_files import as_one_text
from langgap.core.qa.verdicts.looks import MAIN_LOOK
from langgap.core.questions.options import QuestionOptions
from langgap.core.questions.passages import Passages
from langgap.core.questions.study import TRIES_PER_QUESTION, QuestionStudy
from langgap.core.questions.writing import Draft
from langgap.core.runs.run import Run
from langgap.core.runs.study import PlainCondition, Round
from langgap.core.warehouse.export import export

_FACT_CHARACTERS, _SUPPORT_CHARACTERS = (60, 20), (140, 200)  # Of a question and of its answer.


class AdviceQuestions(QuestionStudy):
    def __init__(self, run: Run, options: QuestionOptions, seed: int) -> None:
        self._seed = seed
        super().__init__(run, options)

    @property
    def n_possible(self) -> int:
        """How many questions the documents could give, if no more of them failed their checks."""
        return len(self._ranks) - self._rejections.total()

    @property
    def is_whole(self) -> bool:
        """Whether no --max-sample would give more questions."""
        return self._n_taken == len(self._drafts) == len(self._ranks)

    def spare_rounds(self) -> Iterator[Round[PlainCondition, Draft]]:
        """Yield, for a plan, the drafts that would replace any that fail their checks."""
        spare = self._drafts[self._n_taken :]
        if spare and any(draft.is_planned for draft in self.kept):
            yield self.round_of({PlainCondition(spare[0].language): spare})

    def save_placeholders(self, path: Path, drafts: list[Draft] | None = None) -> None:
        """Save the questions kept, or these, with stand-ins for what is unwritten."""
        question, answer = _SUPPORT_CHARACTERS if self.is_support else _FACT_CHARACTERS
        opening = POINT if self.is_support else ""
        rows = []
        for draft in self.kept if drafts is None else drafts:
            text = draft.source.passage.text
            asked, gold = draft.question, as_one_text(draft.answer)
            if draft.is_planned or not asked:  # A plan goes by their lengths.
                asked += f" {text}"[: max(0, question - len(asked))]
                # Like golds would give the audit less to plant.
                gold = f"{opening}{fingerprint(text)[:20]} {text}"[:answer]
            gold = "" if draft.is_unanswerable else gold
            rows.append((self._id(draft), draft.language, asked, gold, draft.is_unanswerable))
        export(path, ("id", "language", "question", "answer", "is_impossible"), rows)

    def first_drafts(self) -> list[Draft]:
        return self._drafts[:1]

    def _draw(self, passages: Passages, languages: dict[Path, str]) -> bool:
        drafts = {self._id(each): each for each in self._candidates(passages, languages)}
        self._ranks = lots(drafts, self._seed)
        self._drafts = sorted(drafts.values(), key=self._precedence)
        del self._drafts[TRIES_PER_QUESTION * self.options.count :]
        self._n_taken = 0
        return bool(self._drafts)

    def _candidates(self, passages: Passages, languages: dict[Path, str]) -> Iterator[Draft]:
        share = self.options.unanswerable
        for source in passages.spread(MAIN_LOOK):
            draft = Draft(source, languages[source.path])
            yield draft
            if int(self._id(draft), 16) / 16**12 < share / (1 - share):
                yield replace(draft, is_unanswerable=True)

    def _next_drafts(self) -> list[Draft]:
        taken = self._drafts[self._n_taken :][: self.options.count - len(self.kept)]
        self._n_taken += len(taken)
        return taken

    def _id(self, draft: Draft) -> str:
        parts = draft.source.path.name, draft.source.passage.text, draft.is_unanswerable
        return fingerprint(*parts, *["support"] * self.is_support)[:12]

    def _precedence(self, draft: Draft) -> tuple[object, ...]:
        return (self._ranks[self._id(draft)],)
