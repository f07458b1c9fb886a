"""QA whose items are a log's: the logged replies, or the real questions beside their twins."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from itertools import chain

from more_itertools import interleave_longest

from langgap.core.datasets.answers import Answer
from langgap.core.datasets.items import Dataset, Item
from langgap.core.documents.document import Passage
from langgap.core.errors import InputError
from langgap.core.files.digest import fingerprint
from langgap.core.qa.conditions import Condition
from langgap.core.qa.context_language import with_twins
from langgap.core.qa.options import QaOptions
from langgap.core.qa.rows import Row
from langgap.core.qa.setups import Setup
from langgap.core.qa.study import QaStudy
from langgap.core.runs.inputs import read_folder
from langgap.core.runs.run import Run
from langgap.core.runs.study import Round
from langgap.core.text.language_id import Votes
from langgap.core.text.languages import ENGLISH, find_language, language_code, language_name
from langgap.core.traffic.logs import Exchange, Share, read_traffic
from langgap.core.traffic.options import TrafficOptions
from langgap.core.traffic.review import check_out, save_questions
from langgap.core.traffic.times import parse_since

# A detected language that is under both may be only the identifier's mistakes.
_LEAST_SHARE, _FEWEST_CONVERSATIONS = 0.01, 30
_RARE = 0.1  # Of the commonest language's rows.


class TrafficStudy(QaStudy):
    has_golds = False

    def __init__(self, run: Run, options: TrafficOptions) -> None:
        options.require_inputs()
        self._options, self.is_paired = options, options.has_twins
        self._asked: set[str] = set()
        if options.out:
            check_out(options.out, options.names)
        super().__init__(run, options)

    def n_available(self, condition: Condition) -> int:
        languages = {item.language for item in self.items(condition)}
        return sum(self._n_rows[each] for each in languages)

    def has_only_twins(self, condition: Condition) -> bool:
        return self.is_paired and condition.is_home

    def asking(self, items: Mapping[Condition, list[Item]]) -> Round[Condition, Row]:
        self._asked.update(item.id for item in chain(*items.values()))
        return super().asking(items)

    def store(self) -> None:
        """Store each language's share, and save the questions that were asked."""
        records = [
            asdict(each)
            | {
                "language_name": each.language and language_name(each.language),
                "left_out": self._left_out[each.language],
                "n_follow_ups": round(each.n_rows * self._dropped.get(each.language, 0)),
            }
            for each in self._shares
        ]
        if n_rows := self._n_skipped:
            records += [asdict(Share(None, n_rows, 0, 0)) | {"left_out": "bad", "n_follow_ups": 0}]
        self.run.writer.add("traffic_languages", records)
        if self._options.out and not self.run.plan:
            asked = [each for each in self._exchanges.values() if each.id in self._asked]
            self.run.note(save_questions(self._options.out, asked))

    def _load(self, run: Run, _: QaOptions) -> tuple[QaOptions, Dataset]:
        options = self._options
        self._home = options.context_language and language_code(options.context_language)
        if options.folder:  # First, since a log may take a minute to read.
            self._home = read_folder(run, options.folder, self._home).language or self._home
        traffic = read_traffic(
            options.names,
            run.providers.config.logs,
            choose=lambda shares: self._choose(run, shares),
            since=parse_since(options.since, run.started_at) if options.since else None,
            size=options.most_questions,
            seed=options.seed,
            skip=run.skip,
            needs_answers=not options.has_twins,
        )
        for remark in traffic.remarks:
            run.note(remark)
        drawn, self._n_skipped = self._askable(run, traffic.drawn), traffic.n_skipped
        self._dropped: dict[str | None, float] = {
            language: 1 - len(drawn[language]) / len(own) for language, own in traffic.drawn.items()
        }
        self._exchanges = {each.id: each for each in chain(*drawn.values())}
        home = self._home or ENGLISH
        items = {language: list(map(self._item, own)) for language, own in drawn.items()}
        languages = tuple(dict.fromkeys([home, *items]))
        rows_read = [file.sha256 for file in traffic.files], self._n_rows
        dataset = Dataset(
            languages=languages,
            default_languages=languages,
            items=items,
            files=traffic.files,
            edition=fingerprint(*rows_read, run.providers.config.logs.model_dump())[:12],
            context_language=home if options.has_twins else None,
            split=None,
            n_questions=sum(self._n_rows[each] for each in items),
            n_unanswerable=0,
            drawn_for=(),
            drawn_ids=tuple(item.id for item in interleave_longest(*items.values())),
            is_whole=all(len(own) == self._n_rows[each] for each, own in traffic.drawn.items()),
            writers={},
        )
        return options, with_twins(dataset) if options.has_twins else dataset

    def _choose(self, run: Run, shares: list[Share]) -> list[str]:
        """Settle the baseline, and return the languages whose rows are to be drawn."""
        options, total = self._options, sum(each.n_rows for each in shares)
        name = options.dataset_name
        self._shares, self._n_rows = shares, {e.language: e.n_rows for e in shares if e.language}
        if not self._n_rows:
            raise InputError(f"{name}: no row's language could be told. Add the column 'language'.")
        home = self._home = self._baseline_language(run)
        named = {each: find_language(each, [*self._n_rows]) for each in options.language_codes()}
        if absent := [each for each, found in named.items() if not found and each != home]:
            said = f"{name} has no row in {language_name(absent[0])}."
            if options.is_gate or not any(named.values()):
                raise InputError(f"{said} Choose --languages from {', '.join(self._n_rows)}.")
            run.note(said)

        def why_not(own: Share) -> str | None:
            if not own.language:
                return "unknown"
            if own.language == home:
                return "baseline" if options.has_twins else None
            if named or options.is_every_language:
                return "not_named" if named and own.language not in named.values() else None
            is_rare = own.n_rows < _LEAST_SHARE * total and own.n_detected == own.n_rows
            return "too_few" if is_rare and own.n_conversations < _FEWEST_CONVERSATIONS else None

        self._left_out = {each.language: why_not(each) for each in shares}
        if not (chosen := [each for each in self._n_rows if not self._left_out[each]]):
            raise InputError(
                f"{name} has too few questions outside {language_name(home)}, the baseline, to "
                "give twins to. Name a rare language in --languages, or leave --models out."
            )
        return chosen

    def _baseline_language(self, run: Run) -> str:
        """Return the documents' language, or else English. Without twins, it needs logged rows."""
        n_rows, wanted = self._n_rows, self._home or ENGLISH
        found, commonest = find_language(wanted, [*n_rows]), max(n_rows, key=n_rows.__getitem__)
        if self.is_paired or (found and (self._home or n_rows[found] >= _RARE * n_rows[commonest])):
            return found or wanted
        run.note(
            f"The baseline is {language_name(commonest)}, as the log has too little "
            f"{language_name(wanted)}. --context-language names another."
        )
        return commonest

    def _askable(self, run: Run, drawn: dict[str, list[Exchange]]) -> dict[str, list[Exchange]]:
        """Leave follow-ups out if an app takes no history: to fail both sides hides a gap."""
        apps = filter(run.providers.config.is_app, self._options.model_names())
        lacking = [name for name in apps if not run.providers.app(name).takes_history]
        n_follow_ups = sum(bool(each.history) for each in chain(*drawn.values()))
        if not (lacking and n_follow_ups):
            return drawn
        remedy = f"{lacking[0]} takes no history. Put {{messages}} or {{session}} in its body."
        openings = {key: [e for e in own if not e.history] for key, own in drawn.items()}
        if not all(openings.values()):
            raise InputError(f"{self._options.dataset_name} has only follow-ups, and {remedy}")
        run.note(f"{n_follow_ups:,} follow-ups are left out, since {remedy}")
        return openings

    def _item(self, own: Exchange) -> Item:
        return Item(
            own.id,
            own.language,
            own.conversation_id,
            own.question,
            answers=(),
            document=self._options.folder,
            context_language=self._home if self.is_paired else None,
            history=own.history,
            has_gold=False,
        )

    def _given_answers(self) -> dict[str, dict[str, Answer]]:
        logged = self._exchanges
        return {
            language: {e.id: Answer(logged[e.id].answer, logged[e.id].sources) for e in items}
            for language, items in self.dataset.items.items()
        }

    def _rows(self, condition: Condition, items: list[Item]) -> Iterator[Row]:
        """Without documents, a model reads the sources that the logged reply had."""
        reads_log = self.answerers[condition.model].reads_documents and not self.options.folder
        for row in super()._rows(condition, items):
            sources = self._exchanges[row.item.id].sources if reads_log else None
            yield replace(row, passages=tuple(Passage(1, e) for e in sources)) if sources else row

    def _require_contests(self) -> None:
        """Pass a log of one language, which gets rates. A model must have something to read."""
        readers = [name for name, each in self.answerers.items() if each.reads_documents]
        home = self.dataset.source_language
        for language in self.dataset.languages[1:] if readers and not self.options.folder else ():
            own = (self._exchanges[item.id] for item in self.dataset.items[language])
            sources = [text for each in own for text in each.sources or ()]
            # Sources in the user's language would hold the twin back, and so flatter the gap.
            if not sources or Votes(sources).instead_of(home):
                raise InputError(
                    f"{readers[0]} needs --documents to answer from: the log's rows in "
                    f"{language_name(language)} have no sources in {language_name(home)}."
                )

    def _describe_setup(self) -> Setup:
        questions = "with twins" if self.is_paired else "as logged", self.dataset.source_language
        return super()._describe_setup() | {"the logs": [*questions, self._options.since]}

    def _introduce(self) -> None:
        options, n_rows = self._options, sum(each.n_rows for each in self._shares)
        since = f" since {options.since}" if options.since else ""
        size = f"up to {options.most_questions:,}" if options.most_questions else "all"
        work = "asked again, each beside its twin" if self.is_paired else "judged as logged"
        self.run.note(
            f"{options.dataset_name}: {n_rows:,} rows{since}; {size} in each language are {work}"
            f"{', in rounds' * options.is_sequential}."
        )
