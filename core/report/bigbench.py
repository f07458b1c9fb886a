"""The report on BIG-bench: scores by task, gaps to the original, and plots against model size."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import attrgetter

from more_itertools import map_reduce

from langgap.core.report.bigbench_rows import Asked, Column, Gap, Score, Task, figure, read_tasks
from langgap.core.report.blocks import (
    Article,
    Block,
    Dot,
    Finding,
    Fold,
    Mark,
    Note,
    Plot,
    Section,
    Segment,
)
from langgap.core.report.cells import row_of
from langgap.core.report.figures import counted, decimal, first_few, round_ticks
from langgap.core.report.findings import among_gaps, headlines
from langgap.core.report.history import let_stand
from langgap.core.report.rows import fetch_as, typed
from langgap.core.report.styled import Styled, either, joined, name, say
from langgap.core.report.terminal import terminal_tables
from langgap.core.store.layout import Store
from langgap.core.summary import Cell, Flag, Table
from langgap.core.warehouse.database import snapshot
from langgap.core.warehouse.engine import Snapshot

_SCALE = "Normalised scores: 0 is the task's low score, such as chance, and 100 is perfect"
_MOST_NAMED = 5
_MOST_PLOTTED = 50  # Pairs of a task and a shot count.
_LABEL_WIDTH, _LABEL_HEIGHT = 0.25, 0.05  # As shares of a plot on a phone.
_GREY = Mark(4, "speck")  # That of published models.

_OWN = "where run_id = coalesce(?, run_id)"
_LITE = f"""
    select 'Lite' as task, * from bigbench_lite {_OWN}
    order by language nulls first, translator, shots
"""
_GAPS = f"from bigbench_gaps {_OWN} order by task, language, shots, model, max_examples, seed"
_KEYWORDS = """
    select keyword as task, * from bigbench_keywords
    order by max(n_tasks) over (partition by keyword) desc, keyword, shots
"""
_RATERS = """
    select task, rater || ' human rater', score
    from bigbench_raters unpivot (score for rater in (average, best))
    order by all
"""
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


@dataclass(frozen=True)
class _Sized:
    """A task's scores by a model of known size: a published one, or else one that was run."""

    task: str
    shots: int
    model: str
    total_params: int
    normalized_score: float | None
    calibration_error: float | None
    low_score: float | None
    family: str = ""
    cause: str = "none in the imported file"
    mark: Mark = _GREY


def bigbench_tables(store: Store, run_id: str, models: list[str]) -> list[Table]:
    """Return what a run prints. `models` gives the order of the columns."""
    with snapshot(store) as db:
        return terminal_tables(bigbench_brief(db, run_id, models))


def bigbench_brief(db: Snapshot, run_id: str, models: Sequence[str] = ()) -> list[Block]:
    let_stand(db, run_id)
    tasks = read_tasks(db, run_id)
    models = models or sorted(task.model for task in tasks)
    columns = sorted({task.column for task in tasks}, key=lambda each: models.index(each[0]))
    return _blocks(db, tasks, columns, run_id)


def bigbench_articles(db: Snapshot) -> list[Article]:
    if not db.has("bigbench_attempts", "bigbench_published"):
        return []
    tasks = read_tasks(db, None)
    columns = [*dict.fromkeys(task.column for task in sorted(tasks, key=attrgetter("model")))]
    about = (
        f"A public collection of test tasks. {_SCALE}. A shot is a solved example shown before "
        "the question. Each score is from the latest run of its task, model and sampling."
    )
    note = (
        "The mean over the untranslated tasks that have the keyword. Compare models only where "
        "they ran the same tasks."
    )
    scores = fetch_as(db, Score, _KEYWORDS)
    keywords = _grid("Scores by keyword", note, scores, columns, _of_keyword)
    keywords = replace(keywords, header=["Keyword", *keywords.header[1:]], n_unfolded=10)
    blocks = [Note(about, "facts"), *_blocks(db, tasks, columns), *_sizes(db, tasks, columns)]
    blocks.append(Section("", [keywords], style="keywords"))
    return [Article("BIG-bench", blocks, style="bigbench")]


