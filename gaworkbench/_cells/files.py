"""Choosing the reader or writer for a map of cells; and maps kept as images or as tables."""

import mimetypes
import re
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import pairwise, zip_longest
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gaworkbench._cells.drawings import (
    Drawing,
    format_drawing,
    from_symbols,
    has_header,
    is_title,
    parse_drawing,
    parse_moving_ai,
)
from gaworkbench._cells.masks import MAX_SIDE, Mask, check_size
from gaworkbench._cells.tiled import LEVEL_SUFFIXES, read_level, write_level
from gaworkbench._checks import check_number
from gaworkbench._files import (
    FilePath,
    Merged,
    TableSource,
    check_file,
    read_cells,
    read_text,
    reading,
    save,
    source_name,
)

Value: TypeAlias = float | str
Walls: TypeAlias = Value | Iterable[Value]

IMAGE_SUFFIXES = ".png .pgm .pbm .ppm .pnm .bmp .gif .jpg .jpeg .tif .tiff .webp .tga".split()  # noqa: SIM905
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")
OTHER_FILES = {
    ".scen": "holds queries, not a map. Use grids.read_scenarios.",
    ".yaml": "describes a map, and its line 'image:' names the picture. Read that file.",
    ".tsx": "is a Tiled tileset, not a map. Read the .tmx file that uses it.",
    ".xls": "is a workbook in an old format. Save it as .xlsx or .csv.",
    ".ods": "is not a workbook that we can read. Save it as .xlsx or .csv.",
}
SPACED_NUMBERS = re.compile(r"[-+]?\d[\d.e+-]*+( +[-+]?\d[\d.e+-]*+)++")  # A row as NumPy saves it.


def read_drawing(
    source: TableSource,
    threshold: float | None = None,
    walls: Walls | None = None,
    labels: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    layer: str | None = None,
    costs: Mapping[str, float] | None = None,
) -> Drawing:
    """As `grids.read`, but with any number of goals."""
    name = source_name(source)
    kind, text = ("a table", "") if hasattr(source, "columns") else _kind(check_file(source), encoding, separator)
    for option, value, kinds in (
        ("threshold", threshold, "an image"),
        ("walls", walls, "a table or a Tiled level"),
        ("layer", layer, "a Tiled level"),
        ("costs", costs, "a Tiled level"),
    ):
        if value is not None and kind not in kinds:
            raise ValueError(f"{option}= is for {kinds}, but {name} is {kind}. Leave it out.")
    listed = None if walls is None else [walls] if isinstance(walls, str) or not np.iterable(walls) else list(walls)
    if kind == "a table":
        table = read_cells(source, encoding=encoding, separator=separator, sheet=sheet, max_rows=MAX_SIDE)
        drawing = _parse_table(table, name, listed, labels)
    elif kind == "a Tiled level":
        drawing = read_level(check_file(source), encoding, layer, listed, costs or {})
    elif kind == "a drawing":
        drawing = parse_drawing(text, name)
    else:
        free = _read_image(check_file(source), threshold) if kind == "an image" else parse_moving_ai(text, name)
        drawing = Drawing(free, np.zeros_like(free), None, [])
    if not drawing.free.any():
        mend = "Draw floor as dots, as O and X are both walls" if text else "Check threshold=, walls= or layer="
        raise ValueError(f"{name} reads as all wall, with no floor. {mend}.")
    return drawing


def _kind(path: Path, encoding: str | None, separator: str | None) -> tuple[str, str]:
    """What a file is, by its extension or else by its first row; and its text, if it has a character a cell."""
    suffix = path.suffix.lower()
    if suffix in OTHER_FILES:
        raise ValueError(f"{path.name} {OTHER_FILES[suffix]}")
    if suffix in IMAGE_SUFFIXES:
        return "an image", ""
    if suffix in TABLE_SUFFIXES or separator is not None:
        return "a table", ""
    text = "" if suffix in LEVEL_SUFFIXES else read_text(path, encoding)
    if suffix in LEVEL_SUFFIXES or (suffix in (".json", ".xml") and re.match(r"\s*[<{[]", text)):
        return "a Tiled level", ""
    if len(text) > 8 * MAX_SIDE**2 or text.count("\n") > 8 * MAX_SIDE:  # Room for separators and blank lines.
        raise ValueError(f"{path.name} is too long for a map within the limit of {MAX_SIDE:,} x {MAX_SIDE:,} cells.")
    if has_header(text):
        return "a Moving AI map", text
    lines = [line.strip() for line in text.rstrip().split("\n")]
    row = next((line for line in lines if line.strip("-`") and not is_title(line)), lines[-1])
    return ("a table", "") if re.search("[,;\t]", row) or SPACED_NUMBERS.fullmatch(row) else ("a drawing", text)


