"""Call a flow from the terminal."""

from dataclasses import asdict
from importlib import import_module

from langgap.cli.terminal import print_summary, watching
from langgap.core.errors import RunFailed
from langgap.core.options import RunOptions
from langgap.core.settings import load_settings
from langgap.core.store.layout import Store


def launch(name: str, options: RunOptions) -> None:
    """Run the flow that has this name, in the module of that name, and print its summary."""
    store = Store(load_settings().processed_dir)
    try:
        with watching():
            from langgap.flows.server import prefect_server

            with prefect_server():
                flow = getattr(import_module(f"langgap.flows.{name}"), name)
                summary = flow(**asdict(options))
    except RunFailed as failure:
        print_summary(failure.summary, store)
        raise
    print_summary(summary, store)
