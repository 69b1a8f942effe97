"""The labs of the four worlds.

Each takes a problem, a map, a file or nothing. Its options are those of `Lab`; with a file, any others go to the
world's `read`.
"""

from dataclasses import replace
from functools import partial
from inspect import signature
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
from gaworkbench._checks import NoRouteError, check_type
from gaworkbench.labs import mouse
from gaworkbench.labs.lab import Lab
from gaworkbench.labs.world import KNOBS, Settings, Slider, World, name_of, sliders_file
from gaworkbench.plot import networks
from gaworkbench.plot.cells import draw_cells, draw_maze
from gaworkbench.plot.pitches import draw_defenders, draw_ground
from gaworkbench.plot.style import mark_ends
from gaworkbench.slime.problem import BUMP_COST

DELAY_WEIGHT = Slider("Delay weight β", 1.0, 5.0, 0.05, lambda settings: settings["delayed"])
MUD_WEIGHT = DELAY_WEIGHT._replace(matters=lambda settings: settings["delayed"].any())
WALKS = 9  # One walk of a slime may be far luckier or unluckier than the next, so a lab shows the median of these.
MAX_CODE = 2000  # Characters. Code for a problem that is any longer is no help to a reader.


class Opening:
    """What is alike in every world: a problem is `kind(level, **rules)`, and the mouse edits some parts of the level.

    The lab's settings are those parts and the rules. `source` is the Python that gives the level, if there is any.
    """

    def __init__(self, module: Any, kind: Any, default: str, given: Any, options: dict[str, Any]) -> None:
        self.module, self.kind, self.options = module, kind, options
        self.name = module.__name__.rpartition(".")[2]
        part, *rules = signature(kind).parameters.values()
        self.defaults = {rule.name: rule.default for rule in rules}
        self.source = name_of(given)
        if given is None:
            given, self.source = module.load(default), f"{self.name}.load({default!r})"
        elif isinstance(given, str | PathLike):
            ours = {*signature(Lab).parameters, *KNOBS, *self.defaults} - {"weight"}  # The name of a column.
            reading = {name: options.pop(name) for name in sorted(options.keys() - ours)}
            self.source = f"{self.name}.read({_arguments(reading, fspath(given))})"
            try:
                given, options["saved"] = module.read(given, **reading), given
            except TypeError as error:
                raise ValueError(f"{error}. Nor is it one of this lab's {[*KNOBS, *self.defaults]}.") from error
        self.is_problem = isinstance(given, kind)
        self.level = getattr(given, part.name) if self.is_problem else given
        self.rules = _pick(given, *self.defaults) if self.is_problem else self.defaults.copy()
        self.extend(f".{part.name}" * self.is_problem)
        self.parts: dict[str, Any] = {}

    def extend(self, text: str) -> None:
        self.source = self.source and self.source + text

    def edited(self, settings: Settings) -> Any:
        return replace(self.level, **{name: settings[name] for name in self.parts}) if self.parts else self.level

    def build(self, **settings: Any) -> Any:
        return self.kind(self.edited(settings), **{name: settings[name] for name in self.rules})

    def code(self, settings: Settings) -> str:
        lines, edits = [f"level = {self.source}"], []
        for name in self.parts:
            value, original = settings[name], getattr(self.level, name)
            if not isinstance(value, np.ndarray):
                edits += [_arguments({name: value})] * (value != original)
            elif value.shape != original.shape:
                edits.append(f"{name}=lab.settings[{name!r}]")
            elif (value != original).any():
                changed = value != original
                edit = f"{name}{np.argwhere(changed).T.tolist()} = {value[changed].astype(int).tolist()}"
                lines += [f"{name} = level.{name}.copy()", edit]
                edits.append(f"{name}={name}")
        if edits:
            lines = ["from dataclasses import replace", *lines, f"level = replace(level, {', '.join(edits)})"]
        rules = _arguments({name: settings[name] for name in self.rules if settings[name] != self.defaults[name]})
        code = "\n".join([*lines, f"problem = {self.name}.{self.kind.__name__}(level{rules and ', '}{rules})"])
        code = code if self.source and len(code) < MAX_CODE else "problem = lab.problem"
        return f"from gaworkbench import {self.name}\n{code}"

    def lab(self, names: dict[str, str], **parts: Any) -> Lab:
        """`names` has the name that the world gives to each recipe, and `parts` are those of a `World`."""
        settings = self.parts | self.rules
        usual: dict[str, Any] = {
            "build": self.build,
            "recipes": {},
            "code": self.code,
            "save": lambda settings, path: self.module.write(self.edited(settings), path),
            # The map's own file wins over the sliders' file, as it may have been changed since.
            "read": lambda path: {name: settings[name] for name in settings.keys() & {"start", "goal"}},
        }
        parts = usual | parts
        parts["recipes"] = {label: getattr(self.module, name) for label, name in names.items()} | parts["recipes"]
        world = World(
            settings=settings,
            recipe_code={label: f"{self.name}.{name}" for label, name in names.items()} | parts.pop("recipe_code", {}),
            opener=f"labs.{self.name}(",
            undrawn=list(parts["sliders"]),
            **parts,
        )
        self.options.setdefault("paper", {"recipe": "Paper", "delay_weight": 1.5})
        return Lab(world, **self.options)


