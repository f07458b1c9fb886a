"""The answers of a user's own system, from a file or a log."""

from dataclasses import dataclass, replace
from pathlib import Path

from more_itertools import rstrip

from langgap.core.calls.progress import Job
from langgap.core.datasets.answers import Answer, read_answers
from langgap.core.datasets.items import Dataset
from langgap.core.errors import InputError
from langgap.core.qa.answerers.answerer import Answerer, with_sources
from langgap.core.qa.conditions import Way, own_language
from langgap.core.qa.library import Library
from langgap.core.qa.options import QaOptions
from langgap.core.qa.rows import QaShard, Row
from langgap.core.runs.asking import ANSWER
from langgap.core.runs.outcome import Step
from langgap.core.runs.run import Run
from langgap.core.text.replies import strip_reasoning
from langgap.core.translation.routes import DIRECT


@dataclass
class FileAnswerer(Answerer):
    given: dict[str, dict[str, Answer]]  # By language and id.

    abstains_in_words = False

    def __post_init__(self) -> None:
        answers = [said for given in self.given.values() for said in given.values()]
        self.states_sources = any(said.sources for said in answers)
        if any(said.cost for said in answers):
            self.run.providers.config.add_other_costs()

    def serves(self, wanted: list[Way]) -> list[Way]:
        return [Way(language, DIRECT) for language in self.given]

    def within_reach(self, drawn_ids: list[str]) -> list[str]:
        """End where the file does, if it was made for a smaller sample. Any other hole counts."""
        answered = set[str]().union(*self.given.values())
        return list(rstrip(drawn_ids, lambda each: each not in answered)) or drawn_ids

    def answer(self, shard: QaShard, library: Library, job: Job) -> QaShard:
        given = self.given[shard.condition.language]

        def look_up(row: Row) -> Row:
            if row.item.id not in given:
                return replace(row, status="error", detail="The answers file has no such id.")
            said = given[row.item.id]
            row = replace(row, cost=said.cost, latency_seconds=said.latency_seconds)
            text = said.text
            row = with_sources(row, said.sources).after(Step(ANSWER, row.question, text))
            if (spoken := strip_reasoning(text)) == text.strip():
                return self.form.take(row, text)
            if not spoken:
                return replace(row, status="empty", detail="The answer is only reasoning.")
            return self.form.take(row, spoken)

        return shard.map(look_up)


def given_answers(run: Run, options: QaOptions, dataset: Dataset) -> dict[str, dict[str, Answer]]:
    """Return a user's answers to the sampled questions, by language and id."""
    wanted = options.language_codes() or dataset.default_languages
    languages = dict.fromkeys(filter(None, (own_language(each, dataset) for each in wanted)))
    path = Path(options.answers or "")
    answers = read_answers(path, dataset.languages, run.skip)
    run.add_inputs(path)
    if problems := [problem for each in answers.values() for problem in each.problems]:
        run.note(f"{problems[0]} Such cells count as unknown ({len(problems):,} in all).")
    given: dict[str, dict[str, Answer]] = {language: {} for language in languages}
    unlabelled: set[str] = set()
    missing = []
    for language in languages:
        for item in dataset.items[language]:
            if (item.id, language) in answers:
                given[language][item.id] = answers[item.id, language]
            elif (item.id, None) not in answers:
                missing.append(item.id)
            elif item.id in unlabelled:
                raise InputError(
                    f"{path}: id '{item.id}' is a question in several languages. Add a "
                    "'language' column, or name one language with --languages."
                )
            else:
                unlabelled.add(item.id)
                given[language][item.id] = answers[item.id, None]
    if not any(given.values()):
        raise InputError(
            f"{path} answers none of the questions drawn, such as id '{missing[0]}'. "
            "Check --dataset and --split, or add --sample all."
        )
    if missing:
        shown = ", ".join(missing[:3]) + (", …" if len(missing) > 3 else "")
        run.note(f"{path} has no answer for {len(missing):,} of the questions ({shown}).")
    return given
