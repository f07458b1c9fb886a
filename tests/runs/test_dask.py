"""The flows on Dask worker processes, against the same flows in one process."""

import asyncio
import os
import shutil
import signal
import time
from collections import Counter
from contextlib import ExitStack
from itertools import count

import pyarrow.parquet as pq
import pytest

from langgap.core.store.schemas import SCHEMAS
from tests.apps.standin import AppStandIn
from tests.conftest import ROOT
from tests.direct import leave_out_prefect
from tests.postgres import query
from tests.project import question
from tests.served import loopback_only
from tests.standin import error, reader, written
from tests.standin_translation import scramble, translation_source
from tests.standin_window import WindowStandIn
from tests.verdicts.test_auto import rows
from tests.workers import Workers, sign_calls

distributed = pytest.importorskip("distributed", reason="needs the dask extra")

LANGUAGES = ("en", "de", "es", "fr", "it", "nl")
ROWS = [question(n, code, right=n % 3 > 0) for code in LANGUAGES for n in range(12)]


@pytest.fixture(scope="module")
def cluster(postgres_server, tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=3, **options) as started,
        distributed.Client(started, set_as_default=False) as client,
    ):
        yield Workers(client, tmp_path_factory.mktemp("worker"))


@pytest.fixture
def workers(cluster, project, postgres, deepl, warm, monkeypatch):
    monkeypatch.setattr("langgap.flows.skeleton.report", lambda _: None)  # No worker writes it.
    monkeypatch.setenv("LANGGAP_DASK", cluster.client.scheduler.address)
    cluster.settle(project.folder)
    return cluster


@pytest.fixture
def locally(project, service, monkeypatch):
    """Run a command in one process, with no Prefect and an empty cache of its own."""

    def run(*command):
        with monkeypatch.context() as local, ExitStack() as resources:
            leave_out_prefect(local, resources)
            local.delenv("LANGGAP_DASK")
            local.delenv("LANGGAP_CACHE_URL")
            service.seen.clear()
            outcome = project.langgap(*command)
        assert outcome.status == 0, outcome.err
        (project.processed / "cache.sqlite").unlink()
        sent = Counter(seen.prompt for seen in service.seen)
        service.seen.clear()
        return sent

    return run


def last_two(project):
    """Return every table that each of the last two runs stored."""

    def rows(path):
        # A call that two languages or stages share is booked under whichever asked first.
        varying = (
            ["latency_seconds", "received_at", "language", "stage"] if path.stem == "calls" else []
        )
        table = pq.read_table(path).drop_columns(["run_id", *varying])
        return sorted(map(repr, table.to_pylist()))

    folders = [
        project.processed / "runs" / run_id
        for run_id in project.column("select run_id from runs order by started_at")[-2:]
    ]
    paths = [
        [folder / f"{name}.parquet" for name in SCHEMAS if name != "runs"] for folder in folders
    ]
    return [{path.stem: rows(path) for path in own if path.exists()} for own in paths]


def qa(project, *flags):
    return ("qa", "--dataset", project.write("qa.jsonl", ROWS), "--models", "openai:m", *flags)


def obliging(seen):
    if (source := translation_source(seen.prompt)) is not None:
        return scramble(source)
    if seen.is_writing:
        return written(
            "Which hut does the owl live near?", seen.text("Passage")[:200].rpartition(" ")[0]
        )
    if "Write one question" in seen.prompt:
        return "Which hut does the owl live near?"
    if "Does the passage give" in seen.prompt:
        return "No"
    if "Question 7" in seen.prompt:
        # After an unexplained error, each process would try a judge's call without its schema.
        return error(400, "content_filter" if seen.is_judge else None)
    return reader(seen) if seen.is_judge or "\n\nQuestion: " in seen.prompt else "Yes"


def test_workers_fit_prompts_to_the_window_that_the_flow_was_told(project, workers, monkeypatch):
    rows = [question(1, context="An owl lives near hut three. " * 200)]
    with WindowStandIn(512, "vllm") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        workers.settle(project.folder)
        server.n_times_to_tell = 1
        project.qa(rows)
    assert server.cut == []
    assert project.one("select status, is_retrieved from qa_results") == ("ok", True)


