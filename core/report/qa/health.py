"""What may be wrong with a setup's figures: warnings, unscored rows, judges and translations."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from more_itertools import map_reduce, unique_everseen

from langgap.core.qa.drift import describe_drops, without_baseline
from langgap.core.report.audit import panel_table
from langgap.core.report.blocks import Block, Finding, Findings, Note, Section
from langgap.core.report.cells import counted_rate, row_of, tokenizer_flags
from langgap.core.report.figures import DASH, clipped, counted, decimal, percent_or_dash, points
from langgap.core.report.findings import not_compared
from langgap.core.report.qa.comparisons import Drift, Gap, in_words
from langgap.core.report.qa.conditions import (
    OUTDATED,
    TRANSLATED,
    UNREADABLE,
    UNTRUSTED,
    Condition,
    doubts,
    languages_of,
)
from langgap.core.report.qa.failures import STATUSES
from langgap.core.report.qa.results import STOPPED, Comparison, Results, Row, Score
from langgap.core.report.rows import estimate
from langgap.core.report.styled import Styled, either, joined, name, say, strong
from langgap.core.summary import Cell, Table, Truncation, ViewRow
from langgap.core.text.languages import base_language

_MOST_ALIKE = 3  # Warnings of one kind. A chart on the page has the rest.
_LONGEST_EXAMPLE = 300
_AUDITS = """(
    select conditions.run_id, condition_id, audits.* exclude (run_id)
    from qa_conditions as conditions
    join judge_check_audit as audits
        on (audits.run_id, audits.judge) = (audit_run_id, conditions.judge)
        and audits.language = conditions.language
)"""
_FAULTS = {
    "chopped": "chopped",
    "empty": "empty",
    "untranslated": "untranslated",
    "wrong_language": "in another language",
    "chatter": "with remarks",
    "numbers_lost": "lost numbers",
}
_WRONG_PASSED = "false_accept_rate false_accept_ci_low false_accept_ci_high n_wrong"
_RIGHT_FAILED = "false_reject_rate false_reject_ci_low false_reject_ci_high n_right"


@dataclass(frozen=True, kw_only=True)
class Unscored(Row):
    """A row of qa_unscored."""

    status: str
    n_rows: int
    example: str | None


def read_unscored(results: Results) -> list[Unscored]:
    has_any = any(score.n_unscored_rows for score in results.scores)
    rows = results.read(Unscored, "qa_unscored") if has_any else []
    return sorted(rows, key=lambda each: -each.n_rows)


def warnings(results: Results, gaps: list[Gap], drift: list[Drift]) -> list[Finding]:
    """Warn of all that could mislead, the gravest first.

    Some warnings are for the page alone: the terminal's few tables show those things at a glance.
    """
    found = [
        *_untrusted(results.conditions),
        *_drops(results, drift),
        *_hidden_gaps(results, gaps),
        *_uncompared(results),
        *_of_scores(results),
        *model_written(results.latest),
        *_of_grading(results.conditions),
    ]
    return [replace(each, kind="Warning") for each in found]


def _untrusted(conditions: list[Condition]) -> Iterator[Finding]:
    untrusted = (each for each in conditions if each.is_judge_trusted is False)
    for judge, own in sorted(map_reduce(untrusted, lambda each: str(each.judge)).items()):
        yield Finding(
            say("The judge {} **failed its audit** in {}.", name(judge), languages_of(own)),
            "Its scores there, and the gaps built on them, may be its own errors, so they get no "
            "verdict. Try another --judge.",
            sign=UNTRUSTED,
            only="page",
        )


def _drops(results: Results, drift: list[Drift]) -> Iterator[Finding]:
    drops = [each for each in drift if each.is_drop]
    run_ids = {each.condition.run_id for each in drops[:_MOST_ALIKE]}
    said = {run_id: describe_drops(results.db, run_id) for run_id in run_ids}
    for place, drop in enumerate(drops[:_MOST_ALIKE], 1):
        own, is_cut = drop.condition, place == _MOST_ALIKE < len(drops)
        more = f"The report and the view qa_drift have all {len(drops):,} drops." * is_cut
        yield Finding(strong(said[own.run_id][own.condition_id]), more, doubts(own, drop.baseline))


def _hidden_gaps(results: Results, gaps: list[Gap]) -> Iterator[Finding]:
    skewed = sorted(((g.floor, g) for g in gaps if g.floor is not None), key=lambda each: each[0])
    for place, (floor, gap) in enumerate(skewed[:_MOST_ALIKE], 1):
        is_cut = place == _MOST_ALIKE < len(skewed)
        text = (
            "**Unscored rows change a gap.** {}: {} points on the scored questions, but **{}** if "
            "unscored rows count as wrong."
        )
        yield Finding(
            say(text, in_words(gap, results), points(gap.difference), points(floor)),
            "A user may have got nothing there."
            + f" The chart of gaps marks all {len(skewed)} such gaps." * is_cut,
            only="page",
        )
    blank = (score for score in results.scores if not score.served)
    groups = map_reduce(blank, lambda score: (score.condition.who, score.condition.mode))
    for (who, mode), own in groups.items():
        where = joined([languages_of(s.condition for s in own), mode and say("({})", mode)], " ")
        detail = f"None of its {counted(sum(s.n_rows for s in own), 'row')} could be scored"
        text = "{} has **no score** in {}."
        yield Finding(say(text, who, where), f"{detail}, so no gap includes it.", only="page")


def _uncompared(results: Results) -> Iterator[Finding]:
    """Say why conditions of different runs were not held against each other."""
    if len({each.run_id for each in results.peers}) > 1:
        source = "(from qa_pairs where not is_comparable)"
        pairs = results.read(Comparison, source, either_side=True)
        yield from not_compared((pair.condition.row, pair.baseline.row) for pair in pairs)
    if all(each.baseline_condition_id for each in results.conditions):
        yield from map(Finding, without_baseline(results.db, results.latest.run_id))


def _of_scores(results: Results) -> Iterator[Finding]:
    scores, conditions = results.scores, results.conditions
    if crossed := [score.condition for score in scores if _is_searched_across(score)]:
        text = "Questions in {} were searched for **by words alone**, in another language."
        detail = "That finds little, so asking directly scores too low. Use --retrieval hybrid."
        yield Finding(say(text, languages_of(crossed)), detail, only="page")
    if twins := [each for each in conditions if each.has_only_twins]:
        yield Finding(
            say("The {} are **real questions, machine-translated**.", languages_of(twins)),
            "They stand for no users, and each language is held against its own twins alone. "
            "Translation may flatter them, by tidying typos and slang, or harm them.",
            sign=TRANSLATED,
        )
    elif translated := [each for each in conditions if each.is_test_translated]:
        yield Finding(
            say("The test is **machine-translated** in {}.", languages_of(translated)),
            "Such questions are easier than users' own, most of all for a route through the same "
            "translator.",
            sign=TRANSLATED,
        )
    if unreadable := [each for each in conditions if tokenizer_flags(each.unreadable_share)]:
        yield Finding(
            say("A local model **cannot represent all letters** of {}.", languages_of(unreadable)),
            "A flagged score measures its tokenizer as much as its skill. Where a local judge "
            "cannot read an answer, it passes only if it contains a gold answer.",
            sign=UNREADABLE,
        )
    if guessed := [s.condition for s in scores if s.chance and s.right and s.right.low <= s.chance]:
        yield Finding(
            say("Scores are **not shown to beat chance** in {}.", languages_of(guessed)),
            "Random picks may score as much, and would be as good in every language.",
        )
    if chopped := [score.condition for score in scores if score.n_chopped_rows]:
        answers = counted(sum(score.n_chopped_rows for score in scores), "answer")
        yield Finding(
            say("**The token limit ended {}**, in {}.", answers, languages_of(chopped)),
            "They are judged as they stand, and a language that needs more tokens meets the limit "
            "first. Raise --max-tokens.",
        )
    # A log changes every night, and the terminal shows no earlier night's scores.
    peers = conditions if results.is_of_logs else results.peers
    if models := sorted({each.model for each in peers if each.is_outdated}):
        who, dataset = joined(map(name, models), ", "), name(results.latest.dataset)
        detail = "No gap compares them with later ones. Run them again."
        yield Finding(say(results.words.outdated_warning, who, dataset), detail, sign=OUTDATED)
    if n_unscored := sum(score.n_unscored_rows for score in scores):
        n_rows = sum(score.n_rows for score in scores)
        yield Finding(
            say("**{} of {:,} could not be scored.**", counted(n_unscored, "row"), n_rows),
            "A user who got no reply counts as not served. Where the test itself failed, a verdict "
            "allows for the row going either way.",
        )


def model_written(own: Condition) -> Iterator[Finding]:
    """Say how many of the data set's questions a model wrote, and nobody has edited."""
    if n := own.n_model_written:
        writers = own.question_writers or []
        text = "{} and their answers are **unedited, as written by a model**, {}."
        yield Finding(
            say(text, counted(n, "question"), joined(map(name, writers), ", ")),
            f"That favours {'it' if own.model in writers else 'the search'}, and your users' may "
            "be harder. Read and correct them, and clear the origin of those that are right.",
        )


