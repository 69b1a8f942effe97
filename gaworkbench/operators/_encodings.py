"""Encodings for bit strings, integers and permutations.

Each takes a `length`, which is a number or a function of the problem, and a `cost(problem, genomes)` that scores a
whole population at once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from gaworkbench._engine import Costs, Encoding, Genomes, check_count

Length: TypeAlias = int | Callable[[Any], int]
Cost: TypeAlias = Callable[[Any, Genomes], ArrayLike]


@dataclass(frozen=True, eq=False)
class Solution:
    """One genome and its cost."""

    genes: NDArray[Any]
    cost: float


def bit_strings(length: Length, cost: Cost) -> Encoding:
    """Genomes of zeros and ones; they go with `one_point` or `uniform`, and `flip_bits`."""
    return integers(length, cost, values=2)


def integers(length: Length, cost: Cost, *, values: int) -> Encoding:
    """Genomes of whole numbers from 0 to `values` - 1; they go with `one_point` or `uniform`, and `redraw`."""
    return _encoding(partial(_random_integers, length, check_count("values", values)), length, cost)


def permutations(length: Length, cost: Cost) -> Encoding:
    """Genomes that order 0 to `length` - 1; they go with `order_crossover` and `reverse_stretch`."""
    return _encoding(partial(_random_permutations, length), length, cost)


def one_by_one(cost: Callable[[Any, Any], float]) -> Cost:
    """Turn `cost(problem, genome)`, which scores one genome, into a cost for a whole population.

    >>> one_by_one(lambda problem, genome: float(sum(genome)))(None, np.array([[0, 1], [1, 1]]))
    [1.0, 2.0]
    """
    return partial(_one_by_one, cost)


def _one_by_one(cost: Callable[[Any, Any], float], problem: Any, genomes: Genomes) -> list[float]:
    return [cost(problem, genome) for genome in genomes]


def _encoding(initialise: Callable[[Any, int, Generator], Genomes], length: Length, cost: Cost) -> Encoding:
    return Encoding(
        initialise=initialise, cost=partial(_cost, cost), decode=_solution, genome_bytes=partial(_bytes, length)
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


def _cost(cost: Cost, problem: Any, genomes: Genomes, rng: Generator) -> Costs:
    return np.asarray(cost(problem, genomes), dtype=np.float64)


def _solution(problem: Any, genome: NDArray[Any], cost: float) -> Solution:
    return Solution(genome.copy(), cost)
