"""What leaves the flow's process for a worker."""

import pickle

from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy
from langgap.core.runs.run import open_run
from langgap.core.runs.worker_run import pack_study, unpack_study
from langgap.core.settings import load_settings
from tests.conftest import KEY


def test_a_study_travels_without_keys_and_its_shards_without_the_study(
    tmp_path, monkeypatch, service
):
    monkeypatch.chdir(tmp_path)
    options = QaOptions(models="openai:m")
    with (
        open_run("flow", options, load_settings()) as here,
        open_run("worker", options, load_settings()) as there,
    ):
        study = QaStudy(here, options)
        sent, content = pack_study(study, here)
        received = unpack_study(content, there)
        assert KEY.encode() not in content + pickle.dumps(here.providers.identities())
        assert received.study.run is there
        assert received.study.dataset == study.dataset

        shard = next(next(study.rounds()).shards)
        assert shard.rows[0].item.id.encode() not in sent.pack(shard)
        back = sent.unpack(received.pack(received.unpack(sent.pack(shard))))
        assert back == shard
        assert back.rows[0].item is shard.rows[0].item
