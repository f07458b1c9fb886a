"""How the time to read a document grows with its size: python benchmarks/readers.py [NAME ...]

Each input is read ten times over at one size, and once at ten times that size. The best processor
time of a few rounds is taken. Needs the `dev` extra.
"""

import argparse
import gc
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import docx
import openpyxl
import pptx

from langgap.core.documents.faq import read_faq
from langgap.core.documents.markdown import read_markdown
from langgap.core.documents.markup import read_html
from langgap.core.documents.slides import read_slides
from langgap.core.documents.word import read_word
from langgap.core.errors import InputError

N_ROUNDS = 5
READERS = {
    ".md": read_markdown,
    ".mdx": read_markdown,
    ".html": read_html,
    ".docx": read_word,
    ".pptx": read_slides,
    ".csv": read_faq,
    ".xlsx": read_faq,
}
RUN = "<w:r><w:t>Returns take 14 days.</w:t></w:r>"
SHAPE = """<p:sp><p:spPr><a:xfrm><a:off x="{0}" y="{0}"/><a:ext cx="9" cy="9"/></a:xfrm></p:spPr>
<p:txBody><a:p><a:r><a:t>Returns take 14 days.</a:t></a:r></a:p></p:txBody></p:sp>"""
PAGE = """## Returns

They take **14 days**, as [the terms](/terms) say.

<Tabs>
  <Tab label="Mac" a={{b: 1}}>
    - Run `spool purge`.
  </Tab>
</Tabs>

| Plan | Fee |
| --- | --- |
| Basic | 4 |

"""


def text(piece: str, path: Path, n: int, opening: str = "", end: str = "") -> None:
    path.write_text(opening + piece * n + end, encoding="utf-8")


def footnotes(path: Path, n: int) -> None:
    path.write_text("".join(f"a[^{i}]\n\n[^{i}]: b\n\n" for i in range(n)), encoding="utf-8")


def insert(path: Path, part: str, before: str, content: str) -> None:
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts[part] = parts[part].replace(before.encode(), (content + before).encode())
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)


def word(piece: str, path: Path, n: int, opening: str = "", end: str = "") -> None:
    docx.Document().save(str(path))
    insert(path, "word/document.xml", "<w:sectPr", opening + piece * n + end)


def slides(path: Path, n: int) -> None:
    deck = pptx.Presentation()
    for _ in range(n):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = "Returns", "They take 14 days."
    deck.save(str(path))


def shapes(path: Path, n: int) -> None:
    slides(path, 1)
    insert(path, "ppt/slides/slide1.xml", "</p:spTree>", "".join(map(SHAPE.format, range(n))))


def workbook(path: Path, n: int) -> None:
    book = openpyxl.Workbook()
    book.active.append(["Question", "Answer"])
    for number in range(n):
        book.active.append([f"How long does {number} take?", "14 days."])
    book.save(path)


INPUTS: dict[str, tuple[Callable[[Path, int], None], int]] = {
    "pages.mdx": (partial(text, PAGE), 200),
    "one-paragraph.md": (partial(text, "They take *14* days.\n"), 2000),
    "changes.md": (partial(text, "## v1\n\n- Fixed [a](b) `c` $5\n\n"), 1000),
    "footnotes.md": (footnotes, 1000),
    "icons.mdx": (partial(text, '|<Icon icon="a"/>|{"b"}|\n', opening="|a|b|\n|-|-|\n"), 1000),
    "open-scripts.md": (partial(text, "<script> a <title> `b\n\n"), 1000),
    "open-braces.mdx": (partial(text, "{ a\n"), 5000),
    "open-braces.md": (partial(text, "{ a {% b {{< c {/* "), 2000),
    "open-tags.mdx": (partial(text, '<Tab a="b" '), 3000),
    "open-components.mdx": (partial(text, '<Tab label="a">\n'), 2000),
    "open-links.md": (partial(text, "[a]({{ ![b $c^{ "), 300),
    "open-comments.md": (partial(text, "a <!-- b\n"), 3000),
    "spaces.mdx": (partial(text, " ", opening="::: a", end="{\n\n<a b"), 100_000),
    "front-matter.md": (partial(text, "a: b\n", opening="---\n", end="---\nText"), 2000),
    "pages.html": (partial(text, "<h2>A</h2><p>B <img alt=C><table><tr><td>D<td>E</table>"), 1000),
    "menus.html": (partial(text, "<header><a href=a>A</a></header><nav><p>B</nav>"), 1000),
    "tabs.html": (partial(text, "<ul class=nav-tabs><li>A</ul><p class=tab-pane>B</p>"), 1000),
    "links.html": (partial(text, "<a href=a>A</a>", opening="<div><header>"), 2000),
    "open-tags.html": (partial(text, "<p a <![CDATA[ ]]> <b "), 5000),
    "open-elements.html": (partial(text, "<div class=nav><header><a href=a>A</a>"), 900),
    "paragraphs.docx": (partial(word, f"<w:p>{RUN}</w:p>"), 2000),
    "one-paragraph.docx": (partial(word, RUN, opening="<w:p>", end="</w:p>"), 4000),
    "table.docx": (
        partial(
            word, f"<w:tr><w:tc><w:p>{RUN}</w:p></w:tc></w:tr>", opening="<w:tbl>", end="</w:tbl>"
        ),
        1000,
    ),
    "slides.pptx": (slides, 100),
    "one-slide.pptx": (shapes, 1000),
    "faq.csv": (partial(text, 'How long?,"14 days, or so."\n', opening="Q,A\n"), 5000),
    "open-quote.csv": (partial(text, "How long?,14 days\n", opening='Q,A\n"'), 50_000),
    "faq.xlsx": (workbook, 1000),
}


def seconds(path: Path, n_times: int) -> tuple[float, bool]:
    """Return the time of one reading at best, and whether the file was read or refused."""
    times, is_read = [], False
    for _ in range(N_ROUNDS):
        started = time.process_time()
        for _ in range(n_times):
            with suppress(InputError):
                is_read = bool(READERS[path.suffix](path))
        times.append((time.process_time() - started) / n_times)
    return min(times), is_read


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"Of: {', '.join(INPUTS)}")
    gc.set_threshold(50_000)  # As the command sets it.
    gc.freeze()
    with TemporaryDirectory() as folder:
        for name in parser.parse_args().names or INPUTS:
            (write, n), path = INPUTS[name], Path(folder, name)
            write(path, n)
            small, _ = seconds(path, 10)
            write(path, 10 * n)
            large, is_read = seconds(path, 1)
            size, outcome = path.stat().st_size / 2**20, "read" if is_read else "refused"
            print(f"{name:22}{size:5.1f} MiB {outcome:8}{large:6.2f} s {large / small:5.1f} times")


if __name__ == "__main__":
    main()
