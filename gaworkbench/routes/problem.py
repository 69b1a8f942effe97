"""The question, a route between two nodes, and its answer. `generate` makes maps to ask it on."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from gaworkbench._checks import NoRouteError, check_count, check_number, check_seed, check_type
from gaworkbench._paths import Floats, Network, build_network
from gaworkbench._population import PADDING, Costs, Genomes, Indices
from gaworkbench._roads import MAX_EDGES, Edge, Node, Roads, check_size, list_roads, paused_collector

if TYPE_CHECKING:
    import networkx as nx

JITTER = 0.3  # Generated junctions stray this far from a square lattice, which keeps them apart.
WINDING = 0.25  # A generated road is up to this much longer than the straight line.


@dataclass(frozen=True, eq=False, repr=False)
class RouteProblem:
    """Find the cheapest way from `start` to `goal`.

    Parameters
    ----------
    graph : networkx graph
        Of any kind; it is copied, and the copy refuses edits.
        Of parallel edges the cheapest counts, and an infinite weight closes a road.
        A node with `through=False` may start or end a route but not lie on it.
    delayed : pairs of nodes
        Roads that cost `delay_weight` times their length: Lee's (2009) β. In a directed graph a pair is one way.
    cost : (Route) -> float, optional
        The cost of a whole route, in place of the sum of its weights, which it finds in `route.cost`.
        The exact solvers refuse such a problem.
    weight : str
        The edge attribute that holds the length.

    Attributes
    ----------
    nodes : tuple
        The graph's nodes in order. Genomes hold places in it.

    Examples
    --------
    >>> import networkx as nx
    >>> from gaworkbench import routes
    >>> toy = nx.Graph()
    >>> toy.add_weighted_edges_from([("A", "bridge", 6), ("bridge", "B", 4), ("A", "B", 11)])
    >>> routes.dijkstra(RouteProblem(toy, "A", "B"))
    Route(nodes=('A', 'bridge', 'B'), cost=10)
    >>> routes.dijkstra(RouteProblem(toy, "A", "B", delayed=[("bridge", "B")], delay_weight=1.5))
    Route(nodes=('A', 'B'), cost=11)
    """

    graph: nx.Graph
    start: Node
    goal: Node
    delayed: Iterable[Edge] = ()
    delay_weight: float = 1.5
    cost: Callable[[Route], float] | None = None
    weight: str = "weight"
    nodes: tuple[Node, ...] = field(init=False)
    network: Network = field(init=False)
    _roads: Roads = field(init=False)

    @paused_collector()
    def __post_init__(self) -> None:
        from scipy.sparse.csgraph import breadth_first_order

        if self.cost is not None and not callable(self.cost):
            raise ValueError(f"cost is a function of a route, but got {self.cost!r}. For an attribute, pass weight=.")
        roads = list_roads(self.graph, self.weight, self.delayed, self.delay_weight)
        start, goal, nodes = roads.find("start", self.start), roads.find("goal", self.goal), roads.nodes
        roads = roads.open_from(start)
        matrix, xy = roads.matrix(), positions(self.graph)
        reached = breadth_first_order(matrix, start, return_predecessors=False)
        if goal not in reached:
            mend = "Choose other ends, or look for a missing or closed road."
            if self.graph.is_directed():
                mend = "If its roads are two-way, read it with directed=False."
            raise NoRouteError(
                f"No route leads from node {nodes[start]!r} to node {nodes[goal]!r} in {roads.name}. Only "
                f"{len(reached):,} of its {len(nodes):,} nodes can be reached from {nodes[start]!r}. {mend}"
            )
        known = None if np.isnan(xy).any() else xy
        vars(self).update(
            graph=_frozen_copy(self.graph),
            start=nodes[start],
            goal=nodes[goal],
            delayed=roads.delayed,
            delay_weight=float(self.delay_weight),
            nodes=nodes,
            network=build_network(
                matrix.indptr, matrix.indices, roads.weights, known, start, goal, additive=self.cost is None
            ),
            _roads=roads,
        )

    def __repr__(self) -> str:
        delays = f", {len(list(self.delayed))} delayed by {self.delay_weight:g}" if self.delayed else ""
        cost = ", with its own cost" if self.cost else ""
        return f"RouteProblem({len(self.nodes):,} nodes, from {self.start!r} to {self.goal!r}{delays}{cost})"


@dataclass(frozen=True, repr=False)
class Route:
    """A way from the start to the goal that visits no node twice."""

    nodes: tuple[Node, ...]
    cost: float
    problem: RouteProblem = field(compare=False)

    @cached_property
    def length(self) -> float:
        """The length of its roads, as if none were delayed."""
        return float(self.problem._roads.lengths[self._edges].sum())

    @cached_property
    def delay(self) -> float:
        """How much of that length lies on delayed roads."""
        return float(self.problem._roads.delays[self._edges].sum())

    @cached_property
    def _edges(self) -> Indices:
        index, keys = self.problem._roads.index, self.problem._roads.keys
        path = np.array([index.get(node, -len(index)) for node in self.nodes], np.int64)
        wanted = path[:-1] * len(index) + path[1:]
        edges = keys.searchsorted(wanted)
        if len(edges) and (path.min() < 0 or edges.max() == len(keys) or (keys[edges] != wanted).any()):
            raise ValueError(f"{self} does not follow the open roads of {self.problem}.")
        return edges

    def __repr__(self) -> str:
        return f"Route(nodes={self.nodes!r}, cost={self.cost:.6g})"


def edges_of(problem: RouteProblem, paths: Genomes) -> tuple[Indices, Indices]:
    """For every step of every path, the path's row and the edge's place in the network."""
    rows, places = np.nonzero(paths[:, 1:] != PADDING)
    keys = paths[rows, places].astype(np.int64) * len(problem.nodes) + paths[rows, places + 1]
    return rows, problem._roads.keys.searchsorted(keys)


def to_route(problem: RouteProblem, path: NDArray[Any], cost: float) -> Route:
    nodes = problem.nodes
    return Route(tuple([nodes[place] for place in path.tolist() if place != PADDING]), float(cost), problem)


def own_costs(problem: RouteProblem, paths: Iterable[NDArray[Any]], sums: Costs) -> Costs:
    """Put paths, with the sums of their weights, to the problem's own cost function. A lethal one stays infinite."""
    costs = sums.copy()
    for row, path in enumerate(paths):
        if problem.cost and sums[row] < np.inf:
            cost = problem.cost(to_route(problem, path, sums[row]))
            if not hasattr(cost, "__float__") or np.ndim(cost):
                raise ValueError(f"cost must return one number for a route, but gave {reprlib.repr(cost)}.")
            costs[row] = cost
    return costs


