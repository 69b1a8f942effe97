"""Our recipes: the paper's chromosomes and budgets, with other operators.

They were developed on the generated scenes and states of the tests and benchmarks, whose seeds are below 1,000.
"""

import math

import numpy as np
from numpy.random import Generator

from gaworkbench._jit import kernel, kernel_seed, new_stream, random_float
from gaworkbench._population import Costs, Genomes
from gaworkbench.operators.selection import in_turn
from gaworkbench.operators.survival import best_distinct, better_child
from gaworkbench.operators.variation import uniform
from gaworkbench.soccer.paper import PATH_PAPER, SKILL_PAPER
from gaworkbench.soccer.problem import PathProblem, check_genes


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
    return _bend(check_genes(paths, problem.lines, problem.points), problem.points, float(rate), kernel_seed(rng))


def foreseen_costs(problem: PathProblem, paths: Genomes, rng: Generator) -> Costs:
    """The paper's fitness for a still scene; in a dribble, whole segments against where the obstacles will be."""
    return problem.costs(paths)


@kernel
def _bend(paths: Genomes, points: int, rate: float, seed: int) -> Genomes:
    stream = new_stream(seed)
    size, lines = paths.shape
    middle = (points - 1) / 2
    bent = paths.copy()
    for row in range(size):
        path = bent[row]
        # Every path gets its even share of moves: a child with none, or with many, is a wasted evaluation.
        for _ in range(int(rate * lines + random_float(stream))):
            line = int(random_float(stream) * lines)
            # The stretch lies strictly between `before` and `after`, where -1 is the start and `lines` the target.
            before = max(-1, line - 1 - int(random_float(stream) ** 3 * lines))
            after = min(lines, line + 1 + int(random_float(stream) ** 3 * lines))
            way = 1 if random_float(stream) < 0.5 else -1
            slides = random_float(stream) < 0.5
            peak = path[line] + way * int(random_float(stream) ** 4 * middle)
            first = path[before] if before >= 0 else middle
            last = path[after] if after < lines else middle
            rounding = random_float(stream)
            for k in range(before + 1, after):
                if slides:
                    place = path[k] + way
                elif k <= line:
                    place = first + (peak - first) * (k - before) / (line - before)
                else:
                    place = last + (peak - last) * (after - k) / (after - line)
                path[k] = min(points - 1, max(0, int(place + rounding)))
    return bent


# Each scores its children once a generation and nothing else, so it spends exactly what the paper's recipe does.
PATH_IMPROVED = PATH_PAPER.replace(
    encoding=PATH_PAPER.encoding.replace(initialise=wandering_paths, cost=foreseen_costs),
    select=in_turn,
    mutate=bend,
    survive=better_child,
    mutation_rate=0.1,
    crossover_rate=0.1,  # More lets one way round the defenders take over before the others are polished.
)

SKILL_IMPROVED = SKILL_PAPER.replace(
    select=in_turn, crossover=uniform, survive=best_distinct, mutation_rate=0.08, crossover_rate=0.5
)
