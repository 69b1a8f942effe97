import pickle
from itertools import pairwise, permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gaworkbench as gw
from gaworkbench import grids, operators, plot, routes
from gaworkbench.tours import EAX, TourProblem


def length(distances, order):
    return sum(distances[leg] for leg in pairwise([*order, order[0]]) if leg[0] != leg[1])


def scattered(stops, seed=0):
    xy = np.random.default_rng(seed).random((stops, 2))
    return np.hypot(*(xy[:, None] - xy).T)


@given(stops=st.integers(1, 8), symmetric=st.booleans(), top=st.sampled_from([1, 3, 1000]), seed=st.integers(0, 999))
def test_a_few_stops_get_the_shortest_tour_even_with_ties_and_zeros(stops, symmetric, top, seed):
    distances = np.random.default_rng(seed).integers(top, size=(stops, stops))
    distances = distances + distances.T * symmetric
    shortest = min(length(distances, (0, *rest)) for rest in permutations(range(1, stops)))
    best = gw.evolve(TourProblem(distances), EAX, seed=seed).best
    assert sorted(best.order) == list(range(stops)) and best.order[0] == 0
    assert best.cost == length(distances, best.order) == shortest


@given(stops=st.integers(2, 7), symmetric=st.booleans(), seed=st.integers(0, 999))
def test_a_tour_avoids_missing_legs_or_says_that_it_could_not(stops, symmetric, seed):
    rng = np.random.default_rng(seed)
    distances = np.where(rng.random((stops, stops)) < 0.5, np.inf, rng.integers(100, size=(stops, stops)))
    distances = np.minimum(distances, distances.T) if symmetric else distances
    shortest = min(length(distances, (0, *rest)) for rest in permutations(range(1, stops)))
    try:
        result = gw.evolve(TourProblem(distances), EAX, seed=seed)
        assert result.cost == result.best.cost == shortest
        assert length(distances, result.best.path[:-1]) == shortest < np.inf
    except gw.NoRouteError:
        assert shortest == np.inf


@pytest.mark.parametrize("symmetric", [False, True])
def test_a_tour_is_found_among_few_legs(symmetric):
    rng = np.random.default_rng(0)
    is_leg, hidden = rng.random((120, 120)) < 0.02, rng.permutation(120)
    is_leg[hidden, np.roll(hidden, -1)] = True
    distances = np.where(is_leg | is_leg.T * symmetric, scattered(120), np.inf)
    result = gw.evolve(TourProblem(distances), EAX, seed=0)
    assert result.history["best"][0] > result.cost == pytest.approx(length(distances, result.best.order))


def test_crossover_finds_the_known_optimum_of_a_lattice_and_the_same_run_without_it_does_not():
    xy = np.indices((20, 20)).reshape(2, -1).T
    problem = TourProblem(np.hypot(*(xy[:, None] - xy).T))
    assert gw.evolve(problem, EAX, seed=0).cost == pytest.approx(400)
    assert gw.evolve(problem, EAX.replace(crossover_rate=0), seed=0).cost > 401


def test_crossover_finds_a_tour_hidden_among_one_way_legs():
    rng = np.random.default_rng(0)
    distances, hidden = rng.integers(1, 200, (300, 300)), rng.permutation(300)
    distances[rng.random((300, 300)) < 0.01] = 1  # Decoys, as cheap as the hidden tour's legs.
    distances[hidden, np.roll(hidden, -1)] = 1
    result = gw.evolve(TourProblem(distances), EAX, seed=0)
    assert result.cost == length(distances, result.best.order) <= 1.02 * 300
    assert gw.evolve(TourProblem(distances), EAX.replace(crossover_rate=0), seed=0).cost > 1.1 * 300


