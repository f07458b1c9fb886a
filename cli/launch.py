"""Run flows from the terminal: one at once, or all of them under `langgap serve`."""

import os
import signal
from contextlib import nullcontext, suppress
from dataclasses import asdict
from pathlib import Path

from langgap.cli.terminal import console, noting, print_summary, watching
from langgap.core.calls.network import prepare_network
from langgap.core.errors import RunFailed, require
from langgap.core.runs.options import RunOptions
from langgap.core.settings import load_settings
from langgap.core.store.interrupts import STOP_SIGNALS
from langgap.core.store.layout import Store
from langgap.flows.catalogue import ListedFlow
from langgap.flows.server_process import temporary_process


def launch(listed: ListedFlow, options: RunOptions) -> None:
    """Run a flow and print its summary."""
    store = Store(load_settings().processed_dir)
    prepare_network()  # Before the server's process inherits the variables.
    try:
        with (
            noting() if options.plan else watching(),
            nullcontext() if options.plan or _may_have_server() else temporary_process() as started,
        ):
            flow = listed.load()
            from langgap.flows.server import is_configured, prefect_server
            from langgap.flows.warm_up import warm_up

            warm_up(options, started)
            if options.plan and not is_configured():  # The user's own server may hold keys.
                summary = flow.fn(**asdict(options))
            else:
                with prefect_server(started):
                    summary = flow(**asdict(options))
    except RunFailed as failure:
        print_summary(failure.summary, store)
        raise
    print_summary(summary, store)


def _may_have_server() -> bool:
    """Guess, without importing Prefect, whether a server is set. A wrong guess costs only time.

    A server that starts while Prefect is imported saves up to 1.3 s, a fifth of a cached rerun.
    """
    home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect")
    with suppress(OSError, RuntimeError):
        if b"PREFECT_API_URL" in (home.expanduser() / "profiles.toml").read_bytes():
            return True
    return bool(os.environ.get("PREFECT_API_URL"))


def serve(*, port: int = 4200) -> None:
    """Serve every flow as a Prefect deployment, with the schedules in langgap.toml.

    Args:
        port: Where to start a Prefect server on 127.0.0.1, unless PREFECT_API_URL names one.
    """
    require(1 <= port <= 65535, "port", "a number from 1 to 65535")
    for each in STOP_SIGNALS:
        if each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN:  # As under nohup.
            signal.signal(each, _stop)
    with suppress(KeyboardInterrupt), noting():
        _serve(port)


def _stop(*_: object) -> None:
    # A second signal must not cut short the cancelling of runs.
    for each in STOP_SIGNALS:
        signal.signal(each, lambda *_: None)
    raise KeyboardInterrupt


def _serve(port: int) -> None:
    settings = load_settings()

    from langgap.flows.deployments import (
        list_deployments,
        make_runner,
        project_name,
        register,
        run_deployments,
    )
    from langgap.flows.server import lasting_server

    deployments = list_deployments(settings.config)
    project = project_name(settings)
    with lasting_server(port, project) as address:
        runner = make_runner()
        served = register(runner, deployments, project)
        out = console()
        out.print(f"Serving {len(served)} deployments. Results go to {settings.processed_dir}")
        for deployment in served.values():
            out.print(f"  {deployment}")
        out.print(
            f"\nWatch them at {address.ui}\n\nRun one from another terminal:\n"
            f"  export PREFECT_API_URL={address.api} DO_NOT_TRACK=1\n"
            "  prefect deployment run document-qa/default -p dataset=xquad -p languages=en,zh\n"
            "\nCtrl-C stops serving.",
            soft_wrap=True,
        )
        run_deployments(runner, {key: each.full_name for key, each in served.items()})
