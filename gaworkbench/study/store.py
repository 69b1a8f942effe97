"""Finished runs in a SQLite file."""

from __future__ import annotations

import json
import platform
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gaworkbench._files import FilePath
from gaworkbench.study.workers import Job, Row

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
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
_TAG = "\0kind"
_CONTAINERS: dict[str, type] = {kind.__name__: kind for kind in (dict, tuple, set, frozenset)}
_FAULTS = {
    "BUSY": "is locked by another program. Close that program, or name another file",
    "READONLY": "is read-only. Copy it to a folder that you can write to",
    "FULL": "cannot grow, as its disk is full. Make room, and run again",
    "IOERR": "cannot be written or read: its disk may be full. Make room, or name another file",
    "CANTOPEN": "cannot be opened: it is a folder, or its folder is read-only. Name another file",
    "CORRUPT": "is damaged. Name another file",
}
Keys = Mapping[tuple[Any, Any], str]


def versions() -> dict[str, str]:
    """The versions that a result may depend on."""
    libraries = ("gaworkbench", "numpy", "numba", "scipy", "networkx", "pandas")
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}


class Store:
    """Rows are only ever added, each batch in one transaction, so a crash loses no finished run."""

    def __init__(self, path: FilePath, create: bool = True) -> None:
        self.path, self.versions = Path(path).expanduser(), json.dumps(versions())
        if not (self.path.parent.is_dir() if create else self.path.is_file()):
            raise ValueError(f"{self.path.parent if create else path} does not exist, so the store cannot be opened.")
        with self._explained(), ExitStack() as on_failure:
            self.database = sqlite3.connect(self.path, timeout=LOCK_SECONDS)
            on_failure.callback(self.close)
            if create and not self.database.execute("SELECT name FROM sqlite_master").fetchall():
                self.database.executescript(_SCHEMA)
            found = dict(self.database.execute("SELECT name, value FROM meta")).get("format")
            if found != str(FORMAT):
                raise ValueError(f"{path} has format {found}, and this gaworkbench reads {FORMAT}. Upgrade it.")
            on_failure.pop_all()

    def close(self) -> None:
        self.database.close()

    def select(self, query: str, *values: object) -> list[Any]:
        with self._explained():
            return self.database.execute(query, values).fetchall()

    def find(self, jobs: list[Job], keys: Keys) -> dict[Job, Row]:
        query = "SELECT seed, outcome FROM runs WHERE fingerprint = ?"
        stored = {pair: dict(self.select(query, key)) for pair, key in keys.items()}
        return {job: _row(text) for job in jobs if (text := stored[job[:2]].get(job.seed))}

    def add(self, rows: dict[Job, Row], keys: Keys) -> dict[Job, Row]:
        """Store rows, and return them as they will be read back."""
        texts = {job: json.dumps(_tagged(row)) for job, row in rows.items()}
        with self._explained(), self.database:
            self.database.executemany(
                "INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)",
                [
                    (keys[job[:2]], job.seed, str(job.problem), str(job.recipe), job.repeat, text, self.versions)
                    for job, text in texts.items()
                ],
            )
        return {job: _row(text) for job, text in texts.items()}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            fault = _FAULTS.get(error.sqlite_errorname.split("_")[1], "is not a store of runs. Name another file")
            raise ValueError(f"{self.path} {fault} ({error}). What it holds was left as it is.") from error


def read_store(path: FilePath) -> pd.DataFrame:
    """Return every run in a store, also those of problems and recipes that have since changed.

    Beside a sweep's columns, `fingerprint` tells such editions apart and `versions` names the libraries used.
    """
    import pandas as pd

    with closing(Store(path, create=False)) as store:
        query = "SELECT problem, recipe, repeat, seed, outcome, fingerprint, versions FROM runs ORDER BY 1, 2, 6, 3"
        return pd.DataFrame(
            Job(*job)._asdict() | _row(outcome) | {"fingerprint": key, "versions": json.loads(libraries)}
            for *job, outcome, key, libraries in store.select(query)
        )


def _tagged(value: Any) -> Any:
    """A value as JSON can hold it. What JSON would change, such as a tuple, gets a tag that names its kind."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind in (np.bool_, np.int64, np.float64, np.str_):
        return value.item()
    if kind is list:
        return list(map(_tagged, value))
    if kind is dict and all(type(key) is str and key != _TAG for key in value):
        return {key: _tagged(part) for key, part in value.items()}
    if kind in (dict, tuple, set, frozenset):
        return {_TAG: [kind.__name__, list(map(_tagged, value.items() if kind is dict else value))]}
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "biufU":
        return {_TAG: ["array", [value.tolist(), value.dtype.str, value.shape]]}
    raise ValueError(
        f"measure returned a {kind.__name__}, which a store cannot keep. "
        "Return numbers, text, arrays, or lists, tuples, sets and dicts of those."
    )


def _row(text: str) -> Any:
    def untagged(parts: dict[str, Any]) -> Any:
        if _TAG not in parts:
            return parts
        kind, content = parts[_TAG]
        return np.array(*content[:2]).reshape(content[2])[()] if kind == "array" else _CONTAINERS[kind](content)

    return json.loads(text, object_hook=untagged)
