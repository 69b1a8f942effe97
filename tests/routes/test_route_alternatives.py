import dataclasses
import json
import math
import runpy
import warnings
from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from routes.enumeration import all_sums, assert_valid, odd_graphs, sharp_turns

import gaworkbench as gw
from gaworkbench import routes
from gaworkbench._files import bundled


def share(graph, one, other):
    roads = [{frozenset(road) for road in pairwise(path)} for path in (one, other)]
    lengths = [sum(graph.edges[tuple(road)]["weight"] for road in part) for part in (roads[0] & roads[1], *roads)]
    return lengths[0] / min(lengths[1:])


@pytest.fixture(scope="module")
def centre(town):
    """town58 with a wide delayed zone, and the length, delay, roads and turns of all its routes."""
    zone = [road for road in town.edges if min(road) >= 12 and max(road) <= 46 and sum(road) % 3]
    return routes.RouteProblem(town, 0, 57, delayed=zone, delay_weight=1), *all_sums(town, 0, 57, zone)


def test_town58_has_about_as_many_routes_as_the_paper_says(town, centre):
    counted = runpy.run_path(bundled("data") / "make_town58.py")["count_routes"](town, 0, 57)
    assert counted == len(centre[1])
    assert counted == pytest.approx(json.loads((bundled("data") / "lee2009.json").read_text())["routes"], rel=0.1)


def test_the_front_is_that_of_all_routes(centre):
    problem, lengths, delays, *_ = centre
    lengths, delays = lengths.round(6), delays.round(6)
    exact = []
    while len(lengths):
        exact.append((lengths.min(), delays[lengths == lengths.min()].min()))
        lengths, delays = (part[delays < exact[-1][1]] for part in (lengths, delays))
    assert len(exact) >= 4
    for seed in range(3):
        found = routes.front(problem, seed=seed)
        assert np.array([(route.length, route.delay) for route in found]) == pytest.approx(np.array(exact))


@pytest.mark.parametrize("name", ["budget", "price per turn", "squared delay", "exactly 20 roads"])
def test_whole_route_costs_reach_the_best_of_all_routes(name, centre):
    problem, *sums = centre
    budget = sums[1][sums[0].argmin()] - 0.5  # A little less than the shortest route needs.
    formula = {
        "budget": lambda length, delay, roads, turns: np.where(delay <= budget, length, np.inf),
        "price per turn": lambda length, delay, roads, turns: length + 5 * turns,
        "squared delay": lambda length, delay, roads, turns: length + delay**2,
        "exactly 20 roads": lambda length, delay, roads, turns: length + 10 * abs(roads - 20),
    }[name]
    optimum = formula(*sums).min()
    assert optimum < formula(*(part[sums[0].argmin()] for part in sums))  # The shortest route will not do.

    def cost(route):
        return formula(route.length, route.delay, len(route.nodes) - 1, sharp_turns(problem.graph, route.nodes))

    problem = dataclasses.replace(problem, cost=cost)
    recipe = routes.IMPROVED.replace(target_cost=optimum + 1e-9)
    costs = [gw.evolve(problem, recipe, seed=seed).cost for seed in range(5)]
    # The operators favour short routes. With a cost that rewards a detour they come near the best, as the manual says.
    assert costs == pytest.approx([optimum] * 5, rel=0.1 if name == "exactly 20 roads" else 1e-9)
    assert min(costs) >= optimum - 1e-9
    best = gw.evolve(problem, routes.PAPER.replace(max_generations=10), seed=0).best
    assert best.cost == problem.cost(best) >= optimum - 1e-9


@pytest.mark.parametrize("solver", [routes.dijkstra, routes.yen, routes.penalty_method])
def test_exact_solvers_refuse_a_cost_function(solver, plain):
    with pytest.raises(ValueError, match="own cost function"):
        solver(dataclasses.replace(plain, cost=lambda route: route.cost))


@pytest.mark.parametrize(("value", "message"), [(None, "one number"), ("3", "one number"), (math.nan, "NaN")])
def test_a_cost_that_is_no_number_is_named(value, message, plain):
    with pytest.raises(ValueError, match=message):
        gw.evolve(dataclasses.replace(plain, cost=lambda route: value), routes.IMPROVED)


