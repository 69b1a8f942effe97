"""Animations as animated PNGs, which play in JupyterLab, in offline reports and on GitHub."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from gaworkbench._engine import check_number
from gaworkbench.plot._style import use_installed_fonts

if TYPE_CHECKING:
    import IPython.display

Frame = TypeVar("Frame")


def animate(
    background: Callable[[Axes], object],
    draw: Callable[[Frame, Axes], object],
    frames: Iterable[Frame],
    *,
    fps: float = 12,
    size: tuple[float, float] = (6.4, 4.2),
) -> IPython.display.Image:
    """Return an animation that a notebook plays; its `data` is the bytes of a .png file.

    `background(ax)` draws what stays, once. `draw(frame, ax)` adds what moves, and may set the title.
    """
    import IPython.display

    delay = 1000 / check_number("fps", fps, above=0)
    stage = Stage(size, dpi=90)
    stage.ax.set_title(" ")  # Room for a title that the frames may set.
    background(stage.ax)
    stage.keep_background()
    pictures = []
    for frame in frames:
        with stage.foreground():
            draw(frame, stage.ax)
        pictures.append(stage.picture())
    if not pictures:
        raise ValueError("An animation needs at least one frame.")
    return IPython.display.Image(animated_png(pictures, delay), format="png")


def animated_png(pictures: list[Image.Image], delay: float) -> bytes:
    """Encode pictures `delay` milliseconds apart, resting on the last."""
    # One palette for all the frames, drawn from a few of them, makes the file a fraction of the size.
    samples = [*pictures[:: max(1, len(pictures) // 5)], pictures[-1]]
    strip = np.vstack([np.asarray(sample) for sample in samples])
    palette = Image.fromarray(strip).quantize(255, Image.Quantize.MAXCOVERAGE)
    colours = np.reshape(palette.getpalette() or [], (-1, 3))
    colours[colours.min(axis=1) >= 248] = 255  # Pillow matches colours coarsely, and would tint the white.
    palette.putpalette(colours.ravel().tolist())
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    file = io.BytesIO()
    first.save(file, "png", save_all=True, append_images=rest, duration=[delay] * len(rest) + [1500], loop=0)
    return file.getvalue()


class Stage:
    """One off-screen figure whose background is drawn once and reused. pyplot never sees it, so it cannot leak."""

    def __init__(self, size: tuple[float, float], dpi: float) -> None:
        use_installed_fonts()
        self.figure = Figure(figsize=size, dpi=dpi, layout="constrained")
        self.canvas: Any = FigureCanvasAgg(self.figure)
        self.ax = self.figure.add_subplot()
        self._background = None

    def keep_background(self) -> None:
        """Render what is on the axes now, and fix their limits."""
        title = self.ax.title
        title.set_alpha(0)  # Laid out but not painted: it belongs to the foreground.
        self.canvas.draw()
        title.set_alpha(None)
        self.ax.set_autoscale_on(False)
        self._background = self.canvas.copy_from_bbox(self.figure.bbox)

    @contextmanager
    def foreground(self) -> Iterator[None]:
        """Paint over the background whatever is added to the axes inside this block, then take it off them."""
        before = set(self.ax.get_children())
        try:
            yield
            self.canvas.restore_region(self._background)
            for artist in [*sorted(self._added(before), key=Artist.get_zorder), self.ax.title]:
                self.ax.draw_artist(artist)
        finally:
            for artist in self._added(before):
                artist.remove()
            self.ax.containers.clear()

    def picture(self) -> Image.Image:
        return Image.fromarray(np.asarray(self.canvas.buffer_rgba())).convert("RGB")

    def _added(self, before: set[Artist]) -> list[Artist]:
        return [artist for artist in self.ax.get_children() if artist not in before]
