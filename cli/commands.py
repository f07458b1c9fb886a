"""The commands. Each imports what it needs when called, so that `--help` is instant."""

from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from langgap.cli import store
from langgap.cli.bigbench import bigbench_import
from langgap.cli.help import Sectioned
from langgap.cli.labels import labels
from langgap.cli.query import Format, print_query, save_query
from langgap.cli.serve import serve
from langgap.cli.terminal import console
from langgap.cli.tracklist import tracklist_labels
from langgap.core.audit.options import AuditOptions
from langgap.core.bigbench.options import BigBenchOptions
from langgap.core.files.output import check_writable
from langgap.core.qa.options import QaOptions
from langgap.core.questions.options import QuestionOptions
from langgap.core.store.layout import Store
from langgap.core.tracklist.options import TrackListOptions
from langgap.core.vocab.options import VocabOptions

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


@app.command
def qa(*, options: Annotated[QaOptions | None, FLAGS] = None) -> None:
    """Ask models the same questions in several languages, and judge their answers."""
    from langgap.cli.launch import launch

    launch("document_qa", options or QaOptions())


@app.command
def questions(*docs: str, options: Annotated[QuestionOptions | None, FLAGS] = None) -> None:
    """Write questions and answers from your documents, as a file that `langgap qa` reads.

    Args:
        docs: The same as --documents.
    """
    from langgap.cli.launch import launch

    options = options or QuestionOptions()
    documents = ",".join(filter(None, [*docs, options.documents])) or None
    launch("generate_questions", replace(options, documents=documents))


@app.command
def judge_audit(*, options: Annotated[AuditOptions | None, FLAGS] = None) -> None:
    """Measure how well judges agree with labelled answers."""
    from langgap.cli.launch import launch

    launch("judge_audit", options or AuditOptions())


@app.command
def vocab(*, options: Annotated[VocabOptions | None, FLAGS] = None) -> None:
    """Test which words models know, and which non-words they take for words."""
    from langgap.cli.launch import launch

    launch("vocabulary", options or VocabOptions())


@app.command
def bigbench(*, options: Annotated[BigBenchOptions | None, FLAGS] = None) -> None:
    """Run BIG-bench tasks, with the official prompts and scores."""
    from langgap.cli.launch import launch

    launch("big_bench", options or BigBenchOptions())


@app.command
def tracklist(*, options: Annotated[TrackListOptions | None, FLAGS] = None) -> None:
    """Relate the quality of answers to the type of query and to a term's frequency in a corpus."""
    from langgap.cli.launch import launch

    launch("tracklist", options or TrackListOptions())


@app.command
def sql(query: str, /, *, format: Format = "table", out: Path | None = None) -> None:
    """Query the warehouse. Try: langgap sql 'show tables'.

    Args:
        query: DuckDB SQL.
        format: How to print the rows.
        out: Write them to this file instead: .csv, .xlsx, .parquet, .json or .jsonl.
    """
    if out:
        save_query(query, out)
    else:
        print_query(query, format)


@app.command
def report(*, out: Path | None = None) -> None:
    """Write the findings as one HTML file that works offline.

    Args:
        out: The file to write. By default, report.html beside the warehouse.
    """
    from langgap.core.report.build import write_report
    from langgap.core.settings import load_settings

    processed = Store(load_settings().processed_dir)
    processed.require()
    out = out or processed.report_path
    check_writable(out)
    write_report(processed, out)
    console().print(f"The report is in {out}", soft_wrap=True)


app.command(bigbench_import)
app.command(serve)
app.command(store.runs)
app.command(store.cache)
app.command(store.rebuild)
app.command(labels)
app.command(tracklist_labels)
