"""The translation stages, before and after the answer.

A reply is held against the original gold answers, since a translator that wrote both would agree
with its own mistakes.
"""

from collections.abc import Callable
from dataclasses import replace

from langgap.core.calls.progress import Job
from langgap.core.documents.document import Passage
from langgap.core.grading.lexical import contains
from langgap.core.qa.conditions import Condition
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
from langgap.core.text.languages import base_language
from langgap.core.text.scripts import has_letters, is_in_other_script
from langgap.core.translation.translator import Source, Style, Translation

Texts = dict[str, list[str]]  # By kind.
# The kinds that a user waits for.
_OF_A_ROUTE = {"question", "choice", "history", "context", "answer"}


def translate_test(study: QaStudy, shard: QaShard, job: Job) -> QaShard:
    """Give a language the questions that it has only in another."""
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

    def translate(rows: list[Row]) -> list[Row]:
        translated = _translate(work, replace(shard, rows=rows), originals, apply)
        return vet_questions(study, translated, job).rows

    return shard.update(translate, lambda row: row.item.language != language)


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
        return tuple(each.framed() for each in row.passages)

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

    return _translate(by_route(study, condition, job), shard, originals, apply)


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

    return _translate(by_route(study, condition, job), shard, originals, apply)


def by_route(study: QaStudy, condition: Condition, job: Job) -> Translate:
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
