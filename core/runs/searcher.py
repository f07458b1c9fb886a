"""Choose how a run searches, so that it never searches a language that it cannot."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from zlib import crc32

from langgap.core.calls.plan import PLACEHOLDER, Plan
from langgap.core.documents.document import Passage
from langgap.core.errors import InputError
from langgap.core.models.local.encoder import COVERED, DEFAULT_ENCODER, Encoder, Vectors
from langgap.core.models.local.loading import has_extra, require_extra
from langgap.core.retrieval import Embeds, Index, MeaningScores, Ranks, by_file
from langgap.core.runs.run import Run
from langgap.core.text.language_id import is_taken_for
from langgap.core.text.languages import base_language, language_name
from langgap.core.text.scripts import is_romanised

_GOLDEN_RATIO = 0.6180339887
_MOST_GUESSED = 50  # Passages, where all are asked for.


class Searcher:
    """--retrieval and --encoder. Left to choose, it takes an encoder for each pair of languages.

    So a language's results do not depend on which others are in the run.
    """

    def __init__(
        self, run: Run, retrieval: str, encoder: str | None, *, has_documents: bool = True
    ) -> None:
        self._run, self.named = run, encoder
        self._is_told = retrieval == "lexical" or bool(encoder)
        if retrieval == "hybrid" and not encoder:
            require_extra("--retrieval hybrid")
        is_hybrid = encoder or (retrieval != "lexical" and has_extra())
        self.retrieval = "hybrid" if is_hybrid else "lexical"
        # A Dask worker checks its files against each one's, which takes a look at the model's hub.
        # So only those that the run may use are here.
        self._local: dict[str, Encoder] = {}
        if encoder and _is_local(encoder):
            self._local_encoder(encoder).check()
        elif encoder:
            run.providers.encoder(encoder)
        elif is_hybrid and has_documents:
            self._local_encoder(DEFAULT_ENCODER)

    def require(self, crossings: Collection[tuple[str, str]]) -> None:
        """Refuse to search across these pairs, of a question's language and its documents'.

        A search that the user chose stands, since it may be what their own app does.
        """
        if self._is_told:
            return
        names = {pair: self.encoder_for(*pair) for pair in sorted(crossings)}
        if lacking := [pair for pair, name in names.items() if name is None]:
            asked, written = (_listed(each) for each in zip(*lacking, strict=True))
            local = "" if has_extra() else " install langgap with its `local` extra;"
            raise InputError(
                f"The search cannot find documents in {written} for questions in {asked}, and its "
                f"misses would decide the verdict. Either{local} give --encoder a model that knows "
                "the language, such as openai:text-embedding-3-large; or give --retrieval lexical "
                "if your own search goes by keywords."
            )
        for name in set(filter(None, names.values())) - {DEFAULT_ENCODER}:
            self._local_encoder(name)
            asked = _listed([pair[0] for pair in names if names[pair] == name])
            self._run.note(f"Questions in {asked} are searched with {name}, which covers them.")

    def encoder_for(self, asked: str, written: str) -> str | None:
        """Return the encoder for a question's language and its documents', if any is used."""
        if self.named or self.retrieval == "lexical":
            return self.named
        # Within one language words will do, where the usual encoder would only add noise.
        names = [DEFAULT_ENCODER] if is_one_language(asked, written) else COVERED
        return next((n for n in names if _covers(n, asked) and _covers(n, written)), None)

    def index(
        self, passages: Sequence[Passage], language: str, encoder: str | None, *, keep: bool = True
    ) -> Ranks:
        """Index passages. Their terms are cached if they are to `keep`."""
        cache = self._run.cache if keep else None
        embeds = self._open(encoder) if encoder else None
        build = partial(Index, passages, language, embeds, cache)
        if plan := self._run.plan:
            return _Guessing(plan, passages, language, build, embeds if self.is_paid else None)
        return build()

    @property
    def is_paid(self) -> bool:
        """Whether searching takes calls."""
        return bool(self.named) and not _is_local(str(self.named))

    def expect(self, questions: Sequence[str], language: str) -> None:
        """Embed many questions in one go, if that takes calls."""
        if self.named:
            self._open(self.named).fetch(questions, language)

    def _open(self, name: str) -> Embeds:
        if not _is_local(name):
            return self._run.providers.encoder(name)
        local = self._local_encoder(name)
        return _Sparing(local, self._run.plan) if self._run.plan else local

    def _local_encoder(self, name: str) -> Encoder:
        if name not in self._local:
            self._local.setdefault(name, Encoder(name, self._run.cache, self._run.providers.halt))
        return self._local[name]


@dataclass
class _Guessing:
    """An index in a plan. Where no prompt can be cached, passages of the usual size will do."""

    plan: Plan
    passages: Sequence[Passage]
    language: str
    build: Callable[[], Index]
    paid_encoder: Embeds | None

    def rank(self, question: str, language: str, limit: int | None = None) -> list[Passage]:
        if self.plan.needs_search or not (self._is_new or self.plan.is_new(question)):
            return self._index.rank(question, language, limit)
        if self._meaning:
            self._meaning.score(question, language)  # For its calls.
        # These steps spread any number of passages evenly over the sizes.
        first, sized = crc32(question.encode(errors="replace")), self._by_size
        steps = range(first, first + min(limit or _MOST_GUESSED, len(sized)))
        return list(dict.fromkeys(sized[int(n * _GOLDEN_RATIO % 1 * len(sized))] for n in steps))

    @cached_property
    def _is_new(self) -> bool:
        """Whether the passages are mostly yet to be translated."""
        return 2 * sum(PLACEHOLDER in each.text for each in self.passages) > len(self.passages)

    @cached_property
    def _by_size(self) -> list[Passage]:
        return sorted(self.passages, key=lambda each: len(each.text))

    @cached_property
    def _index(self) -> Index:
        return self.build()

    @cached_property
    def _meaning(self) -> MeaningScores | None:
        if not (self.paid_encoder and self.passages):
            return None
        return MeaningScores(by_file(self.passages), self.language, self.paid_encoder)


@dataclass
class _Sparing:
    """A local encoder in a plan. Once that holds placeholders, it embeds nothing new."""

    encoder: Encoder
    plan: Plan
    window_bytes: int = Encoder.window_bytes

    def fetch(self, texts: Sequence[str], language: str) -> None:
        pass

    def embed(self, texts: Sequence[str]) -> Vectors | None:
        is_spared = self.plan.has_calls_to_make and not self.encoder.has_embedded(texts)
        return None if is_spared else self.encoder.embed(texts)


def is_one_language(asked: str, written: str) -> bool:
    """Return whether a question's words can be found in the documents."""
    is_alike = is_taken_for(asked, base_language(written))
    return asked == written or (is_alike and is_romanised(asked) == is_romanised(written))


def _covers(encoder: str, language: str) -> bool:
    return base_language(language) in COVERED[encoder] and not is_romanised(language)


def _is_local(name: str) -> bool:
    return ":" not in name or name.startswith("hf:") or Path(name).is_dir()


def _listed(languages: Sequence[str]) -> str:
    return ", ".join(map(language_name, dict.fromkeys(languages)))
