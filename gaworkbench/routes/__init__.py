"""Routes on a graph: the GA of Lee (2009), a better one, and exact answers beside them."""

from gaworkbench.routes.exact import dijkstra, overlap, penalty_method, yen
from gaworkbench.routes.files import load, read, write
from gaworkbench.routes.niches import alternatives, front
from gaworkbench.routes.problem import Route, RouteProblem, generate
from gaworkbench.routes.recipes import IMPROVED, PAPER

__all__ = [
    "IMPROVED",
    "PAPER",
    "Route",
    "RouteProblem",
    "alternatives",
    "dijkstra",
    "front",
    "generate",
    "load",
    "overlap",
    "penalty_method",
    "read",
    "write",
    "yen",
]
