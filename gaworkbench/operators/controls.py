"""What to compare a GA with: itself less one operator, local search with its moves, and no evolution at all."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from numpy.random import Generator

from gaworkbench._checks import check_number
from gaworkbench._population import Genomes, Population, Score, stack
from gaworkbench.ga import GA
from gaworkbench.operators.selection import in_turn
from gaworkbench.operators.survival import elitism, keep_elites, nsga2, one_objective

NewGenomes = Callable[[int], Genomes]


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
    has_archive = getattr(recipe.survive, "func", recipe.survive) in (nsga2, keep_elites)
    survive = recipe.survive if has_archive else elitism(0)
    control = recipe.replace(select=in_turn, crossover=no_crossover, mutate=_start_again, survive=survive)
    if evaluations is None:
        return control
    return control.replace(max_evaluations=evaluations, max_generations=None, stall_generations=None)


def hill_climbing(recipe: GA, evaluations: int | None = None, *, restart_after: float | None = None) -> GA:
    """Return a hill climber with the recipe's encoding and mutation: one genome, replaced by any mutant no worse.

    It gets a step for each child that the recipe's limits allow or, given `evaluations`, that many evaluations. It
    starts again from a new genome after `restart_after` steps with no gain; `math.inf` means never. By default it waits
    for twice as long as the climb so far took, and at least 100 steps. With a noisy cost, each step scores the present
    genome again beside its mutant.
    """
    if restart_after not in (None, math.inf):
        check_number("restart_after", restart_after, least=1)
    if evaluations is not None:
        recipe = recipe.replace(population=1, max_evaluations=evaluations, max_generations=None, stall_generations=None)
    size, generations, stall = recipe.population, recipe.generation_limit, recipe.stall_generations
    return recipe.replace(
        population=1,
        select=in_turn,
        crossover=no_crossover,
        survive=partial(_climb, restart_after=restart_after),
        max_generations=None if generations is None else (generations + 1) * size - 1,
        stall_generations=stall and stall * size,
    )


def annealing(recipe: GA, evaluations: int | None = None, *, temperature: float | None = None) -> GA:
    """Return simulated annealing: a hill climber that takes a step worse by d with probability exp(-d / T).

    Given a `temperature`, T falls steadily from there to a thousandth of it. By default T is steered so that the share
    of worsening steps that it takes falls from 20% to 0.01% (after Lam and Delosme, 1988), which suits any scale of
    cost and any penalty. The cooling lasts as long as the limits allow, and with no such limit starts again every
    10,000 steps.
    """
    climber = hill_climbing(recipe, evaluations)
    if temperature is not None:
        temperature = check_number("temperature", temperature, above=0)
    budget = climber.max_evaluations or math.inf
    steps = climber.max_generations or (math.inf if climber.max_evaluations else 10_000)
    return climber.replace(survive=partial(_anneal, temperature=temperature, steps=steps, budget=budget))


def _start_again(problem: Any, genomes: Genomes, rate: float, rng: Generator, new_genomes: NewGenomes) -> Genomes:
    return new_genomes(len(genomes))


def _step(parent: Population, mutant: Genomes, score: Score, noisy: bool) -> tuple[Population, Population, float]:
    """The parent, the mutant, and by how much the mutant is worse."""
    one_objective("a local search", parent)
    if noisy:
        genomes, costs = score(stack(parent.genomes, mutant))
        parent, child = Population(genomes[:1], costs[:1]), Population(genomes[1:], costs[1:])
    else:
        child = score(mutant)
    before, after = parent.costs.item(0), child.costs.item(0)
    return parent, child, 0.0 if before == after else after - before


def _climb(
    parent: Population,
    mutant: Genomes,
    score: Score,
    rng: Generator,
    state: dict[str, Any],
    generation: int,
    noisy: bool,
    new_genomes: NewGenomes,
    *,
    restart_after: float | None,
) -> Population:
    began, gained = state.get("climb", (0, 0))
    if generation - gained > (restart_after or max(100, 2 * (gained - began))):
        state["climb"] = generation, generation
        return score(new_genomes(1))
    parent, child, rise = _step(parent, mutant, score, noisy)
    if rise < 0:
        state["climb"] = began, generation
    return child if rise <= 0 else parent


def _anneal(
    parent: Population,
    mutant: Genomes,
    score: Score,
    rng: Generator,
    state: dict[str, Any],
    generation: int,
    evaluations: int,
    noisy: bool,
    *,
    temperature: float | None,
    steps: float,
    budget: float,
) -> Population:
    parent, child, rise = _step(parent, mutant, score, noisy)
    if not 0 < rise < math.inf:
        return parent if rise > 0 else child
    progress = max((generation - 1) % steps / steps, evaluations / budget)
    now = temperature * 0.001**progress if temperature else state.get("temperature", rise)
    chance = math.exp(-rise / now)
    wanted = 0.2 * 0.0005**progress
    state["temperature"] = now * math.exp(0.5 * (wanted - chance))
    return child if rng.random() < chance else parent
