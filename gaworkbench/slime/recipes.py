"""The GA of the blog series "GA - 미로 속 슬라임" (2010), a Lamarckian variant that is ours, and an improved GA.

The series' genome is a table of rules laid flat: ten slots for each situation, or ten times NO_RULE for one not yet
met. Every slime keeps a situation in the same place, so any two tables are already aligned.

Costs are noisy, so every recipe scores its elite again in each generation, and picks its winner on fresh walks.
One evaluation is one slime scored, on however many walks. The history counts the `walks` with their `successes`,
`moves` and `bumps`, the `roaming_walks`, and at the end the `judged_walks`.
"""

import math
from functools import cache

import numpy as np
from numpy.random import Generator

from gaworkbench._checks import check_genomes, check_type
from gaworkbench._jit import kernel
from gaworkbench._population import Costs, Counted, Genomes
from gaworkbench.ga import GA, Encoding
from gaworkbench.operators.selection import tournament
from gaworkbench.operators.survival import elitism
from gaworkbench.operators.variation import redraw, uniform
from gaworkbench.slime.problem import BUMP_COST, CLOCKWISE, DIRECTIONS, Maze, MazeProblem, Situation
from gaworkbench.slime.rules import (
    BUMPS,
    EXPLORED,
    FORGET,
    KEEP,
    NO_RULE,
    REDRAW_BUMPS,
    SLOTS,
    SPREAD_FINDS,
    SPREAD_MOVES,
    Course,
    Ints,
    Slime,
    Tables,
    check_slots,
    costs_of,
    senses,
    simulate,
)

MAZES_A_GENERATION = 8
JUDGED_WALKS = 50, 200  # The fewest and the most fresh walks that each finalist gets.
USES = {"new cell": SPREAD_FINDS, "any move": SPREAD_MOVES, "nothing": 0}


def no_rules(problem: MazeProblem, size: int, rng: Generator) -> Genomes:
    """Start with empty tables. A slime gets its random rules as it meets situations."""
    return np.full((size, _table_size(problem)), NO_RULE, np.int8)


def walk_once(problem: MazeProblem, genomes: Genomes, rng: Generator) -> Counted:
    """Walk each maze once, or a few drawn anew from a long list. The rules that a slime invents stay in its genome."""
    return _walk_and_learn(problem, genomes, KEEP, rng)


def use_and_disuse(
    problem: MazeProblem, genomes: Genomes, rng: Generator, *, use: str = "new cell", disuse: bool = True
) -> Counted:
    """Walk as `walk_once` does, while life rewrites the genome.

    A slot that leads to a cell not yet visited is copied over a random slot of its rule, and a slot that bumps is
    drawn again. The series has a rule of this name whose text is lost, so this one is ours: one reading among many.
    For others, `use` says what gets a slot copied, and `disuse=False` leaves bumping slots alone.
    """
    if use not in USES:
        raise ValueError(f"use is one of {list(USES)}, but got {use!r}.")
    return _walk_and_learn(problem, genomes, KEEP + USES[use] + REDRAW_BUMPS * bool(disuse), rng)


