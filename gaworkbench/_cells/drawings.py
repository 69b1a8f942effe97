"""Maps in plain text, a character a cell: our drawings, and the files of the Moving AI benchmarks."""

import json
import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaworkbench._cells.masks import Cell, Mask, check_size

WALLS = "#@XxOTW1█■+-|"
FLOORS = ".0 ·□_"
MUD = "~$&"
STARTS = "Ss$"  # "$" and "&" are a start and a goal that stand in mud.
GOALS = "GgE&"
SYMBOLS = WALLS + FLOORS + MUD + STARTS + GOALS
LEGEND = "Draw walls as #, floor as . or a space, mud as ~, the start as S and the goal as G. Notes go above the map."
EXTRAS = "gaworkbench: "  # Begins a line of JSON above the map, for what symbols cannot show.

Line = tuple[int, str]  # Its number in the file, and its text.


class Drawing(NamedTuple):
    """What the file of a map holds. It may mark any number of goals."""

    free: Mask
    mud: Mask
    start: Cell | None
    goals: list[Cell]
    costs: NDArray[np.float64] | None = None
    points: dict[str, list[Cell]] | None = None
    delay_weight: float | None = None


def parse_drawing(text: str, name: str) -> Drawing:
    """Read a drawing; `name` is the file's, for error messages. Every line from the first row down is a row.

    >>> parse_drawing("My level\\nS.#\\n~.G", "sketch.txt").goals
    [(2, 1)]
    """
    text = text.replace("\u00a0", " ").replace("\u3000", " ")  # The spaces of web pages and of East Asian keyboards.
    if "|" not in text:  # Without side walls to match, a line of dashes under a word is an underline.
        text = re.sub(r"(?m)(?<=\w\n)-+ *$", "=", text, count=1)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip() != "```"]
    top = next((i for i, (_, line) in enumerate(lines) if line.strip() and not is_title(line)), None)
    if top is None:
        raise ValueError(f"{name} holds no drawing of a map. {LEGEND}")
    drawing = from_symbols(_symbols(_rows(lines, top, name), SYMBOLS, name, LEGEND), name)
    for number, line in lines[:top]:
        if line.startswith(EXTRAS):
            try:
                extras = json.loads(line.removeprefix(EXTRAS))
                points = {key: [(x, y) for x, y in cells] for key, cells in extras["points"].items()}
                drawing = drawing._replace(costs=extras["costs"], points=points)
            except (ValueError, LookupError, TypeError, AttributeError):
                raise ValueError(f"{name}, line {number}: its terrain and points are damaged. Delete it.") from None
    return drawing


def is_title(line: str) -> bool:
    """Whether a line is a rule of = signs, or has a letter or digit that is no map symbol and more text than map.

    >>> [is_title(line) for line in ("Stage 1", "# my level", "=====", "~~mm##", "XXOXX")]
    [True, True, True, False, False]
    """
    is_foreign = any(map(str.isalnum, set(line).difference(SYMBOLS)))
    return not line.strip("= ") or (is_foreign and len(re.findall(r"\w", line)) >= len(re.findall("[#@█■.~]", line)))


def _rows(lines: list[Line], top: int, name: str) -> list[Line]:
    """Settle what the white space means, and return the lines from `top` down as rows of one length."""
    rows = [(number, line.rstrip()) for number, line in lines[top:] if line.strip()]
    indent = min(len(row) - len(row.lstrip()) for _, row in rows)
    flush = [(number, row[indent:]) for number, row in rows]
    is_spaced_out = all(re.fullmatch(r"\S( \S)*+", row) for _, row in flush)  # As in "# . . #".
    if is_spaced_out and any("." in row or "0" in row for _, row in flush):
        flush = [(number, row[::2]) for number, row in flush]
    space_is_floor = any(" " in row for _, row in flush)
    is_open = space_is_floor and not all(row[0] in WALLS + STARTS + GOALS for _, row in flush)
    rows = rows if is_open else flush
    widths = [len(row) for _, row in rows]
    width = max(widths)
    check_size(name, width, len(rows))

    doubts = []  # The lines that could be read in two ways.
    for i, (number, line) in enumerate(lines):
        title = line.strip()
        if not title:
            if space_is_floor and (len(line) >= width or (is_open and rows[0][0] < number < rows[-1][0])):
                doubts.append((number, "a blank line"))
        elif i < top and not title.strip("="):
            if len(title) == width and not any(above.strip() for _, above in lines[:i]):
                doubts.append((number, "a rule"))
        elif i < top:
            fits = len(title) == width or ("#" in title and min(widths) < width > len(title))
            if fits and (space_is_floor or "#" in title or " " not in title or {title[0], title[-1]} <= {*WALLS}):
                doubts.append((number, "a title"))
    letters = set(filter(str.isalnum, rows[0][1])).difference(STARTS, GOALS)
    if widths[0] < width and letters.difference(*(row for _, row in rows[1:])):
        doubts.append((rows[0][0], "a title"))
    for number, other in doubts:
        raise ValueError(f"{name}, line {number} could be {other} or a row. Delete it, or draw it with # and dots.")

    for number, row in rows:
        if len(row) != widths[0] and not space_is_floor:
            raise ValueError(f"{name}, line {number} has {len(row)} cells, but the first row has {widths[0]}. {LEGEND}")
    return [(number, row.ljust(width)) for number, row in rows]  # Editors strip the spaces at a line's end.