def _blocks(
    db: Snapshot, tasks: list[Task], columns: list[Column], run_id: str | None = None
) -> list[Block]:
    gaps = fetch_as(db, Gap, _GAPS, run_id) if any(task.language for task in tasks) else []
    note = (
        "The mean over the Lite tasks. A partial score is not comparable with a published one, or "
        "with one over other tasks."
    )
    lite = _grid("BIG-bench Lite", note, fetch_as(db, Score, _LITE, run_id), columns, _of_lite)
    note = (
        "A refusal is wrong, and an unscored example is left out. A score on a few dozen examples "
        "can be tens of points off."
    )
    title = either(terminal=_SCALE, page="Scores by task")
    scores = replace(_grid(title, note, tasks, columns, attrgetter("cell")), n_unfolded=30)
    return [
        headlines(bigbench_findings(tasks, gaps)),
        Section("", [lite], style="lite"),
        Section("", [scores], style="tasks"),
        Section("", [_gaps(gaps)], style="translated"),
    ]


def _grid(
    title: str,
    note: str,
    scores: Sequence[Score],
    columns: list[Column],
    cell: Callable[[Score], Cell],
) -> Table:
    """Lay scores out with a column for each model and sampling."""
    rows = []
    for own in map_reduce(scores, attrgetter("task", "language", "translator", "shots")).values():
        cells = {each.column: cell(each) for each in own}
        rows.append([*_labels(own[0]), *(cells.get(each, Cell("")) for each in columns)])
    header = ["Task", "Shots", *map(_who, columns)]
    return Table(title, header, rows, [note], columns_only={"Shots": "terminal"})


def _labels(row: Asked) -> list[Cell]:
    """Return the cells under "Task" and "Shots". The page has both in the first."""
    by = say("translated by {}", name(row.translator)) if row.translator else ""
    detail = either(page=joined([_shots(row.shots), by], ", "))
    shots = str(row.shots) if row.shots >= 0 else ""
    return [Cell(name(row.task) + row.in_language, detail=detail), Cell(shots)]


def _shots(shots: int) -> str:
    return counted(shots, "shot") if shots >= 0 else ""


def _who(column: Column) -> str:
    model, max_examples, seed, max_tokens = column
    examples = f"up to {counted(max_examples, 'example')}" if max_examples else "all examples"
    tokens = f", up to {counted(max_tokens, 'token')}" if max_tokens else ""
    return name(model) + either(page=Styled(f"{examples}, seed {seed}{tokens}", style="line"))


def _of_lite(score: Score) -> Cell:
    partial = [Flag(f"partial: {score.n_tasks} of 24 tasks")] if score.is_partial else []
    return replace(score.cell, flags=partial + score.doubts)


def _of_keyword(score: Score) -> Cell:
    return replace(score.cell, remark=counted(score.n_tasks, "task"))


def _gaps(gaps: list[Gap]) -> Table:
    rows = [
        row_of(*_labels(gap), Cell(_who(gap.column), flags=gap.edit_flags), gap.cell, gap.change.n)
        for gap in gaps
    ]
    note = (
        "The translated task less the original, on the same examples, in points of the preferred "
        "metric. The 95% intervals are not corrected for other comparisons, and a gap includes "
        "the translator's faults."
    )
    header = ["Task", "Shots", "Model", "Gap", "Pairs"]
    return Table("Gaps from the original", header, rows, [note], columns_only={"Shots": "terminal"})


def bigbench_findings(tasks: list[Task], gaps: list[Gap]) -> list[Finding]:
    """Say what the rows show. A score has no interval, so none is said to beat another."""
    missing = _missing([task for task in tasks if task.cause])
    levels = _levels([task for task in tasks if not task.cause and not task.language])
    return among_gaps([*missing, *levels], gaps, "the untranslated task")


