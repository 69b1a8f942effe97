"""Paths on occupancy grids: the H-GAP and ray smoothing of Ko and Lee (2019), a better GA, and exact answers."""

from gaworkbench.grids.exact import any_angle_length, astar, theta_star
from gaworkbench.grids.files import load, read, read_scenarios, write
from gaworkbench.grids.problem import Grid, GridProblem, Path, generate, line_of_sight
from gaworkbench.grids.recipes import IMPROVED, PAPER, move_strings
from gaworkbench.grids.smoothing import smooth, tighten

__all__ = [
    "IMPROVED",
    "PAPER",
    "Grid",
    "GridProblem",
    "Path",
    "any_angle_length",
    "astar",
    "generate",
    "line_of_sight",
    "load",
    "move_strings",
    "read",
    "read_scenarios",
    "smooth",
    "theta_star",
    "tighten",
    "write",
]
