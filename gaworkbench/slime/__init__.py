"""The wet slime (2010): evolving the rules of a creature that feels its way through a maze."""

from gaworkbench.slime.files import generate, generate_many, load, read, write
from gaworkbench.slime.problem import Maze, MazeProblem, Situation, Walk, shortest_walk
from gaworkbench.slime.recipes import IMPROVED, LAMARCKIAN, PAPER
from gaworkbench.slime.rules import Slime, baselines

__all__ = [
    "IMPROVED",
    "LAMARCKIAN",
    "PAPER",
    "Maze",
    "MazeProblem",
    "Situation",
    "Slime",
    "Walk",
    "baselines",
    "generate",
    "generate_many",
    "load",
    "read",
    "shortest_walk",
    "write",
]
