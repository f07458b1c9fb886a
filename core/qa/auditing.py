"""The audit stage: have each judge decide planted answers, in each language that it judged."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, islice
from operator import attrgetter

from more_itertools import unique_everseen

from langgap.core.calls.progress import Job
from langgap.core.files.digest import fingerprint
from langgap.core.grading.grader import (
    ANSWERED,
    CORRECT,
    DECLINED,
    GROUNDED,
    Verdict,
    Verdicts,
    panel_key,
    vote_records,
)
from langgap.core.grading.planting import (
    OF_DECLINES,
    Kind,
    Planted,
    Seed,
    counterexample,
    deny,
    plant,
    plant_answered,
    plant_decline_test,
    plant_grounded,
    plant_most,
    with_sentence,
)
from langgap.core.grading.spec import CONTAINS
from langgap.core.models.model import Status
from langgap.core.qa.conditions import Condition
from langgap.core.qa.rows import QaShard
from langgap.core.qa.seeds import decline_test, is_doubtful, seed_of
from langgap.core.qa.study import QaStudy
from langgap.core.runs.options import EMBEDDED_MODEL
from langgap.core.runs.study import PlainCondition, Round, Shard
from langgap.core.store.writer import Record

SPARE_SEEDS = 40  # Further questions whose answers may serve as wrong ones.
_MOST_DOUBTFUL = 0.01  # The share of a condition's rows that a weak grader may pass in doubt.
_PLANTS_PER_FACT = 4  # Apart from the gold answer itself, which may cost no call.
_KEPT_FOR_GROUNDED = 2  # Plants: an invented sentence and a quotation.
_UNDECIDED = Verdict(None, ())

_Rank = tuple[int | str, ...]
_Name = tuple[str, Kind, str, str]  # A plant's check, kind, question and answer.


@dataclass(frozen=True, slots=True)
class Probe:
    """A planted answer, and what its grader has said of it."""

    planted: Planted
    verdict: Verdict = _UNDECIDED

    @property
    def status(self) -> Status:
        return "no_verdict" if self.verdict.judges_own is None else "ok"


AuditShard = Shard[PlainCondition, Probe]


class Audit:
    """Plants faults in replies of this run that passed, for each judge, language and check.

    A short answer, or a weak grader's, is audited with answers made from its gold, which even a
    translated test has.

    Every judge must refuse a reply that names the gold answer and denies it. `contains` and the
    embedded model are known not to, so they get such replies only once they have passed real ones
    that may be denials. On short answers they stay of use.

    Where scores rest on it, a judge must also tell a decline from an answer. One that took all
    replies for the same would hide who invents.
    """

    def __init__(self, study: QaStudy) -> None:
        self._study = study
        # All by judge and language. The seeds on offer are then by check, and by rank.
        self._seeds: dict[PlainCondition, dict[str, dict[_Rank, Seed]]] = defaultdict(dict)
        self._chosen: dict[tuple[PlainCondition, str], list[Seed]] = defaultdict(list)
        self._needs_denials: set[PlainCondition] = set()
        self._decline_tests: dict[PlainCondition, set[Kind | None]] = defaultdict(set)
        self._answer_plants: dict[PlainCondition, dict[str, list[Planted]]] = defaultdict(dict)
        self._added: dict[PlainCondition, dict[_Name, Planted]] = defaultdict(dict)
        self._n_rows: Counter[Condition] = Counter()
        self._n_doubtful: Counter[Condition] = Counter()
        self.planted: list[Record] = []  # As stored.

    def offer(self, shard: QaShard) -> None:
        """Keep a few of a shard's questions: the same, whatever the order of the shards."""
        study, condition, size = self._study, shard.condition, self._study.options.audit
        if not (condition.judge and size):
            return
        key = PlainCondition(condition.language, condition.judge)
        members = set(study.grader_spec(condition.judge).members)
        if members <= {CONTAINS, EMBEDDED_MODEL}:
            self._n_rows[condition] += len(shard.rows) * shard.n_alike
            self._n_doubtful[condition] += sum(
                is_doubtful(condition, row, members) for row in shard.rows
            )
        else:
            self._needs_denials.add(key)
        if study.options.may_decline and members != {CONTAINS}:
            tests = (decline_test(condition, row) for row in shard.rows)
            self._decline_tests[key].update(OF_DECLINES if study.run.plan else tests)
        origin = (
            condition.item_language != condition.language,
            condition.translation,
            condition.translator or "",
            condition.model,
            condition.wording or "",
        )
        tie_breaker = study.condition_id(condition)
        for check in (name for name in self._checks(key) if len(self._chosen[key, name]) < size):
            seeds = self._seeds[key].get(check, {})
            for row in shard.rows:
                if seed := seed_of(study, condition, row, check):
                    order = seed.has_passed is False  # A plan takes a reply to come as passed.
                    seeds[order, row.repeat, *origin, fingerprint(row.item.id), tie_breaker] = seed
            # A question counts once, however many conditions were asked it.
            best = unique_everseen(sorted(seeds.items()), lambda each: each[1].item_id)
            self._seeds[key][check] = dict(islice(best, size + SPARE_SEEDS))

    def needs_seeds(self, condition: Condition) -> bool:
        """Return whether a condition's rows may yet be chosen to plant in."""
        key, size = (
            PlainCondition(condition.language, condition.judge or ""),
            self._study.options.audit,
        )
        return bool(key.model) and any(len(self._chosen[key, e]) < size for e in self._checks(key))

    def rounds(self) -> Iterator[Round[PlainCondition, Probe]]:
        """Yield what each grader's audit still lacks, in each language."""
        for condition, n_doubtful in self._n_doubtful.items():
            if n_doubtful > _MOST_DOUBTFUL * self._n_rows[condition]:
                self._needs_denials.add(PlainCondition(condition.language, str(condition.judge)))
        probes = {
            key: list(map(Probe, self._new_plants(key)))
            for key in sorted(self._seeds, key=attrgetter("model", "language"))
        }
        if any(probes.values()):
            yield self._study.round_of(probes, is_tallied=False)

    def _checks(self, key: PlainCondition) -> list[str]:
        """Return the checks that can be audited in a language."""
        checklist = self._study.checklist
        rules = [n for n, rule in checklist.rules.items() if counterexample(n, rule, key.language)]
        return [name for name in (CORRECT, ANSWERED, GROUNDED, *rules) if name in checklist]

    def _new_plants(self, key: PlainCondition) -> list[Planted]:
        """Return the plants not yet asked that there is room for, taking each kind in turn."""
        added = self._added[key]
        plants = [each for check in self._seeds[key] for each in self._plants(key, check)]
        turns: dict[tuple[str, Kind], Iterator[int]] = defaultdict(count)
        named = {(p.check, p.kind, p.seed.item_id, p.answer): p for p in plants}
        in_turn = sorted(named, key=lambda name: next(turns[name[:2]]))
        new = [name for name in in_turn if name not in added]
        rationed = [name for name in new if _is_rationed(named[name])]
        left_out = set(rationed[self._room(key, plants) :])
        new_plants = {name: named[name] for name in new if name not in left_out}
        added |= new_plants
        return list(new_plants.values())

    def _plants(self, key: PlainCondition, check: str) -> Iterator[Planted]:
        """Choose a check's seeds, if it has too few, and yield all that they can be given."""
        chosen, language = self._chosen[key, check], key.language
        seeds = [*chosen, *self._seeds[key][check].values()]
        pool = list(unique_everseen(seeds, attrgetter("item_id")))
        chosen += pool[len(chosen) : self._study.options.audit]
        for seed in chosen:
            if check == ANSWERED:
                yield from plant_answered(seed, language)
            elif seed.has_passed is None:
                yield from plant_most(seed, check, language)
            elif check == GROUNDED:
                yield from plant_grounded(seed, language)
            elif check != CORRECT:
                sentence = counterexample(check, self._study.checklist.rules[check], language)
                yield with_sentence(seed, str(sentence), "broken_rule", check)
            else:
                if seed.item_id not in (answers := self._answer_plants[key]):
                    answers[seed.item_id] = plant(seed, pool, language)
                yield from answers[seed.item_id]
                if key in self._needs_denials:
                    yield deny(seed, language)
            tests = self._decline_tests[key] if check == CORRECT else ()
            yield from (plant_decline_test(seed, kind) for kind in OF_DECLINES if kind in tests)

    def _room(self, key: PlainCondition, plants: list[Planted]) -> int:
        """Return how many more plants a test of short answers gets: four for each question.

        So a few replies that are sentences share the audit's calls, and add none. With --sample
        auto, two are kept for `grounded` in case the first such reply comes in a later round.
        """
        study, seeds, added = self._study, self._chosen[key, CORRECT], self._added[key].values()
        is_unknown = any(each.seed.has_passed is None for each in plants)
        if is_unknown or 2 * sum(each.has_points for each in seeds) >= len(seeds):
            return len(plants)
        room = _PLANTS_PER_FACT * len(seeds) - sum(map(_is_rationed, added))
        if any(each.kind == "invented" for each in added) or GROUNDED not in study.checklist:
            return max(room, 0)
        if any(each.kind == "invented" for each in plants):
            return max(room, _KEPT_FOR_GROUNDED)
        has_more_rounds = study.options.is_sequential and not study.run.plan
        is_kept = has_more_rounds and len(seeds) > _KEPT_FOR_GROUNDED
        if is_kept and study.grader(key.model).can_check(GROUNDED):
            room -= _KEPT_FOR_GROUNDED
        return max(room, 0)

    def store(self, shard: AuditShard) -> None:
        judge, language = shard.condition.model, shard.condition.language
        writer, panel = self._study.run.writer, panel_key(self._study.grader_spec(judge), language)
        # The judge is never asked about an exact match, which would hide half its false rejects.
        asked = (probe for probe in shard.rows if probe.verdict.basis != "exact_match")
        records = [{"judge": judge, "language": language, **_record(probe)} for probe in asked]
        writer.add("planted_answers", records)
        self.planted += records
        for probe in shard.rows:
            case = {**panel, **_case(probe)}
            writer.add("judge_votes", vote_records(probe.verdict.votes, "planted", case))


