"""Check all that advice needs before its first question is written."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

from langgap.core.advise.options import AdviseOptions
from langgap.core.advise.study import AdviceStudy
from langgap.core.advise.writing import AdviceQuestions
from langgap.core.errors import InputError, RunStopped
from langgap.core.qa.answerers.from_app import with_apps
from langgap.core.qa.study import load_questions
from langgap.core.qa.verdicts.looks import MAIN_LOOK, least_margin
from langgap.core.qa.verdicts.samplers import standard_of
from langgap.core.questions.options import QuestionOptions
from langgap.core.questions.writing import Draft
from langgap.core.runs.inputs import read_folder
from langgap.core.runs.run import Run
from langgap.core.text.languages import ENGLISH, language_code


class AdviceInputs:
    def __init__(self, run: Run, options: AdviseOptions) -> None:
        self._run, self._options = run, options
        self._home = self._home_language()
        self.writer: AdviceQuestions | None = None
        if options.questions is None:
            self.writer = AdviceQuestions(run, self._question_options(), options.seed)
            with run.rehearsing():
                rehearsal = self._on_placeholders(self.writer.first_drafts())
            self._require_enough_documents(rehearsal, self.writer.n_possible)

    def open_study(self) -> AdviceStudy:
        """Return the study, once the writer, if there is one, has had its rounds."""
        writer = self.writer
        if writer is None:
            study = self._study(self._options.questions or "")
        elif self._run.plan:
            study = self._on_placeholders(None)
        else:
            if not any(draft.answer for draft in writer.kept):
                raise RunStopped(
                    "No question passed the checks. Try a stronger --question-model than "
                    f"{writer.options.model}, or give your own with --questions."
                )
            writer.save()
            study = self._study(writer.options.out)
        n_questions = len(study.items(study.reference))
        if shortfall := _shortfall(study, n_questions, is_whole=study.dataset.is_whole):
            self._run.note(shortfall)
        return study

    def _home_language(self) -> str:
        options = self._options
        if options.context_language:
            return language_code(options.context_language)
        if options.folder:
            found = read_folder(self._run, options.folder).language
        else:
            with self._run.rehearsing():
                # Any language will do here, but --translator is refused without one.
                asked = options.for_questions(options.questions or "", ENGLISH)
                dataset = load_questions(self._run, asked, [])
            found = dataset.context_language or dataset.source_language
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
            count=options.most_questions or options.max_sample,
            language=self._home,
            unanswerable=options.unanswerable,
            retrieval=options.retrieval,
            concurrency=options.concurrency,
            batch=options.batch,
        )

    def _on_placeholders(self, drafts: list[Draft] | None) -> AdviceStudy:
        assert self.writer
        with TemporaryDirectory(prefix="langgap-") as folder:
            path = Path(folder, "questions.jsonl")
            self.writer.save_placeholders(path, drafts)
            return self._study(str(path))

    def _study(self, dataset: str) -> AdviceStudy:
        options, writer = self._options, self.writer
        return AdviceStudy(
            self._run,
            options.for_questions(dataset, self._home),
            options.users_languages,
            n_possible=writer.n_possible if writer and not writer.is_whole else None,
        )

    def _require_enough_documents(self, study: AdviceStudy, n_possible: int) -> None:
        """Refuse documents too few for a verdict. A free or a small run is only told, later."""
        is_free = self._run.providers.are_all_local
        if is_free or n_possible >= (self._options.most_questions or math.inf):
            return
        if shortfall := _shortfall(study, n_possible, is_whole=True):
            flag = "--max-sample" if self._options.is_sequential else "--sample"
            source = "The sample" if self._options.is_on_sample else self._options.folder
            raise InputError(
                f"{source} gives at most {n_possible:,} questions. {shortfall} To "
                f"learn only which options are far behind, give {flag} {n_possible}."
            )


def _shortfall(study: AdviceStudy, n_questions: int, *, is_whole: bool) -> str | None:
    """Say so if no option could be `within`, even by answering just as the reference does."""
    held = standard_of(study)
    is_main_look = n_questions == MAIN_LOOK or (is_whole and n_questions < MAIN_LOOK)
    least = least_margin(held, n_questions, is_main_look=is_main_look)
    if least < held.margin:
        return None
    return (
        f"With {n_questions:,} questions, no option can be shown to be within "
        f"{held.margin * 100:g} points of the reference. That takes more "
        f"{'documents or questions' if is_whole else 'questions'}, fewer options, or at least "
        f"--margin {math.floor(least * 100 + 1) / 100:g}."
    )
