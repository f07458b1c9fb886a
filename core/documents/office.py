"""What Word files and slide decks share: their parts, their symbols and what they embed."""

import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from langgap.core.documents.markup import MAX_MARKUP_BYTES, check_markup_size, too_deep
from langgap.core.errors import InputError
from langgap.core.files.text import open_file

# Office 97's container, in which a file with a password is also wrapped.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),  # Of the archive.
    *(ParseError, LookupError, OverflowError, ValueError),  # Of a part.
)
_GRAPHICS = {
    "chart": "a chart",
    "chartex": "a chart",
    "diagram": "SmartArt",
    "ole": "an embedded object",
}
# These fonts draw other signs than the letters that are stored.
_SYMBOLS: dict[str | None, dict[str, str]] = {
    "Symbol": {sign: sign for sign in " !#%&()*+,-./0123456789:;<=>?[]_{|}"}
    | dict(zip(ascii_uppercase, "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ", strict=True))
    | dict(zip(ascii_lowercase, "αβχδεφγηιϕκλμνοπθρστυϖωξψζ", strict=True))
    | {chr(at): sign for at, sign in enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…", 0xA0)}
    | {chr(at): sign for at, sign in enumerate("∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑", 0xD0)},
    "Wingdings": dict(zip(" (*JLlnoqx§¨Øßàçèðûüýþ", " ☎✉☺☹●■☐☐☒▪☐➢←→←→⇨✗✓☒☑", strict=True)),
    "Wingdings 2": dict(zip(" OPQRST£", " ✗✓☒☑☒☒☐", strict=True)),
    "Wingdings 3": {" ": " "},
    "Webdings": {" ": " ", "a": "✓", "r": "✗"},
}


class _Tree(TreeBuilder):
    def doctype(self, *_: str) -> None:
        raise ParseError  # Office writes none, and its entities could unpack past any limit.


class Package:
    """The XML parts of a file, with no namespaces, as the strict format has other ones."""

    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self._path, self._archive = path, archive
        self._members = {each.filename.lower(): each for each in archive.infolist()}
        self._parts: dict[str, Element] = {}
        self._links: dict[str, dict[str, str]] = {}
        self._n_bytes = 0
        self.dropped: list[str] = []

    def part(self, name: str | None) -> Element:
        """Return a part's root, or an empty one where there is no name."""
        if name is None:
            return Element("")
        if name not in self._parts:
            member = self._members[name.lower()]
            self._n_bytes += member.file_size
            check_markup_size(self._path, self._n_bytes)
            if member.compress_type > zipfile.ZIP_DEFLATED:  # Others unpack with no bound.
                raise zipfile.BadZipFile
            parser = XMLParser(target=_Tree())
            with self._archive.open(member) as file:
                parser.feed(file.read(MAX_MARKUP_BYTES))
            root = self._parts[name] = parser.close()
            for element in root.iter():
                element.tag = element.tag.rpartition("}")[2]
                if element.attrib:
                    element.attrib = {_attribute(key): value for key, value in element.items()}
        return self._parts[name]

    def links(self, name: str) -> dict[str, str]:
        """Return the parts that one links to, both by the link's id and by its kind."""
        if name not in self._links:
            folder, file = posixpath.split(name)
            listed = posixpath.join(folder, "_rels", f"{file}.rels")
            self._links[name] = {
                key: posixpath.normpath(
                    posixpath.join("/", folder, unquote(link.attrib["Target"]))
                )[1:]
                for link in self.part(listed if listed.lower() in self._members else None)
                for key in (link.attrib["Id"], link.attrib["Type"].rpartition("/")[2])
            }
        return self._links[name]

    def note_graphic(self, data: Element) -> None:
        if kind := _GRAPHICS.get(data.get("uri", "").rpartition("/")[2]):
            self.dropped.append(kind)

    def symbols(self, text: str, font: str | None) -> str:
        """Return the signs that a font draws for a text."""
        if font not in _SYMBOLS:
            return text
        # The same sign is also stored at U+F000 and up.
        signs = (chr(ord(x) & 0xFF) if "\uf000" <= x <= "\uf0ff" else x for x in text)
        shown = "".join(_SYMBOLS[font].get(x, x if x > "\xff" else "�") for x in signs)
        if "�" in shown:
            self.dropped.append(f"a symbol in {font}")
        return shown


@contextmanager
def open_package(path: Path, program: str) -> Iterator[Package]:
    """Open a file, or say why it cannot be read. A part that is missing counts as damage."""
    with open_file(path) as file:
        if file.read(len(_COMPOUND_FILE)) == _COMPOUND_FILE:
            raise InputError(
                f"{path} is encrypted, or in {program}'s old format. "
                f"Save a copy as {path.suffix.lower()}, without a password."
            )
        try:
            with zipfile.ZipFile(file) as archive:
                yield Package(path, archive)
        except RecursionError:
            raise too_deep(path) from None
        except _DAMAGE:
            raise InputError(
                f"{path} is damaged, or is not a {program} file. Download or save it again."
            ) from None


def _attribute(key: str) -> str:
    space, _, name = key.rpartition("}")
    return f"r:{name}" if space.endswith("relationships") else name


def children(element: Element) -> Iterator[Element]:
    """Yield an element's children. Of two forms of one thing, the newer counts if it has words."""
    for child in element:
        if child.tag != "AlternateContent":
            yield child
        elif len(child):
            has_words = any(each.tag in ("t", "graphicData") for each in child[0].iter())
            yield from children(child[0 if has_words else -1])


def setting(element: Element, path: str, name: str = "val") -> str | None:
    """Return an attribute of the first element on a path, if there is one."""
    found = element.find(path)
    return None if found is None else found.get(name)


def is_on(value: str | None) -> bool:
    return value not in (None, "0", "false", "off")
