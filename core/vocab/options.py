"""The parameters of the vocabulary flow."""

from dataclasses import dataclass, field

from langgap.core.errors import require
from langgap.core.runs.options import (
    ANSWERS,
    EMBEDDED_MODEL,
    QUESTIONS,
    Listed,
    TableOptions,
    split_languages,
    split_list,
)

_SCORINGS = ("generation", "likelihood", "auto")


@dataclass(frozen=True, kw_only=True)
class VocabOptions(TableOptions):
    """Test which words models know, and which non-words they accept.

    Use a published test, or generate one for your languages. For example:

        langgap vocab --tests lextale-en,lextale-es --models openai:gpt-4o-mini
        langgap vocab --generate tr --out turkish.xlsx --models none
    """

    needed_first = "tests generate models out plan"

    tests: Listed[str | None] = None
    """sample, lextale-en, lextale-es, stuvoc-en, stuvoc-es, stuvoc-es-80 or your own tables. By
    default, the sample."""

    generate: Listed[str | None] = None
    """Languages to generate a yes/no test for, such as en,de,he."""

    size: int = field(default=120, metadata=QUESTIONS)
    """How many items each generated test has."""

    seed: int = field(default=0, metadata=QUESTIONS)
    """Decides which items are generated."""

    word_list: str | None = field(default=None, metadata=QUESTIONS)
    """Generate from this file of words, for one language."""

    no_hunspell: bool = field(default=False, metadata=QUESTIONS)
    """Generate without Hunspell dictionaries, even where one is installed."""

    out: str | None = None
    """Write the generated tests to this file, which --tests reads: .xlsx, .csv or .jsonl."""

    models: Listed[str | None] = None
    """The models to test, such as openai:gpt-4o, or none to only write --out. By default, the small
    local model hf:google/flan-t5-base."""

    answers: str | None = field(default=None, metadata=ANSWERS)
    """Score this file of recorded replies, by item id."""

    scoring: str = field(default="generation", metadata=ANSWERS)
    """generation reads the model's reply, and likelihood takes its most probable option. auto takes
    likelihood if the model can, and --rotate is off."""

    judge: str | None = field(default=None, metadata=ANSWERS)
    """A model, or self, to read the replies that the parser cannot. By default, none."""

    rotate: bool = field(default=False, metadata=ANSWERS)
    """Ask each multiple-choice item once per rotation of its options, to show position bias."""

    follow_up: bool = field(default=False, metadata=ANSWERS)
    """Ask for the meaning of each non-word that a model accepts."""

    max_tokens: int | None = field(default=None, metadata=ANSWERS)
    """The longest reply, reasoning included. By default, 256 tokens and room for reasoning."""

    def __post_init__(self) -> None:
        super().__post_init__()
        n_languages = len(self.language_codes())
        require(self.size >= 3, "size", "a number from 3 up")
        require(self.scoring in _SCORINGS, "scoring", " or ".join(_SCORINGS))
        require(not self.word_list or n_languages == 1, "generate", "one language with --word-list")
        for flag, is_set in [
            ("--out", self.out),
            ("--size", self.size != VocabOptions.size),
            ("--no-hunspell", self.no_hunspell),
        ]:
            require(not is_set or n_languages > 0, "generate", f"given with {flag}")
        require(
            bool(self.model_names() or self.answers or self.out),
            "models",
            "one or more models, unless there are --answers or --out",
        )
        if not self.model_names():
            for flag, is_set in [
                ("--rotate", self.rotate),
                ("--follow-up", self.follow_up),
                ("--scoring likelihood", self.scoring == "likelihood"),
            ]:
                require(not is_set, "models", f"given with {flag}")
        require(
            not (self.answers and self.judge == "self"), "judge", "a model or none with --answers"
        )
        if self.scoring == "likelihood":
            require(not self.rotate, "scoring", "generation with --rotate: likelihood has no order")
            require(
                self.judge in (None, "none") or bool(self.answers),
                "scoring",
                "generation with --judge: likelihood leaves no reply to read",
            )

    def test_names(self) -> list[str]:
        return split_list(self.tests) or ([] if self.language_codes() else ["sample"])

    def language_codes(self) -> list[str]:
        return split_languages(self.generate)

    def model_names(self) -> list[str]:
        if self.models == "none":
            return []
        return split_list(self.models) or ([] if self.answers else [EMBEDDED_MODEL])

    def judge_for(self, model: str) -> str | None:
        if self.judge == "self":
            return model
        return None if self.judge == "none" else self.judge or None
