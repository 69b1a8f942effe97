"""The answers that a GA is measured against."""

import math

import numpy as np

from gaworkbench._cells.masks import STEPS, Cell, Mask, Prices, step_cost
from gaworkbench._checks import check_type
from gaworkbench._jit import kernel, subkernel
from gaworkbench._paths import Floats, Nodes
from gaworkbench.grids.problem import ROUNDING, GridProblem, Path, Points, ray_cost

TURN = 2048  # The cells that one call of the kernel may expand, so that Ctrl-C is heard.


def astar(problem: GridProblem) -> Path:
    """The cheapest path of steps between neighbouring cells, by A*.

    Examples
    --------
    >>> from gaworkbench.grids import Grid
    >>> ring = Grid([[1, 1, 1], [1, 0, 1], [1, 1, 1]])
    >>> astar(GridProblem(ring, start=(0, 0), goal=(2, 1))).points.tolist()
    [[0, 0], [1, 0], [2, 0], [2, 1]]
    """
    return _search(problem, any_angle=False)


def theta_star(problem: GridProblem) -> Path:
    """A path of straight segments at any angle, by Theta* (Nash et al., 2007). It is short, but not always shortest.

    Examples
    --------
    >>> from gaworkbench.grids import Grid
    >>> theta_star(GridProblem(Grid([[True] * 5] * 4), start=(0, 0), goal=(4, 3)))
    Path(2 points, length=5, cost=5)
    """
    return _search(problem, any_angle=True)


def _search(problem: GridProblem, *, any_angle: bool) -> Path:
    check_type(problem, GridProblem)
    terrain, width = problem._terrain, problem.grid.width
    start, goal = (y * width + x for x, y in (problem.start, problem.goal))
    size = terrain.prices.size  # With the frame, so that a step off the edge still has an index.
    is_seen, is_closed = np.zeros((2, size), bool)
    cost_to, parent = np.empty(size), np.empty(size, np.int32)  # Valid where `is_seen`.
    is_seen[start], cost_to[start], parent[start] = True, 0.0, start
    keys, queue, waiting = np.zeros(1024), np.full(1024, start, np.int32), 1
    while not is_closed[goal]:  # The problem saw to it that there is a way.
        if 2 * waiting > len(queue):
            keys, queue = np.tile(keys, 2), np.tile(queue, 2)
        records, heap = (is_seen, is_closed, cost_to, parent), (keys, queue, waiting)
        waiting = _expand(terrain.prices, terrain.cheapest, problem.goal, any_angle, records, heap)
    cells, parents = [goal], parent.data
    while goal != start:
        goal = parents[goal]
        cells.append(goal)
    return Path(problem, np.array(divmod(np.array(cells), width)).T[::-1, ::-1])


