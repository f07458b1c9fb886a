"""The stages: translate queries, put them to a model, or let a program put its own."""

from dataclasses import replace

from langgap.core.bigbench.asking import Examiner
from langgap.core.bigbench.metric_names import TEXT_METRICS
from langgap.core.bigbench.outcomes import Outcome
from langgap.core.bigbench.programs import Program
from langgap.core.bigbench.queries import Query, cut
from langgap.core.bigbench.study import Attempt, BigBenchStudy, ProgramRun, ProgramShard, QueryShard
from langgap.core.calls.progress import Job
from langgap.core.errors import InputError
from langgap.core.translation.translator import Source, Translation


def answer_shard(study: BigBenchStudy, shard: QueryShard, job: Job) -> QueryShard:
    return replace(shard, rows=_examiner(study, shard.condition, job).answer(shard.rows))


def run_shard(study: BigBenchStudy, shard: ProgramShard, job: Job) -> ProgramShard:
    program, options = shard.condition.task, study.options
    assert isinstance(program, Program)
    try:
        scores = program.evaluate(
            _examiner(study, shard.condition, job), options.max_examples, options.seed
        )
    except InputError as error:
        fault = f"The task {program.name} could not be run on {shard.condition.model}. {error}"
        study.run.note(fault)
        study.run.fail(fault)
        return shard
    return replace(shard, rows=[ProgramRun(scores)])


def _examiner(study: BigBenchStudy, attempt: Attempt, job: Job) -> Examiner:
    return Examiner(study.run.providers.model(attempt.model), study.options.max_tokens, job)


def translate_shard(study: BigBenchStudy, shard: QueryShard, job: Job) -> QueryShard:
    """Examples, shots and the order of choices stay those of the original."""
    attempt = shard.condition
    if attempt.target_language is None:
        return shard
    texts = [_texts(outcome.query) for outcome in shard.rows]
    distinct = list(dict.fromkeys(text for own in texts for text in own))
    translator = study.run.providers.translator(study.translator)
    sources = [Source(text.strip()) for text in distinct]
    results = translator.translate(sources, attempt.source_language, attempt.target_language, job)
    done = dict(zip(distinct, results, strict=True))
    outcomes = [
        _reworded(outcome, {text: done[text] for text in own})
        for outcome, own in zip(shard.rows, texts, strict=True)
    ]
    return replace(shard, rows=outcomes)


def _texts(query: Query) -> list[str]:
    texts: list[str] = []

    def collect(text: str) -> str:
        texts.append(text)
        return text

    Outcome.of(query, collect)
    return [text for text in texts if text.strip()]


def _reworded(original: Outcome, translations: dict[str, Translation]) -> Outcome:
    def worded(text: str) -> str:
        found = translations.get(text)
        return text.replace(text.strip(), found.text or "", 1) if found else text

    outcome = replace(Outcome.of(original.query, worded), is_translated=True)
    detail = next((each.detail for each in translations.values() if each.text is None), None)
    if not detail and len(set(outcome.choices)) < len(outcome.choices):
        detail = "Two choices have the same translation."
    if not detail and _is_out_of_reach(outcome, original):
        detail = "The task's stop_string or output_regex would spoil the translated target."
    if detail:
        outcome = replace(original, status="translation_failed", detail=detail)
    call_ids = (call_id for each in translations.values() for call_id in each.call_ids)
    return replace(outcome, is_translated=True, call_ids=tuple(dict.fromkeys(call_ids)))


def _is_out_of_reach(translated: Outcome, original: Outcome) -> bool:
    """Return whether a perfect reply, alone or followed by more, is right only in the original."""
    subtask = original.query.subtask

    def survives(outcome: Outcome, more: str) -> bool:
        pattern = subtask.pattern(outcome.is_translated)
        return any(cut(t + more, subtask.stop_string, pattern) == t for t in outcome.targets)

    return bool(subtask.metrics & TEXT_METRICS) and any(
        survives(original, more) and not survives(translated, more) for more in ("", " And more")
    )
