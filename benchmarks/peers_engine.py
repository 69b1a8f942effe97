"""One user's problem, a knapsack with a vectorised cost, in gaworkbench, DEAP, PyGAD and pymoo.

All run the same GA from the library's own parts: tournaments of three, one-point crossover, bit flips and one elite.
All score a whole population in one call, and return the lowest cost that they met.
"""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pygad
from deap import algorithms, base, creator, tools
from numpy.typing import NDArray
from pymoo.algorithms.soo.nonconvex.ga import GA, comp_by_cv_and_fitness
from pymoo.core.problem import Problem
from pymoo.operators.crossover.pntx import SinglePointCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling
from pymoo.operators.selection.tournament import TournamentSelection
from pymoo.optimize import minimize

import gaworkbench as gw
from gaworkbench import operators

ITEMS, SIZE, GENERATIONS, CROSSOVER, MUTATION = 100, 100, 200, 0.9, 0.01

creator.create("PackFitness", base.Fitness, weights=(-1.0,))
creator.create("PackBits", np.ndarray, fitness=creator.PackFitness)


class Knapsack(NamedTuple):
    values: NDArray[np.float64]
    weights: NDArray[np.float64]
    capacity: float


def pack_cost(sack: Knapsack, packs: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(100 * np.maximum(packs @ sack.weights - sack.capacity, 0) - packs @ sack.values)


def with_gaworkbench(sack: Knapsack, seed: int, population: int = SIZE) -> float:
    recipe = gw.GA(
        encoding=operators.bit_strings(ITEMS, pack_cost),
        select=operators.tournament(3),
        crossover=operators.one_point,
        mutate=operators.flip_bits,
        survive=operators.elitism(1),
        population=population,
        mutation_rate=MUTATION,
        crossover_rate=CROSSOVER,
        max_generations=GENERATIONS,
    )
    return gw.evolve(sack, recipe, seed=seed).cost


def with_deap(sack: Knapsack, seed: int) -> float:
    random.seed(seed)

    def mate(one: Any, other: Any) -> tuple[Any, Any]:  # DEAP's own would swap views of the arrays.
        cut = random.randrange(1, ITEMS)
        one[cut:], other[cut:] = other[cut:].copy(), one[cut:].copy()
        return one, other

    def scored(packs: list[Any]) -> list[Any]:
        for pack, cost in zip(packs, pack_cost(sack, np.array(packs)), strict=True):
            pack.fitness.values = (cost,)
        return packs

    toolbox = base.Toolbox()
    toolbox.register("mate", mate)
    toolbox.register("mutate", tools.mutFlipBit, indpb=MUTATION)
    population = scored([creator.PackBits(random.choices((0, 1), k=ITEMS)) for _ in range(SIZE)])
    for _ in range(GENERATIONS):
        children = algorithms.varAnd(tools.selTournament(population, SIZE - 1, 3), toolbox, CROSSOVER, 1.0)
        population = tools.selBest(population, 1) + scored(children)
    return float(tools.selBest(population, 1)[0].fitness.values[0])


def with_pygad(sack: Knapsack, seed: int) -> float:
    rng = np.random.default_rng(seed)
    ga = pygad.GA(
        num_generations=GENERATIONS,
        num_parents_mating=SIZE,
        initial_population=rng.integers(2, size=(SIZE, ITEMS)),
        gene_type=int,
        fitness_func=lambda ga, packs, rows: -pack_cost(sack, packs),
        fitness_batch_size=SIZE,
        parent_selection_type="tournament",
        K_tournament=3,
        crossover_type="single_point",
        crossover_probability=CROSSOVER,
        mutation_type=lambda children, ga: children ^ (rng.random(children.shape) < MUTATION),  # It has no bit flip.
        keep_elitism=1,
        random_seed=seed,
        suppress_warnings=True,
    )
    ga.run()
    return -float(max(ga.best_solutions_fitness))


def with_pymoo(sack: Knapsack, seed: int) -> float:
    """Its tournament is between two, and it keeps the best of parents and children: it has no other."""

    class Packing(Problem):  # type: ignore[misc]
        def _evaluate(self, packs: Any, out: dict[str, Any], *args: Any, **kwargs: Any) -> None:
            out["F"] = pack_cost(sack, packs)

    algorithm = GA(
        pop_size=SIZE,
        sampling=BinaryRandomSampling(),
        selection=TournamentSelection(func_comp=comp_by_cv_and_fitness),
        crossover=SinglePointCrossover(prob=CROSSOVER),
        mutation=BitflipMutation(prob=1.0, prob_var=MUTATION),
        eliminate_duplicates=False,
    )
    problem = Packing(n_var=ITEMS, xl=0, xu=1, vtype=bool)
    return float(minimize(problem, algorithm, ("n_gen", GENERATIONS + 1), seed=seed).F[0])


PEERS: dict[str, Callable[[Knapsack, int], float]] = {"DEAP": with_deap, "PyGAD": with_pygad, "pymoo": with_pymoo}