@kernel
def _expand(
    prices: Prices,
    cheapest: float,
    goal: Cell,
    any_angle: bool,
    records: tuple[Mask, Mask, Floats, Nodes],
    heap: tuple[Floats, Nodes, int],
) -> int:
    """A turn of A*, or of Theta*, where a cell may take its neighbour's parent for its own. Returns the heap's size."""
    (is_seen, is_closed, cost_to, parent), (keys, queue, waiting) = records, heap
    stride = prices.shape[1] - 2
    # The estimate takes the rest of the way to be on the cheapest ground, so it is never too high, even where roads
    # cost less than 1. Of equal estimates, the one nearest the goal goes first.
    greed = cheapest * (1 + 100 * ROUNDING)
    for _ in range(TURN):
        if waiting + len(STEPS) > len(queue) or is_closed[goal[1] * stride + goal[0]]:
            break
        cell = _pop(keys, queue, waiting)
        waiting -= 1
        if is_closed[cell]:
            continue
        is_closed[cell], ancestor = True, parent[cell]
        x, y, ancestor_x, ancestor_y = cell % stride, cell // stride, ancestor % stride, ancestor // stride
        for dx, dy in STEPS:
            to, via = cell + dy * stride + dx, cell
            if is_closed[to]:
                continue
            cost = cost_to[cell] + step_cost(prices, x, y, dx, dy)
            if cost == math.inf:
                continue
            known = cost_to[to] if is_seen[to] else math.inf
            if any_angle and not (is_seen[to] and parent[to] == ancestor):
                across, down = x + dx - ancestor_x, y + dy - ancestor_y
                if cost_to[ancestor] + cheapest * math.sqrt(across * across + down * down) < known:  # A ray may help.
                    direct = cost_to[ancestor] + ray_cost(prices, x + dx, y + dy, ancestor_x, ancestor_y)
                    if direct <= cost * (1 + ROUNDING):
                        cost, via = direct, ancestor
            if cost < known * (1 - ROUNDING):
                is_seen[to], cost_to[to], parent[to] = True, cost, via
                across, down = abs(goal[0] - x - dx), abs(goal[1] - y - dy)
                octile = max(across, down) + (math.sqrt(2) - 1) * min(across, down)
                left = math.sqrt(across * across + down * down) if any_angle else octile
                _push(keys, queue, waiting, cost + greed * left, to)
                waiting += 1
    return waiting


@subkernel
def _push(keys: Floats, queue: Nodes, size: int, key: float, cell: int) -> None:
    place = size
    while place and keys[(place - 1) >> 1] > key:
        above = (place - 1) >> 1
        keys[place], queue[place], place = keys[above], queue[above], above
    keys[place], queue[place] = key, cell


@subkernel
def _pop(keys: Floats, queue: Nodes, size: int) -> int:
    """Take the top of a binary heap. The hole sinks to the bottom with no branch to mispredict; the last fills it."""
    top, last, place = int(queue[0]), size - 1, 0
    while 2 * place + 1 < last:
        below = 2 * place + 1
        below += keys[below + 1] < keys[below]
        keys[place], queue[place], place = keys[below], queue[below], below
    _push(keys, queue, place, keys[last], queue[last])
    return top


# The exact shortest length in the plane, over a visibility graph of the walls' corners.
#
# Coordinates here are doubled, and count from the frame around the map: corners are even and cell centres odd.

MAX_CORNERS = 50_000  # The work grows with their square.


def any_angle_length(problem: GridProblem, *, from_corners: bool = False) -> float:
    """The length of the shortest way for a point that may graze walls: the bound on all smoothing.

    The point may turn anywhere, touch corners and slide along walls, but not pass between two walls that meet at a
    corner. Terrain and delays are ignored, so this bounds `length`, and `cost` too if no cell costs less than 1.

    Parameters
    ----------
    from_corners : bool
        Join the top left corners of the start and goal cells, as any-angle benchmarks do, and not their centres.

    Examples
    --------
    >>> from gaworkbench.grids import Grid
    >>> ring = Grid([[1, 1, 1], [1, 0, 1], [1, 1, 1]])
    >>> round(any_angle_length(GridProblem(ring, start=(0, 1), goal=(2, 1))), 4)  # 1 + √2
    2.4142
    """
    longest = 2 * (theta_star(problem).length + 2)  # Doubled, with room to get from the corners to the centres.
    walls = problem._terrain.prices == math.inf
    ends = 2 * np.array([problem.start, problem.goal]) + (2 if from_corners else 3)
    corners = _jutting_corners(walls)
    corners = corners[sum(np.hypot(*(corners[:, :2] - end).T) for end in ends) <= longest]
    if len(corners) > MAX_CORNERS:
        raise ValueError(
            f"{len(corners):,} wall corners lie between start and goal, and the limit for the exact any-angle length "
            f"is {MAX_CORNERS:,}. Choose nearer ends, or use theta_star."
        )
    vertices = np.concatenate((np.pad(ends, ((0, 0), (0, 1))), corners))
    distance, left = np.full(len(vertices), math.inf), np.hypot(*(vertices[:, :2] - ends[1]).T)
    distance[0] = here = 0
    while here != 1:  # A* from vertex 0 to vertex 1. A call for each vertex lets Ctrl-C be heard.
        here = _settle(walls, vertices, distance, left, here)
    return float(distance[1]) / 2


