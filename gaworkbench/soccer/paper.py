"""The two GAs of Zhou and Wen (2017), as printed."""

from numpy.random import Generator

from gaworkbench._checks import check_type
from gaworkbench._population import Costs, Genomes
from gaworkbench.ga import GA, Encoding
from gaworkbench.operators.selection import above_worst, roulette
from gaworkbench.operators.survival import elitism
from gaworkbench.operators.variation import flip_bits, one_point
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


def plan_costs(problem: SkillProblem, chromosomes: Genomes, rng: Generator) -> Costs:
    return problem.costs(chromosomes)


def plan_bytes(problem: SkillProblem) -> int:
    check_type(problem, SkillProblem)
    return 8 * problem._bits


def random_paths(problem: PathProblem, size: int, rng: Generator) -> Genomes:
    """Pick a point of each line at random."""
    return rng.integers(problem.points, size=(size, problem.lines))


def waypoint_costs(problem: PathProblem, paths: Genomes, rng: Generator) -> Costs:
    return PathProblem.costs(problem, paths)  # Also in a dribble, whose own costs foresee the obstacles' moves.


def path_bytes(problem: PathProblem) -> int:
    check_type(problem, PathProblem)
    return 8 * problem.lines


def shift_up(problem: PathProblem, paths: Genomes, rate: float, rng: Generator) -> Genomes:
    """With probability `rate`, turn a line's point j into point j - 1, unless it is the top one.

    Nothing moves a waypoint the other way: once a line's lower points have died out, they are gone for good.
    """
    return paths - ((rng.random(paths.shape) < rate) & (paths > 0))


# Both fitnesses can be negative, so the wheel weighs each by its lead over the generation's worst.
SKILL_PAPER = GA(
    encoding=Encoding(initialise=distinct_plans, cost=plan_costs, decode=SkillProblem.plan, genome_bytes=plan_bytes),
    select=roulette(above_worst),
    crossover=one_point,
    mutate=flip_bits,
    survive=elitism(0),
    population=20,
    mutation_rate=0.001,
    crossover_rate=0.7,
    max_generations=500,
)

PATH_PAPER = GA(
    encoding=Encoding(initialise=random_paths, cost=waypoint_costs, decode=PathProblem.path, genome_bytes=path_bytes),
    select=roulette(above_worst),
    crossover=one_point,
    mutate=shift_up,
    survive=elitism(0),
    population=50,
    mutation_rate=0.005,
    crossover_rate=0.7,
    max_generations=300,
)
