"""Which language each file of a folder is in, and which files are translations of one page."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import NamedTuple

import langcodes
from more_itertools import map_reduce

from langgap.core.calls.cache import Cache
from langgap.core.documents.document import Document, TextLanguage
from langgap.core.errors import InputError
from langgap.core.files.digest import fingerprint
from langgap.core.text.language_id import (
    can_identify,
    detect_language,
    is_taken_for,
    other_language,
)
from langgap.core.text.languages import (
    ENGLISH,
    base_language,
    find_language,
    is_written_alike,
    language_code,
    script_of,
)
from langgap.core.text.prose import prose
from langgap.core.text.scripts import han_script, length

_SAMPLED_PAGES, _SAMPLED_CHARS = 10, 6000
_CLEAR = 2 / 3  # Of the text.
_FEWEST_LETTERS = 50
_STRAY = 0.1  # Of the commonest language's text. A README or a licence has less.
_WORD = re.compile(r"[^\s._()\[\]-]+")
_TAG_OR_NAME = re.compile(r"[a-z]{2,3}( [a-z]{4})?( [a-z]{2}| \d{3})?|[^\s\d]{2,}")
_HEADING = re.compile(r"(?m)^#+ .*")
# Site generators keep a translation under other such folders than its original.
_CONTAINER = re.compile(
    r"^docusaurus plugin content |\b(i18n|l10n|lang(uage)?s?|locales?|translations?"
    r"|(versioned )?docs|current|src|pages)$"
)

Page = dict[str, Document]  # By language.
Words = tuple[str, ...]  # Those of each folder of a path, and last of its file's name.


@dataclass(frozen=True)
class Folder:
    """A folder's documents, each with its language settled and its passages knowing their file."""

    path: Path
    language: str | None  # The documents' language, if any file shows one.
    pages: list[Page]
    unpaired: frozenset[Path]  # Their place marks them as translations, but of no known original.
    copies: list[str]  # The files that lie among translations, but are not translated.
    sha256: str  # Of all its files' names and contents.

    @property
    def all_searched(self) -> list[Document]:
        found = (each for page in self.pages for each in self.searched(page))
        return sorted(found, key=attrgetter("path"))

    def searched(self, page: Page) -> list[Document]:
        """Return a page in the documents' language, or else in those that it has."""
        original = page.get(self.language or "")
        return [original] if original else list(page.values())

    def share_in(self, language: str) -> float:
        return sum(bool(version_in(page, language)) for page in self.pages) / (len(self.pages) or 1)

    def as_one(self) -> Document:
        """Return all that is searched as one document."""
        pages = tuple(page for each in self.all_searched for page in each.pages)
        return Document(self.path, self.sha256, pages, (), TextLanguage(stated=self.language))


def version_in(page: Page, language: str) -> Document | None:
    return page.get(find_language(language, [*filter(None, page)]) or "?")


def sort_by_language(
    folder: Path, documents: Collection[Document], wanted: str | None, cache: Cache
) -> Folder:
    """Pair a folder's files. The documents' language is `wanted`, if any file is in that."""
    files = [_File(folder, each, cache) for each in documents if each.pages]
    sha256 = fingerprint(sorted((each.name, each.document.sha256) for each in files))
    _find_places(files)
    home = _home_language(files, wanted) or ""
    copies = _copies(files, home)
    languages = {each: each.language_beside(home) for each in files if each not in copies}
    pages = _pair(languages, home)
    settled = [{tag: e.settled(tag) for tag, e in page.items()} for page in pages]
    placed = (e for page in pages if home not in page for e in page.values() if e.place)
    unpaired = frozenset(each.document.path for each in placed)
    return Folder(folder, home or None, settled, unpaired, sorted(e.name for e in copies), sha256)


class _Place(NamedTuple):
    """A part of a path that reads as a language. `hr` and `it` may well be departments."""

    language: str
    words: Words  # What is left without it.
    is_plain: bool  # It is a whole folder's name, for a language that a text can be shown to be in.


