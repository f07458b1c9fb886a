"""Put each language's questions to passages that keep one language."""

from collections.abc import Callable
from dataclasses import replace

from langgap.core.datasets.items import Dataset, Item
from langgap.core.errors import InputError
from langgap.core.qa.options import QaOptions
from langgap.core.text.language_id import other_language
from langgap.core.text.languages import (
    find_language,
    is_same_language,
    language_code,
    language_name,
)


def load_crossed(
    options: QaOptions, load: Callable[[list[str]], Dataset], note: Callable[[str], None]
) -> Dataset:
    """Load the data set. Given a context language, its default languages are those to ask in.

    In a language without questions of its own, the items are another's, yet to be translated.
    """
    wanted = options.language_codes()
    given = options.context_language and language_code(options.context_language)
    dataset = load(list(dict.fromkeys([*wanted, given])) if wanted and given else wanted)
    stated = dataset.context_language
    if given and stated and not is_same_language(given, stated):
        raise InputError(
            f"{options.dataset} has {stated} under 'context_language'. Leave the flag out."
        )
    if not (language := stated or given):
        _require_none_needed(options)
        return dataset
    if any(not route.serves_user_input for route in options.routes()):
        raise InputError("With a context language, --translation is any of none, pivot, documents.")

    wanted = wanted or list(dataset.default_languages)
    home = find_language(language, dataset.languages)
    if home and home not in dataset.items:
        dataset = load([*wanted, home])
    language = home or language
    asked = [find_language(each, dataset.languages) or each for each in wanted]
    if home:
        asked = list(dict.fromkeys([home, *asked]))
    elif language not in asked:
        note(f"For a baseline, add {language} to --languages: the questions are then translated.")

    twins = {item.id: item for item in dataset.items[home]} if home else {}
    items = {}
    for code, own in dataset.items.items():
        crossed = (_crossed(item, twins.get(item.id), language, bool(stated)) for item in own)
        items[code] = list(filter(None, crossed))
        lacking = f"no passage in {language_name(language)}"
        if not items[code]:
            raise InputError(
                f"{options.dataset} has {lacking} for its questions in {code}. Correct "
                "--context-language, or give each the id of a row in that language."
            )
        if n_lost := len(own) - len(items[code]):
            note(f"{n_lost:,} questions in {code} are left out: they have {lacking}.")
    originals = items[home or dataset.source_language]
    return replace(
        dataset,
        items=items | {code: originals for code in asked if code not in items},
        default_languages=tuple(asked),
        context_language=language,
    )


def with_twins(dataset: Dataset) -> Dataset:
    """Give the context language the questions of each language that shares none with it.

    Translated, each is the twin of its original, and the two are compared as a pair.
    """
    home = dataset.context_language or ""
    own = dataset.items.get(home, [])
    ids = {item.id for item in own}
    apart = (items for items in dataset.items.values() if ids.isdisjoint(e.id for e in items))
    if not (twins := {item.id: item for items in apart for item in items}):
        return dataset
    return replace(dataset, items=dataset.items | {home: [*own, *twins.values()]}, has_twins=True)


def _crossed(item: Item, twin: Item | None, language: str, is_stated: bool) -> Item | None:
    item = replace(item, context_language=language, context_answers=twin.answers if twin else ())
    if is_stated:
        return item
    if twin:
        return replace(item, context=twin.context, document=twin.document, evidence=twin.evidence)
    return None if item.context and other_language(item.context, language) else item


def _require_none_needed(options: QaOptions) -> None:
    needs = ["--test-translator"] if options.test_translator else []
    needs += [f"--translation {r.name}" for r in options.routes() if r.translates_documents]
    if needs:
        raise InputError(f"{needs[0]} needs --context-language, the language of the documents.")
