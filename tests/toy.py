"""A problem small enough to reason about: the number is how many bits, and the cost how many are zero."""

import gaworkbench as gw
from gaworkbench import operators


def zeros(bits, genomes):
    return bits - genomes.sum(axis=1)


ONES = gw.GA(
    encoding=operators.bit_strings(lambda bits: bits, zeros),
    select=operators.tournament(2),
    crossover=operators.one_point,
    mutate=operators.flip_bits,
    survive=operators.elitism(1),
    population=20,
    mutation_rate=0.03,
    max_generations=30,
)


def with_cost(cost, **changes):
    """The toy recipe with `cost(problem, genomes, rng)` in the place of its own."""
    return ONES.replace(encoding=ONES.encoding.replace(cost=cost), **changes)
