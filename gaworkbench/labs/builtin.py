"""The labs of the four worlds, and what the mouse does in them.

Each takes a problem, a map, a file or nothing. Its options are those of `Lab`; with a file, any others go to the
world's `read`.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gaworkbench import grids as grid_world
from gaworkbench import routes as route_world
from gaworkbench import slime as slime_world
from gaworkbench import soccer as soccer_world
from gaworkbench._cells.drawings import Drawing
from gaworkbench._cells.files import read_drawing, write_drawing
from gaworkbench._cells.masks import Cell, Mask
from gaworkbench._checks import NoRouteError, check_type
from gaworkbench.labs.lab import Lab
from gaworkbench.labs.world import KNOBS, Settings, Slider, Stroke, World, name_of, sliders_file
from gaworkbench.plot import networks
from gaworkbench.plot.cells import draw_cells, draw_maze
from gaworkbench.plot.pitches import draw_defenders, draw_ground
from gaworkbench.plot.style import DELAYED, mark_ends
from gaworkbench.slime.problem import BUMP_COST, EXIT_REWARD

DELAY_WEIGHT = Slider("Delay weight β", 1.0, 5.0, 0.05, lambda settings: settings["delayed"])
MUD_WEIGHT = DELAY_WEIGHT._replace(matters=lambda settings: np.any(settings["delayed"]))
LAB_OPTIONS = {*inspect.signature(Lab).parameters, *KNOBS, "delay_weight"}


class Opening:
    """What a lab was opened on, and the parts that are alike in every world."""

    def __init__(self, module: Any, given: Any, default: str, options: dict[str, Any], *sliders: str) -> None:
        self.name, self.given, self.options = module.__name__.rpartition(".")[2], given, options
        self.load: Callable[[], Any] = lambda: given
        self.call = ""
        if given is None or (isinstance(given, str) and not given):
            self.load, self.call = partial(module.load, default), f"{self.name}.load({default!r})"
        elif isinstance(given, str | PathLike):
            reading = {name: options.pop(name) for name in sorted(options.keys() - LAB_OPTIONS - {*sliders})}
            arguments = [repr(fspath(given)), *(f"{name}={value!r}" for name, value in reading.items())]
            self.load, self.call = partial(module.read, given, **reading), f"{self.name}.read({', '.join(arguments)})"
            options["saved"] = given

    def lab(self, recipes: dict[str, tuple[Any, str]], code: Callable[..., str], kept: Settings, **parts: Any) -> Lab:
        """`recipes` has each one with its Python, and `kept` the settings that a map's own file holds."""
        world = World(
            recipes={label: recipe for label, (recipe, _) in recipes.items()},
            recipe_code={label: f"{self.name}.{text}" for label, (_, text) in recipes.items()},
            code=partial(self.code, code),
            read=lambda path: kept,
            opener=f"labs.{self.name}(",
            undrawn=list(parts["sliders"]),
            **parts,
        )
        return Lab(world, **{"paper": {"recipe": "Paper", "delay_weight": 1.5}} | self.options)

    def code(self, write: Callable[..., str], settings: Settings) -> str:
        source = self.call or name_of(self.given)
        return f"from gaworkbench import {self.name}\n" + (write(source, settings) if source else "problem = {lab}.problem")


def _recipes(module: Any, is_large: bool = False, **names: str) -> dict[str, tuple[Any, str]]:
    """A map too large for the paper's recipe starts on the last."""
    return {label: (getattr(module, name), name) for label, name in list(names.items())[:: -1 if is_large else 1]}


def _pick(value: Any, *names: str) -> dict[str, Any]:
    return {name: getattr(value, name) for name in names}


def _arguments(settings: Settings, *names: str) -> str:
    return ", ".join(f"{name}={_literal(settings[name])!r}" for name in names)


