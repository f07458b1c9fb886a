"""Decide which of a study's questions are asked: all at once, or in rounds until a verdict."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence

import pyarrow as pa

from langgap.core.datasets.items import Item
from langgap.core.datasets.load import is_later_id
from langgap.core.grading.grader import CORRECT, GROUNDED
from langgap.core.qa.conditions import Condition
from langgap.core.qa.rows import QaShard, Row
from langgap.core.qa.study import QaStudy
from langgap.core.qa.verdicts.boundaries import boundary_once
from langgap.core.qa.verdicts.looks import (
    RESULTS,
    Contest,
    Standard,
    look_at,
    main_baseline_size,
    untrusted_checks,
)
from langgap.core.qa.verdicts.schedule import Schedule
from langgap.core.qa.verdicts.stopping import (
    SETTLING,
    Look,
    Policy,
    look_from,
)
from langgap.core.runs.study import Round
from langgap.core.store.writer import Record
from langgap.core.text.scripts import length
from langgap.core.warehouse.database import open_scratch

_UNWRITTEN = ""  # Among a contest's ids, it holds the place of a question that may yet be written.


class Sampler:
    """Asks a sample of a given size, all in one round."""

    def __init__(self, study: QaStudy) -> None:
        self._study = study
        self._held = standard_of(study)
        self._schedule = Schedule(self._held, study.options.repeats)
        self.going = study.conditions  # Those that the coming rounds may ask.
        self.new = study.conditions  # Those of them that have not been asked yet.
        self._judged: dict[Condition, set[str]] = defaultdict(set)  # Checks put to its judge.
        self._grounded: set[Condition] = set()  # Those with a reply that it found so.

    def first_rounds(self) -> Iterator[Round[Condition, Row]]:
        """Yield what is asked before the graders are audited."""
        return self._study.rounds()

    def later_rounds(self, planted: Sequence[Record]) -> Iterator[Round[Condition, Row]]:
        """Yield the rest, given the stored records of the audit."""
        return iter(())

    def offer(self, condition: Condition, results: Sequence[Record]) -> None:
        """Take in the stored records of a finished shard."""
        table = pa.Table.from_pylist(list(results), RESULTS)
        self._schedule.add(self._study.condition_id(condition), table)
        for check in (each for row in results for each in row["checks"] if each.get("call_ids")):
            self._judged[condition].add(check["name"])
            if check["name"] == GROUNDED and check["passed"]:
                self._grounded.add(condition)

    def asked(self) -> Mapping[Condition, Record]:
        """Return the conditions that were asked, each with what its verdict rests on."""
        study, schedule = self._study, self._schedule
        # A verdict against another run's baseline is not known yet, and keeps its share.
        held = [
            each for each in study.conditions if each in study.baselines or not study.baseline(each)
        ]
        if self._held.n_verdicts > 1 and held and not study.run.plan:
            contests = [_contest(study, each) for each in held]
            schedule.contests = {each.condition_id: each for each in contests}
            with open_scratch() as db:
                schedule.share_risk(look_at(db, contests, schedule.results, self._held))
        boundary = vars(boundary_once(schedule.n_sharing))
        return {each: {**self._verdict_basis(each), **boundary} for each in study.conditions}

    def _verdict_basis(self, condition: Condition) -> Record:
        is_held = not self._study.has_only_twins(condition)
        return vars(self._held) | {
            "min_accuracy": self._held.min_accuracy if is_held else None,
            "judged_checks": self._judged_checks(condition),
            "has_grounded_replies": condition in self._grounded,
        }

    def _judged_checks(self, condition: Condition) -> list[str]:
        """Return the checks that rest on a condition's grader."""
        judged = self._judged[condition] | {CORRECT}
        return [name for name in self._study.checklist.names if name in judged]


def open_sampler(study: QaStudy) -> Sampler:
    if not study.options.is_sequential:
        return Sampler(study)
    sampler = AutoSampler(study)
    sampler.enter(study.conditions, SETTLING)
    return sampler


def standard_of(study: QaStudy) -> Standard:
    options = study.options

    def gets_verdict(condition: Condition) -> bool:
        has_floor = options.min_accuracy is not None and not study.has_only_twins(condition)
        # In advice, a second model in the documents' language is compared too.
        return has_floor or not condition.is_home or condition in study.baselines

    n_verdicts = sum(map(gets_verdict, study.conditions))
    return Standard(options.margin, options.min_accuracy, max(1, n_verdicts), options.is_sequential)


def _contest(study: QaStudy, condition: Condition, n_to_come: int = 0) -> Contest:
    baseline = study.baselines.get(condition)
    own = {item.id: item for item in study.items(condition)}
    theirs = {item.id: item for item in study.items(baseline or condition)}
    unpaired = None if study.is_paired or not baseline else list(theirs)
    ids = [each for each in study.dataset.drawn_ids if each in own and (unpaired or each in theirs)]
    n_drawn, ids = len(ids), study.answerers[condition.model].within_reach(ids)
    # One side may have no more questions, although the other has.
    is_spent = len(ids) == min(len(own), len(theirs)) < study.options.max_sample
    if is_logged(study, condition):
        is_spent = len(ids) == study.n_available(condition)
    if baseline and unpaired and len(unpaired) < study.n_available(baseline):
        # No look may rest on a baseline that a higher --max-sample would make larger.
        is_spent &= len(unpaired) >= main_baseline_size(len(ids))
    # Advice stops writing where its results say so, and a file of answers may grow. A last look
    # at either end would be a fresh try.
    is_whole = study.dataset.is_whole or (is_spent and not study.dataset.n_unwritten)
    has_passages_left = not any(map(is_later_id, ids))
    unwritten = [_UNWRITTEN] * min(n_to_come, study.options.max_sample - len(ids))
    return Contest(
        study.condition_id(condition),
        study.condition_id(baseline) if baseline else None,
        ids + unwritten,
        n_passages=len({own[each].passage_id for each in ids}) + has_passages_left * len(unwritten),
        is_whole=is_whole and len(ids) == n_drawn,
        baseline_item_ids=unpaired,
        has_only_twins=study.has_only_twins(condition),
    )


