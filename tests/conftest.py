import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real public data, holding `raw/` and `reference/`."""
    folder = os.environ.get("LANGGAP_TEST_DATA")
    if not folder:
        pytest.skip("LANGGAP_TEST_DATA is not set")
    return Path(folder).resolve()
