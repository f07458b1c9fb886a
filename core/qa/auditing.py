"""The audit stage: have each judge decide planted answers, in each language that it judged."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice
from operator import attrgetter

from more_itertools import locate, sliding_window, unique_everseen

from langgap.core.calls.progress import Job
from langgap.core.files.digest import fingerprint
from langgap.core.grading.grader import (
    CORRECT,
    DECLINED,
    GROUNDED,
    Case,
    Probe,
    decide_probes,
    panel_key,
    vote_records,
)
from langgap.core.grading.lexical import tokens
from langgap.core.grading.planting import (
    OF_DECLINES,
    Kind,
    Planted,
    Seed,
    counterexample,
    deny,
    may_deny,
    plant,
    plant_grounded,
    plant_most,
    reply_of,
    with_sentence,
)
from langgap.core.grading.spec import CONTAINS
from langgap.core.qa.checks.grounded import is_bare
from langgap.core.qa.conditions import Condition
from langgap.core.qa.rows import QaShard, Row, user_question
from langgap.core.qa.study import QaStudy
from langgap.core.runs.options import EMBEDDED_MODEL
from langgap.core.runs.study import PlainCondition, Round, Shard
from langgap.core.store.writer import Record

_SPARE_SEEDS = 40  # Further questions whose answers may serve as wrong ones.
_MOST_DOUBTFUL = 0.01  # The share of a condition's rows that a weak grader may pass in doubt.
_SHORTEST_COPY = 4
_MOST_ADDED = 3  # Tokens beyond the gold answer's, in what is still a short answer.
_PLANTS_PER_FACT = 4  # Apart from the gold answer itself, which may cost no call.
_KEPT = 2  # Plants: an invented sentence and a quotation.

_Rank = tuple[int | str, ...]
_Name = tuple[str, Kind, str, str]  # A plant's check, kind, question and answer.
AuditShard = Shard[PlainCondition, Probe[Planted]]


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
        self._seeds: dict[PlainCondition, dict[str, dict[_Rank, Seed]]] = defaultdict(dict)
        self._chosen: dict[tuple[PlainCondition, str], list[Seed]] = defaultdict(list)
        self._needs_denials: set[PlainCondition] = set()
        self._decline_tests: dict[PlainCondition, set[Kind | None]] = defaultdict(set)
        self._answers: dict[PlainCondition, dict[str, list[Planted]]] = defaultdict(dict)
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
            self._n_rows[condition] += len(shard.rows)
            self._n_doubtful[condition] += sum(
                _is_doubtful(condition, row, members) for row in shard.rows
            )
        else:
            self._needs_denials.add(key)
        if study.options.may_decline and members != {CONTAINS}:
            tests = (_decline_test(condition, row) for row in shard.rows)
            self._decline_tests[key].update(OF_DECLINES if study.run.plan else tests)
        origin = (
            condition.item_language != condition.language,
            condition.translation,
            condition.translator or "",
            condition.model,
            condition.wording or "",
        )
        last = study.condition_id(condition)
        for check in (name for name in self._checks(key) if len(self._chosen[key, name]) < size):
            seeds = self._seeds[key].get(check, {})
            for row in shard.rows:
                if seed := _seed(study, condition, row, check):
                    order = (None, True, False).index(seed.has_passed)
                    seeds[order, row.repeat, *origin, fingerprint(row.item.id), last] = seed
            # A question counts once, however many conditions were asked it.
            best = unique_everseen(sorted(seeds.items()), lambda each: each[1].item_id)
            self._seeds[key][check] = dict(islice(best, size + _SPARE_SEEDS))

    def rounds(self) -> Iterator[Round[PlainCondition, Probe[Planted]]]:
        """Yield what each grader's audit still lacks, in each language."""
        for condition, n_doubtful in self._n_doubtful.items():
            if n_doubtful > _MOST_DOUBTFUL * self._n_rows[condition]:
                self._needs_denials.add(PlainCondition(condition.language, str(condition.judge)))
        probes = {
            key: [_probe(each) for each in self._new_plants(key)]
            for key in sorted(self._seeds, key=attrgetter("model", "language"))
        }
        if any(probes.values()):
            yield self._study.round_of(probes, is_tallied=False)

    def _checks(self, key: PlainCondition) -> list[str]:
        """Return the checks that can be audited in a language."""
        checklist = self._study.checklist
        rules = [n for n, rule in checklist.rules.items() if counterexample(n, rule, key.language)]
        return [name for name in (CORRECT, GROUNDED, *rules) if name in checklist]

    def _new_plants(self, key: PlainCondition) -> list[Planted]:
        added = self._added[key]
        plants = [each for check in self._seeds[key] for each in self._plants(key, check)]
        # A plant's turn is how many of its kind come before it.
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
            if seed.has_passed is None:
                yield from plant_most(seed, check, language)
            elif check == GROUNDED:
                yield from plant_grounded(seed, language)
            elif check != CORRECT:
                sentence = counterexample(check, self._study.checklist.rules[check], language)
                yield with_sentence(seed, str(sentence), "broken_rule", check)
            else:
                if seed.item_id not in (answers := self._answers[key]):
                    answers[seed.item_id] = plant(seed, pool, language)
                yield from answers[seed.item_id]
                yield from [deny(seed, language)] if key in self._needs_denials else ()
            tests = self._decline_tests[key] if check == CORRECT else ()
            yield from (reply_of(seed, kind) for kind in OF_DECLINES if kind in tests)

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
            return max(room, _KEPT)
        is_kept = study.options.is_sequential and not study.run.plan and len(seeds) > _KEPT
        return max(room - _KEPT * (is_kept and study.grader(key.model).can_check(GROUNDED)), 0)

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
    rows = decide_probes(study.grader(shard.condition.model), shard.rows, job)
    return replace(shard, rows=[_as_answer(row) if row.check == DECLINED else row for row in rows])


