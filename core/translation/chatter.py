"""Tell a model's own words, or its refusal, from its translation.

Only what the original lacks counts. No sign of a refusal is enough alone: "перевод" is also a bank
transfer, and a translator may add a "sorry".
"""

from collections import defaultdict
from collections.abc import Mapping
from difflib import SequenceMatcher
from functools import cache

import regex

from langgap.core.text.languages import base_language, language_name, own_name
from langgap.core.text.replies import is_refusal
from langgap.core.text.scripts import length
from langgap.core.text.segments import sentences

_TRANSLATING = regex.compile(
    r"(?i)translat|übersetz|tradu[cçizt]|vertal|översätt|oversæt|oversett|tłumacz|překlad"
    r"|käännö|fordítás|çevir|terjemah|tafsiri|перев[оеі]|перекла|μετ[αά]φρ|תרג[ו]?[םמ]"
    r"|ترجم|अनुवाद|অনুবাদ|แปล(?![งก])|翻[译譯訳]|[译譯]文|번역"
    r"|(?<!giao |chiến |đại )dịch(?! vụ| bệnh)"
)
# In a refusal the word is mostly a verb. These would take too much for a lead-in or a note.
_TO_TRANSLATE = (
    rf"{_TRANSLATING.pattern}|vertaal|p[řr]elo[žz]i|preklad|prevesti|превед|kääntä|fordít"
    r"|tõlki|tulko|išvers|þý[dð]|përkth|itzul|cyfieith|aistri|tərcümə|tarjima|аудар|котормо|орчуул"
    r"|թարգման|თარგმნ|isalin|maisasalin|nerjemah|humush|guqulel|fassar|túmọ̀|turjum|ተርጎም|ተርጉም|ትርጉም"
    r"|ژباړ|भाषांतर|ਅਨੁਵਾਦ|અનુવાદ|ଅନୁବାଦ|மொழிபெயர்|అనువ[దా]|ಅನುವಾದ|വിവർത്തന|പരിഭാഷ|පරිවර්තන"
    r"|ဘာသာပြန်|បកប្រែ|ແປ|訳[すせ]"
)
_APOLOGY = (
    r"(?i)sorry|apolog|unfortunat|regret|afraid|sadly|pardon|excus|forgiv|\bleid\b|leider|entschuld"
    r"|désolé|malheureu|lo siento|lament|d[ei]s?culp|sinto muito|ho sento|infelizmente|spiac|scus"
    r"|purtroppo|spijt|helaas|jammer|tyvärr|ledsen|beklager|desværre|dessverre|pahoillani|valitettav"
    r"|vaband|kahjuks|atvaino|diemžēl|atsipraš|deja,|przepraszam|przykro|niestety|omlouv|bohuž|ľúto"
    r"|prepáč|žao mi|nažalost|oprosti|\bžal\b|sajn[oá]|elnézést|pare rău|păcate|më vjen keq|barkatu"
    r"|üzgün|maalesef|özür|üzr|təəssüf|kechiras|\bmaaf|paumanhin|pasensya|xin lỗi|rất tiếc|samahani"
    r"|xolis|uxolo|yi haƙuri|ka xumahay|извин|прости|сожал|вибач|перепрош|на жаль|съжал|жао ми"
    r"|нажалост|за жал|кешір|уучлаа|λυπάμαι|συγγνώμη|δυστυχώς|ներեց|ցավոք|ბოდიშ|სამწუხაროდ|מצטער"
    r"|סליחה|לצערי|[آأ]سف|عذر|[أا]عتذر|مت[أا]سف|ببخشید|معاف|افسوس|क्षम|खेद|माफ|দুঃখিত|ক্ষমা|ਮਾਫ|માફ"
    r"|மன்னி|క్షమి|ಕ್ಷಮಿ|ക്ഷമി|සමාව|ขออภัย|ขอโทษ|ຂໍອະໄພ|សុំទោស|တောင်းပန်|ይቅርታ|抱歉|[对對]不起|[遗遺]憾"
    r"|申し訳|すみません|残念|죄송|미안"
)
# A model speaks of itself as "I". "We cannot" is how a firm's own texts speak.
_INABILITY = (
    r"(?i)\bi(?:['’]m| am| was)? (?:can ?not|can['’]t|won['’]t|will not|unable"
    r"|not able|could ?n[o'’]t)|\b(?:ich kann|kann ich)\b.*\bnicht|je ne (?:peux|suis pas en)"
    r"|no pu(?:edo|c)\b|não (?:posso|consigo)|non posso|\b(?:ik kan|kan ik|ek kan)\b.*\bnie"
    r"|\b(?:j[ae]g kan|kan j[ae]g)\b.*\b(?:inte|ikke)|\ben (?:voi|pysty)|\bma ei saa|nevaru\b"
    r"|negaliu|nie mogę|nem[ůô]ž[ue]|ne mo(?:gu|rem)|nem tud(?:om|ok)|nu (?:\w+ )?pot\b|nuk mund"
    r"|[ae]m[ae]m\b|[ae]m[ıi]yorum|(?:saya|aku) tidak (?:dapat|bisa|boleh)|hindi ko (?:kaya|ma)"
    r"|tôi không thể|siwezi|angikwazi|andikwazi|не (?:с?могу|мога|мож[уа]м?\b)|δεν μπορώ"
    r"|(?:אינני|איני|אני לא) יכול|לא אוכל|لا (?:يمكنني|[أا]ستطيع)|نمی.?توانم|نہیں کر سکت|नहीं कर सकत"
    r"|शकत नाही|পার(?:ছি|ি|ব) না|முடியாது|ไม่สามารถ|[无無]法|不能|(?:でき|出来)(?:ません|かね)"
    r"|수 없|አልችልም"
)
# Without a speaker, these tell of a refusal only beside the word for translating.
_NOT_DONE = (
    r"(?i)can(?: ?not|['’]t) be|(?:not |im)possib|\bkann\b.*\bnicht|nicht möglich|niet (?:mogelijk"
    r"|worden)|ne peut pas|\bno (?:se )?puede|no es posible|não (?:é possível|pode)|non (?:è possib"
    r"|può)|невозможн|не может|не удал|неможлив|nie można|لا يمكن|नहीं किया जा|không thể|tidak dapat"
    r"|お断り|不可"
)
# An original can give rise to such words in more ways than a refusal uses.
_IMPOSSIBILITY = r"\b(?:can ?not|can['’]t|could ?n[o'’]t|unable|impossible|fail\w*)\b"
_NEGATION = r"(?i)\b(?:not|no|never)\b|n['’]t\b"
_QUESTION = regex.compile(r"[?？؟՞፧]|[;か]\W*$")
_LONGEST = 600  # By `length`.
_SHORTEST_CANNED = 25
_ALIKE = 0.6

