"""The parameters of the tracklist flow."""

from dataclasses import dataclass, field

from langgap.core.errors import require
from langgap.core.runs.options import (
    ANSWERS,
    EMBEDDED_MODEL,
    JUDGING,
    QUESTIONS,
    SEARCH,
    Listed,
    Numeric,
    TableOptions,
    require_sample,
    split_list,
)

REFOMED = "refomed"


@dataclass(frozen=True, kw_only=True)
class TrackListOptions(TableOptions):
    """Test whether models explain rare terms worse than common ones.

    It counts each term in a corpus, and relates the quality of answers to that count and to the
    type of query. For example:

        langgap tracklist --terms terms.csv --corpus corpus/ --models openai:gpt-4o
    """

    needed_first = "terms corpus models sample plan"

    terms: str = "sample"
    """sample, refomed, or your table of term and reference, with type and audience if you have
    them."""

    corpus: str | None = None
    """Where to count: a file, folder or glob, pile, dolma, infini-gram:INDEX or wimbd:INDEX."""

    column: str = field(default="text", metadata=SEARCH)
    """The column of a local corpus that holds the text."""

    models: Listed[str | None] = None
    """The models that answer, such as openai:gpt-4o. By default, the small local model
    hf:google/flan-t5-base."""

    sample: Numeric[str] = "500"
    """How many rows of the terms to ask about, or all."""

    seed: int = field(default=0, metadata=QUESTIONS)
    """Decides which rows are drawn."""

    translator: str | None = field(default=None, metadata=QUESTIONS)
    """A model or deepl, to translate refomed. By default, the first model."""

    labeller: str | None = field(default=None, metadata=QUESTIONS)
    """A model that assigns missing query types. For refomed, by default the first model."""

    judge: str | None = field(default=None, metadata=JUDGING)
    """A model to label hallucinations about the commonest and rarest terms. By default, none."""

    encoder: str = field(default="distilbert/distilbert-base-uncased", metadata=JUDGING)
    """The encoder behind BERTScore: a hub name or a folder."""

    layer: int | None = field(default=None, metadata=JUDGING)
    """The encoder's layer. By default, bert-score's choice for it, or else the last."""

    sentence_encoder: str | None = field(default=None, metadata=JUDGING)
    """The model that compares n-grams with the term. By default, a multilingual MiniLM."""

    head_tail: int = field(default=50, metadata=SEARCH)
    """How many of the commonest (head) terms to study closely, and of the rarest (tail)."""

    traces: int = field(default=100, metadata=SEARCH)
    """The most documents to trace for each of those terms."""

    max_tokens: int | None = field(default=None, metadata=ANSWERS)
    """The longest answer, reasoning included. By default, 128 tokens and room for reasoning."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_sample(self.sample, "all")
        require(bool(self.model_names()), "models", "one or more models")
        require(bool(self.corpus) or self.terms == "sample", "corpus", "given with --terms")
        require(
            not self.translator or self.terms == REFOMED,
            "terms",
            "refomed when --translator is given",
        )
        require(self.layer is None or self.layer >= 0, "layer", "a number from 0 up")
        require(self.head_tail >= 0, "head-tail", "a number from 0 up")
        require(self.traces >= 0, "traces", "a number from 0 up")

    def model_names(self) -> list[str]:
        return split_list(self.models or EMBEDDED_MODEL)

    def sample_size(self) -> int | None:
        return None if self.sample == "all" else int(self.sample)

    def translator_name(self) -> str | None:
        return (self.translator or self.model_names()[0]) if self.terms == REFOMED else None

    def labeller_name(self) -> str | None:
        return self.labeller or (self.model_names()[0] if self.terms == REFOMED else None)

    def judge_name(self) -> str | None:
        return None if self.judge == "none" else self.judge or None
