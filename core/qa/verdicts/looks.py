"""Look at the results so far, through the same SQL as the views of a finished run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import harmonic_mean

import pyarrow as pa

from langgap.core.qa.verdicts.stopping import Claim, Horizon, Look
from langgap.core.store.schemas import SCHEMAS
from langgap.core.store.writer import Record
from langgap.core.summary import ViewRow
from langgap.core.warehouse.database import Scratch, open_scratch

_SCORED = ("condition_id", "item_id", "passage_id", "status", "checks", "is_option_fault")
RESULTS = pa.schema(
    map(SCHEMAS["qa_results"].field, (*_SCORED, "is_abstention", "gold_answers", "place"))
)
_UNUSED = ("item_hash", "repeat")  # The measures also read these, and no look depends on them.

_CONTESTS = pa.schema(
    {
        **dict.fromkeys(["run_id", "condition_id", "baseline_condition_id"], pa.string()),
        **dict.fromkeys(["margin", "min_accuracy"], pa.float64()),
        **dict.fromkeys(["n_verdicts", "n_at_main_look", "n_most", "most_passages"], pa.int64()),
        **dict.fromkeys(["is_sequential", "is_paired"], pa.bool_()),
        "n_asked_of_baseline": pa.int64(),
    }
)
_LOOKS = """
    with contests as (from qa_conditions where n_most is not null),
    missing as (
        select
            run_id, condition_id, run_id as baseline_run_id, baseline_condition_id,
            'verdict' as purpose, []::varchar[] as changed_checks
        from contests
        where baseline_condition_id is not null
    ),
    gaps as (
        select run_id, condition_id, list({
            'standing': standing, 'distance': coalesce(clearance, 0),
            'error': error_at_bar, 'n_needed': n_needed,
            'unscored': case when measure <> 'served' then 0 when n_pairs > 0
                then wilson(unknown_share, least(n_asked, n_pairs + n_unpaired), -2) end
        } order by measure <> 'served') as gaps
        from summary('qa_comparisons')
        where standing is not null
        group by run_id, condition_id
    )
    select
        contests.*,
        own.n_asked,
        gaps,
        {'standing': own.standing, 'distance': coalesce(own.clearance, 0),
            'error': own.error_at_bar, 'n_needed': own.n_needed,
            'unscored': wilson(1 - n_scored / own.n_asked, own.n_asked, -2)
        } as accuracy,
        list_transform(
            list_filter([n_at_main_look, n_most], lambda n: own.n_asked < n and n <= n_most),
            lambda n: {'n': n, 'z': verdict_z(n_verdicts, n, true, n = n_at_main_look)}
        ) as ahead,
        list_transform(ahead, lambda each: unseen_share(most_passages, each.z)) as unseen_shares
    from contests
    join summary('qa_rates') as own using (run_id, condition_id)
    left join gaps using (run_id, condition_id)
    where own.measure = 'served'
"""
MAIN_LOOK = 2000  # If a user could move it, each rerun would be a fresh try at a verdict.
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
        sizes = n_asked, len(self.asked_of_baseline(n_asked))
        return n_asked if self.baseline_item_ids is None else harmonic_mean(sizes)

    def terms(self, n_asked: int) -> Record:
        """Return the stored columns that a verdict in rounds rests on."""
        n_theirs = None if self.baseline_item_ids is None else len(self.asked_of_baseline(n_asked))
        return {"n_at_main_look": self.n_at_main_look, "n_asked_of_baseline": n_theirs}


def main_baseline_size(n_asked: int) -> int:
    """Return an unpaired baseline's size at the main look, where a small language has run out."""
    return min(_MOST_BASELINE * n_asked, MAIN_LOOK)


def look_at(
    db: Scratch, contests: Sequence[Contest], results: Mapping[str, list[pa.Table]], held: Standard
) -> dict[str, Look]:
    """Return each contest's look, by condition. `results` holds tables of `RESULTS`."""
    sides = {side for each in contests for side in (each.condition_id, each.baseline_id) if side}
    rows = pa.concat_tables(table for side in sides for table in results[side])
    rows = rows.append_column("run_id", pa.repeat("", len(rows)))
    for column in map(SCHEMAS["qa_results"].field, _UNUSED):
        rows = rows.append_column(column, pa.nulls(len(rows), column.type))
    described = {side: {**vars(held), "run_id": "", "condition_id": side} for side in sides}
    for each in contests:
        asked = pa.concat_tables(results[each.condition_id])["item_id"].unique()
        described[each.condition_id] |= {
            **each.terms(len(asked)),
            "min_accuracy": None if each.has_only_twins else held.min_accuracy,
            "is_paired": each.baseline_item_ids is None,
            "baseline_condition_id": each.baseline_id,
            "n_most": len(each.item_ids),
            "most_passages": each.n_passages,
        }
    conditions = pa.Table.from_pylist([*described.values()], _CONTESTS)
    found = db.fetch(_LOOKS, qa_conditions=conditions, qa_results=rows)
    by_id = {each.condition_id: each for each in contests}
    return {row["condition_id"]: _look(row, by_id[row["condition_id"]]) for row in found}


def _look(row: ViewRow, contest: Contest) -> Look:
    def claim(own: ViewRow) -> Claim:
        error, unscored = own["error"], own["unscored"]
        is_hopeless = error is None or unscored is None or unscored > _MOST_UNSCORED
        return Claim(own["standing"], own["distance"], error or 0, own["n_needed"], is_hopeless)

    claims = list(map(claim, row["gaps"] or []))  # Of those served, and then of checks in doubt.
    if any(each.standing == "below" for each in claims):
        claims = [replace(claims[0], standing="below")]
    claims += [claim(row["accuracy"])] if row["min_accuracy"] is not None else []
    ahead = zip(row["ahead"], row["unseen_shares"], strict=True)
    weight = contest.weight(row["n_asked"])
    horizons = [
        Horizon(e["n"], e["z"], unseen, weight / contest.weight(e["n"])) for e, unseen in ahead
    ]
    is_hopeless = (row["accuracy"]["unscored"] or 0) > _MOST_UNSCORED
    return Look(claims, row["n_asked"], horizons, is_hopeless)


def untrusted_checks(db: Scratch, planted: Sequence[Record]) -> set[tuple[str, str, str]]:
    """Return each grader, language and check in which an audit has failed."""
    rows = pa.Table.from_pylist(list(planted), SCHEMAS["planted_answers"])
    found = db.fetch("from summary('judge_audits') where not is_trusted", planted_answers=rows)
    return {(row["judge"], row["language"], row["check_name"]) for row in found}


def least_margin(held: Standard, n_questions: int, n_passages: int, *, is_main_look: bool) -> float:
    """Return the least share of users that so many flawless answers would still leave in doubt."""
    z = f"verdict_z({held.n_verdicts}, {n_questions}, {held.is_sequential}, {is_main_look})"
    least = f"greatest(wilson(0, {n_questions}, z), unseen_share({n_passages}, z))"
    with open_scratch() as db:
        [row] = db.fetch(f"select {least} as margin from (select {z} as z)")
    return float(row["margin"])
