"""The typed rows of QA's views, each linked to its labelled condition."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Annotated, Any, TypeVar, cast

from more_itertools import map_reduce

from langgap.core.report.cells import row_of
from langgap.core.report.figures import change, moment, sample_size
from langgap.core.report.qa.conditions import Condition, Key, common_signs, doubts
from langgap.core.report.rows import Estimate, typed
from langgap.core.report.styled import either
from langgap.core.report.terminal import has_many_languages
from langgap.core.store.dimensions import DIMENSIONS
from langgap.core.summary import Cell, Flag, Medium, Table, Truncation, ViewRow
from langgap.core.text.personal import masked
from langgap.core.warehouse.database import fetch
from langgap.core.warehouse.engine import Snapshot

CORRECTED = Flag("corrected by your labels")
STOPPED = (
    "Some samples stopped early (--sample auto), so these figures rest on different numbers of "
    "questions. Stopping pulls a figure away from the margin."
)
_CONDITIONS = """
    from qa_conditions
    join (select run_id, parameters ->> 'baseline' as named_run_id, currency, flow from runs)
        using (run_id)
    left join (
        select run_id, condition_id, columns('unchecked'), n_rows from summary('qa_totals')
    ) using (run_id, condition_id)
"""
# The conditions of some setups, and those that their --baseline stands for, of whatever setup.
_OF_SETUPS = """
    list_contains($1, setup_id) or (run_id, condition_id) in (
        select (parameters ->> 'baseline', previous_condition_id)
        from summary('qa_conditions')
        join runs using (run_id)
        where list_contains($1, setup_id)
    )
"""
_DISPUTED = "(from qa_corrected_rates where n_disagreements > 0)"
_OVERRULED = f"""(
    from {_DISPUTED} semi join (
        select unnest([run_id, baseline_run_id]) as run_id,
            unnest([condition_id, baseline_condition_id]) as condition_id
        from qa_run_verdicts where is_corrected
        union select run_id, condition_id from qa_accuracy_checks where is_corrected
    ) using (run_id, condition_id)
)"""


@dataclass(frozen=True, kw_only=True)
class Row:
    """A row of a view. Each field takes the column of its name."""

    condition: Condition

    @property
    def is_stopped_early(self) -> bool:
        return self.condition.is_stopped_early


@dataclass(frozen=True, kw_only=True)
class Correction(Row):
    """A row of qa_corrected_rates."""

    measure: str
    corrected: Annotated[Estimate, "corrected_rate ci_low ci_high"]
    judged_rate: float
    n_labels: int
    n_disagreements: int

    def failed(self, judged: Estimate) -> Estimate:
        """Correct a share that fails, which may count other faults besides this measure's."""
        whole, own = judged.value + self.judged_rate, self.corrected
        value, low, high = (min(1, max(0, whole - end)) for end in (own.value, own.high, own.low))
        return Estimate(value, low, high, judged.n)


@dataclass(frozen=True, kw_only=True)
class Score(Row):
    """A row of qa_run_accuracy, with the corrected figures where its verdict has those."""

    served: Annotated[Estimate | None, "served_rate served_ci_low served_ci_high n_known"]
    right: Annotated[Estimate | None, "score ci_low ci_high n_scored"]
    invented: Annotated[
        Estimate | None, "invented_rate invented_ci_low invented_ci_high n_invention_known"
    ]
    answered_unanswerable: Annotated[
        Estimate | None,
        "hallucination_rate hallucination_ci_low hallucination_ci_high n_unanswerable",
    ]
    declined: Annotated[
        Estimate | None,
        "needless_decline_rate needless_decline_ci_low needless_decline_ci_high n_answerable",
    ]
    accuracy_sd: float | None
    f1: float | None
    chance: float | None
    n_items: int
    n_rows: int
    n_unscored_rows: int
    n_retrieved_rows: int
    n_wrong_language_rows: int
    n_chopped_rows: int

    @property
    def rate(self) -> float:
        """The share served, to sort by. An unknown one sorts with the lowest."""
        return self.served.value if self.served else 0


