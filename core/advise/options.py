"""The parameters of advice."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar

from langgap.core.errors import require
from langgap.core.qa.options import QaOptions, ServingOptions
from langgap.core.runs.options import (
    QUESTIONS,
    RUNNING,
    VERDICTS,
    Listed,
    Numeric,
)
from langgap.core.warehouse.export import check_export_path

SAMPLE = Path(__file__).with_name("help-centre")
_SAMPLE_LANGUAGES = ["de", "fr"]


@dataclass(frozen=True, kw_only=True)
class AdviseOptions(ServingOptions):
    """Find the cheapest model and route that serves each language well enough.

    It writes questions from your documents, and asks them in your users' languages. A route is how
    a question reaches the model: directly, or through translation. Join a list with commas. For
    example, to see what a run would cost:

        langgap advise help-centre/ --languages de,es --models openai:gpt-4o --plan
    """

    needed_first = "documents languages models judge plan budget"

    documents: str | None = None
    """A folder of pages, slides or FAQ tables in any languages, or one file. The same as PATH. By
    default, the model-written help centre of an invented shop."""

    languages: Listed[str | None] = None
    """Your users' languages, as codes or names, such as de,th,sw. For the sample, de,fr."""

    context_language: str | None = None
    """The language of the documents. By default, it is detected."""

    models: Listed[str | None] = None
    """The models and apps to choose from, such as openai:gpt-4o,app:mine. The first, asked in the
    documents' language, is the reference to match. By default, the small local model
    hf:google/flan-t5-base."""

    skip_exact: bool = True
    """Count an exact match as right, without a judge call. This is on unless you give
    --skip-exact=false."""

    translation: Listed[str] = "none,pivot,documents"
    """The routes to try: none; pivot (translate the question and answer); documents (translate
    those, once)."""

    sample: Numeric[str] = "auto"
    """Questions per model and route: a number, all, or auto to ask until there is a verdict."""

    max_sample: int = QaOptions.max_sample
    """The most questions to write, and to ask of one model and route."""

    margin: float = QaOptions.margin
    """The largest gap to the reference that is still Fit: 0.05 is 5 points."""

    prompts: Listed[str | None] = None  # type: ignore[assignment]
    """How to ask: support (for a whole reply), default (for a short answer), paper or a TOML file.
    Left out, it follows the gold answers: support if they are lists of points."""

    questions: str | None = field(default=None, metadata=QUESTIONS)
    """Ask this file of questions, or this data set, instead of writing any."""

    question_model: str | None = field(default=None, metadata=QUESTIONS)
    """The model that writes the questions. By default, the first of --models that is not an app."""

    style: str | None = field(default=None, metadata=QUESTIONS)
    """support (what a customer would ask) or fact (answered in a few words). By default support,
    unless the writer is as small as the local model."""

    unanswerable: float = field(default=0.1, metadata=QUESTIONS)
    """The share of written questions that sound plausible, but that no document answers."""

    out: str | None = field(default=None, metadata=QUESTIONS)
    """Where to save the written questions. By default, in questions/ beside the warehouse."""

    volume: int = field(default=10_000, metadata=RUNNING)
    """Questions a month in each language, to price the advice."""

    all_options: bool = field(default=False, metadata=VERDICTS)
    """Try every model and route, even after one is Fit."""

    judge: Listed[str | None] = None
    """Who marks the answers: a model, self, contains or none. Several vote. By default, the first
    model, though the small local one never judges an app."""

    # These are flags of `qa`, but advice sets them itself.
    dataset: ClassVar[str] = QaOptions.dataset  # type: ignore[misc]
    include_unanswerable: ClassVar[bool] = True  # type: ignore[misc]

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.volume > 0, "volume", "a number above 0")
        require(0 <= self.unanswerable <= 0.5, "unanswerable", "a share from 0 to 0.5")
        is_named = bool(self.users_languages) and not self.is_every_language
        require(is_named, "languages", "those of your users, such as de,th,sw")
        require(not (self.out and self.questions), "out", "left out with --questions")
        if self.out:
            check_export_path(Path(self.out))

    @property
    def skips_exact(self) -> bool:
        return self.skip_exact and self.judge != "none"

    @property
    def test_files(self) -> list[str | None]:
        return [self.questions, self.out]

    @property
    def is_on_sample(self) -> bool:
        return not (self.documents or self.questions)

    @property
    def folder(self) -> Path | None:
        return SAMPLE if self.is_on_sample else super().folder

    @property
    def users_languages(self) -> list[str]:
        return self.language_codes() or (_SAMPLE_LANGUAGES if self.is_on_sample else [])

    def for_questions(self, dataset: str, home: str, *, is_support: bool = False) -> QaOptions:
        """Return the options that put these questions to every model and route."""
        shared = {each.name: getattr(self, each.name) for each in fields(QaOptions)}
        own: dict[str, Any] = {
            "dataset": dataset,
            "documents": str(self.folder) if self.folder else None,
            "context_language": home,
            "languages": ",".join([home, *self.users_languages]),
            "skip_exact": self.skips_exact,
            "prompts": self.prompts or ("support" if is_support else QaOptions.prompts),
        }
        return QaOptions(**shared | own)
