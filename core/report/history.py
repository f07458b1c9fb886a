"""The stored runs: what each was and cost, and which did not end well."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from more_itertools import map_reduce

from langgap.core.report.blocks import Block, Note
from langgap.core.report.cells import row_of
from langgap.core.report.figures import counted, moment, priced
from langgap.core.report.rows import fetch_as
from langgap.core.report.styled import name
from langgap.core.settings import CONFIG_NAME
from langgap.core.summary import Table
from langgap.core.text.personal import masked_message
from langgap.core.warehouse.database import fetch
from langgap.core.warehouse.engine import Snapshot

_RUNS = """
    select
        run_id, flow, status, detail, started_at, parameters, currency, spent.* exclude (run_id),
        [entry.source for entry in price_sources] as price_sources
    from runs
    left join (
        select
            run_id,
            sum(n_calls - n_cached) as n_made,
            sum(n_cached) as n_cached,
            sum(cost) as priced_cost,
            list(distinct model) filter (cost is null and n_calls > n_cached) as unpriced
        from costs
        group by run_id
    ) as spent using (run_id)
    order by started_at desc, run_id desc
"""
_FAILED_RERUNS = """
    select run_id, standing_run_id, count(*) as n_conditions
    from (
        from condition_health
        qualify row_number() over (partition by condition_id order by started_at desc) = 1
    )
    where run_id <> standing_run_id and run_id = coalesce(?, run_id)
    group by all
    order by run_id desc, standing_run_id desc
"""


@dataclass(frozen=True)
class PastRun:
    run_id: str
    flow: str
    status: str
    detail: str | None
    started_at: datetime
    parameters: str | None  # As JSON.
    currency: str | None
    # These are None for a run without calls.
    n_made: int | None
    n_cached: int | None
    priced_cost: float | None
    unpriced: list[str | None] | None  # The models whose calls have no price.
    price_sources: list[str] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "detail", self.detail and masked_message(self.flow, self.detail))

    @property
    def about(self) -> str:
        """Name its flow, how it ended if not well, and what it asked of whom."""
        given = json.loads(self.parameters or "{}")
        values = (given.get(key) for key in ("documents", "dataset", "logs", "models"))
        words = [", ".join(each) if isinstance(each, list) else each for each in values]
        status = self.status != "completed" and self.status
        return " · ".join(map(str, filter(None, [self.flow, status, *words])))

    @property
    def ending(self) -> str:
        """Say how it ended, if not well."""
        return f"This run {self.status}" if self.status in ("failed", "stopped") else ""

    @property
    def cost(self) -> str:
        return spending([self])


def read_runs(db: Snapshot) -> dict[str, PastRun]:
    """Return every run by its id, the latest first."""
    return {run.run_id: run for run in fetch_as(db, PastRun, _RUNS)}


def spending(runs: Sequence[PastRun]) -> str:
    """Say what some runs cost together."""
    currencies = {run.currency for run in runs if run.priced_cost}
    if len(currencies) > 1:
        return " and ".join(map(spending, map_reduce(runs, lambda run: run.currency).values()))
    n_made, n_cached = sum(run.n_made or 0 for run in runs), sum(run.n_cached or 0 for run in runs)
    sources = sorted({source for run in runs for source in run.price_sources or []})
    origin = "" if sources in ([], [CONFIG_NAME]) else f"; prices from {' and '.join(sources)}"
    if not n_made:
        return f"nothing ({'every call came from the cache' if n_cached else 'no calls'}{origin})"
    calls = counted(n_made, "call") + f", and {n_cached:,} from the cache" * bool(n_cached) + origin
    cost, currency = sum(run.priced_cost or 0 for run in runs), next(iter(currencies), None)
    amount = priced(cost, currency) + " in the currency of your prices" * (not currency)
    if unpriced := sorted({model for run in runs for model in run.unpriced or [] if model}):
        known = f"at least {amount}" if cost else "an unknown sum"
        return f"{known} ({calls}; no price for {', '.join(unpriced)})"
    return f"{amount if cost else 'nothing'} ({calls})"


def ill_ending(run: PastRun) -> list[Note]:
    """Head the page with the latest run if it did not end well, so that no result passes for it."""
    if not run.ending:
        return []
    return [
        Note(f"The latest run {run.status}", "headline"),
        Note(
            f"{run.about} · {moment(run.started_at)} · {run.run_id}. It cost {run.cost}.", "facts"
        ),
        Note(name(run.detail or ""), "notice"),
    ]


def written_questions(db: Snapshot, run_id: str) -> list[Block]:
    """Return what became of the questions that a run wrote."""
    query = """
        select coalesce(rejection, 'kept'), count(*) as n from generated_questions
        group by all order by n desc, 1
    """
    with db.rows_of([run_id]):
        rows = [row_of(*row) for row in db.execute(query).fetchall()]
    return [Table("Model-written questions", ["Outcome", "Questions"], rows)]


def let_stand(db: Snapshot, run_id: str) -> None:
    """Have a snapshot's summaries show this run's own scores, even where it failed."""
    own = "condition_id in (select condition_id from condition_health where run_id = $1)"
    change = "standing_run_id = $1, is_failed = run_id <> $1, failed_share = null"
    db.execute(f"update condition_health set {change} where {own}", [run_id])


def failed_reruns(db: Snapshot, run_id: str | None = None) -> list[str]:
    """Tell of the conditions whose last run failed, and whose earlier scores stand."""
    return [
        f"Run {row['run_id']} failed for {counted(row['n_conditions'], 'condition')}, so there the "
        f"summaries and the report keep the scores of run {row['standing_run_id']}."
        for row in fetch(db, _FAILED_RERUNS, run_id)
    ]
