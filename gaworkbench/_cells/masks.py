"""Which cells are free and which are slow, and the checks that keep a cell on a map."""

import io
import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from gaworkbench._jit import kernel, kernel_seed, new_stream, random_float, subkernel

Cell: TypeAlias = tuple[int, int]  # x (the column), then y (the row), from the top left.
Mask: TypeAlias = NDArray[np.bool_]  # Indexed [y, x].
Prices: TypeAlias = NDArray[np.float64]  # The cost of a unit of length in each cell; infinite in a wall.

STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1))
MAX_SIDE = 4096
COLOURS = {"free": "#f7f7f4", "wall": "#3b4048", "slow": "#dcc08e", "start": "#009e73", "goal": "#d55e00"}
SHADE_COSTS = (0.999, 1, 1.5, 2, 3, 5)  # Terrain up to each of these costs has a shade, and so has all that is dearer.
SHADES = ("#fdf0b8", COLOURS["free"], "#d9e8d3", "#bcd8bf", "#98c3b4", "#74a9b0", "#5487a6")
IN_PIXELS = "If the point is in pixels, divide it by the tile size and round down, or take it from grid.points."
PICTURE_SIDE = 400  # Pixels. A small map is enlarged to about this size.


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
    if x >= width or y >= height:
        mend += f" {IN_PIXELS}"
    raise ValueError(f"{name}={(x, y)} {fault}. {mend}")


def _whole_pair(name: str, value: Any) -> Cell:
    try:
        x, y = map(int, value.strip("()[] ").replace(",", " ").split()) if isinstance(value, str) else value
        if all(isinstance(number, Real) and not isinstance(number, bool) and number % 1 == 0 for number in (x, y)):
            return int(x), int(y)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} is a cell (x, y) of two whole numbers, such as (3, 4), but got {value!r}. {IN_PIXELS}")


def picture(
    free: Mask,
    slow: Mask,
    start: Cell | None = None,
    goals: Iterable[Cell] = (),
    costs: Any = 1,
    scale: int | None = None,
) -> bytes:
    """Draw a map as a PNG of `scale` pixels a cell, with a disc on the start and a square on each goal."""
    from PIL import Image, ImageColor, ImageDraw

    shades = len(COLOURS) + np.digitize(costs, SHADE_COSTS, right=True)
    image = Image.fromarray(np.where(free, np.where(slow, 2, shades), 1).astype(np.uint8))
    image.putpalette([level for colour in (*COLOURS.values(), *SHADES) for level in ImageColor.getrgb(colour)])
    scale = scale or min(32, max(1, PICTURE_SIDE // max(free.shape)))
    image = image.resize((scale * image.width, scale * image.height), Image.Resampling.NEAREST)
    pen = ImageDraw.Draw(image)
    radius = max(0.38 * scale, max(image.size) / 120)
    marks = [(pen.ellipse, "start", start)] if start else []
    for shape, kind, (x, y) in [*marks, *((pen.rectangle, "goal", goal) for goal in goals)]:
        across, down = scale * (x + 0.5), scale * (y + 0.5)
        shape((across - radius, down - radius, across + radius, down + radius), fill=list(COLOURS).index(kind))
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


# Frozen dataclasses that hold arrays.


@dataclass(frozen=True, eq=False, repr=False)
class Value:
    """Equal when its fields are, with arrays that stay read-only in a copy."""

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for array in (part for part in state.values() if isinstance(part, np.ndarray)):
            array.flags.writeable = False

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, type(self)) and self._key() == other._key())

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[object, ...]:
        parts = (getattr(self, each.name) for each in fields(self) if each.compare)
        return tuple((part.shape, part.tobytes()) if isinstance(part, np.ndarray) else part for part in parts)


# The step rule, compiled. Cell (x, y) is `prices[y + 1, x + 1]`: a frame of wall spares every loop a test of bounds.


