"""Compile the solvers ahead of their first use, on every core. `make lab` runs this when they have changed."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

import gaworkbench as gw
from gaworkbench import grids, routes, slime, soccer, tours


def examples() -> list[tuple[Any, list[gw.GA], Callable[[Any], Any] | None]]:
    """A small problem of each kind, with its recipes and its exact method."""
    return [
        (routes.RouteProblem(routes.load("town58"), 0, 57), [routes.PAPER, routes.IMPROVED], routes.dijkstra),
        (tours.TourProblem(np.random.default_rng(0).random((8, 8))), [tours.EAX], None),
        (slime.MazeProblem(slime.load("marsh")), [slime.PAPER, slime.LAMARCKIAN, slime.IMPROVED], None),
        (soccer.PathProblem(soccer.load("midfield")), [soccer.PATH_PAPER, soccer.PATH_IMPROVED], soccer.best_path),
        (soccer.SkillProblem(soccer.generate_state()), [soccer.SKILL_PAPER, soccer.SKILL_IMPROVED], soccer.best_skills),
        (grids.GridProblem(grids.load("marsh40")), [grids.PAPER, grids.IMPROVED], grids.astar),
    ]


def solve(problem: Any, recipes: list[gw.GA], exact: Callable[[Any], Any] | None) -> None:
    if exact:
        exact(problem)
    for recipe in recipes:
        gw.evolve(problem, recipe.replace(max_generations=2), seed=0)


if __name__ == "__main__":
    print("Compiling the solvers. This takes half a minute, once.")
    with ProcessPoolExecutor() as pool:
        list(pool.map(solve, *zip(*examples(), strict=True)))
