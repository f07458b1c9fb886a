"""Read a reply that is a yes or a no, perhaps with a label before it or a reason after it.

Yes and no in each language come from Unicode CLDR. examples/make_yes_no.py writes that data.
"""

import json
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

import regex

from langgap.core.text.json_replies import json_spans
from langgap.core.text.languages import ENGLISH, base_language
from langgap.core.text.replies import strip_reasoning
from langgap.core.text.spelling import fold

_CLAUSE = regex.compile(r"[\p{L}\p{M}]+(?:[ '-][\p{L}\p{M}]+)*")
_ACCENT = regex.compile(r"[\u0300-\u036f]")
_SAME = {"nb": "no"}
_NO_VERDICT = "…"
_SHORTEST_FOREIGN = 3


def _any_of(words: str) -> str:
    """Return a pattern for comma-separated phrases in either case, longest first."""
    phrases = sorted((fold(word.strip()) for word in words.split(",")), key=len, reverse=True)
    return f"(?:{'|'.join(phrases)})"


_TRUE = _any_of(
    """true, yes, correct, wahr, ja, richtig, korrekt, vrai, oui, correcte, verdadero, sí, si,
    correcto, correcta, cierto, verdadeiro, sim, correto, vero, sì, corretto, waar, juist, sant,
    prawda, tak, ano, adevărat, da, corect, doğru, evet, benar, ya, đúng, có, да, верно, правда,
    истина, правильно, так, ναι, σωστό, αληθές, כן, נכון, אמת, نعم, صحيح, صح, بله, درست, हाँ, हां,
    सही, सत्य, ใช่, จริง, ถูกต้อง, 是, 是的, 对, 對,
    正确, 正確, 真, はい, 正しい, 正解, 예, 네, 참, 맞습니다,
    正确的, 正確的, አዎ, ndio, vâng, დიახ, जी हाँ, जी हां, جی ہاں"""
)
_FALSE = _any_of(
    """false, no, incorrect, wrong, untrue, falsch, nein, unwahr, faux, non, incorrecte, falso,
    incorrecto, incorrecta, não, incorreto, errado, sbagliato, nee, onwaar, onjuist, nej, nei,
    falskt, fałsz, nie, ne, fals, nu, incorect, yanlış, yanliş, hayır, hayir, salah, tidak, sai,
    không, нет, неверно, ложь, неправда, неправильно, ні, όχι, λάθος, ψευδές, לא, שקר, שגוי, لا,
    خطأ, خاطئ, نه, نادرست, नहीं, गलत, असत्य, ไม่, เท็จ, ผิด, 否, 错, 錯, 错误, 錯誤, 假, いいえ,
    不正解, 誤り, 偽, 正しくない, 아니요, 아니오, 거짓, 틀렸습니다, 아닙니다, 错误的, 錯誤的,
    正しくありません, కాదు, जी नहीं, جی نہیں"""
)
_NOT = _any_of("not, nicht, pas, no es, no, não, non, niet, nie, không, tidak, не, לא, غير, ไม่, 不")
_VERDICT = rf"(?:(?P<false>{_NOT} ?{_TRUE}|{_FALSE})|{_TRUE})"
_LABEL = _any_of(
    """verdict, judgement, judgment, decision, conclusion, result, evaluation, assessment, grade,
    label, correct, is correct, iscorrect, correctness, passed, final answer"""
)
_END = r" ?(?:ครับ|ค่ะ)? ?(?:$|\n|(?![?؟፧])\p{STerm}|[།་✓✔✅✗❌])"
_PAUSE = (
    rf"(?:{_END}| ?[,;:(—、،؛፣၊՝]| -|(?= (?:because|since|the|it|this)\b)"
    r"|(?<=ใช่|ถูกต้อง)(?:ครับ|ค่ะ)? (?!หรือ|ไหม))"  # Thai's comma is a space.
)
# "The answer is no" may only report what the candidate said.
_SUBJECT = r"(?:the |your )?(?:(?:candidate(?:'s)? )?answer|candidate|it|this|that) is (?!yes|no\b)"

_TAG = regex.compile(r"<(\w+)>\s*([^<>]{1,20}?)\s*</\1>")
_MARKUP = regex.compile(r"""```\w*\n|\\(?:boxed|text)|[*`"#$«»「」<>\[\]{}]|(?<!\w)'|'(?!\w)""")
_SHOUTED = regex.compile(r"^(\W*(?:TRUE|FALSE))(?=\W* (?!(?i:or|and|if|when)\b)\p{Lu}\p{Ll})")
_QUOTED = regex.compile(r'^["“]\w+\W?["”],? \p{Ll}')  # A sentence about someone else's verdict.
_CUT_OFF = regex.compile(r'\{\s*(?:"\w+": *"?\w+"?,\K|")[^{}]*$')  # JSON, but for a first field.
_OPENING = regex.compile(
    rf"\W*(?:{_SUBJECT}{_VERDICT}(?!,? (?:but|only|in|if)\b)"
    rf"|(?:answer ?:\s*|(?!{_LABEL} ?:)){_VERDICT}){_PAUSE}"
)
_STATED = regex.compile(
    rf"(?:^|\n|[.!?] )(?:- |\d\. )?(?:(?:the|my) )?(?:final )?{_LABEL}(?: is:? | ?[:=]\s*| - |\n)"
    rf"{_VERDICT}{_PAUSE}|\n{_VERDICT}\p{{STerm}}?(?<![?؟])$"
    r"|(?:[.!] |, the answer is )(?=true|false)" + rf"{_VERDICT}\.?$"
)
# An instruction names both verdicts; a judge's reply has no need to.
_CHOICE = regex.compile(
    rf"\b{_VERDICT}(?:,? (?:or|and|oder|ou|o|или) | ?[/|] ?){_VERDICT}\b"
    r"|\b(?:true|false|yes|no) (?:if|when|otherwise)\b"
)
# These two are too loose to give a verdict, but enough to void one that they contradict.
_LAST_WORD = regex.compile(
    rf"(?:\b|(?=\p{{Han}}))(?<!correct answer is (?=yes|no\b))"
    rf"(?:(?P<false>(?:not|isn't)(?: \w+){{0,3}} {_TRUE})|{_VERDICT})(?:{_END}| \()"
)
_LOUD = regex.compile(r"(?<!(?i:not) )\b(?:TRUE|YES|(?P<false>FALSE|NO))\b(?! [A-Z]{2})")


