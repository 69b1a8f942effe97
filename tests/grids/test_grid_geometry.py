import csv
import math
import signal
from itertools import groupby, pairwise, product

import numpy as np
import pytest
from grids.grid_oracles import assert_sound, cheapest_cost, drawn, problems, segment, shortest_in_the_plane, squares
from hypothesis import given

import gaworkbench as gw
from gaworkbench import grids, tours


def test_line_of_sight_agrees_with_shapely_on_every_pair():
    grid = grids.Grid(np.random.default_rng(0).random((7, 10)) > 0.15)
    walls, cells = squares(~grid.free), np.argwhere(grid.free)[:, ::-1].tolist()
    for a, b in product(cells, cells):
        assert grids.line_of_sight(grid, a, b) == (not segment(a, b).intersects(walls))


def test_a_long_ray_tells_touching_a_corner_from_missing_it_by_a_hair():
    free = np.ones((3, 4096), bool)
    free[1, 2047] = False
    assert not grids.line_of_sight(grids.Grid(free), (0, 0), (4095, 1))
    assert grids.line_of_sight(grids.Grid(free), (1, 0), (4095, 1))


@given(problems())
def test_astar_agrees_with_scipys_dijkstra(problem):
    path = grids.astar(problem)
    assert_sound(path)
    assert path.reaches_goal and np.abs(np.diff(path.points, axis=0)).max(initial=0) <= 1
    assert path.cost == pytest.approx(cheapest_cost(problem), abs=1e-9)


@given(problems())
def test_theta_star_is_sound_and_above_the_bound(problem):
    path = grids.theta_star(problem)
    assert_sound(path)
    assert path.reaches_goal and path.length >= grids.any_angle_length(problem) - 1e-9


@given(problems(largest=8))
def test_the_any_angle_length_agrees_with_shapely(problem):
    assert grids.any_angle_length(problem) == pytest.approx(shortest_in_the_plane(problem), abs=1e-4)


def test_the_any_angle_length_refuses_more_corners_than_it_can_finish():
    with pytest.raises(ValueError, match="limit"):
        grids.any_angle_length(grids.GridProblem(grids.generate(701, "maze", seed=0)))


@given(problems())
def test_smoothing_never_touches_a_wall_or_costs_more(problem):
    wanderer = grids.PAPER.replace(encoding=grids.move_strings(8, bias=0.1), population=2, max_generations=0)
    for path in (gw.evolve(problem, wanderer, seed=0).best, grids.astar(problem)):
        smoothed, taut = grids.smooth(path), grids.tighten(path)
        for result in (smoothed, taut):
            assert_sound(result)
            assert result.cost == grids.Path(problem, result.points).cost and not result.points.flags.writeable
            assert (result.points[[0, -1]] == path.points[[0, -1]]).all()
            assert result.reaches_goal == path.reaches_goal
        assert taut.cost <= smoothed.cost <= path.cost + 1e-9


@given(problems())
def test_smooth_is_the_papers_pass(problem):
    problem = grids.GridProblem(grids.Grid(problem.grid.free), problem.start, problem.goal)  # The paper has no mud.
    path = gw.evolve(problem, grids.PAPER.replace(population=2, max_generations=0), seed=0).best
    walls, points = squares(~problem.grid.free), path.points.tolist()
    kept = points[:1]
    for previous, point in pairwise(points):
        if segment(kept[-1], point).intersects(walls):
            kept.append(previous)
    expected = points if points[0] == points[-1] else kept + [points[-1]] * (kept[-1] != points[-1])
    assert grids.smooth(path).points.tolist() == expected


@pytest.mark.parametrize("kind", ["blocks", "rooms", "specks"])
def test_the_rays_that_smooth_need_not_cast_are_clear(kind):
    rng = np.random.default_rng(0)
    free = rng.random((60, 60)) > 0.04 if kind == "specks" else grids.generate(60, kind, seed=0).free
    grid = grids.Grid(free)
    for seed, ends in enumerate(rng.choice(np.argwhere(free)[:, ::-1], (25, 2))):
        problem = grids.GridProblem(grid, *ends)
        walker = grids.PAPER.replace(encoding=grids.move_strings(8, bias=seed / 30), population=2, max_generations=0)
        for path in (gw.evolve(problem, walker, seed=seed).best, grids.astar(problem), grids.theta_star(problem)):
            kept = (points := path.points.tolist())[:1]
            for previous, point in pairwise(points):
                if not grids.line_of_sight(grid, kept[-1], point):
                    kept.append(previous)
            assert grids.smooth(path).points.tolist() == kept + [points[-1]] * (kept[-1] != points[-1])


@pytest.mark.parametrize("smoother", [grids.smooth, grids.tighten])
@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([(0, 0)], [[0, 0]]),
        ([(0, 0)] * 3, [[0, 0]]),
        ([(0, 0), (2, 0)], [[0, 0], [2, 0]]),
        ([(0, 0), (1, 0), (0, 0)], [[0, 0], [1, 0], [0, 0]]),  # Any point of a round trip may be a stop.
        ([(0, 0), (0, 0), (2, 0), (1, 0), (1, 0), (2, 0), (2, 0)], [[0, 0], [2, 0]]),
    ],
)
def test_short_and_repeating_paths_smooth(smoother, points, expected):
    assert smoother(grids.Path(drawn("S.G"), points)).points.tolist() == expected


