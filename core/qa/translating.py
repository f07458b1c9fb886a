"""The translation stages, before and after the answer.

The route `documents` translates each document whole, once, and then searches the translation.
A reply is held against the original gold answers, since a translator that wrote both would agree
with its own mistakes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from langgap.core.calls.progress import Job
from langgap.core.documents.document import Passage
from langgap.core.grading.lexical import contains
from langgap.core.models.model import Status
from langgap.core.qa.conditions import Condition
from langgap.core.qa.library import Library
from langgap.core.qa.records import translation_record
from langgap.core.qa.rows import QaShard, Row
from langgap.core.qa.study import QaStudy
from langgap.core.qa.vetting import vet_questions
from langgap.core.runs.asking import (
    Translate,
    Translated,
    Untranslated,
    texts_by_kind,
    translate_rows,
)
from langgap.core.runs.study import Round, Shard
from langgap.core.text.languages import base_language
from langgap.core.text.scripts import has_letters, is_in_other_script
from langgap.core.translation.translator import Source, Style, Translation

Texts = dict[str, list[str]]  # By kind.
STAGE = "translate-documents"
_OF_A_ROUTE = {
    "question",
    "choice",
    "history",
    "context",
    "answer",
}  # The kinds that a user waits for.


def translate_test(study: QaStudy, shard: QaShard, job: Job) -> QaShard:
    """Give a language that has no questions of its own those of another."""
    condition = shard.condition
    language, translator = condition.language, condition.test_translator
    if not translator:
        return shard

    def originals(row: Row) -> list[Untranslated]:
        item, pair = row.item, (row.item.language, language)
        choices = (Source(each, hint=item.question) for each in item.choices)
        return [
            Untranslated("test_question", Source(item.question), *pair),
            *(Untranslated("test_choice", each, *pair) for each in choices),
            *(Untranslated("test_history", Source(each.content), *pair) for each in row.history),
            *_untranslated_golds(study, condition, row, "test_answer"),
        ]

    def apply(row: Row, texts: Texts) -> Row:
        [question] = texts["test_question"]
        row = _with_golds(study, condition, row, texts["test_answer"])
        row = _with_choices(row, texts["test_choice"], is_test=True)
        row = _with_history(row, texts["test_history"])
        item = replace(row.item, language=language, question=question, history=row.history)
        item = replace(item, answers=row.gold_answers, choices=row.choices)
        return replace(row, item=item, question=question)

    work = _with_style(study, condition, translator, job, is_route=False)
    return vet_questions(study, _translate(work, shard, originals, apply), job)


def translate_inputs(study: QaStudy, shard: QaShard, job: Job) -> QaShard:
    """Bring the context, earlier turns, question and choices into the language that is read."""
    condition = shard.condition
    if not condition.route.translates_input:
        return shard
    source, target = condition.item_language, condition.model_language
    is_test = not condition.route.serves_user_input

    def parts(row: Row) -> tuple[Passage, ...]:
        if condition.is_single_call:
            return (Passage(row.passages[0].page, row.context),)
        return row.passages

    def originals(row: Row) -> list[Untranslated]:
        needed = []
        if not condition.route.translates_documents:
            needed.append(Untranslated("question", Source(row.question), source, target))
            choices = (Source(each, hint=row.question) for each in row.choices)
            needed += [Untranslated("choice", each, source, target) for each in choices]
            turns = (Source(each.content) for each in row.history)
            needed += [Untranslated("history", each, source, target) for each in turns]
        if language := _context_to_translate(study, condition, row):
            needed += [
                Untranslated("context", Source(p.text), language, target) for p in parts(row)
            ]
        return needed + (_untranslated_golds(study, condition, row) if is_test else [])

    def apply(row: Row, texts: Texts) -> Row:
        if texts["context"]:
            pairs = zip(parts(row), texts["context"], strict=True)
            row = replace(row, passages=tuple(old.translated(new, target) for old, new in pairs))
        if is_test:
            row = _with_golds(study, condition, row, texts["gold_answer"])
        row = _with_history(_with_choices(row, texts["choice"], is_test=is_test), texts["history"])
        return replace(row, question=next(iter(texts["question"]), row.question))

    return _translate(_by_route(study, condition, job), shard, originals, apply)


def translate_answers(study: QaStudy, shard: QaShard, job: Job) -> QaShard:
    """Bring the model's answer into the language that it is judged in."""
    condition = shard.condition
    if not condition.translates_answer:
        return shard
    is_test = not condition.route.serves_user_input

    def originals(row: Row) -> list[Untranslated]:
        needed = _untranslated_golds(study, condition, row) if is_test else []
        if row.answer and not row.only_declines:
            answer = Source(row.answer, hint=row.question)
            needed.append(
                Untranslated("answer", answer, condition.model_language, condition.language)
            )
        return needed

    def apply(row: Row, texts: Texts) -> Row:
        if is_test:
            row = _with_golds(study, condition, row, texts["gold_answer"])
        return replace(row, answer=next(iter(texts["answer"]), row.answer))

    return _translate(_by_route(study, condition, job), shard, originals, apply)


def _by_route(study: QaStudy, condition: Condition, job: Job) -> Translate:
    assert condition.translator
    return _with_style(study, condition, condition.translator, job, is_route=True)


def _with_style(
    study: QaStudy, condition: Condition, name: str, job: Job, *, is_route: bool
) -> Translate:
    """Translate with the team's terms, and with its formality what a route says to the user."""
    providers, single_call = study.run.providers, is_route and bool(condition.is_single_call)

    def translate(sources: list[Source], source: str, target: str) -> list[Translation]:
        terms = providers.terms((source,), target, condition.home_language)
        is_to_user = (
            target == condition.language and not condition.route.translates_passage_with_test
        )
        style = Style(terms, terms.formality if is_route and is_to_user else None)
        work = providers.translator(name).translate
        return work(sources, source, target, job, single_call=single_call, style=style)

    return translate


