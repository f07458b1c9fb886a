"""A model that answers from the passages in its prompt."""

from functools import partial

from langgap.core.calls.progress import Job
from langgap.core.grading.choices.likelihood import scoring_of
from langgap.core.models.model import Model
from langgap.core.qa.answerers.asker import Asker
from langgap.core.qa.answerers.weigher import Weigher
from langgap.core.qa.conditions import Way
from langgap.core.qa.forms.form import Form
from langgap.core.qa.library import Library
from langgap.core.qa.options import QaOptions
from langgap.core.qa.rows import QaShard, Row
from langgap.core.qa.wordings import Wordings
from langgap.core.runs.run import Run
from langgap.core.settings import CONFIG_NAME

_HALVINGS = 6


class ModelAnswerer:
    """Implements `Answerer`."""

    reads_documents = True
    abstains_in_words = True
    takes_prompts = True

    def __init__(
        self, run: Run, options: QaOptions, form: Form, wordings: Wordings, name: str
    ) -> None:
        self._run = run
        self._options = options
        self._form = form
        self._wordings = wordings
        self._name = run.providers.model(name).name
        # A temperature asks for sampled replies, which likelihoods would not give.
        wanted = "generation" if options.temperature else options.scoring
        self.scoring = scoring_of(self._model, wanted)
        is_weighed = form.scoring(self.scoring) == "likelihood"
        if is_weighed and options.batch and not self._model.backend.is_local:
            run.note(f"{name} picks by likelihood, which no batch takes. See --scoring.")

    def serves(self, wanted: list[Way]) -> list[Way]:
        return wanted

    def retrieve(self, shard: QaShard, library: Library, job: Job) -> QaShard:
        asker = self._asker(shard, library)

        def fit(row: Row) -> Row:
            job.advance(1 / len(shard.rows))
            return asker.fit(row) if row.item.document else row

        return shard.update(lambda rows: [fit(row) for row in rows])

    def answer(self, shard: QaShard, library: Library, job: Job) -> QaShard:
        asker = self._asker(shard, library)
        ask = partial(asker.ask, job=job)

        def ask_with_less(rows: list[Row]) -> list[Row]:
            halves = [asker.halve(row) for row in rows]
            if not any(halves):
                return rows
            remedy = f" Set its context_window in {CONFIG_NAME}."
            self._run.note(
                f"{self._name} found a text too long, and gets parts of it."
                + ("" if asker.model.backend.window else remedy)
            )
            asked = iter(ask([half for half in halves if half]))
            return [next(asked) if half else row for row, half in zip(rows, halves, strict=True)]

        # Translation changes a text's length, so what fitted before it may not fit now.
        shard = shard.update(lambda rows: [asker.fit(row) for row in rows]).update(ask)
        for _ in range(_HALVINGS):
            shard = shard.update(ask_with_less, _was_sent_too_much)
        return shard

    def unreadable_share(self, text: str) -> float | None:
        return self._model.backend.unreadable_share(text)

    @property
    def _model(self) -> Model:
        return self._run.providers.model(self._name)

    def _asker(self, shard: QaShard, library: Library) -> Asker:
        language = shard.condition.model_language
        prompts = self._wordings[shard.condition.wording].prompts
        kind = Weigher if shard.condition.scoring == "likelihood" else Asker
        return kind(self._options, prompts, library, self._model, language, self._form)


def _was_sent_too_much(row: Row) -> bool:
    return row.status == "too_long" and row.answer_call_id is not None
