"""A networkx graph as a road map: its checks, and its roads as arrays. Routes and tours share it."""

from __future__ import annotations

import gc
import reprlib
import unicodedata
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gaworkbench._checks import check_number

if TYPE_CHECKING:
    import networkx as nx

Node: TypeAlias = Hashable
Edge: TypeAlias = tuple[Node, Node]

MAX_EDGES = 5_000_000


@dataclass(frozen=True, eq=False)
class Roads:
    """The open roads between nodes 0 to n - 1, with no self-loop and only the shortest of parallel edges.

    Attributes
    ----------
    keys : array of int
        source * n + target for each way of each road, in rising order. The arrays below are in the same order.
    numbers : array of int
        The road, counted from 0. Both ways of a two-way road have one number.
    lengths, delays, weights : array of float
        The length, the same on a delayed road and 0 on any other, and the cost with the delay weight applied.
    """

    name: str
    nodes: tuple[Node, ...]
    index: dict[Node, int]
    delayed: tuple[Edge, ...]
    through: NDArray[np.bool_]  # For each node, whether a route may pass through it.
    keys: NDArray[np.int64]
    numbers: NDArray[np.int64]
    lengths: NDArray[np.float64]
    delays: NDArray[np.float64]
    weights: NDArray[np.float64]

    def find(self, role: str, node: object) -> int:
        """The place of a node; `role` names it in an error."""
        return self.index[_label(self.index, self.name, role, node)]

    def open_from(self, start: int) -> Roads:
        """Without the roads out of nodes that no route may pass through, unless it starts there."""
        sources = self.keys // len(self.nodes)
        kept = self.through[sources] | (sources == start)
        arrays = "keys", "numbers", "lengths", "delays", "weights"
        return replace(self, **{name: getattr(self, name)[kept] for name in arrays})

    def matrix(self, start: int | None = None) -> Any:
        """The weights for scipy, as they are open from `start`. A weight of zero stays an edge."""
        from scipy.sparse import csr_array

        roads, count = self if start is None else self.open_from(start), len(self.nodes)
        offsets = roads.keys.searchsorted(np.arange(count + 1) * count).astype(np.int32)
        return csr_array((roads.weights.copy(), (roads.keys % count).astype(np.int32), offsets), (count, count))


def list_roads(graph: nx.Graph, weight: str, delayed: Iterable[Edge] | None, delay_weight: float) -> Roads:
    """Check a graph and its delays, and list its roads."""
    check_graph(graph)
    delay_weight = check_number("delay_weight", delay_weight, above=0)
    name, count, index = graph.name or "the graph", len(graph), {node: place for place, node in enumerate(graph)}
    nodes = tuple(index)
    slow = {_delayed_edge(graph, index, name, pair): None for pair in (() if delayed is None else delayed)}
    ends, given = list[int](), []
    for u, v, data in graph.edges(data=True):
        ends += index[u], index[v]
        given.append(edge_weight(u, v, data, weight))
    sources, targets = np.array(ends, np.int64).reshape(-1, 2).T
    lengths = np.where(sources == targets, np.inf, given)
    slow_keys = [u * count + v for u, v in slow]
    keys = roads = sources * count + targets
    if not graph.is_directed():
        slow_keys += [v * count + u for u, v in slow]
        back = targets * count + sources
        keys, roads, lengths = np.r_[keys, back], np.tile(np.minimum(keys, back), 2), np.tile(lengths, 2)
    order = np.lexsort((lengths, keys))
    kept = order[(np.diff(keys[order], prepend=-1) > 0) & np.isfinite(lengths[order])]
    keys, lengths = keys[kept], lengths[kept]
    is_slow = np.isin(keys, slow_keys)
    with np.errstate(over="ignore"):
        weights = np.where(is_slow, lengths * delay_weight, lengths)
        if not np.isfinite(weights.sum()):
            raise ValueError(f"The weights of {name} are too large to add up. To close a road, use inf.")
    through = np.array([flag for _, flag in graph.nodes("through", True)], bool)
    pairs, roads = tuple((nodes[u], nodes[v]) for u, v in slow), np.unique(roads[kept], return_inverse=True)[1]
    return Roads(name, nodes, index, pairs, through, keys, roads, lengths, lengths * is_slow, weights)


@contextmanager
def paused_collector() -> Iterator[None]:
    """A large graph is a million small dicts. Python would search them for garbage again and again as they are made."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def check_graph(graph: object) -> None:
    import networkx as nx

    if not isinstance(graph, nx.Graph):
        raise ValueError(f"graph is a networkx graph, but got {reprlib.repr(graph)}. For a file, call routes.read.")
    check_size("The graph", graph.number_of_edges(), "edges", MAX_EDGES)


def check_size(name: str, count: int, what: str, limit: int) -> None:
    if count > limit:
        raise ValueError(f"{name} has {count:,} {what}, and the limit is {limit:,}. Cut out the part you need.")


def edge_weight(source: Node, target: Node, data: dict[str, Any], name: str) -> float:
    """A weight of zero or more. An infinite one is a closed road."""
    weight = data.get(name)
    if isinstance(weight, (float, Real)) and float(weight) >= 0:  # The test for float is the quick one.
        return float(weight)
    where = f"The edge from {source!r} to {target!r}"
    if weight is None:
        raise ValueError(
            f"{where} has no {name!r}; it has {list(data)}. Name another attribute with weight=, or make every edge "
            f"count 1 with networkx.set_edge_attributes(graph, 1, {name!r})."
        )
    raise ValueError(f"{where} has the weight {reprlib.repr(weight)}. A weight is a number that is not negative.")


def _label(index: dict[Node, int], name: str, role: str, wanted: Any) -> Node:
    """The node `wanted`, or the one that prints like it: a command line cannot tell 12 from "12"."""
    if isinstance(wanted, Hashable) and wanted in index:
        return wanted
    text = unicodedata.normalize("NFC", str(wanted))
    found = [node for node in index if unicodedata.normalize("NFC", str(node)) == text]
    if len(found) != 1:
        fault = "is not given. Name a node" if wanted is None else f"{wanted!r:.200} is not a node"
        raise ValueError(f"{role} {fault} of {name}. Its nodes are {reprlib.repr(list(index))}.")
    return found[0]


def _delayed_edge(graph: nx.Graph, index: dict[Node, int], name: str, pair: Any) -> tuple[int, int]:
    if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
        raise ValueError(f"delayed is a list of pairs of nodes, such as [(3, 4)], but it holds {pair!r}.")
    source, target = (_label(index, name, "In delayed, node", end) for end in pair)
    if not graph.has_edge(source, target):
        hint = f" There is one the other way, ({target!r}, {source!r})." * graph.has_edge(target, source)
        raise ValueError(f"The delayed edge ({source!r}, {target!r}) is not in {name}.{hint}")
    return index[source], index[target]
