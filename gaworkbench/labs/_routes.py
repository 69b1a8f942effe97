"""The routes lab."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from gaworkbench import routes as world
from gaworkbench._files import FilePath
from gaworkbench._paths import Floats
from gaworkbench._roads import Edge, check_graph
from gaworkbench.ga import GA
from gaworkbench.labs.lab import Lab, expression, saved_path
from gaworkbench.labs.world import DELAY_WEIGHT, USUAL_DELAY_WEIGHT, Settings, Stroke, World
from gaworkbench.plot.networks import Drawing

if TYPE_CHECKING:
    import networkx as nx

REACH = 0.03  # How near the mouse must come to a road, as a part of the map's size.
MAX_PAPER_NODES = 200  # A larger map starts on the improved recipe.


def routes(
    problem: world.RouteProblem | nx.Graph | FilePath | None = None,
    *,
    population: int | None = None,
    mutation_rate: float | None = None,
    delay_weight: float | None = None,
    seed: int = 0,
    recipes: Mapping[str, GA] | None = None,
) -> Lab:
    """A lab on town58, or on your own problem, graph or saved map. With the mouse, delay roads and move the ends."""
    source, saved = problem, saved_path(problem)
    fixed: Settings
    if isinstance(problem, world.RouteProblem):
        graph, fixed = problem.graph, {"weight": problem.weight, "cost": problem.cost}
        settings = {name: getattr(problem, name) for name in ("start", "goal", "delayed", "delay_weight")}
    else:  # Not made into a problem, as its goal may be cut off.
        graph, fixed = world.read(saved) if saved else world.load("town58") if problem is None else problem, {}
        settings = _settings(graph)
    drawing = Drawing(graph, fixed.get("weight", "weight"))
    definition = World(
        build=partial(world.RouteProblem, graph, **fixed),
        settings=settings,
        recipes={"Paper": world.PAPER, "Improved": world.IMPROVED},
        recipe_code={"Paper": "routes.PAPER", "Improved": "routes.IMPROVED"},
        sliders={"delay_weight": DELAY_WEIGHT},
        draw=partial(_draw, drawing),
        line=lambda _, route: drawing.line(route.nodes),
        exact=None if fixed.get("cost") else world.dijkstra,
        exact_name="Dijkstra",
        tools={
            "Delay roads": partial(_toggle_roads, drawing),
            "Move start": partial(_move, drawing, "start"),
            "Move goal": partial(_move, drawing, "goal"),
        },
        code=partial(_code, source, graph),
        save=partial(_save, graph, fixed.get("weight", "weight")),
        file_name="my_roads.graphml",
        read=lambda path: settings,
        about=lambda settings: f"From {settings['start']} to {settings['goal']}.",
        undrawn=["delay_weight"],
    )
    given: Settings = {"population": population, "mutation_rate": mutation_rate, "delay_weight": delay_weight}
    return Lab(
        definition,
        recipe="Paper" if len(graph) <= MAX_PAPER_NODES else "Improved",
        seed=seed,
        recipes=recipes,
        saved=saved,
        **given,
    )


def _settings(graph: nx.Graph) -> dict[str, Any]:
    """What was saved with a graph. One without ends starts with its first and last nodes."""
    check_graph(graph)
    nodes = list(graph)
    usual = {"start": nodes[0], "goal": nodes[-1], "delayed": (), "delay_weight": USUAL_DELAY_WEIGHT}
    return {name: graph.graph.get(name, value) for name, value in usual.items()}


def _draw(drawing: Drawing, settings: Settings, ax: Axes) -> None:
    drawing.draw(ax, settings["start"], settings["goal"], settings["delayed"])


def _move(drawing: Drawing, end: str, settings: Settings, stroke: Stroke) -> Settings:
    distances = np.hypot(*((drawing.xy - stroke[-1]) * (1, drawing.aspect)).T)
    return {end: list(drawing.graph)[distances.argmin()]}


def _toggle_roads(drawing: Drawing, settings: Settings, stroke: Stroke) -> Settings:
    """Delay the roads under the stroke, both ways; or clear them, if the first is delayed already."""
    graph, roads = drawing.graph, _roads_under(drawing, stroke)
    touched = dict.fromkeys(way for u, v in roads for way in ((u, v), (v, u)) if graph.has_edge(*way))
    others = [edge for edge in settings["delayed"] if tuple(edge) not in touched]
    if roads and {roads[0], roads[0][::-1]} & set(map(tuple, settings["delayed"])):
        return {"delayed": tuple(others)}
    return {"delayed": (*others, *(touched if graph.is_directed() else roads))}


def _roads_under(drawing: Drawing, stroke: Stroke) -> list[Edge]:
    """The nearest road to each point. A drag along a road passes junctions, so there it takes no side streets."""
    edges = list(dict.fromkeys(drawing.graph.edges()))
    if not edges:
        return []
    scale = np.array([1, drawing.aspect])
    shapes = [drawing.road(*edge) * scale for edge in edges]
    owners = np.repeat(np.arange(len(edges)), [len(shape) - 1 for shape in shapes])
    tails, heads = (np.vstack([shape[part] for shape in shapes]) for part in (slice(-1), slice(1, None)))
    reach = REACH * np.ptp(drawing.xy * scale, axis=0).max()
    nearest, midway = [], []
    for point in stroke[:: len(stroke) // 500 + 1] * scale:
        distances = _distances(point, tails, heads)
        if distances.min() <= reach:
            nearest.append(owners[distances.argmin()])
            tail, head = shapes[nearest[-1]][[0, -1]]
            if min(np.hypot(*(point - tail)), np.hypot(*(point - head))) > np.hypot(*(head - tail)) / 3:
                midway.append(nearest[-1])
    return [edges[place] for place in dict.fromkeys(midway or nearest[:1])]


def _distances(point: Floats, tails: Floats, heads: Floats) -> Floats:
    spans = heads - tails
    along = ((point - tails) * spans).sum(axis=1) / (spans**2).sum(axis=1).clip(min=1e-300)
    return np.asarray(np.hypot(*(tails + along.clip(0, 1)[:, None] * spans - point).T))


def _code(source: Any, graph: nx.Graph, settings: Settings) -> str:
    changes = "".join(f"    {name}={_literal(value)!r},\n" for name, value in settings.items())
    if isinstance(source, world.RouteProblem):
        start = f"import dataclasses\n\nproblem = dataclasses.replace(\n    {expression(source)}"
    else:
        roads = 'routes.load("town58")' if source is None else expression(graph)
        start = f"\nproblem = routes.RouteProblem(\n    {roads}"
    return f"from gaworkbench import routes\n{start},\n{changes})"


def _literal(value: Any) -> Any:
    """A value that its repr gives back. Any other node is written as text, by which a problem also finds it."""
    if isinstance(value, tuple | list):
        return tuple(map(_literal, value))
    value = value.item() if isinstance(value, np.generic) else value
    return value if type(value) in (bool, int, float, str) else str(value)


def _save(roads: nx.Graph, weight: str, settings: Settings, path: Path) -> None:
    """Save the graph and not a problem, so that a map can be saved while its goal is cut off."""
    graph = roads.copy()
    graph.graph.update(settings)
    for *_, data in graph.edges(data=True):
        data["weight"] = data[weight]
    world.write(graph, path)
