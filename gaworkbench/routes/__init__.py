"""Routes on a graph: the GA of Lee (2009), a better one, and exact answers beside them."""

from gaworkbench.routes._alternatives import alternatives
from gaworkbench.routes._exact import dijkstra, overlap, penalty_method, yen
from gaworkbench.routes._front import front
from gaworkbench.routes._generate import generate, load
from gaworkbench.routes._graphml import write
from gaworkbench.routes._improved import IMPROVED
from gaworkbench.routes._paper import PAPER
from gaworkbench.routes._problem import Route, RouteProblem
from gaworkbench.routes._read import read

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
