"""The numbers that Word puts before paragraphs, by which a text refers to them."""

from collections import defaultdict
from xml.etree.ElementTree import Element

from langgap.core.documents.markup import numeral
from langgap.core.documents.office import setting

_LONGEST_LABEL = 60


class Lists:
    """Counts the items of a Word file's lists. Those of one definition count on together."""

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
