"""The hf: back end against lm-evaluation-harness's: python benchmarks/local.py

Both score the choices of the same BIG-bench prompts, with one model, precision and number of
threads. Loading is not timed. Then langgap answers XQuAD with and without shared prefixes.
"""

import argparse
import json
import os
import subprocess
import sys
import threading
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from langgap.core.bigbench.json_task import find_tasks, read_json_task
from langgap.core.bigbench.queries import Row, draw
from langgap.core.datasets.load import DatasetRequest, load_dataset
from langgap.core.errors import InputError
from langgap.core.grading.prompts import load_prompts
from langgap.core.models.local.backend import LocalBackend
from langgap.core.models.local.loading import locate
from langgap.core.models.model import Continuation, Request
from langgap.core.settings import ModelSettings, load_settings

HERE = Path(__file__).parent
# Four tasks of BIG-bench Lite with short prompts. In strategyqa every choice is one token, so the
# peer too reads each prompt once.
TASKS = "strategyqa,winowhy,known_unknowns,hindu_knowledge"
BATCH_SIZES = (1, 8, 32)
SEED = 42
QUIET = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}


class Timed(NamedTuple):
    values: list
    wall: float
    cpu: float


class Peer:
    def __init__(self, python, model, environment, log):
        self._folder, self._log = str(locate(model).folder), log
        self.process = subprocess.Popen(
            [python, HERE / "local_peer.py"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            env=environment | QUIET,
        )

    def score(self, pairs, setup, batch_size, keeps_apart=True):
        job = {"folder": self._folder, "batch_size": batch_size, "keeps_apart": keeps_apart}
        print(json.dumps(job | setup | {"pairs": pairs}), file=self.process.stdin, flush=True)
        if not (line := self.process.stdout.readline()):
            self._log.seek(0)
            sys.exit(f"The peer failed:\n{self._log.read()[-2000:]}")
        return Timed(*json.loads(line))


def timed(call, requests):
    replies = {}
    wall, cpu = time.perf_counter(), time.process_time()
    call(requests, replies.__setitem__)
    seconds = time.perf_counter() - wall, time.process_time() - cpu
    if failed := [reply.detail for reply in replies.values() if reply.detail]:
        sys.exit(failed[0])
    return Timed([replies[n] for n in range(len(requests))], *seconds)


def open_model(name, precision):
    """Return a loaded back end, and the device and precision that it chose."""
    backend = LocalBackend(name, ModelSettings(precision=precision), threading.Event())
    return backend, timed(backend.score, [Continuation("One, two,", " three")]).values[0].sent


def cases(options, raw_dir):
    for shots, n_examples in ((0, options.examples), (3, options.examples // 3)):
        for name in options.tasks.split(","):
            for path in find_tasks(name, raw_dir, print):
                task = read_json_task(path)
                groups = draw(task, [shots], max(n_examples, len(task.subtasks)), SEED)
                outcomes = [Row.of(query) for group in groups for query in group]
                if outcomes[0].choices:
                    yield task.name, shots, outcomes


def pairs_of(outcomes):
    return [(each.prompt, choice) for each in outcomes for choice in each.choices]


def count_equal(outcomes, *sides):
    def choices(values):
        values = iter(values)
        rows = [list(islice(values, len(each.choices))) for each in outcomes]
        return [row.index(max(row)) for row in rows]

    return sum(len(set(made)) == 1 for made in zip(*map(choices, sides), strict=True))


def compare(backend, setup, peer, drawn, sizes, clock):
    """Print a line per case, and return both sides' values. The peer's best size stays in sizes."""
    peer.score([("One, two,", " three")], setup, 1)
    print(f"\nMultiple choice in {setup['precision']} on {setup['device']}, {clock} seconds")
    print(f"{'task':<32}shots  langgap  lm-eval  its batch  ratio  equal choices  largest gap")
    ours, theirs, totals, n_steady = [], [], {}, []
    for name, shots, outcomes in drawn:
        pairs = pairs_of(outcomes)
        own = timed(backend.score, [Continuation(*pair) for pair in pairs])
        tried = {n: peer.score(pairs, setup, n) for n in sizes.get((name, shots), BATCH_SIZES)}
        best = min(tried, key=lambda size: getattr(tried[size], clock))
        sizes[name, shots], other = [best], tried[best]
        values = [float(reply.text) for reply in own.values]
        gap = max(abs(a - b) for a, b in zip(values, other.values, strict=True))
        n_equal = count_equal(outcomes, values, other.values)
        row = (getattr(own, clock), getattr(other, clock), n_equal, len(outcomes))
        print(f"{table_line(name, shots, best, *row)}{gap:13.4f}", flush=True)
        totals.setdefault(shots, []).append(row)
        if len(tried) > 1:
            n_steady.append(count_equal(outcomes, *(each.values for each in tried.values())))
        ours += values
        theirs += other.values
    for shots, rows in totals.items():
        print(table_line("all", shots, "", *map(sum, zip(*rows, strict=True))))
    if n_steady:
        print(f"lm-eval makes {sum(n_steady)} of its choices alike at batch sizes {BATCH_SIZES}.")
    return ours, theirs


def table_line(name, shots, size, ours, theirs, n_equal, n_examples):
    times = f"{ours:9.2f}{theirs:9.2f}{size:>11}{theirs / ours:7.2f}"
    return f"{name[:31]:<32}{shots:5}{times}{f'{n_equal} of {n_examples}':>15}"


def multiple_choice(options, raw_dir, environment):
    drawn = list(cases(options, raw_dir))
    outcomes = [each for *_, own in drawn for each in own]
    backend, setup = open_model(options.model, options.precision)
    with TemporaryFile("w+") as log:
        peer, sizes = Peer(options.peer, options.model, environment, log), {}
        with peer.process:
            ours, theirs = compare(backend, setup, peer, drawn, sizes, options.clock)
            zero_shot = [each for each in outcomes if not each.query.shots]
            moved = peer.score(pairs_of(zero_shot), setup, 8, keeps_apart=False).values
            print(
                "With a prompt's last space moved onto the choice, as lm-eval would have it: "
                f"{count_equal(zero_shot, ours, moved)} of {len(zero_shot)} equal at 0 shots."
            )
            if not options.precision and setup["precision"] != "float32":
                backend, setup = open_model(options.model, "float32")
                _, exact = compare(backend, setup, peer, drawn, sizes, options.clock)
                print(
                    f"Of lm-eval's {len(outcomes)} choices in float32, bfloat16 keeps "
                    f"{count_equal(outcomes, ours, exact)} in langgap and "
                    f"{count_equal(outcomes, theirs, exact)} in lm-eval."
                )


def passages(options, raw_dir):
    request = DatasetRequest(languages=["en"], raw_dir=raw_dir, remember=lambda _, parse: parse())
    items = load_dataset("xquad", request).items["en"]
    # Evenly spaced passages, each with all its questions.
    contexts = list(dict.fromkeys(item.context for item in items))
    chosen = contexts[:: max(1, len(contexts) // options.passages)][: options.passages]
    word = load_prompts("default").for_answer
    prompts = [word(i.context, i.question, "en", False) for i in items if i.context in chosen]
    backend, setup = open_model(options.model, options.precision)
    can_share = backend._can_share
    print(f"\nXQuAD in {setup['precision']}: {len(prompts)} questions on {len(chosen)} passages")
    print("token limit  shared  unshared  ratio  equal replies")
    for limit in (1, 16):
        runs = []
        for backend._can_share in (can_share, False):
            runs.append(timed(backend.send, [Request(prompt, limit) for prompt in prompts]))
        shared, unshared = (getattr(run, options.clock) for run in runs)
        n_equal = sum(a.text == b.text for a, b in zip(*(run.values for run in runs), strict=True))
        times = f"{shared:8.2f}{unshared:10.2f}{unshared / shared:7.2f}"
        print(f"{limit:11}{times}{f'{n_equal} of {len(prompts)}':>15}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tasks", default=TASKS, help="as in langgap bigbench, such as lite")
    parser.add_argument("--examples", type=int, default=18, help="a third as many get 3 shots")
    parser.add_argument("--passages", type=int, default=5)
    parser.add_argument("--precision", choices=["bfloat16", "float32"], help="only this one")
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall")
    parser.add_argument("--peer", type=Path, default=HERE.parent / ".venv/peers/lm-eval/bin/python")
    options = parser.parse_args()
    if not options.peer.exists():
        sys.exit(f"{options.peer} is missing. Install benchmarks/peers/lm-eval.txt there.")
    environment = dict(os.environ)  # Before langgap adds its own settings.
    try:
        raw_dir = load_settings().raw_dir
        if options.examples:
            multiple_choice(options, raw_dir, environment)
        if options.passages:
            passages(options, raw_dir)
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
