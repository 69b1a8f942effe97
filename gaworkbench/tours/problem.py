"""The question, the shortest round of some stops, and its answer."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, dijkstra

from gaworkbench._cells.masks import Value, check_cell, check_delayed, list_steps, prices_of
from gaworkbench._checks import GenomeError, NoRouteError, check_genomes, check_number, check_type
from gaworkbench._paths import Floats
from gaworkbench._population import Costs, Genomes
from gaworkbench._roads import list_roads

MAX_STOPS = 5000
MAX_DISTANCE = 1e250
MISSING_LEG = 1e260  # More than any tour that can be made. One that cannot costs this, and as much for each such leg.


class Streets:
    """The cheapest ways between stops on a road network or a grid.

    The worlds do not import each other, so a map is known by what it has. What the caller passes wins over what a
    problem has, or else over what the map saved.
    """

    def __init__(self, world: Any, stops: list[Any], delayed: Any, delay_weight: float | None, weight: str | None):
        self.map = world.graph if hasattr(world, "goal") and hasattr(world, "graph") else getattr(world, "grid", world)
        self.is_grid, is_graph = hasattr(self.map, "free"), hasattr(self.map, "has_edge")
        if not self.is_grid and not is_graph:
            raise ValueError(f"world is a networkx graph, a Grid or a problem on one, but got {type(world).__name__}.")
        if getattr(world, "cost", None):
            raise ValueError("A tour adds up lengths, so it cannot use this problem's own cost=. Pass its graph.")
        own = vars(world)
        if is_graph and world is self.map:  # A part cut out of a map still lists the delays of the whole.
            own = world.graph | {"delayed": [road for road in world.graph.get("delayed", ()) if world.has_edge(*road)]}
        beta = (own.get("delay_weight") or 1.5) if delay_weight is None else delay_weight
        self.delay_weight = check_number("delay_weight", beta, above=0)
        self.weight = weight or getattr(world, "weight", "weight")
        delayed = own["delayed"] if delayed is None else delayed
        self.delayed: Any
        if self.is_grid:
            free = self.map.free
            self.delayed = check_delayed(delayed, free)
            self.stops = [check_cell(f"stops[{number}]", stop, free) for number, stop in enumerate(stops)]
            self.places = [y * self.map.width + x for x, y in self.stops]
            steps = list_steps(prices_of(free, self.map.costs, self.delayed, self.delay_weight))
            self.matrix = csr_array(steps[::-1], (free.size, free.size))
        else:
            self.roads = list_roads(self.map, self.weight, delayed, self.delay_weight)
            self.delayed, self.places = self.roads.delayed, [self.roads.find("The stop", stop) for stop in stops]
            self.stops, self.matrix = [self.roads.nodes[place] for place in self.places], self.roads.matrix(-1)
        self.legs: dict[tuple[int, int], list[Any]] = {}

    def search(self, place: int, **options: Any) -> Any:
        """Dijkstra's search from a node. One that no route may pass through can still be left."""
        is_open = self.is_grid or self.roads.through[place]
        return dijkstra(self.matrix if is_open else self.roads.matrix(place), indices=place, **options)

    def leg(self, source: int, target: int, distance: float) -> list[Any]:
        """The nodes, or cells (x, y), that follow one stop on the way to another."""
        if (source, target) not in self.legs:
            start, node, way = self.places[source], self.places[target], []
            before = self.search(start, limit=distance * 1.001, return_predecessors=True)[1]
            while node != start:
                way.append(divmod(node, self.map.width)[::-1] if self.is_grid else self.roads.nodes[node])
                node = int(before[node])
            self.legs[source, target] = way[::-1]
        return self.legs[source, target]


class Tables(NamedTuple):
    """What the kernels read."""

    distances: Floats  # A missing leg is dearer than any whole tour without one.
    nearest: NDArray[np.int16]  # For each stop, all the others, from the nearest to the furthest.
    symmetric: bool


