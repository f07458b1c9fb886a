"""Each condition's figures: users served, causes of failure, declines and time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from more_itertools import map_reduce

from langgap.core.report.blocks import Block, Note, Section
from langgap.core.report.cells import chop_flags, count_flags, counted_rate
from langgap.core.report.figures import BETWEEN, counted, interval, number, sample_size
from langgap.core.report.qa.checks import INVENTED, NOT_CHECKED
from langgap.core.report.qa.conditions import SCORINGS, WAY, Condition, doubts, legend
from langgap.core.report.qa.failures import CAUSES, FailureLinks, cause_of, unscored_flags
from langgap.core.report.qa.health import Unscored
from langgap.core.report.qa.results import Results, Score, stopped_note
from langgap.core.report.qa.traffic import twin_counts
from langgap.core.report.qa.verdicts import Verdict
from langgap.core.report.rows import Estimate
from langgap.core.report.styled import Styled, either, joined, name, say, strong
from langgap.core.store.dimensions import DIMENSIONS
from langgap.core.summary import Bar, Cell, Flag, Table, Truncation, percent

_ANSWERER = [each.name for each in DIMENSIONS if each.name not in WAY]
_MOST_LOWEST = 10
_BY_TWIN = ["Twin fails too", "Only in this language"]
_TWINS = (
    "Where its twin fails too, a question is hard in either language. A failure whose twin has no "
    "score is in neither column."
)


def score_sections(
    results: Results, verdicts: Sequence[Verdict], unscored: list[Unscored], links: FailureLinks
) -> list[Block]:
    """Return a heat map for each metric: a column for each answerer, a row for each way to ask."""
    by_key = map_reduce(unscored, lambda each: each.condition.key)
    judged = {each.condition.key for each in verdicts}
    sections: list[Block] = []
    for metric, scores in sorted(map_reduce(results.scores, lambda s: s.condition.metric).items()):
        answerers = {s.condition.values(_ANSWERER): s.condition for s in scores}
        columns = sorted(answerers)
        # The worst cell has the full colour, unless even it is mostly served.
        reach = max([0.5, *(1 - score.rate for score in scores if score.served)])
        ways, rows = _worst_ways_first(scores), []
        for way in ways:
            cells = dict.fromkeys(columns, Cell(either(page="not run")))
            for score in way:
                own = by_key.get(score.condition.key, [])
                cells[score.condition.values(_ANSWERER)] = _cell(results, score, own, reach, links)
            label = Cell(way[0].condition.language_name, detail=way[0].condition.mode)
            rows.append([label, *cells.values()])
        # The terminal leaves out only what its verdicts have given a score for.
        most = _MOST_LOWEST + sum(not way[0].condition.baseline_condition_id for way in ways)
        is_cut = results.is_long and all(s.condition.key in judged for w in ways[most:] for s in w)
        what = "rows with the baselines and the lowest scores, out"
        title = "Users served" + ", by exact match" * (metric == "exact_match")
        colours = "The stronger the colour, the fewer were served. Choose a cell for its failures."
        notes = [_grading(scores), say(results.words.served), either(page=colours)]
        is_ungraded = any(each.served for each in scores) and not any(each.right for each in scores)
        if is_ungraded and not results.is_of_logs:
            title = "Users served"
            notes[:2] = [say("Whether the replies are right was **not checked**.")]
        table = Table(
            f"{title}, with 95% intervals",
            ["Language", *(_heading(answerers[each]) for each in columns)],
            rows,
            [*notes, stopped_note(scores)],
            truncation=Truncation("qa_accuracy", what, most) if is_cut else None,
            n_unfolded=15,
            style="heat",
        )
        nav = "Served" if metric == "accuracy" else "Exact match"
        sections.append(Section("", [table, *signs_note(results)], nav=nav))
    return sections


def _heading(own: Condition) -> str:
    lines = (Styled(each, style="line") for each in own.qualifiers)
    return either(terminal=own.who, page=joined([name(own.model), *lines]))


def signs_note(results: Results) -> list[Block]:
    """Return the page's legend of the signs that tell scores apart."""
    flags = (flag for each in results.conditions for flag in doubts(each))
    text = legend(flag for flag in flags if flag.only != "terminal")
    return [Note(text, "legend", only="page")] if text else []


def _worst_ways_first(scores: list[Score]) -> list[list[Score]]:
    """Group scores by their way, with the baselines' language on top and each language together."""
    lowest: dict[str, float] = {}
    for score in scores:
        language = score.condition.language
        rate = score.rate if score.condition.baseline_condition_id else -1
        lowest[language] = min(rate, lowest.get(language, rate))
    ways = map_reduce(scores, lambda score: score.condition.values(WAY)).values()
    return sorted(ways, key=lambda way: lowest[way[0].condition.language])


def _grading(scores: list[Score]) -> str:
    """Say what decided whether an answer is right."""
    conditions = [score.condition for score in scores]
    if scorings := sorted({SCORINGS[each.scoring] for each in conditions if each.scoring}):
        return f"The choices were picked {' or '.join(scorings)}."
    judges = sorted({each.judge.removesuffix("+exact") for each in conditions if each.judge})
    if not judges:
        return "Exact match decides what is right, with no judge."
    by: str = joined(map(name, judges), " or ")
    if len(judges) > 1 and all(each.model in str(each.judge) for each in conditions):
        is_alone = all(str(c.judge).removesuffix("+exact") == c.model for c in conditions)
        by = "each model itself" if is_alone else "a panel that each model sits on"
    return say("The answers were judged by {}.", by)


