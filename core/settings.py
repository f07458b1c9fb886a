"""Places from the environment, and endpoints, apps, limits and prices from `langgap.toml`."""

import io
import os
import re
import tomllib
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from dotenv import load_dotenv
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    ValidationError,
)
from pydantic.types import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic_core import PydanticCustomError

from langgap.core.errors import InputError
from langgap.core.files.text import read_text
from langgap.core.text.languages import (
    ENGLISH,
    base_language,
    find_language,
    is_written_alike,
    language_code,
)

CONFIG_NAME = "langgap.toml"
# Checks, measures, and the columns of a reviewer's sheet.
_TAKEN = re.findall(
    r"\w+",
    """correct grounded answered language terms declined invented served reason passed label row_id
    locale history conversation question answer reply sources context gold_answers comment
    better_answer""",
)
_FORMAL_NAME = r"(in)?formal(?:[_-](?:address|tone|[a-z]{2}))?"
_FORMAL_WORDS = r"\b(in)?formal(?:ly\b| (?:address|tone|register|form|language|pronoun|style))"
_FORMAL_WORDS += r"|\b(?:says?|uses?|with|as) \W?(?:sie|vous|usted)\b"
_HEDGE = r"\b(?:no|not|never|avoid\w*|without|unless|if|when|only|except)\b|n['’]t\b"
_PROBLEMS = {
    "extra_forbidden": "there is no such setting",
    "missing": "this setting is missing",
    "tuple_type": 'write a list, as in ["a", "b"]',
    "string_type": "write one text in quotes",
    **dict.fromkeys(["dict_type", "model_type"], "write a table: [its.name], then its settings"),
}

Formality = Literal["formal", "informal"]


def _refusal(why: str) -> PydanticCustomError:
    return PydanticCustomError("setting", "{why}", {"why": why})


def _language(text: str) -> str:
    try:
        return language_code(text)
    except InputError as error:
        raise _refusal(str(error).rstrip(".")) from None


def _term(text: object) -> str:
    term = " ".join(text.split()) if isinstance(text, str) else ""
    if not re.search(r"[^\W_]", term) or re.search(r"[\0-\x1f\x7f-\x9f]", term) or len(term) > 200:
        raise _refusal("write a term as one text in quotes, of up to 200 characters")
    return term


def _wordings(entry: object) -> object:
    """Read "keep" as a term with no wording but its own."""
    if entry != "keep" and not (isinstance(entry, dict) and entry):
        raise _refusal('write "keep", or the term in each language, as in {de = "Warenkorb"}')
    if isinstance(entry, dict) and any(w == "keep" for tag, w in entry.items() if tag != ENGLISH):
        raise _refusal('for one language, write the term, not "keep". Quote a term with a dot')
    return {} if entry == "keep" else entry


def _check_name(name: str) -> str:
    if name in _TAKEN:
        raise _refusal("name a rule otherwise: this is a built-in check or column")
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
        raise _refusal("name a rule in lower-case letters, digits, _ and -")
    return name


Language = Annotated[str, AfterValidator(_language)]
Term = Annotated[str, BeforeValidator(_term)]


class _Section(BaseModel):
    # A misspelt limit or price must not pass for an absent one.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Limits(_Section):
    """What endpoints and apps are held to."""

    concurrency: PositiveInt | None = None
    requests_per_minute: PositiveFloat | None = None
    tokens_per_minute: PositiveInt | None = None
    timeout_seconds: PositiveFloat = 120
    max_attempts: PositiveInt = 8


class EndpointSettings(Limits):
    """An `[endpoints.NAME]` section."""

    base_url: str | None = None
    api_key_env: str | None = None
    log_likelihood: bool = False
    normal_finish_reasons: tuple[str, ...] = ()


class AppSettings(Limits):
    """An `[apps.NAME]` section. The parts of its request may hold a key."""

    url: str | None = Field(default=None, repr=False)
    function: str | None = None
    method: Literal["GET", "POST", "PUT", "PATCH"] | None = None
    headers: dict[str, str] = Field(default={}, repr=False)
    body: dict[str, JsonValue] | None = Field(default=None, repr=False)
    answer: str = "@"
    sources: str | None = None
    cost: NonNegativeFloat | str | None = None
    error: str | None = None
    stream: Literal["join", "last"] = "join"
    end: str | None = None
    session: str | None = None
    version: str | None = None

    @property
    def limits(self) -> EndpointSettings:
        return EndpointSettings(**self.model_dump(include=set(Limits.model_fields)))


