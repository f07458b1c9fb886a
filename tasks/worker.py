"""What a Dask worker does for a run."""

from collections.abc import Callable
from typing import Any

import httpx

from langgap.core.calls.keys import Keys
from langgap.core.calls.progress import Job
from langgap.core.files.digest import code_version
from langgap.core.runs.worker_run import OTHER_CODE, RunDescription, joining
from langgap.tasks.stage import read_secret

code_version()  # Now, while the files still hold the code that this process runs.


class WorkerTask:
    """A packed shard and its stage. Prefect and Dask would take a dataclass apart."""

    def __init__(
        self,
        stage: Callable[[Any, Any, Job], object],
        description: RunDescription,
        shard: bytes,
        job: Job,
    ) -> None:
        self.stage = stage
        self.description = description
        self.shard = shard
        self.job = job


def work_on(shard: str, work: WorkerTask) -> bytes:
    """Return the packed shard that the stage makes. `shard` only names the task run."""
    with joining(work.description, Keys(read_secret)) as worker_run:
        packed_study = worker_run.packed_study
        return packed_study.pack(
            work.stage(packed_study.study, packed_study.unpack(work.shard), work.job)
        )


def find_fault(version: str, api_url: str) -> str | None:
    """Return why this worker could not even start a task, if that is so."""
    if code_version() != version:
        return OTHER_CODE
    try:
        httpx.get(f"{api_url}/health", timeout=10)
    except httpx.HTTPError as error:
        # Any answer will do, as a task's own client gets the flow's sign-in and certificates.
        if "[SSL" not in str(error):
            return "It cannot reach Prefect. Set PREFECT_API_URL to a server that it can reach."
    return None
