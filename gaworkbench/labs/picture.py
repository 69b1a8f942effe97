"""What the browser is sent: a map, a run as lines on it, and the figures. view.js draws them, or else `still`."""

import base64
import io
import json
import math
import re
from functools import partial
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import anywidget
import numpy as np
import traitlets
from matplotlib.cm import ScalarMappable
from matplotlib.transforms import Affine2D
from PIL import Image

from gaworkbench._population import ranks
from gaworkbench._result import Result
from gaworkbench.labs.world import Plan, Settings, Setup
from gaworkbench.plot.style import EVOLVED, EXACT, ON_TOP, PINNED, POPULATION, VERMILION, Stage, chart, plain
from gaworkbench.study.statistics import mean_interval, success_rate

WIDTH, HEIGHT = 590, 440  # Of the map, in pixels.
STYLES: Settings = {  # In the order of drawing.
    "population": {"color": POPULATION, "linewidth": 1.6, "alpha": 0.7},
    "pinned": {"color": PINNED, "linewidth": 7, "alpha": 0.55},
    "mean": {"color": VERMILION, "linewidth": 1},
    "best": {"color": EVOLVED, "linewidth": 3.2},
    "exact": {"color": EXACT, "linewidth": 1.4, "linestyle": (0, (3, 2)), "gapcolor": "white"},
}
MAX_FRAMES, MAX_BYTES = 120, 200 * 2**20  # Of the generations that are kept.
MAX_LINES = 24  # Of a population. More add time and no information.

# It also brings to life each element of the class gw-recorded.
SCRIPT = f"const STYLES = {json.dumps(STYLES)};\n" + Path(__file__).with_name("view.js").read_text("utf-8")
STYLE_SHEET = Path(__file__).with_name("lab.css").read_text("utf-8")
RECORDED_TYPE = "application/vnd.gaworkbench.recorded+json"
RECORD_VARIABLE = "GAWORKBENCH_RECORD_SECONDS"  # Set while a report is made: the time to spend on a lab's seeds.

to_json = partial(json.dumps, separators=(",", ":"))


class View(anywidget.AnyWidget):
    """The widget of view.js. Its traits travel as JSON text, which ipywidgets sends without walking through it."""

    _esm, _css = SCRIPT, STYLE_SHEET
    map, picture, tally, pinned, state = (
        traitlets.Any().tag(sync=True, to_json=lambda value, _: to_json(value)) for _ in range(5)
    )


def _stage(setup: Setup, width: float) -> Stage:
    """The world with its legend, on the left of a figure so many pixels wide. No edit moves it under the mouse."""
    world, stage = setup.world, Stage((width / 100, HEIGHT / 100), 100)
    ax = stage.ax
    stage.figure.set_layout_engine("none")
    ax.set_position((62 / width, 0.2, 516 / width, 0.75))
    if world.draw:
        world.draw(setup.settings, ax)
    if world.line:
        for role in ["population", "best", "exact"][: 3 if world.exact else 2]:
            ax.plot([], label=plain(world.exact_name) if role == "exact" else role, **STYLES[role])
        place = WIDTH / width / 2, 0
        ax.legend(
            loc="lower center",
            bbox_to_anchor=place,
            bbox_transform=stage.figure.transFigure,
            ncols=4,
            frameon=False,
            fontsize=9,
        )
    else:
        words = "the best so far" if world.image else "the population's genes, best at the top (darker is higher)"
        ax.set(xticks=[], yticks=[], frame_on=False, xlabel=words)
    return stage


class Map:
    """One drawing of a world, in two layers with the lines between them, so that no goal is ever buried."""

    def __init__(self, setup: Setup) -> None:
        stage = _stage(setup, WIDTH)
        ax, below = stage.ax, picture_url(stage)
        stage.canvas.get_renderer().clear()
        for artist in ax.get_children():
            if artist.get_zorder() >= ON_TOP:
                ax.draw_artist(artist)
        flip = Affine2D().scale(1, -1).translate(0, HEIGHT)
        self.to_pixels: Any = (ax.transData + flip).frozen()
        self.shown = {
            "layers": [below, _url(np.array(stage.canvas.buffer_rgba()))],
            "matrix": (ax.transData + flip).get_affine().get_matrix()[:2].T.ravel().tolist(),
            "box": np.sort(ax.bbox.transformed(flip).get_points().T).tolist(),
            "paints": dict(setup.world.paints),
        }

    def pixels(self, points: Any) -> Any:
        pixels = self.to_pixels.transform(np.reshape(points, (-1, 2)))
        return pixels[np.isfinite(pixels).all(axis=1)].clip(-30000, 30000).round().astype(np.int16)


def picture_url(stage: Stage) -> str:
    stage.canvas.draw()
    return _url(np.array(stage.picture()))


