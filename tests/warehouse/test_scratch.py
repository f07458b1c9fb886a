from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import duckdb
import pytest

from langgap.core.warehouse.database import open_scratch


def test_another_thread_may_close_it():
    resources = ExitStack()
    db = resources.enter_context(open_scratch())
    assert db.fetch("select 1 as n") == [{"n": 1}]
    with ThreadPoolExecutor() as pool:
        pool.submit(resources.close).result()
    with pytest.raises(duckdb.ConnectionException):
        db.fetch("select 1")
