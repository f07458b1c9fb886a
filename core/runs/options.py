"""The parameters that every flow takes."""

import os
from collections.abc import Callable, Iterator
from dataclasses import Field, dataclass, field, fields
from datetime import UTC, datetime
from functools import reduce
from inspect import Parameter
from operator import or_
from typing import Annotated, Any, ClassVar, Self, TypeVar, get_args, get_origin

from langgap.core.errors import require
from langgap.core.text.languages import language_code

T = TypeVar("T")

EMBEDDED_MODEL = "hf:google/flan-t5-base"
# An option is declared once, as a field with its flag's type, default and help. A flow's parameter
# also takes the types that the field is annotated with.
Listed = Annotated[T, list[str]]  # Comma-separated text, or a list.
Numeric = Annotated[T, int]  # `prefect deployment run -p name=2024` sends a number.
# Its section of --help is its field's metadata. A subclass that declares it again keeps that.
_SECTIONS = QUESTIONS, SEARCH, TRANSLATION, ANSWERS, JUDGING, VERDICTS, RUNNING = [
    {"section": title}
    for title in (
        "Questions",
        "Documents and search",
        "Translation",
        "Answers",
        "Judging",
        "Sample size, verdicts and gates",
        "Cost, speed and failures",
    )
]

# By option, in whichever flows have it: the test that a value must pass, and what to give instead.
_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "concurrency": (lambda n: 1 <= n <= 4096, "a number from 1 to 4096"),
    "max_error_rate": (lambda share: 0 <= share <= 1, "a share from 0 to 1"),
    "budget": (lambda amount: amount >= 0, "an amount from 0 up"),
    "max_tokens": (lambda n: n > 0, "a number above 0"),
    "seed": (lambda n: 0 <= n < 2**63, "a whole number from 0 up"),
    "retrieval": (
        lambda name: name in ("auto", "lexical", "hybrid"),
        "one of auto, lexical, hybrid",
    ),
    "max_sample": (lambda n: n > 0, "a number above 0"),
    "margin": (lambda share: 0 <= share < 1, "a share below 1, from 0 up: 0.05 for 5 points"),
    "min_accuracy": (lambda share: 0 < share < 1, "a share above 0 and below 1: 0.8 for 80%"),
}
_DATED = {"daily": "%Y-%m-%d", "weekly": "%G-W%V"}


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """A flow's parameters, which are also its command's flags.

    A subclass's docstring describes its flow and its command. An indented paragraph is an example.
    """

    needed_first: ClassVar[str] = ""  # The options that --help opens with.

    plan: bool = field(default=False, metadata=RUNNING)
    """Only count the calls and their cost. Make none."""

    budget: float | None = field(default=None, metadata=RUNNING)
    """Stop before spending more than this, in US dollars or the currency in langgap.toml."""

    batch: bool = field(default=False, metadata=RUNNING)
    """Send openai: calls through the Batch API. It costs half, and takes up to 24 hours a stage."""

    concurrency: int = field(default=16, metadata=RUNNING)
    """How many calls to have in flight, per endpoint."""

    max_error_rate: float = field(default=0.1, metadata=RUNNING)
    """Fail the run if more than this share of rows fails for any one model, language and route."""

    cache_namespace: Numeric[str | None] = field(default=None, metadata=RUNNING)
    """Reuse only the replies stored under this name, so a new name asks afresh. daily and weekly
    follow the date, and keep translations."""

    def __post_init__(self) -> None:
        for name, (is_valid, wanted) in _RULES.items():
            value = getattr(self, name, None)
            require(value is None or is_valid(value), name.replace("_", "-"), wanted)
        if getattr(self, "retrieval", None) == "lexical":
            require(
                not getattr(self, "encoder", None), "encoder", "left out with --retrieval lexical"
            )

    def namespace(self, moment: datetime) -> str:
        """Return the namespace of a run that is due at this moment."""
        name = self.cache_namespace or ""
        return moment.astimezone(UTC).strftime(_DATED[name]) if name in _DATED else name

    @property
    def translation_namespace(self) -> str:
        return "" if self.cache_namespace in _DATED else self.cache_namespace or ""

    @property
    def test_files(self) -> list[str | None]:
        """The files that hold gold answers or replies, and so are never searched as documents."""
        return []

    @property
    def fresh_command(self) -> str | None:
        """If answerers are to be asked afresh, what a run shares with one that it may resume."""
        return None

    @classmethod
    def sections(cls) -> dict[str, list[str]]:
        """Return the options' names by section of --help. The first section's are named twice."""
        found = {"Start here": cls.needed_first.split(), **{s["section"]: [] for s in _SECTIONS}}
        declared = (each for kind in cls.__mro__[:-1] for each in fields(kind))
        titles = {each.name: each.metadata["section"] for each in declared if each.metadata}
        for name in cls.parameters():
            if name in titles:
                found[titles[name]].append(name)
        return found

    @classmethod
    def parameters(cls) -> dict[str, Parameter]:
        """Return a flow's parameters: its own, then those of every flow."""
        return {
            each.name: Parameter(
                each.name,
                Parameter.KEYWORD_ONLY,
                default=each.default,
                annotation=reduce(or_, get_args(each.type)) if _is_text(each) else each.type,
            )
            for each in sorted(fields(cls), key=lambda each: hasattr(TableOptions, each.name))
        }

    @classmethod
    def from_parameters(cls, parameters: dict[str, Any]) -> Self:
        """Take a flow's parameters, which may hold a list or a number where a flag holds text."""
        values = dict(parameters)
        for each in filter(_is_text, fields(cls)):
            if (value := values.get(each.name)) is not None:
                values[each.name] = ",".join(
                    map(str, value if isinstance(value, list) else [value])
                )
        return cls(**values)


@dataclass(frozen=True, kw_only=True)
class TableOptions(RunOptions):
    """The parameters of the flows that read a user's table."""

    skip_bad_rows: bool = field(default=False, metadata=RUNNING)
    """Leave out the rows of your files that cannot be used, instead of refusing the file."""


def require_sample(sample: str, *words: str) -> None:
    """Refuse a --sample that is neither a size nor one of these words."""
    is_valid = sample in words or (sample.isdecimal() and int(sample) > 0)
    require(is_valid, "sample", f"a number above 0, or {' or '.join(words)}")


def _is_text(option: Field[Any]) -> bool:
    return get_origin(option.type) is Annotated


def split_list(text: str | None) -> list[str]:
    """Return the distinct entries of a comma-separated list, in order."""
    entries = (entry.strip() for entry in (text or "").split(","))
    return list(dict.fromkeys(entry for entry in entries if entry))


def split_languages(text: str | None) -> list[str]:
    """Return the distinct codes of a comma-separated list of languages, in order."""
    return list(dict.fromkeys(map(language_code, split_list(text))))


def named_checks(given: str, known: list[str], remedy: str) -> list[str]:
    """Return the checks that --checks names, in the order of `known`."""
    named = set(split_list(given.lower()))
    require(bool(named) and named <= set(known), "checks", f"any of {', '.join(known)}. {remedy}")
    return [name for name in known if name in named]


def split_paths(text: str) -> Iterator[str]:
    """Split a list at its commas, except those that are part of an existing file's name."""
    parts = text.split(",")
    while parts:
        joined = (",".join(parts[:end]).strip() for end in range(len(parts), 0, -1))
        name = next((each for each in joined if os.path.exists(each)), parts[0])  # noqa: PTH110
        del parts[: name.count(",") + 1]
        yield from [name] if "," in name else split_list(name)
