"""Every world keeps the one contract."""

import dataclasses
import math
import pickle
from collections import namedtuple
from itertools import permutations

import numpy as np
import pytest

import gaworkbench as gw
from gaworkbench import grids, routes, slime, soccer, tours

POINTS = np.random.default_rng(0).random((9, 2))
PROBLEMS = [
    routes.RouteProblem(routes.load("town58"), 0, 57),
    grids.GridProblem(grids.load("marsh40")),
    grids.GridProblem(grids.load("maze31")),
    soccer.PathProblem(soccer.load("midfield")),
    soccer.SkillProblem(soccer.generate_state(seed=0)),
    slime.MazeProblem(slime.load("marsh")),
    tours.TourProblem(np.hypot(*(POINTS[:, None] - POINTS).T)),
]


def try_every_order(problem):
    orders = np.array([(0, *rest) for rest in permutations(range(1, len(problem.stops)))])
    costs = problem.distances[orders, np.roll(orders, -1, axis=1)].sum(axis=1)
    return tours.Tour(tuple(orders[costs.argmin()]), costs.min(), problem)


World = namedtuple("World", "problem recipes exact did_its_job")
WORLDS = [
    World(routes.RouteProblem, [routes.PAPER, routes.IMPROVED], routes.dijkstra, lambda route: route.cost < math.inf),
    World(grids.GridProblem, [grids.PAPER, grids.IMPROVED], grids.astar, lambda path: path.reaches_goal),
    World(soccer.PathProblem, [soccer.PATH_PAPER, soccer.PATH_IMPROVED], soccer.best_path, lambda path: path.safe),
    World(soccer.SkillProblem, [soccer.SKILL_PAPER, soccer.SKILL_IMPROVED], soccer.best_skills, lambda plan: True),
    World(
        slime.MazeProblem,
        [slime.PAPER, slime.LAMARCKIAN, slime.IMPROVED],
        lambda problem: slime.shortest_walk(problem.mazes[0]),
        lambda one: one.cost < 0,
    ),
    World(tours.TourProblem, [tours.EAX], try_every_order, lambda tour: True),
]
CASES = [
    pytest.param(world, problem, recipe.replace(max_generations=8), id=f"{type(problem).__name__}{number}-{name}")
    for world in WORLDS
    for number, problem in enumerate(PROBLEMS)
    for name, recipe in enumerate(world.recipes)
    if isinstance(problem, world.problem)
]


def test_every_kind_of_problem_is_tried():
    assert {world.problem for world in WORLDS} == set(map(type, PROBLEMS))


@pytest.mark.parametrize(("world", "problem", "recipe"), CASES)
def test_a_recipe_keeps_the_contract(world, problem, recipe):
    result, exact = gw.evolve(problem, recipe, seed=1), world.exact(problem)
    assert gw.evolve(pickle.loads(pickle.dumps(problem)), recipe, seed=1).history.equals(result.history)
    assert world.did_its_job(exact)
    if world.did_its_job(result.best):
        assert result.cost == pytest.approx(result.best.cost)
        assert result.cost >= exact.cost - 1e-9
    shown = [result.cost, *result.history.best, *result.history["mean"]]
    assert all(abs(cost) < 1e6 or cost == math.inf for cost in shown)  # No stand-in that only ranks failures.
    with pytest.raises(dataclasses.FrozenInstanceError):
        problem.anything = 1
    with pytest.raises(ValueError, match=world.problem.__name__):
        gw.evolve("a map", recipe)


def test_a_walk_that_never_arrives_has_no_length():
    result = gw.evolve(PROBLEMS[2], grids.PAPER, seed=0)
    assert not result.best.reaches_goal
    assert result.cost == math.inf
    assert "1,000,000" not in result._repr_html_() and "1e+09" not in repr(result)
