"""What docs sites add to Markdown: components, expressions, imports, directives and shortcodes.

These are rules for markdown-it, so that the same signs in code stay as they are. No library for
Python parses MDX.
"""

import re
from dataclasses import dataclass, field
from html import escape, unescape
from textwrap import dedent

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.rules_inline import StateInline

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\[\s\S])*+`"""
_COMMENT = r"(?<![:\w])//.*|/\*[\s\S]*?(?:\*/|\Z)"
# An apostrophe within a word is the text of an element, and opens no string.
_SCRIPT = re.compile(rf"\w'\w|{_STRING}|{_COMMENT}|(?P<open>[{{(\[])|(?P<close>[}})\]])|\n\s*\n")
_MODULE = re.compile(
    r"import\s+(?:[\w$]+\s*,\s*)?(?:[{*'\"]|[\w$]+\s+from\s*['\"])"
    r"|export\s+(?:[{*]|(?:const|let|var)\s+\S+\s*[=:]|default\s+(?:[({]|\w+;?$)"
    r"|(?:default\s+)?(?:(?:async\s+)?function\s*+\w*+\s*\(|class\s+\w+\s*(?:\{|extends)))"
)
_CONSTANT = re.compile(rf"(?m)^export const (\w+) *=\s*({_STRING}|[\d.]+);?$")
_TAG = re.compile(r"<(/?)([A-Za-z][\w.-]*+|(?=>))")
_ATTRIBUTE = re.compile(
    r"""\s++(?:(?=\{)|([\w:@#.-]++)(?:\s*=\s*("[^"]*"|'[^']*'|(?=\{)|[^\s"'<>`]+))?)"""
)
_TAG_END = re.compile(r"\s*(/?)>")
_CLOSED = re.compile(r"(?:</|\{(?:\{[<%]|%)-?\s*(?:/|end))([\w.-]*)")
_CODE = re.compile(r"(?ms)^[ \t>*-]*+(`{3,}+|~{3,}+)([^`\n]*+)$.*?(?:^[ \t>]*+\1|\Z)|`[^`\n]++`")
_NEVER_CLOSED = re.compile("(?i)[bh]r|wbr|p|li|d[dt]|t[dhr]")
_RAW = re.compile(r"(?i)<(?:!|\?|(script|style|pre|textarea)(?![\w-])(?![^<>]*/>))")
_KINDS = re.compile(r"(?i)note|tip|info|hint|important|attention|caution|warning|danger|error")
_TAB = re.compile(r"(?i)(?:\w+\.)?tab(?:item|panel?|scontent)?")
# Props that a reader sees. One of a field in an API's reference shows them all.
_SHOWN = "title|subtitle|label|description|text|caption|heading|header|summary|question|answer|alt"
_SHOWN_KEY = re.compile(rf"""\b(?:{_SHOWN})["']?\s*:\s*({_STRING})""")
_SHORTCODE = re.compile(r"(?s)\{(\{[<%]|%)-?\s*+(/?[\w.-]*+)((?:(?!\{\{[<%]|\{%).)*?)[%>]\}\}?")
_SHORTCODE_PROP = re.compile(r"""(?:(?<![\w-])([\w-]++)=)?("[^"]*"|'[^']*')""")
_SHORTCODE_ENDS = {"comment": "endcomment", "highlight": "(?:end|/)highlight"}
# Components and shortcodes that stand alone, and yet for no words.
_WORDLESS = re.compile(
    r"(?i).*(?:icon|image|img|picture|figure|logo|divider|spacer|toc).*|(?:/|end).*|"
    r"els.*|elif|when|assign|set|break|"
)
_STYLING = re.compile(
    r"""\{:?\s*(?:(?:[#.][\w-]++|[\w-]++=(?:"[^"\n]*"|[\w%]++))\s*)+\}|\{:\w+\}"""
)
_DIRECTIVE = re.compile(
    r"(?::{3,}+|/{3,}+)\s*+(?:\{?([\w-]++)\}?)?[\s|]*+"
    r"(?:\[((?:[^\[\]]|\[[^\[\]]*+\])*+)\](?!\())?(?:\{[^{}]*+\})?(.*?)(?:\{[^{}]*+\}|:::)?"
)
_CALLOUT = re.compile(r"""(?:(?:!!!|\?\?\?\+?) ([\w-]++)[\w -]*+|===[!+]? (?="))(?:"(.*)")?()""")
_LITERAL = re.compile(r"\$\$[^$]+\$\$|\$(?=[^$\n]*[\\^_]\w*\{)[^\s$][^$\n]*(?<=\S)\$")
_TEMPLATED_LINK = re.compile(
    r"!?\[([^\[\]]*)\]\(\s*\{[{%][^()\[\n]*\)|^\[!([A-Za-z]+)\](?!\()[+-]?"
)
_SPACE = re.compile(r"[ \t]*")
_MOST_SCANS = 20  # Of a whole text, in search of closing braces.

