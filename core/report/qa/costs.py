"""The time to an answer, the page's charts of users served against cost, and what was spent."""

from dataclasses import dataclass
from operator import itemgetter

from more_itertools import chunked, map_reduce

from langgap.core.report.blocks import Block, Dot, Fold, Mark, Note, Plot, Section, Segment
from langgap.core.report.cells import row_of
from langgap.core.report.figures import DASH, decimal, interval, money, number, round_ticks
from langgap.core.report.qa.conditions import doubts
from langgap.core.report.qa.results import Results, Row
from langgap.core.report.rows import Estimate
from langgap.core.report.styled import name
from langgap.core.summary import Cell, Table, ViewRow, percent
from langgap.core.text.languages import language_name
from langgap.core.translation.routes import ROUTES
from langgap.core.warehouse.database import fetch

_SERIES_PER_CHART = 5  # Each has a shape of its own.
_LABEL_WIDTH, _LABEL_HEIGHT = 0.1, 0.045  # As shares of a chart on a phone.
_LEAD = (
    "What it takes to answer a question, with its translations, without the judge, and as if "
    "nothing were cached. Up and to the left is better. Lines are 95% intervals."
)

_Place = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Serving(Row):
    """A row of qa_serving_costs."""

    cost_per_question: float | None
    tokens_per_question: float | None
    translated_characters_per_question: float | None
    one_off_cost: float | None
    n_timed: int
    median_latency_seconds: float  # This and the next are known only if some were timed.
    p95_latency_seconds: float
    median_first_piece_seconds: float | None


@dataclass(frozen=True)
class _Point:
    cost: Serving
    served: Estimate
    amount: float  # Money for 1,000 questions if it is priced, and else tokens for one.
    is_priced: bool

    @property
    def axes(self) -> tuple[object, ...]:
        """What points must share to stand in one chart."""
        own = self.cost.condition
        return own.metric, self.is_priced, self.is_priced and own.currency


def speed_section(results: Results, serving: list[Serving]) -> Section:
    """Return the latencies, if there is a route or an answerer that counts no tokens."""
    timed = [each for each in serving if each.n_timed]
    if not any(each.condition.translator or not each.tokens_per_question for each in timed):
        timed = []
    if results.is_long:
        timed.sort(key=lambda each: -each.median_latency_seconds)
    rows, has_streams = [], any(each.median_first_piece_seconds for each in timed)
    for each in timed:
        seconds: list[float | None] = [each.median_latency_seconds, each.p95_latency_seconds]
        seconds += [each.median_first_piece_seconds] * has_streams
        cells = [None if own is None else f"{own:,.2f}" for own in seconds]
        rows.append((each.condition, [*cells, each.n_timed]))
    header = ["Median", "95th percentile", *["First piece, median"] * has_streams, "Questions"]
    table = results.table("Seconds to an answer", header, rows, view="qa_serving_costs")
    return Section("", [table], nav="Speed", style="diagnosis")


def cost_section(results: Results, serving: list[Serving]) -> Section:
    """Return charts of the share served against money, or without a price against tokens."""
    served = {score.condition.key: score.served for score in results.scores}
    # Local models cost nothing, and a chart of zeros would say nothing.
    has_prices, points = any(each.cost_per_question for each in serving), []
    for each in serving:
        price = each.cost_per_question if has_prices else None
        amount = each.tokens_per_question if price is None else price * 1000
        if (rate := served.get(each.condition.key)) and amount is not None:
            points.append(_Point(each, rate, amount, is_priced=price is not None))
    answerers = sorted({each.cost.condition.who for each in points})
    blocks: list[Block] = []
    for alike in map_reduce(points, lambda point: point.axes).values():
        ticks = round_ticks(0, max(each.amount for each in alike) * 1.05 or 1, 5)
        for series in chunked(answerers, _SERIES_PER_CHART):
            if own := [each for each in alike if each.cost.condition.who in series]:
                blocks += [_plot(own, series, ticks), _figures(results, own)]
    blocks = [Note(_LEAD), *blocks, _spent(results)] if blocks else []
    return Section("Score against cost", blocks, nav="Cost", style="costs", only="page")


