"""The parameters of document QA."""

from dataclasses import dataclass
from pathlib import Path

from langgap.core.errors import require
from langgap.core.files.digest import fingerprint
from langgap.core.grading.spec import GraderSpec, split_members
from langgap.core.runs.options import (
    EMBEDDED_MODEL,
    Listed,
    Numeric,
    TableOptions,
    require_sample,
    split_list,
    split_paths,
)
from langgap.core.text.languages import language_code
from langgap.core.translation.routes import DIRECT, ROUTES, Route


@dataclass(frozen=True, kw_only=True)
class QaOptions(TableOptions):
    """Ask models the same questions in several languages, and judge their answers."""

    dataset: str = "sample"
    """sample, sample-pdf, xquad, squad, squad-v2, heq, belebele, mlqa, or your own file."""

    split: str | None = None
    """The split of a public data set. By default, the one meant for development."""

    languages: Listed[str | None] = None
    """Language codes or names, such as en,de,zh, or all. Gaps need the baseline too, usually en.
    By default, the data set's usual ones."""

    context_language: str | None = None
    """The language that passages and documents stay in, whatever that of the questions."""

    models: Listed[str | None] = None
    """Who answers, such as openai:gpt-4o,app:mine. By default, hf:google/flan-t5-base."""

    answers: str | None = None
    """A file of your own system's answers, to score."""

    judge: Listed[str | None] = None
    """A model, self, contains or none; several vote. By default, the first model judges all, but
    never the embedded one for an app or --answers. Questions with choices need none."""

    checks: Listed[str | None] = None
    """The checks to make: any of correct, grounded, language, terms and the rules in langgap.toml.
    By default, all that apply."""

    skip_exact: bool = False
    """Count an exact match as right, without a judge call."""

    scoring: str = "auto"
    """How a model picks among choices: likelihood (of each letter), generation (it writes one), or
    auto: likelihood if the model gives log-probabilities and --temperature is 0."""

    translation: Listed[str] = "none"
    """The routes, any of: none; pivot (via English or the documents' language); documents
    (those, translated); full (the test, translated); partial (only answers)."""

    translator: Listed[str | None] = None
    """Models, self or deepl. By default, the first model translates for all."""

    test_translator: str | None = None
    """Translates the questions where a language has none. By default, the translator."""

    single_call: bool = False
    """Translate each text in one call, and keep it even if chopped."""

    documents: str | None = None
    """A folder of pages, slides or FAQ tables in any languages, searched for every question."""

    retrieval: str = "auto"
    """lexical, hybrid (with embeddings), or auto: hybrid given --encoder or the local extra."""

    encoder: str | None = None
    """The embedding model, such as openai:text-embedding-3-small or hf:NAME. By default, a local
    one that covers the language."""

    passages: int = 10
    """How many passages to retrieve at most from a folder, or a document that does not fit."""

    sample: Numeric[str | None] = None
    """Questions per language: a number, all, or auto to ask in rounds until a verdict. By default
    50, or auto with --gate."""

    max_sample: int = 2000
    """The most questions per language that --sample auto may ask."""

    margin: float = 0.05
    """How far below its baseline a language may score and still be within: 0.05 is 5 points."""

    repeats: int = 1
    """How many times to ask each question."""

    seed: int = 0
    """Decides which questions are drawn."""

    prompts: Listed[str] = "default"
    """default (a short answer), support (the reply that a customer gets), paper (the published
    wording) or a TOML file. Several are compared pair by pair."""

    include_unanswerable: bool = False
    """Keep questions that the passage does not answer. Declining those is right."""

    temperature: float = 0.0
    """The temperature of answers. The judge's is 0. A model that may loop at 0 gets its own."""

    max_tokens: int | None = None
    """The longest answer or verdict, with reasoning. By default, 128 (1,024 with --prompts
    support) or 64, and room to reason."""

    audit: int = 10
    """Questions per language on which the judge is tested with planted answers. 0 for none."""

    gate: bool = False
    """Ask afresh, and exit with status 3 unless every language is fit."""

    min_accuracy: float | None = None
    """Gate on every accuracy being shown to be above this, too: 0.8 is 80%."""

    junit: str | None = None
    """Write the verdicts to this file as JUnit XML, one test case each."""

    fail_on_drift: bool = False
    """Ask afresh, and fail if a score is significantly below the run before, or --baseline."""

    baseline: Numeric[str | None] = None
    """The id of a run to measure drift against, even if models, prompts or settings changed."""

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
        named = [] if self.is_every_language else split_list(self.languages)
        return list(dict.fromkeys(map(language_code, named)))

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
