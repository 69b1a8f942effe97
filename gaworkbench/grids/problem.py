"""The question, a grid with two ends, and its answer, a path."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from gaworkbench._cells.masks import (
    IN_PIXELS,
    Cell,
    Mask,
    Prices,
    Value,
    carve_maze,
    check_cell,
    check_delayed,
    check_mask,
    check_size,
    label_regions,
    largest_region,
    list_steps,
    picture,
    price,
    prices_of,
)
from gaworkbench._checks import NoRouteError, check_count, check_number, check_probability, check_seed, check_type
from gaworkbench._jit import kernel, subkernel
from gaworkbench._paths import Floats, Network, build_network

Points: TypeAlias = NDArray[np.int64]  # A row a cell: x, y.

ROUNDING = 1e-12  # Relative. Costs this close are one cost, summed in two orders.


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Grid(Value):
    """A map of square cells. It displays as a picture in a notebook.

    Parameters
    ----------
    free : (height, width) array of bool
        `free[y, x]` is True where one may stand.
    delayed : (height, width) array of bool, optional
        The slow cells, such as mud. A problem on this grid takes them as its own unless it is given others.
    start, goal : (x, y), optional
        The ends that a drawing marks or a generator suggests.
    costs : (height, width) array of float, optional
        The terrain: `costs[y, x]` is the cost of a unit of length in that cell, 1 on plain floor. Walls show 1.
    points : dict, optional
        Named places, such as a level's objects: a list of cells (x, y) for each name. They may lie in walls.
    delay_weight : float, optional
        The β that the map's file saved. A problem on this grid takes it unless it is given another.

    Examples
    --------
    >>> Grid([[True, True, False], [True, True, True]])
    Grid(3 x 2, 5 free cells)
    """

    free: Mask
    delayed: Mask
    start: Cell | None
    goal: Cell | None
    costs: Floats
    points: dict[str, list[Cell]] = field(compare=False)
    delay_weight: float | None

    def __init__(
        self,
        free: ArrayLike,
        delayed: ArrayLike | None = None,
        start: Cell | None = None,
        goal: Cell | None = None,
        costs: ArrayLike | None = None,
        points: Mapping[str, Iterable[Cell]] | None = None,
        delay_weight: float | None = None,
    ) -> None:
        free = check_mask("free", free)
        vars(self).update(
            free=free,
            delayed=check_delayed(delayed, free),
            start=None if start is None else check_cell("start", start, free),
            goal=None if goal is None else check_cell("goal", goal, free),
            costs=_check_costs(costs, free),
            points={name: list(cells) for name, cells in (points or {}).items()},
            delay_weight=None if delay_weight is None else check_number("delay_weight", delay_weight, above=0),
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
            raise ValueError("The map has no free cell.")
        known = first or last
        y, x = np.nonzero(self._regions == self._regions[known[::-1]] if known else largest_region(self.free))

        def furthest_from(cell: Cell) -> Cell:
            place = np.argmax(np.abs(x - cell[0]) + np.abs(y - cell[1]))
            return int(x[place]), int(y[place])

        first = first or furthest_from(last or (self.width, self.height))
        return first, last or furthest_from(first)

    @cached_property
    def _regions(self) -> NDArray[np.int32]:
        return label_regions(self.free)

    def __repr__(self) -> str:
        slow = f", {self.delayed.sum():,} slow" if self.delayed.any() else ""
        ends = "".join(f", {name}={cell}" for name, cell in (("start", self.start), ("goal", self.goal)) if cell)
        return f"Grid({self.width} x {self.height}, {self.free.sum():,} free cells{slow}{ends})"

    def _repr_png_(self) -> bytes:
        return picture(self.free, self.delayed, self.start, [self.goal] if self.goal else [], self.costs)


def _check_costs(given: ArrayLike | None, free: Mask) -> Floats:
    if given is None:
        return np.broadcast_to(1.0, free.shape)  # This takes no memory.
    costs = np.asarray(given)
    if costs.shape != free.shape or costs.dtype.kind not in "iuf":
        raise ValueError(f"costs is an array of numbers of the shape {free.shape}, indexed [y, x].")
    costs = np.where(free, costs, 1).astype(float, order="C")
    for y, x in np.argwhere(~((costs > 0) & (costs <= 1e100)))[:1]:
        raise ValueError(
            f"The cell ({x}, {y}) costs {costs[y, x]:g}, but a cost is above 0 and at most 1e100. "
            "To forbid a cell, make it a wall."
        )
    costs.flags.writeable = False
    return costs


class Terrain:
    """What the kernels read of a map with its delays. The queries on one map share it."""

    def __init__(self, grid: Grid, delay_weight: float) -> None:
        self.prices = prices_of(grid.free, grid.costs, grid.delayed, delay_weight)
        self.cheapest = float(self.prices.min())  # No way costs less than its length times this.


_terrain = lru_cache(maxsize=1)(Terrain)


@lru_cache(maxsize=2)  # A network takes about 100 bytes a cell, too much for each of a list of problems to keep.
def _network(terrain: Terrain) -> Network:
    xy = np.indices(terrain.prices[1:-1, 1:-1].shape, float)[::-1].reshape(2, -1).T
    return build_network(*list_steps(terrain.prices), xy, 0, 0)


@dataclass(frozen=True, eq=False, repr=False, init=False)
class GridProblem(Value):
    """Find a cheap way across a grid.

    A step goes to one of eight neighbours, and a diagonal step needs both cells beside it free.

    Parameters
    ----------
    start, goal : (x, y)
        The column and then the row, from 0 at the top left. By default, the ends that the grid marks.
    delayed : (height, width) array of bool, optional
        The slow cells. By default, the grid's own.
    delay_weight : float, optional
        β. A slow cell costs β times its terrain's cost. By default, the β that the grid saved, or else 1.5.

    Raises
    ------
    NoRouteError
        If walls cut the goal off from the start.

    Examples
    --------
    >>> GridProblem(Grid(np.ones((3, 5), bool)), start=(0, 0), goal=(4, 2))
    GridProblem(5 x 3, start=(0, 0), goal=(4, 2))
    """

    grid: Grid
    start: Cell
    goal: Cell
    delayed: Mask
    delay_weight: float

    def __init__(
        self,
        grid: Grid,
        start: Cell | str | None = None,
        goal: Cell | str | None = None,
        delayed: ArrayLike | None = None,
        delay_weight: float | None = None,
    ) -> None:
        check_type(grid, Grid)
        if delay_weight is None:
            delay_weight = grid.delay_weight or 1.5
        vars(self).update(
            grid=grid,
            start=_end("start", start, grid),
            goal=_end("goal", goal, grid),
            delayed=grid.delayed if delayed is None else check_delayed(delayed, grid.free),
            delay_weight=check_number("delay_weight", delay_weight, above=0),
        )
        _check_joined(grid, self.start, self.goal)

    @property
    def network(self) -> Network:
        """The cells and steps as arrays, for operators. Cell (x, y) is node y * width + x."""
        start, goal = (y * self.grid.width + x for x, y in (self.start, self.goal))
        return _network(self._terrain)._replace(start=start, goal=goal)

    @cached_property
    def _terrain(self) -> Terrain:
        is_own = self.delayed is self.grid.delayed
        return _terrain(self.grid if is_own else replace(self.grid, delayed=self.delayed), self.delay_weight)

    def __repr__(self) -> str:
        count = np.count_nonzero(self.delayed)
        slow = f", {count:,} slow cells, delay_weight={self.delay_weight:g}" if count else ""
        return f"GridProblem({self.grid.width} x {self.grid.height}, start={self.start}, goal={self.goal}{slow})"

    def _repr_png_(self) -> bytes:
        return picture(self.grid.free, self.delayed, self.start, [self.goal], self.grid.costs)


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Path(Value):
    """Straight segments between cell centres, none of which touches a wall.

    Attributes
    ----------
    points : (n, 2) array of int
        Cells as x, y.
    stops : tuple of cells
        The points that smoothing has to keep, such as the stops of a patrol.
    length : float
        In cells, whatever they cost.
    cost : float
        The length in each cell times the cost of that cell, delays included.
    reaches_goal : bool
        Whether it leads from the start to the goal. A search that failed gives the way as far as it got.

    Examples
    --------
    >>> problem = GridProblem(Grid(np.ones((4, 5), bool)), start=(0, 0), goal=(4, 3))
    >>> Path(problem, [(0, 0), (4, 0), (4, 3)])
    Path(3 points, length=7, cost=7)
    """

    problem: GridProblem
    points: Points
    stops: tuple[Cell, ...]
    length: float = field(init=False)
    cost: float = field(init=False)
    reaches_goal: bool = field(init=False)

    def __init__(self, problem: GridProblem, points: ArrayLike, stops: Iterable[Cell] = ()) -> None:
        check_type(problem, GridProblem)
        points = _as_points(points)
        length, cost, fault = measure_path(problem._terrain.prices, points)
        if fault >= 0:
            cell = check_cell(f"points[{fault}]", tuple(points[fault].tolist()), problem.grid.free)
            raise ValueError(
                f"The segment from points[{fault - 1}]={tuple(points[fault - 1].tolist())} to {cell} touches a wall. "
                "A corner counts as touching; add a point that leads around it."
            )
        reaches_goal = (*points[0].tolist(), *points[-1].tolist()) == (*problem.start, *problem.goal)
        stops = tuple(check_cell("stop", stop, problem.grid.free) for stop in stops)
        if stops and (missed := set(stops).difference(map(tuple, points.tolist()))):
            raise ValueError(f"The stop {min(missed)} is not one of the path's points.")
        vars(self).update(
            problem=problem, points=points, stops=stops, length=length, cost=cost, reaches_goal=reaches_goal
        )

    def __repr__(self) -> str:
        failure = "" if self.reaches_goal else f", reaches_goal=False, ends at {tuple(self.points[-1].tolist())}"
        return f"Path({len(self.points):,} points, length={self.length:.6g}, cost={self.cost:.6g}{failure})"


def line_of_sight(grid: Grid, one: Cell, other: Cell) -> bool:
    """Whether the segment between the centres of two free cells touches no wall, not even at a corner.

    The test is exact, in whole numbers. Between neighbours it is the movement rule.

    Examples
    --------
    >>> grid = Grid([[True, False], [True, True]])
    >>> line_of_sight(grid, (0, 0), (0, 1)), line_of_sight(grid, (0, 0), (1, 1))
    (True, False)
    """
    ends = check_cell("one", one, check_type(grid, Grid).free), check_cell("other", other, grid.free)
    return measure_path(_terrain(grid, 1.0).prices, _as_points(ends))[2] < 0


def _end(name: str, cell: Cell | str | None, grid: Grid) -> Cell:
    if cell is None and getattr(grid, name) is None:
        raise ValueError(f"This grid marks no {name}. Pass {name}=(x, y).")
    return check_cell(name, getattr(grid, name) if cell is None else cell, grid.free)


def _check_joined(grid: Grid, start: Cell, goal: Cell) -> None:
    regions = grid._regions
    if regions[start[::-1]] == regions[goal[::-1]]:
        return
    can_swap = max(start[0], goal[0]) < grid.height and max(start[1], goal[1]) < grid.width
    if can_swap and regions[start] == regions[goal] != 0:
        mend = f"A cell is (x, y), column first: with x and y swapped, {start[::-1]} and {goal[::-1]} are joined."
    else:
        mend = "Open a gap, or move an end. A diagonal step needs both cells beside it free."
    raise NoRouteError(
        f"goal={goal} is walled off from start={start}: only {(regions == regions[start[::-1]]).sum():,} of the "
        f"{grid.free.sum():,} free cells can be reached from the start. {mend}"
    )


def _as_points(value: ArrayLike) -> Points:
    try:
        array = np.asarray(value)
    except ValueError:  # The rows differ in length.
        array = np.empty(0)
    is_whole = array.dtype.kind in "iu" or (array.dtype.kind == "f" and (array.clip(-1e15, 1e15) // 1 == array).all())
    if not is_whole or array.shape[1:] != (2,) or not len(array):
        raise ValueError(f"points is a list of one or more cells (x, y) of whole numbers. {IN_PIXELS}")
    points = array.astype(np.int64, order="C")
    points.flags.writeable = False
    return points


# What a segment costs, compiled.


@subkernel
def ray_cost(prices: Prices, x: int, y: int, to_x: int, to_y: int) -> float:
    """The cost of the segment between two cell centres, or infinity if it touches a wall.

    The way along it is measured in whole ticks, so many that it meets every cell border on a tick. Meeting two borders
    on one tick is passing exactly through a corner, which touches the cells on both sides.
    """
    across, down = abs(to_x - x), abs(to_y - y)
    step_x, step_y = (1 if to_x > x else -1), (1 if to_y > y else -1)
    half_column, half_row = max(down, 1), max(across, 1)  # The ticks it takes to cross half a cell.
    end = 2 * half_column * half_row
    next_column, next_row = (half_column if across else end), (half_row if down else end)
    now, paid = 0, 0.0
    while price(prices, x, y) < math.inf:
        leaves_at = min(next_column, next_row)
        paid += (min(leaves_at, end) - now) * price(prices, x, y)
        if leaves_at >= end:
            return math.sqrt(across * across + down * down) * (paid / end)
        if next_column == next_row and price(prices, x + step_x, y) + price(prices, x, y + step_y) == math.inf:
            break
        now, goes_across, goes_down = leaves_at, next_column <= next_row, next_row <= next_column
        x, next_column = x + step_x * goes_across, next_column + 2 * half_column * goes_across
        y, next_row = y + step_y * goes_down, next_row + 2 * half_row * goes_down
    return math.inf


@kernel
def measure_path(prices: Prices, points: Points) -> tuple[float, float, int]:
    """A path's length and cost, and the first point that is off the map or cannot be reached (-1 if none)."""
    length = cost = 0.0
    from_x, from_y = points[0, 0], points[0, 1]
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        is_on_map = 0 <= x < prices.shape[1] - 2 and 0 <= y < prices.shape[0] - 2
        cost += ray_cost(prices, from_x, from_y, x, y) if is_on_map else math.inf
        if cost == math.inf:
            return length, cost, i
        length += math.sqrt((x - from_x) * (x - from_x) + (y - from_y) * (y - from_y))
        from_x, from_y = x, y
    return length, cost, -1