_Props = list[tuple[str, str]]


class UnclosedError(Exception):
    """So many braces are left open that reading on would take the square of the time."""


@dataclass
class Page:
    """What is known of a file while it is parsed."""

    source: str
    is_mdx: bool
    values: dict[str, str]  # Of the expressions that need no script run.
    unfilled: list[str] = field(default_factory=list)  # Stand for words that are not in the file.

    def __post_init__(self) -> None:
        self.has_components = self.is_mdx  # Docusaurus has them in .md too.
        prose = _CODE.sub(lambda code: code[0] if code[2] == "mdx-code-block" else "", self.source)
        self.closed = {name.lower() for name in _CLOSED.findall(prose)}
        self.n_left = _MOST_SCANS * len(self.source)

    def script_end(self, text: str, start: int, *, is_module: bool = False) -> int | None:
        """Return where the brace at `start` closes. A module runs to a blank line outside any."""
        depth, end = 0, None
        for token in _SCRIPT.finditer(text, start):
            depth += bool(token["open"]) - bool(token["close"])
            if depth <= 0 and (not is_module or token[0].isspace()):
                end = token.start() if is_module else token.end()
                break
        self.spend((end or len(text)) - start)
        return len(text.rstrip()) if is_module and end is None and depth <= 0 else end

    def spend(self, n_chars: int) -> None:
        self.n_left -= n_chars
        if self.n_left < 0:
            raise UnclosedError

    def value(self, script: str) -> str | None:
        script = script.strip()
        if re.fullmatch(_STRING, script):
            return re.sub(r"\\(\W|n)", lambda m: m[1].replace("n", "\n"), script[1:-1])
        return script if re.fullmatch(r"[\d.]+", script) else self.values.get(script)

    def markup(self, text: str, start: int) -> tuple[int, str] | None:
        """Return the end of the tag, shortcode or expression at `start`, and what shows of it."""
        if text.startswith("<", start):
            return self._tag(text, start)
        if not text.startswith("{", start):
            return None
        if found := _SHORTCODE.match(text, start):
            return self._shortcode(found)
        found = _STYLING.match(text, start)
        # It follows what it styles, or ends a line. Elsewhere it is prose, as in "the set {x=1}".
        if found and (
            text[start - 1 : start] in ")]*`" or text[found.end() : found.end() + 1] in "\n"
        ):
            return found.end(), ""
        is_script = self.is_mdx or text.startswith("{/*", start)
        if not is_script or not (end := self.script_end(text, start)):
            return None
        script = text[start + 1 : end - 1]
        if (value := self.value(script)) is None and re.sub(_COMMENT, "", script).strip():
            self.unfilled.append(text[start:end])
        return end, escape(value or "")

    def _tag(self, text: str, start: int) -> tuple[int, str] | None:
        if not (tag := _TAG.match(text, start)):
            return None
        name, at = tag[2], tag.end()
        props: _Props = []
        while found := _ATTRIBUTE.match(text, at):
            key, at = found[1] or "", found.end()
            if found[2] or not text.startswith("{", at):
                props.append((key, unescape(_unquoted(found[2] or ""))))
            elif not (end := self.script_end(text, at)):
                return None
            else:
                script, at = text[at + 1 : end - 1], end
                if (value := self.value(script)) is not None:
                    props.append((key, value))
                elif key == "items" and re.fullmatch(r"[\[\],\s]+", re.sub(_STRING, "", script)):
                    props += [("item", self.value(x) or "") for x in re.findall(_STRING, script)]
                else:  # Such as a list of cards.
                    props += [("text", self.value(x) or "") for x in _SHOWN_KEY.findall(script)]
        if not (close := _TAG_END.match(text, at)):
            return None
        is_open = not (tag[1] or close[1] or name.lower() in self.closed)
        if is_open and not any(value for _, value in props) and not _NEVER_CLOSED.fullmatch(name):
            return close.end(), escape(text[start : close.end()])  # As in "Type <your name>".
        if re.fullmatch(r"[a-z][a-z\d]*|[A-Z][A-Z\d]*", name) and not _is_component(name, props):
            attributes = "".join(f' {key}="{escape(value)}"' for key, value in props)
            return close.end(), f"<{tag[1]}{name}{attributes}{close[1]}>"
        written = text[start : close.end()]
        return close.end(), "" if tag[1] else self._shown(name, props, written, not close[1])

    def _shortcode(self, found: re.Match[str]) -> tuple[int, str]:
        name, text = found[2], found.string
        if name in _SHORTCODE_ENDS:
            last = re.compile(rf"\{{\{{?[<%]-?\s*{_SHORTCODE_ENDS[name]}\s*-?[%>]\}}\}}?")
            end = last.search(text, found.end())
            self.spend((end.end() if end else len(text)) - found.end())
            if end:
                code = text[found.end() : end.start()]
                return end.end(), "" if name == "comment" else _code(code)
        is_titled = name in ("tab", "details", "expand")  # By their first argument.
        props = [
            (key or "title", _unquoted(value))
            for key, value in _SHORTCODE_PROP.findall(found[3])
            if key or is_titled
        ]
        return found.end(), self._shown(name, props, found[0], name.lower() in self.closed)

    def _shown(self, name: str, props: _Props, written: str, has_children: bool) -> str:
        """Return the words in a component's props, as HTML."""
        if name.endswith("Field"):
            return f"<p>{escape(', '.join(value or key for key, value in props))}</p>"
        keys, own = f"{_SHOWN}|item|name" if has_children else f"{_SHOWN}|item", dict(props)
        words = [escape(value) for key, value in props if re.fullmatch(keys, key)]
        if not words and _TAB.fullmatch(name):  # With no value, its label is one of the `items`.
            return f"<p>{escape(own['value'])}</p>" if "value" in own else "<hr><hr role=tabpanel>"
        if "item" in own and name.endswith("Tabs"):
            items = (f"<p>{escape(value)}</p>" for key, value in props if key == "item")
            return f"<div role=tablist>{''.join(items)}</div>"
        if not words and "icon" in name.lower():  # It is read only in a table's cell.
            icon = own.get("icon") or own.get("name") or re.sub("(?i)icon", "", name)
            return f'<i title="({escape(icon)})"></i>' if icon else "<i></i>"
        if has_children and (kind := _kind(own.get("type") or own.get("style") or name)):
            words[:1] = [" ".join([kind, *words[:1]])]
        code = "".join(_code(value) for key, value in props if key == "code")
        if not (has_children or words or code or _WORDLESS.fullmatch(name)):
            self.unfilled.append(written)
        if len(words) == 1 and not has_children:  # Such as a badge within a sentence.
            return f" {words[0]} {code}"
        return "".join(f"<p>{each}</p>" for each in words) + code


