"""The edge assembly crossover of Nagata and Kobayashi (2013), with one alternating cycle to a child.

Stop s has two ports: a tour enters it by 2s and leaves by 2s + 1. `links[port]` is the port at the edge's other end.
Where distances are symmetric any two ports may be linked, which turns a stretch around without moving it.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import entr

from gaworkbench._cells.masks import Mask
from gaworkbench._checks import check_type
from gaworkbench._jit import Stream, allocating_subkernel, in_threads, kernel, new_stream, random_float, subkernel
from gaworkbench._paths import Floats, Nodes
from gaworkbench._population import Costs, Counted, Genomes, Indices, Population, Score
from gaworkbench.ga import GA, Encoding
from gaworkbench.operators.survival import one_objective
from gaworkbench.tours.problem import MISSING_LEG, Tables, TourProblem, checked_tours, lengths, to_tour

BROOD = 30  # The children tried for each pair, as in the paper.
NEAR = 10  # The neighbours of each stop that a join tries first, likewise.


@kernel
def cross(tables: Tables, counts: Nodes, entropy: Floats, mother: Nodes, father: Nodes, seed: int) -> int:
    """Replace the mother by her best shorter child, if she has one. Return the number of children tried."""
    stream, links, fathers = new_stream(seed), _links(mother), _links(father)
    unused = np.empty((2, len(links)), np.bool_)  # For each parent, the edges that the other lacks and no cycle has.
    for port in range(len(links)):
        twin = port ^ tables.symmetric
        unused[0, port] = links[port] >> 1 != fathers[port] >> 1 and links[port] >> 1 != fathers[twin] >> 1
        unused[1, port] = fathers[port] >> 1 != links[port] >> 1 and fathers[port] >> 1 != links[twin] >> 1
    best, best_merit, tried = links, 0.0, 0
    for left in range(len(mother), 0, -1):  # Her row serves as the bag of stops to start a cycle from.
        pick = int(random_float(stream) * left)
        start, mother[pick] = mother[pick], mother[left - 1]
        while tried < BROOD and (unused[0, 2 * start + 1] or (tables.symmetric and unused[0, 2 * start])):
            child = _swap_cycle(links, fathers, unused, start, tables.symmetric, stream)
            _join_subtours(tables, child)
            merit, tried = _merit(tables.distances, counts, entropy, links, child), tried + 1
            if merit > best_merit:
                best, best_merit = child, merit
    port = 0
    for place in range(len(mother)):
        mother[place], port = port >> 1, best[port ^ 1]
    return tried


@allocating_subkernel
def _links(tour: Nodes) -> Nodes:
    links = np.empty(2 * len(tour), np.int32)
    for place in range(len(tour)):
        _link(links, 2 * tour[place - 1] + 1, 2 * tour[place])
    return links


@allocating_subkernel
def _swap_cycle(
    mother: Nodes, father: Nodes, unused: NDArray[np.bool_], stop: int, symmetric: bool, stream: Stream
) -> Nodes:
    """Walk the parents' edges by turns until a cycle closes. Return the mother with her edges in it swapped for his."""
    walk, steps = np.empty(len(mother), np.int32), 0
    reached = np.zeros(len(mother), np.int32)  # At 2 * stop + turn: one more than the step that left there.
    while not reached[2 * stop + steps % 2]:
        turn = steps % 2
        # One-way edges are walked forwards if they are hers, and backwards if they are his.
        port = 2 * stop + (random_float(stream) < 0.5 if symmetric else turn == 0)
        port ^= not unused[turn, port]
        end = father[port] if turn else mother[port]
        unused[turn, port] = unused[turn, end] = False
        walk[steps], reached[2 * stop + turn] = port, steps + 1
        stop, steps = end >> 1, steps + 1
    first, child = reached[2 * stop + steps % 2] - 1, mother.copy()
    for step in range(first):  # The way to the cycle is free for later ones.
        port = walk[step]
        unused[step % 2, port] = unused[step % 2, father[port] if step % 2 else mother[port]] = True
    for step in range(first + first % 2, steps, 2):
        _link(child, mother[walk[step]], walk[first + (step + 2 - first) % (steps - first)])
    return child


