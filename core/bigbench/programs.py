"""Programmatic tasks: a user's Python class, questioning a model through the call cache."""

import importlib.util
import inspect
import math
import random
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType, TracebackType

import numpy as np

from langgap.core.bigbench import api
from langgap.core.bigbench.asking import Examiner
from langgap.core.bigbench.queries import cut, normalised
from langgap.core.bigbench.score_files import describe_model
from langgap.core.bigbench.scores import with_aggregates
from langgap.core.errors import InputError, RunStopped
from langgap.core.files.digest import fingerprint
from langgap.core.grading.multiple_choice import weigh
from langgap.core.models.model import Generation, Likelihood

_MOST_SHOTS = 2**31


@dataclass(frozen=True, eq=False)
class Program:
    name: str
    keywords: list[str]
    paths: list[Path]
    kind: type[api.Task]

    def evaluate(
        self, examiner: Examiner, max_examples: int | None, seed: int
    ) -> list[api.ScoreData]:
        """Run the task. Raise InputError if it, or a call that it needs, fails."""
        # Many tasks draw from these. Other examples would be no fair test, and be paid for again.
        random.seed(seed)
        np.random.seed(seed)
        model = _CachedModel(examiner)
        # This is never the main thread, so even a KeyboardInterrupt is the task's own.
        with _blaming(self.paths[0], BaseException):
            try:
                found = self.kind().evaluate_model(model, max_examples, seed)
            finally:
                if model.fault:  # Whatever the task made of it.
                    raise model.fault
            records: Sequence[object] = found if isinstance(found, list) and found else [found]
            scores = [_checked(record) for record in records]
            _require_numbers(with_aggregates(self.name, scores))
            return scores


def load_program(path: Path) -> Program:
    _stand_in_for_the_official_package()
    with _blaming(path, Exception, SystemExit):
        spec = importlib.util.spec_from_file_location(f"task_{fingerprint(str(path))}", path)
        assert spec
        assert spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        kinds = [
            each
            for _, each in inspect.getmembers(module, inspect.isclass)
            if issubclass(each, api.Task) and not inspect.isabstract(each)
        ]
        if len(kinds) != 1:
            raise ValueError(f"it has {len(kinds)} complete subclasses of Task, and needs one")
        details = kinds[0]().get_task_details()
        return Program(str(details.name), [*map(str, details.keywords)], [path], kinds[0])


class _Abort(BaseException):
    """Ends a task, even one that tries again after every `Exception`."""


class _CachedModel(api.Model):
    def __init__(self, examiner: Examiner) -> None:
        self._examiner = examiner
        self.fault: Exception | None = None  # The first. No call is made after it.

    @contextmanager
    def _calling(self) -> Iterator[None]:
        if self.fault:
            raise _Abort
        draws = random.getstate()  # A retry's delay must not change what the task draws next.
        try:
            yield
        except Exception as error:
            self.fault = self.fault or error.with_traceback(_callers())
            raise _Abort from None
        finally:
            random.setstate(draws)

    def generate_text(
        self,
        inputs: str | list[str],
        max_length: int | None = None,
        stop_string: str | None = None,
        output_regex: str | None = None,
    ) -> str | list[str]:
        prompts = [inputs] if isinstance(inputs, str) else inputs
        with self._calling():
            replies = self._examiner.generate(prompts, max_length)
            _require_ok(replies)
        texts = [cut(reply.untrimmed, stop_string, output_regex) for reply in replies]
        return texts[0] if isinstance(inputs, str) else texts

    def cond_log_prob(
        self,
        inputs: str | list[str],
        targets: list[str] | list[list[str]],
        absolute_normalization: bool | None = False,
    ) -> list[float] | list[list[float]] | None:
        if not self._examiner.model.can_score:
            return None
        pairs = (
            [(inputs, targets)] if isinstance(inputs, str) else zip(inputs, targets, strict=True)
        )
        rows: list[list[float]] = []
        with self._calling():
            forks = [(prompt, [*map(str, texts)]) for prompt, texts in pairs]
            weighed = weigh(self._examiner.model, forks, self._examiner.job)
            _require_ok([each for own in weighed for each in own.calls])
        for own in weighed:
            values = list(own.log_probs)
            rows.append(values if absolute_normalization else normalised(values).tolist())
        return rows[0] if isinstance(inputs, str) else rows

    def model_data(self) -> api.ModelData:
        return describe_model(self._examiner.model)


def _callers() -> TracebackType | None:
    """Return the stack as it is now, so that a fault that is raised later names the task's line."""
    found = None
    for frame, line in traceback.walk_stack(inspect.currentframe()):
        found = TracebackType(found, frame, frame.f_lasti, line)
    return found


def _require_ok(calls: Sequence[Generation | Likelihood]) -> None:
    """Raise for a failed call: the interface has no "unknown", and "" would be scored as wrong."""
    for call in calls:
        if call.status != "ok":
            raise RuntimeError(f"a call ended as {call.status}. {call.detail or ''}")


def _checked(record: object) -> api.ScoreData:
    if not isinstance(record, api.ScoreData):
        raise TypeError("evaluate_model must return ScoreData, or a list of it")
    if record.preferred_score not in record.score_dict or record.high_score <= record.low_score:
        raise ValueError("its ScoreData needs the preferred score, and high_score above low_score")
    if not -1 <= record.number_of_shots < _MOST_SHOTS:
        raise ValueError("its number_of_shots must be a count, or -1")
    for text in (*record.score_dict, record.subtask_description):
        str(text).encode()  # Half a surrogate pair cannot be stored.
    return api.ScoreData(
        {str(name): float(value) for name, value in record.score_dict.items()},
        record.preferred_score,
        int(record.number_of_shots),
        float(record.low_score),
        float(record.high_score),
        str(record.subtask_description),
    )


def _require_numbers(records: list[api.ScoreData]) -> None:
    for record in records:
        ends = {"low_score": record.low_score, "high_score": record.high_score}
        for name, value in (ends | record.score_dict).items():
            if not math.isfinite(value):
                raise ValueError(f"its {name} is {value}, which is no score")


@contextmanager
def _blaming(path: Path, *faults: type[BaseException]) -> Iterator[None]:
    """Turn a fault in a task's code into an InputError that names its line."""
    try:
        yield
    except RunStopped:
        raise
    except faults as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [
            f", line {f.lineno}" for f in frames if Path(f.filename).resolve() == path.resolve()
        ]
        fault = f"{type(error).__name__}: {error}".encode(errors="replace").decode().rstrip(".: ")
        raise InputError(f"{path}{lines[-1] if lines else ''}: {fault}.") from None


def _stand_in_for_the_official_package() -> None:
    """Let a task written for BIG-bench import `bigbench.api.task` and `bigbench.api.model`."""
    package, inner = ModuleType("bigbench"), ModuleType("bigbench.api")
    vars(package).update(api=inner)
    vars(inner).update(task=api, model=api)
    modules = {"bigbench": package, "bigbench.api": inner}
    sys.modules.update(modules | {"bigbench.api.task": api, "bigbench.api.model": api})