def test_workers_ask_an_app_once_with_their_own_secret(project, workers):
    with AppStandIn() as app, pytest.MonkeyPatch.context() as flow:
        flow.setenv("LANGGAP_DESK_TOKEN", "of-the-flow")
        workers.settle(project.folder, LANGGAP_DESK_TOKEN="of-a-worker")
        headers = 'headers = {Authorization = "${LANGGAP_DESK_TOKEN}"}'
        project.write("langgap.toml", app.section(headers, "cost = 0.25"))
        project.qa(ROWS[:24], "--budget", 6, "--judge", "none", models="app:desk")
    assert [asked.headers["Authorization"] for asked in app.seen] == ["of-a-worker"] * 24
    assert project.one("select sum(cost) from costs") == 6


def test_every_flow_gives_the_same_rows_and_calls_as_in_one_process(
    project, workers, locally, service, postgres, tiny_encoder
):
    service.script = obliging
    project.write("park.txt", "\f".join(f"An owl lives near hut {n}. " * 30 for n in range(9)))
    project.write("park.jsonl", [{"question": "Which hut?", "answer": "3", "document": "park.txt"}])
    project.write("langgap.toml", 'models."openai:small".context_window = 2000')
    program = ROOT / "examples" / "twenty_questions.py"
    model = ("--models", "openai:m", "--max-error-rate", 1)
    encoders = ("--encoder", tiny_encoder, "--sentence-encoder", tiny_encoder)
    german = ("--languages", "de", "--max-error-rate", 1, "--audit", 1)
    unanswerable = ("--unanswerable", 1, "--retrieval", "lexical")
    auto = ("--sample", "auto", "--judge", "none", "--margin", 0.2)
    commands = [
        qa(project, *german, "--translation", "none,full,partial,pivot", "--include-unanswerable"),
        qa(project, *german, "--translation", "full", "--translator", "deepl"),
        ("qa", "--dataset", "park.jsonl", "--models", "openai:small", "--retrieval", "lexical"),
        ("qa", "--dataset", "park.jsonl", *model, "--documents", ".", "--retrieval", "lexical"),
        ("qa", "--dataset", project.write("auto.jsonl", rows(150, de=0, fr=1)), *model, *auto),
        ("advise", "park.txt", *model[:2], *german, "--retrieval", "lexical", "--max-sample", 1),
        ("vocab", *model, "--follow-up"),
        ("bigbench", *model, "--tasks", f"sample,{program}", "--max-examples", 4),
        ("tracklist", *model, *encoders),
        ("judge-audit", "--judges", "openai:m"),
        (
            "questions",
            "park.txt",
            "--out",
            "q.jsonl",
            "--model",
            "openai:m",
            "--count",
            1,
            "--style",
            "fact",
        ),
        ("questions", "park.txt", "--model", "openai:m", "--count", 1, *unanswerable),
    ]
    for number, command in enumerate(commands):
        command = (*command, "--cache-namespace", number)
        sent = locally(*command)
        outcome = project.langgap(*command)
        assert outcome.status == 0, outcome.err
        assert Counter(seen.prompt for seen in service.seen) == sent
        here, there = last_two(project)
        assert here == there, command
        assert len(here) > 1
    assert query(postgres, "select count(*) from langgap.live_runs") == [(0,)]


def test_a_killed_worker_costs_only_its_calls_in_flight(project, workers, locally, service):
    command = qa(project, "--audit", 0, "--concurrency", 4)
    sent = locally(*command)
    workers.client.run(sign_calls)
    killed = []

    def kill_midway(seen):
        if len(service.seen) >= 40 and not killed:
            killed.append(int(seen.headers["Authorization"].rpartition("-")[2]))
            os.kill(killed[0], signal.SIGKILL)
        return reader(seen)

    service.script = kill_midway
    outcome = project.langgap(*command)
    assert outcome.status == 0, outcome.err
    assert {seen.prompt for seen in service.seen} == sent.keys()
    assert 1 <= len(service.seen) - sent.total() <= 4
    here, there = last_two(project)
    assert here == there
    assert len(here["qa_results"]) == len(ROWS)


def test_limits_and_the_budget_hold_across_workers(project, workers, service, postgres):
    prices = 'models."openai:m" = {input_price = 2, output_price = 10, reasoning_tokens = 0}\n'
    project.write("langgap.toml", prices)
    started, busy = time.monotonic(), set()

    async def answer(seen):
        # The first call waits until both workers have calls to make.
        while len(busy) < 2 and time.monotonic() - started < 100:
            busy.update(query(postgres, "select distinct owner from langgap.claims"))
            await asyncio.sleep(0.05)
        await asyncio.sleep(0.1)
        return reader(seen)

    service.script = answer
    outcome = project.langgap(*qa(project, "--concurrency", 3, "--budget", 0.02, "--judge", "none"))
    assert (outcome.status, len(busy), service.most_in_flight) == (1, 2, 3)
    assert "Stopped within --budget 0.02" in outcome.err
    assert 0.017 < len(service.seen) * 0.0003 <= 0.02
    assert project.one("select sum(cost) from costs") == pytest.approx(len(service.seen) * 0.0003)