def _is_searched_across(score: Score) -> bool:
    own = score.condition
    languages = {base_language(each) for each in (own.language, own.context_language) if each}
    is_by_words = score.n_retrieved_rows > 0 and own.retrieval == "lexical"
    return is_by_words and own.route.is_direct and len(languages) > 1


def _of_grading(conditions: list[Condition]) -> Iterator[Finding]:
    if matched := [each for each in conditions if each.metric == "exact_match"]:
        which = "Some scores" if len(matched) < len(conditions) else "The scores"
        yield Finding(
            say("{} are **exact match, with no judge**.", which),
            "A right answer in other words counts as wrong, which may hit some languages harder "
            "than others.",
            only="page",
        )
    if unaudited := [each for each in conditions if each.judge and each.is_judge_trusted is None]:
        headline = say("The judge was **not audited** in {}.", languages_of(unaudited))
        yield Finding(headline, "Nothing here shows how often it errs there.", only="page")
    if any(each.is_stopped_early for each in conditions):
        yield Finding(STOPPED, only="page")


def unscored_section(results: Results, unscored: list[Unscored]) -> Section:
    """Return the rows without a score, by status. The terminal has one example of each."""
    blocks: list[Block] = [Note(results.words.unscored, only="page")] if unscored else []
    for status, own in map_reduce(unscored, lambda each: each.status).items():
        word, meaning, remedy = STATUSES[status]
        rows = [(each.condition, (each.n_rows, _example(each))) for each in own]
        title = f"{word}: {counted(sum(each.n_rows for each in own), 'row')}"
        table = results.table(title, ["Rows", "Example"], rows, [meaning, remedy], only="page")
        blocks.append(replace(table, n_unfolded=5))
        if own[0].example:
            blocks.append(Note(f"{word}: {own[0].example} {remedy}".strip(), only="terminal"))
    return Section("Unscored rows", blocks, nav="Unscored", style="unscored")


