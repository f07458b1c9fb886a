"""Turn conditions and finished rows into stored records."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields

from langgap.core.datasets.items import Item
from langgap.core.grading.grader import GROUNDED, Grader, panel_key, vote_records
from langgap.core.grading.lexical import contains
from langgap.core.qa.answerers.answerer import Answerer
from langgap.core.qa.causes import signs_of_causes, untranslated_id
from langgap.core.qa.conditions import Condition
from langgap.core.qa.rows import QaShard, Row, user_history, user_question
from langgap.core.qa.study import QaStudy
from langgap.core.runs.asking import Translated, Untranslated
from langgap.core.store.schemas import SCHEMAS
from langgap.core.store.writer import Record
from langgap.core.text.languages import language_name, own_name
from langgap.core.translation.checks import chrf
from langgap.core.translation.translator import Translator

_PASSAGES_TO_PROBE = 20
_STORED_AS_THEY_ARE = {each.name for each in fields(Row)} & {*SCHEMAS["qa_results"].names}


def store_conditions(
    study: QaStudy, asked: Mapping[Condition, Record], earlier: Mapping[Condition, Record]
) -> None:
    """Store what was asked. `earlier` has the columns that say what drift is measured against."""
    records = [
        {**_describe(study, each), **terms, **earlier.get(each, {})}
        for each, terms in asked.items()
    ]
    study.run.writer.add("qa_conditions", records)


def store_shard(study: QaStudy, shard: QaShard) -> list[Record]:
    """Store a finished shard, and return its rows' records."""
    if study.run.plan:
        return []
    condition, writer = shard.condition, study.run.writer
    key = {"condition_id": study.condition_id(condition)}
    is_worded = study.answerers[condition.model].abstains_in_words
    # An unpaired verdict in rounds rests on its baseline's first rows, however many others follow.
    drawn = study.items(condition) if study.options.is_sequential and not study.is_paired else []
    places = {item.id: place for place, item in enumerate(drawn)}
    results: list[Record] = [
        {**key, **_record(study, condition, row), **study.form.scores(condition, row, is_worded)}
        | {**signs, "place": places.get(row.item.id)}
        for row, signs in zip(shard.rows, signs_of_causes(study, shard), strict=True)
    ]
    writer.add("qa_results", results)
    writer.add("judge_votes", [{**key, **each} for each in _votes(study, shard)])
    writer.add("translations", [{**key, **each} for each in _translations(study, shard)])
    return results


def _describe(study: QaStudy, condition: Condition) -> Record:
    options, dataset = study.options, study.dataset
    is_judge_asked = options.include_unanswerable and not condition.is_lexical
    rules = study.checklist.rules_in(condition.language)
    folder = study.library.folder if condition.route.translates_documents else None
    return {
        **study.identity(condition),
        "dataset": options.dataset_name,
        "split": dataset.split,
        "edition": dataset.edition,
        "judge_members": condition.judge and study.grader_spec(condition.judge).members,
        "language_name": language_name(condition.language),
        "retrieval": study.library.retrieval,
        "may_decline": options.may_decline,
        "decline_finder": "the judge" if is_judge_asked else None,
        "rules": [{"name": name, "text": rules.get(name)} for name in study.checklist.rules],
        "unchecked_reason": None if condition.scoring else _unchecked_reason(study, condition),
        "keeps_original_golds": study.keeps_original_golds(condition),
        "criteria": None if condition.scoring else study.criteria(condition),
        "sample": options.sample_size,
        "seed": options.seed,
        "repeats": options.repeats,
        "n_unanswerable_left_out": study.n_left_out,
        "n_in_dataset": study.n_available(condition),
        "n_model_written": len(dataset.writers),
        "question_writers": sorted(set(dataset.writers.values())),
        "untranslated_condition_id": untranslated_id(study, condition),
        "unreadable_share": _unreadable_share(study, condition),
        "own_page_share": folder.share_in(condition.language) if folder else None,
    }


def _unchecked_reason(study: QaStudy, condition: Condition) -> str:
    if GROUNDED not in study.checklist:
        return "left_out"
    grader = study.grader_of(condition)
    return "no_sources" if grader and grader.can_check(GROUNDED) else "weak_judge"


