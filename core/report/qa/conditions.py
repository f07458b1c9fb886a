"""A stored condition as a report names it, and the doubts that it is flagged with."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from langgap.core.qa.conditions import Condition as AskedCondition
from langgap.core.report.cells import tokenizer_flags
from langgap.core.report.figures import some_languages
from langgap.core.report.qa.wording import OF_DATASETS, OF_LOGS, Words
from langgap.core.report.styled import Styled, joined, name, say
from langgap.core.store.dimensions import DIMENSIONS, VARIANTS
from langgap.core.summary import Flag, ViewRow
from langgap.core.text.personal import LOGS_FLOW
from langgap.core.translation.routes import ROUTES

TRANSLATED, UNTRUSTED, UNREADABLE, OUTDATED = "*", "†", "‡", "§"  # Signs of footnotes.
SCORINGS = {"likelihood": "by likelihood", "generation": "by letter", None: "without choices"}
# The dimensions of the way in which a question is put. All others are told with the answerer.
WAY = ("language", "translation", "translator", "is_single_call", "test_translator")

Key = tuple[str, str]  # The ids of a run and a condition.


@dataclass(frozen=True, kw_only=True)
class Condition(AskedCondition):
    """A row of qa_conditions, labelled so that it stands apart from the rest of its setup."""

    run_id: str
    condition_id: str
    setup_id: str
    flow: str
    is_paired: bool
    has_only_twins: bool
    baseline_condition_id: str | None
    named_run_id: str | None  # That of --baseline.
    started_at: datetime
    is_latest: bool
    dataset: str
    split: str | None
    language_name: str
    prompts: str
    retrieval: str | None
    metric: str
    sample: int | None
    seed: int | None
    repeats: int | None
    currency: str | None
    margin: float
    min_accuracy: float | None
    is_sequential: bool
    stop_reason: str | None
    n_at_main_look: int | None
    n_in_dataset: int | None
    n_model_written: int | None
    question_writers: list[str] | None = field(compare=False)
    is_stopped_early: bool
    is_judge_trusted: bool | None
    is_test_translated: bool
    is_outdated: bool
    unreadable_share: float | None
    own_page_share: float | None
    rules: list[dict[str, str | None]] | None = field(compare=False)
    unchecked_checks: list[str] | None = field(compare=False)
    unchecked_reason: str | None
    n_unchecked_rows: int | None
    n_rows: int | None
    untrusted_checks: list[str] = field(compare=False)
    unaudited_checks: list[str] = field(compare=False)
    row: ViewRow = field(compare=False, repr=False)  # Whole, as `core.qa` takes it.
    varied: frozenset[str] = frozenset()  # The dimensions in which its setup's conditions differ.
    common_signs: frozenset[str] = frozenset()  # Of the doubts that all of them have.

    @property
    def key(self) -> Key:
        return self.run_id, self.condition_id

    @property
    def is_of_logs(self) -> bool:
        """Whether its questions are real ones, which have no gold answers."""
        return self.flow == LOGS_FLOW

    @property
    def words(self) -> Words:
        return OF_LOGS if self.is_of_logs else OF_DATASETS

    @property
    def as_baseline(self) -> str:
        """What a language that is held against it is ahead of, or behind."""
        if self.has_only_twins:
            return f"the same questions, translated into {self.row['language_name']}"
        return self.language_name

    @property
    def is_unchecked(self) -> bool:
        """Whether its unchecked checks were made on none of its replies."""
        return self.unchecked_reason != "no_sources" or self.n_unchecked_rows == self.n_rows

    @cached_property
    def rule_texts(self) -> dict[str | None, str | None]:
        """The team's rules by name. One that does not hold in its language has no text."""
        return {each["name"]: each["text"] for each in self.rules or []}

    @cached_property
    def qualifiers(self) -> list[str]:
        """What sets its answerer apart, besides the model's name."""
        found: list[str] = []
        for each in DIMENSIONS:
            value, is_varied = self.row[each.shown_as], each.name in self.varied
            if each.name == "scoring" and is_varied:
                found.append(SCORINGS[value])
            elif each.name == "judge" and is_varied and value:
                found.append(say("judged by {}", name(value)))
            elif each.name in ("model", "judge", *WAY) or value is None:
                continue
            elif is_varied or (each in VARIANTS and getattr(self, each.name)):
                # A column that is kept for people to read needs no label.
                label = f"{each.label} " if each.shown_as == each.name else ""
                found.append(say("with {}{}", label, name(str(value))))
        return found

    @cached_property
    def who(self) -> str:
        said = (each if each.startswith("with ") else say("({})", each) for each in self.qualifiers)
        return joined([name(self.model), *said], " ")

    @cached_property
    def mode(self) -> str:
        """Its route and translator. Empty for a direct one."""
        if self.route.is_direct:
            return ""
        if self.own_page_share == 1:
            return f"{self.route.words} by your team"
        team = "your team and " if self.own_page_share else ""
        calls = ", in single calls" if self.is_single_call else ""
        return say("{} by {}{}{}", self.route.words, team, name(self.translator or ""), calls)

    @property
    def how(self) -> str:
        return self.mode or "directly"

    @cached_property
    def way(self) -> str:
        return say("{} ({})", self.language_name, self.mode) if self.mode else self.language_name

    @property
    def subject(self) -> str:
        """Its name for CI, which stays the same from run to run."""
        set_here = (each for each in VARIANTS if getattr(self, each.name))
        variants = "".join(f" with {self.row[each.shown_as]}" for each in set_here)
        route = f" ({self.translation} by {self.translator})" if self.translator else ""
        return f"{self.model}{variants} in {self.language_name}{route}"

    @cached_property
    def order(self) -> tuple[object, ...]:
        """A key that puts baselines first, and then goes by language and route."""
        first = self.baseline_condition_id is not None, self.language_name
        return *first, list(ROUTES).index(self.translation), self.values(d.name for d in DIMENSIONS)

    def values(self, dimensions: Iterable[str]) -> tuple[str, ...]:
        return tuple(str(getattr(self, each) or "") for each in dimensions)


