import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of outside data that MMM_REFERENCE_DATA names."""
    folder = os.environ.get("MMM_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("MMM_REFERENCE_DATA does not name a folder")
    return Path(folder)