@given(stops=st.integers(4, 60), symmetric=st.booleans(), seed=st.integers(0, 999))
def test_a_child_of_any_two_tours_is_a_tour_no_longer_than_its_mother(stops, symmetric, seed):
    rng = np.random.default_rng(seed)
    distances = scattered(stops, seed).round(1) + (0 if symmetric else rng.random((stops, stops)))
    mothers, fathers = rng.permuted(np.tile(np.arange(stops), (2, 6, 1)), axis=2)
    children = EAX.crossover(TourProblem(distances), mothers, fathers, 1.0, rng).values
    for child, mother in zip(children, mothers, strict=True):
        assert sorted(child) == list(range(stops))
        assert length(distances, child) <= length(distances, mother) + 1e-9


def test_one_seed_gives_one_result_for_any_number_of_threads(monkeypatch):
    problem, histories = TourProblem(scattered(200)), []
    for threads in ("1", "3"):
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        histories.append(gw.evolve(problem, EAX.replace(max_generations=6), seed=1).history)
    assert histories[0].equals(histories[1])


def test_the_mutation_alone_improves_a_local_optimum():
    climber = operators.hill_climbing(EAX.replace(mutation_rate=1), 300)
    result = gw.evolve(TourProblem(scattered(150)), climber, seed=0)
    assert result.cost < 0.99 * result.history["best"][0]


def test_a_tour_follows_one_way_streets_and_pays_for_delays():
    town = nx.DiGraph(routes.generate(80, seed=1))
    for u, v in list(town.edges)[::5]:
        data = town[u][v]
        town.remove_edge(u, v)
        if not nx.is_strongly_connected(town):
            town.add_edge(u, v, **data)
    delayed, stops = list(town.edges)[::3], [*range(0, 80, 7), 7]

    def cost(u, v, data):
        return data["weight"] * (3 if (u, v) in delayed else 1)

    problem = TourProblem.on(town, stops, delayed, 3)
    assert problem == TourProblem.on(routes.RouteProblem(town, 0, 79, delayed, 3), stops)
    expected = [[nx.dijkstra_path_length(town, u, v, cost) for v in stops] for u in stops]
    assert np.allclose(problem.distances, expected) and "asymmetric" in repr(problem)
    best = gw.evolve(problem, EAX, seed=0).best
    assert best.path[0] == best.path[-1] == 0 and set(stops) <= set(best.path)
    assert sum(cost(u, v, town[u][v]) for u, v in pairwise(best.path)) == pytest.approx(best.cost)
    assert len(plot.tour(best).lines[0].get_xdata()) == len(best.path)


def test_a_tour_on_a_grid_keeps_the_step_rule_and_pays_for_mud():
    marsh = grids.load("marsh40")
    stops = np.argwhere(marsh.free)[::150, ::-1]
    problem = TourProblem.on(marsh, stops, delay_weight=3)
    expected = [[grids.astar(grids.GridProblem(marsh, a, b, delay_weight=3)).cost for b in stops] for a in stops]
    assert np.allclose(problem.distances, expected)
    best = gw.evolve(problem, EAX, seed=0).best
    assert grids.Path(grids.GridProblem(marsh, delay_weight=3), best.path).cost == pytest.approx(best.cost)
    assert np.array_equal(plot.tour(best).lines[-2].get_xydata(), best.path)


def test_a_zone_is_a_stop_but_no_thoroughfare_and_a_free_road_is_a_road():
    town = nx.Graph()
    town.add_weighted_edges_from([("a", "zone", 1), ("zone", "b", 1), ("a", "c", 0), ("c", "b", 9)])
    town.nodes["zone"]["through"] = False
    assert TourProblem.on(town, ["a", "b", "zone"]).distances.tolist() == [[0, 9, 1], [9, 0, 1], [1, 1, 0]]
    assert gw.evolve(TourProblem.on(town, ["zone"]), EAX, seed=0).best.path == ["zone"]


