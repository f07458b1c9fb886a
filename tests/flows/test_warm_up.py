from types import SimpleNamespace

import pytest

from langgap.core.vocab.options import VocabOptions
from langgap.flows import warm_up


@pytest.mark.parametrize(("n_before_it_is_up", "expected"), [(0, ""), (2, "ab"), (9, "abc")])
def test_loading_ahead_ends_once_the_server_is_up(monkeypatch, n_before_it_is_up, expected):
    loaded = []
    monkeypatch.setattr(warm_up, "_LOADS", [lambda x=each: loaded.append(x) for each in "abc"])
    server = SimpleNamespace(is_listening=lambda: len(loaded) >= n_before_it_is_up)
    warm_up.warm_up(VocabOptions(), server)
    assert "".join(loaded) == expected


def test_all_that_is_loaded_ahead_can_be_loaded():
    checks = []
    warm_up.warm_up(VocabOptions(), SimpleNamespace(is_listening=lambda: checks.append(1)))
    assert len(checks) == len(warm_up._LOADS)
