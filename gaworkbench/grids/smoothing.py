"""Taking the wiggles out of a path. Neither way makes it dearer, or lets it touch a wall."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from gaworkbench._cells.masks import STEPS, Mask, Prices, price
from gaworkbench._jit import kernel, subkernel
from gaworkbench.grids.problem import ROUNDING, GridProblem, Path, Points, Terrain, measure_path, ray_cost

NUDGE = 2  # How many cells, each way, one round of tightening may move a corner.
LOOK_BACK = 128  # How many earlier candidates each candidate of a tightening round tries to reach.
MAX_ROUNDS = 200


def smooth(path: Path | Any) -> Path:
    """Cast rays to the following points in order; at the first that is blocked, keep the point before and go on.

    This is the pass of Ko and Lee (2019, section 3), made to end: it keeps the first and the last point, and drops
    repeats. A ray that costs more than the stretch it would replace, as it crosses dearer ground, counts as blocked.

    A patrol, which is a `tours.Tour` on a grid or a path with `stops`, is smoothed from each stop to the next. A round
    trip that names no stops keeps all its points, since any of them may be one.

    Examples
    --------
    >>> import numpy as np
    >>> from gaworkbench.grids import Grid, GridProblem
    >>> problem = GridProblem(Grid(np.ones((4, 5), bool)), start=(0, 0), goal=(4, 3))
    >>> smooth(Path(problem, [(0, 0), (4, 0), (4, 0), (4, 3)]))
    Path(2 points, length=5, cost=5)
    """
    return _leg_by_leg(path, _smoothed)


def tighten(path: Path | Any) -> Path:
    """Pull a path taut. The result costs no more than `smooth` gives, and may turn at cells the path never visited.

    After the ray pass, each round takes the cheapest chain of rays through the cells near the path, until one gains
    nothing. It is a local method: it seldom moves a path to the other side of an obstacle. A patrol keeps its
    stops, as in `smooth`.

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
    return _leg_by_leg(path, _tightened)


def _leg_by_leg(path: Any, improve: Callable[[Terrain, Points], Points]) -> Path:
    if not isinstance(path, Path):
        path = _patrol(path)
    points, terrain = path.points, path.problem._terrain
    if path.stops:
        stops = set(path.stops)
        cuts = [place for place, (x, y) in enumerate(points.tolist()) if (x, y) in stops]
        legs = [improve(terrain, points[first : last + 1])[1:] for first, last in pairwise([0, *cuts, len(points)])]
        return Path(path.problem, np.concatenate([points[:1], *legs]), path.stops)
    is_round_trip = path.length and points[0].tolist() == points[-1].tolist()
    return path if is_round_trip else Path(path.problem, improve(terrain, points))


def _patrol(tour: Any) -> Path:
    """A tour as a path. The worlds do not import each other, so a tour is known by what it has."""
    streets = getattr(getattr(tour, "problem", None), "streets", None)
    if not streets or not streets.is_grid:
        raise ValueError(f"This needs a grids.Path, such as result.best, or a tour on a grid, but got {tour!r:.60}.")
    home = tour.stops[0]
    return Path(GridProblem(streets.map, home, home, streets.delayed, streets.delay_weight), tour.path, tour.stops)


def _smoothed(terrain: Terrain, points: Points) -> Points:
    is_kept = np.zeros(len(points), bool)
    _cast_rays(terrain.prices, points, is_kept)
    kept = points[is_kept]
    kept.flags.writeable = False  # As a path's points are, or numba would compile each kernel twice.
    return kept


def _tightened(terrain: Terrain, points: Points) -> Points:
    best, prices = _smoothed(terrain, points), terrain.prices
    for _ in range(MAX_ROUNDS):
        candidates = np.zeros((len(best) * (2 * NUDGE + 1) ** 2 + abs(np.diff(best, axis=0)).sum(), 3), np.int64)
        candidates = candidates[: _list_candidates(prices, best, candidates)]
        chain = candidates[_cheapest_chain(prices, terrain.cheapest, candidates), :2].copy()
        chain.flags.writeable = False
        tauter = _smoothed(terrain, chain)
        if measure_path(prices, tauter)[1] >= measure_path(prices, best)[1] * (1 - ROUNDING):
            break
        best = tauter
    return best


