"""The stages of question generation."""

from langgap.core.questions.collection import Collection, prepare_collection
from langgap.tasks.stage import stage

ingest = stage("ingest", prepare_collection)
ask = stage("ask", Collection.ask)
answer = stage("answer", Collection.answer)
