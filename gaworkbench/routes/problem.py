"""The question, a route between two nodes, and its answer."""

from __future__ import annotations

import reprlib
import unicodedata
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gaworkbench._checks import NoRouteError, check_number
from gaworkbench._paths import Floats, Network, build_network
from gaworkbench._population import PADDING, Costs, Genomes, Indices

# What a networkx graph has to hold to be a map: nodes that can be named, weights, and perhaps positions.

if TYPE_CHECKING:
    import networkx as nx

Node: TypeAlias = Hashable
Edge: TypeAlias = tuple[Node, Node]

MAX_EDGES = 5_000_000
MAX_IN_FILE = 2_000_000  # Edges, and likewise nodes. Reading an edge takes about a kilobyte.


def check_size(name: str, count: int, what: str = "edges", limit: int = MAX_IN_FILE) -> None:
    if count > limit:
        raise ValueError(f"{name} has {count:,} {what}, and the limit is {limit:,}. Cut out the part you need.")


def check_graph(graph: object) -> None:
    import networkx as nx

    if not isinstance(graph, nx.Graph):
        raise ValueError(f"graph is a networkx graph, but got {reprlib.repr(graph)}. For a file, call routes.read.")
    check_size(title(graph), graph.number_of_edges(), limit=MAX_EDGES)


def frozen_copy(graph: nx.Graph) -> nx.Graph:
    """A copy that refuses every edit, which networkx's own `freeze` does only for nodes and edges."""
    import networkx as nx

    copy = type(graph)()
    copy.node_attr_dict_factory = copy.edge_attr_dict_factory = _Draft
    copy.add_nodes_from(graph.nodes.items())
    copy.add_edges_from((*edge, data) for edge, data in graph.edges.items())
    for data in chain(copy.nodes.values(), copy.edges.values()):
        data.__class__ = _Frozen
    copy.graph = _Frozen(graph.graph)
    return nx.freeze(copy)


class _Draft(dict[Any, Any]):
    __slots__ = ()


class _Frozen(_Draft):
    __slots__ = ()

    def _refuse(self, *arguments: Any, **named: Any) -> NoReturn:
        raise ValueError(
            "A problem's graph cannot be edited. Edit graph = problem.graph.copy(), and make a new problem with "
            "dataclasses.replace(problem, graph=graph)."
        )

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return _Frozen, (dict(self),)


def title(graph: nx.Graph) -> str:
    return str(graph.name or "the graph")


def find_node(graph: nx.Graph, role: str, wanted: object) -> Node:
    """The graph's own label for `wanted`. A command line cannot tell 12 from "12", so each finds the other."""
    text = unicodedata.normalize("NFC", str(wanted))
    found = [wanted] if wanted in graph else [n for n in graph if unicodedata.normalize("NFC", str(n)) == text]
    if len(found) != 1:
        some = f"Its nodes are {reprlib.repr(list(graph))}." if len(graph) else "It has no nodes."
        if wanted is None:
            raise ValueError(f"{role} is not given. Name a node of {title(graph)}. {some}")
        raise ValueError(f"{role} {wanted!r:.200} is not a node of {title(graph)}. {some}")
    return found[0]


def edge_weight(graph: nx.Graph, source: Node, target: Node, data: dict[str, Any], name: str) -> float:
    """A weight of zero or more. An infinite one is a closed road."""
    weight = data.get(name)
    if type(weight) is float and weight >= 0:
        return weight
    where = f"The edge from {source!r} to {target!r} in {title(graph)}"
    if weight is None:
        raise ValueError(
            f"{where} has no {name!r}; it has {list(data)}. Name another attribute with weight=, or make every edge "
            f"count 1 with networkx.set_edge_attributes(graph, 1, {name!r})."
        )
    if not isinstance(weight, Real) or not float(weight) >= 0:
        kind = "the negative weight" if isinstance(weight, Real) and weight < 0 else "the weight"
        raise ValueError(f"{where} has {kind} {reprlib.repr(weight)}. A weight is a number, zero or more.")
    return float(weight)


