"""Geometry by shapely and shortest paths by networkx and SciPy, to check ours against; and random problems."""

import math
from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import shapely
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra

from gaworkbench import grids


def squares(mask):
    y, x = np.nonzero(mask)
    return shapely.union_all(shapely.box(x - 0.5, y - 0.5, x + 0.5, y + 0.5))


def segment(a, b):
    return shapely.Point(a) if tuple(a) == tuple(b) else shapely.LineString([a, b])


def prices(problem):
    return problem.grid.costs * np.where(problem.delayed, problem.delay_weight, 1)


def assert_sound(path):
    """No segment touches a wall, and length and cost are what shapely measures."""
    problem = path.problem
    walls, price = squares(~problem.grid.free), prices(problem)
    segments = [segment(a, b) for a, b in pairwise(path.points.tolist())]
    assert not any(each.intersects(walls) for each in segments)
    assert math.isclose(path.length, shapely.length(segments).sum(), abs_tol=1e-9)
    cost = sum(p * shapely.length(shapely.intersection(segments, squares(price == p))).sum() for p in np.unique(price))
    assert math.isclose(path.cost, cost, abs_tol=1e-9)


def step_graph(free, price=1.0):
    cells = {(x, y) for y, x in np.argwhere(free).tolist()}
    price = np.broadcast_to(price, free.shape)
    graph = nx.empty_graph(sorted(cells))
    for x, y in cells:
        for dx, dy in ((1, 0), (0, 1), (1, 1), (1, -1)):
            if {(x + dx, y + dy), (x + dx, y), (x, y + dy)} <= cells:
                weight = math.hypot(dx, dy) * (price[y, x] + price[y + dy, x + dx]) / 2
                graph.add_edge((x, y), (x + dx, y + dy), weight=weight)
    return graph


def cheapest_cost(problem):
    graph = step_graph(problem.grid.free, prices(problem))
    start, goal = map(list(graph).index, (problem.start, problem.goal))
    return dijkstra(nx.to_scipy_sparse_array(graph), indices=start)[goal]


def shortest_in_the_plane(problem):
    """Over the corners of the walls, grown by a hair so that nothing slips between two of them."""
    walls = shapely.buffer(squares(~problem.grid.free), 1e-7, join_style="mitre")
    floor = shapely.box(-0.5, -0.5, problem.grid.width - 0.5, problem.grid.height - 0.5).difference(walls)
    places = {problem.start, problem.goal, *map(tuple, shapely.get_coordinates(floor).tolist())}
    roomy = shapely.buffer(floor, 1e-9, join_style="mitre")
    graph = nx.empty_graph(places)
    graph.add_weighted_edges_from(
        (a, b, math.dist(a, b)) for a, b in combinations(places, 2) if roomy.covers(segment(a, b))
    )
    return nx.dijkstra_path_length(graph, problem.start, problem.goal)


@st.composite
def problems(draw, largest=14):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = rng.integers(1, largest, 2, endpoint=True)
    free = rng.random(shape) >= rng.choice([0.0, 0.1, 0.2, 0.35])
    start = tuple(rng.integers(shape[::-1]).tolist())
    free[start[::-1]] = True
    goal = rng.choice(sorted(nx.node_connected_component(step_graph(free), start)))
    slow = rng.random(shape) < rng.choice([0.0, 0.3, 0.6])
    costs = rng.choice([0.25, 1, 1, 2, 7], shape) if rng.random() < 0.6 else None
    return grids.GridProblem(grids.Grid(free, costs=costs), start, goal, slow, rng.choice([0.4, 1.0, 1.5, 9.0]))


def drawn(*rows, **options):
    cells = np.array([list(row) for row in rows])
    ends = [tuple(np.argwhere(cells == mark)[0][::-1]) for mark in "SG"]
    return grids.GridProblem(grids.Grid(cells != "#", cells == "~", *ends), **options)
