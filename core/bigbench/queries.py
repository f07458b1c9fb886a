"""Draw examples and shots, and lay out prompts, exactly as the official code does.

Published scores rest on these quirks, so they are matched:

- The default prompt ends in a space, and choices are tokenised apart from it. A model seldom saw
  text split so, which hurts small models.
- All examples with as many choices get the same shuffle, whatever the seed.
- The text "false" under `append_choices_to_input`, as in logic_grid_puzzle, counts as true.
- A subtask inherits nothing from its parent, and gets an equal share of the sample, rounded down.
- Repeated examples are dropped. With shots, the examples are shuffled even if all are used.
- A `stop_string` stays in the response, and cuts nothing if it opens the reply.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from langgap.core.bigbench.json_task import Example, JsonTask, Subtask
from langgap.core.bigbench.scores import CHOICE_METRICS, TARGET_METRICS
from langgap.core.errors import InputError
from langgap.core.runs.outcome import Outcome

_CHOICE_SEED = 42  # The official task's own, which the seed of a run does not change.

Wording = Callable[[str], str]  # Gives each text of a task as it is, or translated.


@dataclass(frozen=True, slots=True)
class Query:
    subtask: Subtask
    index: int  # Among the subtask's distinct examples.
    shots: tuple[tuple[Example, str], ...]  # Each with the target that it is shown with.

    @property
    def example(self) -> Example:
        return self.subtask.examples[self.index]

    def prompt(self, worded: Wording = str) -> str:
        formats = self.subtask.formats
        shots = (
            self._text(example, worded) + worded(target) + formats["few_shot_example_separator"]
            for example, target in self.shots
        )
        return worded(formats["task_prefix"]) + "".join(shots) + self._text(self.example, worded)

    def _text(self, example: Example, worded: Wording) -> str:
        formats = self.subtask.formats
        choices = sorted(example.choices) if self.subtask.lists_choices else []
        listed = "".join(
            formats["choice_prefix"] + worded(choices[i]) for i in _order(len(choices))
        )
        body = worded(example.input) + listed
        return formats["example_input_prefix"] + body + formats["example_output_prefix"]


@dataclass(frozen=True, slots=True)
class Row(Outcome):
    """A query as it was worded, and the replies that its subtask's metrics need.

    It `is_chopped` if the token limit ended its response, and no rule of the task did.
    """

    query: Query
    prompt: str
    choices: tuple[str, ...]
    targets: tuple[str, ...]
    is_translated: bool = False
    response: str | None = None
    choice: int | None = None
    choice_log_probs: tuple[float, ...] | None = None  # Not normalised. None if chosen in words.
    target_log_probs: tuple[float, ...] | None = None

    @classmethod
    def of(cls, query: Query, worded: Wording = str) -> Self:
        """Return the row of a query that is yet to be put."""
        example = query.example
        targets = example.targets if query.subtask.metrics & TARGET_METRICS else ()
        choices = example.choices if query.subtask.metrics & CHOICE_METRICS else ()
        return cls(query, query.prompt(worded), (*map(worded, choices),), (*map(worded, targets),))


def draw(
    task: JsonTask, shots: list[int], max_examples: int | None, seed: int
) -> list[list[Query]]:
    """Return the queries of each subtask and shot count."""
    share = max_examples and max_examples // len(task.subtasks)
    if share == 0:
        n_subtasks = len(task.subtasks)
        raise InputError(f"{task.name} has {n_subtasks} subtasks. Raise --max-examples to that.")
    for subtask in task.subtasks:
        if len(subtask.examples) <= max(shots):
            raise InputError(
                f"{subtask.name} has too few examples for {max(shots)} shots. Lower --shots."
            )
    return [_draw(subtask, k, share, seed) for subtask in task.subtasks for k in shots]


def cut(text: str, stop_string: str | None, pattern: str | None) -> str:
    """Reduce a reply to a response. The stop string stays in, and nothing is stripped."""
    text = text[: stop_end(text, stop_string)]
    return str(next(iter(re.findall(pattern, text)), "")) if pattern else text


def stop_end(text: str, stop_string: str | None) -> int | None:
    """Return where the stop string ends a reply. Officially one that opens it ends nothing."""
    if stop_string and (place := text.find(stop_string)) > 0:
        return place + len(stop_string)
    return None


def _draw(subtask: Subtask, n_shots: int, limit: int | None, seed: int) -> list[Query]:
    rng, examples = RandomState(seed), subtask.examples
    size = min(limit or len(examples), len(examples))
    if n_shots == 0 and size == len(examples):
        return [Query(subtask, index, ()) for index in range(size)]
    twins = defaultdict(list)
    for index, example in enumerate(examples):
        twins[example].append(index)
    queries = []
    for index in rng.choice(len(examples), size, replace=False).tolist():
        barred = twins[examples[index]]
        if len(examples) - len(barred) < n_shots:
            raise InputError(f"{subtask.name} has too few different examples. Lower --shots.")
        places: Any = (
            rng.choice(len(examples) - len(barred), n_shots, replace=False) if n_shots else []
        )
        chosen = [examples[_skipping(place, barred)] for place in places]
        shots = tuple((each, each.targets[rng.choice(len(each.targets))]) for each in chosen)
        queries.append(Query(subtask, index, shots))
    return queries


def _skipping(place: int, barred: list[int]) -> int:
    """Turn a place among the allowed examples into one among all."""
    for index in barred:
        place += index <= place
    return place


@cache
def _order(n_choices: int) -> list[int]:
    # The generator is new for each example, so all with as many choices are shuffled alike.
    return list(RandomState(_CHOICE_SEED).permutation(n_choices))


def log_sum_exp(values: Sequence[float]) -> float:
    # Written out, since ties depend on the last bit, and SciPy's has changed.
    top = max(values) if np.isfinite(max(values)) else 0.0
    return float(np.log(np.sum(np.exp(np.asarray(values) - top))) + top)


def normalised(log_probs: Sequence[float]) -> NDArray[np.float64]:
    return np.asarray(log_probs, np.float64) - log_sum_exp(log_probs)


def likeliest(log_probs: Sequence[float], absolute_normalization: bool) -> int:
    """Return the best choice. A hash of all the values breaks a tie."""
    values = np.asarray(log_probs, np.float64) if absolute_normalization else normalised(log_probs)
    best = np.flatnonzero(values == values.max())
    digest = int.from_bytes(hashlib.sha256(values.tobytes()).digest())
    return int(best[digest % len(best)]) if len(best) else 0
