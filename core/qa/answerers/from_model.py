"""A model that answers from the passages in its prompt, cut down to fit its window."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from langgap.core.calls.progress import Job
from langgap.core.documents.document import Passage
from langgap.core.errors import InputError
from langgap.core.grading.multiple_choice import LETTERS, TIE, Weighed, scoring_of
from langgap.core.grading.prompts import Prompts
from langgap.core.models.model import Model, Request
from langgap.core.qa.answerers.answerer import Answerer, usual_reply, with_passages
from langgap.core.qa.conditions import Condition
from langgap.core.qa.forms import Form, Wordings, generated
from langgap.core.qa.library import Library
from langgap.core.qa.options import QaOptions
from langgap.core.qa.rows import QaShard, Row
from langgap.core.retrieval import Index
from langgap.core.runs.asking import Fork, weigh_endings
from langgap.core.settings import CONFIG_NAME
from langgap.core.text.messages import fenced
from langgap.core.text.scripts import length

_HALVINGS = 6
_ANSWER_TOKENS = 128
_TINY_WINDOW = 256  # The usual room for an answer would leave none for the passage.
_FEWEST_USEFUL_TOKENS = 48
_MOST_CHARACTERS_PER_TOKEN = 16
_PASSAGES_TO_CUT_FINER = 3
_LETTER_TOKENS = 2  # Some tokenizers split the space off.
_BYTES_PER_TOKEN = 3
_CLEARLY_WIDER = 1.2
_LONG_PROMPT_TOKENS = 20_000


@dataclass(frozen=True)
class Asker:
    """Puts rows to one model, in one language, within its window."""

    options: QaOptions
    prompts: Prompts
    library: Library
    model: Model
    language: str
    form: Form
    width: float = 1  # That of the widest script that the run's models read.
    rules: tuple[str, ...] = ()

    def size(self, text: str, original: str | None = None) -> int:
        """Return the room to allow a text, so that each language gets as much of the evidence.

        A known window must hold the same text in the widest script. An unknown one is only a
        guess at how much to give. A local model's tokenizer needs no estimate.
        """
        backend = self.model.backend
        if backend.is_local:
            return backend.count_tokens(text)
        n_tokens = _english_length(original or text) / _BYTES_PER_TOKEN
        if backend.window is None:
            return math.ceil(n_tokens)
        return max(math.ceil(n_tokens * self.width), backend.count_tokens(text))

    def request(self, row: Row) -> Request:
        options, prompts = self.options, self.prompts
        window = self.model.backend.window
        n_tokens = window // 4 if window and window <= _TINY_WINDOW else _ANSWER_TOKENS
        n_usual = 0
        if prompts.reply_tokens and not row.choices:
            n_usual = self.model.backend.count_tokens(usual_reply(row.item, self.language))
            n_tokens = min(prompts.reply_tokens, window // 3) if window else prompts.reply_tokens
        return Request(
            self.form.prompt(prompts, row, self.language, self.rules),
            max_tokens=options.max_tokens or self.model.limit(n_tokens),
            system=prompts.answer_system,
            temperature=options.temperature,
            stop=self.model.line_stop,
            repeat=row.repeat,
            history=row.history,
            usual_tokens=n_usual,
        )

    def ask(self, rows: list[Row], job: Job) -> list[Row]:
        replies = self.model.generate(list(map(self.request, rows)), job)
        return [generated(self.form, *each) for each in zip(rows, replies, strict=True)]

    def fit(self, row: Row) -> Row:
        """Return the row as it is if its prompt fits, and otherwise with its best passages.

        A question on a folder starts with no passages, as a folder is always searched.
        """
        if row.item.document is None and not (row.passages and self.model.backend.window):
            return row
        if self.fits(row):
            return row
        room = self._spare(replace(row, passages=()))
        if room < _FEWEST_USEFUL_TOKENS:
            if self.width > 1:  # Less evidence in another language is better than none in this.
                return replace(self, width=1).fit(row)
            return replace(row, status="too_long", detail="The question alone fills the window.")
        return self.narrow(row, room)

    def fits(self, row: Row) -> bool:
        if not row.passages:
            return False
        n_characters = sum(len(passage.text) for passage in row.passages)
        most = self._spare(replace(row, passages=())) * _MOST_CHARACTERS_PER_TOKEN
        return n_characters <= most and self._spare(row) >= 0

    def _spare(self, row: Row) -> int:
        request, backend = self.request(row), self.model.backend
        spare = self.model.spare_tokens(request)
        if backend.is_local:
            return spare
        originals = [each.titled(self.library.originals.get(each)) for each in row.passages]
        text = request.text
        original = text.replace(row.context, "\n\n".join(originals), 1)
        return spare + backend.count_tokens(text) - self.size(text, original)

    def halve(self, row: Row) -> Row | None:
        """Return the row with the better half of its text, unless too little would be left."""
        room = self.size(row.context) // 2
        smaller = self.narrow(row, room) if room >= _FEWEST_USEFUL_TOKENS else None
        return smaller if smaller and smaller.passages else None

    def narrow(self, row: Row, room: int) -> Row:
        """Return the row with as many of its best passages as take up this many tokens."""

        def count(passage: Passage) -> int:
            whole = passage.framed()
            return self.size(whole.titled(), whole.titled(self.library.originals.get(whole)))

        passages = list(row.passages)
        ranked = self._rank(row, passages)
        passages = passages or ranked
        if count(ranked[0]) > room // 2:
            best = [each for each in passages if each in ranked[:_PASSAGES_TO_CUT_FINER]]
            passages = [piece for each in best for piece in each.split(room // 3, self.size)]
            ranked = self._rank(row, passages)
        chosen = []
        for passage in ranked[: self.options.passages]:
            room -= count(passage) + 2
            if room < 0:
                break
            chosen.append(passage)
        in_order = [passage for passage in dict.fromkeys(passages) if passage in chosen]
        return with_passages(row, in_order, chosen)

    def _rank(self, row: Row, passages: list[Passage]) -> list[Passage]:
        library, path = self.library, row.item.document
        # Passages that keep their language are searched after any translation, and others before.
        is_crossed = row.item.context_language is not None
        if path is None or (passages and row.translations and not is_crossed):
            return Index(passages, self.language).rank(row.query, self.language)
        language = self.language if is_crossed else row.item.language
        if not passages or tuple(passages) == library.passages(path):
            limit = max(self.options.passages, _PASSAGES_TO_CUT_FINER)
            return library.rank(path, row.query, language, limit)
        return library.index(passages, path, language).rank(row.query, language)


def _english_length(text: str) -> int:
    """Return a text's characters, or more in a script that says more with each."""
    return len(text) if text.isascii() else min(len(text.encode()), max(len(text), length(text)))


