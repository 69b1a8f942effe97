"""What the mouse does in the labs of the four worlds. A tool takes the settings and a stroke, and returns changes."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gaworkbench._cells.masks import Cell, Mask
from gaworkbench.labs.world import Settings, Stroke
from gaworkbench.plot.networks import Drawing
from gaworkbench.plot.style import DELAYED
from gaworkbench.soccer.problem import Obstacle, Patch

REACH = 0.03  # How near the mouse must come to a road, as a part of the map's size.
GRIP = 1.0  # A press this many metres outside a disc still takes hold of it.

# On roads.


def road_tools(drawing: Drawing) -> dict[str, Any]:
    ends = {f"Move {end}": partial(_move_end, drawing, end) for end in ("start", "goal")}
    return {"Delay roads": partial(_toggle_roads, drawing)} | ends


def _move_end(drawing: Drawing, end: str, settings: Settings, stroke: Stroke) -> Settings:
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


def _roads_under(drawing: Drawing, stroke: Stroke) -> list[Any]:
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


# On cells. A grid's settings have `free` and a `goal`, and a maze's have `walls` and `goals`.


def _free(settings: Settings) -> Any:
    return settings["free"] if "free" in settings else ~settings["walls"]


def _painted(settings: Settings, free: Mask, delayed: Mask) -> Settings:
    return {"delayed": delayed & free} | ({"free": free} if "free" in settings else {"walls": ~free})


def _paint_wall(settings: Settings, stroke: Stroke) -> Settings:
    covered = _cells_under(settings, stroke)
    for x, y in (settings["start"], *(settings.get("goals") or [settings["goal"]])):
        covered[y, x] = False
    return _painted(settings, _free(settings) & ~covered, settings["delayed"])


def _paint_mud(settings: Settings, stroke: Stroke) -> Settings:
    return _painted(settings, _free(settings), settings["delayed"] | _cells_under(settings, stroke))


def _erase(settings: Settings, stroke: Stroke) -> Settings:
    covered = _cells_under(settings, stroke)
    return _painted(settings, _free(settings) | covered, settings["delayed"] & ~covered)


def _cells_under(settings: Settings, stroke: Stroke) -> Mask:
    """On a large map the brush is wider than a cell, so that it shows."""
    covered = np.zeros_like(settings["delayed"])
    reach = max(covered.shape) // 150
    for x, y in np.rint(stroke).astype(int):
        if min(x, y) >= 0:
            covered[max(0, y - reach) : y + reach + 1, max(0, x - reach) : x + reach + 1] = True
    return np.asarray(covered)


def _free_cell(settings: Settings, stroke: Stroke) -> Cell:
    """The cell nearest to where a stroke ended, unless it is a wall."""
    free = _free(settings)
    x, y = np.clip(np.rint(stroke[-1]) + 1, 1, free.T.shape).astype(int) - 1
    if not free[y, x]:
        raise ValueError(f"({x}, {y}) is a wall. Choose a free cell, or erase the wall first.")
    return int(x), int(y)


def _move_exit(settings: Settings, stroke: Stroke) -> Settings:
    """Move the exit that is nearest to where the mouse went down."""
    nearest = min(settings["goals"], key=partial(math.dist, stroke[0]))
    return {"goals": tuple(_free_cell(settings, stroke) if goal == nearest else goal for goal in settings["goals"])}


PAINTS = {"Paint wall": "#444444", "Paint mud": DELAYED, "Erase": "white"}
_BRUSHES: dict[str, Any] = {
    "Paint wall": _paint_wall,
    "Paint mud": _paint_mud,
    "Erase": _erase,
    "Move start": lambda settings, stroke: {"start": _free_cell(settings, stroke)},
}
GRID_TOOLS = _BRUSHES | {"Move goal": lambda settings, stroke: {"goal": _free_cell(settings, stroke)}}
MAZE_TOOLS = _BRUSHES | {"Move exit": _move_exit}

# On the pitch.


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
    return {"obstacles": others if held else (*others, Obstacle(stroke[-1].round(1).tolist()))}


def _draw_patch(settings: Settings, stroke: Stroke) -> Settings:
    """Drag from the centre to the edge; a click removes the patch."""
    radius = round(math.dist(stroke[0], stroke[-1]), 1)
    return {"delayed": Patch(stroke[0].round(1).tolist(), radius) if radius >= GRIP / 2 else None}


PITCH_TOOLS = {"Drag": _drag, "Add or remove a defender": _toggle_defender, "Draw the slow patch": _draw_patch}
