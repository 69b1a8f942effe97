"""The GA of the blog series "GA - 미로 속 슬라임" (2010), and a Lamarckian variant that is ours.

A genome is a table of rules laid flat: ten slots for each situation, or ten times NO_RULE for one not yet met. Every
slime keeps a situation in the same place, so any two tables are already aligned.
"""

import numpy as np
from numpy.random import Generator

from gaworkbench._checks import GenomeError, check_genomes
from gaworkbench._population import Counted, Genomes
from gaworkbench.ga import GA, Encoding
from gaworkbench.operators.selection import tournament
from gaworkbench.operators.survival import elitism
from gaworkbench.slime.problem import (
    KEEP,
    NO_RULE,
    REDRAW_BUMPS,
    SLOTS,
    SPREAD_FINDS,
    SPREAD_MOVES,
    MazeProblem,
    Tables,
    check_tables,
    costs_of,
    judge_tables,
    table_bytes,
    walk_mazes,
    with_counts,
)
from gaworkbench.slime.rules import Slime

MAZES_A_GENERATION = 8
USES = {"new cell": SPREAD_FINDS, "any move": SPREAD_MOVES, "nothing": 0}


def no_rules(problem: MazeProblem, size: int, rng: Generator) -> Genomes:
    """Start with empty tables. A slime gets its random rules as it meets situations."""
    return np.full((size, table_bytes(problem)), NO_RULE, np.int8)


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


def _walk_and_learn(problem: MazeProblem, genomes: Genomes, memory: int, rng: Generator) -> Counted:
    tables = check_tables(_tables(problem, genomes), problem.ties)
    outcomes = walk_mazes(problem, tables, min(MAZES_A_GENERATION, len(problem.mazes)), memory, rng)
    if not np.may_share_memory(tables, genomes):  # An operator gave another type or layout, so the slimes were copies.
        if not genomes.flags.writeable:
            raise GenomeError("An operator gave read-only genomes, but slimes write new rules there. Return a copy.")
        genomes[:] = tables.reshape(genomes.shape)
    return with_counts(costs_of(outcomes, problem.delay_weight), outcomes)


def _judge(problem: MazeProblem, genomes: Genomes, rng: Generator) -> Counted:
    return judge_tables(problem, check_tables(_tables(problem, genomes), problem.ties), rng)


def _decode(problem: MazeProblem, genome: Genomes, cost: float) -> Slime:
    return Slime(genome.reshape(-1, SLOTS), problem.drying_time, problem.ties, cost)


def _tables(problem: MazeProblem, genomes: Genomes) -> Tables:
    genes = table_bytes(problem)
    return np.require(check_genomes(genomes, np.int8, genes), requirements="W").reshape(-1, genes // SLOTS, SLOTS)


PAPER = GA(
    encoding=Encoding(initialise=no_rules, cost=walk_once, decode=_decode, judge=_judge, genome_bytes=table_bytes),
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
