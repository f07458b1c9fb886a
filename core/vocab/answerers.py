"""Whatever takes a vocabulary test, a model or a file of replies, and the reading of a reply."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, Protocol

from langgap.core.calls.progress import Job
from langgap.core.datasets.answers import read_answers
from langgap.core.errors import InputError
from langgap.core.grading.multiple_choice import TIE, Weighed, read_letter, scoring_of
from langgap.core.grading.prose import rejects_all
from langgap.core.models.model import Generation, Model, Request
from langgap.core.runs.asking import ANSWER, ask, consult, weigh_endings
from langgap.core.runs.outcome import Check, Outcome, Step
from langgap.core.runs.run import Run
from langgap.core.runs.study import Shard
from langgap.core.text.languages import language_name
from langgap.core.text.replies import is_refusal, strip_reasoning
from langgap.core.vocab.items import (
    UNCLEAR,
    Item,
    Test,
    answers_to,
    continuations,
    key_of,
    meaning_prompt,
    question,
    reading_prompt,
)
from langgap.core.vocab.options import VocabOptions
from langgap.core.vocab.yes_no import read_yes_no

# Some models explain at length, and only then say which option they mean.
_REPLY_TOKENS = 256
_READING_TOKENS = 32

ReadBy = Literal["parser", "judge", "likelihood"]


@dataclass(frozen=True, eq=False)
class Condition:
    """A test, a model and a way of asking."""

    test: Test
    model: str
    scoring: str = "generation"
    is_rotated: bool = False
    judge: str | None = None

    @property
    def language(self) -> str:
        return self.test.language

    def __str__(self) -> str:
        return f"{self.model} {self.test.name} {self.test.language}"


@dataclass(frozen=True, slots=True)
class Row(Outcome):
    """One rotation of one item. Once it has an answer, it has the check `correct`."""

    item: Item  # With its options in the order shown.
    rotation: int = 0
    reply: str | None = None
    likelihoods: tuple[float, ...] | None = None
    answer: str | None = None
    read_by: ReadBy | None = None
    meaning: str | None = None

    def choosing(self, answer: str, read_by: ReadBy) -> "Row":
        chosen = replace(self, status="ok", answer=answer, read_by=read_by)
        return chosen.checked(Check("correct", answer == key_of(self.item)))


VocabShard = Shard[Condition, Row]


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
        model, language = self._model, shard.condition.language
        if shard.condition.scoring == "likelihood":
            rows = weigh_endings(
                model, shard.rows, lambda row: continuations(row.item, language), _likeliest, job
            )
            return replace(shard, rows=rows)

        def request(row: Row) -> Request:
            return _request(self._options, model, question(row.item, language))

        return replace(
            shard, rows=ask(model, shard.rows, request, partial(_generated, language), job)
        )

    def follow_up(self, shard: VocabShard, job: Job) -> VocabShard:
        model, language = self._model, shard.condition.language

        def is_accepted_nonword(row: Row) -> bool:
            may_be_accepted = self._run.plan is not None and row.answer is None
            return row.item.is_word is False and (row.passed("correct") is False or may_be_accepted)

        def request(row: Row) -> Request:
            return _request(self._options, model, meaning_prompt(row.item, language))

        def explain(rows: list[Row]) -> list[Row]:
            return [_explained(*each) for each in consult(model, "follow up", rows, request, job)]

        return shard.update(explain, is_accepted_nonword)

    def unreadable_share(self, text: str) -> float | None:
        return self._model.backend.unreadable_share(text)

    @property
    def _model(self) -> Model:
        return self._run.providers.model(self._name)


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
            lambda rows: [_looked_up(row, given.get(row.item.id), language) for row in rows]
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


def judge_replies(options: VocabOptions, judge: Model, shard: VocabShard, job: Job) -> VocabShard:
    """Have a judge say which answer each unparsed reply gives. It never sees the key."""
    language = shard.condition.language

    def request(row: Row) -> Request:
        prompt = reading_prompt(row.item, language, row.reply or "")
        return _request(options, judge, prompt, _READING_TOKENS)

    def read(rows: list[Row]) -> list[Row]:
        return [_judged(*each, language) for each in consult(judge, "judge", rows, request, job)]

    return shard.update(read, lambda row: row.status == "no_verdict" and row.reply)


def _request(
    options: VocabOptions, model: Model, prompt: str, n_tokens: int = _REPLY_TOKENS
) -> Request:
    return Request(prompt, options.max_tokens or model.limit(n_tokens))


def _parse(reply: str, item: Item, language: str, is_chopped: bool = False) -> str | None:
    """Return the name of the answer that a reply gives, or None if it cannot be told."""
    if item.options:
        place = read_letter(reply, item.options, is_chopped=is_chopped)
        if place is None:
            return "none" if rejects_all(reply) else None
        return answers_to(item)[place]
    return {True: "yes", False: "no", None: None}[read_yes_no(reply, item, language)]


def _read(row: Row, reply: str, language: str) -> Row:
    row = replace(row, reply=reply)
    if is_refusal(reply):
        return replace(row, status="refused")
    answer = _parse(reply, row.item, language, row.is_chopped)
    return row.choosing(answer, "parser") if answer else replace(row, status="no_verdict")


def _generated(language: str, row: Row, reply: Generation) -> Row:
    if reply.is_planned:
        return replace(row, status="no_verdict", reply=reply.text)
    if reply.is_chopped:
        row = replace(row, detail="The reply ends at the token limit.")
    return _read(row, reply.text, language)


def _looked_up(row: Row, reply: str | None, language: str) -> Row:
    if reply is None:
        return replace(row, status="error", detail="The answers file has no such id.")
    reply = strip_reasoning(reply)
    row = row.after(Step(ANSWER, row.item.text, reply or None))
    return _read(row, reply, language) if reply else replace(row, status="empty")


def _likeliest(row: Row, found: Weighed) -> Row:
    row = replace(row, likelihoods=found.log_probs)
    place = found.likeliest([len(option) for option in row.item.options])
    if place is None:
        return replace(row, status="no_verdict", detail=TIE)
    return row.choosing(answers_to(row.item)[place], "likelihood")


def _judged(row: Row, reading: Generation, language: str) -> Row:
    if reading.status != "ok":
        return replace(row, detail=f"The judge's call ended as {reading.status}.")
    is_undecided = reading.is_planned or UNCLEAR in reading.text.casefold()
    answer = None if is_undecided else _parse(reading.text, row.item, language, reading.is_chopped)
    if answer:
        return row.choosing(answer, "judge")
    return replace(row, detail=f"The judge replied: {reading.text[:200]}")


def _explained(row: Row, reply: Generation) -> Row:
    if reply.status != "ok":
        return replace(row, detail=f"The follow-up ended as {reply.status}.")
    return replace(row, meaning=reply.text)
