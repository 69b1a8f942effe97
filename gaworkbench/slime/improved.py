"""A GA for slimes that solve mazes they have never seen.

The slime is still the post's: the same senses, and ten slots a rule. Three things differ. A gene weights one feature of
a move, wherever that move turns up in the table, so what is learned facing east also holds facing north. The mazes
change in every generation, as the post's last line asks. And a slime is also scored on how far it roams when it cannot
get out.
"""

from functools import cache

import numpy as np
from numpy.random import Generator

from gaworkbench._checks import GenomeError, check_genomes, check_type
from gaworkbench._jit import kernel
from gaworkbench._population import Costs, Counted, Genomes
from gaworkbench.ga import GA, Encoding
from gaworkbench.operators.selection import tournament
from gaworkbench.operators.survival import elitism
from gaworkbench.operators.variation import redraw, uniform
from gaworkbench.slime.problem import (
    BUMP_COST,
    BUMPS,
    CLOCKWISE,
    DIRECTIONS,
    EXPLORED,
    FORGET,
    SLOTS,
    Course,
    Ints,
    Maze,
    MazeProblem,
    Situation,
    Tables,
    costs_of,
    draw_mazes,
    judge_tables,
    senses,
    simulate,
    table_bytes,
    walk_mazes,
    with_counts,
)
from gaworkbench.slime.rules import Slime

LEVELS = 8  # A gene runs from 0 to 7, and each level doubles the odds of a move.
WALKS = 16  # Of each sort, for each slime in a generation.
FINAL_WALKS = 200  # Likewise for each finalist: getting trapped is rare, so it takes many walks to show.
ROAMING_STEPS = 150
CELL_CREDIT = 5  # For each cell found while roaming.
QUICK_DRYING = (0.05, 0.2)  # Of the drying time. To a slime whose trail dries this fast, a small maze is a large one.


def random_weights(problem: MazeProblem, size: int, rng: Generator) -> Genomes:
    """Weight every feature at random, those of a move into a wall included."""
    return rng.integers(LEVELS, size=(size, _genes(problem)))


def walk_and_roam(problem: MazeProblem, genomes: Genomes, rng: Generator) -> Counted:
    """Walk everyone through one new draw of the problem's mazes, and let them roam another.

    A roaming slime senses an exit that is walled in, and earns a little for each cell it finds. So pacing to and fro
    stops being as good as searching, and so does clinging to the side where the exit lies.
    """
    costs, outcomes = _trial(problem, _express(problem, genomes), WALKS, rng)
    return with_counts(costs, outcomes, roaming_walks=costs.size)


def features(situation: Situation, side: str) -> tuple[object, object, object]:
    """How a move lies to the wetness, the exit and the way back, in words that hold however the maze is turned."""
    if side in situation.walls:
        return "wall", "wall", "wall"
    rank = situation.rank(side)
    is_dry = situation.ranks.count(rank) > 1  # Only dry cells tie, with each other or with a wall.
    drier_ways = sum(situation.rank(other) > rank for other in situation.free)
    opposite = CLOCKWISE[CLOCKWISE.index(side) - 2]
    heading = "towards" if side in situation.exit else "away" if opposite in situation.exit else "across"
    wettest = DIRECTIONS[situation.ranks.index(0)]
    turn = (CLOCKWISE.index(side) - CLOCKWISE.index(wettest)) % 4 if situation.ranks.count(0) == 1 else None
    return (is_dry, drier_ways), (is_dry, heading, len(situation.exit)), (is_dry, turn)


@cache
def _kinds_of_move(ties: str) -> tuple[Ints, Ints]:
    """The three genes that weight each kind of move, and the kind of each [situation, direction]."""
    genes: dict[object, int] = {}
    moves = [
        [genes.setdefault(feature, len(genes)) for feature in enumerate(features(situation, side))]
        for situation in senses(ties).situations
        for side in DIRECTIONS
    ]
    kinds, kind_of_move = np.unique(moves, axis=0, return_inverse=True)
    return kinds, kind_of_move.reshape(-1, len(DIRECTIONS))


