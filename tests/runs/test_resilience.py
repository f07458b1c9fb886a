"""Kills, interrupts, rivals, full disks and a flaky service, against real processes."""

import asyncio
import os
import random
import signal
import sys
import time
from collections import Counter

import pytest
from aiohttp import web

from tests.project import COMMAND, question
from tests.served import processes_in
from tests.standin import error, reader
from tests.standin_translation import scramble, translation_source

CONCURRENCY = 4
QA = (
    "qa",
    "--dataset",
    "qa.jsonl",
    "--models",
    "openai:m",
    "--audit",
    0,
    "--concurrency",
    CONCURRENCY,
)
ROWS = [question(number, right=number % 3 > 0) for number in range(20)]
RESULTS = "select * exclude (run_id) from qa_results order by all"

# Publishing makes no call to stop at, so the process kills itself as it moves a file into place.
DIE_AT_RENAME = """
import os, sys
from langgap.cli.main import run
def hook(event, arguments):
    if event == "os.rename" and sys.argv[1] in str(arguments[1]):
        os.kill(os.getpid(), 9)
sys.addaudithook(hook)
run(sys.argv[2:])
"""

ANALYST = """
import duckdb, pathlib, time
counts = set()
while True:
    is_last = pathlib.Path("stop").exists()
    if pathlib.Path("data/processed/warehouse.duckdb").exists():
        with duckdb.connect("data/processed/warehouse.duckdb", read_only=True) as db:
            counts |= {*db.sql("select count(*) from qa_results group by run_id").fetchall()}
            db.sql("from qa_accuracy").fetchall()
    if is_last:
        break
    time.sleep(0.1)
print(counts)
"""


def wait_until(is_reached, process):
    while not is_reached():
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)


def bilingual(seen):
    source = translation_source(seen.prompt)
    return reader(seen) if source is None else scramble(source)


def stage_of(seen):
    source = translation_source(seen.prompt)
    if source is None:
        return "judge" if seen.is_judge else "answer"
    return "translate" if source.startswith(("This passage", "Question")) else "translate-answer"


def test_after_a_kill_in_each_stage_a_rerun_repeats_only_calls_in_flight(project, service):
    project.write("qa.jsonl", [question(n, "de", right=n % 3 > 0) for n in range(20)])
    command = (*QA, "--languages", "de", "--translation", "pivot")
    service.script = bilingual
    assert project.langgap(*command).status == 0
    unbroken, needed = project.sql(RESULTS), Counter(seen.prompt for seen in service.seen)
    assert project.one("select count(*) from qa_results where status = 'ok'") == 20
    project.processed.rename(project.folder / "unbroken")
    service.seen.clear()

    def n_repeated():
        return len(service.seen) - len({seen.prompt for seen in service.seen})

    def kill_midway(seen):
        if sum(stage_of(each) == stage for each in service.seen) >= 10:
            process.kill()
        return bilingual(seen)

    service.script = kill_midway
    for stage in ("translate", "answer", "translate-answer", "judge"):
        n_before = n_repeated()
        process = project.spawn(*command)
        process.communicate(timeout=120)
        assert process.returncode == -signal.SIGKILL, stage
        assert n_repeated() - n_before <= CONCURRENCY
        assert not list(project.processed.glob("runs/2*"))

    service.script, n_before = bilingual, n_repeated()
    for target, n_runs in [("index.json", 0), ("runs/2", 0), ("report.html", 1)]:
        outcome = project.execute("-c", DIE_AT_RENAME, target, *command, program=sys.executable)
        assert outcome.status == -signal.SIGKILL, outcome.err
        assert len(list(project.processed.glob("runs/2*"))) == n_runs
    assert 0 < n_repeated() - n_before <= CONCURRENCY
    assert {seen.prompt for seen in service.seen} == needed.keys()

    service.seen.clear()
    assert project.langgap(*command).status == 0
    assert not service.seen
    assert project.sql(RESULTS) == [row for row in unbroken for _ in range(2)]
    assert not list((project.processed / "staging").iterdir())


@pytest.mark.parametrize("server", ["configured", "temporary"])
def test_ctrl_c_ends_a_run_whose_calls_hang_and_keeps_those_that_finished(project, service, server):
    project.write("qa.jsonl", ROWS)
    service.script = lambda seen: reader(seen) if len(service.seen) <= 8 else asyncio.sleep(3600)
    environment = {"PREFECT_API_URL": ""} if server == "temporary" else {}
    process = project.spawn(*QA, env=environment, process_group=0)
    wait_until(lambda: service.in_flight == CONCURRENCY and len(service.seen) > 8, process)
    assert len(processes_in(project.folder)) == 1 + (server == "temporary")

    os.killpg(process.pid, signal.SIGINT)
    if server == "configured":  # An impatient user, while the calls in flight have their grace.
        time.sleep(0.5)
        os.killpg(process.pid, signal.SIGINT)
    _, err = process.communicate(timeout=30)
    assert process.returncode == 1
    assert err.splitlines()[-1].startswith("langgap: Interrupted.")
    assert "Traceback" not in err
    assert not processes_in(project.folder)
    n_finished = len(service.seen) - CONCURRENCY
    assert project.one("select status, n_calls from runs, costs") == ("stopped", n_finished)

    service.script = reader
    service.seen.clear()
    project.qa(ROWS, "--judge", "none")
    assert len(service.seen) == len(ROWS) - n_finished


