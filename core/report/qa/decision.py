"""Boil a setup's verdicts down to one line for each language."""

from dataclasses import dataclass

from langgap.core.qa.verdicts.coverage import baseline_remedy, unjudged
from langgap.core.report.decision import FITNESS, WORST_FIRST, Decision, Fitness, Line, worst
from langgap.core.report.findings import html
from langgap.core.report.formats import points
from langgap.core.report.plots import grouped
from langgap.core.report.qa.verdicts import Reading, read_verdicts
from langgap.core.summary import ViewRow, percent
from langgap.core.text.languages import language_name
from langgap.core.translation.routes import ROUTES
from langgap.core.warehouse.database import fetch
from langgap.core.warehouse.engine import Snapshot

_MOST_OTHERS = 3
_CHOOSING = (
    " Where several ways were tried, a language has the one that scored highest, or a fit one "
    "within the margin of that."
)


@dataclass(frozen=True)
class _Option:
    condition: ViewRow
    score: float | None
    readings: list[Reading]  # Its verdict and its check of accuracy, as far as it has them.
    lacks_baseline: bool

    @property
    def fitness(self) -> Fitness:
        return worst(*(each.word for each in self.readings), *[None] * self.lacks_baseline)

    @property
    def gap(self) -> ViewRow | None:
        rows = (each.row for each in self.readings if not each.is_of_accuracy)
        return next((row for row in rows if row["n_pairs"]), None)


def decide(scores: list[ViewRow], verdicts: list[ViewRow]) -> Decision | None:
    readings = read_verdicts(verdicts)
    gaps = [each.row for each in readings if not each.is_of_accuracy]
    options = _options(scores, readings, gaps)
    lines = [_line(own) for own in options.values()]
    if not lines:
        return None
    meaning = _meaning(gaps, [each.row for each in readings if each.is_of_accuracy])
    return Decision(lines, meaning + _CHOOSING * any(own[1:] for own in options.values()))


def _options(
    scores: list[ViewRow], readings: list[Reading], gaps: list[ViewRow]
) -> dict[str, list[_Option]]:
    """Return each language's options. A baseline is one only if its accuracy is checked."""
    by_id: dict[str, list[Reading]] = {}
    for each in readings:
        by_id.setdefault(each.row["condition_id"], []).append(each)
    conditions = [score["condition"] for score in scores]
    lacking = {c["condition_id"] for c in unjudged(conditions, (g["condition"] for g in gaps))}
    options: dict[str, list[_Option]] = {}
    for score in scores:
        own, lacks = by_id.get(score["condition_id"], []), score["condition_id"] in lacking
        if own or lacks:
            # A verdict's own score counts a refusal as wrong, as the user would.
            figure = next(
                (e.row["score"] for e in own if e.row["score"] is not None), score["score"]
            )
            option = _Option(score["condition"], figure, own, lacks)
            options.setdefault(score["language"], []).append(option)
    return options


def _line(options: list[_Option]) -> Line:
    chosen = _choose(options)
    notes = [each.meaning for each in chosen.readings if _needs_words(each)]
    notes += [baseline_remedy(chosen.condition)] * chosen.lacks_baseline
    if not ROUTES[chosen.condition["translation"]].serves_user_input:
        notes.append("This route only tests: it does not start from a user's own question.")
    others = [each for each in options if each is not chosen]
    others.sort(key=lambda each: (each.gap or {}).get("difference", 0))
    if others:
        has_models = len({each.condition["who"] for each in options}) > 1
        named = html("; ").join(_brief(each, has_models) for each in others[:_MOST_OTHERS])
        more = f"; and {len(others[_MOST_OTHERS:])} more" * bool(others[_MOST_OTHERS:])
        notes.append(html("Also tried: {}{}.", named, more))
    return Line(chosen.condition, chosen.fitness, chosen.score, chosen.gap, notes)


def _choose(options: list[_Option]) -> _Option:
    """Each model is held to its own baseline, so a weak one can be fit and yet a bad choice."""
    least = min(map(_handicaps, options))
    peers = [each for each in options if _handicaps(each) == least]
    best = max(each.score or 0 for each in peers)
    near = (each for each in peers if (each.score or 0) >= best - each.condition["margin"] - 1e-9)
    return max(near, key=lambda each: (WORST_FIRST.index(each.fitness), each.score or 0))


def _handicaps(option: _Option) -> tuple[bool, ...]:
    """What keeps an option's score from being set against the others', the gravest first."""
    condition = option.condition
    return (
        not ROUTES[condition["translation"]].serves_user_input,
        option.score is None,
        any(each.row["reason"] == "too_many_failed" for each in option.readings),
        condition["is_outdated"],
        condition["is_judge_trusted"] is False,
        condition["metric"] == "exact_match",
        condition["scoring"] == "likelihood",  # Users are served written replies.
    )


