import re

from tests.conftest import ROOT
from tests.project import question
from tests.standin import error, field, reader


def test_every_sql_example_in_the_docs_finds_rows(project, service, deepl):
    def script(seen):
        if seen.is_judge:
            return "Yes" if "Question 1 " in seen.prompt else reader(seen)
        if "Question 0 " in seen.prompt:
            return error(400, "content_filter")
        return "nichts" if "in de" in field(seen.prompt, "Question") else reader(seen)

    service.script = script
    rows = [question(n, language) for language in ("en", "de") for n in range(20)]
    project.qa(rows, "--translation", "none,pivot", "--translator", "deepl")
    pages = [path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md")]
    queries = [query for page in pages for query in re.findall(r"(?s)```sql\n(.*?)```", page)]
    assert len(queries) >= 10
    for query in queries:
        assert project.sql(query), query
