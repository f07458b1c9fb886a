"""`langgap serve` as a process, with its own Prefect server: running, cancelling, restarting."""

import asyncio
import json
import os
import shutil
import signal
import time

import httpx
import pytest

from langgap.flows.deployments import read_presets
from tests.conftest import ROOT
from tests.docs.blocks import blocks
from tests.project import question
from tests.served import (
    BLOCK_KEY,
    QA,
    Served,
    free_port,
    processes_in,
    save_secret,
    until,
)
from tests.standin import OpenAiStandIn, reader

HOW_TO = blocks(ROOT / "docs/how-to/watch-real-traffic.md")
SETTINGS = "".join(each.text for each in HOW_TO if each.language == "toml")
# Its night must not fall within the tests, whose calls are counted.
SETTINGS = SETTINGS.replace('"0 3 ', f'"0 {(time.gmtime().tm_hour + 12) % 24} ')


@pytest.fixture(scope="module")
def shared(tmp_path_factory, prefect_api):
    with OpenAiStandIn() as service:
        served = Served(tmp_path_factory.mktemp("served"), service)
        served.write("langgap.toml", SETTINGS)
        served.start()
        try:
            save_secret(served.api.url, "openai-api-key", BLOCK_KEY)
            yield served
        finally:
            if served.process:
                served.stop()


@pytest.fixture
def served(shared):
    """It has no key but the one in a Secret block."""
    shared.service.script = reader
    shared.service.seen.clear()
    if not shared.process:
        shared.write("langgap.toml", SETTINGS)
        shared.start()
    return shared


def start_hanging_run(served, namespace):
    """Start a run whose first four calls are answered, and whose next two never are."""

    async def script(seen):
        if all(seen is not early for early in served.service.seen[:4]):
            await asyncio.sleep(600)
        return reader(seen)

    served.service.script = script
    dataset = served.write("hanging.jsonl", [question(n) for n in range(10)])
    parameters = {"dataset": dataset, "models": "openai:m", "judge": "none", "concurrency": 2}
    parameters["cache_namespace"] = namespace
    run_id = served.api.start(QA, **parameters)
    until(lambda: len(served.service.seen) == 6)
    return run_id, parameters


def test_a_deployment_runs_with_a_secret_blocks_key_and_the_rerun_makes_no_call(served):
    rows = [question(n, language, right=n > 0) for n in range(4) for language in ("en", "zh", "de")]
    served.write("qa.jsonl", rows)
    flags = ["-p", "dataset=qa.jsonl", "-p", "languages=en,zh", "-p", "models=openai:m"]
    served.prefect("deployment", "run", QA, *flags, "-p", "audit=0")
    [run] = (run for run in served.api.runs(QA) if run["parameters"]["dataset"] == "qa.jsonl")
    assert served.api.end_of(run["id"])["type"] == "COMPLETED"
    accuracy = "select language, accuracy from qa_accuracy where dataset like 'qa%' order by 1"
    assert served.sql(accuracy) == [("en", 0.75), ("zh", 0.75)]
    keys = [seen.headers["Authorization"] for seen in served.service.seen]
    assert keys == [f"Bearer {BLOCK_KEY}"] * 16

    rerun_id = served.api.start(QA, **run["parameters"])
    assert served.api.end_of(rerun_id)["type"] == "COMPLETED"
    assert len(served.service.seen) == 16

    name = "dataset=qa.jsonl languages=en,zh models=openai:m audit=0"
    assert served.api.call(f"flow_runs/{run['id']}")["name"] == name
    assert f"{name}: Completed." in served.output
    tasks = {task["name"] for task in served.api.parts("task_runs", run["id"])}
    assert {"ingest", "answer openai:m zh", "judge openai:m en", "publish"} <= tasks
    log = [line["message"] for line in served.api.parts("logs", run["id"])]
    assert log.count("answer 8/8, judge 8/8") == 1
    assert sum("4 questions" in line for line in log) == 1
    artifacts = {each["key"]: each["data"] for each in served.api.parts("artifacts", run["id"])}
    assert artifacts[None] == 100
    assert all(text in artifacts["document-qa-1"] for text in ("Chinese", "Not yet known"))
    assert all(text in artifacts["document-qa-2"] for text in ("Chinese", "75%"))
    assert BLOCK_KEY not in f"{log} {artifacts} {served.output}"


