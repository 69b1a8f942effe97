"""Crossover and mutation for genomes of one length. None changes its input."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gaworkbench._checks import GenomeError, check_count, check_number
from gaworkbench._jit import kernel
from gaworkbench._population import Genomes, Indices, Mutate

FEW_GENES = 2000


def one_point(problem: Any, mothers: Genomes, fathers: Genomes, rate: float, rng: Generator) -> Genomes:
    """With probability `rate`, follow the mother up to a random cut and the father after it; else copy the mother."""
    mothers, fathers = np.asarray(mothers), np.asarray(fathers)
    if mothers.ndim != 2 or mothers.shape != fathers.shape or mothers.dtype.kind not in "biuf":
        raise ValueError(f"one_point crosses equal rows of numbers, but got {mothers.shape} and {fathers.shape}.")
    return _splice(mothers, fathers, rate, rng.random(len(mothers)))


def uniform(problem: Any, mothers: Genomes, fathers: Genomes, rate: float, rng: Generator) -> Genomes:
    """With probability `rate`, take each gene from either parent at random; else copy the mother."""
    crossed = rng.random((len(mothers), 1)) < rate
    return np.where(crossed & (rng.random(mothers.shape) < 0.5), fathers, mothers)


def order_crossover(problem: Any, mothers: Genomes, fathers: Genomes, rate: float, rng: Generator) -> Genomes:
    """With probability `rate`, keep a stretch of the mother's permutation and fill the rest in the father's order.

    This is OX (Davis, 1985; Oliver et al., 1987): the filling and the reading of the father both begin just after the
    stretch, and wrap around.
    """
    check_permutations(mothers)
    size, genes = mothers.shape
    rows, places = np.arange(size)[:, None], np.arange(genes)
    first, last = _stretches(mothers, rng)
    kept = ((first <= places) & (places <= last)) | (rng.random((size, 1)) >= rate)
    is_placed = np.zeros(mothers.shape, dtype=bool)  # By value, where `kept` is by place.
    is_placed[rows, mothers] = kept
    turned = rows, (places + last + 1) % genes  # Each row, read from just after its stretch.
    children, donors, filled = mothers.copy(), fathers[turned], mothers[turned]
    filled[~kept[turned]] = donors[~is_placed[rows, donors]]
    children[turned] = filled
    return children


def flip_bits(problem: Any, genomes: Genomes, rate: float, rng: Generator) -> Genomes:
    """Flip each bit with probability `rate`."""
    mutants = genomes.copy()
    bits, sites = mutants.reshape(-1), _sites(mutants.size, rate, rng)
    if len(sites):
        bits[sites] = np.logical_not(bits[sites])
    return mutants


def gaussian(sigma: float) -> Mutate:
    """Return a mutation that adds normal noise of standard deviation `sigma` to each gene, with probability `rate`."""
    return partial(_gaussian, check_number("sigma", sigma, above=0))


def redraw(values: int) -> Mutate:
    """Return the mutation that draws each gene again from 0 to `values` - 1, with probability `rate`."""
    return partial(_redraw, check_count("values", values))


def reverse_stretch(problem: Any, genomes: Genomes, rate: float, rng: Generator) -> Genomes:
    """Reverse a random stretch of each genome, with probability `rate` a genome (not a gene)."""
    places = np.arange(genomes.shape[1])
    first, last = _stretches(genomes, rng)
    reversed_here = (first <= places) & (places <= last) & (rng.random((len(genomes), 1)) < rate)
    return np.take_along_axis(genomes, np.where(reversed_here, first + last - places, places), axis=1)


def _gaussian(sigma: float, problem: Any, genomes: Genomes, rate: float, rng: Generator) -> Genomes:
    mutants = genomes.astype(np.float64, order="C")
    sites = _sites(genomes.size, rate, rng) if rate < 1 else slice(None)
    genes = mutants.reshape(-1)
    genes[sites] += rng.normal(0, sigma, len(genes[sites]))
    return mutants


def _redraw(values: int, problem: Any, genomes: Genomes, rate: float, rng: Generator) -> Genomes:
    mutants = genomes.copy()
    sites = _sites(genomes.size, rate, rng)
    mutants.reshape(-1)[sites] = rng.integers(values, size=len(sites))
    return mutants


def _sites(genes: int, rate: float, rng: Generator) -> Indices:
    """Pick each of so many genes with probability `rate`."""
    if genes < FEW_GENES:
        return (rng.random(genes) < rate).nonzero()[0]
    # The same distribution, for one draw a mutation and not one a gene.
    return rng.choice(genes, rng.binomial(genes, rate), replace=False, shuffle=False)


def check_permutations(genomes: Genomes) -> None:
    """Refuse rows that do not hold each of 0 to their length - 1 once."""
    is_wrong = (np.sort(genomes, axis=1) != np.arange(genomes.shape[1])).any(axis=1)
    if is_wrong.any():
        raise GenomeError(
            f"An operator gave {np.array2string(genomes[is_wrong.argmax()], threshold=20)}, which is no permutation of "
            f"0 to {genomes.shape[1] - 1}. order_crossover and reverse_stretch go with operators.permutations."
        )


def _stretches(genomes: Genomes, rng: Generator) -> tuple[Indices, Indices]:
    """The first and last place of a random stretch of each genome, as columns."""
    ends = np.sort(rng.integers(genomes.shape[1], size=(len(genomes), 2)))
    return ends[:, :1], ends[:, 1:]


@kernel
def _splice(mothers: Genomes, fathers: Genomes, rate: float, draws: NDArray[np.float64]) -> Genomes:
    size, genes = mothers.shape
    children = np.empty((size, genes), mothers.dtype)
    for row in range(size):
        # A draw below `rate` is uniform there, so it can place the cut as well.
        cut = min(genes, 1 + int(draws[row] / rate * (genes - 1))) if draws[row] < rate else genes
        for gene in range(genes):
            children[row, gene] = mothers[row, gene] if gene < cut else fathers[row, gene]
    return children
