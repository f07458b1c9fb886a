"""The check `grounded`: what a reply is held against, and which replies need no judge."""

from pathlib import PurePosixPath

import regex

from langgap.core.datasets.items import POINT, Item
from langgap.core.documents.document import Passage
from langgap.core.grading.lexical import contains, tokens
from langgap.core.qa.conditions import Condition
from langgap.core.qa.rows import Row, query_of
from langgap.core.qa.study import QaStudy
from langgap.core.retrieval import function_words
from langgap.core.text.prose import ends_a_sentence
from langgap.core.text.scripts import length

NOTHING_FOUND = ("(The search found nothing.)",)  # As the sources of a reply that had none.

# By `length`.
_LONGEST_PHRASE = 60
_MOST_ADDED = 20
_LONGEST_TITLE = 80
_FEW_WORDS = 3
_NUMBER = regex.compile(r"\d+(?:[.,:]\d+)*")
_CLAUSE_BREAK = regex.compile(r"(?:\w\w[.!?]|[,;:]) \S|[、，；。！？،؛।\n].", regex.DOTALL)
_JSON = regex.compile(r'[\s\[]*\{\s*"')
_NO_PROSE = regex.compile(r'\S*[/_]\S*|"\w+":|\.\d+')  # Addresses, ids, JSON's names, decimals.


def is_bare(row: Row, language: str) -> bool:
    """Return whether a reply says no more than a gold answer would, be it right or wrong.

    That is a gold answer's words and the question's, or one short phrase in a short gold's place.
    """
    reply, golds = (row.answer or "").strip(), row.gold_answers
    if reply in golds:
        return True
    size, given = length(reply), " ".join([row.question, *golds])
    if size > length(given) + _MOST_ADDED:
        return False
    if not (own := set(tokens(reply, language)) - set(tokens(given, language))):
        return True
    if any(contains(reply, gold, language) for gold in golds):
        return own <= function_words(language)
    facts = [g for g in golds if length(g) <= _LONGEST_PHRASE and not g.startswith(POINT)]
    if (golds and not facts) or _CLAUSE_BREAK.search(reply):
        return False
    most_words = max([_FEW_WORDS, *(len(each.split()) for each in facts)])
    return (
        size <= max(map(length, facts), default=0) + _MOST_ADDED
        and len(reply.split()) <= most_words
        and _n_numbers(reply) <= max([1, *map(_n_numbers, facts)])
    )


def is_copied(row: Row) -> bool:
    """Return whether a reply stands in what its answerer was given, with nothing translated."""
    reply = (row.answer or "").strip().removesuffix(".")
    texts = (each.original or each.text for each in row.passages)
    holders = [text for text in texts if reply in text]
    if not _NUMBER.search(reply):
        return bool(holders)
    return any(_with_whole_numbers(reply) in _with_whole_numbers(text) for text in holders)


def sources_of(study: QaStudy, condition: Condition, row: Row) -> tuple[str, ...]:
    """Return what the answerer saw: its sources, or else the question's passage and the best ones.

    A route's translation of a passage is no source, or its own mistakes would count as backed.
    """
    stated = row.sources if row.sources and row.retrieved_text == "\n\n".join(row.sources) else ()
    # In a log, a tool's result is JSON, whose facts stand in no sentence.
    texts = [e for e in stated if _is_text(e) or (not row.item.has_gold and _JSON.match(e))]
    if study.answerers[condition.model].reads_documents:
        texts += [each.titled(each.original) for each in row.passages]
    # An object's title, date and the like have a line each, and are as long as a text together.
    if not texts or not all(any(map(_is_text, each.splitlines())) for each in stated):
        item = row.in_documents_language
        texts += [item.evidence or item.context or ""]
        texts += [each.framed().titled() for each in _best(study, item, row, stated)]
        if not any(texts):
            is_empty = row.sources == () and study.answerers[condition.model].states_sources
            return NOTHING_FOUND if is_empty else ()
    # A title or an address backs a reply that cites it.
    return tuple(filter(None, dict.fromkeys(each.strip() for each in [*stated, *texts])))


def _with_whole_numbers(text: str) -> str:
    """Mark the ends of each number, so that "4 days" is not found in "14 days"."""
    return _NUMBER.sub(r"<\g<0>>", text)


def _n_numbers(text: str) -> int:
    return len(_NUMBER.findall(text))


def _is_text(source: str) -> bool:
    """Tell a passage from a file's name, a title or an address."""
    words = _NO_PROSE.sub("", source)
    return ends_a_sentence(words.replace("?", "")) or length(words) > _LONGEST_TITLE


def _best(study: QaStudy, item: Item, row: Row, cited: tuple[str, ...]) -> list[Passage]:
    """Return the documents' best passages for a question, and those of any file that is cited."""
    library, limit = study.library, study.options.passages
    if item.document not in library.documents:
        return []
    # With no gold answer, only the reply says what to look for.
    answers = item.answers if item.has_gold else [row.answer or ""]
    query = " ".join([query_of(item.question, item.history), *answers])
    is_home = library.is_in(item.document, item.language)
    ranked = library.rank(item.document, query, item.language, by_words=is_home)
    names = {word for each in cited for word in regex.findall(r"[\w-]+", each.casefold())}
    if not names:
        return ranked[:limit]
    named = [e for e in ranked if e.file and PurePosixPath(e.file).stem.casefold() in names]
    return [*named[:limit], *ranked[:limit]]
