"""Functions that only kernels call. Without an entry from Python they compile in a fraction of the time."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def subkernel(function: Function) -> Function:
    """For a function that neither makes nor returns an array, and so need not count references to any."""
    return register_jitable(_nrt=False, error_model="numpy")(function)


def allocating_subkernel(function: Function) -> Function:
    """For a function that makes or returns an array."""
    return register_jitable(error_model="numpy")(function)
