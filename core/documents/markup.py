"""Turn HTML and Word files into paragraphs, lists and tables."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import mammoth
from selectolax.lexbor import LexborHTMLParser, LexborNode

from langgap.core.documents.document import Heading
from langgap.core.errors import InputError
from langgap.core.files.text import open_file, read_text

MAX_MARKUP_BYTES = 32 * 2**20

_OF_CONTENT = ":is(main, article, section, blockquote, [role=main]) *"
# Hidden elements stay, since a list of questions hides each answer until it is clicked.
_DROPPED = f"""
    script, style, noscript, svg, iframe, noframes, rt, rp, del, nav, title, .footnote-backref,
    [role=navigation], [role=search], [role=contentinfo],
    :is(div, ul, ol):is(.nav, .navbar, .navigation, .breadcrumb, .breadcrumbs, #nav, #navigation),
    footer:not({_OF_CONTENT}),
    :is(header, [role=banner]):not({_OF_CONTENT}) a:not(h1 *, :has(h1))
"""
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = re.compile(
    "address|article|aside|blockquote|button|caption|center|d[dlt]|details|dialog|div|fieldset|"
    "figcaption|figure|footer|form|header|hr|legend|li|main|option|p|section|summary|table|t[dhr]"
)
_NESTING = re.compile(r"(?i)<(/?)(?:article|blockquote|center|div|ol|section|span|ul)\b")
# In XHTML and JSX these are empty. Read as HTML, they would hold the rest of the page.
_SELF_CLOSED = re.compile(r"(?i)<(?!br)([a-z][\w:-]*+)((?:\s[^<>]*)?(?<=[\s\"'])|)/>")
_DEEPEST_PARSED = 20_000
_BREAK = "\N{PARAGRAPH SEPARATOR}"
# A heading's # while the text is put together, to tell it from any other. No parsed text holds it.
_MARK = "\0"
_MARKED_HEADING = re.compile(rf"(?m)^(?:(?:-|\d+\.) )*({_MARK}+) (.*)")
_PERMALINK = " ¶\u200b"  # Generators of sites end a heading with a link to it.
_WIDE = "[\u3001-\u30ff\u3400-\u9fff\uff01-\uff60]"
_WRAPPED = re.compile(rf"(?<={_WIDE})\n[ \t]*(?={_WIDE})")  # Chinese and Japanese get no space.
_RAISED = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
_MOST_COLUMNS = 100
_MOST_REPEATED = 200  # Characters of a cell that each further row of its span repeats.

# Word 97's container, in which a .docx with a password is also wrapped.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_STYLES = """
p[style-name='Title'] => h1:fresh
br[type='page'] => br
br[type='column'] => br
p[style-name^='toc '] => !
"""


class Reading(NamedTuple):
    """What a reader makes of a file."""

    pages: list[tuple[str, list[Heading]]]
    dropped: list[str]  # What a person would see in the file, and the text lacks.
    language: str | None = None  # As the file states it.


def read_html(path: Path) -> Reading:
    """Return a web page's text, and the headings in it."""
    check_markup_size(path, path.stat().st_size)
    return Reading([html_text(path, read_text(path))], [])


def read_word(path: Path) -> Reading:
    """Read a Word file by way of HTML."""
    with open_file(path) as file:
        opening = file.read(len(_COMPOUND_FILE))
        if not opening:
            return Reading([], [])
        if opening == _COMPOUND_FILE:
            raise InputError(
                f"{path} is encrypted, or in Word's old format. "
                "Save a copy as .docx, without a password."
            )
        try:
            with zipfile.ZipFile(file) as archive:
                parts = (e for e in archive.infolist() if e.filename.endswith((".xml", ".rels")))
                check_markup_size(path, sum(part.file_size for part in parts))
            converted = mammoth.convert_to_html(
                file,
                style_map=_STYLES,
                include_embedded_style_map=False,
                convert_image=lambda _: [],
            )
        except InputError:
            raise
        except Exception:  # On a damaged file, mammoth raises errors of every kind.
            raise InputError(
                f"{path} is damaged, or is not a Word file. Download or save it again."
            ) from None
    return Reading([html_text(path, converted.value)], [])


def check_markup_size(path: Path, n_bytes: int, limit: int = MAX_MARKUP_BYTES) -> None:
    if n_bytes > limit:
        raise InputError(
            f"{path} holds more than the limit of {limit // 2**20} MiB of text and "
            "markup. Split it, or save it as PDF or .txt."
        )


def too_deep(path: Path) -> InputError:
    return InputError(
        f"{path} nests its elements too deeply. Close its tags, or save it as PDF or .txt."
    )


def html_text(path: Path, markup: str) -> tuple[str, list[Heading]]:
    """Return the text that some HTML shows, and the headings in it."""
    # The parser's time grows with the square of the depth.
    depths = accumulate(-1 if is_end else 1 for is_end in _NESTING.findall(markup))
    if max(depths, default=0) > _DEEPEST_PARSED:
        raise too_deep(path)
    page = LexborHTMLParser(_SELF_CLOSED.sub(r"<\1\2></\1>", markup))
    if page.body is None:
        return "", []
    for node in reversed(page.body.css(_DROPPED)):
        node.decompose()
    try:
        text = _text(page.body)
    except RecursionError:
        raise too_deep(path) from None
    title = page.css_first("head title")
    if title and text.strip() and not page.css_first("h1"):
        text = _heading(1, title.text()) + text
    text = "\n\n".join(filter(None, map(str.strip, text.split(_BREAK))))
    found = _MARKED_HEADING.finditer(text)
    headings = [
        Heading(each.start(), len(each[1]), each[2].rstrip(_PERMALINK).replace("`", ""))
        for each in found
    ]
    return text.replace(_MARK, "#"), headings


def _text(node: LexborNode) -> str:
    if node.is_text_node:
        return re.sub(r"[ \t\r\n\f]+", " ", _WRAPPED.sub("", node.text_content or ""))
    tag = node.tag or ""
    if tag == "br":
        return "\n"
    if tag == "pre":
        return _block(_fenced(node.text()))
    if tag == "table" and not _is_layout(node):
        return "".join(map(_block, [*map(_text, _children(node, "caption")), *_rows(node)]))
    if tag in ("ul", "ol"):
        return "".join(_items(node))
    text = _joined(map(_text, node.iter(include_text=True)))
    if tag in _HEADINGS:
        return _heading(int(tag[1]), text)
    if tag == "code" and text.strip() and _BREAK not in text:
        return _ticked(text)
    if tag == "blockquote":  # A quoted heading begins no section.
        return _block(text.replace(_MARK, "#"))
    if tag == "sup":  # A footnote's mark must not join a number.
        return text.translate(_RAISED)
    if tag in ("s", "strike") and text.strip():
        return f"~~{text}~~"
    return _block(text) if _BLOCKS.fullmatch(tag) else text


def _joined(pieces: Iterable[str]) -> str:
    kept: list[str] = []
    for piece in pieces:
        if own := piece.lstrip(" ") if kept and kept[-1][-1] in " \n" else piece:
            kept.append(own)
    return "".join(kept)


def _ticks(code: str, fewest: int) -> str:
    return "`" * max(fewest, 1 + max(map(len, re.findall("`+", code)), default=0))


def _fenced(code: str) -> str:
    ticks, code = _ticks(code, 3), code.strip("\n").rstrip()
    return code and f"{ticks}\n{code}\n{ticks}"


def _ticked(code: str) -> str:
    ticks, gap = _ticks(code, 1), " " * ("`" in code)
    return code.replace(code.strip(), f"{ticks}{gap}{code.strip()}{gap}{ticks}", 1)


def _block(text: str) -> str:
    return f"{_BREAK}{text}{_BREAK}"


def _line(text: str) -> str:
    """Return a text as one line. A heading within it begins no section."""
    return " ".join(text.split()).replace(_MARK, "#")


def _heading(level: int, text: str) -> str:
    return _block(_line(text) and f"{_MARK * level} {_line(text)}")


def _items(node: LexborNode) -> Iterator[str]:
    number = _number(node, "start")
    for child in node.iter(include_text=True):
        text = _text(child)
        if child.tag == "li":
            mark = f"{number}." if node.tag == "ol" else "-"
            gap = _BREAK if text.strip().startswith("```") else " "  # A fence opens its line.
            text = _block(text.strip() and f"{mark}{gap}{text.strip()}")
            number += 1
        yield text


def _is_layout(table: LexborNode) -> bool:
    """Say whether a table only places a page's parts, as in older pages and letters."""
    has_parts = any(part.css_first("h1, table") for part in table.iter())
    return has_parts or table.attributes.get("role") == "presentation"


def _rows(table: LexborNode) -> Iterator[str]:
    """Yield each row as a line, with every cell under its column's heading."""
    for group in _children(table, "thead", "tbody", "tfoot"):
        spans: dict[int, tuple[int, str]] = {}  # By column: the row at which it ends, and its text.
        for number, row in enumerate(_children(group, "tr")):
            cells = {column: text for column, (end, text) in spans.items() if number < end}
            column = 0
            for cell in _children(row, "td", "th"):
                while column in cells:
                    column += 1
                text = _line(_text(cell))
                for _ in range(min(_number(cell, "colspan") or 1, _MOST_COLUMNS)):
                    cells[column] = text
                    spans[column] = number + _number(cell, "rowspan"), text[:_MOST_REPEATED]
                    column, text = column + 1, ""
            if any(cells.values()):
                yield " | ".join(cells.get(each, "") for each in range(max(cells) + 1))


def _children(node: LexborNode, *tags: str) -> Iterator[LexborNode]:
    return (child for child in node.iter() if child.tag in tags)


def _number(node: LexborNode, attribute: str) -> int:
    digits = re.match(r"\s*([0-9]{1,9})", node.attributes.get(attribute) or "")
    return int(digits[1]) if digits else 1
