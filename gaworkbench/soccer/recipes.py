"""The two GAs of Zhou and Wen (2017) as printed, and ours: the same chromosomes and budgets, with other operators.

Ours were developed on the generated scenes and states of the tests and benchmarks, whose seeds are below 1,000.
"""

import math

import numpy as np
from numpy.random import Generator

from gaworkbench._checks import check_genomes, check_type
from gaworkbench._jit import kernel, kernel_seed, new_stream, random_float
from gaworkbench._population import Costs, Genomes
from gaworkbench.ga import GA, Encoding
from gaworkbench.operators.selection import above_worst, in_turn, roulette
from gaworkbench.operators.survival import best_distinct, better_child, elitism
from gaworkbench.operators.variation import flip_bits, one_point, uniform
from gaworkbench.soccer.problem import PathProblem
from gaworkbench.soccer.skills import SkillProblem, to_bits


def distinct_plans(problem: SkillProblem, size: int, rng: Generator) -> Genomes:
    """Draw chromosomes at random, no two alike."""
    plans = 2**problem._bits
    if size > plans:
        raise ValueError(
            f"The first population has no duplicates, and {len(problem.state.team)} players have only {plans:,} "
            f"plans, but got population={size:,}. Pass population={plans} or less."
        )
    return to_bits(rng.choice(plans, size, replace=False), problem._bits)


def own_costs(problem: SkillProblem | PathProblem, genomes: Genomes, rng: Generator) -> Costs:
    """The paper's fitness, negated; in a dribble, that of whole segments against where the obstacles will be."""
    return problem.costs(genomes)


def plan_bytes(problem: SkillProblem) -> int:
    return 8 * check_type(problem, SkillProblem)._bits


def random_paths(problem: PathProblem, size: int, rng: Generator) -> Genomes:
    """Pick a point of each line at random."""
    return rng.integers(problem.points, size=(size, problem.lines))


def waypoint_costs(problem: PathProblem, paths: Genomes, rng: Generator) -> Costs:
    return PathProblem.costs(problem, paths)  # Also in a dribble, whose own costs foresee the obstacles' moves.


def path_bytes(problem: PathProblem) -> int:
    return 8 * check_type(problem, PathProblem).lines


def shift_up(problem: PathProblem, paths: Genomes, rate: float, rng: Generator) -> Genomes:
    """With probability `rate`, turn a line's point j into point j - 1, unless it is the top one.

    Nothing moves a waypoint the other way: once a line's lower points have died out, they are gone for good.
    """
    return paths - ((rng.random(paths.shape) < rate) & (paths > 0))


# Both fitnesses can be negative, so the wheel weighs each by its lead over the generation's worst.
SKILL_PAPER = GA(
    encoding=Encoding(initialise=distinct_plans, cost=own_costs, decode=SkillProblem.plan, genome_bytes=plan_bytes),
    select=roulette(above_worst),
    crossover=one_point,
    mutate=flip_bits,
    survive=elitism(0),
    population=20,
    mutation_rate=0.001,
    crossover_rate=0.7,
    max_generations=500,
)

PATH_PAPER = SKILL_PAPER.replace(
    encoding=Encoding(initialise=random_paths, cost=waypoint_costs, decode=PathProblem.path, genome_bytes=path_bytes),
    mutate=shift_up,
    population=50,
    mutation_rate=0.005,
    max_generations=300,
)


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
    return _bend(check_genomes(paths, np.int64), problem.points, float(rate), kernel_seed(rng))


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
    encoding=PATH_PAPER.encoding.replace(initialise=wandering_paths, cost=own_costs),
    select=in_turn,
    mutate=bend,
    survive=better_child,
    mutation_rate=0.1,
    crossover_rate=0.1,  # More lets one way round the defenders take over before the others are polished.
)

SKILL_IMPROVED = SKILL_PAPER.replace(
    select=in_turn, crossover=uniform, survive=best_distinct, mutation_rate=0.08, crossover_rate=0.5
)
