"""Gather questions round by round until there are enough, and save them."""

import os
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from more_itertools import map_reduce

from langgap.core.calls.progress import Job
from langgap.core.datasets.table import WRITTEN_BY, checksum
from langgap.core.documents.document import Document
from langgap.core.errors import InputError
from langgap.core.files.digest import fingerprint
from langgap.core.files.json_files import as_one_text
from langgap.core.files.output import keep_copy, replacing
from langgap.core.models.model import Model
from langgap.core.questions.options import QuestionOptions
from langgap.core.questions.passages import Passages
from langgap.core.questions.support import write_support
from langgap.core.questions.writing import (
    Draft,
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

TRIES_PER_QUESTION = 5
_COLUMNS = ("id", "language", "document", "page", "question", "answer", "passage", "origin")
_MARK = "is_impossible"  # Only in a file that was to have unanswerable questions.


DraftShard = Shard[PlainCondition, Draft]


class QuestionStudy(Study[QuestionOptions]):
    """The passages still to ask about, and the questions kept so far."""

    def __init__(self, run: Run, options: QuestionOptions) -> None:
        super().__init__(run, options)
        is_able = self.model.backend.can_write_json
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
        if not self._draw(passages, languages):
            raise InputError(f"{options.documents} holds too little text to ask about.")

    @property
    def model(self) -> Model:
        return self.run.providers.model(self.options.model)

    def rounds(self) -> Iterator[Round[PlainCondition, Draft]]:
        """Yield rounds of as many fresh drafts as there are questions still to find."""
        while drafts := self._next_drafts():
            drafts.sort(key=lambda draft: draft.language)
            yield self.round_of(map_reduce(drafts, lambda draft: PlainCondition(draft.language)))
            self._sift()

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

    def _draw(self, passages: Passages, languages: dict[Path, str]) -> bool:
        """Choose the passages to ask about, and return whether there are any."""
        options = self.options
        # By `is_unanswerable`, as are the drafts.
        self._wanted = {False: options.count - options.n_unanswerable, True: options.n_unanswerable}
        self._untried = {
            kind: [
                Draft(source, languages[source.path], kind)
                for source in islice(passages.spread(count), TRIES_PER_QUESTION * count)
            ]
            for kind, count in self._wanted.items()
            if count
        }
        return any(self._untried.values())

    def _next_drafts(self) -> list[Draft]:
        return [draft for kind in self._untried for draft in self._take(kind)]

    def _id(self, draft: Draft) -> str:
        return fingerprint(draft.source.path.name, draft.source.passage.text, draft.question)[:12]

    def _precedence(self, draft: Draft) -> tuple[object, ...]:
        return _place(draft)

    def _take(self, is_unanswerable: bool) -> list[Draft]:
        untried = self._untried[is_unanswerable]
        taken = untried[: self._wanted[is_unanswerable] - self._n_kept(is_unanswerable)]
        del untried[: len(taken)]
        return taken

    def _n_kept(self, is_unanswerable: bool) -> int:
        return sum(draft.is_unanswerable == is_unanswerable for draft in self.kept)

    def _sift(self) -> None:
        """Keep or reject each draft of the round just ended, and record it."""
        drafts, self._written = self._written, []
        # Shards finish in any order, and which of two like questions stays must not depend on it.
        for written in sorted(drafts, key=self._precedence):
            draft = written.tested("new", self._repeats.fault)
            if draft.rejection:
                self._rejections[draft.rejection] += 1
            else:
                self.kept.append(draft)
            record = dict(zip(_COLUMNS, self._row(draft), strict=True)) | {
                "model": self.model.name,
                "rejection": draft.rejection,
                _MARK: draft.is_unanswerable,
                "call_ids": draft.call_ids,
            }
            self.run.writer.add("generated_questions", [record])

    def save(self) -> None:
        """Write the kept questions to --out, or fail the run if there are none."""
        is_marked = bool(self.options.unanswerable)
        rows = [
            self._row(replace(draft, answer=as_one_text(draft.answer)))
            + (draft.is_unanswerable,) * is_marked
            + (checksum(draft.question, draft.answer),)
            for draft in sorted(self.kept, key=_place)
        ]
        if not rows:
            self.run.fail(
                f"No question passed the checks. Try a stronger --model than {self.model.name}."
            )
            return
        with replacing(self._out) as draft:
            export(draft, _COLUMNS + (_MARK,) * is_marked + ("checksum",), rows)
            if earlier := keep_copy(self._out, draft):
                self.run.note(f"The earlier {self._out.name} is now {earlier.name}.")

    def table(self) -> Table:
        n_unanswerable = self._n_kept(True)
        counts = [("kept", self._n_kept(False))]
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

    def _row(self, draft: Draft) -> tuple[object, ...]:
        path, passage = draft.source.path, draft.source.passage
        document = Path(os.path.relpath(path.resolve(), self._out.parent.resolve())).as_posix()
        return (
            self._id(draft),
            draft.language,
            document,
            passage.page,
            draft.question,
            draft.answer,
            passage.text,
            WRITTEN_BY + self.model.name,
        )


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