@dataclass(frozen=True, eq=False, repr=False, init=False)
class TourProblem(Value):
    """Visit each of up to 5,000 stops and return to the first, as cheaply as possible.

    Parameters
    ----------
    distances : square array
        `distances[i, j]` is the cost from stop i to stop j, which may differ from the way back, or inf if there is no
        such leg. The diagonal is ignored.
    stops : list, optional
        The stops' names. By default, their numbers.

    Raises
    ------
    NoRouteError
        If a stop cannot be reached, or left, even by way of the others.
    """

    distances: Floats
    stops: tuple[Any, ...]
    streets: Streets | None = field(compare=False)

    def __init__(self, distances: ArrayLike, stops: Iterable[Any] | None = None) -> None:
        distances = _check_distances(distances)
        stops = tuple(range(len(distances)) if stops is None else stops)
        if len(stops) != len(distances):
            raise ValueError(f"stops has {len(stops):,} names, but distances has {len(distances):,} rows.")
        if distances.max() == math.inf:
            _check_joined(distances, stops)
        vars(self).update(distances=distances, stops=stops, streets=None)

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

        The other arguments are those of RouteProblem and GridProblem. By default they are the world's own, which for
        a graph are the "delayed" and "delay_weight" in `graph.graph`.
        """
        stops = [tuple(stop) if isinstance(stop, list | np.ndarray) else stop for stop in stops]
        _check_size(len(stops))
        streets = Streets(world, stops, delayed, delay_weight, weight)
        problem = cls([streets.search(place)[streets.places] for place in streets.places], streets.stops)
        vars(problem).update(streets=streets)
        return problem

    @cached_property
    def tables(self) -> Tables:
        distances = self.distances
        if distances.max() == math.inf:
            longest = distances.max(where=distances < math.inf, initial=0)
            distances = distances.clip(max=len(distances) * longest * 2 or 1)
            distances.flags.writeable = False  # Or numba compiles every kernel a second time.
        symmetric = all(np.allclose(row, distances[:, i], rtol=1e-13, atol=0) for i, row in enumerate(distances))
        orders = (row.argsort(kind="stable").astype(np.int16) for row in distances)
        return Tables(distances, np.array([order[order != stop] for stop, order in enumerate(orders)]), symmetric)

    def __repr__(self) -> str:
        return f"TourProblem({len(self.stops):,} stops, {'' if self.tables.symmetric else 'a'}symmetric)"


@dataclass(frozen=True)
class Tour:
    """A round trip. `order` holds each stop's number once, from 0, and `cost` includes the way back.

    A search that finds no way around the missing legs gives a tour whose cost is inf.
    """

    order: tuple[int, ...]
    cost: float
    problem: TourProblem = field(compare=False, repr=False)

    @property
    def stops(self) -> list[Any]:
        """The stops' names, nodes or cells, in the order of the visit."""
        return [self.problem.stops[stop] for stop in self.order]

    @property
    def path(self) -> list[Any]:
        """Every node or cell on the way, from the first stop back to it. Without a map, only the stops."""
        if self.cost == math.inf:
            raise NoRouteError("The search found no round trip without a missing leg. There may be none.")
        streets, distances, stops = self.problem.streets, self.problem.distances, self.stops
        if streets is None:
            return stops + stops[:1]
        legs = (streets.leg(*leg, distances[leg]) for leg in pairwise([*self.order, self.order[0]]))
        return [stops[0], *(node for leg in legs for node in leg)]


def checked_tours(problem: TourProblem, genomes: Genomes) -> Genomes:
    tours = check_genomes(genomes, np.int32, len(check_type(problem, TourProblem).stops))
    if (np.sort(tours) != np.arange(tours.shape[1])).any():
        raise GenomeError(f"An operator gave a tour that does not hold each of 0 to {tours.shape[1] - 1} once.")
    return tours


def lengths(problem: TourProblem, genomes: Genomes, rng: Generator) -> Costs:
    tours = checked_tours(problem, genomes)
    legs = problem.distances[tours, np.roll(tours, -1, axis=1)]
    missing = np.isinf(legs).sum(axis=1)
    return np.asarray(np.where(missing, MISSING_LEG * (1 + missing), legs.sum(axis=1)))


def to_tour(problem: TourProblem, genome: Genomes, cost: float) -> Tour:
    order = tuple(np.roll(genome, -genome.argmin()).tolist())
    return Tour(order, float(cost) if cost <= MISSING_LEG else math.inf, problem)


def _check_size(stops: int) -> None:
    if not 1 <= stops <= MAX_STOPS:
        raise ValueError(f"A tour has from 1 to {MAX_STOPS:,} stops, but got {stops:,}.")


def _check_distances(given: Any) -> Floats:
    expected = "distances is a square array of numbers, with a row and a column for each stop"
    mend = "For points, pass scipy's cdist(xy, xy). For a map, call TourProblem.on(world, stops)."
    if isinstance(given, list | tuple) or getattr(given, "shape", None):  # Before any memory is taken.
        _check_size(len(given))
    try:
        distances = np.asarray(np.ma.filled(np.ma.asarray(given).astype(float, order="C", casting="same_kind"), np.nan))
    except (TypeError, ValueError):
        raise ValueError(f"{expected}. {mend}") from None
    if distances.ndim != 2 or distances.shape[0] != distances.shape[1]:
        raise ValueError(f"{expected}, but its shape is {distances.shape}. {mend}")
    np.fill_diagonal(distances, distances.diagonal().clip(0, 0))  # A NaN stays, to be refused.
    is_sound = (distances >= 0) & (distances < MAX_DISTANCE) | (distances == math.inf)
    if not is_sound.all():
        i, j = np.unravel_index(is_sound.argmin(), distances.shape)
        raise ValueError(f"distances[{i}, {j}] is {distances[i, j]}, but it is from 0 to 1e250, or inf for no leg.")
    distances.flags.writeable = False
    return distances


def _check_joined(distances: Floats, stops: tuple[Any, ...]) -> None:
    legs = csr_array(distances < math.inf)
    for ways, step in (legs, -1), (legs.T, 1):
        reached = breadth_first_order(ways, 0, return_predecessors=False)
        if len(reached) < len(stops):
            target, source = (stops[0], stops[np.setdiff1d(range(len(stops)), reached)[0]])[::step]
            raise NoRouteError(
                f"Stop {target!r} cannot be reached from stop {source!r}, even by way of the other stops. Leave one "
                "out, or look for a one-way street, a wall or a node that cannot be passed through."
            )
