"""The page's tables of single vocabulary items, and how any row names its test and model."""

from dataclasses import dataclass, replace
from operator import attrgetter

from more_itertools import map_reduce

from langgap.core.report.figures import counted, number
from langgap.core.report.findings import tokenizer_flags
from langgap.core.report.rows import fetch_as
from langgap.core.report.styled import joined, name, say
from langgap.core.summary import Cell, Flag, Table
from langgap.core.warehouse.engine import Snapshot

NAMES = ("Test", "Model")
_MOST_ITEMS = 200
_KEYS = {True: "word", False: "non-word", None: ""}
_FAILURE_COUNTS = """
    from vocab_failure_counts where n_models > 1
    order by test, scoring, is_rotated, setup_id, is_word desc, n_failures
"""
_HARD = f"""
    from vocab_hard_items
    order by n_failures / n_scored_models desc, n_failures desc, test, item_id
    limit {_MOST_ITEMS}
"""
_UNIQUE = """
    select
        test, model, scoring, is_rotated, count(*) as n_items,
        list(text order by text)[:8] as examples
    from vocab_unique_errors group by setup_id, test, model, scoring, is_rotated order by all
"""
_MEANINGS = f"""
    select test, model, text, left(meaning, 400) as meaning
    from vocab_results
    semi join (from vocab_conditions where is_latest) using (run_id, condition_id)
    where meaning is not null
    order by row_number() over (partition by condition_id order by item_id), test, model
    limit {_MOST_ITEMS}
"""


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What a row of a vocabulary view is about. A view over all models has no `model`."""

    test: str
    scoring: str
    is_rotated: bool
    model: str = ""
    judge: str | None = None
    is_outdated: bool = False
    unreadable_share: float | None = None

    @property
    def ways(self) -> list[str]:
        return ["by likelihood"] * (self.scoring == "likelihood") + ["rotated"] * self.is_rotated

    @property
    def who(self) -> str:
        model = name(self.model)
        return say("{} ({})", model, ", ".join(self.ways)) if self.ways else model

    @property
    def doubts(self) -> list[Flag]:
        edited = [Flag("test edited since")] if self.is_outdated else []
        return edited + tokenizer_flags(self.unreadable_share)

    @property
    def tags(self) -> list[Flag]:
        """Return what sets it apart on a page of many runs."""
        texts = [*self.ways, f"judge: {self.judge}"] if self.judge else self.ways
        flags = [Flag(text, is_doubt=False) for text in texts] + self.doubts
        return [replace(flag, only="page") for flag in flags]

    def names(self) -> list[Cell]:
        """Return the cells under `NAMES`."""
        return [Cell(name(self.test)), Cell(name(self.model), flags=self.tags)]


@dataclass(frozen=True, kw_only=True)
class _FailureCount(Subject):
    setup_id: str
    is_word: bool | None
    n_models: int
    n_failures: int
    n_items: int


@dataclass(frozen=True, kw_only=True)
class _HardItem(Subject):
    text: str
    is_word: bool | None
    n_failures: int
    n_scored_models: int


@dataclass(frozen=True, kw_only=True)
class _UniqueErrors(Subject):
    n_items: int
    examples: list[str]


def item_tables(db: Snapshot) -> list[Table]:
    db.keep("vocab_items")
    meanings = [
        [Cell(name(text), detail=name(test)), Cell(name(model)), Cell(name(reply), style="prose")]
        for test, model, text, reply in db.execute(_MEANINGS).fetchall()
    ]
    note = say("The opening of each reply. The view `vocab_results` has all, in full.")
    header = ["Non-word", "Model", "Reply"]
    return [
        _failure_counts(fetch_as(db, _FailureCount, _FAILURE_COUNTS)),
        _hard_items(fetch_as(db, _HardItem, _HARD)),
        _unique_errors(fetch_as(db, _UniqueErrors, _UNIQUE)),
        Table("Meanings given to non-words", header, meanings, [note], n_unfolded=5),
    ]


def _failure_counts(found: list[_FailureCount]) -> Table:
    columns = range(max((each.n_failures for each in found), default=0) + 1)
    rows = []
    for own in map_reduce(found, attrgetter("setup_id", "is_word")).values():
        first, n_items = own[0], map_reduce(own, lambda e: e.n_failures, lambda e: e.n_items, sum)
        kind = "" if first.is_word is None else f"{_KEYS[first.is_word]}s, "
        label = Cell(
            name(first.test), detail=kind + counted(first.n_models, "model"), flags=first.tags
        )
        counts = (number(n_items.get(n, 0)) if n <= first.n_models else "" for n in columns)
        rows.append([label, *map(Cell, counts)])
    note = "How many items were failed by no model, by one, by two, and so on."
    return Table("Failures per item", ["Items", *map(str, columns)], rows, [note])


def _hard_items(found: list[_HardItem]) -> Table:
    rows = [
        [
            Cell(name(each.text)),
            Cell(_KEYS[each.is_word]),
            Cell(name(each.test), flags=each.tags),
            Cell(f"{each.n_failures} of {each.n_scored_models}"),
        ]
        for each in found
    ]
    note = say(
        "Check their keys: a non-word may be a rare word after all. The view `vocab_hard_items` "
        "has all."
    )
    header = ["Item", "Key", "Test", "Failed by"]
    return Table("Items that most models fail", header, rows, [note], n_unfolded=10)


def _unique_errors(found: list[_UniqueErrors]) -> Table:
    rows = [
        [
            *each.names(),
            Cell(number(each.n_items)),
            Cell(joined(map(name, each.examples), ", "), style="prose"),
        ]
        for each in found
    ]
    header = [*NAMES, "Items", "Such as"]
    return Table("Errors of one model alone", header, rows, n_unfolded=10, n_labels=2)
