"""Exports whatever the world modules list in `__all__`."""

from importlib import import_module
from pathlib import Path
from typing import Any


def __getattr__(name: str) -> Any:
    for path in sorted(Path(__file__).parent.glob("_[a-z]*.py")):
        text = path.read_text(encoding="utf-8")
        if "__all__" in text and f'"{name}"' in text.split("__all__")[1].split("]")[0]:
            return getattr(import_module(f"{__name__}.{path.stem}"), name)
    raise AttributeError(name)
