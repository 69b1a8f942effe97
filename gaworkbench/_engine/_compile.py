"""How hot loops get compiled, and how they get their randomness."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable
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


def subkernel(function: Function) -> Function:
    """For a function that only kernels call, which compiles far sooner without an entry from Python.

    It may neither make nor return an array, as it counts references to none.
    """
    return register_jitable(_nrt=False, error_model="numpy")(function)


def allocating_subkernel(function: Function) -> Function:
    """A subkernel that makes or returns an array."""
    return register_jitable(error_model="numpy")(function)


def kernel_seed(rng: Generator) -> int:
    """Draw a seed for `np.random.seed` inside a kernel; handing over `rng` itself costs thirty times as much."""
    return int(rng.random() * 2**32)
