"""From a key press on a slider to the new picture, and from a click to its painted cell, in JupyterLab."""

import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

from benchmarks.browser import LiveNotebook, chromium, find_chromium, jupyterlab, offline_page, write_lab_notebook
from benchmarks.report import Skipped, report

SLIDERS = ("Population", "Mutation rate", "Delay weight")
KEYS = ("ArrowRight", "ArrowLeft") * 4
_TIME_PAINT = """(map) => {
    addEventListener("pointerdown", () => (map.pressed = performance.now()), true);
    addEventListener("pointerdown", () => (map.painted = performance.now() - map.pressed));
}"""


def bench_sliders() -> None:
    if not find_chromium():
        raise Skipped("Chromium is not on PATH")
    with tempfile.TemporaryDirectory() as folder, chromium() as browser, jupyterlab(Path(folder)) as address:
        for world in ("routes", "grids", "soccer", "slime"):
            notebook = write_lab_notebook(Path(folder), f"lab = labs.{world}()")
            live = LiveNotebook(offline_page(browser, []), address, notebook)
            for recipe in live.value("list(lab._world.recipes)"):
                live.lab.get_by_role("button", name=recipe, exact=True).click()
                live.page.wait_for_timeout(500)
                live.settle()
                first, last = map(median, zip(*(live.press(s, key) for s in SLIDERS for key in KEYS), strict=True))
                measured = f"first picture {first:.0f} ms, finished {last:.0f} ms (medians of 24)"
                report(f"{world}, {recipe}", measured, "80 ms", (last if recipe == "Paper" else first) <= 80)
            if world == "grids":
                live.map.evaluate(_TIME_PAINT)
                live.drag((20, 5))
                painted = live.map.evaluate("(map) => map.painted")
                report("A click to its painted cell", f"{painted:.1f} ms", "a frame", painted < 16)
            if world == "routes":
                live.lab.get_by_role("button", name="Paper", exact=True).click()
                live.settle()
                began = perf_counter()
                live.handle("Population").press("ArrowRight")
                live.page.wait_for_timeout(100)
                live.lab.get_by_text("Of 100 seeds").wait_for()
                seconds = perf_counter() - began
                report("Lee's GA, from a key press to 100 seeds", f"{seconds:.2f} s", "1.5 s", seconds <= 1.5)
            live.close()