def _literal(value: Any) -> Any:
    """A value that its repr gives back. Any other node is written as text, by which a problem also finds it."""
    if isinstance(value, tuple | list):
        return tuple(map(_literal, value))
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float | None) else str(value)


# Routes.

REACH = 0.03  # How near the mouse must come to a road, as a part of the map's size.


def routes(problem: Any = None, **options: Any) -> Lab:
    """A lab on town58, or on your own problem, graph or file. With the mouse, delay roads and move the ends."""
    opening = Opening(route_world, problem, "town58", options)
    graph = opening.load()
    if isinstance(graph, route_world.RouteProblem):
        settings = _pick(graph, "start", "goal", "delayed", "delay_weight")
        graph, fixed = graph.graph, _pick(graph, "weight", "cost")
    else:
        settings, fixed = {}, {}
    drawing = networks.Drawing(graph, fixed.get("weight", "weight"))
    if not settings:  # A graph is not made into a problem, as its goal may be cut off.
        usual = {"start": [*graph][0], "goal": [*graph][-1], "delayed": (), "delay_weight": 1.5}
        settings = {name: graph.graph.get(name, value) for name, value in usual.items()}
    options.setdefault("source", "Lee (2009) shows one run, on a map that is lost. It found Dijkstra's route.")

    def code(source: str, settings: Settings) -> str:
        make = "from dataclasses import replace\nproblem = replace" if fixed else "problem = routes.RouteProblem"
        return f"{make}({source}, {_arguments(settings, *settings)})"

    return opening.lab(
        _recipes(route_world, len(graph) > 200, Paper="PAPER", Improved="IMPROVED"),
        code,
        settings,
        build=partial(route_world.RouteProblem, graph, **fixed),
        settings=settings,
        sliders={"delay_weight": DELAY_WEIGHT},
        draw=lambda settings, ax: drawing.draw(ax, settings["start"], settings["goal"], settings["delayed"]),
        line=lambda _, route: drawing.line(route.nodes),
        exact=None if fixed.get("cost") else route_world.dijkstra,
        exact_name="Dijkstra",
        tools={
            "Delay roads": partial(_toggle_roads, drawing),
            "Move start": partial(_move_end, drawing, "start"),
            "Move goal": partial(_move_end, drawing, "goal"),
        },
        save=partial(_save_roads, drawing),
        file_name="my_roads.graphml",
        about=lambda settings: f"From {settings['start']} to {settings['goal']}.",
    )


def _move_end(drawing: networks.Drawing, end: str, settings: Settings, stroke: Stroke) -> Settings:
    distances = np.hypot(*((drawing.xy - stroke[-1]) * (1, drawing.aspect)).T)
    return {end: list(drawing.graph)[distances.argmin()]}


def _toggle_roads(drawing: networks.Drawing, settings: Settings, stroke: Stroke) -> Settings:
    """Delay the roads under the stroke, both ways; or clear them, if the first is delayed already."""
    graph, roads = drawing.graph, _roads_under(drawing, stroke)
    touched = dict.fromkeys(way for u, v in roads for way in ((u, v), (v, u)) if graph.has_edge(*way))
    others = [edge for edge in settings["delayed"] if tuple(edge) not in touched]
    if roads and {roads[0], roads[0][::-1]} & set(map(tuple, settings["delayed"])):
        return {"delayed": tuple(others)}
    return {"delayed": (*others, *(touched if graph.is_directed() else roads))}


