"""The map: which cells are free, which are slow, and the checks that keep a cell on it."""

import io
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Cell: TypeAlias = tuple[int, int]  # x (the column), then y (the row), from the top left.
Mask: TypeAlias = NDArray[np.bool_]  # Indexed [y, x].
Terrain: TypeAlias = NDArray[np.uint8]  # What the kernels see: WALL, FLOOR or SLOW, inside a frame of WALL.
Runs: TypeAlias = NDArray[np.int16]  # At [y, x], the first and the last x of the unbroken floor around it in its row.

WALL, FLOOR, SLOW = 0, 1, 2
STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1))
MAX_SIDE = 4096
COLOURS = {"free": "#f7f7f4", "wall": "#3b4048", "slow": "#dcc08e", "start": "#009e73", "goal": "#d55e00"}
PICTURE_SIDE = 400  # Pixels. A small map is enlarged to about this size.


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Grid:
    """A map of square cells. It displays as a picture in a notebook.

    Parameters
    ----------
    free : (height, width) array of bool
        `free[y, x]` is True where one may stand.
    delayed : (height, width) array of bool, optional
        The slow cells, such as mud. A problem on this grid takes them as its own unless it is given others.
    start, goal : (x, y), optional
        The ends that a drawing marks or a generator suggests.

    Examples
    --------
    >>> Grid([[True, True, False], [True, True, True]])
    Grid(3 x 2, 5 free cells)
    """

    free: Mask
    delayed: Mask
    start: Cell | None
    goal: Cell | None

    def __init__(
        self, free: ArrayLike, delayed: ArrayLike | None = None, start: Cell | None = None, goal: Cell | None = None
    ) -> None:
        free = check_mask("free", free)
        vars(self).update(
            free=free,
            delayed=check_delayed(delayed, free),
            start=None if start is None else check_cell("start", start, free),
            goal=None if goal is None else check_cell("goal", goal, free),
        )

    @property
    def width(self) -> int:
        return int(self.free.shape[1])

    @property
    def height(self) -> int:
        return int(self.free.shape[0])

    def ends(self, start: Cell | str | None = None, goal: Cell | str | None = None) -> tuple[Cell, Cell]:
        """Choose a start and a goal: those given, else those marked, else far corners of an area that joins them.

        >>> Grid([[1, 0, 1, 1], [0, 0, 1, 1]]).ends()
        ((2, 0), (3, 1))
        """
        first = self.start if start is None else check_cell("start", start, self.free)
        last = self.goal if goal is None else check_cell("goal", goal, self.free)
        if not self.free.any():
            raise ValueError("The map has no free cell. If it was read from a file, see threshold= and walls=.")
        known = first or last
        y, x = np.nonzero(self._regions == self._regions[known[::-1]] if known else largest_region(self.free))

        def furthest_from(cell: Cell) -> Cell:
            place = np.argmax(np.abs(x - cell[0]) + np.abs(y - cell[1]))
            return int(x[place]), int(y[place])

        first = first or furthest_from(last or (self.width, self.height))
        return first, last or furthest_from(first)

    @cached_property
    def _terrain(self) -> Terrain:
        return terrain_of(self.free, self.delayed)

    @cached_property
    def _regions(self) -> NDArray[np.int32]:
        return label_regions(self.free)

    @cached_property
    def _runs(self) -> Runs:
        x = np.arange(self.width, dtype=np.int16)
        first = np.maximum.accumulate(np.where(self.free, 0, x + 1), axis=1)
        last = np.minimum.accumulate(np.where(self.free, self.width - 1, x - 1)[:, ::-1], axis=1)[:, ::-1]
        return np.ascontiguousarray(np.dstack((first, last)))

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Grid) and self._contents() == other._contents())

    def __hash__(self) -> int:
        return hash(self._contents())

    def __reduce__(self) -> tuple[Any, ...]:
        return Grid, (self.free, self.delayed, self.start, self.goal)  # Through __init__, to freeze the arrays again.

    def __repr__(self) -> str:
        slow = f", {self.delayed.sum():,} slow" if self.delayed.any() else ""
        ends = "".join(f", {name}={cell}" for name, cell in (("start", self.start), ("goal", self.goal)) if cell)
        return f"Grid({self.width} x {self.height}, {self.free.sum():,} free cells{slow}{ends})"

    def _repr_png_(self) -> bytes:
        return picture(self.free, self.delayed, self.start, [self.goal] if self.goal else [])

    def _contents(self) -> tuple[object, ...]:
        return self.free.shape, self.free.tobytes(), self.delayed.tobytes(), self.start, self.goal


def terrain_of(free: Mask, slow: Mask) -> Terrain:
    return np.pad(free.view(np.uint8) + slow.view(np.uint8), 1, constant_values=WALL)


def label_regions(free: Mask) -> NDArray[np.int32]:
    """Number the separate parts of the floor from 1. A legal diagonal step joins nothing that straight ones do not."""
    from scipy.ndimage import label

    regions: NDArray[np.int32] = label(free)[0]
    return regions


