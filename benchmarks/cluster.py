"""A run on Dask against the same run in one process: .ci/with-postgres python benchmarks/cluster.py

Two workers, a scheduler and PostgreSQL share this machine with the flow, so this shows what each
costs a call and that the rows agree. It cannot show a gain from more machines.
"""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import distributed
import duckdb
import psutil
import psycopg
from commands import BIN, IN_FLIGHT, Bench, langgap
from slow_model import slow_model
from speed import COLUMNS, LATENCY, floor_of, rate, show, xquad_folder

from langgap.flows.server_process import free_port

COMMAND = langgap("en,de,zh")
# A call that two languages share is booked under whichever asked first.
COMPARED = {"qa_results": "run_id", "calls": "run_id, latency_seconds, received_at, language"}


@contextmanager
def new_database(server_url):
    name = f"langgap_bench_{secrets.token_hex(6)}"
    with psycopg.connect(server_url, autocommit=True) as server:
        server.execute(f"create database {name}")
        try:
            yield urlsplit(server_url)._replace(path=name).geturl()
        finally:
            server.execute(f"drop database {name} with (force)")


@contextmanager
def cluster(bench, cache_url):
    """Yield a scheduler's address, and its process and those of two workers."""
    port = free_port(0)
    address = f"tcp://127.0.0.1:{port}"
    quiet = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    worker = (
        "worker",
        address,
        "--nthreads",
        "4",
        "--no-nanny",
        "--preload",
        "langgap.tasks.worker",
    )
    with ExitStack() as stack:
        processes = []
        for arguments in (("scheduler", "--port", str(port)), worker, worker):
            process = psutil.Popen(
                [BIN / "dask", *arguments, *quiet],
                env=bench.variables() | {"LANGGAP_CACHE_URL": cache_url},
                cwd=tempfile.mkdtemp(dir=bench.root),
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(lambda process=process: process.poll() is None and process.kill())
            processes.append(process)
        with distributed.Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes


def run(bench, name, command=COMMAND, **variables):
    setting = [Path(shutil.which("env")), *(f"{key}={value}" for key, value in variables.items())]
    return bench.run([*setting, *command], name, latency=LATENCY)


def rows(bench, name):
    path = bench.root / name / "data" / "processed" / "warehouse.duckdb"
    with duckdb.connect(path, read_only=True) as db:
        return [
            db.sql(f"select * exclude ({columns}) from {view} order by all").fetchall()
            for view, columns in COMPARED.items()
        ]


def cpu_of(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def kill_at(bench, n_calls, process):
    before = bench.model.tally
    while bench.model.tally is before or bench.model.tally.n_calls < n_calls:
        time.sleep(0.01)
    process.kill()


def compare(bench, url):
    show("one process, SQLite", local := run(bench, "local"))
    n_calls, expected = local.tally.n_calls, rows(bench, "local")
    show("one process, PostgreSQL", run(bench, "pg", LANGGAP_CACHE_URL=url))
    with psycopg.connect(url) as db:
        [(n_bytes,)] = db.execute("select pg_total_relation_size('langgap.replies')")
    with cluster(bench, url) as (address, (scheduler, *workers)):

        def on_dask(name, command=COMMAND):
            with psycopg.connect(url) as db:
                db.execute("truncate langgap.replies")
            return run(bench, name, command, LANGGAP_CACHE_URL=url, LANGGAP_DASK=address)

        tiny = on_dask("tiny", langgap("en,de,zh,es", sample=2))
        before = cpu_of([scheduler]), cpu_of(workers)
        show("Dask, 2 workers", spread := on_dask("dask"))
        used = cpu_of([scheduler]) - before[0], cpu_of(workers) - before[1]
        arguments = (bench, n_calls // 2, workers[0])
        threading.Thread(target=kill_at, args=arguments, daemon=True).start()
        show("Dask, one killed midway", killed := on_dask("killed"))
        if workers[0].poll() is None:
            sys.exit("No worker was killed.")
    print(f"  Latency floor: {floor_of(local):.1f} s")
    rate("Wall time, Dask / one process", spread.wall / local.wall)
    rate("CPU ms a call, workers", 1000 * used[1] / n_calls)
    rate("CPU ms a call, flow's process, marginal", 1000 * (spread.cpu - tiny.cpu) / n_calls)
    rate("CPU ms a call, scheduler", 1000 * used[0] / n_calls)
    rate("Cache, KB a reply", n_bytes / n_calls / 1000)
    stored = (bench.root / "local" / "data" / "processed" / "runs").rglob("*.parquet")
    rate("Parquet, KB a call", sum(path.stat().st_size for path in stored) / n_calls / 1000)
    rate("Calls repeated, no kill", spread.tally.n_calls - n_calls)
    rate("Calls repeated after the kill", killed.tally.n_calls - n_calls, at_most=IN_FLIGHT)
    for name in ("pg", "dask", "killed"):
        if rows(bench, name) != expected:
            sys.exit(f"The rows of the run '{name}' differ from those of one process.")
    print(f"  All runs hold the same {len(expected[0]):,} rows and {len(expected[1]):,} calls.")


def main():
    if not (server_url := os.environ.get("LANGGAP_TEST_POSTGRES")):
        sys.exit(__doc__)
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as folder, slow_model() as model:
        bench = Bench(Path(folder), xquad_folder(), model)
        with bench.prefect_up(), new_database(server_url) as url:
            bench.run(langgap(sample=50), "warm-up")
            print(f"\n{'cluster':36}{COLUMNS}")
            compare(bench, url)


if __name__ == "__main__":
    main()
