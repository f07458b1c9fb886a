"""Whatever takes a vocabulary test: a model, or a file of recorded replies."""

from dataclasses import replace
from pathlib import Path
from typing import Protocol

from langgap.core.calls.progress import Job
from langgap.core.datasets.answers import read_answers
from langgap.core.errors import InputError
from langgap.core.grading.choices.likelihood import scoring_of, weigh
from langgap.core.models.model import Generation, Model, Request
from langgap.core.runs.run import Run
from langgap.core.text.languages import language_name
from langgap.core.vocab.items import Item, Test
from langgap.core.vocab.marking import answered, explained, likeliest, looked_up
from langgap.core.vocab.options import VocabOptions
from langgap.core.vocab.prompts import continuations, meaning_prompt, question
from langgap.core.vocab.rows import Condition, Row, VocabShard

# Some models explain at length, and only then say which option they mean.
_REPLY_TOKENS = 256


class Answerer(Protocol):
    def condition(self, test: Test) -> Condition | None:
        """Return how it takes a test, if it does."""

    def answer(self, shard: VocabShard, job: Job) -> VocabShard: ...

    def follow_up(self, shard: VocabShard, job: Job) -> VocabShard:
        """Ask for the meaning of each non-word that it accepted."""

    def unreadable_share(self, text: str) -> float | None: ...


class ModelAnswerer:
    """Implements `Answerer`."""

    def __init__(self, run: Run, options: VocabOptions, name: str) -> None:
        self._run = run
        self._options = options
        self._name = name
        self._scoring = scoring_of(self._model, "generation" if options.rotate else options.scoring)
        if self._scoring == "generation" and not self._model.backend.is_instructed:
            run.note(f"{name} is a base model, which --scoring likelihood suits better.")

    def condition(self, test: Test) -> Condition:
        options = self._options
        return Condition(
            test,
            self._name,
            self._scoring,
            is_rotated=options.rotate and test.kind == "multiple_choice",
            judge=options.judge_for(self._name) if self._scoring == "generation" else None,
        )

    def answer(self, shard: VocabShard, job: Job) -> VocabShard:
        rows, language = shard.rows, shard.condition.language
        if shard.condition.scoring == "likelihood":
            found = weigh(self._model, (continuations(row.item, language) for row in rows), job)
            return replace(shard, rows=list(map(likeliest, rows, found)))
        replies = self._ask([question(row.item, language) for row in rows], job)
        pairs = zip(rows, replies, strict=True)
        return replace(shard, rows=[answered(*each, shard.condition.language) for each in pairs])

    def follow_up(self, shard: VocabShard, job: Job) -> VocabShard:
        def is_accepted_nonword(row: Row) -> bool:
            may_be_accepted = self._run.plan is not None and row.answer is None
            return row.item.is_word is False and (row.answer == "yes" or may_be_accepted)

        def explain(rows: list[Row]) -> list[Row]:
            questions = [meaning_prompt(row.item, shard.condition.language) for row in rows]
            return list(map(explained, rows, self._ask(questions, job)))

        return shard.update(explain, is_accepted_nonword)

    def unreadable_share(self, text: str) -> float | None:
        return self._model.backend.unreadable_share(text)

    @property
    def _model(self) -> Model:
        return self._run.providers.model(self._name)

    def _ask(self, questions: list[str], job: Job) -> list[Generation]:
        return ask(self._options, self._model, questions, _REPLY_TOKENS, job)


def ask(
    options: VocabOptions, model: Model, questions: list[str], n_tokens: int, job: Job
) -> list[Generation]:
    limit = options.max_tokens or model.limit(n_tokens)
    return model.generate([Request(prompt, limit) for prompt in questions], job)


class FileAnswerer:
    """Implements `Answerer`."""

    def __init__(self, run: Run, options: VocabOptions, tests: list[Test], file: str) -> None:
        name = f"answers:{file}"
        self._replies = {
            Condition(test, name, judge=options.judge_for(name)): given
            for test, given in _matched(run, Path(file), tests)
        }

    def condition(self, test: Test) -> Condition | None:
        return next((each for each in self._replies if each.test is test), None)

    def answer(self, shard: VocabShard, job: Job) -> VocabShard:
        given, language = self._replies[shard.condition], shard.condition.language
        return shard.update(
            lambda rows: [looked_up(row, given.get(row.item.id), language) for row in rows]
        )

    def follow_up(self, shard: VocabShard, job: Job) -> VocabShard:
        return shard

    def unreadable_share(self, text: str) -> float | None:
        return None


def _matched(run: Run, path: Path, tests: list[Test]) -> list[tuple[Test, dict[str, str]]]:
    """Return the tests that the file has replies for, each with those by item id."""
    replies = read_answers(path, [*dict.fromkeys(test.language for test in tests)], run.skip)
    run.add_inputs(path)
    taken: dict[tuple[str, str | None], tuple[str, Item]] = {}
    matched = []
    for test in tests:
        given = {}
        for item in test.items:
            key = (item.id, test.language if (item.id, test.language) in replies else None)
            if key not in replies:
                continue
            if taken.setdefault(key, (test.language, item)) != (test.language, item):
                raise InputError(
                    f"{path}: id '{item.id}' is an item in several tests. Add a 'language' "
                    "column, or name one test with --tests."
                )
            given[item.id] = replies[key].text
        if given:
            matched.append((test, given))
        if missing := [item.id for item in test.items if item.id not in given]:
            shown = ", ".join(missing[:3]) + (", …" if len(missing) > 3 else "")
            run.note(
                f"{path} has no reply for {len(missing):,} of the {language_name(test.language)} "
                f"items of {test.name} ({shown})."
            )
    if not matched:
        raise InputError(
            f"{path} answers none of the items, such as id '{tests[0].items[0].id}'. Check --tests."
        )
    return matched
