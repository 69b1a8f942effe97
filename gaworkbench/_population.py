"""What operators pass to each other."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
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
    return Population(population.genomes.take(rows, axis=0), population.costs.take(rows, axis=0))


def join(first: Population, second: Population) -> Population:
    """One population after the other."""
    if len(first.costs) == 0:
        return second
    return Population(stack(first.genomes, second.genomes), np.concatenate((first.costs, second.costs)))


def stack(upper: Genomes, lower: Genomes) -> Genomes:
    """Put two sets of genomes in one array, padding the narrower.

    >>> stack(np.array([[1, 2, 3]]), np.array([[4]])).tolist()
    [[1, 2, 3], [4, -1, -1]]
    """
    if upper.shape[1:] == lower.shape[1:]:
        return np.concatenate((upper, lower))
    dtype = np.result_type(upper, lower)
    if upper.ndim != 2 or lower.ndim != 2 or dtype.kind not in "if":
        raise GenomeError(
            f"An operator turned genomes of shape {upper.shape} into {lower.shape}. Genomes that vary in length are "
            f"rows of signed numbers padded with {PADDING}, or objects in a 1-D array."
        )
    both = np.full((len(upper) + len(lower), max(upper.shape[1], lower.shape[1])), PADDING, dtype)
    both[: len(upper), : upper.shape[1]] = upper
    both[len(upper) :, : lower.shape[1]] = lower
    return both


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


def pareto_set(population: Population, standing: Costs) -> Population:
    """The first front without repeats, in order of the first objective."""
    rows = (standing < 1.75).nonzero()[0]
    return take(population, rows[population.costs[rows, 0].argsort(kind="stable")])


def hypervolume(front: ArrayLike, reference: ArrayLike) -> float:
    """The volume between a front and a reference point that is worse in every objective. More is better."""
    import moocore

    points = np.asarray(front, dtype=np.float64)
    points = points[np.isfinite(points).all(axis=1)]
    return float(moocore.hypervolume(points, ref=reference)) if len(points) else 0.0


def reference_point(fronts: list[Costs]) -> Costs:
    """A point beyond the worst of these fronts by a tenth of their range, so that the ends of each count too."""
    points = np.ma.masked_invalid(np.concatenate(fronts))
    worst, span = points.max(axis=0).filled(0), points.ptp(axis=0).filled(0)
    return np.asarray(worst + np.where(span > 0, span / 10, 1))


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
