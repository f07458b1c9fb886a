"""Look at the results so far, through the same SQL as the views of a finished run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import harmonic_mean

import pyarrow as pa

from langgap.core.qa.verdicts.boundaries import (
    LOOKS,
    Boundary,
    boundary_at,
    boundary_once,
    sharings,
)
from langgap.core.qa.verdicts.stopping import Claim, Horizon, Look
from langgap.core.store.schemas import SCHEMAS
from langgap.core.store.writer import Record
from langgap.core.summary import ViewRow
from langgap.core.warehouse.database import Scratch, open_scratch

_SCORED = ("condition_id", "item_id", "passage_id", "status", "checks", "is_option_fault")
RESULTS = pa.schema(
    map(
        SCHEMAS["qa_results"].field,
        (*_SCORED, "unchecked", "is_abstention", "gold_answers", "place"),
    )
)
_UNUSED = ("item_hash", "repeat")  # The measures also read these, and no look depends on them.

_CONTESTS = pa.schema(
    {
        **dict.fromkeys(["run_id", "condition_id", "baseline_condition_id"], pa.string()),
        **dict.fromkeys(["margin", "min_accuracy"], pa.float64()),
        **dict.fromkeys(["z_low", "z_high", "z_once", "z_main", "z_beyond"], pa.float64()),
        **dict.fromkeys(["n_verdicts", "n_sharing", "n_at_main_look", "n_passages"], pa.int64()),
        **dict.fromkeys(["is_sequential", "is_paired"], pa.bool_()),
        "n_asked_of_baseline": pa.int64(),
    }
)
_LOOKS = """
    with contests as (from qa_conditions where n_passages is not null),
    missing as (
        select distinct
            run_id, condition_id, run_id as baseline_run_id, baseline_condition_id,
            'verdict' as purpose, []::varchar[] as changed_checks
        from contests
        where baseline_condition_id is not null
    ),
    gaps as (
        select condition_id, n_sharing, list({
            'standing': standing, 'distance': coalesce(clearance, 0),
            'error': error_at_bar,
            'unscored': case when measure <> 'served' then 0 when n_pairs > 0
                then wilson(unknown_share, least(n_asked, n_pairs + n_unpaired), -2) end
        } order by measure <> 'served') as gaps
        from (
            -- As in qa_run_verdicts, a pass must survive the replies that have no sources.
            select * replace (
                if(
                    standing = 'above'
                        and unchecked_low(ci_low, difference, sourceless_share, n_pairs) < -margin,
                    'straddles', standing
                ) as standing,
                clearance - least(greatest(clearance, 0), sourceless_share) as clearance
            )
            from summary('qa_comparisons')
            join summary('qa_source_gaps') using (condition_id)
            join (select distinct condition_id, margin from contests) using (condition_id)
        )
        where standing is not null
        group by condition_id, n_sharing
    )
    select
        condition_id,
        n_sharing,
        contests.min_accuracy,
        own.n_asked,
        gaps,
        {'standing': own.standing, 'distance': coalesce(own.clearance, 0),
            'error': own.error_at_bar,
            'unscored': wilson(1 - n_scored / own.n_asked, own.n_asked, -2)
        } as accuracy,
        unseen_share(contests.n_passages, z_once) as unseen_share
    from contests
    join summary('qa_rates') as own using (run_id, condition_id, n_sharing)
    left join gaps using (condition_id, n_sharing)
    where own.measure = 'served'
"""
MAIN_LOOK = LOOKS[-1]
_MOST_BASELINE = 4  # Times a language's rows. More would narrow its interval by a tenth at most.
_MOST_UNSCORED = 0.1  # As in the macro `standing`.


@dataclass(frozen=True)
class Standard:
    """What a run's conditions are held to. Each field is stored as the column of its name."""

    margin: float
    min_accuracy: float | None
    n_verdicts: int
    is_sequential: bool


@dataclass(frozen=True)
class Contest:
    """A condition, its baseline, and the questions that they may be asked."""

    condition_id: str
    baseline_id: str | None
    item_ids: Sequence[str]  # In the order in which they are drawn.
    n_passages: int
    is_whole: bool  # Whether no --max-sample would give it more questions.
    baseline_item_ids: Sequence[str] | None = None  # Likewise, if they are others: it is unpaired.
    has_only_twins: bool = False  # Then it serves no user, and is asked only what others need.

    @property
    def n_at_main_look(self) -> int:
        return min(len(self.item_ids), MAIN_LOOK) if self.is_whole else MAIN_LOOK

    def asked_of_baseline(self, n_asked: int) -> Sequence[str]:
        """Return the baseline's questions that its first ones are held against.

        They depend on nothing but that number, so no other language's results can move a verdict.
        """
        if self.baseline_item_ids is None:
            return self.item_ids[:n_asked]
        is_main_look = n_asked == self.n_at_main_look
        return self.baseline_item_ids[: main_baseline_size(n_asked) if is_main_look else n_asked]

    def weight(self, n_asked: int) -> float:
        """Return how much a look tells: the harmonic mean of the two sides' sizes."""
        if self.baseline_item_ids is None:
            return n_asked
        return harmonic_mean([n_asked, len(self.asked_of_baseline(n_asked))])

    def boundary(self, n_asked: int, n_sharing: int, held: Standard) -> Boundary:
        if not held.is_sequential:
            return boundary_once(n_sharing)
        is_last = n_asked == self.n_at_main_look
        return boundary_at(n_asked, n_sharing, self.weight(n_asked) if is_last else None)

    def terms(self, n_asked: int) -> Record:
        """Return the stored columns that a verdict in rounds rests on."""
        n_theirs = None if self.baseline_item_ids is None else len(self.asked_of_baseline(n_asked))
        return {"n_at_main_look": self.n_at_main_look, "n_asked_of_baseline": n_theirs}


