"""Record the README's animation in a real JupyterLab: python -m docs.record_lab"""

import io
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.browser import LiveNotebook, chromium, jupyterlab, offline_page, write_lab_notebook
from gaworkbench.plot.style import animated_png


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser, jupyterlab(Path(folder)) as address:
        live = LiveNotebook(
            offline_page(browser, []), address, write_lab_notebook(Path(folder), "lab = labs.grids(recipe='Improved')")
        )
        live.settle()
        pictures: list[Image.Image] = []

        def shoot(times: int = 1) -> None:
            live.page.wait_for_timeout(300)
            pictures.extend([Image.open(io.BytesIO(live.lab.screenshot())).convert("RGB")] * times)

        shoot(2)
        for _ in range(3):
            live.press("Delay weight", "PageUp")
            shoot()
        for wall in [(6, 22), (20, 6)], [(22, 36), (36, 20)]:
            live.drag(*wall)
            shoot(2)
        live.page.wait_for_timeout(3000)
        for generation in (0, 1, 2, 4, 7, 12, 20):
            live.view.get_by_role("slider", name="Generation").fill(str(generation))
            shoot()
        live.close()
    Path(__file__).with_name("lab.png").write_bytes(animated_png(pictures, 600))


if __name__ == "__main__":
    main()
