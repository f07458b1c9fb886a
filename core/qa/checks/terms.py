"""The check `terms`: a reply that speaks of a thing in `[terms]` uses the team's word for it.

A reply need not name what it was asked about. So one that lacks a term fails only if other words
are seen in the term's place, or if its gold answer or its untranslated text names the thing.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import groupby, pairwise

import regex
from more_itertools import longest_common_prefix
from text_unidecode import unidecode  # type: ignore[import-untyped]

from langgap.core.calls.progress import Job
from langgap.core.grading.grader import CORRECT
from langgap.core.qa.checklist import TERMS
from langgap.core.qa.conditions import Condition
from langgap.core.qa.rows import QaShard, Row, user_question
from langgap.core.qa.study import QaStudy
from langgap.core.retrieval import function_words
from langgap.core.runs.outcome import Check
from langgap.core.text.scripts import has_letters, length, letters_in
from langgap.core.translation.terms import BREAK, UNSPACED, Hit, Term, Words, words_of

# Sizes are by `length`.
_LEAST_SHARE, _MOST_SHARE = 0.7, 2.5  # Of a term's size, for other words to pass for it.
_LEAST_ECHO = 6  # Of the words around a term. A passage has many sentences, and takes twice this.
_LEAST_SENTENCE = 8  # A gold answer with no more beside a term is that term.
_TERSE_SHARE = 0.8
_FEWEST_CONSONANTS = 4
_ALIKE = str.maketrans("bfvdgcqjzxl", "ppptkkksssr", "aeiouyhw")
_VOWELS = str.maketrans("uw", "oo")
_FOREIGN_WORD = regex.compile(
    r"(?rV1)(?:[\p{Kana}ー]+|[[\p{L}\p{M}]--\p{Latin}--\p{Hira}--\p{Han}]+)\Z"
)
_UNSPACED = regex.compile(UNSPACED)


def check_terms(study: QaStudy, shard: QaShard, job: Job) -> QaShard:
    condition = shard.condition
    # A letter names nothing, nor does a planned reply.
    if condition.scoring or study.run.plan or TERMS not in study.checklist:
        return shard

    def checked(row: Row) -> Row:
        # A fixed phrase that declines is left untranslated.
        is_read = row.is_answer_translated or not condition.translates_answer
        faults = list(_faults(study, condition, row)) if is_read else []
        return row.checked(Check(TERMS, not faults, " ".join(faults) or None))

    return shard.map(checked, lambda row: row.has_reply)


def _faults(study: QaStudy, condition: Condition, row: Row) -> Iterator[str]:
    reply = original = _Reply(study, condition, row, row.answer or "", condition.language)
    if condition.translates_answer:
        original = _Reply(study, condition, row, row.model_answer or "", condition.model_language)
    said = {hit.term.wanted for hit in original.named}
    for wanted in dict.fromkeys([*(hit.term.wanted for hit in original.named), *reply.places]):
        if any(hit.term.form == wanted for hit in reply.hits):
            continue
        if found := reply.in_place_of(wanted):
            yield f"It says «{found}» for '{wanted}'."
        elif wanted in said:
            yield f"It lacks '{wanted}', which it named before translation."
        elif original.must_name(wanted):
            yield f"It lacks '{wanted}', which its gold answer names."


class _Reply:
    """A reply, beside the texts that show which terms it has reason to use."""

    def __init__(
        self, study: QaStudy, condition: Condition, row: Row, text: str, language: str
    ) -> None:
        home, users = condition.home_language, condition.language
        sources = (users, home, condition.model_language, "en")
        self._terms = study.run.providers.terms(sources, users, home)
        self._row, self._language, self._words = row, language, words_of(text, language)
        self.hits = self._terms.find(text, language)
        self.named = list(self._terms.named_in(text, language))
        twin = study.twin(condition, row.item)
        self._golds = [row.gold_answers, twin.answers]
        self._own = [user_question(condition, row), twin.question, *row.gold_answers, *twin.answers]
        self._own += [turn.content for turn in row.item.history]
        passages = (each.original or each.text for each in row.passages)
        given = [*self._own, *passages, *(row.sources or ()), row.item.evidence or ""]
        self._given = [words_of(each, language) for each in dict.fromkeys(given)]

    @cached_property
    def places(self) -> dict[str, list[tuple[Words, Hit]]]:
        """Where the question, the gold answers and the sources name each term."""
        found: dict[str, list[tuple[Words, Hit]]] = {}
        for words in self._given:
            for hit in self._terms.named_in(words.text, self._language):
                found.setdefault(hit.term.wanted, []).append((words, hit))
        return found

    def in_place_of(self, wanted: str) -> str | None:
        """Return the words that are seen to stand for a term."""
        if hit := next((hit for hit in self.named if hit.term.wanted == wanted), None):
            return self._words.quote(hit.start, hit.end)
        if not (places := self.places.get(wanted)):
            return None
        term = places[0][1].term
        spans = [*self._spelt_by_sound(term), *self._part_kept(term)] if term.is_name else []
        spans = spans or [run for run in self._new_runs if self._fills(*run, term, places)]
        return self._words.quote(*spans[0]) if spans else None

    def must_name(self, wanted: str) -> bool:
        """Say whether every gold answer names a term, and the reply does not do without it."""
        named = {words.text: (words, hit) for words, hit in self.places.get(wanted, [])}
        golds = next((g for g in self._golds if g and named.keys() >= set(g)), None)
        if not golds or self._row.is_abstention:
            return False
        words, hit = named[min(golds, key=length)]
        whole, size = length(words.text), length(hit.term.form)
        is_wrong = self._row.passed(CORRECT) is False  # It may have left out that point.
        if whole - size < _LEAST_SENTENCE:
            return not is_wrong or bool(self._new_runs)
        if is_wrong or length(self._words.text) <= min(whole - size / 2, _TERSE_SHARE * whole):
            return False
        before, after = (regex.escape(words.folded[n]) for n in (hit.start - 1, hit.end))
        gaps = regex.findall(rf" {before} ([^|]*?)(?<= ){after} ", _line(self._words))
        return not any(length(gap) < size / 3 for gap in gaps)  # A pronoun.

    @cached_property
    def _new_runs(self) -> list[tuple[int, int]]:
        """The stretches of the reply's words that no given text has."""
        folded, common = self._words.folded, function_words(self._language)
        given = [_line(each) for each in self._given]

        def is_new(n: int) -> bool:
            word = folded[n]
            if not has_letters(word) or self._words.quote(n, n + 1).casefold() in common:
                return False
            ways = [word]
            if _UNSPACED.match(word):  # One letter alone shows nothing.
                ways = [" ".join(pair) for pair in pairwise(folded[n - 1 : n + 2])]
            return not any(f" {way} " in line for way in ways for line in given)

        runs = (list(run) for new, run in groupby(range(len(folded)), is_new) if new)
        return [(run[0], run[-1] + 1) for run in runs]

    def _part_kept(self, name: Term) -> Iterator[tuple[int, int]]:
        """Yield where one end of a name stands beside new words, as in "Sternenlicht Pro"."""
        parts, words = name.form.split(), self._words
        for start, end in self._new_runs if len(parts) > 1 else []:
            if words.quote(end, end + 1) == parts[-1]:
                start = end - 1 if words.quote(end - 1, end).istitle() else max(start, end - 6)
                if _may_stand_for(words.quote(start, end), " ".join(parts[:-1]), 0.5):
                    yield start, end + 1
            elif ends := [n for n in range(start + 2, end + 1) if self._sounds_like(parts[-1], n)]:
                yield max(start, ends[0] - 8), ends[0]
            elif words.quote(start - 1, start) == parts[0]:
                # Not "Starlight-Konto", nor a Japanese particle.
                beside = regex.escape(parts[0]) + r"(?: \p{Lu}\w+| ?[\p{Han}\p{Kana}ー]{2,8})"
                if found := regex.match(beside, words.quote(start - 1, end)):
                    yield start - 1, start + len(words_of(found[0], self._language).folded) - 3

    def _sounds_like(self, part: str, end: int) -> bool:
        """Say whether the word before a place spells part of a name, as プロ does Pro."""
        spans, text = self._words.spans, self._words.text
        word = _FOREIGN_WORD.search(text, 0, spans[end - 1][1])
        if not word or word[0].islower() or regex.match(r"[\p{Kana}ー]", text[word.end() :]):
            return False
        if len(word[0]) > len(part) + 1:
            return False
        # So few consonants take their last vowel too.
        sounds = (unidecode(each).lower()[-1:].translate(_VOWELS) for each in (part, word[0]))
        return _consonants(word[0]) == _consonants(part) != "" and len(set(sounds)) == 1

    def _spelt_by_sound(self, name: Term) -> Iterator[tuple[int, int]]:
        """Yield where another script has a name's consonants, as in "Старлайт Про"."""
        wanted, words = _consonants(name.form), self._words
        if len(wanted) < _FEWEST_CONSONANTS or wanted not in _consonants(words.text):
            return
        for start in range(1, len(words.folded) - 1):
            for end in range(min(start + len(name.form) + 2, len(words.folded) - 1), start, -1):
                text = words.quote(start, end)
                edges = all(_consonants(words.quote(n, n + 1)) for n in (start, end - 1))
                is_name = edges and not (text.islower() or letters_in(text, "Latn", "Hira"))
                if is_name and _consonants(text) == wanted:
                    yield start, end

    def _fills(self, start: int, end: int, term: Term, places: list[tuple[Words, Hit]]) -> bool:
        """Say whether new words stand between the words that a given text has around a term."""
        text, folded = self._words.quote(start, end), self._words.folded
        if length(text) > _MOST_SHARE * length(term.wanted):
            return False
        if not _may_stand_for(text, term.wanted, _LEAST_SHARE, is_name=term.is_name):
            return False
        if term.is_name and (text[0].islower() or end - start < len(term.form.split())):
            return False
        is_title = term.is_name and text.istitle() and " " in text
        for words, hit in places:
            before = _shared(
                folded[start - 1 :: -1], words.folded[max(0, hit.start - 12) : hit.start][::-1]
            )
            after = _shared(folded[end:], words.folded[hit.end : hit.end + 12])
            is_own = words.text in self._own
            echo = length("".join(before + after)) / (1 if is_own else 2)
            if echo >= _LEAST_ECHO and (is_title or (before and after)):
                return True
        return False


def _may_stand_for(text: str, term: str, share: float, *, is_name: bool = True) -> bool:
    """Say whether words are long enough for a term, and for a name, not in lower case."""
    return length(text) >= share * length(term) and not (is_name and text.islower())


def _shared(one: list[str], other: list[str]) -> list[str]:
    """Return the words that two lists open with, up to the end of a clause."""
    same = list(longest_common_prefix([one, other]))
    return same[: same.index(BREAK) + 1] if BREAK in same else same


def _line(words: Words) -> str:
    return f" {' '.join(words.folded)} "


@lru_cache(maxsize=4096)
def _consonants(text: str) -> str:
    """Return a text's consonants in Latin letters, with those that sound alike as one."""
    latin = regex.sub(r"[^a-z]|gh", "", unidecode(text).lower())
    return regex.sub(r"(.)\1+", r"\1", latin.translate(_ALIKE))