def _missing(tasks: list[Task]) -> Iterator[Finding]:
    groups = map_reduce(tasks, attrgetter("model", "cause", "remedy"))
    for (model, cause, remedy), own in groups.items():
        listed = first_few(list(dict.fromkeys(task.in_words for task in own)), _MOST_NAMED)
        headline = say("{} has **no score** on {}: {}.", name(model), listed, cause)
        yield Finding(headline, remedy, kind="No score")


def _levels(tasks: list[Task]) -> Iterator[Finding]:
    for own in map_reduce(tasks, attrgetter("column")).values():
        ranked = sorted(own, key=attrgetter("normalized_score"))
        ends = [ranked[0], ranked[-1]][: len(ranked)]
        scores = (say("**{}** on {}", figure(end.normalized_score), end.in_words) for end in ends)
        said = [f"These are the lowest and highest of its {len(own):,} scores."] * (len(own) > 2)
        if all(end.n_examples for end in ends):
            sizes = " and ".join(counted(end.n_scored or 0, "example") for end in ends)
            said.append(f"Measured on {sizes}.")
        yield Finding(
            say("{} scores {}.", name(own[0].model), joined(scores, " and ")),
            " ".join(said),
            list(dict.fromkeys(flag for end in ends for flag in end.doubts)),
            kind="Score",
        )
    if tasks:
        headline = "100 is perfect. 0 is the task's low mark, such as what guessing gets."
        detail = "A score has no interval, so a lead over 0 or over another model may be luck."
        yield Finding(headline, detail, kind="Scale")


def _sizes(db: Snapshot, tasks: list[Task], columns: list[Column]) -> list[Section]:
    """Return the plots of each task and shot count, first those that have both kinds of model."""
    key = attrgetter("task", "shots")
    ours = map_reduce((task for task in tasks if task.total_params and not task.language), key)
    published = map_reduce(fetch_as(db, _Sized, _PUBLISHED), key)
    raters: dict[str, dict[str, float]] = defaultdict(dict)
    for task, rater, score in db.execute(_RATERS).fetchall():
        raters[task][rater] = score
    keys = sorted({*ours, *published}, key=lambda k: (k not in ours, k not in published, k))
    sheets = [
        sheet
        for k in keys
        for sheet in _sheet(ours.get(k, []), published.get(k, []), raters[k[0]], columns)
    ]
    lead = say(
        "One task and shot count at a time. Calibration error is how far a model's confidence is "
        "from how often it is right. Numbered rings are your runs. Grey dots are the scores that "
        "`langgap bigbench-import` brought in, joined by family."
    )
    if unsized := sorted({task.model for task in tasks if not task.total_params}):
        text = " Not plotted until `parameters` is set in langgap.toml: {}."
        lead += say(text, joined(map(name, unsized), ", "))
    if unplotted := sheets[_MOST_PLOTTED:]:
        lead += f" {len(unplotted):,} more tasks and shot counts are in the views only."
    n_open = min(len(ours.keys() & published.keys()) or 1, 3)
    rest = sheets[n_open:_MOST_PLOTTED]
    blocks: list[Block] = [Note(lead), *sheets[:n_open], Fold(f"{len(rest)} more", rest)]
    return [Section("Score and calibration against size", blocks, style="sizes")] if sheets else []