def _url(colours: Any) -> str:
    file = io.BytesIO()
    Image.fromarray(colours).save(file, "png", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def error_html(error: BaseException, place: str) -> str:
    words = re.sub(r"(A cell is \(x, y\)|If the point is in pixels).*", "", str(error))  # No advice for a mouse.
    kind = f"{escape(type(error).__name__ + place)}<br>" if place or not isinstance(error, ValueError | OSError) else ""
    return f"{kind}<b>{escape(words)}</b>"


def _rounded(values: Any) -> list[float | None]:
    """As JSON can hold them, and no longer than a chart needs."""
    return [float(f"{value:.6g}") if math.isfinite(value) else None for value in values]


def spread(items: Any, count: int) -> list[Any]:
    """Up to so many of the items, evenly spread. The last is always among them."""
    return [items[place] for place in np.unique(np.linspace(len(items) - 1, 0, count).astype(int))]


class Film:
    """The generations of a run, thinned evenly when there are too many to keep."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.setup, self.world = plan, plan.setup, plan.setup.world
        self.frames: list[Result] = []
        self.stride = 1
        self.judged: dict[float, tuple[Any, float]] = {}

    def add(self, generation: Result) -> None:
        kept = self.frames
        if kept and kept[-1].number % self.stride:  # It was there only for being the latest.
            kept = kept[:-1]
        if len(kept) > max(3, min(MAX_FRAMES, MAX_BYTES / (generation.population.genomes.nbytes + 1))):
            kept, self.stride = kept[::2], 2 * self.stride
        self.frames = [*kept, generation]

    def best(self, generation: Result) -> tuple[Any, float]:
        """What stands for the best so far, and its figure. They may be slow to work out, and seldom change."""
        key = generation.champion.costs.item(0)
        if key not in self.judged:
            best = self.setup.ask("typical", generation.best, default=generation.best)
            self.judged[key] = best, self.setup.cost(best)
        return self.judged[key]

    def chart(self) -> dict[str, Any]:
        """The chart's axis, and its curves by role. Where it can, it shows the figure under the map."""
        frames, recipe, axis = self.frames, self.plan.recipe, self.world.cost_name
        costs = np.atleast_3d([frame.population.costs for frame in frames])[..., 0]
        limit = math.inf if recipe.encoding.failure_cost is None else recipe.encoding.failure_cost
        is_figure = self.world.cost or math.isclose(self.best(frames[-1])[1], frames[-1].cost)
        if costs[-1].min() > limit or recipe.target_cost == limit:
            axis, costs, is_figure = "Distance from success", (costs - limit).clip(min=0), False
        elif not is_figure:
            axis = "What this recipe minimises"
        costs = np.where(costs > limit, np.inf, costs)
        curves = {"best": costs.min(axis=1), "mean": costs.mean(axis=1)}
        if is_figure and self.world.cost:
            curves = {"best": [self.best(frame)[1] for frame in frames]}
        if is_figure and self.setup.optimum is not None:
            curves["exact"] = [self.setup.optimum] * len(frames)
        return {"axis": axis, "numbers": [frame.number for frame in frames], "curves": curves}

    def picture(self, drawn: Map, shown: Any) -> dict[str, Any]:
        chart = self.chart()
        return chart | {
            "curves": {role: _rounded(values) for role, values in chart["curves"].items()},
            "drying": self.setup.ask("drying"),
            "square": bool(self.world.image),
            "frames": [self._frame(drawn, generation) for generation in shown],
        }

    def lines(self, generation: Result) -> dict[str, list[Any]]:
        """The lines on the map, by role."""
        if not self.world.line:
            return {}
        solutions = {
            "population": map(generation.solution, spread(_ranked(generation), MAX_LINES)),
            "best": self.best(generation)[:1],
            "exact": [self.setup.exact] * (self.setup.exact is not self.setup.optimum),
        }
        return {role: [self.setup.ask("line", each) for each in some] for role, some in solutions.items()}

    def image(self, generation: Result) -> Any:
        """In place of lines: the world's picture of the best, or else the genes if they are numbers."""
        genomes = generation.population.genomes
        if self.world.line or not (self.world.image or genomes.dtype.kind in "biuf"):
            return None
        genes = genomes.reshape(len(genomes), -1)[_ranked(generation), :2000]
        values = np.asarray(self.setup.ask("image", generation.best, default=genes))
        return ScalarMappable(cmap="Blues").to_rgba(values if values.ndim == 3 else values * 1.0, bytes=True)

    def _frame(self, drawn: Map, generation: Result) -> dict[str, Any]:
        progress = (
            f"{', '.join(self.plan.words())}; generation {generation.number} of {self.frames[-1].number}, "
            f"{generation.evaluations:,} evaluations in {generation.seconds:.2g} s."
        )
        about = self.world.about(self.setup.settings) if self.world.about else ""
        frame = {"number": generation.number, "words": [about + self._standing(generation), progress]}
        for role, lines in self.lines(generation).items():
            if lines:  # A line travels as its steps, of four numbers each.
                steps = np.vstack([np.hstack((line[:-1], line[1:])) for line in map(drawn.pixels, lines)])
                if role == "population":  # Its lines share most of their steps.
                    steps = np.unique(steps.view(np.int64)).view(np.int16)
                frame[role] = steps.ravel().tolist()
        image = self.image(generation)
        return frame if image is None else frame | {"image": _url(image)}

    def _standing(self, generation: Result) -> str:
        setup, (best, cost) = self.setup, self.best(generation)
        failure, gap = setup.ask("failure", best), setup.gap(cost)
        if setup.optimum is None:
            return failure or f"{self.world.cost_name}: best {cost:.5g}."
        exact = f"{self.world.exact_name} {setup.optimum:.5g}"
        verdict = f"gap {gap:{_gap_format(setup)}}" if gap else "gap 0% (optimal)"
        if gap < 0:
            verdict = "but nothing can beat an exact answer. Something is wrong with the cost or an operator"
        return (
            f"{failure} To beat: {exact}."
            if failure
            else f"{self.world.cost_name}: best {cost:.5g}, {exact}, {verdict}."
        )

    def still(self, last: Result, data: Settings, band: Any) -> str:
        """The last generation and the chart's data as one picture, for where there is no script."""
        stage = _stage(self.setup, 920)
        stage.ax.autoscale(False)
        for role, lines in self.lines(last).items():
            for line in lines:
                stage.ax.plot(*np.transpose(line), zorder=4, **STYLES[role])
        image = self.image(last)
        if image is not None:
            stage.ax.autoscale()
            stage.ax.imshow(image, aspect=1 if self.world.image else "auto", interpolation="nearest")
        ax = chart(stage.figure.add_axes((0.73, 0.11, 0.255, 0.76)), "generation", data["axis"])
        if band:
            ax.fill_between(*np.array(band, float), color=POPULATION, alpha=0.3, label="80% of seeds")
        for role, values in data["curves"].items():
            ax.plot(data["numbers"], values, marker="" if last.number else "o", label=role, **STYLES[role])
        ax.locator_params("x", nbins=4, integer=True, min_n_ticks=1)
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize=9)
        return picture_url(stage)


