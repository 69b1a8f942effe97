"""Sending the user's code to other processes."""

from __future__ import annotations

import io
import marshal
import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from queue import SimpleQueue
from random import Random
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, WeakSet

import cloudpickle
import numpy as np
from numba.core.dispatcher import Dispatcher

from gaworkbench._checks import check_count

MAX_DEATHS = 3  # A function that has killed so many workers is not tried again.
_CACHED_FUNCTION: Any = type(cache(len))
_LOCKS: dict[type, Any] = {type(threading.Lock()): threading.Lock, type(threading.RLock()): threading.RLock}
_GENERATORS = {np.random.Generator: np.random.default_rng, np.random.RandomState: np.random.RandomState, Random: Random}
# What Python notes on a module or a class, beside what its author wrote.
NOTES = {"__builtins__", "__cached__", "__loader__", "__spec__", "__warningregistry__", "__slotnames__"}
_REGISTRY_LOCK = threading.RLock()  # cloudpickle has one list of the modules to send by value.
_IS_COPY: WeakKeyDictionary[type, bool] = WeakKeyDictionary()
_SPECS: dict[str, object] = {}
_EMPTY_CACHES: WeakSet[Any] = WeakSet()


def is_own(name: object) -> bool:
    """Whether the module of this name is a source file of the user's, and not Python's, ours or a library's."""
    file = getattr(sys.modules.get(str(name)), "__file__", None)
    top = str(name).partition(".")[0]
    return isinstance(file, str) and top not in ("__main__", "gaworkbench") and _is_own_file(Path(file), top)


@cache
def _is_own_file(file: Path, top: str) -> bool:
    is_installed = {"site-packages", "dist-packages"} & set(file.parts) or top in sys.stdlib_module_names
    has_record = (any(folder.glob(f"{top}-*.dist-info/RECORD")) for folder in file.parents)  # pip install --target
    return file.suffix == ".py" and not is_installed and not any(has_record)


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle, with the user's modules sent by value, as a notebook's cells are."""

    def __init__(self, reseeds: bool = False) -> None:
        self.made_anew = _LOCKS | _GENERATORS if reseeds else _LOCKS
        self.file, self.undo = io.BytesIO(), ExitStack()
        super().__init__(self.file, protocol=4)

    def dumps(self, value: object) -> bytes:
        with _REGISTRY_LOCK, self.undo:
            self.dump(value)
        return self.file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        if type(value) in self.made_anew:
            return self.made_anew[type(value)], ()
        if isinstance(value, CodeType):  # cloudpickle would drop its file's name, which a traceback needs.
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, ModuleType) and is_own(value.__name__):
            return ModuleType, (value.__name__,), without(vars(value), NOTES)
        if not isinstance(value, (FunctionType, type, TypeVar, Dispatcher, _CACHED_FUNCTION)):
            return NotImplemented
        home, name = value.__module__, getattr(value, "__name__", "")
        if is_own(home) and home not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[home])
            self.undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[home])
        if home != "__main__" and not is_own(home) and getattr(sys.modules.get(home), name, None) is value:
            return name  # By name, so that a kernel comes from numba's cache.
        if isinstance(value, _CACHED_FUNCTION):
            if not value.cache_info().currsize:
                _EMPTY_CACHES.add(value)
            return _cached, (value.__wrapped__, value.cache_parameters())
        parts = super().reducer_override(value)
        if isinstance(value, type) and parts is not NotImplemented and len(parts) == 6:
            _IS_COPY.setdefault(value, False)
            return *parts[:5], partial(_fill_copy, parts[5])
        return parts


def without(members: Any, names: set[str]) -> dict[str, Any]:
    return {name: member for name, member in members.items() if name not in names}


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)


def restore_caches() -> None:
    """Empty the user's `functools` caches that were empty when packed, so that a probe leaves no answer behind."""
    while _EMPTY_CACHES:
        _EMPTY_CACHES.pop().cache_clear()


def _fill_copy(fill: Any, kind: type, state: Any) -> None:
    """When a class comes home, cloudpickle would replace its methods by copies that are cut off from their globals."""
    if _IS_COPY.setdefault(kind, True):
        fill(kind, state)


def pack(value: object, reseeds: bool = False) -> bytes:
    """A pickle of the value, with the user's code and data behind it as they are in memory.

    Copies of a simulator's own random generator would all draw the same numbers, so with `reseeds` each starts afresh.
    """
    return Pickler(reseeds).dumps(value)


