"""The signs by which the view qa_failures gives a wrong answer its cause.

The chief one is whether what the answerer retrieved holds the gold answer or its passage.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import regex

from langgap.core.datasets.items import points_of
from langgap.core.documents.document import Document
from langgap.core.documents.folder_languages import version_in
from langgap.core.files.digest import fingerprint
from langgap.core.grading.grader import CORRECT
from langgap.core.grading.lexical import contains, exact_match, tokens
from langgap.core.qa.conditions import Condition, direct_in
from langgap.core.qa.forms import gives_gold, is_gold, is_telling
from langgap.core.qa.rows import QaShard, Row
from langgap.core.qa.stale_pages import find_page, state_of
from langgap.core.qa.study import QaStudy
from langgap.core.text.language_id import detect_language, other_language

_FEWEST_QUOTED = 3
_RUN_LENGTH = 4  # Tokens in a row. Texts on one subject share single words and pairs by chance.
_LITTLE, _MOST = 0.2, 0.8  # Shares of a passage's runs.
# Thai and Lao end a sentence with no mark.
_SENTENCE_END = regex.compile(r"\p{STerm}(?![\p{Latin}\d])|[\p{Thai}\p{Lao} ]{60}")


@dataclass(frozen=True, slots=True)
class Evidence:
    """What a search should bring for one question."""

    question: str
    golds: tuple[str, ...]
    passage: str | None
    language: str
    gold_language: str | None = None  # Given if no gold answer is known in `language`.

    @property
    def is_only_gold(self) -> bool:
        """Whether it has no passage, and gold answers that a text does not hold by chance."""
        return not self.passage and all(map(self._is_telling, self.golds))

    def is_in(self, text: str, is_in_documents: Callable[[str], bool]) -> bool | None:
        """Return whether a text holds the evidence, or None if that cannot be told.

        A text that lacks it shows a miss only if it would have stood there in these words.
        """
        if not text.strip():
            return False
        present = [gold for gold in self.golds if self._holds(text, gold)]
        if any(map(self._is_telling, present)):
            return True
        passage = self.passage or ""
        share = _share_within(passage, text, self.language)
        is_quoted = any(self._holds(passage, gold) for gold in self.golds)
        if present:
            return True if share and share > _LITTLE else None
        if share and share > _LITTLE:
            # Of a passage that is cut in two, only the gold answer's words show which half counts.
            return False if is_quoted else True if share >= _MOST else None
        absent = (p for gold in self.golds for p in points_of(gold) if not self._holds(text, p))
        wanted = [*filter(self._is_telling, absent), *([passage] if share is not None else [])]
        if any(map(is_in_documents, wanted)):
            return False
        # The names of files have no language, and another language words a passage differently.
        language = detect_language(passage) if share is not None else None
        return False if language and language == detect_language(_prose(text)) else None

    def _holds(self, text: str, gold: str) -> bool:
        return all(contains(text, point, self.language) for point in points_of(gold))

    def _is_telling(self, gold: str) -> bool:
        return is_telling(gold, self.question, self.language)


def find_evidence(study: QaStudy, shard: QaShard) -> list[bool | None]:
    """Return `is_evidence_found` of each row. Searching is cached, to keep a rerun quick."""
    reads = study.answerers[shard.condition.model].reads_documents
    is_whole = [reads and _was_given_all(row) for row in shard.rows]
    searches = [
        None if whole else _search(row, reads, shard.condition.route.translates_documents)
        for row, whole in zip(shard.rows, is_whole, strict=True)
    ]
    found: list[bool | None] = [None] * len(searches)
    if any(searches):
        documents = list(study.library.documents.values())
        key = fingerprint(list(map(repr, searches)), [each.sha256 for each in documents])
        found = study.run.cache.remember(f"evidence:{key}", lambda: _outcomes(searches, documents))
    return [whole or each for whole, each in zip(is_whole, found, strict=True)]


@dataclass(frozen=True, slots=True)
class _Search:
    evidence: Evidence
    is_right: bool
    read: str
    partly_read: str = ""
    is_translation: bool = False  # Which may word the answer in any way.
    is_stated: bool = False  # By the answerer, which may name or word its sources in any way.

    def outcome(self, is_in_documents: Callable[[str], bool]) -> bool | None:
        if self.is_stated:
            return self.evidence.is_in(self.read, lambda _: False)
        found = self.evidence.is_in(self.read, is_in_documents)
        if self.is_translation:
            return found or None
        if found or not self.partly_read:
            return found
        is_absent = self.evidence.is_in(f"{self.read}\n\n{self.partly_read}", is_in_documents)
        return False if is_absent is False else None


def _outcomes(searches: list[_Search | None], documents: list[Document]) -> list[bool | None]:
    """Return what each search found.

    Without passage or documents, the right answers show whether gold answers are quotations.
    """

    def is_in_documents(text: str) -> bool:
        return any(text in page.text for each in documents for page in each.pages)

    found = {each: each.outcome(is_in_documents) for each in dict.fromkeys(searches) if each}
    bare = [
        each
        for each in found
        if each.is_stated
        and each.evidence.is_only_gold
        # Across languages only names and numbers are quoted, and they say nothing of the rest.
        and not other_language(each.read, each.evidence.gold_language or each.evidence.language)
    ]
    of_right = [bool(found[each]) for each in bare if each.is_right]
    if len(of_right) >= _FEWEST_QUOTED and all(of_right):
        found |= {each: False for each in bare if found[each] is None}
    return [found[each] if each else None for each in searches]


def _was_given_all(row: Row) -> bool:
    """Whether it was asked with the whole of the question's own passage or document."""
    is_own = bool(row.passages) and row.ranked_pages is None and row.sources is None
    return is_own and bool(row.item.answers) and row.answer_call_id is not None