class ModelSettings(_Section):
    """A `[models."PROVIDER:NAME"]` section. Prices are per million tokens or characters."""

    input_price: NonNegativeFloat | None = None
    cached_input_price: NonNegativeFloat | None = None
    output_price: NonNegativeFloat | None = None
    character_price: NonNegativeFloat | None = None
    context_window: PositiveInt | None = None
    reasoning_tokens: NonNegativeInt | None = None
    parameters: PositiveInt | None = None
    precision: Literal["float32", "bfloat16"] | None = None
    batch_tokens: PositiveInt | None = None
    extra_body: dict[str, JsonValue] = Field(default={}, repr=False)  # It may hold a key.

    @property
    def prices(self) -> list[float]:
        given = self.input_price, self.cached_input_price, self.output_price, self.character_price
        return [price for price in given if price is not None]


class DeploymentSettings(_Section):
    """A `[deployments."FLOW/NAME"]` section."""

    cron: str | None = None
    interval_seconds: PositiveFloat | None = None
    timezone: str | None = None
    parameters: dict[str, Any] = {}


class LogSettings(_Section):
    """The `[logs]` section: a JMESPath expression for each column that a log names otherwise."""

    rows: str | None = None  # Finds the exchanges, where a record holds several or may hold none.
    question: str | None = None
    answer: str | None = None
    messages: str | None = None
    sources: str | None = None
    history: str | None = None
    language: str | None = None
    id: str | None = None
    conversation_id: str | None = None
    time: str | None = None
    turns: Literal["all", "last"] | None = None  # No path: which of a row's exchanges count.


class Rule(_Section):
    """A `[checks.NAME]` section."""

    rule: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
    languages: tuple[Language, ...] | None = Field(default=None, min_length=1)
    formality: Formality | None = None  # How translators address the user, where it holds.
    # By language, a sentence that breaks it, for the audit to plant.
    counterexample: dict[Language, Annotated[str, StringConstraints(pattern=r"\S")]] = {}

    def holds_in(self, language: str) -> bool:
        """Say whether it applies. `de` takes in `de-CH`, and `pt-BR` a test in `pt`."""
        return self.languages is None or any(
            each == base_language(language) or find_language(language, [each])
            for each in self.languages
        )

    def conflicts_with(self, other: "Rule") -> bool:
        tags = (self.languages or ()) + (other.languages or ()) or (ENGLISH,)
        is_shared = any(self.holds_in(each) and other.holds_in(each) for each in tags)
        return is_shared and {self.formality, other.formality} == {"formal", "informal"}


def _with_formalities(rules: dict[str, Rule]) -> dict[str, Rule]:
    """Give each rule the formality that it states, or else that its name or words plainly do."""
    for name, rule in rules.items():
        text = re.sub(r"[,;] (?:and )?(?:not|never) .*", "", rule.rule.lower())
        said = [] if re.search(_HEDGE, text) else re.findall(_FORMAL_WORDS, text)
        prefixes = set(re.findall(f"^{_FORMAL_NAME}$", name) or said)
        if len(prefixes) == 1 and not rule.formality:
            rules[name] = rule.model_copy(update={"formality": f"{prefixes.pop()}formal"})
    if "polite" in rules and not rules["polite"].formality:  # One can be polite and say "du".
        polite = rules["polite"].model_copy(update={"formality": "formal"})
        rules |= {} if any(map(polite.conflicts_with, rules.values())) else {"polite": polite}
    for one, other in combinations(rules, 2):
        if rules[one].conflicts_with(rules[other]):
            raise _refusal(
                f"{one} and {other} ask for formal and informal address in one language. "
                "Give each its own `languages`"
            )
    return rules


class HouseStyle(NamedTuple):
    """How a team writes in one language."""

    formality: Formality | None
    terms: dict[str, str]  # The wording there of each key of `[terms]` that has one.