@lru_cache(maxsize=64)  # Most judges give the same few replies.
def parse_verdict(reply: str, language: str = ENGLISH) -> bool | None:
    """Return the verdict that a reply opens with, closes with or labels as such.

    A reply that gives none, gives both, takes one back or repeats the prompt has no verdict.
    `language` is that of the text under judgement, in which a judge may reply.
    """
    reply = _with_fields_as_lines(_QUOTED.sub("that ", strip_reasoning(reply)))
    reply = _CUT_OFF.sub(" that", reply)
    text = in_english(fold(_SHOUTED.sub(r"\1.", reply)).replace("_", " "), language)
    lines = _MARKUP.sub("", _TAG.sub(r"\n\1: \2\n", text)).splitlines()
    text = "\n".join(" ".join(line.split()) for line in lines if line.strip())
    # In an echoed prompt, a verdict ahead of the instruction is the candidate's own text.
    choices = list(_CHOICE.finditer(text))
    stated = _STATED.finditer(text, choices[-1].end() if choices else 0, overlapped=True)
    found = [each for each in stated if not choices or regex.search(_LABEL + " ?:", each[0])]
    opening = _OPENING.match(text)
    if opening and not (choices and choices[0].start() < opening.end()):
        found.insert(0, opening)
    if found:
        found += filter(None, [_OPENING.match(text, found[0].end())])  # "Yes, it is wrong, since"
        found += _LAST_WORD.finditer(text, found[0].end())
        found += [] if choices else list(_LOUD.finditer(reply))[-1:]
    verdicts = {match["false"] is None for match in found}
    return verdicts.pop() if len(verdicts) == 1 else None


def paper_verdict(reply: str) -> bool:
    """Read a reply as the paper does: it passes if "true" or "yes" occurs anywhere in it."""
    return "true" in reply.lower() or "yes" in reply.lower()


def _with_fields_as_lines(reply: str) -> str:
    """Put its verdicts in place of each JSON object, unless that is quoted inside a sentence."""
    for start, end, fields in reversed(json_spans(reply)):
        before, after = reply[:start], reply[end:]
        is_quoted = before.rstrip(" `")[-1:].isalnum() or after.lstrip(" `,")[:1].isalnum()
        lines = [
            f"\nverdict: {bool(value) if value in (0, 1) else value}\n"
            for name, value in fields.items()
            if regex.fullmatch(_LABEL, name.replace("_", " ")) or [*fields] == ["answer"]
            if isinstance(value, str | int) and not is_quoted
        ]
        reply = f"{before}{''.join(lines) or 'that'}{after}"
    return reply


def in_english(folded: str, language: str) -> str:
    """Return a text with yes or no for each clause that is only such a word."""
    words = _yes_and_no(base_language(language))
    return _CLAUSE.sub(lambda clause: words.get(_key(clause[0]), clause[0]), folded)


def own_yes_and_no(language: str) -> list[tuple[bool, str]]:
    """Return a language's own words for yes and no, each after whether it is a yes."""
    own = _languages().get(_SAME.get(base := base_language(language), base), {})
    return [(sense == "yes", word) for sense in ("yes", "no") for word in own.get(sense, ())]


def words_for_no(language: str) -> list[str]:
    return [word for is_yes, word in own_yes_and_no(language) if not is_yes]


@cache
def _yes_and_no(language: str) -> dict[str, str]:
    """Map words to yes or no, the language's own first: `jo` is no in Albanian, yes elsewhere."""
    own = _languages().get(_SAME.get(language, language), {})
    words = _foreign_yes_and_no()
    if language != ENGLISH:
        words = words | dict.fromkeys(own.get("other", ()), _NO_VERDICT)
    senses = [(word, sense) for sense in ("yes", "no") for word in own.get(sense, ())]
    return words | _unambiguous([(_unaccented(w), s) for w, s in senses]) | _unambiguous(senses)


@cache
def _foreign_yes_and_no() -> dict[str, str]:
    """Return the words that can be read in any run, since nothing else is written so."""
    english = set(_languages()[ENGLISH]["other"])
    senses = [(w, s) for own in _languages().values() for s in ("yes", "no") for w in own[s]]
    return {
        word: sense
        for word, sense in _unambiguous(senses).items()
        if word not in english and (len(word) >= _SHORTEST_FOREIGN or not word.isascii())
    }


def _unambiguous(senses: list[tuple[str, str]]) -> dict[str, str]:
    pairs = {(_key(word), sense) for word, sense in senses}
    return {word: sense for word, sense in pairs if not {(word, "yes"), (word, "no")} <= pairs}


def _key(word: str) -> str:
    """Return a word as it is looked up. Uzbek's and Tongan's ʻ is often typed as a quote."""
    return word.replace("ʻ", "'").lstrip("'")


def _unaccented(word: str) -> str:
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", word)))


@cache
def _languages() -> dict[str, dict[str, list[str]]]:
    return dict(json.loads(Path(__file__).with_name("yes_no.json").read_bytes())["languages"])
