"""The question, the shortest round of some stops, and its answer."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, permutations
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from gaworkbench._cells.masks import Value, check_cell, check_delayed, list_steps, terrain_of
from gaworkbench._checks import GenomeError, NoRouteError, check_genomes, check_number, check_type
from gaworkbench._jit import kernel
from gaworkbench._paths import Floats
from gaworkbench._population import Costs, Genomes

# The cheapest ways between stops on a road network or a grid.


class Streets:
    """A map as a sparse matrix. Each stop is left from its node in `exits`, and reached at its node in `entries`."""

    def __init__(self, world: Any, stops: list[Any], delayed: Any, delay_weight: float | None, weight: str | None):
        # The worlds do not import each other, so a map is known by what it has.
        self.map = getattr(world, "grid", world.graph if hasattr(world, "goal") and hasattr(world, "graph") else world)
        self.is_grid = hasattr(self.map, "free")
        if not self.is_grid and not hasattr(self.map, "is_directed"):
            raise ValueError(f"world is a networkx graph, a Grid or a problem on one, but got {type(world).__name__}.")
        if getattr(world, "cost", None):
            raise ValueError("A tour adds up lengths, so it cannot use this problem's own cost=. Pass its graph.")
        beta = getattr(world, "delay_weight", 1.5) if delay_weight is None else delay_weight
        self.delayed = getattr(world, "delayed", None) if delayed is None else delayed
        self.weight = weight or getattr(world, "weight", "weight")
        self.matrix = (self._steps if self.is_grid else self._roads)(stops, check_number("delay_weight", beta, above=0))
        self.legs: dict[tuple[int, int], list[Any]] = {}

    def _steps(self, stops: list[Any], beta: float) -> Any:
        free, self.delayed = self.map.free, check_delayed(self.delayed, self.map.free)
        self.stops = [check_cell(f"stops[{number}]", stop, free) for number, stop in enumerate(stops)]
        self.exits = self.entries = [y * self.map.width + x for x, y in self.stops]
        return csr_array(list_steps(terrain_of(free, self.delayed), beta)[::-1], (free.size, free.size))

    def _roads(self, stops: list[Any], beta: float) -> Any:
        graph, self.nodes, self.stops = self.map, list(self.map), stops
        self.delayed = [] if self.delayed is None else list(self.delayed)
        if missing := [stop for stop in stops if stop not in graph]:
            raise ValueError(f"The stop {missing[0]!r} is not a node of the graph, whose first are {self.nodes[:5]}.")
        if missing := [road for road in self.delayed if not isinstance(road, Collection) or not graph.has_edge(*road)]:
            raise ValueError(f"delayed lists roads as pairs of nodes, but {missing[0]!r} is no road of the graph.")
        entry = {node: place for place, node in enumerate(graph)}
        # A node that no route may pass through is left from a twin, which no road enters.
        leave = {node: entry[node] + len(entry) * (not through) for node, through in graph.nodes("through", True)}
        self.exits, self.entries = [leave[stop] for stop in stops], [entry[stop] for stop in stops]
        slow, cheapest = {tuple(road)[:2] for road in self.delayed}, dict[tuple[int, int], float]()
        for u, v, length in graph.edges(data=self.weight):
            if not isinstance(length, Real) or not float(length) >= 0:
                raise ValueError(
                    f"The edge from {u!r} to {v!r} has {self.weight}={length!r}, but a length is a number, zero or "
                    "more. Name the attribute that holds it with weight=."
                )
            ways = [(u, v)] if graph.is_directed() else [(u, v), (v, u)]
            for arc in ((leave[source], entry[target]) for source, target in ways):
                cheapest[arc] = min(cheapest.get(arc, np.inf), float(length) * (1 if slow.isdisjoint(ways) else beta))
        ends = np.array(list(cheapest), np.int32).reshape(-1, 2).T
        return csr_array((list(cheapest.values()), tuple(ends)), (2 * len(entry),) * 2, float)

    def distances(self) -> Floats:
        rows = [dijkstra(self.matrix, indices=node)[self.entries] for node in self.exits]
        return np.where(np.equal.outer(self.entries, self.entries), 0.0, rows)

    def leg(self, source: int, target: int, distance: float) -> list[Any]:
        """The nodes, or cells (x, y), that follow one stop on the way to another."""
        if (source, target) not in self.legs:
            start, node, way = self.exits[source], self.entries[target], []
            before = dijkstra(self.matrix, indices=start, limit=distance * 1.001, return_predecessors=True)[1]
            while node not in (start, self.entries[source]):
                way.append(divmod(node, self.map.width)[::-1] if self.is_grid else self.nodes[node])
                node = int(before[node])
            self.legs[source, target] = way[::-1]
        return self.legs[source, target]


MAX_STOPS = 5000


class Tables(NamedTuple):
    distances: Floats
    nearest: NDArray[np.int16]  # For each stop, all the others, from the nearest to the furthest.
    symmetric: bool


@dataclass(frozen=True, eq=False, repr=False, init=False)
class TourProblem(Value):
    """Visit each of up to 5,000 stops and return to the first, as cheaply as possible.

    `distances[i, j]` is the cost from stop i to stop j, which may differ from the way back. The diagonal is ignored.
    """

    distances: Floats
    stops: tuple[Any, ...]
    streets: Streets | None = field(compare=False)

    def __init__(self, distances: ArrayLike) -> None:
        vars(self).update(_checked(distances), streets=None)

    @classmethod
    def on(
        cls,
        world: Any,
        stops: Iterable[Any],
        delayed: Any = None,
        delay_weight: float | None = None,
        weight: str | None = None,
    ) -> Self:
        """The problem of visiting nodes of a graph or RouteProblem, or cells (x, y) of a Grid or GridProblem.

        The other arguments are those of RouteProblem and GridProblem. By default they are the world's own.
        """
        stops = [tuple(stop) if isinstance(stop, list | np.ndarray) else stop for stop in stops]
        _check_size(len(stops))
        streets, problem = Streets(world, stops, delayed, delay_weight, weight), cls.__new__(cls)
        vars(problem).update(_checked(streets.distances(), streets.stops), streets=streets)
        return problem

    @cached_property
    def tables(self) -> Tables:
        """What the kernels read."""
        distances = self.distances
        symmetric = all(np.allclose(row, distances[:, i], rtol=1e-13, atol=0) for i, row in enumerate(distances))
        orders = (row.argsort(kind="stable").astype(np.int16) for row in distances)
        return Tables(distances, np.array([order[order != stop] for stop, order in enumerate(orders)]), symmetric)

    def __repr__(self) -> str:
        return f"TourProblem({len(self.stops):,} stops, {'' if self.tables.symmetric else 'a'}symmetric)"


@dataclass(frozen=True)
class Tour:
    """A round trip. `order` holds each stop's number once, from 0; `cost` includes the way back."""

    order: tuple[int, ...]
    cost: float
    problem: TourProblem = field(compare=False, repr=False)

    @property
    def path(self) -> list[Any]:
        """Every node or cell on the way, from the first stop back to it. Without a map, only the stops."""
        streets, distances, rounds = self.problem.streets, self.problem.distances, [*self.order, self.order[0]]
        if streets is None:
            return rounds
        legs = (streets.leg(*leg, distances[leg]) for leg in pairwise(rounds))
        return [self.problem.stops[rounds[0]], *(node for leg in legs for node in leg)]


