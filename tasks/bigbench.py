"""The stages of BIG-bench."""

from langgap.core.bigbench.stages import answer_shard, run_shard
from langgap.core.bigbench.suite import prepare_suite
from langgap.core.bigbench.translating import translate_shard
from langgap.tasks.stage import stage

ingest = stage("ingest", prepare_suite)
translate = stage("translate", translate_shard)
answer = stage("answer", answer_shard)
run_program = stage("run-program", run_shard)
