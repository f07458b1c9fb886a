"""The labels and flags of vocabulary scores."""

from collections.abc import Iterator

from langgap.core.report.findings import Finding, not_compared
from langgap.core.report.flags import Flag, chop_flags, count_flags, tokenizer_flags
from langgap.core.summary import ViewRow, percent
from langgap.core.warehouse.engine import Snapshot

MEASURES = {
    "accuracy": "Accuracy",
    "word_accuracy": "Words",
    "nonword_accuracy": "Non-words",
    "lextale_score": "Averaged",
}
D_PRIME = (
    "d′ (d-prime) is how well a model tells real words from made-up ones, whether it leans to yes "
    "or to no: 0 is guessing, 1 is like getting 69% of both right, 2 like 84%, and 3 like 93%."
)


def doubts(row: ViewRow) -> Iterator[Flag]:
    if row.get("is_outdated"):
        yield Flag("test edited since")
    yield from tokenizer_flags(row)


def row_flags(score: ViewRow) -> Iterator[Flag]:
    """Say what became of the rows behind a score."""
    if score["n_unscored_rows"]:
        yield Flag(
            f"accuracy {percent(score['accuracy_floor'])} if those are wrong", is_doubt=False
        )
    yield from chop_flags(score)
    yield from count_flags(score["n_judged_rows"], "read by the judge")


def unlike_runs(db: Snapshot, run_id: str | None = None) -> list[Finding]:
    """Say why a test has no gap to its English version, where the settings are the cause."""
    query = """
        with latest as (from vocab_conditions where is_latest)
        select own, english
        from latest as own
        join latest as english using (family_id, kind, model, scoring, is_rotated)
        where english.language similar to 'en(-.*)?' and own.language not similar to 'en(-.*)?'
            and coalesce(?, own.run_id) in (own.run_id, english.run_id)
        order by own.test, english.test
    """
    return list(not_compared(db.execute(query, [run_id]).fetchall()))
