"""The slime lab: paint a maze, and watch a population learn to walk it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gaworkbench._cells.drawings import Drawing, format_drawing
from gaworkbench._cells.files import read_drawing, write_drawing
from gaworkbench._cells.masks import Cell, Mask
from gaworkbench._checks import check_type
from gaworkbench._files import FilePath
from gaworkbench.ga import GA
from gaworkbench.labs.lab import Lab, expression, saved_path, sliders_file
from gaworkbench.labs.painting import BRUSHES, PAINTS, free_cell
from gaworkbench.labs.world import DELAY_WEIGHT, Settings, Slider, Stroke, World
from gaworkbench.plot.cells import draw_maze
from gaworkbench.slime.files import load, read
from gaworkbench.slime.problem import BUMP_COST, Maze, MazeProblem, Walk, shortest_walk
from gaworkbench.slime.recipes import IMPROVED, LAMARCKIAN, PAPER
from gaworkbench.slime.rules import Slime

RECIPES = {"Paper": PAPER, "Lamarckian": LAMARCKIAN, "Improved": IMPROVED}
CHARTED = dict.fromkeys(RECIPES, "cost of a walk (an exit pays 1,000)") | {"Improved": "cost of a walk and a roam"}
WALK_SEED = 0  # One walk stands for each slime, and it is the same walk in the picture and in the figures below it.


def slime(
    problem: MazeProblem | Maze | FilePath | None = None,
    *,
    population: int | None = None,
    mutation_rate: float | None = None,
    delay_weight: float | None = None,
    seed: int = 0,
    recipes: Mapping[str, GA] | None = None,
) -> Lab:
    """A lab for a maze of your own, a saved one, or the marsh. It starts on the Lamarckian recipe.

    Of a problem with several mazes it shows and edits the first, and trains on all.
    """
    saved = saved_path(problem)
    problem = load("marsh") if problem is None or saved else problem
    problem = MazeProblem(problem) if isinstance(problem, Maze) else check_type(problem, MazeProblem)
    maze, *others = problem.mazes
    world = World(
        build=_build,
        settings={
            "free": ~maze.walls,
            "delayed": maze.delayed,
            "start": maze.start,
            "goals": maze.goals,
            "others": others,
            "delay_weight": problem.delay_weight,
            "drying_time": problem.drying_time,
            "max_steps": problem.max_steps,
            "ties": problem.ties,
        },
        recipes=RECIPES,
        recipe_code={label: f"slime.{label.upper()}" for label in RECIPES},
        sliders={"delay_weight": DELAY_WEIGHT, "drying_time": Slider("Drying time", 0, 200, 1)},
        draw=_draw,
        line=lambda problem, solution: _walk(problem, solution).cells,
        exact=lambda problem: shortest_walk(problem.mazes[0], delay_weight=problem.delay_weight),
        exact_name="shortest walk",
        cost=_effort,
        cost_name="Moves and bumps of one walk",
        failure=_failure,
        charted={label: (words, np.asarray) for label, words in CHARTED.items()},
        tools=BRUSHES | {"Move exit": _move_exit},
        code=_code,
        save=_save,
        file_name="my_maze.txt",
        read=_read,
        paints=PAINTS,
        drying=lambda problem: problem.drying_time,
        undrawn=["delay_weight", "drying_time"],
    )
    given: Settings = {"population": population, "mutation_rate": mutation_rate, "delay_weight": delay_weight}
    return Lab(world, recipe="Lamarckian", seed=seed, recipes=recipes, saved=saved, **given)


def _build(free: Mask, delayed: Mask, start: Cell, goals: list[Cell], others: list[Maze], **rest: Any) -> MazeProblem:
    return MazeProblem([Maze(~free, start, goals, delayed), *others], **rest)


def _draw(settings: Settings, ax: Axes) -> None:
    draw_maze(ax, ~settings["free"], settings["delayed"], settings["start"], settings["goals"])


def _walk(problem: MazeProblem, solution: Slime | Walk) -> Walk:
    if isinstance(solution, Walk):
        return solution
    maze = problem.mazes[0]
    return solution.walk(maze, max_steps=problem.max_steps, delay_weight=problem.delay_weight, seed=WALK_SEED)


def _effort(problem: MazeProblem, solution: Slime | Walk) -> float:
    """The cost without the reward at the exit, beside which any gap would look small."""
    walk = _walk(problem, solution)
    return walk.length + BUMP_COST * walk.bumps


def _failure(problem: MazeProblem, solution: Slime) -> str:
    walk = _walk(problem, solution)
    return "" if walk.solved else f"The best slime is still lost after {walk.steps:,} steps."


def _move_exit(settings: Settings, stroke: Stroke) -> Settings:
    """Move the exit that is nearest to where the mouse went down."""
    nearest = min(settings["goals"], key=lambda goal: float(np.hypot(*(stroke[0] - goal))))
    return {"goals": (*(goal for goal in settings["goals"] if goal != nearest), free_cell(settings, stroke))}


def _save(settings: Settings, path: Path) -> None:
    write_drawing(Drawing(settings["free"], settings["delayed"], settings["start"], list(settings["goals"])), path)


def _read(path: Path) -> Settings:
    """What the lab saved is read as a drawing, and not as a maze, since its exit may be walled off."""
    if sliders_file(path).exists():
        return dict(zip(("free", "delayed", "start", "goals"), read_drawing(path)[:4], strict=True))
    maze = read(path)
    return {"free": ~maze.walls, "delayed": maze.delayed, "start": maze.start, "goals": maze.goals}


def _code(settings: Settings) -> str:
    rows = format_drawing(Drawing(settings["free"], settings["delayed"], None, [])).split()
    mazes = f"[maze, *{expression(settings['others'])}]" if settings["others"] else "[maze]"
    rest = ", ".join(f"{name}={settings[name]!r}" for name in ("delay_weight", "drying_time", "max_steps", "ties"))
    return "\n".join(
        [
            "import numpy as np",
            "from gaworkbench import slime",
            "rows = [",
            *(f'    "{row}",' for row in rows),
            "]",
            "blocks = np.array([list(row) for row in rows])",
            f'maze = slime.Maze(blocks == "#", {settings["start"]}, {list(settings["goals"])}, delayed=blocks == "~")',
            f"problem = slime.MazeProblem({mazes}, {rest})",
        ]
    )
