import os
import sys
import time
from itertools import cycle
from pathlib import Path

import duckdb
import pytest

from langgap.core.store.layout import Store
from langgap.core.warehouse import database
from tests.conftest import ROOT

ANALYST = """
import duckdb, sys
found = set()
db = duckdb.connect()
for _ in range(300):
    db.execute(f"attach '{sys.argv[1]}' (read_only)")
    found |= {*db.sql("from warehouse.numbers").fetchall()}
    db.execute("detach warehouse")
print(sorted(found))
"""


@pytest.fixture
def store(direct):
    store = Store(direct.processed)
    store.create()
    return store


def make_file(store, number):
    """Files of two numbers differ in where their blocks lie."""
    path = store.root / f"{number}.duckdb"
    with duckdb.connect() as db:
        db.execute(f"attach '{path}' as made (storage_version 'v1.0.0')")
        for _ in range(number):
            db.execute(f"create or replace view made.numbers as select {number}; checkpoint made")
    return path


def swap_in(store, path):
    draft = store.staging_dir / "draft.duckdb"
    draft.hardlink_to(path)
    database.swap_in(store, draft)


def read(store):
    with duckdb.connect(store.warehouse_path, read_only=True) as db:
        return db.sql("from warehouse.numbers").fetchall()[0][0]


@pytest.mark.slow
@pytest.mark.parametrize("path", [ROOT / ".venv" / "duckdb-1", ""], ids=["1", "2"])
def test_a_client_that_opens_during_a_swap_gets_one_whole_file(direct, store, path):
    files = cycle([make_file(store, 1), make_file(store, 2)])
    swap_in(store, next(files))
    analyst = direct.spawn(
        "-c", ANALYST, store.warehouse_path, program=sys.executable, env={"PYTHONPATH": str(path)}
    )
    while analyst.poll() is None:
        swap_in(store, next(files))
    assert analyst.communicate() == ("[(1,), (2,)]\n", "")


def test_an_old_file_goes_once_it_has_been_out_of_use_for_a_while(store):
    def age_all():
        for folder in store.warehouses_dir.iterdir():
            os.utime(folder, (0, time.time() - database.GRACE_SECONDS - 1))

    places = []
    for number in (1, 2, 3):
        swap_in(store, make_file(store, number))
        places.append(store.warehouse_path.resolve())
        age_all()
    assert [place.exists() for place in places] == [False, True, True]
    assert read(store) == 3


def test_a_disk_without_links_gets_the_file_itself(store, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "symlink_to", refuse)
    for number in (1, 2):
        swap_in(store, make_file(store, number))
        assert read(store) == number
    assert not list(store.warehouses_dir.glob("*/*"))
