"""The mouse on a map of cells. The settings hold the masks `free` and `delayed`, a `start`, and a `goal` or `goals`."""

import numpy as np

from gaworkbench._cells.masks import Cell, Mask
from gaworkbench.labs.world import Settings, Stroke, Tool
from gaworkbench.plot.style import DELAYED


def paint_wall(settings: Settings, stroke: Stroke) -> Settings:
    covered = _cells_under(settings, stroke)
    for x, y in (settings["start"], *(settings.get("goals") or [settings["goal"]])):
        covered[y, x] = False
    return {"free": settings["free"] & ~covered, "delayed": settings["delayed"] & ~covered}


def paint_mud(settings: Settings, stroke: Stroke) -> Settings:
    return {"delayed": settings["delayed"] | (_cells_under(settings, stroke) & settings["free"])}


def erase(settings: Settings, stroke: Stroke) -> Settings:
    covered = _cells_under(settings, stroke)
    return {"free": settings["free"] | covered, "delayed": settings["delayed"] & ~covered}


def free_cell(settings: Settings, stroke: Stroke) -> Cell:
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
    for x, y in np.unique(np.rint(stroke).astype(int), axis=0).tolist():
        if 0 <= x < width and 0 <= y < height:
            covered[max(0, y - reach) : y + reach + 1, max(0, x - reach) : x + reach + 1] = True
    return covered


PAINTS = {"Paint wall": "#444444", "Paint mud": DELAYED, "Erase": "white"}
BRUSHES: dict[str, Tool] = {
    "Paint wall": paint_wall,
    "Paint mud": paint_mud,
    "Erase": erase,
    "Move start": lambda settings, stroke: {"start": free_cell(settings, stroke)},
}