def test_a_deployment_of_advice_fails_with_its_gate(served):
    rows = [
        question(n, language, right=language == "en")
        for n in range(20)
        for language in ("en", "de")
    ]
    parameters = {
        "questions": served.write("advice.jsonl", rows),
        "languages": ["de"],
        "gate": True,
        "margin": 0.3,
    }
    parameters |= {"models": ["openai:m"], "translation": "none", "sample": "auto", "audit": 0}
    state = served.api.end_of(served.api.start("advise/default", **parameters))
    assert state["type"] == "FAILED"
    assert "The gate failed" in state["message"]
    assert served.sql("select language, verdict from serving_advice") == [("de", "behind")]


def test_the_how_tos_nightly_deployment_judges_an_export(served):
    shutil.copytree(ROOT / "examples/help_desk/exports", served.folder / "exports")
    [command] = (each.commands()[0] for each in HOW_TO if each.text.startswith("prefect "))
    served.prefect(*command[1:])
    [run] = (run for run in served.api.runs("traffic/nightly") if not run["auto_scheduled"])
    assert served.api.end_of(run["id"])["type"] == "COMPLETED"
    verdicts = "select language, verdict from qa_verdicts where not is_paired order by 1"
    assert served.sql(verdicts) == [("ar", "behind"), ("de", "undecided")]


def test_the_server_has_a_ui_and_no_schedule_that_nobody_asked_for(served):
    assert f"PREFECT_API_URL={served.api.url}" in served.output
    page = httpx.get(served.api.url.removesuffix("api"), follow_redirects=True)
    assert "<title>Prefect Server" in page.text
    deployments = served.api.call("deployments/filter", {})
    assert len(deployments) > len(read_presets())
    assert [each["name"] for each in deployments if each["schedules"]] == ["nightly"]
    other_page = {"Origin": f"http://127.0.0.1:{free_port()}"}
    response = httpx.get(f"{served.api.url}/health", headers=other_page)
    assert "access-control-allow-origin" not in response.headers


def test_cancelling_in_prefect_keeps_finished_calls_and_leaves_no_process(served):
    until(lambda: len(processes_in(served.folder)) == 2)  # The command and its server.
    run_id, _ = start_hanging_run(served, "cancelled")
    served.prefect("flow-run", "cancel", run_id)
    assert served.api.end_of(run_id)["type"] == "CANCELLED"
    assert len(processes_in(served.folder)) == 2
    # A run that Prefect had to kill would have recorded nothing.
    recorded = (
        "select status, count(*) from runs join calls using (run_id) "
        "where cache_namespace = 'cancelled' group by all"
    )
    assert served.one(recorded) == ("stopped", 4)


def test_after_ctrl_c_a_restart_has_the_history_and_a_schedule_finishes_the_work(served):
    run_id, parameters = start_hanging_run(served, "interrupted")
    os.killpg(served.process.pid, signal.SIGINT)
    served.ended()

    served.service.script = reader
    lines = [f"parameters.{name} = {json.dumps(value)}" for name, value in parameters.items()]
    section = '[deployments."document-qa/often"]\ninterval_seconds = 4\n'
    served.write("langgap.toml", section + "\n".join(lines))
    served.start()
    assert served.api.end_of(run_id)["type"] == "CANCELLED"
    until(lambda: "cache_namespace=interrupted: Completed." in served.output)
    assert all(run["auto_scheduled"] for run in served.api.runs("document-qa/often"))
    served.stop()
    assert len(served.service.seen) == 6 + 6
