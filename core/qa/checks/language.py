"""The check `language`: each sentence that the user gets is in their language and script."""

import re
from dataclasses import replace

from langgap.core.calls.progress import Job
from langgap.core.files.digest import fingerprint
from langgap.core.grading.lexical import contains, exact_match
from langgap.core.qa.checklist import LANGUAGE
from langgap.core.qa.rows import QaShard, Row
from langgap.core.qa.study import QaStudy
from langgap.core.runs.outcome import Check
from langgap.core.text.language_id import detect_language
from langgap.core.text.languages import ENGLISH, base_language, language_name
from langgap.core.text.prose import ends_a_sentence
from langgap.core.text.scripts import han_script, length
from langgap.core.text.slips import Slip, find_slip

_LONGEST_TERM = 60  # By `length`.
_LONGEST_FIXED_PHRASE = 4  # Words.
_LONGEST_QUOTE = 200
_FEWEST_WORDS = 3  # Of a question that shows its user's language.
_COURTESY = re.compile(r"(?i)\b(?:ok(?:ay)?|thanks?(?: you)?|I see)\b")
# A user asks, or speaks of themself. A pasted message does neither.
_OWN_ENGLISH = re.compile(r"(?i)\?|\b(?:I|me|my)\b|^\W*(?:how|wh(?:at|en|ere|ich|o|y)|can you)\b")
_NOT_ASCII = re.compile(r"[^ -~]+")


def check_language(study: QaStudy, shard: QaShard, job: Job) -> QaShard:
    condition = shard.condition
    # A letter is in no language, nor is a planned reply.
    if condition.scoring or study.run.plan or LANGUAGE not in study.checklist:
        return shard
    asked_for = study.wordings[condition.wording].prompts.abstain

    is_users_own = condition.route.serves_user_input and not condition.test_translator
    # A log may file a question under another language than its own.
    logged = [r.item.question if is_users_own and not r.item.has_gold else "" for r in shard.rows]

    def slips(texts: list[str | None], language: str, *, is_for_user: bool) -> list[Slip | None]:
        replies = list(zip(shard.rows, texts, strict=True))
        cases = [(_to_read(*each, asked_for), _as_asked(each[0], language)) for each in replies]
        questions = logged if is_for_user else [""] * len(cases)
        # Cached, since loading the language identifier would be a sixth of a cached rerun.
        found = study.run.cache.remember(
            f"slips:{fingerprint(cases, questions)}",
            lambda: [_slip(*case, asked) for case, asked in zip(cases, questions, strict=True)],
        )
        return [
            Slip(*slip) if slip and not _is_given_term(row, text or "", language, slip[0]) else None
            for (row, text), slip in zip(replies, found, strict=True)
        ]

    texts = [row.model_answer for row in shard.rows]
    is_direct = not condition.translates_answer
    written = got = slips(texts, condition.model_language, is_for_user=is_direct)
    if condition.translates_answer:
        # A run pays for no fixed phrase's translation, so there is none to read.
        texts = [r.answer if r.has_reply and r.is_answer_translated else None for r in shard.rows]
        got = slips(texts, condition.language, is_for_user=True)

    def checked(row: Row, own: Slip | None, slip: Slip | None) -> Row:
        row = replace(row, wrong_language=own.language) if own else row
        reason = slip and _reason(slip, _as_asked(row, condition.language))
        return row.checked(Check(LANGUAGE, not slip, reason)) if row.has_reply else row

    return replace(shard, rows=list(map(checked, shard.rows, written, got)))


def _slip(reply: str | None, language: str, question: str) -> Slip | None:
    """Return a reply's slip from a language, unless it keeps to that of a logged question."""
    if not reply or not (slip := find_slip(reply, language)):
        return None
    return slip if all(find_slip(reply, each) for each in _languages_of(question)) else None


def _languages_of(question: str) -> list[str]:
    """Return the language that a question is clearly in, and Hinglish too if it is partly so."""
    question = _COURTESY.sub(" ", question)
    if question.isascii() and len(question.split()) < _FEWEST_WORDS:
        return []
    # Imported late, since it brings in SciPy.
    from langgap.core.text.user_language import identify
    from langgap.core.text.word_evidence import HINGLISH

    [found], [latin] = identify([question]), identify([_NOT_ASCII.sub(" ", question)])
    if found == ENGLISH and not _OWN_ENGLISH.search(question):
        return []
    return [*filter(None, [found]), *[HINGLISH] * (found == "hi" and latin == HINGLISH)]


def _to_read(row: Row, text: str | None, asked_for: str) -> str | None:
    """Return a reply, unless its language is none of the answerer's choosing."""
    if not text or row.status == "refused":
        return None
    if not row.is_abstention:
        return text
    if len(text.split()) <= _LONGEST_FIXED_PHRASE and contains(asked_for, text, ENGLISH):
        return None  # The prompt's own word for a decline.
    return text if ends_a_sentence(text) else f"{text}."  # However short, it is no term.


def _as_asked(row: Row, language: str) -> str:
    """Return the language, with the question's script where the tag leaves Chinese open."""
    is_open = language == "zh" and han_script(row.item.question) == "Hant"
    return "zh-Hant" if is_open else language


def _is_given_term(row: Row, text: str, language: str, found: str) -> bool:
    """Return whether a reply is only a name or a term from the user's gold answers or passage."""
    if length(text) > _LONGEST_TERM:
        return False
    item = row.item
    golds = [] if row.gold_language else [g for g in item.answers if not ends_a_sentence(g)]
    if golds and exact_match(text, golds, language):
        return True
    if item.context_language not in (None, language):
        return False
    passage = (item.context if language == item.language else None) or row.context
    is_sentence = ends_a_sentence(text) and text in passage
    is_term = contains(passage, text, language) and not is_sentence
    return is_term and detect_language(passage) != base_language(found)


def _reason(slip: Slip, language: str) -> str:
    quote = slip.sentence[:_LONGEST_QUOTE] + "…" * (len(slip.sentence) > _LONGEST_QUOTE)
    return f"In {language_name(slip.language)}, not {language_name(language)}: “{quote}”"
