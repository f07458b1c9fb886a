"""Check that a question has no answer anywhere in the documents."""

import threading
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice

from more_itertools import map_reduce

from langgap.core.calls.progress import Job
from langgap.core.documents.document import Document
from langgap.core.errors import InputError
from langgap.core.grading.verdict import parse_verdict
from langgap.core.models.local.encoder import DEFAULT_ENCODER, Encoder
from langgap.core.models.model import Generation, Model, Request
from langgap.core.questions.writing import Draft
from langgap.core.retrieval.index import Index, choose_retrieval, split_pages
from langgap.core.runs.inputs import language_of
from langgap.core.runs.run import Run
from langgap.core.text.languages import ENGLISH, base_language
from langgap.core.text.segments import split_text
from langgap.core.text.templates import fill

_CHECK = """Passage: {passage}

Question: {question}

Does the passage give the answer to the question? Reply yes or no."""
_PASSAGES = 10  # As many as `langgap qa` reads by default.
_VERDICT_TOKENS = 64
_FEWEST_USEFUL_TOKENS = 48


class Search:
    """All of a run's documents, with one index for each of their languages."""

    def __init__(
        self, run: Run, documents: Sequence[Document], retrieval: str, asked_in: Collection[str]
    ) -> None:
        found = {each.path: language_of(each) for each in documents}
        usual = next((code for code, _ in Counter(found.values()).most_common() if code), ENGLISH)
        self._documents = dict(map_reduce(documents, lambda each: found[each.path] or usual))
        self._cache = run.cache
        self._indexes: list[Index] = []
        self._lock = threading.Lock()
        self._encoder = None
        if choose_retrieval(retrieval) == "hybrid":
            self._encoder = Encoder(DEFAULT_ENCODER, run.cache, run.providers.halt)
        elif len(languages := {*self._documents, *map(base_language, asked_in)}) > 1:
            raise InputError(
                f"--unanswerable: the questions and documents are in {', '.join(sorted(languages))}"
                ", and lexical search finds no answer in another language. Use --retrieval hybrid."
            )

    def best(self, question: str, language: str) -> list[str]:
        """Return the passages most likely to answer a question."""
        with self._lock:
            self._indexes = self._indexes or list(map(self._index, self._documents))
        ranked = (index.rank(question, language, _PASSAGES) for index in self._indexes)
        return [passage.text for own in ranked for passage in own]

    def _index(self, language: str) -> Index:
        documents = self._documents[language]
        pages = [replace(page, file=str(each.path)) for each in documents for page in each.pages]
        return Index(split_pages(pages), language, self._encoder, self._cache)


def confirm_unanswerable(
    model: Model, search: Search, drafts: Sequence[Draft], job: Job
) -> list[Draft]:
    """Keep a question only if the model says of every passage found that it gives no answer."""
    # A weak writer mostly asks what its own passage answers, and overlooks that in a long text.
    drafts = _checked(model, drafts, [[draft.source.passage.text] for draft in drafts], job)
    left = [draft for draft in drafts if not draft.rejection]
    found = [search.best(draft.question, draft.language) for draft in left]
    searched = iter(_checked(model, left, found, job))
    return [draft if draft.rejection else next(searched) for draft in drafts]


def _checked(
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
    draft = replace(draft, call_ids=(*draft.call_ids, *(reply.call_id for reply in replies)))
    if draft.is_planned or any(reply.is_planned for reply in replies):
        return replace(draft, is_planned=True)
    verdicts = {parse_verdict(r.text, draft.language) for r in replies if r.status == "ok"}
    failure = next((reply.status for reply in replies if reply.status != "ok"), None)
    doubt = failure or ("not_confirmed" if None in verdicts else None)
    return replace(draft, rejection="answered_in_documents" if True in verdicts else doubt)