@allocating_subkernel
def _join_subtours(tables: Tables, links: Nodes) -> None:
    """Join the smallest sub-tour to another by the cheapest exchange of two edges, until one tour is left."""
    stops = len(links) // 2
    subtour, sizes, count = np.zeros(stops, np.int32), np.zeros(stops + 1, np.int32), 0
    members = np.empty(stops + 1, np.int32)  # A stop of each sub-tour. They are numbered from 1.
    for stop in range(stops):
        if not subtour[stop]:
            count += 1
            members[count], sizes[count] = stop, _label(links, stop, subtour, count)
    for _ in range(count - 1):
        smallest = 1
        for other in range(2, count + 1):
            smallest = other if sizes[other] < sizes[smallest] else smallest
        ours, theirs, width = -1, -1, NEAR
        while ours < 0:  # All of a cluster's near neighbours may lie within it.
            ours, theirs = _cheapest_join(tables, links, subtour, members[smallest], min(width, stops - 1))
            width *= 3
        sizes[subtour[theirs >> 1]] += _label(links, members[smallest], subtour, subtour[theirs >> 1])
        sizes[smallest] = stops
        _link(links, links[ours], links[theirs])
        _link(links, ours, theirs)


@subkernel
def _label(links: Nodes, stop: int, subtour: Nodes, label: int) -> int:
    port, size = 2 * stop, 0
    while subtour[np.uintp(port >> 1)] != label:  # Unsigned, or numba tests each index for being negative.
        subtour[np.uintp(port >> 1)], port, size = label, links[np.uintp(port ^ 1)], size + 1
    return size


@subkernel
def _cheapest_join(tables: Tables, links: Nodes, subtour: Nodes, start: int, width: int) -> tuple[int, int]:
    distances, entry, least, best = tables.distances, 2 * start, np.inf, (-1, -1)
    while True:
        stop = entry >> 1
        for rank in range(width):
            near = tables.nearest[stop, rank]
            if subtour[near] != subtour[stop]:
                for way in range(4 if tables.symmetric else 1):
                    ours, theirs = 2 * stop + 1 - way % 2, 2 * near + way // 2
                    after, before = links[ours] >> 1, links[theirs] >> 1
                    added = distances[stop, near] + distances[before, after]
                    change = added - distances[stop, after] - distances[before, near]
                    if change < least:
                        least, best = change, (ours, theirs)
        entry = links[entry ^ 1]
        if entry == 2 * start:
            return best


@subkernel
def _merit(distances: Floats, counts: Nodes, entropy: Floats, mother: Nodes, child: Nodes) -> float:
    """The length that a child saves for each unit of the population's edge entropy that it costs."""
    saved = lost = 0.0
    for port in range(len(mother)):
        if mother[port] != child[port]:
            for end, step in (mother[port], -1), (child[port], 1):
                edge = (port >> 1, end >> 1) if port % 2 else (end >> 1, port >> 1)
                saved -= step * distances[edge]
                lost += entropy[counts[edge]] - entropy[counts[edge] + step]
    return saved / max(lost, 1e-9)


@subkernel
def _link(links: Nodes, one: int, other: int) -> None:
    links[one], links[other] = other, one


# The local search that makes the first tours, and mends a mutated one.

SWAP_NEAR = 5  # The neighbours tried for the second new edge of a swap.
SURELY = 1 - 1e-12  # A gain that is only rounding error could be made for ever.


@kernel
def improve(tables: Tables, tour: Nodes) -> int:
    """Shorten a tour by moves from each stop, and again from each that a move touches. Return how many it tried."""
    places, waiting, tried = np.empty(len(tour), np.int32), np.ones(len(tour), np.bool_), 0
    for place in range(len(tour)):
        places[tour[place]] = place
    while waiting.any():
        for stop in range(len(tour)):
            if waiting[stop]:
                waiting[stop] = False
                tried += _move(tables, tour, places, waiting, stop)
    return tried


@subkernel
def _move(tables: Tables, tour: Nodes, places: Nodes, waiting: Mask, a: int) -> int:
    """In the tour a a2 ... b b2 ... c c2, reverse a2 ... b2 (2-opt), or swap a2 ... b with b2 ... c (Or-opt)."""
    d, size, origin, tried = tables.distances, len(tour), places[a], 0
    a2 = tour[origin + 1 - size]
    for b2 in tables.nearest[a]:
        if d[a, b2] >= d[a, a2]:
            break
        b, after, middle = tour[places[b2] - 1], tour[places[b2] + 1 - size], (places[b2] - origin) % size
        tried += 1
        if tables.symmetric and d[a, b2] + d[a2, after] < SURELY * (d[a, a2] + d[b2, after]):
            _reverse(tour, places, waiting, origin + 1, origin + middle)
            return tried
        for c2 in tables.nearest[b, :SWAP_NEAR]:
            c, end, tried = tour[places[c2] - 1], (places[c2] - origin - 1) % size, tried + 1
            if end >= middle and d[a, b2] + d[b, c2] + d[c, a2] < SURELY * (d[a, a2] + d[b, b2] + d[c, c2]):
                for first, last in (1, middle - 1), (middle, end), (1, end):
                    _reverse(tour, places, waiting, origin + first, origin + last)
                return tried
    return tried


