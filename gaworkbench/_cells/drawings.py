"""Maps drawn in plain text, a character a cell."""

import re
from collections.abc import Sequence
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
LEGEND = "Draw walls as #, floor as . or a space, mud as ~, the start as S and the goal as G."
_WORD = re.compile(r"(?:^#|(?<![#@~.])(?<![^\W\d_]))([^\W\d_]{2,})(?![#@~.]|[^\W\d_])")  # It touches no wall or floor.

Line = tuple[int, str]  # Its number in the file, and its text.


class Drawing(NamedTuple):
    """What a drawing shows. It may mark any number of goals."""

    free: Mask
    mud: Mask
    start: Cell | None
    goals: list[Cell]


def parse_drawing(text: str, name: str) -> Drawing:
    """Read a drawing; `name` is the file's, for error messages. Blank lines are passed over.

    So is a line above or below the map that has a word in it, unless it has the shape of a row.

    >>> parse_drawing("S.#\\n~.G", "sketch.txt").goals
    [(2, 1)]
    """
    text = text.replace("\u00a0", " ").replace("\u3000", " ")  # The spaces of web pages and of East Asian keyboards.
    lines = list(enumerate(text.split("\n"), start=1))
    drawn = [i for i, (_, line) in enumerate(lines) if not is_note(line)]
    if not drawn:
        raise ValueError(f"{name} holds no drawing of a map. {LEGEND}")
    first, last = drawn[0], drawn[-1]
    is_under_title = first > 0 and lines[first - 1][1].strip() and set(lines[first][1].strip()) == {"-"}
    if is_under_title and first < last and not any(set(line) & set("-|") for _, line in lines[first + 1 : last + 1]):
        first = drawn[1]
    rows = _rows(lines[first : last + 1], name)
    check_notes(lines[: drawn[0]] + lines[last + 1 :], lines[first : last + 1], name)
    _check_margins(lines, rows, name)
    return from_symbols(symbols_of(rows, SYMBOLS, name, LEGEND), name)


def is_note(line: str) -> bool:
    """Whether a line has a word in it, or nothing but a rule or a fence.

    >>> [is_note(line) for line in ("Stage 1", "# my level", "=====", "~~mm##", "XXOXX")]
    [True, True, True, False, False]
    """
    return not line.strip("=` \t") or any(word.strip(SYMBOLS) for word in _WORD.findall(line))


def check_notes(notes: list[Line], drawn: list[Line], name: str) -> None:
    """Refuse a note that has the shape of a row: it is as long as one, and has spaces only if rows do."""
    rows = [line.strip() for _, line in drawn if line.strip()]
    shortest, longest, has_spaces = min(map(len, rows)), max(map(len, rows)), any(" " in row for row in rows)
    for number, note in ((number, line.strip()) for number, line in notes):
        is_as_long = len(note) == longest or (shortest < longest and len(note) < longest and "#" in note)
        if is_as_long and (has_spaces or " " not in note) and note.strip("`"):
            raise ValueError(f"{name}, line {number} could be a note or a row. Delete it, or draw it in map symbols.")


def from_symbols(symbols: NDArray[np.str_], name: str) -> Drawing:
    """Give an array of known symbols its meaning."""
    starts, goals = ([(x, y) for y, x in np.argwhere(is_any(symbols, marks)).tolist()] for marks in (STARTS, GOALS))
    if len(starts) > 1:
        raise ValueError(
            f"{name} marks {len(starts):,} starts, the first two at {starts[0]} and {starts[1]}. Keep one."
        )
    return Drawing(~is_any(symbols, WALLS), is_any(symbols, MUD), starts[0] if starts else None, goals)


def format_drawing(drawing: Drawing) -> str:
    """The text that `parse_drawing` reads back as this drawing."""
    symbols = np.where(drawing.free, np.where(drawing.mud, "~", "."), "#")
    starts = [drawing.start] if drawing.start else []
    for cells, on_floor, in_mud in ((drawing.goals, "G", "&"), (starts, "S", "$")):
        for x, y in cells:
            symbols[y, x] = in_mud if drawing.mud[y, x] else on_floor
    rows = np.ascontiguousarray(symbols).view(f"U{symbols.shape[1]}").ravel()
    return "\n".join(rows) + "\n"


def symbols_of(rows: Sequence[Line], known: str, name: str, legend: str) -> NDArray[np.str_]:
    """Turn rows of one length into an array of characters, all of them among `known`."""
    stranger = re.compile(f"[^{re.escape(known)}]")
    for number, row in rows:
        if found := stranger.search(row):
            raise ValueError(f"{name}, line {number}: {found[0]!r} (x = {found.start()}) is no map symbol. {legend}")
    return np.array([row for _, row in rows]).view("U1").reshape(len(rows), -1)


def is_any(symbols: NDArray[np.str_], among: str) -> Mask:
    """Where the symbol is one of these characters."""
    return np.isin(symbols.view(np.uint32), [ord(symbol) for symbol in among], kind="table")


def _check_margins(lines: list[Line], rows: list[Line], name: str) -> None:
    """Where a space is floor, a short title could pass for a row, and a row of floor for a blank line."""
    for (number, row), others, beyond in ((rows[0], rows[1:], -1), (rows[-1], rows[:-1], 1)):
        letters = set(filter(str.isalnum, row)).difference(STARTS, GOALS) if row.endswith(" ") else set()
        if others and letters and letters.difference(*(other for _, other in others)):
            raise ValueError(f"{name}, line {number} could be a title or a row. Delete it, or draw its floor as dots.")
        neighbour = dict(lines).get(number + beyond, "")
        is_open = "." not in row and 2 * sum(map(row.count, " " + STARTS + GOALS)) > len(row)
        if is_open and neighbour.isspace() and len(neighbour) >= len(row):
            raise _blank_or_floor(name, number + beyond)


def _blank_or_floor(name: str, line: int) -> ValueError:
    return ValueError(f"{name}, line {line} could be a blank line or a row of floor. Delete it, or draw it as dots.")


def _rows(lines: list[Line], name: str) -> list[Line]:
    """Settle what the white space means, and return rows of one length."""
    rows = [(number, line.rstrip()) for number, line in lines if line.strip()]
    indent = min(len(row) - len(row.lstrip()) for _, row in rows)
    flush = [(number, row[indent:]) for number, row in rows]
    is_walled = all(row[0] in WALLS + STARTS + GOALS for _, row in flush)
    is_spaced_out = all(set(row[1::2]) <= {" "} and " " not in row[::2] for _, row in flush)  # As in "# . . #".
    if is_spaced_out and any("." in row or "0" in row for _, row in flush):
        flush = [(number, row[::2]) for number, row in flush]
    space_is_floor = any(" " in row for _, row in flush)
    rows = rows if space_is_floor and not is_walled else flush
    width = max(len(row) for _, row in rows)
    check_size(name, width, len(rows))
    if space_is_floor and not is_walled and rows[-1][0] - rows[0][0] >= len(rows):
        raise _blank_or_floor(name, next(number for number, line in lines if not line.strip()))
    if space_is_floor:  # Editors strip the spaces at a line's end.
        return [(number, row.ljust(width)) for number, row in rows]
    for number, row in rows:
        if len(row) != len(rows[0][1]):
            raise ValueError(
                f"{name}, line {number} has {len(row)} cells, but line {rows[0][0]} has {len(rows[0][1])}. "
                "Make the rows equally long, with . for floor."
            )
    return rows
