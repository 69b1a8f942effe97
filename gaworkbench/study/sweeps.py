"""Problems x recipes x repeats, as one table.

A sweep gives the rows that plain calls would give now. Runs are deterministic, so the calling process repeats a
little of the work (a probe) and compares. A stored row that differs is run again, and where a worker's differs, the
calling process makes those runs itself.
"""

from __future__ import annotations

import math
import os
import pickle
import platform
import secrets
import sys
import traceback
import warnings
import zlib
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import lru_cache, partial
from itertools import groupby, islice, product
from time import perf_counter
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numba.core import event

from gaworkbench._checks import check_count, check_seed, describe, requests
from gaworkbench._files import FilePath
from gaworkbench._fingerprints import Inputs, fingerprint
from gaworkbench._jit import one_thread
from gaworkbench._population import hypervolumes
from gaworkbench._result import Result
from gaworkbench._workers import in_batches, pack, restore_caches
from gaworkbench.ga import GA, generations
from gaworkbench.study.store import CHECKS, Store, packages

if TYPE_CHECKING:
    import pandas as pd

Row: TypeAlias = dict[str, Any]
Measure: TypeAlias = Callable[[Any], Mapping[str, Any]] | None
Recipe: TypeAlias = GA | Callable[[Any, np.random.Generator], Any]

COLUMNS = ("cost", "evaluations", "generations", "seconds", "first_cost", "found_at", "stop_reason")
TIMINGS = {"seconds", "trace_seconds"}
FIRST_STEPS = 2  # The generations that a probe compares.
START_UP_SECONDS = 5  # A shorter run that had to import something is made again, so that its time is its own.
# A recipe is probed on problem after problem for so long, and a GA on at least so many. The rest are taken to agree.
PROBE_SECONDS, PROBED_PROBLEMS = 0.2, 10


class Job(NamedTuple):
    """One run, by the names of its problem and recipe."""

    problem: Hashable
    recipe: Hashable
    repeat: int
    seed: int


class SweepError(RuntimeError):
    """Some runs raised. `runs` is the table of all the others, and `failures` has a row for each that did."""

    runs: pd.DataFrame
    failures: pd.DataFrame


class Variants(dict[str, Any]):
    """Named problems or recipes that remember the settings they were made from."""

    settings: dict[str, Row]


def recipe_grid(recipe: GA | Mapping[Any, GA], **choices: Iterable[Any]) -> dict[str, GA]:
    """Return a named recipe for each combination of choices. A sweep over them has a column for each choice.

    The choices of a part are a list, or a dict that names them. A dict of recipes adds the column `reading`.

    >>> from gaworkbench import routes
    >>> list(recipe_grid(routes.PAPER, population=[20, 80], mutation_rate=[0.01]))
    ['population=20, mutation_rate=0.01', 'population=80, mutation_rate=0.01']
    """
    if isinstance(recipe, GA):
        return _variants(recipe.replace, choices)
    return _variants(lambda reading, **parts: reading.replace(**parts), {"reading": recipe} | choices)


def problem_grid(make: Callable[..., Any], bases: Iterable[Any], **choices: Iterable[Any]) -> dict[str, Any]:
    """Return a named problem `make(base, **choice)` for each base and each combination of choices.

    The bases are a dict of problems, for `dataclasses.replace`, or such things as seeds. A sweep has a column for each
    choice and one for `base_problem`. The variants of one base meet the same seeds, and are compared in pairs.
    """
    return _variants(lambda base_problem, **parts: make(base_problem, **parts), {"base_problem": bases} | choices)


def _variants(make: Callable[..., Any], choices: Mapping[str, Any]) -> Variants:
    named = []
    for part, values in choices.items():
        if not isinstance(values, Iterable):
            raise ValueError(f"{part} takes a list of values here, such as {part}=[{values!r}].")
        named.append(values.items() if isinstance(values, Mapping) else [(_label(each), each) for each in values])
    grid = Variants()
    grid.settings = {}
    for combination in product(*named):
        labels, values = ({part: each[n] for part, each in zip(choices, combination, strict=True)} for n in (0, 1))
        name = ", ".join(f"{part}={label}" for part, label in labels.items())
        if name in grid:
            raise ValueError(f"Two of the grid would be named {name!r}. Give each value once, or name them in a dict.")
        grid[name], grid.settings[name] = make(**values), labels
    return grid


