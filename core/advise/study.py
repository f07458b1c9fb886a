"""The questions and options of advice: QA, with one reference for every model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from langgap.core.datasets.items import Dataset
from langgap.core.errors import InputError, require
from langgap.core.qa.conditions import Condition, Way
from langgap.core.qa.context_language import with_twins
from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy
from langgap.core.runs.run import Run
from langgap.core.text.languages import find_language, language_name
from langgap.core.translation.routes import DIRECT


class AdviceStudy(QaStudy):
    def __init__(
        self, run: Run, options: QaOptions, languages: Sequence[str], written: Path | None = None
    ) -> None:
        """`written` has the questions so far, for a data set that is saved when the run ends."""
        self._languages, self._written = languages, written
        super().__init__(run, options)
        require(len(self.wordings) == 1, "prompts", "a single wording in advice")

    def reload(self, written: Path) -> None:
        """Take in the questions of a file that has grown."""
        self._written = written
        self.dataset = replace(self._load(self.run, self.options)[1], edition=self.dataset.edition)
        vars(self).pop("by_id", None)

    @property
    def reference(self) -> Condition:
        return self.conditions[0]

    def baseline(self, condition: Condition) -> Condition | None:
        return None if condition == self.reference else self.reference

    def options_by_language(self) -> dict[str, list[Condition]]:
        """Return the ways to serve each of the users' languages, in the order given."""
        wanted = dict.fromkeys(map(self._spelt, self._languages))
        return {code: [c for c in self.conditions if c.language == code] for code in wanted}

    def is_today(self, option: Condition) -> bool:
        """Whether a team may run it already: the first model or an app, asked directly."""
        is_first = option.model == next(iter(self.answerers))
        is_app = self.run.providers.config.is_app(option.model)
        return option.route.is_direct and (is_first or is_app)

    def _load(self, run: Run, options: QaOptions) -> tuple[QaOptions, Dataset]:
        """Users' own questions, as `traffic` saves them, are each in one language alone."""
        name = options.dataset
        options, dataset = super()._load(run, replace(options, dataset=str(self._written or name)))
        if self._written:
            n_possible = dataset.n_questions + dataset.n_unwritten
            dataset = replace(dataset, files=(), n_questions=n_possible)
        return replace(options, dataset=name), with_twins(dataset)

    def _introduce(self) -> None:
        super()._introduce()
        if self.dataset.n_unwritten and not self._written:
            self.run.note(
                f"{self.options.dataset} has the questions that one run needed. Without "
                "--questions, more are written if the rounds need them."
            )

    def _cross(self, wanted: list[Way]) -> list[Condition]:
        models, served = list(self.answerers), set(map(self._spelt, self._languages))
        self.offered = super()._cross(wanted)  # --translation may leave out what is run today.
        direct = super()._cross([Way(each.language, DIRECT) for each in wanted])
        crossed = dict.fromkeys([*self.offered, *filter(self.is_today, direct)])
        ordered = sorted(crossed, key=lambda each: models.index(each.model))
        reference = next(each for each in ordered if each.is_home)
        others = [each for each in ordered if each.language in served and each != reference]
        if not others:
            raise InputError(
                f"The documents are in {language_name(reference.language)}, so there is nothing "
                "to choose. Give another language in --languages, or several --models."
            )
        return [reference, *others]

    def _spelt(self, language: str) -> str:
        return find_language(language, self.dataset.languages) or language
