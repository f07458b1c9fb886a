"""Run langgap and its peers as a user would type them, and measure each whole command."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from huggingface_hub.constants import HF_HUB_CACHE
from slow_model import SlowModel, Tally

from langgap.core.grading.grader import CORRECT, Case
from langgap.core.grading.prompts import load_prompts
from langgap.core.grading.rubric import prompt_for
from langgap.flows.server_process import free_port

IN_FLIGHT = 64
BIN = Path(sys.executable).parent
PREFECT_SERVER = (BIN / "prefect", "server", "start", "--no-ui")
TASKS = Path(__file__).resolve().parent / "peers"
OFFLINE = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
}
# The user's servers, keys and caches stay out, and Python keeps its bytecode as it usually does.
NOT_INHERITED = ("PREFECT_", "OPENAI_", "LANGGAP_", "INSPECT_", "PYTHONDONTWRITEBYTECODE")


def langgap(languages="en", sample="all", repeats=1, dataset="xquad"):
    return [
        *(BIN / "langgap", "qa", "--dataset", dataset, "--models", "openai:slow", "--audit", 0),
        *("--languages", languages, "--sample", sample, "--repeats", repeats),
        *("--concurrency", IN_FLIGHT),
    ]


def inspect(sample="all"):
    return [
        *(peer("inspect") / "inspect", "eval", f"{TASKS / 'inspect_xquad.py'}"),
        *("--model", "openai/slow", "-M", "responses_api=false", "--temperature", 0),
        *("--max-connections", IN_FLIGHT, "--cache", "--display", "none", "--no-log-realtime"),
        *([] if sample == "all" else ["--limit", sample]),
    ]


def lm_eval(url, sample="all"):
    model = f"model=slow,base_url={url}/chat/completions,num_concurrent={IN_FLIGHT}"
    return [
        *(peer("lm-eval") / "lm-eval", "run", "--tasks", TASKS / "lm_eval_xquad" / "xquad.yaml"),
        *("--model", "local-chat-completions", "--model_args", model, "--apply_chat_template"),
        *("--use_cache", "cache", "--log_samples", "--output_path", "results"),
        *([] if sample == "all" else ["--limit", sample]),
    ]


def judge_template():
    """Return langgap's prompt for judging a short answer, as a template for `str.format`."""
    prompt = prompt_for(Case("<question>", ["<gold>"], "<answer>"), [CORRECT])
    return re.sub(r"<(question|gold|answer)>", r"{\1}", re.sub(r"[{}]", r"\g<0>\g<0>", prompt))


def peer(name):
    folder = BIN.parent / "peers" / name / "bin"
    if not folder.is_dir():
        sys.exit(f"{name} is not installed in {folder.parent}. `make bench` installs it.")
    return folder


@dataclass
class Timing:
    wall: float
    cpu: float  # With that of the command's own children, such as a temporary Prefect server.
    server_cpu: float  # Of the Prefect server that was up.
    peak_mib: float
    tally: Tally
    before_first_call: float
    after_last_call: float


@dataclass
class Bench:
    root: Path
    raw_dir: Path
    model: SlowModel
    server: psutil.Process | None = None
    api_url: str = ""

    def run(self, command, folder, *, latency=0.0, slow_latency=0.0, has_server=True):
        """Time a command in a folder. Its cache is there, so a second run is a cached one."""
        folder = self.root / folder
        folder.mkdir(exist_ok=True)
        variables = self.variables() | {"INSPECT_CACHE_DIR": str(folder / "cache")}
        if has_server and self.api_url:
            variables["PREFECT_API_URL"] = self.api_url
        self.model.latency, self.model.tally = latency, Tally()
        self.model.slow_latency = slow_latency
        with (folder / "log").open("wb") as log:
            server_cpu, start = self.server_cpu(), time.perf_counter()
            process = subprocess.Popen(
                list(map(str, command)), cwd=folder, env=variables, stdout=log, stderr=log
            )
            try:
                _, process.returncode, usage = os.wait4(process.pid, 0)
            finally:
                process.kill()  # After a Ctrl-C, it would go on calling servers that are gone.
            wall, server_cpu = time.perf_counter() - start, self.server_cpu() - server_cpu
        if process.returncode:
            sys.exit(f"{command[0].name} failed:\n{(folder / 'log').read_text()[-3000:]}")
        if self.model.tally.most_in_flight > IN_FLIGHT:
            sys.exit(f"{command[0].name} had {self.model.tally.most_in_flight} calls in flight.")
        peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        cpu, tally = usage.ru_utime + usage.ru_stime, self.model.tally
        before, after = tally.first_call_at - start, start + wall - tally.replied_at
        return Timing(wall, cpu, server_cpu, peak, tally, before, after)

    def server_cpu(self):
        family = [self.server, *self.server.children(recursive=True)] if self.server else []
        return sum(sum(each.cpu_times()[:4]) for each in family)

    def variables(self):
        prompts = load_prompts("default")
        return {
            **{name: v for name, v in os.environ.items() if not name.startswith(NOT_INHERITED)},
            **OFFLINE,
            "OPENAI_BASE_URL": self.model.url,
            "OPENAI_API_KEY": "none",
            "PREFECT_HOME": str(self.root / "prefect"),
            "HF_HUB_CACHE": HF_HUB_CACHE,  # Models that are downloaded stay so.
            "XDG_CACHE_HOME": str(self.root / "user-cache"),
            "XDG_DATA_HOME": str(self.root / "user-data"),
            "LANGGAP_RAW_DIR": str(self.raw_dir),
            # For the peers' tasks.
            "XQUAD_FILE": str(self.raw_dir / "xquad" / "xquad.en.json"),
            "ANSWER_PROMPT": prompts.answer.replace("{abstain}", ""),
            "JUDGE_PROMPT": judge_template(),
            "IN_FLIGHT": str(IN_FLIGHT),
        }

    @contextmanager
    def started(self, command, folder, is_ready):
        """Run a server in a folder, once `is_ready` says so of what it has printed."""
        (self.root / folder).mkdir(exist_ok=True)
        log_path = self.root / folder / "server.log"
        with log_path.open("wb") as log:
            server = subprocess.Popen(
                list(map(str, command)),
                cwd=log_path.parent,
                env=self.variables(),
                stdout=log,
                stderr=log,
            )
        try:
            while not is_ready(log_path.read_text()):
                if server.poll() is not None:
                    sys.exit(f"{command[0]} did not start:\n{log_path.read_text()[-3000:]}")
                time.sleep(0.2)
            yield server
        finally:
            server.terminate()
            server.wait()

    @contextmanager
    def prefect_up(self, command=PREFECT_SERVER, ready="", folder="server"):
        """Have the commands use a Prefect server, once it listens and has printed `ready`."""
        port = free_port(0)

        def is_ready(log):
            return ready in log and is_listening(port)

        with self.started([*command, "--port", port], folder, is_ready) as server:
            self.server, self.api_url = psutil.Process(server.pid), f"http://127.0.0.1:{port}/api"
            yield
        self.server, self.api_url = None, ""


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
