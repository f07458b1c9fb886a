"""What verdicts come to: the page's opening, with a line for each language."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from more_itertools import map_reduce

from langgap.core.grading.grader import GROUNDED
from langgap.core.qa.verdicts.coverage import lacking_baselines
from langgap.core.report.blocks import Block, Overview
from langgap.core.report.figures import DASH, counted, first_few, percent_or_dash
from langgap.core.report.qa.conditions import Condition, doubts
from langgap.core.report.qa.failures import FailureLinks
from langgap.core.report.qa.results import Results
from langgap.core.report.qa.traffic import one_language
from langgap.core.report.qa.verdicts import (
    WORST_FIRST,
    Fitness,
    Verdict,
    baseline_languages,
    margins,
    pill,
)
from langgap.core.report.styled import Styled, joined, say, strong
from langgap.core.summary import Cell, Link, Table, percent

HEADER = ["Language", "Verdict", "Model and route", "Served", "Gap, in points"]
SOME_WAYS = "some models or routes"
_MOST_NAMED = 3  # Languages in the headline, and other options beside a line.
_MOST_WITHOUT_OVERVIEW = 8
_CHOOSING = (
    "Where several ways were tried, a language has the one that scored highest, or a fit one "
    "at most the margin below that."
)


@dataclass(frozen=True)
class Line:
    """One way of serving a language."""

    condition: Condition
    score: float | None
    verdicts: Sequence[Verdict]  # Of its gap and of its floor, as far as it has them.
    fitness: Fitness | None
    notes: Sequence[str] = ()
    chance: float | None = None

    @property
    def against_baseline(self) -> Verdict | None:
        return next((each for each in self.verdicts if each.gap), None)

    @property
    def order(self) -> tuple[int, float, str]:
        """A key that puts the worst first."""
        gap = self.against_baseline.difference if self.against_baseline else 0
        return [*WORST_FIRST, None].index(self.fitness), gap, self.condition.language_name

    def is_of(self, run_id: str) -> bool:
        """Return whether a run asked it, or else its baseline."""
        sides = [self.condition, *(each.baseline for each in self.verdicts)]
        return any(side.run_id == run_id for side in sides)

    def explained(self, *, is_whole: bool = False) -> "Line":
        """Add the reasons for its verdicts: all, or those that a heading does not give."""
        notes = [each.meaning for each in self.verdicts if is_whole or _needs_words(each)]
        notes += [text for each in self.verdicts for text in (each.likeness, each.blame)]
        return replace(self, notes=[*notes, *self.notes])


@dataclass(frozen=True)
class Decision:
    lines: Sequence[Line]  # One for each language, worst first.
    meaning: str  # What "fit" means here.
    blocks: Sequence[Block] = ()  # Its table, and what follows that.
    title: str = "Verdicts"
    subject: str = ""  # What was asked about, if not the data set.
    passed_over: Sequence[Line] = ()  # The headline owns up to any less fit than its language's.
    passed_over_as: str = SOME_WAYS

    @property
    def headline(self) -> str:
        """Say how fit each language is, and with what where that depends on the model or route."""
        best = {line.condition.language: line.order[0] for line in self.lines}
        worse = [e for e in self.passed_over if e.order[0] < best.get(e.condition.language, 0)]
        mixed = {each.condition.language for each in worse}
        groups = map_reduce(
            sorted([*self.lines, *worse], key=lambda line: line.order),
            lambda line: (line.fitness or "Not yet known", line.condition.language in mixed),
        )
        rivals = [line for line in (*self.lines, *worse) if line.condition.language in mixed]
        has_answerers, has_routes = (len(_distinct(rivals, key)) > 1 for key in ("who", "mode"))
        languages = {key: _distinct(own, "language_name") for key, own in groups.items()}
        is_named = all(len(each) <= _MOST_NAMED for each in languages.values())
        tried = (*self.lines, *self.passed_over)
        direct = _distinct([line for line in tried if not line.condition.mode], "language_name")
        said: list[str] = []
        for (word, is_mixed), (*others, last) in languages.items():
            names = f"{', '.join(others)} and {last}" if others else last
            n, own = len(others) + 1, groups[word, is_mixed]
            count = f"{n}" if said else counted(n, "language")
            if is_mixed:  # Its languages are in other groups too, so bare counts would not add up.
                count = "all " * (n == len(best)) + counted(n, "language")
                count = names if n <= _MOST_NAMED else count
            way, *more = {_way(line.condition, has_answerers, has_routes) for line in own}
            kinds = {"as named below" if e in self.lines else self.passed_over_as for e in own}
            several = SOME_WAYS if len(kinds) > 1 else kinds.pop()
            how = say(" ({})", several if more else way) if is_mixed else ""
            if not is_mixed and word == "Fit" and not {*others, last} <= {*direct}:
                how = " (with translation)"
            said.append(say("{} for {}{}.", word, names if is_named else count, how))
        if any(e.against_baseline and not e.condition.is_paired for e in self.lines):
            said.append("Compared on different questions.")
        lacking = [e for e in self.lines if GROUNDED in (e.condition.unchecked_checks or [])]
        if any(line.fitness == "Fit" for line in lacking):
            is_whole = all(line in lacking and line.condition.is_unchecked for line in self.lines)
            said.append(f"Not {'' if is_whole else 'fully '}checked for invented facts.")
        fit = (e.condition for e in self.lines if e.fitness == "Fit")
        if any(c.is_judge_trusted and c.rule_texts.keys() & c.unaudited_checks for c in fit):
            said.append("The judge was not audited on all your rules.")
        return joined(said, " ") or "No verdict yet"

    @property
    def overview(self) -> list[Block]:
        """Many languages at a glance, each with its gap."""

        def item(line: Line) -> str:
            gap = line.against_baseline.written[0] if line.against_baseline else ""
            return joined([line.condition.language_name, Styled(gap, style="faint")], " ")

        items = map_reduce(self.lines, lambda line: pill(line.fitness or "Not yet known"), item)
        return [Overview(items)] if len(self.lines) > _MOST_WITHOUT_OVERVIEW else []


def _distinct(lines: Sequence[Line], label: str) -> list[str]:
    return list(dict.fromkeys(getattr(line.condition, label) for line in lines))


def _way(own: Condition, has_answerer: bool, has_route: bool = True) -> str:
    return joined([own.who if has_answerer else "", own.how if has_route else ""], ", ")


def decide(found: Sequence[Line], links: FailureLinks | None = None) -> Decision:
    """Boil a run's lines down to one for each language."""
    options = [line for line in found if line.fitness]
    verdicts = [each for line in options for each in line.verdicts]
    if not options:
        advice = "A verdict holds one language against another: give both in --languages."
        logged = [line.condition for line in found if line.condition.is_of_logs]
        return Decision([], one_language(logged) if logged else advice)
    languages = map_reduce(options, lambda line: line.condition.language).values()
    lines = sorted(map(_explained, languages), key=lambda line: line.order)
    meaning = [_meaning(verdicts), _CHOOSING if any(own[1:] for own in languages) else ""]
    table = lines_table(line_cells(line, links) for line in lines)
    return Decision(lines, joined(meaning, " "), [table], passed_over=options)


