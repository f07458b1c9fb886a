"""The audit stage: have each judge decide planted answers, in each language that it judged."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from heapq import nsmallest
from operator import attrgetter

from more_itertools import locate, sliding_window, unique_everseen

from langgap.core.calls.progress import Job
from langgap.core.files.digest import fingerprint
from langgap.core.grading.grader import (
    CORRECT,
    DECLINED,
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
    deny,
    may_deny,
    plant,
    reply_of,
)
from langgap.core.grading.spec import CONTAINS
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

AuditShard = Shard[PlainCondition, Probe[Planted]]


class Audit:
    """Plants answers to the questions of finished rows, where even a translated test has golds.

    Every judge must refuse a reply that names the gold answer and denies it. `contains` and the
    embedded model are known not to, so they get such replies only once they have passed real ones
    that may be denials. On short answers they stay of use.

    Where scores rest on it, a judge must also tell a decline from an answer. One that took all
    replies for the same would hide who invents.
    """

    def __init__(self, study: QaStudy) -> None:
        self._study = study
        self._seeds: dict[PlainCondition, dict[tuple[object, ...], Seed]] = defaultdict(dict)
        self._chosen: dict[PlainCondition, list[Seed]] = defaultdict(list)
        self._needs_denials: set[PlainCondition] = set()
        self._decline_tests: dict[PlainCondition, set[Kind | None]] = defaultdict(set)
        self._added: set[tuple[PlainCondition, str, str]] = set()
        self._n_rows: Counter[Condition] = Counter()
        self._n_doubtful: Counter[Condition] = Counter()
        self.planted: list[Record] = []  # As stored.

    def offer(self, shard: QaShard) -> None:
        """Keep a few of a shard's questions: the same, whatever the order of the shards."""
        condition, size = shard.condition, self._study.options.audit
        if not (condition.judge and size):
            return
        key = PlainCondition(condition.language, condition.judge)
        members = set(self._study.grader_spec(condition.judge).members)
        if members <= {CONTAINS, EMBEDDED_MODEL}:
            self._n_rows[condition] += len(shard.rows)
            self._n_doubtful[condition] += sum(
                _is_doubtful(condition, row, members) for row in shard.rows
            )
        else:
            self._needs_denials.add(key)
        if self._study.options.may_decline and members != {CONTAINS}:
            tests = (_decline_test(condition, row) for row in shard.rows)
            self._decline_tests[key].update(OF_DECLINES if self._study.run.plan else tests)
        if len(self._chosen[key]) == size:
            return
        seeds = self._seeds[key]
        origin = (
            condition.item_language != condition.language,
            condition.translation,
            condition.translator or "",
            condition.model,
            condition.wording or "",
        )
        for row in shard.rows:
            if _has_golds(condition, row):
                seeds[*origin, fingerprint(row.item.id)] = _seed(condition, row)
        self._seeds[key] = {rank: seeds[rank] for rank in nsmallest(size + _SPARE_SEEDS, seeds)}

    def rounds(self) -> Iterator[Round[PlainCondition, Probe[Planted]]]:
        """Yield what each grader's audit still lacks, in each language."""
        for condition, n_doubtful in self._n_doubtful.items():
            if n_doubtful > _MOST_DOUBTFUL * self._n_rows[condition]:
                self._needs_denials.add(PlainCondition(condition.language, str(condition.judge)))
        probes = {
            key: [_probe(each) for each in self._plant(key)]
            for key in sorted(self._seeds, key=attrgetter("model", "language"))
        }
        if any(probes.values()):
            yield self._study.round_of(probes, is_tallied=False)

    def _plant(self, key: PlainCondition) -> list[Planted]:
        chosen, item_id = self._chosen[key], attrgetter("item_id")
        pool = list(unique_everseen([*chosen, *self._seeds[key].values()], item_id))
        new = pool[len(chosen) : self._study.options.audit]
        chosen += new
        planted = [each for seed in new for each in plant(seed, pool, key.language)]
        further = [deny(seed, key.language) for seed in chosen if key in self._needs_denials]
        kinds = [kind for kind in OF_DECLINES if kind in self._decline_tests[key]]
        further += [reply_of(seed, kind) for kind in kinds for seed in chosen]
        for each in further:
            if (name := (key, each.seed.item_id, each.kind)) not in self._added:
                self._added.add(name)
                planted.append(each)
        return planted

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


def _probe(planted: Planted) -> Probe[Planted]:
    check = DECLINED if planted.kind in OF_DECLINES else CORRECT
    return Probe(planted, replace(planted.case, checks=(check,)), check=check)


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
        "check_name": CORRECT,
        "kind": probe.known.kind,
        "gold_answers": probe.case.gold_answers,
        "is_right": probe.known.is_right,
        "is_accepted": probe.verdict.judges_own,
        "judge_call_ids": probe.verdict.call_ids,
    }


def _seed(condition: Condition, row: Row) -> Seed:
    reply = row.answer if row.gold_language and row.passed(CORRECT) else None
    question = user_question(condition, row)
    return Seed(row.item.id, question, row.gold_answers, row.gold_language, reply)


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