@dataclass(frozen=True, kw_only=True)
class Comparison(Row):
    """A row with the difference in the share served between a condition and another."""

    baseline: Condition
    gap: Annotated[Estimate | None, "difference ci_low ci_high n_pairs"] = None
    n_baseline: int | None = None

    @property
    def difference(self) -> float:
        """The gap, to sort by. An unknown one sorts with none at all."""
        return self.gap.value if self.gap else 0

    @property
    def is_stopped_early(self) -> bool:
        return self.condition.is_stopped_early or self.baseline.is_stopped_early

    def size(self, n: int) -> str:
        """Write its number of questions, and the baseline's if those are others."""
        is_apart = not self.condition.is_paired and self.n_baseline is not None
        return sample_size(n) + (f" against {self.n_baseline:,}" if is_apart else "")

    @property
    def caveats(self) -> list[Flag]:
        own, other, found = self.condition, self.baseline, []
        if own.metric == "exact_match" and "judge" in own.varied:
            found.append(Flag("exact match", is_doubt=False, only="page"))
        if not (own.is_paired or own is other):
            found.append(Flag("different questions"))
        if own.run_id != other.run_id:
            dates = f"{moment(own.started_at)} against {moment(other.started_at)}"
            found.append(Flag(dates, is_doubt=False))
        return found + doubts(own, other)

    @property
    def margin(self) -> float | None:
        """The margin, if it is held to one. Its interval is never rounded onto that."""
        is_held = self.condition.baseline_condition_id == self.baseline.condition_id
        return self.condition.margin if is_held else None

    @property
    def written(self) -> tuple[str, str]:
        """The gap and its interval."""
        return change(self.gap, self.margin) if self.gap else ("no score", "")


_Row = TypeVar("_Row", bound=Row)
_Value = TypeVar("_Value")


class Results:
    """The conditions of one setup that a report shows, and the views' rows for them."""

    def __init__(
        self, db: Snapshot, peers: list[ViewRow], shown: set[Key], rows_of: Callable[[str], Any]
    ) -> None:
        """`peers` are those shown and the setup's latest. `rows_of` runs a query on their runs."""
        self.db, self._rows_of = db, rows_of
        self._varied = frozenset(
            each.name for each in DIMENSIONS if len({row[each.name] for row in peers}) > 1
        )
        own = [typed(Condition, row | {"row": row}) for row in peers if _key(row) in shown]
        self._common_signs = common_signs(own)
        self._known = {_key(row): self._labelled(row) for row in peers}
        self._shown = {each.key for each in own}
        self.peers = list(self._known.values())
        self.is_of_logs, self.words = self.peers[0].is_of_logs, self.peers[0].words
        self.asked = [each for each in self.peers if each.key in self._shown]
        overruled = self.read(Correction, _DISPUTED) and self.read(Correction, _OVERRULED)
        self.overruled = {(each.condition.key, each.measure): each for each in overruled}
        self.scores = list(map(self._corrected, self.read(Score, "qa_run_accuracy")))
        self.conditions = [score.condition for score in self.scores]  # Those that have rows.
        self.is_long = has_many_languages(each.language for each in self.conditions)
        self.has_answerers = len({each.who for each in self.conditions}) > 1

    @property
    def latest(self) -> Condition:
        return max(self.conditions or self.asked, key=lambda each: each.started_at)

    @cached_property
    def has_reruns(self) -> bool:
        query = "select 1 from qa_conditions where not is_latest and $1 is not null limit 1"
        return bool(self._rows_of(query))

    def read(self, kind: type[_Row], source: str, *, either_side: bool = False) -> list[_Row]:
        return [typed(kind, row) for row in self.rows(source, either_side=either_side)]

    def rows(self, source: str, *, either_side: bool = False) -> list[ViewRow]:
        """Return a view's or a subquery's rows in order, each with its shown `condition`.

        With `either_side`, a comparison is also returned if only its `baseline` is shown.
        """
        others = " or list_contains($1, baseline_run_id)" if either_side else ""
        rows = self._rows_of(f"from {source} where list_contains($1, run_id){others}")
        sides = [(row, _key(row), _baseline_key(row)) for row in rows]
        kept = [s for s in sides if s[1] in self._shown or (either_side and s[2] in self._shown)]
        self._load({key for _, *keys in kept for key in keys})
        known = self._known
        linked = [
            self.shown(row) | {"condition": known[own], "baseline": known[other]}
            for row, own, other in kept
            if own in known and other in known
        ]
        return sorted(linked, key=lambda row: row["condition"].order)

    def shown(self, value: _Value) -> _Value:
        """Mask the personal data in a text or a row of any depth, if the setup's are a log's.

        `rows` does so for all that it returns. Any other query of rows' texts must call this.
        """
        found: Any = value
        match value if self.is_of_logs else None:
            case str(text):
                found = masked(text)
            case list(values):
                found = list(map(self.shown, values))
            case dict(values):
                found = {key: self.shown(each) for key, each in values.items()}
        return cast(_Value, found)

    def worst_first(self, harm: Callable[[Score], float] = lambda each: -each.rate) -> list[Score]:
        """Sort many languages by harm. A few keep their order, which is the same in every table."""
        return sorted(self.scores, key=harm, reverse=True) if self.is_long else self.scores

    def label(self, condition: Condition) -> Cell:
        who = condition.who if self.has_answerers else ""
        return Cell(condition.way, detail=who, flags=doubts(condition))

    def table(
        self,
        title: str,
        header: Sequence[str],
        rows: Sequence[tuple[Condition, Iterable[Cell | str | int | None]]],
        notes: Sequence[str] = (),
        *,
        view: str | None = None,
        only: Medium | None = None,
    ) -> Table:
        """Return a table by condition. Of many languages, the terminal has the first rows."""
        return Table(
            title,
            ["Language", *header],
            [row_of(self.label(condition), *cells) for condition, cells in rows],
            [*notes, stopped_note(own for own, _ in rows)],
            truncation=Truncation(view) if self.is_long else None,
            n_unfolded=12,
            only=only,
        )

    def labels_flag(self, own: Condition, measure: str) -> list[Flag]:
        return [CORRECTED] * ((own.key, measure) in self.overruled)

    def _corrected(self, score: Score) -> Score:
        def rate(judged: Estimate | None, measure: str) -> Estimate | None:
            own = self.overruled.get((score.condition.key, measure))
            return own.corrected._replace(n=judged.n) if own and judged else judged

        if (own := self.overruled.get((score.condition.key, "check:grounded"))) and score.invented:
            score = replace(score, invented=own.failed(score.invented))
        served, right = rate(score.served, "served"), rate(score.right, "check:correct")
        return replace(score, served=served, right=right)

    def _labelled(self, row: ViewRow) -> Condition:
        labels = {"row": row, "varied": self._varied, "common_signs": self._common_signs}
        twins = {"language_name": f"{row['language_name']} twins"} if row["has_only_twins"] else {}
        return typed(Condition, row | labels | twins)

    def _load(self, keys: set[Key]) -> None:
        """Read the conditions of earlier runs that some comparison refers to."""
        if run_ids := sorted({run_id for run_id, _ in keys - self._known.keys()}):
            rows = fetch(self.db, f"{_CONDITIONS} where list_contains(?, run_id)", run_ids)
            self._known = {_key(row): self._labelled(row) for row in rows} | self._known


