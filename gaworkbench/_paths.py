"""Networks as arrays, and the path operators that routes and grids share."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from gaworkbench._checks import GenomeError, check_genomes
from gaworkbench._jit import (
    Stream,
    allocating_subkernel,
    in_threads,
    kernel,
    kernel_seed,
    random_float,
    seed_row,
    subkernel,
)
from gaworkbench._population import PADDING, Costs, Counted, Genomes, Population, Score, stack
from gaworkbench.operators.survival import better_child

Nodes = NDArray[np.int32]
Floats = NDArray[np.float64]


class Network(NamedTuple):
    """One-way edges between nodes 0 to n - 1. Those out of node u are `offsets[u]` up to `offsets[u + 1]`.

    Make one with `build_network`. The goal can be reached from the start, every weight is finite and not negative,
    and no edge is a self-loop or has a parallel twin. The arrays are read-only.
    """

    offsets: Nodes
    targets: Nodes
    weights: Floats
    xy: Floats  # A row for each node, or no rows on a map without coordinates.
    pace: float  # The distance that a unit of weight typically covers.
    start: int
    goal: int
    additive: bool  # Whether a path costs the sum of its weights.

    def neighbours(self, node: int) -> Nodes:
        """The nodes one edge on from this one."""
        return self.targets[self.offsets[node] : self.offsets[node + 1]]

    def cost(self, *path: int) -> float:
        """The cost of going through these nodes in turn, with delays applied; inf if an edge is missing."""
        total = 0.0
        for source, target in pairwise(path):
            edges = slice(self.offsets[source], self.offsets[source + 1])
            total += self.weights[edges][self.targets[edges] == target].min(initial=np.inf)
        return float(total)

    @staticmethod
    def pad(paths: Iterable[Sequence[int]]) -> Genomes:
        """Turn lists of nodes into genomes."""
        paths = list(paths)
        genomes = np.full((len(paths), max(map(len, paths), default=0)), PADDING, np.int32)
        for genome, path in zip(genomes, paths, strict=True):
            genome[: len(path)] = path
        return genomes

    @staticmethod
    def unpad(genomes: Genomes) -> list[list[int]]:
        """Turn genomes into lists of nodes."""
        return [genome[genome != PADDING].tolist() for genome in genomes]

    def __reduce__(self) -> tuple[Any, ...]:
        return _frozen_network, tuple(self)  # A pickled array comes back writable.


def build_network(
    offsets: ArrayLike, targets: ArrayLike, weights: ArrayLike, xy: Any, start: int, goal: int, additive: bool = True
) -> Network:
    """Give every array the one type that the kernels are compiled for."""
    offsets, targets = (np.require(array, np.int32, "C") for array in (offsets, targets))
    weights = np.require(weights, np.float64, "C")
    xy = np.require(np.empty((0, 2)) if xy is None else xy, np.float64, "C")
    edges, pace = np.arange(0, len(targets), len(targets) // 1000 + 1), 0.0  # A sample is enough.
    edges = edges[weights[edges] > 0]
    if len(xy) and len(edges):
        spans = np.hypot(*(xy[targets[edges]] - xy[offsets.searchsorted(edges, "right") - 1]).T)
        pace = float(np.median(spans / weights[edges]))
    return _frozen_network(offsets, targets, weights, xy, pace, int(start), int(goal), additive)


def _frozen_network(*parts: Any) -> Network:
    for array in parts[:4]:
        array.flags.writeable = False
    return Network(*parts)


# Operators for a problem with a `network`. A genome is the path itself: a row of node numbers, padded at the end.
#
# Everything is made from two moves. A *walk* is a noisy depth-first search towards a node, which cuts its own corners.
# A *blend* follows two paths and keeps the cheaper between each pair of nodes that they share. Both are local search,
# so a recipe that uses them is a memetic algorithm. Neither promises a shortest path.

MAX_BEND = 2.0  # Radians. A walk keeps this far, at most, to one side of its aim, so walks fan out into arcs.
SMALL_MAP = 1000  # Nodes. On larger maps a wide arc is dear and seldom pays, so it gets rarer.
MAX_NOISE = 1.5  # Against the score of a step, which is about 1 straight ahead and -1 straight back.
MAX_WEIGHT_BIAS = 8.0  # How much a walk may prefer a quick road to a well-aimed one.
EAGER_SHARE = 0.75  # Of walks that take an edge to their aim on sight. The rest can find a way around a dear one.
MAX_CHOICES = 16  # At a hub, a walk looks at only so many of the open edges.
SHORTEST_STRETCH = 3
LONGEST_STRETCH = 400  # A longer re-walk hardly ever wins.
MAX_BANDWIDTH = 4  # Times the root of the number of nodes. A flat map can be numbered so that no edge spans more.
PATIENCE = 3  # A re-walk gives up after this many steps for each node of its stretch.
HEAVY = 5000  # Genes in a population, from which threads pay.
FRUITLESS = 200  # Children that fail to better a population of one route, before it counts as converged.
BATCH = 200_000  # Genes to a call of a kernel, so that Ctrl-C is heard.

_THREAD = threading.local()


class Trail(NamedTuple):
    """Space for one path. `place[node]` counts only if `nodes` agrees, so nothing is ever cleared."""

    nodes: Nodes
    place: Nodes


class Scratch(NamedTuple):
    """What one thread works in."""

    own: Trail
    child: Trail
    way: Nodes  # The stack of a walk, and then the way that it found.
    mark: Nodes  # Twice the number of the last walk that visited each node, or one less if it only came next to it.
    came_from: Nodes  # That walk's way to each marked node,
    reached_for: Floats  # and its cost.
    stream: Stream
    tally: NDArray[np.int64]  # The walks or crosses so far, and the steps walked.


def random_walks(problem: Any, size: int, rng: Generator) -> Genomes:
    """Make each first path by one walk from the start to the goal."""
    network, seed = problem.network, kernel_seed(rng)
    width = len(network.offsets) // 10  # A first walk may search much of the map.
    return _by_rows(network, (size, width), partial(_random_walks, network, seed)).values


def path_costs(problem: Any, paths: Genomes, rng: Generator | None = None) -> Costs:
    """Sum the weights along each path, and refuse a row that is no loop-free path from start to goal."""
    network = problem.network
    costs = _costs(network, _checked(network, paths), _scratch(network).mark)
    if math.isnan(costs.sum()):
        raise _no_route(network, f"the genome {np.array2string(np.asarray(paths)[costs.argmin()], threshold=20)}")
    return costs


def cheaper_stretches(
    problem: Any, mothers: Genomes, fathers: Genomes, rate: float, rng: Generator, generation: int | None = None
) -> Counted:
    """With probability `rate`, keep the cheaper parent between each pair of shared nodes; else copy the mother.

    Only short stretches are exchanged at first: for a mother of n nodes, √n exp(generation / √n). Two long ones would
    be compared before either is polished, and the luckier would drive out the better.

    Each cross counts as an evaluation. If the cost is not a sum of weights, half of the crosses toss coins instead.
    """
    network, seed = problem.network, kernel_seed(rng)
    mothers, fathers = _checked(network, mothers), _checked(network, fathers)
    if len(mothers) != len(fathers):
        raise ValueError(f"Each mother needs a father, but got {len(mothers)} and {len(fathers)}.")
    age = math.inf if generation is None else float(generation)
    return _by_rows(network, mothers.shape, partial(_cross, network, (mothers, fathers), float(rate), age, seed))


def rewalk(problem: Any, paths: Genomes, rate: float, rng: Generator) -> Counted:
    """At each node, with probability `rate`, walk anew towards a later node and keep the parts that are cheaper.

    A stretch twice as long is tried half as often, so every scale gets the same work. One that is out of scale with
    the path is passed over. Each walk counts as an evaluation, and the history counts the `steps`. If the cost is not
    a sum of weights, half of the children toss coins for the parts instead.
    """
    network, seed = _laid_out(problem.network), kernel_seed(rng)
    paths = _checked(network, paths)
    return _by_rows(network, paths.shape, partial(_rewalk, network, paths, float(rate), seed))


def better_route(
    parents: Population, children: Genomes, score: Score, rng: Generator, state: dict[str, Any]
) -> Population:
    """Survive as in `better_child`, and end the run if every walk keeps giving the same route, as in a maze."""
    population = better_child(parents, children, score, rng)
    genomes, costs = population
    if len(costs) > 1 and costs.min() == costs.max() and (genomes == genomes[0]).all():
        state["fruitless"] = state.get("fruitless", 0) + len(children)
        state["converged"] = state["fruitless"] >= FRUITLESS
    return population


def _laid_out(network: Network) -> Network:
    """Give a large map without coordinates some, so that re-walks can head for their aim.

    The first walks do without: a drawing distorts distances, and would send them all down the same wrong corridor.
    """
    if len(network.xy) or len(network.offsets) < SMALL_MAP:
        return network
    xy = _layout(network.offsets.tobytes(), network.targets.tobytes())
    return build_network(*network[:3], xy, network.start, network.goal, network.additive)


@lru_cache(maxsize=1)
def _layout(offsets: bytes, targets: bytes) -> Floats | None:
    """A spectral drawing (Hall, 1970) of a map's largest part. It knows nothing of weights, the start or the goal.

    A map that is far from flat gets none: it would be slow to work out, and of no use.
    """
    from scipy.sparse import csgraph, csr_array
    from scipy.sparse.linalg import eigsh

    starts, ends = np.frombuffer(offsets, np.int32), np.frombuffer(targets, np.int32)
    links = csr_array((np.ones(len(ends)), ends, starts), (len(starts) - 1,) * 2)
    links += links.T
    parts, order = csgraph.connected_components(links)[1], csgraph.reverse_cuthill_mckee(links)
    nodes = order[parts[order] == np.bincount(parts).argmax()]
    links = links[nodes][:, nodes].tocoo()
    if len(nodes) < SMALL_MAP or (links.row - links.col).max() > MAX_BANDWIDTH * math.sqrt(len(nodes)):
        return None
    roughness, axes = eigsh(csgraph.laplacian(links).tocsc(), 3, sigma=-1e-9, v0=np.arange(len(nodes)))
    xy = np.zeros((len(parts), 2))
    xy[nodes] = axes[:, 1:].argsort(axis=0).argsort(axis=0) / np.sqrt(roughness[1:])  # Ranks spread out the rim.
    return xy


def _checked(network: Network, paths: Genomes) -> Genomes:
    """See to what keeps the kernels within their arrays. `path_costs` checks the rest."""
    paths, nodes = check_genomes(paths, np.int32), len(network.offsets) - 1
    has_shape = paths.shape[1] and (paths[:, 0] == network.start).all() and (paths[:, nodes:] == PADDING).all()
    if not has_shape or (len(paths) and (paths.item(paths.argmin()) < PADDING or paths.item(paths.argmax()) >= nodes)):
        raise _no_route(network, "a genome")
    return paths


def _no_route(network: Network, culprit: str) -> GenomeError:
    return GenomeError(
        f"An operator gave {culprit}, which is no route. A route runs along edges from node {network.start} to node "
        f"{network.goal}, visits no node twice, and is padded with {PADDING}."
    )


def _by_rows(network: Network, shape: tuple[int, ...], make: Callable[[int, int, Scratch], Genomes]) -> Counted:
    """Call `make(first, end, scratch)` for all rows, in batches and on every core."""
    rows, width = shape
    batch = BATCH // (width + 1) + 1

    def work(first: int, end: int) -> tuple[Genomes, NDArray[np.int64]]:
        scratch = _scratch(network)
        batches = [make(row, min(row + batch, end), scratch) for row in range(first, end or 1, batch)]
        return reduce(stack, batches), scratch.tally.copy()

    made, tallies = zip(*in_threads(work, rows, is_heavy=rows * width > HEAVY), strict=True)
    evaluations, steps = reduce(np.add, tallies).tolist()
    return Counted(reduce(stack, made), evaluations=evaluations, steps=steps)


def _scratch(network: Network) -> Scratch:
    """This thread's arrays, with no marks. They are kept: on a large map, fresh memory costs as much as the walks."""
    nodes = len(network.offsets)
    scratch: Scratch | None = getattr(_THREAD, "scratch", None)
    if scratch is None or len(scratch.mark) != nodes:
        own, child = (Trail(*rows) for rows in np.empty((2, 2, nodes), np.int32))
        way, mark, came_from = np.empty((3, nodes), np.int32)
        others = np.empty(nodes), np.empty(1, np.uint64), np.empty(2, np.int64)
        scratch = _THREAD.scratch = Scratch(own, child, way, mark, came_from, *others)
    scratch.mark[:] = scratch.tally[:] = 0
    return scratch


