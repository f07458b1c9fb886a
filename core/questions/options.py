"""The parameters of question generation."""

from dataclasses import dataclass, field
from pathlib import Path

from langgap.core.errors import require
from langgap.core.runs.options import (
    EMBEDDED_MODEL,
    QUESTIONS,
    SEARCH,
    Listed,
    RunOptions,
)
from langgap.core.text.languages import language_code
from langgap.core.warehouse.export import check_export_path


@dataclass(frozen=True, kw_only=True)
class QuestionOptions(RunOptions):
    """Write questions and gold answers from your documents.

    You can review the file, and then ask its questions with qa or advise. For example:

        langgap questions help/ --model openai:gpt-4o --count 100 --out qa.xlsx
    """

    needed_first = "documents model count out plan"

    documents: Listed[str | None] = None
    """Pages, slides or FAQ tables, or folders of them. The same as PATH. By default, a sample."""

    out: str = "questions.jsonl"
    """The file to write: .jsonl, .json, .csv, .xlsx or .parquet."""

    model: str = EMBEDDED_MODEL
    """The model that writes, such as openai:gpt-4o."""

    style: str | None = field(default=None, metadata=QUESTIONS)
    """support (what a customer would ask, answered in points) or fact (answered in a few words). By
    default support, unless the model is as small as the local one."""

    count: int = 20
    """How many questions to keep in all."""

    language: str | None = field(default=None, metadata=QUESTIONS)
    """The language of the questions. By default, each document's own."""

    unanswerable: float = field(default=0.0, metadata=QUESTIONS)
    """The share of the questions that sound plausible, but that no document answers."""

    retrieval: str = field(default="auto", metadata=SEARCH)
    """How to search the documents, to check that a question is unanswerable: lexical, hybrid or
    auto."""

    encoder: str | None = field(default=None, metadata=SEARCH)
    """The embedding model of that search, as in `langgap qa`."""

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
