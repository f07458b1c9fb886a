"""The section of the tracklist flow."""

import math

from langgap.core.report.page import Section
from langgap.core.report.plots import grouped
from langgap.core.report.tracklist.tables import TYPE_ORDER, read_setup
from langgap.core.summary import ViewRow
from langgap.core.warehouse.database import fetch
from langgap.core.warehouse.engine import Snapshot

_MOST_SETUPS = 6
_MOST_DOTS = 400  # For each model and query type.
_SETUPS = """
    select
        setup_id, terms, corpus, unit, translator, encoder, layer,
        max(started_at) as latest_at,
        list(condition_id order by model) as condition_ids,
        list(run_id) as run_ids
    from tracklist_conditions where is_latest
    group by setup_id, terms, corpus, unit, translator, encoder, layer
    order by latest_at desc
"""
_DOTS = f"""
    select model, type, term, count, score from tracklist_results
    where is_latest and list_contains(?, condition_id) and count > 0 and score is not null
    qualify row_number() over (partition by condition_id, type order by item_id) <= {_MOST_DOTS}
    order by {TYPE_ORDER}, item_id, model
"""


def read_section(db: Snapshot) -> Section | None:
    if not db.has("tracklist_conditions"):
        return None
    setups = fetch(db, _SETUPS)
    for setup in setups[:_MOST_SETUPS]:
        with db.rows_of(setup["run_ids"]):
            setup["tables"], setup["findings"] = read_setup(db, setup["condition_ids"])
            setup["plot"] = _plot(fetch(db, _DOTS, setup["condition_ids"]))
    values = {"setups": setups[:_MOST_SETUPS], "n_left_out": len(setups[_MOST_SETUPS:])}
    return Section("tracklist.html", values | {"most": _MOST_DOTS})


def _plot(dots: list[ViewRow]) -> ViewRow | None:
    """Place the dots on axes that all query types share."""
    if not dots:
        return None
    n_decades = max(1, math.ceil(math.log10(max(dot["count"] for dot in dots))))
    lowest = min(0.8, math.floor(min(dot["score"] for dot in dots) * 5) / 5)
    models = sorted({dot["model"] for dot in dots})
    for dot in dots:
        x, y = math.log10(dot["count"]) / n_decades, (1 - dot["score"]) / (1 - lowest)
        dot |= {"x": x, "y": y, "series": models.index(dot["model"])}
    decades = range(0, n_decades + 1, math.ceil(n_decades / 4))
    return {
        "models": models,
        "types": grouped(dots, "type"),
        "x_ticks": [(decade / n_decades, 10**decade) for decade in decades],
        "y_ticks": [(step / 4, 1 - step / 4 * (1 - lowest)) for step in range(5)],
    }
