import asyncio

import pytest

from tests.project import question
from tests.standin import reader


@pytest.mark.slow
def test_a_run_builds_the_warehouse_while_it_waits(direct, service, monkeypatch):
    monkeypatch.setattr("langgap.core.runs.run._CALLS_BEFORE_BUILDING", 2)

    async def judge_once_it_is_built(seen):
        while seen.is_judge and not (direct.processed / "warehouse.duckdb").exists():
            await asyncio.sleep(0.05)
        return reader(seen)

    service.script = judge_once_it_is_built
    direct.write("langgap.toml", "endpoints.openai = {max_attempts = 1, timeout_seconds = 60}")
    direct.qa([question(1), question(2, right=False)])
    assert direct.one("select n_scored, accuracy from qa_accuracy") == (2, 0.5)
