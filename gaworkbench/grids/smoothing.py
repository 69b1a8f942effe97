"""Taking the wiggles out of a path. Neither way makes it dearer, or lets it touch a wall."""

import math

import numpy as np
from numpy.typing import NDArray

from gaworkbench._cells.masks import STEPS, WALL, Terrain
from gaworkbench._jit import kernel, subkernel
from gaworkbench.grids.problem import ROUNDING, Path, Points, ray_cost

NUDGE = 2  # How many cells, each way, one round of tightening may move a corner.
LOOK_BACK = 128  # How many earlier candidates each candidate of a tightening round tries to reach.
MAX_ROUNDS = 200


def smooth(path: Path) -> Path:
    """Cast rays to the following points in order; at the first that is blocked, keep the point before and go on.

    This is the pass of Ko and Lee (2019, section 3), made to end: it keeps the first and the last point, and drops
    repeats. Where there are slow cells, a ray that costs more than the stretch it would replace counts as blocked.

    Examples
    --------
    >>> import numpy as np
    >>> from gaworkbench.grids import Grid, GridProblem
    >>> problem = GridProblem(Grid(np.ones((4, 5), bool)), start=(0, 0), goal=(4, 3))
    >>> smooth(Path(problem, [(0, 0), (4, 0), (4, 0), (4, 3)]))
    Path(2 points, length=5, cost=5)
    """
    if not isinstance(path, Path):
        raise ValueError(
            f"This needs a grids.Path, such as result.best or Path(problem, points), but got {type(path).__name__}."
        )
    problem = path.problem
    return Path(problem, path.points[_cast_rays(problem._terrain, path.points, problem._slow_weight)])


def tighten(path: Path) -> Path:
    """Pull a path taut. The result costs no more than `smooth` gives, and may turn at cells the path never visited.

    After the ray pass, each round takes the cheapest chain of rays through the cells near the path, until one gains
    nothing. It is a local method: it seldom moves a path to the other side of an obstacle.

    Examples
    --------
    >>> import numpy as np
    >>> from gaworkbench.grids import Grid, GridProblem
    >>> free = np.ones((9, 9), bool)
    >>> free[:2, 4] = False
    >>> detour = Path(GridProblem(Grid(free), start=(0, 0), goal=(8, 0)), [(0, 0), (4, 8), (8, 0)])
    >>> smooth(detour).points.tolist(), tighten(detour).points.tolist()
    ([[0, 0], [4, 8], [8, 0]], [[0, 0], [4, 2], [8, 0]])
    """
    best = smooth(path)
    terrain, slow_weight = best.problem._terrain, best.problem._slow_weight
    for _ in range(MAX_ROUNDS):
        candidates = _candidates_near(terrain, best.points)
        tauter = smooth(Path(best.problem, candidates[_cheapest_chain(terrain, candidates, slow_weight), :2]))
        if tauter.cost >= best.cost * (1 - ROUNDING):
            break
        best = tauter
    return best


@kernel
def _cast_rays(terrain: Terrain, points: Points, slow_weight: float) -> NDArray[np.bool_]:
    """Which points Ko and Lee's pass keeps. A ray dearer than the stretch that it skips counts as blocked."""
    is_kept = np.zeros(len(points), np.bool_)
    origin_x, origin_y, stretch = points[0, 0], points[0, 1], 0.0
    for i in range(1, len(points)):
        last_x, last_y, x, y = points[i - 1, 0], points[i - 1, 1], points[i, 0], points[i, 1]
        step = ray_cost(terrain, last_x, last_y, x, y, slow_weight)
        stretch += step
        if (x - last_x) * (last_y - origin_y) == (y - last_y) * (last_x - origin_x):
            continue  # In line with the last ray, so this one lies on ground already crossed.
        if ray_cost(terrain, x, y, origin_x, origin_y, slow_weight) > stretch * (1 + ROUNDING):
            is_kept[i - 1] = True
            origin_x, origin_y, stretch = last_x, last_y, step  # The path's own step is clear, so the pass moves on.
    is_kept[-1] = origin_x != points[-1, 0] or origin_y != points[-1, 1]
    is_kept[0] = True
    return is_kept


