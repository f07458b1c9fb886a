"""The ways of asking, for every flow: generate a reply, weigh endings, or translate a row's texts.

Each adds a step to the row, and gives it the status that its calls came to. What is asked, and
what a reply means, stay with the flow.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from more_itertools import map_reduce

from langgap.core.calls.progress import Job
from langgap.core.grading.multiple_choice import Weighed, weigh
from langgap.core.models.model import Generation, Model, Request
from langgap.core.runs.outcome import Outcome, Step
from langgap.core.translation.translator import Source, Translation

R = TypeVar("R", bound=Outcome)

Fork = tuple[str, Sequence[str]]  # A prompt, and the endings to weigh after it.
Translate = Callable[[list[Source], str, str], list[Translation]]

ANSWER = "answer"  # The name of the answerer's own step.


def ask(
    model: Model,
    rows: Sequence[R],
    request: Callable[[R], Request],
    read: Callable[[R, Generation], R],
    job: Job,
) -> list[R]:
    """Have a model answer each row. `read` finds the answer in an `ok` reply."""
    requests = list(map(request, rows))
    replies = zip(rows, requests, model.generate(requests, job), strict=True)
    return [answered(row, sent.prompt, reply, read) for row, sent, reply in replies]


def answered(row: R, asked: str, reply: Generation, read: Callable[[R, Generation], R]) -> R:
    """Give a row the step and status of an answerer's reply, and pass an `ok` one to `read`."""
    row = replace(
        row,
        steps=(*row.steps, _step(ANSWER, asked, reply)),
        status=reply.status,
        detail=reply.detail,
        is_chopped=reply.is_chopped and reply.status == "ok",
    )
    return read(row, reply) if reply.status == "ok" else row


def consult(
    model: Model, step: str, rows: Sequence[R], request: Callable[[R], Request], job: Job
) -> list[tuple[R, Generation]]:
    """Ask a model about each row, as a judge is asked. Return the rows with their replies.

    A row gains the step and keeps its status, since a failed judge takes no answer away.
    """
    requests = list(map(request, rows))
    replies = zip(rows, requests, model.generate(requests, job), strict=True)
    return [(row.after(_step(step, sent.prompt, reply)), reply) for row, sent, reply in replies]


def _step(name: str, asked: str, reply: Generation) -> Step:
    return Step(name, asked, reply.text or None, (reply.call_id,))


def weigh_endings(
    model: Model,
    rows: Sequence[R],
    fork: Callable[[R], Fork],
    read: Callable[[R, Weighed], R],
    job: Job,
) -> list[R]:
    """Have a model answer each row by likelihood. `read` picks, if every ending was scored."""

    def weighed(row: R, asked: Fork, found: Weighed) -> R:
        prompt, endings = asked
        call_ids = tuple(call.call_id for call in found.calls)
        if failed := found.failure:
            row = row.after(Step(ANSWER, prompt, None, call_ids))
            return replace(row, status=failed.status, detail=failed.detail)
        scored = zip(endings, found.log_probs, strict=True)
        output = "\n".join(f"{ending.strip()}: {value:.3f}" for ending, value in scored)
        row = row.after(Step(ANSWER, prompt, output, call_ids))
        # An earlier try may have failed.
        return read(replace(row, status="ok", detail=None), found)

    forks = list(map(fork, rows))
    return list(map(weighed, rows, forks, weigh(model, forks, job)))


class Untranslated(NamedTuple):
    kind: str  # What the text is to its row, such as `question` or `gold_answer`.
    source: Source
    source_language: str
    target_language: str


class Translated(NamedTuple):
    original: Untranslated
    translation: Translation


def translate_rows(
    translate: Translate, rows: Sequence[R], originals: Callable[[R], list[Untranslated]]
) -> list[tuple[R, list[Translated]]]:
    """Translate the texts of each row, a shared one once. Return the rows with their translations.

    A row gains a step for each text, and is `translation_failed` if any has no translation.
    """
    needed = list(map(originals, rows))
    distinct = dict.fromkeys(original for own in needed for original in own)
    by_pair = map_reduce(distinct, lambda each: (each.source_language, each.target_language))
    done: dict[Untranslated, Translated] = {}
    for (source, target), batch in by_pair.items():
        results = translate([original.source for original in batch], source, target)
        done.update(zip(batch, map(Translated, batch, results), strict=True))
    found = [[done[original] for original in own] for own in needed]
    return [(_translated(row, own), own) for row, own in zip(rows, found, strict=True)]


def _translated(row: R, own: list[Translated]) -> R:
    steps = (
        Step(f"translate {original.kind}", original.source.text, result.text, result.call_ids)
        for original, result in own
    )
    row = row.after(*steps)
    for original, result in own:
        if result.text is None:
            detail = f"The {original.kind.replace('_', ' ')}: {result.detail}"
            return replace(row, status="translation_failed", detail=detail)
    return row


def texts_by_kind(own: Sequence[Translated]) -> dict[str, list[str]]:
    """Return the translations of an `ok` row, in order. A kind that it lacks has an empty list."""
    texts: dict[str, list[str]] = defaultdict(list)
    for original, result in own:
        texts[original.kind].append(result.text or "")
    return texts
