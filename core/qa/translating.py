"""The translation stages, before and after the model answers."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from langgap.core.documents.document import Passage
from langgap.core.languages import base_language
from langgap.core.progress import Step
from langgap.core.qa.rows import Condition, Row, Shard
from langgap.core.qa.study import Study
from langgap.core.translation.translator import Source, Translation

Kind = Literal["context", "question", "gold_answer", "answer"]


class Job(NamedTuple):
    kind: Kind
    source: Source
    source_language: str
    target_language: str


@dataclass(frozen=True, slots=True)
class Translated:
    job: Job
    translation: Translation


Texts = dict[Kind, list[str]]


def translate_inputs(study: Study, shard: Shard, step: Step) -> Shard:
    """Bring the context and question into the language that the model is to read."""
    condition = shard.condition
    if condition.translation not in ("full", "pivot"):
        return shard
    source, target = condition.item_language, condition.model_language

    def parts(row: Row) -> tuple[Passage, ...]:
        if study.options.single_call:
            return (Passage(row.passages[0].page, row.context),)
        return row.passages

    def jobs(row: Row) -> list[Job]:
        own = row.item.document and study.library.languages[row.item.document]
        language = own if own and own != base_language(source) else source
        needed = [Job("question", Source(row.question), source, target)]
        if base_language(language) != base_language(target):
            needed += [Job("context", Source(p.text), language, target) for p in parts(row)]
        return needed + (_gold_jobs(row, condition) if condition.translation == "full" else [])

    def apply(row: Row, texts: Texts) -> Row:
        if texts["context"]:
            pairs = zip(parts(row), texts["context"], strict=True)
            row = replace(row, passages=tuple(Passage(old.page, new) for old, new in pairs))
        return replace(_with_golds(row, texts), question=texts["question"][0])

    return shard.update(lambda rows: _translate(study, condition, rows, jobs, apply, step))


def translate_answers(study: Study, shard: Shard, step: Step) -> Shard:
    """Bring the model's answer into the language that it is judged in."""
    condition = shard.condition
    if condition.translation not in ("partial", "pivot"):
        return shard

    def jobs(row: Row) -> list[Job]:
        needed = _gold_jobs(row, condition) if condition.translation == "partial" else []
        if row.answer and not row.is_abstention:
            # With the gold answers' hint, an answer equal to one of them is translated alike.
            answer = Source(row.answer, hint=row.question)
            needed.append(Job("answer", answer, condition.model_language, condition.language))
        return needed

    def apply(row: Row, texts: Texts) -> Row:
        return replace(_with_golds(row, texts), answer=next(iter(texts["answer"]), row.answer))

    return shard.update(lambda rows: _translate(study, condition, rows, jobs, apply, step))


def _gold_jobs(row: Row, condition: Condition) -> list[Job]:
    sources = (Source(gold, hint=row.item.question) for gold in row.item.answers)
    return [Job("gold_answer", each, row.item.language, condition.language) for each in sources]


def _with_golds(row: Row, texts: Texts) -> Row:
    return replace(row, gold_answers=tuple(dict.fromkeys(texts["gold_answer"])) or row.gold_answers)


def _translate(
    study: Study,
    condition: Condition,
    rows: list[Row],
    jobs_of: Callable[[Row], list[Job]],
    apply: Callable[[Row, Texts], Row],
    step: Step,
) -> list[Row]:
    jobs = [jobs_of(row) for row in rows]
    by_pair: dict[tuple[str, str], list[Job]] = defaultdict(list)
    for job in dict.fromkeys(job for own in jobs for job in own):
        by_pair[job.source_language, job.target_language].append(job)
    assert condition.translator
    translator = study.run.providers.translator(condition.translator)
    done: dict[Job, Translated] = {}
    for pair, batch in by_pair.items():
        sources = [job.source for job in batch]
        results = translator.translate(sources, *pair, step, single_call=study.options.single_call)
        done |= {job: Translated(job, result) for job, result in zip(batch, results, strict=True)}
    return [
        _finish(row, [done[job] for job in own], apply) for row, own in zip(rows, jobs, strict=True)
    ]


def _finish(row: Row, own: list[Translated], apply: Callable[[Row, Texts], Row]) -> Row:
    row = replace(row, translations=(*row.translations, *own))
    texts: Texts = defaultdict(list)
    for each in own:
        if each.translation.text is None:
            detail = f"The {each.job.kind.replace('_', ' ')}: {each.translation.detail}"
            return replace(row, status="translation_failed", detail=detail)
        texts[each.job.kind].append(each.translation.text)
    return apply(row, texts)
