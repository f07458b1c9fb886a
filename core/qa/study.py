"""Ingestion: turn the options into questions and conditions, checking all before any call."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from langgap.core.datasets.answers import read_answers
from langgap.core.datasets.items import Dataset, Item, SourceFile
from langgap.core.datasets.load import load_dataset
from langgap.core.errors import InputError
from langgap.core.files.digest import file_sha256
from langgap.core.qa.options import QaOptions
from langgap.core.qa.prompts import Prompts, load_prompts
from langgap.core.qa.rows import Condition, Row, Shard
from langgap.core.run import Run


@dataclass(frozen=True)
class Study:
    """All that the stages of a QA run read."""

    run: Run
    options: QaOptions
    dataset: Dataset
    prompts: Prompts
    conditions: list[Condition]

    def items(self, condition: Condition) -> list[Item]:
        return self.dataset.items[condition.language]

    @property
    def n_rows(self) -> int:
        return self.options.repeats * sum(len(self.items(each)) for each in self.conditions)

    def shards(self) -> Iterator[Shard]:
        """Deal out the conditions' shards in turn, so that all endpoints work at once."""
        for turn in zip_longest(*map(self._shards_of, self.conditions)):
            yield from (shard for shard in turn if shard)

    def _shards_of(self, condition: Condition) -> Iterator[Shard]:
        items, repeats = self.items(condition), self.options.repeats
        for places in self.run.shard_ranges(len(items) * repeats):
            pairs = ((items[place // repeats], place % repeats) for place in places)
            rows = [Row(i, repeat, i.context or "", i.question, i.answers) for i, repeat in pairs]
            yield Shard(condition, rows)


def prepare_study(run: Run, options: QaOptions) -> Study:
    prompts = load_prompts(options.prompts)
    if options.include_unanswerable and "{abstain}" not in prompts.answer:
        raise InputError(
            f"{options.prompts}, 'answer': add {{abstain}}, which --include-unanswerable needs."
        )
    dataset = load_dataset(
        options.dataset,
        split=options.split,
        languages=options.language_codes() or None,
        sample=options.sample_size,
        seed=options.seed,
        include_unanswerable=options.include_unanswerable,
        raw_dir=run.settings.raw_dir,
        remember=run.cache.remember,
    )
    run.inputs += dataset.files
    conditions = _conditions(run, options, dataset)
    for condition in conditions:
        if condition.given_answers is None:
            run.providers.model(condition.model)
        if condition.judge:
            run.providers.model(condition.judge)
    run.note(_headline(options, dataset))
    return Study(run, options, dataset, prompts, conditions)


def _conditions(run: Run, options: QaOptions, dataset: Dataset) -> list[Condition]:
    def judge(model: str) -> str | None:
        return None if options.judge == "none" else options.helper_for(model, options.judge)

    languages = options.language_codes() or list(dataset.default_languages)
    if missing := [language for language in languages if language not in dataset.items]:
        raise InputError(
            f"{options.dataset} has no questions in {', '.join(missing)}. "
            f"Choose --languages from {', '.join(dataset.languages)}."
        )
    conditions = [
        Condition(model, language, "none", judge(model))
        for language in languages
        for model in options.model_names()
    ]
    if options.answers:
        name = f"answers:{options.answers}"
        given = _given_answers(run, Path(options.answers), dataset, languages)
        conditions += [Condition(name, code, "none", judge(name), given[code]) for code in given]
    return conditions


def _given_answers(
    run: Run, path: Path, dataset: Dataset, languages: list[str]
) -> dict[str, dict[str, str]]:
    """Return a user's answers to the sampled questions, by language and id."""
    answers = read_answers(path)
    run.inputs.append(SourceFile(path.resolve(), file_sha256(path)))
    given: dict[str, dict[str, str]] = {language: {} for language in languages}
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


def _headline(options: QaOptions, dataset: Dataset) -> str:
    n_left_out = 0 if options.include_unanswerable else dataset.n_unanswerable
    n_drawn, n_eligible = (
        len(dataset.items[dataset.source_language]),
        dataset.n_questions - n_left_out,
    )
    drawn = f"{n_drawn:,} of {n_eligible:,}" if n_drawn < n_eligible else f"all {n_drawn:,}"
    left_out = f"; {n_left_out:,} unanswerable ones are left out" if n_left_out else ""
    return f"{options.dataset}: {drawn} questions{left_out}."
