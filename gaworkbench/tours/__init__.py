"""Patrols, or the travelling salesman problem: the edge assembly crossover of Nagata and Kobayashi (2013)."""

from gaworkbench.tours.eax import EAX
from gaworkbench.tours.problem import Tour, TourProblem

__all__ = ["EAX", "Tour", "TourProblem"]
