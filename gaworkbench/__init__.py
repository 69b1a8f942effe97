"""A workbench for genetic algorithms in games: `evolve(problem, recipe, seed=...)`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gaworkbench._checks import NoRouteError
from gaworkbench._population import Counted, Population
from gaworkbench._result import Result
from gaworkbench.ga import GA, Encoding, evolve, generations

if TYPE_CHECKING:
    from gaworkbench.study import sweep

__version__ = "0.1.0"
__all__ = [
    "GA",
    "Counted",
    "Encoding",
    "NoRouteError",
    "Population",
    "Result",
    "evolve",
    "generations",
    "sweep",
]

_PACKAGES = ("grids", "labs", "operators", "plot", "routes", "slime", "soccer", "study", "tours")


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a solver does not wait for matplotlib and the statistics.
    if name == "sweep":
        return import_module("gaworkbench.study").sweep
    if name in _PACKAGES:
        return import_module(f"gaworkbench.{name}")
    raise AttributeError(f"module 'gaworkbench' has no attribute {name!r}")
