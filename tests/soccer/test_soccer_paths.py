import itertools
import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapely import LineString, Point

import gaworkbench as gw
from gaworkbench import soccer
from gaworkbench.soccer import PATH_IMPROVED, PATH_PAPER, Obstacle, Patch, PathProblem, Scene

RECIPES = pytest.mark.parametrize("recipe", [PATH_PAPER, PATH_IMPROVED], ids=["paper", "improved"])
MIDFIELD = PathProblem(soccer.load("midfield"))


def printed_cost(problem, genes):
    """The paper's fitness from its words alone."""
    start, target = complex(*problem.scene.start), complex(*problem.scene.target)
    left = 1j * (target - start) / abs(target - start)
    waypoints = [
        start
        + (target - start) * i / (problem.lines + 1)
        + left * problem.width * (0.5 - (j + 1) / (problem.points + 1))
        for i, j in enumerate(genes, start=1)
    ]
    length = sum(abs(b - a) for a, b in itertools.pairwise([start, *waypoints, target]))
    rooms = [abs(w - complex(*o.position)) ** 2 - o.radius**2 for w in waypoints for o in problem.scene.obstacles]
    return -problem.length_weight / length - problem.clearance_weight * min([problem.clearance_cap, *rooms])


@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 5), st.sampled_from([0, 0.003, 0.3]), st.booleans())
def test_costs_and_best_path_agree_with_enumeration(seed, lines, points, clearance_weight, capped):
    scene = replace(soccer.generate(seed % 6, seed=seed, moving=False), target=(45, seed % 20 - 10))
    cap = 9 if capped else 1e4
    problem = PathProblem(scene, 200, clearance_weight, lines=lines, points=points, width=20, clearance_cap=cap)
    paths = list(itertools.product(range(points), repeat=lines))
    expected = [printed_cost(problem, genes) for genes in paths]
    assert problem.costs(paths) == pytest.approx(expected)
    assert soccer.best_path(problem).cost == pytest.approx(min(expected), rel=1e-12)


@given(st.integers(0, 999), st.sampled_from([0.5, 1.5, 5]))
def test_the_slow_patch_and_safety_agree_with_shapely(seed, delay_weight):
    rng = np.random.default_rng(seed)
    patch = Patch((rng.uniform(0, 50), rng.uniform(-5, 5)), rng.uniform(1, 15))
    scene = replace(soccer.generate(3, seed=seed, moving=False), delayed=patch)
    problem = PathProblem(scene, 200, 0, delay_weight=delay_weight, lines=4, points=5)
    path = problem.path(rng.integers(5, size=4))
    line = LineString(path.points)
    inside = line.intersection(Point(patch.centre).buffer(patch.radius, quad_segs=2000)).length
    assert path.length == pytest.approx(line.length)
    assert path.cost == pytest.approx(-200 / (line.length + (delay_weight - 1) * inside), rel=1e-4)
    assert path.safe == all(line.distance(Point(each.position)) > each.radius for each in scene.obstacles)
    everything = problem.costs(list(itertools.product(range(5), repeat=4)))
    assert soccer.best_path(problem).cost == pytest.approx(everything.min(), rel=1e-12)


def test_a_path_through_a_defender_between_two_lines_is_not_called_safe():
    path = soccer.best_path(PathProblem(Scene((0, 0), (50, 0), [Obstacle((25, 0))]), lines=4))
    assert (path.clearance, path.safe) == (9, False)


def test_the_papers_mutation_moves_one_point_up_and_stops_at_the_top():
    problem = PathProblem(Scene((0, 0), (50, 0)), lines=3, points=5)
    assert PATH_PAPER.mutate(problem, np.array([[0, 3, 1]]), 1.0, np.random.default_rng()).tolist() == [[0, 2, 0]]
    assert problem.lattice[0, 0, 1] > problem.lattice[0, 1, 1]


def test_our_mutation_has_no_drift_and_stays_on_the_lattice():
    paths, rng = np.full((2000, 12), 15), np.random.default_rng(0)
    for _ in range(20):
        paths = PATH_IMPROVED.mutate(MIDFIELD, paths, 0.5, rng)
    assert (paths.min(), paths.max()) == (0, 30)
    assert paths.mean() == pytest.approx(15, abs=0.2)


@RECIPES
def test_the_mutation_rate_has_an_effect(recipe):
    paths, rng = np.full((100, 12), 15), np.random.default_rng(0)
    changed = [(recipe.mutate(MIDFIELD, paths, rate, rng) != 15).mean() for rate in (0, 0.05, 1)]
    assert 0 == changed[0] < changed[1] < changed[2]


