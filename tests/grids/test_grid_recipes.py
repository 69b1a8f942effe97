import dataclasses
import math

import numpy as np
import pytest
from grids.grid_oracles import assert_sound, cheapest_cost, drawn, problems
from hypothesis import given

import gaworkbench as gw
from gaworkbench import grids, operators

EIGHT_WAY = grids.PAPER.replace(encoding=grids.move_strings(directions=8))
RECIPES = pytest.mark.parametrize("recipe", [grids.PAPER, EIGHT_WAY, grids.IMPROVED], ids=["4", "8", "improved"])


@RECIPES
@given(problem=problems())
def test_every_individual_is_a_sound_path(recipe, problem):
    *_, last = gw.generations(problem, recipe.replace(population=4, max_generations=3), seed=0)
    optimum = cheapest_cost(problem)
    for path, cost in zip(last.solutions(), np.sort(last.population.costs), strict=True):
        assert_sound(path)
        assert tuple(path.points[0]) == problem.start
        assert path.reaches_goal or recipe is not grids.IMPROVED
        if path.reaches_goal:
            assert cost == pytest.approx(path.cost) and cost >= optimum - 1e-9
        else:
            assert cost == pytest.approx(1e9 + math.dist(path.points[-1], problem.goal), abs=1e-6)


@RECIPES
def test_one_seed_gives_one_result_and_the_mutation_rate_matters(recipe):
    problem = grids.GridProblem(grids.load("rooms41"))
    short = recipe.replace(max_generations=4, target_cost=None)
    means = [
        gw.evolve(problem, short.replace(mutation_rate=rate), seed=seed).population.costs.mean()
        for rate, seed in [(0.1, 1), (0.1, 1), (0.1, 2), (0, 1), (1, 1)]
    ]
    assert means[0] == means[1] and len(set(means)) == 4


@RECIPES
def test_start_equal_to_goal_is_one_point(recipe):
    path = gw.evolve(grids.GridProblem(grids.Grid([[True]]), (0, 0), (0, 0)), recipe, seed=0).best
    assert (path.points.tolist(), path.cost, path.reaches_goal) == ([[0, 0]], 0, True)


def test_bits_spell_moves_and_a_blocked_move_is_skipped():
    up, right, down, left = [1, 1], [0, 0], [0, 1], [1, 0]
    genome = np.array(up + right + right + down + right + left)
    path = grids.PAPER.encoding.decode(drawn("S.#", "..G"), genome, 0)
    assert path.points.tolist() == [[0, 0], [1, 0], [1, 1], [2, 1]]


def test_paper_stops_at_the_first_arrival():
    blind = grids.PAPER.replace(encoding=grids.move_strings(bias=0))
    result = gw.evolve(grids.GridProblem(grids.load("world20")), blind, seed=1)
    *before, last = result.history["arrivals"]
    assert before and not any(before) and last and result.best.reaches_goal


def test_paper_says_when_it_does_not_arrive():
    result = gw.evolve(grids.GridProblem(grids.load("maze31")), grids.PAPER, seed=0)
    assert not result.best.reaches_goal and result.cost == np.inf and result.stop_reason == "max_generations"
    assert "reaches_goal=False" in repr(result.best) and not grids.tighten(result.best).reaches_goal


@pytest.mark.parametrize("name", ["world100", "marsh40", "rooms41", "maze31"])  # A maze has only one way.
def test_improved_comes_within_one_percent(name):
    problem = grids.GridProblem(grids.load(name), delay_weight=3)
    assert gw.evolve(problem, grids.IMPROVED, seed=0).cost <= 1.01 * cheapest_cost(problem)


def test_in_a_maze_with_loops_it_takes_evolution_to_come_within_half_a_percent():
    free = grids.generate(101, "maze", seed=0).free | (np.random.default_rng(0).random((101, 101)) < 0.1)
    problem = grids.GridProblem(grids.Grid(free), (1, 1), (99, 99))
    results, least = [gw.evolve(problem, grids.IMPROVED, seed=seed) for seed in range(5)], cheapest_cost(problem)
    assert np.mean([result.cost for result in results]) <= 1.005 * least
    assert min(result.history["best"][0] for result in results) > 1.01 * least


def test_evolution_beats_sampling_its_first_population():
    problem = grids.GridProblem(grids.generate(80, "rooms", seed=0))  # In the open, sampling alone is as good.
    evolved = gw.evolve(problem, grids.IMPROVED.replace(max_generations=30), seed=0)
    assert evolved.cost < gw.evolve(problem, operators.random_search(grids.IMPROVED, evolved.evaluations), seed=0).cost


def test_queries_on_one_grid_do_not_disturb_each_other():
    base = grids.GridProblem(grids.load("marsh40"))
    others = [dataclasses.replace(base, **change) for change in ({}, {"delay_weight": 4}, {"goal": base.start})]
    alone = [gw.evolve(problem, grids.IMPROVED, seed=0).cost for problem in others]
    in_step = zip(*(gw.generations(problem, grids.IMPROVED, seed=0) for problem in others), strict=False)
    assert all(step.cost == pytest.approx(step.best.cost) for steps in in_step for step in steps)
    assert alone == [gw.evolve(problem, grids.IMPROVED, seed=0).cost for problem in others] and len(set(alone)) == 3


@pytest.mark.parametrize("recipe", [grids.PAPER, grids.IMPROVED], ids=["paper", "improved"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda g: g + 0.5,
        lambda g: g.astype(int) + 10**6,
        lambda g: g.astype(int) - 2,
        lambda g: g[:, 0],
        lambda g: g + 2,
    ],
)
def test_genomes_from_a_users_operator_are_checked(recipe, spoil):
    spoiled = recipe.replace(mutate=lambda problem, genomes, rate, rng: spoil(genomes), target_cost=None)
    with pytest.raises(ValueError, match="mutate"):
        gw.evolve(grids.GridProblem(grids.load("world20")), spoiled, seed=0)


@RECIPES
def test_too_large_a_population_is_refused(recipe):
    with pytest.raises(ValueError, match="2 GiB"):
        gw.evolve(grids.GridProblem(grids.load("world100")), recipe.replace(population=10**8))


@pytest.mark.parametrize("name", ["dao/den312d.map", "mapf/room-64-64-8-random-1", "mapf/maze-32-32-2-random-1"])
def test_improved_on_public_maps(public_data, name):
    file = public_data / "movingai" / f"{name}.scen"
    queries = grids.read_scenarios(file)[5::30][:12]
    grid = grids.read(file.with_name(queries[0].map_name))
    paths = [gw.evolve(grids.GridProblem(grid, q.start, q.goal), grids.IMPROVED, seed=0).best for q in queries]
    assert np.mean([path.length / query.length for path, query in zip(paths, queries, strict=True)]) <= 1.01
    assert np.mean([grids.tighten(path).length / grids.theta_star(path.problem).length for path in paths]) <= 1.01