@kernel
def _candidates_near(terrain: Terrain, corners: Points) -> Points:
    """Cells where a better path might turn, in the path's order, as rows of x, y and 1 for the path's own corners.

    They are the cells around each corner, a few along each segment, and those where a segment grazes other ground.
    """
    room = len(corners) * (2 * NUDGE + 1) ** 2
    for i in range(1, len(corners)):
        room += max(abs(corners[i, 0] - corners[i - 1, 0]), abs(corners[i, 1] - corners[i - 1, 1]))
    found = np.zeros((room, 3), np.int64)
    found[0, 0], found[0, 1], found[0, 2] = corners[0, 0], corners[0, 1], 1
    count = 1
    for i in range(1, len(corners)):
        across, down = corners[i, 0] - corners[i - 1, 0], corners[i, 1] - corners[i - 1, 1]
        cells = max(abs(across), abs(down))
        for k in range(1, cells):
            x, y = corners[i - 1, 0] + round(across * k / cells), corners[i - 1, 1] + round(down * k / cells)
            if k % (cells // 8 + 1) == 0 or _is_by_corner(terrain, x, y):
                found[count, 0], found[count, 1] = x, y
                count += 1
        reach = NUDGE if i < len(corners) - 1 else 0
        for y in range(max(0, corners[i, 1] - reach), min(terrain.shape[0] - 2, corners[i, 1] + reach + 1)):
            for x in range(max(0, corners[i, 0] - reach), min(terrain.shape[1] - 2, corners[i, 0] + reach + 1)):
                if terrain[y + 1, x + 1] != WALL:
                    found[count, 0], found[count, 1], found[count, 2] = x, y, x == corners[i, 0] and y == corners[i, 1]
                    count += 1
    return found[:count]


@subkernel
def _is_by_corner(terrain: Terrain, x: int, y: int) -> bool:
    for dx, dy in STEPS[4:]:
        ground = terrain[y + 1, x + 1]
        if terrain[y + 1 + dy, x + 1 + dx] != ground and (
            terrain[y + 1, x + 1 + dx] == ground or terrain[y + 1 + dy, x + 1] == ground
        ):
            return True
    return False


@kernel
def _cheapest_chain(terrain: Terrain, candidates: Points, slow_weight: float) -> NDArray[np.bool_]:
    """Which candidates the cheapest chain from the first to the last visits, by dynamic programming.

    Each tries the candidates just before it and the path's earlier corners, so the path itself is one of the chains.
    """
    cost_to, previous = np.full(len(candidates), math.inf), np.zeros(len(candidates), np.int64)
    cost_to[0] = 0.0
    corners, corner_count = np.zeros(len(candidates), np.int64), 1
    cheapest = min(1.0, slow_weight)
    for to in range(1, len(candidates)):
        x, y = candidates[to, 0], candidates[to, 1]
        far = min(corner_count, LOOK_BACK)
        for tried in range(far + min(to, LOOK_BACK)):
            via = corners[corner_count - far + tried] if tried < far else to - 1 - (tried - far)
            via_x, via_y, to_beat = candidates[via, 0], candidates[via, 1], cost_to[to] * (1 - ROUNDING)
            if cost_to[via] + cheapest * math.sqrt((x - via_x) ** 2 + (y - via_y) ** 2) < to_beat:
                cost = cost_to[via] + ray_cost(terrain, x, y, via_x, via_y, slow_weight)
                if cost < to_beat:
                    cost_to[to], previous[to] = cost, via
        if candidates[to, 2]:
            corners[corner_count] = to
            corner_count += 1
    is_visited, at = np.zeros(len(candidates), np.bool_), len(candidates) - 1
    while not is_visited[at]:
        is_visited[at], at = True, previous[at]
    return is_visited
