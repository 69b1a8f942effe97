"""Taking the wiggles out of a path. Neither way makes it dearer, or lets it touch a wall."""

from gaworkbench.grids._kernels import ROUNDING, candidates_near, cast_rays, cheapest_chain
from gaworkbench.grids._problem import Path, short_cut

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
    return short_cut(path, *cast_rays(problem._terrain, problem.grid._runs, path.points, problem._slow_weight))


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
        candidates = candidates_near(terrain, best.points)
        tauter = smooth(Path(best.problem, candidates[cheapest_chain(terrain, candidates, slow_weight), :2]))
        if tauter.cost >= best.cost * (1 - ROUNDING):
            break
        best = tauter
    return best