class _File:
    def __init__(self, folder: Path, document: Document, cache: Cache) -> None:
        self.document = document
        path = document.path
        inside = path != folder and path.is_relative_to(folder)
        relative = path.relative_to(folder) if inside else Path(path.name)
        self.name = relative.as_posix()
        names = (unicodedata.normalize("NFC", e) for e in (*relative.parent.parts, relative.stem))
        self.words = tuple(" ".join(_WORD.findall(name.casefold())) for name in names)
        self.places = list(_places(self.words))
        self.place: str | None = None
        key = f"language:{path.suffix.lower()}:{document.sha256}"
        self.found: str | None = cache.remember(key, self._detect) or None

    @cached_property
    def body(self) -> str:
        return _HEADING.sub("", "\n\n".join(page.text for page in self.document.pages))

    @cached_property
    def _prose(self) -> str:
        pages = self.document.pages
        sample = pages[:: max(1, len(pages) // _SAMPLED_PAGES)]
        starts = (_HEADING.sub("", page.text[: _SAMPLED_CHARS // len(sample)]) for page in sample)
        return " ".join(sentence for text in starts for sentence in prose(text))

    def _detect(self) -> str:
        found = detect_language(self._prose) or ""
        return "zh-Hant" if found == "zh" and han_script(self._prose) == "Hant" else found

    def likenesses(self) -> list[Words]:
        """Return what it may share with its original, the most exact first."""
        exact = [("suffix", *self.words, self.document.path.suffix.lower()), ("", *self.words)]
        return [*exact, *_loose_keys(self.words)]

    def is_found_in(self, language: str) -> bool:
        if not can_identify(language):  # Its text passes for a neighbour's.
            has_prose = length(self._prose) >= _FEWEST_LETTERS
            return self.found != ENGLISH and has_prose and self.may_be_in(language)
        return is_taken_for(language, base_language(self.found or ""))

    def may_be_in(self, language: str) -> bool:
        """Return whether its text leaves that open."""
        if not self.found or is_taken_for(language, base_language(self.found)):
            return True
        if script_of(language) == "Latn" != script_of(self.found):
            return False  # However many names and terms it has in Latin letters.
        return not other_language(self._prose, language)

    @cached_property
    def claimed(self) -> str | None:
        """The language of its front matter or its place. A copied file may keep the first."""
        stated, place = self.document.written_in.stated, self.place
        claim = stated if stated and self.may_be_in(stated) else place
        if claim and place and (base_language(claim) == base_language(place) or not self.found):
            claim = max(place, claim, key=len)  # pt-BR says more than pt.
        return self.found if claim == "zh" and self.found == "zh-Hant" else claim

    def language_beside(self, home: str) -> str:
        """Return its language. A text that leaves a doubt is in the documents' own."""
        if self.claimed:
            return self.claimed
        is_other_chinese = {home, self.found} == {"zh", "zh-Hant"}
        is_home = home and self.may_be_in(home) and not is_other_chinese
        return home if is_home else self.found or home

    def settled(self, language: str) -> Document:
        written_in = TextLanguage(stated=language or None)
        pages = (replace(e, file=self.name, written_in=written_in) for e in self.document.pages)
        return replace(self.document, pages=tuple(pages), written_in=written_in)


def _pair(languages: dict[_File, str], home: str) -> list[dict[str, _File]]:
    """Give each translation to the one original that its path fits best, or else a page."""
    # Of en-GB and en-US, one is the documents' English and the other its translation.
    alike = sorted(
        {tag for tag in languages.values() if tag and is_written_alike(tag, home or "und")}
    )
    main = find_language(home, alike) or alike[0] if alike else home
    firsts = [e for e, tag in languages.items() if tag == main or (tag in alike and not e.place)]
    pages: list[dict[str, _File]] = []
    by_likeness: dict[Words, list[dict[str, _File]]] = defaultdict(list)

    def add(file: _File, language: str) -> None:
        pages.append({language: file})
        for each in file.likenesses():
            by_likeness[each].append(pages[-1])

    for file in firsts:
        add(file, home)
    rest = sorted(languages.keys() - firsts, key=lambda e: (languages[e] not in alike, e.name))
    for file in rest:
        tag, fitting = languages[file], (by_likeness[each] for each in file.likenesses())
        page = next((own[0] for own in fitting if len(own) == 1 and tag not in own[0]), None)
        if page and file.place:
            page[tag] = file
        else:
            add(file, home if tag in alike else tag)
    return pages


def _places(path: Words) -> Iterator[_Place]:
    """Yield each run of a few words that names a language or a country, the longest first."""
    for size in (3, 2, 1):
        for n, name in enumerate(path):
            words = name.split()
            for start in range(len(words) - size + 1):
                rest = " ".join([*words[:start], *words[start + size :]])
                is_folder = not rest and n < len(path) - 1
                left = (*path[:n], *([] if is_folder else [rest]), *path[n + 1 :])
                language, of_country = _languages_of(" ".join(words[start : start + size]))
                if language:
                    yield _Place(language, left, is_folder and can_identify(language))
                if of_country:
                    yield _Place(of_country, left, False)


def _find_places(files: list[_File]) -> None:
    """Give each file the place that its text bears out, and take that out of its path.

    Unless the place is plain, it also takes the same page in another language.
    """
    offers = ((e, own) for e in files for own in (e.words, *(place.words for place in e.places)))
    found = map_reduce(
        ((key, each.found) for each, words in offers for key in _loose_keys(words)),
        itemgetter(0),
        itemgetter(1),
        set,
    )

    def is_borne_out(file: _File, place: _Place) -> bool:
        no_signs = {file.found} if can_identify(place.language) else {file.found, None}
        twins = (found[key] - no_signs for key in _loose_keys(place.words))
        is_stated = file.document.written_in.stated == place.language and not file.found
        return (place.is_plain or any(twins)) and (is_stated or file.is_found_in(place.language))

    def order(place: _Place) -> tuple[bool, bool]:
        # `how-to-de` is German before it is the Tongan of Germany.
        return not place.is_plain, not can_identify(place.language)

    sure = {e: [p for p in sorted(e.places, key=order) if is_borne_out(e, p)] for e in files}
    shown = {(own[0].language, own[0].is_plain) for own in sure.values() if own}
    for each, own in sure.items():
        # A short page, or one full of names, goes with the others in its place.
        usual = (p for p in each.places if (p.language, p.is_plain) in shown)
        likely = (p for p in usual if each.may_be_in(p.language))
        paired = (p for p in likely if p.is_plain or not each.found)
        if place := next(iter(own), None) or next(paired, None):
            each.place, each.words = place.language, place.words


def _copies(files: list[_File], home: str) -> set[_File]:
    """Return the files in another language's place that only repeat their originals' text."""
    homely = (e for e in files if not e.place or (home and is_written_alike(e.place, home)))
    by_key = map_reduce(
        ((k, e) for e in homely for k in _loose_keys(e.words)), itemgetter(0), itemgetter(1)
    )

    def is_copy(file: _File, place: _Place) -> bool:
        twins = (each for key in _loose_keys(place.words) for each in by_key.get(key, ()))
        return any(each is not file and each.body.split() == file.body.split() for each in twins)

    # The `pro` of `kettle-pro` is a language too, and its page may differ only in its title.
    shown = {each.place for each in files}
    return {
        each
        for each in files
        for place in each.places
        if (place.is_plain or place.language in shown)
        and not (home and is_written_alike(each.place or place.language, home))
        and each.body.strip()
        and is_copy(each, place)
    }


def _home_language(files: list[_File], wanted: str | None) -> str | None:
    amounts = _amounts(files)
    if wanted and any(is_written_alike(wanted, each) for each in amounts):
        return wanted
    outside = _amounts(each for each in files if not each.place)
    if outside.total() < _STRAY * max(amounts.values(), default=0):
        amounts, outside = amounts - outside, Counter()
    for language, amount in outside.most_common(1):
        if amount > _CLEAR * outside.total():
            return language
    if any(base_language(each) == ENGLISH for each in amounts):
        return ENGLISH
    return next((language for language, _ in amounts.most_common()), None)


def _amounts(files: Iterable[_File]) -> Counter[str]:
    """Return how much text each language has."""
    amounts: Counter[str] = Counter()
    for each in files:
        if language := each.claimed or each.found:
            amounts[language] += sum(length(page.text) for page in each.document.pages)
    return amounts


def _loose_keys(path: Words) -> list[Words]:
    """Return a path without a site's own folders, and then with only its article's number."""
    *folders, name = path
    kept = tuple(filter(None, (_CONTAINER.sub("", each) for each in folders)))
    number = re.match(r"\d{5,}\b", name)
    return [("loose", *kept, name), *([("number", *kept, number[0])] if number else [])]


@cache
def _languages_of(words: str) -> tuple[str | None, str | None]:
    """Return the language that some words name, and that of the country whose code they are."""
    language = of_country = None
    with suppress(InputError):
        language = language_code(words.replace(" ", "-")) if _TAG_OR_NAME.fullmatch(words) else None
    if len(words) == 2 and langcodes.tag_is_valid(tag := f"und-{words}"):
        usual = langcodes.get(tag).maximize()
        of_country = f"{usual.language}-{usual.territory}"
    return language, of_country
