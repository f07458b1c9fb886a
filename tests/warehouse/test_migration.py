"""A store of format 1 becomes one of format 2, whatever happens on the way.

tests/released compares the converted stores with what their releases showed.
"""

import shutil
import signal
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from langgap.core.files.digest import to_json
from langgap.core.store.health import survey
from langgap.core.store.layout import Store
from langgap.core.warehouse.database import fetch, snapshot
from langgap.core.warehouse.migration import migrate
from tests.project import COMMAND
from tests.released import archive

COUNT = ("sql", "select count(*) as n, sum(score)::int as right from qa_results", "--format", "csv")
# Kills itself just before the nth event of a kind on a path with some ending.
KILLED = """
import os, pathlib, signal, sys
from langgap.core.store.layout import Store
from langgap.core.warehouse.migration import migrate
root, wanted, ending, n = sys.argv[1:]
seen = []
def watch(event, arguments):
    if event == wanted and str(arguments[0]).endswith(ending):
        seen.append(event)
        if len(seen) == int(n):
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(watch)
migrate(Store(pathlib.Path(root)))
"""


class Released:
    """Some of the runs of a release's store, in a folder."""

    def __init__(self, folder, release, *names):
        archive.unpack(release, folder)
        self.store = Store(folder / "data" / "processed")
        self._recording = archive.recording(release)
        self._columns = list(archive.views(release)["qa_results"])
        self.runs = [
            self.store.runs_dir / self._recording["runs"][name]["run_id"] for name in names
        ]
        for run in set(self.store.run_folders().values()) - set(self.runs):
            shutil.rmtree(run)

    def counted(self, *runs):
        """Return what `COUNT` printed for these runs, or for all."""
        ids = [run.name for run in runs or self.runs]
        rows = [row for row in self._recording["rows"]["qa_results"] if row[0] in ids]
        scores = [row[self._columns.index("score")] or 0 for row in rows]
        return f"n,right\n{len(rows)},{sum(scores):.0f}\n"

    def record(self):
        """Return the bytes of all that is not derived."""
        paths = [path for run in self.runs for path in run.iterdir()]
        paths += [self.store.root / "format-version", self.store.cache_path]
        return {path.relative_to(self.store.root): path.read_bytes() for path in paths}

    def tables(self):
        return {
            (run.name, path.name): pq.read_table(path)
            for run in self.runs
            for path in run.iterdir()
        }


@pytest.fixture
def old(direct):
    return Released(direct.folder, "7651853", "qa", "qa-translated")


def edit(path, **columns):
    """Change a file's columns. Each function takes a row, and gives its new value."""
    table = pq.read_table(path)
    rows = [row | {name: of(row) for name, of in columns.items()} for row in table.to_pylist()]
    pq.write_table(pa.Table.from_pylist(rows, table.schema), path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("event", "ending", "n", "version"),
    [
        ("open", ".draft", 2, 1),
        ("shutil.rmtree", "schemas", 1, 1),
        ("os.rename", "format-version", 1, 1),
        *[("os.rename", ".draft", n, 2) for n in (1, 3, 4, 5, 9)],
    ],
)
def test_a_kill_at_any_point_loses_nothing(direct, old, tmp_path, event, ending, n, version):
    unharmed, before = Released(tmp_path / "other", "7651853", "qa", "qa-translated"), old.record()
    migrate(unharmed.store)

    killed = direct.execute("-c", KILLED, old.store.root, event, ending, n, program=sys.executable)

    assert killed.status == -signal.SIGKILL, killed.err
    assert old.store.version() == version
    if version == 1:
        assert old.record() == before
    with snapshot(old.store) as db:
        [found] = fetch(db, COUNT[1])
    assert f"n,right\n{found['n']},{found['right']}\n" == old.counted()
    assert old.tables() == unharmed.tables()
    assert not list(old.store.staging_dir.iterdir())


@pytest.mark.slow
def test_a_full_disk_leaves_the_old_store_as_it_was_and_a_run_can_still_be_removed(direct, old):
    before = old.record()
    for command in (COUNT, ["report"]):
        outcome = direct.execute("--fsize=9000", COMMAND, *command, program="prlimit")
        assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1), outcome.err
        assert "must be converted once. Free some space" in outcome.err
    assert old.record() == before
    assert not list(old.store.staging_dir.iterdir())

    direct.execute("--fsize=9000", COMMAND, "runs", "remove", old.runs[0].name, program="prlimit")
    assert direct.langgap(*COUNT).out == old.counted(old.runs[1])


@pytest.mark.slow
@pytest.mark.parametrize("part", ["", "runs"])
def test_a_read_only_folder_gives_one_line_and_stays_as_it_is(direct, old, part):
    before = old.record()
    with direct.read_only(old.store.root / part) as execute:
        outcome = execute(*COUNT)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1), outcome.err
    assert all(words in outcome.err for words in ("an earlier langgap", "make the folder writable"))
    assert old.record() == before


