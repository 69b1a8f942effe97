"""Telling whether a stored run still holds: a digest of its code and data, and the files that it read."""

import ast
import dis
import hashlib
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from time import time
from types import CodeType, FunctionType
from typing import Any, TypeVar

from numba.core.dispatcher import Dispatcher

from gaworkbench._workers import NOTES, Pickler, is_own, without

_NOT_DATA = re.compile(r"\.(py|pyc|nbi|nbc)$|site-packages|^/(proc|sys)/")
_IS_READ: ContextVar[dict[str, bool] | None] = ContextVar("opened files", default=None)
_add_hook_once = cache(sys.addaudithook)


class _Canonical(Pickler):
    """A pickle that is never loaded, less what differs between two processes of one program."""

    def __init__(self) -> None:
        super().__init__()
        self.texts: dict[Any, Any] = {}

    def persistent_id(self, value: Any) -> Any:
        kind = type(value)
        if kind is str or kind is bytes:  # A pickle would show whether two equal strings are one object.
            if kind is str and value.isidentifier() and value != "_" and value in os.environ:
                return [os.fsencode(value), os.fsencode(os.environ[value])]
            return self.texts.setdefault(value, value)
        return [kind, sorted(value, key=repr)] if kind in (set, frozenset) else None

    def reducer_override(self, value: Any) -> Any:
        parts = super().reducer_override(value)
        if isinstance(value, CodeType):
            # Since Python 3.13 the body of a class stores the number of its first line.
            steps = [(step.opname, step.argval) for step in dis.get_instructions(value)]
            code = [step for step, after in pairwise([*steps, None]) if after != ("STORE_NAME", "__firstlineno__")]
            content: Any = code, value.co_varnames, value.co_argcount, value.co_exceptiontable
        elif isinstance(value, Path | TypeVar):
            content = str(value)
        elif isinstance(value, Dispatcher) and parts is NotImplemented:
            content = value.py_func, value.targetoptions
        elif isinstance(value, FunctionType) and isinstance(parts, tuple):
            content = value.__code__, vars(value), without(parts[2][1], {"_cloudpickle_submodules"})
        elif isinstance(value, type) and isinstance(parts, tuple) and len(parts) == 6:
            content = value.__name__, value.__bases__, without(parts[2][0], NOTES | {"__firstlineno__"})
        elif _caches(type(value)) and hasattr(value, "__dict__"):  # type: ignore[arg-type]
            content = type(value), without(vars(value), _caches(type(value)))  # type: ignore[arg-type]
        else:
            return parts
        return list, (), content  # As the state, so that it may refer back to the value.


@lru_cache(maxsize=256)
def _caches(kind: type) -> set[str]:
    """What a graph or one of our problems works out for itself on first use."""
    bases = [base for base in kind.__mro__ if str(base.__module__).startswith(("gaworkbench.", "networkx."))]
    names = {name for base in bases for name, member in vars(base).items() if isinstance(member, cached_property)}
    return names and names | {"__networkx_cache__"}


@cache
def _solvers() -> bytes:
    files = sorted(Path(__file__).parent.rglob("*.py"))
    sources = (file.read_bytes() for file in files if file.parent.name not in ("labs", "plot", "reports"))
    return hashlib.blake2b(b"".join(sources)).digest()


def fingerprint(value: object) -> str:
    """A digest of a value that is the same in every process, and wherever its code stands in a file.

    It covers the user's code with its closures and globals, the environment variables that these name, and our own
    solvers. A library's functions count by name alone.
    """
    try:
        return hashlib.blake2b(_solvers() + _Canonical().dumps(value), digest_size=16).hexdigest()
    except Exception as error:
        raise ValueError(f"There is no telling whether this code has changed: {error}. Open it in the run.") from error


class Inputs:
    """The files that a run depends on: the user's modules, and those that it opens or names to another program.

    A file that is written while the run goes on is its output, and does not count.
    """

    def __init__(self) -> None:
        _add_hook_once(_note_files)
        self.began, self.is_read = time(), dict[str, bool]()

    def watch(self, function: Callable[..., Any], *arguments: Any) -> Any:
        token = _IS_READ.set(self.is_read)
        try:
            return function(*arguments)
        finally:
            _IS_READ.reset(token)

    def files(self) -> set[str]:
        """One that was looked for and not found counts too, as it may appear."""
        read = {file for file, is_read in self.is_read.items() if is_read}
        written = {file for file in filter(os.path.isfile, read) if self.began < Path(file).stat().st_mtime < time()}
        return read - written | _own_modules(len(sys.modules))


def _note_files(event: str, details: tuple[Any, ...]) -> None:
    is_read = _IS_READ.get() if event in ("open", "sqlite3.connect", "subprocess.Popen") else None
    if is_read is None:
        return
    if event == "subprocess.Popen":
        for file in map(os.fsdecode, filter(os.path.isfile, details[1])):
            is_read.setdefault(file, True)
    elif not isinstance(details[0], int):
        file, is_written = os.fsdecode(details[0]), event == "open" and details[2] & os.O_CREAT
        is_read[file] = is_read.get(file, not _NOT_DATA.search(file)) and not is_written


@lru_cache(maxsize=1)
def _own_modules(count: int) -> set[str]:
    """Their files, while there are that many modules."""
    return {str(module.__file__) for name, module in sys.modules.copy().items() if is_own(name)}


def file_digest(file: str) -> str | None:
    """Of a file's content; for Python, without its comments and layout. A device or a pipe has none."""
    with suppress(OSError, SyntaxError):
        if Path(file).is_file():
            with Path(file).open("rb") as content:
                is_code = file.endswith(".py")
                return _code_digest(content.read()) if is_code else hashlib.file_digest(content, "sha256").hexdigest()
    return None


@lru_cache(maxsize=1024)  # Parsing a project's modules takes longer than a short run.
def _code_digest(source: bytes) -> str:
    return hashlib.sha256(ast.dump(ast.parse(source)).encode()).hexdigest()
