"""What the browser is sent: a map, a run as lines on it, and the figures. view.js draws them, or else `still`."""

import base64
import io
import json
import math
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import anywidget
import matplotlib as mpl
import numpy as np
import traitlets
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from gaworkbench.ga import Generation
from gaworkbench.labs.world import Plan, Setup
from gaworkbench.plot.style import EVOLVED, EXACT, ON_TOP, PINNED, POPULATION, VERMILION, Stage, chart, plain
from gaworkbench.study.statistics import mean_interval, success_rate

DPI, WIDTH, HEIGHT, CHART_WIDTH = 100, 590, 440, 330
STYLES: dict[str, dict[str, Any]] = {  # In the order of drawing.
    "population": {"color": POPULATION, "linewidth": 1.6, "alpha": 0.7},
    "pinned": {"color": PINNED, "linewidth": 7, "alpha": 0.55},
    "mean": {"color": VERMILION, "linewidth": 1},
    "best": {"color": EVOLVED, "linewidth": 3.2},
    "exact": {"color": EXACT, "linewidth": 1.4, "linestyle": (0, (3, 2)), "gapcolor": "white"},
}
MAX_FRAMES, MAX_BYTES = 120, 200 * 2**20  # Of the generations that are kept.
MAX_LINES = 24  # Of a population. More add time and no information.

SCRIPT = f"const STYLES = {json.dumps(STYLES)};\n" + Path(__file__).with_name("view.js").read_text("utf-8")
STYLE_SHEET = Path(__file__).with_name("lab.css").read_text("utf-8")
RECORDED_SCRIPT = SCRIPT  # It also brings to life each element of the class gw-recorded.
RECORDED_TYPE = "application/vnd.gaworkbench.recorded+json"
RECORD_VARIABLE = "GAWORKBENCH_RECORD_SECONDS"  # Set while a report is made: the time to spend on a lab's seeds.

to_json = partial(json.dumps, separators=(",", ":"))


class View(anywidget.AnyWidget):
    """The widget of view.js. Its traits are JSON text, which ipywidgets sends without walking through it."""

    _esm = SCRIPT
    _css = STYLE_SHEET
    map, picture, tally, pinned, state = (traitlets.Unicode("null").tag(sync=True) for _ in range(5))


class Map:
    """One drawing of a world, in two layers with the lines between them, so that no goal is ever buried."""

    def __init__(self, setup: Setup) -> None:
        world, stage = setup.world, Stage((WIDTH / DPI, HEIGHT / DPI), DPI)
        ax = stage.ax
        stage.figure.set_layout_engine("none")  # So that no edit moves the map under the mouse.
        ax.set_position((0.105, 0.2, 0.875, 0.75))
        if world.draw:
            world.draw(setup.settings, ax)
        if world.line:
            names = {"population": "population", "best": "best"} | ({"exact": world.exact_name} if world.exact else {})
            handles: Any = [Line2D([], [], label=plain(name), **STYLES[role]) for role, name in names.items()]
            ax.legend(
                handles=handles + ax.get_legend_handles_labels()[0],
                loc="lower center",
                bbox_to_anchor=stage.figure.bbox,
                ncols=4,
                frameon=False,
                fontsize=9,
                borderaxespad=0,
            )
        elif world.image:
            ax.set(xticks=[], yticks=[], frame_on=False, xlabel="the best so far")
        else:
            ax.set(xticks=[], yticks=[], xlabel="genes (darker is higher)", ylabel="the population, best at the top")
        stage.canvas.draw()
        below = data_url(stage.picture())
        stage.canvas.get_renderer().clear()
        for artist in ax.get_children():
            if artist.get_zorder() >= ON_TOP:
                ax.draw_artist(artist)
        flip = Affine2D().scale(1, -1).translate(0, HEIGHT)
        self.to_pixels: Any = (ax.transData + flip).frozen()
        matrix = self.to_pixels.get_affine().get_matrix()
        self.shown = {
            "layers": [below, data_url(Image.fromarray(np.array(stage.canvas.buffer_rgba())))],
            "matrix": matrix[:2].T.ravel().tolist(),
            "box": np.sort(ax.bbox.transformed(flip).get_points().T).tolist(),
            "thickness": np.clip(abs(matrix[0, 0]) / 7, 0.4, 1) if world.paints else 1,  # Thin where cells are small.
        }

    def pixels(self, points: ArrayLike) -> NDArray[np.int16]:
        pixels = self.to_pixels.transform(np.asarray(points, float).reshape(-1, 2))
        return np.asarray(pixels[np.isfinite(pixels).all(axis=1)].clip(-30000, 30000).round(), np.int16)


