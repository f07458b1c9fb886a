"""What only a report on logs has: each language's share, and what twins tell of failures."""

from collections import Counter
from collections.abc import Iterable

from langgap.core.report.cells import row_of
from langgap.core.report.figures import first_few
from langgap.core.report.qa.conditions import Condition, Key
from langgap.core.report.qa.results import Results
from langgap.core.report.styled import say
from langgap.core.summary import Table, Truncation, ViewRow, percent
from langgap.core.warehouse.database import fetch

_ONE_LANGUAGE = (
    "Only one language was judged, so there are rates and no verdict. --min-accuracy holds the "
    "share served to a floor."
)
_MOST_NAMED, _MOST_ROWS = 3, 12
_STANDINGS = {
    None: "yes",
    "unknown": "no",
    "bad": "no, skipped",
    "too_few": "no, too few",
    "not_named": "no, not in --languages",
    "baseline": "no, twins are the baseline",
}
_TOO_FEW = (
    "“Too few”: detected in under 1% of the rows and under 30 conversations. Name such a language "
    "in --languages to judge it."
)
_SHARES = """
    select * replace (
        coalesce(language_name, if(left_out = 'bad', 'bad rows', 'unknown')) as language_name
    )
    from traffic_languages
    order by language is null, n_rows desc, language
"""
_TWINS = """
    select
        run_id, condition_id,
        count(*) filter (not is_twin_served) as n_both, count(*) filter (is_twin_served) as n_own
    from qa_failures
    where is_twin_served is not null
    group by all
"""


def _shares(results: Results, run_id: str) -> list[ViewRow]:
    if not results.is_of_logs:
        return []
    with results.db.rows_of([run_id]):
        return fetch(results.db, _SHARES)


def share_table(results: Results, run_id: str) -> Table:
    """Return each language's share of a run's log, and whether it was judged."""
    shares, rows = _shares(results, run_id), []
    for row in shares:
        judged = "first turns only" if row["n_follow_ups"] else _STANDINGS.get(row["left_out"])
        sizes = percent(row["share"]), row["n_rows"], row["n_conversations"]
        rows.append(row_of(row["language_name"], *sizes, judged))
    return Table(
        "Traffic by language",
        ["Language", "Share", "Rows", "Conversations", "Judged"],
        rows,
        [_TOO_FEW] * any(row["left_out"] == "too_few" for row in shares),
        truncation=Truncation("traffic_languages", "largest", 2 * _MOST_ROWS),
        n_unfolded=_MOST_ROWS,
    )


def unjudged(results: Results, run_id: str) -> list[str]:
    """Say how much of a run's log no verdict speaks for, if any."""
    left: Counter[str] = Counter()
    for row in (shares := _shares(results, run_id)):
        if row["left_out"]:
            left[row["language_name"]] = row["n_rows"]
        elif row["n_follow_ups"]:
            left[f"{row['language_name']} follow-ups"] = row["n_follow_ups"]
    if not left:
        return []
    total = sum(row["n_rows"] for row in shares)
    names = first_few([f"{e} {percent(n / total)}" for e, n in left.most_common()], _MOST_NAMED)
    return [say("**Not judged: {} of the traffic** ({}).", percent(left.total() / total), names)]


def one_language(conditions: Iterable[Condition]) -> str:
    """Say why a log got no verdict, and what would judge more of it."""
    for own in conditions:
        if own.n_rows and own.n_rows < (own.n_in_dataset or 0):
            return (
                f"{_ONE_LANGUAGE} The rates rest on {own.n_rows:,} of {own.n_in_dataset:,} rows: "
                "--sample judges more, given a number or all."
            )
    return _ONE_LANGUAGE


def too_short(own: Condition, baseline: Condition, n_needed: int) -> str:
    """Say so if a log lacks the rows to settle a verdict. An unpaired one takes both sides'."""
    sides = [own] if own.is_paired else [own, baseline]
    n, language = min((each.n_in_dataset or 0, each.language_name) for each in sides)
    said = f"the log has only {n:,} in {language}. Give a longer --since, or more logs."
    return said if own.is_of_logs and n < n_needed else ""


def twin_counts(results: Results) -> dict[Key, tuple[int, int]]:
    """Count each condition's failures whose twin fails too, and those whose twin is served."""
    if not any(each.has_only_twins for each in results.peers):
        return {}
    with results.db.rows_of({each.run_id for each in results.peers}):
        rows = fetch(results.db, _TWINS)
    return {(row["run_id"], row["condition_id"]): (row["n_both"], row["n_own"]) for row in rows}
