"""The list of flows. It imports no Prefect, so that `--help` is instant."""

from importlib import import_module
from typing import Any, NamedTuple

from langgap.core.advise.options import AdviseOptions
from langgap.core.audit.options import AuditOptions
from langgap.core.bigbench.options import BigBenchOptions
from langgap.core.qa.options import QaOptions
from langgap.core.questions.options import QuestionOptions
from langgap.core.runs.options import RunOptions
from langgap.core.tracklist.options import TrackListOptions
from langgap.core.traffic.options import TrafficOptions
from langgap.core.vocab.options import VocabOptions


class ListedFlow(NamedTuple):
    name: str  # Of its module and its function. In Prefect it has dashes.
    options: type[RunOptions]

    def load(self) -> Any:
        return getattr(import_module(f"{__package__}.{self.name}"), self.name)


# By command. Each also has its lines in prefect.yaml.
FLOWS = {
    "advise": ListedFlow("advise", AdviseOptions),
    "qa": ListedFlow("document_qa", QaOptions),
    "traffic": ListedFlow("traffic", TrafficOptions),
    "questions": ListedFlow("generate_questions", QuestionOptions),
    "judge-audit": ListedFlow("judge_audit", AuditOptions),
    "vocab": ListedFlow("vocabulary", VocabOptions),
    "bigbench": ListedFlow("big_bench", BigBenchOptions),
    "tracklist": ListedFlow("tracklist", TrackListOptions),
}
