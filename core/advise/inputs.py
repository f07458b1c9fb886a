"""Check all that advice needs before its first question is written."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, filterfalse
from pathlib import Path
from tempfile import TemporaryDirectory

from langgap.core.advise.options import AdviseOptions
from langgap.core.advise.study import AdviceStudy
from langgap.core.advise.writing import AdviceQuestions
from langgap.core.datasets.items import POINT, Dataset
from langgap.core.errors import InputError, RunStopped
from langgap.core.qa.answerers.from_app import with_apps
from langgap.core.qa.inputs import load_questions
from langgap.core.qa.verdicts.coverage import shortfall
from langgap.core.qa.verdicts.stopping import look_from
from langgap.core.questions.options import QuestionOptions
from langgap.core.runs.inputs import read_folder
from langgap.core.runs.run import Run
from langgap.core.text.languages import ENGLISH, language_code


class AdviceInputs:
    def __init__(self, run: Run, options: AdviseOptions) -> None:
        self._run, self._options = run, options
        self._home = self._home_language()
        self._is_told = False  # That the questions are too few.
        self.writer: AdviceQuestions | None = None
        if options.questions is None:
            self.writer = AdviceQuestions(run, self._question_options(), options.seed)
            with run.rehearsing(), _exported(self.writer) as stand_in:
                rehearsal = self._study(self.writer.options.out, stand_in)
            self._check_size(rehearsal, self.writer)

    @property
    def first_size(self) -> int:
        """How many questions to write before any is asked."""
        return look_from(self._options.audit) if self._options.is_sequential else sys.maxsize

    def open_study(self) -> AdviceStudy:
        """Return the study, once the writer, if there is one, has had its first rounds."""
        if not (writer := self.writer):
            study = self._study(self._options.questions or "")
        elif any(draft.answer for draft in writer.kept):
            with _exported(writer) as written:
                study = self._study(writer.options.out, written)
        else:
            raise RunStopped(
                "No question passed the checks. Try a stronger --question-model than "
                f"{writer.options.model}, or give your own with --questions."
            )
        self._tell_if_too_few(study)
        return study

    def extend(self, study: AdviceStudy) -> None:
        """Give the study the questions that have been written since."""
        assert self.writer
        with _exported(self.writer) as written:
            study.reload(written)
        self._tell_if_too_few(study)

    def save(self) -> None:
        if self.writer and not self._run.plan:
            self.writer.save()
            self._run.add_inputs(Path(self.writer.options.out))

    def _tell_if_too_few(self, study: AdviceStudy) -> None:
        is_growing = self.writer and self.writer.may_write_more
        if not (self._is_told or is_growing) and (said := shortfall(study, is_race=True)):
            self._run.note(said)

    @cached_property
    def _given(self) -> Dataset:
        """The questions of --questions."""
        with self._run.rehearsing():
            # Any language will do here, but --translator is refused without one.
            asked = self._options.for_questions(self._options.questions or "", ENGLISH)
            return load_questions(self._run, asked, [])

    def _wants_whole_replies(self) -> bool:
        """Whether the gold answers are lists of points, and every model can write a reply."""
        if self.writer:
            has_points = self.writer.is_support
        else:
            golds = [gold for item in chain(*self._given.items.values()) for gold in item.answers]
            has_points = 2 * sum(gold.startswith(POINT) for gold in golds) > len(golds)
        providers = self._run.providers
        models = filterfalse(providers.config.is_app, self._options.model_names())
        backends = (providers.model(name).backend for name in models)
        return has_points and all(each.follows_instructions for each in backends)

    def _home_language(self) -> str:
        options = self._options
        if options.context_language:
            return language_code(options.context_language)
        if options.folder:
            found = read_folder(self._run, options.folder).language
        else:
            found = self._given.context_language or self._given.source_language
        if not found:
            self._run.note(
                f"The language of {options.folder} is unclear, and is taken to be English. If it "
                "is another, give --context-language."
            )
        return found or ENGLISH

    def _question_options(self) -> QuestionOptions:
        options, folder = self._options, self._options.folder
        assert folder
        models = with_apps(self._run, options.for_questions("", self._home))
        out = options.out or self._run.store.questions_dir / f"{folder.stem}.jsonl"
        if not options.out:
            self._run.store.questions_dir.mkdir(exist_ok=True)
        return QuestionOptions(
            documents=str(folder),
            out=str(out),
            model=models.helper_for("", options.question_model),
            style=options.style,
            count=options.most_questions or options.max_sample,
            language=self._home,
            unanswerable=options.unanswerable,
            retrieval=options.retrieval,
            encoder=options.encoder,
            concurrency=options.concurrency,
            batch=options.batch,
        )

    def _study(self, dataset: str, written: Path | None = None) -> AdviceStudy:
        options, is_support = self._options, self._wants_whole_replies()
        asked = options.for_questions(dataset, self._home, is_support=is_support)
        return AdviceStudy(self._run, asked, options.users_languages, written)

    def _check_size(self, study: AdviceStudy, writer: AdviceQuestions) -> None:
        """Say that the questions will be too few for a pass, before any is written.

        A paid run on too few documents is refused, unless its flags ask for so small a trial.
        """
        options, n_possible = self._options, writer.n_unwritten
        n_questions = min(n_possible, options.most_questions or n_possible)
        n_passages = min(writer.n_passages, n_questions)
        could_grow = not shortfall(study, (writer.n_passages, n_possible, True), is_race=True)
        said = shortfall(
            study,
            (n_passages, n_questions, n_questions == n_possible),
            is_race=True,
            could_grow=could_grow,
        )
        if not said:
            return
        if n_questions != options.most_questions and not self._run.providers.are_all_local:
            flag = "--max-sample" if options.is_sequential else "--sample"
            source = "The sample" if options.is_on_sample else options.folder
            trial = f" To learn only which options are far behind, give {flag} {n_possible}."
            raise InputError(
                f"{source} gives at most {n_possible:,} questions. {said}"
                + trial * (not options.is_gate)
            )
        self._run.note(said)
        self._is_told = True


@contextmanager
def _exported(writer: AdviceQuestions) -> Iterator[Path]:
    """Yield a file of the questions so far, so that they are read as the saved file will be."""
    with TemporaryDirectory(prefix="langgap-") as folder:
        path = Path(folder, "questions").with_suffix(Path(writer.options.out).suffix)
        writer.export(path)
        yield path
