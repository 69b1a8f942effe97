"""Maps kept as tables, a value a cell: CSV files, workbooks and the exports of level editors."""

import re
from collections.abc import Iterable
from numbers import Real
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gaworkbench._cells.drawings import Drawing, from_symbols
from gaworkbench._cells.masks import MAX_SIDE, check_size
from gaworkbench._files import Covered, Row

Value: TypeAlias = float | str
Walls: TypeAlias = Value | Iterable[Value]

MARKS = {"s": "S", "g": "G", "~": "~"}  # Beside numbers, these keep the meaning that they have in a drawing.
LIST_HEADERS = (("x", "y"), ("y", "x"), ("row", "col"), ("row", "column"))
MAX_VALUES = 2**16
MARGIN = 100  # Rows or columns of titles and labels that a map of the largest size may have.
SURE_LABELS = 5  # A run 0, 1, 2, ... this long is no row of tiles.
_NUMBER = re.compile(r"[+-]?\d+([.,]\d*)?(e[+-]?\d+)?")


class Sheet(NamedTuple):
    """A table whose cells are places in `values`. Place 0 is the empty cell."""

    cells: NDArray[np.uint16]
    lines: list[int]
    values: list[Value]

    def cut(self, rows: int = 0, columns: int = 0) -> "Sheet":
        """Without so many first rows and columns, nor the empty columns that are then left on either side."""
        cells = self.cells[rows:, columns:]
        filled = np.flatnonzero(cells.any(axis=0))
        return Sheet(cells[:, filled[0] : filled[-1] + 1] if len(filled) else cells[:0], self.lines[rows:], self.values)


def parse_sheet(rows: Iterable[Row], name: str, walls: Walls, labels: bool | None) -> Drawing:
    """Read the map in a table, apart from its notes and labels."""
    wall_values = _wall_values(walls)
    sheet = _gather(rows, name, wall_values)
    if not sheet.cells.size:
        raise ValueError(f"{name} holds no values. Put 1 in the walls and 0 in the floor; colours are not read.")
    sheet = _without_labels(_without_notes(sheet, name, wall_values), name, labels)
    check_size(name, *sheet.cells.shape[::-1])
    present = [sheet.values[place] for place in np.unique(sheet.cells)]
    floors = [value for value in present if value not in wall_values and value not in MARKS]
    if wall_values.isdisjoint(present) and (len(floors) > 1 or any(value != 0 for value in floors)) and walls == 1:
        shown = ", ".join(f"{value:g}" if isinstance(value, float) else repr(value[:20]) for value in present[:8])
        raise ValueError(
            f"{name} holds {shown}, but no 1. Say which values are walls with walls=, or walls=[] for none."
        )
    if floors == [""]:
        _check_frame(sheet, name)
    else:
        _check_values(sheet, name, floors, wall_values)
    symbols = ["#" if value in wall_values else MARKS.get(str(value), ".") for value in sheet.values]
    return from_symbols(np.array(symbols)[sheet.cells], name)


def _value(text: str) -> Value:
    """One spelling for each value: 1, 1.0, "1,0" and TRUE are the same."""
    text = text.casefold()
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else {"true": 1.0, "false": 0.0}.get(text, text)


def _wall_values(walls: Walls) -> set[Value]:
    listed = list(walls) if isinstance(walls, Iterable) and not isinstance(walls, str) else [walls]
    if not all(isinstance(value, str | Real) for value in listed):
        raise ValueError(f"walls is a value or a list of values, such as 1 or ['#', 'x'], but got {walls!r}.")
    return {_value(str(value).strip()) for value in listed}


def _gather(rows: Iterable[Row], name: str, walls: set[Value]) -> Sheet:
    place_of_value: dict[Value, int] = {"": 0}
    place_of_text: dict[str, int] = {}
    lines: list[int] = []
    coded = []
    for line, cells in rows:
        if len(cells) == 1 and all(map(_NUMBER.fullmatch, cells[0].split())):  # As NumPy saves an array.
            cells = cells[0].split()
        if Covered in set(map(type, cells)):  # A merged wall fills its cells, and a merged title does not.
            cells = ["" if isinstance(text, Covered) and _is_word(_value(text), walls) else text for text in cells]
        if max(len(cells), len(lines)) > MAX_SIDE + MARGIN:
            raise ValueError(f"{name}, line {line}: the map passes the limit of {MAX_SIDE:,} x {MAX_SIDE:,} cells.")
        for text in set(cells).difference(place_of_text):
            place_of_text[text] = place_of_value.setdefault(_value(text), len(place_of_value))
        if len(place_of_text) >= MAX_VALUES:
            raise ValueError(f"{name} has over {MAX_VALUES:,} different values. A map has a few, such as 0 and 1.")
        lines.append(line)
        coded.append(np.fromiter(map(place_of_text.__getitem__, cells), np.uint16, len(cells)))
    table = np.zeros((len(coded), max(map(len, coded), default=0)), np.uint16)
    for row, places in zip(table, coded, strict=True):
        row[: len(places)] = places
    return Sheet(table, lines, list(place_of_value)).cut()


