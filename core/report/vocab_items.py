"""The page's tables of single vocabulary items, and how any row names its test and model."""

from dataclasses import dataclass, replace
from operator import itemgetter

from more_itertools import map_reduce

from langgap.core.report.cells import row_of, tokenizer_flags
from langgap.core.report.figures import counted, out_of
from langgap.core.report.rows import typed
from langgap.core.report.styled import joined, name, say
from langgap.core.summary import Cell, Flag, Table
from langgap.core.warehouse.database import fetch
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


def item_tables(db: Snapshot) -> list[Table]:
    db.keep("vocab_items")
    return [_failure_counts(db), _hard_items(db), _unique_errors(db), _meanings(db)]


def _failure_counts(db: Snapshot) -> Table:
    found, rows = fetch(db, _FAILURE_COUNTS), []
    columns = range(max((row["n_failures"] for row in found), default=0) + 1)
    for (_, is_word), own in map_reduce(found, itemgetter("setup_id", "is_word")).items():
        n_items = map_reduce(own, itemgetter("n_failures"), itemgetter("n_items"), sum)
        subject, n_models = typed(Subject, own[0]), own[0]["n_models"]
        detail = ("" if is_word is None else f"{_KEYS[is_word]}s, ") + counted(n_models, "model")
        label = Cell(name(subject.test), detail=detail, flags=subject.tags)
        rows.append(row_of(label, *(n_items.get(n, 0) if n <= n_models else "" for n in columns)))
    note = "How many items were failed by no model, by one, by two, and so on."
    return Table("Failures per item", ["Items", *map(str, columns)], rows, [note])


def _hard_items(db: Snapshot) -> Table:
    rows = []
    for row in fetch(db, _HARD):
        test = Cell(name(row["test"]), flags=typed(Subject, row).tags)
        failed_by = out_of(row["n_failures"], row["n_scored_models"])
        rows.append(row_of(name(row["text"]), _KEYS[row["is_word"]], test, failed_by))
    note = say(
        "Check their keys: a non-word may be a rare word after all. The view `vocab_hard_items` "
        "has all."
    )
    header = ["Item", "Key", "Test", "Failed by"]
    return Table("Items that most models fail", header, rows, [note], n_unfolded=10)


def _unique_errors(db: Snapshot) -> Table:
    header, rows = [*NAMES, "Items", "Such as"], []
    for row in fetch(db, _UNIQUE):
        examples = Cell(joined(map(name, row["examples"]), ", "), style="prose")
        rows.append(row_of(*typed(Subject, row).names(), row["n_items"], examples))
    return Table("Errors of one model alone", header, rows, n_unfolded=10, n_labels=2)


def _meanings(db: Snapshot) -> Table:
    rows = [
        [Cell(name(text), detail=name(test)), Cell(name(model)), Cell(name(reply), style="prose")]
        for test, model, text, reply in db.execute(_MEANINGS).fetchall()
    ]
    note = say("The opening of each reply. The view `vocab_results` has all, in full.")
    header = ["Non-word", "Model", "Reply"]
    return Table("Meanings given to non-words", header, rows, [note], n_unfolded=5)