@pytest.mark.parametrize("seed", range(8))
def test_alternatives_are_the_true_optimum_of_small_maps(seed):
    graph = routes.generate(16, degree=3.5, seed=seed)
    cost = {path: nx.path_weight(graph, path, "weight") for path in map(tuple, nx.all_simple_paths(graph, 0, 15))}
    first, *others = sorted(cost, key=cost.get)
    others = [path for path in others if share(graph, first, path) <= 0.5]
    optimum = math.inf
    for second, third in combinations(others, 2):
        if (total := cost[first] + cost[second] + cost[third]) < optimum and share(graph, second, third) <= 0.5:
            optimum = total
    found = routes.alternatives(routes.RouteProblem(graph, 0, 15), k=3, max_overlap=0.5, seed=seed)
    assert sum(route.cost for route in found) == pytest.approx(optimum)


@pytest.mark.parametrize(("k", "limit"), [(1, 0.5), (3, 0.5), (2, 0), (5, 0.7), (11, 1)])
def test_every_method_keeps_to_the_overlap(k, limit, town, plain):
    ours = [routes.alternatives(plain, k, limit, seed=seed) for seed in range(4)]
    totals = [sum(route.cost for route in found) for found in ours]
    assert all(len(found) == k for found in ours) and max(totals) <= 1.005 * min(totals)  # Some runs miss by a little.
    for found in (*ours, routes.penalty_method(plain, k, max_overlap=limit), routes.yen(plain, k, max_overlap=limit)):
        costs = [assert_valid(route, town, 0, 57) for route in found]
        assert costs == pytest.approx(sorted(route.cost for route in found))
        assert found[0] == routes.dijkstra(plain)
        assert sum(costs) >= min(totals) - 1e-9 or len(found) < k
        for one, other in combinations(found, 2):
            assert one.nodes != other.nodes
            assert routes.overlap(one, other) == pytest.approx(share(town, one.nodes, other.nodes))
            assert routes.overlap(one, other) <= limit + 1e-9


def test_a_third_route_is_found_however_far_round_it_goes(town):
    problem = routes.RouteProblem(town, 29, 35)  # Neighbours, and the third route is thirteen times as long.
    assert len(routes.penalty_method(problem)) == 3
    assert [len(routes.alternatives(problem, seed=seed)) for seed in range(3)] == [3, 3, 3]


def test_a_route_off_the_roads_has_no_length(plain):
    for nodes in ((0, 57), (0, "nowhere"), (57, 56)):
        with pytest.raises(ValueError, match="does not follow the open roads"):
            _ = routes.Route(nodes, 0, plain).length


def test_finding_too_few_says_so():
    graph = nx.cycle_graph(6)
    nx.set_edge_attributes(graph, 1, "weight")
    with pytest.warns(UserWarning, match="only 2 of 3"):
        assert [route.cost for route in routes.alternatives(routes.RouteProblem(graph, 0, 2), seed=0)] == [2, 4]


def test_alternatives_avoid_what_a_cost_function_forbids(plain):
    problem = dataclasses.replace(plain, cost=lambda route: math.inf if 26 in route.nodes else route.cost)
    found = routes.alternatives(problem, seed=0)
    assert len(found) == 3 and not any(26 in route.nodes for route in found)


def test_one_seed_gives_one_set(slowed):
    assert routes.alternatives(slowed, 4, seed=3) == routes.alternatives(slowed, 4, seed=3)


@settings(max_examples=12)
@given(odd_graphs())
def test_odd_graphs_give_valid_sets(case):
    problem = routes.RouteProblem(*case, delayed=list(case[0].edges())[::2], delay_weight=1)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        sets = routes.alternatives(problem, seed=0), routes.front(problem, seed=0), routes.penalty_method(problem)
    for found in sets:
        lengths = [assert_valid(route, *case) for route in found]
        assert lengths[0] == pytest.approx(nx.dijkstra_path_length(*case))
        assert len({route.nodes for route in found}) == len(found)
