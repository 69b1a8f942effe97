"""What operators pass to each other."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from gaworkbench._checks import GenomeError
from gaworkbench._jit import kernel

Genomes: TypeAlias = NDArray[Any]  # One genome a row. Rows of varying length end in PADDING.
Costs: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

PADDING = -1


class Population(NamedTuple):
    """Genomes, and the cost of each: a number, or a row of objectives."""

    genomes: Genomes
    costs: Costs


class Counted:
    """An operator's output, with counts of what happened inside it.

    Each count becomes a column of the run's history. An operator that scores candidates of its own reports them as
    `evaluations`, which adds them to the run's total.

    Examples
    --------
    >>> Counted(np.zeros((50, 8)), lethal=3).counts
    {'lethal': 3}
    """

    __slots__ = ("counts", "values")

    def __init__(self, values: NDArray[Any], /, **counts: float) -> None:
        self.values = values
        self.counts = counts


def take(population: Population, rows: Indices) -> Population:
    return Population(population.genomes.take(rows, 0), population.costs.take(rows, 0))


def join(first: Population, second: Population) -> Population:
    """One population after the other."""
    if len(first.costs) == 0:
        return second
    return Population(stack(first.genomes, second.genomes), np.concatenate((first.costs, second.costs)))


def stack(*parts: Genomes) -> Genomes:
    """Put sets of genomes in one array, padding the narrower.

    >>> stack(np.array([[1, 2, 3]]), np.array([[4]])).tolist()
    [[1, 2, 3], [4, -1, -1]]
    """
    shapes = {part.shape[1:] for part in parts}
    if len(shapes) == 1:
        return np.concatenate(parts)
    dtype = np.result_type(*{part.dtype for part in parts})
    if any(len(shape) != 1 for shape in shapes) or dtype.kind not in "if":
        raise GenomeError(
            f"An operator gave genomes of the shapes {sorted(shapes)}. Genomes that vary in length are rows of signed "
            f"numbers padded with {PADDING}, or objects in a 1-D array."
        )
    stacked, first = np.full((sum(map(len, parts)), *max(shapes)), PADDING, dtype), 0
    for part in parts:
        stacked[first : first + len(part), : part.shape[1]] = part
        first += len(part)
    return stacked


def row_by_row(cost: Callable[..., Any], genomes: Genomes, rng: Generator, each: Callable[..., Any] = map) -> Counted:
    """Call `cost(genome as a population of one, its own rng)` through `each`, so who scores a row does not matter."""
    before = rng.bit_generator.state
    seeds = rng.integers(2**63, size=len(genomes)).tolist()
    costs, counts, is_noisy = [], Counter[str](), False
    for row, (output, genome, has_drawn) in enumerate(each(partial(_score_row, cost), genomes[:, None], seeds)):
        costs.append(output.values)
        counts.update(output.counts)
        genomes[row : row + 1] = genome  # The cost may have written into it.
        is_noisy |= has_drawn
    if not is_noisy:
        rng.bit_generator.state = before
    return Counted(np.concatenate(np.broadcast_arrays(*costs)), **counts)


def _score_row(cost: Callable[..., Any], genome: Genomes, seed: int) -> tuple[Counted, Genomes, bool]:
    rng, genome = np.random.default_rng(seed), genome.copy()
    before = rng.bit_generator.state
    output = cost(genome, rng)
    return output if isinstance(output, Counted) else Counted(output), genome, rng.bit_generator.state != before


Score: TypeAlias = Callable[[Genomes], Population]
Select: TypeAlias = Callable[..., tuple[Indices, Indices]]
Crossover: TypeAlias = Callable[..., Genomes | Counted]
Mutate: TypeAlias = Callable[..., Genomes | Counted]
Survive: TypeAlias = Callable[..., Population]


# Several objectives: Pareto fronts, and the survival rule of NSGA-II (Deb et al., 2002).


def standings(costs: Costs) -> Costs:
    """One positive number for each row of objectives, lower being better.

    Its whole part is the number of the row's Pareto front, from 1. Its fraction grows with crowding, up to 0.5, and is
    0.75 for a repeat of an earlier row.
    """
    costs = np.ascontiguousarray(costs.reshape(len(costs), -1))
    return _standings(costs, np.lexsort(costs.T[::-1]), costs.T.argsort(axis=1, kind="stable"))


def ranks(population: Population) -> Costs:
    """What selection goes by: a copy of the costs or, with several objectives, the standings."""
    return population.costs.copy() if population.costs.ndim == 1 else standings(population.costs)


def pareto_set(population: Population, standing: Costs) -> Population:
    """The first front, without repeats or solutions that are not allowed, in order of the first objective."""
    (rows,) = ((standing < 1.75) & (population.costs[:, 0] < np.inf)).nonzero()
    return take(population, rows[population.costs[rows, 0].argsort(kind="stable")])


def has_advanced(archive: Costs, earlier: Costs | None) -> bool:
    """Whether an archive is better than an earlier one.

    A front of real objectives changes for ever, as new points fill its gaps. So it counts as better only if it comes
    nearer to the earlier front than that comes to it, by IGD+ (Ishibuchi et al., 2015).
    """
    if earlier is None or archive.ndim == 1 or not len(archive) * len(earlier):
        return earlier is None or not np.array_equal(archive, earlier)
    import moocore

    spans = np.ptp(np.vstack((archive, earlier)), axis=0).clip(min=1e-300)
    new, old = archive / spans, earlier / spans
    return bool(moocore.igd_plus(old, ref=new) > moocore.igd_plus(new, ref=old) + 1e-6)


def hypervolumes(fronts: Sequence[ArrayLike]) -> list[float]:
    """The volume between each front and one point beyond the worst of them all, by a tenth of their range.

    More is better. Beyond four objectives it is estimated, as the exact figure can take hours.
    """
    import moocore

    filled = {place: np.asarray(front) for place, front in enumerate(fronts) if np.ndim(front) == 2 and np.size(front)}
    points = np.concatenate([*filled.values()] or [np.zeros((1, 1))])
    spans = np.ptp(points, axis=0)
    reference = points.max(axis=0) + np.where(spans > 0, spans / 10, 1)
    volume = moocore.hypervolume if len(reference) <= 4 else partial(moocore.hv_approx, nsamples=4096)
    return [float(volume(filled[place], ref=reference)) if place in filled else 0.0 for place in range(len(fronts))]


@kernel
def _standings(costs: Costs, in_order: Indices, by_objective: Indices) -> Costs:
    """`in_order` sorts the rows by all objectives in turn, so that a row can be dominated only by earlier ones."""
    size, objectives = costs.shape
    front, is_repeat = np.zeros(size, np.intp), np.zeros(size, np.bool_)
    newest, older = np.full(size, -1), np.full(size, -1)  # Each front as a chain, from its newest member back.
    for row in in_order:
        rival = newest[0]
        while rival >= 0 and not is_repeat[row]:
            no_worse = equal = True
            for objective in range(objectives):
                no_worse &= costs[rival, objective] <= costs[row, objective]
                equal &= costs[rival, objective] == costs[row, objective]
            if equal:
                is_repeat[row] = True
            elif no_worse:
                front[row] += 1
                rival = newest[front[row]]
            else:  # With two objectives, the newest member is the only one that could dominate.
                rival = older[rival] if objectives > 2 else -1
        if not is_repeat[row]:
            older[row], newest[front[row]] = newest[front[row]], row

    room = np.zeros(size)  # Deb's crowding distance: the gaps to both neighbours, over the front's range.
    for objective in range(objectives):
        values, first, last, before = costs[:, objective], np.full(size, -1), np.full(size, -1), np.full(size, -1)
        for row in by_objective[objective]:
            if not is_repeat[row]:
                before[row], last[front[row]] = last[front[row]], row
                if before[row] < 0:
                    first[front[row]] = row
        for row in range(size):
            if row == first[front[row]] or row == last[front[row]]:
                room[row] = np.inf
            span = values[last[front[row]]] - values[first[front[row]]]
            if before[row] >= 0 and 0 < span < np.inf:
                gap = (values[row] - values[before[row]]) / span
                room[row] += gap
                room[before[row]] += gap

    for row in range(size):
        room[row] = 1 + front[row] + (0.75 if is_repeat[row] else 0.5 / (1 + room[row]))
    return room
