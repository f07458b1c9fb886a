"""Ingestion: turn the options into tests and conditions, checking all before any call."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

from langgap.core.errors import InputError
from langgap.core.files.digest import fingerprint
from langgap.core.files.output import keep_copy, replacing
from langgap.core.runs.run import Run
from langgap.core.runs.study import Round, Study
from langgap.core.text.languages import language_name
from langgap.core.vocab.answerers import Answerer, FileAnswerer, ModelAnswerer
from langgap.core.vocab.items import Test
from langgap.core.vocab.lexicon.generate import generate_test
from langgap.core.vocab.load import load_tests
from langgap.core.vocab.moved import earlier_conditions
from langgap.core.vocab.options import VocabOptions
from langgap.core.vocab.rows import Condition, Row, rotated
from langgap.core.warehouse.export import check_export_path, export

_EXPORTED = ("id", "language", "word", "is_word", "band", "zipf")


class VocabStudy(Study[VocabOptions]):
    def __init__(self, run: Run, options: VocabOptions) -> None:
        super().__init__(run, options)
        if options.out:
            check_export_path(Path(options.out))
        found = [
            (test, _family(name))
            for name in options.test_names()
            for test in load_tests(
                name, raw_dir=run.settings.raw_dir, remember=run.cache.remember, skip=run.skip
            )
        ]
        self.answerers: dict[str, Answerer] = {
            name: ModelAnswerer(run, options, name) for name in options.model_names()
        }
        if options.judge != "self" and (judge := options.judge_for("")):
            run.providers.model(judge)
        generated = _generate(options)
        word_list = options.word_list and str(Path(options.word_list).resolve())
        recipe = fingerprint(options.size, options.seed, word_list, options.no_hunspell)
        found += [(test, recipe) for test in generated]
        tests = [test for test, _ in found]
        self.families = _families(found)  # By a test's name.
        by_family = {family: test for test, family in found}
        self.earlier = {
            key: earlier_conditions(run.store, key, by_family[key]) for key in by_family
        }
        for test in tests:
            run.inputs += [file for file in test.files if file not in run.inputs]
            run.note(f"{test.name}: {len(test.items):,} items in {language_name(test.language)}.")
            for note in test.notes:
                run.note(note)
        if options.rotate and all(test.kind == "yes_no" for test in tests):
            raise InputError("--rotate needs a multiple-choice test. Leave it out, or add one.")

        if file := options.answers:
            self.answerers[f"answers:{file}"] = FileAnswerer(run, options, tests, file)
        self.conditions = [
            condition
            for test, answerer in product(tests, self.answerers.values())
            if (condition := answerer.condition(test))
        ]
        if options.out and not run.plan:
            _export(run, Path(options.out), generated)

    def rounds(self) -> Iterator[Round[Condition, Row]]:
        yield self.round_of({condition: _rows_of(condition) for condition in self.conditions})


def _rows_of(condition: Condition) -> list[Row]:
    return [
        Row(rotated(item, places), places)
        for item in condition.test.items
        for places in range(len(item.options) if condition.is_rotated else 1)
    ]


def _family(name: str) -> str:
    """Return what a test shares with its versions in other languages: `lextale`, or its file."""
    return str(Path(name).resolve()) if Path(name).is_file() else name.partition("-")[0]


def _families(found: list[tuple[Test, str]]) -> dict[str, str]:
    families: dict[str, str] = {}
    seen = set()
    for test, family in found:
        key = (test.name, test.language, test.kind)
        if families.setdefault(test.name, family) != family or key in seen:
            raise InputError(f"Two tests are named '{test.name}'. Leave one out, or rename it.")
        seen.add(key)
    return families


def _generate(options: VocabOptions) -> list[Test]:

    word_list = Path(options.word_list) if options.word_list else None
    size, seed, hunspell = options.size, options.seed, not options.no_hunspell
    parts = [f"n{size}", f"seed{seed}", word_list and word_list.stem, not hunspell and "nohunspell"]
    suffix = "".join(f"-{part}" for part in parts if part)
    tests = (
        generate_test(language, size=size, seed=seed, word_list=word_list, hunspell=hunspell)
        for language in options.language_codes()
    )
    return [replace(test, name=test.name + suffix) for test in tests]


def _export(run: Run, path: Path, tests: list[Test]) -> None:
    rows = [
        (item.id, test.language, item.text, item.is_word, item.band, item.zipf)
        for test in tests
        for item in test.items
    ]
    with replacing(path) as draft:
        export(draft, _EXPORTED, rows)
        if earlier := keep_copy(path, draft):
            run.note(f"The earlier {path.name} is now {earlier.name}.")
    run.note(f"Wrote {len(rows):,} items to {path}.")
