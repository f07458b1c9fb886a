"""One reading of a run's advice, for the terminal and the page."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from math import nan
from pathlib import PurePath

from langgap.core.advise.options import AdviseOptions
from langgap.core.advise.race import MONTHS
from langgap.core.report.decision import Decision, Line, worst
from langgap.core.report.findings import languages_of
from langgap.core.report.flags import TRANSLATED, UNTRUSTED, is_unreadable
from langgap.core.report.formats import change_interval, counted, interval, points, priced
from langgap.core.report.history import read_runs, spending
from langgap.core.report.many import first_notes, has_many_languages
from langgap.core.report.qa.diagnosis import CAUSES
from langgap.core.report.qa.gate import hold
from langgap.core.report.qa.rows import narrow_to_run
from langgap.core.report.qa.verdicts import fetch_verdicts, remedy
from langgap.core.runs.options import EMBEDDED_MODEL
from langgap.core.runs.run import Run
from langgap.core.settings import CONFIG_NAME
from langgap.core.store.layout import Store
from langgap.core.summary import Cell, Table, ViewRow, percent
from langgap.core.text.languages import language_name
from langgap.core.warehouse.database import Database, fetch, snapshot
from langgap.core.warehouse.engine import Snapshot

_WORST_FIRST = ["behind", "undecided", "within"]
_ROUTES = {
    "none": "directly",
    "pivot": "question and answer translated by {}",
    "documents": "documents translated by {}",
}
_MAIN_CAUSE = """
    select condition_id, arg_max(cause, (n_rows, cause)) as cause,
        max(n_rows) / sum(n_rows) as share
    from summary('qa_cause_totals')
    where run_id = ?
    group by condition_id
"""


@dataclass(frozen=True)
class Advice:
    title: str
    chosen: list[ViewRow]  # Rows of serving_options, worst first.
    options: list[ViewRow]  # All of them, by language and rank.
    to_do: list[str]
    rests_on: list[str]


def read_advice(db: Database, run_id: str, conditions: list[ViewRow]) -> Advice | None:
    """`conditions` are labelled, and hold the run's own."""
    options = fetch(db, "from serving_options where run_id = ? order by language, rank", run_id)
    if not options:
        return None
    by_id = {each["condition_id"]: each for each in conditions if each["run_id"] == run_id}
    verdicts = fetch_verdicts(db, conditions, "where run_id = ?", run_id)
    causes = {each["condition_id"]: each for each in fetch(db, _MAIN_CAUSE, run_id)}
    for option in options:
        key = option["condition_id"]
        option |= {"condition": by_id.get(key), "main_cause": causes.get(key)}
        option["reference"] = by_id[option["reference_condition_id"]]
        option["checks"] = [each for each in verdicts if each["condition_id"] == key]
        option["language_name"] = language_name(option["language"])
        translator = "itself" if option["translator"] == option["model"] else option["translator"]
        option["route"] = _ROUTES[option["translation"]].format(translator)
    chosen = [each for each in options if each["is_chosen"]]
    chosen.sort(key=lambda each: (_WORST_FIRST.index(each["verdict"]), each["difference"] or 0))
    first = chosen[0]
    title = (
        f"How to serve each language within {first['margin'] * 100:g} points of "
        f"{first['reference_model']} in {language_name(first['context_language'])}"
    )
    to_do = [text for each in chosen if (text := next_step(each, options))]
    return Advice(title, chosen, options, to_do, grounds(db, chosen, options))


def cost_cell(option: ViewRow) -> Cell:
    monthly, once, currency = (option[key] for key in ("monthly_cost", "one_off_cost", "currency"))
    if monthly is None:
        # A priced service may also have said nothing of its tokens.
        return Cell("no price" if option["unpriced"] else "unknown")
    if not (monthly or once):
        return Cell("free")
    return Cell(priced(monthly, currency), f"+ {priced(once, currency)} once" if once else "")


def next_step(chosen: ViewRow, options: list[ViewRow]) -> str | None:
    own = [each for each in options if each["language"] == chosen["language"]]
    said = [*_shortfalls(chosen, own)]
    if chosen["verdict"] == "within":
        near = (
            each
            for each in own
            if each["reason"] == "straddles_margin" and each["difference"] > -each["margin"]
            and _yearly_cost(each) < _yearly_cost(chosen)
        )  # fmt: skip
        if cheaper := next(near, None):
            said.append(
                f"{cheaper['model']}, {cheaper['route']}, costs less and may do too, but that was "
                f"not shown (gap {points(cheaper['difference'])} on "
                f"{counted(cheaper['n_pairs'], 'question')})."
            )
    return f"{chosen['language_name']}: {' '.join(said)}" if said else None