def _sheet(
    ours: list[Task], published: list[_Sized], raters: Mapping[str, float], columns: list[Column]
) -> list[Section]:
    """Return the plots of one task and shot count, unless they would compare nothing."""
    marks = [Mark(columns.index(task.column), "ring") for task in ours]
    own = zip(ours, marks, strict=True)
    rows = [typed(_Sized, vars(task) | {"mark": mark}) for task, mark in own] + published
    calibration = "Expected calibration error (lower is better)"
    plots = _plot("Normalised score", rows, attrgetter("normalized_score"), raters)
    plots += _plot(calibration, rows, attrgetter("calibration_error"), {})
    if not plots or len(rows) + len(raters) < 2:
        return []
    plots[0] = replace(plots[0], legend=list(zip(marks, map(_legend, ours), strict=True)))
    title = say("{} {}", name(rows[0].task), Styled(_shots(rows[0].shots), style="quiet"))
    # Chance is taken over all examples, so another figure means other examples.
    if any(abs((a.low_score or 0) - (b.low_score or 0)) > 1e-6 for a in ours for b in published):
        title += " " + Styled("published for another version of the task", style="doubt")
    header = ["Model", "Parameters", "Normalised score", "Calibration error"]
    figures = Fold("The figures behind these plots", [Table("", header, [*map(_figures, rows)])])
    return [Section(title, [*plots, figures], style="sheet")]


def _legend(task: Task) -> str:
    flags = (Styled(flag.text, style="doubt") for flag in task.doubts)
    return joined([name(task.model), Styled(task.cell.remark, style="quiet"), *flags], " ")


def _figures(row: _Sized) -> list[Cell]:
    flags = [Flag(row.cause)] if row.normalized_score is None else []
    score = Cell(figure(row.normalized_score), flags=flags)
    return row_of(name(row.model), row.total_params, score, decimal(row.calibration_error))


def _plot(
    title: str,
    rows: list[_Sized],
    measure: Callable[[_Sized], float | None],
    levels: Mapping[str, float],
) -> list[Plot]:
    """Plot a measure against the number of parameters, if any row has it."""
    known = {row: v for row in rows if (v := measure(row)) is not None and math.isfinite(v)}
    if not known:
        return []
    powers = [math.floor(math.log10(row.total_params)) for row in rows]
    left, right = min(powers), max(powers) + 1
    values = [0, *levels.values(), *known.values()]
    ticks = round_ticks(min(values), max(values), 6)

    def x(power: float) -> float:
        return (power - left) / (right - left)

    def y(value: float) -> float:
        return (value - ticks[0]) / (ticks[-1] - ticks[0])

    def dot(row: _Sized) -> Dot:
        tooltip = f"{row.model}: {decimal(known[row])}"
        return Dot(x(math.log10(row.total_params)), y(known[row]), row.mark, tooltip)

    families = map_reduce((r for r in known if r.mark.form == "speck"), attrgetter("family"), dot)
    _label_families(families)
    lines = [pair for dots in families.values() for pair in pairwise(dots)]
    plot = Plot(
        title,
        "Parameters, on a log scale",
        f"{title} against parameters. The table below has the figures.",
        {x(n): _power(n) for n in range(left, right + 1)},
        {y(tick): f"{tick:g}".replace("-", "−") for tick in ticks},
        [each for dots in families.values() for each in dots]
        + [dot(row) for row in known if row.mark.form == "ring"],
        [Segment((a.x, a.y), (b.x, b.y), _GREY.series) for a, b in lines],
        {label: y(value) for label, value in levels.items()},
    )
    return [plot]


def _label_families(families: dict[str, list[Dot]]) -> None:
    """Name each family at its last dot, unless that would cover the name of a larger one."""
    named: list[Dot] = []
    for family, dots in sorted(families.items(), key=lambda each: -len(each[1])):
        last = dots[-1]
        if all(
            abs(last.x - a.x) > _LABEL_WIDTH or abs(last.y - a.y) > _LABEL_HEIGHT for a in named
        ):
            named.append(last)
            dots[-1] = replace(last, label=family, is_label_left=last.x > 0.9)


def _power(exponent: int) -> str:
    thousands = min(exponent // 3, 4)
    return f"{10 ** (exponent - 3 * thousands)}{['', 'k', 'M', 'B', 'T'][thousands]}"
