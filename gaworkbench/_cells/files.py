"""Reading a map of cells from any of its formats, and saving a drawing."""

import mimetypes
import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from gaworkbench._cells.drawings import Drawing, format_drawing, is_any, is_note, parse_drawing, symbols_of
from gaworkbench._cells.masks import MAX_SIDE, Mask, check_size
from gaworkbench._cells.sheets import Walls, parse_sheet
from gaworkbench._cells.tiled import parse_level
from gaworkbench._checks import check_number
from gaworkbench._files import FilePath, check_file, read_rows, read_text, save

# Maps drawn as pictures, a pixel a cell.

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE_SUFFIXES = (
    ".png",
    ".pgm",
    ".pbm",
    ".ppm",
    ".pnm",
    ".bmp",
    ".gif",
    ".jpg",
    ".jpeg",
    ".tif",
    ".tiff",
    ".webp",
    ".tga",
)
FORMATS = ("PNG", "PPM", "BMP", "GIF", "JPEG", "TIFF", "WEBP", "TGA")  # Pillow hands some others to outside programs.
PHOTOMETRIC = 262  # The TIFF tag that says whether 0 is black or white. Pillow obeys it only up to 8 bits.


def read_image(path: Path, threshold: float) -> Mask:
    """The pixels that are at least as bright as `threshold`, as the picture looks on a white page."""
    from PIL import Image, ImageOps

    try:
        # Given a path, Pillow maps a TIFF into memory, and scrambles one that is turned.
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file, Image.open(file, "r", FORMATS) as image:
            check_size("it", *image.size)  # Only the header has been read so far.
            if image.format != "MPO" and getattr(image, "is_animated", False):  # A photo's second frame is a preview.
                raise ValueError("it has several frames. Save the one you want as a picture of its own")
            white_is_zero = image.format == "TIFF" and image.getexif().get(PHOTOMETRIC) == 0
            return _brightness(ImageOps.exif_transpose(image), white_is_zero) >= threshold
    except Image.DecompressionBombError:
        raise ValueError(f"{path.name} is far over the limit of {MAX_SIDE:,} x {MAX_SIDE:,}. Scale it down.") from None
    except Exception as error:  # Each of Pillow's decoders fails in its own way.
        raise ValueError(f"{path.name} cannot be read as a map image: {str(error).rstrip('.')}.") from error


def _brightness(image: "Image", white_is_zero: bool) -> NDArray[np.floating]:
    """From 0 for black to 1 for white."""
    from PIL import Image

    if image.mode.startswith(("I", "F")):  # Pillow would clip deep greys to 8 bits, and not scale them.
        levels = np.asarray(image, dtype=np.float32)
        white = 65535 if image.mode != "F" else 1 if levels.max() <= 1 else 255
        if not (levels.min() >= 0 and levels.max() <= white):
            raise ValueError("its greys have no usual range. Save it with 8 or 16 bits")
        return np.where(levels == image.info.get("transparency", -1), 1, abs(white_is_zero - levels / white))
    page = Image.new("RGBA", image.size, "white")
    page.alpha_composite(image.convert("RGBA"))
    return np.asarray(page.convert("L"), np.float64) / 255


# The map files of the Moving AI benchmarks (Sturtevant, 2012).

PASSABLE = ".GS"  # Ground, and swamp, which costs the same.
BLOCKED = "@OTW"  # Out of bounds, trees, and water, which cannot be entered from land.
LEGEND = "A Moving AI map has . G S for ground and @ O T W for obstacles."
HEADER = re.compile(r"^[ \t]*(type|height|width)[ \t]+(\S+)[ \t]*$", re.IGNORECASE | re.MULTILINE)


def has_header(text: str) -> bool:
    """Whether this text begins as a Moving AI map does."""
    return any(value.isdecimal() or value.lower() == "octile" for _, value in HEADER.findall(text[:2000]))


def parse_map(text: str, name: str) -> Mask:
    """The free cells of a .map file. Notes above the header and below the rows are passed over."""
    opening = re.search(r"^[ \t]*map[ \t]*$", text, re.IGNORECASE | re.MULTILINE)
    if not opening:
        raise ValueError(f"{name} has no line 'map' after its header. Is the file cut short?")
    header = {key.lower(): value for key, value in HEADER.findall(text[: opening.start()])}
    if header.get("type", "octile").lower() != "octile":
        raise ValueError(f"{name} is a map of type {header['type'][:20]!r}, but only 'octile' is known.")
    for key in ("width", "height"):
        if not re.fullmatch(r"\d{1,18}", header.get(key, "")):
            raise ValueError(f"{name} needs a header line such as '{key} 64', but has {header.get(key, 'none')[:20]}.")
    width, height = int(header["width"]), int(header["height"])
    check_size(name, width, height)
    lines = enumerate(text[opening.end() :].split("\n"), start=text.count("\n", 0, opening.end()) + 1)
    rows = [(number, line.strip()) for number, line in lines if line.strip()]
    while len(rows) > height and not _is_row(rows[-1][1]):
        rows.pop()
    if len(rows) == width != height and all(len(row) == height for _, row in rows):
        raise ValueError(f"{name}: the header says width {width} and height {height}, but they are swapped.")
    if len(rows) != height:
        mend = "The file is truncated, or the header is wrong." if len(rows) < height else "Correct the header."
        raise ValueError(f"{name}: the header says height {height}, but {len(rows):,} rows follow. {mend}")
    for number, row in rows:
        if len(row) != width:
            raise ValueError(
                f"{name}, line {number}: the header says width {width}, but this row has {len(row):,} cells. "
                "The row is truncated or edited, or the header is wrong."
            )
    return is_any(symbols_of(rows, PASSABLE + BLOCKED, name, LEGEND), PASSABLE)


