"""The map as the browser gets it, and a run as lines on it. view.js draws them; `still` does where there is none."""

import base64
import io
import json
from pathlib import Path
from typing import Any

import anywidget
import matplotlib as mpl
import numpy as np
import traitlets
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from gaworkbench.labs.world import Settings, World
from gaworkbench.plot.style import EVOLVED, EXACT, PINNED, POPULATION, VERMILION, Stage, chart, plain

DPI, WIDTH, HEIGHT, CHART_WIDTH = 100, 590, 440, 330
ABOVE_LINES = 30  # What a world draws with this zorder or more, such as its goal, is never buried.
STYLES: dict[str, dict[str, Any]] = {  # In the order of drawing.
    "population": {"color": POPULATION, "linewidth": 1.6, "alpha": 0.7},
    "pinned": {"color": PINNED, "linewidth": 7, "alpha": 0.55},
    "mean": {"color": VERMILION, "linewidth": 1},
    "best": {"color": EVOLVED, "linewidth": 3.2},
    "exact": {"color": EXACT, "linewidth": 1.4, "linestyle": (0, (3, 2)), "gapcolor": "white"},
}


class Map:
    """One drawing of a world. Its figure is gone when it is made, so threads share only frozen data."""

    def __init__(self, world: World, settings: Settings) -> None:
        self.settings = settings
        stage = Stage((WIDTH / DPI, HEIGHT / DPI), DPI)
        figure, ax = stage.figure, stage.ax
        figure.set_layout_engine("none")  # So that no edit moves the map under the mouse.
        ax.set_position((0.105, 0.2, 0.875, 0.75))
        if world.draw:
            world.draw(settings, ax)
        if world.line:
            if own_legend := ax.get_legend():
                own_legend.remove()
            names = {"population": "population", "best": "best"} | ({"exact": world.exact_name} if world.exact else {})
            handles = [Line2D([], [], label=plain(name), **STYLES[role]) for role, name in names.items()]
            handles += ax.get_legend_handles_labels()[0]  # type: ignore[arg-type]
            figure.legend(handles=handles, loc="lower center", ncols=4, frameon=False, fontsize=9, borderaxespad=0)
        elif world.image:
            ax.set(xticks=[], yticks=[], frame_on=False, xlabel="the best so far")
        else:
            ax.set(xticks=[], yticks=[], xlabel="genes (darker is higher)", ylabel="the population, best at the top")
        stage.canvas.draw()
        self.layers = [stage.picture()]
        stage.canvas.get_renderer().clear()
        for artist in (each for each in ax.get_children() if each.get_zorder() >= ABOVE_LINES):
            ax.draw_artist(artist)
        self.layers.append(Image.fromarray(np.array(stage.canvas.buffer_rgba())))
        flip = Affine2D().scale(1, -1).translate(0, HEIGHT)
        self.to_pixels: Any = (ax.transData + flip).frozen()
        self.unscale = ax.transScale.inverted()
        matrix = (ax.transData.get_affine() + flip).get_matrix()
        # Lines thin out where a cell has few pixels.
        self.thickness = float(np.clip(abs(matrix[0, 0]) / 7, 0.4, 1)) if world.paints else 1.0
        self.box = ax.bbox.transformed(flip).get_points().T.tolist()
        self.shown = {
            "layers": [data_url(layer) for layer in self.layers],
            "matrix": matrix[:2].T.ravel().tolist(),
            "box": list(map(sorted, self.box)),
            "thickness": self.thickness,
        }

    def line(self, points: ArrayLike, *, every_step: bool = False) -> list[int]:
        """A line as x, y, x, y, ... in whole pixels."""
        pixels = self._pixels(points)
        moves = np.diff(pixels, axis=0, prepend=-1).any(axis=1)
        return pixels[moves | every_step].ravel().tolist()

    def segments(self, lines: list[ArrayLike]) -> list[int]:
        """The distinct steps of many lines, four numbers each. A population shares most of its steps."""
        steps = np.vstack([np.hstack((pixels[:-1], pixels[1:])) for pixels in map(self._pixels, lines)])
        return np.unique(steps.view(np.int64)).view(np.int16).tolist()  # type: ignore[no-any-return]

    def _pixels(self, points: ArrayLike) -> NDArray[np.int16]:
        pixels = self.to_pixels.transform(np.asarray(points, np.float64).reshape(-1, 2))
        return np.asarray(pixels[np.isfinite(pixels).all(axis=1)].clip(-30000, 30000).round(), np.int16)


