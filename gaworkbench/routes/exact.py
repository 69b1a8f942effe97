"""Exact answers from scipy, and the usual ways to get alternative routes out of them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaworkbench._checks import check_count, check_number, check_probability, check_type
from gaworkbench.routes.problem import Route, RouteProblem, edges_of, to_route

ROUNDING = 1e-12  # An overlap of exactly the limit is allowed, in whatever order its weights were added.


def dijkstra(problem: RouteProblem) -> Route:
    """Return a cheapest route.

    Examples
    --------
    >>> from gaworkbench import routes
    >>> dijkstra(routes.RouteProblem(routes.load("town58"), 0, 57)).nodes[-1]
    57
    """
    return _cheapest(problem, _matrix(problem))


def yen(problem: RouteProblem, k: int = 3, *, max_overlap: float = 1.0, candidates: int = 1000) -> list[Route]:
    """Return the `k` cheapest loop-free routes in order, or all of them if there are fewer.

    With `max_overlap` below 1 this is filtered Yen: go through the `candidates` cheapest routes, and keep each that
    overlaps no kept one by more than that.
    """
    from scipy.sparse.csgraph import yen as scipy_yen

    matrix, network = _matrix(problem), problem.network
    k, max_overlap = check_count("k", k), check_probability("max_overlap", max_overlap)
    most = k if max_overlap == 1 else max(k, check_count("candidates", candidates))
    if network.start == network.goal:
        return [dijkstra(problem)]
    if most * len(problem.nodes) > 2**29:
        raise ValueError(f"{most:,} routes on {len(problem.nodes):,} nodes would pass 2 GiB. Lower k or candidates.")
    wanted = k
    while True:
        trees = scipy_yen(matrix, network.start, network.goal, wanted, return_predecessors=True)[1]
        found = [_trace(problem, tree) for tree in trees]
        kept = found if max_overlap == 1 else _first_apart(found, k, max_overlap)
        if len(kept) == k or len(found) < wanted or wanted == most:
            return sorted(kept, key=lambda route: route.cost)
        wanted = min(most, 8 * wanted)


def penalty_method(
    problem: RouteProblem, k: int = 3, *, max_overlap: float = 0.5, penalty: float = 1.1, rounds: int = 200
) -> list[Route]:
    """Return up to `k` routes that overlap little, cheapest first, by running Dijkstra up to `rounds` times.

    After each round the roads just used get `penalty` times dearer. A route is kept if it overlaps no kept one by
    more than `max_overlap`.
    """
    matrix = _matrix(problem)
    k, max_overlap = check_count("k", k), check_probability("max_overlap", max_overlap)
    penalty, rounds = check_number("penalty", penalty, above=1), check_count("rounds", rounds)
    ceiling = np.finfo(float).max / (len(problem.nodes) * penalty)

    def detours() -> Iterator[Route]:
        for _ in range(rounds):
            yield (route := _cheapest(problem, matrix))
            used = np.isin(problem._roads.numbers, problem._roads.numbers[route._edges])
            matrix.data[used] = np.minimum(matrix.data[used], ceiling) * penalty

    return sorted(_first_apart(detours(), k, max_overlap), key=lambda route: route.cost)


def overlap(one: Route, other: Route) -> float:
    """The weight of the roads that two routes of one problem share, as a part of the lighter route's weight."""
    problem = one.problem
    roads, weights = problem._roads.numbers, problem.network.weights
    if other.problem is not problem:
        other = Route(other.nodes, other.cost, problem)
    shared = weights[one._edges[np.isin(roads[one._edges], roads[other._edges])]].sum()
    return float(shared / min(weights[one._edges].sum(), weights[other._edges].sum())) if shared else 0.0


def _first_apart(routes: Iterable[Route], k: int, max_overlap: float) -> list[Route]:
    kept: list[Route] = []
    for route in routes:
        if all(route.nodes != other.nodes and overlap(route, other) <= max_overlap + ROUNDING for other in kept):
            kept.append(route)
            if len(kept) == k:
                break
    return kept


def _matrix(problem: RouteProblem) -> Any:
    check_type(problem, RouteProblem)
    if problem.cost is not None:
        raise ValueError(
            "This problem has its own cost function, and the exact solvers need a cost that is a sum of edge weights. "
            "Use gw.evolve, or drop the function with dataclasses.replace(problem, cost=None)."
        )
    return problem._roads.matrix()


def _cheapest(problem: RouteProblem, matrix: Any) -> Route:
    from scipy.sparse.csgraph import dijkstra as scipy_dijkstra

    return _trace(problem, scipy_dijkstra(matrix, indices=problem.network.start, return_predecessors=True)[1])


def _trace(problem: RouteProblem, came_from: NDArray[np.int32]) -> Route:
    backwards = [problem.network.goal]
    while backwards[-1] != problem.network.start:
        backwards.append(came_from.item(backwards[-1]))
    path = np.array(backwards[::-1])
    weights = problem.network.weights[edges_of(problem, path[None])[1]]
    # Added from the start onwards as the GAs do, so that one route has one cost to the last bit.
    return to_route(problem, path, weights.cumsum()[-1] if len(weights) else 0.0)