def audit_shard(study: QaStudy, shard: AuditShard, job: Job) -> AuditShard:
    cases = [probe.planted.case for probe in shard.rows]
    found = study.grader(shard.condition.model).decide(cases, job)
    return replace(shard, rows=list(map(_decided, shard.rows, found)))


def _decided(probe: Probe, verdicts: Verdicts) -> Probe:
    """Give a probe its verdict. A test of declines is accepted if it is taken for an answer."""
    if probe.planted.kind not in OF_DECLINES:
        return replace(probe, verdict=verdicts.get(probe.planted.check, probe.verdict))
    said = verdicts.get(DECLINED, probe.verdict)
    is_answer = None if said.is_yes is None else not said.is_yes
    return replace(probe, verdict=replace(said, is_yes=is_answer, votes=()))


def _is_rationed(planted: Planted) -> bool:
    return planted.kind not in ("gold", "broken_rule", *OF_DECLINES)


def _case(probe: Probe) -> Record:
    planted = probe.planted
    question = planted.follow_up or planted.seed.question
    return {"item_id": planted.seed.item_id, "question": question, "answer": planted.answer}


def _record(probe: Probe) -> Record:
    return {
        **_case(probe),
        "check_name": probe.planted.check,
        "is_in_reply": probe.planted.is_in_reply,
        "kind": probe.planted.kind,
        "gold_answers": probe.planted.case.gold_answers,
        "is_right": probe.planted.is_right,
        "is_accepted": probe.verdict.judges_own,
        "judge_call_ids": probe.verdict.call_ids,
    }
