"""Other libraries' grid searches. Each function sets a map up, outside the timing, and returns the work to time."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gaworkbench import grids

Cells = Sequence[Sequence[float]]
Solver = Callable[[grids.GridProblem], Cells]
Smoother = Callable[[list[list[int]]], Cells]


def w9_astar(grid: grids.Grid) -> Solver:
    from w9_pathfinding.envs import DiagonalMovement, Grid
    from w9_pathfinding.pf import AStar

    world = Grid(
        np.where(grid.free, 1, -1).tolist(),
        diagonal_movement=DiagonalMovement.only_when_no_obstacle,
        diagonal_movement_cost_multiplier=math.sqrt(2),
    )
    finder = AStar(world)
    return lambda problem: finder.find_path(problem.start, problem.goal)


def motion_planning_theta_star(grid: grids.Grid) -> Solver:
    from python_motion_planning.common import TYPES, Grid
    from python_motion_planning.path_planner import ThetaStar

    world = Grid(bounds=[[0, grid.width], [0, grid.height]])
    world.type_map[:, :] = np.where(grid.free.T, TYPES.FREE, TYPES.OBSTACLE)
    planner = ThetaStar(map_=world, start=(0, 0), goal=(0, 0))

    def solve(problem: grids.GridProblem) -> Any:
        planner.start, planner.goal = problem.start, problem.goal
        return planner.plan()[0]

    return solve


def pathfinding_smoother(grid: grids.Grid) -> Smoother:
    """As released. It keeps a point when the ray is clear, not when it is blocked, so its rays are two steps long."""
    from pathfinding.core.grid import Grid
    from pathfinding.core.util import smoothen_path

    world = Grid(matrix=grid.free.astype(int).tolist())
    return lambda points: smoothen_path(world, points, use_raytrace=True)


def pathfinding_ray_pass(grid: grids.Grid) -> Smoother:
    """The paper's pass over pathfinding's grid and ray tracer: the same work as ours."""
    from pathfinding.core.grid import Grid
    from pathfinding.core.util import raytrace

    world = Grid(matrix=grid.free.astype(int).tolist())

    def ray_pass(points: list[list[int]]) -> Cells:
        kept = [points[0]]
        for i in range(1, len(points)):
            if not all(world.walkable(x, y) for x, y in raytrace(kept[-1], points[i])):
                kept.append(points[i - 1])
        return [*kept, points[-1]]

    return ray_pass
