"""The grid lab: paint walls and mud, move the ends, and watch paths evolve."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from gaworkbench._cells.masks import Cell, Mask
from gaworkbench._checks import check_type
from gaworkbench._files import FilePath
from gaworkbench.ga import GA
from gaworkbench.grids.exact import astar
from gaworkbench.grids.files import load, read, write
from gaworkbench.grids.problem import Grid, GridProblem
from gaworkbench.grids.recipes import IMPROVED, PAPER, distance_left, move_strings
from gaworkbench.labs.lab import Lab, expression, saved_path
from gaworkbench.labs.painting import BRUSHES, PAINTS, free_cell
from gaworkbench.labs.world import DELAY_WEIGHT, USUAL_DELAY_WEIGHT, Settings, World
from gaworkbench.plot.cells import draw_cells
from gaworkbench.plot.style import mark_ends

DEFAULT_WORLD = "marsh40"


def grids(
    problem: GridProblem | Grid | FilePath | None = None,
    *,
    population: int | None = None,
    mutation_rate: float | None = None,
    delay_weight: float | None = None,
    seed: int = 0,
    recipes: Mapping[str, GA] | None = None,
) -> Lab:
    """Open the lab on a problem, a grid or a saved map; by default a marsh. It starts on `grids.IMPROVED`."""
    source, saved = DEFAULT_WORLD if problem is None else None, saved_path(problem)
    problem = read(saved) if saved else load(DEFAULT_WORLD) if problem is None else problem
    if isinstance(problem, Grid):  # Not made into a problem, as its goal may be walled off.
        settings = {**_settings(problem), "delay_weight": USUAL_DELAY_WEIGHT}
    else:
        names = "delayed", "start", "goal", "delay_weight"
        settings = {"free": check_type(problem, GridProblem).grid.free} | {
            name: getattr(problem, name) for name in names
        }
    world = World(
        build=_build,
        settings=settings,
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
        tools=BRUSHES | {"Move goal": lambda settings, stroke: {"goal": free_cell(settings, stroke)}},
        code=partial(_code, source),
        save=_save,
        file_name="my_grid.txt",
        read=lambda path: _settings(read(path)),
        paints=PAINTS,
        undrawn=["delay_weight"],
    )
    given: Settings = {"population": population, "mutation_rate": mutation_rate, "delay_weight": delay_weight}
    return Lab(world, recipe="Improved", seed=seed, recipes=recipes, saved=saved, **given)


def _settings(grid: Grid) -> Settings:
    start, goal = grid.ends()
    return {"free": grid.free, "delayed": grid.delayed, "start": start, "goal": goal}


def _build(free: Mask, delayed: Mask, start: Cell, goal: Cell, delay_weight: float) -> GridProblem:
    return GridProblem(Grid(free, delayed), start, goal, delay_weight=delay_weight)


def _draw(settings: Settings, ax: Axes) -> None:
    draw_cells(ax, settings["free"], settings["delayed"])
    mark_ends(ax, settings["start"], [settings["goal"]])


def _save(settings: Settings, path: Path) -> None:
    write(Grid(settings["free"], settings["delayed"], settings["start"], settings["goal"]), path)


def _code(source: str | None, settings: Settings) -> str:
    """A bundled world is loaded and its edits are listed; any other map is packed into the code."""
    free, delayed = np.asarray(settings["free"], bool), np.asarray(settings["delayed"], bool)
    if source and (original := load(source)).free.shape == free.shape:
        lines = ["from gaworkbench import grids", f"world = grids.load({source!r})"]
        lines.append("free, delayed = world.free.copy(), world.delayed.copy()")
        for name, before, after in (("free", original.free, free), ("delayed", original.delayed, delayed)):
            for value in (False, True):
                rows, columns = np.nonzero((before != after) & (after == value))
                lines += [f"{name}[{rows.tolist()}, {columns.tolist()}] = {value}"] * bool(len(rows))
    else:
        lines = ["from gaworkbench import grids", f"free, delayed = {expression((free, delayed))}"]
    ends = ", ".join(f"{name}={settings[name]!r}" for name in ("start", "goal", "delay_weight"))
    return "\n".join([*lines, f"problem = grids.GridProblem(grids.Grid(free, delayed), {ends})"])
