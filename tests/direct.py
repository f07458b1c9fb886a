"""Run flows with no Prefect server: each stage is called as the plain function that it is.

The `direct` fixture is a `Project`, so options, output, exit status and views are the real ones:

    outcome = direct.qa([question(1)], "--judge", "none")  # Or direct.langgap("vocab", ...).
    assert direct.one("select exact_match from qa_accuracy") == 1

Publishing takes most of such a run's 0.4 s. Test a rule that needs no view on the stages alone:

    study = direct.study(QaStudy, QaOptions(dataset="sample", models="openai:m"))
    rows = pass_through(study, answer_shard, judge_shard)  # For these two: direct.ask(questions).

Use `project` for what Prefect does (retries, task runs, artifacts, Secret blocks, Dask), for a
flow in a process of its own, and for one test of each whole command. A test that writes a store
by hand can use `warm`, which `direct` has.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

from langgap.core.calls.progress import Job
from langgap.core.qa.answering import answer_shard
from langgap.core.qa.checks import judge_shard
from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy
from langgap.core.report.build import write_report
from langgap.core.runs.run import open_run
from langgap.core.settings import load_settings
from langgap.core.store.layout import Store
from langgap.flows.catalogue import FLOWS
from tests.project import Project


class DirectProject(Project):
    def __init__(self, folder, capsys, resources):
        super().__init__(folder, capsys)
        self._resources = resources

    def study(self, kind, options):
        """Check the inputs as a flow would. The run stays open until the test ends."""
        return kind(self._resources.enter_context(_open_run(options)), options)

    def ask(self, rows, *, models="openai:m", **options):
        """Answer and judge questions, and return their rows. Nothing is published."""
        options = QaOptions(dataset=self.write("qa.jsonl", rows), models=models, **options)
        return pass_through(self.study(QaStudy, options), answer_shard, judge_shard)

    def report(self):
        """Write the report only now, since most tests never read it."""
        store = Store(self.processed)
        write_report(store, store.report_path)
        return super().report()


def pass_through(study, *stages):
    """Pass each of a study's shards through the stages, and return all rows."""
    rows = []
    for each in study.rounds():
        for shard in each.shards:
            for stage in stages:
                job = Job(stage.__name__, shard.condition.language, len(shard.rows))
                shard = stage(study, shard, job)
            rows += shard.rows
    return rows


def leave_out_prefect(monkeypatch, resources):
    """Have flows and tasks call their functions, and nothing start a server or talk to one."""
    from langgap.tasks.pipeline import MOST_SHARDS, Runner, StageRun  # noqa: I001  Before Prefect.
    from prefect import Flow, Task
    from prefect.utilities.annotations import quote

    pool = resources.enter_context(ThreadPoolExecutor(MOST_SHARDS))

    def call(work, *arguments, **keywords):
        plain = (each.unquote() if isinstance(each, quote) else each for each in arguments)
        return work.fn(*plain, **keywords)

    def submit(_, stage, study, shard, job, after):
        future = pool.submit(stage.fn, study, shard, job)
        return StageRun(None, future, future.result)

    monkeypatch.setattr(Flow, "__call__", call)
    monkeypatch.setattr(Task, "__call__", call)
    monkeypatch.setattr(Runner, "submit", submit)
    monkeypatch.setattr("langgap.cli.launch.temporary_process", nullcontext)
    monkeypatch.setattr("langgap.flows.server.prefect_server", nullcontext)
    monkeypatch.setattr("langgap.flows.skeleton._start", lambda _, options: _open_run(options))
    monkeypatch.setattr("langgap.flows.skeleton.show_tables", lambda *_: None)
    monkeypatch.setattr("langgap.flows.skeleton.report", lambda _: None)
    monkeypatch.setattr("langgap.core.runs.run._CALLS_BEFORE_BUILDING", 500)  # Spares a rebuild.


def _open_run(options):
    [name] = [flow.name for flow in FLOWS.values() if flow.options is type(options)]
    return open_run(name.replace("_", "-"), options, load_settings())
