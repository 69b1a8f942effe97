"""Grids and mazes: the paths across them, the rays that smooth those, and a slime's trail and rules."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgba_array
from matplotlib.patches import Rectangle

from gaworkbench._cells.masks import COLOURS, Cell, Mask
from gaworkbench._checks import check_count, check_type
from gaworkbench.grids.problem import Grid, GridProblem, Path, line_of_sight
from gaworkbench.plot.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    SKY,
    VERMILION,
    add_legend,
    animate,
    arrows,
    axes,
    draw_paths,
    mark,
    mark_ends,
    series,
)
from gaworkbench.slime.problem import Maze, Situation, Walk
from gaworkbench.slime.rules import Slime

PALETTE = (255 * to_rgba_array([COLOURS["wall"], COLOURS["free"], COLOURS["slow"]])).round().astype(np.uint8)
WETNESS = LinearSegmentedColormap.from_list("wetness", [COLOURS["free"], SKY, BLUE])
STEPS = {"E": (1, 0), "W": (-1, 0), "S": (0, 1), "N": (0, -1)}
FEW_POINTS = 30  # Up to so many, each point of a path gets a dot.
COSTS_NAMED = 5
MAX_FRAMES = 120
RULES_A_ROW = 3


def draw_cells(ax: Axes, free: Mask, slow: Mask, costs: Any = None, name: str = "slow cells") -> None:
    """Paint walls, floor, slow cells and terrain, with the centre of cell (x, y) at the point (x, y).

    Terrain is green where it costs more than plain floor, and purple where it costs less.
    """
    ax.imshow(PALETTE[free.astype(np.uint8) + (free & slow)])
    if (free & slow).any():
        mark(ax, [], "s", COLOURS["slow"], 10, name)
    if costs is not None and (costs[free] != 1).any():
        terrain = np.ma.masked_where(~free | (costs == 1), costs)
        levels = np.unique(terrain.compressed())
        most = max(levels[-1], 1 / levels[0])
        image = ax.imshow(terrain, cmap="PRGn", norm=LogNorm(1 / most, most), alpha=0.5)
        for level in np.unique(np.quantile(levels, np.linspace(0, 1, COSTS_NAMED), method="nearest")):
            mark(ax, [], "s", image.to_rgba(level), 10, f"terrain × {level:.3g}", alpha=0.5)
    ax.locator_params(nbins=4, integer=True, steps=[1, 2, 5, 10])
    ax.set_autoscale_on(False)


def draw_maze(ax: Axes, walls: Mask, mud: Mask, start: Cell, goals: Sequence[Cell]) -> None:
    """Draw it as a grid is drawn, but in the slime's words. There need be no way through."""
    draw_cells(ax, ~walls, mud, name="mud")
    mark_ends(ax, start, goals, "exit")