@kernel
def _cast_rays(prices: Prices, points: Points, is_kept: Mask) -> None:
    """Mark the points that Ko and Lee's pass keeps."""
    origin_x, origin_y, stretch = points[0, 0], points[0, 1], 0.0
    for i in range(1, len(points)):
        last_x, last_y, x, y = points[i - 1, 0], points[i - 1, 1], points[i, 0], points[i, 1]
        step = ray_cost(prices, last_x, last_y, x, y)
        stretch += step
        if (x - last_x) * (last_y - origin_y) == (y - last_y) * (last_x - origin_x):
            continue  # In line with the last ray, so this one lies on ground already crossed.
        if ray_cost(prices, x, y, origin_x, origin_y) > stretch * (1 + ROUNDING):
            is_kept[i - 1] = True
            origin_x, origin_y, stretch = last_x, last_y, step  # The path's own step is clear, so the pass moves on.
    is_kept[-1] = origin_x != points[-1, 0] or origin_y != points[-1, 1]
    is_kept[0] = True


@kernel
def _list_candidates(prices: Prices, corners: Points, found: Points) -> int:
    """List and count the cells where a better path might turn, in order, as x, y and 1 for the path's own corners.

    They are the cells around each corner, a few along each segment, and those where a segment grazes other ground.
    """
    count = 0
    for i in range(len(corners)):
        to_x, to_y = corners[i, 0], corners[i, 1]
        across, down = to_x - corners[max(i - 1, 0), 0], to_y - corners[max(i - 1, 0), 1]
        cells = max(abs(across), abs(down))
        for left in range(cells - 1, 0, -1):
            x, y = to_x - round(across * left / cells), to_y - round(down * left / cells)
            if left % (cells // 8 + 1) == 0 or _is_by_corner(prices, x, y):
                found[count, 0], found[count, 1] = x, y
                count += 1
        reach = NUDGE if 0 < i < len(corners) - 1 else 0
        for y in range(max(0, to_y - reach), min(prices.shape[0] - 2, to_y + reach + 1)):
            for x in range(max(0, to_x - reach), min(prices.shape[1] - 2, to_x + reach + 1)):
                if price(prices, x, y) < math.inf:
                    found[count, 0], found[count, 1], found[count, 2] = x, y, x == to_x and y == to_y
                    count += 1
    return count


@subkernel
def _is_by_corner(prices: Prices, x: int, y: int) -> bool:
    here = price(prices, x, y)
    for dx, dy in STEPS[4:]:
        if price(prices, x + dx, y + dy) != here and here in (price(prices, x + dx, y), price(prices, x, y + dy)):
            return True
    return False


@kernel
def _cheapest_chain(prices: Prices, cheapest: float, candidates: Points) -> Mask:
    """Which candidates the cheapest chain from the first to the last visits, by dynamic programming.

    Each tries the candidates just before it and the path's earlier corners, so the path itself is one of the chains.
    """
    cost_to, previous = np.zeros(len(candidates)), np.zeros(len(candidates), np.int64)
    corners, corner_count = np.zeros(len(candidates), np.int64), 1
    for to in range(1, len(candidates)):
        x, y, cost_to[to] = candidates[to, 0], candidates[to, 1], math.inf
        far = min(corner_count, LOOK_BACK)
        for tried in range(far + min(to, LOOK_BACK)):
            via = corners[corner_count - far + tried] if tried < far else to - 1 - (tried - far)
            across, down, to_beat = candidates[via, 0] - x, candidates[via, 1] - y, cost_to[to] * (1 - ROUNDING)
            if cost_to[via] + cheapest * math.sqrt(across * across + down * down) < to_beat:
                cost = cost_to[via] + ray_cost(prices, x, y, x + across, y + down)
                if cost < to_beat:
                    cost_to[to], previous[to] = cost, via
        corners[corner_count] = to
        corner_count += candidates[to, 2]
    is_visited, at = np.zeros(len(candidates), np.bool_), len(candidates) - 1
    while not is_visited[at]:
        is_visited[at], at = True, previous[at]
    return is_visited