def prices_of(free: Mask, costs: NDArray[np.float64], delayed: Mask, delay_weight: float) -> Prices:
    if not 1e-100 <= delay_weight <= 1e100:  # Or a slow cell's price could overflow, and pass for a wall.
        raise ValueError(f"delay_weight is from 1e-100 to 1e100, but got {delay_weight:g}. Or make those cells walls.")
    prices = np.full(np.add(free.shape, 2), math.inf)
    inside = prices[1:-1, 1:-1]
    np.copyto(inside, costs, where=free)
    inside[delayed] *= delay_weight
    return prices


@subkernel
def price(prices: Prices, x: int, y: int) -> float:
    return float(prices[np.uintp(y + 1), np.uintp(x + 1)])  # Unsigned, or numba tests each index for being negative.


@subkernel
def step_cost(prices: Prices, x: int, y: int, dx: int, dy: int) -> float:
    """What a step to a neighbour costs, half in each cell, or infinity if it touches a wall."""
    cost = (price(prices, x, y) + price(prices, x + dx, y + dy)) * (math.sqrt(0.5) if dx * dy else 0.5)
    return cost if price(prices, x + dx, y) + price(prices, x, y + dy) < math.inf else math.inf


def list_steps(prices: Prices) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Every legal step, as the offsets, targets and costs of a sparse matrix. Cell (x, y) is node y * width + x."""
    most = len(STEPS) * np.count_nonzero(prices < math.inf)
    offsets, targets, costs = np.zeros(prices[1:-1, 1:-1].size + 1, np.int32), np.empty(most, np.int32), np.empty(most)
    _list_steps(prices, offsets, targets, costs)
    return offsets, targets[: offsets[-1]], costs[: offsets[-1]]


@kernel
def _list_steps(prices: Prices, offsets: NDArray[Any], targets: NDArray[Any], costs: NDArray[Any]) -> None:
    width, edge = prices.shape[1] - 2, 0
    for node in range(len(offsets) - 1):
        for dx, dy in STEPS:
            cost = step_cost(prices, node % width, node // width, dx, dy)
            if cost < math.inf:
                targets[edge], costs[edge] = node + dy * width + dx, cost
                edge += 1
        offsets[node + 1] = edge


# The maze generator.


def carve_maze(width: int, height: int, rng: Generator, loops: float = 0.0) -> Mask:
    """Return the free cells of a maze dug by a depth-first walk, inside a border of wall.

    Every cell whose x and y are both odd is free, so an even side leaves a thicker border at its far end. One route
    joins any two cells, until the share `loops` of the remaining walls between cells is knocked through.
    """
    check_size("The maze", width, height)
    if min(width, height) < 3:
        raise ValueError(f"A maze with its border is at least 3 x 3 cells, but got {width} x {height}.")
    return _dig(int(width), int(height), float(loops), kernel_seed(rng))


@kernel
def _dig(width: int, height: int, loops: float, seed: int) -> Mask:
    stream = new_stream(seed)
    free = np.zeros((height, width), np.bool_)
    trail = np.empty((width // 2) * (height // 2), np.int32)
    trail[0], depth = width + 1, 0
    free[1, 1] = True
    while depth >= 0:
        x, y = trail[depth] % width, trail[depth] // width
        choices, to_x, to_y = 0, 0, 0
        for dx, dy in ((2, 0), (0, 2), (-2, 0), (0, -2)):
            if 0 < x + dx < width - 1 and 0 < y + dy < height - 1 and not free[y + dy, x + dx]:
                choices += 1
                if random_float(stream) * choices < 1:  # Leaves each undug neighbour the same chance.
                    to_x, to_y = x + dx, y + dy
        if choices:
            free[to_y, to_x] = free[(y + to_y) // 2, (x + to_x) // 2] = True
            depth += 1
            trail[depth] = to_y * width + to_x
        else:
            depth -= 1
    for y in range(1, height - 2 + height % 2):
        for x in range(1 + y % 2, width - 2 + width % 2, 2):
            if random_float(stream) < loops:
                free[y, x] = True
    return free
