"""The process around a command. Nothing heavy is imported until a Ctrl-C can be caught."""

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from typing import Any

from langgap.core.store.interrupts import STOP_SIGNALS


def main() -> None:
    if sys.getfilesystemencoding() == "ascii" and not sys.flags.utf8_mode:
        # Otherwise a query or a file name in any other script cannot even be passed on.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        if sys.stdout.isatty():
            sys.stdout = _unfailing(sys.stdout.fileno())
    if sys.stderr:
        sys.stderr = _unfailing(sys.stderr.fileno())
    for each in STOP_SIGNALS:
        if signal.getsignal(each) == signal.SIG_DFL:  # What nohup ignores stays ignored.
            signal.signal(each, _stop)
    # Idle threads of numpy's matrix library otherwise spin for a tenth of a second at a time.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # While another thread computes, an endpoint's loop waits this long after each read or write.
    sys.setswitchinterval(0.0005)
    # By default, collecting takes 8% of the CPU and stalls every call in flight: over a quarter
    # of the time that a long run takes beyond its latency.
    gc.set_threshold(50_000)
    status = run(sys.argv[1:])
    gc.freeze()  # Spares the exit from taking modules apart: a fifth of the time of `--help`.
    sys.exit(status)


def _stop(number: int, _: object) -> None:
    """Stop as on Ctrl-C, once. A hang-up comes from the system, and again from the shell."""
    signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


class _Unfailing(io.FileIO):
    """Drops what cannot be written, so that a run never ends because its terminal is gone."""

    def write(self, content: Any) -> int:
        with suppress(OSError):
            return super().write(content)
        return len(content)


def _unfailing(descriptor: int) -> io.TextIOWrapper:
    file = io.BufferedWriter(_Unfailing(descriptor, "w", closefd=False))
    return io.TextIOWrapper(file, "utf-8", "replace", line_buffering=True)


def run(arguments: list[str]) -> int:
    """Run a command and return its exit status."""
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        # Printed plainly, since the interrupt may have left a library half imported.
        message = "Interrupted. Finished calls are kept, and a rerun goes on from there."
        print(f"langgap: {message}", file=sys.stderr)
        return 1


def _run(arguments: list[str]) -> int:
    from cyclopts import CycloptsError

    from langgap.cli.commands import app, explain, forget_last_results
    from langgap.cli.terminal import complain
    from langgap.core.errors import LanggapError

    try:
        forget_last_results(arguments)
        app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        complain(explain(error))
        return 2
    except LanggapError as error:
        complain(str(error))
        return error.exit_status
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would fail again flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
