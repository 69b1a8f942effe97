"""The soccer lab: a path among defenders who can be dragged about."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gaworkbench._checks import check_type
from gaworkbench._files import FilePath
from gaworkbench.ga import GA
from gaworkbench.labs.lab import Lab, saved_path
from gaworkbench.labs.picture import ABOVE_LINES
from gaworkbench.labs.world import DELAY_WEIGHT, Settings, Slider, Stroke, World
from gaworkbench.plot.pitches import draw_defenders, draw_ground
from gaworkbench.plot.style import mark_ends
from gaworkbench.soccer.files import load, read, write
from gaworkbench.soccer.problem import Obstacle, Patch, PathProblem, Scene, best_path
from gaworkbench.soccer.recipes import PATH_IMPROVED, PATH_PAPER

SCENE = [field.name for field in fields(Scene)]
WEIGHTS_AND_LATTICE = [field.name for field in fields(PathProblem) if field.name != "scene"]
GRIP = 1.0  # A press this many metres outside a disc still takes hold of it.


def soccer(
    problem: PathProblem | Scene | FilePath | None = None,
    *,
    population: int | None = None,
    mutation_rate: float | None = None,
    delay_weight: float | None = None,
    seed: int = 0,
    recipes: Mapping[str, GA] | None = None,
) -> Lab:
    """Open a lab on a path problem, a scene or a saved one; by default, on `soccer.load("midfield")`.

    The mouse drags defenders, the slow patch and the two ends, adds and removes defenders, and draws a new patch.
    """
    saved = saved_path(problem)
    if not isinstance(problem, PathProblem):
        problem = PathProblem(load("midfield") if problem is None or saved else check_type(problem, Scene))
    world = World(
        build=_build,
        settings={
            name: getattr(problem.scene if name in SCENE else problem, name) for name in SCENE + WEIGHTS_AND_LATTICE
        },
        recipes={"Paper": PATH_PAPER, "Improved": PATH_IMPROVED},
        recipe_code={"Paper": "soccer.PATH_PAPER", "Improved": "soccer.PATH_IMPROVED"},
        sliders={
            "delay_weight": DELAY_WEIGHT,
            "length_weight": Slider("Length weight", 10.0, 1000.0, 10.0),
            "clearance_weight": Slider("Clearance weight", 0.0, 0.5, 0.002),
        },
        draw=_draw,
        line=lambda problem, path: path.points,
        exact=best_path,
        failure=lambda problem, path: (
            "" if path.safe else f"The best path costs {path.cost:.5g}, but runs through a defender."
        ),
        tools={"Drag": _drag, "Add or remove a defender": _toggle_defender, "Draw the slow patch": _draw_patch},
        code=_code,
        save=lambda settings, path: write(_build(**settings).scene, path),
        file_name="my_scene.json",
        read=_read,
        undrawn=["delay_weight", "length_weight", "clearance_weight"],
    )
    given: Settings = {"population": population, "mutation_rate": mutation_rate, "delay_weight": delay_weight}
    return Lab(world, seed=seed, recipes=recipes, saved=saved, **given)


def _read(path: Path) -> Settings:
    scene = read(path)
    return {name: getattr(scene, name) for name in SCENE}


def _build(**settings: Any) -> PathProblem:
    return PathProblem(Scene(**{name: settings.pop(name) for name in SCENE}), **settings)


def _draw(settings: Settings, ax: Axes) -> None:
    # A defender who was dropped on the start makes no scene, but has to be seen to be dragged off again.
    legal = [each for each in settings["obstacles"] if math.dist(each.position, settings["start"]) > each.radius]
    draw_ground(ax, _build(**{**settings, "obstacles": legal}), lattice=True)
    draw_defenders(ax, settings["obstacles"])
    mark_ends(ax, None, [settings["target"]], "target")
    for mark in ax.lines:
        if len(np.ravel(mark.get_xdata())) == 1:
            mark.set_zorder(ABOVE_LINES)


def _defender_at(settings: Settings, point: Any) -> int | None:
    edges = [math.dist(each.position, point) - each.radius for each in settings["obstacles"]]
    return edges.index(min(edges)) if edges and min(edges) <= GRIP else None


def _moved(point: Any, stroke: Stroke) -> tuple[float, float]:
    x, y = (point + stroke[-1] - stroke[0]).round(1).tolist()
    return x, y


def _drag(settings: Settings, stroke: Stroke) -> Settings:
    """Move what was pressed. The two ends lie on top of the defenders, and those on top of the patch."""
    nearest = min((math.dist(each.position, stroke[0]) for each in settings["obstacles"]), default=math.inf)
    for end in ("start", "target"):
        if math.dist(settings[end], stroke[0]) <= min(2 * GRIP, max(GRIP, nearest)):
            return {end: _moved(settings[end], stroke)}
    if (number := _defender_at(settings, stroke[0])) is not None:
        obstacles = list(settings["obstacles"])
        obstacles[number] = replace(obstacles[number], position=_moved(obstacles[number].position, stroke))
        return {"obstacles": tuple(obstacles)}
    if (patch := settings["delayed"]) and math.dist(patch.centre, stroke[0]) <= patch.radius + GRIP:
        return {"delayed": replace(patch, centre=_moved(patch.centre, stroke))}
    return {}


def _toggle_defender(settings: Settings, stroke: Stroke) -> Settings:
    obstacles = settings["obstacles"]
    if (number := _defender_at(settings, stroke[0])) is None:
        return {"obstacles": (*obstacles, Obstacle(stroke[-1].round(1).tolist()))}
    return {"obstacles": (*obstacles[:number], *obstacles[number + 1 :])}


def _draw_patch(settings: Settings, stroke: Stroke) -> Settings:
    """Drag from the centre to the edge; a click removes the patch."""
    radius = round(math.dist(stroke[0], stroke[-1]), 1)
    return {"delayed": Patch(stroke[0].round(1).tolist(), radius) if radius >= GRIP / 2 else None}


def _code(settings: Settings) -> str:
    def call(kind: str, *values: object) -> str:
        return f"soccer.{kind}({', '.join(map(repr, values))})"

    obstacles = "".join(
        f"    {call('Obstacle', each.position, each.radius, each.velocity, *filter(None, [each.turns]))},\n"
        for each in settings["obstacles"]
    )
    patch = (slow := settings["delayed"]) and call("Patch", slow.centre, slow.radius)
    ends = f"{settings['start']}, {settings['target']}, obstacles, {settings['target_velocity']}"
    weights = ", ".join(f"{name}={settings[name]!r}" for name in WEIGHTS_AND_LATTICE)
    return (
        f"from gaworkbench import soccer\nobstacles = [\n{obstacles}]\n"
        f"scene = soccer.Scene({ends}, delayed={patch})\nproblem = soccer.PathProblem(scene, {weights})"
    )