def _yearly_cost(option: ViewRow) -> float:
    """An unknown cost is neither below nor above another."""
    monthly, once = option["monthly_cost"], option["one_off_cost"]
    return nan if monthly is None or once is None else float(MONTHS * monthly + once)


def _shortfalls(chosen: ViewRow, own: list[ViewRow]) -> Iterator[str]:
    n_tried = sum(each["is_tried"] for each in own)
    best = "The one option tried" if n_tried == 1 else f"The best of the {n_tried} options tried"
    if chosen["verdict"] == "behind":
        gap = abs(round(100 * chosen["difference"]))
        yield f"Do not ship it yet. {best} is about {gap} points behind."
        yield from _main_fault(chosen)
        yield "A stronger model or translator may help: add it to --models or --translator."
    elif chosen["verdict"] == "undecided":
        yield f"{best} may or may not be within the margin."
    for check in chosen["checks"]:
        if check["verdict"] == "below":
            yield f"Its accuracy is below --min-accuracy {check['min_accuracy']:g}."
        elif check["verdict"] == "undecided":
            if "min_accuracy" in check:
                yield "It is not shown to meet --min-accuracy."
            yield remedy(check, more="Add documents, or questions of your own.")
            break
    if chosen["verdict"] != "within" and is_unreadable(chosen["condition"]):
        yield "A model in this run cannot read some of its letters, so try another."
    if direct := direct_if_behind(chosen, own):
        gap = abs(round(100 * direct["difference"]))
        yield f"Asking directly, with no translation, is about {gap} points behind."
        yield from _main_fault(direct)


def _main_fault(option: ViewRow) -> Iterator[str]:
    cause = option["main_cause"]
    if cause and cause["cause"] != "unknown":
        name, _, advice = CAUSES[cause["cause"]]
        yield f"Its main fault is “{name.lower()}” ({percent(cause['share'])} of failures)."
        yield advice


def direct_if_behind(chosen: ViewRow, options: list[ViewRow]) -> ViewRow | None:
    """Where the best route translates and is not enough, return the same model without it."""
    if chosen["verdict"] == "within" or not chosen["translator"]:
        return None
    wanted = {"language": chosen["language"], "model": chosen["model"]}
    wanted |= {"translation": "none", "verdict": "behind"}
    return next((each for each in options if wanted.items() <= each.items()), None)


_ANY_TRANSLATOR = (
    "That makes them easier, most of all for a pivot through the same translator, and a faulty "
    "translation counts against the model."
)
_POOR_TRANSLATOR = "It translates poorly, so part of each gap is the fault of the test."
_COUNTS = """
    select condition_id, n_items as n_asked, n_known as n_scored, served_rate as accuracy, chance
    from summary('qa_totals')
    where run_id = ?
"""
_IS_ON_SAMPLE = """
    select coalesce(parameters ->> 'documents', parameters ->> 'questions') is null as is_on_sample
    from runs where run_id = ?
"""
_WRITERS = """
    select model, count(*) filter (rejection is null) as n_kept, count(*) as n_written
    from generated_questions where run_id = ? group by model
"""


def grounds(db: Database, chosen: list[ViewRow], options: list[ViewRow]) -> list[str]:
    return [
        *_on_sample(db, chosen[0]),
        *_on_figures(db, chosen, options),
        *_on_questions(db, chosen),
        *_on_costs(chosen),
    ]


def _on_sample(db: Database, first: ViewRow) -> Iterator[str]:
    [run] = fetch(db, _IS_ON_SAMPLE, first["run_id"])
    if run["is_on_sample"]:
        yield (
            "The documents are a sample: the model-written help centre of an invented shop. For "
            "your own, run: langgap advise FOLDER --languages de,th"
        )
    if first["reference_model"] == EMBEDDED_MODEL:
        yield "The embedded model is tiny: its scores say nothing about larger ones (--models)."


