"""Two GAs for grids.

`PAPER` is H-GAP, the heuristic-based pathfinder of Ko and Lee (2019), as far as it can be reconstructed. `IMPROVED` is
a memetic algorithm with the operators of `routes.IMPROVED`, and also arrives in mazes, rooms and cities.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from gaworkbench._cells.masks import STEPS, Cell, Prices, step_cost
from gaworkbench._checks import check_count, check_genomes, check_probability, check_type
from gaworkbench._jit import kernel, kernel_seed, new_stream, random_float
from gaworkbench._paths import better_route, cheaper_stretches, path_costs, random_walks, rewalk
from gaworkbench._population import PADDING, Costs, Counted, Genomes
from gaworkbench.ga import GA, Encoding
from gaworkbench.grids.problem import GridProblem, Path, Points
from gaworkbench.operators.selection import in_turn, roulette
from gaworkbench.operators.survival import elitism
from gaworkbench.operators.variation import flip_bits, one_point

MISSED = 1e9  # A walk that does not arrive costs this, plus the distance left. Every arrival costs no more.
MOVES = np.array(STEPS)
MOVE_TOWARDS = np.array([[6, 3, 7], [2, 0, 0], [5, 1, 4]])  # By the signs of dy and dx, each plus 1.


def move_strings(directions: int = 4, bias: float = 0.5, moves: int | None = None) -> Encoding:
    """H-GAP's encoding: a string of bits that spells moves. A blocked move is skipped, and the walk ends at the goal.

    A walk that arrives costs its weighted length. Results show one that does not as inf, and the history's
    `shortfall` is the distance left.

    Parameters
    ----------
    directions : 4 or 8
        With 4, a move is two bits: 00 right, 01 down, 10 left, 11 up. With 8, it is three.
    bias : float
        The heuristic: the chance that a move of the first population heads for the goal, and not anywhere.
    moves : int, optional
        The moves in a genome. By default, three times the map's width plus its height.

    Examples
    --------
    >>> eight_way = PAPER.replace(encoding=move_strings(directions=8))
    """
    if directions not in (4, 8):
        raise ValueError(f"directions is 4 or 8, but got {directions!r}.")
    bits = 2 if directions == 4 else 3
    length = partial(_genome_bits, bits, None if moves is None else check_count("moves", moves))
    return Encoding(
        initialise=partial(_biased_moves, bits, check_probability("bias", bias), length),
        cost=partial(_walk_costs, bits),
        decode=partial(_walked_path, bits),
        genome_bytes=length,
        failure_cost=MISSED,
    )


def distance_left(costs: Costs) -> Costs:
    """How far from the goal the walks of these costs end."""
    return np.maximum(costs - MISSED, 0)


def nearness(costs: Costs) -> Costs:
    """H-GAP's fitness."""
    return 1 / (1 + distance_left(costs))


def _genome_bits(bits: int, moves: int | None, problem: GridProblem) -> int:
    check_type(problem, GridProblem)
    return bits * (moves or 3 * (problem.grid.width + problem.grid.height))


def _biased_moves(bits: int, bias: float, length: Any, problem: GridProblem, size: int, rng: Generator) -> Genomes:
    genomes = np.empty((size, length(problem)), np.uint8)
    _draw_moves(genomes, problem._terrain.prices, problem.start, problem.goal, bits, bias, kernel_seed(rng))
    return genomes


def _walk_costs(bits: int, problem: GridProblem, genomes: Genomes, rng: Generator) -> Counted:
    costs, _ = _walk_all(bits, problem, genomes)
    return Counted(costs, arrivals=int(np.count_nonzero(costs <= MISSED)))


def _walked_path(bits: int, problem: GridProblem, genome: Genomes, cost: float) -> Path:
    return Path(problem, _walk_all(bits, problem, np.asarray(genome)[np.newaxis])[1])


