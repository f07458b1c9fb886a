"""The conditions of a QA run: which crossings of the dimensions can exist."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from langgap.core.datasets.items import Dataset
from langgap.core.errors import InputError
from langgap.core.files.digest import fingerprint
from langgap.core.grading.spec import CONTAINS
from langgap.core.qa.options import QaOptions
from langgap.core.runs.options import split_list
from langgap.core.store.dimensions import DIMENSIONS, VARIANTS, Dimensions
from langgap.core.text.languages import (
    find_language,
    has_region,
    is_same_language,
    is_written_alike,
    language_name,
)
from langgap.core.translation.routes import DIRECT, ROUTES, Route

_IN_ID = ("held", "variant")


class Way(NamedTuple):
    """How questions are put, whoever answers."""

    language: str
    route: Route


@dataclass(frozen=True, kw_only=True)
class Condition(Dimensions):
    def id(self, setup_id: str) -> str:
        """Return the id that links runs. A dimension that is not set leaves it as it is."""
        method = (self.translator, self.is_single_call) if self.translator else None
        main = (self.model, self.language, self.translation, self.judge, method)
        others = (getattr(self, each.name) for each in DIMENSIONS if each.role in _IN_ID)
        return fingerprint(setup_id, *main, *filter(None, others))[:12]

    @property
    def route(self) -> Route:
        return ROUTES[self.translation]

    @property
    def translates_answer(self) -> bool:
        """Whether the reply is translated. A choice is not: its place is the same everywhere."""
        return self.route.translates_answer and not self.scoring

    @property
    def searches_translated(self) -> bool:
        """Whether its route translates first, and then searches with what it has translated."""
        return bool(self.context_language) and self.route.translates_input

    @property
    def is_lexical(self) -> bool:
        """Whether its replies are graded by their words alone, with no judge model."""
        return self.judge in (None, CONTAINS)

    @property
    def home_language(self) -> str:
        """The documents' language, or else the data set's own: English, wherever it has that."""
        return self.context_language or self.source_language

    @property
    def is_home(self) -> bool:
        return self.route.is_direct and self.language == self.home_language

    @property
    def item_language(self) -> str:
        """The language of the data set's text that the rows start from."""
        return self.route.item_language(self.language, self.source_language)

    @property
    def model_language(self) -> str:
        """The language that the answerer reads and answers in."""
        return self.route.model_language(self.language, self.source_language, self.context_language)

    def __str__(self) -> str:
        route = "" if self.route.is_direct else f" {self.translation}"
        variants = "".join(f" {d.name} {v}" for d in VARIANTS if (v := getattr(self, d.name)))
        return f"{self.model} {self.language}{route}{variants}"


def conditions_of(
    options: QaOptions, dataset: Dataset, model: str, way: Way, scoring: str | None
) -> list[Condition]:
    """Return one condition, or one per translator if the route needs any."""
    choices: list[str | None] = [*split_list(options.translator)] or [None]
    translators = dict.fromkeys(
        None if way.route.is_direct else options.helper_for(model, choice) for choice in choices
    )
    return [
        Condition(
            model=model,
            language=way.language,
            source_language=dataset.source_language,
            judge=None if scoring else options.judge_for(model),
            translation=way.route.name,
            translator=translator,
            is_single_call=options.single_call if translator else None,
            context_language=dataset.context_language,
            test_translator=_test_translator(options, dataset, way.language),
            scoring=scoring,
        )
        for translator in translators
    ]


def direct_in(
    language: str, condition: Condition, options: QaOptions, dataset: Dataset
) -> Condition:
    """Return the same condition, but untranslated and in another language."""
    return replace(
        condition,
        language=language,
        translation=DIRECT.name,
        translator=None,
        is_single_call=None,
        test_translator=_test_translator(options, dataset, language),
    )


def list_ways(options: QaOptions, dataset: Dataset, note: Callable[[str], None]) -> list[Way]:
    """Cross languages and routes, and skip what cannot exist."""
    ways, respelled = [], {}
    skipped: dict[tuple[str, str], list[str]] = defaultdict(list)
    named = [] if dataset.context_language else options.language_codes()
    for language in named or dataset.default_languages:
        own = own_language(language, dataset)
        obstacles = {route: _obstacle(route, language, dataset) for route in options.routes()}
        routes = [route for route, obstacle in obstacles.items() if not obstacle]
        if not routes and not own:
            raise InputError(
                f"{options.dataset} has no questions in {language}. Choose --languages from "
                f"{', '.join(dataset.languages)}, or add "
                "--translation full or --context-language."
            )
        for route in routes or [DIRECT]:
            # A translated test is in the language as it was asked for, script and region included.
            ways.append(Way(own if own and route.serves_user_input else language, route))
            if ways[-1].language != language:
                respelled[language] = ways[-1].language
        for route, obstacle in obstacles.items():
            if obstacle and language != dataset.context_language:
                skipped[route.name, obstacle].append(language)
    if respelled:
        asked, found = ", ".join(respelled), ", ".join(respelled.values())
        note(f"For {asked}, the data set's questions in {found} are used.")
    for (name, obstacle), languages in skipped.items():
        note(f"Translation '{name}' is skipped for {', '.join(languages)}: {obstacle}.")
    return ways


def own_language(language: str, dataset: Dataset) -> str | None:
    """Return the tag under which a data set has questions in a language."""
    found = find_language(language, dataset.languages) or language
    return found if found in dataset.items else None


def _test_translator(options: QaOptions, dataset: Dataset, language: str) -> str | None:
    is_borrowed = dataset.context_language and language not in dataset.languages
    has_twins = dataset.has_twins and language == dataset.context_language
    return options.translator_of_tests() if is_borrowed or has_twins else None


def _obstacle(route: Route, language: str, dataset: Dataset) -> str | None:
    if not route.serves_user_input:
        source = dataset.source_language
        is_source = is_written_alike(language, source) and (
            is_same_language(language, source)
            or language in dataset.languages
            or not has_region(language)
        )
        return "the data set is in that language already" if is_source else None
    if not own_language(language, dataset):
        return "the data set has no text of its own in that language"
    target = dataset.context_language or route.model_language(
        language, dataset.source_language, None
    )
    if route.translates_input and is_written_alike(language, target):
        return f"the text is in {language_name(target)} already"
    return None
