"""Have a model write a question on a fact and then its answer, and check questions of any style."""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from itertools import chain, islice, product
from math import ceil
from pathlib import Path

import regex
from more_itertools import map_reduce

from langgap.core.calls.progress import Job
from langgap.core.documents.document import Document
from langgap.core.errors import InputError
from langgap.core.grading.lexical import contains, tokens
from langgap.core.grading.verdict import parse_verdict
from langgap.core.models.model import Generation, Model, Request
from langgap.core.questions.drafts import Draft
from langgap.core.retrieval import Ranks, split_pages
from langgap.core.runs.options import split_paths
from langgap.core.runs.outcome import Check, Step
from langgap.core.runs.searcher import Searcher, is_one_language
from langgap.core.runs.study import update_where
from langgap.core.text.language_id import detect_language, other_language, rival_language
from langgap.core.text.languages import ENGLISH, base_language, language_name
from langgap.core.text.messages import fenced, fill
from langgap.core.text.scripts import accepted_scripts, letters_in
from langgap.core.text.segments import split_text

# Two plain calls, where one with structured output would be beyond a small model.
_ASK = """Passage: {passage}

Write one question in {language} about a specific fact in the passage. It must have a short \
answer, and make sense to someone who has not seen the passage. Reply with the question alone."""
_ASK_BEYOND = """Passage: {passage}

Write one question in {language} on the subject of the passage, about a specific fact that the \
passage does not give. It must sound as if the same document could answer it, have a short answer, \
and make sense to someone who has not seen the passage. Reply with the question alone."""
_ASK_FURTHER = """Passage: {passage}

Whole text: {whole}

{asked}

The passage is what those questions left of the whole text. Write one question in {language} about \
a specific fact in the passage, and not about one of theirs in other words. It must have a short \
answer, and make sense to someone who has seen neither text, so name what it is about. Reply with \
the question alone, or with the word NONE if the passage has no further fact."""
_ANSWER = """Passage: {passage}

Question: {question}

Answer with the shortest span of the passage that answers the question, copied exactly."""

_LABEL = re.compile(r"^\W*(question|answer|q|a)\W*:[\s*]*", re.IGNORECASE)
_POINTER = re.compile(
    r"""(?ix) \b(?:
        (?:this|the\ (?:above|given)|(?:according\ to|(?:mentioned|described)\ in)\ the)
        \ (?:page|passage|text|document|article|section|paragraph|guide) | the\ passage(?!\ of)
      | (?:diese[mnrs]?|laut(?:\ de[mr])?)\ (?:seite|text|abschnitt|dokument|passage)
      | (?:ce|cette|selon\ le)\ (?:page|texte|passage|document)
      | (?:[dn]?est[ae]|según\ el|segundo\ o|quest[ao])\ (?:p[aá]gina|te[xs]to|pasaje|documento)
    )\b | この(?:ページ|文章|文書) | 本文によ | 这段文字 | 根据(?:本文|文章)
      | 이\ (?:페이지|문서)"""
)
_NAME_OR_NUMBER = regex.compile(r"(?<=[\w,] )\p{Lu}\w+|\p{LC}*\d[\p{LC}\d]*")
_REPLY_TOKENS = 96
_FEWEST_QUESTION_TOKENS = 3
_LONGEST_ANSWER_BYTES = 160
_REPEAT_F1, _REPEAT_F1_WITH_SAME_ANSWER = 0.9, 0.6

_CHECK = """Passage: {passage}

Question: {question}

Does the passage give the answer to the question? Reply yes or no."""
_PASSAGES = 10  # As many as `langgap qa` reads by default.
_VERDICT_TOKENS = 64
_FEWEST_USEFUL_TOKENS = 48

_Bag = frozenset[tuple[str, int]]  # A text's words. Those that recur are numbered.


def named_paths(names: str | None) -> list[Path]:
    if not names:
        return [Path(str(files("langgap.core.datasets"))) / "sample.pdf"]
    return [Path(name).expanduser().absolute() for name in split_paths(names)]


def write_questions(model: Model, drafts: Sequence[Draft], job: Job) -> list[Draft]:
    return [
        replace(draft, question=text).tested("question", question_fault)
        for draft, text in _generate(model, drafts, list(map(_prompt, drafts)), job)
    ]


def _prompt(draft: Draft) -> str:
    template = _ASK_FURTHER if draft.earlier else _ASK
    passage, whole = draft.rest, draft.source.passage.text
    if draft.is_unanswerable:
        template, passage = _ASK_BEYOND + "\n\n{asked}" * bool(draft.earlier), whole
    language = language_name(draft.language)
    return fill(template, passage=passage, whole=whole, asked=asked(draft), language=language)


