"""The parameters of QA on logs."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import ClassVar

from langgap.core.errors import require
from langgap.core.grading.spec import split_members
from langgap.core.qa.options import QaOptions, ServingOptions
from langgap.core.runs.options import (
    QUESTIONS,
    Listed,
    Numeric,
    split_list,
    split_paths,
)
from langgap.core.traffic.times import parse_since
from langgap.core.translation.routes import DIRECT

LOGS = "logs"  # The answerer of the logged replies.


@dataclass(frozen=True, kw_only=True)
class TrafficOptions(ServingOptions):
    """Find which languages are served worse, from logs of real conversations.

    A judge reads a sample of each language's replies, so you need no gold answers. With --models,
    each question is asked again beside its twin: its translation into the baseline language. For
    example:

        langgap traffic logs.jsonl --judge openai:gpt-4o --since 7d --plan
    """

    needed_first = "logs judge since languages models plan"

    logs: Listed[str | None] = None
    """Tables of questions and answers, or of messages: files, folders or globs, gzipped or not. The
    same as PATH."""

    since: str | None = None
    """Take only the rows since then: 7d, 12h, or a date such as 2027-01-31."""

    out: str | None = field(default=None, metadata=QUESTIONS)
    """Save the sampled questions here. With gold answers added, advise can use them."""

    languages: Listed[str | None] = None
    """The languages to judge, such as de,ar, or all. By default, all but the very rarest."""

    context_language: str | None = None
    """The baseline language. By default, that of --documents, or else English. If logs alone have
    little of that, their commonest."""

    models: Listed[str | None] = None
    """Ask these apps or models each question again, beside its twin. By default, only the logged
    replies are judged, and no app is called."""

    judge: Listed[str | None] = None
    """Who marks the replies: a strong model, such as openai:gpt-4o. Several vote. Required."""

    checks: Listed[str | None] = None
    """What a reply must pass: any of answered, grounded, language, terms and your rules in
    langgap.toml. By default, all that apply."""

    translation: Listed[str] = "none"
    """With --models, the routes to try: none, pivot or documents."""

    translator: Listed[str | None] = None
    """With --models, who translates the twins: a model or deepl. By default, the judge."""

    test_translator: str | None = None
    """Who translates the twins, if --translator is only for the routes."""

    documents: str | None = None
    """Your documents. A reply without sources is checked against them, and a model searches
    them."""

    sample: Numeric[str] = "auto"
    """Rows per language: a number, all, or auto to judge until there is a verdict."""

    max_sample: int = QaOptions.max_sample
    """The most rows per language that --sample auto may judge."""

    prompts: Listed[str] = "support"
    """How to ask a model: support (for the reply that a customer gets) or a TOML file."""

    gate: bool = False
    """Exit with status 3 unless every language is Fit."""

    min_accuracy: float | None = None
    """Gate, and also require every language's share served to be shown above this: 0.8 is 80%."""

    # These are flags of `qa` that take gold answers.
    dataset: ClassVar[str] = ""  # type: ignore[misc]
    skip_exact: ClassVar[bool] = False  # type: ignore[misc]
    include_unanswerable: ClassVar[bool] = False  # type: ignore[misc]

    def __post_init__(self) -> None:
        asks = self.translator or self.test_translator or self.repeats > 1
        require(
            self.has_twins or not (asks or split_list(self.translation) != [DIRECT.name]),
            "models",
            "given with a translator, a route or --repeats, since logs are judged as they are",
        )
        super().__post_init__()
        if self.since:
            parse_since(self.since, datetime.now(UTC))

    def require_inputs(self) -> None:
        """Refuse to run without these. A deployment may leave them to each of its runs."""
        require(bool(self.names), "logs", "a file, folder or glob: langgap traffic logs.jsonl")
        judges = split_members(self.judge)
        is_judged = bool(judges) and "self" not in judges
        require(is_judged, "judge", "a strong model, such as openai:gpt-4o")

    @property
    def names(self) -> list[str]:
        return list(split_paths(self.logs or ""))

    @property
    def dataset_name(self) -> str:
        """What the logs go by. A shell's glob gives other files each night, but one folder."""
        folders = {str(Path(each).parent / "*") for each in self.names}
        return self.names[0] if len(self.names) == 1 else ",".join(sorted(folders))[:200]

    @property
    def has_twins(self) -> bool:
        return bool(self.model_names())

    @property
    def test_files(self) -> list[str | None]:
        return [*(str(Path(each).expanduser()) for each in self.names), self.out]

    @property
    def may_decline(self) -> bool:
        return True

    @property
    def file_answerer(self) -> str | None:
        return None if self.has_twins else LOGS

    def model_names(self) -> list[str]:
        """Return none by default: a real message may ask an app to act."""
        return split_list(self.models)

    def helper_for(self, model: str, choice: str | None) -> str:
        return super().helper_for(model, choice or split_members(self.judge)[0])