def array_url(values: ArrayLike) -> str:
    """An array as a picture: colours as they are, and numbers in shades of blue."""
    array = np.asarray(values)
    shades = mpl.cm.ScalarMappable(cmap="Blues").to_rgba(array if array.ndim == 3 else array.astype(float), bytes=True)
    return data_url(Image.fromarray(shades))


def data_url(picture: Image.Image) -> str:
    picture.save(file := io.BytesIO(), "png", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def still(drawn: Map, run: dict[str, Any]) -> bytes:
    """The last frame of a run, as `Recording.shown` gives it, and its chart."""
    figure = Figure(((WIDTH + CHART_WIDTH) / DPI, HEIGHT / DPI), DPI)
    ax = figure.add_axes((0, 0, WIDTH / (WIDTH + CHART_WIDTH), 1), frame_on=False, xticks=[], yticks=[])
    frame = run["frames"][-1]
    if "image" in frame:
        image = Image.open(io.BytesIO(base64.b64decode(frame["image"].partition(",")[2])))
        (left, right), (bottom, top) = drawn.box
        half = min(right - left, (bottom - top) * image.width / image.height if run["square"] else np.inf) / 2
        place = (left + right) / 2 - half, (left + right) / 2 + half, bottom, top
        ax.imshow(image, extent=place, interpolation="nearest", zorder=1)
    for layer, zorder in zip(drawn.layers, (0, ABOVE_LINES), strict=True):
        ax.imshow(layer, extent=(0, WIDTH, HEIGHT, 0), interpolation="none", zorder=zorder)
    curves = chart(figure.add_axes((0.73, 0.11, 0.255, 0.76)), "generation", run["axis"])
    for role, style in STYLES.items():
        if numbers := (run["lines"] | frame).get(role):
            lines = np.reshape(numbers, (-1, 2, 2) if role == "population" else (1, -1, 2))
            fitted = {"linewidth": style["linewidth"] * drawn.thickness, "linestyle": [style.get("linestyle", "-")]}
            ax.add_collection(LineCollection(list(lines), joinstyle="round", **style | fitted), autolim=False)
        if points := run["curves"].get(role):
            thin = {"linewidth": min(2, style["linewidth"]), "marker": "o" * (len(points) == 1)}
            curves.plot(*np.array(points, float).T, label=role, **style | thin)
    curves.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    curves.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize=9)
    figure.savefig(file := io.BytesIO(), format="png", dpi=DPI)
    return file.getvalue()


# The widget that shows a map and a run. view.js is its other half.

SCRIPT = f"const STYLES = {json.dumps(STYLES)};\n" + Path(__file__).with_name("view.js").read_text(encoding="utf-8")
STYLE_SHEET = Path(__file__).with_name("lab.css").read_text(encoding="utf-8")


class View(anywidget.AnyWidget):
    """Its traits are JSON text, which ipywidgets sends without walking through it.

    It sends the messages {"stop": true} and {"stroke": [[x, y], ...], "id": ...}, in the map's own coordinates.
    """

    _esm = SCRIPT
    _css = STYLE_SHEET

    map = traitlets.Unicode("null").tag(sync=True)
    run = traitlets.Unicode("null").tag(sync=True)
    doing = traitlets.Unicode("null").tag(sync=True)  # The run is stale unless it has the same ticket as this.
    tool = traitlets.Unicode("null").tag(sync=True)

    def show(self, trait: str, value: Any) -> None:
        setattr(self, trait, json.dumps(value, separators=(",", ":")))
