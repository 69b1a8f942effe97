"""Where mazes come from: files and generators."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.random import Generator

from gaworkbench._cells.drawings import Drawing, from_symbols
from gaworkbench._cells.files import IMAGE_SUFFIXES, OTHER_FILES, TABLE_SUFFIXES, read_drawing, write_drawing
from gaworkbench._cells.masks import Cell, Mask, carve_maze, check_size
from gaworkbench._checks import check_count, check_seed, check_type
from gaworkbench._files import FilePath, bundled_file, check_file, read_text
from gaworkbench.slime.problem import Maze

# Micromouse contest files, whose walls lie between the cells.

POST = "[o+]"
MAX_GAPS = 2  # In the top or the bottom wall: a way in and a way out.
_POSTS = re.compile(rf"^[ \t]*{POST}(?: {{2,3}}{POST})?-{{2,3}}{POST}", re.MULTILINE)
_CELLS = re.compile(r"^[ \t]*\|[ SGsg]", re.MULTILINE)
_ROW = re.compile(rf"\s*(\||{POST}(--|  )|.*--{POST}$)")
_WALL = re.compile(rf"{POST}-{{2,3}}{POST}|\|  .*\|")
LEGEND = "Lines of posts and walls (o---o   o) take turns with lines of cells (| S |   G |)."
_BLOCKS = (  # What the parts of a line stand for, which are narrow and wide in turn.
    ({"o": "#", "+": "#"}, {"---": "#", "--": "#", "": "."}),  # In a line of posts.
    ({"|": "#", "": "."}, {"": ".", "S": "S", "s": "S", "G": "G", "g": "G"}),  # In a line of cells.
)


def parse_micromouse(text: str, name: str) -> Drawing:
    """Turn n cells a side into 2n + 1 blocks a side. Lines with no walls, above and below, are passed over."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), start=1) if line.strip()]
    drawn = [i for i, (_, line) in enumerate(lines) if _ROW.match(line.rstrip())]
    for number, line in lines[: drawn[0]] + lines[drawn[-1] + 1 :]:
        if _WALL.search(line):
            raise ValueError(f"{name}, line {number} has walls, but is no row of the maze. Mend or remove it. {LEGEND}")
    lines = lines[drawn[0] : drawn[-1] + 1]
    top = lines[0][1].strip()
    margin = lines[0][1].partition(top)[0]
    pitch = 3 if re.match(f"{POST}..{POST}", top) else 4  # Characters from one post to the next.
    check_size(name, 2 * (len(top) // pitch) + 1, len(lines))
    if len(top) % pitch != 1:
        raise ValueError(f"{name}, line {lines[0][0]} does not end with a post. {LEGEND}")
    rows = []
    for row, (number, line) in enumerate(lines):
        line = line.removeprefix(margin)
        if not len(line.rstrip()) <= len(top) <= len(line):  # Only spaces tell a gap in the right wall from a cut line.
            raise ValueError(f"{name}, line {number} is not as long as the top wall, {len(top)} characters. {LEGEND}")
        parts = [part for at in range(0, len(top), pitch) for part in (line[at], line[at + 1 : at + pitch])][:-1]
        blocks = []
        for column, part in enumerate(parts):
            blocks.append(_BLOCKS[row % 2][column % 2].get(part.strip()))
            if blocks[-1] is None:
                raise ValueError(f"{name}, line {number}: {part!r} does not belong where it stands. {LEGEND}")
        rows.append(blocks)
    for edge in -1, 0:
        if len(rows) % 2 == 0 or rows[edge].count(".") > MAX_GAPS:
            raise ValueError(f"{name}, line {lines[edge][0]} is no outer wall. The maze seems to be cut short there.")
    return from_symbols(np.array(rows), name)


_CELL_AND_WALLS = re.compile(r"^ *(\d+ +\d+)(?: +[01]){4} *$", re.MULTILINE)


def read(
    path: FilePath,
    *,
    start: Cell | None = None,
    goals: Cell | Iterable[Cell] | None = None,
    encoding: str | None = None,
    **options: Any,
) -> Maze:
    """Read a text drawing, a micromouse contest file, or any other map that `grids.read` takes.

    A drawing has # for walls, . or a space for floor, ~ for mud, S for the start and G for each exit. A micromouse
    maze of n cells a side becomes 2n + 1 blocks a side. A maze keeps a map's mud, and no other terrain.

    Parameters
    ----------
    start, goals : (x, y) in blocks, optional
        For a file that marks none, or in place of its own.
    encoding : str, optional
        Such as "cp949" or "gbk", if the file is neither UTF-8 nor marked as UTF-16.
    **options
        For images, tables and Tiled levels, as in `grids.read`: threshold, walls, labels, separator, sheet, layer.

    Examples
    --------
    >>> file = getfixture("tmp_path") / "sketch.txt"
    >>> _ = file.write_text("S.#G\\n.~~.\\n")
    >>> read(file)
    Maze(4 x 2, start=(0, 0), exit=(3, 0), 2 cells of mud)
    """
    path = check_file(path)
    if "costs" in options:
        raise ValueError("A maze has mud, and no other terrain. Leave out costs=, or read the map with grids.read.")
    suffix = path.suffix.lower()
    text = "" if suffix in (*IMAGE_SUFFIXES, *TABLE_SUFFIXES, *OTHER_FILES) else read_text(path, encoding)
    if suffix == ".json" and '"tilelayer"' not in text:
        raise ValueError(f"{path.name} is JSON, but no Tiled level. For a saved slime, use slime.Slime.load.")
    if "separator" not in options and (suffix == ".num" or _lists_cells(text)):
        raise ValueError(
            f"{path.name} lists each cell's x, y and four walls, the mms simulator's number format, which we do not "
            "read. Give the maze as a drawing of posts and walls. For a table of blocks, pass separator=' '."
        )
    if not (_POSTS.search(text) and _CELLS.search(text)):
        drawing = read_drawing(path, encoding=encoding, **options)
    elif options:
        raise ValueError(f"{path.name} is a micromouse maze, to which {next(iter(options))}= does not apply.")
    else:
        drawing = parse_micromouse(text, path.name)
    start, goals = drawing.start if start is None else start, drawing.goals if goals is None else goals
    try:
        return Maze(~drawing.free, start, goals, drawing.mud)  # type: ignore[arg-type]  # Maze says so if there is no start.
    except ValueError as error:
        raise type(error)(f"{path.name}: {error}") from None


def load(name: str) -> Maze:
    """One of the 15 x 15 mazes that come with the package.

    A slime with one fixed move for each situation can walk "reflex" optimally with no memory at all. No such slime
    gets out of "memory". In "marsh" the shortest way leads through mud.

    Examples
    --------
    >>> load("memory")
    Maze(15 x 15, start=(1, 1), exit=(13, 13))
    """
    return read(bundled_file("mazes/*.txt", name, "maze", "slime.read, or slime.Slime.load if it holds a slime"))


def write(maze: Maze, path: FilePath) -> None:
    """Save a maze as a text drawing, which `read` gives back with its walls, mud, start and exits."""
    write_drawing(Drawing(~check_type(maze, Maze).walls, maze.delayed, maze.start, list(maze.goals)), path)


def _lists_cells(text: str) -> bool:
    """Whether each line is another cell's x and y, and then four zeros or ones."""
    cells = _CELL_AND_WALLS.findall(text)
    return len(set(cells)) == len(cells) >= 4 and not _CELL_AND_WALLS.sub("", text).strip()


# Seeded mazes, and sets of them that share no maze.

KINDS = ("perfect", "looped", "roomy")
LOOP_SHARE = 0.15  # Of the walls between cells that a perfect maze leaves standing.
BLOCKS_PER_ROOM = 75
MAX_BLOCKS = 2**28  # In all the mazes of one list.
MAX_REPEATS = 1000  # Draws in a row that bring no new maze, before we conclude that there is none.


def generate(size: int = 15, kind: str | None = None, *, seed: int | None = None) -> Maze:
    """Make a square maze with a border, the start at (1, 1) and the exit at the lower right.

    Parameters
    ----------
    size : int
        Blocks a side, border included: an odd number from 5.
    kind : "perfect", "looped" or "roomy", optional
        A perfect maze has one way between any two cells. A looped one has lost some of its walls, and a roomy one has
        open rooms. By default the seed picks one of the three.

    Examples
    --------
    >>> generate(15, "perfect", seed=1)
    Maze(15 x 15, start=(1, 1), exit=(13, 13))
    """
    rng = np.random.default_rng(check_seed(seed))
    return _maze(size, KINDS[rng.integers(len(KINDS))] if kind is None else kind, rng)


def generate_many(
    count: int, size: int = 15, kind: str | None = None, *, seed: int | None = None, unlike: Iterable[Maze] = ()
) -> list[Maze]:
    """Make `count` different mazes: perfect, looped and roomy in turn, or all of one `kind`.

    None has the walls of another, or of a maze in `unlike`, even when turned or mirrored. Training only ever uses the
    mazes of its problem, so this is the way to a test set that a slime has never seen.

    Examples
    --------
    >>> training = generate_many(30, seed=1)
    >>> set(training) & set(generate_many(30, seed=1, unlike=training))
    set()
    """
    blocks = check_count("count", count) * check_count("size", size) ** 2
    if blocks > MAX_BLOCKS:
        raise ValueError(f"These {count:,} mazes have {blocks:,} blocks, and the limit is {MAX_BLOCKS:,}. Take fewer.")
    kinds = KINDS if kind is None else (kind,)
    rng = np.random.default_rng(check_seed(seed))
    taken = {_layout(check_type(maze, Maze).walls) for maze in ([unlike] if isinstance(unlike, Maze) else unlike)}
    mazes: list[Maze] = []
    while len(mazes) < count:
        for _ in range(MAX_REPEATS):
            maze = _maze(size, kinds[len(mazes) % len(kinds)], rng)
            layout = _layout(maze.walls)
            if layout not in taken:
                break
        else:
            raise ValueError(f"Found only {len(mazes):,} different mazes of size {size}. Ask for fewer or larger ones.")
        taken.add(layout)
        mazes.append(maze)
    return mazes


def _maze(size: int, kind: str, rng: Generator) -> Maze:
    size = check_count("size", size, least=5)
    if size % 2 == 0:
        raise ValueError(f"size is odd, as walls and passages take turns, but got {size}. Pass size={size - 1}.")
    if kind not in KINDS:
        raise ValueError(f"kind is 'perfect', 'looped' or 'roomy', but got {kind!r}.")
    free = carve_maze(size, size, rng, loops=LOOP_SHARE if kind == "looped" else 0.0)
    if kind == "looped":  # Chance may have left every wall standing, so one more falls for certain.
        inside = free[1:-1, 1:-1].flat
        between_cells = 1 + 2 * np.flatnonzero(~inside[1::2])
        if len(between_cells):
            inside[rng.choice(between_cells)] = True
    if kind == "roomy":
        for _ in range(max(1, size * size // BLOCKS_PER_ROOM)):
            height, width = (min(size - 2, 3 if rng.random() < 0.5 else 5) for _ in range(2))
            top, left = (1 + 2 * int(rng.integers((size - side) // 2)) for side in (height, width))
            free[top : top + height, left : left + width] = True
    return Maze(~free, (1, 1), (size - 2, size - 2))


def _layout(walls: Mask) -> tuple[tuple[int, ...], bytes]:
    """The same key for all eight ways to turn and mirror these walls."""
    images = (side[::down, ::across] for side in (walls, walls.T) for down in (1, -1) for across in (1, -1))
    return min((image.shape, image.tobytes()) for image in images)