def main_baseline_size(n_asked: int) -> int:
    """Return an unpaired baseline's size at the main look, where a small language has run out."""
    return min(_MOST_BASELINE * n_asked, MAIN_LOOK)


def look_at(
    db: Scratch, contests: Sequence[Contest], results: Mapping[str, list[pa.Table]], held: Standard
) -> dict[str, dict[int, Look]]:
    """Return each contest's looks: one for each number of verdicts that may come to share the risk.

    `results` holds tables of `RESULTS`, by condition.
    """
    sides = {side for each in contests for side in (each.condition_id, each.baseline_id) if side}
    rows = pa.concat_tables(table for side in sides for table in results[side])
    rows = rows.append_column("run_id", pa.repeat("", len(rows)))
    for column in map(SCHEMAS["qa_results"].field, _UNUSED):
        rows = rows.append_column(column, pa.nulls(len(rows), column.type))
    shared = {**vars(held), "run_id": ""}
    by_id = {each.condition_id: each for each in contests}
    described = [shared | {"condition_id": side} for side in sides - by_id.keys()]
    for key, each in by_id.items():
        n_asked = len(pa.concat_tables(results[key])["item_id"].unique())
        own = shared | {
            **(each.terms(n_asked) if held.is_sequential else {}),
            "condition_id": key,
            "min_accuracy": None if each.has_only_twins else held.min_accuracy,
            "is_paired": each.baseline_item_ids is None,
            "baseline_condition_id": each.baseline_id,
            "n_passages": each.n_passages,
        }
        described += (
            own | vars(each.boundary(n_asked, n, held)) for n in sharings(held.n_verdicts)
        )
    conditions = pa.Table.from_pylist(described, _CONTESTS)
    looks: dict[str, dict[int, Look]] = defaultdict(dict)
    for row in db.fetch(_LOOKS, qa_conditions=conditions, qa_results=rows):
        key = row["condition_id"]
        looks[key][row["n_sharing"]] = _look(row, by_id[key], held)
    return looks


def _look(row: ViewRow, contest: Contest, held: Standard) -> Look:
    def claim(own: ViewRow) -> Claim:
        error, unscored = own["error"], own["unscored"]
        is_hopeless = error is None or unscored is None or unscored > _MOST_UNSCORED
        return Claim(own["standing"], own["distance"], error or 0, is_hopeless)

    claims = list(map(claim, row["gaps"] or []))  # Of those served, and then of checks in doubt.
    if any(each.standing == "below" for each in claims):
        claims = [replace(claims[0], standing="below")]
    claims += [claim(row["accuracy"])] if row["min_accuracy"] is not None else []
    n_asked, n_most = row["n_asked"], len(contest.item_ids)
    last_planned = max((n for n in LOOKS if n <= n_most), default=n_most)
    horizons = [
        Horizon(
            n,
            contest.boundary(n, row["n_sharing"], held),
            row["unseen_share"],
            contest.weight(n_asked) / contest.weight(n),
        )
        for n in sorted({last_planned, n_most})
        if n > n_asked
    ]
    is_hopeless = (row["accuracy"]["unscored"] or 0) > _MOST_UNSCORED
    return Look(claims, n_asked, horizons, is_hopeless)


def untrusted_checks(db: Scratch, planted: Sequence[Record]) -> set[tuple[str, str, str]]:
    """Return each grader, language and check in which an audit has failed."""
    rows = pa.Table.from_pylist(list(planted), SCHEMAS["planted_answers"])
    found = db.fetch("from summary('judge_audits') where not is_trusted", planted_answers=rows)
    return {(row["judge"], row["language"], row["check_name"]) for row in found}


def least_margin(
    held: Standard, n_sharing: int, n_questions: int, n_passages: int, *, is_whole: bool
) -> float:
    """Return the least share of users that so many flawless answers would still leave in doubt."""
    sizes = [n for n in LOOKS if n < n_questions and held.is_sequential] + [n_questions]
    contest = Contest("", None, [""] * n_questions, n_passages, is_whole)
    with open_scratch() as db:
        tried = [vars(contest.boundary(n, n_sharing, held)) | {"n": n} for n in sizes]
        least = f"greatest(wilson(0, n, z_low), unseen_share(least(n, {n_passages}), z_once))"
        [row] = db.fetch(
            f"select min({least}) as margin from tried", tried=pa.Table.from_pylist(tried)
        )
    return float(row["margin"])
