"""Maps in and out of files."""

import re
from pathlib import Path

import numpy as np

from gaworkbench._engine import check_number
from gaworkbench._files import FilePath, bundled, check_file, read_rows, read_text
from gaworkbench.grids import _images, _movingai
from gaworkbench.grids._drawing import Drawing, format_drawing, last_row, parse_drawing
from gaworkbench.grids._problem import GridProblem, check_grid
from gaworkbench.grids._sheets import Walls, parse_sheet
from gaworkbench.grids._world import MAX_SIDE, Grid, Mask

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")
OTHER_FILES = {
    ".scen": "holds queries, not a map. Use grids.read_scenarios.",
    ".yaml": "describes a map, and its line 'image:' names the picture. Read that file.",
    ".xls": "is a workbook in an old format. Save it as .xlsx or .csv.",
    ".ods": "is not a workbook that we can read. Save it as .xlsx or .csv.",
}
_TABLE_ROW = re.compile(r".*[,;\t].*|[-+]?\d[\d.e+-]*( +[-+]?\d[\d.e+-]*)+")


def read(
    path: FilePath,
    *,
    threshold: float = 0.5,
    walls: Walls = 1,
    labels: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
) -> Grid:
    """Read a Moving AI .map file, a text drawing, an image, or a CSV or .xlsx table.

    A drawing has # for walls, . or a space for floor, ~ for mud, and may mark the start S and the goal G.

    Parameters
    ----------
    threshold : float
        For images, a pixel a cell: what is darker than this is wall, from 0 (black) to 1 (white).
    walls : value or list of values
        For tables: which values are walls. All others are floor.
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
    free, mud, start, goals = read_drawing(
        path, threshold=threshold, walls=walls, labels=labels, encoding=encoding, separator=separator, sheet=sheet
    )
    if len(goals) > 1:
        raise ValueError(
            f"{Path(path).name} marks {len(goals):,} goals, the first two at {goals[0]} and {goals[1]}. Keep one."
        )
    return Grid(free, mud, start, goals[0] if goals else None)


def read_drawing(
    path: FilePath,
    *,
    threshold: float = 0.5,
    walls: Walls = 1,
    labels: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
) -> Drawing:
    """As `read`, but with any number of goals."""
    path = check_file(path)
    name, suffix = path.name, path.suffix.lower()
    walls = walls.tolist() if isinstance(walls, np.ndarray | np.generic) else walls
    if suffix in OTHER_FILES:
        raise ValueError(f"{name} {OTHER_FILES[suffix]}")
    if suffix in _images.SUFFIXES:
        if walls != 1:
            raise ValueError(f"walls= is for tables, but {name} is an image. Use threshold= to say what is dark.")
        return _unmarked(_images.read_image(path, _check_threshold(threshold)))
    if threshold != 0.5:
        raise ValueError(f"threshold= is for images, but {name} does not end in {', '.join(_images.SUFFIXES)}.")
    if suffix not in TABLE_SUFFIXES and separator is None:
        text = read_text(path, encoding)
        if len(text) > 8 * MAX_SIDE**2 or text.count("\n") > 8 * MAX_SIDE:  # Room for separators and blank lines.
            raise ValueError(f"{name} is too long for a map within the limit of {MAX_SIDE:,} x {MAX_SIDE:,} cells.")
        is_moving_ai = _movingai.has_header(text)
        if is_moving_ai or not _TABLE_ROW.fullmatch(last_row(text).strip()):
            if walls != 1:
                raise ValueError(f"walls= is for tables, but {name} is drawn in symbols whose meaning is fixed.")
            return _unmarked(_movingai.parse_map(text, name)) if is_moving_ai else parse_drawing(text, name)
    return parse_sheet(read_rows(path, encoding=encoding, separator=separator, sheet=sheet), name, walls, labels)


def load(name: str) -> Grid:
    """A world that comes with the package: "world20", "world50", "world100", "marsh40", "rooms41" or "maze31".

    Examples
    --------
    >>> load("world20").width
    20
    """
    files = {file.stem: file for file in sorted((bundled("data") / "grids").glob("*.txt"))}
    if name not in files:
        raise ValueError(f"There is no world {name!r}. Choose from {', '.join(files)}, or use grids.read for a file.")
    return read(files[name])


def write(world: Grid | GridProblem, path: FilePath) -> None:
    """Save a grid or a problem as a text drawing, which `read` gives back with its walls, mud and ends."""
    if isinstance(world, GridProblem):
        world = Grid(world.grid.free, world.delayed, world.start, world.goal)
    check_grid(world)
    write_drawing(Drawing(world.free, world.delayed, world.start, [world.goal] if world.goal else []), path)


def write_drawing(drawing: Drawing, path: FilePath) -> None:
    """Save a drawing under a name that `read` will take for one."""
    path = Path(path).expanduser()
    if path.suffix.lower() in (*_images.SUFFIXES, *TABLE_SUFFIXES, *OTHER_FILES, ".map"):
        raise ValueError(f"A map is saved as a text drawing, which {path.name} would not be. End the name in .txt.")
    if drawing.start in drawing.goals:
        raise ValueError(f"A drawing cannot mark {drawing.start} as both start and goal. Move one of them.")
    try:
        path.write_text(format_drawing(drawing), encoding="utf-8")
    except OSError as error:
        raise ValueError(f"{path} cannot be written: {error.strerror}. Choose another folder or name.") from None


def _unmarked(free: Mask) -> Drawing:
    return Drawing(free, np.zeros_like(free), None, [])


def _check_threshold(value: float) -> float:
    threshold = check_number("threshold", value, least=0)
    if threshold > 1:
        hint = f" For the grey level {threshold:g} of 255, pass threshold={threshold / 255:.3f}." * (threshold <= 255)
        raise ValueError(f"threshold is a brightness from 0 (black) to 1 (white), but got {threshold:g}.{hint}")
    return threshold
