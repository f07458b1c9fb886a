"""Tell a web page's content from what is around it, and put its icons and widgets into words."""

import re

from selectolax.lexbor import LexborNode

# Hidden elements stay, since a list of questions hides each answer until it is clicked.
_UNSEEN = r"""
    script, style, noscript, noframes, title, rt, rp, .footnote-backref, .katex-html,
    a.headerlink, pre :is(.linenos, .lineno, .ln),
    ac\:task-id, ac\:task-uuid, ac\:placeholder, ac\:adf-attribute, ac\:adf-fallback,
    ac\:parameter:not([ac\:name=title], [ac\:name=key]), svg, iframe
"""
_MENUS = """
    nav, [role=navigation], [role=search], [role=contentinfo], body > footer,
    :is(div, ul, ol):is(
        .nav, .navbar, .navigation, .breadcrumb, .breadcrumbs, #nav, #navigation, #breadcrumbs
    )
"""
_CONTENT = "main, article, h1, [role=main]"
_OF_CONTENT = ":is(main, article, section, blockquote, [role=main]) *"
# A question may be a header's one link, or lead to its answer on the same page.
_BANNER_LINKS = f"""
    :is(body > header, [role=banner], header:has(a ~ a, li a)):not({_OF_CONTENT})
    a[href]:not([href^='#'], :is(h1, h2, h3, h4) *, :has(h1, h2, h3, h4))
"""
_WIDGETS = r"""
    img, svg, input, time:empty, :is(td, th) :is(i, span, [role=img]):empty,
    ac\:link, ac\:emoticon, ac\:task-status, ac\:image
"""
_TAB_LISTS = "[role=tablist], .nav-tabs, .nav-pills, .tabbed-labels"
_PANELS = "[role=tabpanel], .tab-pane, .tabbed-block"
_BESIDE_CODE = "tbody:only-child > tr:only-child > td:first-child:has(+ td pre)"
_DROPPED = {
    "an embedded page or file": "iframe:not(noscript *), object:empty, embed",
    "a page or a list that Confluence fills in": r"""ac\:structured-macro:is(
        [ac\:name$=include], [ac\:name=view-file], [ac\:name=children], [ac\:name=contentbylabel]
    )""",
    "the names of Confluence users": r"ac\:link > ri\:user:only-child",
}
_SENTENCE = 25  # In bytes. The captions in a menu are shorter.
_LABELS = ("alt", "aria-label", "title", "datetime", "ac:alt", "ac:emoji-fallback")
_FILE_NAME = re.compile(r"(?i)\.(?:png|jpe?g|gif|svg|webp)$|^(?:image|alt text|data:.*)$")


def keep_content(body: LexborNode) -> list[str]:
    """Leave only what a page says. Return names for what it shows and has no words for."""
    dropped = [name for name, selector in _DROPPED.items() if body.css_first(selector)]
    unnamed = {}  # Cells, by their place in memory.
    for node in reversed(body.css(_WIDGETS)):
        if words := _words(node):
            node.replace_with(words)
        elif (cell := _cell_of(node)) and node.tag != "span" and "alt" not in node.attributes:
            unnamed[cell.mem_id] = cell
    if not all(cell.text(strip=True) for cell in unnamed.values()):
        dropped.append("a table's pictures that have no label")
    for node in reversed(body.css(_UNSEEN)):
        node.decompose()
    _label_tabs(body)
    for cell in reversed(body.css(_BESIDE_CODE)):
        if re.fullmatch(r"[\d\s]+", cell.text()) and cell.css_first("pre"):  # Its lines' numbers.
            cell.parent.parent.parent.attrs["role"] = "presentation"  # type: ignore[union-attr]
            cell.inner_html = ""
    for node in reversed(body.css(_BANNER_LINKS)):
        node.decompose()
    for menu in reversed(body.css(_MENUS)):
        _drop_menu(menu)
    footers = body.css(f"footer:not({_OF_CONTENT})")
    if len(footers) == 1 and body.text(strip=True).endswith(footers[0].text(strip=True)):
        footers[0].decompose()
    return dropped


