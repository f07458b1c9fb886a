"""Turn HTML into paragraphs, lists and tables. Markdown, Word and slides come this way too."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from langgap.core.documents.document import Heading
from langgap.core.documents.formulas import web_formula
from langgap.core.documents.web_page import keep_content
from langgap.core.errors import InputError
from langgap.core.files.text import read_text

MAX_MARKUP_BYTES = 32 * 2**20
SCAN = "a picture that may be a scan, which ocrmypdf can read once the file is saved as PDF"

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = re.compile(
    "address|article|aside|blockquote|button|caption|center|d[dlt]|details|dialog|div|fieldset|"
    "figcaption|figure|footer|form|header|hr|legend|li|main|option|p|section|summary|table|t[dhr]|"
    "nav|textarea|ac:(?:rich-text-body|layout-cell|task|adf-content)"
)
# How many elements may be open. Many pages leave it to a paragraph's end to close the lesser ones.
_MOST_OPEN = {
    r"(?:article|blockquote|center|div|footer|header|main|nav|[ou]l|section)\b": 1000,
    r"(?!(?:a|[bh]r|col|d[dt]|img|input|li|link|meta|option|p|source|t[dhr]|wbr)\b)[a-z]": 20_000,
}
_CDATA = re.compile(r"(?s)<!\[CDATA\[(.*?)(?:\]\]>|\Z)")
# In XHTML and JSX these are empty. Read as HTML, they would hold the rest of the page.
_SELF_CLOSED = re.compile(r"(?i)<(?!br)([a-z][\w:-]*+)((?:\s[^<>]*)?(?<=[\s\"'])|)/>")
_DEEPEST = 400
_BREAK = "\N{PARAGRAPH SEPARATOR}"
# A heading's # while the text is put together, to tell it from any other. No parsed text holds it.
_MARK = "\0"
_MARKED_HEADING = re.compile(rf"(?m)^(?:(?:-|\w+\.) )*({_MARK}+) (.*)")
_FENCED = re.compile(rf"(?<={_BREAK})(`{{3,}}+)\n([^{_BREAK}]*)\n\1(?={_BREAK})")
_PERMALINK = " ¶\u200b"  # Generators of sites end a heading with a link to it.
_WIDE = "[\u3001-\u30ff\u3400-\u9fff\uff01-\uff60]"
# A soft hyphen, or the end of a line within Chinese or Japanese.
_UNSEEN = re.compile(rf"\xad|(?<={_WIDE})\n[ \t]*(?={_WIDE})")
_RAISED = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
_ROMAN = {"c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_LIST_TYPES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_MOST_COLUMNS = 100
_MOST_REPEATED = 200  # Characters of a cell that each further row of its span repeats.


class Reading(NamedTuple):
    """What a reader makes of a file."""

    pages: list[tuple[str, list[Heading]]]
    dropped: list[str]  # What a person would see in the file, and the text lacks.
    language: str | None = None  # As the file states it.


def read_html(path: Path) -> Reading:
    """Return a web page's text, and the headings in it."""
    check_markup_size(path, path.stat().st_size)
    return read_markup(path, [read_text(path)], [])


def read_markup(path: Path, pages: list[str], dropped: list[str]) -> Reading:
    """Return the text of some pages of HTML. `dropped` is what they lack already."""
    texts = [_page_text(path, each, dropped) for each in pages]
    return Reading(texts, [*dict.fromkeys(dropped)])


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


def numeral(number: int, style: str) -> str:
    """Write a number in letters or Roman numerals if a style names them, or else in digits."""
    if not 0 < number < 400:
        return str(number)
    text = ""
    if "roman" in style.lower():
        for signs, value in _ROMAN.items():
            text, number = text + signs * (number // value), number % value
    elif "Letter" in style or style.startswith("alpha"):
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    else:
        text = f"{number:02}" if style == "decimalZero" else str(number)
    return text.upper() if style.startswith("upper") or "Uc" in style else text


def _page_text(path: Path, markup: str, dropped: list[str]) -> tuple[str, list[Heading]]:
    markup = _CDATA.sub(lambda found: escape(found[1]), markup)
    markup = _SELF_CLOSED.sub(r"<\1\2></\1>", markup).replace(_BREAK, " ")
    # The parser's time grows with the square of the depth.
    for names, most in _MOST_OPEN.items():
        ends = re.findall(f"(?i)<(/?){names}", markup)
        if max(accumulate(-1 if is_end else 1 for is_end in ends), default=0) > most:
            raise too_deep(path)
    page = LexborHTMLParser(markup)
    if page.body is None:
        return "", []
    nodes = [page.body]
    for _ in range(_DEEPEST):
        nodes = [child for node in nodes for child in node.iter()]
    if nodes:
        raise too_deep(path)
    dropped += keep_content(page.body)
    try:
        text = _text(page.body)
    except RecursionError:
        raise too_deep(path) from None
    title = page.css_first("head title")
    if title and text.strip() and not page.css_first("h1"):
        text = _heading(1, title.text()) + text
    text = "\n\n".join(filter(None, map(str.strip, text.split(_BREAK))))
    found = _MARKED_HEADING.finditer(text)
    headings = [Heading(each.start(), len(each[1]), each[2].replace("`", "")) for each in found]
    return text.replace(_MARK, "#"), headings


def _text(node: LexborNode) -> str:
    if node.is_text_node:
        return re.sub(r"[ \t\r\n\f\xa0]+", " ", _UNSEEN.sub("", node.text_content or ""))
    tag = node.tag or ""
    if tag == "br":
        return "\n"
    if tag in ("pre", "ac:plain-text-body"):
        return _block(_fenced(_code(node)))
    if tag == "math":
        return web_formula(node)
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
    if tag in ("s", "strike", "del") or "line-through" in (node.attributes.get("style") or ""):
        text = _BREAK.join(
            x.replace(x.strip(), x.strip() and f"~~{_line(x)}~~") for x in text.split(_BREAK)
        )
    return _block(text) if _BLOCKS.fullmatch(tag) else text


def _joined(pieces: Iterable[str]) -> str:
    kept: list[str] = []
    for piece in pieces:
        if own := piece.lstrip(" ") if kept and kept[-1][-1] in " \n" else piece:
            kept.append(own)
    return "".join(kept)


def _code(node: LexborNode) -> str:
    """Return code as it is laid out. Highlighters put each line in an element of its own."""
    if node.is_text_node or node.tag in ("br", "button"):
        return "\n" if node.tag == "br" else node.text_content or ""
    code = "".join(map(_code, node.iter(include_text=True)))
    return f"{code}\n" if node.tag in ("div", "p", "li") and not code.endswith("\n") else code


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
    text = _FENCED.sub(lambda found: _ticked(found[2]), text)
    return " ".join(text.split()).replace(_MARK, "#")


def _heading(level: int, text: str) -> str:
    title = _line(text).rstrip(_PERMALINK)
    return _block(title and f"{_MARK * level} {title}")


def _items(node: LexborNode) -> Iterator[str]:
    number, style = _number(node, "start"), _LIST_TYPES.get(node.attributes.get("type") or "", "")
    for child in node.iter(include_text=True):
        text = _text(child)
        if child.tag == "li":
            number = _number(child, "value") if "value" in child.attributes else number
            mark = f"{numeral(number, style)}." if node.tag == "ol" else "-"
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