def _walk_all(bits: int, problem: GridProblem, genomes: Genomes) -> tuple[Costs, Points]:
    """The cost of each walk, and the cells of the last."""
    genomes = check_genomes(genomes, np.uint8, values=2)
    costs, trail = np.empty(len(genomes)), np.empty((genomes.shape[1] // bits + 1, 2), np.int64)
    cells = _walk(genomes, problem._terrain.prices, problem.start, problem.goal, bits, costs, trail)
    return costs, trail[:cells]


@kernel
def _draw_moves(genomes: Genomes, prices: Prices, start: Cell, goal: Cell, bits: int, bias: float, seed: int) -> None:
    stream = new_stream(seed)
    per_bias, per_rest = 1 / max(bias, 1e-300), (1 << bits) / max(1 - bias, 1e-300)
    for genome in genomes:
        x, y = start
        for first_bit in range(0, len(genome), bits):
            across, down, draw = goal[0] - x, goal[1] - y, random_float(stream)
            # The further the goal lies along an axis, the likelier a move along it.
            share = draw * per_bias * (abs(across) + abs(down) if bits == 2 else max(abs(across), abs(down)))
            goes_across = share < abs(across)
            goes_down = not goes_across if bits == 2 else share < abs(down)
            aimed = MOVE_TOWARDS[1 + np.sign(down) * goes_down, 1 + np.sign(across) * goes_across]
            aimless = min(int(max(draw - bias, 0.0) * per_rest), (1 << bits) - 1)
            move = aimless + (aimed - aimless) * (draw < bias)  # No branch: it would be mispredicted half the time.
            for bit in range(bits):
                genome[first_bit + bit] = (move >> (bits - 1 - bit)) & 1
            dx, dy = MOVES[move, 0], MOVES[move, 1]
            is_taken = step_cost(prices, x, y, dx, dy) < math.inf
            x, y = x + dx * is_taken, y + dy * is_taken


@kernel
def _walk(genomes: Genomes, prices: Prices, start: Cell, goal: Cell, bits: int, costs: Costs, trail: Points) -> int:
    cells = 0
    for row in range(len(genomes)):
        (x, y), cells, cost = start, 1, 0.0
        trail[0, 0], trail[0, 1] = x, y
        for first_bit in range(0, genomes.shape[1] - bits + 1, bits):
            if x == goal[0] and y == goal[1]:
                break
            move = 0
            for bit in range(bits):
                move = 2 * move + genomes[row, first_bit + bit]
            dx, dy = MOVES[move, 0], MOVES[move, 1]
            step = step_cost(prices, x, y, dx, dy)
            if step < math.inf:
                x, y, cost = x + dx, y + dy, cost + step
                trail[cells, 0], trail[cells, 1] = x, y
                cells += 1
        distance_left = math.hypot(goal[0] - x, goal[1] - y)
        costs[row] = MISSED + distance_left if distance_left else min(cost, MISSED)
    return cells


PAPER = GA(
    encoding=move_strings(),
    select=roulette(nearness),
    crossover=one_point,
    mutate=flip_bits,
    survive=elitism(1),
    population=50,
    crossover_rate=0.8,
    mutation_rate=0.01,
    max_generations=200,
    target_cost=MISSED,  # The first arrival.
)


# The memetic algorithm. Its genome is the path itself, as the nodes of `problem.network`.


def to_path(problem: GridProblem, genome: Genomes, cost: float) -> Path:
    y, x = np.divmod(genome[genome != PADDING].astype(np.int64), problem.grid.width)
    return Path(problem, np.column_stack((x, y)))


def genome_bytes(problem: GridProblem) -> int:
    """Four bytes a free cell, which is the most that a path can need."""
    return 4 * int(check_type(problem, GridProblem).grid.free.sum())


IMPROVED = GA(
    encoding=Encoding(initialise=random_walks, cost=path_costs, decode=to_path, genome_bytes=genome_bytes),
    select=in_turn,
    crossover=cheaper_stretches,
    mutate=rewalk,
    survive=better_route,
    population=100,  # Among rooms, the best way is pieced together from many sequences of doors.
    mutation_rate=0.05,
    crossover_rate=1,
    max_generations=1000,
    stall_generations=30,
)