def _unreadable_share(study: QaStudy, condition: Condition) -> float | None:
    """Return the largest share of the language's letters lost by a model that must read it."""
    text = "\n".join(
        item.question if item.context_language else f"{(item.context or '')[:1000]} {item.question}"
        for item in study.own_items(condition.language)[:_PASSAGES_TO_PROBE]
    )
    readers: list[Answerer | Grader | Translator] = []
    if condition.model_language == condition.language:
        readers.append(study.answerers[condition.model])
    if condition.judge:
        readers.append(study.grader(condition.judge))
    translators = filter(None, (condition.translator, condition.test_translator))
    readers += map(study.run.providers.translator, translators)
    shares = (each.unreadable_share(text or own_name(condition.language)) for each in readers)
    return max((share for share in shares if share is not None), default=None)


def _record(study: QaStudy, condition: Condition, row: Row) -> Record:
    item, context = row.item, row.context
    pages = row.ranked_pages or list(dict.fromkeys(passage.page for passage in row.passages))
    is_on_file = item.document and not study.options.documents
    is_unknown = not row.passages and not study.answerers[condition.model].reads_documents
    grounds = row.case.sources if row.case else ()
    # The view qa_results gives these where `grounds` is null.
    implied = context if context and not is_unknown else "\n\n".join(row.sources or ())
    return {
        **row.columns(_STORED_AS_THEY_ARE),
        "item_id": item.id,
        "item_hash": study.item_hash(study.as_given(condition, item)),
        "passage_id": item.passage_id,
        "document": item.document and item.document.name,
        "pages": pages if is_on_file and not is_unknown else None,
        "is_retrieved": None if is_unknown else row.ranked_pages is not None,
        "context": None if is_unknown else context,
        "is_gold_in_context": _is_gold_in_context(condition, row),
        "grounds": None if "\n\n".join(grounds) in ("", implied) else grounds,
        "history": list(map(asdict, user_history(condition, row))) or None,
        "choices": row.choices or None,
        "user_question": user_question(condition, row),
        "gold_answers": row.gold_answers if item.has_gold else None,
    }


def _is_gold_in_context(condition: Condition, row: Row) -> bool | None:
    """Return whether a gold answer that stood in the passage still does, once translated."""
    if not row.translated_golds or row.answer_call_id is None:
        return None
    original = "\n".join(text for text, _ in row.translated_context)
    if not any(gold in original for gold in row.item.answers):
        return None
    whole = "\n".join(text for _, text in row.translated_context)
    return any(contains(whole, gold, condition.language) for gold in row.translated_golds)


def _votes(study: QaStudy, shard: QaShard) -> Iterator[Record]:
    condition = shard.condition
    voted = [row for row in shard.rows if row.votes]
    if not (condition.judge and voted):
        return
    panel = panel_key(study.grader_spec(condition.judge), condition.language)
    for row in voted:
        key = {**panel, "item_id": row.item.id, "repeat": row.repeat}
        answer = {"question": user_question(condition, row), "answer": row.answer}
        yield from vote_records(row.votes, "answer", key | answer)


def _translations(study: QaStudy, shard: QaShard) -> list[Record]:
    """Return one record per distinct text, scored against a human translation if there is one."""
    condition = shard.condition
    if not (condition.translator or condition.test_translator):
        return []
    language = condition.model_language if condition.route.translates_input else condition.language
    twins = {item.id: item for item in study.own_items(language)}
    distinct = {each.original: (each, row) for row in shard.rows for each in row.translations}
    return [
        translation_record(each, _reference(study, each.original, row, twins.get(row.item.id)))
        for each, row in distinct.values()
    ]


def _reference(study: QaStudy, original: Untranslated, row: Row, twin: Item | None) -> str | None:
    """Return the data set's own version of a text in the target language."""
    if twin is None or original.kind not in ("context", "question", "gold_answer"):
        return None
    if original.kind == "gold_answer":
        is_first = twin.answers and original.source.text == row.item.answers[0]
        return twin.answers[0] if is_first else None
    if original.kind == "question":
        return twin.question
    return twin.context if study.dataset.is_parallel and not twin.context_language else None


def translation_record(translated: Translated, reference: str | None = None) -> Record:
    original, result = translated.original, translated.translation
    return {
        "kind": original.kind,
        "source_language": original.source_language,
        "target_language": original.target_language,
        "source": original.source.text,
        "hint": original.source.hint,
        "text": result.text,
        "faults": sorted(result.faults),
        "detail": result.detail,
        "chopped_share": result.chopped_share,
        "chrf": chrf(result.text, reference) if result.text and reference else None,
        "call_ids": result.call_ids,
    }
