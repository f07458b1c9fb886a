import pytest

from langgap.core.calls.progress import Job
from langgap.core.models.model import Request
from langgap.core.qa.options import QaOptions


@pytest.fixture
def ask(direct):
    """Put prompts to a model, in a run of their own that is never published."""

    def ask(*prompts, model="openai:m", limit=100, **options):
        run = direct.study(lambda run, _: run, QaOptions(models=model, **options))
        requests = [Request(prompt, limit) for prompt in prompts or ["Where?"]]
        return run.providers.model(model).generate(requests, Job("answer", "en", len(requests)))

    return ask