def _recipes(is_large: bool) -> dict[str, str]:
    """A map too large for the paper's recipe starts on ours."""
    return {label: label.upper() for label in sorted(("Paper", "Improved"), reverse=not is_large)}


def _pick(value: Any, *names: str) -> dict[str, Any]:
    return {name: getattr(value, name) for name in names}


def _arguments(named: Settings, *first: Any) -> str:
    return ", ".join([*map(_literal, first), *(f"{name}={_literal(value)}" for name, value in named.items())])


def _literal(value: Any) -> str:
    """Python for a value. Any other kind of node is written as text, by which a problem also finds it."""
    if isinstance(value, tuple | list | set | range | np.ndarray):
        return f"({_arguments({}, *value)}{',' * (len(value) == 1)})"
    if isinstance(value, soccer_world.Obstacle | soccer_world.Patch):
        return f"soccer.{type(value).__name__}({_arguments(_pick(value, *signature(type(value)).parameters))})"
    if callable(value):
        return name_of(value) or "lab.problem.cost"
    value = value.item() if isinstance(value, np.generic) else value
    return repr(value if isinstance(value, int | float | dict | None) else str(value))


def routes(problem: Any = None, **options: Any) -> Lab:
    """A lab on town58, or on your own problem, graph or file. With the mouse, delay roads and move the ends."""
    options.setdefault("reported", "Lee (2009) shows one run, on a map that is lost. It found Dijkstra's route.")
    opening = Opening(route_world, route_world.RouteProblem, "town58", problem, options)
    graph, rules = opening.level, opening.rules
    drawing = networks.Drawing(graph, rules["weight"])
    saved = ["start", "goal", "delayed", "delay_weight"]
    # A command line gives the node 12 as "12".
    options |= {end: node for end in ("start", "goal") for node in graph if options.get(end) == str(node)}
    if not opening.is_problem:
        rules |= {"start": next(iter(graph)), "goal": [*graph][-1]}
        rules |= {name: graph.graph[name] for name in saved if name in graph.graph}

    def save(settings: Settings, path: Path) -> None:
        """Save the graph and not a problem, so that a map can be saved while its goal is cut off."""
        copy = graph.copy()
        copy.graph.update({name: settings[name] for name in saved})
        for *_, data in copy.edges(data=True):
            data["weight"] = data[drawing.weight]
        route_world.write(copy, path)

    return opening.lab(
        _recipes(len(graph) > 200),
        sliders={"delay_weight": DELAY_WEIGHT},
        draw=lambda settings, ax: drawing.draw(ax, settings["start"], settings["goal"], settings["delayed"]),
        line=lambda _, route: drawing.line(route.nodes),
        exact=None if rules["cost"] else route_world.dijkstra,
        exact_name="Dijkstra",
        tools=mouse.road_tools(drawing),
        save=save,
        file_name="my_roads.graphml",
        about=lambda settings: f"From {settings['start']} to {settings['goal']}. ",
    )


def grids(problem: Any = None, **options: Any) -> Lab:
    """A lab on a marsh, or on your own problem, grid or file. With the mouse, paint walls and mud and move the ends."""
    opening = Opening(grid_world, grid_world.GridProblem, "marsh40", problem, options)
    grid = check_type(opening.level, grid_world.Grid)
    start, goal = grid.ends()
    marked = {"start": start, "goal": goal, "delayed": grid.delayed, "delay_weight": grid.delay_weight or 1.5}
    # A grid holds all the rules itself, and so can be saved while its goal is walled off.
    opening.parts, opening.rules = {"free": grid.free} | (opening.rules if opening.is_problem else marked), {}

    def draw(settings: Settings, ax: Axes) -> None:
        draw_cells(ax, settings["free"], settings["delayed"], grid.costs)
        mark_ends(ax, settings["start"], [settings["goal"]])

    return opening.lab(
        _recipes(grid.free.size > 100**2),
        # With its heuristic H-GAP mostly arrives in generation 0. Without it there is evolution to watch.
        recipes={"No heuristic": grid_world.PAPER.replace(encoding=grid_world.move_strings(bias=0))},
        recipe_code={"No heuristic": "grids.PAPER.replace(encoding=grids.move_strings(bias=0))"},
        sliders={"delay_weight": MUD_WEIGHT},
        draw=draw,
        line=lambda problem, path: path.points,
        exact=grid_world.astar,
        exact_name="A*",
        failure=lambda problem, path: "" if path.reaches_goal else "No walk has reached the goal.",
        tools=mouse.GRID_TOOLS,
        paints=mouse.PAINTS,
        file_name="my_grid.txt",
    )