def doubts(*sides: Condition, is_score: bool = False) -> list[Flag]:
    """Flag a condition, or a difference, which is as doubtful as either of its sides.

    The page gives no sign to a doubt that all scores have, since its warning says enough. The
    terminal tells of a tokenizer only beside the score.
    """
    own, found = sides[0], []
    if any(side.is_judge_trusted is False for side in sides):
        found.append(Flag("untrusted judge", sign=UNTRUSTED))
    if any(side.is_test_translated for side in sides):
        found.append(Flag(own.words.translated, sign=TRANSLATED))
    if own.is_outdated:
        found.append(Flag(own.words.outdated, sign=OUTDATED))
    for flag in tokenizer_flags(*(side.unreadable_share for side in sides)):
        found.append(replace(flag, sign=UNREADABLE, only=None if is_score else "page"))
    return [
        replace(flag, only="terminal") if flag.sign in own.common_signs else flag
        for flag in found
        if not (flag.sign in own.common_signs and flag.only)
    ]


def legend(flags: Iterable[Flag]) -> str:
    """Say what the signs of some flags stand for."""
    texts = {flag.sign: flag.text for flag in flags if flag.sign}
    if UNREADABLE in texts:
        texts[UNREADABLE] = "tokenizer loses letters"  # Each has its own share.
    entries = (Styled(Styled(sign, style="sign"), " ", texts[sign]) for sign in sorted(texts))
    return joined((Styled(each, style="quiet") for each in entries), "  ")


def languages_of(conditions: Iterable[Condition]) -> str:
    return some_languages(each.language_name for each in conditions)


def common_signs(conditions: list[Condition]) -> frozenset[str]:
    own = [{flag.sign for flag in doubts(each)} for each in conditions]
    common = set.intersection(*own) if own else set()
    # The data set's own language never needs a translated test.
    if all(c.is_test_translated for c in conditions if c.language != c.source_language):
        common.add(TRANSLATED)
    return frozenset(common)
