"""Pictures of grids, the paths across them and the rays that smooth those."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba_array
from matplotlib.patches import Rectangle
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from gaworkbench._cells.masks import COLOURS, Cell, Mask
from gaworkbench._checks import check_count
from gaworkbench.ga import Result
from gaworkbench.grids.problem import Grid, GridProblem, Path, line_of_sight
from gaworkbench.plot.style import (
    BLUE,
    DASHES,
    EVOLVED,
    EXACT,
    GOAL,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    SERIES,
    SKY,
    START,
    VERMILION,
    animate,
    axes,
    chart,
    legend_below,
    plain,
)
from gaworkbench.slime.problem import Maze, Situation, Walk, check_maze
from gaworkbench.slime.rules import Slime

if TYPE_CHECKING:
    import pandas as pd

# Ko and Lee draw the raw path in red and the smoothed one in blue.
LINES: tuple[dict[str, Any], ...] = (
    {"color": VERMILION, "linewidth": 1.3},
    {"color": BLUE, "linewidth": 2.4},
    {"color": INK, "linewidth": 1.3, "linestyle": (0, (3, 2))},
    {"color": PURPLE, "linewidth": 1.8, "linestyle": "-."},
)
FEW_POINTS = 30  # Up to so many, each point of a path gets a dot.
MAX_DOTS = 1000


def grid(
    world: Grid | GridProblem | Path,
    paths: Mapping[str, Path] | None = None,
    *,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw a grid, a problem or a path, and over it any named `paths`. One that does not arrive ends in a cross."""
    if isinstance(world, Path):
        return grid(world.problem, {"path": world, **(paths or {})}, legend=legend, ax=ax)
    if not isinstance(world, Grid | GridProblem):
        raise ValueError(f"plot.grid draws a Grid, a GridProblem or a Path, but got {type(world).__name__}.")
    free, slow = (world.free, world.delayed) if isinstance(world, Grid) else (world.grid.free, world.delayed)
    ax = axes(ax, (6.4, float(np.clip(1.4 + 4.8 * free.shape[0] / free.shape[1], 2.8, 7))))
    draw_cells(ax, free, slow)
    for (name, path), style in zip((paths or {}).items(), cycle(LINES), strict=False):
        outcome = f"cost {path.cost:,.1f}" if path.reaches_goal else "did not arrive"
        dots = "o" if len(path.points) <= FEW_POINTS else ""
        ax.plot(*path.points.T, marker=dots, markersize=4, zorder=4, label=f"{plain(name)}: {outcome}", **style)
        if not path.reaches_goal:
            ax.plot(*path.points[-1], "X", color=style["color"], markersize=11, markeredgecolor="white", zorder=6)
    mark_ends(ax, world.start, [world.goal] if world.goal else [])
    if legend:
        legend_below(ax)
    return ax


def rays(world: Grid, segments: Iterable[tuple[Cell, Cell]], *, legend: bool = True, ax: Axes | None = None) -> Axes:
    """Draw rays between cells: the clear ones thin and green, and those that touch a wall dashed."""
    ax = ax or grid(world, legend=False)
    segments = list(segments)
    is_clear = [line_of_sight(world, *segment) for segment in segments]
    styles: dict[bool, dict[str, Any]] = {
        True: {"label": "clear ray", "color": GREEN, "linewidth": 0.8, "alpha": 0.6, "zorder": 3},
        False: {"label": "blocked ray", "color": ORANGE, "linewidth": 2, "linestyle": [(0, (2, 1))], "zorder": 5},
    }
    for kind, style in styles.items():
        chosen = [np.array(segment) for segment, clear in zip(segments, is_clear, strict=True) if clear == kind]
        ax.add_collection(LineCollection(chosen, **style), autolim=False)
    if legend:
        legend_below(ax)
    return ax


def search_by_search(
    runs: pd.DataFrame,
    columns: Mapping[str, str],
    published: Sequence[float] = (),
    *,
    label: str = "",
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """A dot for each search in each named column, on a log scale, with a dashed line at each one's published mean."""
    ax = chart(ax, "search", label)
    shown = np.linspace(0, len(runs) - 1, min(len(runs), MAX_DOTS)).round().astype(int)
    for number, ((name, column), style) in enumerate(zip(columns.items(), cycle(LINES), strict=False)):
        values, colour = runs[column].to_numpy()[shown], style["color"]
        ax.plot(shown + 1, values, "o+x1"[number % 4], color=colour, markersize=3, alpha=0.6, label=plain(name))
        if number < len(published):
            dashes = (4 * number, (4, 4))  # Out of step, so that two lines at one height both show.
            ax.axhline(published[number], color=colour, linestyle=dashes, label=f"{plain(name)}, published")
    ax.set_yscale("log")
    ax.yaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter=NullFormatter())
    ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    if legend:
        legend_below(ax)
    return ax