def grid(
    world: Grid | GridProblem | Path,
    paths: Mapping[str, Path] | None = None,
    *,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw a grid, a problem or a path, and over it any named `paths`. One that does not arrive ends in a cross."""
    paths = paths or {}
    if isinstance(world, Path):
        return grid(world.problem, {"path": world, **paths}, legend=legend, ax=ax)
    cells = world.grid if isinstance(world, GridProblem) else check_type(world, Grid)
    height, width = cells.free.shape
    ax = axes(ax, min(6, 1.2 + 4 * height / width))
    draw_cells(ax, cells.free, world.delayed, cells.costs)
    mark_ends(ax, world.start, [world.goal] if world.goal else [])
    lines = {}
    for number, (name, path) in enumerate(paths.items()):
        colour = series(number)["color"]
        if len(path.points) <= FEW_POINTS:
            mark(ax, path.points, "o", colour, 5, zorder=6)
        if not path.reaches_goal:
            mark(ax, path.points[-1], "X", colour, 11, markeredgecolor="white", zorder=6)
        lines[f"{name}: cost {path.cost:,.1f}" if path.reaches_goal else f"{name}: did not arrive"] = path.points
    draw_paths(ax, lines)
    return add_legend(ax) if legend else ax


def rays(world: Grid, segments: Iterable[tuple[Cell, Cell]], *, ax: Axes | None = None) -> Axes:
    """Draw rays between cells: the clear ones thin and green, and those that touch a wall dashed."""
    ax = ax or grid(world)
    clear: list[Any] = []
    blocked: list[Any] = []
    for segment in segments:
        (clear if line_of_sight(world, *segment) else blocked).append(segment)
    ax.add_collection(LineCollection(clear, label="clear ray", color=GREEN, linewidth=0.8, alpha=0.6))
    ax.add_collection(LineCollection(blocked, label="blocked ray", color=ORANGE, linestyle="--", zorder=5))
    return add_legend(ax)


def maze(maze: Maze, walk: Walk | None = None, shortest: Walk | None = None, *, ax: Axes | None = None) -> Axes:
    """A maze; a slime's walk, whose line thickens where it passes again; and the shortest walk, dashed."""
    ax = axes(ax, 4.4)
    draw_maze(ax, check_type(maze, Maze).walls, maze.delayed, maze.start, maze.goals)
    lines: dict[str, Any] = {}
    if walk:
        drift = 0.2 * np.sin(np.arange(walk.steps + 1)[:, None] / (7, 11))
        lines[f"slime: {'out in' if walk.solved else 'lost after'} {walk.steps:,} steps"] = walk.cells + drift
        if walk.bumps:
            bumped = walk.cells[1:][~np.diff(walk.cells, axis=0).any(axis=1)]
            mark(ax, np.unique(bumped, axis=0), "x", VERMILION, 5, f"bumps: {walk.bumps:,}", zorder=6)
    if shortest:
        lines[f"shortest: {shortest.steps:,} steps"] = shortest.cells
    draw_paths(ax, lines, exact="shortest")
    return add_legend(ax)


def slime_trail(walk: Walk, *, fps: float = 12) -> Any:
    """An animation of a walk, with the trail drying behind the slime. A long walk skips steps."""

    def background(ax: Axes) -> None:
        mark(ax, [], "s", BLUE, 10, "wet")
        mark(ax, [], "s", WETNESS(0.2), 10, "nearly dry")
        maze(walk.maze, ax=ax)

    def draw(step: int, ax: Axes) -> None:
        wetness = walk.wetness(step) / max(1, walk.drying_time)
        ax.imshow(WETNESS(wetness, alpha=np.sign(wetness), bytes=True), interpolation="nearest")
        mark(ax, walk.cells[step], "o", "white", 10, markeredgecolor=INK)
        ax.set_title(f"step {step:,} of {walk.steps:,}")

    return animate(background, draw, np.unique(np.linspace(0, walk.steps, MAX_FRAMES, dtype=int)), fps=fps)


def slime_rules(agent: Slime, situations: Iterable[Situation], count: int = 9, *, ax: Axes | None = None) -> Axes:
    """The rules for the commonest of these situations, which `walk.situations` gives.

    Each tile shows the slime among its four neighbours, where the exit lies, and the chance of each move.
    """
    uses, rules = Counter(situations), agent.rules
    shown = [situation for situation, _ in uses.most_common() if situation in rules][: check_count("count", count)]
    if not shown:
        raise ValueError("The slime has a rule for none of these situations. Pass those of its own walks.")
    rows = math.ceil(len(shown) / RULES_A_ROW)
    ax = axes(ax, 2 * rows + 0.6)
    for name, colour in ("wall", COLOURS["wall"]), ("wettest", WETNESS(0.8)), ("driest", WETNESS(0)):
        mark(ax, [], "s", colour, 10, name, markeredgecolor=GREY)
    for place, situation in enumerate(shown):
        centre = np.array([4 * (place % RULES_A_ROW), 5 * (place // RULES_A_ROW)])
        _draw_rule(ax, centre, situation, rules[situation])
        ax.text(centre[0], centre[1] + 2.5, f"{uses[situation] / uses.total():.1%} of the uses", ha="center")
    ax.set(xlim=(-2, 4 * RULES_A_ROW - 2), ylim=(5 * rows - 2.2, -2.1), aspect=1, xticks=[], yticks=[], frame_on=False)
    return add_legend(ax)


def _draw_rule(ax: Axes, centre: Any, situation: Situation, moves: str) -> None:
    driest = max(situation.ranks)
    for side, step in STEPS.items():
        wetness = 0.8 * (1 - situation.rank(side) / driest) if driest else 0.0
        is_wall = side in situation.walls
        colour = COLOURS["wall"] if is_wall else WETNESS(wetness)
        x, y = centre + step
        ax.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=colour, edgecolor=GREY))
        share = moves.count(side) / len(moves)
        if share:
            arrows(ax, centre, np.divide(step, 2), INK, 0.01 + 0.03 * share)
            ink = "white" if is_wall or wetness > 0.7 else INK
            ax.text(x, y, f"{share:.0%}", ha="center", va="center", fontsize=9, color=ink)
    towards = np.sum([STEPS[side] for side in situation.exit], axis=0) * (1.75 if len(situation.exit) == 1 else 1.1)
    mark_ends(ax, None, [centre + towards], "exit")
