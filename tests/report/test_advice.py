"""What advice says of its routes and of its judge."""

import pytest

from langgap.core.report.qa.advice import advice_tables
from langgap.core.store.layout import Store
from tests.written_runs import Run, failed_from


@pytest.mark.slow
def test_advice_names_who_translated_and_a_judge_that_failed_behind_another_doubt(tmp_path, warm):
    route = {"translation": "documents", "translator": "deepl"}
    with Run(Store(tmp_path)) as run:
        english = run.ask("en", 40, 40)
        asked = {
            "en": english,
            "de": run.ask("de", 40, 40, **route, own_page_share=1),
            "es": run.ask("es", 40, 40, **route, own_page_share=0.5),
            "th": run.ask("th", 20, 40, **route, own_page_share=0, row=failed_from(20)),
        }
        for language, key in asked.items():
            run.audit(language, 20 * (language == "th"))
            option = {"language": language, "model": "m", "rank": 1, "is_best": True, "volume": 1}
            run.add(
                "serving_options", **key, **option, reference_condition_id=english["condition_id"]
            )
    tables = advice_tables(run.store, run.id)
    assert {row[0].text: row[2].remark.strip() for row in tables[0].rows} == {
        "English": "directly",
        "German": "documents translated by your team",
        "Spanish": "documents translated by your team and deepl",
        "Thai": "documents translated by deepl",
    }
    assert "- The grader, j, failed its audit in Thai." in tables[-1].notes
