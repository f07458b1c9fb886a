"""The route `documents`: translate each document whole, once, and then search the translation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from langgap.core.calls.progress import Job
from langgap.core.models.model import Status
from langgap.core.qa.conditions import Condition
from langgap.core.qa.library import Library
from langgap.core.qa.records import translation_record
from langgap.core.qa.rows import QaShard, Row, Translated, Untranslated
from langgap.core.qa.study import QaStudy
from langgap.core.qa.translating import by_route
from langgap.core.runs.shards import Round, Shard
from langgap.core.translation.translator import Source, Translation

STAGE = "translate-documents"


@dataclass(frozen=True, slots=True)
class Part:
    """A passage of a document."""

    text: str
    translation: Translation | None = None
    status: Status = "ok"


PartShard = Shard[Condition, Part]


def document_rounds(study: QaStudy, asked: list[Condition]) -> Iterator[Round[Condition, Part]]:
    conditions = [each for each in asked if each.route.translates_documents]
    if conditions and (parts := list(map(Part, study.library.texts()))):
        # A passage that fails shows in the rows that read it.
        yield study.round_of(dict.fromkeys(conditions, parts), is_tallied=False)


def translate_parts(study: QaStudy, shard: PartShard, job: Job) -> PartShard:
    texts = [part.text for part in shard.rows]
    done = _translate(study, shard.condition, texts, job)
    return replace(shard, rows=list(map(Part, texts, done)))


def store_parts(study: QaStudy, shard: PartShard) -> None:
    condition = shard.condition
    key = {"condition_id": study.condition_id(condition)}
    pair = condition.context_language or "", condition.language
    done = (
        Translated(Untranslated("document", Source(part.text), *pair), part.translation)
        for part in shard.rows
        if part.translation
    )
    study.run.writer.add("translations", [{**key, **translation_record(each)} for each in done])


def in_users_language(study: QaStudy, shard: QaShard, job: Job) -> tuple[QaShard, Library]:
    """Return the rows with the translated passages that they read, and the translated library."""
    condition = shard.condition

    def replay(texts: list[str]) -> list[str | None]:
        done = _translate(study, condition, texts, Job(STAGE, condition.language, len(texts)))
        return [each.text for each in done]

    library = study.library.translated(condition.language, condition.translator or "", replay)

    n_failed, n_texts = len(library.untranslated), len(library.originals)
    failure = f"{n_failed:,} of {n_texts:,} passages have no usable translation"
    if n_failed:
        study.run.note(f"For {condition}, {failure}, and a search will hardly find them.")

    def swap(row: Row) -> Row:
        path = row.item.document
        return replace(row, passages=library.passages(path)) if path and row.passages else row

    def check(row: Row) -> Row:
        if not row.item.document:
            return row
        needed = [*(each.text for each in row.passages), *row.item.context_answers]
        if n_failed > study.options.max_error_rate * n_texts or any(
            each in text for each in needed for text in library.untranslated
        ):
            return replace(row, status="translation_failed", detail=f"{failure}.")
        if not library.originals.keys() >= set(row.passages):  # Some were cut to fit.
            return row
        originals = (library.originals[each].text for each in row.passages)
        return replace(row, retrieved_text="\n\n".join(originals))

    shard = shard.update(lambda rows: list(map(swap, rows)))
    shard = study.answerers[condition.model].retrieve(shard, library, replace(job))
    return shard.update(lambda rows: list(map(check, rows))), library


def _translate(
    study: QaStudy, condition: Condition, texts: list[str], job: Job
) -> list[Translation]:
    assert condition.context_language
    translate = by_route(study, condition, job)
    return translate(list(map(Source, texts)), condition.context_language, condition.language)
