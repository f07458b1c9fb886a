"""Turn conditions and finished rows into stored records, with the lexical scores."""

from pathlib import Path

from langgap.core.qa.rows import Condition, Row, Shard
from langgap.core.qa.study import Study
from langgap.core.scoring.lexical import exact_match, f1
from langgap.core.scoring.squad import squad_em, squad_f1
from langgap.core.store.cache import fingerprint
from langgap.core.store.writer import Record

_PASSAGES_TO_PROBE = 20


def store_conditions(study: Study) -> None:
    study.run.writer.add("qa_conditions", [_describe(study, each) for each in study.conditions])


def store_shard(study: Study, shard: Shard) -> None:
    condition_id = _condition_id(study, shard.condition)
    records = [
        {"condition_id": condition_id, **_record(row), **_lexical_scores(shard.condition, row)}
        for row in shard.rows
    ]
    study.run.writer.add("qa_results", records)
    study.run.tally((row.status for row in shard.rows), study.n_rows)


def _setup_id(study: Study) -> str:
    """Hash all that must be equal for two conditions to be compared."""
    options = study.options
    is_file = Path(options.dataset).is_file()
    return fingerprint(
        str(Path(options.dataset).resolve()) if is_file else options.dataset,
        study.dataset.split,
        options.sample_size,
        options.seed if options.sample_size else None,
        options.repeats,
        options.include_unanswerable,
        float(options.temperature),
        study.prompts.digest,
    )[:12]


def _condition_id(study: Study, condition: Condition) -> str:
    parts = (condition.model, condition.language, condition.translation, condition.judge)
    return fingerprint(_setup_id(study), *parts)[:12]


def _describe(study: Study, condition: Condition) -> Record:
    options, dataset = study.options, study.dataset
    return {
        "condition_id": _condition_id(study, condition),
        "setup_id": _setup_id(study),
        "dataset": options.dataset,
        "split": dataset.split,
        "source_language": dataset.source_language,
        "model": condition.model,
        "language": condition.language,
        "translation": condition.translation,
        "judge": condition.judge,
        "prompts": options.prompts,
        "sample": options.sample_size,
        "seed": options.seed,
        "repeats": options.repeats,
        "n_unanswerable_left_out": 0 if options.include_unanswerable else dataset.n_unanswerable,
        "unreadable_share": _unreadable_share(study, condition),
    }


def _unreadable_share(study: Study, condition: Condition) -> float | None:
    """Return the larger share of the language's letters that the model or its judge loses."""
    items = study.items(condition)[:_PASSAGES_TO_PROBE]
    text = "\n".join(f"{(item.context or '')[:1000]} {item.question}" for item in items)
    readers = {condition.judge, condition.model if condition.given_answers is None else None}
    backends = (study.run.providers.model(name).backend for name in readers if name)
    shares = (backend.unreadable_share(text) for backend in backends)
    return max((share for share in shares if share is not None), default=None)


def _record(row: Row) -> Record:
    fields = {name: getattr(row, name) for name in Row.__slots__ if name != "item"}
    return fields | {"item_id": row.item.id, "passage_id": row.item.passage_id}


def _lexical_scores(condition: Condition, row: Row) -> Record:
    if row.answer is None or row.status not in ("ok", "no_verdict"):
        return {}
    golds, language = row.gold_answers, condition.language
    # The official script reads only an empty string as "no answer"; a user's file is its input.
    official = "" if row.is_abstention and condition.given_answers is None else row.answer
    if golds and not row.is_abstention:
        match, overlap = exact_match(row.answer, golds, language), f1(row.answer, golds, language)
    else:
        match = overlap = bool(row.is_abstention) and not golds
    return {
        "exact_match": float(match),
        "f1": float(overlap),
        "squad_em": float(squad_em(official, golds)),
        "squad_f1": squad_f1(official, golds),
    }