@pytest.mark.slow
def test_commands_that_start_at_once_all_get_every_row(direct, old):
    processes = [direct.spawn(*COUNT) for _ in range(2)]
    assert [each.communicate() for each in processes] == [(old.counted(), "")] * 2


def test_a_flow_converts_the_store_before_its_first_call(direct, old, service):
    versions = set()
    service.script = lambda seen: versions.add(old.store.version()) or "Yes"
    direct.qa("sample", "--sample", "1", "--languages", "en")
    assert versions == {2}
    assert direct.one("select count(*) from runs") == 3


@pytest.mark.slow
@pytest.mark.parametrize("table", ["qa_results", "translations", "runs"])
def test_a_damaged_run_is_left_as_it_is_and_converted_once_it_is_restored(direct, old, table):
    sound, damaged = old.runs
    path = damaged / f"{table}.parquet"
    whole = path.read_bytes()
    path.write_bytes(whole[:4] + bytes(200) + whole[204:])
    before = {each: each.read_bytes() for each in damaged.iterdir()}

    outcome = direct.langgap(*COUNT)
    assert outcome.out == old.counted(sound)
    assert f"Restore {path.name} in {damaged}" in outcome.err
    assert {each: each.read_bytes() for each in damaged.iterdir()} == before

    path.write_bytes(whole)
    outcome = direct.langgap(*COUNT)
    assert (outcome.out, outcome.err) == (old.counted(), "")


@pytest.mark.slow
def test_a_run_or_a_file_that_comes_from_an_old_backup_is_converted_too(direct, old):
    backup = shutil.copytree(old.store.runs_dir, direct.folder / "backup")
    first, second = old.runs
    shutil.rmtree(second)
    assert direct.langgap(*COUNT).out == old.counted(first)

    shutil.copytree(backup / second.name, second)
    assert direct.langgap(*COUNT).out == old.counted()
    converted = old.tables()
    for name in ("qa_results.parquet", "qa_conditions.parquet"):
        shutil.copyfile(backup / second.name / name, second / name)
        assert direct.langgap(*COUNT).out == old.counted()
        assert old.tables() == converted


def test_files_that_had_no_checksums_get_them(old):
    migrate(old.store)
    path = old.runs[1] / "translations.parquet"
    chunk, content = pq.read_metadata(path).row_group(0).column(0), bytearray(path.read_bytes())
    content[chunk.data_page_offset - 1] ^= 1  # The last letter of the run's id.
    path.write_bytes(content)
    assert f"{path.parent.name}/{path.name}" in survey(old.store).left_out


def test_a_file_that_cannot_be_converted_is_named_and_nothing_changes(direct, old):
    edit(old.runs[1] / "runs.parquet", parameters=lambda row: "{")
    before = old.record()
    outcome = direct.langgap(*COUNT)
    assert (outcome.status, str(old.runs[1]) in outcome.err) == (2, True)
    assert old.record() == before


def is_compared(released):
    with snapshot(released.store) as db:
        return bool(fetch(db, "from qa_predecessors"))


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ({"api_key": "[key]", "effort": "low"}, True),
        ({"api_key": "[key]", "effort": "high"}, False),
    ],
)
def test_a_key_that_was_stored_whole_is_masked_and_is_no_change(direct, later, expected):
    released = Released(direct.folder, "7651853", "qa", "qa-in-another-namespace")
    for run, body in zip(
        released.runs, [{"api_key": 'se"cret', "effort": "low"}, later], strict=True
    ):
        edit(
            run / "calls.parquet",
            identity=lambda row, body=body: f"http://here m {to_json(body)}",
            request=lambda row, body=body: to_json(body),
        )
    assert is_compared(released) is expected
    assert "cret" not in str(pq.read_table(released.runs[0] / "calls.parquet").to_pylist())


@pytest.mark.parametrize(
    ("judge", "reply", "expected"),
    [("openai:m", "Oslo", False), ("openai:m", "", True), ("none", "Oslo", True)],
)
def test_declines_that_only_todays_judge_finds_are_no_drift(
    direct, service, judge, reply, expected
):
    """The earlier run is cut down to what 7651853 stored, which knew declines by phrases alone."""
    rows = [
        {"id": "q", "context": "A text.", "question": "Why?", "answer": "", "is_impossible": True}
    ]
    flags = ("--include-unanswerable", "--judge", judge)
    service.script = lambda seen: reply or "unanswerable"
    direct.qa(rows, *flags)
    [run] = Store(direct.processed).run_folders().values()
    conditions = pq.read_table(run / "qa_conditions.parquet")
    later = ["setup", "baseline_condition_id", "decline_finder", "may_decline"]
    pq.write_table(conditions.drop_columns(later), run / "qa_conditions.parquet")
    shutil.rmtree(direct.processed / "summaries")

    service.script = lambda seen: "It is a secret"
    service.declines = lambda reply: True
    direct.qa(rows, *flags, "--cache-namespace", "later")
    assert bool(direct.sql("from qa_drift")) is expected