def write_drawing(drawing: Drawing, path: FilePath, **level_options: Any) -> None:
    """Save a Tiled level if the name says so, and else a text drawing, under a name that promises no other format."""
    path = Path(path).expanduser()
    if path.suffix.lower() in LEVEL_SUFFIXES:
        return write_level(drawing, path, **level_options)
    formats = (*IMAGE_SUFFIXES, *TABLE_SUFFIXES, *OTHER_FILES, ".map", ".npy", ".npz", ".yml")
    if path.suffix.lower() in formats or mimetypes.MimeTypes().guess_type(path.name)[0] not in (None, "text/plain"):
        raise ValueError(f"A map cannot be saved as {path.name}. End the name in .txt, or in .tmx or .tmj for Tiled.")
    if any(level_options.values()):
        raise ValueError(f"paths= and level= are for Tiled levels. End the name {path.name} in .tmx or .tmj.")
    if drawing.start in drawing.goals:
        raise ValueError(f"A drawing cannot mark {drawing.start} as both start and goal. Move one of them.")
    save(path, format_drawing(drawing))


# Images, a pixel a cell.

FORMATS = ("PNG", "PPM", "BMP", "GIF", "JPEG", "TIFF", "WEBP", "TGA")  # Pillow hands some others to outside programs.
PHOTOMETRIC = 262  # The TIFF tag that says whether 0 is black or white. Pillow obeys it only up to 8 bits.


def _read_image(path: Path, threshold: float | None) -> Mask:
    """The pixels that are at least as bright as `threshold`, as the picture looks on a white page."""
    from PIL import Image, ImageOps

    if threshold is not None and check_number("threshold", threshold, least=0) > 1:
        raise ValueError(f"threshold runs from 0 to 1. For the grey {threshold}, pass threshold={threshold / 255:.3f}.")
    with reading(path.name, "a map image"):
        # Given a path, Pillow maps a TIFF into memory, and scrambles one that is turned.
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file, Image.open(file, "r", FORMATS) as image:
            check_size("it", *image.size)  # Only the header has been read so far.
            if image.format != "MPO" and getattr(image, "is_animated", False):  # A photo's second frame is a preview.
                raise ValueError("it has several frames. Save the one you want as a picture of its own")
            white_is_zero = image.format == "TIFF" and image.getexif().get(PHOTOMETRIC) == 0
            upright = ImageOps.exif_transpose(image)
        is_deep = image.mode.startswith(("I", "F"))  # Its white may be 1, 255, 4,095 or 65,535.
        if is_deep:
            greys = np.asarray_chkfinite(upright, np.float64)
            greys = np.where(greys == image.info.get("transparency"), 65535, 1 - greys if white_is_zero else greys)
        else:
            page = Image.new("RGBA", upright.size, "white")
            page.alpha_composite(upright.convert("RGBA"))
            greys = np.asarray(page.convert("L")) / 255
    low, high = greys.min(), greys.max()
    if low < high and (is_deep or (threshold is None and not low < 0.5 <= high)):
        greys = (greys - low) / (high - low)
    return np.asarray(greys >= (0.5 if threshold is None else threshold))


# Tables, a value a cell.

MARKS: dict[Value, str] = {"s": "S", "g": "G", "~": "~"}  # These keep the meaning that they have in a drawing.