def read_results(db: Snapshot, run_ids: Sequence[str] | None = None) -> dict[str, Results]:
    """Return by setup the results of some runs, or else each condition's latest."""
    rows = fetch(db, f"{_CONDITIONS} where is_latest or list_contains(?, run_id)", run_ids or [""])
    shown = {_key(row) for row in rows if run_ids is None or row["run_id"] in run_ids}
    behind = sorted({run_id for run_id, _ in shown}) or [""]
    rows_of = cache(lambda query: fetch(db, query, behind))  # Once for all setups.
    return {
        setup_id: Results(db, peers, shown, rows_of)
        for setup_id, peers in map_reduce(rows, lambda row: row["setup_id"]).items()
        if not shown.isdisjoint(map(_key, peers))
    }


def read_run(db: Snapshot, run_id: str) -> Results:
    """Narrow a snapshot to a run's setup, and return the run's results."""
    [run] = fetch(db, "select distinct setup_id from qa_conditions where run_id = ?", run_id)
    narrow_to_setups(db, [run["setup_id"]])
    return read_results(db, [run_id])[run["setup_id"]]


def narrow_to_setups(db: Snapshot, setup_ids: list[str]) -> None:
    """Spare a snapshot's views the conditions of all other setups."""
    db.narrow("qa_conditions", _OF_SETUPS, [setup_ids])


def stopped_note(rows: Iterable[Row | Condition]) -> str:
    """Return what a table says if a sample behind it stopped early. The page says it just once."""
    return either(terminal=STOPPED) if any(row.is_stopped_early for row in rows) else ""


def _key(row: ViewRow) -> Key:
    return row["run_id"], row["condition_id"]


def _baseline_key(row: ViewRow) -> Key:
    """Return the key of the condition that a row compares with, or else of its own."""
    if row.get("baseline_run_id"):
        return row["baseline_run_id"], row["baseline_condition_id"]
    return _key(row)
