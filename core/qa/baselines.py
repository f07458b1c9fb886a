"""Which of a run's conditions each verdict is measured from."""

from collections.abc import Mapping, Sequence

from langgap.core.datasets.items import Dataset
from langgap.core.errors import InputError
from langgap.core.qa.conditions import Condition, Way
from langgap.core.qa.options import QaOptions
from langgap.core.text.languages import language_name
from langgap.core.translation.routes import DIRECT


def find_baselines(conditions: Sequence[Condition]) -> dict[Condition, Condition]:
    """Return the same answerer's untranslated condition in the documents' language, or else in
    English, or else in the data set's own, for each condition that has one."""
    homes: dict[tuple[object, ...], Condition] = {}
    for each in sorted(conditions, key=lambda each: not each.is_home):
        is_source = not each.context_language and each.language == each.source_language
        if each.is_home or (is_source and each.route.is_direct):
            homes.setdefault((each.model, each.wording), each)
    return {
        each: home
        for each in conditions
        if (home := homes.get((each.model, each.wording))) and home.language != each.language
    }


def with_baseline(ways: list[Way], dataset: Dataset) -> list[Way]:
    """Add the baseline if it is missing: a sample that stops at a verdict needs one beside it."""
    if dataset.context_language:
        return ways
    return list(dict.fromkeys([Way(dataset.source_language, DIRECT), *ways]))


def require_contests(
    options: QaOptions, dataset: Dataset, baselines: Mapping[Condition, Condition]
) -> None:
    """Refuse to ask in rounds where no verdict could end them."""
    home = language_name(dataset.context_language or dataset.source_language)
    if not baselines and options.min_accuracy is None:
        raise InputError(
            f"--sample auto stops at verdicts, which need one answerer in {home} and in another "
            "language. Give both in --languages, or --min-accuracy, or a number for --sample."
        )
    # `with_baseline` cannot add one to a file of answers, which may not hold it.
    file = f"answers:{options.answers}"
    if options.answers and options.min_accuracy is None and all(c.model != file for c in baselines):
        raise InputError(
            f"--sample auto stops at verdicts, which need the answers of {options.answers} in "
            f"{home} and in another language. Give both in --languages, or a number for --sample."
        )
    for condition, baseline in baselines.items():
        own, theirs = (dataset.items[each.item_language] for each in (condition, baseline))
        if {item.id for item in own}.isdisjoint(item.id for item in theirs):
            raise InputError(
                f"{options.dataset}: no question in {condition.language} has the id of one in "
                f"{baseline.language}, so --sample auto could reach no verdict. Give translations "
                "the same id, or a number for --sample."
            )
