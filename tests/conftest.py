import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

matplotlib.use("Agg")

# A first call compiles its kernel, so no example has a deadline.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


def pytest_pyfunc_call():
    """A sweep restarts its workers when the environment changes, and pytest changes this variable for every test."""
    os.environ.pop("PYTEST_CURRENT_TEST", None)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public maps and networks, which docs/performance.md describes."""
    folder = os.environ.get("GAWORKBENCH_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("GAWORKBENCH_DATA does not name the folder of public data sets")
    return Path(folder)
