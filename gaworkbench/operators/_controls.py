"""What to compare a GA with: itself less one operator, and no evolution at all."""

from functools import partial
from typing import Any

from numpy.random import Generator

from gaworkbench._engine import GA, Counted, Encoding, Genomes, elitism, in_turn


def no_crossover(problem: Any, mothers: Genomes, fathers: Genomes, rate: float, rng: Generator) -> Genomes:
    """Make each child a copy of its mother."""
    return mothers


def no_mutation(problem: Any, genomes: Genomes, rate: float, rng: Generator) -> Genomes:
    """Leave the children as they are."""
    return genomes


def random_search(recipe: GA, evaluations: int | None = None) -> GA:
    """Return the control for a recipe: every generation is a new first population, and the best ever is kept.

    It stops as the recipe does or, given `evaluations`, when it has spent that many (or reached `target_cost`).
    """
    control = recipe.replace(
        select=in_turn, crossover=no_crossover, mutate=partial(_start_again, recipe.encoding), survive=elitism(0)
    )
    if evaluations is None:
        return control
    return control.replace(max_evaluations=evaluations, max_generations=None, stall_generations=None)


def _start_again(encoding: Encoding, problem: Any, genomes: Genomes, rate: float, rng: Generator) -> Genomes | Counted:
    return encoding.initialise(problem, len(genomes), rng)
