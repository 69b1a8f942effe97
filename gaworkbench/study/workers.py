"""What a worker is sent: a value, with all of the user's code and data behind it as they are in memory."""

from __future__ import annotations

import dataclasses
import dis
import hashlib
import io
import math
import os
import pickle
import secrets
import signal
import sys
import sysconfig
import time
import traceback
import warnings
import weakref
from collections import Counter, deque
from collections.abc import Callable, Generator, Hashable, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack, suppress
from functools import cache, cached_property, lru_cache
from importlib import import_module
from pathlib import Path
from time import perf_counter
from types import CodeType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

import cloudpickle
import loky
import numpy as np
from numba.core import event
from numba.core.dispatcher import Dispatcher

from gaworkbench._jit import one_thread
from gaworkbench._population import hypervolumes
from gaworkbench.ga import GA, Result, evolve

_LOADING = {"__builtins__", "__cached__", "__loader__", "__spec__", "__warningregistry__"}
_SENT_CLASSES: weakref.WeakValueDictionary[str, type] = weakref.WeakValueDictionary()
_SWEEPS_FROM_HERE: set[tuple[int, str]] = set()


class Packer(ExitStack):
    """For one sweep. Inside its block, cloudpickle sends the user's modules by value."""

    def __init__(self) -> None:
        super().__init__()
        self.sweep = secrets.token_hex(8)
        self.modules: dict[str, ModuleType] = {}
        self.left_behind: dict[int, tuple[str, str]] = {}
        _SWEEPS_FROM_HERE.add((os.getpid(), self.sweep))
        self.find_modules()

    def find_modules(self) -> None:
        for name, module in list(sys.modules.items()):
            if name not in self.modules and _is_users(name, module):
                self.modules[name] = module
                if name not in cloudpickle.list_registry_pickle_by_value():
                    cloudpickle.register_pickle_by_value(module)
                    self.callback(cloudpickle.unregister_pickle_by_value, module)

    def pack(self, what: str, value: object) -> bytes:
        searched: set[str] = set()
        while True:
            try:
                packed = (parcel := Parcel(self)).packed(value)
                break
            except Exception as error:
                if not (suspects := parcel.homes - searched):
                    advice = "Keep files and locks out of it."
                    raise ValueError(f"{what} cannot be sent to a worker: {error}. {advice}") from error
            searched |= suspects
            self._leave_behind(suspects)
        for place in parcel.lacks:
            warnings.warn(f"{'.'.join(place)} cannot be sent, so workers import it from its file.", stacklevel=1)
        return packed

    def _leave_behind(self, modules: set[str]) -> None:
        """A module's lock or connection cannot travel, so a worker has to import its own."""
        members = [(name, *member) for name in sorted(modules) for member in vars(self.modules[name]).items()]
        for module, name, member in sorted(members, key=lambda each: callable(each[2])):
            try:
                Parcel(self).packed(None if name in _LOADING or isinstance(member, ModuleType) else member)
            except Exception:
                self.left_behind[id(member)] = module, name


