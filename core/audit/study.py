"""Run judges over labelled answers, beside the two scores that need no judge."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from langgap.core.audit.labelled import Labelled, read_labelled
from langgap.core.audit.options import AuditOptions
from langgap.core.calls.progress import Job
from langgap.core.errors import InputError
from langgap.core.grading.grader import (
    ANSWERED,
    CORRECT,
    GROUNDED,
    Grader,
    Verdicts,
    panel_key,
    vote_records,
)
from langgap.core.grading.graders import open_grader
from langgap.core.grading.judges import holds_gold
from langgap.core.grading.lexical import exact_match
from langgap.core.grading.prompts import load_prompts
from langgap.core.models.model import Status
from langgap.core.runs.options import named_checks
from langgap.core.runs.run import Run
from langgap.core.runs.study import PlainCondition, Round, Shard, Study
from langgap.core.settings import CONFIG_NAME
from langgap.core.store.writer import Record


@dataclass(frozen=True, slots=True)
class Trial(Labelled):
    """A labelled answer before one grader. Its case has the checks that this one is asked."""

    verdicts: Verdicts = field(default_factory=dict)

    @property
    def status(self) -> Status:
        is_open = any(each.judges_own is None for each in self.verdicts.values())
        return "no_verdict" if is_open else "ok"


LabelledShard = Shard[PlainCondition, Trial]


class AuditStudy(Study[AuditOptions]):
    """The labelled answers, and the judges to try on them."""

    def __init__(self, run: Run, options: AuditOptions) -> None:
        super().__init__(run, options)
        path = Path(options.labels)
        if options.labels == "sample":
            path = Path(__file__).with_name("sample.jsonl")
            run.note("The bundled answers and their labels are model-written.")
        self._rules = run.providers.config.checks
        checks = [CORRECT, ANSWERED, GROUNDED, *self._rules]
        if options.checks is not None:
            remedy = f"Add a rule to {CONFIG_NAME} as [checks.NAME]"
            checks = named_checks(options.checks, checks, remedy)
        self._rows = sorted(read_labelled(path, checks, run.skip), key=lambda row: row.language)
        labelled = {name for row in self._rows for name in self._checks(row)}
        if options.checks and (missing := sorted(set(checks) - labelled)):
            raise InputError(f"{path} has no labels for {missing[0]}. Add some, or edit --checks.")
        run.add_inputs(path)
        self.prompts = load_prompts(options.prompts)
        self._specs = {spec.name: spec for spec in options.graders()}
        self.judges = list(self._specs)
        for name, spec in self._specs.items():
            can_check = self.grader(name).can_check
            if beyond := ", ".join(n for n in checks if n in labelled and not can_check(n)):
                run.note(f"{name} cannot check {beyond}, and is not asked to.")
            for remark in spec.remarks(options.plan):
                run.note(remark)
        if not any(self.grader(name).can_check(n) for name in self.judges for n in labelled):
            raise InputError(
                f"No grader here can be asked about the labels in {path}. Give --judges a strong "
                "model, such as openai:gpt-4o. A rule's labels count only in its languages."
            )

    def grader(self, name: str) -> Grader:
        spec = self._specs[name]
        return open_grader(spec, self.run.providers.model, self.prompts, self.options.max_tokens)

    def rounds(self) -> Iterator[Round[PlainCondition, Trial]]:
        trials: dict[PlainCondition, list[Trial]] = {}
        graders = {name: self.grader(name) for name in self.judges}
        rules = {name: each.rule for name, each in self._rules.items()}
        for row in self._rows:
            for name, grader in graders.items():
                if checks := tuple(filter(grader.can_check, self._checks(row))):
                    sources = row.case.sources if GROUNDED in checks else ()
                    case = replace(row.case, checks=checks, sources=sources, rules=rules)
                    trial = Trial(row.number, row.language, case, row.labels)
                    trials.setdefault(PlainCondition(row.language, name), []).append(trial)
        yield self.round_of(trials)

    def judge(self, shard: LabelledShard, job: Job) -> LabelledShard:
        found = self.grader(shard.condition.model).decide([row.case for row in shard.rows], job)
        rows = [
            replace(row, verdicts={name: own[name] for name in row.case.checks})
            for row, own in zip(shard.rows, found, strict=True)
        ]
        return replace(shard, rows=rows)

    def store(self, shard: LabelledShard) -> None:
        name = shard.condition.model
        key = {"labels": self.options.labels, "prompts": self.options.prompts, "judge": name}
        grader, writer = self.grader(name), self.run.writer
        records = ({**key, **each} for row in shard.rows for each in _records(row, grader))
        writer.add("judge_verdicts", records)
        panel = panel_key(self._specs[name], shard.condition.language)
        for row in shard.rows:
            votes = [vote for verdict in row.verdicts.values() for vote in verdict.votes]
            writer.add("judge_votes", vote_records(votes, "labelled", {**panel, **_identity(row)}))

    def _checks(self, row: Labelled) -> list[str]:
        """Return a row's labelled checks, less the rules that do not hold in its language."""
        rules = self._rules
        return [n for n in row.labels if n not in rules or rules[n].holds_in(row.language)]


def _identity(row: Trial) -> dict[str, object]:
    texts = {"question": row.case.question, "answer": row.case.answer}
    return {"number": row.number, "language": row.language, **texts}


def _records(row: Trial, grader: Grader) -> Iterator[Record]:
    case, language = row.case, row.language
    # A rule has no model, and is held against the one call that a judge would take.
    n_in_full = grader.most_calls(case, language) or int(row.status == "ok")
    n_saved = n_in_full - len({each for own in row.verdicts.values() for each in own.call_ids})
    first = CORRECT if CORRECT in row.verdicts else min(row.verdicts)
    for name, verdict in row.verdicts.items():
        record = _identity(row) | {
            "check_name": name,
            "gold_answers": case.gold_answers,
            "label": row.labels[name],
            "is_accepted": verdict.judges_own,
            "detail": verdict.detail,
            "judge_call_ids": verdict.call_ids,
            "n_calls_saved": n_saved if name == first else 0,
        }
        if name == CORRECT:
            record["is_exact_match"] = exact_match(case.answer, case.gold_answers, language)
            record["is_contained"] = holds_gold(case, language)
        yield record
