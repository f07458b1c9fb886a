"""The model of a report: the blocks that a flow builds once, for the terminal and the page.

The tables are in `core/summary.py`. A block with no rows or items shows nowhere, so a flow need
not leave it out. One with `only` shows in that medium alone.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from langgap.core.summary import Flag, Medium, Table, Truncation


@dataclass(frozen=True)
class Note:
    """A paragraph."""

    text: str
    style: Literal[
        "lead", "facts", "facts end", "lead cost", "notice", "legend", "headline", "headline apart"
    ] = "lead"
    only: Medium | None = None


@dataclass(frozen=True)
class Finding:
    headline: str
    detail: str = ""
    flags: Sequence[Flag] = ()
    _: KW_ONLY
    kind: str = ""  # In a word, for the page's margin.
    sign: str = ""  # That of the flags which it explains.
    only: Medium | None = None

    def __str__(self) -> str:
        return f"{self.headline} {self.detail}".strip()


@dataclass(frozen=True)
class Findings:
    items: Sequence[Finding]
    _: KW_ONLY
    n_unfolded: int | None = None
    truncation: Truncation | None = None
    only: Medium | None = None


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    title: str
    _: KW_ONLY
    n_unfolded: int | None = None
    truncation: Truncation | None = None
    only: Medium | None = None


@dataclass(frozen=True)
class Overview:
    """Many short items at a glance, by their group. Only the page shows it."""

    items: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Mark:
    """How a plot draws the dots of a series: in a shape of its own, as specks, or numbered."""

    series: int
    form: Literal["shape", "speck", "ring"] = "shape"
    is_hollow: bool = False


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    mark: Mark
    tooltip: str
    label: str = ""
    is_label_left: bool = False


@dataclass(frozen=True)
class Segment:
    start: tuple[float, float]
    end: tuple[float, float]
    series: int


@dataclass(frozen=True)
class Plot:
    """A scatter plot, for the page. A place is a share of the width, or of the height upwards."""

    title: str
    x_title: str
    description: str  # For a screen reader.
    x_ticks: Mapping[float, str]
    y_ticks: Mapping[float, str]
    dots: Sequence[Dot]
    segments: Sequence[Segment] = ()
    levels: Mapping[str, float] = field(default_factory=dict)  # Dashed lines, by their label.
    legend: Sequence[tuple[Mark | None, str]] = ()


@dataclass(frozen=True)
class Browser:
    """Rows that the page's script searches, filters and pages through."""

    filters: Mapping[str, str]  # Their labels, by their name in the page's address.
    data: Mapping[str, object]  # As failures.js reads it.
    run_ids: Sequence[str] = ()  # An address that was made after one of these finds its rows here.


@dataclass(frozen=True)
class Fold:
    """Blocks that the page shows on a click."""

    summary: str
    blocks: Sequence["Block"]
    style: str = ""
    only: Medium | None = None


@dataclass(frozen=True)
class Section:
    """Blocks that belong together. Without a title, theirs rank as its own would."""

    title: str  # For the page.
    blocks: Sequence["Block"]
    _: KW_ONLY
    nav: str = ""  # Its name in the page's navigation, if it is to be there.
    style: str = ""
    only: Medium | None = None


Block = Note | Table | Findings | Bullets | Overview | Plot | Browser | Fold | Section


@dataclass(frozen=True)
class Article:
    """One flow's part of the page, or one setup's. Its title enters the navigation."""

    title: str
    blocks: Sequence[Block]
    _: KW_ONLY
    style: str = ""
    # Of the articles with a run, the page shows the first, and another when its run is picked.
    run_id: str | None = None
    briefs: Mapping[str, Sequence[Block]] = field(default_factory=dict)  # Of earlier runs, by id.
    alert: str = ""  # What is wrong in it, for a line that leads here from the top of the page.


def shown_in(medium: Medium, blocks: Iterable[Block]) -> list[Block]:
    """Return the blocks that are meant for a medium, and have something to show."""

    def is_shown(block: Block) -> bool:
        match block:
            case Overview() | Plot() | Browser():
                return medium == "page"
            case _ if block.only not in (None, medium):
                return False
            case Note():
                return True
            case Table():
                return bool(block.rows)
            case Findings() | Bullets():
                return bool(block.items)
            case Fold() | Section():
                return any(map(is_shown, block.blocks))

    return list(filter(is_shown, blocks))


def columns_in(medium: Medium, table: Table) -> list[int]:
    """Return the places of the columns that are meant for a medium."""
    media = (table.columns_only.get(heading, medium) for heading in table.header)
    return [place for place, each in enumerate(media) if each == medium]
