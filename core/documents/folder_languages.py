"""Which language each file of a folder is in, and which files are translations of one page."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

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
# Site generators keep a translation under other such folders than its original.
_CONTAINER = re.compile(
    r"i18n|l10n|lang(uage)?s?|locales?|translations?|docs|current|docusaurus-plugin-content-docs"
)

Key = tuple[str, ...]  # A page's path, spelt alike in all its languages.
Page = dict[str, list[Document]]  # By language. One may have it in several formats.


@dataclass(frozen=True)
class Folder:
    """A folder's documents, each with its language settled and its passages knowing their file."""

    path: Path
    language: str | None  # The documents' language, if any file shows one.
    pages: list[Page]
    copies: list[str]  # The files that lie among translations, but are not translated.
    sha256: str  # Of all its files' names and contents.

    @property
    def originals(self) -> list[Document]:
        """The files in the documents' language."""
        return [each for each in self.all_searched if each.language == self.language]

    @property
    def all_searched(self) -> list[Document]:
        return sorted((each for page in self.pages for each in self.searched(page)), key=_path)

    def searched(self, page: Page) -> list[Document]:
        """Return a page in the documents' language, or else in those that it has."""
        return page.get(self.language or "") or [each for own in page.values() for each in own]

    def as_one(self) -> Document:
        """Return all that is searched as one document."""
        pages = tuple(page for each in self.all_searched for page in each.pages)
        return Document(self.path, self.sha256, pages, (), TextLanguage(stated=self.language))


def version_in(page: Page, language: str) -> list[Document]:
    """Return a page's files in a language, if it has any."""
    return page.get(find_language(language, [*filter(None, page)]) or "?", [])


def sort_by_language(
    folder: Path, documents: Collection[Document], wanted: str | None, cache: Cache
) -> Folder:
    """Pair a folder's files. The documents' language is `wanted`, if any file is in that."""
    files = [_File(folder, each, cache) for each in documents if each.pages]
    _find_places(files)
    home = _home_language(files, wanted) or ""
    pages: list[Page] = []
    copies: list[_File] = []
    for versions in map_reduce(files, lambda each: each.key).values():
        in_place = [each for each in versions if not each.is_misplaced]
        languages = {each: each.language_beside(home) for each in versions}
        taken = {languages[each] for each in in_place}
        kept = [each for each in versions if each in in_place or languages[each] not in taken]
        copies += [each for each in versions if each not in kept]
        page = map_reduce(kept, languages.__getitem__)
        # Of en-GB and en-US, one is the documents' English and the other its translation.
        alike = [tag for tag in page if home and tag and is_written_alike(tag, home)]
        if alike and home not in page:
            page[home] = page.pop(find_language(home, alike) or alike[0])
        pages.append({tag: [each.settled(tag) for each in own] for tag, own in page.items()})
    sha256 = fingerprint(sorted((each.name, each.document.sha256) for each in files))
    return Folder(folder, home or None, pages, [each.name for each in copies], sha256)


class _Place(NamedTuple):
    """A part of a path that reads as a language. `hr` and `it` may well be departments."""

    language: str
    scope: Key  # The folder that it names, or nothing for the ending of a file's name.
    key: Key  # What is left without it.


