"""The installed command, as a process."""

import inspect
import os
import pty
import shutil
import subprocess
import sys
import zipfile
from contextlib import suppress
from dataclasses import fields

import pytest

from langgap.flows.catalogue import FLOWS
from tests.conftest import ROOT
from tests.project import COMMAND, question

SOURCES = ("cli", "core", "flows", "sql", "tasks")


def test_a_flows_parameters_are_its_commands_flags():
    for flow in FLOWS.values():
        parameters = inspect.signature(flow.load().fn).parameters.values()
        assert {p.name: p.default for p in parameters} == {
            f.name: f.default for f in fields(flow.options)
        }


@pytest.mark.slow
def test_help_and_sql_import_neither_prefect_nor_torch(direct):
    direct.qa([question(1)])
    for arguments in [["--help"], ["qa", "--help"], ["sql", "from runs"]]:
        outcome = direct.execute(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
        imported = {line.rpartition("|")[2].strip() for line in outcome.err.splitlines()}
        assert outcome.status == 0
        assert "cyclopts" in imported
        assert not imported & {"prefect", "torch"}, arguments


def test_a_cached_rerun_does_not_import_the_openai_sdk(project):
    project.qa([question(1)])
    flags = ["--dataset", "qa.jsonl", "--models", "openai:m", "--audit", "0"]
    outcome = project.execute("qa", *flags, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in outcome.err.splitlines()}
    assert outcome.status == 0
    assert imported & {"prefect", "openai"} == {"prefect"}


def test_without_a_server_or_a_terminal_the_log_is_plain_and_ours(project, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL")
    monkeypatch.delenv("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL")
    outcome = project.execute(
        "qa", "--models", "openai:m", "--languages", "he", "--sample", "2", "--audit", "0"
    )
    assert outcome.status == 0
    first, *_, last = lines = [line[9:] for line in outcome.err.splitlines()]
    assert first == "sample: 2 of 24 questions."
    assert "judge 2/2" in last
    assert all("/2" in line for line in lines[1:])
    assert "\x1b" not in outcome.out + outcome.err

    outcome = project.execute("qa", "--dataset", "absent.csv")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)


def test_a_terminal_gets_progress_bars(project):
    screen, terminal = pty.openpty()
    command = [COMMAND, "qa", "--models", "openai:m", "--languages", "en"]
    environment = os.environ | {"TERM": "xterm"}
    process = subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 65536):
            shown += chunk
    os.close(screen)
    assert process.wait() == 0
    assert all(text in shown.decode() for text in ("━", "24/24", "English"))


@pytest.mark.slow
@pytest.mark.parametrize(("chosen", "expected"), [(None, "1 false"), ("true", "None true")])
def test_telemetry_is_off_unless_the_user_turned_it_on(monkeypatch, chosen, expected):
    names = ("DO_NOT_TRACK", "PREFECT_SERVER_ANALYTICS_ENABLED")
    for name in names:
        monkeypatch.delenv(name, raising=False)
    if chosen:
        monkeypatch.setenv(names[1], chosen)
    script = f"import os, langgap.flows.document_qa; print(*map(os.environ.get, {names}))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == expected


def test_the_wheel_holds_every_source_file_and_runs(project):
    copy, site = project.folder / "checkout", project.folder / "site"
    for folder in SOURCES:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {f"langgap/{p.relative_to(copy)}" for p in copy.rglob("*") if p.is_file()}
    expected.add("langgap/prefect.yaml")
    for name in ("prefect.yaml", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", copy]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(copy.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("langgap/")} == expected
        wheel.extractall(site)

    script = "import langgap.cli.main as cli; print(cli.__file__); cli.main()"
    arguments = ["-c", script, "qa", "--models", "openai:m", "--sample", "2"]
    outcome = project.execute(*arguments, program=sys.executable, env={"PYTHONPATH": str(site)})
    assert outcome.status == 0, outcome.err
    assert outcome.out.startswith(str(site))


def test_ctrl_c_during_the_first_imports_prints_no_traceback():
    script = (
        "import signal, sys\n"
        "def interrupt(event, arguments):\n"
        "    if event == 'import' and arguments[0] == 'cyclopts':\n"
        "        signal.raise_signal(signal.SIGINT)\n"
        "sys.addaudithook(interrupt)\n"
        "from langgap.cli.main import main\n"
        "main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "qa"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert done.stderr.startswith("langgap: Interrupted.")
