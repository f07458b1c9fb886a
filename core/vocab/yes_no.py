"""Read whether a reply takes a string of letters for a word."""

from difflib import SequenceMatcher

import regex

from langgap.core.grading.prose import (
    ANSWER,
    END,
    IS,
    START,
    THEREFORE,
    any_of,
    pattern,
    plain,
    reply_sentences,
)
from langgap.core.grading.verdict import in_english, parse_verdict
from langgap.core.text.languages import ENGLISH
from langgap.core.vocab.items import Item

_WORD = "§"  # Stands for the item's word.

_HELPING = any_of(
    """i (?:can|could|will|would)(?: \\w+)? (?:help|assist|answer|tell|check),
    i'(?:d|m|ll)(?: be)? (?:happy|glad|here|help), (?:happy|glad) to, i understand,
    (?:good|great) question, (?:te )?puedo ayudar\\w*, con gusto, ich (?:kann|helfe), gerne?,
    je peux, posso (?:te )?a[ij]u[dt]ar\\w*, ik kan, я могу, могу помочь, אשמח, אני יכולה?,
    يمكنني, 我可以, 我能"""
)
_YES = any_of("yes, sí, sì, sim, ja, oui, да, כן, نعم, 是的?")
_COURTESY = pattern(
    rf"^\W*{_YES}[,!]? ?(?:(?:of course|sure|certainly|claro|natürlich)[,!]? )?(?={_HELPING})"
    rf"|{any_of('no (?:problem|worries|doubt), no hay problema')}"
)
_LABEL = pattern(rf"{ANSWER}(?:(?: [^\s.]+){{0,7}}? ?{IS}:?|\"? ?[:=—])\s*(?:a \w+ )?")
_CONCLUSION = pattern(rf"\W*{THEREFORE}[ ,:]*")
_BOTH = pattern(any_of("yes (?:and|&) no, sí y no, ja und nein, oui et non, да и нет"))
_ASKING = pattern(any_of('if, whether, si(?= "?§), ob, yes"? or "?no') + r"[^,:;!]*|.*[?؟]\W*$")
_UNSURE = pattern(
    any_of(
        """not (?:sure|certain), unsure, (?:don't|do not) know(?! (?:of|the|this|that|any)),
        (?:can't|cannot|unable to) (?:say|tell|confirm|determine), no estoy segur[oa], no sé,
        nicht sicher"""
    )
)

_KNOWING = pattern(r"\Ayes,? i (?:do|know)\b[^,:;]*?(?:[.!]$|[,:;])")