def _context_to_translate(study: QaStudy, condition: Condition, row: Row) -> str | None:
    """Return the language of the row's passages, if they are to be translated with it."""
    if not study.answerers[condition.model].reads_documents:
        return None
    if condition.context_language:
        # A document is translated whole, beforehand.
        is_own = condition.route.translates_documents and not row.item.document
        return condition.context_language if is_own else None
    source, target = condition.item_language, condition.model_language
    own = row.item.document and study.library.languages[row.item.document]
    language = own if own and own != base_language(source) else source
    is_foreign = language == source or base_language(language) != base_language(target)
    return language if is_foreign or is_in_other_script(row.context, target) else None


def _untranslated_golds(
    study: QaStudy, condition: Condition, row: Row, kind: str = "gold_answer"
) -> list[Untranslated]:
    """Return a translated test's gold answers, if anything reads their translation."""
    is_read = condition.is_lexical or condition.route.translates_passage_with_test
    if row.choices or (study.keeps_original_golds(condition) and not is_read):
        return []
    sources = (Source(gold, hint=row.item.question) for gold in row.item.answers)
    return [Untranslated(kind, each, row.item.language, condition.language) for each in sources]


def _with_golds(study: QaStudy, condition: Condition, row: Row, translated: list[str]) -> Row:
    """Settle what a translated test's replies are held against.

    A grader that compares words can score only gold answers that translation leaves as they are,
    such as names and numbers. For it the other rows are unknown, whatever their replies.
    """
    golds, distinct = row.item.answers, tuple(dict.fromkeys(translated))
    if row.choices or not golds:
        return row
    if condition.route.translates_passage_with_test:
        row = replace(row, translated_golds=distinct)
    if not study.keeps_original_golds(condition):
        return replace(row, gold_answers=distinct)
    if not condition.is_lexical:
        is_worded = any(map(has_letters, golds))
        return replace(row, gold_language=row.item.language if is_worded else None)
    pairs = zip(translated, golds, strict=True)
    if all(new == old or contains(new, old, condition.language) for new, old in pairs):
        return row
    detail = "Its gold answer is in another language, which takes a model as --judge."
    return replace(row, gold_language=row.item.language, status="no_verdict", detail=detail)


def _with_history(row: Row, texts: list[str]) -> Row:
    turns = (replace(turn, content=text) for turn, text in zip(row.history, texts, strict=True))
    return replace(row, history=tuple(turns)) if texts else row


def _with_choices(row: Row, choices: list[str], *, is_test: bool) -> Row:
    """Give a row its translated choices. In a translated test, the right one is the gold answer.

    Choices that come out alike spoil a test. On a route that serves users, they are its own loss.
    """
    key = row.item.right_choice
    if not choices or key is None:
        return row
    translated = replace(row, choices=tuple(choices))
    if not is_test:
        return translated
    if choices.count(choices[key]) > row.choices.count(row.choices[key]):
        detail = "The right choice and a wrong one have the same translation."
        translated = replace(translated, status="translation_failed", detail=detail)
    return replace(translated, gold_answers=(choices[key],))


def _translate(
    translate: Translate,
    shard: QaShard,
    originals_of: Callable[[Row], list[Untranslated]],
    apply: Callable[[Row, Texts], Row],
) -> QaShard:
    """Translate each `ok` row's texts, and have `apply` put them in place if all came through."""

    def finish(row: Row, own: list[Translated]) -> Row:
        row = replace(row, translations=(*row.translations, *own))
        if row.status == "ok":
            return apply(row, texts_by_kind(own))
        failed = (each.original.kind for each in own if each.translation.text is None)
        is_routes = not _OF_A_ROUTE.isdisjoint(failed)
        return replace(row, is_option_fault=is_routes and shard.condition.route.serves_user_input)

    return shard.update(
        lambda rows: [finish(*each) for each in translate_rows(translate, rows, originals_of)]
    )


@dataclass(frozen=True, slots=True)
class Part:
    """A passage of a document."""

    text: str
    translated: Translated | None = None
    status: Status = "ok"


PartShard = Shard[Condition, Part]


def document_rounds(study: QaStudy, asked: list[Condition]) -> Iterator[Round[Condition, Part]]:
    conditions = [each for each in asked if each.route.translates_documents]
    if conditions and (parts := list(map(Part, study.library.texts()))):
        # A passage that fails shows in the rows that read it.
        yield study.round_of(dict.fromkeys(conditions, parts), is_tallied=False)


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

    def replay(texts: list[str]) -> list[str | None]:
        done = _translate_texts(study, condition, texts, Job(STAGE, condition.language, len(texts)))
        return [each.translation.text for each in done]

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
        originals = (library.originals[each].text for each in row.passages)
        return replace(row, retrieved_text="\n\n".join(originals))

    shard = study.answerers[condition.model].retrieve(shard.map(swap), library, replace(job))
    return shard.map(check), library


def _translate_texts(
    study: QaStudy, condition: Condition, texts: list[str], job: Job
) -> list[Translated]:
    assert condition.context_language
    sources, pair = list(map(Source, texts)), (condition.context_language, condition.language)
    originals = (Untranslated("document", each, *pair) for each in sources)
    return list(map(Translated, originals, _by_route(study, condition, job)(sources, *pair)))