def lines_table(rows: Iterable[list[Cell]], title: str = "") -> Table:
    return Table(title, HEADER, list(rows), style="lines", n_unfolded=12)


def line_cells(line: Line, links: FailureLinks | None = None) -> list[Cell]:
    """Return a line's cells under `HEADER`. Only a setup in full has failures, and signs."""
    own, score, verdict = line.condition, line.score, line.against_baseline
    figure, beside, gap = percent_or_dash(score), [], Cell(DASH)
    if verdict and verdict.gap:
        # A check of the floor may rest on more questions than the baseline has.
        if verdict.baseline_score is not None and percent(verdict.score or 0) == figure:
            beside.append(f"against {percent(verdict.baseline_score)}")
        evidence = joined([verdict.written[1], verdict.size(verdict.gap.n)], ", ")
        worded = [flag for flag in verdict.flags if not flag.sign]
        gap = Cell(strong(verdict.written[0]), detail=evidence, flags=worded)
    if chance := line.chance or (verdict and verdict.chance):
        beside.append(f"chance {percent(chance)}")
    signs = doubts(own, *([verdict.baseline] if verdict else [])) if links else []
    has_failures = score != 1 or any(each.has_failures for each in line.verdicts)

    def link(text: str | None) -> Link | None:
        return links.to(own, text) if links and text and has_failures else None

    return [
        Cell(own.language_name, flags=signs, note=joined(line.notes, " ")),
        Cell(pill(line.fitness) if line.fitness else DASH, style="bare", link=link(line.fitness)),
        Cell(own.who, detail=own.how, style="bare way", link=link(own.who)),
        Cell(figure, detail=", ".join(beside), link=link(figure)),
        gap,
    ]


