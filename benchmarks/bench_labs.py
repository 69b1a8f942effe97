"""From a key press on a slider to the new picture, in JupyterLab."""

import tempfile
from pathlib import Path
from statistics import median

from benchmarks.browser import LiveNotebook, chromium, find_chromium, jupyterlab, offline_page, write_lab_notebook
from benchmarks.report import Skipped, report

SLIDERS = ("Population", "Mutation rate", "Delay weight")
KEYS = ("ArrowRight", "ArrowLeft") * 4


def bench_sliders() -> None:
    if not find_chromium():
        raise Skipped("Chromium is not on PATH")
    with tempfile.TemporaryDirectory() as folder, chromium() as browser, jupyterlab(Path(folder)) as address:
        for world in ("routes", "grids", "soccer"):
            live = LiveNotebook(offline_page(browser, []), address, write_lab_notebook(Path(folder), world))
            for recipe in live.value("list(lab._recipes)"):
                live.button(recipe).click()
                live.page.wait_for_timeout(500)
                live.value("lab.result and None")
                delays = [live.press(slider, key) for slider in SLIDERS for key in KEYS]
                measured = f"median {median(delays):.0f} ms, worst {max(delays):.0f} ms"
                report(f"{world}, {recipe}, {len(delays)} presses", measured, "200 ms", median(delays) <= 200)
            live.close()