def draw_cells(ax: Axes, free: Mask, slow: Mask | None = None) -> None:
    """Paint walls, floor and slow cells, with the centre of cell (x, y) at the point (x, y)."""
    palette = (255 * to_rgba_array([COLOURS[kind] for kind in ("wall", "free", "slow")])).round().astype(np.uint8)
    kinds = free.astype(np.uint8) + (free & slow if slow is not None else 0)
    # On a large map, nearest-neighbour sampling would drop thin walls.
    ax.imshow(palette[kinds], interpolation="nearest" if max(free.shape) <= 256 else "antialiased")
    if (kinds == 2).any():
        ax.plot([], [], "s", color=COLOURS["slow"], markersize=10, label="slow cells")
    for axis, name in ((ax.xaxis, "x"), (ax.yaxis, "y")):
        axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axis.set_label_text(f"{name} (cells)", fontsize=9)
    ax.tick_params(labelsize=8)
    ax.set_autoscale_on(False)


def mark_ends(ax: Axes, start: Cell | None, goals: Sequence[Cell]) -> None:
    """A disc on the start and a star on each goal."""
    style: dict[str, Any] = {"markeredgecolor": "white", "linestyle": "none", "zorder": 30, "clip_on": False}
    if start is not None:
        ax.plot(*start, marker="o", color=START, markersize=10, label="start", **style)
    if len(goals):
        ax.plot(*np.transpose(goals), marker="*", color=GOAL, markersize=16, label="goal", **style)


# Mazes, walks, the drying trail, and a slime's rules.

if TYPE_CHECKING:
    import IPython.display

WETNESS = LinearSegmentedColormap.from_list("wetness", [COLOURS["free"], SKY, BLUE])
STEP = {"E": (1, 0), "W": (-1, 0), "S": (0, 1), "N": (0, -1)}
MAX_FRAMES = 120
RULES_A_ROW = 4
_COUNTS = {"successes": "walks that reach an exit", "moves": "moves a walk", "bumps": "bumps a walk"}


def maze(maze: Maze, walk: Walk | None = None, shortest: Walk | None = None, *, ax: Axes | None = None) -> Axes:
    """A maze; a slime's walk, whose line thickens where it passes again; and the shortest walk, dashed."""
    ax = axes(ax, (4.6, 4.6))
    draw_maze(ax, check_maze(maze).walls, maze.delayed, maze.start, maze.goals)
    if walk is not None:
        drift = 0.2 * np.column_stack([np.sin(np.arange(walk.steps + 1) / period) for period in (7.0, 11.0)])
        outcome = f"out in {walk.steps:,} steps" if walk.solved else f"lost after {walk.steps:,} steps"
        ax.plot(*(walk.cells + drift).T, color=EVOLVED, linewidth=1.8, alpha=0.85, label=f"slime: {outcome}")
        if walk.bumps:
            bumped = np.unique(walk.cells[1:][~np.diff(walk.cells, axis=0).any(axis=1)], axis=0)
            ax.plot(*bumped.T, "x", color=VERMILION, markersize=5, zorder=6, label=f"bumps: {walk.bumps:,}")
    if shortest is not None:
        ax.plot(
            *shortest.cells.T, color=EXACT, linewidth=1.1, linestyle="--", label=f"shortest: {shortest.steps:,} steps"
        )
    return legend_below(ax)


def slime_trail(walk: Walk, *, fps: float = 12) -> IPython.display.Image:
    """An animation of a walk, with the trail drying behind the slime. A long walk skips steps."""
    scale = Normalize(0, max(1, walk.drying_time))

    def background(ax: Axes) -> None:
        maze(walk.maze, ax=ax)
        ax.figure.colorbar(ScalarMappable(scale, WETNESS), ax=ax, label="wetness (steps until dry)", shrink=0.8)

    def draw(step: int, ax: Axes) -> None:
        ax.imshow(np.ma.masked_equal(walk.wetness(step), 0), cmap=WETNESS, norm=scale, interpolation="nearest")
        ax.plot(*walk.cells[step], "o", color="white", markeredgecolor=INK, markersize=10)
        ax.set_title(f"step {step:,} of {walk.steps:,}", fontsize=11)

    steps = np.unique(np.linspace(0, walk.steps, MAX_FRAMES).astype(int)).tolist()
    return animate(background, draw, steps, fps=fps, size=(5.4, 4.8))


