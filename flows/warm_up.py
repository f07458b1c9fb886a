"""Load ahead what a run will need, on a core or in a wait that would otherwise go unused."""

from functools import partial
from importlib import import_module

from langgap.core.files.digest import code_version
from langgap.core.qa.options import QaOptions
from langgap.core.questions.options import QuestionOptions
from langgap.core.report.page import render_macro, render_page
from langgap.core.runs.options import RunOptions
from langgap.core.store.interrupts import in_background
from langgap.core.text.language_id import word_chances
from langgap.core.text.languages import ENGLISH, language_name
from langgap.core.warehouse.views import definitions
from langgap.flows.server_process import ServerProcess


def warm_up(options: RunOptions, server: ServerProcess | None) -> None:
    """Start loading the identifier of languages, and load more until the server, if any, is up."""
    if isinstance(options, QaOptions | QuestionOptions):
        # Most of its half second is unpacking, which leaves the interpreter to the run.
        in_background(partial(word_chances, ""))
    for load in _LOADS:
        if not server or server.is_listening():
            return
        load()


def compile_templates() -> None:
    render_page([render_macro("blocks", [], 2)], [], None)


# What the most runs need comes first.
_LOADS = (
    partial(import_module, "fastapi"),  # Prefect encodes a flow's parameters with it.
    partial(language_name, ENGLISH),
    code_version,
    definitions,
    compile_templates,
    partial(import_module, "genai_prices.data"),
    partial(import_module, "aiohttp"),
    partial(import_module, "openai"),
)