def largest_region(free: Mask) -> Mask:
    """The free cells without the pockets that cannot be reached from most of them."""
    regions = label_regions(free)
    return np.asarray(regions == 1 + np.bincount(regions.ravel(), minlength=2)[1:].argmax())


def check_size(name: str, width: int, height: int) -> None:
    """Refuse a map that is empty or too large; call it before allocating one."""
    if min(width, height) < 1:
        raise ValueError(f"{name} is {width:,} x {height:,} cells, but a map needs at least one.")
    if max(width, height) > MAX_SIDE:
        raise ValueError(
            f"{name} is {width:,} x {height:,} cells, and the limit is {MAX_SIDE:,} x {MAX_SIDE:,}. "
            "Cut out the part you need, or scale it down."
        )


def check_mask(name: str, value: ArrayLike, shape: tuple[int, ...] | None = None) -> Mask:
    """Return a read-only copy of a 2-D array of truth values, given as bools or as 0 and 1."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"The rows of {name} differ in length. Give every row one value for each column.") from None
    if array.ndim != 2:
        raise ValueError(f"{name} is a 2-D array of True and False, indexed [y, x], but its shape is {array.shape}.")
    if shape is not None and array.shape != shape:
        hint = f" It is indexed [y, x]: try {name}.T." if array.shape == shape[::-1] else ""
        raise ValueError(f"{name} has the shape {array.shape}, but the map's (height, width) is {shape}.{hint}")
    check_size(name, array.shape[1], array.shape[0])
    if array.dtype != bool and (array.dtype.kind not in "iuf" or not ((array == 0) | (array == 1)).all()):
        raise ValueError(
            f"{name} holds values other than True and False (or 1 and 0). Pass a test, such as cells == 0."
        )
    mask = np.array(array != 0, order="C")
    mask.flags.writeable = False
    return mask


def check_delayed(delayed: ArrayLike | None, free: Mask) -> Mask:
    """Return the slow cells as a read-only mask. A wall is not slow, so a patch of mud may be drawn across walls."""
    mask = np.zeros(free.shape, bool) if delayed is None else check_mask("delayed", delayed, free.shape) & free
    mask.flags.writeable = False
    return mask


def check_cell(name: str, value: Any, free: Mask) -> Cell:
    """Return `value`, a pair or text such as "3, 4", as the (x, y) of a free cell."""
    x, y = _whole_pair(name, value)
    height, width = free.shape
    if 0 <= x < width and 0 <= y < height:
        if free[y, x]:
            return x, y
        fault = "is in a wall"
    else:
        sign = "is negative, so it is" if min(x, y) < 0 else "is"
        fault = f"{sign} off the map, where x runs from 0 to {width - 1} and y from 0 to {height - 1}"
    if 0 <= y < width and 0 <= x < height and free[x, y]:
        mend = f"A cell is (x, y), column first: if x and y are swapped, pass {name}={(y, x)}, which is free."
    elif free.any():
        rows, columns = np.nonzero(free)
        nearest = np.argmin(np.hypot(columns - min(max(x, 0), width), rows - min(max(y, 0), height)))
        mend = f"The nearest free cell is ({columns[nearest]}, {rows[nearest]})."
    else:
        mend = "The map has no free cell at all."
    raise ValueError(f"{name}={(x, y)} {fault}. {mend}")


def _whole_pair(name: str, value: Any) -> Cell:
    try:
        x, y = map(int, value.strip("()[] ").replace(",", " ").split()) if isinstance(value, str) else value
        if all(isinstance(number, Real) and not isinstance(number, bool) and number % 1 == 0 for number in (x, y)):
            return int(x), int(y)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} is a cell (x, y) of two whole numbers, such as (3, 4), but got {value!r}.")


def picture(free: Mask, slow: Mask | None = None, start: Cell | None = None, goals: list[Cell] | None = None) -> bytes:
    """Draw a map as a PNG, with a disc on the start and a square on each goal."""
    from PIL import Image, ImageColor, ImageDraw

    kinds = np.where(free, 0 if slow is None else 2 * slow.view(np.uint8), 1).astype(np.uint8)
    image = Image.fromarray(kinds)
    image.putpalette([level for colour in COLOURS.values() for level in ImageColor.getrgb(colour)])
    scale = min(32, max(1, PICTURE_SIDE // max(free.shape)))
    image = image.resize((scale * image.width, scale * image.height), Image.Resampling.NEAREST)
    pen = ImageDraw.Draw(image)
    radius = max(0.38 * scale, max(image.size) / 120)
    marks = [(pen.ellipse, "start", start)] if start else []
    for shape, kind, (x, y) in [*marks, *((pen.rectangle, "goal", goal) for goal in goals or [])]:
        across, down = scale * (x + 0.5), scale * (y + 0.5)
        shape((across - radius, down - radius, across + radius, down + radius), fill=list(COLOURS).index(kind))
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()
