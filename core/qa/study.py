"""Ingestion: turn the options into questions and conditions, checking all before any call."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import cached_property, partial
from itertools import chain, pairwise, product
from pathlib import Path
from typing import Any

from langgap.core.datasets.answers import Answer
from langgap.core.datasets.items import Dataset, Item
from langgap.core.datasets.load import with_edition
from langgap.core.documents.document import Passage, TextLanguage
from langgap.core.errors import InputError, require
from langgap.core.files.digest import fingerprint, to_json
from langgap.core.grading.grader import ANSWERED, CORRECT, GROUNDED, Grader
from langgap.core.grading.graders import open_grader
from langgap.core.grading.spec import GraderSpec
from langgap.core.qa.answerers.answerer import Answerer
from langgap.core.qa.answerers.from_app import AppAnswerer, with_apps
from langgap.core.qa.answerers.from_file import FileAnswerer, given_answers
from langgap.core.qa.answerers.from_model import ModelAnswerer
from langgap.core.qa.checklist import Checklist
from langgap.core.qa.conditions import Condition, Way, conditions_of, direct_in, list_ways
from langgap.core.qa.context_language import load_crossed
from langgap.core.qa.forms import load_wordings, note_unlike_scorings, open_form
from langgap.core.qa.inputs import introduce, keeps_unanswerable, load_questions, require_contests
from langgap.core.qa.library import Library
from langgap.core.qa.options import QaOptions
from langgap.core.qa.rows import Row
from langgap.core.qa.setups import Setup, describe_setup, identify, moved_answers
from langgap.core.runs.options import EMBEDDED_MODEL
from langgap.core.runs.run import Run
from langgap.core.runs.searcher import Searcher, is_one_language
from langgap.core.runs.study import Round, Study, in_turn
from langgap.core.store.writer import Record
from langgap.core.text.languages import language_code, own_name
from langgap.core.translation.routes import DIRECT

_DOCUMENT_ROWS_PER_SHARD = 32  # Each prompt may hold a whole document.
_PLANNED_ROWS_PER_SHARD = 10_000  # Few of them go as far as a prompt.


class QaStudy(Study[QaOptions]):
    is_paired = True  # Whether a condition and its baseline are asked the same questions.
    has_golds = True

    def __init__(self, run: Run, options: QaOptions) -> None:
        options, self.dataset = self._load(run, options)
        super().__init__(run, options)
        run.inputs += self.dataset.files
        self.form = open_form(options, self.dataset, run.note)
        self.wordings = load_wordings(options, self.form, run.note)
        self.prompts = self.wordings[None].prompts
        self.checklist = Checklist.of(
            options.checks, run.providers.config, self.prompts, has_golds=self.has_golds
        )
        wanted = list_ways(options, self.dataset, run.note)
        if options.is_sequential and not self.dataset.context_language:
            # A sample that stops at a verdict needs the baseline beside it.
            wanted = list(dict.fromkeys([Way(self.dataset.source_language, DIRECT), *wanted]))
        self.answerers = self._open_answerers()
        self.conditions = self._cross(wanted)
        note_unlike_scorings(self.conditions, run.note)
        # Those that this run asks. Another run may have the others.
        asked = set(self.conditions)
        self.baselines = {
            each: found
            for each in self.conditions
            if (found := self.baseline(each)) and found in asked
        }
        self._require_contests()
        is_compared = len(self.wordings) == 1 or any(each.wording for each in self.conditions)
        require(is_compared, "prompts", "a single wording where no model answers")
        for condition in self.conditions:
            self._open_helpers(condition)
        reading = [each for each in self.conditions if self.answerers[each.model].reads_documents]
        paths = [item.document for each in reading for item in self.items(each) if item.document]
        has_documents = bool(paths or options.folder)
        searcher = Searcher(run, options.retrieval, options.encoder, has_documents=has_documents)
        named = options.context_language and language_code(options.context_language)
        language = self.dataset.context_language or named
        self.library = Library(run, paths, searcher, options.folder, language)
        samples = {text for each in reading for text in self._samples(each)}
        for answerer in self.answerers.values():
            answerer.expect(samples)
        searcher.require(set(self._crossings()))
        if options.folder:
            self.dataset = with_edition(self.dataset, self.library.documents[options.folder].sha256)
        dataset, self.setup = self.dataset, self._describe_setup()
        hashes = map(self.item_hash, chain(*dataset.items.values()))
        self.setup_id = identify(run.store, self.setup, dataset, hashes)
        self._moved = moved_answers(run.store, self.setup_id, options)
        self.n_left_out = 0 if options.include_unanswerable else dataset.n_unanswerable
        self._introduce()

    def condition_id(self, condition: Condition) -> str:
        is_file = condition.model == self.options.file_answerer
        earlier = is_file and self._moved.get((condition.language, condition.judge))
        return earlier or condition.id(self.setup_id)

    def baseline(self, condition: Condition) -> Condition | None:
        """Return what a condition is held against: the same, untranslated in the home language."""
        if condition.language == condition.home_language:
            return None
        return direct_in(condition.home_language, condition, self.options, self.dataset)

    def identity(self, condition: Condition) -> dict[str, Any]:
        """Return the stored columns that say which condition it is, and what it is held against."""
        baseline = self.baseline(condition)
        return asdict(condition) | {
            "condition_id": self.condition_id(condition),
            "baseline_condition_id": baseline and self.condition_id(baseline),
            "is_paired": self.is_paired,
            "has_only_twins": self.has_only_twins(condition),
            "setup_id": self.setup_id,
            "setup": to_json(self.setup),
            "prompts": self.wordings[condition.wording].name,
        }

    def item_hash(self, item: Item) -> str:
        """Hash a question, without any folder: drift must show what an edit to that has done."""
        document = (
            not self.options.folder and item.document and self.library.documents.get(item.document)
        )
        text = document.sha256 if document else item.context
        turns = map(asdict, item.history)
        return fingerprint(text, item.question, item.answers, *item.choices, *turns)[:12]

    def as_given(self, condition: Condition, item: Item) -> Item:
        """Return an item as the data set has it, before any translation of the test."""
        if not condition.test_translator:
            return item
        return self.by_id[condition.item_language][item.id]

    def twin(self, condition: Condition, item: Item) -> Item | None:
        """Return the same question in the home language, if the data set has it."""
        return self.by_id.get(condition.home_language, {}).get(item.id)

    @cached_property
    def by_id(self) -> dict[str, dict[str, Item]]:
        return {key: {each.id: each for each in own} for key, own in self.dataset.items.items()}

    def grader(self, name: str) -> Grader:
        spec = self.grader_spec(name)
        return open_grader(spec, self.run.providers.model, self.prompts, self.options.max_tokens)

    def grader_of(self, condition: Condition) -> Grader | None:
        return self.grader(condition.judge) if condition.judge else None

    def grader_spec(self, name: str) -> GraderSpec:
        specs = filter(None, map(self.options.grader_for, self.answerers))
        return next(spec for spec in specs if spec.name == name)

    def criteria(self, condition: Condition) -> list[Record]:
        """Return what being served means in a condition. Only like criteria are compared."""
        passages = (
            item.context or item.evidence or item.document for item in self.items(condition)
        )
        answerer = self.answerers[condition.model]
        has_sources = any(passages) or answerer.states_sources or answerer.reads_documents
        config, grader = self.run.providers.config, self.grader_of(condition)
        return self.checklist.criteria(config, self.prompts, grader, has_sources=has_sources)

    def keeps_original_golds(self, condition: Condition) -> bool:
        """Return whether it is a translated test of open questions, held to untranslated golds.

        The paper's method translates them. So does `full` for a grader that compares words: its
        gold answers quote its translated passage, and no translator touches the reply.
        """
        route = condition.route
        if condition.scoring or route.serves_user_input:
            return bool(condition.test_translator) and not condition.scoring
        is_quoted = route.translates_passage_with_test and condition.is_lexical
        return not (is_quoted or self.prompts.verdicts == "paper")

    def items(self, condition: Condition) -> list[Item]:
        return self.dataset.items[condition.item_language]

    def n_available(self, condition: Condition) -> int:
        """Return how many questions it could be asked, drawn or not."""
        return max(self.dataset.n_questions - self.n_left_out, len(self.items(condition)))

    def has_only_twins(self, condition: Condition) -> bool:
        """Return whether it serves no user, but is asked other languages' questions, translated."""
        return False

    def own_items(self, language: str) -> list[Item]:
        """Return the questions written in a language. One that has none holds another's."""
        return [item for item in self.dataset.items.get(language, []) if item.language == language]

    def rounds(self) -> Iterator[Round[Condition, Row]]:
        yield self.asking({each: self.items(each) for each in self.conditions})

    def asking(self, items: Mapping[Condition, list[Item]]) -> Round[Condition, Row]:
        size = _PLANNED_ROWS_PER_SHARD if self.run.plan else self.rows_per_shard
        shards = in_turn(self.cut(each, self._rows(each, own), size) for each, own in items.items())
        return Round(shards, self.options.repeats * sum(map(len, items.values())))

    @property
    def rows_per_shard(self) -> int | None:
        return _DOCUMENT_ROWS_PER_SHARD if self.library.documents else None

    def _load(self, run: Run, options: QaOptions) -> tuple[QaOptions, Dataset]:
        """Return the questions, and the options with the defaults that follow from the inputs."""
        options = with_apps(run, options)
        dataset = load_crossed(options, partial(load_questions, run, options), run.note)
        if keeps_unanswerable(options) and dataset.n_unanswerable:
            options = replace(options, include_unanswerable=True)
        return options, dataset

    def _given_answers(self) -> dict[str, dict[str, Answer]]:
        return given_answers(self.run, self.options, self.dataset)

    def _require_contests(self) -> None:
        if self.options.is_sequential:
            require_contests(self.options, self.dataset, self.baselines)

    def _describe_setup(self) -> Setup:
        retrieval = self.library.retrieval
        return describe_setup(self.options, self.dataset, self.prompts.digest, retrieval)

    def _introduce(self) -> None:
        introduce(self.run, self.options, self.dataset, self.n_left_out)

    def _rows(self, condition: Condition, items: list[Item]) -> Iterator[Row]:
        reads_documents = self.answerers[condition.model].reads_documents
        reads_whole_documents = reads_documents and not self.options.documents
        for item, repeat in product(items, range(self.options.repeats)):
            passages: tuple[Passage, ...] = ()
            if item.context is not None:
                language = item.context_language or item.language
                passages = (Passage(1, item.context, written_in=TextLanguage(stated=language)),)
            document = item.document if reads_whole_documents else None
            if document:
                passages = self.library.passages(document)
            golds, twin = self.dataset.gold_answers(item), self.twin(condition, item)
            asked = item.question, golds, item.history
            row = Row(item, repeat, passages, *asked, twin=twin, choices=item.choices)
            if document and not passages:
                problem = " ".join(self.library.documents[document].problems)
                row = replace(row, status="error", detail=problem)
            yield row

    def _crossings(self) -> Iterator[tuple[str, str]]:
        """Yield a question's language and its documents', wherever a search must cross them."""
        library = self.library
        for condition in self.conditions if library.documents else ():
            answerer, items = self.answerers[condition.model], self.items(condition)
            asked: set[tuple[Path | None, str]] = set()
            if not answerer.reads_documents:
                # The check `grounded` looks for the sources that it does not state.
                grader = self.grader_of(condition)
                is_sought = GROUNDED in self.checklist and not answerer.states_sources
                if is_sought and grader and grader.can_check(GROUNDED):
                    twins = (self.twin(condition, each) or each for each in items)
                    asked = {(each.document, each.language) for each in twins if not each.evidence}
            elif not condition.searches_translated:
                language = condition.item_language
                firsts = {each.document: each for each in items if each.document}
                far = [item for path, item in firsts.items() if not library.is_in(path, language)]
                rows = (row for row in self._rows(condition, far) if row.status == "ok")
                searched = (e for e in rows if not answerer.takes_whole(condition, e, library))
                asked = {(row.item.document, language) for row in searched}
            for path, language in asked:
                if path in library.documents and not library.is_in(path, language):
                    written = condition.context_language or library.languages[path] or language
                    if not is_one_language(language, written):
                        yield language, written

    def _samples(self, condition: Condition) -> Iterator[str]:
        """Yield a little text in each language that a condition's passages come in."""
        if condition.route.translates_input:
            yield own_name(condition.model_language)
        for item in self.items(condition)[:1]:
            passages = self.library.passages(item.document) if item.document else ()
            yield item.context or "".join(each.text for each in passages[:3])

    def _open_answerers(self) -> dict[str, Answerer]:
        run, options, form = self.run, self.options, self.form
        # First, since its costs decide which prices the models may have.
        own = options.file_answerer
        given = {own: FileAnswerer(run, options, form, own, self._given_answers())} if own else {}
        names = options.model_names()
        apps = filter(run.providers.config.is_app, names)
        systems = {e: AppAnswerer(run, options, form, e, self.dataset) for e in apps} | given
        # Before the models, since opening one may download it.
        for system in systems.values():
            self._require_grader(system)
        return {
            name: systems.get(name) or ModelAnswerer(run, options, form, name, self.wordings)
            for name in [*names, *given]
        }

    def _require_grader(self, system: Answerer) -> None:
        """Refuse to grade a user's own system with the embedded model, unless they named it."""
        is_judged = CORRECT in self.checklist and not self.form.scoring(system.scoring)
        is_embedded = self.options.helper_for(system.name, None) == EMBEDDED_MODEL
        if is_judged and is_embedded and not self.options.judge:
            raise InputError(
                f"{system.name} needs a grader. Give --judge a strong model, such as "
                "openai:gpt-4o, or `contains` if its answers are short."
            )

    def _cross(self, wanted: list[Way]) -> list[Condition]:
        served = {name: answerer.serves(wanted) for name, answerer in self.answerers.items()}
        scorings = {name: self.form.scoring(each.scoring) for name, each in self.answerers.items()}
        return [
            replace(condition, wording=wording)
            for way, name in product(dict.fromkeys(chain(*served.values())), served)
            if way in served[name]
            for condition in conditions_of(self.options, self.dataset, name, way, scorings[name])
            for wording in (self.wordings if self.answerers[name].takes_prompts else [None])
        ]

    def _open_helpers(self, condition: Condition) -> None:
        if condition.judge:
            self.grader(condition.judge)
            for remark in self.grader_spec(condition.judge).remarks(self.options.plan):
                self.run.note(remark)
        if not condition.scoring:
            grader = self.grader_of(condition)
            self.checklist.require_judge(grader, condition.judge, is_gate=self.options.is_gate)
        if CORRECT not in self.checklist and (condition.scoring or not self.criteria(condition)):
            why = "a picked choice has no other" if condition.scoring else "it has no sources"
            add = CORRECT if self.has_golds else ANSWERED
            raise InputError(f"--checks: none applies to {condition.model}. Add {add}: {why}.")
        if condition.is_lexical and self.keeps_original_golds(condition):
            self.run.note(
                "Without a model as --judge, a translated test scores only gold answers that "
                "translation leaves as they are, such as names and numbers."
            )
        if condition.test_translator:
            translator = self.run.providers.translator(condition.test_translator)
            for source in dict.fromkeys(item.language for item in self.items(condition)):
                if source != condition.language:
                    translator.check(source, condition.language)
            is_lost = (translator.unreadable_share(own_name(condition.language)) or 0) > 0.5
            if is_lost and not self.run.providers.are_all_local:
                raise InputError(
                    f"{condition.test_translator} cannot write {condition.language}, so that "
                    "language would get no questions. Give another --test-translator."
                )
        if condition.translator:
            translator = self.run.providers.translator(condition.translator)
            start = condition.route.translates_documents and condition.context_language
            path = [start or condition.item_language, condition.model_language]
            path += [condition.language] if condition.translates_answer else []
            for source, target in pairwise(path):
                if source != target:
                    translator.check(source, target)
