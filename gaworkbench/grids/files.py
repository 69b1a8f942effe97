"""Maps in and out of files."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from gaworkbench._cells.drawings import Drawing
from gaworkbench._cells.files import ONE, read_drawing, write_drawing
from gaworkbench._cells.masks import Cell
from gaworkbench._cells.sheets import Walls
from gaworkbench._checks import check_type
from gaworkbench._files import FilePath, bundled_file, check_file, parse_numbers, read_rows
from gaworkbench.grids.problem import Grid, GridProblem


def read(
    path: FilePath,
    *,
    threshold: float = 0.5,
    walls: Walls = ONE,
    labels: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    layer: str | None = None,
) -> Grid:
    """Read a Tiled level, a Moving AI .map file, a text drawing, an image, or a CSV or .xlsx table.

    A drawing has # for walls, . or a space for floor, ~ for mud, and may mark the start S and the goal G.

    Parameters
    ----------
    threshold : float
        For images, a pixel a cell: what is darker than this is wall, from 0 (black) to 1 (white).
    walls : value or list of values
        Which values of a table, or which tiles of a level, are walls. All others are floor.
    layer : str, optional
        For levels: the layer whose tiles are walls. With neither this nor `walls`, the walls are the tiles with a true
        `collides` property, on any layer.
    labels : bool, optional
        For tables: whether a first row or column that counts 0, 1, 2, ... only numbers the cells.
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
    free, mud, start, goals = read_drawing(path, threshold, walls, labels, encoding, separator, sheet, layer)
    if len(goals) > 1:
        raise ValueError(
            f"{Path(path).name} marks {len(goals):,} goals, the first two at {goals[0]} and {goals[1]}. Keep one."
        )
    return Grid(free, mud, start, goals[0] if goals else None)


def load(name: str) -> Grid:
    """A world that comes with the package: "world20", "world50", "world100", "marsh40", "rooms41" or "maze31".

    Examples
    --------
    >>> load("world20").width
    20
    """
    return read(bundled_file("grids/*.txt", name, "world", "grids.read"))


def write(world: Grid | GridProblem, path: FilePath) -> None:
    """Save a grid or a problem as a text drawing, which `read` gives back with its walls, mud and ends."""
    if isinstance(world, GridProblem):
        world = Grid(world.grid.free, world.delayed, world.start, world.goal)
    check_type(world, Grid)
    write_drawing(Drawing(world.free, world.delayed, world.start, [world.goal] if world.goal else []), path)


# The scenario files of the Moving AI benchmarks (Sturtevant, 2012).

COLUMNS = "bucket, map, width, height, start x, start y, goal x, goal y, length"
MAX_BYTES = 2**24  # Some 300,000 queries. Reading takes about 35 times as much memory.


class _Row(NamedTuple):
    start: Cell
    goal: Cell
    length: float
    bucket: int
    map_name: str


class Query(_Row):
    """A row of a scenario file. `length` is the published optimum, and infinite if there is no path.

    `width` and `height` are those of the map that it was made for. They are no part of the tuple.
    """

    width = height = 0

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, width={self.width}, height={self.height})"


def read_scenarios(path: FilePath, *, encoding: str | None = None, decimal: str | None = None) -> list[Query]:
    """Read the queries of a Moving AI .scen file, each with its `start`, `goal` and optimal `length`.

    These files write 0 for the length where there is no path; such a query gets `math.inf` here. A title above the
    rows and notes below them are passed over.

    Parameters
    ----------
    encoding : str, optional
        Such as "cp949", if the file is neither UTF-8 nor marked as UTF-16.
    decimal : "." or ",", optional
        The decimal mark, if the lengths leave it in doubt.
    """
    name = Path(path).name
    if check_file(path).stat().st_size > MAX_BYTES:
        raise ValueError(f"{name} passes the limit of 16 MiB for a scenario file. Split it.")
    rows = [(line, cells if len(cells) > 1 else cells[0].split()) for line, cells in read_rows(path, encoding=encoding)]
    places = [i for i, (_, cells) in enumerate(rows) if _is_query(cells)]
    if not places:
        if rows and rows[0][1][0].lower().startswith("version"):
            return []
        raise ValueError(f"{name} holds no queries. After a line 'version 1', each row is: {COLUMNS}.")
    rows = rows[places[0] : places[-1] + 1]
    for line, cells in rows:
        if len(cells) < 9:
            raise ValueError(f"{name}, line {line} has {len(cells)} fields, but a query has 9: {COLUMNS}.")
        while len(cells) > 9 and not cells[2].isdecimal():  # A map's name with spaces, in a file split at spaces.
            cells[1:3] = [" ".join(cells[1:3])]
    lengths = parse_numbers([cells[8] for _, cells in rows], lambda i: f"{name}, line {rows[i][0]}", decimal)
    return [
        _query(cells, length, f"{name}, line {line}")
        for (line, cells), length in zip(rows, lengths.tolist(), strict=True)
    ]


def _is_query(cells: list[str]) -> bool:
    """Whether this is a query, or what is left of one, and not a note."""
    begins_as_one = cells[0].isdecimal() and (len(cells) == 1 or ".map" in cells[1].lower())
    return begins_as_one or sum(map(str.isdecimal, cells)) >= 5


def _query(cells: list[str], length: float, where: str) -> Query:
    numbers = [cells[0], *cells[2:8]]
    for number in numbers:
        if not re.fullmatch(r"\d{1,9}", number):
            raise ValueError(
                f"{where}: expected a whole number from 0, but found {number[:20]!r}. A row is: {COLUMNS}."
            )
    if any(cell.isdecimal() for cell in cells[9:10]) and cells[8].isdecimal():
        raise ValueError(f"{where} has {len(cells)} fields, as if a decimal comma had split the length. Use a point.")
    bucket, width, height, x, y, goal_x, goal_y = map(int, numbers)
    if max(x, goal_x) >= width or max(y, goal_y) >= height:
        raise ValueError(
            f"{where}: {(x, y)} or {(goal_x, goal_y)} is off its {width} x {height} map. A row is: {COLUMNS}."
        )
    if length < 0:
        raise ValueError(f"{where}: a length is 0 or more, but found {length:g}.")
    has_no_path = length == 0 and (x, y) != (goal_x, goal_y)
    map_name = re.split(r"[/\\]", cells[1])[-1]  # The folder is the one on its maker's machine.
    query = Query((x, y), (goal_x, goal_y), math.inf if has_no_path else length, bucket, map_name)
    query.width, query.height = width, height
    return query
