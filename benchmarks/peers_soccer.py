"""The paper's skill GA in DEAP, PyGAD and pymoo. Each returns the lowest cost that it met.

All get the table of scores ready made, and the settings of `SKILL_PAPER`. Their own roulettes cannot take a negative
fitness (pymoo has none), so each is given a wheel that weighs by the lead over the worst, as ours does.
"""

import random
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import pygad
from deap import algorithms, base, creator, tools
from numpy.typing import NDArray
from pymoo.algorithms.base.genetic import GeneticAlgorithm
from pymoo.core.problem import Problem
from pymoo.core.selection import Selection
from pymoo.operators.crossover.pntx import SinglePointCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.optimize import minimize

from gaworkbench.soccer import SKILL_PAPER, SkillProblem

SIZE, GENERATIONS = SKILL_PAPER.population, SKILL_PAPER.max_generations or 0
CROSSOVER, MUTATION = SKILL_PAPER.crossover_rate, SKILL_PAPER.mutation_rate

creator.create("PlanFitness", base.Fitness, weights=(1.0,))
creator.create("PlanBits", list, fitness=creator.PlanFitness)


def first_population(rng: np.random.Generator) -> NDArray[np.int64]:
    return rng.choice(256, SIZE, replace=False)[:, None] >> np.arange(8) & 1


def fitnesses(scores: NDArray[np.float64], bits: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(scores[np.arange(4), 2 * bits[:, ::2] + bits[:, 1::2]].sum(axis=1))


def spin(fitness: NDArray[np.float64], count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    wheel = np.cumsum(fitness - fitness.min() + 1e-12)
    return wheel.searchsorted(rng.random(count) * wheel[-1])


def light_clone(plan: Any) -> Any:
    """What one who has profiled DEAP writes in place of its default, deepcopy."""
    twin = creator.PlanBits(plan)
    twin.fitness.wvalues = plan.fitness.wvalues
    return twin


def with_deap(problem: SkillProblem, seed: int, clone: Callable[[Any], Any] = deepcopy) -> float:
    random.seed(seed)
    scores = problem.scores.tolist()

    def roulette(population: list[Any], count: int) -> list[Any]:
        fitness = [each.fitness.values[0] for each in population]
        worst = min(fitness)
        return random.choices(population, [value - worst + 1e-12 for value in fitness], k=count)

    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda b: (sum(row[2 * b[2 * i] + b[2 * i + 1]] for i, row in enumerate(scores)),))
    toolbox.register("select", roulette)
    toolbox.register("clone", clone)
    toolbox.register("mate", tools.cxOnePoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=MUTATION)
    population = [creator.PlanBits(bits) for bits in first_population(np.random.default_rng(seed)).tolist()]
    best = tools.HallOfFame(1)
    algorithms.eaSimple(population, toolbox, CROSSOVER, 1.0, GENERATIONS, halloffame=best, verbose=False)
    return -float(best[0].fitness.values[0])


def with_pygad(problem: SkillProblem, seed: int) -> float:
    rng = np.random.default_rng(seed)

    def roulette(fitness: Any, count: int, ga: Any) -> tuple[Any, Any]:
        chosen = spin(fitness, count, rng)
        return ga.population[chosen], chosen

    def flip(children: Any, ga: Any) -> Any:
        return children ^ (rng.random(children.shape) < MUTATION)

    ga = pygad.GA(
        num_generations=GENERATIONS,
        num_parents_mating=SIZE,
        initial_population=first_population(rng),
        gene_type=int,
        fitness_func=lambda ga, bits, rows: fitnesses(problem.scores, bits),
        fitness_batch_size=SIZE,
        parent_selection_type=roulette,
        crossover_type="single_point",
        crossover_probability=CROSSOVER,
        mutation_type=flip,
        keep_elitism=0,
        keep_parents=0,
        random_seed=seed,
        suppress_warnings=True,
    )
    ga.run()
    return -float(max(ga.best_solutions_fitness))


def with_pymoo(problem: SkillProblem, seed: int) -> float:
    rng = np.random.default_rng(seed)
    lowest = []

    class Skills(Problem):  # type: ignore[misc]
        def _evaluate(self, bits: Any, out: dict[str, Any], *args: Any, **kwargs: Any) -> None:
            out["F"] = -fitnesses(problem.scores, bits.astype(int))
            lowest.append(out["F"].min())

    class Roulette(Selection):  # type: ignore[misc]
        def _do(self, problem: Any, population: Any, matings: int, parents: int, **kwargs: Any) -> Any:
            return spin(-population.get("F")[:, 0], matings * parents, rng).reshape(matings, parents)

    class Generational(GeneticAlgorithm):  # type: ignore[misc]
        def _advance(self, infills: Any = None, **kwargs: Any) -> None:
            self.pop = infills

    algorithm = Generational(
        pop_size=SIZE,
        sampling=first_population(rng).astype(bool),
        selection=Roulette(),
        crossover=SinglePointCrossover(prob=CROSSOVER),
        mutation=BitflipMutation(prob=1.0, prob_var=MUTATION),
        eliminate_duplicates=False,
    )
    minimize(Skills(n_var=8, xl=0, xu=1, vtype=bool), algorithm, ("n_gen", GENERATIONS + 1), seed=seed)
    return float(min(lowest))


PEERS: dict[str, Callable[[SkillProblem, int], float]] = {
    "DEAP": with_deap,
    "DEAP with a light clone": partial(with_deap, clone=light_clone),
    "PyGAD": with_pygad,
    "pymoo": with_pymoo,
}
