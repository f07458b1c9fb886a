"""Whatever takes a vocabulary test, a model or a file of replies, and the reading of a reply."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Protocol

from langgap.core.calls.progress import Job
from langgap.core.datasets.answers import read_answers
from langgap.core.errors import InputError
from langgap.core.grading.multiple_choice import TIE, Weighed, read_letter, scoring_of, weigh
from langgap.core.grading.prose import rejects_all
from langgap.core.models.model import Generation, Model, Request, Status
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
    meaning_prompt,
    question,
)
from langgap.core.vocab.options import VocabOptions
from langgap.core.vocab.yes_no import read_yes_no

# Some models explain at length, and only then say which option they mean.
_REPLY_TOKENS = 256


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
class Row:
    item: Item  # With its options in the order shown.
    rotation: int = 0
    status: Status = "ok"
    detail: str | None = None
    reply: str | None = None
    is_chopped: bool = False
    likelihoods: tuple[float, ...] | None = None
    answer: str | None = None
    read_by: Literal["parser", "judge", "likelihood"] | None = None
    meaning: str | None = None
    call_ids: tuple[str, ...] = ()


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


def _parse(reply: str, item: Item, language: str, is_chopped: bool = False) -> str | None:
    if item.options:
        place = read_letter(reply, item.options, is_chopped=is_chopped)
        if place is None:
            return "none" if rejects_all(reply) else None
        return answers_to(item)[place]
    return {True: "yes", False: "no", None: None}[read_yes_no(reply, item, language)]


def _read(row: Row, reply: str, language: str, is_chopped: bool = False) -> Row:
    row = replace(row, reply=reply)
    if is_refusal(reply):
        return replace(row, status="refused")
    if answer := _parse(reply, row.item, language, is_chopped):
        return replace(row, answer=answer, read_by="parser")
    return replace(row, status="no_verdict")


def answered(row: Row, reply: Generation, language: str) -> Row:
    detail = "The reply ends at the token limit." if reply.is_chopped else None
    row = replace(row, status=reply.status, detail=reply.detail or detail)
    row = replace(row, is_chopped=reply.is_chopped, call_ids=(reply.call_id,))
    if reply.is_planned:
        return replace(row, status="no_verdict", reply=reply.text)
    return _read(row, reply.text, language, reply.is_chopped) if reply.status == "ok" else row


def looked_up(row: Row, reply: str | None, language: str) -> Row:
    if reply is None:
        return replace(row, status="error", detail="The answers file has no such id.")
    reply = strip_reasoning(reply)
    return _read(row, reply, language) if reply else replace(row, status="empty")


def likeliest(row: Row, found: Weighed) -> Row:
    row = replace(row, call_ids=tuple(each.call_id for each in found.calls))
    if failed := found.failure:
        return replace(row, status=failed.status, detail=failed.detail)
    row = replace(row, likelihoods=found.log_probs)
    place = found.likeliest([len(option) for option in row.item.options])
    if place is None:
        return replace(row, status="no_verdict", detail=TIE)
    return replace(row, answer=answers_to(row.item)[place], read_by="likelihood")


def judged(row: Row, reading: Generation, language: str) -> Row:
    row = replace(row, call_ids=(*row.call_ids, reading.call_id))
    if reading.status != "ok":
        return replace(row, detail=f"The judge's call ended as {reading.status}.")
    is_undecided = reading.is_planned or UNCLEAR in reading.text.casefold()
    if not is_undecided and (
        answer := _parse(reading.text, row.item, language, reading.is_chopped)
    ):
        return replace(row, status="ok", answer=answer, read_by="judge")
    return replace(row, detail=f"The judge replied: {reading.text[:200]}")


def explained(row: Row, reply: Generation) -> Row:
    row = replace(row, call_ids=(*row.call_ids, reply.call_id))
    if reply.status != "ok":
        return replace(row, detail=f"The follow-up ended as {reply.status}.")
    return replace(row, meaning=reply.text)
