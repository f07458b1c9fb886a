"""Read a reply in running text: which lettered option it chooses.

The reader of a yes or no in `vocab` shares the words and patterns at the top.
"""

from collections.abc import Sequence
from functools import cache
from string import ascii_lowercase

import regex

from langgap.core.text.replies import strip_reasoning
from langgap.core.text.segments import sentences
from langgap.core.text.spelling import fold

_MARKUP = regex.compile(r"```\w*|\\(?:boxed|text\w*)|[*_`#${}]|</?\w{2,}>")
_QUOTE = regex.compile(r"""[«»「」『』]|(?<!\w)'|'(?!\w)""")
_SENTENCE_END = regex.compile(r"""(?<=[.!?।؟]"?) |(?<=。)|\n""")
# A reply that loops until its tokens run out has answered at one end or the other.
_END_CHARS = 4000

# Scripts without spaces, and Korean with its particles, run straight into a word or a letter.
_JOINING = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Hangul}]]"
START = rf"(?<!{_JOINING})"
END = rf"(?!{_JOINING})"


def any_of(phrases: str) -> str:
    """Join comma-separated patterns, spelled as `plain` spells a reply, as whole words."""
    patterns = sorted((fold(each.strip()) for each in phrases.split(",")), key=len, reverse=True)
    return rf"(?:(?:{START}|(?!{_JOINING}))(?:{'|'.join(patterns)})(?:{END}|{START}))"


def pattern(source: str) -> regex.Pattern[str]:
    return regex.compile(source, regex.V1 | regex.MULTILINE)


def plain(text: str) -> str:
    """Return text in lower case, without reasoning or markup and with one kind of quote."""
    text = strip_reasoning(text)
    if len(text) > 2 * _END_CHARS:
        text = f"{text[:_END_CHARS]} …\n… {text[-_END_CHARS:]}"
    lines = _QUOTE.sub('"', _MARKUP.sub("", fold(text))).splitlines()
    return "\n".join(" ".join(line.split()) for line in lines if line.strip())


def reply_sentences(text: str) -> list[str]:
    return [each.strip() for each in _SENTENCE_END.split(text) if each.strip()]


ANSWER = any_of(
    """answer, antwort, lösung, réponse, respuesta, resposta, risposta, antwoord, svar(?:et)?,
    odpowiedź, răspuns(?:ul)?, cevap, cevabım, yanıt, jawaban(?:nya)?, đáp án, câu trả lời, ответ,
    відповідь, απάντηση, ה?תשובה, (?:ال)?إجابة, (?:ال)?جواب, پاسخ, उत्तर, जवाब, คำตอบ, 答案, 回答,
    答え, 正解, 정답, 답, conclusion, verdict"""
)
IS = any_of(
    """is, would be, should be, must be, will be, has to be, seems to be, appears to be, ist,
    lautet, wäre, est, serait, es, sería, é, è, är, er, este, jest, to(?= [a-f]\\b), adalah, là,
    это, είναι, היא, הוא, هي, هو, है, คือ, 是, 为, 為, は, 은, 는"""
)
THEREFORE = any_of(
    """so, therefore, thus, hence, overall, in (?:short|conclusion|summary), actually, wait,
    correction, on (?:reflection|second thought), final(?:ly|e)?, also(?= (?:ist|lautet|ja|nein)),
    daher, deshalb, somit, donc, por (?:lo )?tanto, así que, entonces, en (?:resumen|conclusión),
    portanto, quindi, dus, więc, yani, bu nedenle, поэтому, итак, значит, לכן, لذلك, इसलिए, अतः,
    ดังนั้น, 所以, 因此, したがって, 따라서"""
)
OR = any_of("or, and, nor, oder, und, ou, et, o, y, oppure, veya, или, и, או, أو, या, 或者?, 和")


_OPTION = any_of(
    """option, choice, letter, alternative, buchstabe, lettre, choix, opción, letra, inciso, opção,
    alternativa, opzione, lettera, optie, opcja, varianta, seçenek, вариант, буква, επιλογή,
    ה?אפשרות, (?:ال)?خيار, विकल्प, ข้อ, ตัวเลือก, 选项, 選項, 選択肢"""
)
_RIGHT = any_of(
    """correct[aeo]?, right, best, closest, final, most (?:appropriate|accurate|likely|suitable),
    richtige?, korrekte?, bonne, mejor, corret+[ao], giusta, juiste?, corect, poprawna, doğru,
    benar, đúng, правильн\\w+, верн\\w+, σωστή, ה?נכונה, (?:ال)?صحيحة?, सही, ที่ถูกต้อง, 正确的?,
    正確的?, 正しい"""
)
_NOT = any_of(
    """not, \\w+n't, cannot, neither, nor, never, unlike, rather than, instead of, rule out,
    in(?:correct|corret+|accurate)[aeo]?, wrong, unrelated, unlikely, nicht, keine?, falsch, pas,
    faux, fausse, no, não, non, niet, nie, nu, değil\\w*, yanlış, bukan, không, не, невер\\w+,
    неправильн\\w+, δεν, לא, אינה, لا, ليست?, नहीं, गलत, ไม่, 不, 错误?, ではない, ではありません"""
)
_CHOOSING = any_of(
    """choose, pick, select, go with, (?<!⟧"? )(?:means|refers to|significa|se refiere a), i meant,
    elijo, wähle, choisis, 选, 选择"""
)
_ARTICLE = any_of("the, la, el, die, der, le, a, o, de")