def asked(draft: Draft) -> str:
    """List the earlier questions on a draft's passage, for its prompt."""
    return "\n".join(f"Asked already: {fenced(each.question)}" for each in draft.earlier)


def write_answers(model: Model, drafts: Sequence[Draft], job: Job) -> list[Draft]:
    prompts = [fill(_ANSWER, passage=d.source.passage.text, question=d.question) for d in drafts]
    answered = (
        replace(draft, answer=text.strip('"“”').removesuffix("."))
        for draft, text in _generate(model, drafts, prompts, job)
    )
    return [each.tested("answer", _answer_fault).resting_on([each.answer]) for each in answered]


class Repeats:
    """The questions kept so far, indexed so that a new one meets only those that it may repeat."""

    def __init__(self) -> None:
        self._groups: dict[tuple[frozenset[str], _Bag | None], _Bags] = {}  # By names and answer.

    def fault(self, draft: Draft) -> str | None:
        """Return a rejection if a draft repeats an earlier one, and otherwise remember it.

        Articles made from one template give like questions, each with its own name or number.
        """
        words = _bag(draft.question, draft.language)
        names = frozenset(map(str.casefold, _NAME_OR_NUMBER.findall(draft.question)))
        groups = [self._groups.setdefault((names, None), _Bags(_REPEAT_F1))]
        if draft.answer:
            key = names, _bag(draft.answer, draft.language)
            groups.append(self._groups.setdefault(key, _Bags(_REPEAT_F1_WITH_SAME_ANSWER)))
        if any(each.has_one_like(words) for each in groups):
            return "repeated"
        for each in groups:
            each.add(words)
        return None


class _Bags:
    """Bags of words, by their size and by each of their words."""

    def __init__(self, least_f1: float) -> None:
        self._least_f1 = least_f1
        self._by_size: dict[int, dict[tuple[str, int], list[_Bag]]] = defaultdict(dict)

    def add(self, words: _Bag) -> None:
        for word in words:
            self._by_size[len(words)].setdefault(word, []).append(words)

    def has_one_like(self, words: _Bag) -> bool:
        for size, by_word in self._by_size.items():
            n_shared = ceil(self._least_f1 * (len(words) + size) / 2 - 1e-9)
            if n_shared > min(size, len(words)):
                continue
            # A bag that lacks at most k of the words has one of any k + 1, so the rarest will do.
            holders = sorted((by_word.get(word, []) for word in words), key=len)
            others = chain(*holders[: len(words) - n_shared + 1])
            if any(len(words & other) >= n_shared for other in others):
                return True
        return False


def _bag(text: str, language: str) -> _Bag:
    counts = Counter(tokens(text, language))
    return frozenset((word, k) for word, n in counts.items() for k in range(n))


def _generate(
    model: Model, drafts: Sequence[Draft], prompts: list[str], job: Job
) -> Iterator[tuple[Draft, str]]:
    """Yield each draft after its call, with the reply as one line without a label."""
    requests = [Request(text, model.limit(_REPLY_TOKENS), stop=model.line_stop) for text in prompts]
    for draft, prompt, reply in zip(drafts, prompts, model.generate(requests, job), strict=True):
        text = _LABEL.sub("", " ".join(reply.text.split()))
        status = "cut_off" if reply.is_chopped else reply.status
        draft = draft.after(Step(job.stage, prompt, text, (reply.call_id,)))
        yield replace(draft, status=status, is_planned=reply.is_planned), text


def question_fault(draft: Draft) -> str | None:
    if draft.question.strip(".").upper() in ("", "NONE"):
        return "nothing_to_ask"
    if any(draft.question == each.question for each in draft.earlier):
        return "same_fact"
    is_copied = contains(draft.source.passage.text, draft.question, draft.language)
    if is_copied or len(tokens(draft.question, draft.language)) < _FEWEST_QUESTION_TOKENS:
        return "not_a_question"
    if _POINTER.search(draft.question):
        return "not_standalone"
    return None if _is_in(draft.question, draft.language) else "wrong_language"


def _is_in(question: str, language: str) -> bool:
    """Say whether a question is in a language. A doubtful one is cheap to replace."""
    is_foreign = other_language(question, language) or rival_language(
        question, language, whole=question
    )
    found = detect_language(question)  # It confuses neighbours, but none with English.
    if found and (found == ENGLISH) != (base_language(language) == ENGLISH):
        return False
    has_script = bool(letters_in(question, *accepted_scripts(language)))
    return has_script and not is_foreign


