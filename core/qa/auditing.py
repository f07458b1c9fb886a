"""The audit stage: have each judge decide planted answers, in each language that it judged."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from heapq import nsmallest

from langgap.core.calls.progress import Job
from langgap.core.files.digest import fingerprint
from langgap.core.grading.grader import Case, Probe, decide_probes, panel_key, vote_records
from langgap.core.grading.planting import Planted, Seed, plant
from langgap.core.qa.conditions import Condition
from langgap.core.qa.rows import QaShard, Row, user_question
from langgap.core.qa.study import QaStudy
from langgap.core.runs.study import PlainCondition, Round, Shard
from langgap.core.store.writer import Record

_SPARE_SEEDS = 40  # Further questions whose answers may serve as wrong ones.

AuditShard = Shard[PlainCondition, Probe[Planted]]


class Audit:
    """Plants answers to the questions of finished rows, where even a translated test has golds."""

    def __init__(self, study: QaStudy) -> None:
        self._study = study
        self._seeds: dict[tuple[str, str], dict[tuple[object, ...], Seed]] = defaultdict(dict)
        self._audited: set[tuple[str, str]] = set()
        self.planted: list[Record] = []  # As stored.

    def offer(self, shard: QaShard) -> None:
        """Keep a few of a shard's questions: the same, whatever the order of the shards."""
        condition, size = shard.condition, self._study.options.audit
        if not (condition.judge and size):
            return
        seeds = self._seeds[condition.judge, condition.language]
        origin = (
            condition.item_language != condition.language,
            condition.translation,
            condition.translator or "",
        )
        for row in shard.rows:
            if _has_golds(condition, row):
                seed = Seed(row.item.id, user_question(condition, row), row.gold_answers)
                seeds[*origin, fingerprint(row.item.id)] = seed
        kept = nsmallest(size + _SPARE_SEEDS, seeds)
        self._seeds[condition.judge, condition.language] = {key: seeds[key] for key in kept}

    def rounds(self) -> Iterator[Round[PlainCondition, Probe[Planted]]]:
        """Yield the audit of each grader and language that has had none."""
        probes = {}
        for (judge, language), ranked in sorted(self._seeds.items()):
            if not ranked or (judge, language) in self._audited:
                continue
            self._audited.add((judge, language))
            seeds: dict[str, Seed] = {}
            for seed in ranked.values():
                seeds.setdefault(seed.item_id, seed)
            pool = list(seeds.values())
            chosen = pool[: self._study.options.audit]
            probes[PlainCondition(language, judge)] = [
                Probe(each, Case(seed.question, seed.gold_answers, each.answer))
                for seed in chosen
                for each in plant(seed, pool, language)
            ]
        if any(probes.values()):
            yield self._study.round_of(probes, is_tallied=False)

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
    return replace(shard, rows=decide_probes(study.grader(shard.condition.model), shard.rows, job))


def _case(probe: Probe[Planted]) -> Record:
    case = probe.case
    return {"item_id": probe.known.seed.item_id, "question": case.question, "answer": case.answer}


def _record(probe: Probe[Planted]) -> Record:
    return {
        **_case(probe),
        "kind": probe.known.kind,
        "gold_answers": probe.case.gold_answers,
        "is_right": probe.known.is_right,
        "is_accepted": probe.verdict.judges_own,
        "judge_call_ids": probe.verdict.call_ids,
    }


def _has_golds(condition: Condition, row: Row) -> bool:
    """Return whether the row has gold answers in the language that it is judged in."""
    is_own = row.item.language == condition.language
    return bool(row.gold_answers) and (is_own or row.status in ("ok", "no_verdict"))