_compiled = cache(regex.compile)  # When first used, since most runs translate nothing.

_COLON = regex.compile(r"[:：]")
_QUESTION_MARK = regex.compile(r"[?？؟]")
_LEAD = regex.compile(r"([^\n:：]{1,150})[:：][*_]*[ \t]*(\n?)\s*(?=\S)")
_ASSENT = regex.compile(r"(?i)\W*(?:sure|certainly|of course|okay|here(?: is|'s|’s| you go))\b")
_NOTE_WORD = (
    r"(?:(?:translator['’]s |translation )?notes?|n\.?b\.?|explanation|literally|lit\.|hinweis"
    r"|anmerkung|nota|remarque|примечание|σημείωση|הערה|ملاحظة|नोट|หมายเหตุ"
    r"|lưu ý|[注註][释意]?|참고)"
)
_NOTE = regex.compile(
    rf"(?i)\W*(?:{_NOTE_WORD}\W{{0,3}}[:：]|(?:please )?(?:note that|let me know)"
    r"|(?:i )?hope (?:this|that)|if you (?:need|have|want)|would you like|feel free)"
)
_OWN_NOTE = regex.compile(rf"(?i)\b{_NOTE_WORD} ?[:：]|\n\W*\w+ ?[:：]")
_BRACKETED_NOTE = regex.compile(rf"(?i)\s*[(（\[]{_NOTE_WORD}[:： ][^\n]*[)）\]]\Z")
_NOTE_IN_LINE = regex.compile(rf"(?i)(?<=\p{{STerm}}) *{_NOTE_WORD} ?[:：].*\Z")
_REMARK_SIGN = regex.compile(r"[※†‡\p{Emoji_Presentation}⚠ℹ]")
# These open a remark in any language, but may also open more of the translation.
_ASIDE = regex.compile(r"[※*_>#(（\[【〔]|-{3}|[\w' ’]{1,25} ?[:：]")
_ASIDE_IN_LINE = regex.compile(r"(?<=\p{STerm})\s*(?:※.*|[(（\[【][^\n]*[)）\]】]\p{STerm}?)\Z")
_SET_OFF = regex.compile(r"[(（\[【※]")
_WHOLE = 0.6  # The least share of the original's length that a complete translation has.
_FENCE = regex.compile(r'(?s)(?:```|~~~|""")(?:[\w-]*\n)?(.*?)(?:```|~~~|""")')
_WRAPPED = regex.compile(r'"([^"]+)"|[“„]([^“„”]+)[”“]|«([^«»]+)»|「([^「」]+)」|\*\*([^*]+)\*\*')
_MARKED = regex.compile(r"""["'*\p{Pi}\p{Pf}„「『《״]""")
_UNWILLING = regex.compile(
    r"(?i)\W*(?:(?:i['’]m |i am )?sorry|i apologi[sz]e|unfortunately|as an ai\b"
    r"|i (?:can['’]t|cannot|won['’]t|am unable)|i['’]m (?:unable|not able)|please provide)"
)


