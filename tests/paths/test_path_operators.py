import os
import pickle
import signal
import subprocess
import sys
import time
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

import gaworkbench as gw
from gaworkbench import _paths, grids, operators, routes


@pytest.fixture(scope="module")
def city():
    graph = routes.generate(3000, seed=0)
    return routes.RouteProblem(graph, 0, 2999, delayed=graph.graph["delayed"], delay_weight=3)


def test_the_network_gives_neighbours_and_costs_with_delays(city):
    network, delayed = city.network, set(map(frozenset, city.delayed))
    for node in range(0, 3000, 7):
        assert set(network.neighbours(node).tolist()) == set(city.graph[node])
        for other, road in city.graph[node].items():
            assert network.cost(node, other) == road["weight"] * (3 if {node, other} in delayed else 1)
    assert network.cost(0, 2999) == np.inf and network.cost(5) == 0


def test_padding_goes_both_ways(city):
    paths = [[0, 4, 2], [0]]
    assert city.network.pad(paths).tolist() == [[0, 4, 2], [0, -1, -1]]
    assert city.network.unpad(city.network.pad(paths)) == paths


def test_no_operator_can_write_to_a_network(city):
    for network in (
        city.network,
        pickle.loads(pickle.dumps(city)).network,
        grids.GridProblem(grids.load("marsh40")).network,
    ):
        for array in (network.offsets, network.targets, network.weights, network.xy):
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 1


def test_no_child_is_dearer_than_its_mother_and_most_are_cheaper(city):
    recipe, rng, network = routes.IMPROVED, np.random.default_rng(0), city.network
    mothers = recipe.encoding.initialise(city, 40, rng)
    before = np.array([network.cost(*path) for path in network.unpad(mothers)])
    for children in (recipe.crossover(city, mothers, mothers[::-1], 1.0, rng), recipe.mutate(city, mothers, 0.2, rng)):
        after = np.array([network.cost(*path) for path in network.unpad(children.values)])
        assert after == pytest.approx(recipe.encoding.cost(city, children.values, rng))
        assert (after <= before + 1e-9).all() and (after < before - 1e-9).mean() > 0.5


def test_a_long_stretch_is_exchanged_only_in_later_generations():
    ring = nx.cycle_graph(101)
    nx.set_edge_attributes(ring, 1, "weight")
    problem, rng = routes.RouteProblem(ring, 0, 50), np.random.default_rng(0)
    longer, shorter = [0, *range(100, 49, -1)], list(range(51))
    for generation, expected in (1, longer), (100, shorter):
        child = routes.IMPROVED.crossover(problem, np.array([longer]), np.array([shorter]), 1.0, rng, generation)
        assert problem.network.unpad(child.values) == [expected]


def test_a_layout_finds_the_axes_of_a_lattice_beside_an_island_and_gives_up_on_a_tangle():
    lattice, tangle = nx.grid_2d_graph(50, 30), nx.random_regular_graph(6, 3000, seed=0)
    lattice.add_edge("island", "islet")
    layouts = []
    for graph in (nx.convert_node_labels_to_integers(lattice), tangle):
        nx.set_edge_attributes(graph, 1, "weight")
        layouts.append(_paths._laid_out(routes.RouteProblem(graph, 0, 1499).network).xy)
    likeness = np.corrcoef(layouts[0][:1500].T, np.indices((50, 30)).reshape(2, -1)).diagonal(2)
    assert (abs(likeness) > 0.99).all() and len(layouts[1]) == 0


def test_local_search_is_counted():
    line = nx.path_graph(4, nx.DiGraph)
    nx.set_edge_attributes(line, 1, "weight")
    recipe = routes.IMPROVED.replace(population=10, mutation_rate=1, crossover_rate=1, max_generations=1)
    result = gw.evolve(routes.RouteProblem(line, 0, 3), recipe, seed=0)
    assert result.evaluations == 10 + 10 * (1 + 3 + 1)  # Each child has a cross, a walk from three nodes, and a score.
    assert result.history["steps"][1] == 10 * (3 + 2 + 1)


def test_one_seed_gives_one_run_for_any_threads_and_batches(city, monkeypatch):
    def run(threads, batch):
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        monkeypatch.setattr(_paths, "BATCH", batch)
        result = gw.evolve(city, routes.IMPROVED.replace(max_generations=5), seed=0)
        return result.best, result.history[["mean", "evaluations", "steps"]].dropna().to_numpy().tolist()

    alone = run(os.environ.get("NUMBA_NUM_THREADS", "1"), 10**9)  # This also compiles, before the setting changes.
    monkeypatch.setattr(_paths, "HEAVY", 0)
    assert alone == run("1", 1) == run("2", 10**9) == run("7", 500)


def test_a_run_ends_when_there_is_only_one_way():
    maze = grids.GridProblem(grids.load("maze31"))
    result = gw.evolve(maze, grids.IMPROVED, seed=0)
    assert (result.stop_reason, result.generations) == ("converged", 2)
    assert result.cost == pytest.approx(grids.astar(maze).cost)
    for recipe in (grids.IMPROVED.replace(population=1), operators.hill_climbing(grids.IMPROVED)):
        assert gw.evolve(maze, recipe.replace(max_generations=300), seed=0).stop_reason != "converged"


def test_routes_of_one_cost_are_not_taken_for_one_route():
    flat = routes.RouteProblem(routes.load("town58"), 0, 57, cost=lambda route: 1.0)
    assert gw.evolve(flat, routes.IMPROVED, seed=0).stop_reason == "stall_generations"


def test_without_coordinates_evolution_still_comes_close():
    graph = nx.Graph((u, v, road) for u, v, road in routes.generate(3000, seed=0).edges(data=True))
    result = gw.evolve(routes.RouteProblem(graph, 0, 2999), routes.IMPROVED, seed=0)
    assert result.cost == pytest.approx(sum(graph.edges[road]["weight"] for road in pairwise(result.best.nodes)))
    assert result.cost < 1.005 * nx.dijkstra_path_length(graph, 0, 2999) < result.history["best"][0]


INTERRUPTED = """
import gaworkbench as gw
from gaworkbench import routes
problem = routes.RouteProblem(routes.generate(10_000, seed=0), 0, 9999)
gw.evolve(problem, routes.IMPROVED.replace(max_generations=1))
while True:
    try:
        print("running", flush=True)
        gw.evolve(problem, routes.IMPROVED.replace(stall_generations=None, max_generations=10_000))
        break
    except KeyboardInterrupt:
        pass
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_is_a_keyboard_interrupt():
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + INTERRUPTED
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, start_new_session=True) as child:
        try:
            for attempt in range(12):
                assert child.stdout.readline() == b"running\n"
                time.sleep(0.03 + attempt / 200)
                child.send_signal(signal.SIGINT)
            assert child.stdout.readline() == b"running\n"
        finally:
            child.kill()