def _genes(problem: MazeProblem) -> int:
    return int(_kinds_of_move(check_type(problem, MazeProblem).ties)[0].max()) + 1


def _express(problem: MazeProblem, genomes: Genomes) -> Tables:
    """Write each genome out as a whole table of rules."""
    levels = check_genomes(genomes, np.int64, _genes(problem))
    if (strays := levels[(levels < 0) | (levels >= LEVELS)]).size:
        raise GenomeError(f"An operator gave the gene {strays[0]}, but a gene runs from 0 to {LEVELS - 1}.")
    kinds, kind_of_move = _kinds_of_move(problem.ties)
    return _share_slots(np.ascontiguousarray(2.0 ** levels[:, kinds].sum(axis=2)), kind_of_move)


@kernel
def _share_slots(weights: Costs, kind: Ints) -> Tables:
    """The four moves of each rule share its slots in proportion to their weights."""
    tables = np.empty((len(weights), len(kind), SLOTS), np.int8)
    for slime in range(len(weights)):
        for rule in range(len(kind)):
            east = weights[slime, kind[rule, 0]]  # Running totals.
            west = east + weights[slime, kind[rule, 1]]
            south = west + weights[slime, kind[rule, 2]]
            share = (south + weights[slime, kind[rule, 3]]) / SLOTS
            for slot in range(SLOTS):
                middle = (slot + 0.5) * share
                tables[slime, rule, slot] = (middle > east) + (middle > west) + (middle > south)
    return tables


def _trial(problem: MazeProblem, tables: Tables, count: int, rng: Generator) -> tuple[Costs, Ints]:
    """The costs of `count` pairs of a walk and a roam for each slime, and the outcomes of the walks."""
    walks = walk_mazes(problem, tables, count, FORGET, rng)
    courses = [_roam(maze, problem.drying_time, rng) for maze in draw_mazes(problem, count, rng)]
    roams = simulate(tables, problem.ties, courses, FORGET, rng)
    roaming_costs = BUMP_COST * roams[..., BUMPS] - CELL_CREDIT * roams[..., EXPLORED]
    return costs_of(walks, problem.delay_weight) + roaming_costs, walks


def _roam(maze: Maze, drying_time: int, rng: Generator) -> Course:
    """From a random cell within reach, towards a random block that is not."""
    places = (int(region[int(rng.random() * len(region))]) for region in maze._regions)
    start, exit = ((place % (maze.width + 2) - 1, place // (maze.width + 2) - 1) for place in places)
    return maze, start, (exit,), int(np.ceil(drying_time * rng.uniform(*QUICK_DRYING))), ROAMING_STEPS


def _judge(problem: MazeProblem, genomes: Genomes, rng: Generator) -> Counted:
    """Finalists compete as in training. The winner, alone, then gets the problem's own cost, as in every recipe."""
    tables = _express(problem, genomes)
    if len(tables) == 1:
        return judge_tables(problem, tables, rng)
    costs, _ = _trial(problem, tables, FINAL_WALKS, rng)
    return Counted(costs.mean(axis=0), judged_walks=2 * costs.size)


def _decode(problem: MazeProblem, genome: Genomes, cost: float) -> Slime:
    return Slime(_express(problem, genome[np.newaxis])[0], problem.drying_time, problem.ties, cost)


IMPROVED = GA(
    # A genome is tiny, but each is written out as a whole table before it walks.
    encoding=Encoding(
        initialise=random_weights, cost=walk_and_roam, decode=_decode, judge=_judge, genome_bytes=table_bytes
    ),
    select=tournament(3),
    crossover=uniform,
    mutate=redraw(LEVELS),
    survive=elitism(1, rescore=True),
    population=50,
    mutation_rate=0.03,
    max_generations=60,
)
