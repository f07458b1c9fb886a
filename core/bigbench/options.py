"""The parameters of the BIG-bench flow."""

from dataclasses import dataclass, field
from typing import Annotated

from langgap.core.errors import require
from langgap.core.runs.options import (
    ANSWERS,
    EMBEDDED_MODEL,
    QUESTIONS,
    TRANSLATION,
    Listed,
    RunOptions,
    split_languages,
    split_list,
)


@dataclass(frozen=True, kw_only=True)
class BigBenchOptions(RunOptions):
    """Run BIG-bench tasks, with the official prompts and scores.

    For example:

        langgap bigbench --tasks lite --models openai:gpt-4o-mini --max-examples 100
    """

    needed_first = "tasks models shots max_examples plan"

    tasks: Listed[str] = "sample"
    """Task names, paths, keyword:WORD, or lite. A Python file is run as a programmatic task."""

    models: Listed[str] = EMBEDDED_MODEL
    """The models to test, such as openai:gpt-4o."""

    shots: Annotated[str, int, list[int]] = "0"
    """The numbers of worked examples to try, such as 0,1,3."""

    max_examples: int | None = None
    """How many examples to draw per task, shared among its subtasks. By default, all."""

    seed: int = field(default=42, metadata=QUESTIONS)
    """Decides which examples and shots are drawn."""

    max_tokens: int | None = field(default=None, metadata=ANSWERS)
    """The longest reply, reasoning included. By default, 30 tokens and room for reasoning."""

    languages: Listed[str | None] = field(default=None, metadata=TRANSLATION)
    """Also run each JSON task translated into these languages."""

    translator: str | None = field(default=None, metadata=TRANSLATION)
    """Who translates: a model or deepl. By default, the first model."""

    scores_dir: str | None = field(default=None, metadata=ANSWERS)
    """Also write official score files, as TASK/results/scores_*.json in this folder."""

    def __post_init__(self) -> None:
        require(0 <= self.seed < 2**32, "seed", "a number from 0 to 4294967295")
        super().__post_init__()
        require(bool(split_list(self.tasks)), "tasks", "one or more tasks")
        require(bool(split_list(self.models)), "models", "one or more models")
        counts = split_list(self.shots)
        require(bool(counts) and all(map(str.isdecimal, counts)), "shots", "numbers, such as 0,3")
        require(self.max_examples is None or self.max_examples > 0, "max-examples", "above 0")
        require(
            bool(self.language_codes()) or not self.translator,
            "languages",
            "given with --translator",
        )

    def shot_counts(self) -> list[int]:
        return list(dict.fromkeys(map(int, split_list(self.shots))))

    def language_codes(self) -> list[str]:
        return split_languages(self.languages)