@subkernel
def _reverse(tour: Nodes, places: Nodes, waiting: Mask, first: int, last: int) -> None:
    size = len(tour)
    for place in first - 1, first, last, last + 1:
        waiting[tour[place % size]] = True
    for step in range((last - first + 1) // 2):
        left, right = first + step - size, last - step - size  # A negative index wraps round, without a division.
        one, other = tour[left], tour[right]
        tour[left], tour[right], places[one], places[other] = other, one, places[other], places[one]


# The genetic algorithm of Nagata and Kobayashi (2013). It is memetic: local search makes its first population.

KICK = 50  # A mutation stays within this many consecutive stops.


def local_optima(problem: TourProblem, size: int, rng: Generator) -> Counted:
    """The memetic start: random tours, each shortened by local search."""
    stops = np.arange(len(check_type(problem, TourProblem).distances), dtype=np.int32)
    tours = rng.permuted(np.tile(stops, (size, 1)), axis=1)
    return Counted(tours, local_moves=_for_rows(lambda row: improve(problem.tables, tours[row]), tours))


def in_a_ring(costs: Costs, rng: Generator) -> tuple[Indices, Indices]:
    """Stand the population in a random ring, and make each the mother once, with a neighbour as the father."""
    ring = rng.permutation(len(costs))
    return np.arange(len(costs)), ring[ring.argsort() - 1]


def edge_assembly(problem: TourProblem, mothers: Genomes, fathers: Genomes, rate: float, rng: Generator) -> Counted:
    """With probability `rate`, breed a brood and return the child that saves most length for the diversity it costs."""
    tours, fathers = checked_tours(problem, mothers).copy(), checked_tours(problem, fathers)
    counts, entropy = np.zeros(problem.distances.shape, np.int32), entr(np.arange(len(tours) + 2) / len(tours))
    _count_edges(counts, tours, problem.tables.symmetric)
    seeds, crossed = rng.integers(2**62, size=len(tours)).tolist(), (rng.random(len(tours)) < rate).tolist()

    def breed(row: int) -> int:
        return crossed[row] and cross(problem.tables, counts, entropy, tours[row], fathers[row], seeds[row])

    return Counted(tours, evaluations=_for_rows(breed, tours))


def kick_and_mend(problem: TourProblem, tours: Genomes, rate: float, rng: Generator) -> Counted:
    """With probability `rate` a tour, put three short stretches in the opposite order, then search locally."""
    tours, tried = checked_tours(problem, tours).copy(), 0
    size = tours.shape[1]
    for row in np.flatnonzero(rng.random(len(tours)) < rate * (size > 3)).tolist():
        turn, (a, b, c) = rng.integers(size), sorted(rng.permutation(min(size - 1, KICK))[:3].tolist())
        tour = np.concatenate((tours[row, turn:], tours[row, :turn]))
        tours[row] = np.concatenate((tour[b + 1 : c + 1], tour[a + 1 : b + 1], tour[: a + 1], tour[c + 1 :]))
        tried += improve(problem.tables, tours[row])
    return Counted(tours, local_moves=tried)


def child_or_mother(
    parents: Population, children: Genomes, score: Score, rng: Generator, state: dict[str, Any]
) -> Population:
    """Let each child replace its mother unless it is longer. The run ends when all tours are equally long."""
    costs = one_objective("EAX", score(children)).costs
    kept, costs = costs > parents.costs, np.minimum(costs, parents.costs)
    state["converged"] = len(costs) > 1 and costs.max() <= min(costs.min() / SURELY, MISSING_LEG)
    return Population(np.where(kept[:, None], parents.genomes, children), costs)


def _for_rows(work: Callable[[int], int], tours: Genomes) -> int:
    """Add up `work(row)`, with each core taking the next row that is left."""
    rows = iter(range(len(tours)))
    try:
        return sum(in_threads(lambda *_: sum(map(work, rows)), len(tours), is_heavy=tours.shape[1] >= 150))
    finally:
        deque(rows, maxlen=0)  # After Ctrl-C, this leaves the other threads nothing to do.


@kernel
def _count_edges(counts: Genomes, tours: Genomes, symmetric: bool) -> None:
    for tour in tours:
        for place in range(len(tour)):
            counts[tour[place - 1], tour[place]] += 1
            counts[tour[place], tour[place - 1]] += symmetric


EAX = GA(
    encoding=Encoding(initialise=local_optima, cost=lengths, decode=to_tour, failure_cost=MISSING_LEG),
    select=in_a_ring,
    crossover=edge_assembly,
    mutate=kick_and_mend,
    survive=child_or_mother,
    population=60,
    mutation_rate=0.02,
    max_generations=5000,
    stall_generations=20,
)