class _File:
    def __init__(self, folder: Path, document: Document, cache: Cache) -> None:
        self.document = document
        path = document.path
        inside = path != folder and path.is_relative_to(folder)
        relative = path.relative_to(folder) if inside else Path(path.name)
        self.name = relative.as_posix()
        self._folders = tuple(map(str.casefold, relative.parent.parts))
        self._words = tuple(re.findall(r"[^\s._()\[\]-]+", relative.stem.casefold()))
        self.key = _key(self._folders, self._words)
        self.place: str | None = None
        key = f"language:{path.suffix.lower()}:{document.sha256}"
        self.found: str | None = cache.remember(key, self._detect) or None

    @cached_property
    def _prose(self) -> str:
        pages = self.document.pages
        sample = pages[:: max(1, len(pages) // _SAMPLED_PAGES)]
        starts = (page.text[: _SAMPLED_CHARS // len(sample)] for page in sample)
        return " ".join(sentence for text in starts for sentence in prose(text))

    def _detect(self) -> str:
        found = detect_language(self._prose) or ""
        return "zh-Hant" if found == "zh" and han_script(self._prose) == "Hant" else found

    def places(self) -> Iterator[_Place]:
        folders, words = self._folders, self._words
        for n, name in enumerate(folders):
            if language := _language_of(name):
                rest = _key((*folders[:n], *folders[n + 1 :]), words)
                yield _Place(language, folders[: n + 1], rest)
        for n in range(min(3, len(words)), 0, -1):
            if language := _language_of("-".join(words[-n:])):
                yield _Place(language, (), _key(folders, words[:-n]))

    def may_be_in(self, language: str) -> bool:
        """Return whether its text leaves that open."""
        if not self.found or is_taken_for(language, base_language(self.found)):
            return True
        is_other_script = script_of(self.found) not in ("Latn", script_of(language))
        return not (is_other_script and script_of(language) == "Latn") and not other_language(
            self._prose, language
        )

    @cached_property
    def claimed(self) -> str | None:
        """The language of its front matter or its place. A copied file may keep either."""
        claims = filter(None, (self.document.written_in.stated, self.place))
        claim = next(filter(self.may_be_in, claims), None)
        if claim and self.place and base_language(claim) == base_language(self.place):
            claim = max(claim, self.place, key=len)  # pt-BR says more than pt.
        return self.found if claim == "zh" and self.found == "zh-Hant" else claim

    @property
    def is_misplaced(self) -> bool:
        return self.place is not None and not self.may_be_in(self.place)

    def language_beside(self, home: str) -> str:
        """Return its language. A text that leaves a doubt is in the documents' own."""
        is_other_chinese = {home, self.found} == {"zh", "zh-Hant"}
        is_home = home and self.may_be_in(home) and not is_other_chinese
        return self.claimed or (home if is_home else self.found) or home

    def settled(self, language: str) -> Document:
        written_in = TextLanguage(stated=language or None)
        pages = (replace(e, file=self.name, written_in=written_in) for e in self.document.pages)
        return replace(self.document, pages=tuple(pages), written_in=written_in)


def _find_places(files: list[_File]) -> None:
    """Give each file the first of its places that the text of the files there bears out."""
    by_key = map_reduce(files, lambda each: each.key)
    # `how-to-de` is German before it is the Tongan of Germany.
    places = {e: sorted(e.places(), key=lambda p: not can_identify(p.language)) for e in files}
    for each, own in places.items():
        for place in own:
            by_key[place.key] = [*by_key.get(place.key, []), each]

    def bears_out(file: _File, place: _Place) -> bool | None:
        if can_identify(place.language):
            return is_taken_for(place.language, base_language(file.found)) if file.found else None
        # `api` and `dev` are such languages too, so it takes the same page in another language.
        twins = {each.found for each in by_key[place.key]} - {file.found, None}
        return bool(twins) and file.found != ENGLISH and file.may_be_in(place.language)

    signs = map_reduce(
        ((each, place) for each, own in places.items() for place in own),
        lambda pair: pair[1][:2],
        lambda pair: bears_out(*pair),
        set,
    )
    for each, own in places.items():
        for place in own:
            if True in signs[place[:2]] or signs[place[:2]] == {None}:
                each.place, each.key = place.language, place.key
                break


def _home_language(files: list[_File], wanted: str | None) -> str | None:
    amounts = _amounts(files)
    if wanted and any(is_written_alike(wanted, each) for each in amounts):
        return wanted
    outside = _amounts(each for each in files if not each.place)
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


def _key(folders: Key, words: Key) -> Key:
    return (*(name for name in folders if not _CONTAINER.fullmatch(name)), "-".join(words))


def _path(document: Document) -> Path:
    return document.path


@cache
def _language_of(name: str) -> str | None:
    try:
        return language_code(name.replace("_", "-"))
    except InputError:
        return None
