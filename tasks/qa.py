"""The stages of document QA."""

from langgap.core.qa import drift, translating
from langgap.core.qa.answering import answer_shard, find_declines, retrieve_shard
from langgap.core.qa.auditing import audit_shard
from langgap.core.qa.checks import judge_shard
from langgap.core.qa.study import QaStudy
from langgap.core.qa.translating import STAGE, translate_parts
from langgap.core.qa.verdicts.coverage import require_verdicts
from langgap.core.report.qa import gate
from langgap.tasks.stage import ingestion, stage

ingest = ingestion(QaStudy)
retrieve = stage("retrieve", retrieve_shard)
translate_documents = stage(STAGE, translate_parts)
translate_test = stage("translate-test", translating.translate_test)
translate = stage("translate", translating.translate_inputs)
answer = stage("answer", answer_shard)
judge_declines = stage("judge-declines", find_declines)
translate_answer = stage("translate-answer", translating.translate_answers)
judge = stage("judge", judge_shard)
audit = stage("audit", audit_shard)
check_drift = stage("check-drift", drift.check_drift)
check_baselines = stage("check-baselines", require_verdicts)
check_gate = stage("check-gate", gate.check_gate)