def data_url(picture: Image.Image) -> str:
    file = io.BytesIO()
    picture.save(file, "png", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _array_url(values: ArrayLike) -> str:
    """An array as a picture: colours as they are, and numbers in shades of blue."""
    array = np.asarray(values)
    shades = mpl.cm.ScalarMappable(cmap="Blues").to_rgba(array if array.ndim == 3 else array.astype(float), bytes=True)
    return data_url(Image.fromarray(shades))


def _rounded(values: Any) -> list[float | None]:
    """As JSON can hold them, and no longer than a chart needs."""
    return [float(f"{value:.6g}") if math.isfinite(value) else None for value in values]


def _spread(items: Any, count: int) -> list[Any]:
    """Up to so many of the items, evenly spread. The last is always among them."""
    return [items[place] for place in np.unique(np.linspace(len(items) - 1, 0, count).astype(int))]


class Film:
    """The generations of a run, thinned evenly when there are too many to keep."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.setup, self.world = plan, plan.setup, plan.setup.world
        self.frames: list[Generation] = []
        self.stride = 1
        self.costs: dict[float, float] = {}

    def add(self, generation: Generation) -> None:
        kept = self.frames
        if kept and kept[-1].number % self.stride:  # It was there only for being the latest.
            kept = kept[:-1]
        if len(kept) > max(3, min(MAX_FRAMES, MAX_BYTES / (generation.population.genomes.nbytes + 1))):
            kept, self.stride = kept[::2], 2 * self.stride
        self.frames = [*kept, generation]

    def cost(self, generation: Generation) -> float:
        """The world's figure for the best so far, which may be slow to work out and seldom changes."""
        if generation.cost not in self.costs:
            self.costs[generation.cost] = self.setup.cost(generation.best)
        return self.costs[generation.cost]

    def curves(self) -> tuple[str, dict[str, Any]]:
        """The chart's axis, and its curves by role. It shows what the figures below it speak of."""
        limit = self.plan.recipe.encoding.failure_cost
        if self.world.cost and limit is None:
            axis, curves = self.world.cost_name, {"best": list(map(self.cost, self.frames))}
        else:
            costs = np.array([frame.population.costs for frame in self.frames])
            costs = costs if costs.ndim == 2 else costs[..., 0]
            axis = self.world.cost_name
            if limit is not None:
                axis, costs = "Distance from success", (costs - limit).clip(min=0)
            finite = np.isfinite(costs)
            with np.errstate(invalid="ignore"):
                curves = {"best": costs.min(axis=1), "mean": costs.sum(axis=1, where=finite) / finite.sum(axis=1)}
        if self.setup.optimum is not None and limit is None:
            curves["exact"] = [self.setup.optimum] * len(self.frames)
        return axis, curves

    def picture(self, drawn: Map, frames: list[dict[str, Any]]) -> dict[str, Any]:
        setup, (axis, curves) = self.setup, self.curves()
        has_line = setup.optimum is not None and not np.isscalar(setup.exact)
        return {
            "axis": axis,
            "numbers": [frame.number for frame in self.frames],
            "curves": {role: _rounded(values) for role, values in curves.items()},
            "exact": self._line(drawn, setup.exact).ravel().tolist() if has_line else [],
            "drying": self.world.drying and self.world.drying(setup.problem),
            "square": bool(self.world.image),
            "frames": frames,
        }

    def some(self, count: int) -> list[Generation]:
        return _spread(self.frames, count)

    def frame(self, drawn: Map, generation: Generation) -> dict[str, Any]:
        world, best, (genomes, costs) = self.world, generation.best, generation.population
        about = f"{world.about(self.setup.settings)} " if world.about else ""
        progress = (
            f"{', '.join(self.plan.words())}, seed {self.plan.seed}; generation {generation.number} of "
            f"{self.frames[-1].number}, {generation.evaluations:,} evaluations in {generation.seconds:.2g} s."
        )
        frame = {
            "number": generation.number,
            "words": [about + self._standing(generation), progress],
            "best": self._line(drawn, best).ravel().tolist(),
        }
        ranked = costs.reshape(len(costs), -1)[:, 0].argsort(kind="stable")
        if world.line:  # A population shares most of its steps, so each is sent once, as four numbers.
            lines = [self._line(drawn, generation.solution(row)) for row in _spread(ranked, MAX_LINES)]
            steps = np.vstack([np.hstack((line[:-1], line[1:])) for line in lines])
            frame["population"] = np.unique(steps.view(np.int64)).view(np.int16).tolist()
        elif world.image:
            frame["image"] = _array_url(world.image(self.setup.problem, best))
        elif genomes.dtype.kind in "biuf":
            frame["image"] = _array_url(genomes[ranked].reshape(len(ranked), -1)[:, :2000])
        return frame

    def _line(self, drawn: Map, solution: Any) -> NDArray[np.int16]:
        return drawn.pixels(self.world.line(self.setup.problem, solution) if self.world.line else [])

    def _standing(self, generation: Generation) -> str:
        setup, cost = self.setup, self.cost(generation)
        exact = "" if setup.optimum is None else f"{self.world.exact_name} {setup.optimum:.5g}"
        failure, gap = setup.failure(generation.best), setup.gap(cost)
        if failure:
            return failure + f" {self.world.cost_name}: {exact}." * bool(exact)
        if gap < 0:
            verdict = "but nothing can beat an exact answer. Something is wrong with the cost or an operator"
        else:
            verdict = f"gap {gap:{_gap_format(setup)}}" if gap else "gap 0% (optimal)"
        return f"{self.world.cost_name}: best {cost:.5g}" + f", {exact}, {verdict}" * bool(exact) + "."


# How often a run succeeds: the figures over many seeds.


class Trial(NamedTuple):
    """One seed's run. `gap` is inf if it failed."""

    seed: int
    row: dict[str, Any]
    gap: float
    numbers: list[int]
    best: Any


def _gap_format(setup: Setup) -> str:
    return ".2%" if setup.optimum else ".5g"


def tally(setup: Setup, trials: list[Trial], pinned: list[Trial]) -> dict[str, Any]:
    """The rates and the mean with their 95% intervals, a band for the chart, and a test against the pinned runs."""
    from scipy.stats import mannwhitneyu

    gaps, form = np.array([trial.gap for trial in trials]), _gap_format(setup)
    arrived, figures = np.isfinite(gaps), []
    if not arrived.all():
        figures.append(f"{success_rate(arrived):.0%} succeed")
    if setup.optimum is not None:
        figures.append(f"{success_rate(gaps == 0):.0%} hit the exact answer")
    name = setup.world.cost_name if setup.optimum is None else "gap"
    if arrived.sum() > 1:
        mean = mean_interval(gaps[arrived])
        figure = f"{mean:{form}}" if math.isfinite(mean.low) else f"{mean.value:{form}} every time"
        figures.append(f"mean {name[:1].lower()}{name[1:]}{' of the successes' * (not arrived.all())} {figure}")
    numbers = np.linspace(0, max(trial.numbers[-1] for trial in trials), 40)
    curves = [np.interp(numbers, trial.numbers, trial.best) for trial in trials]  # A run that has ended stays put.
    versus = ""
    if pinned:
        test = mannwhitneyu(gaps, [trial.gap for trial in pinned])
        side = "higher" if test.statistic > len(gaps) * len(pinned) / 2 else "lower"
        finding = f"comes out {side}, beyond chance" if test.pvalue < 0.05 else "differs no more than by chance"
        versus = f"Against its {len(pinned)} seeds, the figure now {finding} (Mann-Whitney p = {test.pvalue:.2g})."
    return {
        "words": f"Of {len(gaps)} seeds: {'; '.join(figures)}." if len(gaps) > 1 else "One seed is too few to tell.",
        "seeds": [trial.seed for trial in trials],
        "gaps": _rounded(gaps),
        "name": name,
        "percent": bool(setup.optimum),
        "band": list(map(_rounded, [numbers, *np.percentile(curves, [10, 90], axis=0, method="nearest")])),
        "versus": versus,
    }


def still(drawn: Map, picture: dict[str, Any], tallied: dict[str, Any] | None) -> str:
    """The last frame of a run and its chart, as a PNG in base64, for where there is no script."""
    figure = Figure(((WIDTH + CHART_WIDTH) / DPI, HEIGHT / DPI), DPI)
    ax = figure.add_axes((0, 0, WIDTH / (WIDTH + CHART_WIDTH), 1), frame_on=False, xticks=[], yticks=[])
    frame = picture["frames"][-1] | {"exact": picture["exact"]}
    if "image" in frame:
        image = _decoded(frame["image"])
        (left, right), (top, bottom) = drawn.shown["box"]
        margin = max(0, right - left - (bottom - top) * image.width / image.height) / 2 * picture["square"]
        ax.imshow(image, extent=(left + margin, right - margin, bottom, top), interpolation="nearest", zorder=1)
    for layer, zorder in zip(drawn.shown["layers"], (0, ON_TOP), strict=True):
        ax.imshow(_decoded(layer), extent=(0, WIDTH, HEIGHT, 0), interpolation="none", zorder=zorder)
    curves = chart(figure.add_axes((0.73, 0.11, 0.255, 0.76)), "generation", picture["axis"])
    if tallied:
        curves.fill_between(*np.array(tallied["band"], float), color=POPULATION, alpha=0.3, label="80% of seeds")
    for role, style in STYLES.items():
        if frame.get(role):
            lines = np.reshape(frame[role], (-1, 2, 2) if role == "population" else (1, -1, 2))
            fitted = {"linewidth": style["linewidth"] * drawn.shown["thickness"], "linestyle": [style.get("linestyle", "-")]}
            ax.add_collection(LineCollection(list(lines), joinstyle="round", **style | fitted), autolim=False)
        if role in picture["curves"]:
            values = np.array(picture["curves"][role], float)
            curves.plot(picture["numbers"], values, marker="o" * (len(values) == 1), label=role, **style)
    curves.locator_params("x", nbins=4, integer=True)
    curves.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize=9)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=DPI)
    return base64.b64encode(file.getvalue()).decode()


def _decoded(url: str) -> Image.Image:
    return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
