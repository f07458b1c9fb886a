from types import SimpleNamespace

import pytest

from langgap.tasks import stage as stages


@pytest.mark.parametrize(("flow", "is_shown"), [("traffic", False), ("document-qa", True)])
def test_an_error_that_quotes_a_log_is_masked_before_prefect_keeps_it(monkeypatch, flow, is_shown):
    def fail():
        raise KeyError("Please write to ada@example.org")

    context = SimpleNamespace(flow=SimpleNamespace(name=flow))
    monkeypatch.setattr(stages, "FlowRunContext", SimpleNamespace(get=lambda: context))
    with pytest.raises(KeyError, match="Please write") as raised:
        stages.stage("judge", fail).fn()
    assert ("ada@example.org" in str(raised.value)) is is_shown
