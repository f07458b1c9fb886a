"""The section of the BIG-bench flow."""

import math
from itertools import chain, pairwise

from langgap.core.report.bigbench import reading
from langgap.core.report.bigbench.causes import with_causes
from langgap.core.report.bigbench.findings import bigbench_findings
from langgap.core.report.page import Section
from langgap.core.report.plots import grouped, round_ticks
from langgap.core.summary import ViewRow
from langgap.core.text.languages import language_name
from langgap.core.warehouse.database import fetch
from langgap.core.warehouse.engine import Snapshot

_MOST_PLOTTED = 50  # Pairs of a task and a shot count.
_LABEL_WIDTH, _LABEL_HEIGHT = 0.25, 0.05  # As shares of a plot on a phone.
_QUERIES = {
    "scores": """
        select bigbench_tasks.*, low_score
        from bigbench_tasks
        left join (
            select attempt_id, shots, low_score from bigbench_scores
            where subtask is null and is_preferred
        ) using (attempt_id, shots)
        order by
            task, language nulls first, translator, shots, model, max_examples, seed, max_tokens
    """,
    "lite": "from bigbench_lite order by language nulls first, translator, shots",
    "keywords": """
        from bigbench_keywords
        order by max(n_tasks) over (partition by keyword) desc, keyword, shots
    """,
    "gaps": "from bigbench_gaps order by task, language, shots, model, max_examples, seed",
}
_PUBLISHED = """
    select
        task, shots, family, model, total_params,
        max(value) filter (metric = 'normalized_aggregate_score') as normalized_score,
        max(value) filter (metric = 'expected_calibration_error') as calibration_error,
        max(low_score) as low_score
    from bigbench_published
    where subtask is null and total_params > 0
    group by all
    order by task, shots, family, total_params, model
"""


def read_section(db: Snapshot) -> Section | None:
    if not db.has("bigbench_attempts", "bigbench_published"):
        return None

    db.keep("bigbench_scores")
    found = {name: fetch(db, query) for name, query in _QUERIES.items()}
    found["scores"] = with_causes(db, found["scores"])
    columns = list(dict.fromkeys(map(_column, sorted(found["scores"], key=lambda r: r["model"]))))
    for row in chain(*found.values()):
        row["column"] = columns.index(_column(row))
    raters = {row["task"]: row for row in fetch(db, "from bigbench_raters")}
    sheets = _sheets(found["scores"], fetch(db, _PUBLISHED), raters)
    values = {
        "findings": bigbench_findings(found["scores"], found["gaps"]),
        "columns": columns,
        "tasks": _rows(found["scores"], "task", "language", "translator", "shots"),
        "lite": _rows(found["lite"], "language", "translator", "shots"),
        "keywords": _rows(found["keywords"], "keyword", "shots"),
        "gaps": found["gaps"],
        "sheets": sheets[:_MOST_PLOTTED],
        "n_unplotted": len(sheets[_MOST_PLOTTED:]),
        "unsized": sorted({row["model"] for row in found["scores"] if not row["total_params"]}),
        "language_name": language_name,
        "reading": reading,
    }
    return Section("bigbench.html", values)


def _column(row: ViewRow) -> tuple[str, int | None, int, int | None]:
    return row["model"], row["max_examples"], row["seed"], row["max_tokens"]


def _rows(cells: list[ViewRow], *keys: str) -> list[list[ViewRow]]:
    return list(grouped(cells, *keys).values())


def _sheets(
    scores: list[ViewRow], published: list[ViewRow], raters: dict[str, ViewRow]
) -> list[ViewRow]:
    """Return the plots of each task and shot count. Models differ in which tasks they ran."""
    ours = [row for row in scores if row["language"] is None and row["total_params"]]
    sheets = []
    for (task, shots), rows in grouped(published + ours, "task", "shots").items():
        humans = raters.get(task, {})
        lines = {kind: humans[kind] for kind in ("average", "best") if humans.get(kind) is not None}
        plots = [_plot(rows, "normalized_score", lines), _plot(rows, "calibration_error", {})]
        own = [row for row in rows if "column" in row]
        others = [row for row in rows if "column" not in row]
        if any(plots) and len(rows) + len(lines) > 1:
            sheet = {"task": task, "shots": shots, "ours": own, "published": others}
            sheet |= {"plots": [*filter(None, plots)], "is_compared": bool(own and others)}
            sheets.append(sheet | {"is_other_version": _chances_differ(own, others)})
    return sorted(
        sheets, key=lambda s: (not s["is_compared"], not s["ours"], s["task"], s["shots"])
    )


def _chances_differ(ours: list[ViewRow], published: list[ViewRow]) -> bool:
    """Chance is taken over all examples, so another figure means other examples."""
    return any(abs(a["low_score"] - b["low_score"]) > 1e-6 for a in ours for b in published)


def _plot(rows: list[ViewRow], measure: str, lines: dict[str, float]) -> ViewRow | None:
    """Place everything by shares of the width and, from the top, of the height."""
    powers = [math.floor(math.log10(row["total_params"])) for row in rows]
    left, right = min(powers), max(powers) + 1
    rows = [row for row in rows if row[measure] is not None and math.isfinite(row[measure])]
    if not rows:
        return None
    values = [0, *lines.values(), *(row[measure] for row in rows)]
    ticks = round_ticks(min(values), max(values), 6)

    def x(power: float) -> float:
        return (power - left) / (right - left)

    def y(value: float) -> float:
        return (ticks[-1] - value) / (ticks[-1] - ticks[0])

    dots = [row | {"x": x(math.log10(row["total_params"])), "y": y(row[measure])} for row in rows]
    families = _rows([dot for dot in dots if "family" in dot], "family")
    return {
        "measure": measure,
        "ours": [dot for dot in dots if "column" in dot],
        "published": [dot for family in families for dot in family],
        "links": [pair for family in families for pair in pairwise(family)],
        "labels": _apart([family[-1] for family in sorted(families, key=len, reverse=True)]),
        "lines": {kind: y(value) for kind, value in lines.items()},
        "x_ticks": {x(n): _power(n) for n in range(left, right + 1)},
        "y_ticks": {y(tick): f"{tick:g}".replace("-", "−") for tick in ticks},
    }


def _apart(dots: list[ViewRow]) -> list[ViewRow]:
    """Keep the dots whose labels would not cover an earlier one."""
    kept: list[ViewRow] = []
    for dot in dots:
        if all(
            abs(dot["x"] - other["x"]) > _LABEL_WIDTH or abs(dot["y"] - other["y"]) > _LABEL_HEIGHT
            for other in kept
        ):
            kept.append(dot)
    return kept


def _power(exponent: int) -> str:
    thousands = min(exponent // 3, 4)
    return f"{10 ** (exponent - 3 * thousands)}{['', 'k', 'M', 'B', 'T'][thousands]}"
