"""The runs that a reader can pick, and what each cost."""

import json

from langgap.core.report.formats import counted, priced
from langgap.core.summary import ViewRow
from langgap.core.warehouse.database import fetch
from langgap.core.warehouse.engine import Snapshot

MOST_RUNS = 200  # In the picker.
_RUNS = """
    select run_id, flow, status, started_at, parameters, currency, spent.* exclude (run_id)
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


def read_runs(db: Snapshot) -> dict[str, ViewRow]:
    """Return every run by its id, the latest first."""
    return {run["run_id"]: run | {"about": _about(run)} for run in fetch(db, _RUNS)}


def spending(runs: list[ViewRow]) -> str:
    """Say what some runs cost together."""
    if len({run["currency"] for run in runs if run["priced_cost"]}) > 1:
        currencies = dict.fromkeys(run["currency"] for run in runs)
        return " and ".join(
            spending([run for run in runs if run["currency"] == each]) for each in currencies
        )
    n_made, n_cached, cost = (
        sum(run[key] or 0 for run in runs) for key in ("n_made", "n_cached", "priced_cost")
    )
    if not n_made:
        return f"nothing ({'every call came from the cache' if n_cached else 'no calls'})"
    calls = counted(n_made, "call") + f", and {n_cached:,} from the cache" * bool(n_cached)
    currency = next((run["currency"] for run in runs if run["priced_cost"]), None)
    amount = priced(cost, currency) + " in the currency of your prices" * (not currency)
    if unpriced := sorted({model for run in runs for model in run["unpriced"] or [] if model}):
        known = f"at least {amount}" if cost else "an unknown sum"
        return f"{known} ({calls}; no price for {', '.join(unpriced)})"
    return f"{amount if cost else 'nothing'} ({calls})"


def _about(run: ViewRow) -> str:
    given = json.loads(run["parameters"] or "{}")
    values = (given.get(key) for key in ("documents", "dataset", "models"))
    words = [", ".join(each) if isinstance(each, list) else each for each in values]
    status = run["status"] != "completed" and run["status"]
    return " · ".join(map(str, filter(None, [run["flow"], status, *words])))
