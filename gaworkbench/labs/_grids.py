"""The grid lab: paint walls and mud, move the ends, and watch paths evolve."""

import base64
import zlib
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from gaworkbench.grids import IMPROVED, PAPER, Grid, GridProblem, astar, load, move_strings, write
from gaworkbench.grids._paper import distance_left
from gaworkbench.grids._problem import check_problem
from gaworkbench.grids._world import Cell, Mask
from gaworkbench.labs._definition import DELAY_WEIGHT, Settings, Stroke, World
from gaworkbench.labs._shell import Lab
from gaworkbench.plot._grids import draw_cells, mark_ends

__all__ = ["grids"]

DEFAULT_WORLD = "marsh40"


def grids(
    problem: GridProblem | Grid | None = None,
    *,
    population: int | None = None,
    mutation_rate: float | None = None,
    delay_weight: float | None = None,
    seed: int = 0,
) -> Lab:
    """Open the lab on a problem or a grid, by default a marsh. It starts on `grids.IMPROVED`, with A* beside it."""
    source = DEFAULT_WORLD if problem is None else None
    problem = load(DEFAULT_WORLD) if problem is None else problem
    if isinstance(problem, Grid):
        problem = GridProblem(problem, *problem.ends())
    check_problem(problem)
    world = World(
        build=_build,
        settings={
            "free": problem.grid.free,
            "slow": problem.delayed,
            "start": problem.start,
            "goal": problem.goal,
            "delay_weight": problem.delay_weight if delay_weight is None else delay_weight,
        },
        # With its heuristic H-GAP mostly arrives in generation 0. Without it there is evolution to watch.
        recipes={"Paper": PAPER, "No heuristic": PAPER.replace(encoding=move_strings(bias=0)), "Improved": IMPROVED},
        recipe_code={
            "Paper": "grids.PAPER",
            "No heuristic": "grids.PAPER.replace(encoding=grids.move_strings(bias=0))",
            "Improved": "grids.IMPROVED",
        },
        charted=dict.fromkeys(("Paper", "No heuristic"), ("distance left to the goal (cells)", distance_left)),
        sliders={"delay_weight": DELAY_WEIGHT},
        draw=_draw,
        line=lambda problem, path: path.points,
        exact=astar,
        exact_name="A*",
        failure=lambda problem, path: "" if path.reaches_goal else "No walk has reached the goal.",
        tools={
            "Paint wall": _paint_wall,
            "Paint mud": partial(_paint_floor, is_slow=True),
            "Erase": partial(_paint_floor, is_slow=False),
            "Move start": partial(_move, "start"),
            "Move goal": partial(_move, "goal"),
        },
        code=partial(_code, source),
        save=_save,
        file_name="my_grid.txt",
    )
    return Lab(world, recipe="Improved", population=population, mutation_rate=mutation_rate, seed=seed)


def cells_under(stroke: Stroke, shape: tuple[int, ...]) -> Mask:
    """The cells that a stroke covers. On a large map the brush is wider than a cell, so that it shows."""
    reach = max(shape) // 150
    covered = np.zeros(shape, bool)
    for x, y in np.unique(np.rint(stroke).astype(int), axis=0).tolist():
        if 0 <= x < shape[1] and 0 <= y < shape[0]:
            covered[max(0, y - reach) : y + reach + 1, max(0, x - reach) : x + reach + 1] = True
    return covered


def cell_at(stroke: Stroke, shape: tuple[int, ...]) -> Cell:
    """The cell of the map nearest to where a stroke ended."""
    x, y = np.clip(np.rint(stroke[-1]), 0, (shape[1] - 1, shape[0] - 1))
    return int(x), int(y)


def _build(free: Mask, slow: Mask, start: Cell, goal: Cell, delay_weight: float) -> GridProblem:
    return GridProblem(Grid(free, slow), start, goal, delay_weight=delay_weight)


def _draw(settings: Settings, ax: Axes) -> None:
    draw_cells(ax, settings["free"], settings["slow"])
    mark_ends(ax, settings["start"], [settings["goal"]])


def _paint_wall(settings: Settings, stroke: Stroke) -> Settings:
    covered = cells_under(stroke, settings["free"].shape)
    for x, y in (settings["start"], settings["goal"]):
        covered[y, x] = False
    return {"free": settings["free"] & ~covered, "slow": settings["slow"] & ~covered}


def _paint_floor(settings: Settings, stroke: Stroke, *, is_slow: bool) -> Settings:
    """Mud settles between the walls; the eraser takes both away."""
    free, slow = settings["free"], settings["slow"]
    covered = cells_under(stroke, free.shape)
    return {"slow": slow | (covered & free)} if is_slow else {"free": free | covered, "slow": slow & ~covered}


def _move(end: str, settings: Settings, stroke: Stroke) -> Settings:
    x, y = cell_at(stroke, settings["free"].shape)
    if not settings["free"][y, x]:
        raise ValueError(f"{(x, y)} is a wall. Put the {end} on a free cell, or erase the wall first.")
    return {end: (x, y)}


def _save(settings: Settings, path: Path) -> None:
    write(Grid(settings["free"], settings["slow"], settings["start"], settings["goal"]), path)


def _code(source: str | None, settings: Settings) -> str:
    """A bundled world is loaded and its edits are listed; any other map is packed into the code."""
    free, slow = np.asarray(settings["free"], bool), np.asarray(settings["slow"], bool)
    if source and (original := load(source)).free.shape == free.shape:
        lines = ["from gaworkbench import grids", f"world = grids.load({source!r})"]
        lines.append("free, slow = world.free.copy(), world.delayed.copy()")
        for name, before, after in (("free", original.free, free), ("slow", original.delayed, slow)):
            for value in (False, True):
                rows, columns = np.nonzero((before != after) & (after == value))
                lines += [f"{name}[{rows.tolist()}, {columns.tolist()}] = {value}"] * bool(len(rows))
    else:
        packed = base64.b64encode(zlib.compress(np.stack((free, slow)).tobytes())).decode()
        lines = ["import base64, zlib", "import numpy as np", "from gaworkbench import grids", f'cells = "{packed}"']
        lines.append(
            f"free, slow = np.frombuffer(zlib.decompress(base64.b64decode(cells)), bool).reshape{2, *free.shape}"
        )
    problem = _build(**settings)
    ends = f"start={problem.start}, goal={problem.goal}, delay_weight={problem.delay_weight!r}"
    return "\n".join([*lines, f"problem = grids.GridProblem(grids.Grid(free, slow), {ends})"])
