"""The tracklist flow's study: its terms, corpus and encoders, all checked before any call."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from langgap.core.datasets.load import draw
from langgap.core.errors import InputError
from langgap.core.files.digest import short_hash
from langgap.core.models.local.encoder import DEFAULT_ENCODER, Encoder
from langgap.core.runs.run import Run
from langgap.core.runs.study import PlainCondition, Round, Study
from langgap.core.text.languages import ENGLISH
from langgap.core.tracklist.corpus.phrases import Corpus
from langgap.core.tracklist.corpus.remote import InfiniGram, Wimbd
from langgap.core.tracklist.options import TrackListOptions
from langgap.core.tracklist.terms import SAMPLE_CORPUS, Row, load_terms

FRENCH = "fr"
_SHORT_NAMES = {"pile": "infini-gram:pile", "dolma": "infini-gram:dolma"}

# The layers that BERTScore's authors found to agree best with people.
_LAYERS = {
    "bert-base-multilingual-cased": 9,
    "bert-base-uncased": 9,
    "distilbert-base-multilingual-cased": 5,
    "distilbert-base-uncased": 5,
    "distilroberta-base": 5,
    "roberta-base": 10,
    "roberta-large": 17,
    "xlm-roberta-base": 9,
    "xlm-roberta-large": 17,
}


class TrackListStudy(Study[TrackListOptions]):
    def __init__(self, run: Run, options: TrackListOptions) -> None:
        super().__init__(run, options)
        rows, paths = load_terms(options.terms, run.settings.raw_dir, skip=run.skip)
        run.add_inputs(*paths)
        ids = draw({"": [row.item_id for row in rows]}, options.sample_size(), options.seed).ids[""]
        terms = [row for row in rows if row.item_id in ids]
        run.note(f"{options.terms}: {len(terms):,} of {len(rows):,} rows.")
        if options.terms == "sample":
            run.note(
                "The sample is model-written. It shows how the flow works, and measures nothing."
            )
        labeller = options.labeller_name()
        if terms[0].type and labeller:
            raise InputError(f"{options.terms} has query types already. Leave out --labeller.")
        if not terms[0].type and not labeller:
            run.note(
                "The terms have no type, so all are asked as DEF. --labeller would assign types."
            )
            terms = [replace(row, type="DEF") for row in terms]
        self.terms = terms
        self.labeller = labeller  # None if no type is missing.
        self.corpus = open_corpus(options.corpus or str(SAMPLE_CORPUS), run, column=options.column)
        for name in filter(None, [*options.model_names(), labeller, options.judge_name()]):
            run.providers.model(name)
        if translator := options.translator_name():
            run.providers.translator(translator).check(FRENCH, ENGLISH)
        self.encoder, self.sentence_encoder = (
            Encoder(name, run.cache, run.providers.halt)
            for name in (options.encoder, options.sentence_encoder or DEFAULT_ENCODER)
        )
        usual_layer = _LAYERS.get(self.encoder.name.rpartition("/")[2])
        self.layer = usual_layer if options.layer is None else options.layer  # None for the last.
        if not run.plan:
            # An encoder that cannot work must be found out before any answer is paid for.
            self.encoder.bert_scores([("a", "a")], self.layer)
            if options.head_tail:
                self.sentence_encoder.similarities([("a", "a")])

    def __getstate__(self) -> dict[str, object]:
        """Leave the corpus out of what workers get: the flow's own process does the counting."""
        return {name: value for name, value in vars(self).items() if name != "corpus"}

    @property
    def corpus_name(self) -> str:
        name = self.corpus.name if self.options.corpus else "sample"
        return name if self.options.column == "text" else f"{name} ({self.options.column})"

    def rounds(
        self, rows: list[Row], models: Sequence[str] = ()
    ) -> Iterator[Round[PlainCondition, Row]]:
        """Put the rows to each model. Without any, they pass once, to be prepared."""
        # Shards finish in any order, and scores are cached by the shard.
        rows = sorted(rows, key=lambda row: row.item_id)
        by_model = {PlainCondition(ENGLISH, model): rows for model in models or [""]}
        yield self.round_of(by_model, is_tallied=bool(models))

    def condition_id(self, model: str) -> str:
        return short_hash(self.setup_id, model)

    @property
    def setup_id(self) -> str:
        options = self.options
        setup = (
            [self.corpus_name, self.corpus.edition, options.translator_name(), self.labeller],
            [options.encoder, self.layer, self.sentence_encoder.name, options.head_tail],
            [options.max_tokens, options.judge_name()],
        )
        return short_hash(repr(setup), *sorted(row.item_id for row in self.terms))


def open_corpus(name: str, run: Run, *, column: str = "text") -> Corpus:
    """Open a file, folder, glob or remote index. Refuse a missing corpus, column or key."""
    name = _SHORT_NAMES.get(name, name)
    service, colon, index = name.partition(":")
    if colon and service == "infini-gram":
        return InfiniGram(index, run)
    if colon and service == "wimbd":
        return Wimbd(index, run)

    from langgap.core.tracklist.corpus.local import LocalCorpus

    return LocalCorpus(name, run, column)
