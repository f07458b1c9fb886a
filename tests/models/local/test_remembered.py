import subprocess
import sys
import threading
from contextlib import closing

import pytest

from langgap.core.calls.cache import Cache, Sqlite
from langgap.core.models.local.backend import LocalBackend
from langgap.core.models.model import Request
from langgap.core.settings import ModelSettings
from langgap.core.store.layout import Store
from tests.models.local.models import TURNS, ask, open_model, torch

RUN = """
import sys
from langgap.core.qa.answering import answer_shard
from langgap.core.qa.checks import judge_shard
from langgap.core.qa.options import QaOptions
from langgap.core.qa.records import store_conditions
from langgap.core.qa.study import QaStudy
from langgap.core.runs.run import open_run
from langgap.core.settings import load_settings
from tests.direct import pass_through

options = QaOptions(sample="2", models="hf:model", judge="hf:model", max_tokens=2, prompts="p.toml")
with open_run("document-qa", options, load_settings()) as run:
    study = QaStudy(run, options)
    rows = pass_through(study, answer_shard, judge_shard)
    store_conditions(study, {each: {} for each in study.conditions}, {})
print([(row.answer_call_id, row.call_ids) for row in rows])
"""


@pytest.fixture
def remembering(tmp_path):
    store = Store(tmp_path / "processed")
    store.create()
    with closing(Cache(Sqlite(store))) as cache:
        yield lambda folder, **settings: LocalBackend(
            str(folder), ModelSettings(**settings), threading.Event(), cache.remember
        )


def answers(backend):
    return (
        (backend.identity, backend.window, backend.is_instructed, backend.reasoning_tokens),
        [backend.count_tokens(text) for text in ("Hi", "שלום")],
        [backend.spare_tokens(Request("Hi", n, system)) for n in (1, 5) for system in (None, "A")],
        [backend.unreadable_share(text) for text in ("Hi", "12")],
        backend.count_parameters(),
    )


def test_what_is_remembered_is_what_the_model_says(remembering, folder):
    answers(remembering(folder))
    again = remembering(folder)
    assert answers(again) == answers(open_model(folder))
    assert again._opened is None


def test_other_settings_or_files_are_read_afresh(remembering, folder):
    before = answers(remembering(folder))
    assert remembering(folder, context_window=64).window == 64
    assert remembering(folder, precision="bfloat16").identity.endswith(" bfloat16")
    (folder / "chat_template.jinja").write_text(TURNS)
    assert answers(remembering(folder)) == answers(open_model(folder)) != before


def test_a_machine_keeps_its_precision_and_another_chooses_its_own(
    remembering, folder, monkeypatch
):
    remembering(folder)
    monkeypatch.setattr("langgap.core.models.local.weights._choose_precision", lambda *_: "float16")
    same = remembering(folder)
    ask(same, Request("Hi", 1))
    assert (same.identity.split()[1], same._weights._model.dtype) == ("float32", torch.float32)
    monkeypatch.setattr("platform.node", lambda: "another")
    assert remembering(folder).identity.endswith(" float16")


@pytest.mark.slow
def test_a_cached_rerun_imports_neither_torch_nor_transformers(
    folder, monkeypatch, capsys, request
):
    monkeypatch.chdir(folder.parent)
    wording = 'answer = "{context}{question}"\njudge = "{answer}{gold_answers}"'
    (folder.parent / "p.toml").write_text(wording)  # The usual ones would fill its window.
    exec(RUN, {})
    first = capsys.readouterr().out
    assert "None" not in first
    code = f"import sys; sys.path.insert(0, {str(request.config.rootpath)!r}){RUN}"
    code += "assert not {'torch', 'transformers'} & {*sys.modules}"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == first
