"""The columns of each Parquet table. The views in `sql/` describe them.

A later release may add a table or a column. Any other change needs a new format version.
"""

import pyarrow as pa

_TEXT, _TEXTS, _COUNT = pa.string(), pa.list_(pa.string()), pa.int64()
_NUMBER, _FLAG, _TIME = pa.float64(), pa.bool_(), pa.timestamp("us")  # Times are UTC.


def _table(**columns: pa.DataType) -> pa.Schema:
    return pa.schema({"run_id": _TEXT, **columns})


SCHEMAS: dict[str, pa.Schema] = {
    "runs": _table(
        flow=_TEXT,
        parameters=_TEXT,
        status=_TEXT,
        detail=_TEXT,
        started_at=_TIME,
        finished_at=_TIME,
        cache_namespace=_TEXT,
        inputs=pa.list_(pa.struct({"path": _TEXT, "sha256": _TEXT})),
        notes=_TEXTS,
        langgap_version=_TEXT,
        format_version=_COUNT,
    ),
    "calls": _table(
        call_id=_TEXT,
        stage=_TEXT,
        model=_TEXT,
        language=_TEXT,
        repeat=_COUNT,
        identity=_TEXT,
        system=_TEXT,
        prompt=_TEXT,
        request=_TEXT,
        reply=_TEXT,
        finish=_TEXT,
        detail=_TEXT,
        input_tokens=_COUNT,
        output_tokens=_COUNT,
        characters=_COUNT,
        latency_seconds=_NUMBER,
        price=_NUMBER,
        is_cached=_FLAG,
    ),
    "qa_conditions": _table(
        condition_id=_TEXT,
        setup_id=_TEXT,
        dataset=_TEXT,
        split=_TEXT,
        source_language=_TEXT,
        model=_TEXT,
        language=_TEXT,
        translation=_TEXT,
        judge=_TEXT,
        prompts=_TEXT,
        sample=_COUNT,
        seed=_COUNT,
        repeats=_COUNT,
        n_unanswerable_left_out=_COUNT,
        unreadable_share=_NUMBER,
    ),
    "qa_results": _table(
        condition_id=_TEXT,
        item_id=_TEXT,
        passage_id=_TEXT,
        repeat=_COUNT,
        context=_TEXT,
        question=_TEXT,
        gold_answers=_TEXTS,
        answer=_TEXT,
        status=_TEXT,
        detail=_TEXT,
        is_abstention=_FLAG,
        is_correct=_FLAG,
        exact_match=_NUMBER,
        f1=_NUMBER,
        squad_em=_NUMBER,
        squad_f1=_NUMBER,
        answer_call_id=_TEXT,
        judge_call_ids=_TEXTS,
    ),
}
