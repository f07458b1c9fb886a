"""The commands. Each imports what it needs when called, so that `--help` is instant."""

from dataclasses import replace
from importlib.metadata import version
from itertools import pairwise
from typing import Annotated, Any

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError

from langgap.cli import store
from langgap.cli.help import Layout
from langgap.cli.imports import bigbench_import, labels, tracklist_labels
from langgap.cli.launch import launch, serve
from langgap.cli.results import export, report, sql
from langgap.core.errors import InputError
from langgap.flows.catalogue import FLOWS, ListedFlow

_ABOUT = """Measure how much worse a language model works in each of your users' languages.

To price advice on the bundled sample, with no call, and to learn about any command:

    langgap advise --models openai:gpt-4o --retrieval lexical --sample 20 --plan
    langgap COMMAND --help
"""
_COMMANDS = {
    "Start here": ["advise", "qa", "traffic"],
    "Results": ["report", "sql", "export"],
    "Questions and judges": ["questions", "judge-audit", "labels"],
    "Research benchmarks": [
        "vocab",
        "bigbench",
        "bigbench-import",
        "tracklist",
        "tracklist-labels",
    ],
    "Upkeep": ["runs", "cache", "rebuild", "serve"],
}
# The option that a flow's first words fill, if it takes any.
_PATHS = {"advise": "documents", "questions": "documents", "traffic": "logs"}
_Path = Annotated[str, Parameter(show=False)]  # That option's help tells of it.


def explain(error: CycloptsError) -> str:
    """Add the remedy that the parser's own message lacks."""
    if isinstance(error, UnusedCliTokensError) and error.unused_tokens:
        return (
            f"'{error.unused_tokens[0]}' belongs to no flag. Join a list with commas, as in en,de, "
            "put quotes around text with spaces, and give a file after its flag, such as --dataset."
        )
    message = str(error)
    if "specified multiple times" in message:
        return f"{message} Give it once, and join a list with commas."
    return message


app = App(
    name="langgap",
    help=_ABOUT,
    help_format="plaintext",
    help_formatter=Layout(_COMMANDS),
    version=lambda: version("langgap"),
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)


def forget_last_results(arguments: list[str]) -> None:
    """Reset the file of --junit before the flags are parsed: a refused one ends the run too."""
    flow = FLOWS.get(arguments[0]) if arguments else None
    if not (flow and hasattr(flow.options, "junit")) or {"--help", "-h"} & {*arguments}:
        return
    words = [
        word for each in arguments for word in (each.split("=", 1) if each[:2] == "--" else [each])
    ]
    if (file := dict(pairwise(words)).get("--junit")) and not file.startswith("-"):
        from langgap.core.files.junit import reset_junit

        reset_junit(file, is_plan="--plan" in words)


def _add_flow(name: str, flow: ListedFlow) -> None:
    """Make a flow's command, whose flags, text and sections are those of its options."""

    def plain(*, options: Any = None) -> None:
        launch(flow, options or flow.options())

    def with_paths(*paths: _Path, options: Any = None) -> None:
        options, filled = options or flow.options(), _PATHS[name]
        joined = ",".join(filter(None, [*paths, getattr(options, filled)]))
        launch(flow, replace(options, **{filled: joined or None}))

    def with_path(path: _Path = "", /, *, options: Any = None) -> None:
        if path and options and options.documents:
            raise InputError("Name the documents once: as the first word, or with --documents.")
        with_paths(path, options=options)

    command, words = (with_paths, " [PATH...]") if name in _PATHS else (plain, "")
    if name == "advise":
        command, words = with_path, " [PATH]"
    command.__annotations__["options"] = Annotated[flow.options | None, Parameter(name="*")]
    sections = {
        title: [f"--{each.replace('_', '-')}" for each in names]
        for title, names in flow.options.sections().items()
    }
    app.command(
        command,
        name=name,
        usage=f"langgap {name}{words} [OPTIONS]",
        help=flow.options.__doc__,
        help_formatter=Layout(sections),
    )


for name, flow in FLOWS.items():
    _add_flow(name, flow)
app.command(bigbench_import, usage="langgap bigbench-import [PATHS...] [OPTIONS]")
for command in (sql, report, export, serve, store.rebuild):
    app.command(command)
for group in (store.runs, store.cache, labels, tracklist_labels):
    group.help_formatter = Layout()
    app.command(group)