def _is_row(line: str) -> bool:
    return 4 * sum(map(line.count, PASSABLE + BLOCKED)) > 3 * len(line)


# Choosing the reader for a file of cells, and saving a drawing.

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")
LEVEL_SUFFIXES = (".tmx", ".tmj")
OTHER_FILES = {
    ".scen": "holds queries, not a map. Use grids.read_scenarios.",
    ".yaml": "describes a map, and its line 'image:' names the picture. Read that file.",
    ".tsx": "is a Tiled tileset, not a map. Read the .tmx file that uses it.",
    ".xls": "is a workbook in an old format. Save it as .xlsx or .csv.",
    ".ods": "is not a workbook that we can read. Save it as .xlsx or .csv.",
}
_IS_MARKUP = re.compile(r"\s*[<{[]").match
_TABLE_ROW = re.compile(r".*[,;\t].*|[-+]?\d[\d.e+-]*( +[-+]?\d[\d.e+-]*)+")


class _Unsaid(int):
    """The default of `walls`. In a level, tile 1 is a wall only if the caller says so."""


ONE = _Unsaid(1)


def read_drawing(
    path: FilePath,
    threshold: float = 0.5,
    walls: Walls = ONE,
    labels: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    layer: str | None = None,
) -> Drawing:
    """As `grids.read`, but with any number of goals."""
    path = check_file(path)
    name, suffix = path.name, path.suffix.lower()
    walls = walls.tolist() if isinstance(walls, np.ndarray | np.generic) else walls
    if suffix in OTHER_FILES:
        raise ValueError(f"{name} {OTHER_FILES[suffix]}")
    is_level = suffix in LEVEL_SUFFIXES or (suffix in (".json", ".xml") and _IS_MARKUP(read_text(path, encoding)))
    if layer is not None and not is_level:
        raise ValueError(f"layer= is for Tiled levels, but {name} is none. For a workbook, use sheet=.")
    if suffix in IMAGE_SUFFIXES:
        if walls != 1:
            raise ValueError(f"walls= is for tables, but {name} is an image. Use threshold= to say what is dark.")
        return _unmarked(read_image(path, _check_threshold(threshold)))
    if threshold != 0.5:
        raise ValueError(f"threshold= is for images, but {name} does not end in {', '.join(IMAGE_SUFFIXES)}.")
    if is_level:
        return _unmarked(parse_level(read_text(path, encoding), path, layer, None if walls is ONE else walls))
    if suffix not in TABLE_SUFFIXES and separator is None:
        text = read_text(path, encoding)
        if len(text) > 8 * MAX_SIDE**2 or text.count("\n") > 8 * MAX_SIDE:  # Room for separators and blank lines.
            raise ValueError(f"{name} is too long for a map within the limit of {MAX_SIDE:,} x {MAX_SIDE:,} cells.")
        is_moving_ai = has_header(text)
        lines = text.rstrip().split("\n")
        last_row = next((line for line in reversed(lines) if not is_note(line)), lines[-1])
        if is_moving_ai or not _TABLE_ROW.fullmatch(last_row.strip()):
            if walls != 1:
                raise ValueError(f"walls= is for tables, but {name} is drawn in symbols whose meaning is fixed.")
            return _unmarked(parse_map(text, name)) if is_moving_ai else parse_drawing(text, name)
    return parse_sheet(read_rows(path, encoding=encoding, separator=separator, sheet=sheet), name, walls, labels)


def write_drawing(drawing: Drawing, path: FilePath) -> None:
    """Save a drawing under a name that promises no other format."""
    path = Path(path).expanduser()
    formats = (*IMAGE_SUFFIXES, *TABLE_SUFFIXES, *LEVEL_SUFFIXES, *OTHER_FILES, ".map", ".npy", ".npz", ".yml")
    if path.suffix.lower() in formats or mimetypes.MimeTypes().guess_type(path.name)[0] not in (None, "text/plain"):
        raise ValueError(f"A map is saved as a text drawing, which {path.name} would not be. End the name in .txt.")
    if drawing.start in drawing.goals:
        raise ValueError(f"A drawing cannot mark {drawing.start} as both start and goal. Move one of them.")
    save(path, format_drawing(drawing))


def _unmarked(free: Mask) -> Drawing:
    return Drawing(free, np.zeros_like(free), None, [])


def _check_threshold(value: float) -> float:
    threshold = check_number("threshold", value, least=0)
    if threshold > 1:
        hint = f" For the grey level {threshold:g} of 255, pass threshold={threshold / 255:.3f}." * (threshold <= 255)
        raise ValueError(f"threshold is a brightness from 0 (black) to 1 (white), but got {threshold:g}.{hint}")
    return threshold