def strip_chatter(original: str, reply: str, target: str) -> str:
    """Return a reply without the lead-in, notes, fence or quotes around its translation."""
    text = _without_notes(original, _without_lead(original, reply, target))
    if (fenced := _FENCE.fullmatch(text)) and not _FENCE.search(original):
        text = fenced[1].strip()
    if (wrapped := _WRAPPED.fullmatch(text)) and not _MARKED.match(original):
        text = wrapped[wrapped.lastindex or 0].strip()
    return text


def is_chatter(original: str, text: str, *, is_answer: bool = False) -> bool:
    """Say whether a reply is a refusal, or too much more than a translation to be mended."""
    if is_refusal(text) and not is_refusal(original):
        return True
    if _UNWILLING.match(text) and _adds(_TRANSLATING, original, text):
        return True
    if _is_unwilling(original, text) or _has_spare_line(original, text):
        return True
    # Given an answer and its question, a model may translate both.
    if is_answer and _adds(_QUESTION_MARK, original, text):
        return True
    return length(text) > 2.5 * length(original) + 60


def _is_unwilling(original: str, text: str) -> bool:
    """Say whether a reply shows two signs of being about the task instead of the text."""
    if length(text) > _LONGEST:
        return False
    is_question, asks = (bool(_QUESTION.search(each)) for each in (original, text))
    if is_question and asks:
        return False
    is_about_translating = _finds(_TO_TRANSLATE, text) and not _finds(_TO_TRANSLATE, original)
    is_sorry = _finds(_APOLOGY, text) and not _finds(_APOLOGY, original)
    is_unable = (
        _finds(_INABILITY, text)
        and not _finds(f"{_INABILITY}|{_IMPOSSIBILITY}", original)
        and (is_about_translating or not _finds(_NEGATION, original))
    )
    is_unable |= (
        is_about_translating
        and _finds(_NOT_DONE, text)
        and not _finds(f"{_NEGATION}|{_IMPOSSIBILITY}|{_NOT_DONE}", original)
    )
    # Thai and Lao end neither questions nor statements with a mark.
    is_answered = is_question and _finds(r"[.。।۔።]\W*$", text)
    has_lost_digits = _finds(r"\d\d", original) and not _finds(r"[\d〇十百千万萬]", text)
    return sum((is_about_translating, is_sorry, is_unable, is_answered or has_lost_digits)) >= 2


