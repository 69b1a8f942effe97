"""Routes on a graph: the GA of Lee (2009), a better one, and exact answers beside them."""

from gaworkbench.routes.exact import dijkstra, overlap, penalty_method, yen
from gaworkbench.routes.files import load, read, write
from gaworkbench.routes.improved import IMPROVED, alternatives, front
from gaworkbench.routes.paper import PAPER
from gaworkbench.routes.problem import Route, RouteProblem, generate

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
