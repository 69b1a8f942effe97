"""Finished runs in a SQLite file, with what they read."""

from __future__ import annotations

import json
import math
import platform
import secrets
import sqlite3
import sys
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gaworkbench._files import FilePath, sqlite_errors
from gaworkbench._fingerprints import file_digest

if TYPE_CHECKING:
    import pandas as pd

FORMAT = "2"  # Format 1 had bare NaN and Infinity in `outcome`, and no CHECKS.
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    INSERT OR IGNORE INTO meta VALUES ('format', '{FORMAT}');
    CREATE TABLE IF NOT EXISTS runs (
        fingerprint TEXT NOT NULL, seed INTEGER NOT NULL,
        problem TEXT NOT NULL, recipe TEXT NOT NULL, repeat INTEGER NOT NULL,
        outcome TEXT NOT NULL, versions TEXT NOT NULL,
        PRIMARY KEY (fingerprint, seed)
    );
    COMMIT;
"""
LOCK_SECONDS = 10  # Another sweep holds the lock for milliseconds.
CHECKS = "\0checks"  # In a row, and not in the table: the run's first steps, and the files and modules that it used.
_TAG = "\0kind"
_KINDS: dict[str, type] = {kind.__name__: kind for kind in (dict, tuple, set, frozenset, float)}
_distributions = cache(metadata.packages_distributions)


def versions(libraries: Iterable[str] = ()) -> dict[str, str]:
    """The versions of Python, of the libraries that every result depends on, and of those named that are installed."""
    found = {"python": platform.python_version()}
    for name in ("gaworkbench", "numpy", "numba", "scipy", "networkx", "pandas", *sorted(libraries)):
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


@lru_cache(maxsize=1)
def packages(count: int) -> set[str]:
    """Those in this process, while it has that many modules."""
    return set(filter(str.isidentifier, sys.modules.copy())) - sys.stdlib_module_names


class Store:
    """No row is ever deleted, and each addition is one transaction, so a crash loses no finished run."""

    def __init__(self, path: FilePath, create: bool = True) -> None:
        self.path, self.digest, self.versions = Path(path).expanduser(), cache(file_digest), cache(versions)
        if not (self.path.parent.is_dir() if create else self.path.is_file()):
            raise ValueError(f"{self.path.parent if create else path} does not exist, so the store cannot be opened.")
        with sqlite_errors(self.path), ExitStack() as on_failure:
            self.database = sqlite3.connect(self.path, timeout=LOCK_SECONDS)
            on_failure.callback(self.close)
            if create and not self.query("SELECT name FROM sqlite_master"):
                self.database.executescript(_SCHEMA)
            found = dict(self.query("SELECT name, value FROM meta")).get("format")
            if found not in ("1", FORMAT):
                raise ValueError(f"{path} has format {found}, and this gaworkbench reads {FORMAT}. Upgrade it.")
            on_failure.pop_all()

    def close(self) -> None:
        self.database.close()

    def query(self, statement: str, *values: object) -> list[Any]:
        with sqlite_errors(self.path), self.database:
            return self.database.execute(statement, values).fetchall()

    def find(self, key: str) -> dict[int, Any]:
        """The rows with this fingerprint, by seed; none if a file or a library that they used has changed."""
        rows = {}
        for seed, outcome, used in self.query("SELECT seed, outcome, versions FROM runs WHERE fingerprint = ?", key):
            rows[seed], libraries = _row(outcome), json.loads(used)
            files = rows[seed][CHECKS]["files"]
            if libraries != self.versions(frozenset(libraries)) or files != {file: self.digest(file) for file in files}:
                self.retire(key)
                return {}
        return rows

    def retire(self, key: str) -> None:
        """Keep these rows, under a fingerprint that nothing will match."""
        self.query("UPDATE runs SET fingerprint = ? WHERE fingerprint = ?", f"{key}-{secrets.token_hex(4)}", key)

    def add(self, runs: Iterable[tuple[str, Any, dict[str, Any]]]) -> None:
        """Store each (fingerprint, job, row)."""
        records = []
        for key, job, row in runs:
            checks = dict(row[CHECKS], files={file: self.digest(file) for file in row[CHECKS]["files"]})
            used = frozenset(
                name for module in checks.pop("modules") for name in _distributions().get(module, [module])
            )
            outcome, libraries = json.dumps(_tagged(row | {CHECKS: checks})), json.dumps(self.versions(used))
            records.append((key, job.seed, str(job.problem), str(job.recipe), job.repeat, outcome, libraries))
        with sqlite_errors(self.path), self.database:
            self.database.execute("UPDATE meta SET value = ? WHERE name = 'format'", [FORMAT])
            self.database.executemany("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)", records)


def read_store(path: FilePath) -> pd.DataFrame:
    """Return every run in a store, also those of problems and recipes that have since changed.

    Beside a sweep's columns, `fingerprint` tells such editions apart and `versions` names the libraries used.
    """
    import pandas as pd

    with closing(Store(path, create=False)) as store:
        query = "SELECT problem, recipe, repeat, seed, outcome, fingerprint, versions FROM runs ORDER BY 1, 2, 6, 3"
        return pd.DataFrame(
            dict(zip(("problem", "recipe", "repeat", "seed"), job, strict=True))
            | _row(outcome)
            | {"fingerprint": key, "versions": json.loads(libraries)}
            for *job, outcome, key, libraries in store.query(query)
        ).drop(columns=CHECKS, errors="ignore")


def _tagged(value: Any) -> Any:
    """A value as JSON can hold it. What JSON lacks, such as a tuple or NaN, gets a tag that names its kind."""
    kind = type(value)
    if kind is float and not math.isfinite(value):
        return {_TAG: ["float", str(value)]}
    if value is None or kind in (bool, int, float, str):
        return value
    if kind in (np.bool_, np.int64, np.float64, np.str_):
        return _tagged(value.item())
    if kind is list:
        return list(map(_tagged, value))
    if kind is dict and all(type(key) is str and key != _TAG for key in value):
        return {key: _tagged(part) for key, part in value.items()}
    if kind in (dict, tuple, set, frozenset):
        return {_TAG: [kind.__name__, list(map(_tagged, value.items() if kind is dict else value))]}
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "biufU":
        return {_TAG: ["array", [_tagged(value.tolist()), value.dtype.str, value.shape]]}
    raise ValueError(
        f"measure returned a {kind.__name__}, which a store cannot keep. "
        "Return numbers, text, arrays, or lists, tuples, sets and dicts of those."
    )


def _row(text: str) -> Any:
    def untagged(parts: dict[str, Any]) -> Any:
        if _TAG not in parts:
            return parts
        kind, content = parts[_TAG]
        return np.array(*content[:2]).reshape(content[2])[()] if kind == "array" else _KINDS[kind](content)

    return json.loads(text, object_hook=untagged)