def positions(graph: nx.Graph) -> Floats:
    """A row of x and y for each node, from its "pos" or its "x" and "y"; NaN where it has neither."""
    xy = np.full((len(graph), 2), np.nan)
    for row, (node, data) in enumerate(graph.nodes(data=True)):
        try:
            if data.get("pos") is not None and not isinstance(data["pos"], str):
                xy[row] = data["pos"][0], data["pos"][1]
            elif "x" in data and "y" in data:
                xy[row] = data["x"], data["y"]
        except (LookupError, TypeError, ValueError):
            raise ValueError(f"The position of node {node!r} is two numbers, but got {reprlib.repr(data)}.") from None
    xy[~np.isfinite(xy).all(axis=1)] = np.nan
    return xy


if TYPE_CHECKING:
    import networkx as nx


class Arcs(NamedTuple):
    """What a route needs to know of each edge of the network, beyond its weight."""

    keys: NDArray[np.int64]  # source * nodes + target, in rising order.
    roads: NDArray[np.int64]  # Numbered from 0, with one number for both ways of a two-way road.
    lengths: Floats
    delays: Floats  # The length of a delayed edge, and 0 for any other.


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
    _index: dict[Node, int] = field(init=False)
    _arcs: Arcs = field(init=False)

    def __post_init__(self) -> None:
        check_graph(self.graph)
        if self.cost is not None and not callable(self.cost):
            raise ValueError(f"cost is a function of a route, but got {self.cost!r}. For an attribute, pass weight=.")
        store = partial(object.__setattr__, self)
        store("delay_weight", check_number("delay_weight", self.delay_weight, above=0))
        store("nodes", tuple(self.graph))
        store("_index", {node: place for place, node in enumerate(self.nodes)})
        store("start", self._own("start", self.start))
        store("goal", self._own("goal", self.goal))
        store("delayed", tuple(dict.fromkeys(map(self._delayed_edge, () if self.delayed is None else self.delayed))))
        store("_arcs", self._list_arcs())
        store("network", self._build_network())
        self._check_reachable()
        store("graph", frozen_copy(self.graph))

    def __repr__(self) -> str:
        delays = f", {len(list(self.delayed))} delayed by {self.delay_weight:g}" if self.delayed else ""
        cost = ", with its own cost" if self.cost else ""
        return f"RouteProblem({len(self.nodes):,} nodes, from {self.start!r} to {self.goal!r}{delays}{cost})"

    def _own(self, role: str, node: object) -> Node:
        return self.nodes[self._index[find_node(self.graph, role, node)]]

    def _delayed_edge(self, pair: Any) -> Edge:
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
            raise ValueError(f"delayed is a list of pairs of nodes, such as [(3, 4)], but it holds {pair!r}.")
        source, target = (self._own(f"In the delayed edge {tuple(pair)!r}, node", end) for end in pair)
        if not self.graph.has_edge(source, target):
            hint = f" There is one the other way, ({target!r}, {source!r})." * self.graph.has_edge(target, source)
            raise ValueError(f"The delayed edge ({source!r}, {target!r}) is not in {title(self.graph)}.{hint}")
        return source, target

    def _list_arcs(self) -> Arcs:
        graph, index, count = self.graph, self._index, len(self.nodes)
        rows = (
            (index[u], index[v], edge_weight(graph, u, v, data, self.weight)) for u, v, data in graph.edges(data=True)
        )
        edges = np.fromiter(rows, [("source", np.int64), ("target", np.int64), ("length", np.float64)])
        sources, targets, lengths = edges["source"], edges["target"], edges["length"]
        delayed = [index[u] * count + index[v] for u, v in self.delayed]
        roads = sources * count + targets
        if not graph.is_directed():
            delayed += [index[v] * count + index[u] for u, v in self.delayed]
            sources, targets = np.r_[sources, targets], np.r_[targets, sources]
            lengths, roads = np.tile(lengths, 2), np.minimum(sources, targets) * count + np.maximum(sources, targets)
        may_leave = np.array([node == self.start or bool(flag) for node, flag in graph.nodes("through", True)])
        usable = np.flatnonzero((sources != targets) & np.isfinite(lengths) & may_leave[sources])
        shortest_first = usable[lengths[usable].argsort(kind="stable")]
        keys, firsts = np.unique((sources * count + targets)[shortest_first], return_index=True)
        kept = shortest_first[firsts]
        roads = np.unique(roads[kept], return_inverse=True)[1]
        return Arcs(keys, roads, lengths[kept], lengths[kept] * np.isin(keys, delayed))

    def _build_network(self) -> Network:
        arcs, count, xy = self._arcs, len(self.nodes), positions(self.graph)
        with np.errstate(over="ignore"):
            weights = np.where(arcs.delays > 0, arcs.lengths * self.delay_weight, arcs.lengths)
            if not np.isfinite(weights.sum()):
                raise ValueError(
                    f"The weights of {title(self.graph)} are too large to add up. To close a road, use inf."
                )
        return build_network(
            arcs.keys.searchsorted(np.arange(count + 1) * count),
            arcs.keys % count,
            weights,
            None if np.isnan(xy).any() else xy,
            self._index[self.start],
            self._index[self.goal],
            additive=self.cost is None,
        )

    def _check_reachable(self) -> None:
        from scipy.sparse.csgraph import breadth_first_order

        reached = breadth_first_order(sparse_matrix(self.network), self.network.start, return_predecessors=False)
        if self.network.goal not in reached:
            mend = "Choose other ends, or look for a missing or closed road."
            if self.graph.is_directed():
                mend = "If its roads are two-way, read it with directed=False."
            raise NoRouteError(
                f"No route leads from node {self.start!r} to node {self.goal!r} in {title(self.graph)}. Only "
                f"{len(reached):,} of its {len(self.nodes):,} nodes can be reached from {self.start!r}. {mend}"
            )