def swap_rules(problem: MazeProblem, mothers: Genomes, fathers: Genomes, rate: float, rng: Generator) -> Genomes:
    """With probability `rate`, take each rule from either parent; a rule that only one has is always passed on."""
    children, donors = (_tables(problem, parents).reshape(-1, SLOTS) for parents in (mothers.copy(), fathers))
    crossed = (rng.random(len(mothers)) < rate).repeat(len(children) // len(mothers))
    offered = np.flatnonzero(crossed & (donors[:, 0] != NO_RULE))
    taken = offered[(children[offered, 0] == NO_RULE) | (rng.random(len(offered)) < 0.5)]
    children[taken] = donors.take(taken, axis=0)
    return children.reshape(len(mothers), -1)


def redraw_slots(problem: MazeProblem, genomes: Genomes, rate: float, rng: Generator) -> Genomes:
    """Draw each slot again with probability `rate`, and with the same probability each rule as a whole."""
    rules = _tables(problem, genomes).reshape(-1, SLOTS).copy()
    known = np.flatnonzero(rules[:, 0] != NO_RULE)
    slots = rng.choice(len(known) * SLOTS, rng.binomial(len(known) * SLOTS, rate), replace=False)
    rules[known[slots // SLOTS], slots % SLOTS] = rng.integers(4, size=len(slots))
    whole = known[rng.random(len(known)) < rate]
    rules[whole] = rng.integers(4, size=(len(whole), SLOTS))
    return rules.reshape(len(genomes), -1)


def _walk_and_learn(problem: MazeProblem, genomes: Genomes, learning: int, rng: Generator) -> Counted:
    tables = check_slots(_tables(problem, genomes))
    outcomes = _walk_mazes(problem, tables, min(MAZES_A_GENERATION, len(problem.mazes)), rng, learning)
    genomes[:] = tables.reshape(genomes.shape)  # The tables are copies if an operator gave another type or layout.
    return _with_counts(costs_of(outcomes, problem.delay_weight), outcomes)


def _judge(problem: MazeProblem, genomes: Genomes, rng: Generator) -> Counted:
    """Score on fresh walks that change no rule: every maze equally often, or a sample of a long list."""
    fewest, most = JUDGED_WALKS
    count = min(most, len(problem.mazes) * math.ceil(fewest / len(problem.mazes)))
    costs = costs_of(_walk_mazes(problem, check_slots(_tables(problem, genomes)), count, rng), problem.delay_weight)
    return Counted(costs.mean(axis=0), judged_walks=costs.size)


def _decode(problem: MazeProblem, genome: Genomes, cost: float) -> Slime:
    return Slime(genome.reshape(-1, SLOTS), problem.drying_time, problem.ties, cost)


def _tables(problem: MazeProblem, genomes: Genomes) -> Tables:
    genes = _table_size(problem)
    return np.require(check_genomes(genomes, np.int8, genes), requirements="W").reshape(-1, genes // SLOTS, SLOTS)


def _table_size(problem: MazeProblem) -> int:
    return len(senses(check_type(problem, MazeProblem).ties)[0]) * SLOTS


def _draw_mazes(problem: MazeProblem, count: int, rng: Generator) -> list[Maze]:
    """`count` of the problem's mazes. None comes twice before all have come once."""
    chosen = rng.choice(len(problem.mazes), min(count, len(problem.mazes)), replace=False)
    return [problem.mazes[index] for index in np.resize(chosen, count)]


def _walk_mazes(problem: MazeProblem, tables: Tables, count: int, rng: Generator, learning: int = FORGET) -> Ints:
    """Walk each slime through one draw of `count` mazes."""
    limit = vars(problem)["_step_limit"]
    courses = [(maze, maze.start, maze.goals, problem.drying_time, limit) for maze in _draw_mazes(problem, count, rng)]
    return simulate(tables, problem.ties, courses, rng, learning)


def _with_counts(costs: Costs, outcomes: Ints, **others: int) -> Counted:
    """Each slime's mean cost, and a generation's totals for the history."""
    solved, steps, bumps, *_ = outcomes.sum(axis=(0, 1)).tolist()
    return Counted(costs.mean(axis=0), walks=costs.size, successes=solved, moves=steps - bumps, bumps=bumps, **others)


PAPER = GA(
    encoding=Encoding(initialise=no_rules, cost=walk_once, decode=_decode, judge=_judge, genome_bytes=_table_size),
    select=tournament(4, fitter_wins=0.9),
    crossover=swap_rules,
    mutate=redraw_slots,
    survive=elitism(1, rescore=True),
    population=50,
    mutation_rate=0.01,
    crossover_rate=0.9,
    max_generations=100,
)

LAMARCKIAN = PAPER.replace(encoding=PAPER.encoding.replace(cost=use_and_disuse))


# IMPROVED breeds slimes for mazes that they have never seen. The slime is still the post's: the same senses, and ten
# slots a rule. Three things differ. A gene weights one feature of a move, wherever that move turns up in the table, so
# what is learned facing east also holds facing north. The mazes change in every generation, as the post's last line
# asks. And a slime is also scored on how far it roams when it cannot get out.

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
    return _with_counts(costs, outcomes, roaming_walks=costs.size)


def features(situation: Situation, side: str) -> tuple[object, object, object]:
    """How a move lies to the wetness, the exit and the way back, in words that hold however the maze is turned.

    The features are how many free sides are drier, whether the move leads towards the exit, and which way it turns from
    the wettest neighbour. Each has its own genes for a dry cell, a wet cell and a wall. A move's three genes add up.
    """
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
        for situation in senses(ties)[0]
        for side in DIRECTIONS
    ]
    kinds, kind_of_move = np.unique(moves, axis=0, return_inverse=True)
    return kinds, kind_of_move.reshape(-1, len(DIRECTIONS))


def _genes(problem: MazeProblem) -> int:
    return int(_kinds_of_move(check_type(problem, MazeProblem).ties)[0].max()) + 1


def _express(problem: MazeProblem, genomes: Genomes) -> Tables:
    """Write each genome out as a whole table of rules."""
    levels = check_genomes(genomes, np.int64, _genes(problem), LEVELS)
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
    walks = _walk_mazes(problem, tables, count, rng)
    courses = [_roam(maze, problem.drying_time, rng) for maze in _draw_mazes(problem, count, rng)]
    roams = simulate(tables, problem.ties, courses, rng)
    roaming_costs = BUMP_COST * roams[..., BUMPS] - CELL_CREDIT * roams[..., EXPLORED]
    return costs_of(walks, problem.delay_weight) + roaming_costs, walks


def _roam(maze: Maze, drying_time: int, rng: Generator) -> Course:
    """From a random cell within reach, towards a random block that is not. It moves the ends, but never a wall."""
    start, exit = (tuple(region[int(rng.random() * len(region))].tolist()) for region in maze.regions)
    return maze, start, (exit,), math.ceil(drying_time * rng.uniform(*QUICK_DRYING)), ROAMING_STEPS


def _judge_weights(problem: MazeProblem, genomes: Genomes, rng: Generator) -> Counted:
    """Finalists compete as in training. The winner, alone, then gets the problem's own cost, as in every recipe."""
    tables = _express(problem, genomes)
    if len(tables) == 1:
        return _judge(problem, tables.reshape(1, -1), rng)
    costs, _ = _trial(problem, tables, FINAL_WALKS, rng)
    return Counted(costs.mean(axis=0), judged_walks=2 * costs.size)


def _decode_weights(problem: MazeProblem, genome: Genomes, cost: float) -> Slime:
    return _decode(problem, _express(problem, genome[np.newaxis]), cost)


IMPROVED = GA(
    encoding=PAPER.encoding.replace(  # It keeps genome_bytes: each genome is written out as a table before it walks.
        initialise=random_weights, cost=walk_and_roam, decode=_decode_weights, judge=_judge_weights
    ),
    select=tournament(3),
    crossover=uniform,
    mutate=redraw(LEVELS),
    survive=elitism(1, rescore=True),
    population=50,
    mutation_rate=0.03,
    max_generations=60,
)
