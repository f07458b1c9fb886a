"""The labels and flags of QA's conditions, scores and comparisons."""

from collections.abc import Iterable, Iterator

from markupsafe import Markup

from langgap.core.report.flags import (
    OUTDATED,
    TRANSLATED,
    UNREADABLE,
    UNTRUSTED,
    Flag,
    chop_flags,
    count_flags,
    floor_flags,
    is_unreadable,
    tokenizer_flags,
)
from langgap.core.report.formats import about, moment, name
from langgap.core.summary import ViewRow, p_text
from langgap.core.translation.routes import ROUTES
from langgap.core.warehouse.database import fetch
from langgap.core.warehouse.engine import Snapshot

UNLIKE_PAIRS = "from qa_pairs where not is_comparable"
METRICS = {"accuracy": "Accuracy", "exact_match": "Exact match"}
SCORINGS = {"likelihood": "by likelihood", "generation": "by letter", None: "without choices"}


def labelled(conditions: list[ViewRow]) -> list[ViewRow]:
    """Give rows of qa_conditions their names in a sentence, and their doubts."""
    judges = {(each["setup_id"], each["judge"]) for each in conditions if each["is_latest"]}
    scorings = {(each["setup_id"], each["scoring"]) for each in conditions if each["is_latest"]}
    reworded = {each["setup_id"] for each in conditions if each["wording"]}
    for each in conditions:
        each["who"], each["way"] = name(each["model"]), each["language_name"]
        if each["judge"] and sum(setup_id == each["setup_id"] for setup_id, _ in judges) > 1:
            each["who"] += Markup(" (judged by {})").format(name(each["judge"]))
        if sum(setup_id == each["setup_id"] for setup_id, _ in scorings) > 1:
            each["who"] += f" ({SCORINGS[each['scoring']]})"
        each["is_reworded"] = each["setup_id"] in reworded
        if each["is_reworded"]:
            each["who"] += Markup(" with {}").format(name(each["prompts"]))
        each["mode"] = _mode(each)
        if each["mode"]:
            each["way"] = Markup("{language_name} ({mode})").format_map(each)
        each |= {"is_unreadable": is_unreadable(each), "doubts": list(doubts(each))}
    return conditions


def narrow_to_run(db: Snapshot, run_id: str) -> list[ViewRow]:
    """Keep only a run's setup, and return its conditions and the setup's latest, labelled."""
    own_setup = "setup_id in (select setup_id from qa_conditions where run_id = ?)"
    db.narrow("qa_conditions", own_setup, [run_id])
    return labelled(fetch(db, "from qa_conditions where is_latest or run_id = ?", run_id))


def linked(rows: list[ViewRow], conditions: list[ViewRow]) -> list[ViewRow]:
    """Give each row its condition, as `baseline` the one that it is compared with, and caveats.

    A row is left out unless both are among `conditions`.
    """
    by_key = {(each["run_id"], each["condition_id"]): each for each in conditions}
    kept = []
    for row in rows:
        run_id = row.get("baseline_run_id") or row.get("previous_run_id") or row["run_id"]
        own = by_key.get((row["run_id"], row["condition_id"]))
        other_id = row.get(
            "baseline_condition_id" if "baseline_run_id" in row else "previous_condition_id"
        )
        baseline = by_key.get((run_id, other_id or row["condition_id"]))
        if own and baseline:
            row |= {"condition": own, "baseline": baseline}
            if "gain" in row:  # The gain of a pivot is a gap by another name.
                row |= {"difference": row["gain"], "floor_difference": row["gain_floor"]}
            floor = (
                list(floor_flags(row)) if row.get("n_pairs") and "floor_difference" in row else []
            )
            kept.append(row | {"is_skewed": bool(floor), "caveats": [*floor, *_caveats(row)]})
    return kept


def series_of(condition: ViewRow) -> tuple[Markup, Markup]:
    """Return who answers and by which route: all of a labelled condition but its language."""
    return condition["who"], condition["mode"]


def in_order(row: ViewRow) -> tuple[object, ...]:
    each = row["condition"]
    return (
        each["language"] not in ("en", each["source_language"]),
        each["language_name"] or "",
        list(ROUTES).index(each["translation"]),
        each["translator"] or "",
        bool(each["is_single_call"]),
        each["model"],
        each["judge"] or "",
        each["wording"] or "",
        each["scoring"] or "",
    )


def doubts(*sides: ViewRow, is_repeat: bool = False) -> Iterator[Flag]:
    """A difference is as doubtful as either of its sides."""
    if any(side["is_judge_trusted"] is False for side in sides):
        yield Flag("untrusted judge", sign=UNTRUSTED)
    yield from translated_test_flags(*sides)
    if sides[0]["is_outdated"]:
        yield Flag("data set edited since", sign=OUTDATED)
    yield from tokenizer_flags(*sides, is_repeat=is_repeat)


def sign_texts(flags: Iterable[Flag]) -> dict[str, str]:
    """Return what the signs of some flags stand for."""
    found = {flag.sign: flag.text for flag in flags if flag.sign}
    if UNREADABLE in found:
        found[UNREADABLE] = "tokenizer loses letters"  # Each has its own share.
    return dict(sorted(found.items()))


def translated_test_flags(*sides: ViewRow) -> Iterator[Flag]:
    if any(side["is_test_translated"] for side in sides):
        yield Flag("machine-translated test", sign=TRANSLATED)


def score_flags(score: ViewRow) -> Iterator[Flag]:
    if not score["retrieval"]:
        yield from count_flags(score["n_retrieved_rows"], "shortened to fit the window")
    yield from count_flags(score["n_wrong_language_rows"], "answered in another language")
    yield from chop_flags(score)
    yield from score["condition"]["doubts"]


def other_route(gap: ViewRow, direct: str) -> str:
    """Name the route that a gap between routes is measured from."""
    route = ROUTES[gap["baseline_translation"]]
    return direct if route.is_direct else route.name


def gap_outcome(gap: ViewRow) -> tuple[str, str]:
    """Return what a gap shows, in a word, and how sure that is."""
    if not gap["n_pairs"]:
        return "unscored", "no question has a score on both sides"
    if gap["is_established"]:
        return "better" if gap["difference"] > 0 else "worse", p_text(gap["p_adjusted"])
    return "unclear", f"about {about(gap['n_needed'] or 0)} questions would tell"


def gap_weight(gap: ViewRow) -> tuple[object, ...]:
    """A gap that unscored rows may hide must not be folded away among the unclear ones."""
    return not (gap["is_established"] or gap["is_skewed"]), -abs(gap["difference"])


def _caveats(row: ViewRow) -> Iterator[Flag]:
    if row["condition"]["metric"] == "exact_match":
        yield Flag("exact match", is_doubt=False, in_terminal=False)
    if "comparison" in row and row["run_id"] != row["baseline_run_id"]:
        dates = (moment(row[side]["started_at"]) for side in ("condition", "baseline"))
        yield Flag(" against ".join(dates), is_doubt=False)
    if row["condition"]["is_stopped_early"] or row["baseline"]["is_stopped_early"]:
        yield Flag("stopped early", is_doubt=False, in_terminal=False)
    yield from doubts(row["condition"], row["baseline"])


def _mode(condition: ViewRow) -> Markup:
    route = ROUTES[condition["translation"]]
    if route.is_direct:
        return Markup()
    what = "fully translated" if route.translates_input else "answer translated"
    if route.serves_user_input:
        what = "documents translated" if route.translates_documents else route.name
    return Markup("{} by {}{}").format(
        what,
        name(condition["translator"]),
        ", in single calls" if condition["is_single_call"] else "",
    )