def _parse_table(table: Any, name: str, walls: list[Any] | None, labels: bool | None) -> Drawing:
    """Read the map in what `read_cells` gave, without its title and labels."""
    import pandas as pd

    if not all(isinstance(value, str | Real) for value in walls or []):
        raise ValueError(f"walls is a value or a list of values, such as 1 or ['#', 'x'], but got {walls!r:.60}.")
    if table.empty:
        raise ValueError(f"{name} holds no values. Put 1 in the walls and 0 in the floor; colours are not read.")
    if SPACED_NUMBERS.fullmatch(table.iat[-1, 0]):
        rows = table.to_numpy().tolist()
        rows = [row[0].split(None, MAX_SIDE) + row[1:] if SPACED_NUMBERS.fullmatch(row[0]) else row for row in rows]
        table = pd.DataFrame(zip_longest(*rows, fillvalue=""), columns=table.index, dtype=object).T
    solid = {1.0} if walls is None else {_value(str(value).strip()) for value in walls}
    known = {0.0, 1.0, *MARKS, *solid}
    cells = table.to_numpy()
    cells = _without_labels(_without_margins(cells[_title_rows(cells, known) :]), name, known, labels)
    check_size(name, *cells.shape[::-1])

    codes, texts = pd.factorize(cells.ravel())
    codes, values = codes.reshape(cells.shape), [*map(_value, texts)]
    floors = set(values).difference(solid, MARKS)
    if walls is None and floors - {0.0, ""}:
        raise ValueError(
            f"{name} holds values other than 0, 1, S, G and ~: it has {', '.join(map(repr, texts[:20])):.400}. "
            "Say which are walls with walls=, or walls=[] for none. Notes go above the map."
        )
    if walls and solid.isdisjoint(values) and len(floors - {""}) > 1:
        raise ValueError(f"{name} has no value {walls!r:.60}, but {', '.join(texts[:20]):.400}. Check walls=.")
    filled, lines = cells != "", table.index[-len(cells) :]
    if floors == {""}:  # Only an outer wall shows how far the map goes.
        if min(side.mean() for side in (filled[0], filled[-1], filled[:, 0], filled[:, -1])) <= 0.5:
            raise ValueError(f"{name} has empty cells and no outer wall, so its size is in doubt. Put 0 in the floor.")
        if lines.dtype.kind == "i" and lines[-1] - lines[0] >= len(lines):
            raise ValueError(f"{name} has an empty row, which could be floor. Delete it, or put 0 in the floor.")
    else:  # An empty cell among filled ones, or a word among numbers, is a slip or a note and no floor.
        has_words = not floors & {0.0} if not solid else any(isinstance(value, str) for value in solid)
        for code, value in enumerate(values):
            if value in floors and isinstance(value, str) and not (value and has_words):
                y, x = np.argwhere(codes == code)[0]
                raise ValueError(
                    f"{name}, line {lines[y]}: the cell at x = {x} holds {value[:20]!r}, which is "
                    "empty or no number. Give it a value, or list it in walls=. Notes go above the map."
                )
    return from_symbols(np.array(["#" if value in solid else MARKS.get(value, ".") for value in values])[codes], name)


def _value(text: str) -> Value:
    """One spelling for each value: 1, 1.0, "1,0" and TRUE are the same."""
    text = text.casefold()
    if re.fullmatch(r"[+-]?\d+([.,]\d*)?(e[+-]?\d+)?", text):
        return float(text.replace(",", "."))
    return {"true": 1.0, "false": 0.0}.get(text, text)


def _values(cells: NDArray[Any]) -> set[Value]:
    return set(map(_value, set(cells.flat)))


def _without_margins(cells: NDArray[Any]) -> NDArray[Any]:
    columns = np.flatnonzero((cells != "").any(axis=0))
    return cells[:, columns[0] : columns[-1] + 1]


def _title_rows(cells: NDArray[Any], known: set[Value]) -> int:
    """How many rows are a title: they begin with a word that the map lacks, and do not end where the map does."""
    edge, words = np.flatnonzero(cells[-1])[-1], set[Value]()
    for top, row in enumerate(cells):
        own = {x: _value(text) for x, text in enumerate(row) if text and not isinstance(text, Merged)}
        if own:
            first = own[min(own)]
            if isinstance(first, float) or max(own) == edge or known.intersection(own.values()):
                return top if top and words.isdisjoint(_values(cells[top:])) else 0
            words.add(first)
    return 0


def _without_labels(cells: NDArray[Any], name: str, known: set[Value], labels: bool | None) -> NDArray[Any]:
    """Drop the labels that pandas saves. For any other first row or column that might be labels, `labels` decides."""
    top, side = ([*map(_value, line)] for line in (cells[0], cells[:, 0]))
    if len(top) <= 4 and set(top[:2]) in ({"x", "y"}, {"row", "col"}, {"row", "column"}):
        raise ValueError(f"{name} lists cells by {top[0]} and {top[1]}. Save a row for each row of the map.")
    if labels is False or min(cells.shape) < 2:
        return cells
    if top[0] == "" and all(line[1:] in ([*range(len(line) - 1)], [*range(1, len(line))]) for line in (top, side)):
        return cells[1:, 1:]
    known = known | _values(cells[1:, 1:])
    has_top, has_side = (_might_label(line, known, 3) or _might_label(line[1:], known, 3) for line in (top, side))
    if labels and not (has_top or has_side):  # Two values are labels only if the caller says so, and nothing else is.
        has_top, has_side = (_might_label(line, known, 2) or known.isdisjoint(line) for line in (top, side))
    if labels is None and (has_top or has_side):
        raise ValueError(
            f"{name}: its first {'row' if has_top else 'column'} might be labels. Pass labels=True if it is, or "
            "labels=False if it is part of the map."
        )
    return cells[int(has_top) :, int(has_side) :]


def _might_label(line: list[Any], known: set[Value], least: int) -> bool:
    """Whether `least` or more values all differ, and go in even steps or are for the most part strange to the map."""
    if not least <= len(line) == len(set(line)):
        return False
    with suppress(TypeError):  # Words take no steps.
        if len({later - earlier for earlier, later in pairwise(line)}) == 1:
            return True
    return 2 * len(set(line) - known) >= len(line)