@kernel
def _costs(network: Network, paths: Genomes, seen_in: Nodes) -> Costs:
    """The cost of each row, or NaN if it is no route."""
    costs = np.empty(len(paths))
    for row in range(len(paths)):
        path, last = paths[row], _length(paths[row]) - 1
        is_route = path[last] == network.goal
        for place in range(len(path)):
            is_route &= path[place] == PADDING if place > last else seen_in[path[place]] != row + 1
            seen_in[path[place]] = row + 1  # Padding marks the spare entry at the end.
        costs[row] = _cost(network, path, np.int64(0), last) if is_route else np.nan
    return costs


@kernel
def _random_walks(network: Network, seed: int, first: int, end: int, scratch: Scratch) -> Genomes:
    paths = np.full((end - first, 1), PADDING, np.int32)
    for place, node in enumerate((network.start, network.goal)):  # A path of its two ends alone, to be walked anew.
        scratch.own.nodes[place], scratch.own.place[node] = node, place
    start: Any = np.int64(0)  # A literal number would have `_walk` compiled a second time.
    for row in range(first, end):
        seed_row(scratch.stream, seed, row)
        by_weight = _goes_by_weight(network, scratch.stream)
        way = _walk(network, scratch, start + 2, start, start + 1, 2 * len(scratch.mark), np.inf, by_weight)
        paths = _store(paths, row - first, scratch.way[way:])
    return paths


