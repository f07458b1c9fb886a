"""Writing systems: which a language uses, and how much their letters say."""

from collections.abc import Callable
from functools import cache, partial
from importlib.resources import files
from xml.etree import ElementTree

import langcodes
import regex

from langgap.core.text.languages import base_language, script_of

_MIXED = {
    "Hans": ("Hani",),
    "Hant": ("Hani",),
    "Jpan": ("Hani", "Hira", "Kana"),
    "Kore": ("Hang", "Hani"),
}
# How many letters of English one letter stands for, roughly.
_WEIGHTS = {
    "Hani": 3.3,
    "Hang": 2.2,
    "Ethi": 1.6,
    "Hebr": 1.35,
    "Hira": 1.3,
    "Kana": 1.3,
    "Arab": 1.15,
}
_LETTER = regex.compile(r"\p{L}")
_UNSPOKEN = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
_UNSPOKEN_ASCII = bytes(code for code in range(128) if not chr(code).isalnum())


def has_letters(text: str) -> bool:
    return bool(_LETTER.search(text))


@cache
def scripts_of(language: str) -> tuple[str, ...]:
    """Return the ISO 15924 codes of the scripts in which a language is usually written."""
    script = script_of(language)
    return _MIXED.get(script, (script,))


def stated_script(language: str) -> str | None:
    """Return the script that a tag names. For Chinese, a region names one too."""
    tag = langcodes.get(language)
    return tag.maximize().script if tag.language == "zh" and tag.territory else tag.script


@cache
def accepted_scripts(language: str) -> tuple[str, ...]:
    """Return all the scripts that CLDR calls usual for a language, unless its tag names one."""
    tag = langcodes.get(language)
    if tag.script:
        return scripts_of(language)
    listed = _usual_scripts().get(tag.language or "", [])
    return (*scripts_of(language), *(part for s in listed for part in _MIXED.get(s, (s,))))


def is_romanised(language: str) -> bool:
    """Return whether a tag asks for Latin letters where they are not usual, as hi-Latn does."""
    is_latin = langcodes.get(language).script == "Latn"
    return is_latin and "Latn" not in accepted_scripts(base_language(language))


def han_script(text: str) -> str | None:
    """Return Hans or Hant, if the characters of a text that only one of them has show which."""
    scripts = list(map(_only_script, letters_in(text, "Hani")))
    simplified, traditional = scripts.count("Hans"), scripts.count("Hant")
    return (
        "Hans" if simplified > 2 * traditional else "Hant" if traditional > 2 * simplified else None
    )


@cache
def _only_script(character: str) -> str | None:
    """OpenCC also converts characters that both scripts have, such as 后. Both sets hold those."""
    for script, conversion, other_set in (("Hans", "s2t", "big5"), ("Hant", "t2s", "gb2312")):
        if (
            not is_encodable(character, other_set)
            and han_converter(conversion)(character) != character
        ):
            return script
    return None


@cache
def han_converter(name: str) -> Callable[[str], str]:
    """Return one of OpenCC's conversions between the ways to write Chinese."""
    from opencc import OpenCC

    converter = OpenCC(name)
    return partial(regex.sub, r"\p{Han}+", lambda run: converter.convert(run[0]))


def is_in_other_script(text: str, language: str) -> bool:
    """Return whether a text in a language is not in the script that the language's tag names."""
    script = stated_script(language)
    if script in ("Hans", "Hant"):
        return han_script(text) not in (None, script)
    return bool(script) and not is_written_in(text, *scripts_of(language))


def is_written_in(text: str, *scripts: str) -> bool:
    """Return whether at least a quarter of a text's letters belong to the scripts."""
    return 4 * len(letters_in(text, *scripts)) >= len(_LETTER.findall(text))


def is_encodable(character: str, encoding: str) -> bool:
    return bool(character.encode(encoding, "ignore"))


def letters_in(text: str, *scripts: str) -> str:
    """Return a text's letters and marks that belong to any of the scripts."""
    return "".join(_runs(scripts).findall(text))


def length(text: str) -> int:
    """Return about how many letters and digits the same text would take in English."""
    # Bytes are rid of spaces and the like far sooner than the pattern could do that.
    rest = text.encode(errors="ignore").translate(None, _UNSPOKEN_ASCII).decode()
    spoken = rest if rest.isascii() else _UNSPOKEN.sub("", rest)
    if spoken.isascii():
        return len(spoken)
    extra = sum(len(letters_in(spoken, script)) * (w - 1) for script, w in _WEIGHTS.items())
    return round(len(spoken) + extra)


@cache
def _usual_scripts() -> dict[str, list[str]]:
    data = files("language_data") / "data" / "supplementalData.xml"
    return {
        entry.attrib["type"]: entry.get("scripts", "").split()
        for entry in ElementTree.fromstring(data.read_bytes()).iterfind("languageData/language")
        if "alt" not in entry.attrib
    }


@cache
def _runs(scripts: tuple[str, ...]) -> regex.Pattern[str]:
    members = "".join(rf"\p{{Script={script}}}" for script in scripts)
    try:
        return regex.compile(rf"(?V1)[[{members}]&&[\p{{L}}\p{{M}}]]+")
    except regex.error:
        # ISO 15924 also names styles of a script, such as Fraktur, which Unicode does not.
        return regex.compile(r"[\p{L}\p{M}]+")
