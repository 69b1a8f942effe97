"""What every figure shares: colours, axes, text, a map's ends and paths, the legend, and animation.

A figure is about five inches wide, so that its text can still be read when it is fitted to a phone.
"""

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image

from gaworkbench._checks import check_number

# Okabe and Ito's colours, which colour-blind readers can tell apart. Lines differ in dashes or width as well.
BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7"
INK, GREY, PALE = "#222222", "#888888", "#C4C4C4"
EVOLVED, POPULATION, EXACT, DELAYED, PINNED = BLUE, SKY, INK, ORANGE, PURPLE
SERIES = BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, GREY
DASHES = "-", "--", "-.", ":"
MARKERS = "osD^vP"
ON_TOP = 30  # The zorder of ends and names. A lab draws its lines below it.

BOTH_SCRIPTS = "Noto Sans CJK KR", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "Arial Unicode MS"
KOREAN_FONTS = *BOTH_SCRIPTS, "NanumGothic", "Malgun Gothic", "Apple SD Gothic Neo"
CHINESE_FONTS = *BOTH_SCRIPTS, "Noto Sans CJK SC", "Microsoft YaHei", "PingFang SC"


def panels(titles: Sequence[str], *, columns: int = 2, size: tuple[float, float] = (3.1, 3.1)) -> list[Axes]:
    """Start a figure with a titled panel for each title, two to a row; `size` is a panel's, in inches."""
    columns = min(columns, len(titles))
    rows = math.ceil(len(titles) / columns)
    figure = new_figure(size[0] * columns, size[1] * rows)
    return [figure.add_subplot(rows, columns, place, title=plain(title)) for place, title in enumerate(titles, 1)]


def new_figure(width: float, height: float) -> Figure:
    import matplotlib.pyplot as plt  # Not at the top: a lab's threads draw without it.

    _use_installed_fonts()
    return plt.figure(figsize=(width, height), layout="constrained")


def axes(ax: Axes | None, height: float) -> Axes:
    """The caller's axes, or those of a new figure."""
    _use_installed_fonts()
    return ax or new_figure(5, height).add_subplot()