def canned_replies(replies: Mapping[str, str]) -> set[str]:
    """Return the sentences that came back for unlike originals. This needs no language."""
    originals = defaultdict(list)
    for original, text in replies.items():
        # Two wordings of one question rightly come back alike.
        is_asked = _QUESTION.search(original) and _QUESTION_MARK.search(text)
        if length(text) >= _SHORTEST_CANNED and not is_asked:
            originals[text].append(original.casefold())
    return {
        text
        for text, (first, *rest) in originals.items()
        if any(SequenceMatcher(None, first, each, autojunk=False).ratio() < _ALIKE for each in rest)
    }


def _finds(pattern: str, text: str) -> bool:
    return bool(_compiled(pattern).search(text))


def _adds(pattern: regex.Pattern[str], original: str, text: str) -> bool:
    return bool(pattern.search(text)) and not pattern.search(original)


def _n_lines(text: str) -> int:
    return sum(bool(line.strip()) for line in text.splitlines())


def _without_lead(original: str, text: str, target: str) -> str:
    has_more_lines = _n_lines(text) > _n_lines(original)
    lead = _LEAD.match(text)
    if lead and len(_COLON.findall(text)) > len(_COLON.findall(original)):
        names = (language_name(target), own_name(base_language(target)))
        is_label = lead[1].strip("*_# ").casefold() in map(str.casefold, names)
        is_own_line = bool(lead[2]) and has_more_lines
        if is_own_line or is_label or _adds(_TRANSLATING, original, lead[1]):
            return text[lead.end() :]
    first, _, rest = text.partition("\n")
    is_remark = _adds(_ASSENT, original, first[:12]) or _adds(_TRANSLATING, original, first)
    if has_more_lines and is_remark and len(first) < 100 and length(rest) >= length(original) / 2:
        return _without_lead(original, rest.strip(), target)
    return text


def _without_notes(original: str, text: str) -> str:
    lines = [line.span() for line in regex.finditer(r"\S[^\n]*", text)]
    has_own_note = bool(_OWN_NOTE.search(original))
    for start, end in lines[_n_lines(original) :]:
        line, before = text[start:end], text[:start].rstrip()
        is_named = (_NOTE.match(line) and not has_own_note) or _adds(_TRANSLATING, original, line)
        if is_named or _is_aside(original, before, line):
            text = regex.sub(r"\n[-*_]{3,}\Z", "", before).rstrip()
            break
    if not _COLON.search(original) and _is_whole(original, before := _NOTE_IN_LINE.sub("", text)):
        text = before
    if _SET_OFF.search(original):
        return text
    before = _ASIDE_IN_LINE.sub("", text)
    return (
        before if before != text and _is_whole(original, before) else _BRACKETED_NOTE.sub("", text)
    )


def _is_aside(original: str, before: str, line: str) -> bool:
    """Say whether a line after a translation is set off as a remark, or quotes the original."""
    if _REMARK_SIGN.match(line) and not _REMARK_SIGN.search(original):
        return True
    quoted = ("".join(each).casefold() for each in _WRAPPED.findall(line))
    is_gloss = not _MARKED.search(original) and any(q in original.casefold() for q in quoted)
    return (is_gloss or bool(_ASIDE.match(line))) and _is_whole(original, before)


def _is_whole(original: str, part: str) -> bool:
    """Say whether part of a reply is enough for all of the original."""
    return (
        length(part) >= _WHOLE * length(original)
        and len(sentences(part)) >= len(sentences(original))
        and not _COLON.match(part[-1:])
    )


def _has_spare_line(original: str, text: str) -> bool:
    """Say whether a reply is whole without its first or last line. Either may be the remark."""
    if _n_lines(text) <= _n_lines(original) or len(sentences(text)) <= len(sentences(original)):
        return False
    parts = (text.rpartition("\n")[0], text.partition("\n")[2])
    return any(_is_whole(original, part.strip()) for part in parts)
