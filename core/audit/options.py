"""The parameters of a judge audit against labelled answers."""

from dataclasses import dataclass

from langgap.core.errors import require
from langgap.core.grading.spec import GraderSpec, split_members
from langgap.core.runs.options import EMBEDDED_MODEL, Listed, TableOptions, split_list


@dataclass(frozen=True, kw_only=True)
class AuditOptions(TableOptions):
    """Measure how well judges agree with labelled answers."""

    labels: str = "sample"
    """A table of question, answer and a label for each check, or a model-labelled sample."""

    checks: Listed[str | None] = None
    """Any of correct, answered, grounded and your own rules. By default, all that have labels."""

    judges: Listed[str] = EMBEDDED_MODEL
    """The graders to test one by one, each as provider:name or contains."""

    judge: Listed[str | None] = None
    """A grader as `langgap qa` takes it: several vote as a panel. Replaces the default judge."""

    skip_exact: bool = False
    """Count an exact match as right, without a judge call."""

    prompts: str = "default"
    """default, paper (the published method's own wording) or a TOML file of templates."""

    max_tokens: int | None = None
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
