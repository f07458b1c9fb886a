"""The section of the judge-audit flow: judges against labelled answers."""

from langgap.core.report.page import Section
from langgap.core.store.snapshot import Snapshot
from langgap.core.store.warehouse import fetch


def read_section(db: Snapshot) -> Section:
    from langgap.core.languages import language_name

    rows = fetch(db, "from judge_agreement order by language, agreement desc, judge, prompts")
    named = [row | {"language_name": language_name(row["language"])} for row in rows]
    return Section("agreement.html", {"rows": named})