def test_a_tour_takes_the_delays_that_a_map_saved_unless_given_others():
    town = nx.Graph(delayed=[("A", "B")], delay_weight=4)
    town.add_weighted_edges_from([("A", "B", 10), ("A", "C", 10), ("C", "B", 10)])
    level = grids.Grid([[1, 1, 1]], [[0, 1, 0]], costs=[[1, 2, 1]], delay_weight=4)
    for options, road, cells in [({}, 20, 9), ({"delay_weight": 1.5}, 15, 4)]:
        assert TourProblem.on(town, "AB", **options).distances[0, 1] == road
        assert TourProblem.on(level, [(0, 0), (2, 0)], **options).distances[0, 1] == cells
    assert TourProblem.on(town, "AB", delayed=[]).distances[0, 1] == 10
    assert TourProblem.on(town.subgraph("AC"), "AC").distances[0, 1] == 10


def test_a_tour_names_its_stops_and_may_need_a_zone_as_one():
    town = nx.DiGraph()
    town.add_weighted_edges_from([("a", "b", 1), ("b", "zone", 1), ("zone", "c", 1), ("c", "a", 1)])
    town.nodes["zone"]["through"] = False
    best = gw.evolve(TourProblem.on(town, ["a", "c", "zone"]), EAX, seed=0).best
    assert (best.stops, best.path, best.cost) == (["a", "zone", "c"], ["a", "b", "zone", "c", "a"], 4)
    with pytest.raises(gw.NoRouteError, match="passed through"):
        TourProblem.on(town, ["a", "c"])


def test_a_problem_is_a_frozen_copy():
    distances = scattered(5)
    problem = TourProblem(distances)
    distances[0, 1] = 99
    copy = pickle.loads(pickle.dumps(problem))
    assert copy == problem == TourProblem(scattered(5)) and not copy.distances.flags.writeable


ONE_WAY = nx.DiGraph([(0, 1, {"weight": 1})])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: TourProblem([[0, np.nan], [1, 0]]), r"distances\[0, 1\] is nan"),
        (lambda: TourProblem([[0, 1], [-1, 0]]), r"distances\[1, 0\] is -1"),
        (lambda: TourProblem([[0, np.inf], [1, 0]]), "Stop 1 cannot be reached from stop 0"),
        (lambda: TourProblem(np.ones((3, 2))), r"square.*\(3, 2\)"),
        (lambda: TourProblem([[0, 1], [1]]), "square"),
        (lambda: TourProblem([]), "from 1 to 5,000"),
        (lambda: TourProblem(np.broadcast_to(1.0, (10**6, 10**6))), "from 1 to 5,000"),
        (lambda: TourProblem(ONE_WAY), "TourProblem.on"),
        (lambda: TourProblem.on(ONE_WAY, [0, 1]), "Stop 0 cannot be reached from stop 1"),
        (lambda: TourProblem.on(ONE_WAY, [0, 2]), "stop 2 is not a node"),
        (lambda: TourProblem.on(ONE_WAY, [0], delayed=[(1, 0)]), "not in the graph"),
        (lambda: TourProblem.on(ONE_WAY, [0], delayed=(0, 1)), "pairs of nodes"),
        (lambda: TourProblem.on(nx.path_graph(2), [0, 1]), "weight="),
        (lambda: TourProblem.on(routes.RouteProblem(ONE_WAY, 0, 1, cost=len), [0]), "own cost"),
        (lambda: TourProblem.on(grids.Grid([[1, 0, 1]]), [(0, 0), (2, 0)]), "cannot be reached"),
        (lambda: TourProblem.on(grids.Grid([[1, 0, 1]]), [(1, 0)]), r"stops\[0\]=\(1, 0\) is in a wall"),
        (lambda: TourProblem.on("town", [0]), "networkx graph"),
        (lambda: plot.tour(gw.evolve(TourProblem([[0]]), EAX).best), "TourProblem.on"),
        (lambda: gw.evolve(TourProblem(scattered(30)), EAX.replace(crossover=operators.one_point)), "one_point"),
    ],
)
def test_bad_input_is_refused_with_its_cause(make, words):
    with pytest.raises(ValueError, match=words):
        make()