def components_plugin(parser: MarkdownIt) -> None:
    """Add the rules. They expect a `Page` as `page` in the environment."""
    parser.block.ruler.before("table", "indented", _indented)
    ends = ["paragraph", "reference", "blockquote"]
    parser.block.ruler.at("html_block", _block, {"alt": ends})
    parser.inline.ruler.before("html_inline", "markup", _inline)
    parser.inline.ruler.before("link", "literal", _literal)


def _unquoted(value: str) -> str:
    return value[1:-1] if value.startswith(("'", '"')) else value


def _is_component(name: str, props: _Props) -> bool:
    """Tell <FAQ question="…"> from HTML in capitals."""
    return name.isupper() and name != "IMG" and any(re.fullmatch(_SHOWN, key) for key, _ in props)


def _kind(name: str | None) -> str:
    """Return the word for what a callout's colour tells a reader."""
    return f"{name.title()}:" if name and _KINDS.fullmatch(name) else ""


def _code(code: str) -> str:
    return f"<pre>{escape(dedent(code))}</pre>"


def _indented(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    """Read indented lines as the content of a component or a callout, where they are no code."""
    if state.sCount[first] - state.blkIndent < 2:
        return False
    before = state.tokens[-1].meta if state.tokens else {}
    follows = before.get("is_callout") or before.get("end") == first
    if not (follows or state.env["page"].has_components):
        return False
    if state.sCount[first] - state.blkIndent < 4 and not follows:
        return False
    outer, state.blkIndent = state.blkIndent, state.sCount[first]
    state.md.block.tokenize(state, first, last)
    state.blkIndent = outer
    return True


def _block(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    """Read lines that hold only markup."""
    page: Page = state.env["page"]
    text, start = state.src, state.bMarks[first] + state.tShift[first]
    end, html = state.eMarks[first], ""
    line = text[start:end].rstrip()
    if state.is_code_block(first):
        return False
    if raw := _RAW.match(line):
        # A sentence may open with the name of a tag. Then the next one of that name is no end.
        after = raw[1] and re.compile(rf"(?i)(?<!`)<(/?){raw[1]}\b").search(text, start + 1)
        if not raw[1] or (after and after[1]):
            return html_block(state, first, last, silent)
    n_unfilled = len(page.unfilled)
    if titled := _DIRECTIVE.fullmatch(line) or _CALLOUT.fullmatch(line):
        named = re.search(r'title="([^"]*)"', line)
        title, *rest = [named[1]] if named else [*filter(None, titled.groups()[1:])] or [""]
        parts = (f"{_kind(titled[1])} {title}", *rest)
        html = "<p>".join(state.md.renderInline(each, {"page": page}) for each in parts)
    elif not silent and _MODULE.match(line):
        if not (stop := page.script_end(text, start, is_module=True)):
            return False
        end, page.has_components = stop, True
        constants = _CONSTANT.findall(text[start:end])
        page.values |= {name: page.value(script) or "" for name, script in constants}
    elif line.startswith("--8<--"):
        page.unfilled.append(line)
    elif line != "[TOC]":
        end = start
        while found := page.markup(text, end):
            html += found[1]
            end = _SPACE.match(text, found[0]).end()  # type: ignore[union-attr]
        # Alone on its line, a value or a picture may still be part of a sentence.
        is_words = silent and (html[:1].strip("< ") or re.match("<(?:a|b|img|code|span)\\b", html))
        if end == start or text[end : end + 1] not in ("", "\n") or is_words:
            del page.unfilled[n_unfilled:]
            return False
        page.has_components |= bool(re.match("<[A-Z][a-z]", line))
    if not silent:
        state.line = min(first + 1 + text.count("\n", start, end), state.lineMax)
        token = state.push("html_block", "", 0)
        token.content = f"<p>{html}</p>" if titled or html[:1] != "<" else html
        token.meta = {"end": state.line, "is_callout": bool(titled) and line[0] in "!?="}
    return True


def _inline(state: StateInline, silent: bool) -> bool:
    found = state.env["page"].markup(state.src, state.pos)
    return bool(found) and _emit(state, silent, *found)


def _literal(state: StateInline, silent: bool) -> bool:
    """Keep a formula's braces, the words of a link to a template, and an alert's kind."""
    if found := _LITERAL.match(state.src, state.pos):
        return _emit(state, silent, found.end(), escape(found[0]))
    if found := _TEMPLATED_LINK.match(state.src, state.pos):
        words = f"{found[2].title()}:" if found[2] else found[1]
        html = "" if silent else state.md.renderInline(words, {"page": state.env["page"]})
        return _emit(state, silent, found.end(), html)
    return False


def _emit(state: StateInline, silent: bool, end: int, html: str) -> bool:
    if end > state.posMax:
        return False
    if not silent:
        state.push("html_inline", "", 0).content = html
    state.pos = end
    return True
