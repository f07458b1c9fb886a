"""The stages of the tracklist flow."""

from collections.abc import Callable

from langgap.core.corpus.corpus import Count, Trace
from langgap.core.languages import ENGLISH
from langgap.core.progress import Step
from langgap.core.run import Run
from langgap.core.tracklist.asking import answer_shard, judge_shard, label_shard, translate_shard
from langgap.core.tracklist.counting import Counted, count_pairs, count_terms, trace_terms
from langgap.core.tracklist.options import TrackListOptions
from langgap.core.tracklist.rows import Row, Shard
from langgap.core.tracklist.scoring import match_shard, score_shard
from langgap.core.tracklist.study import Study, prepare_study
from langgap.tasks.stage import stage


@stage
def ingest(run: Run, options: TrackListOptions) -> Study:
    return prepare_study(run, options)


@stage
def translate(study: Study, shard: Shard) -> Shard:
    return _counted("translate", translate_shard, study, shard)


@stage
def label(study: Study, shard: Shard) -> Shard:
    return _counted("label", label_shard, study, shard)


@stage
def count(study: Study, rows: list[Row]) -> Counted:
    return count_terms(study, rows)


@stage
def trace(study: Study, rows: list[Row]) -> dict[str, list[Trace]]:
    return trace_terms(study, rows)


@stage
def answer(study: Study, shard: Shard) -> Shard:
    return _counted("answer", answer_shard, study, shard)


@stage
def score(study: Study, shard: Shard) -> Shard:
    return _counted("score", score_shard, study, shard)


@stage
def match(study: Study, shard: Shard) -> Shard:
    return _counted("match", match_shard, study, shard)


@stage
def judge(study: Study, shard: Shard) -> Shard:
    return _counted("judge", judge_shard, study, shard)


@stage
def count_together(study: Study, shards: list[Shard]) -> dict[tuple[str, str], Count]:
    return count_pairs(study, shards)


def _counted(
    name: str, work: Callable[[Study, Shard, Step], Shard], study: Study, shard: Shard
) -> Shard:
    with study.run.progress.step(name, ENGLISH, len(shard.rows)) as step:
        return work(study, shard, step)