def _cell(
    results: Results, score: Score, unscored: list[Unscored], reach: float, links: FailureLinks
) -> Cell:
    own, served, right = score.condition, score.served, score.right
    flags = results.labels_flag(own, "served")
    if right and right != served:
        remark, metric = counted_rate(right).remark, own.metric.replace("_", " ")
        text = say("{} {}{} {}", metric, percent(right.value), either(page=","), remark)
        flags.append(Flag(text, is_doubt=False))
    for each in unscored:
        flags += unscored_flags(each.status, each.n_rows)
    if not own.retrieval:
        flags += count_flags(score.n_retrieved_rows, "shortened to fit the window")
    flags += count_flags(score.n_wrong_language_rows, "answered in another language")
    flags += [*chop_flags(score.n_chopped_rows), *doubts(own, is_score=True)]
    figure = percent(served.value) if served else "no score"
    link = links.to(own, figure) if score.rate != 1 or score.n_unscored_rows else None
    if not served:
        return Cell(figure, flags=flags, link=link)
    beside = [sample_size(served.n)]
    if score.chance:
        beside.append(f"chance {percent(score.chance)}")
    elif score.f1 is not None:
        beside.append(f"F1 {percent(score.f1)}")
    if score.accuracy_sd is not None:
        beside.append(f"sd {score.accuracy_sd * 100:.1f}")
    sizes = Styled(joined(beside, BETWEEN), style="size")
    return Cell(
        strong(f"{figure:>4}"),
        joined([interval(served.low, served.high), sizes], "  "),
        flags=flags,
        link=link,
        bar=Bar(served.value, served.low, served.high),
        heat=round(10 * (1 - served.value) / reach),
    )


def cause_section(results: Results, links: FailureLinks) -> Section:
    def cell(score: Score, cause: str | None, n: int) -> Cell:
        link = links.to(score.condition, number(n), cause=cause) if n else None
        return Cell(number(n), link=link)

    by_key, totals = {}, Counter[str]()
    for row in results.rows("qa_failure_causes"):
        by_key[row["condition"].key, row["cause"]] = row["n_rows"]
        totals[row["cause"]] += row["n_rows"]
    shown = [cause for cause in CAUSES if cause in totals] + sorted(totals.keys() - CAUSES.keys())
    rows, twins = [], twin_counts(results)
    for score in results.worst_first():
        if any(own := [by_key.get((score.condition.key, cause), 0) for cause in shown]):
            failed = replace(cell(score, None, sum(own)), remark=f"of {score.n_rows:,}")
            cells = (cell(score, cause, n) for cause, n in zip(shown, own, strict=True))
            twinned = twins.get(score.condition.key, (None, None)) if twins else ()
            rows.append((score.condition, [failed, *twinned, *cells]))
    header = ["Failed", *_BY_TWIN * bool(twins), *(cause_of(cause).title for cause in shown)]
    lead = [_TWINS] if twins else []
    table = results.table("Why answers fail", header, rows, lead, view="qa_failure_causes")
    text = "**{0.title}**, {1}: {0.meaning} {0.remedy}"
    notes = [
        Note(say(text, cause_of(cause, results.words), counted(n, "row")))
        for cause, n in sorted(totals.items(), key=lambda each: (each[0] == "unknown", -each[1]))
    ]
    return Section("", [table, *notes], nav="Causes", style="diagnosis")


def decline_section(results: Results) -> Section:
    if results.is_of_logs:  # No question is known to have an answer, and the checks say the rest.
        return Section("", [])

    def rates(score: Score) -> list[Estimate | None]:
        return [score.invented, score.answered_unanswerable, score.declined]

    def cells(score: Score) -> list[Cell]:
        invented, answered, declined = map(counted_rate, rates(score))
        invented = replace(invented, flags=results.labels_flag(score.condition, "check:grounded"))
        return [invented if score.invented else Cell(NOT_CHECKED), *[answered] * is_asked, declined]

    ranked = results.worst_first(lambda score: max(e.value if e else 0 for e in rates(score)))
    shown = [score for score in ranked if any(rates(score))]
    is_asked = any(score.answered_unanswerable for score in shown)
    notes = [INVENTED] if any(score.invented for score in shown) else []
    if not any(score.answered_unanswerable or score.condition.scoring for score in shown):
        notes.append(
            "**No unanswerable question was scored.** Write some with `langgap questions "
            "--unanswerable`, and keep them with --include-unanswerable."
        )
    elif any(score.condition.is_lexical for score in shown):
        notes.append(
            "Without a judge model, **only fixed phrases count as declines**. A decline in other "
            "words passes for an answer."
        )
    title = "Invented answers and needless declines, with 95% intervals"
    answered = ["Answered, though unanswerable"] * is_asked
    header = ["Invented", *answered, "Declined, though answerable"]
    rows = [(score.condition, cells(score)) for score in shown]
    table = results.table(title, header, rows, list(map(say, notes)), view="qa_accuracy")
    return Section("", [table], nav="Invented answers", style="diagnosis")