def _is_word(value: Value, walls: set[Value]) -> bool:
    return isinstance(value, str) and any(map(str.isalpha, value)) and value not in walls and value not in MARKS


def _without_notes(sheet: Sheet, name: str, walls: set[Value]) -> Sheet:
    """Drop each outer row or column that begins with a word found nowhere else, and shares no value with the rest.

    One that is full has to be all words. Of full ones at the bottom, and beside a single row, none is dropped.
    """
    counts = np.bincount(sheet.cells.ravel(), minlength=len(sheet.values))

    def is_note(line: NDArray[np.uint16], *, may_be_full: bool = True) -> bool:
        places, uses = np.unique(line[line > 0], return_counts=True)
        if not len(places):
            return True
        first, is_word = line[line > 0][0], [_is_word(sheet.values[place], walls) for place in places]
        is_own = counts[first] == 1 and _is_word(sheet.values[first], walls) and (counts[places] == uses).all()
        return bool(is_own and ((may_be_full and all(is_word)) or not line.all()))

    for _ in range(MARGIN):
        cells = sheet.cells
        top = [sheet.values[place] for place in cells[0]]
        if len(top) <= 4 and tuple(top[:2]) in LIST_HEADERS:
            raise ValueError(f"{name} lists cells by {top[0]} and {top[1]}. Save a row for each row of the map.")
        if len(cells) == 1:
            break
        if is_note(cells[0]):
            sheet = sheet.cut(rows=1)
        elif is_note(cells[-1], may_be_full=False):
            sheet = sheet._replace(cells=cells[:-1]).cut()
        elif len(top) > 1 and is_note(cells[:, -1]):
            sheet = sheet._replace(cells=cells[:, :-1]).cut()
        elif len(top) > 1 and is_note(cells[:, 0]):
            sheet = sheet.cut(rows=int(top[0] == "" and _counts(top[1:])), columns=1)
        else:
            break
    return sheet


def _without_labels(sheet: Sheet, name: str, labels: bool | None) -> Sheet:
    """Drop a first row or column that only numbers the cells, as pandas and people add them."""
    if labels is False or min(sheet.cells.shape) < 2:
        return sheet
    top, side = ([sheet.values[place] for place in line] for line in (sheet.cells[0], sheet.cells[:, 0]))
    if _counts(top[1:]) and _counts(side[1:]) and isinstance(top[0], str) and top[0] not in MARKS:
        return sheet.cut(1, 1)
    has_top = _counts(top) and sheet.cells[0, -1] not in sheet.cells[1:, 1:]
    has_side = _counts(side) and sheet.cells[-1, 0] not in sheet.cells[1:, 1:]
    if labels is None:
        has_top, has_side = has_top and len(top) > 2, has_side and len(side) > 2
        if (has_top and len(top) < SURE_LABELS) or (has_side and len(side) < SURE_LABELS):
            raise ValueError(
                f"{name}: its first {'row' if has_top else 'column'} counts upwards. "
                "Pass labels=True if it only numbers the cells, or labels=False if it is part of the map."
            )
    return sheet.cut(int(has_top), int(has_side))


def _counts(values: list[Value]) -> bool:
    return any(values == list(range(first, first + len(values))) for first in (0, 1))


def _check_values(sheet: Sheet, name: str, floors: list[Value], walls: set[Value]) -> None:
    """An empty cell among filled ones, or a word among numbers, is more likely a slip than a floor."""
    is_numeric = all(isinstance(value, float) for value in walls) and bool(walls)
    for value in floors:
        if value == "" or (is_numeric and isinstance(value, str)):
            y, x = np.argwhere(sheet.cells == sheet.values.index(value))[0]
            found = f"holds {value[:20]!r}, which is no number" if value else "is empty, though floor has a value"
            raise ValueError(
                f"{name}, line {sheet.lines[y]}: the cell at x = {x} {found}. "
                f"Give it a value, or list {value[:20]!r} in walls= if it is a wall."
            )


def _check_frame(sheet: Sheet, name: str) -> None:
    """Where the floor is left empty, only an outer wall shows how far the map goes and that a blank row is no row."""
    filled = sheet.cells > 0
    if min(side.mean() for side in (filled[0], filled[-1], filled[:, 0], filled[:, -1])) <= 0.5:
        raise ValueError(
            f"{name} leaves its floor empty and has no outer wall, so its size is in doubt. "
            "Draw a wall around it, or put 0 in the floor cells."
        )