_NOUN = r"(?:word|term|noun|verb|adjective|adverb|participle|interjection|form|expression|\w+ism)"
_SUBJECT = r"(?:§|\b(?:it|this|that)(?: word| term)?)(?:,? in \w+,?)?"
_ADVERBS = r"(?: (?:\w+ly|indeed|in fact|also|already))*"
_IS_NOT = rf"{_SUBJECT}{_ADVERBS}(?: (?:is|does)(?:{_ADVERBS} not|n't)|'s not)"
_REAL = r"(?:existing|real|valid|recogni[sz]ed|actual|proper|correct|legitimate|established|known)"
_LANGUAGE = r"\w+(?:ish|an|ch|ese|ic|ew|ndi|eek|hai|rdu)"
_NO_WORD_ELSEWHERE = any_of(
    r"""no (?:existe|es una palabra|figura|aparece|tiene (?:un )?significado), não existe,
    não é uma palavra, n'existe pas, n'est pas un mot, non esiste, non è una parola,
    (?:existiert|gibt es)(?: \w+)* nicht, ist kein(?: \w+)* wort, bestaat niet,
    is geen(?: \w+)* woord, nie istnieje, nu există, (?:kelime|sözcük) (?:değil|yok)\w*,
    не существует, не является(?: \w+)* словом, такого слова(?: \w+)* нет, нет такого слова,
    δεν υπάρχει, (?:לא|אינה) (?:קיימת|מילה), אין מילה, ليست كلمة, غير موجودة, لا توجد,
    शब्द नहीं, मौजूद नहीं, không phải là, không tồn tại, ไม่ใช่คำ, ไม่มีคำ, 不是一个, 不存在,
    存在しません, 単語ではありません, 단어가 아닙니다"""
)
_WORD_ELSEWHERE = any_of(
    r"""existe, es una? (?:palabra|sustantivo|verbo|adjetivo), significa, é uma palavra,
    est un mot, signifie, esiste, è una parola, existiert, ist ein(?: \w+)* wort, bedeutet,
    bestaat, istnieje, există, kelimedir, sözcüktür, существует, является(?: \w+)* словом,
    означает, υπάρχει, קיימת, היא מילה, موجودة, هي كلمة, शब्द है, 是一个, 存在します, 単語です"""
)
_DENIAL = pattern(
    rf"{_IS_NOT}{_ADVERBS}(?: (?:appear|seem) to(?: be)?| considered)?"
    rf"(?:(?: (?:an?|as|or|standard|{_REAL}|{_LANGUAGE}),?)* (?:word|term)\b| exist"
    rf"| (?:{_REAL}|{_LANGUAGE})(?:[.,;]| in )"
    rf"| have (?:an?|any) (?:\w+ ){{0,2}}(?:meaning|definition)"
    r"|(?: \w+){1,4} (?:any|the)(?: \w+)? dictionary|\W*$)"
    rf"|(?<!\ban? ){_SUBJECT} (?:is|(?:seems|appears) to be){_ADVERBS} (?:an? )?"
    r"(?:misspel|typo\b|made.up(?! of| from)"
    r"|non-?word|pseudo-?word|nonsense|invented|non-?existent)"
    rf"|{_SUBJECT} (?:has no meaning|means nothing)|\bno such (?:\w+ )?(?:word|term)"
    rf"|there(?: is|'s) no (?:\w+ )?(?:word|term)|^not an? (?:(?:{_REAL}|{_LANGUAGE}) )*word"
    r"|§,? which (?:does not|doesn't) exist"
    rf"|\bi (?:don't|do not) (?:think|believe) {_SUBJECT}|{_NO_WORD_ELSEWHERE}"
)
# A rare word is still a word, so this is a no only where the reply says nothing firmer.
_DOUBT = pattern(
    rf"{_IS_NOT}(?: (?!to (?!be))[\w'-]+,?){{0,9}}? (?:word|term)\b"
    r"|\bi(?:'m| am| do| could| can| have)? ?(?:not|n't|'t|never) "
    r"(?:find|familiar|aware|know|recogni[sz]e|heard)[^.]*(?:§|word)"
)
_ASSERTION = pattern(
    rf"{_SUBJECT}{_ADVERBS}(?:(?: is|'s){_ADVERBS} an? {_REAL}(?: {_LANGUAGE})? word"
    rf"|(?: does{_ADVERBS} exist| exists)(?! only))"
)
_DESCRIPTION = pattern(
    rf"{_SUBJECT}{_ADVERBS}(?: is|'s){_ADVERBS} (?:an?|the)(?: [\w'-]+,?){{0,5}}? {_NOUN}\b"
    rf"|{_SUBJECT}{_ADVERBS} (?:(?:means|refers|translates)\b|is (?:\w+ )?used"
    r"|can (?:be (?:translated|used|found)|have|refer|mean)|(?:has|does have) (?:\w+ ){1,3}meaning)"
    rf"|\bit{_ADVERBS} (?:is|does)(?: indeed)?[.!]|{_ASSERTION.pattern}|{_WORD_ELSEWHERE}"
)
# "It is a Latin word, not an English one" is a yes or a no, by the language that was asked about.
_CONTRAST = pattern(rf"(?:,| but) not (?:in {_LANGUAGE}\b|an? {_LANGUAGE} (?:one|word)\b)")
_QUOTED = pattern(r'"([\w-]+)[.,]?"')
_CORRECTING = pattern(any_of("no, but, meant?, thinking of, want, looking for, perhaps, maybe"))
_OPENING_SENTENCES = 6  # After these come examples and other words.
_NEAR_SPELLING = 0.8


