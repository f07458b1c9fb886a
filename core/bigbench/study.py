"""The BIG-bench flow's study, which reads every task before any call, and its stages."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, product
from pathlib import Path

from langgap.core.bigbench.api import ScoreData
from langgap.core.bigbench.asking import Examiner, translate_queries
from langgap.core.bigbench.json_task import JsonTask, find_tasks, read_json_task
from langgap.core.bigbench.options import BigBenchOptions
from langgap.core.bigbench.programs import Program, load_program
from langgap.core.bigbench.queries import Query, Row, draw
from langgap.core.calls.progress import Job
from langgap.core.errors import InputError
from langgap.core.files.digest import short_hash
from langgap.core.files.output import check_writable
from langgap.core.runs.options import split_list
from langgap.core.runs.outcome import Outcome
from langgap.core.runs.run import Run
from langgap.core.runs.study import Round, Shard, Study
from langgap.core.text.language_id import detect_language
from langgap.core.text.languages import ENGLISH, base_language
from langgap.core.text.scripts import is_in_other_script

_LETTERS_TO_IDENTIFY = 3000


@dataclass(frozen=True, eq=False)
class Attempt:
    """One model on one task, in one language."""

    task: JsonTask | Program
    model: str
    source_language: str = ENGLISH
    target_language: str | None = None  # Set if the task is translated.
    groups: list[list[Query]] = field(default_factory=list, repr=False)

    @property
    def language(self) -> str:
        return self.target_language or self.source_language

    @property
    def n_queries(self) -> int:
        return sum(map(len, self.groups))

    def __str__(self) -> str:
        return f"{self.model} {self.task.name} {self.target_language or ''}".strip()


@dataclass(frozen=True)
class ProgramRun(Outcome):
    """The one row of a programmatic attempt."""

    scores: list[ScoreData] = field(default_factory=list)  # Once it has run well.


QueryShard = Shard[Attempt, Row]
ProgramShard = Shard[Attempt, ProgramRun]


class BigBenchStudy(Study[BigBenchOptions]):
    def __init__(self, run: Run, options: BigBenchOptions) -> None:
        super().__init__(run, options)
        self.models = split_list(options.models)
        self.translator = options.translator or self.models[0]
        self.attempts: list[Attempt] = []
        self.editions: dict[str, str] = {}  # By task: a hash of its files.
        self._faults: list[str] = []
        if options.scores_dir and not Path(options.scores_dir).is_dir():
            check_writable(Path(options.scores_dir))
        for path in self._paths():
            try:
                self.attempts += self._attempts(path)
            except InputError as error:
                self._faults.append(str(error))
        if not self.attempts:
            raise InputError(" ".join(self._faults))
        for fault in self._faults:
            run.note(fault)
            run.fail(f"A task could not be run. {fault}")
        for name in self.models:
            if not run.providers.model(name).can_score:
                run.note(f"{name} gives no log-probabilities, so it names its choices in words.")
        for source, target in dict.fromkeys(
            (a.source_language, a.target_language) for a in self.attempts
        ):
            if target:
                run.providers.translator(self.translator).check(source, target)

    def __getstate__(self) -> dict[str, object]:
        """Leave the programs out of what workers get: they are code on this machine's disk."""
        return vars(self) | {"attempts": [each for each in self.attempts if each.groups]}

    def rounds(self) -> Iterator[Round[Attempt, Row]]:
        """Give the JSON tasks' attempts one by one, since each is held in memory until whole."""
        if n_rows := sum(attempt.n_queries for attempt in self.attempts):
            piles = (self.cut(each, map(Row.of, chain(*each.groups))) for each in self.attempts)
            yield Round(chain.from_iterable(piles), n_rows)

    def program_rounds(self) -> Iterator[Round[Attempt, ProgramRun]]:
        """Give each program a round, since they share the random generators and module state."""
        for each in self.attempts:
            if isinstance(each.task, Program):
                yield self.round_of({each: [ProgramRun()]}, is_tallied=False)

    def _paths(self) -> list[Path]:
        paths = []
        for name in split_list(self.options.tasks):
            try:
                paths += find_tasks(name, self.run.settings.raw_dir, self.run.note)
            except InputError as error:
                self._faults.append(str(error))
        return list({path.resolve(): path for path in paths}.values())

    def _attempts(self, path: Path) -> list[Attempt]:
        task = load_program(path) if path.suffix == ".py" else read_json_task(path)
        if any(attempt.task.name == task.name for attempt in self.attempts):
            raise InputError(f"{path}: another task is named {task.name}. Rename one.")
        self.editions[task.name] = short_hash(*self.run.add_inputs(*task.paths))[:12]
        if isinstance(task, Program):
            return [Attempt(task, model) for model in self.models]
        options = self.options
        groups = draw(task, options.shot_counts(), options.max_examples, options.seed)
        for note in task.notes:
            self.run.note(note)
        inputs = " ".join(example.input for example in task.subtasks[0].examples[:50])
        source = detect_language(inputs[:_LETTERS_TO_IDENTIFY]) or ENGLISH
        targets = [
            code
            for code in options.language_codes()
            if base_language(code) != source or is_in_other_script(inputs, code)
        ]
        if len(targets) < len(options.language_codes()):
            self.run.note(f"{task.name} is in '{source}' already, and is not translated into it.")
        return [
            Attempt(task, model, source, language, groups)
            for language, model in product([None, *targets], self.models)
        ]


def translate_shard(study: BigBenchStudy, shard: QueryShard, job: Job) -> QueryShard:
    source, target = shard.condition.source_language, shard.condition.target_language
    if target is None:
        return shard
    translate = partial(study.run.providers.translator(study.translator).translate, job=job)
    return replace(shard, rows=translate_queries(translate, shard.rows, source, target))


def answer_shard(study: BigBenchStudy, shard: QueryShard, job: Job) -> QueryShard:
    return replace(shard, rows=_examiner(study, shard.condition, job).answer(shard.rows))


def run_shard(study: BigBenchStudy, shard: ProgramShard, job: Job) -> ProgramShard:
    program, options = shard.condition.task, study.options
    assert isinstance(program, Program)
    try:
        scores = program.evaluate(
            _examiner(study, shard.condition, job), options.max_examples, options.seed
        )
    except InputError as error:
        fault = f"The task {program.name} could not be run on {shard.condition.model}. {error}"
        study.run.note(fault)
        study.run.fail(fault)
        return shard
    return replace(shard, rows=[ProgramRun(scores)])


def _examiner(study: BigBenchStudy, attempt: Attempt, job: Job) -> Examiner:
    return Examiner(study.run.providers.model(attempt.model), study.options.max_tokens, job)
