"""Gather questions round by round until there are enough, and save them."""

import os
import shlex
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from operator import attrgetter, itemgetter
from pathlib import Path

from more_itertools import map_reduce

from langgap.core.calls.progress import Job
from langgap.core.datasets.load import later_id
from langgap.core.datasets.table import WRITTEN_BY, checksum
from langgap.core.documents.document import Document
from langgap.core.errors import InputError
from langgap.core.files.digest import fingerprint
from langgap.core.files.json_files import as_one_text
from langgap.core.files.output import keep_copy, replacing
from langgap.core.models.model import Model
from langgap.core.questions.drafts import Draft
from langgap.core.questions.options import QuestionOptions
from langgap.core.questions.passages import Passages
from langgap.core.questions.support import write_support
from langgap.core.questions.writing import (
    Repeats,
    Search,
    confirm_unanswerable,
    named_paths,
    write_answers,
    write_questions,
)
from langgap.core.runs.inputs import find_documents, read_folder, read_inputs
from langgap.core.runs.run import Run
from langgap.core.runs.searcher import Searcher
from langgap.core.runs.study import PlainCondition, Round, Shard, Study
from langgap.core.summary import Cell, Table
from langgap.core.text.languages import ENGLISH, language_code
from langgap.core.warehouse.export import export

_TRIES_PER_QUESTION = 5
_COLUMNS = ("id", "language", "document", "page", "question", "answer", "passage", "origin")
_MARK = "is_impossible"  # Only in a file that was to have unanswerable questions.


DraftShard = Shard[PlainCondition, Draft]


class Queue:
    """The drafts to try for so many questions.

    A passage's next draft joins at the end, so every passage is tried before any is tried again.
    The order is the same however many are taken at a time.
    """

    def __init__(self, drafts: Iterable[Draft], count: int) -> None:
        self.untried = deque(drafts)
        self.n_wanted, self.n_kept = count, 0
        self.n_spare = 0  # Tried as well, while any are wanted.
        self._n_tries = _TRIES_PER_QUESTION * count

    def take(self) -> list[Draft]:
        """Return as many drafts as there are questions still to find."""
        if self.n_kept >= self.n_wanted:
            return []
        n_taken = min(self.n_wanted + self.n_spare - self.n_kept, len(self.untried), self._n_tries)
        self._n_tries -= n_taken
        return [self.untried.popleft() for _ in range(n_taken)]


