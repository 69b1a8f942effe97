"""The GA of Lee (2009). A genome has one gene for each node, which holds the node to go to next."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gaworkbench._checks import GenomeError, check_count, check_genomes
from gaworkbench._jit import RANDOM_BITS, Stream, kernel, kernel_seed, new_stream, random_bits, random_float, subkernel
from gaworkbench._paths import Network, Nodes
from gaworkbench._population import Costs, Counted, Genomes, Indices
from gaworkbench.ga import GA, Encoding
from gaworkbench.operators.selection import inverse, roulette
from gaworkbench.operators.survival import elitism
from gaworkbench.routes.problem import Route, RouteProblem, genome_bytes, own_costs, to_route

# Kernels for Lee's (2009) next-node genomes. A node with no way out points at itself.


@kernel
def _initialise(network: Network, genomes: Genomes, seed: int) -> None:
    size, nodes = genomes.shape
    offsets, exits = network.offsets, network.targets.copy()  # The walks shuffle the exits as they draw them.
    stream, came_from, untried = new_stream(seed), np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    for row in range(size):
        for node in range(nodes):
            genomes[row, node], came_from[node] = _neighbour(offsets, exits, node, stream), -1
            untried[node] = offsets[node + 1] - offsets[node]
        here = came_from[network.start] = network.start
        while here != network.goal:  # It ends, as every edge is tried at most once and the goal can be reached.
            if untried[here] == 0:
                here = came_from[here]
                continue
            drawn = offsets[here] + int(random_float(stream) * untried[here])
            untried[here] -= 1
            last = offsets[here] + untried[here]
            exits[drawn], exits[last] = exits[last], exits[drawn]
            if came_from[exits[last]] < 0:
                came_from[exits[last]], here = here, exits[last]
        while here != network.start:
            genomes[row, came_from[here]], here = here, came_from[here]


@kernel
def are_nodes(genomes: Genomes) -> bool:
    strays = 0
    for row in range(len(genomes)):
        for node in range(genomes.shape[1]):
            strays += (genomes[row, node] < 0) | (genomes[row, node] >= genomes.shape[1])
    return strays == 0


@kernel
def _costs(network: Network, genomes: Genomes, sums: Costs) -> int:
    """Fill `sums`, with infinity for a loop. Return the row of a genome whose route leaves the edges, or -1."""
    offsets, targets = network.offsets, network.targets
    for row, genes in enumerate(genomes):
        here, cost, steps = network.start, 0.0, 0
        while here != network.goal and cost < np.inf:
            edge, steps = offsets[here], steps + 1
            while edge < offsets[here + 1] and targets[edge] != genes[here]:
                edge += 1
            if genes[here] == here or steps > len(genes):
                cost = np.inf
            elif edge < offsets[here + 1]:
                cost += network.weights[edge]
            else:
                return row
            here = genes[here]
        sums[row] = cost
    return -1


@kernel
def _cross(
    start: int, goal: int, children: Genomes, fathers: Genomes, rate: float, limit: int, seed: int, counts: Indices
) -> None:
    """Cross `children`, which come as copies of their mothers, and add to the counts that `either_parent` names."""
    size, nodes = children.shape
    stream, seen_in, chosen = new_stream(seed), np.zeros(nodes, np.int64), np.empty(nodes, np.int32)
    crosses = attempts = lethal = lethal_at_first = coins = 0
    for row in range(size):
        if random_float(stream) >= rate:
            continue
        crosses += 1
        for attempt in range(limit):
            here, attempts = start, attempts + 1
            while here != goal and seen_in[here] != attempts:
                chosen[here] = _either(children[row, here], fathers[row, here], random_bits(stream))
                seen_in[here], here = attempts, chosen[here]
            if here == goal:
                for node in range(nodes):
                    coins = coins >> 1 if node % RANDOM_BITS else random_bits(stream)
                    intron = _either(children[row, node], fathers[row, node], coins)
                    children[row, node] = chosen[node] if seen_in[node] == attempts else intron
                break
            lethal, lethal_at_first = lethal + 1, lethal_at_first + (attempt == 0)
    for place, count in enumerate((crosses, attempts, lethal, lethal_at_first, crosses + lethal - attempts)):
        counts[place] += count


@kernel
def _mutate(network: Network, genomes: Genomes, rate: float, seed: int) -> None:
    stream, on_route = new_stream(seed), np.empty(genomes.shape[1], np.bool_)
    site, marked = -1.0, -1
    while rate > 0:
        site += 1 + np.floor(
            np.log1p(-random_float(stream)) / np.log1p(-rate)
        )  # Skip straight to the next gene that mutates.
        if site >= genomes.size:
            break
        row, node = divmod(int(site), genomes.shape[1])
        genes = genomes[row]
        if row != marked:
            _mark_route(network.start, network.goal, genes, on_route)
            marked = row
        old, genes[node] = genes[node], _neighbour(network.offsets, network.targets, node, stream)
        if on_route[node] and not _mark_route(network.start, network.goal, genes, on_route):
            genes[node], marked = old, -1


@subkernel
def _mark_route(here: int, goal: int, genes: Nodes, on_route: NDArray[np.bool_]) -> bool:
    """Mark the nodes that a genome leads through. Return whether it reaches the goal."""
    on_route[:] = False
    while here != goal and not on_route[here]:
        on_route[here], here = True, genes[here]
    return here == goal


@subkernel
def _either(one: int, other: int, coins: int) -> int:
    """Go by the lowest bit, without a branch, which would be mispredicted half the time."""
    return one + (other - one) * (coins & 1)


@subkernel
def _neighbour(offsets: Nodes, targets: Nodes, node: int, stream: Stream) -> int:
    degree = offsets[node + 1] - offsets[node]
    return int(targets[offsets[node] + int(random_float(stream) * degree)]) if degree else node


# The GA of Lee (2009). A genome has one gene for each node, which holds the next node to go to.

ATTEMPTS_TIMES_NODES = 5_000_000
COUNTS = "crosses", "attempts", "lethal", "lethal_at_first", "given_up"
BATCH = 128  # Children to a call of the kernel, so that Ctrl-C is heard.


def random_chromosomes(problem: RouteProblem, size: int, rng: Generator) -> Genomes:
    """Write a random loop-free walk into each genome, and a random neighbour into every gene off it (section 3.3)."""
    genomes = np.empty((size, len(problem.nodes)), np.int32)
    _initialise(problem.network, genomes, kernel_seed(rng))
    return genomes


def follow_genes(problem: RouteProblem, genomes: Genomes, rng: Generator) -> Costs:
    """Cost the route that each genome spells from the start. One that loops is lethal, and costs infinity."""
    genomes, sums = checked_genomes(problem, genomes), np.empty(len(genomes))
    if (stray := _costs(problem.network, genomes, sums)) >= 0:
        raise GenomeError(
            f"An operator gave the genome {np.array2string(genomes[stray], threshold=20)}, whose route leaves "
            "the edges of the graph. Each gene holds a neighbour of its node."
        )
    return sums if problem.cost is None else own_costs(problem, (genes_path(problem, genes) for genes in genomes), sums)


def decode(problem: RouteProblem, genome: Genomes, cost: float) -> Route:
    path = genes_path(problem, checked_genomes(problem, np.asarray(genome)[None])[0])
    if path[-1] != problem.network.goal:
        raise ValueError(f"This genome is lethal: its route loops, and never reaches node {problem.goal!r}.")
    return to_route(problem, path, cost)


def either_parent(
    problem: RouteProblem, mothers: Genomes, fathers: Genomes, rate: float, rng: Generator, attempts: int | None = None
) -> Counted:
    """Take each gene from either parent at random, and breed again if the child's route loops (section 3.4).

    Lee sets no bound on the attempts, but on a large map they would never end. As a guard, a child is left a copy of
    its mother after so many `attempts`: by default five million over the number of nodes. The history gets the
    `crosses`, their `attempts`, the `lethal` ones among those, the crosses that were `lethal_at_first`, and those
    `given_up`.
    """
    children, fathers = checked_genomes(problem, mothers).copy(), checked_genomes(problem, fathers)
    if len(children) != len(fathers):
        raise ValueError(f"Each mother needs a father, but got {len(children)} and {len(fathers)}.")
    guard = max(20, ATTEMPTS_TIMES_NODES // len(problem.nodes))
    limit = guard if attempts is None else check_count("attempts", attempts)
    network, counts = problem.network, np.zeros(len(COUNTS), np.int64)
    for first in range(0, len(children), BATCH):
        pairs = children[first : first + BATCH], fathers[first : first + BATCH]
        _cross(network.start, network.goal, *pairs, float(rate), limit, kernel_seed(rng), counts)
    return Counted(children, **dict(zip(COUNTS, counts.tolist(), strict=True)))


def random_neighbour(problem: RouteProblem, genomes: Genomes, rate: float, rng: Generator) -> Genomes:
    """Point each gene at a random neighbour with probability `rate`, unless that makes the route loop."""
    mutants = checked_genomes(problem, genomes).copy()
    _mutate(problem.network, mutants, float(rate), kernel_seed(rng))
    return mutants


def checked_genomes(problem: RouteProblem, genomes: Genomes) -> Genomes:
    nodes = len(problem.nodes)
    genomes = check_genomes(genomes, np.int32, nodes)
    if not are_nodes(genomes):
        raise GenomeError(f"An operator gave a gene that is no node. A gene is a whole number from 0 to {nodes - 1}.")
    return genomes


def genes_path(problem: RouteProblem, genes: Nodes) -> Nodes:
    """The nodes met from the start, up to the goal or the first repeat."""
    node, met = problem.network.start, {}
    while node not in met:
        met[node] = True
        node = node if node == problem.network.goal else genes.item(node)
    return np.array(list(met), np.int32)


PAPER = GA(
    encoding=Encoding(initialise=random_chromosomes, cost=follow_genes, decode=decode, genome_bytes=genome_bytes),
    select=roulette(inverse),
    crossover=either_parent,
    mutate=random_neighbour,
    survive=elitism(1),
    population=50,
    mutation_rate=0.005,
    crossover_rate=1.0,
    max_generations=1000,
    stall_generations=50,
)
