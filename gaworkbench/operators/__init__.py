"""Ready-made parts for a recipe of your own: encodings, selection, crossover, mutation and survival."""

from gaworkbench.operators.controls import annealing, hill_climbing, no_crossover, no_mutation, random_search
from gaworkbench.operators.encodings import Solution, bit_strings, integers, one_by_one, parameters, permutations, reals
from gaworkbench.operators.selection import above_worst, in_turn, inverse, roulette, tournament
from gaworkbench.operators.survival import best_distinct, better_child, elitism, map_elites, nsga2
from gaworkbench.operators.variation import (
    flip_bits,
    gaussian,
    one_point,
    order_crossover,
    redraw,
    reverse_stretch,
    uniform,
)

__all__ = [
    "Solution",
    "above_worst",
    "annealing",
    "best_distinct",
    "better_child",
    "bit_strings",
    "elitism",
    "flip_bits",
    "gaussian",
    "hill_climbing",
    "in_turn",
    "integers",
    "inverse",
    "map_elites",
    "no_crossover",
    "no_mutation",
    "nsga2",
    "one_by_one",
    "one_point",
    "order_crossover",
    "parameters",
    "permutations",
    "random_search",
    "reals",
    "redraw",
    "reverse_stretch",
    "roulette",
    "tournament",
    "uniform",
]
