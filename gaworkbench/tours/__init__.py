"""Patrols, or the travelling salesman problem: the edge assembly crossover of Nagata and Kobayashi (2013)."""

from gaworkbench.tours.problem import Tour, TourProblem
from gaworkbench.tours.recipes import EAX

__all__ = ["EAX", "Tour", "TourProblem"]
