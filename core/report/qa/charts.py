"""Lay out the heat maps and the cost charts. The templates draw them."""

from collections.abc import Iterable
from itertools import chain

from langgap.core.report.plots import grouped, round_ticks
from langgap.core.report.qa.rows import SCORINGS
from langgap.core.summary import ViewRow

_SERIES_PER_CHART = 5  # Each has a shape of its own.
_LABEL_WIDTH, _LABEL_HEIGHT = 0.1, 0.045  # As shares of a chart on a phone.


def heat_maps(scores: list[ViewRow]) -> list[ViewRow]:
    """Return a grid per metric: a column per model, judge and wording, a row per way to ask."""
    maps = []
    for _, own in sorted(grouped(scores, "metric").items()):
        columns = _series(own)
        ways = grouped(
            own, "language", "translation", "translator", "is_single_call", "test_translator"
        )
        # The worst cell has the full colour, unless even it is mostly right.
        reach = max([0.5, *(1 - score["score"] for score in _scored(own))])
        rows = []
        for way in _worst_first(list(ways.values())):
            cells = {
                _series_of(score): score | {"heat": round(10 * (1 - (score["score"] or 0)) / reach)}
                for score in way
            }
            rows.append({"condition": way[0]["condition"], "cells": list(map(cells.get, columns))})
        maps.append({"metric": own[0]["metric"], "columns": columns, "rows": rows})
    return maps


def _scored(scores: list[ViewRow]) -> list[ViewRow]:
    return [score for score in scores if score["score"] is not None]


def _worst_first(ways: list[list[ViewRow]]) -> list[list[ViewRow]]:
    """Keep the baseline's language on top and each language's rows together."""
    lowest: dict[str, float] = {}
    for score in chain.from_iterable(ways):
        is_home = score["language"] in ("en", score["source_language"])
        own = -1 if is_home else score["score"] or 0
        lowest[score["language"]] = min(own, lowest.get(score["language"], own))
    return sorted(ways, key=lambda way: lowest[way[0]["language"]])


def cost_charts(scores: list[ViewRow], serving: list[ViewRow]) -> list[ViewRow]:
    """Return charts of score against money, or against tokens where there is no price."""
    costs = {row["condition_id"]: row for row in serving}
    # Local models cost nothing, and a chart of zeros would say nothing.
    has_prices = any(row["cost_per_question"] for row in serving)
    dots: list[ViewRow] = []
    for score in scores:
        cost = costs.get(score["condition_id"])
        if cost and score["score"] is not None:
            is_priced = has_prices and cost["cost_per_question"] is not None
            amount = cost["cost_per_question"] * 1000 if is_priced else cost["tokens_per_question"]
            if amount is not None:
                dots.append(score | {"cost": cost, "is_priced": is_priced, "amount": amount})
    series = _series(dots)
    for dot in dots:
        number = series.index(_series_of(dot))
        dot["sheet"], dot["series"] = divmod(number, _SERIES_PER_CHART)
    charts = []
    for alike in grouped(dots, "metric", "is_priced").values():
        ticks = round_ticks(0, max(dot["amount"] for dot in alike) * 1.05 or 1, 5)
        charts += [_chart(own, ticks) for own in grouped(alike, "sheet").values()]
    return charts


def _chart(dots: list[ViewRow], ticks: list[float]) -> ViewRow:
    placed = [dot | {"x": dot["amount"] / ticks[-1]} for dot in dots]
    labels: list[tuple[float, float]] = []
    for dot in placed:
        dot["side"] = _free_side(dot, placed, labels)
        if dot["side"]:
            labels.append((dot["x"] + dot["side"] * _LABEL_WIDTH / 2, dot["score"]))
    return {"dots": placed, "ticks": ticks}


def _free_side(dot: ViewRow, dots: list[ViewRow], labels: list[tuple[float, float]]) -> int:
    """Return 1 if a label fits to the right of a dot, -1 if to the left, and 0 if neither."""
    taken = [(x, y, _LABEL_WIDTH) for x, y in labels]
    taken += [(other["x"], other["score"], _LABEL_WIDTH / 2) for other in dots if other is not dot]
    for side in (1, -1):
        middle = dot["x"] + side * _LABEL_WIDTH / 2
        if 0 < middle < 1 and not any(
            abs(x - middle) < reach and abs(y - dot["score"]) < _LABEL_HEIGHT
            for x, y, reach in taken
        ):
            return side
    return 0


def _series(scores: Iterable[ViewRow]) -> list[tuple[str, ...]]:
    return sorted(set(map(_series_of, scores)))


def _series_of(score: ViewRow) -> tuple[str, ...]:
    prompts = score["prompts"] if score["condition"]["is_reworded"] else ""
    scoring = SCORINGS[score["scoring"]] if score["scoring"] else ""
    return score["model"], score["judge"] or "", score["wording"] or "", prompts, scoring