def _on_figures(db: Database, chosen: list[ViewRow], options: list[ViewRow]) -> Iterator[str]:
    first = chosen[0]
    counts = {each["condition_id"]: each for each in fetch(db, _COUNTS, first["run_id"])}
    reference = counts[first["reference_condition_id"]]
    if reference["n_scored"]:
        yield (
            f"The reference got {percent(reference['accuracy'])} of "
            f"{counted(reference['n_scored'], 'question')} right. “Within” means about as good as "
            "that; --min-accuracy sets a floor."
        )
    own = {each["language_name"]: counts[each["condition_id"]] for each in chosen}
    if unscored := [
        f"{name}: {n['n_asked'] - n['n_scored']:,} of {n['n_asked']:,}"
        for name, n in own.items()
        if n["n_scored"] < n["n_asked"]
    ]:
        yield (
            f"{'; '.join(unscored)} questions could not be scored, and are left out, although a "
            "user may get nothing there. The view qa_unscored says why."
        )
    n_tried = sum(each["is_tried"] for each in options)
    yield (
        f"{n_tried} of {counted(len(options), 'option')} {'was' if n_tried == 1 else 'were'} "
        "tried. A gap is in points from the reference. Its interval allows for choosing among the "
        "options and for stopping early: all hold together 95 times in 100. The accuracy of a "
        "chosen option tends to be a little high."
    )
    judges = " and ".join(sorted({each["judge"] for each in chosen if each["judge"]}))
    failed = [each["language_name"] for each in chosen if each["is_judge_trusted"] is False]
    judges = judges.replace("+exact", "")
    audit = "passed its audit on answers known to be right or wrong"
    if any(each["reason"] == "untrusted_grader" for each in chosen):
        audit = f"failed its audit in {', '.join(failed) or 'the language of the documents'}"
    elif not all(each["is_judge_trusted"] for each in chosen):
        audit = "was not audited in every language"
    if judges:
        yield f"The grader, {judges}, {audit}."
    elif chance := reference["chance"]:
        yield f"The questions have choices, and random picks would get {percent(chance)} right."
    else:
        yield "Only an exact match counted as right."


def _on_questions(db: Database, chosen: list[ViewRow]) -> Iterator[str]:
    first = chosen[0]
    if not (writers := fetch(db, _WRITERS, first["run_id"])):
        yield f"The questions are those of {first['dataset']}. The advice holds for ones like them."
    for writer in writers:
        own = ", which favours it as the reference" * (writer["model"] == first["reference_model"])
        if writer["n_kept"] < writer["n_written"] / 2:
            yield (
                f"Only {writer['n_kept']:,} of {writer['n_written']:,} written questions passed "
                "their checks. Try a stronger --question-model."
            )
        yield (
            f"The {writer['n_kept']:,} questions and their answers were written by a model, "
            f"{writer['model']}{own}. Your users' may be harder. Read and correct them, then "
            f"rerun with --questions {shlex.quote(first['dataset'])}"
        )
    if any(each["n_unanswerable"] for each in chosen):
        yield "“Invented” is how often a question that the documents do not answer got an answer."
    else:
        yield "No unanswerable question was scored, so invented answers are not measured."
    sides = [*(each["condition"] for each in chosen), first["reference"]]
    if translated := [each for each in sides if each["is_test_translated"]]:
        translator = translated[0]["test_translator"]
        names = ", ".join(dict.fromkeys(each["language_name"] for each in translated))
        effect = _POOR_TRANSLATOR if translator == EMBEDDED_MODEL else _ANY_TRANSLATOR
        yield f"The questions in {names} were translated by machine ({translator}). {effect}"


def _on_costs(chosen: list[ViewRow]) -> Iterator[str]:
    first = chosen[0]
    if first["unpriced"]:
        yield (
            f"{CONFIG_NAME} has no price for {', '.join(first['unpriced'])}, so the options were "
            "tried in the order given, and the one named may not be the cheapest."
        )
    elif not first["is_by_cost"]:
        yield "Local models count as free, so the options were tried in the order given."
    if any(each["monthly_cost"] for each in chosen):
        unit = f' Name their currency in {CONFIG_NAME}: currency = "EUR".' * (not first["currency"])
        yield (
            f"Costs are at list prices, for {first['volume']:,} questions a month in each "
            f"language (--volume).{unit}"
        )


_HEADER = ["Language", "Verdict", "Model and route", "Accuracy", "Invented", "Cost a month"]


def advice_tables(store: Store, run_id: str) -> list[Table]:
    with snapshot(store) as db:
        advice = read_advice(db, run_id, narrow_to_run(db, run_id))
        spent = f"This run cost {spending([read_runs(db)[run_id]])}."
    assert advice
    to_do = advice.to_do
    if has_many_languages(advice.chosen):
        to_do = first_notes(to_do, "languages that fall short", "serving_advice")
    sections = {"What to do": to_do, "What this rests on": [*advice.rests_on, spent]}
    notes = [
        line
        for heading, texts in sections.items()
        if texts
        for line in ("", heading, *(f"- {text}" for text in texts))
    ]
    pairs = ((each, direct_if_behind(each, advice.options)) for each in advice.chosen)
    rows = [_cells(row) for pair in pairs for row in pair if row]
    return [Table(advice.title, _HEADER, rows, notes)]


