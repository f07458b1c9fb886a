"""Run judges over labelled answers, beside the two scores that need no judge."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from langgap.core.audit.options import AuditOptions
from langgap.core.calls.progress import Job
from langgap.core.datasets.table import all_or_none, row_language
from langgap.core.files.json_files import with_any_list, with_list
from langgap.core.files.rows import BadRows, Row, Skip
from langgap.core.files.tables import read_table
from langgap.core.grading.grader import Case, Grader, Probe, decide_probes, panel_key, vote_records
from langgap.core.grading.graders import open_grader
from langgap.core.grading.judges import holds_gold
from langgap.core.grading.lexical import exact_match
from langgap.core.grading.prompts import load_prompts
from langgap.core.runs.label_sheet import read_label
from langgap.core.runs.run import Run
from langgap.core.runs.study import PlainCondition, Round, Shard, Study
from langgap.core.text.languages import ENGLISH

_LABEL_COLUMNS = ("label", "human")
_GOLD_COLUMNS = ("gold_answers", "gold_answer")


@dataclass(frozen=True, slots=True)
class Labelled:
    number: int
    language: str
    question: str
    gold_answers: tuple[str, ...]
    answer: str
    label: bool


def read_labelled(path: Path, skip: Skip = None) -> list[Labelled]:
    bad, required = BadRows(path), ("question", _GOLD_COLUMNS, "answer", _LABEL_COLUMNS)
    rows = read_table(path, required=required, optional=["language"], bad=bad)
    found = bad.sift(enumerate(all_or_none(rows, ["language"], bad), 1), lambda e: _labelled(*e))
    bad.settle(len(found), skip)
    return found


def _labelled(number: int, row: Row) -> Labelled:
    return Labelled(
        number,
        row_language(row) or ENGLISH,
        row.filled("question"),
        _golds(row),
        row.text("answer"),
        read_label(row, "human" if row.text("human") and not row.text("label") else "label"),
    )


def _golds(row: Row) -> tuple[str, ...]:
    cell = row.cells.get("gold_answers")
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        row = with_list(row, "gold_answers")
    for name in _GOLD_COLUMNS:
        row = with_any_list(row, name)
    golds = tuple(dict.fromkeys(text for name in _GOLD_COLUMNS for text in row.texts(name)))
    if not golds:
        raise row.error("gold_answers", "the cell is empty. Give at least one right answer.")
    return golds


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