def _roads_under(drawing: networks.Drawing, stroke: Stroke) -> list[Any]:
    """The nearest road to each point. A drag along a road passes junctions, so there it takes no side streets."""
    edges, flat = list(dict.fromkeys(drawing.graph.edges())), np.array([1, 1j * drawing.aspect])
    shapes = [drawing.road(*edge) @ flat for edge in edges]  # Points are complex numbers here.
    owners = np.repeat(np.arange(len(edges)), [len(shape) - 1 for shape in shapes])
    tails, spans = np.hstack([shape[:-1] for shape in shapes]), np.hstack(list(map(np.diff, shapes))) + 1e-12
    reach, nearest, midway = REACH * np.ptp(drawing.xy * abs(flat), axis=0).max(), [], []
    for point in stroke[:: len(stroke) // 500 + 1] @ flat:
        distances = abs(tails + ((point - tails) / spans).real.clip(0, 1) * spans - point)
        if distances.min() <= reach:
            nearest.append(owners[distances.argmin()])
            ends = shapes[nearest[-1]][[0, -1]]
            if abs(ends - point).min() > abs(ends[0] - ends[1]) / 3:
                midway.append(nearest[-1])
    return [edges[place] for place in dict.fromkeys(midway or nearest[:1])]


def _save_roads(drawing: networks.Drawing, settings: Settings, path: Path) -> None:
    """Save the graph and not a problem, so that a map can be saved while its goal is cut off."""
    graph = drawing.graph.copy()
    graph.graph.update(settings)
    for *_, data in graph.edges(data=True):
        data["weight"] = data[drawing.weight]
    route_world.write(graph, path)


# The mouse on a map of cells. The settings hold the masks `free` and `delayed`, a `start`, and a `goal` or `goals`.


def _paint_wall(settings: Settings, stroke: Stroke) -> Settings:
    covered = _cells_under(settings, stroke)
    for x, y in (settings["start"], *(settings.get("goals") or [settings["goal"]])):
        covered[y, x] = False
    return {"free": settings["free"] & ~covered, "delayed": settings["delayed"] & ~covered}


def _paint_mud(settings: Settings, stroke: Stroke) -> Settings:
    return {"delayed": settings["delayed"] | _cells_under(settings, stroke) & settings["free"]}


def _erase(settings: Settings, stroke: Stroke) -> Settings:
    covered = _cells_under(settings, stroke)
    return {"free": settings["free"] | covered, "delayed": settings["delayed"] & ~covered}


def _free_cell(settings: Settings, stroke: Stroke) -> Cell:
    """The cell nearest to where a stroke ended, unless it is a wall."""
    height, width = settings["free"].shape
    x, y = np.clip(np.rint(stroke[-1]), 0, (width - 1, height - 1)).astype(int).tolist()
    if not settings["free"][y, x]:
        raise ValueError(f"{(x, y)} is a wall. Choose a free cell, or erase the wall first.")
    return x, y


def _cells_under(settings: Settings, stroke: Stroke) -> Mask:
    """On a large map the brush is wider than a cell, so that it shows."""
    height, width = settings["free"].shape
    reach = max(height, width) // 150
    covered = np.zeros((height, width), bool)
    for x, y in np.rint(stroke).astype(int).tolist():
        if 0 <= x < width and 0 <= y < height:
            covered[max(0, y - reach) : y + reach + 1, max(0, x - reach) : x + reach + 1] = True
    return covered


def _painted(source: str, original: Any, **masks: Mask) -> str:
    """Python that takes the masks of a grid or a maze, and paints on them what the mouse has."""
    lines = [f"level = {source}", f"{', '.join(masks)} = {', '.join(f'level.{name}.copy()' for name in masks)}"]
    for name, mask in masks.items():
        for value in False, True:
            rows, columns = np.nonzero((mask != getattr(original, name)) & (mask == value))
            lines += [f"{name}[{rows.tolist()}, {columns.tolist()}] = {value}"] * bool(len(rows))
    return "\n".join(lines)


PAINTS = {"Paint wall": "#444444", "Paint mud": DELAYED, "Erase": "white"}
BRUSHES = {
    "Paint wall": _paint_wall,
    "Paint mud": _paint_mud,
    "Erase": _erase,
    "Move start": lambda settings, stroke: {"start": _free_cell(settings, stroke)},
}


# Grids.


def grids(problem: Any = None, **options: Any) -> Lab:
    """A lab on a marsh, or on your own problem, grid or file. With the mouse, paint walls and mud and move the ends."""
    opening = Opening(grid_world, problem, "marsh40", options)
    grid = opening.load()
    if isinstance(grid, grid_world.Grid):  # It is not made into a problem, as its goal may be walled off.
        start, goal = grid.ends()
        part, kept, weight = "", {"delayed": grid.delayed, "start": start, "goal": goal}, grid.delay_weight or 1.5
    else:
        part, kept = ".grid", _pick(check_type(grid, grid_world.GridProblem), "delayed", "start", "goal")
        grid, weight = grid.grid, grid.delay_weight

    def draw(settings: Settings, ax: Axes) -> None:
        draw_cells(ax, settings["free"], settings["delayed"], grid.costs)
        mark_ends(ax, settings["start"], [settings["goal"]])

    def code(source: str, settings: Settings) -> str:
        painted = _painted(source + part, grid, free=settings["free"], delayed=settings["delayed"])
        rest = _arguments(settings, "start", "goal", "delay_weight")
        return f"{painted}\nproblem = grids.GridProblem(grids.Grid(free, delayed, costs=level.costs), {rest})"

    recipes = _recipes(grid_world, grid.free.size > 100**2, Paper="PAPER", Improved="IMPROVED")
    # With its heuristic H-GAP mostly arrives in generation 0. Without it there is evolution to watch.
    unguided = grid_world.PAPER.replace(encoding=grid_world.move_strings(bias=0))
    return opening.lab(
        recipes | {"No heuristic": (unguided, "PAPER.replace(encoding=grids.move_strings(bias=0))")},
        code,
        kept,
        build=lambda **settings: grid_world.GridProblem(replace(grid, **settings)),
        settings={"free": grid.free, **kept, "delay_weight": weight},
        sliders={"delay_weight": MUD_WEIGHT},
        draw=draw,
        line=lambda problem, path: path.points,
        exact=grid_world.astar,
        exact_name="A*",
        failure=lambda problem, path: "" if path.reaches_goal else "No walk has reached the goal.",
        tools=BRUSHES | {"Move goal": lambda settings, stroke: {"goal": _free_cell(settings, stroke)}},
        paints=PAINTS,
        save=lambda settings, path: grid_world.write(replace(grid, **settings), path),
        file_name="my_grid.txt",
    )


# The slime.

WALKS = 15  # One walk of a slime may be far luckier or unluckier than the next, so its figures are medians.
RULES = "delay_weight", "drying_time", "max_steps", "ties"


def slime(problem: Any = None, **options: Any) -> Lab:
    """A lab on the marsh, or on your own problem, maze or file. Of several mazes it shows and edits the first."""
    opening = Opening(slime_world, problem, "marsh", options, *RULES)
    try:
        problem = opening.load()
        part = ".mazes[0]" * isinstance(problem, slime_world.MazeProblem)
        problem = problem if part else slime_world.MazeProblem(check_type(problem, slime_world.Maze))
        maze = problem.mazes[0]
        kept = {"free": ~maze.walls} | _pick(maze, "delayed", "start", "goals")
    except NoRouteError:  # A lab can save a maze whose exit is walled off. The rules then come from its sliders' file.
        if not sliders_file(Path(problem).expanduser()).exists():
            raise
        kept = _pick(read_drawing(problem), "free", "delayed", "start", "goals")
        problem, opening.call = slime_world.MazeProblem(slime_world.load("marsh")), ""

    def build(free: Mask, delayed: Mask, start: Cell, goals: list[Cell], **rules: Any) -> Any:
        return slime_world.MazeProblem([slime_world.Maze(~free, start, goals, delayed), *problem.mazes[1:]], **rules)

    def code(source: str, settings: Settings) -> str:
        painted = _painted(source + part, maze, walls=~settings["free"], delayed=settings["delayed"])
        others = f", *{source}.mazes[1:]" * (len(problem.mazes) > 1)
        return (
            f"{painted}\nmaze = slime.Maze(walls, {_arguments(settings, 'start', 'goals')}, delayed=delayed)\n"
            f"problem = slime.MazeProblem([maze{others}], {_arguments(settings, *RULES)})"
        )

    has_more_mud = any(each.delayed.any() for each in problem.mazes[1:])
    return opening.lab(
        _recipes(slime_world, Paper="PAPER", Lamarckian="LAMARCKIAN", Improved="IMPROVED"),
        code,
        kept,
        build=build,
        settings=kept | _pick(problem, *RULES),
        sliders={
            "delay_weight": MUD_WEIGHT._replace(matters=None) if has_more_mud else MUD_WEIGHT,
            "drying_time": Slider("Drying time", 0, 200, 1),
        },
        draw=lambda now, ax: draw_maze(ax, ~now["free"], now["delayed"], now["start"], now["goals"]),
        line=lambda problem, walker: (_walk(problem, walker.walk) if hasattr(walker, "walk") else walker).cells,
        exact=lambda problem: slime_world.shortest_walk(problem.mazes[0], delay_weight=problem.delay_weight),
        exact_name="shortest walk",
        cost=_effort,
        cost_name=f"Moves and bumps (median of {WALKS} walks)",
        failure=_lost,
        tools=BRUSHES | {"Move exit": _move_exit},
        paints=PAINTS,
        save=lambda now, path: write_drawing(Drawing(now["free"], now["delayed"], now["start"], [*now["goals"]]), path),
        file_name="my_maze.txt",
        drying=lambda problem: problem.drying_time,
    )


def _walk(problem: Any, method: Any, **options: Any) -> Any:
    return method(problem.mazes[0], **_pick(problem, "max_steps", "delay_weight"), seed=0, **options)


def _effort(problem: Any, walker: Any) -> float:
    """The cost without the reward at the exit, beside which any gap would look small."""
    if isinstance(walker, slime_world.Walk):
        return walker.length
    walks = _walk(problem, walker.walks, repeats=WALKS)
    return float(np.median(walks.cost.to_numpy() + EXIT_REWARD * walks.solved.to_numpy()))


def _lost(problem: Any, walker: Any) -> str:
    lost = WALKS - _walk(problem, walker.walks, repeats=WALKS).solved.sum()
    return f"The best slime gets lost in {lost} of {WALKS} walks." if lost > WALKS / 2 else ""


def _move_exit(settings: Settings, stroke: Stroke) -> Settings:
    """Move the exit that is nearest to where the mouse went down."""
    nearest = min(settings["goals"], key=partial(math.dist, stroke[0]))
    return {"goals": tuple(_free_cell(settings, stroke) if goal == nearest else goal for goal in settings["goals"])}


# Soccer.

SCENE = [field.name for field in fields(soccer_world.Scene)]
WEIGHTS_AND_LATTICE = [field.name for field in fields(soccer_world.PathProblem) if field.name != "scene"]
GRIP = 1.0  # A press this many metres outside a disc still takes hold of it.


def soccer(problem: Any = None, **options: Any) -> Lab:
    """A lab on midfield, or on your own path problem, scene or file. Drag, add and remove what is on the pitch."""
    opening = Opening(soccer_world, problem, "midfield", options, *WEIGHTS_AND_LATTICE)
    problem = opening.load()
    part = ".scene" * isinstance(problem, soccer_world.PathProblem)
    problem = problem if part else soccer_world.PathProblem(check_type(problem, soccer_world.Scene))
    scene = _pick(problem.scene, *SCENE)

    def code(source: str, settings: Settings) -> str:
        known = {id(each): f"scene.obstacles[{place}]" for place, each in enumerate(scene["obstacles"])}
        obstacles = ", ".join(known.get(id(each)) or _call(each) for each in settings["obstacles"])
        patch = settings["delayed"] and _call(settings["delayed"])
        edits = f"obstacles=[{obstacles}], delayed={patch}, {_arguments(settings, 'start', 'target')}"
        return (
            f"from dataclasses import replace\nscene = {source}{part}\n"
            f"problem = soccer.PathProblem(replace(scene, {edits}), {_arguments(settings, *WEIGHTS_AND_LATTICE)})"
        )

    return opening.lab(
        _recipes(soccer_world, Paper="PATH_PAPER", Improved="PATH_IMPROVED"),
        code,
        scene,
        build=_path_problem,
        settings=scene | _pick(problem, *WEIGHTS_AND_LATTICE),
        sliders={
            "delay_weight": DELAY_WEIGHT,
            "length_weight": Slider("Length weight", 10.0, 1000.0, 10.0),
            "clearance_weight": Slider("Clearance weight", 0.0, 0.5, 0.002, lambda settings: settings["obstacles"]),
        },
        draw=_draw_pitch,
        line=lambda problem, path: path.points,
        exact=soccer_world.best_path,
        failure=lambda problem, path: "" if path.safe else "The best path runs through a defender.",
        tools={"Drag": _drag, "Add or remove a defender": _toggle_defender, "Draw the slow patch": _draw_patch},
        save=lambda settings, path: soccer_world.write(_path_problem(**settings).scene, path),
        file_name="my_scene.json",
    )


def _call(value: Any) -> str:
    names = [field.name for field in fields(value)]
    return f"soccer.{type(value).__name__}({_arguments(vars(value), *names)})"


def _path_problem(**settings: Any) -> Any:
    return soccer_world.PathProblem(soccer_world.Scene(**{name: settings.pop(name) for name in SCENE}), **settings)


def _draw_pitch(settings: Settings, ax: Axes) -> None:
    draw_ground(ax, _path_problem(**settings), lattice=True)
    draw_defenders(ax, settings["obstacles"])
    mark_ends(ax, None, [settings["target"]], "target")


def _defender_at(settings: Settings, point: Any) -> Any:
    def distance(defender: Any) -> Any:
        return math.dist(defender.position, point) - defender.radius

    return min((each for each in settings["obstacles"] if distance(each) <= GRIP), key=distance, default=None)


def _drag(settings: Settings, stroke: Stroke) -> Settings:
    """Move what was pressed. The two ends lie on top of the defenders, and those on top of the patch."""

    def moved(point: Any) -> Any:
        return tuple((point + stroke[-1] - stroke[0]).round(1).tolist())

    held, patch = _defender_at(settings, stroke[0]), settings["delayed"]
    if np.array_equal(stroke[0], stroke[-1]):
        return {}
    for end in "start", "target":
        if math.dist(settings[end], stroke[0]) <= (GRIP if held else 2 * GRIP):
            return {end: moved(settings[end])}
    if held:
        dragged = replace(held, position=moved(held.position))
        return {"obstacles": tuple(dragged if each is held else each for each in settings["obstacles"])}
    if patch and math.dist(patch.centre, stroke[0]) <= patch.radius + GRIP:
        return {"delayed": replace(patch, centre=moved(patch.centre))}
    return {}


def _toggle_defender(settings: Settings, stroke: Stroke) -> Settings:
    held = _defender_at(settings, stroke[0])
    others = tuple(each for each in settings["obstacles"] if each is not held)
    return {"obstacles": others if held else (*others, soccer_world.Obstacle(stroke[-1].round(1).tolist()))}


def _draw_patch(settings: Settings, stroke: Stroke) -> Settings:
    """Drag from the centre to the edge; a click removes the patch."""
    radius = round(math.dist(stroke[0], stroke[-1]), 1)
    return {"delayed": soccer_world.Patch(stroke[0].round(1).tolist(), radius) if radius >= GRIP / 2 else None}
