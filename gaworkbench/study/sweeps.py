"""Problems x recipes x repeats, as one table."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Hashable, Iterable, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from gaworkbench._checks import check_count, check_seed, describe, requests
from gaworkbench._files import FilePath
from gaworkbench.ga import GA
from gaworkbench.study.store import Store
from gaworkbench.study.workers import (
    COLUMNS,
    EDITION,
    Job,
    Measure,
    Packer,
    Rival,
    Row,
    fingerprint,
    run_jobs,
    with_hypervolumes,
)

if TYPE_CHECKING:
    import pandas as pd


class SweepError(RuntimeError):
    """Some runs raised. `runs` is the table of all the others, and `failures` has a row for each that did."""

    runs: pd.DataFrame
    failures: pd.DataFrame


class RecipeGrid(dict[str, GA]):
    """Named recipes that remember the settings they were made from."""

    settings: dict[str, dict[str, Any]]


def recipe_grid(recipe: GA, **choices: Iterable[Any]) -> dict[str, GA]:
    """Return a named recipe for each combination of choices. A sweep over them has a column for each choice.

    >>> from gaworkbench import routes
    >>> list(recipe_grid(routes.PAPER, population=[20, 80], mutation_rate=[0.01]))
    ['population=20, mutation_rate=0.01', 'population=80, mutation_rate=0.01']
    """
    grid = RecipeGrid()
    grid.settings = {}
    for part, values in choices.items():
        if not isinstance(values, Iterable):
            raise ValueError(f"{part} takes a list of values here, such as {part}=[{values!r}].")
    for values in product(*choices.values()):
        variant = recipe.replace(**dict(zip(choices, values, strict=True)))
        parts = {part: getattr(variant, part) for part in choices}
        name = ", ".join(f"{part}={describe(value)}" for part, value in parts.items())
        if name in grid:
            raise ValueError(f"Two recipes of the grid would be named {name!r}. Give each value or function once.")
        grid[name] = variant
        grid.settings[name] = {k: v if isinstance(v, int | float | None) else describe(v) for k, v in parts.items()}
    return grid


def sweep(
    problems: Mapping[Any, Any],
    recipes: Mapping[Any, GA | Rival],
    repeats: int = 30,
    seed: int = 0,
    executor: Executor | None = None,
    store: FilePath | None = None,
    *,
    measure: Measure | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Run every recipe on every problem `repeats` times, and return a row for each run.

    Parameters
    ----------
    problems, recipes : dict
        By name. In place of a recipe, a rival may be any function `(problem, rng)` whose answer has a `.cost`, and
        `.evaluations` if it counts them.
    seed : int
        A run's own seed follows from this, its problem's name and its repeat, so the recipes meet the same seeds.
    executor : concurrent.futures.Executor, optional
        By default, a process on each local core. The rows do not depend on it, timings aside.
    store : path, optional
        A SQLite file that takes runs as they finish. The same call again runs only what is missing.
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
    _check(problems, recipes, executor)
    repeats, seed = check_count("repeats", repeats), check_seed(seed)
    seeds = {name: _seeds(seed, name, repeats) for name in problems}
    jobs = [Job(p, r, repeat, seeds[p][repeat]) for p, r, repeat in product(problems, recipes, range(repeats))]
    rows: dict[Job, Row] = {}
    errors: dict[Job, str] = {}
    with ExitStack() as cleanup:
        with Packer() as packer:
            sent_problems = {name: packer.pack(f"Problem {name!r}", each) for name, each in problems.items()}
            sent_recipes = {name: packer.pack(f"Recipe {name!r}", (each, measure)) for name, each in recipes.items()}
            keys = {} if store is None else _keys(packer, problems, recipes, measure)
        if store is not None:
            saved = cleanup.enter_context(closing(Store(store)))
            rows = saved.find(jobs, keys)
        bar = cleanup.enter_context(_progress_bar(len(jobs), len(rows), progress))
        missing = [job for job in jobs if job not in rows]
        outcomes = run_jobs(missing, sent_problems, sent_recipes, executor, EDITION if keys else "")
        for outcome in cleanup.enter_context(closing(outcomes)):
            finished = {job: row for job, row in outcome.items() if isinstance(row, dict)}
            rows |= finished if store is None else saved.add(finished, keys)
            errors |= {job: text for job, text in outcome.items() if isinstance(text, str)}
            bar.update(len(outcome))
    table = _table(jobs, rows, getattr(recipes, "settings", {}))
    if errors:
        raise _sweep_error(table, {job: errors[job] for job in jobs if job in errors})
    return table


def _check(problems: object, recipes: Mapping[Any, object], executor: object) -> None:
    for name, given in ("problems", problems), ("recipes", recipes):
        if not isinstance(given, Mapping) or not given:
            raise ValueError(f"{name} is a dict that names one or more, such as {{'mine': my_{name[:-1]}}}.")
    for name, recipe in recipes.items():
        if not isinstance(recipe, GA) and (
            not callable(recipe) or requests(f"recipes[{name!r}]", recipe, ("problem", "rng"))
        ):
            raise ValueError(f"recipes[{name!r}] is neither a gw.GA nor a function of (problem, rng).")
    if executor is not None and not isinstance(executor, Executor):
        raise ValueError("executor is a concurrent.futures.Executor. For Dask, pass client.get_executor(pure=False).")


def _seeds(seed: int, problem: Hashable, repeats: int) -> list[int]:
    sequence = np.random.SeedSequence(seed, spawn_key=[zlib.crc32(str(problem).encode())])
    first = int(sequence.generate_state(1)[0])
    return [first + repeat for repeat in range(repeats)]  # Distinct for certain; the generator scrambles them.


def _keys(
    packer: Packer, problems: Mapping[Any, Any], recipes: Mapping[Any, GA | Rival], measure: Measure | None
) -> dict[tuple[Any, Any], str]:
    """For each pair of names, a digest of all that its rows depend on but the seed."""
    of_problem = {name: fingerprint(packer, (str(name), problem)) for name, problem in problems.items()}
    of_recipe = {name: fingerprint(packer, (str(name), recipe, measure)) for name, recipe in recipes.items()}
    return {(p, r): f"{of_problem[p]}-{of_recipe[r]}" for p, r in product(problems, recipes)}


def _progress_bar(total: int, done: int, shown: bool) -> Any:
    from tqdm import tqdm  # The text bar: the widget bar would be a blank in a report.

    # In a notebook stderr is red, like an error.
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr
    return tqdm(total=total, initial=done, desc="sweep", unit="run", leave=False, file=stream, disable=not shown)


def _table(jobs: list[Job], rows: dict[Job, Row], settings: Mapping[Any, Row]) -> pd.DataFrame:
    import pandas as pd

    records = [job._asdict() | rows[job] | dict(settings.get(job.recipe, {})) for job in jobs if job in rows]
    return with_hypervolumes(pd.DataFrame(records, columns=None if records else [*Job._fields, *COLUMNS]))


def _sweep_error(table: pd.DataFrame, errors: dict[Job, str]) -> SweepError:
    import pandas as pd

    first, traceback = next(iter(errors.items()))
    error = SweepError(
        f"{len(errors)} of {len(errors) + len(table)} runs failed; this error's .runs holds the others and its "
        f".failures lists these. The first was problem {first.problem!r}, recipe {first.recipe!r}, "
        f"seed {first.seed}:\n\n{traceback}"
    )
    error.runs = table
    error.failures = pd.DataFrame([job._asdict() | {"error": text} for job, text in errors.items()])
    return error
