"""Lay out `--help`: sections in order of importance, with text wrapped to the terminal."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from cyclopts.help import HelpEntry, HelpPanel, InlineText
from rich.console import Console, ConsoleOptions
from rich.text import Text

_WIDEST = 100
_NARROWEST = 50
_VALUES = {"STR": "TEXT", "INT": "N", "FLOAT": "X"}


@dataclass(frozen=True)
class Layout:
    """A formatter for cyclopts, whose own keeps a docstring's line breaks.

    `sections` holds names of commands or flags, by title. What it leaves out comes last.
    """

    sections: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def render_usage(self, console: Console, options: ConsoleOptions, usage: object) -> None:
        console.print(Text(f"Usage: {str(usage).strip()}", "bold"))

    def render_description(self, console: Console, options: ConsoleOptions, text: object) -> None:
        for paragraph in _source(text).split("\n\n"):
            is_example = paragraph.startswith(" ")
            lines = [textwrap.indent(textwrap.dedent(paragraph), "  ")]
            _print(console, map(Text, ["", *(lines if is_example else _wrap(console, paragraph))]))

    def __call__(self, console: Console, options: ConsoleOptions, panel: HelpPanel) -> None:
        rest = {entry.display_labels[0]: entry for entry in panel.entries}
        indent = 4 + max((len(_label(entry)) for entry in panel.entries), default=0)
        sections = {
            title: [rest.pop(name) for name in names if name in rest]
            for title, names in self.sections.items()
        }
        is_flags = all(name.startswith("-") for name in rest)
        sections["Options" if is_flags else str(panel.title)] = [*rest.values()]
        for title, entries in sections.items():
            if entries:
                _print(console, [Text(), Text(f"{title}:", "bold")])
            for entry in entries:
                first, *others = _wrap(console, _meaning(entry), indent)
                label = Text(f"  {_label(entry)}".ljust(indent), "cyan")
                _print(console, [Text.assemble(label, first.lstrip()), *map(Text, others)])


def _label(entry: HelpEntry) -> str:
    names = ", ".join(entry.display_labels)
    if entry.positional_label or not entry.metavar:
        return names
    value = "|".join(entry.choices or ()) or _VALUES.get(entry.metavar, entry.metavar)
    return f"{names} {value}"


def _meaning(entry: HelpEntry) -> str:
    text = _source(entry.description)
    goes_without_saying = entry.default in (None, "False", "True", "default")
    return text if goes_without_saying else f"{text} By default, {entry.default}."


def _source(description: object) -> str:
    return str(description.primary_renderable) if isinstance(description, InlineText) else ""


def _wrap(console: Console, text: str, indent: int = 0) -> list[str]:
    """Break only at spaces, so that a flag or a model's name can be copied."""
    return textwrap.wrap(
        " ".join(text.split()),
        min(max(console.width, _NARROWEST), _WIDEST),
        initial_indent=" " * indent,
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    ) or [""]


def _print(console: Console, lines: Iterable[Text]) -> None:
    console.print(Text("\n").join(lines), soft_wrap=True)
