"""The parameters of question generation."""

from dataclasses import dataclass
from pathlib import Path

from langgap.core.errors import require
from langgap.core.runs.options import EMBEDDED_MODEL, Listed, RunOptions
from langgap.core.text.languages import language_code
from langgap.core.warehouse.export import check_export_path


@dataclass(frozen=True, kw_only=True)
class QuestionOptions(RunOptions):
    """Write questions and answers from your documents, as a file that `langgap qa` reads."""

    documents: Listed[str | None] = None
    """Pages, slides or FAQ tables, or folders of them. By default, a sample."""

    out: str = "questions.jsonl"
    """The file to write: .jsonl, .json, .csv, .xlsx or .parquet."""

    model: str = EMBEDDED_MODEL
    """The model that writes the questions, as provider:name."""

    style: str | None = None
    """support (what a customer would ask, answered in points) or fact (answered by a short span).
    By default support, unless the model is too small for it, as the embedded one is."""

    count: int = 20
    """How many questions to keep in all."""

    language: str | None = None
    """The language of the questions. By default, each document's own."""

    unanswerable: float = 0.0
    """The share of the questions that sound plausible, but that no document answers."""

    retrieval: str = "auto"
    """How the documents are searched to check those: lexical, hybrid or auto, as in qa."""

    encoder: str | None = None
    """The embedding model of that search, as in qa."""

    @property
    def test_files(self) -> list[str | None]:
        return [self.out]

    @property
    def n_unanswerable(self) -> int:
        return max(1, round(self.unanswerable * self.count)) if self.unanswerable else 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.style in (None, "support", "fact"), "style", "support or fact")
        require(self.count > 0, "count", "a number above 0")
        require(0 <= self.unanswerable <= 1, "unanswerable", "a share from 0 to 1")
        check_export_path(Path(self.out))
        if self.language:
            language_code(self.language)