class QuestionStudy(Study[QuestionOptions]):
    """The passages still to ask about, and the questions kept so far."""

    def __init__(self, run: Run, options: QuestionOptions) -> None:
        super().__init__(run, options)
        self._is_able = is_able = self.model.backend.can_write_json
        self.is_support = options.style == "support" if options.style else is_able
        if self.is_support and not is_able:
            raise InputError(
                f"--style support is beyond {options.model}, which is a base model or too small. "
                "Have a stronger model write the questions, or give --style fact."
            )
        self.kept: list[Draft] = []
        self._repeats = Repeats()
        self._written: list[Draft] = []
        self._out = Path(options.out).absolute()
        self._rejections: Counter[str] = Counter()
        chosen = options.language and language_code(options.language)
        documents, sources = _read(run, named_paths(options.documents), chosen or None)
        languages = {each.path: chosen or each.language or ENGLISH for each in sources}
        self._search = None
        if options.unanswerable:
            searcher = Searcher(run, options.retrieval, options.encoder)
            self._search = Search(searcher, documents, set(languages.values()))
        passages = Passages(sources)
        self._product = passages.product() if self.is_support else None
        folder = self._out.parent.resolve()
        self._documents = {
            path: Path(os.path.relpath(path.resolve(), folder)).as_posix() for path in languages
        }
        self._queues = self._draw(passages, languages)
        if not any(each.untried for each in self._queues):
            raise InputError(f"{options.documents} holds too little text to ask about.")

    @property
    def model(self) -> Model:
        return self.run.providers.model(self.options.model)

    def rounds(self) -> Iterator[Round[PlainCondition, Draft]]:
        """Yield rounds of as many fresh drafts as there are questions still to find."""
        while taken := [(queue, each) for queue in self._queues for each in queue.take()]:
            drafts = (replace(draft, place=place) for place, (_, draft) in enumerate(taken))
            yield self.round_of(map_reduce(drafts, lambda draft: PlainCondition(draft.language)))
            self._sift([queue for queue, _ in taken])

    def ask(self, shard: DraftShard, job: Job) -> DraftShard:
        if self.is_support:
            return replace(shard, rows=write_support(self.model, self._product, shard.rows, job))
        return replace(shard, rows=write_questions(self.model, shard.rows, job))

    def answer(self, shard: DraftShard, job: Job) -> DraftShard:
        return shard.update(
            lambda drafts: write_answers(self.model, drafts, job),
            lambda draft: not (draft.rejection or draft.is_unanswerable or draft.answer),
        )

    def confirm(self, shard: DraftShard, job: Job) -> DraftShard:
        assert self._search
        return shard.update(
            partial(confirm_unanswerable, self.model, self._search, job=job),
            lambda draft: draft.is_unanswerable and not draft.rejection,
        )

    def add(self, shard: DraftShard) -> None:
        self._written += shard.rows

    def _draw(self, passages: Passages, languages: dict[Path, str]) -> list[Queue]:
        """Choose the passages to ask about."""
        n_unanswerable = self.options.n_unanswerable
        wanted = {False: self.options.count - n_unanswerable, True: n_unanswerable}
        return [
            Queue((Draft(each, languages[each.path], kind) for each in passages.spread(n)), n)
            for kind, n in wanted.items()
            if n
        ]

    def _sequels(self, draft: Draft) -> list[Draft]:
        """Return what follows a draft. A small model's further questions are mostly senseless."""
        return [sequel] if self._is_able and (sequel := draft.sequel()) else []

    def _id(self, draft: Draft) -> str:
        own = fingerprint(draft.source.path.name, draft.source.passage.text, draft.question)[:12]
        return later_id(own, draft.turn, is_unanswerable=False) if draft.earlier else own

    def _sift(self, queues: list[Queue]) -> None:
        """Keep or reject each draft of the round just ended, given each one's queue."""
        drafts, self._written = self._written, []
        records = []
        # Shards finish in any order, and which of two like questions stays must not depend on it.
        for written, queue in zip(sorted(drafts, key=attrgetter("place")), queues, strict=True):
            draft = written.tested("new", self._repeats.fault)
            queue.untried += self._sequels(draft)
            if draft.rejection:
                self._rejections[draft.rejection] += 1
            else:
                self.kept.append(draft)
                queue.n_kept += 1
            if not self.run.plan:
                own = {name: getattr(draft, name) for name in ("rejection", "call_ids")}
                records.append(self._row(draft) | own | {"model": self.model.name})
        self.run.writer.add("generated_questions", records)

    def save(self) -> None:
        """Write the kept questions to --out, or fail the run if there are none."""
        if not self.kept:
            self.run.fail(
                f"No question passed the checks. Try a stronger --model than {self.model.name}."
            )
            return
        with replacing(self._out) as new:
            self.export(new)
            if earlier := keep_copy(self._out, new):
                self.run.note(f"The earlier {self._out.name} is now {earlier.name}.")

    def export(self, path: Path) -> None:
        self._export(path, sorted(self.kept, key=_place))

    def _export(self, path: Path, drafts: Iterable[Draft], **constants: object) -> None:
        """Write a file of these questions, with a column for each constant."""
        columns = [*_COLUMNS, *[_MARK] * bool(self.options.unanswerable), "checksum", *constants]
        rows = (
            self._row(each)
            | {"answer": as_one_text(each.answer), "checksum": checksum(each.question, each.answer)}
            | constants
            for each in drafts
        )
        export(path, columns, list(map(itemgetter(*columns), rows)))

    def table(self) -> Table:
        n_unanswerable = sum(draft.is_unanswerable for draft in self.kept)
        counts = [("kept", len(self.kept) - n_unanswerable)]
        counts += [("kept, unanswerable", n_unanswerable)] if self.options.unanswerable else []
        counts += self._rejections.most_common()
        rows = [[Cell(outcome), Cell(f"{count:,}")] for outcome, count in counts]
        notes = []
        if len(self.kept) < self.options.count:
            notes.append(f"This is fewer than the {self.options.count:,} asked for.")
        if self.kept:
            flag = " --include-unanswerable" if n_unanswerable else ""
            flag += " --prompts support" if self.is_support else ""
            notes.append(
                f"Read them, then run: langgap qa --dataset {shlex.quote(self.options.out)}{flag}"
            )
        return Table("Model-written questions", ["Outcome", "Questions"], rows, notes)

    def _row(self, draft: Draft) -> dict[str, object]:
        return {
            "id": self._id(draft),
            "language": draft.language,
            "document": self._documents[draft.source.path],
            "page": draft.source.passage.page,
            "question": draft.question,
            "answer": draft.answer,
            "passage": draft.source.passage.text,
            "origin": WRITTEN_BY + self.model.name,
            _MARK: draft.is_unanswerable,
        }


def _read(
    run: Run, paths: list[Path], language: str | None
) -> tuple[list[Document], list[Document]]:
    """Return the documents that are searched, and those to ask about. Neither has translations."""
    folders = [read_folder(run, path, language) for path in paths if path.is_dir()]
    files = [file for path in paths if not path.is_dir() for file in find_documents(run, path)]
    loose = [each for each in read_inputs(run, files).values() if each.pages] if files else []
    searched = {each.path: each for each in loose}
    sources = dict(searched)
    for folder in folders:
        own = {each.path: each for each in folder.all_searched}
        is_chosen = language and folder.language == language
        searched |= own
        sources |= {
            path: each
            for path, each in own.items()
            if (each.language == language if is_chosen else path not in folder.unpaired)
        }
    return list(searched.values()), list(sources.values())


def _place(draft: Draft) -> tuple[Path, int, str, bool]:
    passage = draft.source.passage
    return draft.source.path, passage.page, passage.text, draft.is_unanswerable
