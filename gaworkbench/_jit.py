"""How hot loops get compiled, draw random numbers and share out the cores."""

import os
import sys
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numba import config, njit
from numba.extending import register_jitable
from numpy.random import Generator
from numpy.typing import NDArray

# How hot loops get compiled, and how they share out the cores.

Function = TypeVar("Function", bound=Callable[..., Any])
Part = TypeVar("Part")
_IS_IN_SWEEP = ContextVar("is_in_sweep", default=False)


def kernel(function: Function) -> Function:
    """Compile a function with numba on its first call, and keep the machine code on disk.

    A kernel checks no bounds, so its caller checks the input. It returns nothing, numbers or one array: numba turns
    Ctrl-C into a SystemError in a kernel that returns an array inside a tuple.
    """
    name = function.__qualname__
    # numba watches only the kernel's own file. It names the cache after the function, so the rest goes into that name.
    function.__qualname__ = f"{name}_{_imports_digest(function.__module__):08x}"
    try:
        compiled = njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # No folder is writable, so every process compiles for itself.
        compiled = njit(nogil=True, error_model="numpy")(function)
    function.__qualname__ = vars(compiled)["__qualname__"] = name
    return cast(Function, compiled)


def subkernel(function: Function) -> Function:
    """For a function that only kernels call, which compiles far sooner without an entry from Python.

    It may neither make nor return an array, as it counts references to none.
    """
    return _subkernel(function, _nrt=False)


def allocating_subkernel(function: Function) -> Function:
    """A subkernel that makes or returns an array."""
    return _subkernel(function)


def _subkernel(function: Function, **options: bool) -> Function:
    _imports_digest(function.__module__)
    vars(function)["py_func"] = function  # As on a kernel: the mark of code that gets compiled into its callers.
    return register_jitable(error_model="numpy", **options)(function)


@cache
def _imports_digest(module: str) -> int:
    """A checksum of what a module's machine code may take from other files: constants, tuple layouts and kernels.

    Kernels therefore import such things by name, and do not reach them with a dot.
    """
    digest = zlib.crc32(Path(__file__).read_bytes())
    for name, value in vars(sys.modules[module]).items():
        if isinstance(value, int | float | tuple | np.ndarray):
            digest = zlib.crc32(f"{name}={np.asarray(value, object).tolist()}".encode(), digest)
        elif isinstance(value, type) and issubclass(value, tuple):
            digest = zlib.crc32(f"{name}={getattr(value, '_fields', ())}".encode(), digest)
        elif callable(value) and hasattr(value, "py_func") and value.__module__ != module:
            source = Path(value.py_func.__code__.co_filename).read_bytes()
            digest = zlib.crc32(source, digest ^ _imports_digest(value.__module__))
    return digest


def in_threads(work: Callable[[int, int], Part], rows: int, *, is_heavy: bool) -> list[Part]:
    """Call `work(first, end)` on consecutive shares of `rows`, a share for each core, and list what it returns.

    Threads cost about 0.1 ms, so light work stays in one. To get one result for any number of threads, give each row
    a stream of its own. NUMBA_NUM_THREADS sets the number, and a sweep's workers use one.
    """
    threads = min(rows, int(os.environ.get("NUMBA_NUM_THREADS") or vars(config)["NUMBA_NUM_THREADS"]))
    if threads < 2 or not is_heavy or _IS_IN_SWEEP.get():
        return [work(0, rows)]
    own, *others = pairwise(rows * share // threads for share in range(threads + 1))
    futures = [_helpers(os.getpid()).submit(work, *share) for share in others]
    return [work(*own), *(future.result() for future in futures)]


@contextmanager
def one_thread() -> Iterator[None]:
    """For a sweep's runs, which have the other cores busy already."""
    before = _IS_IN_SWEEP.set(True)
    try:
        yield
    finally:
        _IS_IN_SWEEP.reset(before)


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """A pool for each process, because a forked child inherits no threads."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="kernel")


# The one random generator inside kernels: SplitMix64 (Steele, Lea and Flood, 2014).
#
# Handing a kernel a NumPy generator, or seeding numba's own, takes longer than a small population's whole mutation.

Stream: TypeAlias = NDArray[np.uint64]  # One number: the state of the generator.

RANDOM_BITS = 62  # The fair bits in one draw.


def kernel_seed(rng: Generator) -> int:
    """Draw a seed for a kernel's stream from the run's generator."""
    return int(rng.random() * 2**32)


@allocating_subkernel
def new_stream(seed: int) -> Stream:
    stream = np.empty(1, np.uint64)
    stream[0] = seed
    return stream


@subkernel
def seed_row(stream: Stream, seed: int, row: int) -> None:
    """Start the stream of one row, so that its draws do not depend on which thread takes it."""
    stream[0] = np.uint64(seed) << np.uint64(32) | np.uint64(row)
    stream[0] = random_bits(stream)


@subkernel
def random_float(stream: Stream) -> float:
    """A number from 0 up to, but not including, 1."""
    return (random_bits(stream) >> (RANDOM_BITS - 53)) / 2.0**53


@subkernel
def random_bits(stream: Stream) -> int:
    """`RANDOM_BITS` random bits."""
    bits = stream[0] = stream[0] + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(64 - RANDOM_BITS)))