def _needs_words(reading: Reading) -> bool:
    """The heading says what a settled gap means, and a warning what to do about a judge."""
    if reading.outcome == "undecided":
        return bool(reading.row["reason"] != "untrusted_grader")
    return reading.is_of_accuracy and reading.outcome == "failed"


def _brief(option: _Option, has_models: bool) -> str:
    condition = option.condition
    who = html("{}, ", condition["who"]) * has_models
    figures = [] if option.score is None else [percent(option.score)]
    figures += [f"gap {points(option.gap['difference'])}"] if option.gap else []
    facts = ", ".join([option.fitness.lower(), *figures])
    return html("{}{} ({})", who, condition["mode"] or "directly", facts)


def _meaning(gaps: list[ViewRow], checks: list[ViewRow]) -> str:
    parts = []
    if gaps:
        homes = " or ".join(sorted({row["baseline"]["language_name"] for row in gaps}))
        margins = " or ".join(f"{each * 100:g}" for each in sorted(grouped(gaps, "margin")))
        is_own = all(row["baseline_model"] == row["model"] for row in gaps)
        who = "the same model" if is_own else "its baseline"
        parts.append(f"at most {margins} point{'s' * (margins != '1')} worse than {who} in {homes}")
    if checks:
        bars = " or ".join(f"{each * 100:g}%" for each in sorted(grouped(checks, "min_accuracy")))
        parts.append(f"more than {bars} right")
    return f"Fit means {', and '.join(parts)}, with 95% confidence." * bool(parts)


_MOST_RUNS, _MOST_ROWS = 20, 1_000  # For each setup. `langgap report --run` has any run in full.
_PAST = f"""
    with held as (
        select run_id
        from qa_run_accuracy
        group by setup_id, run_id, started_at
        window later as (partition by setup_id order by started_at desc)
        qualify row_number() over later <= {_MOST_RUNS} and sum(count(*)) over later <= {_MOST_ROWS}
    )
    select
        setup_id, run_id, condition_id, language, model, translation, translator,
        -- As when the run was the latest: beside a verdict, a refusal counts as wrong.
        coalesce(gaps.score, checks.score, own.score) as score,
        metric, is_judge_trusted, is_test_translated, is_stopped_early,
        case when wording is not null then prompts end as prompts,
        gaps.* exclude (run_id, condition_id, score),
        checks.verdict as accuracy_verdict
    from qa_run_accuracy as own
    semi join held using (run_id)
    left join (
        select run_id, condition_id, verdict, margin, n_pairs, score, difference, ci_low, ci_high
        from qa_run_verdicts
    ) as gaps using (run_id, condition_id)
    left join ({{checks}}) as checks using (run_id, condition_id)
"""
_CHECKS = "select run_id, condition_id, verdict, score from qa_accuracy_checks"
_NO_CHECKS = "select '' as run_id, '' as condition_id, '' as verdict, null as score"
_CHOSEN = "select run_id, condition_id from serving_options where is_chosen"


def read_past(db: Snapshot) -> list[ViewRow]:
    """Return the rows of a narrowed `db`, worst first. A run of advice has only its choices."""
    has_checks = fetch(db, "select 1 from qa_conditions where min_accuracy is not null limit 1")
    rows = fetch(db, _PAST.format(checks=_CHECKS if has_checks else _NO_CHECKS))
    if advised := set(db.runs_with("serving_options")) & {row["run_id"] for row in rows}:
        chosen = {(each["run_id"], each["condition_id"]) for each in fetch(db, _CHOSEN)}
        rows = [
            row
            for row in rows
            if row["run_id"] not in advised or (row["run_id"], row["condition_id"]) in chosen
        ]
    for row in rows:
        words = [FITNESS[row[key]] for key in ("verdict", "accuracy_verdict") if row[key]]
        row["fitness"] = min(words, key=WORST_FIRST.index, default=None)
        row["language_name"] = language_name(row["language"])
    return sorted(rows, key=_worst_first)


def doubts_of(rows: list[ViewRow]) -> list[str]:
    """Say once what some of a run's scores rest on."""
    found = {
        "a judge that failed its audit": any(row["is_judge_trusted"] is False for row in rows),
        "a machine-translated test": any(row["is_test_translated"] for row in rows),
        "a sample that stopped early": any(row["is_stopped_early"] for row in rows),
        "exact match, with no judge": any(row["metric"] == "exact_match" for row in rows),
    }
    return [text for text, is_so in found.items() if is_so]


def _worst_first(row: ViewRow) -> tuple[object, ...]:
    place = [*WORST_FIRST, None].index(row["fitness"])
    return place, row["difference"] or 0, row["language_name"], row["model"], row["condition_id"]
