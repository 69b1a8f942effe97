"""What to compare a GA with: itself less one operator, local search with its moves, and no evolution at all."""

import math
from functools import partial
from typing import Any

from numpy.random import Generator

from gaworkbench._checks import check_number
from gaworkbench._population import Counted, Genomes, Population, Score
from gaworkbench.ga import GA, Encoding, check_signature
from gaworkbench.operators.selection import in_turn
from gaworkbench.operators.survival import elitism, one_objective


def no_crossover(problem: Any, mothers: Genomes, fathers: Genomes, rate: float, rng: Generator) -> Genomes:
    """Make each child a copy of its mother."""
    return mothers


def no_mutation(problem: Any, genomes: Genomes, rate: float, rng: Generator) -> Genomes:
    """Leave the children as they are."""
    return genomes


def random_search(recipe: GA, evaluations: int | None = None) -> GA:
    """Return the control for a recipe: every generation is a new first population, and the best ever is kept.

    It stops as the recipe does or, given `evaluations`, when it has spent that many (or reached `target_cost`).
    The control for `nsga2` or `map_elites` keeps the same archive.
    """
    has_archive = hasattr(getattr(recipe.survive, "func", recipe.survive), "keeps_archive")
    control = recipe.replace(
        select=in_turn,
        crossover=no_crossover,
        mutate=partial(_start_again, recipe.encoding),
        survive=recipe.survive if has_archive else elitism(0),
    )
    if evaluations is None:
        return control
    return control.replace(max_evaluations=evaluations, max_generations=None, stall_generations=None)


def hill_climbing(recipe: GA, evaluations: int | None = None) -> GA:
    """Return a hill climber with the recipe's encoding and mutation: one genome, replaced by any mutant no worse.

    It gets a step for each child that the recipe's limits allow or, given `evaluations`, that many.
    """
    if evaluations is not None:
        recipe = recipe.replace(population=1, max_evaluations=evaluations, max_generations=None, stall_generations=None)
    size, generations, stall = recipe.population, recipe.max_generations, recipe.stall_generations
    return recipe.replace(
        population=1,
        select=in_turn,
        crossover=no_crossover,
        survive=_no_worse,
        max_generations=None if generations is None else (generations + 1) * size - 1,
        stall_generations=stall and stall * size,
    )


def annealing(recipe: GA, evaluations: int | None = None, *, temperature: float | None = None) -> GA:
    """Return simulated annealing: `hill_climbing` that takes a step worse by d with probability exp(-d / T).

    T falls steadily to a thousandth of `temperature` over the steps that the limits allow, and with no such limit
    starts again every 10,000 steps. By default `temperature` is half the mean of the first 30 worsening steps.
    """
    climber = hill_climbing(recipe, evaluations)
    if temperature is not None:
        temperature = check_number("temperature", temperature, above=0)
    steps = min(filter(None, (climber.max_evaluations, climber.max_generations)), default=10_000)
    return climber.replace(survive=partial(_metropolis, temperature=temperature, steps=steps))


def _start_again(
    encoding: Encoding, problem: Any, genomes: Genomes, rate: float, rng: Generator, state: dict[str, Any]
) -> Genomes | Counted:
    if "asks" not in state:
        state["asks"] = check_signature("initialise", encoding.initialise, ("problem", "size", "rng"))
    as_at_the_start = {"state": state, "generation": 0}
    return encoding.initialise(problem, len(genomes), rng, **{name: as_at_the_start[name] for name in state["asks"]})


def _no_worse(parent: Population, mutant: Genomes, score: Score, rng: Generator) -> Population:
    child = one_objective("hill_climbing", score(mutant))
    return child if child.costs[0] <= parent.costs[0] else parent


def _metropolis(
    parent: Population,
    mutant: Genomes,
    score: Score,
    rng: Generator,
    state: dict[str, Any],
    generation: int,
    *,
    temperature: float | None,
    steps: int,
) -> Population:
    child = one_objective("annealing", score(mutant))
    rise = child.costs.item(0) - parent.costs.item(0)
    if not 0 < rise < math.inf:
        return parent if rise > 0 else child
    if len(rises := state.setdefault("rises", [])) < 30:
        rises.append(rise)
    now = (temperature or sum(rises) / len(rises) / 2) * 0.001 ** ((generation - 1) % steps / steps)
    return child if rng.random() < math.exp(-rise / now) else parent