def _cells(row: ViewRow) -> list[Cell]:
    short = ("accuracy not shown to be enough",) * (row["accuracy_verdict"] not in (None, "above"))
    return [
        Cell(row["language_name"] if row["is_chosen"] else ""),
        Cell(row["verdict"], warnings=short),
        Cell(row["model"], f"\n{row['route']}"),
        _accuracy(row),
        _invented_share(row),
        cost_cell(row),
    ]


def _accuracy(row: ViewRow) -> Cell:
    if row["accuracy"] is None:
        return Cell("no score")
    if row["is_reference"]:
        return Cell(percent(row["accuracy"]), "the reference")
    gap = f"gap {points(row['difference'])} {change_interval(row)}"
    return Cell(percent(row["accuracy"]), f"of {row['n_pairs']:,}\n{gap}")


def _invented_share(row: ViewRow) -> Cell:
    if row["hallucination_rate"] is None:
        return Cell("–")
    return Cell(percent(row["hallucination_rate"]), f"of {row['n_unanswerable']:,}")


def with_advice(db: Snapshot, setup: ViewRow, conditions: list[ViewRow]) -> ViewRow:
    """Return a setup as it is, unless its latest run gave advice."""
    run_id = setup["latest"]["run_id"]
    with db.rows_of([run_id]):
        advice = read_advice(db, run_id, conditions) if db.has("serving_options") else None
    if not advice:
        return setup
    first = advice.chosen[0]
    has_invented = any(row["hallucination_rate"] is not None for row in advice.chosen)
    lines = [_line(row, has_invented) for row in advice.chosen]
    columns = [*["Invented answers"] * has_invented, "Cost a month"]
    rests_on = [*advice.rests_on]
    advised = {first["context_language"], *(row["language"] for row in advice.chosen)}
    if others := [each for each in setup["conditions"] if each["language"] not in advised]:
        rests_on.append(f"For {languages_of(others)}, choose an earlier run at the top.")
    lists = {"What to do": advice.to_do, "What this rests on": rests_on}
    # "What this rests on" has these warnings already.
    is_untrusted = any(row["reason"] == "untrusted_grader" for row in advice.chosen)
    said = [TRANSLATED, *[UNTRUSTED] * is_untrusted]
    return setup | {
        "subject": PurePath(first["documents"]).name if first["documents"] else first["dataset"],
        "decision": Decision(lines, _meaning(first), "Advice", columns, lists),
        "advice": [],  # These know nothing of prices or the reference, and so could disagree.
        "warnings": [
            each
            for each in setup["warnings"]
            if each.sign not in said and each.headline != setup["stopped"]
        ],
    }


def _meaning(row: ViewRow) -> str:
    floor = row["condition"]["min_accuracy"]
    above = "" if floor is None else f", and more than {floor * 100:g}% right"
    return (
        f"Fit means within {row['margin'] * 100:g} points of {row['reference_model']} in "
        f"{language_name(row['context_language'])}{above}, with 95% confidence. Each language has "
        f"{'the cheapest' if row['is_by_cost'] else 'an'} option that was shown to be fit, or "
        "else the best one tried."
    )


def _line(row: ViewRow, has_invented: bool) -> Line:
    fitness = worst(row["verdict"], *filter(None, [row["accuracy_verdict"]]))
    gap = next((each for each in row["checks"] if each.get("n_pairs")), None)
    notes = ["This is the reference itself."] * row["is_reference"]
    cells = [*[_invented(row)] * has_invented, cost_cell(row)]
    return Line(row["condition"], fitness, row["accuracy"], gap, notes, cells)


def _invented(row: ViewRow) -> Cell:
    if row["hallucination_rate"] is None:
        return Cell("–")
    ends = interval(row["hallucination_ci_low"], row["hallucination_ci_high"])
    return Cell(percent(row["hallucination_rate"]), f"{ends}, n = {row['n_unanswerable']:,}")


_CHOSEN = """
    semi join (from serving_options where is_chosen) using (run_id, condition_id) where run_id = ?
"""
_ALONE = {"The reference": "It is the only option chosen. To gate on it, give --min-accuracy."}


def check_gate(run: Run, options: AdviseOptions) -> str | None:
    with snapshot(run.store) as db:
        rows = fetch_verdicts(db, narrow_to_run(db, run.id), _CHOSEN, run.id)
    return hold(run, rows, {} if rows else _ALONE, is_gate=options.is_gate, junit=options.junit)