class Config(_Section):
    """The whole of `langgap.toml`."""

    currency: str | None = Field(default=None, min_length=1, max_length=8)  # Of every price.
    endpoints: dict[str, EndpointSettings] = {}
    models: dict[str, ModelSettings] = {}
    apps: dict[str, AppSettings] = {}
    deployments: dict[str, DeploymentSettings] = {}
    logs: LogSettings = LogSettings()
    checks: Annotated[
        dict[Annotated[str, AfterValidator(_check_name)], Rule], AfterValidator(_with_formalities)
    ] = {}
    terms: dict[Term, Annotated[dict[Language, Term], BeforeValidator(_wordings)]] = {}
    _has_other_costs: bool = False

    def style_in(self, language: str, home: str = ENGLISH) -> HouseStyle:
        """Return a language's formality and terms.

        The keys of `[terms]` are in `home`, the documents' language. If it is listed, in English.
        """
        own = ENGLISH if any(home in each for each in self.terms.values()) else home
        terms = {}
        for key, listed in self.terms.items():
            tag = find_language(language, [*listed, own]) or language
            is_own = not listed or is_written_alike(language, own)
            if wording := listed.get(tag, key if is_own else None):
                terms[key] = wording
        stated = (each.formality for each in self.checks.values() if each.holds_in(language))
        return HouseStyle(next(filter(None, stated), None), terms)

    def add_other_costs(self) -> None:
        """Count amounts from another of the user's files as its own. Do so before a model opens."""
        self._has_other_costs = True

    @property
    def takes_dollars(self) -> bool:
        """Whether prices in US dollars can stand beside its own. Zero is alike in any currency."""
        if self.currency:
            return self.currency.upper() in ("USD", "US$", "$")
        own = (price for each in self.models.values() for price in each.prices)
        return not any([*own, *(app.cost for app in self.apps.values()), self._has_other_costs])

    def is_app(self, name: str) -> bool:
        """Tell `app:NAME` from a model of an endpoint that is itself called `app`."""
        provider, _, rest = name.partition(":")
        return provider == "app" and (rest in self.apps or "app" not in self.endpoints)


@dataclass(frozen=True)
class Settings:
    """Where things are, and what the user configured."""

    raw_dir: Path
    processed_dir: Path
    config: Config
    cache_url: str | None = field(default=None, repr=False)  # PostgreSQL in place of SQLite.
    dask: int | str | None = None  # A number of local workers, or a scheduler's address.


def load_settings() -> Settings:
    """Read `.env`, the environment and `langgap.toml`."""
    cache_url = load_cache_url()
    data_dir = _folder("LANGGAP_DATA_DIR", Path("data"))
    raw_dir = _folder("LANGGAP_RAW_DIR", data_dir / "raw")
    return Settings(raw_dir, data_dir / "processed", load_config(), cache_url, _dask())


def load_cache_url() -> str | None:
    """Add `.env` to the environment, and return the address of the PostgreSQL cache."""
    if Path(".env").is_file():
        load_dotenv(stream=io.StringIO(read_text(Path(".env"))))
    return os.environ.get("LANGGAP_CACHE_URL", "").strip() or None


def read_toml(path: Path) -> dict[str, Any]:
    """Parse a user's TOML file."""
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct that place.") from None


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()


def _dask() -> int | str | None:
    value = os.environ.get("LANGGAP_DASK", "").strip()
    if value == "local":
        return os.cpu_count() or 1
    if re.fullmatch(r"[1-9][0-9]{0,2}", value):
        return int(value)
    if value and not re.fullmatch(r"(tcp|tls)://[^\s/@]+:[0-9]{1,5}", value):
        raise InputError(
            "Set LANGGAP_DASK to local, to a number of local workers, or to a scheduler's "
            "address, such as tcp://scheduler:8786."
        )
    return value or None


def load_config() -> Config:
    named = os.environ.get("LANGGAP_CONFIG")
    path = Path(named or CONFIG_NAME)
    if not named and not path.exists():
        return Config()
    try:
        return Config.model_validate(read_toml(path))
    except ValidationError as error:
        # Pydantic's own message quotes the value, which may be a misplaced key.
        first = error.errors()[0]
        place = ".".join(str(each) for each in first["loc"] if each != "[key]")
        problem = _PROBLEMS.get(first["type"], first["msg"])
        raise InputError(f"{path}, {place}: {problem}. See docs/settings.md.") from None
