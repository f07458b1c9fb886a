"""Keep track of the rounds of a sample that grows until each condition has a verdict."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable

import pyarrow as pa

from langgap.core.qa.verdicts.looks import Contest, Standard, look_at
from langgap.core.qa.verdicts.stopping import Look, Policy, StopReason, next_size
from langgap.core.warehouse.database import Scratch


class Schedule:
    """Keeps track of which questions each condition has been asked, and is to be asked next.

    Each condition moves on by itself, as soon as it and its baseline have answered its questions.
    What it is asked depends on those answers alone, not on their timing, so a rerun asks the same.
    """

    def __init__(self, held: Standard, repeats: int) -> None:
        self._held, self._repeats = held, repeats
        self.contests: dict[str, Contest] = {}
        self.stops: dict[str, StopReason] = {}
        self.looks: dict[str, Look] = {}  # The latest of each.
        self._asked: dict[str, set[str]] = defaultdict(set)
        self._awaited: dict[str, Counter[str]] = defaultdict(Counter)  # Rows, by item.
        self._results: dict[str, list[pa.Table]] = defaultdict(list)
        self._wanted: dict[str, list[str]] = defaultdict(list)

    def start(self, contest: Contest, size: int) -> None:
        """Start a condition, or have one go on that had stopped."""
        self.contests[contest.condition_id] = contest
        self.stops.pop(contest.condition_id, None)
        self.grow(contest, size)

    def grow(self, contest: Contest, size: int) -> None:
        """Want a condition's first questions, of its baseline too."""
        if not contest.has_only_twins:
            self._want(contest.condition_id, contest.item_ids[:size])
        if contest.baseline_id:
            self._want(contest.baseline_id, contest.asked_of_baseline(self.n_asked(contest)))

    def n_asked(self, contest: Contest) -> int:
        return len(self._asked[contest.condition_id])

    def take_wanted(self) -> dict[str, list[str]]:
        """Return the items that are newly wanted, by condition."""
        wanted, self._wanted = self._wanted, defaultdict(list)
        return wanted

    def add(self, condition_id: str, results: pa.Table) -> None:
        """Take in finished rows, as a table of `RESULTS`."""
        self._results[condition_id].append(results)
        self._awaited[condition_id] -= Counter(results["item_id"].to_pylist())

    def advance(self, db: Scratch, policy: Policy, untrusted: Container[str] = ()) -> bool:
        """Look at each condition whose answers are in, and return whether any has stopped."""
        going = [each for key, each in self.contests.items() if key not in self.stops]
        needed = {each.baseline_id for each in going}
        due = [each for each in going if each.condition_id not in needed and self._is_in(each)]
        self.looks |= look_at(db, due, self._results, self._held) if due else {}
        for contest in due:
            key, look = contest.condition_id, self.looks[contest.condition_id]
            step = "untrusted_grader" if key in untrusted else next_size(look, policy)
            if isinstance(step, int):
                self.grow(contest, step)
            elif self.n_asked(contest) == len(contest.item_ids):
                self.stops[key] = "no_more_questions" if contest.is_whole else "max_sample"
            else:
                self.stops[key] = step if look.claims else "not_needed"
        return any(each.condition_id in self.stops for each in due)

    def statuses(self, condition_id: str) -> Counter[str]:
        tables = self._results[condition_id]
        return Counter(status for table in tables for status in table["status"].to_pylist())

    @property
    def is_done(self) -> bool:
        return len(self.stops) == len(self.contests)

    def _want(self, condition_id: str, item_ids: Iterable[str]) -> None:
        if new := [each for each in item_ids if each not in self._asked[condition_id]]:
            self._asked[condition_id].update(new)
            self._awaited[condition_id].update(dict.fromkeys(new, self._repeats))
            self._wanted[condition_id] += new

    def _is_in(self, contest: Contest) -> bool:
        own = contest.condition_id
        theirs = self._awaited[contest.baseline_id or own]
        needed = contest.asked_of_baseline(self.n_asked(contest))
        return not self._awaited[own] and theirs.keys().isdisjoint(needed)
