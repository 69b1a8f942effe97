"""NSGA-II against pymoo, and MAP-Elites against pyribs. Both sides get the same operators and a vectorised cost."""

from typing import Any

import numpy as np
from moocore import hypervolume
from numpy.typing import NDArray
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.mutation import Mutation
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from ribs.archives import GridArchive
from ribs.emitters import GaussianEmitter
from ribs.schedulers import Scheduler

import gaworkbench as gw
from gaworkbench import operators

SIZE, GENERATIONS, GENES, SIGMA, JOINTS, SHAPE = 100, 200, 30, 0.1, 12, (50, 50)
Floats = NDArray[np.float64]


def zdt1(problem: Any, genomes: Floats) -> Floats:
    first, rest = genomes[:, 0], 1 + 9 * genomes[:, 1:].mean(axis=1)
    return np.column_stack((first, rest - np.sqrt(first * rest)))


def our_nsga2(seed: int) -> float:
    recipe = gw.GA(
        encoding=operators.reals(GENES, zdt1, low=0, high=1),
        select=operators.tournament(2),
        crossover=operators.uniform,
        mutate=operators.gaussian(SIGMA),
        survive=operators.nsga2,
        population=SIZE,
        mutation_rate=1 / GENES,
        max_generations=GENERATIONS,
    )
    archive = gw.evolve(None, recipe, seed=seed).archive
    assert archive is not None
    return hypervolume(archive.costs, ref=(1.1, 1.1))


def pymoo_nsga2(seed: int) -> float:
    """Its search for duplicates is switched off, which is quicker."""
    rng = np.random.default_rng(seed)

    class Gaussian(Mutation):  # type: ignore[misc]
        def _do(self, problem: Any, x: Any, **kwargs: Any) -> Any:
            return np.clip(operators.gaussian(SIGMA)(problem, x, 1 / GENES, rng), 0, 1)

    ga = NSGA2(SIZE, crossover=UniformCrossover(prob=1.0), mutation=Gaussian(), eliminate_duplicates=False)
    found = minimize(get_problem("zdt1"), ga, ("n_gen", GENERATIONS + 1), seed=seed, copy_algorithm=False)
    return hypervolume(found.F, ref=(1.1, 1.1))


def unevenness(problem: Any, angles: Floats) -> Floats:
    return np.asarray(angles.var(axis=1))


def hand(problem: Any, angles: Floats) -> Floats:
    """Where a jointed arm ends, in the unit square."""
    bearings = angles.cumsum(axis=1)
    return 0.5 + 0.5 * np.column_stack((np.cos(bearings).mean(axis=1), np.sin(bearings).mean(axis=1)))


def our_map_elites(seed: int) -> float:
    """Return the archive's total score: 1 less the unevenness, summed over the elites."""
    recipe = gw.GA(
        encoding=operators.reals(JOINTS, unevenness),
        select=operators.in_turn,
        crossover=operators.no_crossover,
        mutate=operators.gaussian(SIGMA),
        survive=operators.map_elites(hand, SHAPE),
        population=SIZE,
        mutation_rate=1.0,
        max_generations=GENERATIONS,
    )
    archive = gw.evolve(None, recipe, seed=seed).archive
    assert archive is not None
    return float((1 - archive.costs).sum())


def pyribs_map_elites(seed: int) -> float:
    """One emitter makes the whole batch, which is quickest."""
    archive = GridArchive(solution_dim=JOINTS, dims=SHAPE, ranges=[(0, 1), (0, 1)], seed=seed)
    first = np.random.default_rng(seed).uniform(-1, 1, (SIZE, JOINTS))
    emitter = GaussianEmitter(
        archive, sigma=SIGMA, initial_solutions=first, bounds=[(-1, 1)] * JOINTS, batch_size=SIZE, seed=seed
    )
    scheduler = Scheduler(archive, [emitter])
    for _ in range(GENERATIONS + 1):
        angles = scheduler.ask()
        scheduler.tell(1 - unevenness(None, angles), hand(None, angles))
    return float(archive.stats.qd_score)