def is_logged(study: QaStudy, condition: Condition) -> bool:
    """Return whether its questions come from a log, where each language has its own."""
    return not study.is_paired or study.has_only_twins(study.baselines.get(condition, condition))


class AutoSampler(Sampler):
    """Asks in rounds. Its conditions stop one by one, and may be entered so too."""

    def __init__(self, study: QaStudy, write: Callable[[int], None] | None = None) -> None:
        """`write` gives the study more questions, until it has so many or no more can be had."""
        super().__init__(study)
        self._write, self._schedule.provide = write, self._provide
        self._may_grow = study.options.is_sequential
        self._policy = SETTLING
        self.reply_sizes: dict[str, list[int]] = defaultdict(list)  # By answerer, by `length`.
        self._untrusted: set[tuple[str, str, str]] = set()  # Each a grader, language and check.
        self._conditions = {study.condition_id(each): each for each in study.conditions}

    def enter(self, conditions: list[Condition], policy: Policy) -> None:
        """Have the coming rounds ask these conditions, whose baselines must be among them."""
        study, options = self._study, self._study.options
        self.going = conditions
        self.new = [c for c in conditions if study.condition_id(c) not in self._schedule.contests]
        self._policy = policy.for_batches() if options.batch else policy
        for contest in map(self._contest, conditions):
            first = look_from(options.audit)
            self._schedule.start(contest, first if options.is_sequential else len(contest.item_ids))

    def first_rounds(self) -> Iterator[Round[Condition, Row]]:
        yield self._wanted()

    def later_rounds(self, planted: Sequence[Record]) -> Iterator[Round[Condition, Row]]:
        if plan := self._study.run.plan:
            plan.mark_least()
            for contest in self._schedule.contests.values():
                if contest.baseline_id or self._held.min_accuracy is not None:
                    self._schedule.grow(contest, len(contest.item_ids))
            yield self._wanted()
        else:
            yield Round(self._as_results_come(planted), n_rows=None)

    def last_look(self, condition: Condition) -> Look | None:
        return self._schedule.last_look(self._study.condition_id(condition))

    def lacks_test(self, condition: Condition) -> bool:
        """Whether too much of its test is lost for a verdict. Only a direct route tells that."""
        statuses = self._schedule.statuses(self._study.condition_id(condition))
        # A grader of words cannot score gold answers that are in another language.
        n_lost = statuses["translation_failed"] + statuses["no_verdict"] * condition.is_lexical
        look = self.last_look(condition)
        is_hopeless = bool(look and look.is_hopelessly_unscored)
        return condition.route.is_direct and is_hopeless and n_lost > statuses.total() / 10

    def is_untrusted(self, condition: Condition) -> bool:
        """Whether its grader, or its baseline's, has failed the audit on a check that it made."""
        sides = condition, self._study.baselines.get(condition, condition)
        return any(
            (side.judge, side.language, check) in self._untrusted
            for side in sides
            for check in self._judged_checks(side)
        )

    def offer(self, condition: Condition, results: Sequence[Record]) -> None:
        super().offer(condition, results)
        replies = filter(None, (each["model_answer"] for each in results))
        self.reply_sizes[condition.model] += (length(str(each)) for each in replies)

    def asked(self) -> Mapping[Condition, Record]:
        contests = {self._conditions[key]: each for key, each in self._schedule.contests.items()}
        return {
            condition: {**self._verdict_basis(condition), **self._schedule.terms(contest)}
            for condition, contest in contests.items()
        }

    def _as_results_come(self, planted: Sequence[Record]) -> Iterator[QaShard | None]:
        with open_scratch() as db:
            self._untrusted = untrusted_checks(db, planted) if planted else set()
            untrusted = {key for key, each in self._conditions.items() if self.is_untrusted(each)}
            waiting: deque[QaShard | None] = deque()
            while not self._schedule.is_done:
                # A baseline may stop right after the last that needed it.
                if not self._schedule.advance(db, self._policy, untrusted):
                    waiting.extend(self._wanted().shards)
                    # If no more questions could be written, the look just taken was the last.
                    if waiting or not self._schedule.due():
                        yield waiting.popleft() if waiting else None

    def _contest(self, condition: Condition) -> Contest:
        return _contest(self._study, condition, self._study.dataset.n_unwritten * self._may_grow)

    def _provide(self, contest: Contest, size: int) -> Contest:
        """Have the questions written that a contest is about to be asked, and renew all."""
        contests, key, write = self._schedule.contests, contest.condition_id, self._write
        while _UNWRITTEN in contests[key].item_ids[:size]:
            if write:
                write(size)
            else:
                self._may_grow = False
            write = None
            contests.update({each: self._contest(self._conditions[each]) for each in contests})
        return contests[key]

    def _wanted(self) -> Round[Condition, Row]:
        wanted: dict[Condition, list[Item]] = {}
        for key, ids in self._schedule.take_wanted().items():
            condition = self._conditions[key]
            wanted[condition] = [self._study.by_id[condition.item_language][each] for each in ids]
        return self._study.asking(wanted)
