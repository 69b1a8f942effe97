"""Kernels for Lee's (2009) next-node genomes. A node with no way out points at itself."""

import math

import numpy as np

from gaworkbench._engine import Costs, Genomes, kernel
from gaworkbench.routes._network import Network, Nodes
from gaworkbench.routes._subkernels import subkernel

COINS = 52  # The fair bits in one random float.


@kernel
def in_range(genomes: Genomes) -> bool:
    size, nodes = genomes.shape
    faults = 0
    for row in range(size):
        for node in range(nodes):
            faults |= (genomes[row, node] < 0) | (genomes[row, node] >= nodes)
    return faults == 0


@kernel
def initialise(network: Network, genomes: Genomes, exits: Nodes, seed: int) -> None:
    """Fill `genomes`. `exits` is a copy of the network's targets, which the walks shuffle as they draw from it."""
    np.random.seed(seed)
    size, nodes = genomes.shape
    came_from, untried = np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    for row in range(size):
        for node in range(nodes):
            genomes[row, node], came_from[node] = _neighbour(network, node), -1
            untried[node] = network.offsets[node + 1] - network.offsets[node]
        here = came_from[network.start] = network.start
        while here != network.goal:  # It ends, as every edge is tried at most once and the goal can be reached.
            if untried[here] == 0:
                here = came_from[here]
                continue
            drawn = network.offsets[here] + int(np.random.random() * untried[here])
            untried[here] -= 1
            last = network.offsets[here] + untried[here]
            exits[drawn], exits[last] = exits[last], exits[drawn]
            if came_from[exits[last]] < 0:
                came_from[exits[last]], here = here, exits[last]
        while here != network.start:
            genomes[row, came_from[here]], here = here, came_from[here]


@kernel
def costs(network: Network, genomes: Genomes) -> Costs:
    sums = np.empty(len(genomes))
    for row in range(len(genomes)):
        sums[row] = _cost(network, genomes, row)
    return sums


@kernel
def cross(
    network: Network, mothers: Genomes, fathers: Genomes, children: Genomes, rate: float, attempts: int, seed: int
) -> tuple[int, int, int, int]:
    """Overwrite `children`, which are copies of their mothers. Count crosses, lethal attempts, first ones, and last."""
    np.random.seed(seed)
    size, nodes = children.shape
    seen_in = np.zeros(nodes, np.int64)
    crosses = lethal = lethal_at_first = given_up = stamp = 0
    for row in range(size):
        if rate < 1 and np.random.random() >= rate:
            continue
        crosses += 1
        failures = 0
        while failures < attempts:
            stamp += 1
            if _cross_route(network, mothers, fathers, children, row, seen_in, stamp):
                break
            failures += 1
        lethal, lethal_at_first = lethal + failures, lethal_at_first + (failures > 0)
        if failures < attempts:
            _cross_introns(mothers, fathers, children, row, seen_in, stamp)
        else:
            given_up += 1
            is_father_fitter = _cost(network, fathers, row) < _cost(network, mothers, row)
            for node in range(nodes):
                children[row, node] = fathers[row, node] if is_father_fitter else mothers[row, node]
    return crosses, lethal, lethal_at_first, given_up


@kernel
def mutate(network: Network, genomes: Genomes, rate: float, seed: int) -> None:
    np.random.seed(seed)
    size, nodes = genomes.shape
    seen_in = np.zeros(nodes, np.int64)
    stamp, marked_row = 0, -1  # The nodes with this stamp are the route of that row.
    site = _genes_to_skip(rate)
    while site < size * nodes:
        row, node = divmod(int(site), nodes)
        if row != marked_row:
            stamp, marked_row = stamp + 1, row
            _mark_route(network, genomes, row, seen_in, stamp)
        old, genomes[row, node] = genomes[row, node], _neighbour(network, node)
        if seen_in[node] == stamp:
            stamp += 1
            if not _mark_route(network, genomes, row, seen_in, stamp):
                genomes[row, node], marked_row = old, -1
        site += 1 + _genes_to_skip(rate)


@subkernel
def _cross_route(
    network: Network, mothers: Genomes, fathers: Genomes, children: Genomes, row: int, seen_in: Genomes, stamp: int
) -> bool:
    """Choose the genes along the child's route. Return whether it reaches the goal."""
    here, coins = network.start, 1
    while here != network.goal and seen_in[here] != stamp:
        coins = _toss() if coins == 1 else coins
        seen_in[here], children[row, here] = stamp, _pick(coins, mothers[row, here], fathers[row, here])
        here, coins = children[row, here], coins >> 1
    return here == network.goal


@subkernel
def _cross_introns(
    mothers: Genomes, fathers: Genomes, children: Genomes, row: int, seen_in: Genomes, stamp: int
) -> None:
    nodes = children.shape[1]
    for first in range(0, nodes, COINS):
        coins = _toss()
        for turn in range(min(COINS, nodes - first)):
            node = np.uint32(first + turn)  # An unsigned index needs no test for a count from the end.
            gene = _pick(coins >> turn, mothers[row, node], fathers[row, node])
            children[row, node] = _pick(seen_in[node] == stamp, gene, children[row, node])


@subkernel
def _toss() -> int:
    """Many random bits under a leading 1, which shows when they are used up."""
    return int((1.0 + np.random.random()) * 2.0**COINS)


@subkernel
def _pick(coins: int, tails: int, heads: int) -> int:
    """Choose by the lowest bit. Arithmetic, because a branch on a coin is mispredicted half the time."""
    return tails + (coins & 1) * (heads - tails)


@subkernel
def _mark_route(network: Network, genomes: Genomes, row: int, seen_in: Genomes, stamp: int) -> bool:
    here = network.start
    while here != network.goal and seen_in[here] != stamp:
        seen_in[here], here = stamp, genomes[row, here]
    return here == network.goal


@subkernel
def _cost(network: Network, genomes: Genomes, row: int) -> float:
    """The sum of weights to the goal; infinite for a loop, and NaN for a step that is no edge."""
    here, cost = network.start, 0.0
    for _ in range(genomes.shape[1]):
        if here == network.goal:
            return cost
        weight = np.inf if genomes[row, here] == here else np.nan
        for edge in range(network.offsets[here], network.offsets[here + 1]):
            if network.targets[edge] == genomes[row, here]:
                weight = network.weights[edge]
        here, cost = genomes[row, here], cost + weight
    return cost + np.inf


@subkernel
def _neighbour(network: Network, node: int) -> int:
    degree = network.offsets[node + 1] - network.offsets[node]
    return int(network.targets[network.offsets[node] + int(np.random.random() * degree)]) if degree else node


@subkernel
def _genes_to_skip(rate: float) -> float:
    """A geometric draw: one random number for each mutation, and not one for each gene."""
    return float(np.floor(math.log(1.0 - np.random.random()) / math.log1p(-rate))) if rate > 0 else np.inf
