"""Argument checks whose messages name the argument and the mend."""

import inspect
import math
import reprlib
import secrets
import sys
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

Kind = TypeVar("Kind")

MAX_GENOME_BYTES = 2 * 2**30


class NoRouteError(ValueError):
    """No way leads from the start to the goal."""


class GenomeError(ValueError):
    """Genomes do not fit their encoding. The message begins "An operator", and the run puts in which."""


def check_type(value: object, kind: type[Kind]) -> Kind:
    """Return `value`, if it is of this class of one of our worlds."""
    if not isinstance(value, kind):
        name = f"{kind.__module__.split('.')[1]}.{kind.__name__}"
        first, *others = inspect.signature(kind).parameters
        raise ValueError(f"This needs a {name}({first}{', ...' * bool(others)}), but got {type(value).__name__}.")
    return value


def check_count(name: str, value: object, least: int = 1) -> int:
    """Return `value` as an int, if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} is a whole number of at least {least}, but got {value!r}.")
    return int(value)


def check_number(name: str, value: object, *, above: float | None = None, least: float | None = None) -> float:
    """Return `value` as a float, if it is finite and within the bounds given."""
    is_huge = isinstance(value, int) and abs(value) > sys.float_info.max
    if isinstance(value, bool) or not isinstance(value, Real) or is_huge or not math.isfinite(value):
        raise ValueError(f"{name} is a finite number, but got {reprlib.repr(value)}.")
    number = float(value)
    if above is not None and number <= above:
        raise ValueError(f"{name} must be above {above:g}, but got {number:g}.")
    if least is not None and number < least:
        raise ValueError(f"{name} must be at least {least:g}, but got {number:g}.")
    return number


def check_probability(name: str, value: object) -> float:
    """Return `value` as a float, if it lies from 0 to 1."""
    number = check_number(name, value)
    if not 0 <= number <= 1:
        hint = f" For {number:g}%, pass {name}={number / 100:g}." if 1 < number <= 100 else ""
        raise ValueError(f"{name} is a probability from 0 to 1, but got {number:g}.{hint}")
    return number


def check_seed(seed: int | None) -> int:
    """Return the seed, or a fresh one for None, so that every run can say how to repeat it."""
    return secrets.randbits(32) if seed is None else check_count("seed", seed, least=0)


def check_genome_bytes(population: int, bytes_each: int) -> None:
    """Refuse a population that would pass the memory limit."""
    if population * bytes_each > MAX_GENOME_BYTES:
        raise ValueError(
            f"population={population:,} needs {population * bytes_each / 2**30:,.1f} GiB of genomes, and the limit "
            f"is 2 GiB. For this problem, pass population={MAX_GENOME_BYTES // bytes_each:,} or less."
        )


def check_genomes(genomes: object, dtype: DTypeLike, width: int | None = None) -> NDArray[Any]:
    """Return integer genomes as the contiguous 2-D array of `dtype` that a kernel expects.

    What the genes may be is for the world to check.
    """
    array = np.asarray(genomes)
    if array.ndim != 2 or (width is not None and array.shape[1] != width):
        genes = "genes" if width is None else width
        raise GenomeError(f"An operator gave genomes of shape {array.shape}, but the shape is (population, {genes}).")
    if array.dtype == dtype:
        return np.ascontiguousarray(array)
    if array.dtype.kind not in "biu":
        raise GenomeError(f"An operator gave genomes of type {array.dtype}, but these genes are whole numbers.")
    converted = np.ascontiguousarray(array, dtype=dtype)
    if (converted != array).any():
        raise GenomeError(f"An operator gave the gene {array[converted != array][0]}, which is out of range.")
    return converted
