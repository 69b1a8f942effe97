import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gaworkbench as gw
from gaworkbench import soccer
from gaworkbench.soccer import PATH_IMPROVED, PATH_PAPER, Obstacle, PathProblem, Scene, dribble, straight_run
from gaworkbench.soccer.dribbling import MovingProblem, carry_over, first_touch, run_through

PLANNERS = {"straight": straight_run, "field": soccer.potential_field(), "paper": PATH_PAPER, "ours": PATH_IMPROVED}
EVERY_PLANNER = pytest.mark.parametrize("planner", PLANNERS.values(), ids=PLANNERS)


def places(obstacle, times):
    """Where an obstacle is at these times: each change of velocity adds to its drift from then on."""
    at, before = obstacle.position + np.outer(times, obstacle.velocity), obstacle.velocity
    for time, velocity in obstacle.turns:
        at, before = at + np.outer((times - time).clip(0), np.subtract(velocity, before)), velocity
    return at


def gaps(scene, knots, points, samples=20_000):
    """The distance to the nearest obstacle's edge, by dense sampling."""
    times = np.linspace(0, knots[-1], samples)
    player = np.column_stack([np.interp(times, knots, column) for column in points.T])
    return np.min([np.hypot(*(player - places(each, times)).T) - each.radius for each in scene.obstacles], axis=0)


def is_touched(problem, path):
    run = run_through(path.points, problem.speed)
    return first_touch(problem.scene.obstacles, run, run[0][-1]) < math.inf


@EVERY_PLANNER
@pytest.mark.parametrize("seed", range(4))
def test_a_run_is_what_dense_sampling_says_it_is(planner, seed):
    scene = soccer.generate(4, seed=seed, swerve=40 * (seed % 2))
    run = dribble(scene, planner, seed=seed, interval=0.3)
    gap = gaps(scene, run.times, run.positions)
    assert gap[:-1].min() > 0
    assert run.collided == (gap[-1] < 1e-5)
    assert run.arrived == (math.dist(run.positions[-1], scene.target_at(run.times[-1])) < 0.25 + 1e-9)
    assert (np.hypot(*np.diff(run.positions, axis=0).T) <= 7 * np.diff(run.times) + 1e-9).all()
    assert tuple(run.positions[0]) == scene.start


def test_a_touch_between_two_frames_is_found():
    bullet = Obstacle((7.7, -1100), radius=0.05, velocity=(0, 1000))
    run = dribble(Scene((0, 0), (50, 0), [bullet]), straight_run)
    assert (run.collided, run.arrived, run.times[-1]) == (True, False, pytest.approx(1.1, abs=1e-4))


def test_a_lunge_between_two_frames_is_found():
    lunge = Obstacle((7.7, -5), radius=0.5, turns=[(1.05, (0, 100)), (1.1, (0, -100)), (1.15, (0, 0))])
    assert dribble(Scene((0, 0), (50, 0), [lunge]), straight_run).collided


def test_a_planner_is_not_told_of_turns_to_come():
    seen = []
    scene = Scene((0, 0), (20, 0), [Obstacle((9, 9), velocity=(1, 0), turns=[(1, (0, 1))])])
    dribble(scene, lambda now, *rest: seen.extend(now.obstacles) or straight_run(now, *rest), interval=0.75)
    assert seen[1:3] == [Obstacle((9.75, 9), velocity=(1, 0)), Obstacle((10, 9.5), velocity=(0, 1))]


def test_a_straight_run_meets_a_moving_target_where_pythagoras_says():
    run = dribble(Scene((0, 0), (40, 0), target_velocity=(0, 3)), straight_run, speed=5)
    assert (*run.positions[-1], run.times[-1], run.detour) == pytest.approx((40, 30, 10, 0), abs=0.3)


@given(st.integers(0, 999))
def test_the_foreseen_cost_agrees_with_dense_sampling(seed):
    problem = MovingProblem(soccer.generate(4, seed=seed), speed=7.0)
    path = problem.path(PATH_IMPROVED.encoding.initialise(problem, 1, np.random.default_rng(seed))[0])
    knots = np.append(0, np.hypot(*np.diff(path.points, axis=0).T).cumsum() / 7)
    times = np.linspace(knots[:-1], knots[1:], 2000).ravel()
    player = np.column_stack([np.interp(times, knots, column) for column in path.points.T])
    rooms = [((player - places(each, times)) ** 2).sum(axis=1) - each.radius**2 for each in problem.scene.obstacles]
    least = np.min(rooms, axis=0).reshape(2000, -1).min(axis=0)  # Of each segment.
    if least.min() > 0:
        shortfall = ((9 - least).clip(0) ** 2 / 9 / (1 + knots[:-1])).sum()
        assert path.cost == pytest.approx(-200 / path.length - 0.3 * (9 - shortfall), abs=1e-3)
    assert (least.min() <= 0) == is_touched(problem, path)


