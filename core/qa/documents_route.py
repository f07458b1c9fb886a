"""The route `documents`: search the documents in the user's language.

The team's own translation of a page is used where there is one. The rest is translated once.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from more_itertools import map_reduce

from langgap.core.calls.plan import PLACEHOLDER, Plan, stand_ins
from langgap.core.calls.progress import Job
from langgap.core.documents.folder_languages import version_in
from langgap.core.errors import InputError
from langgap.core.files.digest import fingerprint
from langgap.core.models.model import Status
from langgap.core.qa.conditions import Condition
from langgap.core.qa.library import Library, Text
from langgap.core.qa.records import translation_record
from langgap.core.qa.rows import QaShard, Row
from langgap.core.qa.study import QaStudy
from langgap.core.qa.translating import by_route
from langgap.core.runs.asking import Translated, Untranslated
from langgap.core.runs.study import Round, Shard
from langgap.core.text.languages import language_name
from langgap.core.translation.translator import Source

STAGE = "translate-documents"


@dataclass(frozen=True, slots=True)
class Part:
    """A passage of a document."""

    text: Text
    translated: Translated | None = None
    status: Status = "ok"


PartShard = Shard[Condition, Part]


def document_rounds(study: QaStudy, asked: list[Condition]) -> Iterator[Round[Condition, Part]]:
    asked = [each for each in asked if each.route.translates_documents]
    pages = study.library.folder.pages if study.library.folder else []
    for language in dict.fromkeys(each.language for each in asked):
        if n_own := sum(bool(version_in(page, language)) for page in pages):
            study.run.note(
                f"The route documents reads your own {language_name(language)} for {n_own:,} of "
                f"{len(pages):,} pages"
                + ", and has the rest translated" * (n_own < len(pages))
                + "."
            )
    # A plan counts them when a row first reads them.
    lacking = (lambda _: []) if study.run.plan else study.library.to_translate
    parts = {each: list(map(Part, lacking(each.language))) for each in asked}
    if any(parts.values()) or study.run.plan:
        # A passage that fails shows in the rows that read it.
        yield study.round_of(parts, is_tallied=False)


def translate_parts(study: QaStudy, shard: PartShard, job: Job) -> PartShard:
    texts = [part.text for part in shard.rows]
    done = _translate_texts(study, shard.condition, texts, job)
    return replace(shard, rows=list(map(Part, texts, done)))


def store_parts(study: QaStudy, shard: PartShard) -> None:
    records = (translation_record(part.translated) for part in shard.rows if part.translated)
    key = {"condition_id": study.condition_id(shard.condition)}
    study.run.writer.add("translations", [{**key, **each} for each in records])


def in_users_language(study: QaStudy, shard: QaShard, job: Job) -> tuple[QaShard, Library]:
    """Return the rows with the translated passages that they read, and the translated library."""
    condition = shard.condition

    plan = study.run.plan
    replay = partial(partial(_count, plan) if plan and plan.is_cold else _replay, study, condition)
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
            detail = f"{failure}."
            return replace(row, status="translation_failed", detail=detail, is_option_fault=True)
        if not library.originals.keys() >= set(row.passages):  # Some were cut to fit.
            return row
        originals = (library.originals[each] for each in row.passages)
        return replace(row, retrieved_text="\n\n".join(originals))

    shard = study.answerers[condition.model].retrieve(shard.map(swap), library, replace(job))
    return shard.map(check), library


def _replay(study: QaStudy, condition: Condition, texts: list[Text]) -> list[str | None]:
    done = _translate_texts(study, condition, texts, Job(STAGE, condition.language, len(texts)))
    # A page in a third language, which the translator does not read, stays as it is.
    return [e.translation.text if e else text for e, (text, _) in zip(done, texts, strict=True)]


def _count(plan: Plan, study: QaStudy, condition: Condition, texts: list[Text]) -> list[str | None]:
    """Do as `_replay` does, where nothing is cached: a few pieces can then stand for all."""
    translator = study.run.providers.translator(str(condition.translator))
    pieces = dict.fromkeys((each, tag) for text, tag in texts for each in translator.pieces(text))
    for alike in map_reduce(pieces, lambda each: each[1]).values():
        for piece, n_alike in stand_ins(alike, lambda each: len(each[0].encode())):
            with plan.standing_for(n_alike):
                _replay(study, condition, [piece])
    mark = PLACEHOLDER + fingerprint(condition.language, condition.translator)[:4]
    return [f"{text} {mark}" for text, _ in texts]


def _translate_texts(
    study: QaStudy, condition: Condition, texts: list[Text], job: Job
) -> list[Translated | None]:
    assert condition.context_language
    assert condition.translator
    done: dict[Text, Translated] = {}
    for language, own in map_reduce(texts, lambda each: each[1]).items():
        pair = language or condition.context_language, condition.language
        try:
            if language:  # The study has checked the documents' own.
                study.run.providers.translator(condition.translator).check(*pair)
        except InputError as error:
            study.run.note(f"The pages in '{language}' are left untranslated. {error}")
            continue
        sources = [Source(text) for text, _ in own]
        originals = (Untranslated("document", each, *pair) for each in sources)
        results = by_route(study, condition, job)(sources, *pair)
        done.update(zip(own, map(Translated, originals, results), strict=True))
    return list(map(done.get, texts))