def _symbols(rows: list[Line], known: str, name: str, legend: str) -> NDArray[np.str_]:
    """Turn rows of one length into an array of characters, all of them among `known`."""
    for number, row in rows:
        stranger = re.search(f"[^{re.escape(known)}]", row)
        if stranger:
            raise ValueError(f"{name}, line {number}: {stranger[0]!r} is no map symbol. {legend}")
    return np.array([row for _, row in rows]).view("U1").reshape(len(rows), -1)


def _is_any(symbols: NDArray[np.str_], among: str) -> Mask:
    return np.isin(symbols.view(np.uint32), [*map(ord, among)], kind="table")


def from_symbols(symbols: NDArray[np.str_], name: str) -> Drawing:
    """Give an array of known symbols its meaning."""
    starts, goals = ([(x, y) for y, x in np.argwhere(_is_any(symbols, marks)).tolist()] for marks in (STARTS, GOALS))
    if len(starts) > 1:
        raise ValueError(f"{name} marks {len(starts):,} starts, such as {starts[0]} and {starts[1]}. Keep one.")
    return Drawing(~_is_any(symbols, WALLS), _is_any(symbols, MUD), starts[0] if starts else None, goals)


def format_drawing(drawing: Drawing) -> str:
    """The text that `parse_drawing` reads back as this drawing, but for its β."""
    symbols = np.where(drawing.free, np.where(drawing.mud, "~", "."), "#")
    for cells, on_floor, in_mud in ((drawing.goals, "G", "&"), ([drawing.start], "S", "$")):
        for x, y in filter(None, cells):
            symbols[y, x] = in_mud if drawing.mud[y, x] else on_floor
    rows = np.ascontiguousarray(symbols).view(f"U{symbols.shape[1]}").ravel().tolist()
    costs = drawing.costs if np.any(drawing.costs != 1) else None
    if drawing.points or costs is not None:
        extras = {"points": drawing.points or {}, "costs": costs}
        rows.insert(0, EXTRAS + json.dumps(extras, default=lambda array: array.tolist()))
    return "\n".join(rows) + "\n"


# The map files of the Moving AI benchmarks (Sturtevant, 2012).

TERRAIN = ".GS@OTW"  # Ground and swamp, which cost the same; then bounds, trees and water, which cannot be entered.
HEADER = re.compile(r"^[ \t]*(type|height|width)[ \t]+(\S+)[ \t]*$", re.IGNORECASE | re.MULTILINE)


def has_header(text: str) -> bool:
    """Whether this text begins as a Moving AI map does."""
    return any(value.isdecimal() or value.lower() == "octile" for _, value in HEADER.findall(text[:2000]))


def parse_moving_ai(text: str, name: str) -> Mask:
    """The free cells of a .map file. Its header says where the map ends, so a citation may follow, but no more rows."""
    head, *body = re.split(r"(?im)^[ \t]*map[ \t]*$", text, maxsplit=1)
    header = dict(HEADER.findall(head.lower()))
    size = [header.get(key, "") for key in ("width", "height")]
    if not body or header.get("type", "octile") != "octile" or not all(map(str.isdecimal, size)):
        raise ValueError(f"{name} needs the lines 'type octile', 'height 64', 'width 64' and 'map'. Is it cut short?")
    width, height = map(int, size)
    check_size(name, width, height)
    lines = enumerate(body[0].split("\n"), head.count("\n") + 1)
    rows = [(number, line.strip()) for number, line in lines if line.strip()]
    while len(rows) > height and 2 * sum(map(rows[-1][1].count, TERRAIN)) < len(rows[-1][1]):
        rows.pop()
    mend = "The file is truncated or edited, or width and height are swapped."
    if len(rows) != height:
        raise ValueError(f"{name}: the header says height {height}, but {len(rows):,} rows follow. {mend}")
    for number, row in rows:
        if len(row) != width:
            raise ValueError(
                f"{name}, line {number}: the header says width {width}, but this row has {len(row)}. {mend}"
            )
    return _is_any(_symbols(rows, TERRAIN, name, "Moving AI maps have . G S for ground, @ O T W for walls."), ".GS")