class pool(Executor):  # In lower case, as context managers are in the standard library.
    """An executor on that many local processes (one for each core by default), or on the given executor.

    It packs each call, so any executor can run a function from a notebook, and a script needs no `__main__` guard.
    Leaving its `with` block gives up what is unfinished. Idle local processes are kept for the next pool, until the
    folder, the environment or a module changes.
    """

    def __init__(self, workers: int | Executor | None = None) -> None:
        self.executor: Any = workers if isinstance(workers, Executor) else _local(workers)
        self.is_local, self.futures = self.executor is not workers, WeakSet[Future[Any]]()

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        try:
            return self.send(_call, pack(partial(function, *arguments, **options), reseeds=True))
        except (TypeError, pickle.PicklingError) as error:
            raise ValueError(f"Workers cannot be sent this work: {error}. Open it inside the cost.") from error

    def send(self, function: Callable[..., Any], argument: object) -> Future[Any]:
        """Submit a call as it is. A broken executor gives a failed future, so that the others still come back."""
        try:
            future: Future[Any] = self.executor.submit(function, argument)
        except RuntimeError as error:
            future = Future()
            future.set_exception(error)
        self.futures.add(future)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        futures = list(self.futures)
        if self.is_local and any(future.running() for future in futures):
            self.executor.shutdown(kill_workers=True)
        for future in futures:
            future.cancel()


def _call(packed: bytes) -> Any:
    return pickle.loads(packed)()


def in_batches(
    groups: Sequence[tuple[Callable[[Any], bytes], list[Any]]], executor: Executor | None, most: int
) -> Generator[dict[Any, Any], None, None]:
    """Yield {item: its answer, or an exception} as they come. A function gives a batch of its items' answers, packed.

    A task costs Dask 15 ms, so up to `most` items travel together. When a local process dies, the items that may have
    been under way are tried again, each alone.
    """
    cores = getattr(executor, "_max_workers", 32) if executor else os.cpu_count() or 1
    batches = []
    for function, items in groups:
        size = min(most, math.ceil(len(items) / (4 * cores)))
        batches += [(function, items[start : start + size]) for start in range(0, len(items), size)]
    rounds, deaths = [batches], Counter[Any]()
    while rounds:
        batches, lost = rounds.pop(0), []
        given_up = [item for function, batch in batches if deaths[function] >= MAX_DEATHS for item in batch]
        yield dict.fromkeys(given_up, BrokenExecutor(f"Not run: it had killed {MAX_DEATHS} workers."))
        batches = [each for each in batches if deaths[each[0]] < MAX_DEATHS]
        if not batches:
            continue
        with pool(executor) as workers:
            places, done = {workers.send(*each): place for place, each in enumerate(batches)}, SimpleQueue[Any]()
            for future in places:
                future.add_done_callback(done.put)
            while places:
                finished: dict[Any, Any] = {}
                for future in [done.get() for _ in range(done.qsize() or 1)]:
                    place, error = places.pop(future), future.exception()
                    function, batch = batches[place]
                    is_death = workers.is_local and isinstance(error, BrokenExecutor)
                    if is_death and len(batches) * len(batch) > 1:
                        lost.append(place)
                    else:
                        deaths[function] += is_death
                        answers = [error] * len(batch) if error else pickle.loads(future.result())
                        finished |= zip(batch, answers, strict=True)
                yield finished
        again = [batches[place] for place in sorted(lost)]
        rounds += [[(function, [item])] for function, batch in again[:cores] for item in batch]
        rounds += [again[cores:]] if again else []


def _local(workers: int | None) -> Executor:
    import loky

    specs = {name: getattr(module, "__spec__", None) for name, module in sys.modules.copy().items()}
    is_reloaded = any(_SPECS.get(name, spec) is not spec for name, spec in specs.items())
    _SPECS.update(specs)
    executor: Executor = loky.get_reusable_executor(
        loky.cpu_count() if workers is None else check_count("workers", workers),
        timeout=120,
        reuse=False if is_reloaded else "auto",
        initializer=_start_worker,
        initargs=(_lifeline()[0], Path.cwd(), list(sys.path), dict(os.environ)),  # loky restarts if these change.
    )
    return executor


@cache
def _lifeline() -> Any:
    """A pipe that nobody writes to. It closes when this process ends, however it ends."""
    return multiprocessing.Pipe(duplex=False)


def _start_worker(lifeline: Any, *surroundings: object) -> None:
    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends the workers.
    threading.Thread(target=end_with_parent, daemon=True).start()