@kernel
def _cross(
    network: Network, parents: Any, rate: float, age: float, seed: int, first: int, end: int, scratch: Scratch
) -> Genomes:
    (mothers, fathers), children = parents, np.full((end - first, 1), PADDING, np.int32)
    for row in range(first, end):
        seed_row(scratch.stream, seed, row)
        length, child_length, reached = _load(mothers[row], scratch.own), 0, 0
        if random_float(scratch.stream) < rate:
            scratch.tally[0] += 1
            father, by_weight = fathers[row, : _length(fathers[row])], _goes_by_weight(network, scratch.stream)
            longest = math.sqrt(length) * math.exp(age / math.sqrt(length))
            child_length, reached = _blend(network, scratch, length, father, longest, child_length, by_weight)
        child_length = _follow(scratch.child, child_length, scratch.own.nodes, reached, length)
        children = _store(children, row - first, scratch.child.nodes[:child_length])
    return children


@kernel
def _rewalk(
    network: Network, paths: Genomes, rate: float, seed: int, first: int, end: int, scratch: Scratch
) -> Genomes:
    children, parent, stream = np.full((end - first, 1), PADDING, np.int32), scratch.own, scratch.stream
    for row in range(first, end):
        seed_row(stream, seed, row)
        length, by_weight = _load(paths[row], parent), _goes_by_weight(network, stream)
        child_length = reached = 0  # The child has so many nodes, and stands for the parent up to this place.
        for place in range(length - 1):
            if place < reached or random_float(stream) >= rate:
                continue
            stretch = min(SHORTEST_STRETCH / (1.0 - random_float(stream)), 4.0 * length)
            if not math.sqrt(length) / 4 < stretch < LONGEST_STRETCH:  # On a long path, longer walks do the polishing.
                continue
            aim = min(place + int(stretch), length - 1)
            budget = _cost(network, parent.nodes, place, aim) * (1 + 1e-9) if by_weight else np.inf
            way = _walk(network, scratch, length, place, aim, int(PATIENCE * stretch), budget, by_weight)
            child_length = _follow(scratch.child, child_length, parent.nodes, reached, place)
            child_length, reached = _blend(network, scratch, length, scratch.way[way:], np.inf, child_length, by_weight)
        child_length = _follow(scratch.child, child_length, parent.nodes, reached, length)
        children = _store(children, row - first, scratch.child.nodes[:child_length])
    return children


