"""The parameters of a judge audit against labelled answers."""

from dataclasses import dataclass, field

from langgap.core.errors import require
from langgap.core.grading.spec import GraderSpec, split_members
from langgap.core.runs.options import (
    EMBEDDED_MODEL,
    JUDGING,
    Listed,
    TableOptions,
    split_list,
)


@dataclass(frozen=True, kw_only=True)
class AuditOptions(TableOptions):
    """Measure how well judges agree with answers that you have labelled.

    Use it to choose a judge before you pay for a large run. For example:

        langgap judge-audit --labels labelled.csv --judges openai:gpt-4o,contains
    """

    needed_first = "labels judges plan"

    labels: str = "sample"
    """A table of question, answer and a label for each check. The sample is model-labelled."""

    checks: Listed[str | None] = field(default=None, metadata=JUDGING)
    """Any of correct, answered, grounded and your own rules. By default, all that have labels."""

    judges: Listed[str] = EMBEDDED_MODEL
    """The judges to test, one by one: models, such as openai:gpt-4o, or contains."""

    judge: Listed[str | None] = field(default=None, metadata=JUDGING)
    """Test these as one panel that votes, as in `langgap qa`. It replaces the default of
    --judges."""

    skip_exact: bool = field(default=False, metadata=JUDGING)
    """Count an exact match as right, without a judge call."""

    prompts: str = field(default="default", metadata=JUDGING)
    """How to ask: default, paper (as published) or a TOML file."""

    max_tokens: int | None = field(default=None, metadata=JUDGING)
    """The longest verdict, reasoning included. By default, enough for the checks asked."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(bool(split_list(self.judges)), "judges", "one or more models")
        members = split_members(self.judge)
        is_grader = bool(members) and {"self", "none"}.isdisjoint(members)
        require(is_grader or not self.judge, "judge", "one or more models, or contains")

    def graders(self) -> list[GraderSpec]:
        panel = split_members(self.judge)
        alone = [] if panel and self.judges == EMBEDDED_MODEL else split_list(self.judges)
        groups = [*([name] for name in alone), panel]
        return [GraderSpec.of(members, self.skip_exact) for members in groups if members]
