"""Read whether a reply takes a string of letters for a word."""

import regex

from langgap.core.scoring.verdict import parse_verdict
from langgap.core.vocab.items import Item
from langgap.core.vocab.reading_text import (
    ANSWER,
    END,
    IS,
    START,
    THEREFORE,
    any_of,
    pattern,
    plain,
    sentences,
)

_WORD = "§"  # Stands for the item's word.

_HELPING = any_of(
    """i (?:can|could|will|would)(?: \\w+)? (?:help|assist|answer|tell|check|explain),
    i'(?:d|m|ll)(?: be)? (?:happy|glad|here|help), (?:happy|glad) to, i understand, let me,
    (?:good|great) question, (?:te )?puedo ayudar\\w*, con gusto, ich (?:kann|helfe), gerne?,
    je peux, posso (?:te )?a[ij]u[dt]ar\\w*, ik kan, я могу, могу помочь, אשמח, אני יכולה?,
    يمكنني, 我可以, 我能"""
)
_COURTESY = pattern(
    rf"^\W*\w+[,!.]? ?(?:(?:of course|sure|certainly|claro|natürlich),? )?(?={_HELPING})"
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

_NOUN = r"(?:word|term|noun|verb|adjective|adverb|participle|form|expression|entry|name)"
_SUBJECT = rf"(?:§|{START}(?:it|this|that)(?: word| term)?)(?:,? (?:in|en) \w+,?)?"
_ADVERBS = r"(?: (?:\w+ly|indeed|in fact|also|already))*"
_DENIAL = pattern(
    rf"{_SUBJECT}{_ADVERBS}(?: (?:is|does)(?:{_ADVERBS} not|n't)|'s not)"
    rf"(?: [\w'-]+,?){{0,9}}? (?:{_NOUN}|exist\w*|recogni[sz]ed|valid|real|meaning|found|listed"
    rf"|diction\w+|one\b|§)"
    rf"|{_SUBJECT}(?: (?:is|does) not|n't| isn't| doesn't)\W*$|§ (?:is not|isn't) \w+\."
    rf"|{_SUBJECT} (?:is|(?:seems|appears) to be){_ADVERBS} an? "
    r"(?:misspell|typo|made-up|non-?word|pseudo|nonsens|invented|non-?exist|fict)"
    rf"|{_SUBJECT} has no meaning|\bno such {_NOUN}|there(?: is|'s) no (?:\w+ )?{_NOUN}"
    rf"|^not an? (?:\w+ ){{0,2}}{_NOUN}"
    r"|\bi(?:'m| am| do| could| can| have)? ?(?:not|n't|'t|never) "
    r"(?:find|familiar|aware|know|recogni[sz]e|heard|think|believe)[^.]*(?:§|word)|"
    + any_of(
        """no (?:existe|es una palabra|figura|aparece|tiene (?:un )?significado), não existe,
        não é uma palavra, n'existe pas, n'est pas un mot, non esiste, non è una parola,
        (?:existiert|gibt es)(?: \\w+)* nicht, ist kein(?: \\w+)* wort, bestaat niet,
        is geen(?: \\w+)* woord, nie istnieje, nu există, (?:kelime|sözcük) (?:değil|yok)\\w*,
        не существует, не является(?: \\w+)* словом, такого слова(?: \\w+)* нет, нет такого слова,
        δεν υπάρχει, (?:לא|אינה) (?:קיימת|מילה), אין מילה, ليست كلمة, غير موجودة, لا توجد,
        शब्द नहीं, मौजूद नहीं, không phải là, không tồn tại, ไม่ใช่, ไม่มีคำ, 不是, 不存在,
        存在しません, ではありません, 아닙니다"""
    )
)
_AFFIRMATION = pattern(
    rf"{_SUBJECT}{_ADVERBS}(?: is|'s){_ADVERBS} (?:an?|the)(?: [\w'-]+,?){{0,5}}? {_NOUN}\b"
    rf"|{_SUBJECT}{_ADVERBS} (?:(?:does{_ADVERBS} exist|exists|means|refers|translates)\b"
    r"|(?:can|could) (?:be translated|have|refer|mean)|has (?:\w+ ){1,3}meanings"
    r"|is (?:\w+ )?used)"
    r"|\bit (?:\w+ly |indeed )?(?:is|does)(?: indeed)?[.!]|"
    + any_of(
        """existe, es una? (?:palabra|sustantivo|verbo|adjetivo), significa, é uma palavra,
        est un mot, signifie, esiste, è una parola, existiert, ist ein(?: \\w+)* wort, bedeutet,
        bestaat, istnieje, există, kelimedir, sözcüktür, существует, является(?: \\w+)* словом,
        означает, υπάρχει, קיימת, היא מילה, موجودة, هي كلمة, शब्द है, 是一个, 存在します, 単語です"""
    )
)


def read_yes_no(reply: str, item: Item) -> bool | None:
    """Return whether a reply accepts the item's word.

    The first of these that the reply has decides: a stated answer, an opening yes or no, the
    first thing that it says about the word.
    """
    text = _mask(plain(reply), item.text)
    parts = [_COURTESY.sub("", each) for each in sentences(text)]
    if not parts:
        return None
    if stated := _stated(text, parts):
        return stated.pop() if len(stated) == 1 else None
    for at, part in enumerate(parts):
        verdict, claim = _verdict(part), _claim(part)
        if verdict is not None:
            following = parts[at + 1] if at + 1 < len(parts) else ""
            if claim is None and not _ASKING.fullmatch(following):
                claim = (
                    _verdict(following) if _verdict(following) is not None else _claim(following)
                )
            return verdict if claim in (None, verdict) else None
        if _UNSURE.search(part):
            return None
        if claim is not None:
            return claim
    return None


def _mask(text: str, word: str) -> str:
    """Replace the item's word, so that what it happens to mean is not taken for an answer."""
    word = plain(word)
    escaped = regex.escape(word)
    bare = f"|{START}{escaped}{END}" if len(word) > 3 and parse_verdict(word) is None else ""
    text = pattern(rf'"{escaped}([.,]?)"{bare}').sub(rf"{_WORD}\1", text.replace(_WORD, ""))
    return pattern(rf"^{escaped}(?= {IS})").sub(_WORD, text)


def _verdict(sentence: str) -> bool | None:
    """Return the yes or no with which a sentence opens."""
    if _BOTH.search(sentence) or sentence.endswith("?"):
        return None
    return parse_verdict(sentence.replace(f" {_WORD}", ", it"))


def _stated(text: str, parts: list[str]) -> set[bool]:
    verdicts: set[bool] = set()
    for found in _LABEL.finditer(text):
        rest = sentences(text[found.end() : found.end() + 200])
        verdict = _verdict(rest[0]) if rest else None
        if verdict is not None:
            if regex.search(rf"(?V1){THEREFORE}[^.\n]*\Z", text[: found.start()][-60:]):
                verdicts.clear()
            verdicts.add(verdict)
    for part in parts[1:]:
        if (found := _CONCLUSION.match(part)) and (
            verdict := _verdict(part[found.end() :])
        ) is not None:
            verdicts = {verdict}
    return verdicts


def _claim(sentence: str) -> bool | None:
    """Return what a sentence says about the word's existence, leaving aside what it only asks."""
    sentence = _ASKING.sub("", sentence)
    if _DENIAL.search(sentence):
        return False
    return True if _AFFIRMATION.search(sentence) else None