@subkernel
def _walk(
    network: Network, scratch: Scratch, length: int, place: int, aim: int, patience: int, budget: float, by_weight: bool
) -> int:
    """Walk from `place` on the `own` path until it meets that path at `aim` or beyond, or patience runs out.

    The walk visits no node twice, and turns back where it seems unable to arrive within its budget. The way to the
    furthest node of `own` that it met is left at the end of `way`. Return where it begins.
    """
    offsets, targets, weights, xy = network.offsets, network.targets, network.weights, network.xy
    own, _, way, mark, came_from, reached_for, stream, tally = scratch
    narrowing = max(0.0, 2 * math.log10(len(offsets) / SMALL_MAP))
    bend = MAX_BEND * (random_float(stream) - random_float(stream)) * random_float(stream) ** narrowing
    cos, sin = math.cos(bend), math.sin(bend)
    noise, weight_bias = MAX_NOISE * random_float(stream) ** 2 + 1e-9, MAX_WEIGHT_BIAS * random_float(stream) ** 2
    pull = 2.0 if network.additive and random_float(stream) < EAGER_SHARE else 0.0
    caution = random_float(stream) ** 0.3 / network.pace if network.pace else 0.0  # The cost it expects of a distance.
    tally[0] += 1
    origin, goal, visited, depth = own.nodes[place], own.nodes[aim], 2 * tally[0], 0
    way[0], mark[origin], reached_for[origin] = origin, visited, 0.0
    for _ in range(patience):
        here = way[depth]
        if place < own.place[here] < length and own.nodes[own.place[here]] == here:
            place = own.place[here]
            if place >= aim:
                break
        tally[1] += 1
        heading_x = heading_y = distance = 0.0
        if len(xy):
            x, y = xy[goal, 0] - xy[here, 0], xy[goal, 1] - xy[here, 1]
            distance = math.sqrt(x * x + y * y)
            scale = 2.0 / (distance + 1e-300)
            heading_x, heading_y = (x * cos - y * sin) * scale, (x * sin + y * cos) * scale
        first, degree = offsets[here], offsets[here + 1] - offsets[here]
        if reached_for[here] + caution * distance > budget:
            degree = 0
        shift = int(random_float(stream) * degree) if degree > MAX_CHOICES else 0
        chosen, best_score, choices = -1, -np.inf, 0
        for turn in range(shift, shift + degree):
            edge = first + (turn if turn < degree else turn - degree)
            node, cost = targets[edge], reached_for[here] + weights[edge]
            if mark[node] == visited:
                continue
            if mark[node] != visited - 1 or cost < reached_for[node] or not by_weight:  # This cuts the corners.
                mark[node], came_from[node], reached_for[node] = visited - 1, here, cost
            score = noise * random_float(stream) + pull * (node == goal)
            if len(xy):  # Progress along the heading, for the step's length and weight.
                x, y, toll = xy[node, 0] - xy[here, 0], xy[node, 1] - xy[here, 1], network.pace * weights[edge]
                progress = x * heading_x + y * heading_y - weight_bias * toll
                score += progress / (math.sqrt(x * x + y * y) + toll + 1e-300)
            if chosen < 0 or score > best_score:
                chosen, best_score = node, score
            choices += 1
            if choices == MAX_CHOICES:
                break
        if chosen >= 0:
            way[depth + 1], mark[chosen] = chosen, visited
        elif depth == 0:
            break
        depth += 1 if chosen >= 0 else -1
    first = len(way) - 1
    way[first] = own.nodes[place]
    while way[first] != origin:
        way[first - 1], first = came_from[way[first]], first - 1
    return first


