"""The check `language`: each sentence that the user gets is in their language and script."""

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


def check_language(study: QaStudy, shard: QaShard, job: Job) -> QaShard:
    condition = shard.condition
    # A letter is in no language, nor is a planned reply.
    if condition.scoring or study.run.plan or LANGUAGE not in study.checklist:
        return shard
    asked_for = study.wordings[condition.wording].prompts.abstain

    def slips(texts: list[str | None], language: str) -> list[Slip | None]:
        replies = list(zip(shard.rows, texts, strict=True))
        cases = [(_to_read(*each, asked_for), _as_asked(each[0], language)) for each in replies]
        # Cached, since loading the language identifier would be a sixth of a cached rerun.
        found = study.run.cache.remember(
            f"slips:{fingerprint(cases)}",
            lambda: [text and find_slip(text, tag) for text, tag in cases],
        )
        return [
            Slip(*slip) if slip and not _is_given_term(row, text or "", language, slip[0]) else None
            for (row, text), slip in zip(replies, found, strict=True)
        ]

    written = got = slips([row.model_answer for row in shard.rows], condition.model_language)
    if condition.translates_answer:
        # A run pays for no fixed phrase's translation, so there is none to read.
        texts = [r.answer if r.has_reply and r.is_answer_translated else None for r in shard.rows]
        got = slips(texts, condition.language)

    def checked(row: Row, own: Slip | None, slip: Slip | None) -> Row:
        row = replace(row, wrong_language=own.language) if own else row
        reason = slip and _reason(slip, _as_asked(row, condition.language))
        return row.checked(Check(LANGUAGE, not slip, reason)) if row.has_reply else row

    return replace(shard, rows=list(map(checked, shard.rows, written, got)))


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
