"""Make town58.graphml, our stand-in for the lost map of Lee (2009).

It is the first generated town that fits what the paper says of its own: 58 nodes, about 3.36 million routes, and a
stretch C of length 4.4 on the shortest route, which a delay weight of 1.5 makes worth avoiding. No GA has a say.
"""

from collections import Counter
from itertools import pairwise
from pathlib import Path

import networkx as nx

from gaworkbench import routes

NODES, START, GOAL = 58, 0, 57
ROUTES, STRETCH = 3_360_000, 4.4


def count_routes(graph: nx.Graph, start: int, goal: int) -> int:
    """Count the loop-free routes exactly, deciding edge by edge whether each is on the route.

    A partial choice is a set of path pieces. All that matters for the future is each unfinished node's mate: itself
    if untouched, the far end of its piece if it ends one, and None if it lies inside one.
    """
    edges = sorted(map(sorted, graph.edges))
    last_edge = {node: place for place, edge in enumerate(edges) for node in edge}
    # As if an edge joined the goal to the start, so that a route is a cycle through that edge.
    choices = Counter({frozenset({start: goal, goal: start}.items()): 1})
    total = 0
    for place, (u, v) in enumerate(edges):
        following: Counter[frozenset[tuple[int, int | None]]] = Counter()
        for choice, ways in choices.items():
            mates: dict[int, int | None] = dict(choice)
            options = [mates]
            far_u, far_v = mates.get(u, u), mates.get(v, v)
            if far_u == v:
                total += ways * all(mate is None for node, mate in mates.items() if node not in (u, v))
            elif far_u is not None and far_v is not None:
                options.append({**mates, u: None, v: None, far_u: far_v, far_v: far_u})
            for option in options:
                if all(option.pop(node, None) is None for node in (u, v) if last_edge[node] == place):
                    following[frozenset(option.items())] += ways
        choices = following
    return total


def fitted(town: nx.Graph) -> routes.RouteProblem | None:
    """Scale a town so that the middle three roads of its shortest route are C, if it then fits the paper."""
    core = max(nx.biconnected_components(town), key=len)
    if len(core) < NODES - 3 or not {START, GOAL} <= core:  # Nearly every node should lie on some route.
        return None
    roads = list(pairwise(routes.dijkstra(routes.RouteProblem(town, START, GOAL)).nodes))
    stretch = roads[len(roads) // 2 - 1 :][:3]
    scale = STRETCH / sum(town.edges[road]["weight"] for road in stretch)
    for *_, road in town.edges(data=True):
        road["weight"] = round(road["weight"] * scale, 2)
    for _, node in town.nodes(data=True):
        node["pos"] = tuple(round(part * scale, 2) for part in node["pos"])
    problem = routes.RouteProblem(town, START, GOAL, delayed=stretch, delay_weight=1.5)
    first, second, third = routes.yen(routes.RouteProblem(town, START, GOAL, stretch, delay_weight=1), k=3)
    fits = (
        abs(first.delay - STRETCH) < 1e-9
        and first.cost + 0.005 < second.cost < third.cost - 0.005  # Ties would blur "the second-shortest route".
        and routes.dijkstra(problem).delay == 0
        and abs(count_routes(town, START, GOAL) / ROUTES - 1) < 0.1
    )
    return problem if fits else None


def make() -> routes.RouteProblem:
    towns = (routes.generate(NODES, degree=3.05, seed=seed) for seed in range(10_000))
    return next(filter(None, map(fitted, towns)))


if __name__ == "__main__":
    problem = make()
    routes.write(problem, Path(__file__).with_name("town58.graphml"))
    print(f"{problem} has {count_routes(problem.graph, START, GOAL):,} routes.")