# `_mark` rewrites each mention of an option as one of these, around its letter.
_BY_LETTER = r"⟦(?P<letter>[a-z?])⟧"
_BY_TEXT = r"⟪(?P<letter>[a-z])⟫"
_MENTION = r"[⟦⟪](?P<letter>[a-z?])[⟧⟫]"

_GAP = r"""[ "\n:,.()\-—]{0,5}"""
_BARE_LETTER_AND_TEXT = pattern(rf"{START}([a-z]) ⟪\1⟫")
_LETTER_AND_TEXT = pattern(r"(?:⟦(?P<letter>[a-z])⟧[ \":,.(\-—]{0,4})+⟪(?P<text>[a-z])⟫")
_SEVERAL = pattern(rf"{_MENTION}(?:(?:[ \",]*(?:{OR} |/ ?)(?:{_ARTICLE} )?\"?|, ){_MENTION})+")
_LIST = pattern(r"^(?:- )?⟦a⟧.*\n(?:(?:- )?⟦[b-z]⟧.*(?:\n|\Z))+")
_TICKED = pattern(rf"(?<!{_NOT}.*)(?:{_RIGHT}|[✓✔✅])")
_STATED = pattern(
    rf"(?:{ANSWER}|{_RIGHT} (?:{_OPTION}|meaning|definition|one)|{_OPTION} {_RIGHT})"
    rf"(?: ?{_RIGHT})?(?:(?: [^\s.⟦⟪]+){{0,9}}?,? ?{IS}|\"? ?[:=—-]|\n| |(?=⟦))"
    rf"(?:,? {THEREFORE},?)?{_GAP}(?:{_ARTICLE} )?{_MENTION}"
    rf"|{_CHOOSING}{_GAP}{_BY_LETTER}"
    rf"|{_MENTION}[^\n.⟦⟪]{{0,4}}?{IS} (?:{_ARTICLE} )?(?:{ANSWER}|{_RIGHT})"
    rf"|{THEREFORE}[ ,:]+(?:it's |it is )?{_BY_LETTER}\W*\Z"
)
_OPENING = pattern(rf"\A[^\w⟦⟪]*{_BY_LETTER}")
_OPENING_TEXT = pattern(rf"\A[^\w⟦⟪]*{_BY_TEXT}[\".]*$")
_CLAUSE_END = pattern(rf"[.!?。;\n]|,? {any_of('but, sondern, sino, mais')}|,(?= {_NOT})")
_DENIAL = pattern(_NOT)
_SUPPOSING = pattern(any_of("if, whether, might think, may think, tempting"))
_OPTIONS = regex.compile(r"\b(?:options|choices|opciones|opções|optionen|propositions)\b")
_ALL_DENIED = regex.compile(
    r"\b(?:none of|ninguna de|keine der|aucune des|nenhuma das|not (?:listed|among))\b"
    r"|(?:n[’']t|\bnot) (?:match|fit|correspond to) any\b"
)
_NONE_FITS = pattern(any_of("none of, ninguna de, keine der, aucune des, nenhuma das"))
_CONCLUDING = pattern(THEREFORE)
_WRONG = pattern(rf"\"? (?:{IS} )?{_NOT}")
_ANY_LETTER, _ANY_TEXT = pattern(_BY_LETTER), pattern(_BY_TEXT)

# What stands for A, B, C and so on in other scripts: by order, by sound, and last by shape.
_OTHER_LETTERS = """а б в г д е, а б ц д, α β γ δ ε, ա բ գ դ, ა ბ გ დ, א ב ג ד ה, ا ب ج د, الف,
    ሀ ለ ሐ መ, क ख ग घ, ए बी सी डी, ক খ গ ঘ, ก ข ค ง จ, เอ บี ซี ดี, 甲 乙 丙 丁, 가 나 다 라 마,
    а в с"""
_ONE_WORD = pattern(
    rf"\W*(?:(?:{_RIGHT} ?)?{ANSWER}(?: ?{_RIGHT})?\W*(?:{IS}\W*)?)?(?:{_OPTION}\W*)?(\w+)\W*"
)
_FEWEST_LETTERS = 6  # A reply may name a letter beyond the last option's.


def read_prose(reply: str, options: Sequence[str], *, is_chopped: bool = False) -> int | None:
    """Return the place, from 0, of the option that a reply chooses.

    The first of these that the reply has decides: a stated answer, an opening letter, letters
    elsewhere, the options' own text. A chopped reply may have been going through the options in
    turn, so there a letter elsewhere decides nothing.
    """
    text = _mark(plain(reply), options)
    letters = _stated(text) or _opening(text)
    if not letters and (letters := _kept(_ANY_LETTER, text)) and is_chopped:
        return None
    if not letters and not _NONE_FITS.search(text):
        letters = _kept(_ANY_TEXT, text)
    letters = letters or _in_other_script(text, len(options))
    if len(letters) != 1 or "?" in letters:
        return None
    place = ord(letters.pop()) - ord("a")
    return place if place < len(options) else None


