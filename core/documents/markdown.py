"""Read Markdown and MDX as a docs site shows them, by way of HTML."""

import json
import re
import tomllib
from contextlib import suppress
from functools import cache
from html import escape
from pathlib import Path

import langcodes
import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from langgap.core.documents.components import Page, UnclosedError, components_plugin
from langgap.core.documents.markup import Reading, check_markup_size, read_markup, too_deep
from langgap.core.errors import InputError
from langgap.core.files.text import read_text
from langgap.core.text.languages import language_code

MAX_MARKDOWN_BYTES = 8 * 2**20  # Without its embedded pictures.

_DEEPEST = 60  # From here on, the parser would skip the rest without a word.
_EMBEDDED = re.compile(r"(?<=;base64,)[\w+/=%]{200,}")
_FRONT_MATTER = re.compile(r"(?s)\s*+(---|\+\+\+)[ \t]*\n(|.*?\n)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)")
_FIELD = re.compile(r"(?m)^([\w-]+) *[:=] *(.*)")
_CODE_TITLE = re.compile(r"""\b(?:title|filename)=(["'])(.+?)\1""")
# All that follows one of these tags is hidden, or is no markup, until its end.
_ENCLOSING = re.compile(
    r"(?is)<(script|style|title|template|iframe|textarea|no(?:script|frames|embed)|xmp|plaintext)"
    r"(\s[^<>]*+)?(?<!/)>(?=(.*?)(?:<(/?)\1\b|\Z))"
)
_NOT_LANGUAGES = {"lua", "sh", "ts"}  # In front matter, these name the language of some code.


class _Parser(MarkdownIt):
    """No address is kept, so none is checked. One that failed the check would stay as text."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return ""


def read_markdown(path: Path) -> Reading:
    """Return a file's pages, which form feeds part, under the title in its front matter."""
    text = _EMBEDDED.sub("…", read_text(path))
    check_markup_size(path, len(text.encode()), MAX_MARKDOWN_BYTES)
    try:
        fields, text = _front_matter(text)
        values = {
            f"{name}.{key}": value
            for key, value in fields.items()
            for name in ("frontmatter", "frontMatter")
        }
        page = Page(text, path.suffix.lower() == ".mdx", values)
        bodies = [_ENCLOSING.sub(_ended, _html(path, each, page)) for each in text.split("\f")]
    except RecursionError:
        raise too_deep(path) from None
    except UnclosedError:
        raise InputError(
            f"{path} has many braces that are never closed. Write each literal one as \\{{."
        ) from None
    title = f"<h1>{escape(fields.get('title', ''))}</h1>"
    if not bodies[0].startswith(title):
        bodies[0] = title + bodies[0]
    shown = ", ".join(" ".join(each.split())[:40] for each in [*dict.fromkeys(page.unfilled)][:3])
    dropped = [f"what the site fills in ({shown})"] if shown else []
    return read_markup(path, bodies, dropped)._replace(language=_language(fields))


def _front_matter(text: str) -> tuple[dict[str, str], str]:
    """Return the plain values in a text's front matter, and the rest of the text."""
    with suppress(ValueError):  # Hugo's may be JSON.
        fields, end = json.JSONDecoder().raw_decode(text)
        if isinstance(fields, dict) and "title" in fields:
            return _plain(fields), text[end:]
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        # The base loader leaves all as text: `lang: no` is Norwegian.
        is_yaml = found[1] == "---"
        fields = yaml.load(found[2], yaml.BaseLoader) if is_yaml else tomllib.loads(found[2])
    except (yaml.YAMLError, tomllib.TOMLDecodeError):  # Most often a colon in a title.
        is_meant = _FIELD.match(found[2].lstrip())
        fields = {k: v.strip("\"' ") for k, v in _FIELD.findall(found[2])} if is_meant else ""
    if not isinstance(fields, dict) and found[2].strip():  # Prose between two rules.
        return {}, text
    return _plain(fields or {}), text[found.end() :]


def _plain(fields: dict[str, object]) -> dict[str, str]:
    return {key.lower(): value for key, value in fields.items() if isinstance(value, str)}


def _language(fields: dict[str, str]) -> str | None:
    for name in filter(None, map(fields.get, ("lang", "language", "locale"))):
        with suppress(InputError):
            code = language_code(name)
            # Nearly any three letters, such as `css`, are the code of some rare language.
            spoken = langcodes.Language.make(langcodes.get(code).language).speaking_population()
            if spoken and name not in _NOT_LANGUAGES:
                return code
    return None


def _html(path: Path, text: str, page: Page) -> str:
    parser, environment = _parser(), {"page": page}
    tokens: list[Token] = []
    for token in parser.parse(text, environment):
        if token.level >= _DEEPEST - 1:
            raise too_deep(path)
        if token.type == "fence" and token.info.strip() == "mdx-code-block":  # Docusaurus runs it.
            token = Token("html_block", "", 0, content=_html(path, token.content, page))
        elif token.type == "fence" and (title := _CODE_TITLE.search(token.info)):
            tokens.append(Token("html_block", "", 0, content=f"<p><code>{escape(title[2])}</code>"))
        tokens.append(token)
    html: str = parser.renderer.render(tokens, parser.options, environment)
    return html


def _ended(tag: re.Match[str]) -> str:
    """Keep a tag that is left open, or only named in a sentence, from taking the page's rest."""
    name, attributes, content, is_closed = tag.groups()
    is_named = not attributes and tag.string[tag.start() - 1] not in ">\n" and "</p>" in content
    if is_closed and not is_named:
        return tag[0]
    return f"{tag[0]}</iframe>" if attributes and name.lower() == "iframe" else escape(tag[0])


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("js-default", {"html": True, "maxNesting": _DEEPEST})
    return parser.use(footnote_plugin, inline=False).use(components_plugin)
