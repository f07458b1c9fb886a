"""Read a Word file as it is printed with its changes accepted, by way of HTML.

An element that is not named here is read through, so that no new wrapper can hide its words.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from pathlib import Path
from xml.etree.ElementTree import Element

from langgap.core.documents.formulas import office_formula
from langgap.core.documents.markup import SCAN, Reading, numeral, read_markup
from langgap.core.documents.office import Package, children, is_on, open_package, setting

_UNSEEN = {"del", "moveFrom", "rt", "pPr", "rPr", "sdtPr"}
_SIGNS = {"br": "<br>", "cr": "<br>", "tab": " ", "ptab": " ", "noBreakHyphen": "-"}
_EMBEDDED = {
    **dict.fromkeys(["object", "control"], "an embedded object"),
    **dict.fromkeys(["altChunk", "subDoc"], "an embedded document"),
    "contentPart": "handwriting",
}
_SETTINGS = re.compile(
    "name|basedOn|[pr]Style|outlineLvl|numId|ilvl|vanish|d?strike|vertAlign|rFonts|del|moveFrom|"
    "gridBefore|gridSpan|vMerge|checked|default|result"
)
# Fields that store no result, and are drawn from their code. The first is a word with furigana.
_DRAWN = re.compile(
    r"EQ\b[^(]*\(\\s\\up[^()]*\([^()]*\)[,;](.*)\)$|MACROBUTTON +\S+ +(.*)|EQ\b|SYMBOL\b"
)
_PAGE_HIGH = 7_200_000  # 20 cm. So tall a picture is most often a scanned page.
_MOST_BASES = 20  # Of a style.
_LONGEST_LABEL = 60
_Format = dict[str, str]  # Such as {"vanish": "1", "numId": "4"}.


def read_word(path: Path) -> Reading:
    if not path.stat().st_size:
        return Reading([], [])
    with open_package(path, "Word") as package:
        html = _Text(package).whole()
    return read_markup(path, [html.replace("</s><s>", "")], package.dropped)


class _Text:
    def __init__(self, package: Package) -> None:
        self._package = package
        main = package.links("")["officeDocument"]
        links = package.links(main)
        self._body = {each.tag: each for each in package.part(main)}["body"]
        self._lists = _Lists(package.part(links.get("numbering")))
        styles = package.part(links.get("styles")).findall("style")
        self._styles = {
            each.get("styleId"): _format(each, each.find("pPr"), each.find("rPr"))
            for each in styles
        }
        self._notes = {
            (f"{kind}Reference", note.get("id")): note
            for kind in ("footnote", "endnote")
            for note in package.part(links.get(f"{kind}s"))
        }
        self._cited: list[Element] = []
        self._boxes: list[Element] = []  # They follow the paragraph that they are anchored in.
        self._fields: list[list[str] | None] = []  # Each open one's code, or None in its result.
        self._begun: list[str] = []  # Paragraphs that run on, as their mark is deleted.
        self._in_cell = False

    def whole(self) -> str:
        body = self._within(self._body, {})
        if any(self._fields):
            raise ValueError("A field's code never ends, and would hide the rest.")
        notes = "".join(f"<li>{self._within(each, {})}</li>" for each in self._cited)
        return f"{body}<p>{self._run_on()}</p><ol>{notes}</ol>"

    def _within(self, element: Element, style: _Format) -> str:
        return "".join(self._html(each, style) for each in children(element))

    def _html(self, element: Element, style: _Format) -> str:
        tag = element.tag
        if tag in _UNSEEN:
            return ""
        if tag == "p":
            return self._paragraph(element)
        if tag == "tbl":
            return self._table(element)
        if tag == "r":
            return self._run(element, style)
        if tag == "fldChar":
            return self._field(element, style)
        code = self._fields[-1] if self._fields else None
        if tag == "instrText" and code:
            code.append(element.text or "")
        if "run" in style and (code or _is_hidden(style)):
            return ""
        return self._content(element, style)

    def _content(self, element: Element, style: _Format) -> str:
        package = self._package
        match element.tag:
            case "t":
                return escape(package.symbols(element.text or "", style.get("rFonts")))
            case "sym":
                sign = chr(int(element.get("char", ""), 16))
                return escape(package.symbols(sign, element.get("font")))
            case "oMath":
                return escape(office_formula(element))
            case "oMathPara":
                return "".join(f"<br>{self._html(each, style)}" for each in element) + "<br>"
            case "txbxContent":
                self._boxes.append(element)
                return ""
            case "textpath":  # WordArt.
                return f" {escape(element.get('string', ''))} "
            case "footnoteReference" | "endnoteReference":
                if (note := self._notes.pop((element.tag, element.get("id")), None)) is not None:
                    self._cited.append(note)
                    return f"<sup>[{len(self._cited)}]</sup>"
            case "inline" | "anchor" if element.find("graphic/graphicData/pic") is not None:
                if int(setting(element, "extent", "cy") or 0) > _PAGE_HIGH:
                    package.dropped.append(SCAN)
                label = escape(setting(element, "docPr", "descr") or "")  # Such as of a tick.
                return (f'<img alt="{label}">' if label else "<img>") * self._in_cell
            case "graphicData":
                package.note_graphic(element)
            case tag if tag in _EMBEDDED:
                package.dropped.append(_EMBEDDED[tag])
        return _SIGNS.get(element.tag) or self._within(element, style)

    def _styled(self, properties: Element | None, kind: str) -> _Format:
        """Return the format that some properties give, over that of the style that they name."""
        found = _format(properties)
        name = found.get(kind)
        for _ in range(_MOST_BASES):
            if name is None or name not in self._styles:
                break
            found, name = self._styles[name] | found, self._styles[name].get("basedOn")
        return found

    def _run(self, run: Element, inherited: _Format) -> str:
        style = inherited | self._styled(run.find("rPr"), "rStyle") | {"run": "1"}
        html = self._within(run, style)
        if html and style.get("vertAlign") == "superscript":
            html = f"<sup>{html}</sup>"
        return f"<s>{html}</s>" if html and is_on(style.get("strike")) else html

    def _field(self, mark: Element, style: _Format) -> str:
        """Follow where fields begin and end. One of a form has its value in its first mark."""
        kind, code = mark.get("fldCharType"), None
        if kind != "begin" and self._fields:
            code = self._fields.pop()
        is_in_code = bool(self._fields and self._fields[-1])  # There, a result is code too.
        if kind == "begin" or (kind == "separate" and code):
            self._fields.append([""] if kind == "begin" or is_in_code else None)
        if is_in_code or _is_hidden(style):
            return ""
        if kind == "end" and (drawn := _DRAWN.match("".join(code or ()).strip())):
            if not (words := drawn[1] or drawn[2] or ""):
                self._package.dropped.append("an equation or a symbol in an old kind of field")
            return escape(words)
        if (box := mark.find("ffData/checkBox")) is not None:
            state = _format(box)
            return "☒" if is_on(state.get("checked", state.get("default"))) else "☐"
        if entries := mark.findall("ffData/ddList/listEntry"):
            state = _format(mark.find("ffData/ddList"))
            return escape(entries[int(state.get("result", state.get("default", 0)))].get("val", ""))
        return ""

    def _paragraph(self, paragraph: Element) -> str:
        style = self._styled(paragraph.find("pPr"), "pStyle")
        html = self._within(paragraph, style)
        mark = _format(paragraph.find("pPr/rPr"))
        if "del" in mark or "moveFrom" in mark or is_on(mark.get("vanish")):
            self._begun.append(html)
            return ""
        html = self._run_on() + html
        name = style.get("name", "").lower()
        label = self._lists.label(style.get("numId"), int(style.get("ilvl", 0)))
        level = int(style.get("outlineLvl", 9)) + 1  # 10 is body text.
        if named := re.fullmatch(r"title|heading (\d)", name):
            level = int(named[1] or 1)
        tag = f"h{min(level, 6)}" if 0 < level < 10 else "p"
        is_shown = html.strip() and not name.startswith("toc ")
        boxes, self._boxes = self._boxes, []
        own = f"<{tag}>{escape(label)} {html}</{tag}>" if is_shown else ""
        return own + "".join(self._within(box, {}) for box in boxes)

    def _run_on(self) -> str:
        begun, self._begun = self._begun, []
        return "".join(begun)

    def _table(self, table: Element) -> str:
        was_in_cell, self._in_cell = self._in_cell, True
        rows: list[list[tuple[int, list[int], str]]] = []  # A cell's width, its rows and its text.
        above: dict[int, list[int]] = {}  # By column, the rows of the cell that last began in it.
        for row in _parts(table, "tr"):
            if "del" in (layout := _format(row.find("trPr"))):
                continue
            column = int(layout.get("gridBefore", 0))
            rows.append([(column, [0], "")] if column else [])
            for cell in _parts(row, "tc"):
                layout = _format(cell.find("tcPr"))
                width, html = int(layout.get("gridSpan", 1)), self._within(cell, {})
                html += self._run_on()
                if layout.get("vMerge", "restart") != "restart" and column in above:
                    above[column].append(len(rows))
                else:
                    above[column] = [len(rows)]
                    rows[-1].append((width, above[column], html))
                column += width
        self._in_cell = was_in_cell
        lines = (
            "".join(f"<td colspan={n} rowspan={len(own)}>{html}</td>" for n, own, html in row)
            for row in rows
        )
        return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


class _Lists:
    """Numbers the items of a file's lists. Those of one definition count on together."""

    def __init__(self, numbering: Element) -> None:
        shared = {each.get("abstractNumId"): each for each in numbering.findall("abstractNum")}
        by_style = {setting(each, "styleLink"): each for each in shared.values()}
        by_style.pop(None, None)
        self._definitions: dict[str | None, Element] = {}
        self._levels: dict[str | None, dict[int, Element]] = {}
        self._restarts: dict[tuple[str | None, int], int] = {}
        self._counts: dict[Element, dict[int, int]] = defaultdict(dict)
        for each in numbering.findall("num"):
            name, own = each.get("numId"), shared.get(setting(each, "abstractNumId"), each)
            own = self._definitions[name] = by_style.get(setting(own, "numStyleLink"), own)
            levels = [*own.findall("lvl")[:9], *each.findall("lvlOverride/lvl")]
            self._levels[name] = {int(level.get("ilvl", 0)): level for level in levels}
            for override in each.findall("lvlOverride[startOverride]"):
                start = setting(override, "startOverride") or 1
                self._restarts[name, int(override.get("ilvl", 0))] = int(start)

    def label(self, name: str | None, depth: int) -> str:
        """Count one more item, and return what stands before it."""
        levels = self._levels.get(name, {})
        if depth not in levels:
            return ""
        counts = self._counts[self._definitions[name]]
        for above in range(min(depth, 8) + 1):
            if above not in counts:
                start = setting(levels[above], "start") if above in levels else None
                counts[above] = int(start or 1) - (above == depth)
        counts[depth] = self._restarts.pop((name, depth), counts.get(depth, 0) + 1)
        for below in [each for each in counts if each > depth]:
            del counts[below]
        if setting(levels[depth], "numFmt") == "bullet":
            return "-"
        label = (setting(levels[depth], "lvlText") or "")[:_LONGEST_LABEL]
        is_legal = levels[depth].find("isLgl") is not None  # Article IV has a section 4.1.
        for above in counts.keys() & levels.keys():
            style = "" if is_legal else setting(levels[above], "numFmt") or ""
            label = label.replace(
                f"%{above + 1}", "" if style == "none" else numeral(counts[above], style)
            )
        return label


def _is_hidden(style: _Format) -> bool:
    return is_on(style.get("vanish")) or is_on(style.get("dstrike"))


def _format(*properties: Element | None) -> _Format:
    """Return the settings in some properties. One that has no value is a switch that is on."""
    found: _Format = {}
    for each in (each for group in properties if group is not None for each in group):
        if each.tag == "numPr":
            found |= _format(each)
        elif _SETTINGS.fullmatch(each.tag) and (each.tag != "rFonts" or "ascii" in each.attrib):
            found[each.tag] = each.get("ascii") or each.get("val", "1")
    return found


def _parts(element: Element, tag: str) -> Iterator[Element]:
    """Yield a table's rows or a row's cells, which content controls may wrap."""
    for child in children(element):
        yield from [child] if child.tag == tag else _parts(child, tag)
