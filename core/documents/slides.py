"""Read a slide deck, by way of HTML: a slide's title, its shapes in reading order, its notes."""

from collections import defaultdict
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from langgap.core.documents.formulas import office_formula
from langgap.core.documents.markup import SCAN, Reading, numeral, read_markup
from langgap.core.documents.office import Package, children, is_on, open_package, setting
from langgap.core.documents.sheet import name_pages

_MARGINS = ("dt", "ftr", "hdr", "sldNum", "sldImg")  # Placeholders that every slide repeats.
_TITLES = ("title", "ctrTitle")
_WIDE = 3_600_000  # 10 cm. A narrower picture is most often a logo.
_PLACEHOLDER = "*/nvPr/ph"


class _Box(NamedTuple):
    top: float
    bottom: float
    left: float
    right: float
    html: str


def read_slides(path: Path) -> Reading:
    """Return a page for each slide. A hidden one is empty, so the others keep their numbers."""
    with open_package(path, "PowerPoint") as package:
        main = package.links("")["officeDocument"]
        deck = {package.part(main).tag: package.part(main)}["presentation"]
        names = [package.links(main)[each.attrib["r:id"]] for each in deck.findall("sldIdLst/*")]
        slides = _Slides(package, is_rtl=is_on(deck.get("rtl")))
        pages = []
        places: dict[str, list[int]] = defaultdict(list)
        for number, name in enumerate(dict.fromkeys(names), 1):
            pages.append(slides.html(name))
            for what in dict.fromkeys(package.dropped):
                places[what].append(number)
            package.dropped.clear()
    dropped = [f"{what} ({name_pages(own, 'slide')})" for what, own in places.items()]
    return read_markup(path, pages, dropped)


class _Slides:
    def __init__(self, package: Package, *, is_rtl: bool) -> None:
        self._package, self._is_rtl = package, is_rtl
        self._layouts: dict[str | None, dict[str, Element]] = {None: {}}
        # Of the slide that is being read:
        self._places: dict[str, Element] = {}
        self._titles: list[str] = []
        self._from_right = is_rtl

    def html(self, name: str) -> str:
        slide, links = self._package.part(name), self._package.links(name)
        if not is_on(slide.get("show", "1")):
            return ""
        self._places = self._placed(links.get("slideLayout"))
        directions = [is_on(each.get("rtl")) for each in slide.iter("pPr") if "rtl" in each.attrib]
        self._from_right = 2 * sum(directions) > len(directions) if directions else self._is_rtl
        self._titles = []
        body = "".join(self._group(tree) for tree in slide.findall("cSld/spTree"))
        widths = [setting(each, "spPr/xfrm/ext", "cx") or _WIDE for each in slide.iter("pic")]
        if not body and any(float(width) >= _WIDE for width in widths):
            self._package.dropped.append(SCAN)
        title, self._places = "".join(self._titles), {}
        notes = self._package.part(links.get("notesSlide")).findall("cSld/spTree")
        return f"<h1>{title}</h1>{body}{''.join(map(self._group, notes))}"

    def _placed(self, layout: str | None) -> dict[str, Element]:
        """Return where a layout or its master puts each placeholder, by index and by kind."""
        if layout not in self._layouts:
            places = self._layouts[layout] = {}
            for name in (self._package.links(layout or "").get("slideMaster"), layout):
                for shape in self._package.part(name).iterfind(
                    f"cSld/spTree/*/{_PLACEHOLDER}/../../.."
                ):
                    kind = setting(shape, _PLACEHOLDER, "type") or "body"
                    if (place := _place(shape, places.get(kind))) is not None:
                        places[setting(shape, _PLACEHOLDER, "idx") or kind] = place
                        places.setdefault(kind, place)
        return self._layouts[layout]

    def _group(self, group: Element) -> str:
        boxes = []
        for shape in children(group):
            kind, index = (setting(shape, _PLACEHOLDER, key) for key in ("type", "idx"))
            if kind in _MARGINS or is_on(setting(shape, "*/cNvPr", "hidden")):
                continue
            html = self._group(shape) if shape.tag == "grpSp" else self._shape(shape)
            if kind in _TITLES:
                self._titles.append(html)
            elif html:
                place = _place(shape, self._places.get(index or kind or "", Element("")))
                x, y, width, height = (
                    0 if place is None else float(setting(place, *each) or 0)
                    for each in (("off", "x"), ("off", "y"), ("ext", "cx"), ("ext", "cy"))
                )
                left = -x - width if self._from_right else x
                boxes.append(_Box(y, y + height, left, left + width, html))
        return "".join(box.html for box in _in_order(boxes))

    def _shape(self, shape: Element) -> str:
        if shape.tag == "contentPart":
            self._package.dropped.append("handwriting")
        if any(each.tag in ("videoFile", "audioFile") for each in shape.iterfind("*/nvPr/*")):
            self._package.dropped.append("a recording")
        for data in shape.iterfind("graphic/graphicData"):
            self._package.note_graphic(data)
        rows = (
            "".join(
                f"<td colspan={int(cell.get('gridSpan', 1))} rowspan={int(cell.get('rowSpan', 1))}>"
                f"{''.join(self._paragraphs(cell))}</td>"
                for cell in row.iterfind("tc")
                if not (is_on(cell.get("hMerge")) or is_on(cell.get("vMerge")))
            )
            for row in shape.iterfind("graphic/graphicData/tbl/tr")
        )
        table = "".join(f"<tr>{row}</tr>" for row in rows)
        return f"<table>{table}</table>" if table else "".join(self._paragraphs(shape))

    def _paragraphs(self, shape: Element) -> Iterator[str]:
        counts: dict[int, int] = {}  # By depth.
        for paragraph in shape.iterfind("txBody/p"):
            if not (html := "".join(map(self._run, children(paragraph)))).strip():
                continue
            depth = min(int(setting(paragraph, "pPr", "lvl") or 0), 8)
            style = setting(paragraph, "pPr/buAutoNum", "type")
            counts = {at: n for at, n in counts.items() if at < depth + bool(style)}
            if style:
                start = int(setting(paragraph, "pPr/buAutoNum", "startAt") or 1)
                counts[depth] = counts.get(depth, start - 1) + 1
                html = f"{numeral(counts[depth], style)}. {html}"
            yield f"<p>{html}</p>"

    def _run(self, run: Element) -> str:
        if run.tag == "m":
            return escape(" ".join(map(office_formula, run)))
        if run.tag == "br":
            return "<br>"
        # Only its private letters are drawn in a run's font for symbols.
        font, text = setting(run, "rPr/sym", "typeface"), run.findtext("t", "")
        text = "".join(self._package.symbols(x, font) if x >= "\uf000" else x for x in text)
        html = escape(self._package.symbols(text, setting(run, "rPr/latin", "typeface")))
        if (setting(run, "rPr", "baseline") or "0")[0] not in "0-":
            html = f"<sup>{html}</sup>"
        strike = setting(run, "rPr", "strike")
        return {"sngStrike": f"<s>{html}</s>", "dblStrike": ""}.get(strike or "", html)