def genome_bytes(problem: RouteProblem) -> int:
    """Four bytes a node, which is also the most that a path can need."""
    return 4 * len(check_type(problem, RouteProblem).nodes)


def positions(graph: nx.Graph) -> Floats:
    """A row of x and y for each node, from its "pos" or its "x" and "y"; NaN where it has neither."""
    rows = []
    for node, data in graph.nodes(data=True):
        place = data.get("pos")
        if place is None or isinstance(place, str):
            place = (data["x"], data["y"]) if "x" in data and "y" in data else (np.nan, np.nan)
        try:
            rows += [np.nan if place[0] is None else float(place[0]), np.nan if place[1] is None else float(place[1])]
        except (LookupError, TypeError, ValueError):
            raise ValueError(f"The position of node {node!r} is two numbers, but got {reprlib.repr(data)}.") from None
    xy = np.reshape(rows, (-1, 2))
    xy[~np.isfinite(xy).all(axis=1)] = np.nan
    return xy


class _Frozen(dict[Any, Any]):
    __slots__ = ()

    def _refuse(self, *arguments: Any, **named: Any) -> NoReturn:
        raise ValueError(
            "A problem's graph cannot be edited. Edit graph = problem.graph.copy(), and make a new problem with "
            "dataclasses.replace(problem, graph=graph)."
        )

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return _Frozen, (dict(self),)


