"""The interface of programmatic tasks. Names and signatures follow BIG-bench's own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any


@dataclass
class TaskMetadata:
    name: str
    description: str
    keywords: list[str]
    max_input_length_per_query: int
    max_queries: int


@dataclass
class ScoreData:
    score_dict: dict[str, float]
    preferred_score: str
    number_of_shots: int  # -1 where shots have no meaning.
    low_score: float
    high_score: float
    subtask_description: str = ""


@dataclass
class ModelData:
    model_family: str
    model_name: str
    total_params: int | None
    non_embedding_params: int | None
    flop_matched_non_embedding_params: int | None
    training_batch_size: int | None
    training_steps: int | None
    description: str
    decoding_params: dict[str, Any] = field(default_factory=dict)
    additional_details: str = ""


class Model(ABC):
    @abstractmethod
    def generate_text(
        self,
        inputs: str | list[str],
        max_length: int | None = None,
        stop_string: str | None = None,
        output_regex: str | None = None,
    ) -> str | list[str]:
        """Return a reply to a prompt, or a list of replies to a list of prompts."""

    @abstractmethod
    def cond_log_prob(
        self,
        inputs: str | list[str],
        targets: list[str] | list[list[str]],
        absolute_normalization: bool | None = False,
    ) -> list[float] | list[list[float]] | None:
        """Return each target's log-probability, or None if the model cannot give one.

        Unless `absolute_normalization` is set, one prompt's probabilities add up to 1.
        """

    @abstractmethod
    def model_data(self) -> ModelData:
        """Describe the model."""


class Task(ABC):
    @abstractmethod
    def get_task_details(self) -> TaskMetadata:
        """Describe the task."""

    @abstractmethod
    def evaluate_model(
        self, model: Model, max_examples: int | None = None, random_seed: int = 0
    ) -> ScoreData | list[ScoreData]:
        """Question the model, and score it."""
