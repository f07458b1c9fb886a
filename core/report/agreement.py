"""The section of the judge-audit flow: judges against labelled answers."""

from duckdb import DuckDBPyConnection

from langgap.core.report.page import Section
from langgap.core.store.warehouse import fetch


def read_section(db: DuckDBPyConnection) -> Section | None:
    if not fetch(db, "select 1 from judge_verdicts limit 1"):
        return None
    from langgap.core.languages import language_name

    rows = fetch(db, "from judge_agreement order by language, agreement desc, judge, prompts")
    named = [row | {"language_name": language_name(row["language"])} for row in rows]
    return Section("agreement.html", {"rows": named})
