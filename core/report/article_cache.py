"""Keep the page's rendered articles among the summaries, by the runs that they show.

A stored run never changes, so a new run need pay only for its own article. After a long history,
reading all of them would make the end of a run take up to three times as long.
"""

import gzip
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from langgap.core.errors import RunStopped
from langgap.core.files.digest import code_version, fingerprint
from langgap.core.files.output import replacing
from langgap.core.report.page import read_asset

_SUFFIX = ".html.gz"  # Gzip is for its checksum alone.


def cached_articles(
    folder: Path,
    sources: Mapping[str, Sequence[object]],
    render: Callable[[list[str]], Mapping[str, str]],
) -> list[str]:
    """Return the article of each name in `sources`, which lists all that it depends on.

    `render` gets the names of those that are not kept. Any other kept article is removed, so that
    nothing stays of a removed run. A file that is damaged or cannot be written only costs time.
    """
    version = code_version(), read_asset("blocks.html")
    paths = {
        name: folder / f"{fingerprint(version, name, own)}{_SUFFIX}"
        for name, own in sources.items()
    }
    for path in set(folder.glob(f"[!.]*{_SUFFIX}")) - set(paths.values()):
        with suppress(OSError):
            path.unlink()
    articles = {name: _read(path) for name, path in paths.items()}
    for name, html in render([name for name, html in articles.items() if not html]).items():
        articles[name] = html
        with suppress(OSError, RunStopped), replacing(paths[name]) as draft:
            draft.write_bytes(gzip.compress(html.encode(), compresslevel=0))
    return [html for html in articles.values() if html]


def _read(path: Path) -> str:
    try:
        return gzip.decompress(path.read_bytes()).decode()
    except (OSError, EOFError, zlib.error):
        return ""
