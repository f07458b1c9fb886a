"""The check `terms`: a reply that speaks of a thing in `[terms]` uses the team's word for it.

A reply need not name what it was asked about. So one that lacks a term fails only if its gold
answer or its untranslated text has the term, or if other words are seen to stand for it.
"""

from collections.abc import Iterator

import regex
from more_itertools import sliding_window
from text_unidecode import unidecode  # type: ignore[import-untyped]

from langgap.core.calls.progress import Job
from langgap.core.grading.grader import CORRECT
from langgap.core.qa.checklist import TERMS
from langgap.core.qa.conditions import Condition
from langgap.core.qa.rows import QaShard, Row, user_question
from langgap.core.qa.study import QaStudy
from langgap.core.retrieval import function_words
from langgap.core.runs.outcome import Check
from langgap.core.text.scripts import length, letters_in
from langgap.core.translation.terms import UNSPACED

# Letters of one script. Hiragana is left out, as it spells grammar rather than names.
_WORD = regex.compile(
    r"(?V1)[\p{Kana}ー]+|\p{Han}+|\p{Latin}+|[[\p{L}\p{M}]--[\p{Latin}\p{Han}\p{Kana}\p{Hira}]]+"
)
_NEIGHBOURS = rf"(?: ?(?:{UNSPACED}{{1,2}}|(?:(?!{UNSPACED})\w)+) ?){{0,2}}"
_NO_NAME = regex.compile(r"[^\w\p{Zs}・·'\u2019-]")
_MORE = r"[\p{L}\p{M} ]{,30}?"
_LONGEST_PRONOUN, _SHORTEST_NAME = 4, 11  # By `length`. "the lamp" and "该产品" lie between.
_ALIKE = str.maketrans("bfvdgcqjzxl", "ppptkkksssr", "aeiouyhw")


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
    home, language, reply = condition.home_language, condition.language, row.answer or ""
    sources = (language, home, condition.model_language, "en")
    terms = study.run.providers.terms(sources, language, home)
    twin = row.twin or row.item
    given = [user_question(condition, row), twin.question, *row.gold_answers, *twin.answers]
    given += [*(turn.content for turn in row.item.history), *(row.sources or ())]
    given += [*(each.original or each.text for each in row.passages), row.item.evidence or ""]
    written = row.model_answer or "" if condition.translates_answer else reply

    def is_due(wanted: str, gold: str) -> bool:
        if row.is_abstention or not (form := terms.named_in(gold, language).get(wanted)):
            return False
        if length(gold) == length(form):
            return True
        is_short = length(written) <= length(gold) - length(form)
        gaps = _in_place_of(form, gold, written) if wanted in terms.names else []
        has_pronoun = any(length(gap) <= _LONGEST_PRONOUN for gap in gaps)
        return not (is_short or has_pronoun or row.passed(CORRECT) is False)

    said = terms.named_in(reply, language)
    meant = terms.named_in(written, condition.model_language) if written != reply else {}
    asked = (wanted for text in given for wanted in terms.named_in(text, language))
    used = {hit.term.form for hit in terms.find(reply, language)}
    for wanted in dict.fromkeys(each for each in (*said, *meant, *asked) if each not in used):
        others = _other_names(wanted, "\n".join([*given, *terms.names]), reply, language)
        if found := said.get(wanted) or (wanted in terms.names and next(others, None)):
            yield f"It says «{found}» for '{wanted}'."
        elif wanted in meant:
            yield f"It lacks '{wanted}', which it named before translation."
        elif any(g and all(is_due(wanted, x) for x in g) for g in (row.gold_answers, twin.answers)):
            yield f"It lacks '{wanted}', which its gold answer names."


def _other_names(name: str, given: str, reply: str, language: str) -> Iterator[str]:
    """Yield new words that sound like a kept name, keep one end of it, or stand in its place."""

    def is_new(text: str) -> bool:
        return text not in given and text.split()[0].casefold() not in function_words(language)

    words, parts, found = list(_WORD.finditer(reply)), name.split(), []
    can_be_spelt = len(_sound(name)) > 3
    for n in range(len(parts) + 1):
        for phrase in sliding_window(words, n + 1):
            text = reply[phrase[0].start() : phrase[-1].end()]
            end = reply[phrase[n - 1].start() : phrase[-1].end()]  # Its last two words.
            if (can_be_spelt and _spells(text, name)) or (
                n and len(parts) > 1 and _keeps_an_end(end, parts) and is_new(end)
            ):
                found.append(text)
    gaps = _in_place_of(name, given, reply)
    found += [gap for gap in gaps if length(gap) >= max(length(name), _SHORTEST_NAME)]
    for text in found:
        if is_new(text) and not (text[0].islower() or _NO_NAME.search(text)):
            yield text


def _keeps_an_end(text: str, parts: list[str]) -> bool:
    """Say whether two words hold one end of a name, as "Sternenlicht Pro" and "星光プロ" do."""
    if regex.fullmatch(rf"{regex.escape(parts[0])}( \p{{Lu}}\w+| ?[\p{{Han}}\p{{Kana}}ー]+)", text):
        return True
    last, wanted = _WORD.findall(text)[-1], parts[-1]
    # So few consonants take their last vowel too.
    vowels = {regex.sub("[uw]", "o", unidecode(each)[-1:]) for each in (last, wanted)}
    is_alike = len(vowels) == 1 and len(last) <= len(wanted) + 1
    return last == wanted or (is_alike and _spells(last, wanted))


def _in_place_of(name: str, given: str, reply: str) -> Iterator[str]:
    """Yield what a reply has between the words that a given text has around a name."""
    for place in regex.finditer(regex.escape(name), given):
        left = regex.findall(rf"(?r){_NEIGHBOURS}\Z", given[: place.start()])[0]
        right = regex.findall(rf"\A{_NEIGHBOURS}", given[place.end() :])[0]
        before, after = (regex.escape(each.strip()) or r"^|$|[^\w ]" for each in (left, right))
        if (left + right).strip():
            yield from regex.findall(rf"(?:{before}) ?(\p{{L}}{_MORE}) ?(?:{after})", reply)
    # Capitals show where a name ends, so one long word beside it is enough.
    for left, right in regex.findall(r"(\w{6,} )\L<name>|\L<name>( \w{6,})", given, name=[name]):
        yield from regex.findall(rf"{left}(\p{{Lu}}\w+(?: \p{{Lu}}\w+)+){right}", reply)


def _spells(text: str, name: str) -> bool:
    """Say whether another script has a name's consonants, as "Старлайт Про" does."""
    is_foreign = not (text.islower() or letters_in(text, "Latn", "Hani", "Hira"))
    return is_foreign and _sound(text) == _sound(name) != ""


def _sound(text: str) -> str:
    """Return a text's consonants in Latin letters, with those that sound alike as one."""
    latin = regex.sub(r"[^a-z]|gh", "", unidecode(text).lower())
    return regex.sub(r"(.)\1+", r"\1", latin.translate(_ALIKE))
