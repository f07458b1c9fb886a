"""The stages of a judge audit against labelled answers."""

from langgap.core.audit.agreement import Trial, prepare_trial
from langgap.tasks.stage import stage

ingest = stage("ingest", prepare_trial)
judge = stage("judge", Trial.judge)