def _answer_fault(draft: Draft) -> str | None:
    if not contains(draft.source.passage.text, draft.answer, draft.language):
        return "answer_not_in_passage"
    if contains(draft.question, draft.answer, draft.language):
        return "answer_in_question"
    return "answer_too_long" if len(draft.answer.encode()) > _LONGEST_ANSWER_BYTES else None


class Search:
    """All of a run's documents, with one index for each of their languages."""

    def __init__(
        self, searcher: Searcher, documents: Sequence[Document], asked_in: Collection[str]
    ) -> None:
        found = {each.path: each.language for each in documents}
        usual = next((code for code, _ in Counter(found.values()).most_common() if code), ENGLISH)
        self._documents = dict(map_reduce(documents, lambda each: found[each.path] or usual))
        self._searcher = searcher
        self._indexes: dict[tuple[str, str | None], Ranks] = {}
        self._lock = threading.Lock()
        pairs = product(asked_in, self._documents)
        if crossings := [pair for pair in pairs if not is_one_language(*pair)]:
            if searcher.retrieval == "lexical":
                languages = ", ".join(sorted(set(chain(*crossings))))
                raise InputError(
                    f"--unanswerable: the questions and documents are in {languages}, and lexical "
                    "search finds no answer in another language. Use --retrieval hybrid."
                )
            searcher.require(crossings)

    def best(self, question: str, language: str) -> list[str]:
        """Return the passages most likely to answer a question."""
        indexes = [self._index(written, language) for written in self._documents]
        ranked = (index.rank(question, language, _PASSAGES) for index in indexes)
        return [passage.framed().titled() for own in ranked for passage in own]

    def _index(self, written: str, asked: str) -> Ranks:
        encoder = self._searcher.encoder_for(asked, written)
        with self._lock:
            if (written, encoder) not in self._indexes:
                pages = [
                    replace(page, file=page.file or each.path.name)
                    for each in self._documents[written]
                    for page in each.pages
                ]
                index = self._searcher.index(split_pages(pages), written, encoder)
                self._indexes[written, encoder] = index
        return self._indexes[written, encoder]


def confirm_unanswerable(
    model: Model, search: Search, drafts: Sequence[Draft], job: Job
) -> list[Draft]:
    """Keep a question only if the model says of every passage found that it gives no answer."""
    # A weak writer mostly asks what its own passage answers, and overlooks that in a long text.
    drafts = _read_for_answers(
        model, drafts, [[draft.source.passage.text] for draft in drafts], job
    )

    def search_for(left: list[Draft]) -> list[Draft]:
        found = [search.best(draft.question, draft.language) for draft in left]
        return _read_for_answers(model, left, found, job)

    return update_where(drafts, lambda draft: not draft.rejection, search_for)


def _read_for_answers(
    model: Model, drafts: Sequence[Draft], passages: list[list[str]], job: Job
) -> list[Draft]:
    requests = [_requests(model, *each) for each in zip(drafts, passages, strict=True)]
    replies = iter(model.generate([request for own in requests for request in own], job))
    return [
        _decided(draft, list(islice(replies, len(own))))
        for draft, own in zip(drafts, requests, strict=True)
    ]


def _requests(model: Model, draft: Draft, passages: list[str]) -> list[Request]:
    """Return as few calls as the model's window allows."""

    def request(text: str) -> Request:
        prompt = fill(_CHECK, passage=text, question=draft.question)
        return Request(prompt, model.limit(_VERDICT_TOKENS), stop=model.line_stop)

    # Tokens merge differently where a text meets the prompt around it.
    room = max(_FEWEST_USEFUL_TOKENS, model.spare_tokens(request("")) - 4)
    pieces = split_text("\n\n".join(passages), room, model.backend.count_tokens)
    return [request(piece.strip()) for piece in pieces if piece.strip()]


def _decided(draft: Draft, replies: list[Generation]) -> Draft:
    """Check a draft by the replies to whether each of some passages answers it."""
    steps = (Step("confirm", draft.question, reply.text, (reply.call_id,)) for reply in replies)
    draft = draft.after(*steps)
    if draft.is_planned or any(reply.is_planned for reply in replies):
        return replace(draft, is_planned=True)
    verdicts = {parse_verdict(r.text, draft.language) for r in replies if r.status == "ok"}
    if True in verdicts:
        return draft.checked(Check("unanswerable", False, "answered_in_documents"))
    if failures := [reply.status for reply in replies if reply.status != "ok"]:
        return replace(draft, status=failures[0])
    if None in verdicts:
        return draft.checked(Check("unanswerable", None, "not_confirmed"))
    return draft.checked(Check("unanswerable", True))