def _frozen_copy(graph: nx.Graph) -> nx.Graph:
    """A copy that refuses every edit, which networkx's own `freeze` does only for nodes and edges."""
    import networkx as nx

    def nested(level: Any, depth: int) -> Any:  # Far quicker than adding the nodes and edges.
        return {key: nested(inner, depth - 1) if depth else _Frozen(inner) for key, inner in level.items()}

    copy, depth = type(graph)(), 1 + graph.is_multigraph()
    copy.graph, copy._node, copy._adj = _Frozen(graph.graph), nested(graph._node, 0), nested(graph._adj, depth)
    if graph.is_directed():
        copy._pred = nested(graph._pred, depth)
    return nx.freeze(copy)


def generate(nodes: int, *, degree: float = 3.25, seed: int | None = None) -> nx.Graph:
    """Make a connected, planar, road-like graph with about `degree` roads at a node; planarity keeps that under 6.

    In `graph.graph`, "start" and "goal" are the first and last node, at opposite corners, and "delayed" lists the
    roads of the centre.

    >>> graph = generate(1000, seed=1)
    >>> len(graph), graph.number_of_edges(), graph.graph["goal"]
    (1000, 1625, 999)
    """
    import networkx as nx
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import minimum_spanning_tree
    from scipy.spatial import Delaunay

    nodes, degree = check_count("nodes", nodes, least=2), check_number("degree", degree, least=2)
    if degree > 6:
        raise ValueError(f"degree is at most 6 in a planar graph, but got {degree:g}.")
    check_size(f"A map of {nodes:,} nodes", nodes * round(100 * degree) // 200, "edges", MAX_EDGES)
    rng = np.random.default_rng(check_seed(seed))
    rows = max(1, round((nodes / 1.5) ** 0.5))
    xy = np.column_stack(np.divmod(np.arange(nodes), rows)) + rng.uniform(-JITTER, JITTER, (nodes, 2))
    xy[nodes // rows * rows :, 1] += -nodes % rows  # A short last column hangs from the top, where the goal is.
    triangles = Delaunay(xy).simplices.astype(np.int64) if nodes > 2 else np.array([[0, 1]])
    sides = np.sort(np.stack((triangles, np.roll(triangles, 1, axis=1)), axis=2).reshape(-1, 2))
    sources, targets = np.divmod(np.unique(sides[:, 0] * nodes + sides[:, 1]), nodes)
    spans = np.hypot(*(xy[sources] - xy[targets]).T)
    prices = spans * rng.uniform(1, 2, len(spans))  # Short roads tend to be built first, after those that connect.
    tree = minimum_spanning_tree(
        coo_array((prices, (sources.astype(np.int32), targets.astype(np.int32))), (nodes, nodes))
    )
    prices[np.isin(prices, tree.data)] = 0
    built = np.sort(prices.argsort(kind="stable")[: round(nodes * degree / 2)])
    sources, targets = sources[built], targets[built]
    lengths = spans[built] * rng.uniform(1, 1 + WINDING, len(built))
    in_centre = np.hypot(*(xy - xy.mean(axis=0)).T) < 0.25 * rows
    delayed = np.column_stack((sources, targets))[in_centre[sources] & in_centre[targets]]
    graph = nx.Graph(start=0, goal=nodes - 1, delayed=list(map(tuple, delayed.tolist())))
    graph.add_nodes_from((node, {"pos": tuple(pos)}) for node, pos in enumerate(xy.tolist()))
    graph.add_weighted_edges_from(zip(sources.tolist(), targets.tolist(), lengths.tolist(), strict=True))
    return graph