def _label_tabs(body: LexborNode) -> None:
    """Move each tab's label to its panel: the one that it links to, or else the next in turn."""
    groups: list[tuple[list[LexborNode], list[LexborNode]]] = []  # Labels, and their panels.
    waiting = groups.copy()  # Those that lack a panel yet, the innermost last.
    lists = {node.mem_id for node in body.css(_TAB_LISTS)}
    for node in body.css(f":is({_TAB_LISTS}, {_PANELS})"):
        if node.mem_id not in lists:
            if waiting:
                labels, panels = waiting[-1]
                panels.append(node)
                if len(panels) == len(labels):
                    waiting.pop()
        # A list that holds its panels is an accordion, whose labels are in place.
        elif not node.css_first(_PANELS) and (
            labels := [x for x in node.iter() if x.text().strip()]
        ):
            groups.append((labels, []))
            waiting.append(groups[-1])
    for labels, panels in reversed(groups):
        words = [" ".join(label.text().split()) for label in labels]
        if len(panels) == len(labels):
            by_id = {panel.id: panel for panel in panels if panel.id}
            for label, own, panel in zip(labels, words, panels, strict=True):
                links = re.findall(r'(?:href|target|controls)="#?([^"]*)', label.html or "")
                next((by_id[x] for x in links if x in by_id), panel).insert_before(own)
        elif panels:
            panels[0].insert_before(", ".join(words))
        for label in labels if panels else []:
            label.decompose()


def _drop_menu(menu: LexborNode) -> None:
    """One that is never closed holds the rest of the page, so it ends where that begins."""
    is_footer = menu.tag == "footer" or menu.attributes.get("role") == "contentinfo"
    has_prose = _n_unlinked(menu) > 5 * _SENTENCE or any(
        _n_unlinked(each) > _SENTENCE for each in menu.css("p")
    )
    is_open = menu.css_first(_CONTENT) or (has_prose and not is_footer)
    for child in [*menu.iter(include_text=True)]:
        begins = child.is_element_node and child.css_first(f"{_CONTENT}, h2, h3, p, table")
        if is_open and (begins or _n_unlinked(child) > _SENTENCE):
            return
        child.decompose()


def _n_unlinked(node: LexborNode) -> int:
    """Count the bytes of text outside links, which weighs scripts more alike than letters do."""
    links = node.css("a") if node.is_element_node else []
    own, *linked = (len(each.text(strip=True).encode()) for each in [node, *links])
    return own - sum(linked)


def _cell_of(node: LexborNode) -> LexborNode | None:
    """Return the cell that an icon stands in, perhaps within a link or a paragraph."""
    parent = node.parent
    for _ in range(3):
        if parent is None or parent.tag in ("td", "th"):
            return parent
        parent = parent.parent
    return None


def _words(node: LexborNode) -> str:
    own = {name: value or "" for name, value in node.attributes.items()}
    match node.tag:
        case "input" if own.get("type", "").lower() in ("checkbox", "radio"):
            # Themes open their menus and tabs with boxes that are not shown.
            is_switch = re.search(
                r"toggle|tabbed|\btabs?\b|accordion", f"{own.get('class')} {own.get('id')}"
            )
            return "" if is_switch else "☒" if "checked" in own else "☐"
        case "input":
            return (
                ""
                if own.get("type", "").lower() in ("hidden", "password")
                else own.get("value", "")
            )
        case "ac:task-status":
            return "☒ " if node.text(strip=True) == "complete" else "☐ "
        case "ac:emoticon" if "ac:emoji-fallback" not in own:
            return f"({own.get('ac:name')})"
        case "ac:link":
            target = child.attributes if (child := next(node.iter(), None)) else {}
            named = target.get("ri:content-title") or target.get("ri:filename")
            return node.text().strip() or named or own.get("ac:anchor", "")
        case "svg" if not _cell_of(node):  # Elsewhere it adorns a button or a heading.
            return " ".join(each.text() for each in node.css("text"))
        case "svg" if label := node.css_first("title, text"):
            return label.text()
    words = next(filter(None, map(own.get, _LABELS)), "")
    return "" if _FILE_NAME.search(words) else words