def _jutting_corners(walls: Mask) -> Points:
    """Where one of four cells is a wall, as rows of x, y and the sign of the diagonal on which the wall lies."""
    cells = walls.view(np.uint8)
    falling, rising = cells[:-1, :-1] + cells[1:, 1:], cells[:-1, 1:] + cells[1:, :-1]
    y, x = np.nonzero(falling + rising == 1)
    return np.column_stack((2 * x + 2, 2 * y + 2, np.where(falling[y, x], 1, -1)))


@kernel
def _settle(walls: Mask, vertices: Points, distance: Floats, left: Floats, here: int) -> int:
    """Look for the edges from a vertex that would be a gain, and return the next. Once settled, its `left` is NaN."""
    x, y, left[here], lowest, best = vertices[here, 0], vertices[here, 1], math.nan, math.inf, 1
    for to in range(len(vertices)):
        if math.isnan(left[to]):
            continue
        dx, dy = vertices[to, 0] - x, vertices[to, 1] - y
        if dx * dy * vertices[here, 2] <= 0 and dx * dy * vertices[to, 2] <= 0:  # A taut line is a tangent.
            through = distance[here] + math.sqrt(dx * dx + dy * dy)
            if through < distance[to] and _is_open(walls, x, y, x + dx, y + dy):
                distance[to] = through
        if distance[to] + left[to] < lowest:
            lowest, best = distance[to] + left[to], to
    return best


@subkernel
def _is_open(walls: Mask, x: int, y: int, to_x: int, to_y: int) -> bool:
    """Whether a segment stays out of the walls' insides, and squeezes between no two of them."""
    across, down = abs(to_x - x), abs(to_y - y)
    # An end on a pinch belongs to the cell at its lower right, and is left or reached only through that cell.
    if (_is_pinch(walls, x, y) and (to_x < x or to_y < y)) or (_is_pinch(walls, to_x, to_y) and (x < to_x or y < to_y)):
        return False
    step_x, step_y = (1 if to_x >= x else -1), (1 if to_y >= y else -1)
    column, row = (x - (step_x < 0)) // 2, (y - (step_y < 0)) // 2
    if x % 2 == 0 and (across == 0 or down == 0):  # Along a grid line, with a cell on either hand.
        for k in range((across + down) // 2):
            along_x, along_y = k * step_x * (across > 0), k * step_y * (down > 0)
            is_shut = walls[row + along_y, column + along_x]
            is_shut &= walls[row + along_y - (down == 0), column + along_x - (across == 0)]
            if is_shut or (k > 0 and _is_pinch(walls, x + 2 * along_x, y + 2 * along_y)):
                return False
        return True
    next_column, next_row = 2 - x % 2, 2 - y % 2  # How far from (x, y) the next borders lie.
    while not walls[row, column]:
        if next_column >= across and next_row >= down:
            return True
        lead = next_column * down - next_row * across
        if lead == 0 and walls[row, column + step_x] and walls[row + step_y, column]:
            return False
        if lead <= 0:
            column, next_column = column + step_x, next_column + 2
        if lead >= 0:
            row, next_row = row + step_y, next_row + 2
    return False


@subkernel
def _is_pinch(walls: Mask, x: int, y: int) -> bool:
    """Whether two walls meet at this point, corner to corner, between two free cells."""
    column, row = x // 2, y // 2
    if x % 2 or walls[row, column] == walls[row, column - 1]:
        return False
    return bool(walls[row, column] == walls[row - 1, column - 1] and walls[row, column - 1] == walls[row - 1, column])
