"""One run, kept in an SQLite file as it goes, so that it can be resumed exactly."""

import dataclasses
import io
import json
import math
import pickle
import secrets
import sqlite3
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from gaworkbench._files import FilePath, sqlite_errors
from gaworkbench._fingerprints import Inputs, file_digest, fingerprint
from gaworkbench._population import Population
from gaworkbench.ga import LIMITS, OPERATORS, Progress, Run

# Format 1. `files` has the digest of each file that a run has read, and `ending` its state after a final judging.
SCHEMA = """
PRAGMA synchronous = NORMAL;
BEGIN;
CREATE TABLE IF NOT EXISTS checkpoints_1 (run PRIMARY KEY, key, key_at_exit, limits, files, generation, state, ending);
CREATE TABLE IF NOT EXISTS histories_1 (run, first, rows, PRIMARY KEY (run, first));
COMMIT;
"""
SECONDS_BETWEEN_SAVES = 0.5
SAVED = [each.name for each in dataclasses.fields(Progress)]


@contextmanager
def checkpoints(path: FilePath, run: Run) -> Iterator[Callable[[bool], None]]:
    """Put the furthest stored run that this call would have made into `run`, and yield `save(is_needed)`.

    A run is known by a fingerprint of its problem, recipe, seed and start, by the files that it reads, and by the cost
    of one genome, which sees a changed library. A cost may change its own globals, by counting its calls, so the
    fingerprint at exit counts as well. Any other run in the file is left alone.
    """
    recipe, inputs, digest = run.recipe, Inputs(), cache(file_digest)
    target = None if recipe.target_cost is None else -recipe.target_cost
    given = run.generation_limit, recipe.stall_generations, recipe.max_evaluations, recipe.max_seconds, target
    limits = [math.inf if limit is None else limit for limit in given]
    unlimited = recipe.replace(**dict.fromkeys(LIMITS), target_cost=None)
    call = run.problem, unlimited, run.given_seed, run.start, run.start_archive
    run.calls["cost"] = partial(inputs.watch, run.calls["cost"])
    with sqlite_errors(path):
        database = sqlite3.connect(Path(path).expanduser(), timeout=60, check_same_thread=False)
    with closing(database):
        with sqlite_errors(path):
            database.executescript(SCHEMA)
        key = fingerprint(call)
        probe = inputs.watch(_probe, run)
        with sqlite_errors(path):
            name, key, read_before = _resume(database, run, key + probe, limits, digest)
        saved_at, saved_rows = -math.inf, 0

        def save(is_needed: bool) -> None:
            nonlocal saved_at, saved_rows
            if not is_needed and perf_counter() - saved_at < SECONDS_BETWEEN_SAVES:
                return
            state = _dumps([{field: getattr(run, field) for field in SAVED}, [*map(_memory, _objects(run))]])
            files = read_before | {file: digest(file) for file in inputs.files()}
            with sqlite_errors(path), database:
                if run.stop_reason:
                    database.execute("UPDATE checkpoints_1 SET ending = ? WHERE run = ?", (state, name))
                    return
                row = name, key, json.dumps(limits), json.dumps(files), run.generation, state
                database.execute("REPLACE INTO checkpoints_1 VALUES (?, ?, NULL, ?, ?, ?, ?, NULL)", row)
                database.execute("DELETE FROM histories_1 WHERE run = ? AND first >= ?", (name, saved_rows))
                rows = _dumps(run.rows[saved_rows:])
                database.execute("INSERT INTO histories_1 VALUES (?, ?, ?)", (name, saved_rows, rows))
            saved_at, saved_rows = perf_counter(), len(run.rows)

        try:
            yield save
        finally:
            keys = fingerprint(call) + probe, key
            with sqlite_errors(path), database:
                database.execute("UPDATE checkpoints_1 SET key_at_exit = ? WHERE key = ?", keys)


def _probe(run: Run) -> str:
    """The cost of one seeded genome, or nothing if that does not repeat: a simulator may have dice of its own."""
    genome = Run(run.problem, run.recipe, 0).new_genomes(run.recipe.population)[:1]
    first, second = (Run(run.problem, run.recipe, 0).score(genome.copy()).costs.tobytes() for _ in range(2))
    return first.hex() if first == second else ""


