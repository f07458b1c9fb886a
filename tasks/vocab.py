"""The stages of the vocabulary flow."""

from langgap.core.vocab.asking import answer_shard, follow_up_shard, judge_shard
from langgap.core.vocab.study import prepare_study
from langgap.tasks.stage import stage

ingest = stage("ingest", prepare_study)
answer = stage("answer", answer_shard)
judge = stage("judge", judge_shard)
follow_up = stage("follow-up", follow_up_shard)
