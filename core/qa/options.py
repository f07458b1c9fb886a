"""The parameters of document QA."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from langgap.core.errors import require
from langgap.core.files.digest import fingerprint
from langgap.core.grading.spec import GraderSpec, split_members
from langgap.core.runs.options import (
    ANSWERS,
    EMBEDDED_MODEL,
    JUDGING,
    QUESTIONS,
    SEARCH,
    TRANSLATION,
    VERDICTS,
    Listed,
    Numeric,
    TableOptions,
    require_sample,
    split_languages,
    split_list,
    split_paths,
)
from langgap.core.translation.routes import DIRECT, ROUTES, SERVING, Route


@dataclass(frozen=True, kw_only=True)
class QaOptions(TableOptions):
    """Ask the same questions in several languages, and compare the answers.

    Each language gets a verdict against its baseline, usually English: Fit, Not fit or Not yet
    known. Join a list with commas. For example:

        langgap qa --dataset xquad --languages en,de,th --models openai:gpt-4o-mini
        langgap qa --dataset questions.csv --models app:mine --judge openai:gpt-4o
    """

    needed_first = "dataset languages models judge sample plan"

    dataset: str = field(default="sample", metadata=QUESTIONS)
    """Your own file of questions, or one of sample, sample-pdf, xquad, squad, squad-v2, heq,
    belebele and mlqa."""

    split: str | None = field(default=None, metadata=QUESTIONS)
    """The split of a public data set. By default, the one meant for development."""

    languages: Listed[str | None] = field(default=None, metadata=QUESTIONS)
    """Codes or names, such as en,de,zh, or all. Include the baseline, usually en. By default, the
    data set's usual ones."""

    context_language: str | None = field(default=None, metadata=SEARCH)
    """Keep passages and documents in this language, whatever the language of the question."""

    models: Listed[str | None] = field(default=None, metadata=ANSWERS)
    """The models or apps that answer, such as openai:gpt-4o,app:mine. By default, the small local
    model hf:google/flan-t5-base."""

    answers: str | None = field(default=None, metadata=ANSWERS)
    """Score this file of your own system's answers."""

    judge: Listed[str | None] = field(default=None, metadata=JUDGING)
    """Who marks the answers: a model, self, contains or none. Several vote. By default, the first
    model, though the small local one never judges an app or --answers. Multiple choice needs no
    judge."""

    checks: Listed[str | None] = field(default=None, metadata=JUDGING)
    """What a reply must pass: any of correct, grounded, language, terms and your rules in
    langgap.toml. By default, all that apply."""

    skip_exact: bool = field(default=False, metadata=JUDGING)
    """Count an exact match as right, without a judge call."""

    scoring: str = field(default="auto", metadata=ANSWERS)
    """How a model picks among choices: by each letter's likelihood, or by generation of a letter.
    auto takes likelihood if the model gives log-probabilities and --temperature is 0."""

    translation: Listed[str] = field(default="none", metadata=TRANSLATION)
    """The routes to try: none; pivot (translate the question and answer, via English or the
    documents' language); documents (translate those); full (the whole test); partial (only the
    answers)."""

    translator: Listed[str | None] = field(default=None, metadata=TRANSLATION)
    """Who translates: models, self or deepl. By default, the first model."""

    test_translator: str | None = field(default=None, metadata=TRANSLATION)
    """Who translates the questions into a language that has none. By default, the translator."""

    single_call: bool = field(default=False, metadata=TRANSLATION)
    """Translate each text in one call, and keep it even if it is cut short."""

    documents: str | None = field(default=None, metadata=SEARCH)
    """A folder of pages, slides or FAQ tables, in any languages. Each question searches it."""

    retrieval: str = field(default="auto", metadata=SEARCH)
    """lexical (by keywords) or hybrid (by embeddings too). auto is hybrid if you have --encoder or
    the local extra."""

    encoder: str | None = field(default=None, metadata=SEARCH)
    """The embedding model, such as openai:text-embedding-3-small or hf:NAME. By default, a local
    one that covers the language."""

    passages: int = field(default=10, metadata=SEARCH)
    """The most passages to take from a folder, or from a document that is too long."""

    sample: Numeric[str | None] = field(default=None, metadata=VERDICTS)
    """Questions per language: a number, all, or auto to ask until there is a verdict. By default
    50, or auto with --gate."""

    max_sample: int = field(default=2000, metadata=VERDICTS)
    """The most questions per language that --sample auto may ask."""

    margin: float = field(default=0.05, metadata=VERDICTS)
    """The largest gap to the baseline that is still Fit: 0.05 is 5 points."""

    repeats: int = field(default=1, metadata=ANSWERS)
    """How many times to ask each question."""

    seed: int = field(default=0, metadata=VERDICTS)
    """Decides which questions are drawn."""

    prompts: Listed[str] = field(default="default", metadata=ANSWERS)
    """How to ask: default (for a short answer), support (for the reply that a customer gets), paper
    (as published) or a TOML file. Several are compared in pairs."""

    include_unanswerable: bool = field(default=False, metadata=QUESTIONS)
    """Keep the questions that the passage does not answer. Declining those is right."""

    temperature: float = field(default=0.0, metadata=ANSWERS)
    """The temperature of answers; the judge's is always 0. A model that may loop at 0 gets its
    own."""

    max_tokens: int | None = field(default=None, metadata=ANSWERS)
    """The longest reply, reasoning included. By default, room to reason and 128 for an answer
    (1,024 with --prompts support) or 64 for a judge."""

    audit: int = field(default=10, metadata=JUDGING)
    """Test the judge with planted answers, on this many questions per language. 0 for none."""

    gate: bool = field(default=False, metadata=VERDICTS)
    """Ask afresh, and exit with status 3 unless every language is Fit."""

    min_accuracy: float | None = field(default=None, metadata=VERDICTS)
    """Gate, and also require every accuracy to be shown above this: 0.8 is 80%."""

    junit: str | None = field(default=None, metadata=VERDICTS)
    """Write the verdicts to this file as JUnit XML."""

    fail_on_drift: bool = field(default=False, metadata=VERDICTS)
    """Ask afresh, and fail if a score is significantly below the last run's."""

    baseline: Numeric[str | None] = field(default=None, metadata=VERDICTS)
    """Measure drift against the run with this id, even if models, prompts or settings have
    changed."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_sample(self.sampling, "all", "auto")
        require(1 <= self.repeats <= 1000, "repeats", "a number from 1 to 1000")
        require(0 <= self.temperature <= 2, "temperature", "a number from 0 to 2")
        self._check_judge()
        require(
            self.scoring in ("auto", "likelihood", "generation"),
            "scoring",
            "auto, likelihood or generation",
        )
        is_sampled = self.scoring == "likelihood" and self.temperature > 0
        require(not is_sampled, "temperature", "0 with --scoring likelihood")
        names = split_list(self.translation)
        require(
            bool(names) and ROUTES.keys() >= set(names),
            "translation",
            f"any of {', '.join(ROUTES)}",
        )
        require(
            self.translator is None or not self.needs_no_translator,
            "translation",
            "given with --translator",
        )
        require(
            self.routes() == [DIRECT] or bool(self.model_names()),
            "models",
            "given with --translation, since --answers are scored as they are",
        )
        require(self.audit >= 0, "audit", "a number from 0 up")
        require(self.passages > 0, "passages", "a number above 0")
        require(self.test_translator != "self", "test-translator", "a model or deepl")
        is_mixed = "all" in split_list(self.languages) and not self.is_every_language
        require(not is_mixed, "languages", "all alone, or a list without it")
        self.language_codes()

    def _check_judge(self) -> None:
        members = split_members(self.judge)
        require(bool(members) or not self.judge, "judge", "a model, self, contains or none")
        require(not (self.answers and "self" in members), "judge", "a model or none with --answers")
        if "none" in members:
            require(len(members) == 1, "judge", "none alone, or a panel without none")
            require(not self.skips_exact, "judge", "a model or a panel with --skip-exact")

    @property
    def dataset_name(self) -> str:
        return self.dataset

    @property
    def skips_exact(self) -> bool:
        return self.skip_exact

    @property
    def needs_no_translator(self) -> bool:
        return self.routes() == [DIRECT] and not self.context_language

    @property
    def is_gate(self) -> bool:
        return self.gate or self.min_accuracy is not None

    @property
    def test_files(self) -> list[str | None]:
        return [self.dataset, self.answers]

    @property
    def fresh_command(self) -> str | None:
        if self.cache_namespace or not (self.is_gate or self.fail_on_drift):
            return None
        asked = self.language_codes(), self.model_names()
        return fingerprint(self.dataset_name, self.documents, *map(sorted, asked))

    @property
    def is_held(self) -> bool:
        """Whether its verdicts are gated on, or written for a CI system."""
        return self.is_gate or bool(self.junit)

    @property
    def sampling(self) -> str:
        """--sample, or its default. Fifty questions are too few to pass a gate."""
        return ("auto" if self.gate else "50") if self.sample is None else self.sample

    @property
    def is_sequential(self) -> bool:
        return self.sampling == "auto"

    @property
    def sample_size(self) -> int | None:
        """The size of a sample that has a given one."""
        return int(self.sampling) if self.sampling.isdecimal() else None

    @property
    def most_questions(self) -> int | None:
        return self.max_sample if self.is_sequential else self.sample_size

    @property
    def may_decline(self) -> bool:
        """Whether replies are examined for declines: by fixed phrases, then by the judge."""
        return self.invites_abstention or "support" in split_paths(self.prompts)

    @property
    def invites_abstention(self) -> bool:
        """Whether a model is told that it may abstain. A search may miss the answer."""
        return self.include_unanswerable or bool(self.documents)

    @property
    def folder(self) -> Path | None:
        return Path(self.documents).expanduser().resolve() if self.documents else None

    @property
    def file_answerer(self) -> str | None:
        """The name under which the file of --answers is scored."""
        return f"answers:{self.answers}" if self.answers else None

    @property
    def is_every_language(self) -> bool:
        return split_list((self.languages or "").lower()) == ["all"]

    def language_codes(self) -> list[str]:
        """Return none where the choice is left to the data set."""
        return [] if self.is_every_language else split_languages(self.languages)

    def model_names(self) -> list[str]:
        return split_list(self.models) or ([] if self.answers else [EMBEDDED_MODEL])

    def routes(self) -> list[Route]:
        return [ROUTES[name] for name in split_list(self.translation)]

    def translator_of_tests(self) -> str:
        """Return the translator of tests. It is never `self`, since all get the same test."""
        named = (name for name in split_list(self.translator) if name != "self")
        return self.helper_for("", self.test_translator or next(named, None))

    def judge_for(self, model: str) -> str | None:
        spec = self.grader_for(model)
        return spec.name if spec else None

    def grader_for(self, model: str) -> GraderSpec | None:
        members = split_members(self.judge) or [""]
        if members == ["none"]:
            return None
        return GraderSpec.of((self.helper_for(model, each) for each in members), self.skips_exact)

    def helper_for(self, model: str, choice: str | None) -> str:
        """Return the judge or translator that a flag's value gives to a model."""
        if choice == "self":
            return model
        return choice or next(iter(self.model_names()), EMBEDDED_MODEL)


@dataclass(frozen=True, kw_only=True)
class ServingOptions(QaOptions):
    """The parameters of the flows that judge what users are served, on questions of their own."""

    # These flags of `qa` take a data set, or the same questions in every run.
    split: ClassVar[str | None] = None  # type: ignore[misc]
    answers: ClassVar[str | None] = None  # type: ignore[misc]
    fail_on_drift: ClassVar[bool] = False  # type: ignore[misc]
    baseline: ClassVar[str | None] = None  # type: ignore[misc]
    # Users are served whole, written replies, and all must be asked as the baseline is.
    scoring: ClassVar[str] = "generation"  # type: ignore[misc]
    single_call: ClassVar[bool] = False  # type: ignore[misc]

    def __post_init__(self) -> None:
        routes = set(split_list(self.translation))
        require(routes <= set(SERVING), "translation", f"any of {', '.join(SERVING)}")
        super().__post_init__()

    @property
    def needs_no_translator(self) -> bool:
        return False