def _in_other_script(text: str, n_options: int) -> set[str]:
    """Return what a reply of one such letter may mean. Cyrillic В looks like B, but comes third."""
    found = _ONE_WORD.fullmatch(text)
    orders = (each.split()[:n_options] for each in _OTHER_LETTERS.split(","))
    return {ascii_lowercase[each.index(found[1])] for each in orders if found and found[1] in each}


@cache
def _letter(last: str) -> regex.Pattern[str]:
    """Return the pattern of a letter up to `last` that names an option.

    "a" is an article or a preposition in many languages, and "e", "c" and "d" are words in some. So
    a letter counts only beside something that a word would not stand beside.
    """
    letter = f"(?P<letter>[a-{last}])"
    return pattern(
        rf"""[(\["] ?{letter}\.? ?[)\]"]"""
        rf"""|(?:{_OPTION} "?){letter}{END}(?!['-]\w)[).]?"?"""
        rf"""|(?<![\w'.\-]|\w\w/)"?{letter}"""
        rf"""(?:\)|\.(?!\w)|(?=[,;!]|(?<! [ae]):|$| [-—(]| {OR} \(?[a-{last}]{END}"""
        rf"""|/[a-{last}]{END}| because| şıkkı))"""
        rf"""|(?<=[\p{{Han}}\p{{Hiragana}}] ?|[은는] ){letter}{END}"""
        rf"""|(?<=^|(?:{ANSWER}|{IS}):? )(?P<letter>[b-d])(?= )"""
        rf"""|^{letter}(?= {IS} (?:the )?{_RIGHT}(?:[.,]|$| {ANSWER}| {_OPTION}))"""
        rf"""|(?<=(?:{ANSWER}|{IS}):? ){letter}(?= (?:है|است))"""
    )


def _mark(text: str, choices: Sequence[str]) -> str:
    """Replace each mention of an option by a mark. One that names two options holds a `?`."""
    text = regex.sub("[⟦⟧⟪⟫]", "", text)
    options = [plain(option).strip('."') for option in choices]
    last = ascii_lowercase[max(_FEWEST_LETTERS, len(options)) - 1]
    for option in sorted(options, key=len, reverse=True):
        # A text that could be a letter, or that two options share, identifies neither.
        is_telling = not regex.fullmatch(f"[a-{last}]?", option) and options.count(option) == 1
        if is_telling and option in text:
            letter = chr(ord("a") + options.index(option))
            whole = pattern(f"{START}{regex.escape(option)}{END}")
            text = whole.sub(f"⟪{letter}⟫", text)
    text = _BARE_LETTER_AND_TEXT.sub(r"⟦\1⟧", text)
    # A letter inside a mark is not a new mention.
    text = _letter(last).sub(
        lambda m: m[0] if text[m.start() - 1 : m.start()] in ("⟦", "⟪") else f"⟦{m['letter']}⟧",
        text,
    )
    text = _LETTER_AND_TEXT.sub(lambda m: _one(*m.captures("letter"), m["text"]), text)
    text = _SEVERAL.sub(lambda m: _one(*m.captures("letter")) if "⟦" in m[0] else m[0], text)
    return _LIST.sub(_without_listing, text)


def _without_listing(listing: regex.Match[str]) -> str:
    """Blank a list of all the options, but for those that it calls right."""
    lines = listing[0].splitlines(keepends=True)
    return "".join(line if _TICKED.search(line) else "…\n" for line in lines)


def _one(*letters: str) -> str:
    return f"⟦{letters[0] if len(set(letters)) == 1 else '?'}⟧"


def _stated(text: str) -> set[str]:
    letters: set[str] = set()
    for found in _STATED.finditer(text):
        before = _CLAUSE_END.split(text[: found.start()])[-1]
        if _DENIAL.search(found[0]) or _SUPPOSING.search(before) or _WRONG.match(text, found.end()):
            continue
        if _CONCLUDING.search(before + found[0]):
            letters.clear()
        letters.add(found["letter"])
    return letters


def _opening(text: str) -> set[str]:
    found = _OPENING.match(text) or _OPENING_TEXT.match(text)
    return {found["letter"]} if found and not _WRONG.match(text, found.end()) else set()


def _kept(mention: regex.Pattern[str], text: str) -> set[str]:
    """Return the options that are mentioned other than to rule them out."""
    clauses = [clause for clause in _CLAUSE_END.split(text) if not _DENIAL.search(clause)]
    return {found["letter"] for clause in clauses for found in mention.finditer(clause)}


def rejects_all(reply: str) -> bool:
    """Return whether a reply opens by saying that no option is right, which is an answer too."""
    opening = next(iter(sentences(reply.strip())), "").casefold()
    return bool(_OPTIONS.search(opening) and _ALL_DENIED.search(opening))