# Worlds of our own making.

BLOCKED_SHARE = 0.2
ROOM = 8  # From one wall to the next, in cells.


def generate(size: int, kind: str = "blocks", *, mud: float = 0.0, seed: int | None = None) -> Grid:
    """Make a square world whose free cells are all joined, with a start at the top left and a goal at the far corner.

    Parameters
    ----------
    kind : "blocks", "rooms" or "maze"
        Scattered rectangles, as we picture the paper's worlds; rooms with doors; or a maze with one way through.
    mud : float
        About what share of the floor is slow. It does not change the walls.

    Examples
    --------
    >>> generate(15, "maze", seed=1)
    Grid(15 x 15, 97 free cells, start=(1, 1), goal=(13, 13))
    """
    size, mud = check_count("size", size, least=5), check_probability("mud", mud)
    check_size("The world", size, size)
    if kind not in KINDS:
        raise ValueError(f"kind is one of {', '.join(map(repr, KINDS))}, but got {kind!r}.")
    rng = np.random.default_rng(check_seed(seed))
    free = largest_region(KINDS[kind](size, rng))
    y, x = np.nonzero(free)
    first, last = np.argmin(x + y), np.argmax(x + y)
    return Grid(free, _patches(size, mud, rng), (x[first], y[first]), (x[last], y[last]))


