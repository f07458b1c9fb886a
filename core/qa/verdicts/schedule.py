"""Keep track of the rounds of a sample that grows until each condition has a verdict."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import replace

import pyarrow as pa

from langgap.core.qa.verdicts.boundaries import boundary_at, step_up
from langgap.core.qa.verdicts.looks import MAIN_LOOK, Contest, Standard, look_at
from langgap.core.qa.verdicts.stopping import Look, Policy, StopReason, next_size
from langgap.core.store.writer import Record
from langgap.core.warehouse.database import Scratch


class Schedule:
    """Keeps track of which questions each condition has been asked, and is to be asked next.

    A verdict hands its share of the risk to the others, so all are looked at together, once their
    answers are in. What is asked then depends on no timing, and a rerun asks the same.
    """

    def __init__(self, held: Standard, repeats: int) -> None:
        self._held, self._repeats = held, repeats
        self.contests: dict[str, Contest] = {}
        self.stops: dict[str, StopReason] = {}
        self.n_sharing = held.n_verdicts  # It only ever falls, so no verdict is taken back.
        self._looks: dict[str, dict[int, Look]] = {}  # The latest of each, by `n_sharing`.
        self._unused: dict[str, dict[int, Look]] = {}  # Taken since the last rows came in.
        self._asked: dict[str, set[str]] = defaultdict(set)
        self._awaited: dict[str, Counter[str]] = defaultdict(Counter)  # Rows, by item.
        self.results: dict[str, list[pa.Table]] = defaultdict(list)
        self._wanted: dict[str, list[str]] = defaultdict(list)
        # Returns a contest whose first so many questions exist, or that has no others.
        self.provide: Callable[[Contest, int], Contest] = lambda contest, _: contest

    def start(self, contest: Contest, size: int) -> None:
        """Start a condition, or have one go on that had stopped."""
        self.contests[contest.condition_id] = contest
        self.stops.pop(contest.condition_id, None)
        self.grow(contest, size)

    def grow(self, contest: Contest, size: int) -> None:
        """Want a condition's first questions, of its baseline too."""
        contest = self.provide(contest, size)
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
        self.results[condition_id].append(results)
        self._unused = {}
        self._awaited[condition_id] -= Counter(results["item_id"].to_pylist())

    def advance(self, db: Scratch, policy: Policy, untrusted: Container[str] = ()) -> bool:
        """Take a look if the round's answers are in, and return whether any has stopped."""
        due = [each.condition_id for each in self.due()]
        if not self._unused.keys() >= {*due}:
            # A query costs little more for the baselines too, whose turn may come next.
            self._unused = look_at(db, self._going(), self.results, self._held)
        return bool(due) and self.decide({e: self._unused.pop(e) for e in due}, policy, untrusted)

    def due(self) -> list[Contest]:
        """Return the conditions to look at now. A baseline waits until none needs it."""
        if any(self._awaited.values()):
            return []
        going = self._going()
        needed = {each.baseline_id for each in going}
        return [each for each in going if each.condition_id not in needed]

    def decide(
        self, looks: Mapping[str, dict[int, Look]], policy: Policy, untrusted: Container[str] = ()
    ) -> bool:
        """Have each of these conditions grow or stop, and return whether any has stopped."""
        self.share_risk(looks)
        going = self.contests.keys() - self.stops.keys()

        def may_settle(key: str, n_sharing: int) -> bool:
            if key in looks and isinstance(next_size(looks[key][n_sharing], policy), int):
                return True
            is_waiting = key in going and key not in looks and self._held.min_accuracy is not None
            return is_waiting or self._is_settled(key, n_sharing)

        # Those that could settle only together must not each give up alone.
        n_next = self._step_up(may_settle)
        for key, own in looks.items():
            contest = self.contests[key]
            look = replace(own[self.n_sharing], horizons=own[n_next].horizons)
            step = "untrusted_grader" if key in untrusted else next_size(look, policy)
            if isinstance(step, int):
                self.grow(contest, step)
            elif self.n_asked(contest) == len(contest.item_ids):
                self.stops[key] = "no_more_questions" if contest.is_whole else "max_sample"
            else:
                self.stops[key] = step if look.claims else "not_needed"
        for key, reason in self.stops.items():
            if reason == "cannot_settle" and self._looks[key][self.n_sharing].is_settled:
                self.stops[key] = "settled"
        return any(key in self.stops for key in looks)

    def share_risk(self, looks: Mapping[str, dict[int, Look]]) -> None:
        """Take in new looks, and hand the shares of the settled verdicts to the others."""
        self._looks |= looks
        self.n_sharing = self._step_up(self._is_settled)

    def last_look(self, condition_id: str) -> Look | None:
        return self._looks.get(condition_id, {}).get(self.n_sharing)

    def terms(self, contest: Contest) -> Record:
        """Return the stored columns that a condition's verdict rests on."""
        n_asked, n_main = self.n_asked(contest), contest.n_at_main_look
        boundary = vars(contest.boundary(n_asked, self.n_sharing, self._held))
        of_rounds = {
            "stop_reason": self.stops.get(contest.condition_id),
            "z_main": contest.boundary(n_main, self.n_sharing, self._held).z_low,
            "z_beyond": boundary_at(MAIN_LOOK * (1 + n_main // MAIN_LOOK), self.n_sharing).z_low,
            **contest.terms(n_asked),
        }
        return boundary | (of_rounds if self._held.is_sequential else {})

    def statuses(self, condition_id: str) -> Counter[str]:
        tables = self.results[condition_id]
        return Counter(status for table in tables for status in table["status"].to_pylist())

    @property
    def is_done(self) -> bool:
        return len(self.stops) == len(self.contests)

    def _going(self) -> list[Contest]:
        return [each for key, each in self.contests.items() if key not in self.stops]

    def _want(self, condition_id: str, item_ids: Iterable[str]) -> None:
        if new := [each for each in item_ids if each not in self._asked[condition_id]]:
            self._asked[condition_id].update(new)
            self._awaited[condition_id].update(dict.fromkeys(new, self._repeats))
            self._wanted[condition_id] += new

    def _step_up(self, counts: Callable[[str, int], bool]) -> int:
        found = step_up(self._held.n_verdicts, lambda n: sum(counts(e, n) for e in self.contests))
        return min(self.n_sharing, found)

    def _is_settled(self, key: str, n_sharing: int) -> bool:
        look = self._looks.get(key, {}).get(n_sharing)
        return bool(look and look.claims and look.is_settled)
