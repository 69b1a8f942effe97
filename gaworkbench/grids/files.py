"""Maps in and out of files."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gaworkbench._cells.drawings import Drawing
from gaworkbench._cells.files import Walls, read_drawing, write_drawing
from gaworkbench._cells.masks import Cell, check_cell
from gaworkbench._checks import check_type
from gaworkbench._files import FilePath, TableSource, bundled_file, check_file, parse_numbers, read_cells, source_name
from gaworkbench.grids.problem import Grid, GridProblem


def read(
    path: TableSource,
    *,
    threshold: float | None = None,
    walls: Walls | None = None,
    labels: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    layer: str | None = None,
    costs: Mapping[str, float] | None = None,
) -> Grid:
    """Read a Tiled level, a Moving AI .map file, a text drawing, an image, a CSV or .xlsx table, or a DataFrame.

    A drawing has # for walls, . or a space for floor, ~ for mud, and may mark the start S and the goal G.

    Parameters
    ----------
    threshold : float, optional
        For images, a pixel a cell: what is darker than this is wall, from 0 (black) to 1 (white). By default 0.5, or
        halfway through the picture's own range if all of it lies on one side of that.
    walls : value or list of values, optional
        Which values of a table, or which tiles of a level, are walls. All others are floor. Without it a table holds
        0 for floor and 1 for wall.
    layer : str, optional
        For levels: the layer whose tiles or shapes are walls. With neither this nor `walls`, the walls are the tiles
        with a true `collides` property or a collision shape, on any layer.
    costs : dict, optional
        For levels: the cost of the cells on each of these layers, such as {"Mud": 2}. It wins over a tile's own
        `cost` property.
    labels : bool, optional
        For tables: whether a first row or column that might be labels, such as 0, 1, 2 or A, B, C, is.
    encoding : str, optional
        Such as "cp949" or "gbk", if the file is neither UTF-8 nor marked as UTF-16.
    separator, sheet : str, optional
        For tables, if the file leaves them in doubt.

    Examples
    --------
    >>> file = getfixture("tmp_path") / "sketch.txt"
    >>> _ = file.write_text("S.#.\\n.~~G\\n")
    >>> read(file)
    Grid(4 x 2, 7 free cells, 2 slow, start=(0, 0), goal=(3, 1))
    """
    free, mud, start, goals, terrain, points, beta = read_drawing(
        path, threshold, walls, labels, encoding, separator, sheet, layer, costs
    )
    if len(goals) > 1 and not points:  # A level keeps its several goals among its points.
        raise ValueError(
            f"{source_name(path)} marks {len(goals):,} goals, such as {goals[0]} and {goals[1]}. Keep one."
        )
    return Grid(free, mud, start, goals[0] if len(goals) == 1 else None, terrain, points, beta)


def load(name: str) -> Grid:
    """A world that comes with the package: "world20", "world50", "world100", "marsh40", "rooms41" or "maze31".

    Examples
    --------
    >>> load("world20").width
    20
    """
    return read(bundled_file("grids/*.txt", name, "world", "grids.read"))


def write(
    world: Grid | GridProblem,
    path: FilePath,
    *,
    paths: Mapping[str, Any] | None = None,
    level: FilePath | None = None,
    encoding: str | None = None,
) -> None:
    """Save a grid or a problem as a Tiled level (.tmx or .tmj) or as a text drawing.

    `read` gives back its walls, mud, terrain, points and ends, and from a level also its β. A level that was made or
    changed elsewhere is never replaced.

    Parameters
    ----------
    paths : dict, optional
        For levels: paths, tours or lists of cells, by name. Each becomes a polyline in pixels, on a layer "Paths".
    level : path, optional
        The level that the grid was read from. It is copied whole, in its own format, and gains only that layer.
    encoding : str, optional
        That of `level`, if it is not UTF-8.
    """
    grid: Any = world.grid if isinstance(world, GridProblem) else world
    check_type(grid, Grid)
    if not isinstance(paths, Mapping | None):
        raise ValueError(f"paths gives each path a name, as in {{'patrol': tour}}, but got {type(paths).__name__}.")
    lines = {name: _cells_of(f"paths[{name!r}]", each, grid) for name, each in (paths or {}).items()}
    goals = [world.goal] if world.goal else []
    drawing = Drawing(grid.free, world.delayed, world.start, goals, grid.costs, grid.points, world.delay_weight)
    write_drawing(drawing, path, paths=lines, level=level, encoding=encoding)


def _cells_of(name: str, way: Any, grid: Grid) -> list[Cell]:
    cells = way.points if hasattr(way, "points") else getattr(way, "path", way)
    if not isinstance(cells, list | tuple | np.ndarray) or not len(cells):
        raise ValueError(f"{name} is a path, a tour or a list of cells, such as result.best, but got {way!r:.60}.")
    return [check_cell(name, cell, grid.free) for cell in cells]


# The scenario files of the Moving AI benchmarks (Sturtevant, 2012).

COLUMNS = "bucket, map, width, height, start x, start y, goal x, goal y, length"
MAX_BYTES = 2**24  # Some 300,000 queries.
QUERY = re.compile(r"(\d{1,9})\s++([^\t]{1,300}?)" + r"\s++(\d{1,9})" * 6 + r"\s++(\S+)(?:\t\D.*)?")


class Query(NamedTuple):
    """A row of a scenario file. `length` is the published optimum, and infinite if there is no path.

    `width` and `height` are those of the map that it was made for.
    """

    start: Cell
    goal: Cell
    length: float
    bucket: int
    map_name: str
    width: int
    height: int


def read_scenarios(path: FilePath, *, encoding: str | None = None, decimal: str | None = None) -> list[Query]:
    """Read the queries of a Moving AI .scen file, each with its `start`, `goal` and optimal `length`.

    These files write 0 for the length where there is no path; such a query gets `math.inf` here. A title above the
    rows and a citation below them are passed over.

    Parameters
    ----------
    encoding : str, optional
        Such as "cp949", if the file is neither UTF-8 nor marked as UTF-16.
    decimal : "." or ",", optional
        The decimal mark, if the lengths leave it in doubt.
    """
    name = Path(path).name
    table = read_cells(check_file(path, MAX_BYTES), encoding=encoding)
    lines = ["\t".join(cells).strip() for cells in table.to_numpy().tolist()]
    places = [i for i, line in enumerate(lines) if re.search(r"^\d+($|\s.*\.map)|(\s\d+){5}", line)]
    if not places:
        if lines and lines[0].lower().startswith("version"):
            return []
        raise ValueError(f"{name} holds no queries. After a line 'version 1', each row is: {COLUMNS}.")

    def where(row: int) -> str:
        return f"{name}, line {table.index[places[0] + row]}"

    rows = []
    for row, line in enumerate(lines[places[0] : places[-1] + 1]):
        fields = QUERY.fullmatch(line)
        if not fields:
            raise ValueError(f"{where(row)}: a query is {COLUMNS}, none negative, but found {line.split()!r:.200}.")
        rows.append(fields.groups())
    queries = []
    for row, length in enumerate(parse_numbers([fields[8] for fields in rows], where, decimal).tolist()):
        bucket, file, *numbers, _ = rows[row]
        width, height, x, y, goal_x, goal_y = map(int, numbers)
        if max(x, goal_x) >= width or max(y, goal_y) >= height or length < 0:
            raise ValueError(f"{where(row)}: an end is off its {width} x {height} map, or the length is negative.")
        start, goal = (x, y), (goal_x, goal_y)
        map_name = re.split(r"[/\\]", file)[-1]  # The folder is the one on its maker's machine.
        length = math.inf if length == 0 and start != goal else length
        queries.append(Query(start, goal, length, int(bucket), map_name, width, height))
    return queries
