"""Encodings for bit strings, integers, permutations and real numbers.

Each takes a `length`, which is a number or a function of the problem, and a `cost(problem, genomes)` that scores a
whole population at once. Each refuses genomes that are not of its kind.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from gaworkbench._checks import GenomeError, check_count, check_number
from gaworkbench._jit import kernel
from gaworkbench._population import Costs, Genomes
from gaworkbench.ga import Encoding, check_signature
from gaworkbench.operators.variation import check_permutations

Length: TypeAlias = int | Callable[[Any], int]
Cost: TypeAlias = Callable[[Any, Genomes], ArrayLike]
Check: TypeAlias = Callable[[Genomes], None]


@dataclass(frozen=True, eq=False)
class Solution:
    """One genome and its cost, which is a tuple if there are several objectives."""

    genes: NDArray[Any]
    cost: float


def bit_strings(length: Length, cost: Cost) -> Encoding:
    """Genomes of zeros and ones; they go with `one_point` or `uniform`, and `flip_bits`."""
    return integers(length, cost, values=2)


def integers(length: Length, cost: Cost, *, values: int) -> Encoding:
    """Genomes of whole numbers from 0 to `values` - 1; they go with `one_point` or `uniform`, and `redraw`."""
    values = check_count("values", values)
    return _encoding(partial(_random_integers, length, values), partial(_check_integers, values), length, cost)


def permutations(length: Length, cost: Cost) -> Encoding:
    """Genomes that order 0 to `length` - 1; they go with `order_crossover` and `reverse_stretch`."""
    return _encoding(partial(_random_permutations, length), check_permutations, length, cost)


def reals(length: Length, cost: Cost, low: float = -1, high: float = 1) -> Encoding:
    """Genomes of numbers from `low` to `high`; they go with `one_point` or `uniform`, and `gaussian`.

    A gene that an operator takes past a bound is put back on that bound.
    """
    low = check_number("low", low)
    bounds = low, check_number("high", high, above=low)
    return _encoding(partial(_random_reals, length, *bounds), partial(_keep_within, *bounds), length, cost)


def one_by_one(cost: Callable[[Any, Any], float]) -> Cost:
    """Turn `cost(problem, genome)`, which scores one genome, into a cost for a whole population.

    >>> one_by_one(lambda problem, genome: float(sum(genome)))(None, np.array([[0, 1], [1, 1]]))
    [1.0, 2.0]
    """
    return partial(_one_by_one, cost)


def _one_by_one(cost: Callable[[Any, Any], float], problem: Any, genomes: Genomes) -> list[float]:
    return [cost(problem, genome) for genome in genomes]


def _encoding(initialise: Callable[..., Genomes], check: Check, length: Length, cost: Cost) -> Encoding:
    check_signature("cost", cost, ("problem", "genomes"))
    return Encoding(
        initialise=initialise,
        cost=partial(_cost, cost, check, length),
        decode=_solution,
        genome_bytes=partial(_bytes, length),
    )


def _genes(length: Length, problem: Any) -> int:
    return check_count("length", length(problem) if callable(length) else length)


def _bytes(length: Length, problem: Any) -> int:
    return 8 * _genes(length, problem)


def _random_integers(length: Length, values: int, problem: Any, size: int, rng: Generator) -> Genomes:
    # Even bits are int64: a cost that multiplies or negates narrower genes would overflow without a word.
    return rng.integers(values, size=(size, _genes(length, problem)))


def _random_permutations(length: Length, problem: Any, size: int, rng: Generator) -> Genomes:
    return rng.permuted(np.tile(np.arange(_genes(length, problem)), (size, 1)), axis=1)


def _random_reals(length: Length, low: float, high: float, problem: Any, size: int, rng: Generator) -> Genomes:
    return rng.uniform(low, high, (size, _genes(length, problem)))


def _cost(cost: Cost, check: Check, length: Length, problem: Any, genomes: Genomes, rng: Generator) -> Costs:
    genes = length(problem) if callable(length) else length
    if genomes.shape[1:] != (genes,) or genomes.dtype.kind not in "biuf":
        found = f"shape {genomes.shape} and type {genomes.dtype}"
        raise GenomeError(f"An operator gave genomes of {found}, but each is a row of {genes} numbers.")
    check(genomes)
    return np.asarray(cost(problem, genomes), dtype=np.float64)


def _check_integers(values: int, genomes: Genomes) -> None:
    if (place := _first_stray(genomes.ravel(), values)) >= 0:
        raise GenomeError(
            f"An operator gave the gene {genomes.flat[place]}, but genes are whole numbers from 0 to {values - 1}."
        )


@kernel
def _first_stray(genes: Genomes, values: int) -> int:
    for place in range(len(genes)):
        if not 0 <= genes[place] < values or genes[place] != int(genes[place]):
            return place
    return -1


def _keep_within(low: float, high: float, genomes: Genomes) -> None:
    if genomes.dtype.kind != "f" or not np.isfinite(genomes).all():
        found = "NaN or inf" if genomes.dtype.kind == "f" else genomes.dtype
        raise GenomeError(f"An operator gave genes of {found}, but these genes are finite floats.")
    genomes.clip(low, high, out=genomes)


def _solution(problem: Any, genome: NDArray[Any], cost: float) -> Solution:
    return Solution(genome.copy(), cost)
