"""The commands. Each imports what it needs when called, so that `--help` is instant."""

from collections.abc import Callable
from dataclasses import fields, replace
from importlib.metadata import version
from itertools import pairwise
from typing import Annotated

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError
from cyclopts.help import DefaultFormatter, HelpPanel
from rich.console import Console, ConsoleOptions

from langgap.cli import store
from langgap.cli.imports import bigbench_import, labels, tracklist_labels
from langgap.cli.launch import launch, serve
from langgap.cli.results import export, report, sql
from langgap.core.advise.options import AdviseOptions
from langgap.core.errors import InputError
from langgap.core.questions.options import QuestionOptions
from langgap.core.runs.options import RunOptions
from langgap.core.traffic.options import TrafficOptions
from langgap.flows.catalogue import FLOWS, ListedFlow

_BEFORE = {
    "Flows": list(FLOWS),
    "Results": ["sql", "report", "export", "labels", "tracklist-labels", "bigbench-import"],
}
_AFTER = {
    "Your tables": ["--skip-bad-rows"],
    "Every flow": [f"--{field.name.replace('_', '-')}" for field in fields(RunOptions)],
}


class Sectioned(DefaultFormatter):
    """Lists the commands by their job, and a flow's own flags before those of every flow."""

    def __call__(self, console: Console, options: ConsoleOptions, panel: HelpPanel) -> None:
        rest = {
            entry.display_labels[0]: entry.copy(default=None) if entry.default == "False" else entry
            for entry in panel.entries
        }

        def take(sections: dict[str, list[str]]) -> list[HelpPanel]:
            return [
                panel.copy(title=title, entries=[rest.pop(name) for name in names if name in rest])
                for title, names in sections.items()
            ]

        before, after = take(_BEFORE), take(_AFTER)
        others = "Operating" if any(each.entries for each in before) else panel.title
        for each in (*before, panel.copy(title=others, entries=[*rest.values()]), *after):
            if each.entries:
                super().__call__(console, options, each)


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


FLAGS = Parameter(name="*")

app = App(
    name="langgap",
    help="Measure how much worse a language model works in each of your users' languages.",
    help_format="plaintext",
    help_formatter=Sectioned(),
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


def _flow_command(flow: ListedFlow) -> Callable[..., None]:
    def command(*, options: RunOptions | None = None) -> None:
        launch(flow, options or flow.options())

    command.__annotations__["options"] = Annotated[flow.options | None, FLAGS]
    return command


def _questions(*docs: str, options: Annotated[QuestionOptions | None, FLAGS] = None) -> None:
    """
    Args:
        docs: The same as --documents.
    """
    options = options or QuestionOptions()
    documents = ",".join(filter(None, [*docs, options.documents])) or None
    launch(FLOWS["questions"], replace(options, documents=documents))


def _advise(
    docs: str | None = None, /, *, options: Annotated[AdviseOptions | None, FLAGS] = None
) -> None:
    """
    Args:
        docs: The same as --documents.
    """
    options = options or AdviseOptions()
    if docs and options.documents:
        raise InputError("Name the documents once: as the first word, or with --documents.")
    launch(FLOWS["advise"], replace(options, documents=docs or options.documents))


def _traffic(*files: str, options: Annotated[TrafficOptions | None, FLAGS] = None) -> None:
    """
    Args:
        files: The same as --logs.
    """
    options = options or TrafficOptions()
    launch(FLOWS["traffic"], replace(options, logs=",".join(filter(None, [*files, options.logs]))))


_WITH_FILES: dict[str, Callable[..., None]] = {
    "advise": _advise,
    "questions": _questions,
    "traffic": _traffic,
}

for name, flow in FLOWS.items():
    command = _WITH_FILES.get(name) or _flow_command(flow)
    app.command(command, name=name, help=flow.options.__doc__)


for command in (sql, report, export, bigbench_import, serve, store.rebuild):
    app.command(command)
for group in (store.runs, store.cache, labels, tracklist_labels):
    app.command(group)
