"""Colours, axes and text, the same in every figure."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy
from PIL import Image

from gaworkbench._checks import check_number

# Okabe and Ito's colours, which colour-blind readers can tell apart. Lines differ in their dashes as well.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PURPLE = "#56B4E9", "#CC79A7"
INK, GREY, PALE = "#222222", "#888888", "#D4D4D4"

EVOLVED, POPULATION, EXACT, DELAYED, PINNED = BLUE, SKY, INK, ORANGE, PURPLE
START, GOAL = GREEN, VERMILION

SERIES = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, GREY)
DASHES = ("-", "--", "-.", ":")
MARKERS = "osD^vP"

_BOTH_SCRIPTS = ("Noto Sans CJK KR", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "Arial Unicode MS")
_KOREAN_FONTS = (*_BOTH_SCRIPTS, "NanumGothic", "Malgun Gothic", "Apple SD Gothic Neo")
_CHINESE_FONTS = (*_BOTH_SCRIPTS, "Noto Sans CJK SC", "Microsoft YaHei", "PingFang SC")


def panels(titles: Sequence[str], *, columns: int | None = None, size: tuple[float, float] = (4.2, 3.4)) -> list[Axes]:
    """Start a figure with one titled panel for each title, side by side; `size` is a panel's, in inches."""
    import matplotlib.pyplot as plt

    use_installed_fonts()
    columns = columns or len(titles)
    rows = -(-len(titles) // columns)
    figure = plt.figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    made = [figure.add_subplot(rows, columns, place) for place in range(1, len(titles) + 1)]
    for ax, title in zip(made, titles, strict=True):
        ax.set_title(plain(title), fontsize=11)
    return made


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 3.8)) -> Axes:
    """The caller's axes, or those of a new figure."""
    use_installed_fonts()
    return ax if ax is not None else panels([""], size=size)[0]


def chart(ax: Axes | None, x: str, y: str, size: tuple[float, float] = (6.4, 3.8)) -> Axes:
    """Axes for a chart: labelled, lightly ruled, and open at the top and right."""
    ax = axes(ax, size)
    ax.set(xlabel=plain(x), ylabel=plain(y), axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#ECECEC")
    return ax


def legend_below(ax: Axes, handles: Sequence[Artist] | None = None, title: str | None = None) -> Axes:
    """Put the legend under the axes and their labels, where it covers nothing, in as many columns as fit."""
    handles = ax.get_legend_handles_labels()[0] if handles is None else handles
    named = {str(handle.get_label()): handle for handle in handles}
    if named:
        inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
        fit = max(1, int(inches / (0.45 + 0.065 * max(map(len, named)))))
        rows = -(-len(named) // fit)
        drop = 0.45 if ax.axison and ax.get_xlabel() else 0.2 if ax.axison and len(ax.get_xticks()) else 0.0
        drop += 0.15 * max((label.get_text().count("\n") for label in ax.get_xticklabels()), default=0)
        below = offset_copy(ax.transAxes, ax.get_figure(), y=-drop)  # type: ignore[arg-type]
        place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below}
        place |= {"frameon": False, "fontsize": 9, "title_fontsize": 9, "columnspacing": 1.2}
        ax.legend(named.values(), named.keys(), ncols=-(-len(named) // rows), title=title, **place)
    return ax


def plain(text: object) -> str:
    """A user's text, so that matplotlib shows it as typed: no mathematics, and no label hidden by a leading _."""
    escaped = str(text).replace("$", r"\$")
    return f"\u200b{escaped}" if escaped.startswith("_") else escaped


@cache
def use_installed_fonts() -> None:
    """Let Korean and Chinese names fall back on a font that has them; matplotlib's own does not."""
    mpl.rcParams["pdf.fonttype"] = mpl.rcParams["ps.fonttype"] = 42  # TrueType: journals refuse Type 3.
    installed = {font.name for font in font_manager.fontManager.ttflist}
    # Only the first for each script, as every further font slows all text down.
    firsts = [next(filter(installed.__contains__, names), "") for names in (_KOREAN_FONTS, _CHINESE_FONTS)]
    mpl.rcParams["font.family"] = list(dict.fromkeys(filter(None, [*mpl.rcParams["font.family"], *firsts])))


# Animations as animated PNGs, which play in JupyterLab, in offline reports and on GitHub.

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
