import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    if not (folder := os.environ.get("LODEFLOW_PUBLIC_DATA")):
        pytest.skip("LODEFLOW_PUBLIC_DATA does not name the folder of public data")
    return Path(folder)