@dataclass(frozen=True, repr=False)
class Route:
    """A way from the start to the goal that visits no node twice."""

    nodes: tuple[Node, ...]
    cost: float
    problem: RouteProblem = field(compare=False)

    @cached_property
    def length(self) -> float:
        """The length of its roads, as if none were delayed."""
        return float(self.problem._arcs.lengths[self._edges].sum())

    @cached_property
    def delay(self) -> float:
        """How much of that length lies on delayed roads."""
        return float(self.problem._arcs.delays[self._edges].sum())

    @cached_property
    def _edges(self) -> Indices:
        index, keys = self.problem._index, self.problem._arcs.keys
        path = np.array([index.get(node, -len(index)) for node in self.nodes], np.int64)
        wanted = path[:-1] * len(index) + path[1:]
        edges = keys.searchsorted(wanted)
        if len(edges) and (path.min() < 0 or edges.max() == len(keys) or (keys[edges] != wanted).any()):
            raise ValueError(f"{self} does not follow the open roads of {self.problem}.")
        return edges

    def __repr__(self) -> str:
        return f"Route(nodes={self.nodes!r}, cost={self.cost:.6g})"


def sparse_matrix(network: Network) -> Any:
    """The network for scipy. Made from its three arrays, so that a weight of zero stays an edge."""
    from scipy.sparse import csr_array

    return csr_array(
        (network.weights, network.targets, network.offsets), shape=(len(network.offsets) - 1,) * 2, copy=True
    )


def edges_of(problem: RouteProblem, paths: Genomes) -> tuple[Indices, Indices]:
    """For every step of every path, the path's row and the edge's place in the network."""
    rows, places = np.nonzero(paths[:, 1:] != PADDING)
    keys = paths[rows, places].astype(np.int64) * len(problem.nodes) + paths[rows, places + 1]
    return rows, problem._arcs.keys.searchsorted(keys)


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
