"""The pages that `make reports` wrote, opened without a network."""

from pathlib import Path

import nbformat
import pytest

from benchmarks.browser import offline_page

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted(path.stem for path in (ROOT / "notebooks").glob("*.ipynb"))


@pytest.fixture
def open_report(browser, lacking):
    faults = []
    page = offline_page(browser, faults)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))

    def open_report(name):
        if not (path := ROOT / "reports/quick" / f"{name}.html").exists():
            lacking(f"{path.name} is missing: run make reports")
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    yield open_report
    page.close()
    assert faults == []


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_report_has_all_its_pictures_and_no_errors(open_report, name):
    page = open_report(name)
    cells = nbformat.read(ROOT / "reports/quick" / f"{name}.ipynb", as_version=4).cells
    drawn = sum("image/png" in output.get("data", {}) for cell in cells for output in cell.get("outputs", ()))
    assert page.evaluate("[...document.images].filter((image) => image.naturalWidth > 100).length") == drawn > 0
    assert page.locator('[data-mime-type="application/vnd.jupyter.stderr"]').all_inner_texts() == []
    assert not any("$" in text for text in page.locator(".jp-RenderedMarkdown").all_inner_texts())


def test_the_scoreboard_links_every_report_and_judges_every_claim(open_report):
    page = open_report("index")
    assert page.evaluate("[...document.links].map((a) => a.getAttribute('href'))") == [f"{n}.html" for n in NOTEBOOKS]
    expected = {f"{letter}{n + 1}" for letter, count in zip("LKZS", (9, 6, 9, 5), strict=True) for n in range(count)}
    assert expected <= set(page.locator("tbody td:first-child").all_inner_texts())
