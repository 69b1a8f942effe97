"""Programs written against a release keep working, so every public name and argument is pinned.

After adding to the interface, write the list again: python tests/project/test_public_interface.py
"""

import dataclasses
import inspect
from functools import cached_property
from importlib import import_module
from pathlib import Path

from gaworkbench._engine import describe
from gaworkbench._reports._notebooks import default_parameters

PINNED = Path(__file__).with_name("public_interface.txt")
PACKAGES = ("", ".operators", ".study", ".routes", ".grids", ".soccer", ".slime", ".plot", ".labs")


class Shown(str):
    __repr__ = str.__str__


def signature(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # An exception class.
        return ""
    bare = [
        each.replace(annotation=each.empty, default=Shown(describe(each.default)))
        if each.default is not each.empty
        else each.replace(annotation=each.empty)
        for each in parameters
        if each.name not in ("self", "_log", "_best_genome")
    ]
    return str(inspect.Signature(bare))


def members(name, kind):
    for base in (base for base in kind.__mro__ if base.__module__.startswith("gaworkbench")):
        for member, value in vars(base).items():
            if not member.startswith("_") and isinstance(value, property | cached_property):
                yield f"{name}.{member}"
            elif not member.startswith("_") and inspect.isroutine(value) and member not in getattr(kind, "_fields", ()):
                is_field = dataclasses.is_dataclass(kind) and member in kind.__dataclass_fields__
                yield from [] if is_field else [f"{name}.{member}{signature(getattr(kind, member))}"]


def interface():
    for package in PACKAGES:
        module = import_module(f"gaworkbench{package}")
        for public in sorted(module.__all__):
            name, value = f"gw{package}.{public}", getattr(module, public)
            yield name + (signature(value) if callable(value) else "")
            yield from sorted(members(name, value)) if isinstance(value, type) else ()
    for path in sorted(PINNED.parents[2].glob("notebooks/0[0-6]_*.ipynb")):
        yield from (f"{path.stem} -p {name} {value!r}" for name, value in default_parameters(path).items())


def test_the_interface_is_as_pinned():
    assert list(interface()) == PINNED.read_text(encoding="utf-8").splitlines()


if __name__ == "__main__":
    PINNED.write_text("\n".join(interface()) + "\n", encoding="utf-8")
