"""Checks whose messages name the argument and the mend, and the naming of things for messages and displays."""

import inspect
import math
import reprlib
import secrets
import sys
from functools import lru_cache, partial
from html import escape
from numbers import Integral, Real
from types import FunctionType
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

Kind = TypeVar("Kind")

MAX_GENOME_BYTES = 2 * 2**30
ON_REQUEST = {"rng", "problem", "state", "generation", "evaluations", "noisy", "new_genomes"}
NOT_MATHEMATICS = "tex2jax_ignore mathjax_ignore"  # Without these classes, Jupyter typesets text between $ signs.


class NoRouteError(ValueError):
    """No way leads from the start to the goal."""


class GenomeError(ValueError):
    """Genomes do not fit their encoding. The run adds which operator made them."""


def describe(part: object) -> str:
    """Name a part of a recipe as one would type it, without a memory address."""
    if isinstance(part, partial):
        keywords = (f"{name}={describe(value)}" for name, value in part.keywords.items() if value is not None)
        return f"{describe(part.func)}({', '.join([*map(describe, part.args), *keywords])})"
    name: str | None = getattr(part, "__name__", None)
    return name.lstrip("_") if name else repr(part)


def html_table(rows: dict[str, str]) -> str:
    """Two columns, names and values, with all text escaped."""
    cells = (f'<tr><th>{escape(k)}</th><td style="text-align:left">{escape(v)}</td></tr>' for k, v in rows.items())
    return f'<table class="{NOT_MATHEMATICS}">{"".join(cells)}</table>'


def requests(role: str, function: Any, usual: tuple[str, ...]) -> tuple[str, ...]:
    """The names in ON_REQUEST that a function takes after the usual arguments. Refuse one that needs anything else.

    A parameter with a default other than None keeps its default.
    """
    is_lasting = isinstance(function, FunctionType | partial)  # Reading seven signatures takes longer than a short run.
    return (_requests if is_lasting else _requests.__wrapped__)(role, function, usual)


@lru_cache(maxsize=64)
def _requests(role: str, function: Any, usual: tuple[str, ...]) -> tuple[str, ...]:
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):  # Compiled code may have no signature, and a cost may be put in later.
        return ()
    names = list(signature.parameters)
    skip = len(usual) - (usual[-1] == "rng")  # If `generation` stands where `rng` belongs, binding fails.
    later = (
        each for at, each in enumerate(signature.parameters.values()) if at >= skip or each.kind is each.KEYWORD_ONLY
    )
    offered = (each for each in later if each.name in ON_REQUEST and each.name not in usual)
    asked = tuple(each.name for each in offered if each.default is None or each.default is each.empty)
    try:
        signature.bind(*usual, **dict.fromkeys(asked))
    except TypeError:
        raise ValueError(
            f"{role}={describe(function)} has the wrong signature: it takes ({', '.join(names)}), but {role} is called "
            f"with ({', '.join(usual)}). If it makes an operator, it was left uncalled: {describe(function)}(...)."
        ) from None
    return asked


def check_type(value: object, kind: type[Kind]) -> Kind:
    """Return `value`, if it is of this class of one of our worlds."""
    if not isinstance(value, kind):
        name = f"{kind.__module__.split('.')[1]}.{kind.__name__}"
        first, *others = inspect.signature(kind).parameters
        raise ValueError(f"This needs a {name}({first}{', ...' * bool(others)}), but got {type(value).__name__}.")
    return value


def check_count(name: str, value: object, least: int = 1, most: float = math.inf) -> int:
    """Return `value` as an int, if it is a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} is a whole number of at least {least}, but got {value!r}.")
    if int(value) > most:
        raise ValueError(f"{name} is at most {most:,}, but got {value:,}.")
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


def check_genomes(genomes: object, dtype: DTypeLike, width: int | None = None, values: int = 0) -> NDArray[Any]:
    """Return integer genomes as the contiguous 2-D array of `dtype` that a kernel expects.

    Given a number of `values`, each gene is from 0 to one less than that.
    """
    array = np.asarray(genomes)
    if array.ndim != 2 or (width is not None and array.shape[1] != width):
        genes = "genes" if width is None else width
        raise GenomeError(f"An operator gave genomes of shape {array.shape}, but the shape is (population, {genes}).")
    if array.dtype.kind not in "biu":
        raise GenomeError(f"An operator gave genomes of type {array.dtype}, but these genes are whole numbers.")
    if values:
        check_range(array, values)
    converted = np.ascontiguousarray(array, dtype)
    if converted is not array and (converted != array).any():
        raise GenomeError(f"An operator gave the gene {array[converted != array][0]}, which is out of range.")
    return converted


def check_range(genomes: NDArray[Any], values: int) -> None:
    """On a population's few genes, NumPy's argmin and argmax take a third of the time of its min and max."""
    if genomes.size and not (genomes.item(genomes.argmin()) >= 0 and genomes.item(genomes.argmax()) < values):
        stray = genomes[~((genomes >= 0) & (genomes < values))][0]
        raise GenomeError(f"An operator gave the gene {stray}, but genes are whole numbers from 0 to {values - 1}.")
