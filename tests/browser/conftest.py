import os

import pytest

from benchmarks.browser import chromium, find_chromium


@pytest.fixture(scope="session")
def lacking():
    """Skip for something that this machine lacks. CI provides everything, so there it is a failure."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="package")
def browser(lacking):
    if not find_chromium():
        lacking("Chromium is not on PATH")
    with chromium() as browser:
        yield browser
