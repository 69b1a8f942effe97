"""A digest of a value and of all the code behind it, the same in every process.

A pickle will not do: it names an imported function without its body, and its bytes vary with what happens to be
cached or shared.
"""

import copyreg
import dis
import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
_PLAIN = (type(None), bool, int, float, complex, str, bytes, type(Ellipsis))
_CLASS_BOOKKEEPING = {"__dict__", "__weakref__", "__doc__", "__module__", "__firstlineno__", "__slotnames__"}


def fingerprint(value: object) -> str:
    """Return a digest that changes whenever data, a function's body or something that the body uses changes."""
    return _Walk().digest(value).hex()


def is_editable(module: object) -> bool:
    """Whether a module is the user's or ours, and not an installed library."""
    names = getattr(module, "__dict__", {})  # Not getattr(module, ...), which would wake lazy modules.
    file = names.get("__file__")
    return isinstance(file, str) and (
        not file.startswith(_LIBRARY_FOLDERS) or names.get("__name__", "").partition(".")[0] == "gaworkbench"
    )


def _is_library(module_name: object) -> bool:
    return module_name != "__main__" and module_name in sys.modules and not is_editable(sys.modules[str(module_name)])


class _Walk:
    def __init__(self) -> None:
        self.seen: dict[int, tuple[object, bytes]] = {}  # Holding each object keeps its id from being used again.

    def digest(self, value: Any) -> bytes:
        if type(value) in _PLAIN:
            return _hash(type(value).__name__.encode(), value if isinstance(value, bytes) else ascii(value).encode())
        if id(value) not in self.seen:
            self.seen[id(value)] = value, b"cycle"
            self.seen[id(value)] = value, _hash(*map(self.digest, self.parts(value)))
        return self.seen[id(value)][1]

    def parts(self, value: Any) -> Iterator[object]:
        kind = type(value)
        yield kind.__name__
        if kind in (list, tuple):
            yield from value
        elif kind is dict or kind.__name__ == "mappingproxy":
            yield from (part for item in value.items() for part in item)
        elif kind in (set, frozenset):
            yield from sorted(map(self.digest, value))
        elif kind is np.ndarray:
            yield from (str(value.dtype), value.shape, value.tolist() if value.dtype.hasobject else value.tobytes())
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable)
        elif isinstance(value, FunctionType):
            yield from _function_parts(value)
        elif isinstance(value, ModuleType):
            yield value.__name__
        elif isinstance(value, type):
            yield from _class_parts(value)
        elif isinstance(value, Path):
            yield from (str(value), value.read_bytes() if value.is_file() else None)
        elif any(base.__module__ == "networkx.classes.graph" for base in kind.__mro__):  # Its __dict__ holds caches.
            yield from (value.graph, list(value.nodes(data=True)), list(value.edges(data=True)))
        elif (function := _function_inside(value)) is not None:
            yield function
        else:
            yield from _object_parts(value)


def _hash(*chunks: bytes) -> bytes:
    return hashlib.blake2b(b"\0".join(chunks), digest_size=16).digest()


def _function_inside(value: object) -> object:
    """The function behind a compiled kernel, a cache or a method's decorator."""
    if isinstance(value, property):
        return value.fget
    if isinstance(value, cached_property):
        return value.func
    return getattr(value, "__wrapped__", None) if callable(value) or isinstance(value, classmethod) else None


def _function_parts(function: FunctionType) -> Iterator[object]:
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
    if _is_library(function.__globals__.get("__name__")):
        yield getattr(function, "__wrapped__", None)
        yield [cell.cell_contents for cell in function.__closure__ or () if _is_data_or_ours(cell)]
        return
    instructions = list(_instructions(function.__code__))
    used = [function.__globals__.get(i.argval) for i in instructions if i.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # An empty cell.
            used.append(cell.cell_contents)
    for name in (i.argval for i in instructions if i.opname == "IMPORT_NAME"):
        with suppress(ImportError, ValueError):
            used.append(import_module(name))
    attributes = [i.argval for i in instructions if i.opname in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")]
    opened: set[int] = set()
    for value in used:  # The list grows: of the user's modules, whatever the function may reach with a dot.
        if isinstance(value, ModuleType) and is_editable(value) and id(value) not in opened:
            opened.add(id(value))
            used.extend(getattr(value, name, None) for name in dict.fromkeys(attributes))
    yield from used
    yield function.__dict__


def _is_data_or_ours(cell: Any) -> bool:
    """What a library's closure holds for the user, such as the function that it wraps."""
    with suppress(ValueError):
        return isinstance(cell.cell_contents, (*_PLAIN, FunctionType, np.ndarray, tuple))
    return False


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _class_parts(kind: type) -> Iterator[object]:
    yield kind.__qualname__
    if not _is_library(kind.__module__):
        yield kind.__bases__
        for name, member in vars(kind).items():
            is_special = name.startswith(("__", "_abc_")) and not isinstance(member, FunctionType)
            is_slot = type(member).__name__ in ("member_descriptor", "_tuplegetter")
            if name not in _CLASS_BOOKKEEPING and not is_special and not is_slot and "repr" not in name.split("_"):
                yield from (name, member)


def _object_parts(value: Any) -> Iterator[object]:
    """What a pickle would keep, less cached properties."""
    reduce = copyreg.dispatch_table.get(type(value))
    try:
        reduced: Any = reduce(value) if reduce else value.__reduce_ex__(4)
    except Exception as error:
        raise ValueError(
            f"A store cannot tell whether a {type(value).__name__} has changed, because it cannot be pickled. "
            "Keep it out of the problem and of what the operators use."
        ) from error
    yield type(value)
    if isinstance(reduced, str):
        yield reduced
        return
    maker, arguments, state, items, pairs = [*reduced, None, None, None][:5]
    if isinstance(state, Mapping):
        cached = {name for name in state if isinstance(getattr(type(value), str(name), None), cached_property)}
        state = {name: part for name, part in state.items() if name not in cached}
    yield from (maker, arguments, state or None if isinstance(state, dict) else state)
    yield from (list(items or ()), list(pairs or ()))