def test_two_runs_at_once_both_land_while_an_analyst_queries(project, service):
    document = project.write("manual.txt", "The manual is short, and ends with word.")
    rows = [{"document": document, "question": f"Why {n}?", "answer": "word"} for n in range(5)]
    project.write("qa.jsonl", rows)
    both_started = asyncio.Event()

    async def script(seen):
        if len({each.body["model"] for each in service.seen}) == 2:
            both_started.set()
        await both_started.wait()
        return reader(seen)

    service.script = script
    # Each model is a new column in a paper's table, so each run swaps the warehouse.
    command = ("qa", "--dataset", "qa.jsonl", "--retrieval", "lexical")
    analyst = project.spawn("-c", ANALYST, program=sys.executable)
    try:
        runs = [project.spawn(*command, "--models", f"openai:{name}") for name in "ab"]
        for process in runs:
            _, err = process.communicate(timeout=120)
            assert process.returncode == 0, err
    finally:
        project.write("stop", "")
    assert analyst.communicate(timeout=60) == ("{(5,)}\n", "")
    assert project.column("select status from runs") == ["completed"] * 2
    assert project.column("describe paper_table_3")[2:] == ["openai:a", "openai:b"]


def assert_one_clear_line(outcome, project):
    *notes, last = outcome.err.splitlines()
    assert outcome.status == 1
    assert last.startswith(f"langgap: Cannot write to {project.processed}"), outcome.err
    assert all(note[:2].isdigit() for note in notes), outcome.err


def test_a_full_disk_gives_one_line_and_leaves_earlier_results_whole(project, service):
    project.qa(ROWS)
    earlier = project.sql(RESULTS)
    noise = random.Random(0).randbytes(300_000).hex()

    def fill_up(*command):
        outcome = project.execute("--fsize=200000", COMMAND, *command, program="prlimit")
        assert_one_clear_line(outcome, project)
        assert project.sql(RESULTS) == earlier
        assert not list((project.processed / "staging").iterdir())

    fill_up("rebuild")

    # The cache keeps a prompt's hash only, so the first file to fill up is the run's own.
    template = "{context}\\n\\nQuestion: {question}"
    project.write("long.toml", f'answer = "{noise} {template}"')
    service.seen.clear()
    fill_up(*QA, "--sample", "1", "--prompts", "long.toml")
    assert len(service.answer_calls) == 1

    service.script = lambda seen: f"<think>{noise[:50_000]}</think>{reader(seen)}"
    fill_up(*QA, "--cache-namespace", "new")
    assert project.langgap(*QA, "--cache-namespace", "new").status == 0


def test_a_read_only_folder_gives_one_line_and_can_still_be_read(project, service):
    project.qa(ROWS)
    earlier, n_calls = project.sql(RESULTS), len(service.seen)
    project.write("qa.jsonl", [question(99)])
    with project.read_only(project.processed) as execute:
        for command in (QA, ["cache", "prune", "--all"]):
            assert_one_clear_line(execute(*command), project)
        assert "completed" in execute("runs", "list").out
        assert "openai:m" in execute("cache", "show").out
    assert (project.sql(RESULTS), len(service.seen)) == (earlier, n_calls)


def test_with_a_fifth_of_calls_failing_every_item_ends_ok_on_its_own_row(project, service):
    faults = [
        lambda: error(429, "rate_limit_exceeded", headers={"retry-after-ms": "10"}),
        lambda: error(500),
        lambda: error(503),
        lambda: ConnectionResetError,
        lambda: asyncio.sleep(3600),
        lambda: web.Response(text="<html>Busy</html>", content_type="text/html"),
        lambda: web.Response(text='{"choices": [{"mess', content_type="application/json"),
    ]
    attempts, used = Counter(), Counter()

    def script(seen):
        attempts[seen.prompt] += 1
        dice = random.Random(f"{attempts[seen.prompt]} {seen.prompt}")
        if dice.random() >= 0.2:
            return reader(seen)
        fault = dice.choice(faults)
        used[fault] += 1
        return fault()

    service.script = script
    project.write("langgap.toml", "[endpoints.openai]\ntimeout_seconds = 2\n")
    project.write("qa.jsonl", [question(number, right=number % 3 > 0) for number in range(500)])
    outcome = project.execute(*QA[:-1], 128, "--sample", "all")
    assert outcome.status == 0, outcome.err
    assert len(used) == len(faults)
    assert used.total() / attempts.total() == pytest.approx(0.2, abs=0.03)
    assert sorted(project.sql("select item_id, status, answer, is_correct from qa_results")) == (
        sorted((f"q{n}", "ok", f"word{n}", n % 3 > 0) for n in range(500))
    )
