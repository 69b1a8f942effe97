"""Every route of a small graph, by plain search and none of the package's code."""

import cmath
from itertools import pairwise, permutations

import networkx as nx
import numpy as np
from hypothesis import strategies as st
from numba import njit


def sharp_turns(graph, nodes):
    steps = [complex(*graph.nodes[v]["pos"]) - complex(*graph.nodes[u]["pos"]) for u, v in pairwise(nodes)]
    return sum(abs(cmath.phase(after / before)) > cmath.pi / 4 for before, after in pairwise(steps))


def all_sums(graph, start, goal, delayed):
    """Length, delay, number of roads and number of sharp turns of every loop-free route, on nodes 0 to n - 1."""
    lengths = nx.to_numpy_array(graph, nodelist=range(len(graph)))
    slow = np.zeros_like(lengths)
    for u, v in delayed:
        slow[u, v] = slow[v, u] = lengths[u, v]
    ways = np.full((len(graph), max(dict(graph.degree).values()) + 1), -1)
    for node in graph:
        ways[node, : graph.degree[node]] = list(graph[node])
    sharp = np.zeros((len(graph),) * 3)
    for node in graph:
        for before, after in permutations(graph[node], 2):
            sharp[before, node, after] = sharp_turns(graph, (before, node, after))
    sums = np.empty((4_000_000, 4))
    return sums[: _search(ways, lengths, slow, sharp, start, goal, sums)].T


@njit(cache=True)
def _search(ways, lengths, slow, sharp, start, goal, sums):
    size = len(ways)
    path, turn, on_path = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    length, delay = np.zeros(size), np.zeros(size)
    path[0], on_path[start] = start, 1
    depth = found = 0
    while depth >= 0 and found < len(sums):
        here = path[depth]
        node = ways[here, turn[depth]]
        turn[depth] += 1
        if node < 0:
            on_path[here] = 0
            depth -= 1
        elif node == goal:
            sums[found, 0], sums[found, 1] = length[depth] + lengths[here, node], delay[depth] + slow[here, node]
            sums[found, 2], sums[found, 3] = depth + 1, sharp[path[depth - 1], here, node] if depth else 0
            for place in range(1, depth):
                sums[found, 3] += sharp[path[place - 1], path[place], path[place + 1]]
            found += 1
        elif not on_path[node]:
            length[depth + 1], delay[depth + 1] = length[depth] + lengths[here, node], delay[depth] + slow[here, node]
            depth += 1
            path[depth], turn[depth], on_path[node] = node, 0, 1
    return found


def assert_valid(route, graph, start, goal):
    """See that a route is one, and return its length by networkx."""
    nodes = route.nodes
    assert (nodes[0], nodes[-1]) == (start, goal)
    assert len(set(nodes)) == len(nodes)
    assert all(graph.has_edge(*edge) for edge in pairwise(nodes))
    return nx.path_weight(graph, nodes, "weight")


@st.composite
def odd_graphs(draw):
    """A graph of any kind with a way from "n0" to its last node: parallel edges, loops, zero and infinite weights."""
    graph = draw(st.sampled_from([nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]))()
    nodes = [f"n{number}" for number in range(draw(st.integers(1, 8)))]
    graph.add_nodes_from(nodes)
    node, weight = st.sampled_from(nodes), st.sampled_from([0, 0.0, 0.1, 1, 2.5, 7])
    graph.add_weighted_edges_from(draw(st.lists(st.tuples(node, node, weight | st.just(np.inf)), max_size=20)))
    spine = [nodes[0], *draw(st.permutations(nodes[1:-1]))[:3], nodes[-1]]
    graph.add_weighted_edges_from((u, v, draw(weight)) for u, v in pairwise(spine))
    if draw(st.booleans()):
        nx.set_node_attributes(graph, {n: (draw(st.integers(0, 2)), draw(st.integers(0, 2))) for n in nodes}, "pos")
    return graph, nodes[0], nodes[-1]