@subkernel
def _blend(
    network: Network, scratch: Scratch, length: int, other: Nodes, longest: float, child_length: int, by_weight: bool
) -> tuple[int, int]:
    """Extend the child along `own` from where `other` begins, with those stretches of `other` that win.

    Return the child's length and the place in `own` where the last such stretch ends.
    """
    own, child = scratch.own, scratch.child
    reached = place = int(own.place[other[0]])
    parted = 0
    for step in range(1, len(other)):
        met = own.place[other[step]]
        if place < met < length and own.nodes[met] == other[step]:
            if 1 < max(step - parted, met - place) <= longest:
                is_cheaper = _cost(network, other, parted, step) <= _cost(network, own.nodes, place, met)
                if is_cheaper if by_weight else random_float(scratch.stream) < 0.5:
                    child_length = _follow(child, child_length, own.nodes, reached, place)
                    child_length, reached = _follow(child, child_length, other, parted, step), met
            place, parted = met, step
    return child_length, reached


@subkernel
def _follow(child: Trail, child_length: int, nodes: Nodes, first: int, end: int) -> int:
    """Add `nodes[first:end]` to the child, erasing any loop that they close. Return the child's length."""
    for place in range(first, end):
        node = nodes[place]
        earlier = child.place[node]
        if 0 <= earlier < child_length and child.nodes[earlier] == node:
            child_length = earlier
        child.nodes[child_length], child.place[node] = node, child_length
        child_length += 1
    return child_length


