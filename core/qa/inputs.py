"""Load the data set that the options name, and say what it can and cannot show."""

from collections.abc import Mapping

from langgap.core.datasets.catalogue import PUBLIC
from langgap.core.datasets.items import Dataset
from langgap.core.datasets.load import DatasetRequest, asked_of, load_dataset
from langgap.core.errors import InputError
from langgap.core.qa.conditions import Condition
from langgap.core.qa.options import QaOptions
from langgap.core.runs.options import split_list
from langgap.core.runs.run import Run
from langgap.core.text.languages import language_code, language_name


def load_questions(run: Run, options: QaOptions, languages: list[str]) -> Dataset:
    request = DatasetRequest(
        split=options.split,
        languages=languages or None,
        is_every_language=options.is_every_language,
        context_language=options.context_language and language_code(options.context_language),
        sample=options.most_questions,
        seed=options.seed,
        include_unanswerable=keeps_unanswerable(options),
        raw_dir=run.settings.raw_dir,
        remember=run.cache.remember,
        respell=any(route.serves_user_input for route in options.routes()),
        skip=run.skip,
        needs_passages=_reads_passages(run, options) and not options.documents,
        ignores_documents=bool(options.documents),
    )
    dataset = load_dataset(options.dataset, request)
    for remark in dataset.remarks:
        run.note(remark)
    return asked_of(dataset, options.folder) if options.folder else dataset


def keeps_unanswerable(options: QaOptions) -> bool:
    """Return whether to ask such questions. Without them, a gate would pass one that invents."""
    is_own = options.dataset not in PUBLIC and not options.answers
    can_decline = set(split_list(options.prompts)) <= {"default", "support"}
    return options.include_unanswerable or (options.is_gate and is_own and can_decline)


def require_contests(
    options: QaOptions, dataset: Dataset, baselines: Mapping[Condition, Condition]
) -> None:
    """Refuse to ask in rounds where no verdict could end them."""
    home = language_name(dataset.context_language or dataset.source_language)
    # A gate that took auto by default is refused later, in its own words.
    if not baselines and options.min_accuracy is None and options.sample:
        raise InputError(
            f"--sample auto stops at verdicts, which need one answerer in {home} and in another "
            "language. Give both in --languages, or --min-accuracy, or a number for --sample."
        )
    # No baseline can be added to a file of answers, which may not hold it.
    file = options.file_answerer
    is_needed = file and options.sample and options.min_accuracy is None
    if is_needed and all(each.model != file for each in baselines):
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


def _reads_passages(run: Run, options: QaOptions) -> bool:
    is_app, app = run.providers.config.is_app, run.providers.app
    return any(not is_app(name) or app(name).reads_context for name in options.model_names())


def introduce(run: Run, options: QaOptions, dataset: Dataset, n_left_out: int) -> None:
    """Say what will be asked, and which languages can get no gap."""
    run.note(_headline(options, dataset, n_left_out))
    own_ids = {item.id for item in dataset.items[dataset.source_language]}
    for language, items in () if dataset.has_twins else dataset.items.items():
        if own_ids.isdisjoint(item.id for item in items):
            run.note(
                f"No question in {language} has the id of one in {dataset.source_language}, so "
                "no gap between them can be tested. Give translations the same id."
            )


def _headline(options: QaOptions, dataset: Dataset, n_left_out: int) -> str:
    n_drawn = len(dataset.items[dataset.source_language])
    n_eligible = dataset.n_questions - n_left_out
    if options.is_sequential and dataset.n_unwritten:
        n_drawn = min(options.max_sample, n_eligible)
    drawn = f"{n_drawn:,} of {n_eligible:,}" if n_drawn < n_eligible else f"all {n_drawn:,}"
    if options.is_sequential:
        drawn = f"in rounds, up to {drawn.removeprefix('all ')}"
    headline = f"{options.dataset}: {drawn} questions"
    if dataset.context_language:
        headline += f", on passages in {language_name(dataset.context_language)}"
    if n_left_out:
        headline += (
            f"; {n_left_out:,} unanswerable ones are left out (--include-unanswerable keeps them)"
        )
    return f"{headline}."