def test_any_touch_costs_more_than_every_safe_path():
    problem = MovingProblem(soccer.generate(8, seed=1), speed=7.0)
    paths = [problem.path(genes) for genes in np.random.default_rng(0).integers(31, size=(300, 12))]
    safe = np.array([not is_touched(problem, path) for path in paths])
    costs = np.array([path.cost for path in paths])
    assert costs[safe].max() < costs[~safe].min()


def test_each_plan_starts_from_the_last_population():
    starts, scored = [], []

    def initialise(*arguments):
        starts.append(arguments)
        return PATH_IMPROVED.encoding.initialise(*arguments)

    def cost(problem, paths, rng):
        scored.append(len(paths))
        return problem.costs(paths)

    recipe = PATH_IMPROVED.replace(encoding=PATH_IMPROVED.encoding.replace(initialise=initialise, cost=cost))
    run = dribble(soccer.load("midfield"), recipe, seed=1)
    assert (len(starts), sum(scored)) == (1, len(run.plans) * 50 * 21)


def test_a_carried_population_lies_where_it_lay():
    old = PathProblem(Scene((0, 0), (50, 0)), lines=4, points=21, width=22)
    paths = np.array([[10, 6, 2, 6]])
    new = PathProblem(Scene((10, 0), (50, 0)), lines=7, points=21, width=22)
    assert carry_over(old, paths, new).tolist() == [[8, 6, 4, 2, 4, 6, 8]]


def test_the_improved_planner_gets_through_where_the_straight_run_does_not():
    scenes = [soccer.generate(4, seed=seed) for seed in range(15)]
    runs = [dribble(scene, PATH_IMPROVED, speed=7, seed=1) for scene in scenes]
    assert all(run.arrived for run in runs)
    assert np.mean([run.detour for run in runs]) < 0.15
    assert sum(dribble(scene, straight_run).collided for scene in scenes) >= 8
    again, other = (dribble(scenes[0], PATH_IMPROVED, seed=seed).positions.tolist() for seed in (1, 2))
    assert runs[0].positions.tolist() == again != other


def test_the_cup_traps_the_field_and_not_the_improved_planner():
    cup = soccer.load("cup")
    assert dribble(cup, soccer.potential_field()).outcome == "no way found"
    assert dribble(cup, PATH_IMPROVED, seed=1).arrived


def test_the_lattice_widens_round_a_wall_that_spans_it():
    wall = Scene((0, 0), (50, 0), [Obstacle((25, y)) for y in range(-18, 19, 3)])
    assert dribble(wall, PATH_IMPROVED, seed=1).arrived


@EVERY_PLANNER
@pytest.mark.parametrize(
    "scene",
    [
        soccer.load("ring"),
        Scene((0, 0), (20, 0), [Obstacle((20, 0))]),
        Scene((0, 0), (20, 0), target_velocity=(9, 0)),
    ],
    ids=["ring", "covered", "too fast"],
)
def test_no_way_through_is_never_an_arrival(planner, scene):
    run = dribble(scene, planner, seed=1, max_seconds=10)
    assert not run.arrived
    assert math.isnan(run.detour)
    assert planner is not PATH_IMPROVED or run.outcome == "no way found"


@EVERY_PLANNER
def test_no_obstacles_and_no_distance_just_work(planner):
    assert dribble(Scene((0, 0), (-20, 5)), planner, seed=1).arrived
    run = dribble(Scene((2, 2), (2, 2)), planner, seed=1)
    assert (run.arrived, run.times.tolist(), run.positions.tolist(), run.detour) == (True, [0], [[2, 2]], 0)


def test_a_problem_lends_its_slow_patch_and_weights_to_every_plan():
    scene = Scene((0, 0), (40, 0), delayed=soccer.Patch((20, 0), 4))
    runs = [dribble(PathProblem(scene, delay_weight=weight), PATH_IMPROVED, seed=1) for weight in (1, 5)]
    assert runs[0].detour < 0.001 < 0.015 < runs[1].detour


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"speed": 0}, "speed must be above 0"),
        ({"speed": math.nan}, "speed is a finite number"),
        ({"speed": 1e-4}, "limit of 10,000 plans"),
        ({"interval": -1}, "interval"),
        ({"generations": -1}, "generations"),
        ({"planner": "improved"}, "a recipe such as"),
        ({"planner": soccer.SKILL_PAPER}, "SkillProblem"),
        ({"planner": lambda *_: [[math.nan, 0]]}, "finite x, y"),
        ({"planner": lambda *_: None}, "finite x, y"),
        ({"scene": gw}, "soccer.Scene"),
    ],
)
def test_a_bad_dribble_is_refused(changes, words):
    with pytest.raises(ValueError, match=words):
        dribble(**{"scene": soccer.load("midfield"), "planner": PATH_IMPROVED, **changes})