@subkernel
def _load(path: Nodes, trail: Trail) -> int:
    length = _length(path)
    for place in range(length):
        trail.nodes[place], trail.place[path[place]] = path[place], place
    return length


@allocating_subkernel
def _store(paths: Genomes, row: int, path: Nodes) -> Genomes:
    """Write a row, in a wider copy of the array if it does not fit."""
    if len(path) > paths.shape[1]:
        narrow, paths = paths, np.full((len(paths), len(path) * 5 // 4), PADDING, np.int32)
        for earlier in range(row):
            for place in range(narrow.shape[1]):
                paths[earlier, place] = narrow[earlier, place]
    for place in range(len(path)):
        paths[row, place] = path[place]
    return paths


@subkernel
def _length(path: Nodes) -> int:
    length = 0
    while length < len(path) and path[length] != PADDING:
        length += 1
    return length


@subkernel
def _cost(network: Network, path: Nodes, first: Any, last: int) -> float:
    """The cost between two places of a path, or NaN if an edge is missing."""
    cost = 0.0
    for place in range(first, last):
        found = 0
        for edge in range(network.offsets[path[place]], network.offsets[path[place] + 1]):
            found += (edge + 1) * (network.targets[edge] == path[place + 1])  # With no branch, look-ups overlap.
        cost += network.weights[found - 1] if found else np.nan
    return cost


@subkernel
def _goes_by_weight(network: Network, stream: Stream) -> bool:
    return network.additive or random_float(stream) < 0.5