def _is_rationed(planted: Planted) -> bool:
    return planted.kind not in ("gold", "broken_rule", *OF_DECLINES)


def _probe(planted: Planted) -> Probe[Planted]:
    if planted.kind in OF_DECLINES:
        return Probe(planted, replace(planted.case, checks=(DECLINED,)), check=DECLINED)
    return Probe(planted, planted.case, check=planted.check)


def _as_answer(probe: Probe[Planted]) -> Probe[Planted]:
    said = probe.verdict
    is_answer = None if said.is_yes is None else not said.is_yes
    return replace(probe, verdict=replace(said, is_yes=is_answer, votes=()))


def _decline_test(condition: Condition, row: Row) -> Kind | None:
    """Return what to plant if a row's score rests on the judge's word on whether it declines."""
    said = next((step.output for step in row.steps if step.name == "judge"), None)
    if said not in (None, "declines") and row.item.is_unanswerable:
        reply = Case(row.question, (), row.model_answer or "")
        return "decline" if may_deny(reply, condition.model_language) else None
    return "no_decline" if said == "declines" else None


def _case(probe: Probe[Planted]) -> Record:
    case = probe.case
    return {"item_id": probe.known.seed.item_id, "question": case.question, "answer": case.answer}


def _record(probe: Probe[Planted]) -> Record:
    return {
        **_case(probe),
        "check_name": probe.known.check,
        "is_in_reply": probe.known.is_in_reply,
        "kind": probe.known.kind,
        "gold_answers": probe.case.gold_answers,
        "is_right": probe.known.is_right,
        "is_accepted": probe.verdict.judges_own,
        "judge_call_ids": probe.verdict.call_ids,
    }


def _seed(study: QaStudy, condition: Condition, row: Row, check: str) -> Seed | None:
    """Return what a row gives to plant in for a check, if anything."""
    if check != CORRECT and not (row.case and (check in row.case.checks or study.run.plan)):
        return None
    reply = row.answer if row.gold_language and row.passed(CORRECT) else None
    seed = Seed(
        row.item.id, user_question(condition, row), row.gold_answers, row.gold_language, reply
    )
    if check == CORRECT and not _has_golds(condition, row):
        return None
    has_passed = row.passed(check) or (
        None if study.run.plan and row.passed(check) is None else False
    )
    # Even a reply that failed `grounded` has sources to quote.
    if row.case and (has_passed is not False or check == GROUNDED):
        checks = tuple(name for name in row.case.checks if name != DECLINED)
        real = replace(row.case, repeat=0, checks=checks)
        if check in checks and (check != CORRECT or _is_whole(study, condition, row, seed)):
            return replace(seed, real=real, has_passed=has_passed)
        if check == GROUNDED and row.is_planned and _is_whole(study, condition, row, seed):
            real = replace(real, checks=(*checks, check), sources=(row.context,))
            return replace(seed, real=real, has_passed=None)
    return seed if check == CORRECT else None


def _is_whole(study: QaStudy, condition: Condition, row: Row, seed: Seed) -> bool:
    """Return whether a strong judge gets a reply that is, or may be, more than a short answer."""
    if study.prompts.has_own_judge or not study.grader(str(condition.judge)).can_check(GROUNDED):
        return False
    if seed.has_points:
        return True
    if row.is_planned:
        return study.answerers[condition.model].writes_at_length(condition)
    return not is_bare(row, condition.language)


def _has_golds(condition: Condition, row: Row) -> bool:
    """Return whether the row has a question in its user's language, and golds for its grader."""
    if row.repeat or (condition.is_lexical and row.gold_language):
        return False
    is_own = row.item.language == condition.language
    return bool(row.gold_answers) and (is_own or row.status in ("ok", "no_verdict"))


def _is_doubtful(condition: Condition, row: Row, members: set[str]) -> bool:
    """Return whether a weak grader has passed a reply that may deny its gold answer."""
    if not (row.gold_answers and row.passed(CORRECT)) or row.answer in row.gold_answers:
        return False
    language = condition.model_language
    own = _own_words(row.model_answer or "", row.context, language)
    if may_deny(Case(row.question, row.gold_answers, " ".join(own)), language):
        return True
    # A rule does what its user asked of it. A model is taken to understand a sentence.
    n_gold = max(len(tokens(gold, language)) for gold in row.gold_answers)
    return members != {CONTAINS} and len(own) > n_gold + _MOST_ADDED


def _own_words(reply: str, passage: str, language: str) -> list[str]:
    """Return a reply's tokens, but for runs that it copies from the passage: those deny nothing."""
    words = tokens(reply, language)
    if len(words) < _SHORTEST_COPY:
        return words
    known = set(sliding_window(tokens(passage, language), _SHORTEST_COPY))
    starts = locate(sliding_window(words, _SHORTEST_COPY), known.__contains__)
    copied = {start + step for start in starts for step in range(_SHORTEST_COPY)}
    return [word for place, word in enumerate(words) if place not in copied]