def worst(*fitnesses: Fitness) -> Fitness | None:
    return min(fitnesses, key=WORST_FIRST.index, default=None)


def read_lines(results: Results, verdicts: list[Verdict]) -> list[Line]:
    """Return a line for each condition. A baseline has a fitness only if it has a floor."""
    judged = [each.condition for each in verdicts if not each.is_of_floor]
    lacking = lacking_baselines(results.conditions, judged)
    by_key, lines = map_reduce(verdicts, lambda each: each.condition.key), []
    for score in (each for each in results.scores if not each.condition.has_only_twins):
        own, remedy = by_key.get(score.condition.key, []), lacking.get(score.condition)
        figures = [*(each.score for each in own), score.served.value if score.served else None]
        fitnesses = [each.fitness for each in own]
        fitness = worst(*fitnesses, "Not yet known") if remedy else worst(*fitnesses)
        figure = next((each for each in figures if each is not None), None)
        notes = [remedy] if remedy else []
        lines.append(Line(score.condition, figure, own, fitness, notes, score.chance))
    return lines


def _explained(options: list[Line]) -> Line:
    """Return the best of a language's options, with notes on it and on the others."""
    chosen = _choose(options)
    notes = [*chosen.explained().notes]
    if not chosen.condition.route.serves_user_input:
        notes.append("This route only tests: it does not start from a user's own question.")
    others = sorted((each for each in options if each is not chosen), key=lambda e: e.order[1])
    if others:
        has_answerers = len({each.condition.who for each in options}) > 1
        named = [_brief(each, has_answerers) for each in others]
        notes.append(say("Also tried: {}.", first_few(named, _MOST_NAMED, "; ")))
    return replace(chosen, notes=notes)


def _choose(options: list[Line]) -> Line:
    """Return the highest score, or a fitter one within the margin of that.

    Each model is held to its own baseline, so a weak one can be fit and yet a bad choice.
    """
    least = min(map(_handicaps, options))
    peers = [each for each in options if _handicaps(each) == least]
    best = max(each.score or 0 for each in peers)
    near = (each for each in peers if (each.score or 0) >= best - each.condition.margin - 1e-9)
    return max(near, key=lambda each: (each.order[0], each.score or 0))


def _handicaps(option: Line) -> tuple[bool, ...]:
    """Return what keeps an option's score from being set against the others', gravest first."""
    condition = option.condition
    return (
        not condition.route.serves_user_input,
        option.score is None,
        any(each.reason == "too_many_failed" for each in option.verdicts),
        condition.is_outdated,
        condition.is_judge_trusted is False,
        condition.metric == "exact_match",
        condition.scoring == "likelihood",  # Users are served written replies.
    )


def _needs_words(own: Verdict) -> bool:
    """Return whether a verdict says more than the heading, or the warning of a judge, does."""
    if own.verdict == "undecided":
        return own.reason != "untrusted_grader"
    return own.verdict == "below" or own.reason == "check_behind" or own.is_corrected


def _brief(option: Line, has_answerers: bool) -> str:
    own, verdict = option.condition, option.against_baseline
    facts = [str(option.fitness).lower(), "" if option.score is None else percent(option.score)]
    facts += [f"gap {verdict.written[0]}"] if verdict else []
    return say("{} ({})", _way(own, has_answerers), joined(facts, ", "))


def _meaning(verdicts: list[Verdict]) -> str:
    parts = []
    if gaps := [each for each in verdicts if not each.is_of_floor]:
        is_own = all(each.baseline.model == each.condition.model for each in gaps)
        who = "the same model in " if is_own else "its baseline in "
        who = "" if gaps[0].condition.is_of_logs else who
        parts.append(f"at most {margins(gaps)} behind {who}{baseline_languages(gaps)}")
    if bars := sorted({each.bar for each in verdicts if each.is_of_floor}):
        parts.append(f"more than {' or '.join(f'{each * 100:g}%' for each in bars)} served")
    return f"Fit means {', and '.join(parts)}, with 95% confidence." if parts else ""