def _example(row: Unscored) -> Cell:
    return Cell(name(clipped(row.example or DASH, _LONGEST_EXAMPLE)), style="prose")


def judge_section(results: Results, corrected: list[Table]) -> Section:
    """Return the judges' audits, and their panels' disagreement."""
    is_audited = any(each.is_judge_trusted is not None for each in results.conditions)
    audits = results.rows(_AUDITS) if is_audited else []
    audits.sort(key=lambda row: (row["is_trusted"] is not False, row["judge"], row["check_name"]))
    # Runs of one setup replay the same audit, which is shown once.
    rows = list(unique_everseen(map(_audit_cells, audits), key=tuple))
    note = (
        "The judge was given planted answers that are known to be right or wrong, with 95% "
        "intervals on its errors. These are easy cases: passing does not show that it is right on "
        "hard ones."
    )
    errors = ["Wrong answers passed", "Right answers failed", "Not graded"]
    table = Table(
        either(terminal="The judge's audit"),
        ["Language", "Check", "Audit", *errors],
        rows,
        [note],
        only=None if any(row["is_trusted"] is False for row in audits) else "page",
        truncation=Truncation("judge_check_audit"),
        n_unfolded=12,
    )
    blocks: list[Block] = [table]
    run_ids = sorted({each.run_id for each in results.conditions if "," in (each.judge or "")})
    for run_id in run_ids:
        panel, run = panel_table(results.db, run_id), Styled(f" run {run_id}", style="quiet")
        blocks.append(replace(panel, title=panel.title + run) if run_ids[1:] else panel)
    return Section("Judge health", [*blocks, *corrected], nav="Judge", style="judge")


def _audit_cells(row: ViewRow) -> list[Cell]:
    own = row["condition"]
    label = Cell(own.language_name, detail=name(own.judge) if "judge" in own.varied else "")
    words = {True: "passed", False: Styled("failed", style="doubt"), None: "not known"}
    rates = (counted_rate(estimate(row, each)) for each in (_WRONG_PASSED, _RIGHT_FAILED))
    check = name(row["check_name"])
    return row_of(label, check, words[row["is_trusted"]], *rates, row["n_no_verdict"])


def translation_section(results: Results) -> Section:
    """Return the faults of translations. The terminal tells only of text lost in single calls."""
    is_translated = any(each.translator for each in results.conditions)
    has_references = not results.is_of_logs  # Translations and gold answers to compare with.
    rows, chops = [], []
    for row in results.rows("translation_health") if is_translated else []:
        own, lost = row["condition"], percent_or_dash(row["chopped_share"])
        faults = [f"{n:,} {text}" for key, text in _FAULTS.items() if (n := row[f"n_{key}"])]
        compared = [decimal(row["chrf"]), percent_or_dash(row["gold_in_context_rate"])]
        figures = row["n_texts"], row["n_failed"], lost, *compared * has_references
        rows.append((own, (*figures, Cell(", ".join(faults) or "none", style="prose"))))
        if row["chopped_share"] and own.is_single_call:
            chops.append(f"Translating in single calls chopped {lost} of the text for {own.way}.")
    note = "A fault is counted even if it was mended." + has_references * (
        " chrF, from 0 to 1, compares with the data set's own translations. “Gold kept” is how "
        "often the gold answer still stands in the translated passage."
    )
    header = ["Texts", "Failed", "Text lost", *["chrF", "Gold kept"] * has_references, "Faults"]
    table = results.table("Translation health", header, rows, [note], only="page")
    cut = Truncation("translation_health", "such cases", 5)
    said = Findings(list(map(Finding, dict.fromkeys(chops))), truncation=cut, only="terminal")
    return Section("", [table, said], nav="Translation", style="translations")
