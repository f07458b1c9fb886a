"""Run judges over labelled answers, beside the two scores that need no judge."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from langgap.core.audit.labelled import Labelled, read_labelled
from langgap.core.audit.options import AuditOptions
from langgap.core.calls.progress import Job
from langgap.core.grading.grader import Case, Grader, Probe, decide_probes
from langgap.core.grading.graders import open_grader
from langgap.core.grading.lexical import exact_match
from langgap.core.grading.prompts import load_prompts
from langgap.core.grading.rules import holds_gold
from langgap.core.grading.votes import panel_key, vote_records
from langgap.core.runs.run import Run
from langgap.core.runs.shards import PlainCondition, Round, Shard
from langgap.core.runs.study import Study

LabelledShard = Shard[PlainCondition, Probe[Labelled]]


class AuditStudy(Study[AuditOptions]):
    """The labelled answers, and the judges to try on them."""

    def __init__(self, run: Run, options: AuditOptions) -> None:
        super().__init__(run, options)
        path = Path(options.labels)
        if options.labels == "sample":
            path = Path(__file__).with_name("sample.jsonl")
            run.note("The bundled answers and their labels are model-written.")
        self._rows = sorted(read_labelled(path, run.skip), key=lambda row: row.language)
        run.add_inputs(path)
        self.prompts = load_prompts(options.prompts)
        self._specs = {spec.name: spec for spec in options.graders()}
        self.judges = list(self._specs)
        for name, spec in self._specs.items():
            self.grader(name)
            for remark in spec.remarks(options.plan):
                run.note(remark)

    def grader(self, name: str) -> Grader:
        spec = self._specs[name]
        return open_grader(spec, self.run.providers.model, self.prompts, self.options.max_tokens)

    def rounds(self) -> Iterator[Round[PlainCondition, Probe[Labelled]]]:
        probes: dict[PlainCondition, list[Probe[Labelled]]] = {}
        for language, rows in groupby(self._rows, key=lambda row: row.language):
            own = [Probe(row, Case(row.question, row.gold_answers, row.answer)) for row in rows]
            probes |= {PlainCondition(language, judge): own for judge in self.judges}
        yield self.round_of(probes)

    def judge(self, shard: LabelledShard, job: Job) -> LabelledShard:
        grader = self.grader(shard.condition.model)
        return replace(shard, rows=decide_probes(grader, shard.rows, job))

    def store(self, shard: LabelledShard) -> None:
        key = {"labels": self.options.labels, "prompts": self.options.prompts}
        key["judge"] = name = shard.condition.model
        grader, writer = self.grader(name), self.run.writer
        writer.add("judge_verdicts", [key | _record(probe, grader) for probe in shard.rows])
        panel = panel_key(self._specs[name], shard.condition.language)
        votes = (
            vote_records(probe.verdict.votes, "labelled", {**panel, **asdict(probe.known)})
            for probe in shard.rows
        )
        writer.add("judge_votes", chain.from_iterable(votes))


def _record(probe: Probe[Labelled], grader: Grader) -> dict[str, Any]:
    row, verdict = probe.known, probe.verdict
    # A rule has no model, and is held against the one call that a judge would take.
    n_in_full = grader.most_calls(probe.case, row.language) or int(probe.status == "ok")
    return asdict(row) | {
        "is_accepted": verdict.judges_own,
        "is_exact_match": exact_match(row.answer, row.gold_answers, row.language),
        "is_contained": holds_gold(probe.case, row.language),
        "detail": verdict.detail,
        "judge_call_ids": verdict.call_ids,
        "n_calls_saved": n_in_full - len(verdict.call_ids),
    }