def _plot(points: list[_Point], series: list[str], ticks: list[float]) -> Plot:
    places = [(each.amount / ticks[-1], each.served.value) for each in points]
    labels: list[_Place] = []
    dots, segments = [], []
    for place, (each, (x, y)) in enumerate(zip(points, places, strict=True)):
        own, label = each.cost.condition, ""
        mark = Mark(series.index(own.who), is_hollow=bool(own.translator))
        if side := _free_side((x, y), places[:place] + places[place + 1 :], labels):
            labels.append((x + side * _LABEL_WIDTH / 2, y))
            label = own.language + "".join(f.sign for f in doubts(own) if f.only != "terminal")
        dots.append(Dot(x, y, mark, f"{own.way}, {own.who}: {percent(y)}", label, side < 0))
        segments.append(Segment((x, each.served.low), (x, each.served.high), mark.series))
    legend: list[tuple[Mark | None, str]] = [
        (Mark(n), series[n]) for n in sorted({dot.mark.series for dot in dots})
    ]
    legend += [(None, "Hollow: translated")] if any(dot.mark.is_hollow for dot in dots) else []
    first, is_priced = points[0].cost.condition, points[0].is_priced
    unit = "Tokens per question (no price)"
    if is_priced:
        unit = f"Cost of 1,000 questions, in {first.currency or 'the currency of your prices'}"
    return Plot(
        "Users served" + ", by exact match" * (first.metric == "exact_match"),
        unit,
        "Users served against cost. The table below has the figures.",
        {tick / ticks[-1]: money(tick) if is_priced else number(tick) for tick in ticks},
        {step / 4: percent(step / 4) for step in range(5)},
        dots,
        segments,
        legend=legend,
    )


def _free_side(dot: _Place, others: list[_Place], labels: list[_Place]) -> int:
    """Return 1 if a label fits to the right of a dot, -1 if to the left, and 0 if neither."""
    taken = [(x, y, _LABEL_WIDTH) for x, y in labels]
    taken += [(x, y, _LABEL_WIDTH / 2) for x, y in others]
    for side in (1, -1):
        middle = dot[0] + side * _LABEL_WIDTH / 2
        if 0 < middle < 1 and not any(
            abs(x - middle) < reach and abs(y - dot[1]) < _LABEL_HEIGHT for x, y, reach in taken
        ):
            return side
    return 0


def _figures(results: Results, points: list[_Point]) -> Fold:
    def cells(point: _Point) -> list[Cell]:
        cost, served = point.cost, point.served
        rate = Cell(percent(served.value), interval(served.low, served.high))
        price, once = money(point.amount if point.is_priced else None), money(cost.one_off_cost)
        sizes = map(number, (cost.tokens_per_question, cost.translated_characters_per_question))
        return row_of(results.label(cost.condition), rate, price, *sizes, once)

    header = ["Language", "Served", "Cost of 1,000", "Tokens each", "Characters translated"]
    table = Table("", [*header, "Once, for documents"], list(map(cells, points)))
    return Fold("The figures behind this chart", [table])


def _spent(results: Results) -> Fold:
    def cells(row: ViewRow) -> list[Cell]:
        route = ROUTES[row["translation"]].words if row["translation"] else ""
        stage = Cell(row["stage"], detail=name(row["model"] or ""))
        language = Cell(language_name(row["language"]) if row["language"] else DASH, detail=route)
        counts = row["n_calls"], row["n_cached"], row["input_tokens"], row["output_tokens"]
        ratio = decimal(row["tokens_vs_english"]) + "×" * bool(row["tokens_vs_english"])
        return row_of(stage, language, *counts, ratio, money(row["cost"]))

    run_ids = sorted({each.run_id for each in results.conditions})
    query = "from costs where list_contains(?, run_id) order by all"
    runs = map_reduce(fetch(results.db, query, run_ids), itemgetter("run_id"), cells)
    header = ["Stage", "Language", "Calls", "Cached", "Tokens in", "Tokens out"]
    header += ["Tokens vs English", "Spent"]
    tables = [Table(f"Run {run_id}", header, rows) for run_id, rows in runs.items()]
    return Fold("What the runs spent, the judge included", tables)