def try_every_order(problem: TourProblem) -> Tour:
    """The exact answer, for a few stops."""
    if (size := len(check_type(problem, TourProblem).stops)) > 10:
        raise ValueError(f"Trying every order takes at most 10 stops, but got {size:,}. Use tours.EAX.")
    orders = np.array([(0, *rest) for rest in permutations(range(1, size))])
    costs = _lengths(problem, orders)
    return to_tour(problem, orders[costs.argmin()], costs.min())


def _check_size(stops: int) -> None:
    if not 1 <= stops <= MAX_STOPS:
        raise ValueError(f"A tour has from 1 to {MAX_STOPS:,} stops, but got {stops:,}.")


def _checked(given: Any, names: list[Any] | None = None) -> dict[str, Any]:
    expected = "distances is a square array of numbers, with a row and a column for each stop"
    mend = "For points, pass scipy's cdist(xy, xy). For a map, call TourProblem.on(world, stops)."
    if isinstance(given, list | tuple) or getattr(given, "shape", None):  # Before any memory is taken.
        _check_size(len(given))
    try:
        distances = np.ma.filled(np.ma.asarray(given).astype(float, order="C", casting="same_kind"), np.nan)
    except (TypeError, ValueError):
        raise ValueError(f"{expected}. {mend}") from None
    if distances.ndim != 2 or distances.shape[0] != distances.shape[1]:
        raise ValueError(f"{expected}, but its shape is {distances.shape}. {mend}")
    distances, stops = np.asarray(distances), tuple(names or range(len(distances)))
    np.fill_diagonal(distances, distances.diagonal().clip(0, 0))  # A NaN stays, to be refused.
    i, j = np.unravel_index(np.argmin((distances >= 0) & (distances < 1e250)), distances.shape)
    if distances[i, j] == np.inf:
        mend = "Leave one out, or look for a one-way street or a wall." if names else "To avoid a leg, make it costly."
        raise NoRouteError(f"Stop {stops[j]!r} cannot be reached from stop {stops[i]!r}: the distance is inf. {mend}")
    if not 0 <= distances[i, j] < 1e250:
        raise ValueError(f"distances[{i}, {j}] is {distances[i, j]}, but a distance is from 0 to 1e250, and not NaN.")
    distances.flags.writeable = False
    return {"distances": distances, "stops": stops}


def checked_tours(problem: TourProblem, genomes: Genomes) -> Genomes:
    tours = check_genomes(genomes, np.int32, len(check_type(problem, TourProblem).stops))
    if not _are_permutations(tours):
        raise GenomeError(f"An operator gave a tour that does not hold each of 0 to {tours.shape[1] - 1} once.")
    return tours


def lengths(problem: TourProblem, genomes: Genomes, rng: Generator) -> Costs:
    return _lengths(problem, checked_tours(problem, genomes))


def to_tour(problem: TourProblem, genome: Genomes, cost: float) -> Tour:
    return Tour(tuple(np.roll(genome, -genome.argmin()).tolist()), float(cost), problem)


@kernel
def _are_permutations(tours: Genomes) -> bool:
    seen = np.zeros(tours.shape[1], np.int64)
    for row in range(len(tours)):
        for stop in tours[row]:
            if not 0 <= stop < len(seen) or seen[stop] > row:
                return False
            seen[stop] += 1
    return True


def _lengths(problem: TourProblem, tours: Genomes) -> Costs:
    return np.asarray(problem.distances[tours, np.concatenate((tours[:, 1:], tours[:, :1]), axis=1)].sum(axis=1))