def _label(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float | str | None) else describe(value)


def sweep(
    problems: Mapping[Any, Any],
    recipes: Mapping[Any, Recipe],
    repeats: int = 30,
    seed: int = 0,
    executor: Executor | None = None,
    store: FilePath | None = None,
    *,
    measure: Measure = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Run every recipe on every problem `repeats` times, and return a row for each run.

    Parameters
    ----------
    problems, recipes : dict
        By name. In place of a recipe, a rival may be any function `(problem, rng)` whose answer has a `.cost`, and
        `.evaluations` if it counts them. It may also return a dict of "cost" and further columns.
    seed : int
        A run's own seed follows from this, its problem's name and its repeat, so the recipes meet the same seeds.
    executor : concurrent.futures.Executor, optional
        By default, a process on each local core. The rows do not depend on it, timings aside.
    store : path, optional
        A SQLite file that takes runs as they finish. The same call again runs only what is missing or has changed.
    measure : (Result) -> dict, optional
        More columns for a run, worked out on the worker.

    Returns
    -------
    DataFrame
        problem, recipe, repeat, seed, cost, evaluations, generations, seconds, first_cost (the best of generation
        0), found_at (the evaluations spent when the best was found) and stop_reason. Runs with an archive add
        archive_size, and archive_mean or the Pareto `front` with its `hypervolume`.

    Raises
    ------
    SweepError
        If some runs raised, once all the others have finished.
    """
    import pandas as pd
    from tqdm import tqdm  # The text bar: the widget bar would be a blank in a report.

    _check(problems, recipes, executor)
    repeats, seed = check_count("repeats", repeats), check_seed(seed)
    of_problem, of_recipe = (getattr(each, "settings", {}) for each in (problems, recipes))
    numbers = {name: seeds(seed, of_problem.get(name, {}).get("base_problem", name), repeats) for name in problems}
    jobs = [Job(p, r, repeat, numbers[p][repeat]) for p, r, repeat in product(problems, recipes, range(repeats))]
    work, outcomes = _Sweep(problems, recipes, measure), dict[Job, Any]()
    with ExitStack() as cleanup:
        cleanup.callback(restore_caches)
        if store is not None:
            saved = cleanup.enter_context(closing(Store(store)))
            outcomes = work.stored(jobs, saved)
            cleanup.callback(work.remember_fingerprints)
        stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr  # In a notebook stderr is red, like an error.
        bar = tqdm(desc="sweep", total=len(jobs), initial=len(outcomes), leave=False, file=stream, disable=not progress)
        cleanup.enter_context(bar)
        missing = [job for job in jobs if job not in outcomes]
        for finished in cleanup.enter_context(closing(work.run(missing, executor))):
            outcomes |= finished
            if store is not None:
                saved.add((work.keys[job[:2]], job, row) for job, row in finished.items() if isinstance(row, dict))
            bar.update(len(finished))
    rows = {job: outcomes[job] for job in jobs if isinstance(outcomes[job], dict)}
    runs = table({job: row | of_problem.get(job[0], {}) | of_recipe.get(job[1], {}) for job, row in rows.items()})
    if failed := [job for job in jobs if job not in rows]:
        error = SweepError(
            f"{len(failed)} of {len(jobs)} runs failed; this error's .runs holds the others and its .failures lists "
            f"these. The first was problem {failed[0].problem!r}, recipe {failed[0].recipe!r}, "
            f"seed {failed[0].seed}:\n\n{outcomes[failed[0]]}"
        )
        error.runs, error.failures = runs, pd.DataFrame(job._asdict() | {"error": str(outcomes[job])} for job in failed)
        raise error
    return runs


def _check(problems: object, recipes: Mapping[Any, object], executor: object) -> None:
    for name, given in ("problems", problems), ("recipes", recipes):
        if not isinstance(given, Mapping) or not given:
            raise ValueError(f"{name} is a dict that names one or more, such as {{'mine': my_{name[:-1]}}}.")
    for name, recipe in recipes.items():
        role = f"recipes[{name!r}]"
        if not isinstance(recipe, GA) and (not callable(recipe) or requests(role, recipe, ("problem", "rng"))):
            raise ValueError(f"{role} is neither a gw.GA nor a function of (problem, rng).")
    if executor is not None and not isinstance(executor, Executor):
        raise ValueError("executor is a concurrent.futures.Executor. For Dask, pass client.get_executor(pure=False).")


def seeds(seed: int, problem: Hashable, repeats: int) -> list[int]:
    """The seeds of a sweep's runs on the problem of this name."""
    sequence = np.random.SeedSequence(seed, spawn_key=[zlib.crc32(str(problem).encode())])
    first = int(sequence.generate_state(1)[0])
    return [first + repeat for repeat in range(repeats)]  # Distinct for certain; the generator scrambles them.


def table(rows: Mapping[Job, Row]) -> pd.DataFrame:
    """The table of these runs. A problem's Pareto fronts are all measured up to one point, so that they compare."""
    import pandas as pd

    records = [job._asdict() | row for job, row in rows.items()]
    runs = pd.DataFrame(records, columns=None if rows else Job._fields + COLUMNS)
    if {"front", "archive_size"} <= set(runs) and "hypervolume" not in runs:
        for _, fronts in runs.dropna(subset="front").groupby("problem", sort=False)["front"]:
            runs.loc[fronts.index, "hypervolume"] = hypervolumes(list(fronts))
    return runs.drop(columns=CHECKS, errors="ignore")


# One run, as a row.


def trace(result: Any) -> Row:
    """A `measure` that keeps each run's improvements, as [generation, evaluations, cost], in a column `trace`.

    `trace_seconds` has the time of each.
    """
    steps = result.improvements
    return {"trace": list(map(list, steps)), "trace_seconds": [result.elapsed[step[0]] for step in steps]}


def row_of(result: Any, measure: Measure = None) -> Row:
    """The columns of a finished run."""
    steps = result.improvements
    values = result.cost, result.evaluations, result.generations, result.seconds, steps[0][2], steps[-1][1]
    row = dict(zip(COLUMNS, (*values, result.stop_reason), strict=True))
    if result.archive is not None and len(result.archive.costs):
        costs = result.archive.costs
        row["archive_size"] = len(costs)
        row |= {"front": costs.tolist()} if costs.ndim == 2 else {"archive_mean": float(costs.mean())}
    extra = measure(result) if measure else {}
    if not isinstance(extra, Mapping) or extra.keys() & {*Job._fields, *COLUMNS}:
        raise ValueError(f"measure returns a dict of new columns, not among {[*Job._fields, *COLUMNS]}.")
    return row | dict(extra)


def one_row(problem: Any, recipe: Recipe, seed: int, measure: Measure = None) -> Row:
    """Run and measure. The time that numba takes to compile or load kernels is left out."""
    compiling, first_steps = [0.0], []
    with event.install_timer("numba:compiler_lock", compiling.append):
        began = perf_counter()
        if isinstance(recipe, GA):
            for result in generations(problem, recipe, seed=seed):
                if result.number < FIRST_STEPS:
                    first_steps.append(_step(result))
        else:
            answer = recipe(problem, np.random.default_rng(seed))
        seconds = perf_counter() - began
    row = row_of(result, measure) if isinstance(recipe, GA) else _rivals_row(problem, seed, answer, seconds, measure)
    row["seconds"] = max(0.0, row["seconds"] - sum(compiling))
    if "trace_seconds" in row:
        row["trace_seconds"] = [max(0.0, each - sum(compiling)) for each in row["trace_seconds"]]
    return row | {CHECKS: {"first_steps": first_steps}}


def _step(result: Result) -> list[int]:
    """Single precision, as the last digits of a cost may differ between the machines of a cluster."""
    return [result.evaluations, zlib.crc32(result.population.costs.clip(-1e38, 1e38).astype(np.float32).tobytes())]


def _rivals_row(problem: Any, seed: int, answer: Any, seconds: float, measure: Measure) -> Row:
    """`measure` is given a function's answer under the names that a Result has."""
    if isinstance(answer, Result):
        return row_of(answer, measure) | {"seconds": seconds}
    columns = dict(answer) if isinstance(answer, Mapping) else {}
    best = SimpleNamespace(**columns) if columns else answer
    if not hasattr(best, "cost"):
        raise ValueError(f"A rival returns something with a .cost, such as a route, or a dict, but gave {best!r:.60}.")
    cost, evaluations = float(best.cost), getattr(best, "evaluations", math.nan)
    result = SimpleNamespace(
        problem=problem,
        seed=seed,
        best=best,
        cost=cost,
        evaluations=evaluations,
        generations=0,
        seconds=seconds,
        elapsed=[seconds],
        improvements=[(0, evaluations, cost)],
        stop_reason="returned",
        archive=None,
    )
    return row_of(result, measure) | {name: value for name, value in columns.items() if name not in Job._fields}


def _attempt(problem: Any, recipe: Recipe, seed: int, measure: Measure, is_stored: bool = False) -> Row | str:
    """A row or a traceback. For a store, the row says which files and modules the run used."""
    inputs, modules = Inputs() if is_stored else None, len(sys.modules)
    run = partial(inputs.watch, one_row) if inputs else one_row
    try:
        with one_thread():
            row: Row = run(problem, recipe, seed, measure)
            if len(sys.modules) > modules and row["seconds"] < START_UP_SECONDS:
                row = run(problem, recipe, seed, measure)
    except (Exception, SystemExit):
        return traceback.format_exc()
    if inputs:
        row[CHECKS] |= {"files": inputs.files(), "modules": packages(len(sys.modules))}
    return row


def _run_batch(problem: tuple[str, bytes], recipe: bytes, is_stored: bool, jobs: list[Job]) -> bytes:
    """On a worker. Each run has a fresh copy of the recipe, so that no state leaks from one to the next."""
    copies = ((job.seed, pickle.loads(recipe)) for job in jobs)
    return pack([_attempt(_load_problem(*problem), copy, seed, measure, is_stored) for seed, (copy, measure) in copies])


@lru_cache(maxsize=1)
def _load_problem(sweep: str, packed: bytes) -> Any:
    return pickle.loads(packed)


# Deciding where each row comes from: the store, a worker or this process.

# A probe is a plain call, and may fill a dict of the user's. The fingerprints that came of that, with what they were.
_BEFORE_PROBES: dict[str, str] = {}


class _Sweep:
    def __init__(self, problems: Mapping[Any, Any], recipes: Mapping[Any, Recipe], measure: Measure) -> None:
        self.problems, self.recipes, self.measure = problems, recipes, measure
        self.verdicts: dict[Any, dict[Any, bool]] = defaultdict(dict)
        self.spent: dict[Any, float] = defaultdict(float)
        self.keys: dict[Any, str] = {}  # With a store: the fingerprint of each problem and recipe.

    def fingerprints(self) -> dict[Any, str]:
        problems = {name: _fingerprint((str(name), each)) for name, each in self.problems.items()}
        recipes = {name: _fingerprint((str(name), each, self.measure)) for name, each in self.recipes.items()}
        return {(p, r): f"{problems[p]}-{recipes[r]}" for p, r in product(problems, recipes)}

    def remember_fingerprints(self) -> None:
        _BEFORE_PROBES.update({key: self.keys[pair] for pair, key in self.fingerprints().items()})

    def stored(self, jobs: list[Job], store: Store) -> dict[Job, Row]:
        """The store's rows that still hold."""
        self.keys = {pair: _BEFORE_PROBES.get(key, key) for pair, key in self.fingerprints().items()}
        rows: dict[Job, Row] = {}
        for pair, repeats in groupby(jobs, lambda job: job[:2]):
            found = store.find(self.keys[pair])
            ours = {job: found[job.seed] for job in repeats if job.seed in found}
            if all(self.agrees(store, job, row) for job, row in ours.items()):
                rows |= ours
            else:
                store.retire(self.keys[pair])
        return rows

    def run(self, jobs: list[Job], executor: Executor | None) -> Generator[dict[Job, Any], None, None]:
        """Yield rows and errors as they come. What the workers cannot do as we would is done here, at the end."""
        problems = {name: _packed(self.problems[name]) for name in {job.problem for job in jobs}}
        recipes = {name: _packed((self.recipes[name], self.measure)) for name in {job.recipe for job in jobs}}
        name, is_stored, left = secrets.token_hex(8), bool(self.keys), dict.fromkeys(jobs)
        groups = [
            (partial(_run_batch, (name, problems[p]), recipes[r], is_stored), list(repeats))
            for (p, r), repeats in groupby(jobs, lambda job: job[:2])
            if problems[p] and recipes[r]
        ]
        is_here = isinstance(executor, ThreadPoolExecutor)
        # A store takes each run as soon as it ends. A run that ended its worker is not tried in this process.
        with closing(in_batches(groups, executor, most=1 if is_stored else 32)) as outcomes:
            for finished in outcomes:
                sound = {
                    job: row
                    for job, row in finished.items()
                    if isinstance(row, (Exception, dict) if is_here else Exception) or self.agrees(type(row), job, row)
                }
                for job in sound:
                    del left[job]
                yield sound
        if left:
            warnings.warn(
                f"Workers cannot repeat what {list(dict.fromkeys(job.recipe for job in left))} do in this process, so "
                "those runs are made here, on one core. The usual causes are a library's setting that was changed in "
                "memory, and a file, connection or random generator that your code holds on to.",
                stacklevel=3,
            )
        for job in left:
            yield {job: _attempt(self.problems[job[0]], self.recipes[job[1]], job.seed, self.measure, is_stored)}

    def agrees(self, source: object, job: Job, row: Any) -> bool:
        """Whether this process would give that row. One probe speaks for all repeats from the same source."""
        verdicts = self.verdicts[source, job.recipe]
        is_due = isinstance(self.recipes[job.recipe], GA) and len(verdicts) < PROBED_PROBLEMS
        if job.problem not in verdicts and (is_due or self.spent[source, job.recipe] < PROBE_SECONDS):
            began = perf_counter()
            work = self.problems[job.problem], self.recipes[job.recipe], job.seed, self.measure
            is_failure = isinstance(row, str)
            verdicts[job.problem] = isinstance(_attempt(*work), str) if is_failure else _probe(*work, row, not verdicts)
            # Time beyond the run's own went on compiling and importing.
            self.spent[source, job.recipe] += min(perf_counter() - began, math.inf if is_failure else row["seconds"])
        return verdicts[job.problem] if job.problem in verdicts else all(verdicts.values())


def _probe(problem: Any, recipe: Recipe, seed: int, measure: Measure, row: Row, is_first: bool) -> bool:
    """Repeat and compare the first steps of a GA, or the whole of a rival or of a recipe's first run, if short."""
    is_short = is_first and row["seconds"] < PROBE_SECONDS and getattr(recipe, "max_seconds", None) is None

    def repeat() -> Row:
        if is_short or not isinstance(recipe, GA):
            return one_row(problem, recipe, seed, measure)
        steps = islice(generations(problem, recipe, seed=seed), len(row[CHECKS]["first_steps"]))
        return {CHECKS: {"first_steps": list(map(_step, steps))}}

    theirs = row | {CHECKS: {"first_steps": row[CHECKS]["first_steps"]}}
    try:
        ours = repeat()
        differing = [name for name in ours.keys() - TIMINGS if not _is_same(ours[name], theirs.get(name))]
        again = repeat() if differing else {}
    except Exception:
        return False
    # A column says nothing if it differs between two calls here, or only tells where the run was made.
    places = str(os.getpid()), platform.node()
    return not any(_is_same(ours[name], again.get(name)) and str(ours[name]) not in places for name in differing)


def _is_same(one: Any, other: Any) -> bool:
    try:
        np.testing.assert_equal(one, other)  # It looks inside lists, dicts and arrays, and takes NaN for NaN.
    except (AssertionError, TypeError, ValueError):
        return isinstance(one, float) and isinstance(other, float) and math.isclose(one, other)
    return True


def _fingerprint(value: object) -> str:
    try:
        return fingerprint(value)
    except ValueError as error:
        warnings.warn(f"{error} Until then the store cannot reuse these runs.", stacklevel=1)
        return secrets.token_hex(16)


def _packed(value: object) -> bytes:
    try:
        return pack(value, reseeds=True)
    except Exception:
        return b""