class Weigher(Asker):
    """Picks a choice by its letter's likelihood, so that no choice wins by being short."""

    def request(self, row: Row) -> Request:
        """Put all messages into the prompt, since a scored text has no roles."""
        prompt = self.form.prompt(self.prompts, row, self.language, self.rules)
        turns = (f"{each.role}: {each.content}" for each in row.history)
        whole = "\n\n".join(filter(None, [self.prompts.answer_system, *turns, prompt]))
        return Request(whole, _LETTER_TOKENS)

    def ask(self, rows: list[Row], job: Job) -> list[Row]:
        endings = [f" {letter}" for letter in LETTERS]

        def fork(row: Row) -> Fork:
            return self.request(row).prompt, endings[: len(row.choices)]

        done = weigh_endings(self.model, rows, fork, _picked, job)
        # One letter's call stands for the answer, since serving it takes one pass, not one each.
        return [replace(row, answer_call_id=row.steps[-1].call_ids[row.pick or 0]) for row in done]


def _picked(row: Row, found: Weighed) -> Row:
    place = found.likeliest()
    row = replace(row, choice_log_probs=found.log_probs, pick=place)
    if place is None:
        return replace(row, status="no_verdict", detail=TIE)
    return replace(row, model_answer=LETTERS[place])


@dataclass
class ModelAnswerer(Answerer):
    wordings: Wordings
    width: float = 1

    reads_documents = True
    takes_prompts = True

    def __post_init__(self) -> None:
        # A temperature asks for sampled replies, which likelihoods would not give.
        wanted = "generation" if self.options.temperature else self.options.scoring
        self.scoring = scoring_of(self._model, wanted)
        is_weighed = self.form.scoring(self.scoring) == "likelihood"
        if is_weighed and self.options.batch and not self._model.backend.is_local:
            self.run.note(f"{self.name} picks by likelihood, which no batch takes. See --scoring.")
        for each in self.wordings.values() if self.form.template == "answer" else ():
            if each.prompts.reply_tokens and not self._model.backend.follows_instructions:
                raise InputError(
                    f"--prompts {each.name} asks for whole replies, and {self.name} writes only "
                    "short answers. Give --prompts default, or a chat model in --models."
                )

    def writes_at_length(self, condition: Condition) -> bool:
        return bool(self.wordings[condition.wording].prompts.reply_tokens) and not condition.scoring

    def expect(self, texts: Iterable[str]) -> None:
        widths = (len(text.encode()) / _english_length(text) for text in texts if text)
        self.width = max([1, *(each for each in widths if each > _CLEARLY_WIDER)])

    def takes_whole(self, condition: Condition, row: Row, library: Library) -> bool:
        return self._asker(condition, library).fits(row)

    def retrieve(self, shard: QaShard, library: Library, job: Job) -> QaShard:
        asker = self._asker(shard.condition, library)

        def fit(row: Row) -> Row:
            job.advance(1 / len(shard.rows))
            row = asker.fit(row) if row.item.document else row
            if row.item.document and row.ranked_pages is None:
                n_tokens = self._model.backend.count_tokens(row.context)
                if n_tokens > _LONG_PROMPT_TOKENS and not self._model.backend.is_local:
                    self.run.note(
                        f"{self.name} reads all of {row.item.document.name} for each question, "
                        f"about {round(n_tokens, -3):,} tokens. A smaller context_window in "
                        f"{CONFIG_NAME} gives it the best passages instead."
                    )
            return row

        return shard.map(fit)

    def answer(self, shard: QaShard, library: Library, job: Job) -> QaShard:
        asker = self._asker(shard.condition, library)
        ask = partial(asker.ask, job=job)

        def ask_with_less(rows: list[Row]) -> list[Row]:
            halves = [asker.halve(row) for row in rows]
            if not any(halves):
                return rows
            remedy = f" Set its context_window in {CONFIG_NAME}."
            self.run.note(
                f"{asker.model.name} found a text too long, and gets parts of it."
                + ("" if asker.model.backend.window else remedy)
            )
            asked = iter(ask([half for half in halves if half]))
            return [next(asked) if half else row for row, half in zip(rows, halves, strict=True)]

        # Translation changes a text's length, so what fitted before it may not fit now.
        shard = shard.map(asker.fit).update(ask)
        for _ in range(_HALVINGS):
            shard = shard.update(ask_with_less, _was_sent_too_much)
        return shard

    def unreadable_share(self, text: str) -> float | None:
        return self._model.backend.unreadable_share(text)

    @property
    def _model(self) -> Model:
        return self.run.providers.answerer(self.name)

    def _asker(self, condition: Condition, library: Library) -> Asker:
        language = condition.model_language
        prompts = self.wordings[condition.wording].prompts
        kind = Weigher if condition.scoring == "likelihood" else Asker
        rules = self._rules(condition)
        return kind(
            self.options, prompts, library, self._model, language, self.form, self.width, rules
        )

    def _rules(self, condition: Condition) -> tuple[str, ...]:
        """Return what the team would tell its assistant, whichever checks this run makes."""
        config = self.run.providers.config
        rules = [each.rule for each in config.checks.values() if each.holds_in(condition.language)]
        terms = config.style_in(condition.model_language, condition.home_language).terms
        for key, own in terms.items():
            how = "as it stands, never translated" if own == key else f"for {fenced(key)}"
            rules.append(f"Write {fenced(own)} {how}.")
        return tuple(rules)


def _was_sent_too_much(row: Row) -> bool:
    return row.status == "too_long" and row.answer_call_id is not None