def _ranked(generation: Result) -> Any:
    return ranks(generation.population).argsort(kind="stable")


# How often a run succeeds: the figures over many seeds.


class Trial(NamedTuple):
    """One seed's run. `gap` is inf if it failed, and `curve` is the best cost in each of the generations `numbers`."""

    seed: int
    row: dict[str, Any]
    gap: float
    numbers: list[int]
    curve: Any


def _gap_format(setup: Setup) -> str:
    return ".2%" if setup.optimum else ".5g"


def tally(setup: Setup, trials: list[Trial], pinned: list[Trial]) -> dict[str, Any]:
    """The rates and the mean with their 95% intervals, a band for the chart, and a test against the pinned runs."""
    from scipy.stats import mannwhitneyu

    gaps = np.array([trial.gap for trial in trials])
    arrived, figures, versus = np.isfinite(gaps), [], ""
    name = f"mean {setup.world.cost_name.lower() if setup.optimum is None else 'gap'}"
    if not arrived.all():
        figures.append(f"{success_rate(arrived):.0%} succeed")
        name += " of the successes"
    if setup.optimum is not None:
        figures.append(f"{success_rate(gaps == 0):.0%} hit the exact answer")
    if arrived.any():
        figures.append(f"{name} {mean_interval(gaps[arrived]):{_gap_format(setup)}}")
    if pinned:
        test = mannwhitneyu(gaps, [trial.gap for trial in pinned])
        side = "higher" if test.statistic > len(gaps) * len(pinned) / 2 else "lower"
        versus = f"comes out {side}, beyond chance" if test.pvalue < 0.05 else "differs by no more than chance"
        versus = f"Against those seeds, the figure now {versus} (Mann-Whitney p = {min(1, test.pvalue):.2g})."
    numbers = np.linspace(0, max(trial.numbers[-1] for trial in trials), 40)
    curves = [np.interp(numbers, trial.numbers, trial.curve) for trial in trials]  # A run that has ended stays put.
    return {
        "words": f"Of {len(gaps)} seeds: {'; '.join(figures)}."
        if len(gaps) > 1
        else "One more seed is too few to tell.",
        "seeds": [trial.seed for trial in trials],
        "gaps": _rounded(gaps),
        "is_gap": setup.optimum is not None,
        "band": list(map(_rounded, [numbers, *np.percentile(curves, [10, 90], axis=0, method="nearest")])),
        "versus": versus,
    }
