"""Fold away differences of spelling that do not change what a text says.

`fold` holds in any language. Each rule of `one_spelling` holds only in its own.
"""

import unicodedata
from collections.abc import Callable
from functools import partial

import regex
import Stemmer  # type: ignore[import-not-found]

from langgap.core.text.languages import base_language
from langgap.core.text.scripts import han_converter, han_script, stated_script

# NFKC alone would turn 10² into 102, 3½ into 31⁄2, and a Chinese comma into a thousands separator.
_POWER = regex.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹⁻])")
_AFTER_NUMBER = regex.compile(r"(?<=\d)(?=[¼-¾⅐-⅞])|(?<=[0-9])，")
_OTHER_DIGIT = regex.compile(r"[^\D0-9]")
_OPTIONAL = regex.compile(
    r"""(?V1x)
    [\p{Default_Ignorable_Code_Point}™®]
    | [\p{Mn}&&[\u0590-\u06ff]] | \N{ARABIC TATWEEL}  # Hebrew and Arabic vowel points.
    """
)
# Capitals are written without the Greek accent, and Russian marks stress only for learners.
_STRESS = regex.compile(r"(?<=[\p{Greek}аеиоуыэюяі]\p{M}?)\u0301|(?<=i)\u0307")
_VARIANTS = str.maketrans(
    {
        **dict.fromkeys("‘’ʼ׳′", "'"),
        **dict.fromkeys("“”„״", '"'),
        **dict.fromkeys("‐‒–−־", "-"),
        **dict.fromkeys("أإآٱ", "ا"),
        **dict(zip("یک٪⁄ёşţ", "يك%/еșț", strict=True)),
    }
)
_TURKIC_CAPITALS = str.maketrans("İI", "iı")


def fold(text: str, language: str = "") -> str:
    """Return the text in lower case, with one form for each letter, digit, quote and dash.

    `language` is a tag without script or region. It matters only where I is the capital of ı.
    """
    if not text.isascii():
        text = _AFTER_NUMBER.sub(" ", _POWER.sub("^", text))
        text = _OPTIONAL.sub("", text.replace("\N{ZERO WIDTH SPACE}", " "))
        text = unicodedata.normalize("NFKC", text.replace("´", "'"))
    if language in ("tr", "az"):
        text = text.translate(_TURKIC_CAPITALS)
    text = text.casefold()
    if text.isascii():
        return text
    text = _STRESS.sub("", unicodedata.normalize("NFD", text))
    text = unicodedata.normalize("NFC", text).translate(_VARIANTS)
    return western_digits(text)


def western_digits(text: str) -> str:
    return _OTHER_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], digit[0])), text)


def new_stemmer(language: str) -> Stemmer.Stemmer | None:
    """Return a stemmer, if the language has one. It is new, as threads cannot share one."""
    try:
        return Stemmer.Stemmer("no" if language in ("nb", "nn") else language)
    except KeyError:
        return None


Rule = Callable[[str], str]


def _letters(pairs: str) -> Rule:
    """Read `жž љlj` as: write ž for ж, and lj for љ."""
    table = str.maketrans({pair[0]: pair[1:] for pair in pairs.split()})
    return lambda text: text.translate(table)


def _sub(pattern: str, replacement: str) -> Rule:
    return partial(regex.sub, pattern, replacement)


def _shifted(first: str, onto: str, count: int) -> Rule:
    return _letters(" ".join(chr(ord(first) + n) + chr(ord(onto) + n) for n in range(count)))


_TONE = r"[\u0300\u0301\u0303\u0309\u0323]"
_VIETNAMESE = (
    partial(unicodedata.normalize, "NFD"),
    _sub(rf"(o(?={_TONE}[ae])|u(?={_TONE}y))({_TONE})(.)", r"\1\3\2"),  # hòa, hoà
    _sub(rf"(?<=\b(?:[hklmst]|qu))y(?={_TONE}?\b)", "i"),  # Mỹ, Mĩ
    partial(unicodedata.normalize, "NFC"),
)
_SERBIAN = _letters(
    "аa бb вv гg дd ђdj еe жž зz иi јj кk лl љlj мm нn њnj оo пp рr сs тt ћć уu фf хh цc чč џdž шš "
    "đdj"
)
_UZBEK = (
    _sub(r"(?<=\b|[аеиоуэюяъь])е", "ye"),
    _letters(
        "аa бb вv гg дd еe жj зz иi йy кk лl мm нn оo пp рr сs тt уu фf хx цts чch шsh ъ' ь эe "
        "юyu яya ўo' қq ғg' ҳh ʻ'"
    ),
)
_DEVANAGARI = (
    _sub(r"(?<=[कखगजफ])\u093c", ""),  # The dot of loanwords. That of ड़ and ढ़ makes another letter.
    _sub(r"ँ|ङ्(?=[क-घ])|ञ्(?=[च-झ])|ण्(?=[ट-ढ])|न्(?=[त-ध])|म्(?=[प-भ])", "ं"),  # हिन्दी, हिंदी
)
# Keyboards differ in which code they give for these. Urdu's ھ, ے and ں are letters of their own.
_PERSIAN = _letters("ىي ہه ۀه ۂه ةه ۃه")
_RULES: dict[str, tuple[Rule, ...]] = {
    "am": (*(_shifted(a[0], a[1], 7) for a in ("ሐሀ", "ኀሀ", "ሠሰ", "ዐአ", "ፀጸ")), _letters("ሃሀ ኣአ")),
    # Final dots are often left out, but in short words they are all that tells على from علي.
    "ar": (_sub(r"(?<=\w{3})(?<!\bال\w\w)ة\b", "ه"), _sub(r"(?<=\w{3})(?<!\bال\w\w)ى\b", "ي")),
    "bn": (_letters("ৎত্"),),
    "de": (_letters("äae öoe üue"),),
    "fr": (_letters("œoe æae"),),
    "ja": (_sub(r"(?<=[ァ-ー]{4})ー(?![ァ-ー])", ""), _letters("ヶケ"), _shifted("ァ", "ぁ", 86)),
    "ml": (_letters("ൺണ് ൻന് ർര് ൽല് ൾള് ൿക്"),),
    "ps": (_PERSIAN, _letters("ګگ")),
    "th": (_sub("เเ", "แ"),),
    "uz": _UZBEK,
    "vi": _VIETNAMESE,
    **dict.fromkeys(("bs", "cnr", "hr", "sr"), (_SERBIAN,)),
    **dict.fromkeys(("da", "nb", "nn", "no"), (_letters("åaa"),)),
    **dict.fromkeys(("fa", "pa", "ur"), (_PERSIAN,)),
    **dict.fromkeys(("hi", "mr", "ne"), _DEVANAGARI),
}


def one_spelling(folded: str, language: str) -> str:
    """Return a text, as `fold` gives it, in one of its language's accepted spellings."""
    if folded.isascii() and base_language(language) != "vi":
        return folded
    if base_language(language) == "zh":
        return _chinese(folded, language)
    for rule in _RULES.get(base_language(language), ()):
        folded = rule(folded)
    return folded


def _chinese(text: str, language: str) -> str:
    if stated_script(language) != "Hant":
        return han_converter("t2s")(text)
    # Simplifying would merge words that its readers tell apart, such as 麵 and 面.
    traditional = han_converter("s2tw")(text) if han_script(text) == "Hans" else text
    return han_converter("t2tw")(traditional).replace("臺", "台")
