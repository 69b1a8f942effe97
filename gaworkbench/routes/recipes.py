"""Two GAs for routes.

`PAPER` is that of Lee (2009): a genome has one gene for each node, which holds the node to go to next. `IMPROVED` is a
memetic algorithm (a GA whose operators do local search), which still works at real sizes.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gaworkbench._checks import GenomeError, check_count, check_genomes
from gaworkbench._jit import Stream, kernel, kernel_seed, new_stream, random_bits, random_float, subkernel
from gaworkbench._paths import Network, Nodes, better_route, cheaper_stretches, path_costs, random_walks, rewalk
from gaworkbench._population import Costs, Counted, Genomes
from gaworkbench.ga import GA, Encoding
from gaworkbench.operators.selection import in_turn, inverse, roulette
from gaworkbench.operators.survival import elitism
from gaworkbench.routes.problem import Route, RouteProblem, genome_bytes, own_costs, to_route

ATTEMPTS_TIMES_NODES = 5_000_000
BATCH = 128  # Children to a call of the kernel, so that Ctrl-C is heard.
COINS = 32  # Tosses taken from one random draw.

# Kernels. A node with no way out points at itself.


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
def _costs(offsets: Nodes, targets: Nodes, weights: Costs, start: int, goal: int, genomes: Genomes, sums: Costs) -> int:
    """Fill `sums`, with infinity for a loop. Return the row of a genome whose route leaves the edges, or -1."""
    nodes = genomes.shape[1]
    known = np.full(nodes, -1, np.int32)  # Relatives share most steps, so each node remembers its last, and its cost.
    price = np.empty(nodes)
    for row in range(len(genomes)):
        here, cost, steps = np.uint32(start), 0.0, 0
        while here != goal and cost < np.inf:
            gene, steps = genomes[row, here], steps + 1
            if gene != known[here]:
                edge = offsets[here]
                while edge < offsets[here + 1] and targets[edge] != gene:
                    edge += 1
                if edge == offsets[here + 1] and gene != here:
                    return row
                known[here], price[here] = gene, np.inf if gene == here else weights[edge]
            here, cost = np.uint32(gene), cost + price[here] if steps < nodes else np.inf
        sums[row] = cost
    return -1


@kernel
def _cross(
    start: int,
    goal: int,
    children: Genomes,
    fathers: Genomes,
    rate: float,
    limit: int,
    seed: int,
    counts: NDArray[np.int64],
) -> None:
    """Cross `children`, which come as copies of their mothers. Add to the first four counts of `either_parent`."""
    size, nodes = children.shape
    stream, seen_in = new_stream(seed), np.zeros(nodes, np.int64)
    route = np.empty(nodes + 1, np.uint32)  # Unsigned, so that indexing with a node needs no test for a negative one.
    crosses = attempts = lethal = lethal_at_first = 0
    for row in range(size):
        if random_float(stream) >= rate:
            continue
        crosses += 1
        for attempt in range(limit):
            here, steps, coins, attempts = np.uint32(start), 0, 0, attempts + 1
            while here != goal and seen_in[here] != attempts:
                coins = coins >> 1 if steps % COINS else random_bits(stream)
                seen_in[here], route[steps] = attempts, here
                here, steps = np.uint32(_either(children[row, here], fathers[row, here], coins)), steps + 1
            if here == goal:
                _blend(children[row], fathers[row], stream)
                for step in range(steps - 1, -1, -1):
                    children[row, route[step]], here = here, route[step]
                break
            lethal, lethal_at_first = lethal + 1, lethal_at_first + (attempt == 0)
    for place, count in enumerate((crosses, attempts, lethal, lethal_at_first)):
        counts[place] += count


@subkernel
def _blend(genes: Nodes, others: Nodes, stream: Stream) -> None:
    for first in range(0, len(genes), COINS):
        coins = random_bits(stream)
        for bit in range(min(COINS, len(genes) - first)):
            node = np.uint64(first + bit)
            genes[node] = _either(genes[node], others[node], coins >> bit)


@kernel
def _mutate(offsets: Nodes, targets: Nodes, start: int, goal: int, genomes: Genomes, rate: float, seed: int) -> None:
    stream, on_route = new_stream(seed), np.empty(genomes.shape[1], np.bool_)
    site, marked, log_kept = -1.0, -1, np.log1p(-rate)
    while rate > 0:
        site += 1 + np.floor(np.log1p(-random_float(stream)) / log_kept)  # Skip to the next gene that mutates.
        if site >= genomes.size:
            break
        row, node = divmod(int(site), genomes.shape[1])
        genes = genomes[row]
        if row != marked:
            _mark_route(start, goal, genes, on_route)
            marked = row
        old, genes[node] = genes[node], _neighbour(offsets, targets, node, stream)
        if on_route[node] and not _mark_route(start, goal, genes, on_route):
            genes[node], marked = old, -1


@subkernel
def _mark_route(here: int, goal: int, genes: Nodes, on_route: NDArray[np.bool_]) -> bool:
    """Mark the nodes that a genome leads through. Return whether it reaches the goal."""
    for node in range(len(on_route)):
        on_route[node] = False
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


# The operators.


def random_chromosomes(problem: RouteProblem, size: int, rng: Generator) -> Genomes:
    """Write a random loop-free walk into each genome, and a random neighbour into every gene off it (section 3.3)."""
    genomes = np.empty((size, len(problem.nodes)), np.int32)
    _initialise(problem.network, genomes, kernel_seed(rng))
    return genomes


def follow_genes(problem: RouteProblem, genomes: Genomes, rng: Generator) -> Costs:
    """Cost the route that each genome spells from the start. One that loops is lethal, and costs infinity."""
    network, genomes, sums = problem.network, checked_genomes(problem, genomes), np.empty(len(genomes))
    stray = _costs(network.offsets, network.targets, network.weights, network.start, network.goal, genomes, sums)
    if stray >= 0:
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
    start, goal, counts = problem.network.start, problem.network.goal, np.zeros(4, np.int64)
    for first in range(0, len(children), BATCH):
        pairs = children[first : first + BATCH], fathers[first : first + BATCH]
        _cross(start, goal, *pairs, float(rate), limit, kernel_seed(rng), counts)
    crosses, tried, lethal, at_first = counts.tolist()
    return Counted(
        children,
        crosses=crosses,
        attempts=tried,
        lethal=lethal,
        lethal_at_first=at_first,
        given_up=crosses + lethal - tried,
    )


def random_neighbour(problem: RouteProblem, genomes: Genomes, rate: float, rng: Generator) -> Genomes:
    """Point each gene at a random neighbour with probability `rate`, unless that makes the route loop."""
    network, mutants = problem.network, checked_genomes(problem, genomes).copy()
    _mutate(network.offsets, network.targets, network.start, network.goal, mutants, float(rate), kernel_seed(rng))
    return mutants


def checked_genomes(problem: RouteProblem, genomes: Genomes) -> Genomes:
    """Genomes that a kernel may follow. A gene is the place of a node."""
    return check_genomes(genomes, np.int32, len(problem.nodes), len(problem.nodes))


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


# The memetic algorithm. Its genome is the route itself, and its operators are shared with grids.


def route_costs(problem: RouteProblem, paths: Genomes, rng: Generator | None = None) -> Costs:
    sums = path_costs(problem, paths)
    return sums if problem.cost is None else own_costs(problem, check_genomes(paths, "int32"), sums)


IMPROVED = GA(
    encoding=Encoding(initialise=random_walks, cost=route_costs, decode=to_route, genome_bytes=genome_bytes),
    select=in_turn,
    crossover=cheaper_stretches,
    mutate=rewalk,
    survive=better_route,
    population=50,
    mutation_rate=0.2,
    crossover_rate=1,
    max_generations=1000,
    stall_generations=30,
)
