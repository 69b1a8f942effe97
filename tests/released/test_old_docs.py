"""The Python examples of the last release's docs still run. `docs/` here has each page's examples, word for word."""

from pathlib import Path

import matplotlib.pyplot as plt
import pytest

PAGES = sorted((Path(__file__).parent / "docs").glob("*.txt"))


@pytest.mark.parametrize("page", PAGES, ids=[page.stem for page in PAGES])
def test_the_examples_of_the_last_release_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile(page.read_text(encoding="utf-8"), page.name, "exec"), {"__name__": "__main__"})
    plt.close("all")
