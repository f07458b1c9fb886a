"""Read users' documents."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import NotRequired, TypedDict

from langgap.core.calls.cache import Cache
from langgap.core.documents.document import Document, Heading, TextLanguage, as_pages
from langgap.core.documents.layout import in_order
from langgap.core.documents.paragraphs import page_texts, without_margins
from langgap.core.documents.sheet import MAX_PAGE_BYTES, MAX_PAGE_GLYPHS, Fault, Sheet, name_pages
from langgap.core.errors import InputError
from langgap.core.files.digest import file_sha256, library_version
from langgap.core.files.text import open_file, read_text

_TEXT_SUFFIXES = {"", ".txt", ".text"}
# By suffix: the reader, which is imported when it is needed, and the library that parses for it.
_READERS = {
    ".docx": ("word:read_word", "selectolax"),
    ".pptx": ("slides:read_slides", "selectolax"),
    **dict.fromkeys([".csv", ".tsv", ".xlsx"], ("faq:read_faq", "openpyxl")),
    **dict.fromkeys([".html", ".htm", ".xhtml"], ("markup:read_html", "selectolax")),
    **dict.fromkeys([".md", ".markdown", ".mdx"], ("markdown:read_markdown", "markdown-it-py")),
}
SUFFIXES = {".pdf", *_READERS, *filter(None, _TEXT_SUFFIXES)}
KINDS = "PDF, Word (.docx), PowerPoint (.pptx), Excel (.xlsx), CSV, HTML, text and Markdown"
_OCR = "Run the file through OCR, such as ocrmypdf"
PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".heic"}
_PICTURE_REMEDY = f"If it shows text: {_OCR}, which makes a PDF of it."
_FAULTS: dict[Fault, str] = {
    "scanned": f"only a picture, perhaps a scan, so left out. If it shows text: {_OCR} --redo-ocr.",
    "stamped": "a picture with a few words, of which only those are read. If it shows more text: "
    f"{_OCR} --redo-ocr.",
    "unmappable": f"the fonts do not say which letters they draw, so left out. {_OCR} --force-ocr.",
    "gaps": f"some letters are lost, as a font does not say what they are. {_OCR} --force-ocr.",
    "broken": "damaged, so left out. Download or export the file again.",
    "oversized": f"over the limit of {MAX_PAGE_GLYPHS:,} glyphs or {MAX_PAGE_BYTES // 2**20} MiB "
    "of drawing on a page, or far more than a file of this size holds, so left out. "
    "Save the text as .txt.",
}


class _Content(TypedDict):
    """What a file holds, page by page. It is cached and names no path, as the file may move."""

    pages: list[tuple[str, list[Heading]]]
    faults: NotRequired[list[Fault | None]]
    dropped: NotRequired[list[str]]
    language: NotRequired[str | None]


def read_documents(paths: Sequence[Path], cache: Cache) -> dict[Path, Document]:
    """Return every path's document. What cannot be read is named in its `problems`."""
    documents: dict[Path, Document] = {}
    unread: dict[Path, str] = {}
    for path in dict.fromkeys(paths):
        sha256 = ""
        try:
            sha256 = file_sha256(path)
            if not _is_pdf(path):
                documents[path] = _document(path, sha256, _read_other(path, sha256, cache))
            elif content := cache.recall(_pdf_key(sha256)):
                documents[path] = _document(path, sha256, content)
            else:
                unread[path] = sha256
        except InputError as error:
            documents[path] = Document(path, sha256, (), (str(error),))
    if unread:
        documents |= _read_pdfs(unread, cache)
    return {path: documents[path] for path in paths}


def _is_pdf(path: Path) -> bool:
    with open_file(path) as file:
        return path.suffix.lower() == ".pdf" or file.read(5) == b"%PDF-"


def _pdf_key(sha256: str) -> str:
    return f"pdf:{library_version('pdfminer.six')}:{sha256}"


def _read_other(path: Path, sha256: str, cache: Cache) -> _Content:
    """Read a file that is no PDF."""
    suffix = path.suffix.lower()
    if suffix in _TEXT_SUFFIXES:
        return _Content(pages=[(text.strip(), []) for text in read_text(path).split("\f")])
    if suffix not in _READERS:
        remedy = "Save it as PDF, .docx, .pptx, .xlsx, .csv, .html, .txt or .md."
        raise InputError(
            f"{path}: {path.suffix} files are not supported. "
            + (_PICTURE_REMEDY if suffix in PICTURE_SUFFIXES else remedy)
        )
    reader, library = _READERS[suffix]
    key = f"{suffix}:{library_version(library)}:{library_version('selectolax')}:{sha256}"
    content: _Content = cache.remember(
        key, lambda: resolve_name(f"{__package__}.{reader}")(path)._asdict()
    )
    return content


def _read_pdfs(hashes: dict[Path, str], cache: Cache) -> dict[Path, Document]:
    from langgap.core.documents.pdf import PageRange, count_pages, read_ranges, split_into_ranges

    documents: dict[Path, Document] = {}
    unread: dict[str, list[PageRange]] = {}
    for path, sha256 in hashes.items():
        try:
            if sha256 not in unread:
                unread[sha256] = split_into_ranges(path, count_pages(path))
        except InputError as error:
            documents[path] = Document(path, sha256, (), (str(error),))
    contents: dict[str, _Content] = {}
    with closing(read_ranges([each for ranges in unread.values() for each in ranges])) as results:
        for sha256, ranges in unread.items():
            sheets = [sheet for _ in ranges for sheet in next(results)]
            contents[sha256] = cache.remember(_pdf_key(sha256), partial(_lay_out, sheets))
    return documents | {
        path: _document(path, sha256, contents[sha256])
        for path, sha256 in hashes.items()
        if sha256 in contents
    }


def _lay_out(sheets: list[Sheet]) -> _Content:
    bodies = without_margins([sheet.lines for sheet in sheets])
    texts = page_texts([in_order(lines) for lines in bodies])
    # A scan may have a page number stamped on it.
    texts = [
        "" if sheet.has_picture and text.isdecimal() else text
        for sheet, text in zip(sheets, texts, strict=True)
    ]
    return _Content(pages=[(text, []) for text in texts], faults=list(map(_fault, sheets, texts)))


def _fault(sheet: Sheet, text: str) -> Fault | None:
    is_bare = sheet.has_picture and not text and sheet.fault in (None, "stamped")
    return "scanned" if is_bare else sheet.fault


def _document(path: Path, sha256: str, content: _Content) -> Document:
    language = TextLanguage([text for text, _ in content["pages"]], content.get("language"))
    pages = tuple(as_pages(content["pages"], language, are_slides=path.suffix.lower() == ".pptx"))
    faulty: dict[Fault, list[int]] = defaultdict(list)
    for page, fault in enumerate(content.get("faults", []), 1):
        if fault:
            faulty[fault].append(page)
    problems = [
        f"{path}, {name_pages(numbers)}: {_FAULTS[fault]}" for fault, numbers in faulty.items()
    ]
    if dropped := content.get("dropped"):
        problems.append(
            f"{path}: read without {'; '.join(dropped)}. If that matters, add its words as text."
        )
    if not pages and not problems:
        problems.append(f"{path} holds no text. Check that it is the right file.")
    return Document(path, sha256, pages, tuple(problems), language)