def _resume(
    database: sqlite3.Connection, run: Run, key: str, limits: list[float], digest: Callable[[str], str | None]
) -> tuple[str, str, dict[str, Any]]:
    """Return the name to save under, the key of the run that was resumed, and the files that it had read.

    Only a run under limits no higher than these is sure not to have gone past their end.
    """
    query = """SELECT run, key, limits, files, state, ending FROM checkpoints_1
        WHERE ? IN (key, key_at_exit) ORDER BY generation DESC, ending DESC"""
    new_name = secrets.token_hex(8)
    for name, first_key, old_limits, files, state, ending in database.execute(query, (key,)).fetchall():
        old_limits, files = json.loads(old_limits), json.loads(files)
        if np.less_equal(old_limits, limits).all() and all(files[file] == digest(file) for file in files):
            fields, memories = _loads(ending if ending and old_limits == limits else state)
            progress = {field: fields[field] for field in SAVED}
            for owner, memory in zip([run, *_objects(run)], [progress, *memories], strict=True):
                for field, value in memory.items():
                    object.__setattr__(owner, field, value)
            for (rows,) in database.execute("SELECT rows FROM histories_1 WHERE run = ? ORDER BY first", (name,)):
                run.rows += _loads(rows)
            return name if old_limits == limits else new_name, first_key, files
    return new_name, key, {}


def _objects(run: Run) -> list[Any]:
    """The operators that are objects, of which the run has its own copies."""
    parts = (run.parts[role] for role in OPERATORS if run.parts[role] is not getattr(run.recipe, role))
    return [getattr(part, "__self__", part) for part in parts]


def _memory(operator: Any) -> dict[str, Any]:
    names = *getattr(operator, "__dict__", ()), *getattr(operator, "__slots__", ())
    return {name: getattr(operator, name) for name in names if not callable(getattr(operator, name, len))}


# A pickle that can name only the harmless builders below, so that opening a store runs no code from it.


def _array(dtype: str, shape: tuple[int, ...], content: Any) -> Any:
    flat = np.fromiter(content, object) if dtype == "|O" else np.frombuffer(content, dtype).copy()
    return flat.reshape(shape)


def _scalar(dtype: str, value: Any) -> Any:
    return np.dtype(dtype).type(value)


def _generator(seeds: dict[str, Any], state: dict[str, Any]) -> np.random.Generator:
    rng = np.random.default_rng(np.random.SeedSequence(**seeds))
    rng.bit_generator.state = state
    return rng


PLAIN = (Population, deque, Counter, defaultdict, OrderedDict, range, complex, int, float, list, set, dict)
BUILDERS = {builder.__name__: builder for builder in (_array, _scalar, _generator, *PLAIN)}


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.ndarray and value.dtype.kind != "V":
            content = value.ravel().tolist() if value.dtype == object else value.tobytes()
            return _array, (value.dtype.str, value.shape, content)
        if isinstance(value, np.number | np.bool_):
            return _scalar, (value.dtype.str, value.item())
        if isinstance(value, np.random.Generator):
            return _generator, (value.bit_generator.seed_seq.state, value.bit_generator.state)  # type: ignore[attr-defined]
        if type(value) in PLAIN or any(value is builder for builder in BUILDERS.values()):
            return NotImplemented
        raise ValueError(
            f"store= keeps numbers, text, arrays and containers of these, but the run holds a {type(value).__name__}. "
            "Keep such values in genomes, in state and in an operator's attributes."
        )


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in BUILDERS:
            raise pickle.UnpicklingError(f"it names {module}.{name}")
        return BUILDERS[name]


def _dumps(value: Any) -> bytes:
    file = io.BytesIO()
    _Pickler(file, protocol=4).dump(value)
    return file.getvalue()


def _loads(content: bytes) -> Any:
    try:
        return _Unpickler(io.BytesIO(content)).load()
    except (pickle.UnpicklingError, EOFError, TypeError) as error:
        raise ValueError(f"The store is damaged: {error}. Name a new file.") from None