def test_the_improved_recipe_is_exact_within_the_budget_and_counts_every_path_scored(monkeypatch):
    problems = [PathProblem(soccer.generate(4, seed=seed, moving=False)) for seed in range(20)]
    optima = [soccer.best_path(problem).cost for problem in problems]
    scored, score = [], PathProblem.costs
    monkeypatch.setattr(PathProblem, "costs", lambda *args: scored.append(len(args[1])) or score(*args))
    results = [gw.evolve(problem, PATH_IMPROVED, seed=1) for problem in problems]
    assert sum(math.isclose(result.cost, best) for result, best in zip(results, optima, strict=True)) >= 19
    assert {result.evaluations for result in results} == {50 * 301}
    assert sum(scored) == 20 * 50 * 301
    assert all(result.history["best"].is_monotonic_decreasing for result in results)


@RECIPES
def test_one_seed_gives_one_result_also_after_pickling(recipe):
    result = gw.evolve(MIDFIELD, recipe, seed=3)
    assert gw.evolve(*pickle.loads(pickle.dumps((MIDFIELD, recipe))), seed=3).best == result.best
    assert result.best.cost == MIDFIELD.path(result.best.genes).cost >= soccer.best_path(MIDFIELD).cost - 1e-9


def test_without_obstacles_the_best_path_is_straight_and_clearance_is_at_its_cap():
    problem = PathProblem(Scene((1, 2), (31, 42)))
    for path in (soccer.best_path(problem), gw.evolve(problem, PATH_IMPROVED, seed=1).best):
        assert (path.length, path.clearance, path.cost) == pytest.approx((50, 9, -200 / 50 - 0.3 * 9))


@RECIPES
def test_a_start_on_the_target_is_one_point_at_no_cost(recipe):
    problem = PathProblem(Scene((3, 3), (3, 3), [Obstacle((9, 9))]))
    for path in (soccer.best_path(problem), gw.evolve(problem, recipe, seed=1).best):
        assert (path.points.tolist(), path.length, path.cost, path.safe) == ([[3, 3]], 0, 0, True)


@RECIPES
@pytest.mark.parametrize("genes", [[31] * 12, [-1] * 12, [2**40] * 12, [0] * 11, [0.5] * 12])
def test_a_users_operator_cannot_slip_bad_genes_to_a_kernel(recipe, genes):
    broken = recipe.replace(crossover=lambda problem, paths, *_: np.tile(genes, (len(paths), 1)), mutation_rate=0)
    with pytest.raises(ValueError, match=r"gene|shape"):
        gw.evolve(MIDFIELD, broken)


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: Scene((0, 0), (9, 0), [Obstacle((1, 0))]), "start .* is inside obstacle 0"),
        (lambda: Scene((0, math.nan), (9, 0)), "y of start"),
        (lambda: Scene((0, 0), (9, 0, 0)), "target is a pair"),
        (lambda: Scene((0, 0), (1e200, 0)), "at most"),
        (lambda: Scene((0, 0), (9, 0), [(5, 5)]), r"soccer.Obstacle\("),
        (lambda: Scene((0, 0), (9, 0), [Obstacle((5, 5))] * 1001), "at most 1,000"),
        (lambda: Obstacle((1, 1), radius=0), "radius must be above 0"),
        (lambda: Obstacle((1, 1), radius=math.nan), "radius is a finite number"),
        (lambda: Obstacle((1, 1), velocity=(math.inf, 0)), "x of velocity"),
        (lambda: Obstacle((1, 1), turns=[(2, (0, 0)), (1, (0, 0))]), "must be above 2"),
        (lambda: replace(MIDFIELD, length_weight=-1), "length_weight"),
        (lambda: replace(MIDFIELD, delay_weight=0), "delay_weight"),
        (lambda: replace(MIDFIELD, points=10**6), "at most 201"),
        (lambda: gw.evolve(MIDFIELD.scene, PATH_PAPER), "needs a soccer.PathProblem"),
        (lambda: gw.evolve(MIDFIELD, soccer.SKILL_PAPER), "needs a soccer.SkillProblem"),
        (lambda: gw.evolve(MIDFIELD, PATH_PAPER.replace(population=10**8)), "2 GiB"),
    ],
)
def test_bad_input_is_refused_by_name(attempt, words):
    with pytest.raises(ValueError, match=words):
        attempt()
