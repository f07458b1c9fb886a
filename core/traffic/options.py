"""The parameters of QA on logs."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import ClassVar

from langgap.core.errors import require
from langgap.core.grading.spec import split_members
from langgap.core.qa.options import QaOptions
from langgap.core.runs.options import Listed, Numeric, split_list, split_paths
from langgap.core.traffic.since import parse_since
from langgap.core.translation.routes import DIRECT, SERVING

LOGS = "logs"  # The answerer of the logged replies.


@dataclass(frozen=True, kw_only=True)
class TrafficOptions(QaOptions):
    """Find which languages are served worse, from logs of real questions and replies."""

    logs: Listed[str | None] = None
    """Tables of questions and answers, or of messages: files, folders or globs, gzipped or not."""

    since: str | None = None
    """Take only the rows since then: 7d, 12h, or a date such as 2027-01-31."""

    out: str | None = None
    """Save the sampled questions here, for a reviewer to add gold answers for `advise`."""

    languages: Listed[str | None] = None
    """The languages to judge, such as de,ar, or all. By default, all but the very rarest."""

    context_language: str | None = None
    """The baseline: the language of your documents. By default, that of --documents, or else
    English. For logs alone in which that is rare, the commonest."""

    models: Listed[str | None] = None
    """Ask these apps or models each real question again, beside its twin: its translation into
    the baseline language. By default, the logged replies are judged, and no app is called."""

    judge: Listed[str | None] = None
    """A strong model, such as openai:gpt-4o; several vote."""

    checks: Listed[str | None] = None
    """The checks to make: any of answered, grounded, language, terms and the rules in
    langgap.toml. By default, all that apply."""

    translation: Listed[str] = "none"
    """With --models, the routes to try: none, pivot or documents."""

    translator: Listed[str | None] = None
    """With --models, what translates the twins: a model or deepl. By default, the judge."""

    test_translator: str | None = None
    """Translates the twins, where --translator is to translate only for the routes."""

    documents: str | None = None
    """Your documents. Replies without sources are held against them, and a model searches them."""

    sample: Numeric[str] = "auto"
    """Rows per language: auto to judge in rounds until a verdict, a number, or all."""

    max_sample: int = QaOptions.max_sample
    """The most rows per language that --sample auto may judge."""

    prompts: Listed[str] = "support"
    """How a model is asked: support (the reply that a customer gets) or a TOML file."""

    gate: bool = False
    """Exit with status 3 unless every language is fit."""

    min_accuracy: float | None = None
    """Gate on the share served being shown to be above this in every language: 0.8 is 80%."""

    # These are flags of `qa` that take gold answers, or the same questions in every run.
    dataset: ClassVar[str] = ""  # type: ignore[misc]
    split: ClassVar[str | None] = None  # type: ignore[misc]
    answers: ClassVar[str | None] = None  # type: ignore[misc]
    skip_exact: ClassVar[bool] = False  # type: ignore[misc]
    scoring: ClassVar[str] = "generation"  # type: ignore[misc]
    single_call: ClassVar[bool] = False  # type: ignore[misc]
    include_unanswerable: ClassVar[bool] = False  # type: ignore[misc]
    fail_on_drift: ClassVar[bool] = False  # type: ignore[misc]
    baseline: ClassVar[str | None] = None  # type: ignore[misc]

    def __post_init__(self) -> None:
        routes = split_list(self.translation)
        require(set(routes) <= set(SERVING), "translation", f"any of {', '.join(SERVING)}")
        asks = self.translator or self.test_translator or self.repeats > 1
        require(
            self.has_twins or not (asks or routes != [DIRECT.name]),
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
    def needs_no_translator(self) -> bool:
        return False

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
