"""A GA for slimes that solve mazes they have never seen.

The slime is still the post's: the same senses, and ten slots a rule. Two things differ. A gene is the liking for one
kind of move, wherever that move turns up in the table, so what is learned facing east also holds facing north. And
the mazes change in every generation, as the post's last line asks.
"""

from functools import cache

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gaworkbench._engine import GA, Counted, Encoding, Genomes, check_genomes, elitism, tournament
from gaworkbench.operators import redraw, uniform
from gaworkbench.slime._kernels import (
    DRYING_TIME,
    END_EXIT,
    EXPLORED,
    FIRST_EXIT,
    FORGET,
    SOLVED,
    START,
    WIDTH,
    Ints,
    share_slots,
)
from gaworkbench.slime._paper import SLOTS
from gaworkbench.slime._problem import (
    MazeProblem,
    as_given,
    check_problem,
    draw_mazes,
    judge_on,
    judge_tables,
    run_courses,
    tallied,
)
from gaworkbench.slime._senses import DIRECTIONS, Situation, senses
from gaworkbench.slime._simulate import Arena, Tables, costs_of
from gaworkbench.slime._slime import Slime

LIKINGS = 8  # A gene runs from 0 to 7,
ODDS = 3.0  # and each level makes a move three times as likely.
WALKS_A_GENERATION = 48
FINAL_WALKS = 800  # For each finalist: getting trapped is rare, so it takes many walks to show.
CHANGED_SHARE = 0.75
QUICK_DRYING = (0.1, 0.3)  # Of the drying time. To a slime whose trail dries this fast, a small maze is a large one.
CELL_CREDIT = 5  # For each cell that a failed walk found; without it, pacing to and fro is as good as searching.
OPPOSITE = {"E": "W", "W": "E", "S": "N", "N": "S"}


def random_likings(problem: MazeProblem, size: int, rng: Generator) -> Genomes:
    """Like every kind of move at random, a move into a wall included."""
    return rng.integers(LIKINGS, size=(size, _genes(problem)))


def changing_mazes(problem: MazeProblem, genomes: Genomes, rng: Generator) -> Counted:
    """Walk everyone through one new draw of the problem's mazes, most with moved ends and a quickly drying trail."""
    arena = _changed(problem, draw_mazes(problem, WALKS_A_GENERATION, rng), rng)
    outcomes = run_courses(problem, _express(problem, genomes), arena, FORGET, rng)
    credit = CELL_CREDIT * outcomes[..., EXPLORED] * (1 - outcomes[..., SOLVED])
    return tallied(costs_of(outcomes, problem.delay_weight) - credit, outcomes)


def kind_of_move(situation: Situation, side: str) -> tuple[object, ...]:
    """Describe a move by what the slime senses of it, in words that hold however the maze is turned."""
    if side in situation.walls:
        return ("wall",)
    rank = situation.rank(side)
    drier_ways = sum(situation.rank(other) > rank for other in situation.free)
    is_dry = situation.ranks.count(rank) > 1  # Only dry cells tie, with each other or with a wall.
    heading = "towards" if side in situation.exit else "away" if OPPOSITE[side] in situation.exit else "across"
    return drier_ways, is_dry, heading, len(situation.exit)


def _changed(problem: MazeProblem, chosen: Ints, rng: Generator) -> Arena:
    """Give the first courses a random start and exit among the cells within reach, and a shorter drying time."""
    arena = as_given(problem, chosen)
    count = int(CHANGED_SHARE * len(chosen))
    changed = arena.courses[:count]
    cells, offsets = problem._within_reach
    first, end = offsets[chosen[:count]], offsets[chosen[:count] + 1]
    changed[:, START], exits = cells[rng.integers(first, end, size=(2, count))]
    changed[:, FIRST_EXIT] = len(arena.exits) + np.arange(count)
    changed[:, END_EXIT] = changed[:, FIRST_EXIT] + 1
    changed[:, DRYING_TIME] = np.ceil(problem.drying_time * rng.uniform(*QUICK_DRYING, count))
    y, x = np.divmod(exits, changed[:, WIDTH])
    return arena._replace(exits=np.vstack((arena.exits, np.column_stack((x, y)))))


@cache
def _gene_of_move(ties: str) -> NDArray[np.int64]:
    """Which gene speaks for each [situation, direction]."""
    genes: dict[tuple[object, ...], int] = {}
    kinds = ([kind_of_move(situation, side) for side in DIRECTIONS] for situation in senses(ties).situations)
    return np.array([[genes.setdefault(kind, len(genes)) for kind in row] for row in kinds], np.int64)


def _genes(problem: MazeProblem) -> int:
    return int(_gene_of_move(check_problem(problem).ties).max()) + 1


def _express(problem: MazeProblem, genomes: Genomes) -> Tables:
    likings = check_genomes(genomes, np.int64, _genes(problem))
    if (strays := likings[(likings < 0) | (likings >= LIKINGS)]).size:
        raise ValueError(f"An operator gave the gene {strays[0]}, but a liking runs from 0 to {LIKINGS - 1}.")
    return share_slots(ODDS**likings, _gene_of_move(problem.ties), SLOTS)


def _judge(problem: MazeProblem, genomes: Genomes, rng: Generator) -> Counted:
    """Finalists compete on changing mazes. The winner, alone, then gets its cost on the mazes as they were given."""
    tables = _express(problem, genomes)
    if len(tables) == 1:
        return judge_tables(problem, tables, rng)
    return judge_on(problem, tables, _changed(problem, draw_mazes(problem, FINAL_WALKS, rng), rng), rng)


def _decode(problem: MazeProblem, genome: Genomes, cost: float) -> Slime:
    return Slime(_express(problem, genome[np.newaxis])[0], problem.drying_time, problem.ties, cost)


def _table_bytes(problem: MazeProblem) -> int:
    """A genome is tiny, but each is written out as a whole table before it walks."""
    return len(senses(check_problem(problem).ties).situations) * SLOTS


IMPROVED = GA(
    encoding=Encoding(
        initialise=random_likings, cost=changing_mazes, decode=_decode, judge=_judge, genome_bytes=_table_bytes
    ),
    select=tournament(3),
    crossover=uniform,
    mutate=redraw(LIKINGS),
    survive=elitism(1, rescore=True),
    population=40,
    mutation_rate=0.03,
    max_generations=100,
)
