"""What is deployed, and how runs use Prefect, against real servers and workers."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

import httpx
import pytest
import yaml

from langgap.cli.commands import app
from langgap.core.qa.options import QaOptions
from langgap.core.settings import Config
from langgap.core.summary import Cell, Flag, Table
from langgap.flows.deployments import read_presets
from tests.conftest import KEY, ROOT
from tests.project import question
from tests.served import (
    BLOCK_KEY,
    PREFECT,
    QA,
    Api,
    loopback_only,
    processes_in,
    save_secret,
    until,
)


def register(project="one", **sections):
    """Do what `langgap serve` does before it serves, and return the names served."""
    from langgap.flows import deployments

    listed = deployments.list_deployments(Config(deployments=sections))
    served = deployments.register(deployments.make_runner(), listed, project)
    return [deployment.full_name for deployment in served.values()]


@pytest.fixture
def api(project, prefect_api):
    """The server that `project` is configured with, left without deployments."""
    yield (api := Api(prefect_api))
    for deployment in api.call("deployments/filter", {}):
        api.call(f"deployments/{deployment['id']}", method="DELETE")


def test_what_leaves_langgap_toml_leaves_the_server(api):
    nightly = {"cron": "0 2 * * *", "timezone": "Asia/Tokyo", "parameters": {"repeats": 3}}
    preset = "document-qa/paper-1-english"
    register("another", **{"document-qa/theirs": nightly})
    register(**{preset: nightly, QA: nightly, "document-qa/nightly": nightly})
    [schedule] = api.deployment(preset)["schedules"]
    assert schedule["schedule"].items() >= {"cron": "0 2 * * *", "timezone": "Asia/Tokyo"}.items()
    assert api.deployment(preset)["parameters"] == read_presets()[preset] | {"repeats": 3}

    yesterday = {"scheduled_time": str(datetime.now(UTC) - timedelta(days=1))}
    missed = {"state": {"type": "SCHEDULED", "state_details": yesterday}}
    path = f"deployments/{api.deployment(QA)['id']}/create_flow_run"
    api.call(path, missed | {"tags": ["auto-scheduled"]})
    by_hand = api.call(path, missed)["id"]
    api.call(f"deployments/{api.deployment(preset)['id']}/pause_deployment", {})

    register()
    assert (api.deployment(QA)["schedules"], api.deployment(QA)["parameters"]) == ([], {})
    assert [run["id"] for run in api.runs(QA)] == [by_hand]
    assert api.deployment(preset)["paused"]
    names = {deployment["name"] for deployment in api.call("deployments/filter", {})}
    assert names & {"nightly", "theirs"} == {"theirs"}


@pytest.fixture
def refusal(project):
    """Run `langgap serve` here, and return its exit status and its one line."""

    def refusal(*flags):
        outcome = project.langgap("serve", *flags)
        assert (outcome.out, outcome.err.count("\n")) == ("", 1)
        return outcome.status, outcome.err

    handlers = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}
    yield refusal
    for each, handler in handlers.items():
        signal.signal(each, handler)


@pytest.mark.parametrize(
    ("name", "lines", "words"),
    [
        (QA, 'cron = "every night"', "cron 'every night'"),
        (QA, 'cron = "0 2 31 2 *"', "names no time"),
        (QA, 'cron = "0 2 * * *"\ntimezone = "Mars/Olympus"', "Mars/Olympus"),
        (QA, 'cron = "0 2 * * *"\ninterval_seconds = 60', "not both"),
        (QA, "interval_seconds = 0.001", "interval_seconds must be"),
        (QA, f'parameters.api_key = "{KEY}"', "no parameter api_key"),
        (QA, f'parameters.repeats = "{KEY}"', "parameters.repeats"),
        (QA, "parameters.repeats = 0", "repeats must be"),
        ("qa/nightly", "", "advise, big-bench, document-qa"),
        ("document-qa", "", "FLOW/NAME"),
    ],
)
def test_a_bad_deployment_is_refused_by_name(project, refusal, name, lines, words):
    project.write("langgap.toml", f'[deployments."{name}"]\n{lines}')
    status, line = refusal()
    assert status == 2
    assert f'langgap.toml, deployments."{name}"' in line
    assert words in line
    assert KEY not in line


def test_a_taken_port_and_a_dead_server_get_one_line_each(refusal):
    from prefect.settings import PREFECT_API_URL, temporary_settings

    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        with temporary_settings({PREFECT_API_URL: f"http://127.0.0.1:{port}/api"}):
            status, line = refusal()
            assert (status, "does not answer" in line) == (1, True)
        taken.listen()
        with temporary_settings({PREFECT_API_URL: None}):
            status, line = refusal("--port", port)
            assert (status, f"Port {port} is taken" in line) == (2, True)


def test_a_process_worker_runs_prefect_yaml_in_the_projects_folder(project, api, service, refusal):
    shutil.copy(ROOT / "prefect.yaml", project.folder)
    project.write("qa.jsonl", [question(1), question(2, right=False)])
    project.write(".env", f"OPENAI_API_KEY={KEY}")
    env = loopback_only(project.folder) | {"PREFECT_WORKER_QUERY_SECONDS": "1"}
    (elsewhere := project.folder / "elsewhere").mkdir()
    worker = subprocess.Popen(
        [PREFECT, "worker", "start", "--type", "process", "--pool", "langgap"],
        env={name: value for name, value in (os.environ | env).items() if value != KEY},
        cwd=elsewhere,
    )
    try:
        until(lambda: api.call("work_pools/filter", {}))
        outcome = project.execute("deploy", "--all", program=PREFECT, env=env)
        assert outcome.status == 0, outcome.out + outcome.err
        run_id = api.start(QA, dataset="qa.jsonl", models="openai:m")
        assert api.end_of(run_id)["type"] == "COMPLETED"
    finally:
        worker.terminate()
        worker.wait(60)
    assert project.one("select accuracy from qa_accuracy") == 0.5
    assert not (project.folder / "outside").exists()

    assert register() == []
    project.write("langgap.toml", f'[deployments."{QA}"]\ncron = "0 2 * * *"')
    assert "belongs to the work pool 'langgap'" in refusal()[1]


def test_a_run_in_a_workers_own_temporary_folder_is_refused(project, service, monkeypatch):
    with tempfile.TemporaryDirectory(suffix="prefect") as folder, monkeypatch.context() as patch:
        patch.chdir(folder)
        assert "working_dir" in project.qa("sample", status=2).err
    assert not service.seen


def test_prefect_yaml_lists_what_serve_serves():
    from langgap.flows.deployments import list_deployments

    listed = yaml.safe_load((ROOT / "prefect.yaml").read_text())["deployments"]
    assert {(d["entrypoint"], d["name"]): d.get("parameters", {}) for d in listed} == {
        (f"{d.flow.__module__}.{d.flow.__name__}", d.full_name.partition("/")[2]): d.parameters
        for d in list_deployments(Config())
    }


def test_the_presets_are_the_runs_of_the_papers_script():
    def printed_runs(table):
        script = f'langgap() {{ echo "$@"; }}; set -- {table} hf:m; . examples/paper-tables.sh'
        return subprocess.check_output(["sh", "-c", script], cwd=ROOT, text=True).splitlines()[:-1]

    lines = [line for table in "1234" for line in printed_runs(table)]
    scripted = [app.parse_args(shlex.split(line))[1].arguments["options"] for line in lines]
    defaults = asdict(QaOptions(models="hf:m"))
    assert scripted == [
        QaOptions.from_parameters(defaults | each) for each in read_presets().values()
    ]


def test_a_secret_block_is_read_only_when_its_variable_is_unset(
    project, prefect_api, service, monkeypatch
):
    section = f'[endpoints.own]\nbase_url = "{service.url}/v1"\napi_key_env = "OWN_KEY"'
    project.write("langgap.toml", section)
    assert "Secret block named own-key" in project.qa("sample", models="own:m", status=2).err
    save_secret(prefect_api, "own-key", {"key": BLOCK_KEY})
    refused = project.qa("sample", models="own:m", status=2).err
    assert "own-key must hold the key alone" in refused
    assert BLOCK_KEY not in refused

    monkeypatch.setenv("OWN_KEY", KEY)
    project.qa([question(1)], models="own:m")
    assert {seen.headers["Authorization"] for seen in service.seen} == {f"Bearer {KEY}"}


def test_users_text_stays_text_in_an_artifact(api):
    from langgap.flows.skeleton import show_tables  # noqa: I001  It turns telemetry off first.
    from prefect import flow

    rows = [[Cell("<b>שלום</b>"), Cell("5%", "[1–9]", flags=[Flag("few")])]]
    table = Table("![a](b)\n# <i>", ["m", "m"], rows, ["*ไทย*"])
    flow(lambda: show_tables("marked-up", [table]), name="marked-up")()
    artifact = api.call("artifacts/marked-up-1/latest")
    assert json.loads(artifact["data"]) == [{"m": "<b>שלום</b>", "m ": "5% [1–9] ! few"}]
    assert artifact["description"] == "\\!\\[a\\]\\(b\\) \\# \\<i\\>\n\n\\*ไทย\\*"


def test_trouble_with_artifacts_fails_no_run(project, monkeypatch):
    from prefect.client.orchestration import SyncPrefectClient

    def refuse(*_, **__):
        raise httpx.ConnectError("No answer.")

    monkeypatch.setattr(SyncPrefectClient, "create_artifact", refuse)
    assert "did not take the result tables" in project.qa([question(1)]).err
    assert project.one("select status from runs") == "completed"


def test_a_killed_parent_leaves_neither_its_server_nor_its_folder(project, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL")
    (scratch := project.folder / "scratch").mkdir()
    script = "import langgap.flows.server as s, time\nwith s.prefect_server(): time.sleep(600)"
    env = {"TMPDIR": str(scratch)}
    with project.spawn("-c", script, program=sys.executable, env=env) as parent:
        try:
            until(lambda: list(scratch.glob("langgap-*/prefect.db")))
        finally:
            parent.kill()
    until(lambda: not processes_in(project.folder))
    assert not list(scratch.glob("langgap-*/"))