def chart(ax: Axes | None, x: str, y: str) -> Axes:
    """Axes for a chart: labelled, lightly ruled, and open at the top and right."""
    ax = axes(ax, 3.4)
    ax.set(xlabel=plain(x), ylabel=plain(y), axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#ECECEC")
    return ax


def series(number: int) -> dict[str, Any]:
    """The colour and dashes of one line among several."""
    return {"color": SERIES[number % len(SERIES)], "linestyle": DASHES[number % len(DASHES)]}


def mark(ax: Axes, points: ArrayLike, marker: str, colour: Any, size: float, label: str = "", **style: Any) -> None:
    """Mark one point or several. With none, it only makes an entry in the legend."""
    ax.plot(*np.reshape(points, (-1, 2)).T, marker, color=colour, markersize=size, label=label, **style)


def mark_ends(ax: Axes, start: ArrayLike | None, goals: Sequence[ArrayLike], name: str = "goal") -> None:
    """A disc on the start and a star on each goal, on every kind of map."""
    style: dict[str, Any] = {"markeredgecolor": "white", "zorder": ON_TOP, "clip_on": False}
    if start is not None:
        mark(ax, start, "o", GREEN, 10, "start", **style)
    if goals:
        mark(ax, np.array(goals), "*", VERMILION, 16, name, **style)


def draw_paths(ax: Axes, paths: Mapping[str, ArrayLike], exact: str = "exact") -> None:
    """Draw named lines, each thinner than the last so that a shared stretch shows them all.

    The one whose name begins with `exact` is dashed in black.
    """
    widths = np.linspace(1.4, min(6, 1.6 + len(paths)), len(paths) + 1)[:0:-1]
    for number, (name, points) in enumerate(paths.items()):
        style: dict[str, Any] = {"color": series(number)["color"], "linewidth": widths[number], "zorder": 4}
        if str(name).startswith(exact):
            style = {"color": EXACT, "gapcolor": "white", "dashes": (3, 2), "linewidth": 1.3, "zorder": 5}
        ax.plot(*np.transpose(points), label=plain(name), **style)


def arrows(ax: Axes, tails: ArrayLike, moves: ArrayLike, colour: str, width: float = 0.015, **style: Any) -> None:
    """Arrows in the map's own units; `width` is in inches. One quiver is far quicker than an annotation for each."""
    if np.size(tails):
        style |= {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "inches", "headwidth": 4, "minlength": 0}
        ax.quiver(*np.transpose(tails), *np.transpose(moves), color=colour, width=width, zorder=4, **style)


def add_legend(ax: Axes, title: str | None = None) -> Axes:
    """Put the legend under the axes and their labels, where it covers nothing, in as many columns as fit."""
    handles, labels = ax.get_legend_handles_labels()
    named = dict(zip(labels, handles, strict=True))
    if named:
        inches = ax.get_position(original=True).width * ax.figure.bbox.width / ax.figure.dpi
        columns = max(1, int(inches / (0.35 + 0.065 * max(map(len, named)))))
        lines = max((1 + label.get_text().count("\n") for label in ax.get_xticklabels()), default=0)
        drop = 0.4 + 1.5 * (lines + bool(ax.get_xlabel()))  # In font sizes.
        style: dict[str, Any] = {"frameon": False, "fontsize": 9, "columnspacing": 1, "borderaxespad": drop}
        ax.legend(
            named.values(), named, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=columns, title=title, **style
        )
    return ax


def plain(text: object) -> str:
    """A user's text, so that matplotlib shows it as typed: no mathematics, and no label hidden by a leading _."""
    escaped = str(text).replace("$", r"\$")
    if not escaped.isascii() and not _use_installed_fonts().issuperset(map(ord, escaped)):
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # matplotlib would warn for each letter.
        _say_what_to_install()
    return f"\u200b{escaped}" if escaped.startswith("_") else escaped


@cache
def _say_what_to_install() -> None:
    warnings.warn(
        "Some letters will show as boxes, because no font in use has them. For Korean, Chinese or Japanese, install "
        "Noto Sans CJK (on Debian or Ubuntu: sudo apt install fonts-noto-cjk), delete the fontlist file in "
        "matplotlib.get_cachedir(), and restart Python. For another script, add its font to matplotlib's font.family.",
        stacklevel=2,
    )


@cache
def _use_installed_fonts() -> set[int]:
    """Let Korean and Chinese names fall back on a font that has them, and return the letters that can be drawn."""
    mpl.rcParams["pdf.fonttype"] = mpl.rcParams["ps.fonttype"] = 42  # TrueType: journals refuse Type 3.
    installed = font_manager.get_font_names()
    families = mpl.rcParams["font.family"]
    for names in KOREAN_FONTS, CHINESE_FONTS:  # Only the first for each script, as every further font slows all text.
        families += [name for name in names if name in installed][:1]
    files = (font_manager.findfont(font_manager.FontProperties(family=[family])) for family in families)
    return set(range(128)).union(*(font_manager.get_font(file).get_charmap() for file in files))


class Stage:
    """An off-screen figure. pyplot never sees it, so it cannot leak, and any thread may have one."""

    def __init__(self, size: tuple[float, float], dpi: float) -> None:
        _use_installed_fonts()
        self.figure = Figure(size, dpi, layout="constrained")
        self.canvas: Any = FigureCanvasAgg(self.figure)
        self.ax = self.figure.add_subplot()

    def picture(self) -> Image.Image:
        return Image.fromarray(np.asarray(self.canvas.buffer_rgba())).convert("RGB")


def animate(
    background: Callable[[Axes], object], draw: Callable[[Any, Axes], object], frames: Iterable[Any], *, fps: float = 12
) -> Any:
    """Return an `IPython.display.Image` whose `data` is an animated PNG, which plays in JupyterLab and on GitHub.

    `background(ax)` draws what stays, and is rendered once. `draw(frame, ax)` adds what moves, and may set the title.
    """
    import IPython.display

    delay = 1000 / check_number("fps", fps, above=0)
    stage = Stage((5, 4.2), dpi=100)
    ax, canvas = stage.ax, stage.canvas
    ax.set_title("Room for\ntwo lines", alpha=0)
    background(ax)
    canvas.draw()
    ax.title.set(alpha=None, text="")
    ax.set_autoscale_on(False)
    still, staying = canvas.copy_from_bbox(stage.figure.bbox), set(ax.get_children())
    pictures = []
    for frame in frames:
        draw(frame, ax)
        canvas.restore_region(still)
        for artist in sorted((each for each in ax.get_children() if each not in staying), key=Artist.get_zorder):
            ax.draw_artist(artist)
            artist.remove()
        ax.draw_artist(ax.title)
        pictures.append(stage.picture())
    return IPython.display.Image(animated_png(pictures, delay), format="png")


def animated_png(pictures: list[Image.Image], delay: float) -> bytes:
    """Encode pictures `delay` milliseconds apart, resting on the last."""
    # One palette for all the frames, drawn from a few of them, makes the file a fraction of the size.
    strip = np.vstack([np.asarray(picture) for picture in pictures[:: -1 - len(pictures) // 4]])
    palette = Image.fromarray(strip).quantize(255, Image.Quantize.MAXCOVERAGE)
    colours = np.reshape(palette.getpalette() or [], (-1, 3))
    colours[colours.min(axis=1) >= 248] = 255  # Pillow matches colours coarsely, and would tint the white.
    palette.putpalette(colours.ravel().tolist())
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    file = io.BytesIO()
    first.save(file, "png", save_all=True, append_images=rest, duration=[delay] * len(rest) + [1500], loop=0)
    return file.getvalue()