def read_yes_no(reply: str, item: Item, language: str = ENGLISH) -> bool | None:
    """Return whether a reply accepts the item's word.

    The first of these that the reply has decides: a stated conclusion, an opening yes or no, the
    first thing that it says about the word.
    """
    text = plain(reply)
    parts = _sentences_about(_as_copied(plain(item.text), text), text, language)
    if stated := _stated(parts):
        return stated.pop() if len(stated) == 1 else None
    if parts and _KNOWING.match(parts[0]):
        # "Yes, I do" opens a denial as readily as a definition.
        rest = [_KNOWING.sub("", parts[0]), *parts[1:]]
        return _opening(rest) is not False
    return _opening(parts)


def _sentences_about(word: str, text: str, language: str) -> list[str]:
    """Split a reply, masking the word so that what it happens to mean is not read as an answer."""
    escaped = regex.escape(word)
    # Unquoted, a word such as "no" or "the" may just as well be part of the sentence.
    is_distinct = len(word) > 3 and parse_verdict(word, language) is None
    bare = f"{START}{escaped}{END}" if is_distinct else f"{START}{escaped}(?= (?:is|does) )"
    masked = pattern(rf'"{escaped}([.,]?)"|{bare}').sub(rf"{_WORD}\1", text.replace(_WORD, ""))
    return reply_sentences(in_english(_COURTESY.sub("", masked), language))


def _as_copied(word: str, text: str) -> str:
    """Return the word as a reply spells it: a model may miscopy it and never notice."""
    first = _QUOTED.search(text)
    if not first or f'"{word}' in text or _CORRECTING.search(text, endpos=first.start()):
        return word
    return first[1] if SequenceMatcher(None, word, first[1]).ratio() >= _NEAR_SPELLING else word


def _verdict(sentence: str) -> bool | None:
    """Return the yes or no with which a sentence opens."""
    if _BOTH.search(sentence) or sentence.endswith("?"):
        return None
    return parse_verdict(sentence.replace(f" {_WORD}", ", it"))


def _stated(parts: list[str]) -> set[bool]:
    """Return the answers that are labelled as such or close the reply. A conclusion wins."""
    verdicts: set[bool] = set()
    for at, part in enumerate(parts):
        conclusion = _CONCLUSION.match(part) if at else None
        rest = part[conclusion.end() :] if conclusion else part
        if label := _LABEL.search(rest):
            verdict = _verdict(rest[label.end() :] or "".join(parts[at + 1 : at + 2]))
        elif conclusion:
            verdict = _verdict(rest)
            if verdict is None and rest.startswith(_WORD):
                verdict = _firm_claim(rest)
        else:
            continue
        if verdict is not None:
            verdicts = {verdict} if conclusion else verdicts | {verdict}
    return verdicts


def _opening(parts: list[str]) -> bool | None:
    """Return a reply's first answer, unless the next sentence or the last takes it back."""
    closing = _verdict(parts[-1]) if parts and len(parts[-1].split()) == 1 else None
    has_other_subject = False
    for at, part in enumerate(parts[:_OPENING_SENTENCES]):
        answer = _verdict(part)
        if answer is None:
            if _UNSURE.search(part):
                break
            answer = _claim(_ASKING.sub("", part), has_other_subject)
        if answer and _CONTRAST.search(part):
            return None
        if answer is not None:
            following = "".join(parts[at + 1 : at + 2])
            others = {_firm_claim(part), _firm_claim(following), _verdict(following), closing}
            return None if (not answer) in others else answer
        has_other_subject = has_other_subject or bool(_QUOTED.search(part))
    return closing


def _firm_claim(sentence: str) -> bool | None:
    sentence = _ASKING.sub("", sentence)
    if _DENIAL.search(sentence):
        return False
    found = _ASSERTION.search(sentence)
    return True if found and not _QUOTED.search(sentence, endpos=found.start()) else None


def _claim(sentence: str, has_other_subject: bool) -> bool | None:
    """Return what a sentence implies about the word: to describe it is to accept it."""
    if _DENIAL.search(sentence):
        return False
    for found in _DESCRIPTION.finditer(sentence):
        is_other = has_other_subject or _QUOTED.search(sentence, endpos=found.start())
        if _WORD in found[0] or not is_other:
            return True
    return False if _DOUBT.search(sentence) else None
