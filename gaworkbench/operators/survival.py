"""Who lives on. Each survival rule scores the children and returns the next population."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from gaworkbench._checks import check_count, requests
from gaworkbench._jit import kernel
from gaworkbench._population import Costs, Genomes, Indices, Population, Score, Survive, join, stack, standings, take


def one_objective(rule: str, population: Population) -> Population:
    """Return the population, if it has one cost for each genome."""
    if population.costs.ndim != 1:
        raise ValueError(
            f"For {rule}, cost must return one number for each genome, but gave shape {population.costs.shape}. "
            "For several objectives, use survive=operators.nsga2."
        )
    return population


def elitism(count: int = 1, *, rescore: bool | None = None) -> Survive:
    """Let the children replace their parents, but for the `count` best, who take the places of the worst children.

    `elitism(0)` keeps no one. With `rescore` the elite is scored again beside the children, so that a lucky score is
    not kept for good. By default that is done if the cost is noisy.
    """
    return partial(_elitism, count=check_count("count", count, least=0), noisy=rescore)


def better_child(parents: Population, children: Genomes, score: Score, rng: Generator) -> Population:
    """Let each child take the place of the parent in its row, if it costs less and no one has that cost already.

    With `in_turn` that parent is its mother, so each lineage improves and none takes over the population.
    """
    scored = one_objective("better_child", score(children))
    rows = np.arange(len(children))
    taken = set(parents.costs.tolist())
    for row in rows[scored.costs < parents.costs].tolist():
        if (cost := scored.costs.item(row)) not in taken:
            taken.add(cost)
            rows[row] += len(children)
    return take(join(parents, scored), rows)


def best_distinct(parents: Population, children: Genomes, score: Score, rng: Generator) -> Population:
    """Keep the cheapest of parents and children together. Repeats of a cost go to the back of the queue."""
    pool = one_objective("best_distinct", join(parents, score(children)))
    costs = pool.costs
    order = costs.argsort(kind="stable")
    repeats = np.concatenate(([False], costs[order[1:]] == costs[order[:-1]]))
    return take(pool, order[repeats.argsort(kind="stable")[: len(parents.costs)]])


def _elitism(
    parents: Population, children: Genomes, score: Score, rng: Generator, *, count: int, noisy: bool | None
) -> Population:
    one_objective("elitism", parents)
    size = len(children)
    if count == 0:
        return score(children)
    if count >= size:
        raise ValueError(
            f"An elite of {count} leaves no room for children. "
            f"Pass a population above {count}, or for a population of 1 use operators.hill_climbing(recipe)."
        )
    if count == 1 and not noisy and children.shape == parents.genomes.shape and children.dtype == parents.genomes.dtype:
        genomes, costs = score(children.copy())  # The usual case, in a third of the time.
        best, worst = parents.costs.argmin(), costs.argmax()
        genomes[worst], costs[worst] = parents.genomes[best], parents.costs[best]
        return Population(genomes, costs)
    elite = take(parents, parents.costs.argsort(kind="stable")[:count])
    pool = score(stack(children, elite.genomes)) if noisy else join(score(children), elite)
    rows = np.arange(size)
    rows[(-pool.costs[:size]).argsort(kind="stable")[:count]] = size + np.arange(count)
    return take(pool, rows)


def nsga2(parents: Population, children: Genomes, score: Score, rng: Generator) -> Population:
    """Keep the best Pareto fronts of parents and children together; of the last front that fits, the least crowded.

    The cost returns shape (genomes, objectives), all to be minimised. `result.archive` is the last generation's Pareto
    set, and `select` is given each genome's standing by front and crowding in place of a cost.
    """
    pool = join(parents, score(children))
    return take(pool, standings(pool.costs).argsort(kind="stable")[: len(children)])


# MAP-Elites (Mouret and Clune, 2015): the best solution of every kind, and not only the best of all.

Describe: TypeAlias = Callable[[Any, Genomes], ArrayLike]

MAX_CELLS = 10_000_000
ROUNDING = 1e-4  # Of a cell. A trait of k / n belongs in cell k of n, even if it was worked out in float32.


def map_elites(describe: Describe, shape: Sequence[int] = (20, 20)) -> Survive:
    """Return the survival rule that keeps the cheapest genome in each cell of a grid of traits.

    `describe(problem, genomes)` gives each genome a trait from 0 to 1 for each side of `shape`. `result.archive` holds
    the elites, and `result.state["cells"]` is an array of that shape with each cell's row in it, or -1. A genome of
    infinite cost is no elite. Each generation is a random draw from the elites, so `select=in_turn` is the usual
    algorithm, and other selections favour the cheaper cells.
    """
    if np.ndim(shape) != 1 or len(shape) == 0:
        raise ValueError(f"shape is the number of cells along each trait, such as (20, 20), but got {shape!r}.")
    sides = tuple(check_count("Each side of shape", side) for side in shape)
    if math.prod(sides) > MAX_CELLS:
        raise ValueError(f"shape={sides} has {math.prod(sides):,} cells, and the limit is {MAX_CELLS:,}.")
    requests("describe", describe, ("problem", "genomes"))
    return partial(keep_elites, describe, sides)


def keep_elites(
    describe: Describe,
    shape: tuple[int, ...],
    parents: Population,
    children: Genomes,
    score: Score,
    rng: Generator,
    problem: Any,
    state: dict[str, Any],
) -> Population:
    entrants = one_objective("map_elites", score(children))
    if "cells" not in state:  # The first population enters too, and so does an archive that `start=` brought.
        entrants = join(join(state.get("archive", parents), parents), entrants)
        state["archive"], state["cells"] = take(entrants, np.empty(0, np.intp)), np.full(shape, -1)
    traits = np.ascontiguousarray(describe(problem, entrants.genomes), dtype=np.float64)
    if traits.shape != (len(entrants.costs), len(shape)):
        raise ValueError(f"describe must return {len(shape)} traits for each genome, but gave shape {traits.shape}.")
    if not (traits.item(traits.argmin()) >= 0 and traits.item(traits.argmax()) <= 1):
        for stray in traits[np.isfinite(entrants.costs)].ravel():
            if not 0 <= stray <= 1:
                raise ValueError(f"describe must return traits from 0 to 1, but gave {stray:g}. Scale or clip them.")
    pool, elites = join(state["archive"], entrants), len(state["archive"].costs)
    state["archive"] = take(pool, _contest(state["cells"].ravel(), np.array(shape), traits, pool.costs, elites))
    breeders = state["archive"] if len(state["archive"].costs) else entrants
    return take(breeders, (rng.random(len(children)) * len(breeders.costs)).astype(np.intp))


@kernel
def _contest(cells: Indices, shape: Indices, traits: NDArray[np.float64], costs: Costs, elites: int) -> Indices:
    """`costs` are those of the elites and then the children. Update `cells`, and return the new elites' rows."""
    kept, count = np.arange(len(costs)), elites
    for child in range(len(traits)):
        if costs[elites + child] == np.inf:
            continue
        cell = 0
        for trait in range(len(shape)):
            place = int(traits[child, trait] * shape[trait] + ROUNDING)
            cell = cell * shape[trait] + min(place, shape[trait] - 1)
        if cells[cell] < 0:
            cells[cell], kept[count] = count, elites + child
            count += 1
        elif costs[elites + child] < costs[kept[cells[cell]]]:
            kept[cells[cell]] = elites + child
    return kept[:count]