def test_smoothing_keeps_a_detour_around_mud():
    problem = drawn("S~~~G", ".....", ".....", delay_weight=10)
    detour = grids.Path(problem, [(0, 0), (0, 2), (4, 2), (4, 0)])
    assert grids.smooth(detour).cost <= 8
    assert grids.tighten(detour).cost == pytest.approx(2 + 2 * math.sqrt(2))


def test_every_solver_leaves_the_straight_way_for_a_cheap_road():
    costs = np.ones((5, 30))
    costs[4] = 0.1
    problem = grids.GridProblem(grids.Grid(costs > 0, costs=costs), (0, 0), (29, 0))
    for path in (grids.astar(problem), grids.theta_star(problem), gw.evolve(problem, grids.IMPROVED, seed=0).best):
        assert grids.tighten(path).cost <= grids.smooth(path).cost <= path.cost + 1e-9 < 11


@given(problems())
def test_a_patrol_keeps_its_stops_in_their_order(problem):
    stops = [*grids.astar(problem).points[::3], problem.goal, problem.grid.ends(problem.start)[1]]
    tour = gw.evolve(tours.TourProblem.on(problem, stops), tours.EAX.replace(population=4), seed=0).best
    smoothed, taut = grids.smooth(tour), grids.tighten(tour)
    assert grids.Path(problem, tour.path).cost == pytest.approx(tour.cost)
    assert taut.cost - 1e-9 <= smoothed.cost <= tour.cost + 1e-9
    for path in (smoothed, taut, grids.tighten(smoothed)):
        assert_sound(path)
        points = list(map(tuple, path.points.tolist()))
        rest = iter(points)
        assert points[0] == points[-1] and all(stop in rest for stop, _ in groupby(tour.stops))


@pytest.mark.parametrize("smoother", [grids.smooth, grids.tighten])
def test_a_patrol_in_the_open_goes_straight_from_stop_to_stop(smoother):
    room, stops = grids.Grid(np.ones((13, 13), bool)), [(0, 0), (12, 5), (0, 10)]
    tour = gw.evolve(tours.TourProblem.on(room, stops), tours.EAX, seed=0).best
    by_hand = grids.Path(grids.GridProblem(room, (0, 0), (0, 0)), tour.path, stops)
    assert smoother(tour) == smoother(grids.Path(by_hand.problem, tour.path, tour.stops))
    assert smoother(by_hand).length == smoother(tour).length == 13 + 13 + 10


def test_astar_matches_the_scenario_files(public_data):
    files = [file for file in (public_data / "movingai").glob("*/*.scen") if "battleground" not in file.name]
    assert len(files) >= 20
    for file in files:
        queries = grids.read_scenarios(file)
        grid = grids.read(file.with_name(queries[0].map_name))
        for query in queries[:: len(queries) // 25] + [query for query in queries if query.length == math.inf]:
            if query.length == math.inf:
                with pytest.raises(gw.NoRouteError):
                    grids.GridProblem(grid, query.start, query.goal)
            else:
                length = grids.astar(grids.GridProblem(grid, query.start, query.goal)).length
                assert length == pytest.approx(query.length, abs=0.006), (file.name, query)


@pytest.mark.parametrize(("name", "count"), [("AR0500SR", 60), ("maze512-2-5", 4), ("AcrosstheCape", 40)])
def test_the_any_angle_length_matches_the_published_ones(public_data, name, count):
    (file,) = (public_data / "anyangle").glob(f"*/{name}.map")
    grid, queries = grids.read(file), grids.read_scenarios(f"{file}.scen")
    lengths = [query.length for query in queries]
    if (results := file.with_name(f"polyanya_{name}_result.csv")).exists():
        lengths = [float(row["length"]) for row in csv.DictReader(results.read_text().splitlines(), delimiter=";")]
    for length, query in sorted(zip(lengths, queries, strict=True))[:count]:
        problem = grids.GridProblem(grid, query.start, query.goal)
        assert grids.any_angle_length(problem, from_corners=True) == pytest.approx(length, abs=1e-5)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs Unix timers")
@pytest.mark.parametrize("search", [grids.any_angle_length, grids.astar, grids.theta_star])
def test_ctrl_c_is_heard_again_and_again_during_a_long_search(search):
    """Python runs a signal's handler only between kernels, so one long kernel would hear it once."""
    search(grids.GridProblem(grids.load("world20")))
    problem, heard = grids.GridProblem(grids.generate(700, "rooms", seed=0)), []

    def hear(number, frame):
        heard.append(frame.f_code.co_name)
        if heard.count("_search" if search is not grids.any_angle_length else "any_angle_length") == 3:
            heard.clear()
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGVTALRM, hear)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.001, 0.001)
        with pytest.raises(KeyboardInterrupt):
            search(problem)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