class Parcel(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles a value, and then the modules that its functions import as they run."""

    def __init__(self, packer: Packer) -> None:
        self.file, self.packer, self.sweep, self.imports = io.BytesIO(), packer, packer.sweep, list[str]()
        self.homes: set[str] = set()  # The user's modules that it has met.
        self.lacks: set[tuple[str, str]] = set()  # Their members that it has left behind.
        super().__init__(self.file, protocol=4)

    def packed(self, value: object) -> bytes:
        self.dump((self.sweep, value))
        for name in self.imports:  # The list grows meanwhile.
            self.dump(self.packer.modules[name])
        self.dump(None)
        return self.file.getvalue()

    def label(self, value: object) -> str:
        """cloudpickle and numba name a class or a kernel for good, so a worker would keep an earlier sweep's."""
        return f"{self.sweep}:{id(value)}"

    def reducer_override(self, value: Any) -> Any:
        modules = self.packer.modules
        if place := self.packer.left_behind.get(id(value)):
            self.lacks.add(place)
            return _imported, (*place, self.packer.sweep)  # The sweep's name keeps a store from reusing its runs.
        if isinstance(value, FunctionType | type) and value.__module__ in modules:
            self.homes.add(value.__module__)
        if isinstance(value, ModuleType) and modules.get(value.__name__) is value:
            self.homes.add(value.__name__)
            return _module, (self.sweep, value.__name__), {k: v for k, v in vars(value).items() if k not in _LOADING}
        if isinstance(value, FunctionType) and (home := modules.get(value.__globals__.get("__name__", ""))):
            self.globals_ref.setdefault(id(vars(home)), _Globals(self.sweep, home.__name__, home.__package__))
            if {"globals", "eval"} & set(value.__code__.co_names) and home.__name__ not in self.imports:
                self.imports.append(home.__name__)
        if isinstance(value, CodeType):
            self._follow_imports(value)
        if isinstance(value, Dispatcher | type(_module)):  # Compiled by numba, or under functools.cache.
            return self._decorated(value)
        if isinstance(value, cached_property):
            return cached_property, (value.func,), {"attrname": value.attrname}
        kind: Any = type(value)
        if caches := _caches(kind):
            reduced: list[Any] = [*value.__reduce_ex__(4), None]
            make, arguments, state, *rest = reduced
            if isinstance(state, dict):
                return make, arguments, {name: part for name, part in state.items() if name not in caches}, *rest
        parts = super().reducer_override(value)
        if isinstance(value, type) and parts is not NotImplemented and len(parts) > 2:
            _SENT_CLASSES[self.label(value)] = value
            return parts[0], (*parts[1][:-2], self.label(value), None), *parts[2:]
        return parts

    def _follow_imports(self, code: CodeType) -> None:
        """Take along each of the user's modules that the code names, in an import or in a string."""
        named = [each.argval for each in dis.get_instructions(code) if each.opname == "IMPORT_NAME"]
        for name in (name for name in named if name not in sys.modules):
            with suppress(ImportError, ValueError):
                import_module(name)
                self.packer.find_modules()
        words = {word for text in (*named, *code.co_consts) if isinstance(text, str) for word in text.split(".")}
        words |= set(code.co_names if named else ())
        found = [name for name in sorted(self.packer.modules) if name.rpartition(".")[2] in words]
        self.imports += [name for name in found if name not in self.imports]

    def _decorated(self, value: Any) -> Any:
        home = value.__module__
        if home in sys.modules and home not in (*self.packer.modules, "__main__") and "<" not in value.__qualname__:
            return value.__qualname__
        if hasattr(value, "py_func"):
            return _kernel, (type(value), value._reduce_states() | {"uuid": self.label(value)})
        return _cached, (value.__wrapped__, value.cache_parameters())


def unpack(parcel: bytes) -> Any:
    loader = pickle.Unpickler(io.BytesIO(parcel))
    sweep, value = loader.load()
    imports = {module.__name__: module for module in iter(loader.load, None)}
    if (os.getpid(), sweep) not in _SWEEPS_FROM_HERE:  # A thread of the caller imports the originals.
        sys.modules.update(imports)
    return value


class Reply(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles a worker's answers, in which a copy of the user's class stands for the original."""

    def reducer_override(self, value: Any) -> Any:
        parts = super().reducer_override(value)
        is_copy = isinstance(value, type) and parts is not NotImplemented and len(parts) > 2 and ":" in parts[1][-2]
        return (_original, (parts[1][-2],)) if is_copy else parts


def _is_users(name: str, module: object) -> bool:
    names = vars(module) if isinstance(module, ModuleType) else {}  # getattr would wake a lazy module.
    if names.get("__name__") != name or name.partition(".")[0] in ("__main__", "gaworkbench"):
        return False
    place = names.get("__file__") or next(iter(names.get("__path__", ())), None)
    return isinstance(place, str) and _is_users_place(place)


@cache
def _is_users_place(place: str) -> bool:
    if "-packages" in place or place.startswith(sysconfig.get_path("stdlib")) or place.endswith((".so", ".pyd")):
        return False
    return not any(any(folder.glob("*.dist-info")) for folder in Path(place).parents if str(folder) in sys.path)


@lru_cache(maxsize=256)
def _caches(kind: type) -> set[str]:
    """What a graph or one of our problems has worked out for itself, which a worker can do again."""
    bases = [base for base in kind.__mro__ if str(base.__module__).startswith(("gaworkbench.", "networkx."))]
    names = {name for base in bases for name, member in vars(base).items() if isinstance(member, cached_property)}
    return names and names | {"__networkx_cache__"}


# What a pickle calls on the worker.


class _Globals(NamedTuple):
    """A module and its functions share one namespace there, as they do here."""

    sweep: str
    name: str
    package: str | None

    def __reduce__(self) -> Any:
        return _namespace, tuple(self)


@lru_cache(maxsize=1024)
def _module(sweep: str, name: str) -> ModuleType:
    return ModuleType(name)


def _namespace(sweep: str, name: str, package: str | None) -> dict[str, Any]:
    _module(sweep, name).__package__ = package
    return vars(_module(sweep, name))


def _imported(module: str, name: str, sweep: str) -> Any:
    return getattr(import_module(module), name)


def _kernel(kind: Any, parts: dict[str, Any]) -> Any:
    return kind._rebuild(**parts)


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)


def _original(label: str) -> type:
    return _SENT_CLASSES[label]


# A digest of the parcel that a worker would get, less what differs between two processes of one program.

# The package's solvers as they were when imported. A worker imports them for itself, and must have the same.
_SOLVERS = [
    file for file in Path(__file__).parents[1].rglob("*.py") if file.parent.name not in ("labs", "plot", "reports")
]
EDITION = hashlib.blake2b("".join(file.read_text(encoding="utf-8") for file in sorted(_SOLVERS)).encode()).hexdigest()


def fingerprint(packer: Packer, value: object) -> str:
    return hashlib.blake2b(_Canonical(packer).packed((EDITION, value)), digest_size=16).hexdigest()


class _Canonical(Parcel):
    def __init__(self, packer: Packer) -> None:
        super().__init__(packer)
        self.sweep, self.texts = "", dict[str | bytes, str | bytes]()

    def label(self, value: object) -> str:
        return ""

    def persistent_id(self, value: Any) -> Any:
        """What stands in the digest for a value whose pickle varies; None for any other."""
        kind = type(value)
        if kind is str or kind is bytes:  # A pickle shows whether two equal strings are one object.
            return self.texts.setdefault(value, value)
        if kind is set or kind is frozenset:
            return [kind.__name__, sorted(value, key=repr)]
        if isinstance(value, Path):
            return ["Path", str(value), value.read_bytes() if value.is_file() else None]
        return ["TypeVar", value.__name__] if kind is TypeVar else None

    def reducer_override(self, value: Any) -> Any:
        parts = super().reducer_override(value)
        if isinstance(value, CodeType):  # A cell's file is named after the kernel's process.
            return self.dispatch_table[CodeType](value.replace(co_filename="", co_firstlineno=1, co_linetable=b""))
        if isinstance(parts, tuple) and isinstance(value, FunctionType):
            parts[2][1].pop("_cloudpickle_submodules", None)  # Those of a library that happen to be imported.
        if isinstance(parts, tuple) and isinstance(value, type) and len(parts) > 2:
            parts[2][0].pop("__slotnames__", None)  # pickle's own note on a class.
        return parts


# One run of a recipe or a rival, as a row of a sweep's table.

if TYPE_CHECKING:
    import pandas as pd

Row: TypeAlias = dict[str, Any]
Measure: TypeAlias = Callable[[Any], Mapping[str, Any]]
Rival: TypeAlias = Callable[[Any, np.random.Generator], Any]

COLUMNS = ("cost", "evaluations", "generations", "seconds", "first_cost", "found_at", "stop_reason")
NAMES = ("problem", "recipe", "repeat", "seed")


class Answer(NamedTuple):
    """What `measure` is given of a function's run, under the names that a Result has."""

    problem: Any
    seed: int
    best: Any
    cost: float
    evaluations: float
    seconds: float
    generations: int = 0
    stop_reason: str = "returned"
    archive: None = None

    @property
    def improvements(self) -> list[tuple[int, float, float]]:
        return [(0, self.evaluations, self.cost)]


def trace(result: Result | Answer) -> dict[str, Any]:
    """A `measure` that keeps each run's improvements, as [generation, evaluations, cost], in a column `trace`.

    `trace_seconds` has the time of each.
    """
    steps = result.improvements
    times = [result.seconds] if isinstance(result, Answer) else [result.elapsed[step[0]] for step in steps]
    return {"trace": [list(step) for step in steps], "trace_seconds": times}


def one_row(problem: Any, recipe: GA | Rival, seed: int, measure: Measure | None) -> Row:
    """Run and measure. The time that numba takes to compile or load kernels is left out."""
    compiling = [0.0]
    with event.install_timer("numba:compiler_lock", compiling.append):
        result = evolve(problem, recipe, seed=seed) if isinstance(recipe, GA) else _answer(problem, recipe, seed)
    steps, seconds = result.improvements, max(0.0, result.seconds - sum(compiling))
    values = result.cost, result.evaluations, result.generations, seconds, steps[0][2], steps[-1][1], result.stop_reason
    row: Row = dict(zip(COLUMNS, values, strict=True))
    if result.archive is not None and len(costs := result.archive.costs):
        row["archive_size"] = len(costs)
        row |= {"front": costs.tolist()} if costs.ndim == 2 else {"archive_mean": float(costs.mean())}
    extra = measure(result) if measure else {}
    if not isinstance(extra, Mapping) or extra.keys() & {*NAMES, *COLUMNS}:
        raise ValueError(f"measure returns a dict of new columns, not among {[*NAMES, *COLUMNS]}.")
    row |= extra
    if "trace_seconds" in row:
        row["trace_seconds"] = [max(0.0, each - sum(compiling)) for each in row["trace_seconds"]]
    return row


def with_hypervolumes(runs: pd.DataFrame) -> pd.DataFrame:
    """Measure every Pareto front of a problem up to one point, just beyond the worst of them, so that they compare."""
    if {"front", "archive_size"} <= set(runs) and "hypervolume" not in runs:
        for _, fronts in runs.dropna(subset="front").groupby("problem", sort=False)["front"]:
            runs.loc[fronts.index, "hypervolume"] = hypervolumes(list(fronts))
    return runs


def _answer(problem: Any, rival: Rival, seed: int) -> Result | Answer:
    rng = np.random.default_rng(seed)
    began = perf_counter()
    best = rival(problem, rng)
    seconds = perf_counter() - began
    if not hasattr(best, "cost"):
        raise ValueError(f"A rival returns something with a .cost, such as a route, but gave {best!r:.60}.")
    if isinstance(best, Result):
        return dataclasses.replace(best, seconds=seconds)
    return Answer(problem, seed, best, float(best.cost), getattr(best, "evaluations", math.nan), seconds)


# Sending runs to an executor in batches, and running them there.

BATCH_SECONDS = 0.2  # Ten times what Dask spends on a task, and little to lose in a crash.
CLUSTER_BATCHES = 256  # Batches in flight on an executor that does not tell its size.
MAX_DEATHS = 3  # A recipe that has killed so many workers on one problem is not tried on it again.


class Job(NamedTuple):
    """One run, by the names of its problem and recipe."""

    problem: Hashable
    recipe: Hashable
    repeat: int
    seed: int


Outcome: TypeAlias = dict[Job, Row | str]  # A finished run's row, or a failed one's traceback.


def run_jobs(
    jobs: list[Job], problems: Mapping[Any, bytes], recipes: Mapping[Any, bytes], executor: Executor | None, ours: str
) -> Generator[Outcome, None, None]:
    """Yield the outcome of each batch as it finishes. `ours` is the edition that workers must have, if any."""
    waiting, suspects = deque(jobs), deque[Job]()  # Suspects were under way when a worker died, and run again alone.
    running: dict[Future[bytes], list[Job]] = {}
    alone: set[Job] = set()
    pace, deaths = dict[Any, float](), Counter[Any]()
    try:
        while waiting or suspects or running:
            if not running:
                pool = executor or _local_pool()
            in_flight = 1 if alone else 2 * getattr(pool, "_max_workers", CLUSTER_BATCHES // 2)
            while (suspects or waiting) and len(running) < in_flight:
                batch = [suspects.popleft()] if suspects else _next_batch(waiting, pace, in_flight)
                if deaths[batch[0][:2]] >= MAX_DEATHS:
                    yield dict.fromkeys(batch, f"Not run: it had killed {MAX_DEATHS} workers.")
                    continue
                work = problems[batch[0].problem], (recipes[batch[0].recipe], ours), [job.seed for job in batch]
                running[_submit(pool, *work)] = batch
            # Polling, because Windows cannot interrupt a wait without end.
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                batch = running.pop(future)
                if executor is None and isinstance(future.exception(), BrokenExecutor):
                    if batch[0] not in alone:
                        suspects += batch
                        alone.update(batch)
                        continue
                    deaths[batch[0][:2]] += 1
                seconds, answers = _collect(future, len(batch))
                pace[batch[0][:2]] = seconds / len(batch)
                yield dict(zip(batch, answers, strict=True))
            alone = alone if suspects or running else set()
    finally:
        if running and executor is None:
            pool.shutdown(kill_workers=True)  # type: ignore[call-arg]
        else:
            for future in running:
                future.cancel()


def _next_batch(waiting: deque[Job], pace: dict[Any, float], in_flight: int) -> list[Job]:
    """Repeats of one problem and recipe: one if their pace is unknown, and few when the end is near."""
    pair = waiting[0][:2]
    size = min(BATCH_SECONDS / max(pace.get(pair, BATCH_SECONDS), 1e-6), max(8, len(waiting) / in_flight))
    batch = [waiting.popleft()]
    while waiting and waiting[0][:2] == pair and len(batch) + 1 <= size:
        batch.append(waiting.popleft())
    return batch


def _submit(pool: Executor, *work: Any) -> Future[bytes]:
    try:
        return pool.submit(_run_batch, *work)
    except RuntimeError as error:  # The pool is broken or shut down; the runs that did finish must still come back.
        refused: Future[bytes] = Future()
        refused.set_exception(error)
        return refused


def _collect(future: Future[bytes], count: int) -> Any:
    try:
        return pickle.loads(future.result())
    except Exception as error:  # A worker died, or the answer was lost on the way.
        return 0.0, [f"{type(error).__name__}: {error}"] * count


def _run_batch(problem: bytes, recipe_and_edition: tuple[bytes, str], seeds: list[int]) -> bytes:
    began, (packed_recipe, theirs) = time.perf_counter(), recipe_and_edition
    if theirs and theirs != EDITION:
        raise ValueError("The worker runs another edition of gaworkbench. Restart the kernel, and any cluster.")
    answers: list[Row | str] = []
    for seed in seeds:
        try:
            recipe, measure = unpack(packed_recipe)  # A fresh copy, so that no state leaks from run to run.
            with one_thread():
                answers.append(one_row(_unpack_problem(problem), recipe, seed, measure))
        except (Exception, SystemExit):
            answers.append(traceback.format_exc())
    Reply(reply := io.BytesIO()).dump((time.perf_counter() - began, answers))
    return reply.getvalue()


_unpack_problem = lru_cache(maxsize=1)(unpack)


def _local_pool() -> Executor:
    """A process for each core, kept until the folder or the environment changes. loky needs no `__main__` guard."""
    surroundings = Path.cwd(), list(sys.path), dict(os.environ)
    pool: Executor = loky.get_reusable_executor(timeout=120, initializer=_start_worker, initargs=surroundings)
    return pool


def _start_worker(*surroundings: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends the workers.
