"""Encodings for bit strings, integers, permutations, real numbers and named parameters.

Most take a `length`, which is a number or a function of the problem, and a `cost(problem, genomes)` that scores a
whole population at once. A cost may add `rng`, and whatever an operator may ask for.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from inspect import Parameter, Signature
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from gaworkbench._checks import GenomeError, check_count, check_number, check_range, requests
from gaworkbench._population import Costs, Genomes, row_by_row
from gaworkbench.ga import Encoding
from gaworkbench.operators.variation import check_permutations

Length: TypeAlias = int | Callable[[Any], int]
Cost: TypeAlias = Callable[..., Any]
Space: TypeAlias = Mapping[str, Sequence[Any]]


@dataclass(frozen=True, eq=False)
class Solution:
    """One genome and its cost, which is a tuple if there are several objectives."""

    genes: NDArray[Any]
    cost: float


@dataclass(frozen=True)
class Settings:
    """A value for each parameter, and their cost."""

    settings: dict[str, Any]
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


def reals(length: Length, cost: Cost, low: ArrayLike = -1, high: ArrayLike = 1) -> Encoding:
    """Genomes of numbers from `low` to `high`; they go with `one_point` or `uniform`, and `gaussian`.

    Each bound is one number, or one for each gene. A gene that an operator takes past a bound is put back on it.
    """
    lows, highs = ([check_number("A bound", each) for each in np.ravel(bound).tolist()] for bound in (low, high))
    counts = {len(lows), len(highs), 1 if callable(length) else length} - {1}
    if len(counts) > 1 or (length == 1 and counts) or not np.less_equal(lows, highs).all():
        raise ValueError(f"low and high are one number or one for each gene, and low is lower: not {lows}, {highs}.")
    bounds = np.squeeze(lows), np.squeeze(highs)  # One number is far quicker to clip to than a row of one.
    return _encoding(partial(_random_reals, length, *bounds), partial(_keep_within, *bounds), length, cost)


def parameters(space: Space, cost: Cost) -> Encoding:
    """Named settings, each from a `range` of integers, a `(low, high)` tuple of reals or a list of choices.

    `cost(problem, settings)` scores one dict. Every gene runs from 0 to 1, so this goes with `uniform` and
    `gaussian(0.1)`, whose step is then a share of each range. `start=` takes dicts, and `result.best.settings` is one.

    >>> encoding = parameters({"hp": range(50, 501), "crit": (0.0, 0.5), "ai": ["rush", "kite"]}, cost=None)
    >>> encoding.decode(None, np.array([1.0, 0.2, 0.0]), 3.0)
    Settings(settings={'hp': 500, 'crit': 0.1, 'ai': 'rush'}, cost=3.0)
    """
    space = dict(space)
    for name, values in space.items():
        if isinstance(values, tuple) and len(values) == 2 and not isinstance(values[0], str | bool):
            check_number(f"The top of {name!r}", values[1], above=check_number(f"The bottom of {name!r}", values[0]))
        elif not isinstance(values, range | list) or not values:
            raise ValueError(f"{name!r} takes a range, a (low, high) tuple or a list of choices, but got {values!r}.")
    return reals(len(space), _fitted(_each, cost, partial(_settings, space)), low=0, high=1).replace(
        decode=partial(_decode_settings, space), encode=partial(_encode_settings, space)
    )


def one_by_one(cost: Cost) -> Cost:
    """Turn `cost(problem, genome)`, which scores one genome, into a cost for a whole population.

    >>> one_by_one(lambda problem, genome: float(sum(genome)))(None, np.array([[0, 1], [1, 1]])).tolist()
    [1.0, 2.0]
    """
    return _fitted(_each, cost, np.asarray)


def _fitted(apply: Cost, cost: Cost, *arguments: Any) -> Cost:
    """`apply` around the user's cost, with an encoding's usual signature and whatever else that cost asks for."""
    asked = requests("cost", cost, ("problem", "genomes"))
    fitted = partial(apply, cost, "rng" in asked, *arguments)
    names = dict.fromkeys(("problem", "genomes", "rng", *asked))
    vars(fitted)["__signature__"] = Signature([Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in names])
    return fitted


def _all(cost: Cost, draws: bool, problem: Any, genomes: Genomes, rng: Generator | None = None, **asked: Any) -> Costs:
    costs = cost(problem, genomes, rng=rng, **asked) if draws else cost(problem, genomes, **asked)
    return np.asarray(costs, dtype=np.float64)


def _each(
    cost: Cost, draws: bool, read: Cost, problem: Any, genomes: Genomes, rng: Generator | None = None, **asked: Any
) -> Costs:
    if rng is not None and draws and len(genomes) > 1:  # A stream for each genome, just as workers would have.
        return row_by_row(partial(_each, cost, draws, read, problem, **asked), genomes, rng).values
    costs = [_all(cost, draws, problem, read(genome), rng, **asked) for genome in genomes]
    return np.array(np.broadcast_arrays(*costs))  # One inf may stand for all the objectives.


def _encoding(initialise: Cost, check_genes: Callable[[Genomes], None], length: Length, cost: Cost) -> Encoding:
    return Encoding(
        initialise=initialise,
        cost=_fitted(_all, cost),
        decode=_solution,
        check=partial(_check, length, check_genes),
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


def _random_reals(length: Length, low: Costs, high: Costs, problem: Any, size: int, rng: Generator) -> Genomes:
    return rng.uniform(low, high, (size, _genes(length, problem)))


def _check(length: Length, check_genes: Callable[[Genomes], None], problem: Any, genomes: Genomes) -> None:
    genes = length(problem) if callable(length) else length
    if genomes.shape[1:] != (genes,) or genomes.dtype.kind not in "biuf":
        found = f"shape {genomes.shape} and type {genomes.dtype}"
        raise GenomeError(f"An operator gave genomes of {found}, but each is a row of {genes} numbers.")
    check_genes(genomes)


def _check_integers(values: int, genomes: Genomes) -> None:
    if genomes.dtype.kind == "f" and (genomes % 1).any():
        raise GenomeError(f"An operator gave the gene {genomes[genomes % 1 != 0][0]}, but genes are whole numbers.")
    check_range(genomes, values)


def _keep_within(low: Costs, high: Costs, genomes: Genomes) -> None:
    if genomes.dtype.kind != "f" or not np.isfinite(genomes).all():
        found = "NaN or inf" if genomes.dtype.kind == "f" else genomes.dtype
        raise GenomeError(f"An operator gave genes of {found}, but these genes are finite floats.")
    genomes.clip(low, high, out=genomes)


def _solution(problem: Any, genome: NDArray[Any], cost: float) -> Solution:
    return Solution(genome.copy(), cost)


def _settings(space: Space, genome: NDArray[Any]) -> dict[str, Any]:
    settings = {}
    for (name, values), gene in zip(space.items(), genome.tolist(), strict=True):
        if isinstance(values, tuple):
            low, high = map(float, values)
            value = float(f"{low + gene * (high - low):.14g}")  # So that a value from start= comes back as typed.
            settings[name] = min(max(value, low), high)
        else:
            settings[name] = values[min(int(gene * len(values)), len(values) - 1)]
    return settings


def _decode_settings(space: Space, problem: Any, genome: NDArray[Any], cost: float) -> Settings:
    return Settings(_settings(space, genome), cost)


def _encode_settings(space: Space, problem: Any, given: Settings | dict[str, Any]) -> list[float]:
    """A value outside its range becomes NaN, which the encoding refuses."""
    settings = given.settings if isinstance(given, Settings) else given
    if not isinstance(settings, Mapping) or settings.keys() != space.keys():
        raise ValueError(f"Each start is a dict with the keys {', '.join(space)}, but got {settings!r}.")
    genes = []
    for name, values in space.items():
        value = settings[name]
        if isinstance(values, tuple):
            gene = (check_number(name, value) - values[0]) / (values[1] - values[0])
        else:
            gene = (values.index(value) + 0.5) / len(values) if value in values else np.nan
        genes.append(gene if 0 <= gene <= 1 else np.nan)
    return genes
