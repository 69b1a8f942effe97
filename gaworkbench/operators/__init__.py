"""Ready-made parts for a recipe of your own: encodings, selection, crossover, mutation and survival."""

from gaworkbench._engine import (
    above_worst,
    best_distinct,
    better_child,
    elitism,
    in_turn,
    inverse,
    roulette,
    tournament,
)
from gaworkbench.operators._controls import no_crossover, no_mutation, random_search
from gaworkbench.operators._encodings import Solution, bit_strings, integers, one_by_one, permutations
from gaworkbench.operators._variation import flip_bits, one_point, order_crossover, redraw, reverse_stretch, uniform

__all__ = [
    "Solution",
    "above_worst",
    "best_distinct",
    "better_child",
    "bit_strings",
    "elitism",
    "flip_bits",
    "in_turn",
    "integers",
    "inverse",
    "no_crossover",
    "no_mutation",
    "one_by_one",
    "one_point",
    "order_crossover",
    "permutations",
    "random_search",
    "redraw",
    "reverse_stretch",
    "roulette",
    "tournament",
    "uniform",
]
