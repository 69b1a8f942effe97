"""Our recipes: the paper's chromosomes and budgets, with the local search that it proposes and does not try."""

import math

import numpy as np
from numpy.random import Generator

from gaworkbench._engine import (
    Costs,
    Genomes,
    Indices,
    Population,
    Score,
    best_distinct,
    check_genomes,
    in_turn,
    kernel,
    kernel_seed,
    stack,
)
from gaworkbench.operators import uniform
from gaworkbench.soccer._paper import PATH_PAPER, SKILL_PAPER
from gaworkbench.soccer._problem import PathProblem
from gaworkbench.soccer._scene import Floats

HEAT = 0.05  # A parent's temperature, as a share of its distance from the best cost.


def wandering_paths(problem: PathProblem, size: int, rng: Generator) -> Genomes:
    """Draw random walks that end on the target, some calm and some wild. They know nothing of the obstacles."""
    walks = rng.normal(size=(size, problem.lines + 1)).cumsum(axis=1)
    bridges = walks[:, :-1] - walks[:, -1:] * np.arange(1, problem.lines + 1) / (problem.lines + 1)
    spread = 0.3 * problem.points / math.sqrt(problem.lines) * rng.random((size, 1))
    return problem._nearest_genes(spread * bridges)


def bend(problem: PathProblem, paths: Genomes, rate: float, rng: Generator) -> Genomes:
    """With probability `rate`, move a waypoint up or down and take some of its neighbours along.

    Moving one waypoint alone puts a kink in the path, which selection nearly always throws away. So either a stretch
    slides by one point, or it is pulled taut over the moved waypoint. The moves never look at the obstacles.
    """
    return _bend(check_genomes(paths, np.int64, problem.lines), problem.points, float(rate), kernel_seed(rng))


def anneal(parents: Population, children: Genomes, score: Score, rng: Generator) -> Population:
    """Let each child replace the parent in its row by the rule of simulated annealing.

    A better child always does. One that is worse by d does with probability exp(-d / T), where T grows with the
    parent's distance from the best cost. So the best is an elite, and all cool as the population closes in.
    A child whose cost someone has already is turned away, which keeps one path from taking over.
    """
    scored = score(children)
    costs = np.concatenate((parents.costs, scored.costs))
    rows = _anneal(costs, len(parents.costs), HEAT, rng.random(len(costs)))
    return Population(stack(parents.genomes, scored.genomes).take(rows, axis=0), costs[rows])


def foreseen_costs(problem: PathProblem, paths: Genomes, rng: Generator) -> Costs:
    """The paper's fitness for a still scene; in a dribble, whole segments against where the obstacles will be."""
    return problem.costs(paths)


@kernel
def _bend(paths: Genomes, points: int, rate: float, seed: int) -> Genomes:
    np.random.seed(seed)
    size, lines = paths.shape
    middle = (points - 1) / 2
    bent = paths.copy()
    for row in range(size):
        path = bent[row]
        # Every path gets its even share of moves: a child with none, or with many, is a wasted evaluation.
        for _ in range(int(rate * lines + np.random.random())):
            line = int(np.random.random() * lines)
            # The stretch lies strictly between `before` and `after`, where -1 is the start and `lines` the target.
            before = max(-1, line - 1 - int(np.random.random() ** 3 * lines))
            after = min(lines, line + 1 + int(np.random.random() ** 3 * lines))
            way = 1 if np.random.random() < 0.5 else -1
            slides = np.random.random() < 0.5
            peak = path[line] + way * int(np.random.random() ** 4 * middle)
            first = path[before] if before >= 0 else middle
            last = path[after] if after < lines else middle
            rounding = np.random.random()
            for k in range(before + 1, after):
                if slides:
                    place = path[k] + way
                elif k <= line:
                    place = first + (peak - first) * (k - before) / (line - before)
                else:
                    place = last + (peak - last) * (after - k) / (after - line)
                path[k] = min(points - 1, max(0, int(place + rounding)))
    return bent


@kernel
def _anneal(costs: Costs, size: int, heat: float, draws: Floats) -> Indices:
    """`costs` holds `size` parents and then their children. Return the row of each survivor."""
    best = np.inf
    rows = np.empty(size, np.intp)
    for row in range(size):
        best, rows[row] = min(best, costs[row]), row
    for row in range(min(size, len(costs) - size)):
        parent, child = costs[row], costs[size + row]
        if child < parent or draws[row] < math.exp((parent - child) / (heat * (parent - best))):
            is_new = True
            for other in range(size):
                is_new &= abs(costs[rows[other]] - child) > 1e-12 * abs(child)
            if is_new:
                rows[row] += size
    return rows


# Each scores its children once a generation and nothing else, so it spends exactly what the paper's recipe does.
PATH_IMPROVED = PATH_PAPER.replace(
    encoding=PATH_PAPER.encoding.replace(initialise=wandering_paths, cost=foreseen_costs),
    select=in_turn,
    mutate=bend,
    survive=anneal,
    mutation_rate=0.1,
    crossover_rate=0.1,  # More lets one way round the defenders take over before the others are polished.
)

SKILL_IMPROVED = SKILL_PAPER.replace(
    select=in_turn, crossover=uniform, survive=best_distinct, mutation_rate=0.08, crossover_rate=0.5
)
