"""How hot loops get compiled, and how they get their randomness."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numpy.random import Generator

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function with numba on its first call, and keep the machine code on disk.

    A kernel checks no bounds, so its caller checks the input. Kernels that call each other belong in one file:
    numba does not notice that a cached kernel's callee has changed in another.
    """
    try:
        return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))
    except RuntimeError:  # No folder is writable, so every process compiles for itself.
        return cast(Function, njit(nogil=True, error_model="numpy")(function))


def kernel_seed(rng: Generator) -> int:
    """Draw a seed for `np.random.seed` inside a kernel; handing over `rng` itself costs thirty times as much."""
    return int(rng.random() * 2**32)