def slime(problem: Any = None, **options: Any) -> Lab:
    """A lab on the marsh, or on your own problem, maze or file. Of several mazes it shows and edits the first."""
    options.setdefault(
        "reported", "The blog (2010) reports the shortest walk on each of two mazes, after 100 generations."
    )
    begin, drawn = partial(Opening, slime_world, slime_world.MazeProblem, "marsh"), None
    try:
        opening = begin(problem, options)
    except NoRouteError:  # No Maze has its exit walled off, but a lab can save such a drawing.
        if not sliders_file(Path(problem).expanduser()).exists():
            raise
        opening, drawn = begin(None, options | {"saved": problem}), read_drawing(problem)
    maze, *others = opening.level if opening.is_problem else [check_type(opening.level, slime_world.Maze)]
    opening.level, opening.parts = maze, _pick(maze, "walls", "delayed", "start", "goals")
    opening.extend("[0]" * opening.is_problem)
    if drawn:
        opening.parts = {"walls": ~drawn.free, "delayed": drawn.mud} | _pick(drawn, "start", "goals")
    if drawn or others:
        opening.source = ""
        opening.kind = lambda first, **rules: slime_world.MazeProblem([first, *others], **rules)
    has_more_mud = any(each.delayed.any() for each in others)
    return opening.lab(
        {"Paper": "PAPER", "Lamarckian": "LAMARCKIAN", "Improved": "IMPROVED"},
        sliders={
            "delay_weight": MUD_WEIGHT._replace(matters=None) if has_more_mud else MUD_WEIGHT,
            "drying_time": Slider("Drying time", 0, 200, 1),
        },
        draw=lambda now, ax: draw_maze(ax, now["walls"], now["delayed"], now["start"], now["goals"]),
        typical=lambda problem, agent: sorted((_walk(problem, agent, n) for n in range(WALKS)), key=_rank)[WALKS // 2],
        line=lambda problem, each: (_walk(problem, each, 0) if hasattr(each, "walk") else each).cells,
        exact=lambda problem: slime_world.shortest_walk(problem.mazes[0], delay_weight=problem.delay_weight),
        exact_name="shortest walk",
        # Without the exit's reward, beside which any gap looks small.
        cost=lambda problem, walk: walk.length + BUMP_COST * walk.bumps,
        cost_name=f"Moves + {BUMP_COST} × bumps (median of {WALKS} walks)",
        failure=lambda problem, walk: "" if walk.solved else f"The best slime is lost in most of {WALKS} walks.",
        tools=mouse.MAZE_TOOLS,
        paints=mouse.PAINTS,
        save=lambda now, path: write_drawing(
            Drawing(~now["walls"], now["delayed"], now["start"], [*now["goals"]]), path
        ),
        file_name="my_maze.txt",
        drying=lambda problem: problem.drying_time,
    )


def _walk(problem: Any, agent: Any, seed: int) -> Any:
    return agent.walk(problem.mazes[0], seed=seed, **_pick(problem, "max_steps", "delay_weight"))


def _rank(walk: Any) -> tuple[bool, float]:
    return not walk.solved, walk.cost


def soccer(problem: Any = None, **options: Any) -> Lab:
    """A lab on midfield, or on your own path problem, scene or file. Drag, add and remove what is on the pitch."""
    options.setdefault("reported", "Zhou and Wen (2017) report that fitness levels off by generation 300.")
    opening = Opening(soccer_world, soccer_world.PathProblem, "midfield", problem, options)
    opening.parts = _pick(check_type(opening.level, soccer_world.Scene), "start", "target", "obstacles", "delayed")

    def draw(settings: Settings, ax: Axes) -> None:
        draw_ground(ax, opening.build(**settings), lattice=True)
        draw_defenders(ax, settings["obstacles"])
        mark_ends(ax, None, [settings["target"]], "target")

    return opening.lab(
        {"Paper": "PATH_PAPER", "Improved": "PATH_IMPROVED"},
        sliders={
            "delay_weight": DELAY_WEIGHT,
            "length_weight": Slider("Length weight", 10.0, 1000.0, 10.0),
            "clearance_weight": Slider("Clearance weight", 0.0, 0.5, 0.002, lambda settings: settings["obstacles"]),
        },
        draw=draw,
        line=lambda problem, path: path.points,
        exact=soccer_world.best_path,
        failure=lambda problem, path: "" if path.safe else "The best path runs through a defender.",
        tools=mouse.PITCH_TOOLS,
        file_name="my_scene.json",
    )