def slime_history(
    results: Mapping[str, Result], count: str = "successes", *, legend: bool = True, ax: Axes | None = None
) -> Axes:
    """The "successes", "moves" or "bumps" of the average training walk in each generation, a line for each run."""
    if count not in _COUNTS:
        raise ValueError(f"count is one of {list(_COUNTS)}, but got {count!r}.")
    ax = chart(ax, "generation", _COUNTS[count])
    for number, (name, result) in enumerate(results.items()):
        history, colour, dashes = result.history, SERIES[number % len(SERIES)], DASHES[number % len(DASHES)]
        ax.plot(history[count] / history["walks"], color=colour, linestyle=dashes, label=plain(name))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    if count == "successes":
        ax.set_ylim(-0.03, 1.03)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    return legend_below(ax) if legend else ax


def slime_rules(agent: Slime, situations: Iterable[Situation], count: int = 12, *, ax: Axes | None = None) -> Axes:
    """The rules for the commonest of these situations, which `walk.situations` gives.

    Each tile shows the slime among its four neighbours, where the exit lies, and the chance of each move.
    """
    uses, rules = Counter(situations), agent.rules
    shown = [situation for situation, _ in uses.most_common() if situation in rules][: check_count("count", count)]
    if not shown:
        raise ValueError("The slime has a rule for none of these situations. Pass those of its own walks.")
    columns, rows = min(len(shown), RULES_A_ROW), -(-len(shown) // RULES_A_ROW)
    ax = axes(ax, (6.5, 2.1 * rows + 0.7))
    for place, situation in enumerate(shown):
        x, y = 4.0 * (place % columns), 5.0 * (place // columns)
        _draw_rule(ax, x, y, situation, rules[situation])
        ax.text(x, y + 2.5, f"{uses[situation] / uses.total():.1%} of the uses", ha="center", fontsize=9, color=INK)
    keys = {"wall": COLOURS["wall"], "wettest": WETNESS(0.8), "less wet": WETNESS(0.35), "driest": WETNESS(0.0)}
    handles = [Rectangle((0, 0), 1, 1, facecolor=colour, edgecolor=GREY, label=name) for name, colour in keys.items()]
    handles += ax.plot([], [], "*", color=GOAL, markersize=12, label="the exit lies this way")  # type: ignore[arg-type]
    handles += ax.plot([], [], color=INK, marker=">", label="move, and its chance")  # type: ignore[arg-type]
    ax.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False)
    ax.set(xlim=(-2, 4.0 * columns - 2), ylim=(5.0 * rows - 2.2, -2.1), aspect="equal")
    ax.set_axis_off()
    return ax


def draw_maze(ax: Axes, walls: Mask, mud: Mask, start: Cell, goals: Iterable[Cell]) -> None:
    """Draw it as a grid is drawn, but label it in the slime's words. There need be no way through."""
    draw_cells(ax, ~walls, mud)
    mark_ends(ax, start, list(goals))
    for line in ax.lines:
        line.set_label({"goal": "exit", "slow cells": "mud"}.get(label := str(line.get_label()), label))


def _draw_rule(ax: Axes, x: float, y: float, situation: Situation, moves: str) -> None:
    driest = max(situation.ranks)
    for side, (dx, dy) in STEP.items():
        wetness = 0.8 * (1 - situation.rank(side) / driest) if driest else 0.0
        is_wall = side in situation.walls
        colour = COLOURS["wall"] if is_wall else WETNESS(wetness)
        ax.add_patch(Rectangle((x + dx - 0.5, y + dy - 0.5), 1, 1, facecolor=colour, edgecolor=GREY, linewidth=0.6))
        if share := moves.count(side) / len(moves):
            width = 0.03 + 0.1 * share
            ax.arrow(x, y, 0.3 * dx, 0.3 * dy, width=width, head_width=2.6 * width, head_length=0.22, color=INK)
            ink = "white" if is_wall or wetness > 0.7 else INK
            ax.text(x + 1.03 * dx, y + 1.03 * dy, f"{share:.0%}", ha="center", va="center", fontsize=8, color=ink)
    ax.plot(x, y, "o", color="white", markeredgecolor=INK, markersize=7)
    towards = np.sum([STEP[side] for side in situation.exit], axis=0) * (1.75 if len(situation.exit) == 1 else 1.1)
    ax.plot(x + towards[0], y + towards[1], "*", color=GOAL, markersize=12)