def test_the_pace_holds_across_workers(project, workers, service):
    project.write("langgap.toml", "endpoints.openai.requests_per_minute = 600")
    arrivals = []
    service.script = lambda seen: arrivals.append(time.monotonic()) or reader(seen)
    project.langgap(*qa(project, "--sample", 5, "--judge", "none"))
    assert len(arrivals) == 30
    # Each worker on its own would be done in half the time. A first call may be slow to arrive.
    assert arrivals[-1] - arrivals[4] > 2


def test_a_worker_with_another_encoder_stops_the_run_and_its_calls_are_recorded(
    project, workers, service, tiny_encoder
):
    shutil.copytree(tiny_encoder, project.folder / "encoder")
    with (shutil.copytree(tiny_encoder, workers.home / "encoder") / "config.json").open(
        "a"
    ) as file:
        file.write(" ")
    service.script = lambda seen: "An answer"
    encoders = ("--encoder", "./encoder", "--sentence-encoder", "./encoder")
    outcome = project.langgap("tracklist", "--models", "openai:m", *encoders)
    assert outcome.status == 1
    assert "encoder differs from the flow's" in outcome.err
    assert project.one("select count(*) from calls where not is_cached") == len(service.seen) > 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"OPENAI_API_KEY": ""}, "OPENAI_API_KEY is not set"),
        ({"OPENAI_BASE_URL": "{service}/other"}, "Give both the same address"),
        ({"LANGGAP_CACHE_URL": ""}, "LANGGAP_CACHE_URL is not set"),
        ({"LANGGAP_CACHE_URL": "{other}"}, "is not the flow's cache"),
    ],
)
def test_a_worker_that_is_set_up_differently_makes_no_call(
    project, workers, service, postgres_server, changes, message
):
    places = {"service": service.url, "other": postgres_server.new_database()}
    workers.settle(project.folder, **{n: v.format(**places) for n, v in changes.items()})
    outcome = project.langgap(*qa(project))
    assert outcome.status == 1
    assert message in outcome.err
    assert not service.seen


@pytest.mark.parametrize(
    ("value", "message"), [("many", "Set LANGGAP_DASK"), ("2", "Set LANGGAP_CACHE_URL")]
)
def test_a_bad_setting_is_refused(project, service, monkeypatch, value, message):
    monkeypatch.setenv("LANGGAP_DASK", value)
    assert message in project.qa(ROWS, status=2).err
    assert not service.seen


def test_ctrl_c_on_a_local_cluster_keeps_the_calls_in_flight(project, postgres, service):
    async def interrupt(seen):
        if next(numbers) == 8:
            os.killpg(process.pid, signal.SIGINT)
        await asyncio.sleep(0.2)
        return reader(seen)

    service.script, numbers = interrupt, count(1)
    command = qa(project, "--concurrency", 4)
    env = {"LANGGAP_DASK": "1", **loopback_only(project.folder)}
    process = project.spawn(*command, env=env, start_new_session=True)
    _, err = process.communicate(timeout=200)
    assert process.returncode == 1, err
    assert "Interrupted" in err
    assert "Traceback" not in err
    assert not (project.folder / "outside").exists()
    assert query(postgres, "select count(*) from langgap.replies") == [(len(service.seen),)]
    assert project.one("select status, (select count(*) from calls) from runs") == (
        "stopped",
        len(service.seen),
    )


def test_a_key_in_extra_body_comes_from_the_workers_own_settings(project, workers, service):
    settings = project.write("langgap.toml", 'models."openai:m".extra_body.api_key = "own-key-123"')
    command = ("qa", "--dataset", project.write("qa.jsonl", ROWS[:2]), "--models", "openai:m")
    assert "its own copy" in project.langgap(*command).err
    shutil.copy(settings, workers.home)
    try:
        assert project.langgap(*command).status == 0
    finally:
        (workers.home / settings).unlink()
    assert {seen.body["api_key"] for seen in service.seen} == {"own-key-123"}
    assert "own-key-123" not in str(project.sql("from calls"))
