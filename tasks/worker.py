"""What a Dask worker does for a run."""

from collections.abc import Callable
from typing import Any

import httpx

from langgap.core.cluster.outpost import OTHER_CODE, Briefing, code_version, visiting
from langgap.core.keys import Keys
from langgap.core.progress import Step
from langgap.tasks.secret_blocks import read_secret

code_version()  # Now, while the files still hold the code that this process runs.


class Errand:
    """A packed shard and its stage. Prefect and Dask would take a dataclass apart."""

    def __init__(
        self, work: Callable[[Any, Any, Step], object], briefing: Briefing, shard: bytes, step: Step
    ) -> None:
        self.work = work
        self.briefing = briefing
        self.shard = shard
        self.step = step


def work_on(shard: str, errand: Errand) -> bytes:
    """Return the packed shard that the stage makes. `shard` only names the task run."""
    with visiting(errand.briefing, Keys(read_secret)) as outpost:
        parcel = outpost.parcel
        return parcel.pack(errand.work(parcel.study, parcel.unpack(errand.shard), errand.step))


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