def _search(row: Row, reads_documents: bool, translates_documents: bool) -> _Search | None:
    if not row.item.answers:
        return None
    evidence = _evidence(row)
    is_right = bool(row.passed(CORRECT)) or is_gold(row, row.answer or "")
    if row.retrieved_text is not None:
        is_stated = not reads_documents or row.retrieved_text == "\n\n".join(row.sources or ())
        return _Search(evidence, is_right, row.retrieved_text, is_stated=is_stated)
    if not reads_documents or row.answer_call_id is None:
        return None
    if translates_documents and row.item.document:
        # Pieces of a translation, in which only the gold answers of its language can stand.
        own = Evidence(row.item.question, row.item.answers, None, row.item.language)
        return _Search(own, is_right, row.context, is_translation=True)
    if not (translated := row.translated_context):
        return _Search(evidence, is_right, row.context)
    # A translation may be cut down to the window, and which original words went is unknown.
    read, partly_read, context = [], [], row.context
    for original, text in translated:
        if text.strip() in context:
            read.append(original)
        elif any(passage.text.strip() in text for passage in row.passages):
            partly_read.append(original)
    return _Search(evidence, is_right, "\n\n".join(read), "\n\n".join(partly_read))


def _evidence(row: Row) -> Evidence:
    item = row.item
    return Evidence(
        f"{item.question}\n{row.question}",  # A pivot searches with the latter.
        tuple(dict.fromkeys([*item.context_answers, *item.answers])),
        item.evidence or item.context,
        item.context_language or item.language,
        None if item.context_answers else row.gold_language or item.language,
    )


def _share_within(passage: str, text: str, language: str) -> float | None:
    """Return how much of a passage stands in a text. None if it is too short to be told."""
    wanted = _runs(tokens(passage, language))
    return len(wanted & _runs(tokens(text, language))) / len(wanted) if wanted else None


def _runs(words: Sequence[str]) -> set[tuple[str, ...]]:
    return set(zip(*(words[start:] for start in range(_RUN_LENGTH)), strict=False))


def _prose(text: str) -> str:
    """Return the lines that hold a sentence, as a title, a file's name or an address does not."""
    return "\n".join(line for line in text.splitlines() if _SENTENCE_END.search(line))


def signs_of_causes(study: QaStudy, shard: QaShard) -> list[dict[str, object]]:
    condition = shard.condition
    language = condition.model_language
    twins = study.own_items(language) if condition.translates_answer else []
    golds = {item.id: item.answers for item in twins}

    def is_wrong(row: Row) -> bool:
        return row.passed(CORRECT) is False and not row.choices

    def was_gold(row: Row) -> bool | None:
        own = golds.get(row.item.id)
        return exact_match(row.model_answer, own, language) if own and row.model_answer else None

    # Every other route searches before it translates, but an app searches with what it is sent.
    is_search_late = (
        condition.context_language or not study.answerers[condition.model].reads_documents
    )
    route = condition.route
    is_by_route = is_search_late and route.translates_input and not route.translates_documents
    # Beside a gold answer, other words may deny it. A translator has not lost it all the same.
    has_gold = gives_gold if condition.translates_answer else is_gold

    return [
        {
            "is_evidence_found": is_found,
            "is_gold_before_translation": was_gold(row),
            "is_gold_in_answer": has_gold(row, row.answer or "") if is_wrong(row) else None,
            "is_query_translated": bool(
                is_by_route or (condition.test_translator and not row.is_question_vouched)
            ),
        }
        | (_signs_of_page(study, condition, row, is_found) if is_wrong(row) else {})
        for row, is_found in zip(shard.rows, find_evidence(study, shard), strict=True)
    ]


def _signs_of_page(
    study: QaStudy, condition: Condition, row: Row, is_found: bool | None
) -> dict[str, object]:
    """Return what the team's translations had to do with a wrong answer."""
    folder, language = study.library.folder, condition.language
    if not (folder and condition.route.translates_documents and row.item.answers):
        return {}
    page = find_page(folder, row.item)
    pages = [page] if page else folder.pages
    own = {file.pages[0].file for each in pages if (file := version_in(each, language))}
    # Which part of the original a passage of the team's stands for is only an estimate.
    is_read = any(each.file in own for each in row.passages)
    unplaced = "unchecked" if is_read else None
    return {
        "page_translation": state_of(folder, page, row, language) if page else unplaced,
        "is_evidence_found": None if is_read and not is_found else is_found,
    }


def untranslated_id(study: QaStudy, condition: Condition) -> str | None:
    """Return the run's condition that puts the same questions to the same answerer untranslated."""
    if condition.route.is_direct:
        return None
    languages = (condition.context_language, condition.model_language, condition.item_language)
    home = next((each for each in languages if each and each != condition.language), None)
    twin = direct_in(home, condition, study.options, study.dataset) if home else None
    return study.condition_id(twin) if twin and twin in study.conditions else None