def _place(shape: Element, inherited: Element | None) -> Element | None:
    return next((x for path in ("xfrm", "*/xfrm") for x in shape.iterfind(path)), inherited)


def _in_order(boxes: list[_Box], n_cuts: int = 6) -> list[_Box]:
    """Read from the top down, but each column to its end, so that a heading keeps its text."""
    bands: list[list[_Box]] = []
    n_columns = 0
    for band in _cut(boxes, 0):
        own = _cut(band, 2)
        # Cards: these boxes stand under those of the band before, one under each.
        if len(own) == n_columns > 1 and _are_cards(bands[-1], band, n_columns):
            bands[-1], n_columns = bands[-1] + band, 0
        else:
            bands.append(band)
            n_columns = len(own)
    columns = [column for band in bands for column in _cut(band, 2)]
    if len(columns) == 1 or not n_cuts:
        return [box for column in columns for box in sorted(column, key=lambda x: (x.top, x.left))]
    return [box for column in columns for box in _in_order(column, n_cuts - 1)]


def _are_cards(above: list[_Box], below: list[_Box], n_columns: int) -> bool:
    """Tell headings over their texts from the rows of a table, by which are the longer."""
    longest = max(len(box.html) for box in above)
    are_longer = all(len(box.html) > longest for box in below)
    return len(_cut(above + below, 2)) == n_columns and (are_longer or n_columns > 2)


def _cut(boxes: list[_Box], axis: int) -> list[list[_Box]]:
    """Part boxes at each gap: from the top for axis 0, from the side for axis 2."""
    groups: list[list[_Box]] = []
    reach = float("-inf")
    for box in sorted(boxes, key=lambda each: each[:4][axis]):
        start, end = box[:4][axis], box[:4][axis + 1]
        margin = (end - start) / 10  # Frames overlap a little where their words do not.
        if start + margin >= reach:
            groups.append([])
        groups[-1].append(box)
        reach = max(reach, end - margin)
    return groups