def _blocks(size: int, rng: Generator) -> Mask:
    free = np.ones((size, size), bool)
    longest = min(max(2, size // 7), 14)  # Larger worlds get more obstacles, not larger ones.
    count = round(BLOCKED_SHARE * size**2 / ((1 + longest) / 2) ** 2)
    for x, y, width, height in np.hstack((rng.integers(size, size=(count, 2)), rng.integers(longest, size=(count, 2)))):
        free[y : y + height + 1, x : x + width + 1] = False
    return free


def _rooms(size: int, rng: Generator) -> Mask:
    """A maze with loops, each of its cells blown up to a room and each of its gaps narrowed to a door."""
    rooms = max(2, size // ROOM)
    plan = carve_maze(2 * rooms + 1, 2 * rooms + 1, rng, loops=0.4)
    lines = np.linspace(0, size - 1, rooms + 1).round().astype(int)
    free = np.ones((size, size), bool)
    free[lines, :] = free[:, lines] = False
    for view, gaps in ((free, plan[::2, 1::2]), (free.T, plan.T[::2, 1::2])):
        line, room = np.nonzero(gaps)
        view[lines[line], rng.integers(lines[room] + 1, lines[room + 1])] = True
    return free


def _maze(size: int, rng: Generator) -> Mask:
    return carve_maze(size, size, rng)


def _patches(size: int, share: float, rng: Generator) -> Mask | None:
    """The low ground of a smooth random landscape."""
    if share == 0:
        return None
    from scipy.ndimage import gaussian_filter

    height = gaussian_filter(rng.random((size, size)), sigma=min(size / 14, 8))
    return np.asarray(height <= np.quantile(height, share))


KINDS = {"blocks": _blocks, "rooms": _rooms, "maze": _maze}
