"""The section of the judge-audit flow: judges against labelled answers."""

from langgap.core.report.audit.findings import audit_findings
from langgap.core.report.page import Section
from langgap.core.report.plots import grouped
from langgap.core.text.languages import language_name
from langgap.core.warehouse.database import fetch
from langgap.core.warehouse.engine import Snapshot


def read_section(db: Snapshot) -> Section:
    rows = fetch(db, "from judge_agreement order by language, agreement desc, judge, prompts")
    named = [row | {"language_name": language_name(row["language"])} for row in rows]
    files = [
        {"labels": labels, "rows": own, "findings": audit_findings(own)}
        for labels, own in sorted(grouped(named, "labels").items())
    ]
    return Section("agreement.html", {"files": files})
