"""The section of the vocabulary flow."""

from langgap.core.report.page import Section
from langgap.core.report.vocab import reading
from langgap.core.report.vocab.findings import vocab_findings
from langgap.core.summary import ViewRow
from langgap.core.warehouse.database import fetch
from langgap.core.warehouse.engine import Snapshot

_MOST_ITEMS = 200
_QUERIES = {
    "scores": "from vocab_scores order by test, model, scoring, is_rotated, judge",
    "gaps": "from vocab_gaps order by test, model, scoring, is_rotated, condition_id, measure",
    "bands": "from vocab_bands order by zipf desc, band",
    "positions": "from vocab_positions where is_rotated order by letter",
    "failures": """
        from vocab_failure_counts where n_models > 1
        order by test, scoring, is_rotated, setup_id, is_word desc, n_failures
    """,
    "hard": f"""
        from vocab_hard_items
        order by n_failures / n_scored_models desc, n_failures desc, test, item_id
        limit {_MOST_ITEMS}
    """,
    "unique": """
        select
            test, model, scoring, is_rotated, count(*) as n_items,
            list(text order by text)[:8] as examples
        from vocab_unique_errors group by setup_id, test, model, scoring, is_rotated order by all
    """,
    "meanings": f"""
        select test, model, text, left(meaning, 400) as meaning
        from vocab_results
        semi join (from vocab_conditions where is_latest) using (run_id, condition_id)
        where meaning is not null
        order by row_number() over (partition by condition_id order by item_id), test, model
        limit {_MOST_ITEMS}
    """,
}


def read_section(db: Snapshot) -> Section:
    latest = fetch(db, "select distinct run_id from vocab_conditions where is_latest")
    with db.rows_of([each["run_id"] for each in latest]):
        db.keep("vocab_items")
        found: ViewRow = {name: fetch(db, query) for name, query in _QUERIES.items()}
    found["findings"] = vocab_findings(found["scores"], found["gaps"])
    return Section("vocab.html", found | {"reading": reading, "unlike": reading.unlike_runs(db)})
