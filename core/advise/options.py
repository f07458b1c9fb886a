"""The parameters of advice."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar

from langgap.core.errors import require
from langgap.core.qa.options import QaOptions
from langgap.core.runs.options import Listed, Numeric, split_list
from langgap.core.translation.routes import SERVING
from langgap.core.warehouse.export import check_export_path

SAMPLE = Path(__file__).with_name("help-centre")
_SAMPLE_LANGUAGES = ["de", "fr"]


@dataclass(frozen=True, kw_only=True)
class AdviseOptions(QaOptions):
    """Find the cheapest model and route that serves each language from your documents."""

    documents: str | None = None
    """A folder of pages, slides or FAQ tables in any languages, or one file. By default, a sample:
    the model-written help centre of an invented shop."""

    languages: Listed[str | None] = None
    """The languages of your users, as codes or names, such as de,th,sw. For the sample, de,fr."""

    context_language: str | None = None
    """The language of the documents. By default, it is detected."""

    models: Listed[str | None] = None
    """Models and apps to choose from, such as openai:gpt-4o,app:mine. The first, asked in the
    documents' language, is the reference. By default, hf:google/flan-t5-base."""

    skip_exact: bool = True
    """Count an exact match as right, without a judge call. --skip-exact=false judges all."""

    translation: Listed[str] = "none,pivot,documents"
    """The routes to try: none; pivot (the question and answer are translated); documents (those
    are translated once)."""

    sample: Numeric[str] = "auto"
    """Questions per option: auto to ask in rounds until it is clear, a number, or all."""

    max_sample: int = QaOptions.max_sample
    """The most questions to write, and to ask of one option."""

    margin: float = QaOptions.margin
    """How far below the reference an option may score and still be within: 0.05 is 5 points."""

    prompts: Listed[str | None] = None  # type: ignore[assignment]
    """support (a whole reply), default (a short answer), paper or a TOML file. Unless it is given,
    support if the gold answers are lists of points, as in --style support."""

    questions: str | None = None
    """A file of questions, or a data set, to use instead of writing them."""

    question_model: str | None = None
    """The model that writes the questions. By default, the first of --models that is no app."""

    style: str | None = None
    """Of the written questions: support (what a customer would ask) or fact (answered by a short
    span). By default support, unless the writer is too small for it, as the embedded model is."""

    unanswerable: float = 0.1
    """The share of the written questions that sound plausible, but that no document answers."""

    out: str | None = None
    """Where to save the written questions. By default, in questions/ beside the warehouse."""

    volume: int = 10_000
    """Questions a month in each language."""

    all_options: bool = False
    """Try every model and route, and not only until one is within the margin."""

    # These are flags of `qa`, but advice sets them itself, or has no use for them.
    dataset: ClassVar[str] = QaOptions.dataset  # type: ignore[misc]
    split: ClassVar[str | None] = None  # type: ignore[misc]
    answers: ClassVar[str | None] = None  # type: ignore[misc]
    # Users are served written replies, and all options must be asked as the reference is.
    scoring: ClassVar[str] = "generation"  # type: ignore[misc]
    single_call: ClassVar[bool] = False  # type: ignore[misc]
    include_unanswerable: ClassVar[bool] = True  # type: ignore[misc]
    fail_on_drift: ClassVar[bool] = False  # type: ignore[misc]
    baseline: ClassVar[str | None] = None  # type: ignore[misc]

    def __post_init__(self) -> None:
        routes = set(split_list(self.translation))
        require(routes <= set(SERVING), "translation", f"any of {', '.join(SERVING)}")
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
    def needs_no_translator(self) -> bool:
        return False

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
